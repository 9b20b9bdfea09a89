#include "src/dataplane/sightings.h"

#include <rte_jhash.h>

#include "src/common/clock.h"
#include "src/common/switch_frames.h"

enum {
	/* Two sites may well send one frame now and then, as routers with a common address do. */
	LOOP_STREAK = 8,
	LOOP_PAUSE_MS = 700, /* Longer than a round trip by satellite. */
};

void sight_clear_frames(const struct burst *burst)
{
	struct sightings *sightings = &burst->path->link->sightings;

	for (unsigned int i = 0; i < burst->count; i++) {
		const struct macsec_frame *frame = &burst->frames[i];

		if ((frame->verdict != MACSEC_IN_NO_TAG && frame->verdict != MACSEC_IN_UNTAGGED) ||
		    is_switchs_own(frame->data, frame->length))
			continue;
		__atomic_fetch_add(&sightings->in_the_clear, 1, __ATOMIC_RELAXED);
		if (frame->length >= ETHERNET_HEADER_BYTES)
			shared_write(&sightings->last_in_clear, load_be64(frame->data + SOURCE_AT));
	}
}

/* Never 0. After its first round, a frame is padded to this length at least. */
static uint32_t hash_of(const struct macsec_frame *frame)
{
	uint32_t words[MIN_FRAME_BYTES / sizeof(uint32_t)] = {0};

	memcpy(words, frame->data, RTE_MIN((size_t)frame->length, sizeof(words)));
	return rte_jhash_32b(words, RTE_DIM(words), 0) | UINT32_C(1) << 31;
}

void sight_flooded_frame(struct link_handle *link, const struct macsec_frame *frame)
{
	struct loop_watch *watch = &link->loop_watch;
	const uint32_t hash = hash_of(frame);

	atomic_store_explicit(&watch->flooded[hash % RTE_DIM(watch->flooded)], hash,
			      memory_order_relaxed);
}

/* Only a loop brings a frame of our LAN back to it from the peer. */
void sight_returning_frame(struct link_handle *link, const struct macsec_frame *frame)
{
	struct loop_watch *watch = &link->loop_watch;
	uint32_t hash = hash_of(frame);

	if (!macsec_verdict_passes(frame->verdict) ||
	    !atomic_compare_exchange_strong(&watch->flooded[hash % RTE_DIM(watch->flooded)], &hash,
					    0))
		return;

	const uint64_t now_ms = clock_ms();

	watch->streak = now_ms - watch->returned_ms < LOOP_PAUSE_MS ? watch->streak + 1 : 1;
	watch->returned_ms = now_ms;
	if (watch->streak < LOOP_STREAK)
		return;
	shared_write(&link->sightings.looped_source, load_be64(frame->data + SOURCE_AT));
	shared_add(&link->sightings.looped, 1);
}
