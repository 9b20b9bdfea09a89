/* The counters of 802.1AE 10.7, and their names. */
#include "src/secy/passes.h"
#include "src/secy/sectag.h"
#include "src/secy/secy.h"

const char *macsec_verdict_name(unsigned int verdict)
{
	static const char *const names[MACSEC_VERDICT_LIMIT] = {
		[MACSEC_OUT_ENCRYPTED] = "OutPktsEncrypted",
		[MACSEC_OUT_PROTECTED] = "OutPktsProtected",
		[MACSEC_OUT_UNTAGGED] = "OutPktsUntagged",
		[MACSEC_OUT_TOO_LONG] = "OutPktsTooLong",
		[MACSEC_OUT_TOO_SHORT] = "OutPktsTooShort",
		[MACSEC_OUT_WRONG_SOURCE] = "OutPktsWrongSource",
		[MACSEC_OUT_NO_SA] = "OutPktsNoSA",
		[MACSEC_OUT_PN_EXHAUSTED] = "OutPktsPNExhausted",
		[MACSEC_OUT_NO_LEASE] = "OutPktsNoLease",
		[MACSEC_OUT_CIPHER_FAILED] = "OutPktsCipherFailed",
		[MACSEC_IN_OK] = "InPktsOK",
		[MACSEC_IN_DELAYED] = "InPktsDelayed",
		[MACSEC_IN_UNCHECKED] = "InPktsUnchecked",
		[MACSEC_IN_INVALID] = "InPktsInvalid",
		[MACSEC_IN_UNTAGGED] = "InPktsUntagged",
		[MACSEC_IN_UNKNOWN_SCI] = "InPktsUnknownSCI",
		[MACSEC_IN_UNUSED_SA] = "InPktsUnusedSA",
		[MACSEC_IN_UNTOUCHED] = "InPktsUntouched",
		[MACSEC_IN_NO_TAG] = "InPktsNoTag",
		[MACSEC_IN_BAD_TAG] = "InPktsBadTag",
		[MACSEC_IN_NO_SCI] = "InPktsNoSCI",
		[MACSEC_IN_NOT_USING_SA] = "InPktsNotUsingSA",
		[MACSEC_IN_LATE] = "InPktsLate",
		[MACSEC_IN_NOT_VALID] = "InPktsNotValid",
		[MACSEC_IN_OVERRUN] = "InPktsOverrun",
	};

	return verdict < MACSEC_VERDICT_LIMIT ? names[verdict] : NULL;
}

uint64_t tally_serial(void)
{
	static _Atomic uint64_t last;

	return ++last;
}

/* 10.7.11: octets count once they are recovered, which takes the cipher. */
static bool recovered_by_cipher(const struct macsec_secy *secy, unsigned int verdict)
{
	return verdict == MACSEC_IN_OK || verdict == MACSEC_IN_INVALID ||
	       (verdict == MACSEC_IN_DELAYED &&
		secy->settings.validate != MACSEC_VALIDATE_DISABLED);
}

/* What frames in a row have in common, so that they add to the same counters. */
struct kind {
	unsigned int verdict;
	unsigned int encrypted;
	bool recovered;
};

/* Whether two frames are of one kind. The fields are neighbours, so this is one comparison. */
static inline bool is_like(const struct macsec_frame *frame, const struct macsec_frame *model)
{
	return !(((frame->verdict | frame->tci << 8) ^ (model->verdict | model->tci << 8)) &
		 ~(TCI_AN << 8));
}

static inline void add_to_tally(struct tally *tally, struct kind kind, uint64_t frames,
				uint64_t bytes)
{
	shared_add(&tally->frames[kind.verdict], frames);
	if (kind.recovered)
		shared_add(kind.encrypted ? &tally->octets_decrypted : &tally->octets_validated,
			   bytes);
}

static inline void add_to_sa(const struct sa *sa, struct kind kind, uint64_t frames, uint64_t bytes)
{
	if (!sa || kind.verdict > MACSEC_IN_OVERRUN)
		return;
	if (sa->rx) {
		add_to_tally(&sa->rx->tally, kind, frames, bytes);
		add_to_tally(&sa->channel->counts->tally, kind, frames, bytes);
	} else {
		add_to_tally(&sa->tx->tally, kind, frames, bytes);
	}
}

/* Counts @p first and the frames of its kind that follow. @return The next frame. */
SPECIALISED const struct macsec_frame *count_run(struct kind kind, bool in_runs,
						 const struct macsec_frame *first,
						 const struct macsec_frame *end,
						 struct macsec_counters *counters)
{
	const struct macsec_frame *frame = first;
	uint64_t all_bytes = 0;

	do {
		const struct sa *sa = frame->sa;
		const struct macsec_frame *const first_of_sa = frame;
		uint64_t bytes = 0;

		do
			bytes += frame->user_bytes;
		while (++frame < end && in_runs && frame->sa == sa && is_like(frame, first));
		add_to_sa(sa, kind, frame - first_of_sa, bytes);
		all_bytes += bytes;
	} while (frame < end && is_like(frame, first));

	shared_add(&counters->frames[kind.verdict % MACSEC_VERDICT_LIMIT], frame - first);
	shared_add(&counters->user_bytes[kind.verdict % MACSEC_VERDICT_LIMIT], all_bytes);
	if (kind.recovered)
		shared_add(kind.encrypted ? &counters->in_octets_decrypted
					  : &counters->in_octets_validated,
			   all_bytes);
	return frame;
}

static void note_late(const struct macsec_frame *frame, struct evidence *evidence)
{
	uint32_t needed = frame->text_bytes; /* As secy_accept() left it. */

	if (needed > 0) {
		shared_add(&evidence->reordered, 1);
		shared_raise(&evidence->window_needed, needed);
	} else {
		shared_add(&evidence->replayed, 1);
	}
}

static void note_evidence(const struct macsec_frame *frame, struct evidence *evidence)
{
	switch (frame->verdict) {
	case MACSEC_IN_NO_SCI:
	case MACSEC_IN_UNKNOWN_SCI:
		shared_write(&evidence->unknown_sci, frame->pn);
		break;
	case MACSEC_IN_NOT_USING_SA:
	case MACSEC_IN_UNUSED_SA:
		shared_write(&evidence->unused_an_sci, frame->pn);
		shared_write(&evidence->unused_an, frame->tci & TCI_AN);
		break;
	case MACSEC_IN_LATE:
		note_late(frame, evidence);
		break;
	case MACSEC_OUT_TOO_LONG:
		shared_raise(&evidence->longest_frame, frame->length);
		break;
	default:
		break;
	}
}

void secy_count(const struct macsec_secy *secy, const struct macsec_frame *frames,
		unsigned int count, struct macsec_counters *counters, struct evidence *evidence)
{
	for (const struct macsec_frame *frame = frames, *next; frame < frames + count;
	     frame = next) {
		const struct kind kind = {frame->verdict, frame->tci & TCI_ENCRYPTED,
					  recovered_by_cipher(secy, frame->verdict)};

		if (kind.verdict == MACSEC_IN_OK && kind.encrypted && secy_has_many_peers(secy))
			next = count_run((struct kind){MACSEC_IN_OK, true, true}, false, frame,
					 frames + count, counters);
		else
			next = count_run(kind, true, frame, frames + count, counters);
		for (; evidence && frame < next && frame->verdict > MACSEC_IN_OK; frame++)
			note_evidence(frame, evidence);
	}
}
