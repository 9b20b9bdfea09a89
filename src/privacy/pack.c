#include "src/privacy/pack.h"

#include <sys/param.h>

#include "src/common/shared.h"

struct mppdu mppdu_begin(uint8_t *data, uint32_t room, const uint8_t addresses[ADDRESSES_BYTES])
{
	memcpy(data, addresses, ADDRESSES_BYTES);
	store_be16(data + ADDRESSES_BYTES, ETHERTYPE_MPPDU);
	return (struct mppdu){data, room, .length = ETHERNET_HEADER_BYTES};
}

/* @return Where the component's @p length bytes go. */
static uint8_t *add_component(struct mppdu *mppdu, enum component_type type, uint32_t length)
{
	uint8_t *header = mppdu->data + mppdu->length;

	store_be16(header, type << COMPONENT_LENGTH_BITS | length);
	mppdu->length += COMPONENT_HEADER_BYTES + length;
	return header + COMPONENT_HEADER_BYTES;
}

/* How much of the @p left bytes of a frame can go now, so that no fragment is too short. */
static uint32_t fragment_bytes(const struct mppdu *mppdu, uint32_t left)
{
	const int room =
		(int)(mppdu->room - mppdu->length) - COMPONENT_HEADER_BYTES - FRAGMENT_FIELDS_BYTES;
	const int bytes = (int)left <= room ? (int)left : MIN(room, (int)left - MIN_FRAGMENT_BYTES);

	return bytes >= MIN_FRAGMENT_BYTES ? bytes : 0;
}

static bool add_fragment(struct mppdu *mppdu, struct packer *packer, enum frame_class frame_class,
			 const uint8_t *frame, uint32_t length)
{
	struct packer_class *state = &packer->classes[frame_class];
	const uint32_t bytes = fragment_bytes(mppdu, length - state->packed);

	if (bytes == 0)
		return false;

	const bool final = state->packed + bytes == length;
	const uint32_t flags = (state->packed == 0 ? FRAGMENT_INITIAL : 0) |
			       (final ? FRAGMENT_FINAL : 0) |
			       (frame_class == CLASS_EXPRESS ? FRAGMENT_EXPRESS : 0);
	uint8_t *fields = add_component(mppdu, COMPONENT_FRAGMENT, FRAGMENT_FIELDS_BYTES + bytes);

	store_be32(fields, flags << 24 | (state->sequence++ & SEQUENCE_MASK));
	memcpy(fields + FRAGMENT_FIELDS_BYTES, frame + state->packed, bytes);
	state->packed = final ? 0 : state->packed + bytes;
	mppdu->user_bytes += bytes;
	shared_add(&packer->counters[OUT_EXPRESS_FRAGMENTS + frame_class], 1);
	return final;
}

bool mppdu_add(struct mppdu *mppdu, struct packer *packer, enum frame_class frame_class,
	       const uint8_t *frame, uint32_t length, bool fill)
{
	const bool begun = packer->classes[frame_class].packed > 0;
	const uint32_t whole = COMPONENT_HEADER_BYTES + length;
	const bool must_cut = begun || ETHERNET_HEADER_BYTES + whole > mppdu->room;

	if (!begun && mppdu->length + whole <= mppdu->room) {
		memcpy(add_component(mppdu, COMPONENT_FRAME, length), frame, length);
		mppdu->user_bytes += length;
		shared_add(&packer->counters[OUT_ENCAPSULATED_FRAMES], 1);
	} else if (!(must_cut || fill) ||
		   !add_fragment(mppdu, packer, frame_class, frame, length)) {
		return false;
	}
	shared_add(&packer->counters[OUT_USER_FRAMES], 1);
	shared_add(&packer->counters[OUT_USER_OCTETS], length);
	return true;
}

uint32_t mppdu_end(struct mppdu *mppdu, struct packer *packer, uint32_t least_bytes)
{
	/* 802.1AEdk 19.6: a pad is zeros. Here that also hides what the buffer held before. */
	if (mppdu->length < least_bytes) {
		memset(mppdu->data + mppdu->length, 0, least_bytes - mppdu->length);
		mppdu->length = least_bytes;
	}
	shared_add(&packer->counters[OUT_MPPDUS], 1);
	shared_add(&packer->counters[OUT_PAD_OCTETS], mppdu->length - mppdu->user_bytes);
	return mppdu->length;
}
