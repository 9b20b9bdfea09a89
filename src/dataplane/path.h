/* A link as the workers see it: two paths, and the bursts that travel them. */
#ifndef MACSECD_DATAPLANE_PATH_H
#define MACSECD_DATAPLANE_PATH_H

#include "src/common/shared.h"
#include "src/dataplane/arrivals.h"
#include "src/dataplane/classify.h"
#include "src/dataplane/dataplane.h"
#include "src/dataplane/egress.h"
#include "src/dataplane/record_ring.h"
#include "src/dataplane/remote.h"
#include "src/secy/passes.h"
#include "src/secy/resync.h"

/** One direction of a link. Only the ingress of the port where it begins writes to it. */
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): a cache line for each writer
struct path {
	struct link_handle *link;
	_Atomic uint64_t closes_ms; /**< See dataplane_close_at(). */

	/* Each is set once, before the first policy that needs it. Most links have neither. */
	_Atomic(struct shaper *) shaper;     /**< Outbound. */
	_Atomic(struct unpacker *) unpacker; /**< Inbound. */

	/* NULL unless somebody captures at the port where the path begins, or where it ends. */
	_Atomic(struct capture *) entry_capture;
	_Atomic(struct capture *) exit_capture;

	/* These change only while the link is paused and idle. */
	struct attachment_config entry;
	struct attachment_config exit;
	struct egress *egress;
	struct ingress *ingress;
	_Atomic(const struct classifier *) *clear_links; /**< Inbound: those of the clear port. */
	bool from_file;

	bool expects_mppdus; /**< Inbound: it has had one, or one may come among other frames. */

	uint64_t leaseless_since;      /**< A reading of the time-stamp counter (TSC), or 0. */
	atomic_uint parked;            /**< Its bursts that wait for a device or the exit. */
	_Atomic uint64_t device_since; /**< When the oldest that waits for a device was parked. */

	/* Bursts commit one at a time, so these have a single writer however many workers run. */
	_Alignas(RTE_CACHE_LINE_SIZE) struct macsec_counters counters;
	/** For each bypassed protocol, the TSC at which its frames are within the rate. */
	uint64_t bypass_due[CONFIG_MAX_BYPASS];
};

/** The counts of a path on which one frame of the carrier's may hold any number of the LAN's. */
struct layered_counts {
	/** By verdict: the carrier's, and the LAN's that are dropped. */
	struct macsec_counters frames;
	uint64_t forwarded; /**< These two are in frames of the LAN. */
	uint64_t dropped;
};

/** A link's probes, on their way between the workers and the thread that makes and reads them. */
struct probe_queues {
	struct record_ring to_send;
	struct record_ring received;
	_Atomic uint64_t heard_us; /**< When a frame last verified, under a policy with probes. */
};

/** What sightings.c remembers in order to notice a loop. */
struct loop_watch {
	_Atomic uint32_t flooded[16]; /**< Hashes of the LAN's recent frames to a group address. */
	uint64_t returned_ms;         /**< When one last came back from the peer, */
	unsigned int streak;          /**< and how many had in quick succession. */
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): a cache line for each writer
struct link_handle {
	struct retired retired;
	_Atomic(struct link_policy *) policy; /**< NULL while the link is paused. */
	struct resync_sample *sample;

	/* Not for workers. */
	struct dataplane *dataplane;
	struct link_policy *latest; /**< Even while it is paused. */
	bool paused;

	struct path outbound;
	struct path inbound;
	struct evidence evidence;
	struct sightings sightings;
	struct loop_watch loop_watch;
	struct remote remote;

	struct mkpdu_queue mkpdus;
	struct announcement has_mkpdus;
	struct probe_queues probes;
	struct announcement has_probes;

	/* Any worker adds to these. */
	_Atomic uint64_t device_frames;
	_Atomic uint64_t device_full_frames;
};

enum burst_form {
	BURST_PLAIN,
	BURST_SHAPED, /**< Its frames come from the link's shaper. */
	BURST_PACKED, /**< Its frames go to the link's unpacker. */
	BURST_PROBES, /**< Its frames are the gateway's own. */
};

/** Frames that entered together and take the same path. */
struct burst {
	_Alignas(RTE_CACHE_LINE_SIZE) struct path *path;
	struct link_policy *policy;
	unsigned int count;
	unsigned int worker;   /**< The one that transforms it. */
	atomic_uint on_device; /**< Frames that a crypto device has yet to give back. */
	bool may_park;         /**< Otherwise it goes to no device, and waits for no exit. */
	bool committed;
	uint8_t form;       /**< An enum burst_form. */
	uint64_t number;    /**< Its place among the bursts of its ingress. */
	uint64_t parked_at; /**< A TSC, or 0. */

	/* From burst_ready() on, mbufs holds only the frames that leave. */
	unsigned int leaving;
	unsigned int sent; /**< Or dropped instead, */
	uint32_t dropped;  /**< which a bit for each of those tells. */

	struct rte_mbuf *mbufs[MACSEC_BURST_MAX];
	struct macsec_frame frames[MACSEC_BURST_MAX];
	struct vlan_priorities priorities[MACSEC_BURST_MAX];
	uint8_t drop_verdicts[MACSEC_BURST_MAX]; /**< For each bit of dropped. */
	uint16_t lan_frames[MACSEC_BURST_MAX];   /**< In a shaped burst: how many end in each. */
};

/** The steps of one direction: outbound.c, or inbound.c. ingress.h says who runs each, and when. */
struct direction {
	/** Whether pull() could take @p count frames now and drop none for want of a lease. */
	bool (*has_lease)(const struct link_policy *policy, unsigned int count);
	/** Describes frames from the port, and finds those that go no further. */
	void (*screen)(struct burst *burst);
	/** Follows that at once, or for frames that were queued, when they leave the shaper. */
	void (*pull)(struct burst *burst);
	void (*transform)(struct burst *burst, struct macsec_scratch *scratch);
	void (*commit)(struct burst *burst);
};

extern const struct direction outbound_direction;
extern const struct direction inbound_direction;

/* What the frame's path asks of cryptodev/. */

struct offload_device;

/** Takes the burst's long pending frames, as LINK_ON_DEVICE, ahead of the CPU's crypto pass. */
void offload_submit(struct burst *burst);

/** Takes back the frames that the devices have done for @p worker. @return Whether any. */
bool offload_collect(struct offload_device *list, unsigned int worker);

/** Stops the devices, which gives back any frame that they have kept. */
void offload_devices_stop(struct offload_device *list);

void offload_devices_close(struct offload_device *list);

#endif
