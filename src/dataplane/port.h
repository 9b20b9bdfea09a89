/* A transparent wire behind one burst interface, whatever the device. See also port_control.h. */
#ifndef MACSECD_DATAPLANE_PORT_H
#define MACSECD_DATAPLANE_PORT_H

#include <stdatomic.h>

#include <rte_mbuf.h>

#include "src/dataplane/envelope.h"
#include "src/dataplane/port_control.h"

enum {
	PORT_HEADROOM = 72,       /**< For a SecTAG, and two VLAN tags or an envelope. */
	PORT_TAILROOM = 64,       /**< For an ICV, or padding to the shortest frame. */
	PORT_LEAST_BACKLOG = 256, /**< See backlog.h. A port of many links has a longer one. */
};

/** The most mbufs of one port that the workers may hold at a time, with the least backlog. */
static inline unsigned int port_frames_in_flight(unsigned int workers)
{
	return workers > 1 ? 3584 : 1536;
}

enum port_refusal {
	PORT_FULL_OR_DOWN, /**< Trying again may help. With the other causes it would not. */
	PORT_TOO_LONG,
	PORT_NO_ROUTE,
};

/** The frames that a port did not take are still the caller's. */
struct port_sent {
	unsigned int count;
	bool refused;  /**< The next frame was turned away, and not merely kept waiting. */
	uint8_t cause; /**< If it was: an enum port_refusal. */
};

/** Each has one writer at a time: the thread that receives, or the one that transmits. */
struct port_counts {
	atomic_uint_least64_t rx_frames;
	atomic_uint_least64_t rx_missed;
	atomic_uint_least64_t rx_no_buffer;
	atomic_uint_least64_t rx_errors;
	atomic_uint_least64_t tx_frames;
	atomic_uint_least64_t tx_errors;
};

/* One thread at a time receives, and one at a time transmits. The rest is for port/ to call. */
struct port_driver {
	/** Up to MACSEC_BURST_MAX whole frames, each one segment with the room above around it. */
	unsigned int (*receive)(struct port *port, struct rte_mbuf **mbufs);
	/** Takes a prefix of frames that port_fits(), from any pool. Only a disk may block it. */
	struct port_sent (*transmit)(struct port *port, struct rte_mbuf **mbufs,
				     unsigned int count);
	/**
	 * Follows carrier and MTU, fixes a lost device, and logs. Sets in the zeroed @p found what
	 * struct port does not hold: carrier, failed, address, and the device's own counts.
	 */
	void (*refresh)(struct port *port, struct port_status *found);
	/** Shows the neighbour a link that is down, or up again. NULL if the device cannot. */
	bool (*set_link)(struct port *port, bool up);
	/** Whether grow() would work. NULL if it always does. It must not wait for refresh(). */
	bool (*can_grow)(const struct port *port, const struct port_config *config);
	/** Makes room for a larger clear_mtu, while frames move. NULL if any frame fits already. */
	bool (*grow)(struct port *port, const struct port_config *config, struct fault *fault);
	/** Takes the steps that cannot be undone, such as emptying a file. NULL if it has none. */
	void (*begin)(struct port *port);
	/** Frees the port. @return false if a file was not read or written whole. */
	bool (*close)(struct port *port);
};

/** The first member of each driver's own struct. */
struct port {
	const struct port_driver *driver;
	char *name;
	/** On the device's NUMA node. port_adapt() may replace it; the old one stays valid. */
	struct rte_mempool *_Atomic pool;
	bool is_file;         /**< Its input can wait, so it is never dropped for want of time. */
	atomic_bool ended;    /**< A file has no more frames. */
	atomic_bool stopping; /**< The daemon is, so a pipe is not waited for any longer. */
	atomic_int wait_fd;   /**< Readable while frames wait; -1 if the port must be polled. */
	atomic_uint max_frame_bytes; /**< As in struct port_status. */
	unsigned int dot1q_bytes;
	unsigned int backlog_frames; /**< What its pools allow for. */

	/* For port/ alone. */
	enum port_kind kind;
	bool secure;
	bool gro;
	bool takes_any_mppdu;
	bool starts_down;   /**< Its driver has found it down, and holds it so. */
	size_t link_count;  /**< When it opened. */
	uint32_t clear_mtu; /**< The largest that it has been opened or adapted for. */
	struct port_watch *watch;
	struct port_counts counts;
};

/** The longest frame that the pool's mbufs hold, with the room above around it. */
static inline uint32_t port_pool_room(struct rte_mempool *pool)
{
	return rte_pktmbuf_data_room_size(pool) - RTE_PKTMBUF_HEADROOM - PORT_TAILROOM;
}

/** Where a udp port puts the envelope of a frame that it receives. No later step moves it. */
static inline uint8_t *port_envelope_of(const struct rte_mbuf *mbuf)
{
	return (uint8_t *)mbuf->buf_addr + RTE_PKTMBUF_HEADROOM - sizeof(struct envelope);
}

static inline bool port_fits(const struct port *port, const uint8_t *frame, uint32_t length)
{
	uint32_t limit = atomic_load_explicit(&port->max_frame_bytes, memory_order_relaxed);

	return length <= limit ||
	       (length <= limit + port->dot1q_bytes && frame[12] == 0x81 && frame[13] == 0x00);
}

#endif
