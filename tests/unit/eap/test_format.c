/* EAP's frames and keys, against what hostapd and wpa_supplicant make. */
#include <jansson.h>
#include <pcap/pcap.h>
#include <sodium.h>

#include "src/eap/eapol.h"
#include "src/eap/keys.h"
#include "tests/unit/hex.h"

#define SHARED "../shared/eap-tls/"

static void assert_hex(const uint8_t *bytes, size_t length, const json_t *run, const char *name)
{
	char hex[2 * MKA_MAX_KEY_BYTES + 1];

	assert_string_equal(sodium_bin2hex(hex, sizeof(hex), bytes, length),
			    json_string_value(json_object_get(run, name)));
}

TEST(an_msk_gives_the_keys_that_hostap_derived)
{
	json_t *runs = json_load_file(SHARED "keys.json", 0, NULL), *run;
	size_t i;

	if (!runs)
		skip();
	json_array_foreach(runs, i, run) {
		uint8_t addresses[2][ADDRESS_BYTES];
		struct mka_key cak = {.length = 16}, ick, kek;
		struct eap_keys keys;
		struct mka_ckn ckn;

		from_hex(json_string_value(json_object_get(run, "msk")), keys.msk,
			 sizeof(keys.msk));
		from_hex(json_string_value(json_object_get(run, "session_id")), keys.session_id,
			 sizeof(keys.session_id));
		for (size_t j = 0; j < 2; j++)
			from_hex(json_string_value(json_array_get(json_object_get(run, "macs"), j)),
				 addresses[j], ADDRESS_BYTES);
		assert_true(
			eap_derive_cak(&keys, addresses[i % 2], addresses[!(i % 2)], &cak, &ckn));
		assert_true(mka_derive(&cak, ckn.bytes, ckn.length, &ick, &kek));
		assert_hex(cak.bytes, cak.length, run, "cak");
		assert_hex(ckn.bytes, ckn.length, run, "ckn");
		assert_hex(ick.bytes, ick.length, run, "ick");
		assert_hex(kek.bytes, kek.length, run, "kek");
	}
	assert_int_equal(i, 2);
	json_decref(runs);
}

TEST(captured_exchanges_decode_and_encode_to_the_same_bytes)
{
	static const char *const paths[] = {SHARED "tls12.pcap", SHARED "tls13.pcap",
					    SHARED "stock13.pcap"};

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		char error[PCAP_ERRBUF_SIZE];
		pcap_t *capture = pcap_open_offline(paths[i], error);
		enum eapol_kind last = EAPOL_MALFORMED;
		struct pcap_pkthdr *header;
		const uint8_t *frame;

		if (!capture)
			skip();
		while (pcap_next_ex(capture, &header, &frame) == 1) {
			if (frame[13] != 0x8e || !eapol_is_for_eap(frame, header->caplen))
				continue;

			const struct eapol_message message = eapol_decode(frame, header->caplen);
			uint8_t again[EAPOL_MAX_FRAME_BYTES];
			const size_t length =
				eapol_encode(&message, &(struct eapol_addresses){0}, again);

			assert_int_equal(length, header->caplen);
			assert_memory_equal(again + 15, frame + 15,
					    length - 15); /* Past the version. */
			last = message.kind;
		}
		assert_int_equal(last, EAP_SUCCESS);
		pcap_close(capture);
	}
}

TEST(only_whole_packets_decode)
{
	static const struct {
		const char *name;
		const char *eapol;
		enum eapol_kind kind;
		size_t length;
	} cases[] = {
		{"a Start of version 1, padded", "01010000 0000", EAPOL_START, 0},
		{"a Start with a body", "03010002 0100", EAPOL_START, 0},
		{"a Logoff", "02020000", EAPOL_LOGOFF, 0},
		{"part of a header", "030100", EAPOL_MALFORMED, 0},
		{"a body past the frame", "03000005 03010004", EAPOL_MALFORMED, 0},
		{"part of an EAP header", "03000003 030100", EAPOL_MALFORMED, 0},
		{"a packet past the body", "03000004 01010005 01", EAPOL_MALFORMED, 0},
		{"a packet shorter than its header", "03000004 03010003", EAPOL_MALFORMED, 0},
		{"an unknown code", "03000004 05010004", EAPOL_MALFORMED, 0},
		{"a request without a type", "03000004 01010004", EAPOL_MALFORMED, 0},
		{"an identity, padded inside the body", "03000008 02010006 0161 0000", EAP_RESPONSE,
		 1},
		{"TLS without flags", "03000005 01010005 0d", EAPOL_MALFORMED, 0},
		{"part of a TLS length", "03000009 01010009 0d80 000000", EAPOL_MALFORMED, 0},
		{"a first fragment", "0300000c 0101000c 0dc0 00001000 1603", EAP_REQUEST, 2},
		{"a Failure", "03000004 04010004", EAP_FAILURE, 0},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		uint8_t frame[64] = {0};
		const size_t length = ETHERNET_HEADER_BYTES +
				      from_hex(cases[i].eapol, frame + ETHERNET_HEADER_BYTES, 32);
		const struct eapol_message message = eapol_decode(frame, length);

		if (message.kind != cases[i].kind || message.length != cases[i].length)
			fail_msg("%s: kind %d, length %zu", cases[i].name, message.kind,
				 message.length);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_msk_gives_the_keys_that_hostap_derived),
		cmocka_unit_test(captured_exchanges_decode_and_encode_to_the_same_bytes),
		cmocka_unit_test(only_whole_packets_decode),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
