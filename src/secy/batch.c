#include "src/secy/batch.h"

#include <stddef.h>

enum {
	BUCKETS_LOG2 = 6,
	BUCKETS = 1 << BUCKETS_LOG2
};
_Static_assert(BUCKETS >= 2 * MACSEC_BURST_MAX, "the table must stay half empty");

/* A hash table from SA to batch keeps the cost of a frame level, however many SAs a burst has. */
static void sort_by_sa(struct batches *batches, struct macsec_frame *frames, unsigned int count)
{
	uint8_t buckets[BUCKETS] = {0}; /* A batch's index plus 1. */
	const void *sas[MACSEC_BURST_MAX];
	uint32_t members[MACSEC_BURST_MAX];
	unsigned int batch_count = 0, placed = 0;

	for (unsigned int i = 0; i < count; i++) {
		const void *sa = frames[i].sa;
		size_t bucket = (uintptr_t)sa * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKETS_LOG2);

		if (frames[i].verdict != MACSEC_PENDING)
			continue;
		while (buckets[bucket] && sas[buckets[bucket] - 1] != sa)
			bucket = (bucket + 1) % BUCKETS;
		if (!buckets[bucket]) {
			sas[batch_count] = sa;
			members[batch_count] = 0;
			buckets[bucket] = ++batch_count;
		}
		members[buckets[bucket] - 1] |= UINT32_C(1) << i;
	}
	for (unsigned int batch = 0; batch < batch_count; batch++) {
		for (uint32_t rest = members[batch]; rest; rest &= rest - 1)
			batches->frames[placed++] = &frames[__builtin_ctz(rest)];
		batches->starts[batch + 1] = placed;
	}
	batches->count = batch_count;
}

void batches_gather(struct batches *batches, struct macsec_frame *frames, unsigned int count)
{
	const void *const sa = count > 0 ? frames[0].sa : NULL;
	size_t alike = 0;

	while (alike < count && frames[alike].verdict == MACSEC_PENDING && frames[alike].sa == sa) {
		batches->frames[alike] = &frames[alike];
		alike++;
	}
	batches->count = count > 0;
	batches->starts[0] = 0;
	batches->starts[1] = alike;
	if (alike < count)
		sort_by_sa(batches, frames, count);
}
