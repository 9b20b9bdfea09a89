/* The journal's records as bytes. docs/journal.md gives the format. */
#ifndef MACSECD_JOURNAL_FORMAT_H
#define MACSECD_JOURNAL_FORMAT_H

#include "src/common/fault.h"
#include "src/journal/records.h"

/** A record as either file holds it. Integers are big-endian. */
struct stored_record {
	struct fingerprint key;
	uint64_t suite;
	uint8_t salt[MACSEC_SALT_BYTES];
	uint16_t kind;
	uint16_t flags;
	uint64_t sender;
	uint64_t first_pn;
	uint64_t sent_pn;
	uint64_t high_pn;
	uint64_t replay_pn;
	uint64_t last_in_use;
} __attribute__((packed));

enum {
	JOURNAL_CHECKSUM_BYTES = 32,
	/** Two records' worth is room for all that is not a record. */
	JOURNAL_MAX_BYTES = (JOURNAL_MAX_RECORDS + 2) * sizeof(struct stored_record),
	ARCHIVE_FILES = 2,
};

/** What the file `journal` says of its archive. */
struct archive_summary {
	uint32_t number; /**< Which of the ARCHIVE_FILES it is. */
	uint32_t count;  /**< Of records; 0 if there is no archive. */
	uint8_t checksum[JOURNAL_CHECKSUM_BYTES];
};

/** Records as they stood at one moment, so that they can be written while the originals change. */
struct snapshot {
	struct stored_record *records; /**< For the owner to free. */
	size_t count;
};

/** Copies the recent records, but no provisional one. @return false if memory is short. */
bool snapshot_of_recent(struct snapshot *snapshot, const struct records *records);

/** Likewise for a list of records. */
bool snapshot_of(struct snapshot *snapshot, struct record *const *records, size_t count);

/** @return The bytes of the file `journal`, for the caller to free, or NULL if memory is short. */
uint8_t *format_encode(const struct snapshot *recent, const struct archive_summary *archive,
		       size_t *length);

/**
 * Fills empty @p records from the file `journal`, of any format so far, or leaves them empty and
 * says what is wrong. They are all recent.
 */
bool format_decode(struct records *records, struct archive_summary *archive, const uint8_t *bytes,
		   size_t length, struct fault *fault);

/**
 * Adds the next @p count records of the archive to what format_decode() found. Each replaces an
 * earlier one of the archive, but never a recent one. After a failure, some may have been added.
 */
bool format_decode_archived(struct records *records, const struct stored_record *stored,
			    size_t count, struct fault *fault);

#endif
