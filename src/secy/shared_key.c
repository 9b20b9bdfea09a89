/*
 * Notices another box that sends with our transmit key and our nonces, as when both ends are given
 * one site file. Its frames suit none of our receive SAs, and their SCI and AN may be anything, so
 * the only test is to verify them as if they were our own.
 */
#include "src/secy/passes.h"
#include "src/secy/sectag.h"
#include "src/secy/secy.h"

static bool is_stray(const struct macsec_frame *frame)
{
	return frame->user_bytes > 0 &&
	       (frame->verdict != MACSEC_PENDING || sa_is_failing(frame->sa));
}

/* Only a PN that we never sent counts: anyone on the path can send our own frames back to us. */
static bool is_another_senders(const struct macsec_secy *secy, const struct sa *sa,
			       const struct macsec_frame *frame, struct macsec_scratch *scratch)
{
	const uint32_t wire_pn = load_be32(frame->data + PN_AT);
	const uint64_t last_pn = tx_state_last_pn(sa->tx);
	uint64_t ahead_pn = wire_pn;

	/* A SecTAG has the lower half of a 64-bit PN. Take the first after ours that ends so. */
	if (secy->settings.suite->pn_bits > 32)
		ahead_pn = last_pn + 1 + (uint32_t)(wire_pn - last_pn - 1);
	if (ahead_pn > last_pn && sa_verifies_copy(sa, frame, ahead_pn, scratch))
		return true;
	return wire_pn < shared_read(&sa->tx->first_pn) &&
	       sa_verifies_copy(sa, frame, wire_pn, scratch);
}

unsigned int secy_stop_shared_keys(const struct macsec_secy *secy,
				   const struct macsec_frame *frames, unsigned int count,
				   struct macsec_scratch *scratch)
{
	unsigned int stopped = 0;

	for (const struct macsec_frame *frame = frames; frame < frames + count; frame++) {
		if (!is_stray(frame))
			continue;
		for (const struct sa *sa = secy->tx_sas; sa < secy->tx_sas + secy->tx_count; sa++) {
			if (tx_state_is_shared(sa->tx) ||
			    !is_another_senders(secy, sa, frame, scratch))
				continue;
			tx_state_mark_shared(sa->tx);
			stopped++;
		}
	}
	return stopped;
}
