/* The workers as control sees them. Free of DPDK. One thread makes all of these calls. */
#ifndef MACSECD_DATAPLANE_DATAPLANE_H
#define MACSECD_DATAPLANE_DATAPLANE_H

#include "src/common/fault.h"
#include "src/config/config.h"
#include "src/dataplane/port_status.h"

/** What the workers, rather than the SecY, make of a frame. */
enum link_verdict {
	LINK_BYPASSED = MACSEC_FIRST_CALLER_VERDICT, /**< Crossed in the clear. */
	LINK_BYPASS_LIMITED,                         /**< Dropped: over the rate for that. */
	LINK_QUEUE_FULL,                             /**< Dropped: the far port did not take it. */
	LINK_TOO_LONG,                               /**< Dropped: the far port cannot carry it. */
	LINK_WRONG_VLAN,                             /**< Dropped: its tags are another link's. */
	LINK_MKPDU,                                  /**< Handed to key agreement. */
	LINK_MKPDU_DROPPED,                          /**< Dropped: its ring was full. */
	LINK_ON_DEVICE,                              /**< Only while a crypto device has it. */
};

enum {
	DATAPLANE_MAX_MKPDU_BYTES = 1514
};

/** All that workers know of a link's configuration. Never changed once it is published. */
struct link_policy {
	struct macsec_secy *secy;
	struct offload_keys *offload; /**< NULL unless a crypto device has the keys too. */
	uint16_t eapol_ethertype;     /**< 0 without key agreement. */
	size_t bypass_count;
	uint16_t bypass[CONFIG_MAX_BYPASS];
};

/** The wait until no worker can hold policy that were replaced before it began. */
struct dataplane_grace {
	uint64_t token;
	bool readers_left;
};

struct dataplane;
struct evidence;
struct resync_sample;

/** Opens the ports, after eal_start(). Links and ports keep the indexes they have in @p config. */
struct dataplane *dataplane_create(const struct config *config, struct fault *fault);

/** Starts the workers. Every link must have policy by then. */
bool dataplane_start(struct dataplane *dataplane, struct fault *fault);

/** Stops the workers, once every frame that they pulled has left or been counted. */
void dataplane_stop(struct dataplane *dataplane);

/** Closes the ports. @return false if a file was not written whole. */
bool dataplane_destroy(struct dataplane *dataplane);

/** Bursts pulled from now on follow @p policy. Free the old ones only after a grace period. */
void dataplane_publish(struct dataplane *dataplane, size_t link, const struct link_policy *policy);

/**
 * Has the workers drop a link's outbound and inbound frames from these times of clock_ms() on;
 * UINT64_MAX is never. Control keeps putting them off, so a key's limits hold even if it stalls.
 */
void dataplane_close_at(struct dataplane *dataplane, size_t link, uint64_t outbound_ms,
			uint64_t inbound_ms);

/** Begins a grace period. There is one at a time. */
void dataplane_grace_begin(struct dataplane *dataplane, struct dataplane_grace *grace);

/** Never blocks. */
bool dataplane_grace_over(struct dataplane *dataplane, struct dataplane_grace *grace);

/** Has every worker wipe what keys have left in its scratch, stack and registers, within 0.1 s. */
void dataplane_wipe_workers(struct dataplane *dataplane);

/** Tells file inputs whether to go on waiting for a lease of PNs, or that none will come. */
void dataplane_expect_leases(struct dataplane *dataplane, bool expected);

/** Whether every input is a file, and every frame of them has left or been counted. */
bool dataplane_finished(const struct dataplane *dataplane);

/** Whether every worker has gone round its loop since the last call. */
bool dataplane_workers_alive(struct dataplane *dataplane);

/** Lets a port look after itself, and reports on it. Call it every 100 ms, and for fresh counts. */
void dataplane_refresh_port(struct dataplane *dataplane, size_t port, struct port_status *status);

/** @return false if this kind of port cannot take its link down. */
bool dataplane_set_port_link(struct dataplane *dataplane, size_t port, bool up);

/** Copies a link's counters for frames from its clear port, and from its secure port. */
void dataplane_counters(const struct dataplane *dataplane, size_t link,
			struct macsec_counters *outbound, struct macsec_counters *inbound);

/** What the link's rejected frames suggest; see src/secy/passes.h. Workers keep writing to it. */
const struct evidence *dataplane_evidence(const struct dataplane *dataplane, size_t link);

/** Where workers leave a frame of the link that may come from far ahead; see src/secy/resync.h. */
struct resync_sample *dataplane_resync_sample(struct dataplane *dataplane, size_t link);

/** The time that workers have spent on frames, as opposed to polling or sleeping, in total. */
double dataplane_busy_seconds(const struct dataplane *dataplane);

/** An eventfd that becomes readable when an MKPDU arrives. Read it before taking them. */
int dataplane_mkpdu_fd(const struct dataplane *dataplane);

/** Takes the link's oldest MKPDU, without the port's VLAN tags. @return Its length, or 0. */
size_t dataplane_take_mkpdu(struct dataplane *dataplane, size_t link,
			    uint8_t frame[DATAPLANE_MAX_MKPDU_BYTES]);

/** Queues an untagged MKPDU for the secure port, ahead of data. @return false if it is full. */
bool dataplane_send_mkpdu(struct dataplane *dataplane, size_t link, const uint8_t *frame,
			  size_t length);

#endif
