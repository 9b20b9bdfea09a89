/*
 * What this box knows of each static key, tied to the states that workers use. It has no thread,
 * lock or file: journal.c supplies those. Whatever an operator edits, three rules hold for each
 * key and sender (SSCI, or else SCI):
 *
 * 1. A worker gets a PN only under a lease that is on disk. A lease is given back only after it
 *    has been revoked, and then only the part that was not used.
 * 2. We send above every PN that we have sent or verified. history.h says where.
 * 3. We refuse every PN that we have sent, and every PN that we have accepted since the last reset.
 *
 * A site file's `pn` is a floor on a state, and never a mark, so a wrong one leaves no trace.
 *
 * A reload may yet be refused while it builds its SecYs. So a state is first obtained, which
 * changes nothing that a frame could notice, and then started, which cannot fail.
 */
#ifndef MACSECD_JOURNAL_MARKS_H
#define MACSECD_JOURNAL_MARKS_H

#include <sys/queue.h>

#include "src/common/fault.h"
#include "src/journal/history.h"
#include "src/secy/state.h"

struct marks {
	struct records records;
	bool live_input; /**< False on files, which may be read again: rule 3 is off. */
	bool changed;    /**< The records should be written. Whoever writes them clears this. */
	uint64_t last_in_use;
	size_t sender_count;
	LIST_HEAD(, sender) senders;
	LIST_HEAD(, sender) new_senders; /**< Those that have yet to be started. */
	void *senders_by_state;          /**< For tsearch(). */
	LIST_HEAD(, receiver) receivers;
};

/* For a link. journal.h describes these. */

bool marks_admit(struct marks *marks, const struct static_sa *sa, struct fault *fault);
struct tx_state *marks_tx_state(struct marks *marks, const struct static_sa *sa,
				struct fault *fault);
struct rx_state *marks_rx_state(struct marks *marks, const struct static_sa *sa,
				struct fault *fault);
void marks_start_tx(struct marks *marks, const struct static_sa *sa);
void marks_start_rx(struct marks *marks, const struct static_sa *sa);
void marks_reset_rx(struct marks *marks, const struct static_sa *sa);
void marks_note_in_use(struct marks *marks, const struct static_sa *sa,
		       const struct tx_state *replaced);
uint64_t marks_last_in_use(const struct marks *marks, const struct static_sa *sa);

/* For whoever writes the records. */

/** Call it once, when a store has filled the records and before any other use. It visits all. */
void marks_begin(struct marks *marks);

/** Takes in a record that another store held. @return false if there is no room. */
bool marks_absorb(struct marks *marks, const struct record *found);

/** Whether a transmit state that somebody holds has yet to be started. */
bool marks_have_new_sender(const struct marks *marks);

/** Measures each transmit key, @p seconds after the last time, and retires abandoned ones. */
void marks_review_senders(struct marks *marks, double seconds);

/** Notes what each receive key has verified, and retires abandoned states. */
void marks_review_receivers(struct marks *marks);

/** Puts a full lease for every transmit key into the records, so that one write serves all. */
void marks_propose(struct marks *marks);

/** Lets workers use what the last marks_propose() asked for. It must be durable by now. */
void marks_grant(struct marks *marks);

/** Lets go of every state, with exact marks in the records. */
void marks_retire_all(struct marks *marks);

#endif
