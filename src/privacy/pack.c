#include "src/privacy/pack.h"

#include <sys/param.h>

#include "src/common/shared.h"

struct mppdu mppdu_begin(uint8_t *data, uint32_t room, const uint8_t addresses[ADDRESSES_BYTES])
{
	memcpy(data, addresses, ADDRESSES_BYTES);
	store_be16(data + ADDRESSES_BYTES, ETHERTYPE_MPPDU);
	return (struct mppdu){data, room, .length = ETHERNET_HEADER_BYTES};
}

/* How much of the @p left bytes of a frame can go now, so that no fragment is too short. */
static uint32_t fragment_bytes(const struct mppdu *mppdu, uint32_t left)
{
	const int room =
		(int)(mppdu->room - mppdu->length) - COMPONENT_HEADER_BYTES - FRAGMENT_FIELDS_BYTES;
	const int bytes = (int)left <= room ? (int)left : MIN(room, (int)left - MIN_FRAGMENT_BYTES);

	return bytes >= MIN_FRAGMENT_BYTES ? bytes : 0;
}

bool mppdu_add_fragment(struct mppdu *mppdu, struct packer *packer, enum frame_class frame_class,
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
	uint8_t *fields =
		mppdu_add_component(mppdu, COMPONENT_FRAGMENT, FRAGMENT_FIELDS_BYTES + bytes);

	store_be32(fields, flags << 24 | (state->sequence++ & SEQUENCE_MASK));
	memcpy(fields + FRAGMENT_FIELDS_BYTES, frame + state->packed, bytes);
	state->packed = final ? 0 : state->packed + bytes;
	mppdu->user_bytes += bytes;
	shared_add(&packer->counters[OUT_EXPRESS_FRAGMENTS + frame_class], 1);
	return final;
}

uint32_t mppdu_end(struct mppdu *mppdu, struct packer *packer, uint32_t least_bytes)
{
	/* 802.1AEdk 19.6: a pad is zeros. Here that also hides what the buffer held before. */
	if (mppdu->length < least_bytes) {
		memset(mppdu->data + mppdu->length, 0, least_bytes - mppdu->length);
		mppdu->length = least_bytes;
	}
	shared_add(&packer->counters[OUT_MPPDUS], 1);
	shared_add(&packer->counters[OUT_ENCAPSULATED_FRAMES], mppdu->whole_frames);
	shared_add(&packer->counters[OUT_USER_FRAMES], mppdu->ended_frames);
	shared_add(&packer->counters[OUT_USER_OCTETS], mppdu->ended_bytes);
	shared_add(&packer->counters[OUT_PAD_OCTETS], mppdu->length - mppdu->user_bytes);
	return mppdu->length;
}
