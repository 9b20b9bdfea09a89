/* What a received frame proves about its sender, once it has been through secy_accept(). */
#include "src/secy/passes.h"
#include "src/secy/secy.h"

/* 802.1AE 10.6.5: a frame that is only delayed has a valid ICV, unless none was checked. */
bool secy_has_verified(const struct macsec_secy *secy, const struct macsec_frame *frame)
{
	return frame->verdict == MACSEC_IN_OK ||
	       (frame->verdict == MACSEC_IN_DELAYED &&
		secy->settings.validate != MACSEC_VALIDATE_DISABLED);
}

struct frame_sender secy_sender(const struct macsec_frame *frame)
{
	const struct sa *sa = frame->sa;

	return (struct frame_sender){sa->channel->sci, sa->an};
}

enum frame_news secy_take_news(const struct macsec_frame *frame)
{
	if (frame->verdict != MACSEC_IN_OK)
		return NEWS_NONE;

	struct rx_state *state = ((const struct sa *)frame->sa)->rx;
	const uint64_t told_pn = state->told_pn;

	/* Without replay protection, a copy of the newest frame is OK too. */
	if (frame->pn != state->highest_pn || frame->pn == told_pn)
		return NEWS_NONE;
	state->told_pn = frame->pn;
	return told_pn == 0 ? NEWS_FIRST_OF_SA : NEWS_NEWEST_OF_SA;
}
