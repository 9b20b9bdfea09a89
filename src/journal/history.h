/* What a key's records mean for an SA that lists it now. Nothing here changes a record. */
#ifndef MACSECD_JOURNAL_HISTORY_H
#define MACSECD_JOURNAL_HISTORY_H

#include <macsec/secy.h>

#include "src/journal/records.h"

enum {
	/** The PNs left out when a sender's nonces pass between this box and a peer. */
	HANDOVER_GAP = 1 << 24
};

/** One SA of a site file, without its key. */
struct static_sa {
	struct record_id id;
	const struct macsec_suite *suite;
	uint64_t sci;
	uint64_t pn;
	bool only_peer; /**< It receives, from the link's one peer. */
};

/** What bears on sending with an SA. */
struct history {
	uint64_t floor_pn; /**< It must send above this. */
	uint64_t high_pn;  /**< Its sender's high mark, once it does. */
	uint64_t first_pn; /**< Of the key, as any sender; UINT64_MAX if it has sent nothing. */
	bool taken_over;   /**< A peer was the last to have its nonces. */
	bool had_peer;     /**< One may have had them at some time. */
	bool shared;
};

struct static_sa static_sa_of(const struct macsec_suite *suite, uint64_t sci,
			      const struct macsec_sa_params *params);

/** @p sa must have a record. */
struct history history_of(const struct records *records, const struct static_sa *sa);

/** A sender's high mark after it has changed hands, given that a peer reached @p last_pn too. */
uint64_t history_after_handover(const struct record *record, uint64_t last_pn);

/** The replay mark that format 1 kept for the peer of @p sa, or 0. */
uint64_t history_old_replay_mark(const struct records *records, const struct static_sa *sa);

#endif
