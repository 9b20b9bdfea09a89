/* Secure frame verification (802.1AE 10.6), up to the point where the ICV is checked. */
#include "src/secy/batch.h"
#include "src/secy/fetch.h"
#include "src/secy/passes.h"
#include "src/secy/sectag.h"
#include "src/secy/secy.h"

/* 9.12, and 9.5 for E and C. */
static bool tci_is_valid(const struct macsec_suite *suite, unsigned int tci)
{
	if (tci & TCI_VERSION)
		return false;
	if (tci & TCI_SCI && tci & (TCI_END_STATION | TCI_SINGLE_COPY))
		return false;
	/* E alone is not for the Controlled Port. C alone is for suites unlike any of ours. */
	if (!(tci & TCI_ENCRYPTED) != !(tci & TCI_CHANGED))
		return false;
	return suite->standing != MACSEC_STANDING_INTEGRITY_ONLY || !(tci & TCI_ENCRYPTED);
}

/* 9.7 and 9.12. @return The length of the Secure Data, or 0 if the frame contradicts its SL. */
static uint32_t secure_data_bytes(const struct macsec_frame *frame, unsigned int tci)
{
	uint32_t short_length = frame->data[SHORT_LENGTH_AT];
	uint32_t framing = ADDRESSES_BYTES + sectag_bytes(tci) + MACSEC_ICV_BYTES;

	if (short_length == 0)
		return frame->length >= framing + SHORT_LENGTH_LIMIT ? frame->length - framing : 0;
	/* Ethernet pads a short frame after the ICV, so SL says where that is. */
	if (short_length < SHORT_LENGTH_LIMIT && frame->length >= framing + short_length)
		return short_length;
	return 0;
}

/* 9.9. With neither SC nor ES, the link is point to point, and the peer is the only one known. */
static uint64_t sender_sci(const struct macsec_secy *secy, const uint8_t *data, unsigned int tci)
{
	if (tci & TCI_SCI)
		return load_be64(data + SCI_AT);
	if (tci & TCI_END_STATION)
		return end_station_sci(data, tci);
	return secy->channels.count == 1 ? secy->channels.first->sci : 0;
}

/* 10.6.1. A frame without an SA passes only if it is readable and validation is not strict. */
static enum macsec_verdict find_sa(const struct macsec_secy *secy, struct macsec_frame *frame)
{
	const unsigned int tci = frame->tci;
	const uint64_t sci = sender_sci(secy, frame->data, tci);
	bool named = tci & (TCI_SCI | TCI_END_STATION) || secy->channels.count == 1;
	const struct channel *channel = named ? secy_find_channel(secy, sci) : NULL;
	bool must_verify = secy->settings.validate == MACSEC_VALIDATE_STRICT || tci & TCI_CHANGED;

	frame->pn = sci; /* Evidence, if there is no SA; a PN would mean nothing then. */
	if (!channel)
		return must_verify ? MACSEC_IN_NO_SCI : MACSEC_IN_UNKNOWN_SCI;
	if (!channel->sas[tci & TCI_AN].key)
		return must_verify ? MACSEC_IN_NOT_USING_SA : MACSEC_IN_UNUSED_SA;
	frame->sa = &channel->sas[tci & TCI_AN];
	return MACSEC_PENDING;
}

static inline uint64_t full_pn(const uint8_t *data, uint64_t late_pn, bool extended)
{
	uint32_t wire_pn = load_be32(data + PN_AT);

	return extended ? replay_recover_pn(late_pn + 1, wire_pn) : wire_pn;
}

static enum macsec_verdict check_sectag(const struct macsec_settings *settings,
					struct macsec_frame *frame)
{
	const uint8_t *data = frame->data;

	if (frame->length < ETHERNET_HEADER_BYTES)
		return MACSEC_IN_NO_TAG;
	if (load_be16(data + ADDRESSES_BYTES) != ETHERTYPE_MACSEC)
		return settings->validate == MACSEC_VALIDATE_STRICT ? MACSEC_IN_NO_TAG
								    : MACSEC_IN_UNTAGGED;
	if (frame->length < ADDRESSES_BYTES + SECTAG_BYTES)
		return MACSEC_IN_BAD_TAG;

	unsigned int tci = data[TCI_AT];
	uint32_t user_bytes = secure_data_bytes(frame, tci);

	if (user_bytes == 0 || !tci_is_valid(settings->suite, tci))
		return MACSEC_IN_BAD_TAG;
	/* 9.8: the low half of an extended PN passes through 0, but no PN is 0. */
	if (settings->suite->pn_bits == 32 && load_be32(data + PN_AT) == 0)
		return MACSEC_IN_BAD_TAG;
	if (frame->length > MACSEC_MAX_FRAME_BYTES)
		return MACSEC_IN_OVERRUN;
	divide_user_data(frame, tci & ~TCI_AN, tci & TCI_AN, user_bytes, settings->offset);
	return MACSEC_PENDING;
}

static enum macsec_verdict parse(const struct macsec_secy *secy, struct macsec_frame *frame)
{
	const struct macsec_settings *settings = &secy->settings;

	if (settings->validate == MACSEC_VALIDATE_NULL)
		return MACSEC_IN_UNTOUCHED;

	enum macsec_verdict verdict = check_sectag(settings, frame);

	if (verdict == MACSEC_PENDING)
		verdict = find_sa(secy, frame);
	if (verdict != MACSEC_PENDING)
		return verdict;

	uint64_t late_pn = replay_late_pn(((const struct sa *)frame->sa)->rx);

	frame->pn = full_pn(frame->data, late_pn, settings->suite->pn_bits > 32);
	/* 10.6.2: the preliminary replay check, which saves the cipher's work. */
	return settings->replay && frame->pn <= late_pn ? MACSEC_IN_LATE : MACSEC_PENDING;
}

/* The SA for a frame that carries its SCI, if it is in use and not failing. */
static inline const struct sa *healthy_sa(const struct channel_table *table, const uint8_t *data)
{
	const struct channel *channel = table->slots[channel_slot(table, load_be64(data + SCI_AT))];
	const struct sa *sa = channel ? &channel->sas[data[TCI_AT] & TCI_AN] : NULL;

	return sa && sa->rx && !sa_is_failing(sa) ? sa : NULL;
}

/*
 * A shortcut for frames of 60 bytes or more whose SecTAG differs from that of @p model, which
 * parse() has just passed, only in PN; or with @p any_sa, in an explicit SCI and its AN too. It
 * drops nothing. @return The first frame that it leaves to parse().
 */
SPECIALISED struct macsec_frame *parse_alike(const struct macsec_secy *secy,
					     struct macsec_frame *model,
					     const struct macsec_frame *end, unsigned int flags,
					     uint32_t offset, bool any_sa)
{
	const uint32_t ignored = any_sa ? TCI_AN << 8 : 0;
	const uint32_t type_to_sl = ((uint32_t)ETHERTYPE_MACSEC << 16 | model->tci << 8) & ~ignored;
	const uint32_t framing = ADDRESSES_BYTES + sectag_bytes(flags) + MACSEC_ICV_BYTES;
	const bool extended = secy->settings.suite->pn_bits > 32;
	const struct channel_table table = secy->channels;
	const struct sa *sa = model->sa;
	const uint64_t sci = sa->channel->sci;
	uint64_t late_pn = replay_late_pn(sa->rx);
	unsigned int an = sa->an;
	struct macsec_frame *frame = model + 1;

	for (; frame < end && frame->verdict == MACSEC_PENDING; frame++) {
		const uint8_t *data = frame->data;
		const uint32_t length = frame->length;

		if (length < framing + SHORT_LENGTH_LIMIT || length > MACSEC_MAX_FRAME_BYTES ||
		    (load_be32(data + ADDRESSES_BYTES) & ~ignored) != type_to_sl)
			break;
		if (any_sa) {
			sa = healthy_sa(&table, data);
			if (!sa)
				break;
			late_pn = replay_late_pn(sa->rx);
			an = data[TCI_AT] & TCI_AN;
		} else if (sender_sci(secy, data, flags) != sci) {
			break;
		}

		const uint64_t pn = full_pn(data, late_pn, extended);

		if (pn <= late_pn)
			break;
		divide_user_data(frame, flags, an, length - framing, offset);
		frame->pn = pn;
		frame->sa = sa;
	}
	return frame;
}

static struct macsec_frame *parse_followers(const struct macsec_secy *secy,
					    struct macsec_frame *model,
					    const struct macsec_frame *end)
{
	const unsigned int flags = model->tci & ~TCI_AN;
	const uint32_t offset = secy->settings.offset;

	if (flags != TCI_USUAL || offset != 0)
		return parse_alike(secy, model, end, flags, offset,
				   flags & TCI_SCI && secy_has_many_peers(secy));
	if (secy_has_many_peers(secy))
		return parse_alike(secy, model, end, TCI_USUAL, 0, true);
	return parse_alike(secy, model, end, TCI_USUAL, 0, false);
}

struct parse_findings secy_parse(const struct macsec_secy *secy, struct macsec_frame *frames,
				 unsigned int count)
{
	const struct macsec_frame *end = frames + count;
	struct parse_findings findings = {0};

	if (secy->channels.count > CACHED_PEERS)
		fetch_sas(secy, frames, count);
	for (struct macsec_frame *frame = frames, *next; frame < end; frame = next) {
		next = frame + 1;
		frame_without_sectag(frame);
		if (frame->verdict == MACSEC_PENDING)
			frame->verdict = parse(secy, frame);
		if (frame->user_bytes == 0) {
			findings.untagged |= frame->verdict == MACSEC_IN_NO_TAG ||
					     frame->verdict == MACSEC_IN_UNTAGGED;
			continue;
		}

		bool failing = frame->sa && sa_is_failing(frame->sa);

		findings.strays |= failing || frame->verdict != MACSEC_PENDING;
		if (failing && secy->settings.suite->pn_bits > 32)
			findings.suspect = frame;
		if (frame->sa && !failing)
			next = parse_followers(secy, frame, end);
	}
	if (secy->channels.count > CACHED_PEERS)
		fetch_tallies(frames, end);
	return findings;
}
