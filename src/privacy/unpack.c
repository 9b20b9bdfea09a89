#include "src/privacy/unpack.h"

#include <sys/param.h>

#include "src/common/shared.h"

enum {
	/* An MPPDU has at most two fragments of a class, so a number recurs after 2^23 of them. */
	NEAR_PNS = 1 << 22
};

static void count(struct reassembly *reassembly, unsigned int counter, uint64_t amount)
{
	shared_add(&reassembly->counters[counter], amount);
}

static void release(struct reassembly *reassembly, struct partial_frame *partial)
{
	partial->in_use = false;
	while (reassembly->slots_used > 0 && !reassembly->slots[reassembly->slots_used - 1].in_use)
		reassembly->slots_used--;
}

/* Counts one event, whether it costs a fragment, a frame that was begun, or both. */
static void discard(struct reassembly *reassembly, enum frame_class frame_class,
		    struct partial_frame *partial)
{
	count(reassembly, IN_EXPRESS_DISCARDS + frame_class, 1);
	count(reassembly, IN_ABANDONED, partial != NULL);
	if (partial)
		release(reassembly, partial);
}

void reassembly_expire(struct reassembly *reassembly, uint64_t now_ms)
{
	for (unsigned int i = 0; i < reassembly->slots_used; i++) {
		struct partial_frame *partial = &reassembly->slots[i];

		if (partial->in_use && now_ms > partial->origin.at_ms + REASSEMBLY_PATIENCE_MS)
			discard(reassembly, partial->frame_class, partial);
	}
}

static struct partial_frame *find_partial(struct reassembly *reassembly, uint64_t sci,
					  enum frame_class frame_class)
{
	for (unsigned int i = 0; i < reassembly->slots_used; i++) {
		struct partial_frame *partial = &reassembly->slots[i];

		if (partial->in_use && partial->origin.sci == sci &&
		    partial->frame_class == frame_class)
			return partial;
	}
	return NULL;
}

/* NULL if too many peers have begun a frame. */
static struct partial_frame *begin_partial(struct reassembly *reassembly,
					   enum frame_class frame_class)
{
	for (unsigned int i = 0; i < REASSEMBLY_SLOTS; i++) {
		if (reassembly->slots[i].in_use)
			continue;
		reassembly->slots[i] =
			(struct partial_frame){.frame_class = frame_class, .in_use = true};
		reassembly->slots_used = MAX(reassembly->slots_used, i + 1);
		return &reassembly->slots[i];
	}
	return NULL;
}

/*
 * The standard asks for the next sequence number. But those wrap, so whoever can hold MPPDUs back
 * could join halves of two frames, unless their PNs had to be near as well.
 */
static bool continues(const struct partial_frame *partial, const struct mppdu_origin *origin,
		      uint32_t sequence)
{
	return sequence == ((partial->sequence + 1) & SEQUENCE_MASK) &&
	       (origin->an != partial->origin.an || origin->pn - partial->origin.pn < NEAR_PNS);
}

/* The standard's default algorithm: fragments count only in order, and one frame at a time. */
static struct user_frame take_fragment(const struct mppdu_reader *reader,
				       struct reassembly *reassembly, const uint8_t *fields,
				       uint32_t bytes)
{
	const uint32_t flags = fields[0], sequence = load_be32(fields) & SEQUENCE_MASK;
	const enum frame_class frame_class = flags & FRAGMENT_EXPRESS ? CLASS_EXPRESS : CLASS_BULK;
	struct partial_frame *partial = find_partial(reassembly, reader->origin.sci, frame_class);

	count(reassembly, IN_EXPRESS_FRAGMENTS + frame_class, 1);
	if (flags & FRAGMENT_INITIAL) {
		if (partial)
			discard(reassembly, frame_class, partial);
		partial = begin_partial(reassembly, frame_class);
	}

	const bool fits = partial && (flags & FRAGMENT_INITIAL ||
				      continues(partial, &reader->origin, sequence));
	const uint32_t length = fits ? partial->length + bytes : 0;

	if (!fits || length > reader->longest_frame ||
	    (flags & FRAGMENT_FINAL && length < ETHERNET_HEADER_BYTES)) {
		count(reassembly, IN_OVERSIZED, length > reader->longest_frame);
		discard(reassembly, frame_class, partial);
		return (struct user_frame){0};
	}

	uint8_t *frame = reassembly->frames[partial - reassembly->slots];

	memcpy(frame + partial->length, fields + FRAGMENT_FIELDS_BYTES, bytes);
	partial->length = length;
	partial->sequence = sequence;
	partial->origin = reader->origin;
	if (!(flags & FRAGMENT_FINAL))
		return (struct user_frame){0};
	release(reassembly, partial);
	return (struct user_frame){frame, length};
}

struct mppdu_reader mppdu_open(const uint8_t *mppdu, uint32_t length, struct mppdu_origin origin,
			       uint32_t mtu)
{
	return (struct mppdu_reader){
		.next = mppdu + ETHERNET_HEADER_BYTES,
		.left = length - ETHERNET_HEADER_BYTES,
		.pad_bytes = length,
		.longest_frame = MIN(mtu + USER_FRAME_OVERHEAD, MAX_USER_FRAME_BYTES),
		.origin = origin,
	};
}

static bool is_well_formed(enum component_type type, uint32_t length, uint32_t left)
{
	/* 802.1AEdk 19.9: only a pad may claim more than is left, and then ends with the MPPDU. */
	if (length > left)
		return type == COMPONENT_PAD;
	if (type == COMPONENT_FRAME)
		return length >= ETHERNET_HEADER_BYTES;
	return type != COMPONENT_FRAGMENT || length >= FRAGMENT_FIELDS_BYTES;
}

static struct user_frame take_component(struct mppdu_reader *reader, struct reassembly *reassembly,
					enum component_type type, uint32_t length)
{
	const uint8_t *body = reader->next + COMPONENT_HEADER_BYTES;
	const uint32_t step = MIN(COMPONENT_HEADER_BYTES + length, reader->left);

	reader->next += step;
	reader->left -= step;
	if (type == COMPONENT_FRAME) {
		reader->pad_bytes -= length;
		count(reassembly, IN_ENCAPSULATED_FRAMES, 1);
		return (struct user_frame){body, length};
	}
	if (type == COMPONENT_FRAGMENT && !(body[0] & FRAGMENT_RESERVED)) {
		reader->pad_bytes -= length - FRAGMENT_FIELDS_BYTES;
		return take_fragment(reader, reassembly, body, length - FRAGMENT_FIELDS_BYTES);
	}
	count(reassembly, IN_UNKNOWN_COMPONENTS, type != COMPONENT_PAD);
	return (struct user_frame){0};
}

/* What came before a malformed component stands, and the rest of the MPPDU is dropped. */
static struct user_frame finish(struct mppdu_reader *reader, struct reassembly *reassembly,
				bool malformed)
{
	count(reassembly, IN_MPPDUS, 1);
	count(reassembly, IN_ERRORED_MPPDUS, malformed);
	count(reassembly, IN_PAD_OCTETS, reader->pad_bytes);
	*reader = (struct mppdu_reader){0};
	return (struct user_frame){0};
}

struct user_frame mppdu_next_frame(struct mppdu_reader *reader, struct reassembly *reassembly)
{
	if (!reader->next)
		return (struct user_frame){0};
	while (reader->left >= COMPONENT_HEADER_BYTES) {
		const unsigned int header = load_be16(reader->next);
		const enum component_type type = header >> COMPONENT_LENGTH_BITS;
		const uint32_t length = header % (1 << COMPONENT_LENGTH_BITS);

		if (header == 0)
			return finish(reader, reassembly, false);
		if (!is_well_formed(type, length, reader->left - COMPONENT_HEADER_BYTES))
			return finish(reader, reassembly, true);

		const struct user_frame frame = take_component(reader, reassembly, type, length);

		if (frame.data) {
			count(reassembly, IN_USER_FRAMES, 1);
			count(reassembly, IN_USER_OCTETS, frame.length);
			return frame;
		}
	}
	/* A single zero is a pad too. */
	return finish(reader, reassembly, reader->left == 1 && reader->next[0] != 0);
}
