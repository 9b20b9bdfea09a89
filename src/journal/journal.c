#include "src/journal/journal.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "src/common/clock.h"
#include "src/common/log.h"
#include "src/common/thread.h"
#include "src/journal/store.h"

enum {
	REVIEW_MS = 5, /* The shortest lease lasts 17 ms at 10 Gb/s of the shortest frames. */
	SENDERS_PER_EXTRA_MS = 256, /* Thousands of keys are reviewed less often. */
	MARKS_MS = 1000,
	RETRY_MS = 100,
	PATIENCE_MS = 5000, /* A disk that takes longer over one step counts as hung. */

	IDLE_RECORDS = 256, /* This many go to the archive, so a lease writes fewer. */
	/* The most old records that are handled before the lock is let go. */
	ARCHIVE_BATCH = 4096,
	ABSORB_BATCH = 512,
	YIELD_US = 50,
};

struct journal {
	pthread_t thread;
	char *state_dir;
	struct store *store; /* The thread's alone. */
	struct disk_watch watch;

	/* Guards the rest, and is never held while waiting for the disk or visiting all records. */
	pthread_mutex_t lock;
	pthread_cond_t work;
	pthread_cond_t done;
	struct marks marks;
	uint64_t flushes_asked;
	uint64_t flushes_done;
	bool stopping;
	bool stopped;
	bool failing;
	struct fault failure;
};

static void wait_until(struct journal *journal, pthread_cond_t *condition, uint64_t deadline_ms)
{
	struct timespec deadline = {deadline_ms / 1000, deadline_ms % 1000 * 1000000};

	pthread_cond_clockwait(condition, &journal->lock, CLOCK_MONOTONIC, &deadline);
}

/* A mutex is not fair: if it were taken again at once, no waiter would get it. */
static void yield_lock(struct journal *journal)
{
	pthread_mutex_unlock(&journal->lock);
	usleep(YIELD_US);
	pthread_mutex_lock(&journal->lock);
}

static void leave_for_disk(struct journal *journal)
{
	pthread_mutex_unlock(&journal->lock);
	disk_watch_start(&journal->watch);
}

static void return_from_disk(struct journal *journal)
{
	disk_watch_stop(&journal->watch);
	pthread_mutex_lock(&journal->lock);
}

/* Until journal_open() returns, nobody else uses the marks, so they need no lock. */
static bool open_store(struct journal *journal, struct fault *fault)
{
	leave_for_disk(journal);
	journal->store =
		store_open(journal->state_dir, &journal->marks.records, &journal->watch, fault);
	disk_watch_stop(&journal->watch);
	marks_begin(&journal->marks);
	return_from_disk(journal);
	return journal->store != NULL;
}

/* Every record becomes recent, so that the next write saves it again. */
static void restart_archive(struct journal *journal)
{
	struct records *records = &journal->marks.records;

	leave_for_disk(journal);
	store_restart_archive(journal->store);
	return_from_disk(journal);
	for (struct record *next = records->first; next; yield_lock(journal))
		next = records_touch_from(records, next, ARCHIVE_BATCH);
}

static bool absorb(struct journal *journal, const struct records *found, struct fault *fault)
{
	bool fits = true;

	for (const struct record *record = found->first; record && fits; yield_lock(journal)) {
		for (int i = 0; i < ABSORB_BATCH && record && fits; i++, record = record->next)
			fits = marks_absorb(&journal->marks, record);
	}
	return fits ||
	       fault_set(fault,
			 "the journal that is now in %s does not fit beside ours (memory, or "
			 "%d records)",
			 journal->state_dir, JOURNAL_MAX_RECORDS);
}

/* Takes the folder that state_dir names now, since that is where the next start will look. */
static bool move_store(struct journal *journal, struct fault *fault)
{
	struct records found = {0};

	leave_for_disk(journal);
	struct store *store = store_open(journal->state_dir, &found, &journal->watch, fault);

	return_from_disk(journal);
	bool moved = store && absorb(journal, &found, fault);

	/* Freeing many records is no wait for the disk, but closing a removed archive can be. */
	pthread_mutex_unlock(&journal->lock);
	records_clear(&found);
	disk_watch_start(&journal->watch);
	store_close(moved ? journal->store : store);
	return_from_disk(journal);
	if (moved) {
		journal->store = store;
		restart_archive(journal);
	}
	return moved;
}

/* Opens the store, or prepares to write again whatever has been removed or replaced. */
static bool ensure_store(struct journal *journal, struct fault *fault)
{
	if (!journal->store)
		return open_store(journal, fault);

	leave_for_disk(journal);
	enum store_condition condition = store_check(journal->store);

	return_from_disk(journal);
	if (condition == STORE_INTACT)
		return true;
	if (!journal->failing)
		log_warning("something removed or replaced the journal in %s; writing it again",
			    journal->state_dir);
	journal->marks.changed = true;
	if (condition == STORE_ARCHIVE_CHANGED)
		restart_archive(journal);
	return condition != STORE_FOLDER_MOVED || move_store(journal, fault);
}

/* A record that changes during the write becomes recent again, which outranks the archive. */
static bool archive_batch(struct journal *journal, struct fault *fault)
{
	struct records *records = &journal->marks.records;
	struct record *batch[ARCHIVE_BATCH];
	const size_t count = records_take_idle(records, batch, ARCHIVE_BATCH);
	struct snapshot idle;
	bool archived = snapshot_of(&idle, batch, count) ||
			fault_set(fault, "out of memory for the journal");

	leave_for_disk(journal);
	archived = archived && store_archive(journal->store, &idle, fault);
	free(idle.records);
	return_from_disk(journal);
	for (size_t i = 0; !archived && i < count; i++)
		records_touch(records, batch[i]);
	return archived;
}

/* Afterwards few of the recent records are idle, so writing them costs what the live keys do. */
static bool archive_idle_records(struct journal *journal, struct fault *fault)
{
	struct records *records = &journal->marks.records;

	if (store_archive_is_wasteful(journal->store, records->count))
		restart_archive(journal);
	while (records_have_idle(records, IDLE_RECORDS)) {
		if (!archive_batch(journal, fault))
			return false;
	}
	return true;
}

static bool write_journal(struct journal *journal, struct fault *fault)
{
	struct snapshot recent;

	if (!archive_idle_records(journal, fault))
		return false;
	marks_propose(&journal->marks);
	if (!snapshot_of_recent(&recent, &journal->marks.records))
		return fault_set(fault, "out of memory for the journal");
	journal->marks.changed = false;

	leave_for_disk(journal);
	bool written = store_write(journal->store, &recent, fault);

	free(recent.records);
	return_from_disk(journal);
	if (written)
		marks_grant(&journal->marks);
	return written;
}

/* Whoever asked for a flush reports its failure. */
static void save(struct journal *journal, bool awaited)
{
	struct fault fault;
	bool saved = ensure_store(journal, &fault) &&
		     (!journal->marks.changed || write_journal(journal, &fault));

	if (saved && journal->failing)
		log_info("the journal can be written again");
	if (!saved && !journal->failing && !awaited)
		log_error("%s. Each static key stops sending when its lease runs out", fault.text);
	journal->failing = !saved;
	if (!saved) {
		journal->failure = fault;
		journal->marks.changed = true;
	}
}

static uint64_t pause_ms(const struct journal *journal)
{
	if (journal->failing || journal->marks.sender_count == 0)
		return RETRY_MS;
	return REVIEW_MS + journal->marks.sender_count / SENDERS_PER_EXTRA_MS;
}

static void *run(void *context)
{
	struct journal *journal = context;
	uint64_t reviewed_ms = clock_ms();
	uint64_t marked_ms = reviewed_ms;

	pthread_mutex_lock(&journal->lock);
	while (!journal->stopping) {
		uint64_t now_ms = clock_ms();
		uint64_t asked = journal->flushes_asked;
		bool awaited = asked != journal->flushes_done;
		bool marks_due = awaited || now_ms - marked_ms >= MARKS_MS;

		marks_review_senders(&journal->marks, MAX(now_ms - reviewed_ms, REVIEW_MS) / 1e3);
		reviewed_ms = now_ms;
		if (marks_due) {
			marks_review_receivers(&journal->marks);
			marked_ms = now_ms;
		}
		if (marks_due || journal->marks.changed)
			save(journal, awaited);
		journal->flushes_done = asked;
		pthread_cond_broadcast(&journal->done);
		if (!journal->stopping && journal->flushes_asked == asked)
			wait_until(journal, &journal->work, clock_ms() + pause_ms(journal));
	}
	marks_retire_all(&journal->marks);
	if (journal->store)
		save(journal, true);
	journal->stopped = true;
	pthread_cond_broadcast(&journal->done);
	pthread_mutex_unlock(&journal->lock);
	return NULL;
}

static bool report_hang(const struct journal *journal, struct fault *fault)
{
	return fault_set(fault,
			 "the disk has not taken the journal in %s within %d s; check that disk, "
			 "and the kernel's log",
			 journal->state_dir, PATIENCE_MS / 1000);
}

static bool is_hung(const struct journal *journal)
{
	const uint64_t since_ms = journal->watch.since_ms;

	return since_ms && clock_ms() - since_ms >= PATIENCE_MS;
}

static bool report_health(const struct journal *journal, struct fault *fault)
{
	if (is_hung(journal))
		return report_hang(journal, fault);
	if (journal->failing)
		*fault = journal->failure;
	return !journal->failing;
}

/* Returns when the thread has ended a round, or when the disk's present step could be overdue. */
static void await_thread(struct journal *journal)
{
	wait_until(journal, &journal->done, (journal->watch.since_ms ?: clock_ms()) + PATIENCE_MS);
}

static bool await_flush(struct journal *journal, bool ask, struct fault *fault)
{
	pthread_mutex_lock(&journal->lock);
	if (ask)
		journal->flushes_asked++;

	uint64_t asked = journal->flushes_asked;

	pthread_cond_signal(&journal->work);
	while (journal->flushes_done < asked && !is_hung(journal))
		await_thread(journal);

	bool flushed = journal->flushes_done < asked ? report_hang(journal, fault)
						     : report_health(journal, fault);

	pthread_mutex_unlock(&journal->lock);
	return flushed;
}

bool journal_flush(struct journal *journal, struct fault *fault)
{
	return await_flush(journal, true, fault);
}

bool journal_await_leases(struct journal *journal, struct fault *fault)
{
	pthread_mutex_lock(&journal->lock);
	bool needed = marks_have_new_sender(&journal->marks);

	pthread_mutex_unlock(&journal->lock);
	return !needed || journal_flush(journal, fault);
}

bool journal_healthy(struct journal *journal, struct fault *fault)
{
	pthread_mutex_lock(&journal->lock);
	bool healthy = report_health(journal, fault);

	pthread_mutex_unlock(&journal->lock);
	return healthy;
}

static void destroy(struct journal *journal)
{
	store_close(journal->store);
	records_clear(&journal->marks.records);
	free(journal->state_dir);
	free(journal);
}

static bool stop(struct journal *journal, struct fault *fault)
{
	pthread_mutex_lock(&journal->lock);
	journal->stopping = true;
	pthread_cond_signal(&journal->work);
	while (!journal->stopped && !is_hung(journal))
		await_thread(journal);

	bool stopped = journal->stopped;
	bool saved = stopped ? report_health(journal, fault) : report_hang(journal, fault);

	pthread_mutex_unlock(&journal->lock);
	if (!stopped) {
		/* The thread keeps its memory, and the folder's lock, until the process ends. */
		pthread_detach(journal->thread);
		return false;
	}
	pthread_join(journal->thread, NULL);
	destroy(journal);
	return saved;
}

bool journal_close(struct journal *journal)
{
	struct fault fault;

	if (!journal || stop(journal, &fault))
		return true;
	log_error("%s. The next start skips the rest of each lease", fault.text);
	return false;
}

struct journal *journal_open(const char *state_dir, bool live_input, struct fault *fault)
{
	struct journal *journal = malloc(sizeof(*journal));

	if (!journal) {
		fault_set(fault, "out of memory");
		return NULL;
	}
	*journal = (struct journal){
		.state_dir = strdup(state_dir),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.work = PTHREAD_COND_INITIALIZER,
		.done = PTHREAD_COND_INITIALIZER,
		.marks.live_input = live_input,
		.flushes_asked = 1,
	};
	if (!journal->state_dir || !thread_start(&journal->thread, "journal", run, journal)) {
		fault_set(fault, "cannot start the journal's thread: out of memory or processes");
		destroy(journal);
		return NULL;
	}
	/* The first flush reads the journal and writes it back, which proves that it can. */
	if (!await_flush(journal, false, fault)) {
		stop(journal, &(struct fault){""});
		return NULL;
	}
	return journal;
}

bool journal_admits(struct journal *journal, const struct static_sa *sa, struct fault *fault)
{
	pthread_mutex_lock(&journal->lock);
	bool admitted = marks_admit(&journal->marks, sa, fault);

	pthread_mutex_unlock(&journal->lock);
	return admitted;
}

struct tx_state *journal_tx_state(struct journal *journal, const struct static_sa *sa,
				  struct fault *fault)
{
	pthread_mutex_lock(&journal->lock);
	struct tx_state *state = marks_tx_state(&journal->marks, sa, fault);

	pthread_mutex_unlock(&journal->lock);
	return state;
}

struct rx_state *journal_rx_state(struct journal *journal, const struct static_sa *sa,
				  struct fault *fault)
{
	pthread_mutex_lock(&journal->lock);
	struct rx_state *state = marks_rx_state(&journal->marks, sa, fault);

	pthread_mutex_unlock(&journal->lock);
	return state;
}

void journal_start_tx(struct journal *journal, const struct static_sa *sa)
{
	pthread_mutex_lock(&journal->lock);
	marks_start_tx(&journal->marks, sa);
	pthread_mutex_unlock(&journal->lock);
}

void journal_start_rx(struct journal *journal, const struct static_sa *sa)
{
	pthread_mutex_lock(&journal->lock);
	marks_start_rx(&journal->marks, sa);
	pthread_mutex_unlock(&journal->lock);
}

void journal_reset_rx(struct journal *journal, const struct static_sa *sa)
{
	pthread_mutex_lock(&journal->lock);
	marks_reset_rx(&journal->marks, sa);
	pthread_mutex_unlock(&journal->lock);
}

void journal_note_in_use(struct journal *journal, const struct static_sa *sa,
			 const struct tx_state *replaced)
{
	pthread_mutex_lock(&journal->lock);
	marks_note_in_use(&journal->marks, sa, replaced);
	pthread_mutex_unlock(&journal->lock);
}

uint64_t journal_last_in_use(struct journal *journal, const struct static_sa *sa)
{
	pthread_mutex_lock(&journal->lock);
	uint64_t last_in_use = marks_last_in_use(&journal->marks, sa);

	pthread_mutex_unlock(&journal->lock);
	return last_in_use;
}
