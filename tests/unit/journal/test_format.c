/* The journal's format, its folder, and the length of a lease. */
#include <inttypes.h>
#include <sodium.h>
#include <sys/stat.h>

#include "src/journal/lease.h"
#include "src/journal/store.h"
#include "tests/unit/journal/scratch.h"

enum {
	VERSION_AT = 19,
	COUNT_AT = 23,
	RECORDS_AT = 24,
	ARCHIVE_NUMBER_AT = 27,
	ARCHIVE_COUNT_AT = 31,
};

/* Written from docs/journal.md by other code. Every later build must load them. */
static struct file fixture_v1, fixture, fixture_v3, fixture_archive;

static struct archive_summary archive;
static struct disk_watch watch;

static const uint64_t peer = 0x02000000000b0001;

static const struct record *find(const struct records *records, uint8_t key_byte,
				 enum record_kind kind, uint64_t sender)
{
	uint8_t key[32];

	memset(key, key_byte, sizeof(key));
	return records_find(records, &(struct record_id){
					     .key = fingerprint_of(key, sizeof(key)),
					     .suite = macsec_suite_find("gcm-aes-xpn-256")->id,
					     .salt = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11},
					     .kind = kind,
					     .sender = sender,
				     });
}

static void assert_refused(const struct file *file, const char *reason)
{
	struct records records = {0};
	struct fault fault;

	assert_false(format_decode(&records, &archive, file->bytes, file->length, &fault));
	assert_contains(fault.text, reason);
	assert_int_equal(records.count, 0);
}

static void assert_written_as(const struct records *records, const struct file *file)
{
	struct snapshot recent;
	size_t length;

	assert_true(snapshot_of_recent(&recent, records));

	uint8_t *bytes = format_encode(&recent, &archive, &length);

	assert_int_equal(length, file->length);
	assert_memory_equal(bytes, file->bytes, length);
	free(bytes);
	free(recent.records);
}

TEST(the_fixture_loads_and_is_written_back_alike)
{
	struct records records = {0};
	struct fault fault;

	assert_true(format_decode(&records, &archive, fixture.bytes, fixture.length, &fault));
	assert_int_equal(find(&records, 0x11, RECORD_SENDER, 1)->sent_pn, 0x123456789);
	assert_int_equal(find(&records, 0x11, RECORD_SENDER, 1)->last_in_use, 7);
	assert_int_equal(find(&records, 0x22, RECORD_OLD_PEER, peer)->replay_pn, 900);
	assert_int_equal(find(&records, 0x22, RECORD_SENDER, 2)->high_pn, 2000);
	assert_int_equal(find(&records, 0x22, RECORD_SENDER, 2)->replay_pn, 1000);
	assert_int_equal(find(&records, 0x33, RECORD_SENDER, 1)->first_pn, 5);
	assert_int_equal(find(&records, 0x33, RECORD_SENDER, 1)->flags,
			 RECORD_SENDING | RECORD_SHARED);
	assert_null(find(&records, 0x22, RECORD_SENDER, 3));
	assert_true(records_obtain(&records, &(struct record_id){0})->provisional);
	assert_written_as(&records, &fixture);
	records_clear(&records);
}

/* It has the records of format 2's fixture, and in the archive outdated copies of two of them. */
TEST(the_fixture_of_format_3_loads_whole_and_is_written_back_alike)
{
	struct records records = {0};
	struct fault fault;

	write_file("journal", fixture_v3.bytes, fixture_v3.length);
	write_file("journal.archive.1", fixture_archive.bytes, fixture_archive.length);

	struct store *store = store_open(".", &records, &watch, &fault);
	struct snapshot recent;

	assert_non_null(store);
	assert_true(snapshot_of_recent(&recent, &records));
	assert_int_equal(remove("journal"), 0);
	assert_true(store_write(store, &recent, &fault));
	assert_memory_equal(read_file("journal").bytes, fixture_v3.bytes, fixture_v3.length + 1);
	free(recent.records);
	store_close(store);

	assert_null(records_touch_from(&records, records.first, 4));
	archive.count = 0;
	assert_written_as(&records, &fixture);
	records_clear(&records);
}

TEST(the_fixture_of_format_1_loads_whole)
{
	struct records records = {0};
	struct fault fault;

	assert_true(format_decode(&records, &archive, fixture_v1.bytes, fixture_v1.length, &fault));
	assert_int_equal(records.count, 2);
	assert_int_equal(find(&records, 0x11, RECORD_SENDER, 0)->first_pn, 1);
	assert_int_equal(find(&records, 0x11, RECORD_SENDER, 0)->sent_pn, 0x123456789);
	assert_int_equal(find(&records, 0x11, RECORD_SENDER, 0)->last_in_use, 7);
	assert_int_equal(find(&records, 0x22, RECORD_OLD_PEER, peer)->replay_pn, 1000);
	assert_int_equal(find(&records, 0x22, RECORD_OLD_PEER, peer)->high_pn, 1000);
	records_clear(&records);
}

static void damage_in_every_way(struct file file)
{
	const size_t length = file.length;

	for (file.length = 0; file.length < length; file.length++)
		assert_refused(&file, "damaged");
	for (size_t bit = 0; bit < 8 * file.length; bit++) {
		file.bytes[bit / 8] ^= 1 << bit % 8;
		assert_refused(&file, "damaged");
		file.bytes[bit / 8] ^= 1 << bit % 8;
	}
	file.length++;
	assert_refused(&file, "damaged");
}

TEST(any_cut_flipped_bit_or_added_byte_is_damage)
{
	damage_in_every_way(fixture_v1);
	damage_in_every_way(fixture);
	damage_in_every_way(fixture_v3);
}

TEST(a_right_checksum_does_not_excuse_wrong_content)
{
	static const struct {
		const struct file *file;
		size_t at;
		uint8_t value;
		const char *reason;
	} cases[] = {
		{&fixture, VERSION_AT, 4, "format 4, which needs a newer macsecd"},
		{&fixture, VERSION_AT, 3, "wrong length"},
		{&fixture_v3, ARCHIVE_NUMBER_AT, 2, "names no possible archive"},
		{&fixture_v3, ARCHIVE_COUNT_AT, 0, "names no possible archive"},
		{&fixture, VERSION_AT, 1, "wrong length"},
		{&fixture, COUNT_AT, 3, "wrong length"},
		{&fixture, COUNT_AT, 5, "wrong length"},
		{&fixture, RECORDS_AT + 37, 2, "record 1 is of no known kind"},
		{&fixture, RECORDS_AT + 38, 1, "record 1 is of no known kind"},
		{&fixture, RECORDS_AT, 0xff, "record 2 is out of order"},
		{&fixture_v1, RECORDS_AT + 19, 3, "record 1 is of no known kind"},
		{&fixture_v1, RECORDS_AT, 0xff, "record 2 is out of order"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct file file = *cases[i].file;

		file.bytes[cases[i].at] = cases[i].value;
		crypto_generichash(file.bytes + file.length - 32, 32, file.bytes, file.length - 32,
				   NULL, 0);
		assert_refused(&file, cases[i].reason);
	}
}

TEST(records_are_found_by_key_among_thousands)
{
	struct records records = {0};
	struct record_id id = {0};

	for (uint32_t i = 0; i < 6000; i++) {
		id.key = fingerprint_of((uint8_t *)&(uint32_t){i % 2000}, sizeof(uint32_t));
		id.sender = i;
		id.salt[0] = i >= 4000;
		records_obtain(&records, &id)->sent_pn = i;
	}
	for (uint32_t i = 0; i < 2000; i++) {
		id.key = fingerprint_of((uint8_t *)&i, sizeof(i));

		struct record_range all = records_of_key(&records, &id);
		struct record_range alike = records_alike(&records, &id);

		assert_int_equal(all.first->sent_pn, i);
		assert_ptr_equal(all.first->next->next, alike.first);
		assert_int_equal(alike.first->sent_pn, i + 4000);
		assert_ptr_equal(alike.first->next, alike.end);
		assert_ptr_equal(alike.end, all.end);
	}
	records_clear(&records);
}

static void assert_open_fails(const char *folder, const char *reason)
{
	struct records records = {0};
	struct fault fault;

	assert_null(store_open(folder, &records, &watch, &fault));
	assert_contains(fault.text, reason);
	assert_int_equal(records.count, 0);
}

static bool write_fixture(struct store *store, size_t record_count, struct fault *fault)
{
	const struct snapshot recent = {(struct stored_record *)(fixture.bytes + RECORDS_AT),
					record_count};

	return store_write(store, &recent, fault);
}

static void assert_mode(const char *path, mode_t mode)
{
	struct stat status;

	assert_int_equal(stat(path, &status), 0);
	assert_int_equal(status.st_mode & 0777, mode);
}

TEST(a_new_folder_is_private_locked_and_keeps_what_is_written)
{
	struct records records = {0};
	struct fault fault;
	struct store *store = store_open("a/b/state/", &records, &watch, &fault);

	assert_non_null(store);
	assert_mode("a/b/state", 0700);
	assert_open_fails("a/b/../b/state", "locked by another macsecd");
	write_file("a/b/state/journal.new", "left by a crash", 15);
	assert_true(write_fixture(store, 4, &fault));
	assert_mode("a/b/state/journal", 0600);
	store_close(store);

	store = store_open("a/b/state", &records, &watch, &fault);
	assert_int_equal(records.count, 4);
	records_clear(&records);
	store_close(store);
}

TEST(a_journal_that_cannot_be_trusted_is_refused_and_left_alone)
{
	write_file("journal", fixture.bytes, 100);
	assert_open_fails(".", "cut short");
	assert_open_fails(".", "replace every static key");
	assert_int_equal(read_file("journal").length, 100);
	assert_open_fails("journal", "cannot open journal");
	assert_open_fails("journal/below", "Not a directory");

	assert_int_equal(truncate("journal", 0), 0);
	assert_open_fails(".", "empty");
	assert_int_equal(truncate("journal", JOURNAL_MAX_BYTES + 1), 0);
	assert_open_fails(".", "longer than any journal");
	assert_int_equal(remove("journal") | mkfifo("journal", 0600), 0);
	assert_open_fails(".", "not a plain file");
	assert_int_equal(remove("journal") | symlink("on an unmounted disk", "journal"), 0);
	assert_open_fails(".", "make it a plain file");
}

static void assert_archive_refused(const struct file *file, const char *reason)
{
	write_file("journal.archive.1", file->bytes, file->length);
	assert_open_fails(".", reason);
	assert_open_fails(".", "replace every static key");
	assert_memory_equal(read_file("journal.archive.1").bytes, file->bytes, file->length);
}

TEST(so_is_an_archive_that_is_not_the_one_named)
{
	struct file file = fixture_archive;

	write_file("journal", fixture_v3.bytes, fixture_v3.length);
	write_file("journal.archive.0", file.bytes, file.length);
	assert_open_fails(".", "journal.archive.1: it is missing");
	assert_int_equal(symlink("journal.archive.0", "journal.archive.1"), 0);
	assert_open_fails(".", "make it a plain file");
	assert_int_equal(remove("journal.archive.1") | mkfifo("journal.archive.1", 0600), 0);
	assert_open_fails(".", "not a plain file");
	assert_int_equal(remove("journal.archive.1"), 0);

	for (file.length = 0; file.length < fixture_archive.length; file.length++)
		assert_archive_refused(&file, "damaged (cut short, or an older copy)");
	for (size_t at = 0; at < file.length; at++) {
		file.bytes[at] ^= 1 << at % 8;
		assert_archive_refused(&file, "damaged");
		file.bytes[at] ^= 1 << at % 8;
	}
	assert_memory_equal(read_file("journal").bytes, fixture_v3.bytes, fixture_v3.length);

	assert_int_equal(remove("journal"), 0);
	assert_archive_refused(&file, "missing, though its archive is there");
}

TEST(a_failed_write_keeps_the_old_file_and_meddling_is_noticed)
{
	struct records records = {0};
	struct fault fault;
	struct store *store = store_open("state", &records, &watch, &fault);

	assert_true(write_fixture(store, 4, &fault));
	assert_int_equal(mkdir("state/journal.new", 0700), 0);
	assert_false(write_fixture(store, 1, &fault));
	assert_contains(fault.text, "cannot write the journal state/journal");
	assert_int_equal(read_file("state/journal").length, fixture.length);
	assert_int_equal(store_check(store), STORE_INTACT);

	write_file("state/journal", "x", 1);
	assert_int_equal(store_check(store), STORE_FILE_CHANGED);
	assert_int_equal(rename("state", "elsewhere") | mkdir("state", 0700), 0);
	assert_int_equal(store_check(store), STORE_FOLDER_MOVED);
	store_close(store);
}

TEST(a_lease_follows_the_rate_within_its_bounds)
{
	static const struct {
		const char *name;
		struct lease lease;
		bool low;
		uint64_t next_end;
	} cases[] = {
		{"the first is small", {0, 0, UINT64_MAX, 0}, true, 1 << 18},
		{"half is left", {1 << 17, 1 << 18, UINT64_MAX, 0}, false, 3 << 17},
		{"less is left", {(1 << 17) + 1, 1 << 18, UINT64_MAX, 0}, true, (3 << 17) + 1},
		{"seconds of traffic", {10, 1 << 18, UINT64_MAX, 1e6}, true, 4000010},
		{"never over 2^28", {10, 1 << 18, UINT64_MAX, 1e30}, true, (1 << 28) + 10},
		{"never shrinks", {10, 1 << 28, UINT64_MAX, 0}, false, 1 << 28},
		{"stops at the final PN", {UINT32_MAX - 5, 0, UINT32_MAX, 0}, true, UINT32_MAX},
		{"has reached it", {UINT32_MAX, UINT32_MAX, UINT32_MAX, 1e6}, false, UINT32_MAX},
		{"does not wrap", {UINT64_MAX - 5, 0, UINT64_MAX, 1e6}, true, UINT64_MAX},
		{"records a skip past the end", {500, 100, 100, 0}, true, 500},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		uint64_t end = lease_next_end(&cases[i].lease);

		if (lease_runs_low(&cases[i].lease) != cases[i].low || end != cases[i].next_end)
			fail_msg("%s: the next end is %" PRIu64, cases[i].name, end);
	}
}

TEST(the_rate_rises_at_once_falls_slowly_and_ignores_a_skip)
{
	struct lease lease = {.end = 1 << 18, .final_pn = UINT64_MAX};

	lease_observe(&lease, 50000, 0.005);
	assert_true(lease_runs_low(&lease));
	assert_in_range(lease_next_end(&lease), 40049999, 40050001);
	lease_observe(&lease, 50000, 0.005);
	assert_true(lease.rate > 9e6);
	for (int i = 0; i < 60; i++)
		lease_observe(&lease, 50000, 1);
	assert_false(lease_runs_low(&lease));
	lease_observe(&lease, 1 << 30, 0.005);
	assert_int_equal(lease_next_end(&lease), (1 << 30) + LEASE_MIN_PNS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_fixture_loads_and_is_written_back_alike),
		cmocka_unit_test(the_fixture_of_format_1_loads_whole),
		SCRATCH_TEST(the_fixture_of_format_3_loads_whole_and_is_written_back_alike),
		cmocka_unit_test(any_cut_flipped_bit_or_added_byte_is_damage),
		cmocka_unit_test(a_right_checksum_does_not_excuse_wrong_content),
		cmocka_unit_test(records_are_found_by_key_among_thousands),
		SCRATCH_TEST(a_new_folder_is_private_locked_and_keeps_what_is_written),
		SCRATCH_TEST(a_journal_that_cannot_be_trusted_is_refused_and_left_alone),
		SCRATCH_TEST(so_is_an_archive_that_is_not_the_one_named),
		SCRATCH_TEST(a_failed_write_keeps_the_old_file_and_meddling_is_noticed),
		cmocka_unit_test(a_lease_follows_the_rate_within_its_bounds),
		cmocka_unit_test(the_rate_rises_at_once_falls_slowly_and_ignores_a_skip),
	};

	fixture_v1 = read_file("tests/fixtures/journal-v1");
	fixture = read_file("tests/fixtures/journal-v2");
	fixture_v3 = read_file("tests/fixtures/journal-v3");
	fixture_archive = read_file("tests/fixtures/journal-v3.archive.1");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
