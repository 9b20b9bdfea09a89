/* Secure frame generation (802.1AE 10.5). */
#include "src/secy/batch.h"
#include "src/secy/passes.h"
#include "src/secy/sectag.h"
#include "src/secy/secy.h"

/* The TCI of every frame, without its AN. */
static unsigned int transmit_tci(const struct macsec_secy *secy)
{
	const struct macsec_settings *settings = &secy->settings;
	unsigned int tci = settings->encrypt ? TCI_ENCRYPTED | TCI_CHANGED : 0;

	tci |= settings->end_station ? TCI_END_STATION : 0;
	tci |= settings->scb ? TCI_SINGLE_COPY : 0;
	/* 10.5.3: among several peers, a frame that implies no SCI must carry it. */
	if (settings->send_sci ||
	    (secy->channels.count > 1 && !(tci & (TCI_END_STATION | TCI_SINGLE_COPY))))
		tci |= TCI_SCI;
	return tci;
}

uint32_t secy_overhead(const struct macsec_secy *secy)
{
	return secy->settings.protect ? sectag_bytes(transmit_tci(secy)) + MACSEC_ICV_BYTES : 0;
}

/* The SAs in the order in which they take over, starting with the one in use. */
static const struct sa *sa_in_line(const struct macsec_secy *secy, unsigned int place)
{
	unsigned int index = atomic_load_explicit(&secy->encoding, memory_order_relaxed) + place;

	return &secy->tx_sas[index < secy->tx_count ? index : index - secy->tx_count];
}

const struct sa *secy_encoding_sa(const struct macsec_secy *secy)
{
	for (unsigned int place = 0; place < secy->tx_count; place++)
		if (!tx_state_exhausted(sa_in_line(secy, place)->tx))
			return sa_in_line(secy, place);
	return NULL;
}

bool secy_can_number(const struct macsec_secy *secy, unsigned int count)
{
	for (unsigned int place = 0; secy->settings.protect && place < secy->tx_count; place++) {
		const struct tx_state *state = sa_in_line(secy, place)->tx;
		bool no_more = tx_state_fully_leased(state) || tx_state_exhausted(state);
		uint64_t available = tx_state_available(state);

		if (available >= count)
			return true;
		if (!no_more)
			return false;
		count -= available;
	}
	return true;
}

static enum macsec_verdict screen(const struct macsec_settings *settings,
				  const struct macsec_frame *frame, uint32_t overhead)
{
	if (frame->length < ETHERNET_HEADER_BYTES)
		return MACSEC_OUT_TOO_SHORT;
	/* 10.5.5, but before a PN is spent. */
	if ((uint64_t)frame->length + overhead > settings->max_frame_bytes)
		return MACSEC_OUT_TOO_LONG;
	if (!settings->protect)
		return MACSEC_OUT_UNTAGGED;
	/* 9.5: the peer would look for an SCI made from this frame's source. */
	if (settings->end_station &&
	    end_station_sci(frame->data, settings->scb ? TCI_SINGLE_COPY : 0) != settings->sci)
		return MACSEC_OUT_WRONG_SOURCE;
	return MACSEC_PENDING;
}

/* A shortcut: with most settings, screen() looks at nothing but the length. */
static bool all_pass_screen(const struct macsec_settings *settings,
			    const struct macsec_frame *frames, unsigned int count,
			    uint32_t overhead)
{
	if (!settings->protect || settings->end_station || settings->max_frame_bytes < overhead)
		return false;
	for (const struct macsec_frame *frame = frames; frame < frames + count; frame++)
		if (frame->verdict != MACSEC_PENDING || frame->length < ETHERNET_HEADER_BYTES ||
		    frame->length > settings->max_frame_bytes - overhead)
			return false;
	return true;
}

/* @return How many frames are left to protect. */
static unsigned int screen_all(const struct macsec_secy *secy, struct macsec_frame *frames,
			       unsigned int count)
{
	uint32_t overhead = secy_overhead(secy);
	unsigned int pending = 0;

	if (all_pass_screen(&secy->settings, frames, count, overhead))
		return count;
	for (struct macsec_frame *frame = frames; frame < frames + count; frame++) {
		if (frame->verdict == MACSEC_PENDING)
			frame->verdict = screen(&secy->settings, frame, overhead);
		if (frame->verdict == MACSEC_PENDING)
			pending++;
		else
			frame_without_sectag(frame);
	}
	return pending;
}

/* @return The frame after the last that was numbered. */
static struct macsec_frame *give_pns(struct macsec_frame *frame, const struct sa *sa, uint64_t pn,
				     unsigned int count)
{
	for (; count > 0; frame++) {
		if (frame->verdict != MACSEC_PENDING)
			continue;
		frame->sa = sa;
		frame->pn = pn++;
		count--;
	}
	return frame;
}

void secy_number(struct macsec_secy *secy, struct macsec_frame *frames, unsigned int count)
{
	enum macsec_verdict refusal = secy->tx_count ? MACSEC_OUT_PN_EXHAUSTED : MACSEC_OUT_NO_SA;
	unsigned int wanted = screen_all(secy, frames, count);
	struct macsec_frame *next = frames;
	const struct sa *sa;

	/* 10.5.2: a PN never wraps. When an SA has used its last, the next SA takes over. */
	while (wanted > 0 && (sa = secy_encoding_sa(secy))) {
		uint64_t first_pn;
		unsigned int taken = tx_state_take(sa->tx, wanted, &first_pn);

		if (sa != sa_in_line(secy, 0))
			secy->encoding = sa - secy->tx_sas;
		next = give_pns(next, sa, first_pn, taken);
		wanted -= taken;
		if (taken == 0) {
			refusal = MACSEC_OUT_NO_LEASE;
			break;
		}
	}
	for (; wanted > 0 && next < frames + count; next++) {
		if (next->verdict == MACSEC_PENDING)
			next->verdict = refusal;
		frame_without_sectag(next);
	}
}

SPECIALISED void write_sectags(struct macsec_frame *frames, unsigned int count, unsigned int flags,
			       uint64_t sci, uint32_t offset)
{
	for (struct macsec_frame *frame = frames; frame < frames + count; frame++) {
		if (frame->verdict != MACSEC_PENDING)
			continue;

		unsigned int an = ((const struct sa *)frame->sa)->an;
		uint32_t user_bytes = frame->length - ADDRESSES_BYTES;
		uint64_t short_length = user_bytes < SHORT_LENGTH_LIMIT ? user_bytes : 0; /* 9.7 */
		uint64_t fields = (uint64_t)ETHERTYPE_MACSEC << 48 | (uint64_t)(flags | an) << 40 |
				  short_length << 32 | (uint32_t)frame->pn;
		uint8_t *clear = frame->data, *data = clear - sectag_bytes(flags);

		frame->data = data;
		frame->length += sectag_bytes(flags) + MACSEC_ICV_BYTES;
		divide_user_data(frame, flags, an, user_bytes, offset);
		move_addresses(data, clear);
		store_be64(data + ADDRESSES_BYTES, fields);
		if (flags & TCI_SCI)
			store_be64(data + SCI_AT, sci);
	}
}

void secy_tag(const struct macsec_secy *secy, struct macsec_frame *frames, unsigned int count)
{
	const struct macsec_settings *settings = &secy->settings;
	const unsigned int flags = transmit_tci(secy);

	if (flags == TCI_USUAL && settings->offset == 0)
		write_sectags(frames, count, TCI_USUAL, settings->sci, 0);
	else
		write_sectags(frames, count, flags, settings->sci, settings->offset);
}

void secy_seal(const struct macsec_secy *secy, struct macsec_frame *frames, unsigned int count,
	       struct macsec_scratch *scratch)
{
	const uint8_t sealed = secy_sealed_verdict(secy);
	struct batch batch;

	batch_gather(&batch, frames, count);

	uint32_t failed = batch_seal(&batch, scratch);

	for (unsigned int i = 0; i < batch.count; i++)
		batch.frames[i]->verdict = sealed;
	for (; failed; failed &= failed - 1)
		batch.frames[__builtin_ctz(failed)]->verdict = MACSEC_OUT_CIPHER_FAILED;
}

void macsec_protect(struct macsec_secy *secy, struct macsec_frame *frames, size_t count,
		    struct macsec_scratch *scratch, struct macsec_counters *counters)
{
	for (size_t done = 0; done < count; done += MACSEC_BURST_MAX) {
		struct macsec_frame *burst = frames + done;
		unsigned int size =
			count - done < MACSEC_BURST_MAX ? count - done : MACSEC_BURST_MAX;

		secy_number(secy, burst, size);
		secy_tag(secy, burst, size);
		secy_seal(secy, burst, size, scratch);
		secy_count(secy, burst, size, counters, NULL);
	}
}
