/* A transparent wire behind one burst interface, whatever the device. */
#ifndef MACSECD_DATAPLANE_PORT_H
#define MACSECD_DATAPLANE_PORT_H

#include <stdatomic.h>

#include <rte_mbuf.h>

#include "src/common/fault.h"
#include "src/config/config.h"
#include "src/dataplane/port_status.h"

enum {
	PORT_HEADROOM = 32, /**< For a SecTAG and two VLAN tags. */
	PORT_TAILROOM = 64, /**< For an ICV, or padding to the shortest frame. */
	/** The most mbufs of one port that the workers hold at a time. */
	PORT_FRAMES_IN_FLIGHT = 34 * MACSEC_BURST_MAX,
};

struct port;

/** The frames that a port did not take are still the caller's. */
struct port_sent {
	unsigned int count;
	bool refused; /**< The next frame was turned away, rather than kept waiting by a full queue.
		       */
};

/* One thread at a time receives, one at a time transmits, and control calls the rest meanwhile. */
struct port_driver {
	/** Up to MACSEC_BURST_MAX whole frames, each one segment with the room above around it. */
	unsigned int (*receive)(struct port *port, struct rte_mbuf **mbufs);
	/** Takes a prefix of frames that port_fits(), from any pool. Only a file may block. */
	struct port_sent (*transmit)(struct port *port, struct rte_mbuf **mbufs,
				     unsigned int count);
	/** Called every 100 ms: follows carrier and MTU, fixes a lost device, logs, and reports. */
	void (*refresh)(struct port *port, struct port_status *status);
	/** Shows the neighbour a link that is down, or up again. NULL if the device cannot. */
	bool (*set_link)(struct port *port, bool up);
	/** Takes the steps that cannot be undone, such as emptying a file. NULL if it has none. */
	void (*begin)(struct port *port);
	/** Frees the port, but not its pool. @return false if a file was not written whole. */
	bool (*close)(struct port *port);
};

/** The first member of each driver's own struct. */
struct port {
	const struct port_driver *driver;
	char *name;
	struct rte_mempool *pool; /**< On the device's NUMA node. */
	bool is_file;         /**< Its input can wait, so it is never dropped for want of time. */
	atomic_bool ended;    /**< A file has no more frames. */
	atomic_bool stopping; /**< The daemon is, so a pipe is not waited for any longer. */
	atomic_int wait_fd;   /**< Readable while frames wait; -1 if the port must be polled. */
	atomic_uint max_frame_bytes; /**< As in struct port_status. */
	unsigned int dot1q_bytes;
};

/** Opens and starts a port, after eal_start(). Keeps no pointer into @p config. */
struct port *port_open(const struct port_config *config, struct fault *fault);

/** Call it once nothing more can fail at start. Until then, output files keep their contents. */
void ports_begin(struct port **ports, size_t count);

/** Closes all of them, and only then frees their pools: a queue may hold another port's mbufs. */
bool ports_close(struct port **ports, size_t count);

static inline bool port_fits(const struct port *port, const uint8_t *frame, uint32_t length)
{
	uint32_t limit = atomic_load_explicit(&port->max_frame_bytes, memory_order_relaxed);

	return length <= limit ||
	       (length <= limit + port->dot1q_bytes && frame[12] == 0x81 && frame[13] == 0x00);
}

#endif
