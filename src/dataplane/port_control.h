/*
 * A port as everyone but the workers sees it. Free of DPDK, so that control may include it.
 *
 * Three kinds of thread meet at a port. Workers receive and transmit. One control thread opens,
 * adapts and closes ports, also while the workers run. The "ports" threads refresh each port
 * every 100 ms, or at its probe_ms, and change its link, so that nobody who keeps time waits for a
 * driver.
 */
#ifndef MACSECD_DATAPLANE_PORT_CONTROL_H
#define MACSECD_DATAPLANE_PORT_CONTROL_H

#include "src/common/fault.h"
#include "src/config/config.h"

struct port;

/** Counts never fall, even when the device behind the port is replaced. */
struct port_status {
	bool carrier;
	bool held_down; /**< What port_set_link() last asked for, whether or not it is done yet. */
	bool link_pending; /**< It is not done yet, so the carrier is from before. */
	bool failed;       /**< A file could not be read or written whole; the log says why. */
	bool removed; /**< Its device has been unplugged, and only a restart can find it again. */
	uint8_t address[6];
	uint32_t max_frame_bytes; /**< The longest untagged frame that it sends, without FCS. */
	uint32_t dot1q_bytes;  /**< What a frame that starts with an 0x8100 tag may add to that. */
	uint64_t rx_frames;    /**< Handed to the workers. */
	uint64_t rx_missed;    /**< Lost because a queue was full. */
	uint64_t rx_no_buffer; /**< Times that the pool was empty. */
	uint64_t rx_errors;    /**< Truncated, oversized or damaged. */
	uint64_t rx_no_link;   /**< Their VLAN or VNI belongs to no link. */
	uint64_t rx_strays;    /**< Those of them that are not a neighbouring switch's own. */
	uint64_t tx_frames;
	uint64_t tx_errors; /**< Refused, or taken and lost afterwards. */
};

/** Opens and starts a port, after eal_start(). Keeps no pointer into @p config. */
struct port *port_open(const struct port_config *config, struct fault *fault);

/** Call it once nothing more can fail at start. Until then, an output file keeps its contents. */
void port_begin(struct port *port);

/**
 * Call it once no worker uses the port. Its mbufs stay valid for as long as they rest elsewhere.
 * @return false if a file was not read or written whole.
 */
bool port_close(struct port *port);

/** The workers' counts as of now, and the rest as of the last refresh. Any thread; never waits. */
struct port_status port_status(const struct port *port);

/** Refreshes the port on the caller's thread, which so waits for the driver. */
void port_refresh(struct port *port);

/** Asks that the neighbour be shown a link that is down, or up again. Never waits. */
void port_set_link(struct port *port, bool up);

/**
 * Whether a running daemon could open site->ports[index], beside all that it has open. Changes
 * nothing. @p why is a phrase, such as "opening pci 0000:03:00.0".
 */
bool port_can_open_later(const struct config *site, size_t index, struct fault *why);

/** Likewise, whether port_adapt() could make @p port serve as site->ports[index]. */
bool port_can_adapt(const struct port *port, const struct config *site, size_t index,
		    struct fault *why);

/** Makes room for what @p config needs, while workers run and losing no frame. Never shrinks. */
bool port_adapt(struct port *port, const struct port_config *config, struct fault *fault);

#endif
