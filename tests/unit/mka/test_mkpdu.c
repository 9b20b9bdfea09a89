/* The wire format and its cryptography, against published vectors and wpa_supplicant's frames. */
#include <stdio.h>

#include <jansson.h>
#include <pcap/pcap.h>
#include <sodium.h>

#include "src/mka/kay.h"
#include "tests/unit/hex.h"

static size_t field(const json_t *object, const char *name, uint8_t *bytes, size_t room)
{
	return from_hex(json_string_value(json_object_get(object, name)), bytes, room);
}

static struct mka_key key_field(const json_t *object, const char *name)
{
	struct mka_key key = {0};

	key.length = field(object, name, key.bytes, sizeof(key.bytes));
	return key;
}

static void assert_key_field(const struct mka_key *key, const json_t *object, const char *name)
{
	struct mka_key want = key_field(object, name);

	assert_int_equal(key->length, want.length);
	assert_memory_equal(key->bytes, want.bytes, want.length);
}

static json_t *load_or_skip(const char *path)
{
	json_t *json = json_load_file(path, 0, NULL);

	if (!json) {
		print_message("# skipped: there is no %s\n", path);
		skip();
	}
	return json;
}

TEST(the_kdf_gives_the_answers_of_annex_g)
{
	json_t *file = load_or_skip("../shared/vectors/ieee-802.1x-kdf.json");
	json_t *vector;
	size_t i;

	json_array_foreach(json_object_get(file, "vectors"), i, vector) {
		struct mka_key key = key_field(vector, "key");
		struct mka_key derived = {.length = key_field(vector, "output").length};
		char label[32] = "";
		uint8_t context[100];

		field(vector, "label", (uint8_t *)label, sizeof(label) - 1);
		assert_true(mka_kdf(&key, label, context,
				    field(vector, "context", context, sizeof(context)), &derived));
		assert_key_field(&derived, vector, "output");
	}
	assert_true(i >= 12);
	json_decref(file);
}

static void check_distribution(const struct mkpdu *mkpdu, const struct mka_key *kek,
			       const json_t *saks)
{
	const json_t *want = json_array_get(saks, mkpdu->sak.number - 1);
	struct mka_key sak = {.length = mkpdu->sak.key_bytes};

	assert_true(mkpdu->key_server);
	assert_int_equal(mkpdu->sak.suite, macsec_suite_find("gcm-aes-128")->id);
	assert_int_equal(mkpdu->sak.an, json_integer_value(json_object_get(want, "an")));
	assert_true(mka_unwrap(kek, mkpdu->sak.wrapped, &sak));
	assert_key_field(&sak, want, "key");
}

static void check_capture(const char *json_path, const char *pcap_path)
{
	json_t *keys = load_or_skip(json_path);
	char error[PCAP_ERRBUF_SIZE];
	pcap_t *capture = pcap_open_offline(pcap_path, error);
	struct mka_key cak = key_field(keys, "cak");
	struct mka_key ckn = key_field(keys, "ckn");
	struct mka_key ick, kek;
	struct pcap_pkthdr *header;
	const uint8_t *frame;
	uint32_t last_key_number = 0;

	assert_true(mka_derive(&cak, ckn.bytes, ckn.length, &ick, &kek));
	assert_key_field(&ick, keys, "ick");
	assert_key_field(&kek, keys, "kek");
	while (pcap_next_ex(capture, &header, &frame) == 1) {
		uint8_t again[MKPDU_MAX_BYTES];
		struct mkpdu mkpdu;

		if (frame[13] != 0x8e)
			continue;
		assert_int_equal(mkpdu_decode(frame, header->caplen, &mkpdu), MKPDU_WELL_FORMED);
		assert_true(mkpdu_is_authentic(&mkpdu, frame, &ick));
		assert_int_equal(mkpdu_encode(&mkpdu, &ick, again), header->caplen);
		assert_memory_equal(again, frame, header->caplen);
		if (mkpdu.sak.present) {
			check_distribution(&mkpdu, &kek, json_object_get(keys, "saks"));
			last_key_number = mkpdu.sak.number;
		}
	}
	assert_int_equal(last_key_number, 2);
	pcap_close(capture);
	json_decref(keys);
}

#define CAPTURES "../shared/linux-peer/captures/mka/"

TEST(captured_exchanges_decode_and_encode_to_the_same_bytes)
{
	check_capture(CAPTURES "cak128.json", CAPTURES "cak128.pcap");
	check_capture(CAPTURES "cak256.json", CAPTURES "cak256.pcap");
}

TEST(the_salt_takes_the_key_number_in_its_first_octets)
{
	struct mka_ki ki = {{{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}}, 0x11223344};
	uint8_t salt[MACSEC_SALT_BYTES];

	saks_salt(&ki, salt);
	assert_memory_equal(salt, "\x33\x45\x13\x21\x04\x05\x06\x07\x08\x09\x0a\x0b", sizeof(salt));
}

TEST(the_kdf_refuses_a_context_that_it_has_no_room_for)
{
	struct mka_key key = {.length = 16};
	uint8_t context[120] = {0};

	assert_true(mka_kdf(&key, "", context, sizeof(context), &key));
	assert_false(mka_kdf(&key, "x", context, sizeof(context), &key));
}

#define Z4 "00000000"
#define Z16 Z4 Z4 Z4 Z4
#define MEMBER Z16 Z4 "00000001"
#define BASIC "0310e01d" MEMBER "0080c201 aa000000"

/* Wraps the sets in EAPOL, with an ICV of zeros. */
static size_t frame_of(const char *sets, uint8_t frame[MKPDU_MAX_BYTES])
{
	size_t length = from_hex("0180c2000003 020000000001 888e 0305 0000", frame, 18);
	size_t body_bytes = from_hex(sets, frame + length, 1024) + MKA_CMAC_BYTES;

	frame[16] = body_bytes >> 8;
	frame[17] = body_bytes;
	return length + body_bytes;
}

TEST(only_well_formed_sets_decode)
{
	static const struct {
		const char *name;
		const char *sets;
		bool well_formed;
	} cases[] = {
		{"the Basic set alone", BASIC, true},
		{"no set", "", false},
		{"a length that is no multiple of 4", BASIC "00", false},
		{"version 0", "0010e01d" MEMBER "0080c201 aa000000", false},
		{"a later version", "0410e01d" MEMBER "0080c201 aa000000", true},
		{"no CKN", "0310e01c" MEMBER "0080c201", false},
		{"the longest CKN", "0310e03c" MEMBER "0080c201" Z16 Z16, true},
		{"a longer CKN", "0310e03d" MEMBER "0080c201" Z16 Z16 Z4, false},
		{"other algorithms", "0310e01d" MEMBER "0080c202 aa000000", false},
		{"an unknown set", BASIC "09000003" Z4, true},
		{"an announcement whose TLV is cut short", BASIC "07000004 e00a0002", true},
		{"a set that runs into the ICV", BASIC "07000005" Z4, false},
		{"an ICV indicator", BASIC "ff000010", true},
		{"part of a peer", BASIC "01000004" Z4, false},
		{"SAK Use without MACsec", BASIC "03000000", true},
		{"a short SAK Use", BASIC "03000024" Z16 Z16 Z4, false},
		{"a server without MACsec", BASIC "04000000", true},
		{"a short SAK", BASIC "04000018" Z16 Z4 Z4, false},
		{"a 192-bit SAK", BASIC "0400002c" Z16 Z16 Z4 Z4 Z4, false},
		{"a short XPN set", BASIC "08000004" Z4, false},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		uint8_t frame[MKPDU_MAX_BYTES] = {0};
		size_t length = frame_of(cases[i].sets, frame);
		struct mkpdu mkpdu;

		if ((mkpdu_decode(frame, length, &mkpdu) == MKPDU_WELL_FORMED) !=
		    cases[i].well_formed)
			fail_msg("%s: wrong verdict", cases[i].name);
	}
}

TEST(the_older_spelling_of_the_default_suite_is_understood)
{
	uint8_t frame[MKPDU_MAX_BYTES] = {0};
	size_t length = frame_of(BASIC "04100024 00000001 0080020001000001" Z16 Z4 Z4, frame);
	struct mkpdu mkpdu;

	assert_int_equal(mkpdu_decode(frame, length + 10, &mkpdu), MKPDU_WELL_FORMED);
	assert_int_equal(mkpdu.sak.suite, MKPDU_DEFAULT_SUITE);
}

TEST(suites_are_read_from_among_other_announcements)
{
	uint8_t frame[MKPDU_MAX_BYTES] = {0};
	size_t length = frame_of(BASIC "07000020 de02aaaa e014 0002 0080020001000001 "
				       "0003 0080c20001000004 fe04 00000c01",
				 frame);
	struct mkpdu mkpdu;

	assert_int_equal(mkpdu_decode(frame, length, &mkpdu), MKPDU_WELL_FORMED);
	assert_int_equal(mkpdu.suites.count, 2);
	assert_int_equal(mkpdu.suites.ids[0], MKPDU_DEFAULT_SUITE);
	assert_int_equal(mkpdu.suites.ids[1], macsec_suite_find("gcm-aes-xpn-256")->id);
	assert_false(mkpdu.extension.present);
}

TEST(our_extension_keeps_its_format)
{
	uint8_t frame[MKPDU_MAX_BYTES] = {0};
	size_t length =
		frame_of(BASIC "07000013 fe11 024d5344 01 00000007 1122334455667788 00", frame);
	struct mkpdu mkpdu;

	assert_int_equal(mkpdu_decode(frame, length, &mkpdu), MKPDU_WELL_FORMED);
	assert_true(mkpdu.extension.present && mkpdu.extension.leaving);
	assert_int_equal(mkpdu.extension.replace, 7);
	assert_int_equal(mkpdu.extension.gateway, 0x1122334455667788);
}

TEST(suites_outside_ieee_have_distinct_local_identifiers)
{
	const struct macsec_suite *suite;

	for (size_t i = 0; (suite = macsec_suite_at(i)); i++) {
		bool locally_administered = suite->id >> 56 & 2;

		assert_int_equal(locally_administered, suite->standing != MACSEC_STANDING_IEEE);
		for (size_t j = 0; j < i; j++)
			assert_int_not_equal(suite->id, macsec_suite_at(j)->id);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_kdf_gives_the_answers_of_annex_g),
		cmocka_unit_test(captured_exchanges_decode_and_encode_to_the_same_bytes),
		cmocka_unit_test(the_salt_takes_the_key_number_in_its_first_octets),
		cmocka_unit_test(the_kdf_refuses_a_context_that_it_has_no_room_for),
		cmocka_unit_test(only_well_formed_sets_decode),
		cmocka_unit_test(the_older_spelling_of_the_default_suite_is_understood),
		cmocka_unit_test(suites_are_read_from_among_other_announcements),
		cmocka_unit_test(our_extension_keeps_its_format),
		cmocka_unit_test(suites_outside_ieee_have_distinct_local_identifiers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
