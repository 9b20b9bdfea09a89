/* The journal as bytes: a header, sorted records, and a checksum of both. */
#include <endian.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "src/journal/records.h"

enum {
	FORMAT_VERSION = 2,
	CHECKSUM_BYTES = 32,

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
_Static_assert(sizeof(struct stored_record) == JOURNAL_RECORD_BYTES, "the limit on bytes is wrong");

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

static size_t file_length(uint32_t version, size_t record_count)
{
	return sizeof(struct stored_header) + record_count * record_bytes(version) + CHECKSUM_BYTES;
}

static void checksum(uint8_t sum[CHECKSUM_BYTES], const uint8_t *file, size_t length)
{
	crypto_generichash_blake2b(sum, CHECKSUM_BYTES, file, length - CHECKSUM_BYTES, NULL, 0);
}

static void encode_record(struct stored_record *stored, const struct record *record)
{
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

uint8_t *records_encode(const struct records *records, size_t *length)
{
	uint8_t *bytes = malloc(file_length(FORMAT_VERSION, records->count));

	if (!bytes)
		return NULL;

	struct stored_header *header = (struct stored_header *)bytes;
	struct stored_record *stored = (struct stored_record *)(header + 1);
	uint32_t count = 0;

	for (size_t i = 0; i < records->count; i++) {
		if (!records->sorted[i]->provisional)
			encode_record(&stored[count++], records->sorted[i]);
	}
	memcpy(header->magic, magic, sizeof(magic));
	header->version = htobe32(FORMAT_VERSION);
	header->record_count = htobe32(count);
	*length = file_length(FORMAT_VERSION, count);
	checksum(bytes + *length - CHECKSUM_BYTES, bytes, *length);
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

static bool add_record(struct records *records, uint32_t version, const void *stored,
		       struct fault *fault)
{
	const size_t index = records->count;
	struct record decoded;

	if (!(version == 1 ? decode_record_v1(&decoded, stored) : decode_record(&decoded, stored)))
		return fault_set(fault, "record %zu is of no known kind", index + 1);

	struct record *record = records_obtain(records, &decoded.id);

	if (!record)
		return fault_set(fault, "it does not fit in memory");
	/* Format 1 has the same order of keys, but another among the records of one key. */
	if (records->count == index || (version == 1 ? records_of_key(records, &decoded.id).end[-1]
						     : record) != records->sorted[index])
		return fault_set(fault, "record %zu is out of order", index + 1);
	*record = decoded;
	return true;
}

/* The checksum comes before the version, so that damage is never taken for a newer format. */
static bool check_envelope(const uint8_t *bytes, size_t length, struct fault *fault)
{
	const struct stored_header *header = (const struct stored_header *)bytes;
	uint8_t sum[CHECKSUM_BYTES];

	if (length == 0)
		return fault_set(fault, "it is damaged (empty)");
	if (length < file_length(FORMAT_VERSION, 0))
		return fault_set(fault, "it is damaged (cut short)");
	if (memcmp(header->magic, magic, sizeof(magic)) != 0)
		return fault_set(fault, "it is damaged, or is some other file");

	uint32_t version = be32toh(header->version);
	size_t expected = file_length(version, be32toh(header->record_count));

	checksum(sum, bytes, length);
	if (memcmp(sum, bytes + length - CHECKSUM_BYTES, CHECKSUM_BYTES) != 0)
		return fault_set(fault, "it is damaged (%s)",
				 length < expected ? "cut short" : "wrong checksum");
	if (version != 1 && version != FORMAT_VERSION)
		return fault_set(fault, "it has format %u, which needs a newer macsecd", version);
	if (length != expected)
		return fault_set(fault, "it is damaged (wrong length)");
	return true;
}

bool records_decode(struct records *records, const uint8_t *bytes, size_t length,
		    struct fault *fault)
{
	if (!check_envelope(bytes, length, fault))
		return false;

	const struct stored_header *header = (const struct stored_header *)bytes;
	const uint32_t version = be32toh(header->version);

	for (size_t i = 0; i < be32toh(header->record_count); i++) {
		if (!add_record(records, version,
				bytes + sizeof(*header) + i * record_bytes(version), fault)) {
			records_clear(records);
			return false;
		}
	}
	return true;
}
