/* What a port reports about itself. Free of DPDK, so that control may include it. */
#ifndef MACSECD_DATAPLANE_PORT_STATUS_H
#define MACSECD_DATAPLANE_PORT_STATUS_H

#include <stdbool.h>
#include <stdint.h>

/** Counts never fall, even when the device behind the port is replaced. */
struct port_status {
	bool carrier;
	bool held_down; /**< What port_set_link() last asked for, whether or not it is done yet. */
	bool failed;    /**< A file could not be read or written whole; the log says why. */
	uint8_t address[6];
	uint32_t max_frame_bytes; /**< The longest untagged frame that it sends, without FCS. */
	uint32_t dot1q_bytes;  /**< What a frame that starts with an 0x8100 tag may add to that. */
	uint64_t rx_frames;    /**< Handed to the workers. */
	uint64_t rx_missed;    /**< Lost because a queue was full. */
	uint64_t rx_no_buffer; /**< Times that the pool was empty. */
	uint64_t rx_errors;    /**< Truncated, oversized or damaged. */
	uint64_t rx_no_link;   /**< Their VLAN belongs to no link. */
	uint64_t tx_frames;
	uint64_t tx_errors; /**< Refused, or taken and lost afterwards. */
};

#endif
