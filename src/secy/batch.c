#include "src/secy/batch.h"

enum {
	BUCKETS_LOG2 = 6,
	BUCKETS = 1 << BUCKETS_LOG2
};
_Static_assert(BUCKETS >= 2 * MACSEC_BURST_MAX, "the table must stay half empty");

typedef uint32_t key_routine(const struct key *key, struct macsec_frame *const frames[],
			     unsigned int count, struct macsec_scratch *scratch);

void batch_gather(struct batch *batch, struct macsec_frame *frames, unsigned int count)
{
	struct macsec_frame **next = batch->frames;
	uintptr_t in_any = 0, in_all = UINTPTR_MAX;

	for (struct macsec_frame *frame = frames; frame < frames + count; frame++) {
		if (frame->verdict != MACSEC_PENDING)
			continue;
		*next++ = frame;
		in_any |= (uintptr_t)frame->sa;
		in_all &= (uintptr_t)frame->sa;
	}
	batch->count = next - batch->frames;
	batch->one_key = in_any == in_all;
}

/*
 * Sets a bit in @p members for each frame of each SA. A hash table keeps the cost of a frame level,
 * however many SAs a burst has. @return How many it has.
 */
static unsigned int sort_by_sa(const struct batch *batch, uint32_t members[MACSEC_BURST_MAX])
{
	uint8_t buckets[BUCKETS] = {0}; /* An SA's index plus 1. */
	const void *sas[MACSEC_BURST_MAX];
	unsigned int count = 0;

	for (unsigned int i = 0; i < batch->count; i++) {
		const void *sa = batch->frames[i]->sa;
		size_t bucket = (uintptr_t)sa * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKETS_LOG2);

		while (buckets[bucket] && sas[buckets[bucket] - 1] != sa)
			bucket = (bucket + 1) % BUCKETS;
		if (!buckets[bucket]) {
			sas[count] = sa;
			members[count] = 0;
			buckets[bucket] = ++count;
		}
		members[buckets[bucket] - 1] |= UINT32_C(1) << i;
	}
	return count;
}

static uint32_t crypt_key_by_key(key_routine *routine, const struct batch *batch,
				 struct macsec_scratch *scratch)
{
	uint32_t members[MACSEC_BURST_MAX], failed = 0;
	const unsigned int sa_count = sort_by_sa(batch, members);

	for (unsigned int sa = 0; sa < sa_count; sa++) {
		struct macsec_frame *frames[MACSEC_BURST_MAX];
		uint8_t places[MACSEC_BURST_MAX];
		unsigned int count = 0;
		uint32_t rest = members[sa];

		do {
			places[count] = __builtin_ctz(rest);
			frames[count++] = batch->frames[__builtin_ctz(rest)];
		} while (rest &= rest - 1);
		for (rest = routine(frame_key(frames[0]), frames, count, scratch); rest;
		     rest &= rest - 1)
			failed |= UINT32_C(1) << places[__builtin_ctz(rest)];
	}
	return failed;
}

uint32_t batch_seal(const struct batch *batch, struct macsec_scratch *scratch)
{
	if (batch->one_key)
		return key_seal(frame_key(batch->frames[0]), batch->frames, batch->count, scratch);
	return crypt_key_by_key(key_seal, batch, scratch);
}

uint32_t batch_open(const struct batch *batch, size_t peers, struct macsec_scratch *scratch)
{
	const void *states[MACSEC_BURST_MAX];

	if (batch->count == 0)
		return 0;

	const struct key *first = frame_key(batch->frames[0]);

	if (batch->one_key)
		return key_open(first, batch->frames, batch->count, scratch);
	if (!first->kernel->open_mixed)
		return crypt_key_by_key(key_open, batch, scratch);
	for (unsigned int i = 0; i < batch->count; i++)
		states[i] = frame_key(batch->frames[i])->state;
	return keys_open(first->kernel, states, batch->frames, batch->count, peers > CACHED_PEERS,
			 scratch);
}
