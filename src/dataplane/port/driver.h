/* What the drivers behind port.h share. */
#ifndef MACSECD_DATAPLANE_PORT_DRIVER_H
#define MACSECD_DATAPLANE_PORT_DRIVER_H

#include <sys/uio.h>

#include "src/common/ethernet.h"
#include "src/dataplane/port.h"

enum {
	PORT_MACSEC_BYTES = 32,  /**< The longest SecTAG, and the ICV. */
	PORT_DESCRIPTORS = 1024, /**< In a queue of a DPDK device, by default. */
	/** A NIC cannot wait: these last 138 us of the shortest frames at 10 Gb/s. */
	PORT_NIC_RX_DESCRIPTORS = 2048,
	PORT_XDP_FRAMES = 5120, /**< The AF_XDP driver keeps its four rings full of mbufs. */
};

static inline void port_count(atomic_uint_least64_t *counter, uint64_t amount)
{
	uint64_t before = atomic_load_explicit(counter, memory_order_relaxed);

	atomic_store_explicit(counter, before + amount, memory_order_relaxed);
}

/** For a system call. @return How many it described, which is a burst at most. */
static inline unsigned int port_describe_frames(struct iovec frames[MACSEC_BURST_MAX],
						struct rte_mbuf **mbufs, unsigned int count)
{
	count = RTE_MIN(count, (unsigned int)MACSEC_BURST_MAX);
	for (unsigned int i = 0; i < count; i++)
		frames[i] = (struct iovec){rte_pktmbuf_mtod(mbufs[i], void *), mbufs[i]->data_len};
	return count;
}

static inline unsigned int port_rx_descriptors(const struct port_config *config)
{
	return config->descriptors
		       ?: (config->kind == PORT_PCI ? PORT_NIC_RX_DESCRIPTORS : PORT_DESCRIPTORS);
}

static inline unsigned int port_tx_descriptors(const struct port_config *config)
{
	return config->descriptors ?: PORT_DESCRIPTORS;
}

/** The longest frame that the port's links can need, with every tag that it may carry. */
uint32_t port_longest_frame(const struct port_config *config);

/** How many frames an ingress may sort by link at a time. */
unsigned int port_backlog_frames(const struct port_config *config);

/** Allocates a zeroed driver struct of @p bytes, and fills in all of struct port but its pool. */
void *port_create(size_t bytes, const struct port_driver *driver, const struct port_config *config,
		  struct fault *fault);

/** Undoes port_create(), and retires the port's pools. */
void port_free(struct port *port);

struct port *port_pcap_open(const struct port_config *config, struct fault *fault);
struct port *port_iface_open(const struct port_config *config, struct fault *fault);
struct port *port_tap_open(const struct port_config *config, struct fault *fault);
struct port *port_memif_open(const struct port_config *config, struct fault *fault);
struct port *port_udp_open(const struct port_config *config, struct fault *fault);
struct port *port_pci_open(const struct port_config *config, struct fault *fault);
struct port *port_vdev_open(const struct port_config *config, struct fault *fault);

/** Whichever of the last two suits the port's kind. */
struct port *port_ethdev_open(const struct port_config *config, struct fault *fault);

/** Whether a port of this kind is one of DPDK's Ethernet devices. */
static inline bool port_is_ethdev(enum port_kind kind)
{
	return kind == PORT_PCI || kind == PORT_XDP || kind == PORT_TAP || kind == PORT_VDEV;
}

#endif
