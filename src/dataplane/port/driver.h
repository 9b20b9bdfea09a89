/* What the drivers behind port.h share. */
#ifndef MACSECD_DATAPLANE_PORT_DRIVER_H
#define MACSECD_DATAPLANE_PORT_DRIVER_H

#include "src/common/ethernet.h"
#include "src/dataplane/port.h"

enum {
	PORT_MACSEC_BYTES = 32,  /**< The longest SecTAG, and the ICV. */
	PORT_DESCRIPTORS = 1024, /**< In each queue of a DPDK device. */
	PORT_XDP_FRAMES = 5120,  /**< The AF_XDP driver keeps its four rings full of mbufs. */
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

static inline void port_count(atomic_uint_least64_t *counter, uint64_t amount)
{
	uint64_t before = atomic_load_explicit(counter, memory_order_relaxed);

	atomic_store_explicit(counter, before + amount, memory_order_relaxed);
}

/** Overwrites @p status with the port's limits and @p counts. */
void port_report(const struct port *port, const struct port_counts *counts,
		 struct port_status *status);

/** The longest frame that the port's links can need, with every tag that it may carry. */
uint32_t port_longest_frame(const struct port_config *config);

/** The longest frame that the port's mbufs hold, with PORT_TAILROOM to spare. */
uint32_t port_frame_room(const struct port_config *config);

/** Allocates a zeroed driver struct of @p bytes, and fills in all of struct port but its pool. */
void *port_create(size_t bytes, const struct port_driver *driver, const struct port_config *config,
		  struct fault *fault);

/** Undoes port_create(). */
void port_free(struct port *port);

/** Fits later pools to the site's workers and ports. @return The memory that they will take. */
size_t port_pools_plan(const struct config *config);

/** Gives @p port its pool, on NUMA node @p socket. */
bool port_pool_create(struct port *port, const struct port_config *config, int socket,
		      struct fault *fault);

struct port *port_pcap_open(const struct port_config *config, struct fault *fault);
struct port *port_iface_open(const struct port_config *config, struct fault *fault);
struct port *port_memif_open(const struct port_config *config, struct fault *fault);
struct port *port_ethdev_open(const struct port_config *config, struct fault *fault);

#endif
