#include "src/journal/journal.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "src/common/clock.h"
#include "src/common/log.h"
#include "src/common/thread.h"
#include "src/journal/store.h"

enum {
	REVIEW_MS = 5, /* The shortest lease lasts 17 ms at 10 Gb/s of the shortest frames. */
	SENDERS_PER_EXTRA_MS = 256, /* Thousands of keys are reviewed less often. */
	MARKS_MS = 1000,
	RETRY_MS = 100,
	PATIENCE_MS = 5000, /* A disk that takes longer counts as hung. */
};

struct journal {
	pthread_t thread;
	char *state_dir;
	struct store *store; /* The thread's alone. */

	/* Guards the rest, and is never held while waiting for the disk. */
	pthread_mutex_t lock;
	pthread_cond_t work;
	pthread_cond_t done;
	struct marks marks;
	uint64_t flushes_asked;
	uint64_t flushes_done;
	uint64_t at_disk_since_ms; /* 0 unless the thread is waiting for it. */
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

static void leave_for_disk(struct journal *journal)
{
	journal->at_disk_since_ms = clock_ms();
	pthread_mutex_unlock(&journal->lock);
}

static void return_from_disk(struct journal *journal)
{
	pthread_mutex_lock(&journal->lock);
	journal->at_disk_since_ms = 0;
}

/* Takes the folder that state_dir names now, since that is where the next start will look. */
static bool open_store(struct journal *journal, struct fault *fault)
{
	struct records found = {0};

	leave_for_disk(journal);
	struct store *store = store_open(journal->state_dir, &found, fault);

	return_from_disk(journal);
	if (!store)
		return false;

	bool absorbed = marks_absorb(&journal->marks, &found);

	records_clear(&found);
	if (!absorbed) {
		store_close(store);
		return fault_set(fault, "the journal does not fit in memory");
	}
	store_close(journal->store);
	journal->store = store;
	return true;
}

static bool secure_store(struct journal *journal, struct fault *fault)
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
	return condition == STORE_FILE_CHANGED || open_store(journal, fault);
}

static bool write_journal(struct journal *journal, struct fault *fault)
{
	size_t length;

	marks_propose(&journal->marks);
	uint8_t *bytes = records_encode(&journal->marks.records, &length);

	if (!bytes)
		return fault_set(fault, "out of memory for the journal");
	journal->marks.changed = false;

	leave_for_disk(journal);
	bool written = store_write(journal->store, bytes, length, fault);

	free(bytes);
	return_from_disk(journal);
	if (written)
		marks_grant(&journal->marks);
	return written;
}

/* Whoever asked for a flush reports its failure. */
static void save(struct journal *journal, bool awaited)
{
	struct fault fault;
	bool saved = secure_store(journal, &fault) &&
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

static bool report_health(const struct journal *journal, struct fault *fault)
{
	if (journal->at_disk_since_ms && clock_ms() - journal->at_disk_since_ms >= PATIENCE_MS)
		return report_hang(journal, fault);
	if (journal->failing)
		*fault = journal->failure;
	return !journal->failing;
}

/* A write that is under way has used up some of the patience already. */
static uint64_t wake_thread(struct journal *journal)
{
	pthread_cond_signal(&journal->work);
	return (journal->at_disk_since_ms ? journal->at_disk_since_ms : clock_ms()) + PATIENCE_MS;
}

static bool await_flush(struct journal *journal, bool ask, struct fault *fault)
{
	pthread_mutex_lock(&journal->lock);
	if (ask)
		journal->flushes_asked++;

	uint64_t asked = journal->flushes_asked;
	uint64_t deadline_ms = wake_thread(journal);

	while (journal->flushes_done < asked && clock_ms() < deadline_ms)
		wait_until(journal, &journal->done, deadline_ms);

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
	uint64_t deadline_ms = wake_thread(journal);

	while (!journal->stopped && clock_ms() < deadline_ms)
		wait_until(journal, &journal->done, deadline_ms);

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
