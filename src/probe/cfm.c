#include "src/probe/cfm.h"

#include "src/common/array.h"

enum {
	/* 21.4: the common header. Our level and version are both 0. */
	OPCODE_AT = ETHERNET_HEADER_BYTES + 1,
	FLAGS_AT,
	TLV_OFFSET_AT,
	BODY_AT,

	/* 21.6 and 21.7: what stands between the header and the TLVs. */
	FLAG_RDI = 0x80,
	INTERVAL_MASK = 0x07,
	ENDPOINT_AT = BODY_AT + 4,
	ASSOCIATION_AT = ENDPOINT_AT + 2,
	CHECK_BODY_BYTES = 70,
	LOOPBACK_BODY_BYTES = 4,

	/* 21.5 */
	TLV_HEADER_BYTES = 3,
	TLV_END = 0,
	TLV_PORT_STATUS = 2,
	TLV_DATA = 3,
	TLV_INTERFACE_STATUS = 4,
	PORT_BLOCKED = 1,
	PORT_UP = 2,
	INTERFACE_UP = 1,
	INTERFACE_DOWN = 2,

	OWN_DATA_BYTES = 1 + 8,
};

/* Table 21-16. The first is not valid. */
static const uint32_t intervals_ms[] = {0, 4, 10, 100, 1000, 10000, 60000, 600000};

static void read_tlv(struct cfm_message *message, uint8_t type, const uint8_t *value, size_t bytes)
{
	if (message->opcode != CFM_CHECK) {
		if (type == TLV_DATA && bytes >= OWN_DATA_BYTES) {
			message->loopback.purpose = value[0];
			message->loopback.sent_us = load_be64(value + 1);
		}
	} else if (type == TLV_PORT_STATUS && bytes >= 1) {
		message->check.stopping = value[0] == PORT_BLOCKED;
	} else if (type == TLV_INTERFACE_STATUS && bytes >= 1) {
		message->check.lan_down = value[0] != INTERFACE_UP;
	}
}

/* 20.51: unknown TLVs are skipped, and the last one need not be an End TLV. */
static bool read_tlvs(const uint8_t *frame, size_t at, size_t length, struct cfm_message *message)
{
	while (at < length && frame[at] != TLV_END) {
		if (length - at < TLV_HEADER_BYTES)
			return false;

		const size_t bytes = load_be16(frame + at + 1);

		if (bytes > length - at - TLV_HEADER_BYTES)
			return false;
		read_tlv(message, frame[at], frame + at + TLV_HEADER_BYTES, bytes);
		at += TLV_HEADER_BYTES + bytes;
	}
	return true;
}

bool cfm_parse(const uint8_t *frame, size_t length, struct cfm_message *message)
{
	if (length < BODY_AT || !is_cfm(frame) || frame[SOURCE_AT] & GROUP_ADDRESS_BIT)
		return false;

	const uint8_t opcode = frame[OPCODE_AT], flags = frame[FLAGS_AT];
	const size_t body_bytes = frame[TLV_OFFSET_AT];

	if (opcode < CFM_CHECK || opcode > CFM_LOOPBACK || body_bytes > length - BODY_AT ||
	    body_bytes < (opcode == CFM_CHECK ? CHECK_BODY_BYTES : LOOPBACK_BODY_BYTES))
		return false;

	message->opcode = opcode;
	if (opcode == CFM_CHECK)
		message->check = (struct cfm_check){load_be32(frame + BODY_AT),
						    intervals_ms[flags & INTERVAL_MASK],
						    .hears_nothing = flags & FLAG_RDI};
	else
		message->loopback =
			(struct cfm_loopback){.transaction = load_be32(frame + BODY_AT)};
	return (opcode != CFM_CHECK || message->check.interval_ms > 0) &&
	       read_tlvs(frame, BODY_AT + body_bytes, length, message);
}

static void store_address(uint8_t *address, uint64_t sci)
{
	store_be32(address, sci >> 32);
	store_be16(address + 4, sci >> 16);
}

/* Zeroes the rest of the frame, which also writes its End TLV. @return Where the TLVs start. */
static uint8_t *write_header(uint8_t *frame, size_t length, uint64_t from, uint64_t to,
			     enum cfm_opcode opcode)
{
	memset(frame, 0, length);
	store_address(frame, to);
	store_address(frame + SOURCE_AT, from);
	store_be16(frame + ADDRESSES_BYTES, ETHERTYPE_CFM);
	frame[OPCODE_AT] = opcode;
	frame[TLV_OFFSET_AT] = opcode == CFM_CHECK ? CHECK_BODY_BYTES : LOOPBACK_BODY_BYTES;
	return frame + BODY_AT + frame[TLV_OFFSET_AT];
}

/* @return Where its value goes. */
static uint8_t *write_tlv(uint8_t *tlv, uint8_t type, size_t bytes)
{
	tlv[0] = type;
	store_be16(tlv + 1, bytes);
	return tlv + TLV_HEADER_BYTES;
}

void cfm_write_check(uint8_t frame[CFM_CHECK_BYTES], uint64_t from, uint64_t to,
		     const struct cfm_check *check)
{
	/* 21.6.5: no name of a domain, and then the association's, as a string of 7 bytes. */
	static const uint8_t association[] = {1, 2, 7, 'm', 'a', 'c', 's', 'e', 'c', 'd'};
	uint8_t *at = write_header(frame, CFM_CHECK_BYTES, from, to, CFM_CHECK);
	uint8_t interval = 1;

	while (interval + 1U < ARRAY_SIZE(intervals_ms) &&
	       intervals_ms[interval] < check->interval_ms)
		interval++;
	frame[FLAGS_AT] = (check->hears_nothing ? FLAG_RDI : 0) | interval;
	store_be32(frame + BODY_AT, check->sequence);
	store_be16(frame + ENDPOINT_AT, from < to ? 1 : 2);
	memcpy(frame + ASSOCIATION_AT, association, sizeof(association));

	at = write_tlv(at, TLV_PORT_STATUS, 1);
	*at++ = check->stopping ? PORT_BLOCKED : PORT_UP;
	at = write_tlv(at, TLV_INTERFACE_STATUS, 1);
	*at = check->lan_down ? INTERFACE_DOWN : INTERFACE_UP;
}

void cfm_write_loopback(uint8_t *frame, size_t length, uint64_t from, uint64_t to,
			const struct cfm_loopback *loopback)
{
	uint8_t *tlv = write_header(frame, length, from, to, CFM_LOOPBACK);
	const uint8_t *end_tlv = frame + length - 1;
	uint8_t *data = write_tlv(tlv, TLV_DATA, end_tlv - tlv - TLV_HEADER_BYTES);

	store_be32(frame + BODY_AT, loopback->transaction);
	data[0] = loopback->purpose;
	store_be64(data + 1, loopback->sent_us);
}

void cfm_turn_round(uint8_t *frame, uint64_t own_sci)
{
	memcpy(frame, frame + SOURCE_AT, ADDRESS_BYTES);
	store_address(frame + SOURCE_AT, own_sci);
	frame[OPCODE_AT] = CFM_REPLY;
}
