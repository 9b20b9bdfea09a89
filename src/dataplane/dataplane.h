/*
 * The workers as the rest of the daemon sees them. Free of DPDK.
 *
 * Workers take no lock that this interface holds. They read a wiring, which says what link each
 * frame belongs to, and for each link a policy, which says what to do with it. Neither is ever
 * edited: a change publishes another, and the old one is freed once no worker can have it.
 */
#ifndef MACSECD_DATAPLANE_DATAPLANE_H
#define MACSECD_DATAPLANE_DATAPLANE_H

#include <stdatomic.h>

#include "src/common/capture_record.h"
#include "src/common/fault.h"
#include "src/config/config.h"
#include "src/dataplane/envelope.h"
#include "src/dataplane/port_control.h"
#include "src/privacy/mppdu.h"
#include "src/probe/probe.h"

/** What the workers, rather than the SecY, make of a frame. */
enum link_verdict {
	LINK_BYPASSED = MACSEC_FIRST_CALLER_VERDICT, /**< Crossed in the clear. */
	LINK_BYPASS_LIMITED,                         /**< Dropped: over the rate for that. */
	LINK_QUEUE_FULL,                             /**< Dropped: the far port did not take it. */
	LINK_TOO_LONG,                               /**< Dropped: the far port cannot carry it. */
	LINK_WRONG_VLAN,                             /**< Dropped: its tags are another link's. */
	LINK_PAUSED,                                 /**< Dropped: see dataplane_pause(). */
	LINK_DEVICE_TIMEOUT,                         /**< Dropped: a crypto device kept it. */
	LINK_MKPDU,                                  /**< Handed to key agreement. */
	LINK_MKPDU_DROPPED,                          /**< Dropped: its queue was full. */
	LINK_EXPRESS_DROPPED,                        /**< Dropped: its queue is over the rate. */
	LINK_BULK_DROPPED,                           /**< Likewise. In enum frame_class's order. */
	LINK_NO_REMOTE,        /**< Dropped: no peer has called, or there is no route. */
	LINK_KEEPALIVE,        /**< An empty MPPDU, which has done its job. */
	LINK_UNEXPECTED_MPPDU, /**< Dropped: only the peer encapsulates. */
	LINK_PROBE,            /**< Sent, or handed over. */
	LINK_PROBE_DROPPED,
	/** Dropped: the LAN's, but like a probe of ours. Only inbound frames have a wrong VLAN. */
	LINK_FALSE_PROBE = LINK_WRONG_VLAN,
	LINK_ON_DEVICE =
		MACSEC_VERDICT_LIMIT, /**< Only while a crypto device has it; never counted. */
};

_Static_assert((int)LINK_PROBE_DROPPED < MACSEC_VERDICT_LIMIT, "each verdict has a counter");

enum {
	DATAPLANE_MAX_MKPDU_BYTES = 1514,
	/* For each protocol. Ample for LLDP, LACP and PTP, and of little use for smuggling. */
	BYPASS_FRAMES_PER_SECOND = 1000,
	BYPASS_BURST_FRAMES = 250,
};

struct dataplane;
struct evidence;
struct link_handle;
struct port_handle;
struct resync_sample;
struct wiring;

/** The first member of anything that waits to be freed; see reclaim.c. */
struct retired {
	struct retired *next;
	/** Called after a grace period, and again for as long as it returns false. */
	bool (*try_free)(struct retired *retired);
};

/** All that workers know of a link's settings and keys. */
struct link_policy {
	struct retired retired;
	struct macsec_secy *secy;
	struct offload_keys *offload; /**< NULL unless a crypto device has the keys too. */
	uint32_t mtu;
	uint16_t eapol_ethertype; /**< 0 without key agreement. */
	bool has_probes;          /**< It sends continuity checks. Every link answers loopback. */
	struct carrier_config carrier;
	uint8_t mppdu_addresses[ADDRESSES_BYTES];
	uint8_t port_address[ADDRESS_BYTES]; /**< The secure port's, which MPPDUs may be sent to. */
	size_t bypass_count;
	uint16_t bypass[CONFIG_MAX_BYPASS];
	atomic_uint parked; /**< The workers' own: bursts that wait under this policy. */
};

/** Where a link meets its ports. The attachments' port indexes mean nothing here. */
struct link_ports {
	struct link_handle *link;
	struct port_handle *clear_port;
	struct port_handle *secure_port;
	struct attachment_config clear;
	struct attachment_config secure;
};

/* build.c: the workers and their ports. For the thread that owns the data plane. */

/** Makes the workers that [daemon] asks for, after eal_start(). There are no links yet. */
struct dataplane *dataplane_create(const struct config *config, struct fault *fault);

bool dataplane_start(struct dataplane *dataplane, struct fault *fault);

/** Stops the workers, once every frame that they pulled has left or been counted. */
void dataplane_stop(struct dataplane *dataplane);

/** Call it last: every link must have been retired, and every port handle destroyed. */
void dataplane_destroy(struct dataplane *dataplane);

/** Readies an open port for use in a wiring. NULL if memory is short. */
struct port_handle *dataplane_port_create(struct dataplane *dataplane, struct port *port,
					  bool secure);

/** For a port that has been in no wiring for a grace period, or once the workers have stopped. */
void dataplane_port_destroy(struct port_handle *handle);

/** As port_status(), with the frames that had no link, or that the port refused. Any thread. */
struct port_status dataplane_port_status(const struct port_handle *handle);

/* wiring.c: which links there are. For the thread that owns the data plane. */

/** Builds each port's classifier, and changes nothing. NULL if memory is short. */
struct wiring *wiring_create(const struct link_ports *links, size_t count);

/** For one that was never published. @p wiring may be NULL. */
void wiring_free(struct wiring *wiring);

/**
 * Has the workers serve these links and ports. A link that is left out, or whose ports or tags
 * change, must be paused and idle by now, and must stay paused for another grace period.
 */
void dataplane_rewire(struct dataplane *dataplane, struct wiring *wiring);

/* handle.c: one link. One thread at a time for each link. */

/** A link that is in no wiring yet. @p owner is for dataplane_each_with_mkpdus(). */
struct link_handle *dataplane_link_create(struct dataplane *dataplane, void *owner);

/** Frees a link that is in no wiring, and its policy, once no worker can be using them. */
void dataplane_link_retire(struct link_handle *link);

/** Gives a link that is new, or paused and idle, its ports and tags. */
void dataplane_connect(const struct link_ports *ports);

/**
 * Gives a link the queues and buffers that @p policy will need, and sets the addresses of its
 * MPPDUs. Call it once the SecY has its peers. @return false if memory is short.
 */
bool dataplane_equip(struct link_handle *link, struct link_policy *policy,
		     const struct attachment_config *secure);

/** Takes over @p policy, which bursts follow from now on, and retires the one before. */
void dataplane_publish(struct link_handle *link, struct link_policy *policy);

/** Frees a policy that was never published, and its SecY. @p policy may be NULL. */
void link_policy_free(struct link_policy *policy);

/** While a link is paused, its frames are dropped as they arrive, and those that wait are too. */
void dataplane_pause(struct link_handle *link, bool paused);

/** Whether workers hold no frame of a link that has been paused for a grace period. */
bool dataplane_link_is_idle(const struct link_handle *link);

/**
 * Has the workers drop a link's outbound and inbound frames from these times of clock_ms() on;
 * UINT64_MAX is never. The caller keeps putting them off, so a key's limits hold if it stalls.
 */
void dataplane_close_at(struct link_handle *link, uint64_t outbound_ms, uint64_t inbound_ms);

/** Has a link with a `remote` send a protected frame soon, if only an empty MPPDU. */
void dataplane_keep_alive(struct link_handle *link);

/** Where a link on a udp port sends, if anywhere. Any thread. */
struct udp_route dataplane_remote(const struct link_handle *link);

/** For a link that waits to be called, when its peer has proved to be at @p route. */
void dataplane_move_remote(struct link_handle *link, const struct udp_route *route);

/** Has such a link wait to be called again, if its peer's frames have stopped for a minute. */
void dataplane_forget_silent_remote(struct link_handle *link);

/** What the link's rejected frames suggest; see src/secy/passes.h. Workers keep writing to it. */
const struct evidence *dataplane_evidence(const struct link_handle *link);

/** What workers have noticed of a link's frames, beside their verdicts. Use shared_read(). */
struct sightings {
	uint64_t pns_skipped; /**< The sums of struct pn_gaps. */
	uint64_t pns_filled;
	uint64_t in_the_clear;   /**< Frames without a SecTAG that are not a switch's own. */
	uint64_t last_in_clear;  /**< The source address and EtherType of the last of them. */
	uint64_t looped;         /**< Frames from the LAN that came back from the peer, */
	uint64_t looped_source;  /**< and the last one's source address and EtherType. */
	uint64_t bypass_limited; /**< The EtherType that was last over its rate. */
};

const struct sightings *dataplane_sightings(const struct link_handle *link);

/** Where workers leave a frame of the link that may come from far ahead; see src/secy/resync.h. */
struct resync_sample *dataplane_resync_sample(struct link_handle *link);

/* mkpdus.c: frames of key agreement. One thread at a time for each link. */

/** Makes room for at least @p count MKPDUs to wait. @return false if memory is short. */
bool dataplane_reserve_mkpdus(struct link_handle *link, unsigned int count);

/**
 * Takes the link's oldest MKPDU, without its outer header. @p sender is zeroed unless it came by a
 * udp port. @return Its length, or 0.
 */
size_t dataplane_take_mkpdu(struct link_handle *link, uint8_t frame[DATAPLANE_MAX_MKPDU_BYTES],
			    struct udp_route *sender);

/**
 * Queues an untagged MKPDU for the secure port, ahead of data. On a udp port it goes to @p route,
 * or if that is NULL to where the link sends. @return false if there is no room, or no such place.
 */
bool dataplane_send_mkpdu(struct link_handle *link, const uint8_t *frame, size_t length,
			  const struct udp_route *route);

/** Whether MKPDUs, of any link, wait for a worker to send them on this link's secure port. */
bool dataplane_has_mkpdus_to_send(const struct link_handle *link);

/** An eventfd that becomes readable when an MKPDU arrives. */
int dataplane_mkpdu_fd(const struct dataplane *dataplane);

/** Has the link count as one with an MKPDU, so that its owner is looked at soon. Any thread. */
void dataplane_announce(struct link_handle *link);

/**
 * Clears that descriptor, and calls @p take with the owner of each link that has had an MKPDU, or
 * whose peer has moved, since the last call. It must not run at the same time as
 * dataplane_link_retire().
 */
void dataplane_each_with_mkpdus(struct dataplane *dataplane, void (*take)(void *owner));

/* prober_side.c: probes. One thread at a time for each link, and not while it changes ports. */

/** For dataplane_each_with_probes(), before the link is in a wiring. */
void dataplane_set_probe_owner(struct link_handle *link, void *owner);

/** Queues a probe for the protected channel, ahead of data. It is lost if there is no room. */
void dataplane_send_probe(struct link_handle *link, const uint8_t *frame, size_t length, bool bare);

/** Whether the workers have yet to send some of those. */
bool dataplane_has_probes_to_send(const struct link_handle *link);

/** Takes the link's oldest probe from a peer. @return Its length, or 0. */
size_t dataplane_take_probe(struct link_handle *link, uint8_t frame[CFM_MAX_FRAME_BYTES],
			    struct probe_origin *origin);

/** What the workers know of the link. It leaves lan_down false, for the caller to set. */
struct probe_facts dataplane_probe_facts(const struct link_handle *link);

/** Lengths of frames before they are protected, under the link's latest policy. */
struct probe_limits {
	uint32_t full;         /**< What the link's own frames may come to on the carrier. */
	uint32_t longest;      /**< Of a probe, */
	uint32_t longest_bare; /**< and of one that may not be cut. */
};

struct probe_limits dataplane_probe_limits(const struct link_handle *link);

/** As their namesakes for MKPDUs. */
int dataplane_probe_fd(const struct dataplane *dataplane);
void dataplane_announce_probes(struct link_handle *link);
void dataplane_each_with_probes(struct dataplane *dataplane, void (*take)(void *owner));

/* capture.c: copies of a link's frames. One thread at a time for each link. */

struct bpf_program;
struct capture;

/** Copies what passes one port of the link and matches @p filter. NULL if memory is short. */
struct capture *dataplane_capture_start(struct link_handle *link, bool secure,
					const struct bpf_program *filter);

/** Takes the oldest copy, and waits for nothing. @return false if there is none. */
bool dataplane_capture_take(struct capture *capture, struct capture_record *record,
			    uint8_t frame[CAPTURE_MAX_FRAME_BYTES]);

/** Frames that matched, and for which there was no room. */
uint64_t dataplane_capture_missed(const struct capture *capture);

/** Makes no more copies. Leave it out if the link has been retired. */
void dataplane_capture_stop(struct link_handle *link, bool secure);

/** Frees a capture that has stopped, once no worker can be using it. */
void dataplane_capture_retire(struct dataplane *dataplane, struct capture *capture);

/* counts.c: what has become of a link's frames. Any thread. */

/**
 * Copies a link's counters for frames from its clear port, and from its secure port. Once frames
 * are packed, it is their MPPDUs that are counted here.
 */
void dataplane_counters(const struct link_handle *link, struct macsec_counters *outbound,
			struct macsec_counters *inbound);

/** In frames of the LAN. An MPPDU that could not be read counts as one. */
struct lan_totals {
	uint64_t forwarded;
	uint64_t dropped;
};

void dataplane_totals(const struct link_handle *link, struct lan_totals *outbound,
		      struct lan_totals *inbound);

void dataplane_privacy_counters(const struct link_handle *link,
				uint64_t counters[PRIVACY_COUNTERS]);

/* reclaim.c: waiting for the workers. Any thread. */

/**
 * Frees what it can of what has been retired, in a few milliseconds.
 * @return Whether nothing is left that has had its grace period.
 */
bool dataplane_reclaim(struct dataplane *dataplane);

/** Begins a grace period, which ends when no worker can act on what was replaced before it. */
uint64_t dataplane_grace_begin(struct dataplane *dataplane);

/** Whether that period has ended. Only dataplane_reclaim() ends one. */
bool dataplane_grace_is_over(const struct dataplane *dataplane, uint64_t grace);

/* health.c: how the workers fare. Any thread. */

enum dataplane_health {
	DATAPLANE_MOVING,
	DATAPLANE_WORKER_STALLED, /**< One has not run. */
	DATAPLANE_PORT_STALLED,   /**< Frames wait at a port, and none has moved. */
	DATAPLANE_PORT_REMOVED,   /**< A port's device has been unplugged. */
};

/** Judges the time since the last call. */
enum dataplane_health dataplane_check_progress(struct dataplane *dataplane);

/** Whether every input is a file, and every frame of them has left or been counted. */
bool dataplane_finished(struct dataplane *dataplane);

/** Tells file inputs whether to go on waiting for a lease of PNs, or that none will come. */
void dataplane_expect_leases(struct dataplane *dataplane, bool expected);

/** The time that workers have spent on frames, as opposed to polling or sleeping, in total. */
double dataplane_busy_seconds(const struct dataplane *dataplane);

#endif
