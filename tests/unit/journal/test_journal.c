/* The journal, with its real thread and a real folder. The tests play the workers. */
#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "src/common/clock.h"
#include "src/journal/format.h"
#include "src/journal/journal.h"
#include "src/journal/lease.h"
#include "src/secy/secy.h"
#include "tests/unit/journal/scratch.h"

#define await(condition)                                                                           \
	for (uint64_t deadline = clock_ms() + 30000; !(condition); usleep(1000))                   \
	assert_true(clock_ms() < deadline)

static const uint64_t own = 0x02000000000a0001, peer = 0x02000000000b0001;
static const struct macsec_suite *suite;
static struct macsec_sa_params params;
static struct journal *journal;
static struct fault fault;
static struct file fixture_v1;

static void start(const char *suite_name, bool live_input)
{
	suite = macsec_suite_find(suite_name);
	params = (struct macsec_sa_params){.key = "a key for testing", .salt = "salt", .pn = 1};
	journal = journal_open("state", live_input, &fault);
	assert_non_null(journal);
}

static void restart(void)
{
	assert_true(journal_close(journal));
	journal = journal_open("state", true, &fault);
	assert_non_null(journal);
}

/* The SA that params describes, valid until the next call. */
static const struct static_sa *sa_of(uint64_t sci)
{
	static struct static_sa sa;

	sa = static_sa_of(suite, sci, &params);
	return &sa;
}

static struct tx_state *leased_sender(void)
{
	struct tx_state *state = journal_tx_state(journal, sa_of(own), &fault);

	assert_non_null(state);
	assert_true(journal_await_leases(journal, &fault));
	journal_start_tx(journal, sa_of(own));
	assert_true(journal_flush(journal, &fault));
	return state;
}

/* Installs the key, sends, and removes it again. @return The first PN. */
static uint64_t send_frames(unsigned int count)
{
	struct tx_state *state = leased_sender();
	uint64_t first_pn;

	assert_int_equal(tx_state_take(state, count, &first_pn), count);
	tx_state_release(state);
	return first_pn;
}

/* Likewise, accepting frames up to last_pn. @return The mark before that. */
static uint64_t receive_frames(uint64_t sci, uint64_t last_pn)
{
	struct rx_state *state = journal_rx_state(journal, sa_of(sci), &fault);

	journal_start_rx(journal, sa_of(sci));

	uint64_t mark = rx_state_last_pn(state);

	if (!replay_is_late(state, 0, last_pn))
		replay_accept(state, 0, last_pn);
	rx_state_release(state);
	return mark;
}

/* The PN that a start would find after a crash at this moment. */
static uint64_t on_disk(void)
{
	struct records records = {0};

	if (access("state/journal", F_OK) != 0)
		return 0;

	struct file file = read_file("state/journal");
	uint64_t last_pn = 0;

	format_decode(&records, &(struct archive_summary){0}, file.bytes, file.length, &fault);
	for (const struct record *record = records.first; record; record = record->next)
		last_pn = MAX(last_pn, MAX(record->sent_pn, record->replay_pn));
	records_clear(&records);
	return last_pn;
}

static void break_disk(void)
{
	await(mkdir("state/journal.new", 0700) == 0);
}

TEST(a_key_goes_on_where_it_stopped_whatever_its_an_ssci_or_pn)
{
	start("gcm-aes-xpn-256", true);
	assert_int_equal(send_frames(500), 1);
	params.an = 2;
	params.ssci = 9;
	assert_int_equal(send_frames(10), 501);
	restart();
	assert_int_equal(on_disk(), 510);
	params.pn = 100;
	assert_int_equal(send_frames(1), 511);
	params.pn = 9000;
	assert_int_equal(send_frames(1), 9000);
	assert_true(journal_close(journal));

	struct file file = read_file("state/journal");

	assert_null(memmem(file.bytes, file.length, params.key, 8));
}

TEST(a_lease_is_on_disk_before_use_and_is_given_back)
{
	start("gcm-aes-xpn-256", true);
	struct tx_state *state = leased_sender();
	uint64_t pn;

	assert_ptr_equal(journal_tx_state(journal, sa_of(own), &fault), state);
	tx_state_release(state);
	assert_int_equal(on_disk(), LEASE_MIN_PNS);
	while (tx_state_last_pn(state) < UINT64_C(4) * LEASE_MAX_PNS) {
		await(tx_state_take(state, UINT32_MAX, &pn) > 0);
		assert_in_range(on_disk(), tx_state_last_pn(state),
				tx_state_last_pn(state) + LEASE_MAX_PNS);
	}
	pn = tx_state_last_pn(state);
	tx_state_release(state);
	await(on_disk() == pn);
	assert_true(journal_close(journal));
}

TEST(a_key_that_comes_and_goes_never_repeats_a_pn)
{
	uint64_t last_pn = 0;

	start("gcm-aes-128", true);
	for (unsigned int round = 0; round < 200; round++) {
		struct tx_state *state = journal_tx_state(journal, sa_of(own), &fault);
		uint64_t pn;

		usleep(round % 8 * 1000);
		if (tx_state_take(state, 1, &pn) == 1) {
			assert_int_equal(pn, ++last_pn);
			assert_true(on_disk() >= pn);
		}
		tx_state_release(state);
		usleep(round % 7 * 1000);
	}
	assert_int_equal(send_frames(1), last_pn + 1);
	assert_true(journal_close(journal));
}

TEST(a_failed_disk_grants_nothing_until_it_is_back)
{
	start("gcm-aes-128", true);
	struct tx_state *state = leased_sender();
	uint64_t pn;

	break_disk();
	assert_int_equal(tx_state_take(state, 1000, &pn), 1000);
	tx_state_release(state);
	await(!journal_healthy(journal, &fault));
	assert_contains(fault.text, "cannot write the journal");

	state = journal_tx_state(journal, sa_of(own), &fault);
	assert_false(journal_flush(journal, &fault));
	assert_int_equal(tx_state_available(state), 0);

	assert_int_equal(rmdir("state/journal.new"), 0);
	await(tx_state_take(state, 1, &pn) == 1);
	assert_int_equal(pn, 1001);
	await(journal_healthy(journal, &fault));

	break_disk();
	assert_false(journal_close(journal));
	assert_true(on_disk() >= 1001);
	assert_null(journal_open("state", true, &fault));
	assert_contains(fault.text, "cannot write the journal");
	tx_state_release(state);
}

TEST(a_journal_that_is_deleted_or_rolled_back_is_written_again)
{
	start("gcm-aes-128", true);
	struct file empty = read_file("state/journal");
	struct tx_state *state = leased_sender();

	write_file("state/journal", empty.bytes, empty.length);
	assert_true(journal_flush(journal, &fault));
	assert_int_equal(on_disk(), LEASE_MIN_PNS);
	assert_int_equal(rename("state", "moved"), 0);
	await(on_disk() == LEASE_MIN_PNS);
	assert_null(journal_open("state", true, &fault));
	tx_state_release(state);
	assert_true(journal_close(journal));
}

TEST(a_folder_that_takes_the_place_of_ours_is_heeded)
{
	start("gcm-aes-128", true);
	params.pn = 1 << 30;
	send_frames(1);
	assert_true(journal_close(journal));
	assert_int_equal(rename("state", "further"), 0);

	start("gcm-aes-128", true);
	struct tx_state *state = leased_sender();

	assert_int_equal(renameat2(AT_FDCWD, "state", AT_FDCWD, "further", RENAME_EXCHANGE), 0);
	assert_true(journal_flush(journal, &fault));
	assert_int_equal(tx_state_last_pn(state), 1 << 30);
	assert_int_equal(on_disk(), (1 << 30) + LEASE_MIN_PNS);
	tx_state_release(state);
	assert_true(journal_close(journal));
}

TEST(a_key_is_bound_to_its_suite_and_salt)
{
	start("gcm-aes-xpn-256", true);
	struct static_sa plain = static_sa_of(macsec_suite_find("gcm-aes-256"), own, &params);

	send_frames(1);
	restart();
	assert_true(journal_admits(journal, sa_of(own), &fault));
	assert_false(journal_admits(journal, &plain, &fault));
	assert_contains(fault.text, "was used with gcm-aes-xpn-256");
	params.salt[11] ^= 1;
	assert_null(journal_tx_state(journal, sa_of(own), &fault));
	assert_null(journal_rx_state(journal, sa_of(peer), &fault));
	assert_contains(fault.text, "another salt");
	assert_true(journal_close(journal));
}

TEST(a_receive_key_is_bound_only_once_a_frame_has_verified)
{
	start("gcm-aes-xpn-256", true);
	params.pn = 50;
	assert_int_equal(receive_frames(peer, 0), 49);
	restart();
	params.pn = 1;
	params.salt[0] ^= 1;
	assert_int_equal(receive_frames(peer, 10), 0);
	restart();
	params.salt[0] ^= 1;
	assert_false(journal_admits(journal, sa_of(own), &fault));
	assert_true(journal_close(journal));
}

TEST(marks_are_saved_unasked_for_each_sci_until_forgotten)
{
	start("gcm-aes-128", true);
	receive_frames(peer, 700);
	await(on_disk() == 700);
	assert_int_equal(receive_frames(peer + 1, 30), 0);
	restart();
	assert_int_equal(receive_frames(peer, 800), 700);
	journal_reset_rx(journal, sa_of(peer));
	journal_reset_rx(journal, sa_of(peer + 2));
	restart();
	assert_int_equal(receive_frames(peer, 0), 0);
	assert_int_equal(receive_frames(peer + 1, 0), 30);
	assert_true(journal_close(journal));
}

TEST(a_run_on_files_neither_reads_nor_changes_replay_marks)
{
	start("gcm-aes-128", true);
	receive_frames(peer, 700);
	assert_true(journal_close(journal));
	start("gcm-aes-128", false);
	assert_int_equal(receive_frames(peer, 900), 0);
	assert_true(journal_close(journal));
	assert_int_equal(on_disk(), 700);
}

TEST(a_peers_nonces_are_taken_over_beyond_a_gap_and_another_senders_are_no_concern)
{
	for (int live_input = 0; live_input < 2; live_input++) {
		start("gcm-aes-128", live_input);
		params.key[0] = live_input;
		receive_frames(peer, 9000);
		assert_int_equal(send_frames(1), 1);
		params.key[1] ^= 1;
		receive_frames(own, 700);
		assert_int_equal(send_frames(1), 701 + HANDOVER_GAP);
		restart();
		assert_int_equal(send_frames(1), 702 + HANDOVER_GAP);
		assert_int_equal(receive_frames(own, 0), 702 + HANDOVER_GAP);
		assert_true(journal_close(journal));
	}
}

TEST(a_transmit_pn_or_salt_that_sent_nothing_is_corrected_while_it_is_listed)
{
	start("ascon-aead128", true);
	params.pn = UINT64_C(1) << 62;
	struct tx_state *state = leased_sender();

	params.pn = 1;
	assert_int_equal(send_frames(1), 1);
	assert_int_equal(on_disk(), LEASE_MIN_PNS);
	assert_int_equal(tx_state_final_pn(state), key_final_pn(suite, 1));
	tx_state_release(state);

	suite = macsec_suite_find("gcm-aes-xpn-256");
	state = leased_sender();
	params.salt[11] ^= 1;
	assert_int_equal(send_frames(1), 1);
	assert_int_equal(tx_state_available(state), 0);
	tx_state_release(state);
	assert_true(journal_close(journal));
}

TEST(a_frame_under_the_old_salt_in_the_middle_of_a_reload_stops_the_new_one)
{
	start("gcm-aes-xpn-256", true);
	struct tx_state *old = leased_sender();
	uint64_t pn;

	params.salt[11] ^= 1;
	struct tx_state *corrected = journal_tx_state(journal, sa_of(own), &fault);

	assert_true(journal_await_leases(journal, &fault));
	assert_int_equal(tx_state_take(old, 1, &pn), 1);
	journal_start_tx(journal, sa_of(own));
	assert_int_equal(tx_state_take(corrected, 1, &pn), 0);
	tx_state_release(old);
	tx_state_release(corrected);
	assert_true(journal_close(journal));
}

TEST(a_shared_key_stays_stopped_for_any_sender)
{
	start("gcm-aes-xpn-256", true);
	struct tx_state *state = leased_sender();

	tx_state_mark_shared(state);
	tx_state_release(state);
	restart();
	params.ssci++;
	state = leased_sender();
	assert_true(tx_state_is_shared(state) && tx_state_exhausted(state));
	tx_state_release(state);
	assert_true(journal_close(journal));
}

/* Its one receive record is for the key 22 22 ..., from peer, up to PN 1000. */
static void start_from_format_1(void)
{
	remove_tree("state");
	assert_int_equal(mkdir("state", 0700), 0);
	write_file("state/journal", fixture_v1.bytes, fixture_v1.length);
	start("gcm-aes-xpn-256", true);
	memset(params.key, 0x22, sizeof(params.key));
	for (size_t i = 0; i < sizeof(params.salt); i++)
		params.salt[i] = i;
	params.ssci = 2;
	restart();
}

TEST(the_marks_of_format_1_hold_though_it_knew_no_peers_ssci)
{
	start_from_format_1();
	assert_int_equal(receive_frames(peer, 0), 1000);
	restart();
	assert_int_equal(receive_frames(peer + 1, 0), 1000);
	journal_reset_rx(journal, sa_of(peer));
	assert_int_equal(receive_frames(peer, 0), 0);
	params.ssci = 3;
	assert_int_equal(receive_frames(peer + 1, 0), 0);
	assert_true(journal_close(journal));

	start_from_format_1();
	struct static_sa renamed = *sa_of(peer + 1);

	renamed.only_peer = true;
	struct rx_state *state = journal_rx_state(journal, &renamed, &fault);

	assert_int_equal(rx_state_last_pn(state), 1000);
	rx_state_release(state);
	assert_true(journal_close(journal));

	start_from_format_1();
	assert_true(journal_close(journal));
	journal = journal_open("state", false, &fault);
	assert_int_equal(receive_frames(peer, 5), 0);
	restart();
	assert_int_equal(receive_frames(peer, 0), 1000);
	assert_true(journal_close(journal));

	start_from_format_1();
	assert_int_equal(send_frames(1), 1001 + HANDOVER_GAP);
	restart();

	struct tx_state *taken_over = leased_sender();

	assert_int_equal(taken_over->first_pn, 0); /* Or a replay of the peer's would stop it. */
	tx_state_release(taken_over);
	memset(params.key, 0x11, sizeof(params.key));
	assert_int_equal(send_frames(1), 0x123456789 + 1);
	assert_true(journal_close(journal));
}

TEST(a_limit_on_bytes_counts_from_the_first_pn_for_good)
{
	start("ascon-aead128", true);
	params.pn = UINT64_C(1) << 62;
	send_frames(1);
	restart();
	params.pn += 1000;

	struct tx_state *state = leased_sender();

	assert_int_equal(tx_state_final_pn(state), key_final_pn(suite, UINT64_C(1) << 62));
	tx_state_release(state);
	assert_true(journal_close(journal));
}

TEST(an_exhausted_key_stays_exhausted)
{
	start("gcm-aes-xpn-128", true);
	params.pn = UINT64_MAX;
	assert_int_equal(send_frames(1), UINT64_MAX);
	restart();
	params.pn = 1;

	struct tx_state *state = leased_sender();

	assert_true(tx_state_exhausted(state));
	tx_state_release(state);
	assert_true(journal_close(journal));
}

TEST(the_key_last_in_use_is_remembered)
{
	start("gcm-aes-128", true);
	struct static_sa first = *sa_of(own);

	send_frames(1);
	journal_note_in_use(journal, &first, NULL);
	restart();
	params.key[0] ^= 1;
	assert_int_equal(journal_last_in_use(journal, sa_of(own)), 0);
	send_frames(1);
	journal_note_in_use(journal, sa_of(own), NULL);
	restart();
	assert_in_range(journal_last_in_use(journal, &first), 1,
			journal_last_in_use(journal, sa_of(own)) - 1);

	struct tx_state *replaced = leased_sender();

	journal_note_in_use(journal, &first, replaced);
	tx_state_release(replaced);
	restart();
	assert_int_equal(journal_last_in_use(journal, sa_of(own)), 0);
	assert_true(journal_close(journal));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCRATCH_TEST(a_key_goes_on_where_it_stopped_whatever_its_an_ssci_or_pn),
		SCRATCH_TEST(a_lease_is_on_disk_before_use_and_is_given_back),
		SCRATCH_TEST(a_key_that_comes_and_goes_never_repeats_a_pn),
		SCRATCH_TEST(a_failed_disk_grants_nothing_until_it_is_back),
		SCRATCH_TEST(a_journal_that_is_deleted_or_rolled_back_is_written_again),
		SCRATCH_TEST(a_folder_that_takes_the_place_of_ours_is_heeded),
		SCRATCH_TEST(a_key_is_bound_to_its_suite_and_salt),
		SCRATCH_TEST(a_receive_key_is_bound_only_once_a_frame_has_verified),
		SCRATCH_TEST(marks_are_saved_unasked_for_each_sci_until_forgotten),
		SCRATCH_TEST(a_run_on_files_neither_reads_nor_changes_replay_marks),
		SCRATCH_TEST(
			a_peers_nonces_are_taken_over_beyond_a_gap_and_another_senders_are_no_concern),
		SCRATCH_TEST(
			a_transmit_pn_or_salt_that_sent_nothing_is_corrected_while_it_is_listed),
		SCRATCH_TEST(
			a_frame_under_the_old_salt_in_the_middle_of_a_reload_stops_the_new_one),
		SCRATCH_TEST(a_shared_key_stays_stopped_for_any_sender),
		SCRATCH_TEST(the_marks_of_format_1_hold_though_it_knew_no_peers_ssci),
		SCRATCH_TEST(a_limit_on_bytes_counts_from_the_first_pn_for_good),
		SCRATCH_TEST(an_exhausted_key_stays_exhausted),
		SCRATCH_TEST(the_key_last_in_use_is_remembered),
	};

	fixture_v1 = read_file("tests/fixtures/journal-v1");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
