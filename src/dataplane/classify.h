/*
 * The outer header: the VLAN tags, or the envelope with its VNI, by which links share a port. It is
 * outside the ICV. This is the one place that maps a frame to its link, that writes the header, and
 * that knows its size.
 */
#ifndef MACSECD_DATAPLANE_CLASSIFY_H
#define MACSECD_DATAPLANE_CLASSIFY_H

#include "src/common/bytes.h"
#include "src/common/ethernet.h"
#include "src/config/config.h"
#include "src/dataplane/envelope.h"
#include "src/dataplane/port_control.h"

enum {
	OUTER_HEADER_MAX_BYTES = sizeof(struct envelope),
	TPID_CUSTOMER = 0x8100,
	TPID_SERVICE = 0x88a8,
};

struct path;

struct classifier_entry {
	uint32_t key;
	struct path *path;
};

/** The links of one port. Zero it, add each link, and seal it; from then on it never changes. */
struct classifier {
	uint64_t serial; /**< Differs from that of the port's classifiers before it. */
	size_t link_count;
	bool one_exit; /**< All of its links leave by the same port. */
	bool secure;
	bool by_vni;
	struct path *untagged; /**< A link without `vlan` takes whatever the others leave. */
	size_t tagged_count;
	/** The caller gives it room for each link, and one more for the untagged. */
	struct classifier_entry *tagged;
	/** A hash table of places in that, plus 1. The caller gives it classifier_slots() zeros. */
	uint16_t *slots;
	unsigned int shift;
};

/** The priority and drop-eligible bits of a frame's outermost and innermost tag. */
struct vlan_priorities {
	uint8_t outer;
	uint8_t inner;
};

/** From 0 to 7. */
static inline unsigned int vlan_priority(struct vlan_priorities priorities)
{
	return priorities.outer >> 5;
}

/**
 * For MKPDUs and probes, so that a congested carrier drops data first. In IP, network control is
 * class selector 6, and networks may drop 7 (RFC 4594 3.1).
 */
static inline struct vlan_priorities
network_control_priorities(const struct attachment_config *exit)
{
	const uint8_t priority = (exit->tunnel ? 6 : 7) << 5;

	return (struct vlan_priorities){priority, priority};
}

static inline bool has_outer_header(const struct attachment_config *tags)
{
	return tags->vlan_count > 0 || tags->tunnel;
}

void classifier_add(struct classifier *classifier, const struct attachment_config *tags,
		    struct path *path);

/** A power of two, and so many that a search seldom takes a second step. */
static inline size_t classifier_slots(size_t links)
{
	return (size_t)8 << (63 - __builtin_clzll(links | 1));
}

void classifier_seal(struct classifier *classifier);

/**
 * The place in `tagged` of the link whose tags match the most of the frame's. If none does, it is
 * tagged_count, where the path is the untagged one or NULL.
 */
unsigned int classify(const struct classifier *classifier, const uint8_t *frame, uint32_t length);

/** The path at that place. */
static inline struct path *classify_path(const struct classifier *classifier, const uint8_t *frame,
					 uint32_t length)
{
	return classifier->tagged[classify(classifier, frame, length)].path;
}

static inline bool is_tpid(unsigned int type)
{
	return type == TPID_CUSTOMER || type == TPID_SERVICE;
}

/** Whether the frame has a tag behind its first @p count. */
static inline bool vlan_has_more_tags(const struct macsec_frame *frame, unsigned int count)
{
	return is_tpid(load_be16(frame->data + ADDRESSES_BYTES + count * VLAN_TAG_BYTES));
}

/** Whether the LAN could take a frame that is tagged for @p own as that of another path. */
bool classify_as_another(const struct classifier *classifier, const struct path *own,
			 const struct macsec_frame *frame);

/** Takes the header off frames that were classified by it, and keeps their priorities. */
void outer_headers_strip(struct macsec_frame *frames, struct vlan_priorities *priorities,
			 unsigned int count, const struct attachment_config *tags);

/** Puts the header on. Only an envelope needs @p route. */
void outer_headers_insert(struct macsec_frame *frames, const struct vlan_priorities *priorities,
			  unsigned int count, const struct attachment_config *tags,
			  const struct udp_route *route);

/**
 * The longest frame that @p port carries inside this header. @p carrier_mtu is 0 by default, and is
 * all that counts on a udp port, for which @p port may be NULL.
 */
uint32_t outer_header_room(const struct attachment_config *tags, const struct port_status *port,
			   uint32_t carrier_mtu);

/** The other way round: the least carrier_mtu that carries a frame of @p length in this header. */
uint32_t outer_header_mtu(const struct attachment_config *tags, uint32_t length);

/** What a frame takes of the medium beyond its own length, with preamble, gap and FCS. */
uint32_t outer_header_wire_bytes(const struct attachment_config *tags);

/** The priority of the frame's own outermost tag, or 0 if it has none. */
struct vlan_priorities vlan_own_priorities(const struct macsec_frame *frame);

/** Whether the frame starts with a tag of id 0, which holds only a priority (802.1Q 9.6). */
bool vlan_has_priority_tag(const uint8_t *frame, uint32_t length);

/** Takes off the frame's first @p count tags. */
void vlan_strip_tags(struct macsec_frame *frame, unsigned int count);

/** How many tags, of either kind, follow the addresses. */
unsigned int vlan_count_tags(const struct macsec_frame *frame);

#endif
