#include "src/dataplane/backlog.h"

#include <stdlib.h>

#include <rte_prefetch.h>

#include "src/common/shared.h"
#include "src/common/switch_frames.h"

bool backlog_init(struct backlog *backlog, unsigned int room)
{
	backlog->room = room;
	backlog->mbufs = calloc(2 * (size_t)room, sizeof(*backlog->mbufs));
	backlog->shares = calloc(room, sizeof(*backlog->shares));
	backlog->frame_shares = calloc(room, sizeof(*backlog->frame_shares));
	backlog->link_shares = calloc(CONFIG_MAX_LINKS + 1, sizeof(*backlog->link_shares));
	return backlog->mbufs && backlog->shares && backlog->frame_shares && backlog->link_shares;
}

void backlog_clear(struct backlog *backlog)
{
	if (backlog->count > 0)
		rte_pktmbuf_free_bulk(backlog->mbufs + backlog->next_mbuf, backlog->count);
	free(backlog->link_shares);
	free(backlog->frame_shares);
	free(backlog->shares);
	free((void *)backlog->mbufs);
}

unsigned int backlog_add(struct backlog *backlog, const struct classifier *classifier,
			 unsigned int count)
{
	struct rte_mbuf **mbufs = backlog_end(backlog);
	uint16_t *frame_shares = backlog->frame_shares + backlog->count;
	unsigned int kept = 0, share_count = backlog->count > 0 ? backlog->share_count : 0;
	uint32_t bytes = backlog->count > 0 ? backlog->bytes : 0;

	for (unsigned int i = 0; i < count; i++)
		rte_prefetch0(rte_pktmbuf_mtod(mbufs[i], void *));
	for (unsigned int i = 0; i < count; i++) {
		struct rte_mbuf *mbuf = mbufs[i];
		const unsigned int place =
			classify(classifier, rte_pktmbuf_mtod(mbuf, uint8_t *), mbuf->data_len);
		struct path *path = classifier->tagged[place].path;

		if (unlikely(!path)) {
			shared_add(&backlog->strays,
				   classifier->by_vni ||
					   !is_switchs_own(rte_pktmbuf_mtod(mbuf, uint8_t *),
							   mbuf->data_len));
			rte_pktmbuf_free(mbuf);
			continue;
		}
		if (backlog->link_shares[place] == 0) {
			backlog->shares[share_count] = (struct backlog_share){path, 0, place};
			backlog->link_shares[place] = ++share_count;
		}
		frame_shares[kept] = backlog->link_shares[place] - 1;
		backlog->shares[frame_shares[kept]].count++;
		bytes += mbuf->data_len;
		mbufs[kept++] = mbuf;
	}
	backlog->bytes = bytes;
	backlog->share_count = share_count;
	backlog->count += kept;
	return count - kept;
}

/* A counting sort. Each share's place first becomes that of its next frame. */
void backlog_sort(struct backlog *backlog)
{
	struct rte_mbuf *const *unsorted = backlog->mbufs + backlog->room;
	struct backlog_share *shares = backlog->shares;

	for (unsigned int i = 0, start = 0; i < backlog->share_count; start += shares[i++].count) {
		backlog->link_shares[shares[i].place] = 0;
		shares[i].place = start;
	}
	for (unsigned int i = 0; i < backlog->count; i++)
		backlog->mbufs[shares[backlog->frame_shares[i]].place++] = unsorted[i];
	backlog->next_mbuf = backlog->next_share = 0;
}

unsigned int backlog_reclassify(struct backlog *backlog, const struct classifier *classifier)
{
	const unsigned int count = backlog->count;

	backlog->count = 0;
	memcpy((void *)backlog_end(backlog), (void *)(backlog->mbufs + backlog->next_mbuf),
	       count * sizeof(*backlog->mbufs));

	const unsigned int freed = backlog_add(backlog, classifier, count);

	backlog_sort(backlog);
	return freed;
}

unsigned int backlog_take(struct backlog *backlog, struct rte_mbuf **mbufs)
{
	struct backlog_share *share = &backlog->shares[backlog->next_share];
	const unsigned int count = RTE_MIN(share->count, (uint16_t)MACSEC_BURST_MAX);

	/* A whole burst is quicker to copy than a varying part. The unsorted half lies beyond. */
	memcpy((void *)mbufs, (void *)(backlog->mbufs + backlog->next_mbuf),
	       MACSEC_BURST_MAX * sizeof(*mbufs));
	backlog->next_mbuf += count;
	backlog->count -= count;
	share->count -= count;
	backlog->next_share += share->count == 0;

	/* Sorting has read them all, but only the last few are still in the nearest cache. */
	for (unsigned int i = 0; backlog->share_count > 1 && i < RTE_MIN(count, backlog->count);
	     i++)
		rte_prefetch0(backlog->mbufs[backlog->next_mbuf + i]);
	return count;
}
