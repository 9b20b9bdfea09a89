/* What a net_null device receives, and how long the frames take to be asked for. */
#ifndef MACSECD_DATAPLANE_HARNESS_FEED_H
#define MACSECD_DATAPLANE_HARNESS_FEED_H

#include <semaphore.h>

#include <rte_ethdev.h>

/** Frames one after another, each behind its length. */
struct tape {
	uint8_t *bytes;
	size_t room;
	size_t used;
	size_t frames;
};

/** The frames of one pass. Its first quarter warms the caches, and the clock runs for the rest. */
struct feed {
	size_t frames;
	/* With none of these three, frames are as net_null makes them, and no byte is touched. */
	const struct tape *tape;
	const uint16_t *lengths; /**< One for each frame. */
	const uint16_t *vlans;   /**< Likewise. */

	size_t fed;
	size_t tape_at;
	size_t untimed;
	uint64_t started;
	uint64_t ticks; /**< For all the frames, at the pace of those that were timed. */
	bool done;
	sem_t ended; /**< Tells that to another thread. */
};

/** A callback for the receive queue. After the feed's last frame the device is silent. */
uint16_t feed_receive(uint16_t port, uint16_t queue, struct rte_mbuf *mbufs[], uint16_t count,
		      uint16_t most, void *context);

/** A callback for the transmit queue, which adds the frames to a tape while it has room. */
uint16_t tape_record(uint16_t port, uint16_t queue, struct rte_mbuf *mbufs[], uint16_t count,
		     void *context);

/** Forwards a whole feed on this thread, with nothing done to a frame but its addresses swapped. */
void feed_swap_addresses(const struct feed *feed, uint16_t from_port, uint16_t to_port);

#endif
