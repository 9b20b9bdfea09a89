/* The journal's records in memory, and their bytes on disk. docs/journal.md gives the format. */
#ifndef MACSECD_JOURNAL_RECORDS_H
#define MACSECD_JOURNAL_RECORDS_H

#include <macsec/suite.h>

#include "src/common/fault.h"
#include "src/common/fingerprint.h"

enum {
	JOURNAL_MAX_RECORDS = 1 << 22,
	JOURNAL_RECORD_BYTES = 88,
	JOURNAL_MAX_BYTES = (JOURNAL_MAX_RECORDS + 1) * JOURNAL_RECORD_BYTES,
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
	struct sender *sender;
	struct receiver *receiver;
};

/** Zeroed, it is empty. A record keeps its address, and is never removed. */
struct records {
	struct record **sorted;
	size_t count;
	size_t capacity;
};

/** Some records in a row, from first until before end. Adding a record spoils it. */
struct record_range {
	struct record *const *first;
	struct record *const *end;
};

#define for_each_record(each, range)                                                               \
	for (struct record *const *each##_at = (range).first, *(each);                             \
	     each##_at != (range).end && ((each) = *each##_at); each##_at++)

/** Frees the records, and leaves @p records empty. */
void records_clear(struct records *records);

/** The record for @p id, or NULL. */
struct record *records_find(const struct records *records, const struct record_id *id);

/** The record for @p id, added as provisional if it is new. NULL if there is no room. */
struct record *records_obtain(struct records *records, const struct record_id *id);

/** The records of a key, under any suite and salt. */
struct record_range records_of_key(const struct records *records, const struct record_id *id);

/** Those of them that have the suite and the salt of @p id too. */
struct record_range records_alike(const struct records *records, const struct record_id *id);

/** Adds to a record what another journal knows of the same key and sender. */
void record_merge(struct record *ours, const struct record *theirs);

/** @return The file's bytes, for the caller to free, or NULL if memory is short. */
uint8_t *records_encode(const struct records *records, size_t *length);

/** Fills empty @p records from any format so far, or leaves them empty and says what is wrong. */
bool records_decode(struct records *records, const uint8_t *bytes, size_t length,
		    struct fault *fault);

#endif
