#include "src/dataplane/classify.h"

#include <net/ethernet.h>
#include <sys/param.h>
#include <sys/socket.h>

enum {
	VLAN_ID_MASK = 0x0fff,
	/* In the first byte after the TPID. IP has its class selector in the same bits. */
	PRIORITY_MASK = 0xe0,
	DROP_ELIGIBLE_MASK = 0x10,

	IPV4_HEADER_BYTES = 20,
	IPV6_HEADER_BYTES = 40,
	UDP_HEADER_BYTES = 8,
};

/* Two tags match under either TPID, since carriers stack them both ways. */
static uint32_t key_of_tags(unsigned int outer, unsigned int inner)
{
	return 1U << 31 | outer << 12 | inner;
}

static uint32_t key_of_tag(unsigned int tpid, unsigned int id)
{
	return tpid << 12 | id;
}

static unsigned int outer_tpid(const struct attachment_config *tags)
{
	return tags->service_tag ? TPID_SERVICE : TPID_CUSTOMER;
}

void classifier_add(struct classifier *classifier, const struct attachment_config *tags,
		    struct path *path)
{
	const uint32_t key = tags->tunnel            ? tags->vni
			     : tags->vlan_count == 2 ? key_of_tags(tags->vlans[0], tags->vlans[1])
						     : key_of_tag(outer_tpid(tags), tags->vlans[0]);

	classifier->link_count++;
	classifier->by_vni = tags->tunnel;
	if (has_outer_header(tags))
		classifier->tagged[classifier->tagged_count++] =
			(struct classifier_entry){key, path};
	else
		classifier->untagged = path;
}

/* The slot that holds @p key, or else the empty one where it would go. */
static inline uint16_t *slot_for(const struct classifier *classifier, uint32_t key)
{
	/* Only configured keys are stored, so no sender can choose the collisions. */
	uint32_t slot = key * UINT32_C(0x9e3779b1) >> classifier->shift;

	while (classifier->slots[slot] &&
	       classifier->tagged[classifier->slots[slot] - 1].key != key)
		slot = (slot + 1) & UINT32_MAX >> classifier->shift;
	return &classifier->slots[slot];
}

void classifier_seal(struct classifier *classifier)
{
	classifier->tagged[classifier->tagged_count].path = classifier->untagged;
	classifier->shift = 32 - __builtin_ctzll(classifier_slots(classifier->link_count));
	for (size_t i = 0; i < classifier->tagged_count; i++)
		*slot_for(classifier, classifier->tagged[i].key) = i + 1;
}

static inline unsigned int look_up(const struct classifier *classifier, uint32_t key)
{
	const unsigned int found = *slot_for(classifier, key);

	return found ? found - 1 : classifier->tagged_count;
}

/* The TPID of a frame's tag at @p index, or 0 if no whole tag and EtherType are there. */
static unsigned int tpid_at(const uint8_t *frame, uint32_t length, unsigned int index)
{
	if (length < ETHERNET_HEADER_BYTES + (index + 1) * VLAN_TAG_BYTES)
		return 0;

	unsigned int tpid = load_be16(frame + ADDRESSES_BYTES + index * VLAN_TAG_BYTES);

	return is_tpid(tpid) ? tpid : 0;
}

static unsigned int id_at(const uint8_t *frame, unsigned int index)
{
	return load_be16(frame + ETHERNET_HEADER_BYTES + index * VLAN_TAG_BYTES) & VLAN_ID_MASK;
}

bool vlan_has_priority_tag(const uint8_t *frame, uint32_t length)
{
	return tpid_at(frame, length, 0) && id_at(frame, 0) == 0;
}

/* RFC 7348 section 5: the I flag must be set, and the reserved bits are ignored. */
static unsigned int classify_datagram(const struct classifier *classifier, const uint8_t *data,
				      uint32_t length)
{
	const uint8_t *vxlan = data + offsetof(struct envelope, vxlan);

	if (length < sizeof(struct envelope) || !(vxlan[0] & VXLAN_HAS_VNI))
		return classifier->tagged_count;
	return look_up(classifier, load_be32(vxlan + VXLAN_VNI_AT) >> 8);
}

unsigned int classify(const struct classifier *classifier, const uint8_t *frame, uint32_t length)
{
	if (classifier->by_vni)
		return classify_datagram(classifier, frame, length);

	/* A carrier may put a priority tag in front of ours. */
	const unsigned int first = classifier->secure && vlan_has_priority_tag(frame, length);
	const unsigned int outer = tpid_at(frame, length, first), none = classifier->tagged_count;
	unsigned int found = none;

	if (outer && tpid_at(frame, length, first + 1) == TPID_CUSTOMER)
		found = look_up(classifier,
				key_of_tags(id_at(frame, first), id_at(frame, first + 1)));
	if (found == none && outer)
		found = look_up(classifier, key_of_tag(outer, id_at(frame, first)));
	return found;
}

/* Some hosts look behind a priority tag for another. */
bool classify_as_another(const struct classifier *classifier, const struct path *own,
			 const struct macsec_frame *frame)
{
	uint8_t header[ETHERNET_HEADER_BYTES + CONFIG_MAX_VLANS * VLAN_TAG_BYTES] = {0};
	unsigned int tags = 0, seen = 0;

	for (; tags < CONFIG_MAX_VLANS && tpid_at(frame->data, frame->length, seen); seen++)
		if (id_at(frame->data, seen) != 0)
			memcpy(header + ADDRESSES_BYTES + tags++ * VLAN_TAG_BYTES,
			       frame->data + ADDRESSES_BYTES + seen * VLAN_TAG_BYTES,
			       VLAN_TAG_BYTES);
	return classify_path(classifier, frame->data, frame->length) != own ||
	       (seen > tags && classify_path(classifier, header, sizeof(header)) != own);
}

void vlan_strip_tags(struct macsec_frame *frame, unsigned int count)
{
	const uint8_t *tagged = frame->data;
	uint8_t *data = frame->data += count * VLAN_TAG_BYTES;

	frame->length -= count * VLAN_TAG_BYTES;
	move_addresses(data, tagged);
}

static struct vlan_priorities strip_envelope(struct macsec_frame *frame)
{
	struct envelope envelope;

	memcpy(&envelope, frame->data, sizeof(envelope));
	frame->data += sizeof(envelope);
	frame->length -= sizeof(envelope);
	return (struct vlan_priorities){envelope.traffic_class & PRIORITY_MASK,
					envelope.traffic_class & PRIORITY_MASK};
}

static inline struct vlan_priorities strip_own_tags(struct macsec_frame *frame, unsigned int count)
{
	/* No link has the id 0, so such a tag is the one that classify() passed over. */
	const unsigned int first = id_at(frame->data, 0) == 0, end = first + count;
	const uint8_t *controls = frame->data + ETHERNET_HEADER_BYTES;
	const unsigned int mask = PRIORITY_MASK | DROP_ELIGIBLE_MASK;
	const struct vlan_priorities priorities = {
		.outer = controls[first * VLAN_TAG_BYTES] & mask,
		.inner = controls[(end - 1) * VLAN_TAG_BYTES] & mask,
	};

	vlan_strip_tags(frame, end);
	return priorities;
}

void outer_headers_strip(struct macsec_frame *frames, struct vlan_priorities *priorities,
			 unsigned int count, const struct attachment_config *tags)
{
	const unsigned int vlan_count = tags->vlan_count;

	for (unsigned int i = 0; vlan_count == 0 && i < count; i++)
		priorities[i] = strip_envelope(&frames[i]);
	for (unsigned int i = 0; vlan_count > 0 && i < count; i++)
		priorities[i] = strip_own_tags(&frames[i], vlan_count);
}

struct vlan_priorities vlan_own_priorities(const struct macsec_frame *frame)
{
	const uint8_t priority = tpid_at(frame->data, frame->length, 0)
					 ? frame->data[ETHERNET_HEADER_BYTES] & PRIORITY_MASK
					 : 0;

	return (struct vlan_priorities){priority, priority};
}

/* @p tag is all four bytes of it. */
static inline void insert_tag(struct macsec_frame *frame, uint32_t tag)
{
	uint8_t *data = frame->data -= VLAN_TAG_BYTES;

	frame->length += VLAN_TAG_BYTES;
	move_addresses(data, data + VLAN_TAG_BYTES);
	store_be32(data + ADDRESSES_BYTES, tag);
}

static void insert_envelope(struct macsec_frame *frame, uint32_t vni, uint32_t priority,
			    const struct udp_route *route)
{
	struct envelope envelope = {*route, priority & PRIORITY_MASK, {VXLAN_HAS_VNI}};

	store_be32(envelope.vxlan + VXLAN_VNI_AT, vni << 8);
	frame->data -= sizeof(envelope);
	frame->length += sizeof(envelope);
	memcpy(frame->data, &envelope, sizeof(envelope));
}

void outer_headers_insert(struct macsec_frame *frames, const struct vlan_priorities *priorities,
			  unsigned int count, const struct attachment_config *tags,
			  const struct udp_route *route)
{
	const unsigned int vlan_count = tags->vlan_count;
	const uint32_t outer = outer_tpid(tags) << 16 | tags->vlans[0];
	const uint32_t inner = (uint32_t)TPID_CUSTOMER << 16 | tags->vlans[1];
	const bool is_carriers = vlan_count == 2 || tags->service_tag;

	for (unsigned int i = 0; vlan_count == 2 && i < count; i++)
		insert_tag(&frames[i], inner | priorities[i].inner << 8);
	for (unsigned int i = 0; vlan_count > 0 && i < count; i++)
		insert_tag(&frames[i],
			   outer | (is_carriers ? priorities[i].outer : priorities[i].inner) << 8);
	for (unsigned int i = 0; vlan_count == 0 && tags->tunnel && i < count; i++)
		insert_envelope(&frames[i], tags->vni, priorities[i].outer, route);
}

static uint32_t tunnel_bytes(const struct attachment_config *tags)
{
	return (tags->tunnel == AF_INET6 ? IPV6_HEADER_BYTES : IPV4_HEADER_BYTES) +
	       UDP_HEADER_BYTES + VXLAN_HEADER_BYTES;
}

uint32_t outer_header_room(const struct attachment_config *tags, const struct port_status *port,
			   uint32_t carrier_mtu)
{
	if (tags->tunnel)
		return (carrier_mtu ?: ETH_DATA_LEN) - tunnel_bytes(tags);

	/* A kernel interface allows one 802.1Q tag beyond its MTU, but no 802.1ad tag. */
	const bool starts_with_dot1q = tags->vlan_count > 0 && !tags->service_tag;
	const uint32_t header = tags->vlan_count * VLAN_TAG_BYTES;
	uint32_t longest = port->max_frame_bytes + (starts_with_dot1q ? port->dot1q_bytes : 0);

	/* A carrier is taken to count likewise. */
	if (carrier_mtu)
		longest = MIN(longest, ETHERNET_HEADER_BYTES + carrier_mtu +
					       (starts_with_dot1q ? VLAN_TAG_BYTES : 0));
	return longest > header ? longest - header : 0;
}

uint32_t outer_header_mtu(const struct attachment_config *tags, uint32_t length)
{
	const struct port_status any_port = {.max_frame_bytes = UINT16_MAX};

	return length + ETH_DATA_LEN - outer_header_room(tags, &any_port, ETH_DATA_LEN);
}

uint32_t outer_header_wire_bytes(const struct attachment_config *tags)
{
	return PREAMBLE_GAP_AND_FCS_BYTES + tags->vlan_count * VLAN_TAG_BYTES +
	       (tags->tunnel ? ETHERNET_HEADER_BYTES + tunnel_bytes(tags) : 0);
}

unsigned int vlan_count_tags(const struct macsec_frame *frame)
{
	unsigned int count = 0;

	while (tpid_at(frame->data, frame->length, count))
		count++;
	return count;
}
