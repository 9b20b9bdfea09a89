/*
 * Keeps the journal ahead of the static keys in use, on a thread of its own: renews leases of PNs
 * before workers need them, and saves what has been received. It lets go of a state, and gives back
 * the rest of its lease, once nobody else holds it. marks.h has the rules that it upholds.
 *
 * Any thread may call it between journal_open() and journal_close(). Only those two,
 * journal_flush() and journal_await_leases() wait for the disk. The other calls suit a thread that
 * must keep time: they share one lock, which is held for at most a pass over the keys in use or a
 * fixed number of old records, however many keys there have been. Each call is atomic, but callers
 * must keep two threads from obtaining, starting or resetting the states of one key at once.
 */
#ifndef MACSECD_JOURNAL_JOURNAL_H
#define MACSECD_JOURNAL_JOURNAL_H

#include "src/journal/marks.h"

struct journal;

/** Opens and locks the journal. Without @p live_input, no replay mark is read or saved. */
struct journal *journal_open(const char *state_dir, bool live_input, struct fault *fault);

/** Saves exact PNs and marks; the workers must have stopped. @return false if it could not. */
bool journal_close(struct journal *journal);

/** Whether the key has carried no frame yet, or has done so under this suite and salt. */
bool journal_admits(struct journal *journal, const struct static_sa *sa, struct fault *fault);

/** A reference to the one transmit state of a key and sender. Start it before a frame uses it. */
struct tx_state *journal_tx_state(struct journal *journal, const struct static_sa *sa,
				  struct fault *fault);

/** Likewise, to receive. */
struct rx_state *journal_rx_state(struct journal *journal, const struct static_sa *sa,
				  struct fault *fault);

/**
 * Makes this box the sender, above every PN that may have been used and no lower than sa->pn.
 * The caller holds the state. It is called again whenever the SA is listed again.
 */
void journal_start_tx(struct journal *journal, const struct static_sa *sa);

/** Likewise makes a peer the sender. If this box was, its transmit state gets no more PNs. */
void journal_start_rx(struct journal *journal, const struct static_sa *sa);

/** Forgets a replay mark and its state, so that journal_rx_state() makes a new one. */
void journal_reset_rx(struct journal *journal, const struct static_sa *sa);

/** Records that a link has begun to transmit with this key, instead of any @p replaced. */
void journal_note_in_use(struct journal *journal, const struct static_sa *sa,
			 const struct tx_state *replaced);

/** Greater for a key that was noted more recently, across restarts; 0 if never, or replaced. */
uint64_t journal_last_in_use(struct journal *journal, const struct static_sa *sa);

/**
 * Waits until every transmit state has a lease and all else is durable. It gives up once the disk
 * has spent 5 s on one step, but not while steps succeed.
 */
bool journal_flush(struct journal *journal, struct fault *fault);

/** The same, but only if a transmit state has yet to be started. Other changes need no disk. */
bool journal_await_leases(struct journal *journal, struct fault *fault);

/** False while writes fail or hang, and then @p fault says why. */
bool journal_healthy(struct journal *journal, struct fault *fault);

#endif
