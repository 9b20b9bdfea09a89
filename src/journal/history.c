#include "src/journal/history.h"

#include <string.h>
#include <sys/param.h>

struct static_sa static_sa_of(const struct macsec_suite *suite, uint64_t sci,
			      const struct macsec_sa_params *params)
{
	struct static_sa sa = {
		.id = {fingerprint_of(params->key, suite->key_bytes), suite->id,
		       .kind = RECORD_SENDER, .sender = sci},
		.suite = suite,
		.sci = sci,
		.pn = params->pn,
	};

	if (suite->nonce == MACSEC_NONCE_SALTED_SSCI_PN) {
		memcpy(sa.id.salt, params->salt, sizeof(sa.id.salt));
		sa.id.sender = params->ssci;
	}
	return sa;
}

/*
 * We know only the frames that reached us, and a peer has usually sent a few more. So both boxes
 * move their high mark on by a gap whenever a sender's nonces pass from one to the other. The one
 * that gives them up must do so too, or it would later start just where its peer did.
 */
uint64_t history_after_handover(const struct record *record, uint64_t last_pn)
{
	last_pn = MAX(last_pn, MAX(record->high_pn, record->sent_pn));
	return last_pn + MIN(UINT64_MAX - last_pn, HANDOVER_GAP);
}

struct history history_of(const struct records *records, const struct static_sa *sa)
{
	const struct record *own = records_find(records, &sa->id);
	const struct record_range alike = records_alike(records, &own->id);
	struct history history = {.first_pn = UINT64_MAX};
	uint64_t sent_pn = 0, old_peers_pn = 0;

	for_each_record(record, alike) {
		sent_pn = MAX(sent_pn, record->sent_pn);
		if (record->sent_pn > 0)
			history.first_pn = MIN(history.first_pn, record->first_pn);
		history.shared |= record->flags & RECORD_SHARED;
		history.had_peer |= record->id.kind == RECORD_OLD_PEER;
		/* Format 1 kept no peer's SSCI, so a new one may have been any peer's. */
		if (record->id.kind == RECORD_OLD_PEER &&
		    (record->id.sender == sa->sci || !(own->flags & RECORD_SENDING)))
			old_peers_pn = MAX(old_peers_pn, record->high_pn);
	}
	history.had_peer |= own->flags & RECORD_RECEIVED;
	history.taken_over =
		own->flags & RECORD_RECEIVING || old_peers_pn > MAX(own->high_pn, own->sent_pn);
	history.high_pn =
		history.taken_over ? history_after_handover(own, old_peers_pn) : own->high_pn;
	/* One key's PNs never start again, even as another sender. */
	history.floor_pn = MAX(MAX(history.high_pn, sent_pn), MAX(sa->pn, 1) - 1);
	return history;
}

uint64_t history_old_replay_mark(const struct records *records, const struct static_sa *sa)
{
	struct record_id id = sa->id;
	uint64_t replay_pn = 0;

	id.kind = RECORD_OLD_PEER;
	id.sender = sa->sci;

	const struct record *same_sci = records_find(records, &id);

	if (same_sci)
		return same_sci->replay_pn;
	if (!sa->only_peer || sa->suite->nonce != MACSEC_NONCE_SALTED_SSCI_PN)
		return 0;

	/* Its frames may carry no SCI, and then they still verify after that was edited. */
	const struct record_range alike = records_alike(records, &id);

	for_each_record(record, alike) {
		if (record->id.kind == RECORD_OLD_PEER)
			replay_pn = MAX(replay_pn, record->replay_pn);
	}
	return replay_pn;
}
