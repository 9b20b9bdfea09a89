#include "src/secy/external.h"

#include "src/secy/secy.h"

void secy_keep_copies(struct macsec_secy *secy)
{
	secy->copies_keys = true;
}

bool secy_each_copy(const struct macsec_secy *secy,
		    bool (*visit)(void *context, struct sa_copy *copy), void *context)
{
	const struct channel *channel;
	bool all = true;

	for (unsigned int i = 0; i < secy->tx_count; i++)
		all &= visit(context, secy->tx_sas[i].copy);
	for (size_t cursor = 0; (channel = secy_next_channel(secy, &cursor));)
		for (unsigned int an = 0; an < MACSEC_AN_COUNT; an++)
			if (channel->sas[an].key)
				all &= visit(context, channel->sas[an].copy);
	return all;
}

const struct sa_copy *secy_copy_for(const struct macsec_frame *frame)
{
	const struct sa *sa = frame->sa;

	return sa->copy;
}

bool secy_checks_icvs(const struct macsec_secy *secy)
{
	return secy->settings.validate != MACSEC_VALIDATE_DISABLED;
}

void secy_sealed_elsewhere(const struct macsec_secy *secy, struct macsec_frame *frame, bool sealed)
{
	frame->verdict = sealed ? secy_sealed_verdict(secy) : MACSEC_OUT_CIPHER_FAILED;
}

void secy_opened_elsewhere(const struct macsec_secy *secy, struct macsec_frame *frame, bool valid)
{
	if (!valid)
		frame_wipe_text(frame);
	frame->verdict = valid ? MACSEC_PENDING : secy_failure_verdict(secy, frame);
}
