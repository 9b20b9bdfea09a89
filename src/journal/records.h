/*
 * The journal's records in memory. There may be millions, so only records_clear() visits them all.
 *
 * A record is *recent* unless the archive holds it as it stands. Only recent records are written
 * with a lease, so whoever changes one must have got it from records_obtain(), or call
 * records_touch(). A record with a sender or a receiver stays recent; the others are *idle*.
 */
#ifndef MACSECD_JOURNAL_RECORDS_H
#define MACSECD_JOURNAL_RECORDS_H

#include <macsec/suite.h>
#include <sys/queue.h>

#include "src/common/fingerprint.h"

enum {
	JOURNAL_MAX_RECORDS = 1 << 22
};

enum record_kind {
	/** A receive record of format 1, which knew a peer only by its SCI. It never changes. */
	RECORD_OLD_PEER,
	RECORD_SENDER,
};

enum record_flag {
	RECORD_SENDING = 1 << 0,   /**< When it was last listed, this box was the sender, */
	RECORD_RECEIVING = 1 << 1, /**< or a peer was. */
	RECORD_RECEIVED = 1 << 2,  /**< A peer has been, at some time. */
	RECORD_VERIFIED = 1 << 3, /**< A frame has verified, which proves the suite and the salt. */
	RECORD_SHARED = 1 << 4,   /**< Another box has sent with it while we did. */
	RECORD_FLAGS = (1 << 5) - 1,
};

/** All that makes a nonce, but for the PN. Records are sorted by these fields, in this order. */
struct record_id {
	struct fingerprint key;
	uint64_t suite;
	uint8_t salt[MACSEC_SALT_BYTES]; /**< Zeros for a suite without one. */
	enum record_kind kind;
	uint64_t sender; /**< The SSCI if the suite has one, and otherwise the SCI. */
};

/** Each mark is the last PN that it covers, or 0. */
struct record {
	struct record_id id;
	unsigned int flags;
	uint64_t first_pn;    /**< We have sent nothing below this. */
	uint64_t sent_pn;     /**< We may have sent up to this. */
	uint64_t high_pn;     /**< Another box may have. Nothing lowers it. */
	uint64_t replay_pn;   /**< We have accepted frames up to this, since the last reset. */
	uint64_t last_in_use; /**< Greater for a key that took over more recently. */

	/* These are not saved as they stand. */
	uint64_t leased_pn; /**< Saved in place of sent_pn while it is greater. */
	bool provisional;   /**< The record is left out while this is set. */
	bool recent;
	struct sender *sender;
	struct receiver *receiver;
	struct record *next; /**< In sorted order. */
	LIST_ENTRY(record) recent_entry;
};

/** Zeroed, it is empty. A record keeps its address, and is never removed. */
struct records {
	void *tree; /**< For tsearch(). */
	struct record *first;
	size_t count;
	LIST_HEAD(, record) recent;
	size_t recent_count;
};

/** Some records in a row, from first until before end. Adding a record spoils it. */
struct record_range {
	struct record *first;
	struct record *end;
};

#define for_each_record(each, range)                                                               \
	for (struct record * (each) = (range).first; (each) != (range).end; (each) = (each)->next)

/** Frees the records, and leaves @p records empty. */
void records_clear(struct records *records);

/** The record for @p id, or NULL. */
struct record *records_find(const struct records *records, const struct record_id *id);

/** The record for @p id, added as provisional if it is new. NULL if there is no room. */
struct record *records_add(struct records *records, const struct record_id *id);

/** The same, for a caller that may change it. */
struct record *records_obtain(struct records *records, const struct record_id *id);

/** Makes a record recent. */
void records_touch(struct records *records, struct record *record);

/** Likewise for at most @p limit in a row. @return The one after them, or NULL. */
struct record *records_touch_from(struct records *records, struct record *first, size_t limit);

/** Whether at least @p count recent records are idle. */
bool records_have_idle(const struct records *records, size_t count);

/**
 * Ends the recency of at most @p limit idle records, for the caller to archive or else touch again.
 * @return How many it put in @p taken.
 */
size_t records_take_idle(struct records *records, struct record **taken, size_t limit);

/** The records of a key, under any suite and salt. */
struct record_range records_of_key(const struct records *records, const struct record_id *id);

/** Those of them that have the suite and the salt of @p id too. */
struct record_range records_alike(const struct records *records, const struct record_id *id);

/** Adds to a record what another journal knows of the same key and sender. */
void record_merge(struct record *ours, const struct record *theirs);

#endif
