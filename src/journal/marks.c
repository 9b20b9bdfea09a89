#include "src/journal/marks.h"

#include <search.h>
#include <stdlib.h>
#include <sys/param.h>

#include "src/common/log.h"
#include "src/journal/lease.h"

struct sender {
	LIST_ENTRY(sender) entry;
	LIST_ENTRY(sender) new_entry; /* Until it is started. */
	struct record *record;
	struct tx_state *state;
	struct lease lease;
	uint64_t proposed; /* The end of the lease in the last write, or 0 if it came later. */
	bool started;
};

struct receiver {
	LIST_ENTRY(receiver) entry;
	struct record *record;
	struct rx_state *state;
	uint64_t noted_pn;
};

static int by_state(const void *left, const void *right)
{
	const uintptr_t one = (uintptr_t)((const struct sender *)left)->state;
	const uintptr_t other = (uintptr_t)((const struct sender *)right)->state;

	return (one > other) - (one < other);
}

static struct sender *sender_of_state(const struct marks *marks, const struct tx_state *state)
{
	const struct sender wanted = {.state = (struct tx_state *)state};
	struct sender **found = tfind(&wanted, &marks->senders_by_state, by_state);

	return found ? *found : NULL;
}

static void set_flags(struct marks *marks, struct record *record, unsigned int flags)
{
	marks->changed |= record->flags != flags;
	record->flags = flags;
	record->provisional = false;
}

static void note_peer_sends(struct marks *marks, struct record *record)
{
	set_flags(marks, record,
		  (record->flags & ~RECORD_SENDING) | RECORD_RECEIVING | RECORD_RECEIVED);
}

/* The lease on disk covers these PNs already, so they call for no write. */
static void note_sent(struct marks *marks, struct sender *sender)
{
	struct record *record = sender->record;

	record->sent_pn = MAX(record->sent_pn, tx_state_sent_pn(sender->state));
	if (tx_state_is_shared(sender->state))
		set_flags(marks, record, record->flags | RECORD_SHARED);
}

static void note_verified(struct marks *marks, struct receiver *receiver)
{
	struct record *record = receiver->record;
	uint64_t verified_pn = rx_state_verified_pn(receiver->state);

	if (verified_pn == receiver->noted_pn)
		return;
	receiver->noted_pn = verified_pn;
	record->high_pn = MAX(record->high_pn, verified_pn);
	if (marks->live_input)
		record->replay_pn = MAX(record->replay_pn, verified_pn);
	else if (verified_pn > record->sent_pn)
		note_peer_sends(marks, record);
	set_flags(marks, record, record->flags | RECORD_VERIFIED);
	marks->changed = true;
}

static void bring_up_to_date(struct marks *marks, struct record *record)
{
	if (record->sender)
		note_sent(marks, record->sender);
	if (record->receiver)
		note_verified(marks, record->receiver);
}

/* Afterwards the record's sent_pn is exact, and stays so until the next lease. */
static void revoke_lease(struct marks *marks, struct sender *sender)
{
	tx_state_revoke(sender->state);
	note_sent(marks, sender);
	sender->record->leased_pn = sender->proposed = sender->lease.end = 0;
	marks->changed = true;
}

/* A worker may still hold the state, but it gets no more PNs from it. */
static void retire_sender(struct marks *marks, struct sender *sender)
{
	revoke_lease(marks, sender);
	sender->record->sender = NULL;
	marks->sender_count--;
	LIST_REMOVE(sender, entry);
	if (!sender->started)
		LIST_REMOVE(sender, new_entry);
	tdelete(sender, &marks->senders_by_state, by_state);
	tx_state_release(sender->state);
	free(sender);
}

static void retire_receiver(struct marks *marks, struct receiver *receiver)
{
	note_verified(marks, receiver);
	receiver->record->receiver = NULL;
	LIST_REMOVE(receiver, entry);
	rx_state_release(receiver->state);
	free(receiver);
}

/*
 * Under another salt or suite, some PN may give a nonce that the key has had before. So a key is
 * bound to both by its first frame, and until then a mistyped one can be corrected.
 *
 * @param ending Whether to end the key's senders under other salts, so that the answer stands.
 * @return A record that binds the key to another suite or salt than that of @p id, or NULL.
 */
static const struct record *find_conflict(struct marks *marks, const struct record_id *id,
					  bool ending)
{
	const struct record_range all = records_of_key(&marks->records, id);
	const struct record_range alike = records_alike(&marks->records, id);
	const struct record_range others[] = {{all.first, alike.first}, {alike.end, all.end}};
	const struct record *conflict = NULL;

	for (size_t side = 0; side < 2; side++) {
		for_each_record(record, others[side]) {
			if (ending && record->sender)
				retire_sender(marks, record->sender);
			bring_up_to_date(marks, record);
			if (record->sent_pn > 0 ||
			    record->flags & (RECORD_VERIFIED | RECORD_SHARED))
				conflict = record;
		}
	}
	return conflict;
}

static const char *suite_name(uint64_t id)
{
	for (size_t i = 0; macsec_suite_at(i); i++) {
		if (macsec_suite_at(i)->id == id)
			return macsec_suite_at(i)->name;
	}
	return "another cipher";
}

bool marks_admit(struct marks *marks, const struct static_sa *sa, struct fault *fault)
{
	const struct record *conflict = find_conflict(marks, &sa->id, false);

	if (!conflict)
		return true;
	if (conflict->id.suite != sa->id.suite)
		return fault_set(fault,
				 "the journal shows that key %s was used with %s, and a key serves "
				 "one cipher only; go back to that cipher, or make a new key with "
				 "macsecctl keygen",
				 fingerprint_digits(&sa->id.key).text,
				 suite_name(conflict->id.suite));
	return fault_set(
		fault,
		"the journal shows that key %s was used with another salt, so this one could "
		"repeat a nonce; go back to that salt, or make a new key with macsecctl keygen",
		fingerprint_digits(&sa->id.key).text);
}

static struct record *admitted_record(struct marks *marks, const struct static_sa *sa,
				      struct fault *fault)
{
	if (!marks_admit(marks, sa, fault))
		return NULL;

	struct record *record = records_obtain(&marks->records, &sa->id);

	if (!record)
		fault_set(fault, "the journal has no room for another key (memory, or %d records)",
			  JOURNAL_MAX_RECORDS);
	return record;
}

static struct history current_history(struct marks *marks, const struct static_sa *sa)
{
	const struct record_range alike = records_alike(&marks->records, &sa->id);

	for_each_record(record, alike)
		bring_up_to_date(marks, record);
	return history_of(&marks->records, sa);
}

/* For a sender without a lease: sets where it begins and ends. */
static void place_sender(struct marks *marks, struct sender *sender, const struct static_sa *sa)
{
	struct record *record = sender->record;
	const struct history history = current_history(marks, sa);
	const uint64_t floor_pn = history.floor_pn;

	if (record->sent_pn == 0)
		record->first_pn = floor_pn + (floor_pn < UINT64_MAX);

	const uint64_t first_pn = MIN(history.first_pn, record->first_pn);

	tx_state_set_floor(sender->state, floor_pn);
	tx_state_end_at(sender->state, key_final_pn(sa->suite, first_pn));
	/* A replay of what a peer sent before us is no sign that it is still sending. */
	tx_state_begin_at(sender->state, history.had_peer ? 0 : first_pn);
	if (history.shared)
		tx_state_mark_shared(sender->state);
	sender->lease =
		(struct lease){.last_pn = floor_pn, .final_pn = tx_state_final_pn(sender->state)};
}

static bool add_sender(struct marks *marks, struct record *record, const struct static_sa *sa)
{
	struct sender *sender = malloc(sizeof(*sender));
	struct tx_state *state = sender ? tx_state_create(0) : NULL;

	if (!state) {
		free(sender);
		return false;
	}
	*sender = (struct sender){.record = record, .state = state};
	if (!tsearch(sender, &marks->senders_by_state, by_state)) {
		tx_state_release(state);
		free(sender);
		return false;
	}
	place_sender(marks, sender, sa);
	record->sender = sender;
	record->provisional = false;
	LIST_INSERT_HEAD(&marks->senders, sender, entry);
	LIST_INSERT_HEAD(&marks->new_senders, sender, new_entry);
	marks->sender_count++;
	return true;
}

struct tx_state *marks_tx_state(struct marks *marks, const struct static_sa *sa,
				struct fault *fault)
{
	struct record *record = admitted_record(marks, sa, fault);

	if (!record)
		return NULL;
	/* A key that is listed again starts afresh, whether or not a review came between. */
	if (record->sender && tx_state_abandoned(record->sender->state)) {
		retire_sender(marks, record->sender);
		record->sender = NULL;
	}
	if (!record->sender && !add_sender(marks, record, sa)) {
		fault_set(fault, "out of memory");
		return NULL;
	}
	return tx_state_hold(record->sender->state);
}

void marks_start_tx(struct marks *marks, const struct static_sa *sa)
{
	struct record *record = records_find(&marks->records, &sa->id);
	struct sender *sender = record->sender;

	if (!sender->started)
		LIST_REMOVE(sender, new_entry);
	sender->started = true;
	if (find_conflict(marks, &sa->id, true)) {
		log_error(
			"key %s carried its first frame during this reload, with its former salt "
			"or cipher, so it cannot send with the new one; go back, or make a new key",
			fingerprint_digits(&sa->id.key).text);
		tx_state_end_at(sender->state, 0);
		return;
	}

	const struct history history = current_history(marks, sa);
	const uint64_t floor_pn = history.floor_pn;
	const uint64_t last_pn = tx_state_last_pn(sender->state);

	if (history.taken_over)
		log_warning("key %s was a peer's to send with, so it goes on far above that peer's "
			    "packet numbers; a new key would be safer",
			    fingerprint_digits(&sa->id.key).text);
	record->high_pn = history.high_pn;
	set_flags(marks, record, (record->flags & ~RECORD_RECEIVING) | RECORD_SENDING);
	if (history.shared)
		tx_state_mark_shared(sender->state);

	if (floor_pn > last_pn) {
		tx_state_set_floor(sender->state, floor_pn);
		sender->lease.last_pn = floor_pn;
	} else if (floor_pn < last_pn && last_pn > tx_state_sent_pn(sender->state)) {
		/* A `pn` that no frame has reached is taken back, and its lease with it. */
		revoke_lease(marks, sender);
		place_sender(marks, sender, sa);
	}
}

static bool add_receiver(struct marks *marks, struct record *record, const struct static_sa *sa)
{
	if (!(record->flags & RECORD_RECEIVED)) {
		record->replay_pn = history_old_replay_mark(&marks->records, sa);
		record->high_pn = MAX(record->high_pn, record->replay_pn);
	}

	uint64_t noted_pn = marks->live_input ? record->replay_pn : 0;
	struct receiver *receiver = malloc(sizeof(*receiver));
	struct rx_state *state = receiver ? rx_state_create(noted_pn) : NULL;

	if (!state) {
		free(receiver);
		return false;
	}
	*receiver = (struct receiver){.record = record, .state = state, .noted_pn = noted_pn};
	record->receiver = receiver;
	LIST_INSERT_HEAD(&marks->receivers, receiver, entry);
	return true;
}

struct rx_state *marks_rx_state(struct marks *marks, const struct static_sa *sa,
				struct fault *fault)
{
	struct record *record = admitted_record(marks, sa, fault);

	if (!record)
		return NULL;
	if (!record->receiver && !add_receiver(marks, record, sa)) {
		fault_set(fault, "out of memory");
		return NULL;
	}
	return rx_state_hold(record->receiver->state);
}

void marks_start_rx(struct marks *marks, const struct static_sa *sa)
{
	struct record *record = records_find(&marks->records, &sa->id);
	uint64_t floor_pn = MAX(sa->pn, 1) - 1;

	if (record->sender)
		retire_sender(marks, record->sender);
	note_verified(marks, record->receiver);
	if (marks->live_input) {
		if (record->flags & RECORD_SENDING)
			record->high_pn = history_after_handover(record, 0);
		if (record->flags & RECORD_SHARED && !(record->flags & RECORD_RECEIVING))
			log_warning("two boxes have sent with key %s at once, so frames under it "
				    "could be forged; replace it at both ends",
				    fingerprint_digits(&sa->id.key).text);
		note_peer_sends(marks, record);
		floor_pn = MAX(floor_pn, record->sent_pn);
	}
	rx_state_set_floor(record->receiver->state, floor_pn);
}

void marks_reset_rx(struct marks *marks, const struct static_sa *sa)
{
	struct record *record = records_find(&marks->records, &sa->id);

	if (!record)
		return;
	if (record->receiver)
		retire_receiver(marks, record->receiver);
	if (marks->live_input) {
		records_touch(&marks->records, record);
		record->replay_pn = 0;
		marks->changed = true;
	}
}

void marks_note_in_use(struct marks *marks, const struct static_sa *sa,
		       const struct tx_state *replaced)
{
	struct record *own = records_find(&marks->records, &sa->id);
	struct sender *former = sender_of_state(marks, replaced);

	if (former)
		former->record->last_in_use = 0;
	if (own) {
		records_touch(&marks->records, own);
		own->last_in_use = ++marks->last_in_use;
	}
	marks->changed = true;
}

uint64_t marks_last_in_use(const struct marks *marks, const struct static_sa *sa)
{
	const struct record_range all = records_of_key(&marks->records, &sa->id);
	uint64_t last_in_use = 0;

	for_each_record(record, all)
		last_in_use = MAX(last_in_use, record->last_in_use);
	return last_in_use;
}

bool marks_have_new_sender(const struct marks *marks)
{
	for (const struct sender *sender = LIST_FIRST(&marks->new_senders); sender;
	     sender = LIST_NEXT(sender, new_entry)) {
		if (!tx_state_abandoned(sender->state))
			return true;
	}
	return false;
}

void marks_review_senders(struct marks *marks, double seconds)
{
	for (struct sender *sender = LIST_FIRST(&marks->senders), *next; sender; sender = next) {
		next = LIST_NEXT(sender, entry);
		if (tx_state_abandoned(sender->state)) {
			retire_sender(marks, sender);
			continue;
		}
		note_sent(marks, sender);
		lease_observe(&sender->lease, tx_state_last_pn(sender->state), seconds);
		if (lease_runs_low(&sender->lease))
			marks->changed = true;
	}
}

void marks_review_receivers(struct marks *marks)
{
	for (struct receiver *receiver = LIST_FIRST(&marks->receivers), *next; receiver;
	     receiver = next) {
		next = LIST_NEXT(receiver, entry);
		/* On files, the state is all that remembers a key that is listed again. */
		if (marks->live_input && rx_state_abandoned(receiver->state))
			retire_receiver(marks, receiver);
		else
			note_verified(marks, receiver);
	}
}

void marks_propose(struct marks *marks)
{
	for (struct sender *sender = LIST_FIRST(&marks->senders); sender;
	     sender = LIST_NEXT(sender, entry)) {
		sender->proposed = lease_next_end(&sender->lease);
		sender->record->leased_pn = sender->proposed;
	}
}

void marks_grant(struct marks *marks)
{
	for (struct sender *sender = LIST_FIRST(&marks->senders); sender;
	     sender = LIST_NEXT(sender, entry)) {
		sender->lease.end = sender->proposed;
		tx_state_lease(sender->state, sender->proposed);
	}
}

void marks_retire_all(struct marks *marks)
{
	for (struct sender *sender = LIST_FIRST(&marks->senders), *next; sender; sender = next) {
		next = LIST_NEXT(sender, entry);
		retire_sender(marks, sender);
	}
	for (struct receiver *receiver = LIST_FIRST(&marks->receivers), *next; receiver;
	     receiver = next) {
		next = LIST_NEXT(receiver, entry);
		retire_receiver(marks, receiver);
	}
}

/* Another folder may take the place of ours while keys are in use, and know more of them. */
static void heed_record(const struct record *record)
{
	const uint64_t high_pn = MAX(record->sent_pn, record->high_pn);
	struct sender *sender = record->sender;

	if (sender && high_pn > tx_state_last_pn(sender->state)) {
		tx_state_set_floor(sender->state, high_pn);
		sender->lease.last_pn = high_pn;
	}
	if (sender && record->flags & RECORD_SHARED)
		tx_state_mark_shared(sender->state);
}

void marks_begin(struct marks *marks)
{
	for (const struct record *record = marks->records.first; record; record = record->next)
		marks->last_in_use = MAX(marks->last_in_use, record->last_in_use);
	marks->changed = true;
}

bool marks_absorb(struct marks *marks, const struct record *found)
{
	struct record *record = records_obtain(&marks->records, &found->id);

	if (!record)
		return false;
	record_merge(record, found);
	heed_record(record);
	marks->last_in_use = MAX(marks->last_in_use, record->last_in_use);
	marks->changed = true;
	return true;
}
