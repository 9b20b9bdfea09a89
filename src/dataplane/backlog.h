/*
 * Frames that have been received and are in no burst yet, sorted by link.
 *
 * A burst is one link's, and costs nearly as much with one frame as with many. So when links are
 * mixed, a port is read for as long as it has frames waiting, up to a limit. Nothing waits for a
 * frame that has yet to arrive.
 */
#ifndef MACSECD_DATAPLANE_BACKLOG_H
#define MACSECD_DATAPLANE_BACKLOG_H

#include "src/dataplane/path.h"

/** Links take their turns in the order of their oldest frames, and each keeps its frames' order. */
struct backlog {
	unsigned int count; /**< Of frames. */
	unsigned int room;
	uint32_t bytes;          /**< That were added since it was last empty. */
	struct rte_mbuf **mbufs; /**< Has room for as many more, which sorting needs. */
	unsigned int next_mbuf;
	struct backlog_share {
		struct path *path;
		uint16_t count;
		uint16_t place; /**< Of the path in the classifier. */
	} * shares;
	unsigned int next_share;
	unsigned int share_count;
	uint64_t strays; /**< Ever; as in struct port_status. Read it with shared_read(). */
	/* Only while sorting. */
	uint16_t *frame_shares; /**< For each frame. */
	uint16_t *link_shares;  /**< For each place in the classifier: its share plus 1, or 0. */
};

/** For a zeroed backlog. @return false if memory is short. */
bool backlog_init(struct backlog *backlog, unsigned int room);

/** Frees it, and its frames. */
void backlog_clear(struct backlog *backlog);

/** Where the next frames go, until backlog_sort(). */
static inline struct rte_mbuf **backlog_end(const struct backlog *backlog)
{
	return backlog->mbufs + backlog->room + backlog->count;
}

/**
 * Classifies the @p count frames at backlog_end(). Call it on an empty backlog, and again until
 * backlog_sort(). @return How many it has freed, since no link takes them.
 */
unsigned int backlog_add(struct backlog *backlog, const struct classifier *classifier,
			 unsigned int count);

void backlog_sort(struct backlog *backlog);

/** Classifies and sorts its frames anew, without a look at their old paths. As backlog_add(). */
unsigned int backlog_reclassify(struct backlog *backlog, const struct classifier *classifier);

/** The link whose turn it is. The backlog must not be empty. */
static inline const struct backlog_share *backlog_first(const struct backlog *backlog)
{
	return &backlog->shares[backlog->next_share];
}

/** Takes up to a burst of that link's frames. @return How many. */
unsigned int backlog_take(struct backlog *backlog, struct rte_mbuf **mbufs);

#endif
