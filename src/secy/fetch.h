/*
 * Starts to fetch what the passes will need, so that a burst's waits for memory overlap. These must
 * be inlined: gcc takes a function that only prefetches to do nothing, and drops the call.
 */
#ifndef MACSEC_SECY_FETCH_H
#define MACSEC_SECY_FETCH_H

#include "src/secy/sectag.h"
#include "src/secy/secy.h"

SPECIALISED void fetch_sa(const struct sa *sa, const struct macsec_kernel *kernel)
{
	__builtin_prefetch(sa->key);
	for (size_t at = 0; at < KERNEL_HOT_BYTES; at += KERNEL_ALIGNMENT)
		__builtin_prefetch(sa->key->state + kernel->hot_offset + at);
	__builtin_prefetch(sa->tx ? (const void *)sa->tx : sa->rx);
	__builtin_prefetch(sa->tx ? &sa->tx->tally : &sa->rx->tally);
}

/* A frame from a NIC is in no near cache. The headers are wanted first, and the rest soon after. */
SPECIALISED void fetch_frames(const struct macsec_frame *frames, const struct macsec_frame *end)
{
	for (const struct macsec_frame *frame = frames; frame < end; frame++) {
		__builtin_prefetch(frame->data);
		__builtin_prefetch(frame->data + SCI_AT + SCI_BYTES);
	}
	for (const struct macsec_frame *frame = frames; frame < end; frame++)
		__builtin_prefetch(frame->data + MIN_FRAME_BYTES + MACSEC_HEADROOM +
				   MACSEC_TAILROOM - 1);
}

/*
 * Among hundreds of peers, all that a frame needs is far from the core, and each piece says where
 * the next one is. So each step is taken for the whole burst, and the waits overlap. These are
 * only guesses, which parsing does not rely on.
 */
SPECIALISED void fetch_sas(const struct macsec_secy *secy, const struct macsec_frame *frames,
			   unsigned int count)
{
	const struct channel_table *table = &secy->channels;
	const struct channel *channels[MACSEC_BURST_MAX];

	for (unsigned int i = 0; i < count; i++) {
		channels[i] = frames[i].length < SCI_AT + SCI_BYTES
				      ? NULL
				      : table->slots[channel_first_slot(
						table, load_be64(frames[i].data + SCI_AT))];
		__builtin_prefetch(channels[i]);
	}
	for (unsigned int i = 0; i < count; i++) {
		const struct sa *sa =
			channels[i] ? &channels[i]->sas[frames[i].data[TCI_AT] & TCI_AN] : NULL;

		if (sa)
			__builtin_prefetch(sa->rx);
		/* The kernel fetches the other keys while it works. */
		if (i == 0 && sa && sa->key)
			fetch_sa(sa, secy->settings.kernel);
	}
}

/* For parsed frames. These are not needed until the cipher has done its work. */
SPECIALISED void fetch_tallies(const struct macsec_frame *frames, const struct macsec_frame *end)
{
	for (const struct macsec_frame *frame = frames; frame < end; frame++) {
		const struct sa *sa = frame->sa;

		if (sa) {
			__builtin_prefetch(&sa->rx->tally);
			__builtin_prefetch(&sa->channel->counts->tally);
		}
	}
}

#endif
