/* The frames of Ethernet CFM that probes use: continuity checks and loopback (802.1Q clause 21). */
#ifndef MACSECD_PROBE_CFM_H
#define MACSECD_PROBE_CFM_H

#include <stdbool.h>

#include "src/common/bytes.h"
#include "src/common/ethernet.h"

enum {
	ETHERTYPE_CFM = 0x8902,
	CFM_CHECK_BYTES = 97,
	CFM_MAX_FRAME_BYTES = 10240,
};

/** Table 21-4. */
enum cfm_opcode {
	CFM_CHECK = 1,
	CFM_REPLY = 2,
	CFM_LOOPBACK = 3,
};

/** A continuity check (21.6). */
struct cfm_check {
	uint32_t sequence;
	uint32_t interval_ms; /**< Rounded up. */
	bool hears_nothing;   /**< The remote defect indication, RDI. */
	bool stopping;        /**< Port Status is psBlocked. */
	bool lan_down;        /**< Interface Status is other than isUp. */
};

/** A loopback message or its reply (21.7). The last two are our own data, or 0 in another's. */
struct cfm_loopback {
	uint32_t transaction;
	uint8_t purpose;
	uint64_t sent_us;
};

struct cfm_message {
	enum cfm_opcode opcode;
	union {
		struct cfm_check check;
		struct cfm_loopback loopback;
	};
};

/** For a frame with a whole Ethernet header. */
static inline bool is_cfm(const uint8_t *frame)
{
	return load_be16(frame + ADDRESSES_BYTES) == ETHERTYPE_CFM;
}

/** Whether the six bytes at @p address are those with which @p sci starts. */
static inline bool is_address_of(const uint8_t *address, uint64_t sci)
{
	return ((uint64_t)load_be32(address) << 16 | load_be16(address + 4)) == sci >> 16;
}

/** Probes go from a gateway's own address to one station, at level 0, which no bridge passes on. */
static inline bool cfm_is_probe_of(const uint8_t *frame, size_t length, uint64_t sci)
{
	return length > ETHERNET_HEADER_BYTES && is_cfm(frame) && !(frame[0] & GROUP_ADDRESS_BIT) &&
	       is_address_of(frame + SOURCE_AT, sci) && frame[ETHERNET_HEADER_BYTES] >> 5 == 0;
}

/** @return false if the frame is malformed, or of another kind. */
bool cfm_parse(const uint8_t *frame, size_t length, struct cfm_message *message);

/** Each frame goes from the address in the SCI @p from to that in @p to. */
void cfm_write_check(uint8_t frame[CFM_CHECK_BYTES], uint64_t from, uint64_t to,
		     const struct cfm_check *check);

/** @p length is at least MIN_FRAME_BYTES. */
void cfm_write_loopback(uint8_t *frame, size_t length, uint64_t from, uint64_t to,
			const struct cfm_loopback *loopback);

/** Makes a loopback message its own reply (20.2.2). */
void cfm_turn_round(uint8_t *frame, uint64_t own_sci);

#endif
