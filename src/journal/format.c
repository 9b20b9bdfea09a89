#include "src/journal/format.h"

#include <endian.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
	VERSION_ALONE = 2, /* Still written, for as long as there is no archive. */
	VERSION_WITH_ARCHIVE = 3,

	V1_TRANSMIT = 1,
	V1_RECEIVE = 2,
};

static const char magic[16] = "macsecd journal\n";

/* Integers are big-endian. */
struct stored_header {
	char magic[sizeof(magic)];
	uint32_t version;
	uint32_t record_count;
} __attribute__((packed));

struct stored_summary {
	uint32_t number;
	uint32_t count;
	uint8_t checksum[JOURNAL_CHECKSUM_BYTES];
} __attribute__((packed));

struct stored_record_v1 {
	struct fingerprint key;
	uint32_t direction;
	uint64_t sender;
	uint64_t suite;
	uint8_t salt[MACSEC_SALT_BYTES];
	uint64_t first_pn;
	uint64_t last_pn;
	uint64_t last_in_use;
} __attribute__((packed));

static size_t record_bytes(uint32_t version)
{
	return version == 1 ? sizeof(struct stored_record_v1) : sizeof(struct stored_record);
}

static size_t records_offset(uint32_t version)
{
	return sizeof(struct stored_header) +
	       (version == VERSION_WITH_ARCHIVE ? sizeof(struct stored_summary) : 0);
}

static size_t file_length(uint32_t version, size_t record_count)
{
	return records_offset(version) + record_count * record_bytes(version) +
	       JOURNAL_CHECKSUM_BYTES;
}

static void checksum(uint8_t sum[JOURNAL_CHECKSUM_BYTES], const uint8_t *file, size_t length)
{
	crypto_generichash_blake2b(sum, JOURNAL_CHECKSUM_BYTES, file,
				   length - JOURNAL_CHECKSUM_BYTES, NULL, 0);
}

static bool snapshot_begin(struct snapshot *snapshot, size_t capacity)
{
	*snapshot = (struct snapshot){
		.records = reallocarray(NULL, MAX(capacity, 1), sizeof(struct stored_record))};
	return snapshot->records != NULL;
}

static void snapshot_add(struct snapshot *snapshot, const struct record *record)
{
	if (record->provisional)
		return;

	struct stored_record *stored = &snapshot->records[snapshot->count++];

	*stored = (struct stored_record){
		.key = record->id.key,
		.suite = htobe64(record->id.suite),
		.kind = htobe16(record->id.kind),
		.flags = htobe16(record->flags),
		.sender = htobe64(record->id.sender),
		.first_pn = htobe64(record->first_pn),
		.sent_pn = htobe64(MAX(record->sent_pn, record->leased_pn)),
		.high_pn = htobe64(record->high_pn),
		.replay_pn = htobe64(record->replay_pn),
		.last_in_use = htobe64(record->last_in_use),
	};
	memcpy(stored->salt, record->id.salt, sizeof(stored->salt));
}

bool snapshot_of_recent(struct snapshot *snapshot, const struct records *records)
{
	if (!snapshot_begin(snapshot, records->recent_count))
		return false;
	for (const struct record *record = LIST_FIRST(&records->recent); record;
	     record = LIST_NEXT(record, recent_entry))
		snapshot_add(snapshot, record);
	return true;
}

bool snapshot_of(struct snapshot *snapshot, struct record *const *records, size_t count)
{
	if (!snapshot_begin(snapshot, count))
		return false;
	for (size_t i = 0; i < count; i++)
		snapshot_add(snapshot, records[i]);
	return true;
}

/* Big-endian numbers sort as their bytes do. The flags lie in the middle of the id. */
static int by_id(const void *left, const void *right)
{
	const size_t sender_at = offsetof(struct stored_record, sender);

	return memcmp(left, right, offsetof(struct stored_record, flags))
		       ?: memcmp((const uint8_t *)left + sender_at,
				 (const uint8_t *)right + sender_at, sizeof(uint64_t));
}

uint8_t *format_encode(const struct snapshot *recent, const struct archive_summary *archive,
		       size_t *length)
{
	const uint32_t version = archive->count > 0 ? VERSION_WITH_ARCHIVE : VERSION_ALONE;
	uint8_t *bytes = malloc(*length = file_length(version, recent->count));

	if (!bytes)
		return NULL;

	struct stored_header *header = (struct stored_header *)bytes;
	uint8_t *records = bytes + records_offset(version);

	memcpy(header->magic, magic, sizeof(magic));
	header->version = htobe32(version);
	header->record_count = htobe32(recent->count);
	if (version == VERSION_WITH_ARCHIVE) {
		struct stored_summary *summary = (struct stored_summary *)(header + 1);

		summary->number = htobe32(archive->number);
		summary->count = htobe32(archive->count);
		memcpy(summary->checksum, archive->checksum, sizeof(summary->checksum));
	}
	memcpy(records, recent->records, recent->count * sizeof(struct stored_record));
	qsort(records, recent->count, sizeof(struct stored_record), by_id);
	checksum(bytes + *length - JOURNAL_CHECKSUM_BYTES, bytes, *length);
	return bytes;
}

/* @return false for a record of no known kind, which no lookup would find. */
static bool decode_record(struct record *record, const struct stored_record *stored)
{
	*record = (struct record){
		.id = {stored->key, be64toh(stored->suite), .kind = be16toh(stored->kind),
		       .sender = be64toh(stored->sender)},
		.flags = be16toh(stored->flags),
		.first_pn = be64toh(stored->first_pn),
		.sent_pn = be64toh(stored->sent_pn),
		.high_pn = be64toh(stored->high_pn),
		.replay_pn = be64toh(stored->replay_pn),
		.last_in_use = be64toh(stored->last_in_use),
	};
	memcpy(record->id.salt, stored->salt, sizeof(record->id.salt));
	return record->id.kind <= RECORD_SENDER && !(record->flags & ~RECORD_FLAGS);
}

/* Format 1 had a record for each key that sent, and one for each SCI that a key had verified. */
static bool decode_record_v1(struct record *record, const struct stored_record_v1 *stored)
{
	const uint32_t direction = be32toh(stored->direction);
	const uint64_t last_pn = be64toh(stored->last_pn);

	*record = (struct record){
		.id = {stored->key, be64toh(stored->suite), .sender = be64toh(stored->sender)},
		.first_pn = be64toh(stored->first_pn),
		.high_pn = last_pn,
		.last_in_use = be64toh(stored->last_in_use),
	};
	memcpy(record->id.salt, stored->salt, sizeof(record->id.salt));
	if (direction == V1_TRANSMIT) {
		record->id.kind = RECORD_SENDER;
		record->flags = RECORD_SENDING;
		record->sent_pn = last_pn >= record->first_pn ? last_pn : 0;
	} else {
		record->id.kind = RECORD_OLD_PEER;
		record->flags = RECORD_RECEIVED | RECORD_VERIFIED;
		record->replay_pn = last_pn;
	}
	return direction == V1_TRANSMIT || direction == V1_RECEIVE;
}

static void restore(struct record *record, const struct record *saved)
{
	record->flags = saved->flags;
	record->first_pn = saved->first_pn;
	record->sent_pn = saved->sent_pn;
	record->high_pn = saved->high_pn;
	record->replay_pn = saved->replay_pn;
	record->last_in_use = saved->last_in_use;
	record->provisional = false;
}

static bool report_no_room(struct fault *fault)
{
	return fault_set(fault, "it does not fit in memory, or has more than %d records",
			 JOURNAL_MAX_RECORDS);
}

/* Format 1 has the same order of keys, but another among the records of one key. */
static bool is_last(const struct records *records, const struct record *record, uint32_t version)
{
	return !record->next || (version == 1 && !records_of_key(records, &record->id).end);
}

static bool add_record(struct records *records, uint32_t version, const void *stored,
		       struct fault *fault)
{
	const size_t index = records->count;
	struct record decoded;

	if (!(version == 1 ? decode_record_v1(&decoded, stored) : decode_record(&decoded, stored)))
		return fault_set(fault, "record %zu is of no known kind", index + 1);

	struct record *record = records_obtain(records, &decoded.id);

	if (!record)
		return report_no_room(fault);
	if (records->count == index || !is_last(records, record, version))
		return fault_set(fault, "record %zu is out of order", index + 1);
	restore(record, &decoded);
	return true;
}

/* The checksum comes before the version, so that damage is never taken for a newer format. */
static bool check_envelope(const uint8_t *bytes, size_t length, struct fault *fault)
{
	const struct stored_header *header = (const struct stored_header *)bytes;
	uint8_t sum[JOURNAL_CHECKSUM_BYTES];

	if (length == 0)
		return fault_set(fault, "it is damaged (empty)");
	if (length < file_length(VERSION_ALONE, 0))
		return fault_set(fault, "it is damaged (cut short)");
	if (memcmp(header->magic, magic, sizeof(magic)) != 0)
		return fault_set(fault, "it is damaged, or is some other file");

	uint32_t version = be32toh(header->version);
	size_t expected = file_length(version, be32toh(header->record_count));

	checksum(sum, bytes, length);
	if (memcmp(sum, bytes + length - JOURNAL_CHECKSUM_BYTES, JOURNAL_CHECKSUM_BYTES) != 0)
		return fault_set(fault, "it is damaged (%s)",
				 length < expected ? "cut short" : "wrong checksum");
	if (version < 1 || version > VERSION_WITH_ARCHIVE)
		return fault_set(fault, "it has format %u, which needs a newer macsecd", version);
	if (length != expected)
		return fault_set(fault, "it is damaged (wrong length)");
	return true;
}

static bool decode_summary(struct archive_summary *archive, const struct stored_summary *stored)
{
	archive->number = be32toh(stored->number);
	archive->count = be32toh(stored->count);
	memcpy(archive->checksum, stored->checksum, sizeof(archive->checksum));
	return archive->number < ARCHIVE_FILES && archive->count > 0;
}

bool format_decode(struct records *records, struct archive_summary *archive, const uint8_t *bytes,
		   size_t length, struct fault *fault)
{
	if (!check_envelope(bytes, length, fault))
		return false;

	const struct stored_header *header = (const struct stored_header *)bytes;
	const uint32_t version = be32toh(header->version);

	*archive = (struct archive_summary){0};
	if (version == VERSION_WITH_ARCHIVE &&
	    !decode_summary(archive, (const struct stored_summary *)(header + 1)))
		return fault_set(fault, "it is damaged (names no possible archive)");
	for (size_t i = 0; i < be32toh(header->record_count); i++) {
		if (!add_record(records, version,
				bytes + records_offset(version) + i * record_bytes(version),
				fault)) {
			records_clear(records);
			return false;
		}
	}
	return true;
}

bool format_decode_archived(struct records *records, const struct stored_record *stored,
			    size_t count, struct fault *fault)
{
	for (size_t i = 0; i < count; i++) {
		struct record decoded;

		if (!decode_record(&decoded, &stored[i]))
			return fault_set(fault, "it is damaged (a record is of no known kind)");

		struct record *record = records_add(records, &decoded.id);

		if (!record)
			return report_no_room(fault);
		if (!record->recent)
			restore(record, &decoded);
	}
	return true;
}
