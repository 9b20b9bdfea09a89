/*
 * The daemon's own workers between DPDK's net_null devices, for benchmarks. Unlike a harness's
 * in-memory ports, those allocate an mbuf for each frame and free it again. Free of DPDK.
 */
#ifndef MACSECD_DATAPLANE_HARNESS_TRUNK_H
#define MACSECD_DATAPLANE_HARNESS_TRUNK_H

#include <macsec/secy.h>

#include "src/common/fault.h"

struct trunk_plan {
	unsigned int links; /**< Each with a VLAN on both ports; or 0, for one link without. */
	unsigned int workers;
	bool encapsulate;
	/** For the near end of a link, which seals, or the far one. NULL if memory is short. */
	struct macsec_secy *(*create_secy)(void *context, unsigned int link, bool far,
					   bool encapsulate);
	void *context;
};

enum trunk_pass {
	TRUNK_SEAL,
	TRUNK_OPEN,
	/* The frames of those two, forwarded as by testpmd's macswap. */
	TRUNK_SWAP_CLEAR,
	TRUNK_SWAP_SECURE,
	TRUNK_PASSES,
};

/** The devices of both ends, which any number of trunks may use in turn. */
struct trunk_ports;

/** The links of two gateways. */
struct trunk;

/** Clear frames will have these lengths in rotation, and a tag besides if their link has one. */
struct trunk_ports *trunk_ports_open(const uint16_t *lengths, size_t count, unsigned int most_links,
				     struct fault *fault);

struct trunk *trunk_create(struct trunk_ports *ports, const struct trunk_plan *plan,
			   struct fault *fault);

/* Both take NULL too. */
void trunk_destroy(struct trunk *trunk);
void trunk_ports_close(struct trunk_ports *ports);

/**
 * Takes a sample of each pass, in ticks of the time-stamp counter for each clear frame.
 * @return false if the workers did not start, or a frame did not come through.
 */
bool trunk_run(struct trunk *trunk, double ticks[TRUNK_PASSES], struct fault *fault);

#endif
