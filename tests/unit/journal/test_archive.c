/* A journal with many old keys: what it writes, and what survives a crash or a failure. */
#include <dirent.h>
#include <fcntl.h>
#include <sys/sendfile.h>

#include "src/journal/archive.h"
#include "src/journal/journal.h"
#include "src/journal/lease.h"
#include "src/journal/store.h"
#include "src/secy/secy.h"
#include "tests/unit/journal/scratch.h"
#include "tests/unit/journal/spy.h"

/* The manual's figures. */
enum {
	IDLE_RECORDS = 256,
	RECORD_BYTES = 88,
	ENVELOPE_BYTES = 96, /* Of format 3. */
};

/* Keys have numbers. Old key n has sent up to PN n + 1, and accepted up to n + 2. */
enum {
	SEVERAL_BATCHES = 9000,
	NEW_KEY = 1000000,
};

static struct journal *journal;
static struct fault fault;

static struct static_sa sa_of(uint32_t key)
{
	struct macsec_sa_params params = {.pn = 1};

	memcpy(params.key, &key, sizeof(key));
	return static_sa_of(macsec_suite_find("gcm-aes-xpn-128"), 1, &params);
}

#define SA(key) ((const struct static_sa[]){sa_of(key)})

/* A journal of format 2, as a release without archives left it. */
static void write_old_keys(const char *folder, uint32_t first_key, uint32_t count)
{
	struct records records = {0};
	struct store *store = store_open(folder, &records, &(struct disk_watch){0}, &fault);
	struct snapshot all;

	for (uint32_t key = first_key; key < first_key + count; key++)
		record_merge(records_obtain(&records, &SA(key)->id),
			     &(struct record){.flags = RECORD_SENDING | RECORD_RECEIVED,
					      .first_pn = 1,
					      .sent_pn = key + 1,
					      .replay_pn = key + 2});
	assert_true(snapshot_of_recent(&all, &records));
	assert_true(store_write(store, &all, &fault));
	free(all.records);
	records_clear(&records);
	store_close(store);
}

static void start(void)
{
	journal = journal_open("state", true, &fault);
	if (!journal)
		fail_msg("%s", fault.text);
}

static void start_with_old_keys(uint32_t count)
{
	remove_tree("state");
	write_old_keys("state", 0, count);
	start();
}

static void stop(void)
{
	assert_true(journal_close(journal));
	spy_before_call = NULL;
}

static void flush(void)
{
	if (!journal_flush(journal, &fault))
		fail_msg("%s", fault.text);
}

static struct tx_state *leased_sender(uint32_t key)
{
	struct tx_state *state = journal_tx_state(journal, SA(key), &fault);

	assert_non_null(state);
	journal_start_tx(journal, SA(key));
	flush();
	return state;
}

static uint64_t send_frame(uint32_t key)
{
	struct tx_state *state = leased_sender(key);
	uint64_t pn;

	assert_int_equal(tx_state_take(state, 1, &pn), 1);
	tx_state_release(state);
	return pn;
}

/* Makes keys recent and idle, as if they had been listed and removed. */
static void touch_keys(uint32_t count)
{
	for (uint32_t key = 0; key < count; key++)
		journal_note_in_use(journal, SA(key), NULL);
}

static struct records load(const char *folder)
{
	struct records records = {0};
	struct store *store = store_open(folder, &records, &(struct disk_watch){0}, &fault);

	if (!store)
		fail_msg("%s", fault.text);
	store_close(store);
	return records;
}

static void assert_has_old_keys(const char *folder, uint32_t count)
{
	struct records records = load(folder);

	for (uint32_t key = 0; key < count; key++) {
		const struct record *record = records_find(&records, &SA(key)->id);

		if (!record || record->sent_pn != key + 1 || record->replay_pn != key + 2)
			fail_msg("%s has lost key %u", folder, key);
	}
	records_clear(&records);
}

static off_t length_of(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 ? status.st_size : 0;
}

static off_t archive_bytes(void)
{
	return length_of("state/journal.archive.0") + length_of("state/journal.archive.1");
}

TEST(a_lease_writes_one_record_however_many_keys_there_have_been)
{
	for (uint32_t old_keys = IDLE_RECORDS; old_keys < 100000; old_keys *= 16) {
		start_with_old_keys(old_keys);

		struct tx_state *state = leased_sender(NEW_KEY);
		const uint64_t before = spy_bytes_written;
		uint64_t pn;

		assert_int_equal(tx_state_take(state, UINT32_MAX, &pn), LEASE_MIN_PNS);
		flush();
		assert_true(tx_state_available(state) > 0);
		assert_int_equal(spy_bytes_written - before, ENVELOPE_BYTES + RECORD_BYTES);
		tx_state_release(state);
		stop();
		assert_has_old_keys("state", old_keys);
	}
}

TEST(a_journal_is_one_file_until_enough_keys_are_idle)
{
	start();
	for (uint32_t key = 0; key < 3 * IDLE_RECORDS; key++) {
		assert_int_equal(send_frame(key), 1);
		flush();
		assert_int_equal(archive_bytes(),
				 (key + 1) / IDLE_RECORDS * IDLE_RECORDS * RECORD_BYTES);
		assert_in_range(length_of("state/journal"), 1,
				ENVELOPE_BYTES + IDLE_RECORDS * RECORD_BYTES);
		assert_int_equal(read_file("state/journal").bytes[19], archive_bytes() ? 3 : 2);
	}
	stop();
	start();
	for (uint32_t key = 0; key < 3 * IDLE_RECORDS; key++)
		assert_int_equal(send_frame(key), 2);
	stop();
}

TEST(an_archived_key_keeps_its_marks_and_takes_changes)
{
	struct static_sa resalted = sa_of(5);

	start_with_old_keys(IDLE_RECORDS);
	journal_reset_rx(journal, SA(1));
	journal_note_in_use(journal, SA(2), NULL);
	assert_int_equal(send_frame(3), 5);
	stop();

	struct records records = load("state");

	assert_int_equal(records_find(&records, &SA(1)->id)->replay_pn, 0);
	assert_int_equal(records_find(&records, &SA(2)->id)->last_in_use, 1);
	assert_int_equal(records_find(&records, &SA(3)->id)->sent_pn, 5);
	records_clear(&records);

	start();
	touch_keys(IDLE_RECORDS);
	stop();
	start();
	journal_note_in_use(journal, SA(0), NULL);
	assert_int_equal(journal_last_in_use(journal, SA(0)), IDLE_RECORDS + 2);
	assert_int_equal(send_frame(3), 6);
	resalted.id.salt[0] = 1;
	assert_false(journal_admits(journal, &resalted, &fault));
	stop();
}

TEST(keys_that_keep_coming_back_do_not_fill_the_disk)
{
	start_with_old_keys(1000);
	for (int round = 0; round < 20; round++) {
		touch_keys(500);
		flush();
		assert_in_range(archive_bytes(), 1000 * RECORD_BYTES, 3 * 1000 * RECORD_BYTES);
	}
	stop();
	assert_has_old_keys("state", 1000);
}

TEST(an_archive_that_is_removed_or_changed_is_written_again)
{
	start_with_old_keys(SEVERAL_BATCHES);
	assert_int_equal(remove("state/journal.archive.0"), 0);
	flush();
	assert_int_equal(length_of("state/journal.archive.1"), SEVERAL_BATCHES * RECORD_BYTES);
	write_file("state/journal.archive.1", "x", 1);
	flush();
	assert_int_equal(archive_bytes(), SEVERAL_BATCHES * RECORD_BYTES);
	assert_int_equal(remove("state/journal"), 0);
	flush();
	assert_int_equal(rename("state", "moved"), 0);
	stop();
	assert_has_old_keys("moved", SEVERAL_BATCHES);
	assert_has_old_keys("state", SEVERAL_BATCHES);
}

TEST(a_folder_that_takes_the_place_of_ours_is_merged_archive_and_all)
{
	write_old_keys("state", 3000, 3000);
	start();
	stop();
	assert_int_equal(rename("state", "other"), 0);
	start_with_old_keys(3000);
	assert_int_equal(renameat2(AT_FDCWD, "state", AT_FDCWD, "other", RENAME_EXCHANGE), 0);
	stop();
	assert_has_old_keys("state", 6000);
	assert_int_equal(archive_bytes(), 6000 * RECORD_BYTES);
}

static char calls[1024];

static bool note_call(const char *call, const char *name)
{
	const size_t length = strlen(calls);

	snprintf(calls + length, sizeof(calls) - length, "%s %s\n", call, name);
	return true;
}

/* What a power cut leaves depends on this order. */
TEST(a_new_archive_is_synced_then_named_and_then_the_old_one_goes)
{
	start_with_old_keys(IDLE_RECORDS);
	spy_before_call = note_call;
	assert_int_equal(remove("state/journal.archive.0"), 0);
	stop();
	assert_string_equal(calls, "sync state\n"
				   "remove journal.archive.1\n"
				   "truncate journal.archive.1\n"
				   "write journal.archive.1\n"
				   "write journal.archive.1\n"
				   "sync journal.archive.1\n"
				   "sync state\n"
				   "remove journal.new\n"
				   "write journal.new\n"
				   "sync journal.new\n"
				   "rename journal.new\n"
				   "sync state\n"
				   "remove journal.archive.0\n");
}

static _Atomic unsigned int call_count, failing_call;

static struct short_text crash_folder(unsigned int call)
{
	struct short_text folder;

	snprintf(folder.text, sizeof(folder.text), "crash-%u", call);
	return folder;
}

/* Keeps what a crash before this call would leave. A copy that fails shows when it is loaded. */
static bool copy_folder(const char *call, const char *name)
{
	const struct short_text copy = crash_folder(call_count);
	DIR *from = opendir("state");

	(void)call;
	(void)name;
	mkdir(copy.text, 0700);

	int to = open(copy.text, O_RDONLY);

	for (const struct dirent *entry; (entry = readdir(from));) {
		if (entry->d_name[0] == '.')
			continue;

		int source = openat(dirfd(from), entry->d_name, O_RDONLY);
		int target = openat(to, entry->d_name, O_WRONLY | O_CREAT, 0600);

		sendfile(target, source, NULL, 1 << 30);
		close(source);
		close(target);
	}
	close(to);
	closedir(from);
	return ++call_count != failing_call;
}

/* It migrates, appends twice, and then writes the archive anew. A failed call is retried. */
static void go_through_every_kind_of_write(uint32_t keys)
{
	remove_tree("state");
	write_old_keys("state", 0, keys);
	call_count = 0;
	spy_before_call = copy_folder;
	journal = journal_open("state", true, &fault);
	if (!journal)
		start();
	for (int round = 0; round < 3; round++) {
		touch_keys(keys);
		if (!journal_flush(journal, &fault))
			flush();
	}
	spy_before_call = NULL;
	stop();
	assert_true(length_of("state/journal.archive.1") > 0);
	assert_has_old_keys("state", keys);
}

TEST(a_crash_before_any_call_to_the_disk_loses_nothing)
{
	const uint32_t keys = 4500; /* More than one batch. */

	go_through_every_kind_of_write(keys);
	assert_true(call_count > 50);
	for (unsigned int call = 0; call < call_count; call++) {
		assert_has_old_keys(crash_folder(call).text, keys);
		assert_int_equal(remove_tree("state") | rename(crash_folder(call).text, "state"),
				 0);
		start();
		touch_keys(IDLE_RECORDS);
		stop();
		assert_has_old_keys("state", keys);
		assert_false(length_of("state/journal.archive.0") &&
			     length_of("state/journal.archive.1"));
	}
}

TEST(nor_does_a_failure_of_any_call_or_a_crash_after_it)
{
	/* It ends with a run that has fewer calls than the number of the one that should fail. */
	do {
		failing_call++;
		go_through_every_kind_of_write(IDLE_RECORDS);
		for (unsigned int call = 0; call < call_count; call++) {
			assert_has_old_keys(crash_folder(call).text, IDLE_RECORDS);
			remove_tree(crash_folder(call).text);
		}
	} while (failing_call <= call_count);
	assert_true(failing_call > 30);
	failing_call = 0;
}

/* It would never return if the journal's thread held the lock. */
static bool reset_during_the_write(const char *call, const char *name)
{
	if (strcmp(call, "sync") == 0 && strcmp(name, archive_names[0]) == 0)
		journal_reset_rx(journal, SA(7));
	return journal_healthy(journal, &(struct fault){""});
}

TEST(a_record_can_be_changed_while_it_is_being_archived)
{
	start_with_old_keys(IDLE_RECORDS);
	spy_before_call = reset_during_the_write;
	touch_keys(IDLE_RECORDS);
	stop();

	struct records records = load("state");

	assert_int_equal(records_find(&records, &SA(7)->id)->replay_pn, 0);
	assert_int_equal(records_find(&records, &SA(8)->id)->replay_pn, 10);
	records_clear(&records);
}

/* The pause gives whoever waits for the journal a chance to see the time. */
static bool take_two_seconds(const char *call, const char *name)
{
	if (strcmp(call, "read") == 0 ||
	    (strcmp(call, "sync") == 0 && strcmp(name, "state") != 0)) {
		spy_clock_seconds += 2;
		usleep(3000);
	}
	return true;
}

TEST(a_slow_disk_is_not_taken_for_a_hung_one_while_it_makes_progress)
{
	const uint64_t began = spy_clock_seconds;

	spy_before_call = take_two_seconds;
	start_with_old_keys(40000);
	assert_true(spy_clock_seconds - began > 20);
	assert_true(journal_close(journal));
	start();
	assert_int_equal(remove("state/journal.archive.0"), 0);
	flush();
	assert_int_equal(remove("state/journal.archive.1"), 0);
	stop();
	assert_has_old_keys("state", 40000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCRATCH_TEST(a_lease_writes_one_record_however_many_keys_there_have_been),
		SCRATCH_TEST(a_journal_is_one_file_until_enough_keys_are_idle),
		SCRATCH_TEST(an_archived_key_keeps_its_marks_and_takes_changes),
		SCRATCH_TEST(keys_that_keep_coming_back_do_not_fill_the_disk),
		SCRATCH_TEST(an_archive_that_is_removed_or_changed_is_written_again),
		SCRATCH_TEST(a_folder_that_takes_the_place_of_ours_is_merged_archive_and_all),
		SCRATCH_TEST(a_new_archive_is_synced_then_named_and_then_the_old_one_goes),
		SCRATCH_TEST(a_crash_before_any_call_to_the_disk_loses_nothing),
		SCRATCH_TEST(nor_does_a_failure_of_any_call_or_a_crash_after_it),
		SCRATCH_TEST(a_record_can_be_changed_while_it_is_being_archived),
		SCRATCH_TEST(a_slow_disk_is_not_taken_for_a_hung_one_while_it_makes_progress),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
