#include "src/dataplane/classify.h"

#include <stdlib.h>

#include "src/common/bytes.h"

enum {
	TPID_CUSTOMER = 0x8100,
	TPID_SERVICE = 0x88a8,
	VLAN_ID_MASK = 0x0fff,
	PRIORITY_MASK = 0xf0, /* In the first byte after the TPID. */
};

static uint32_t key_of(unsigned int count, unsigned int outer, unsigned int inner)
{
	return count << 24 | outer << 12 | inner;
}

void classifier_add(struct classifier *classifier, const struct attachment_config *tags,
		    struct path *path)
{
	const unsigned int count = tags->vlan_count;

	classifier->link_count++;
	if (count == 0)
		classifier->untagged = path;
	else
		classifier->tagged[classifier->tagged_count++] = (struct classifier_entry){
			key_of(count, tags->vlans[0], tags->vlans[count - 1]), path};
}

static int compare_keys(const void *left, const void *right)
{
	const struct classifier_entry *one = left, *other = right;

	return (one->key > other->key) - (one->key < other->key);
}

void classifier_seal(struct classifier *classifier)
{
	qsort(classifier->tagged, classifier->tagged_count, sizeof(*classifier->tagged),
	      compare_keys);
}

static struct path *look_up(const struct classifier *classifier, uint32_t key)
{
	const struct classifier_entry *entry =
		bsearch(&(struct classifier_entry){.key = key}, classifier->tagged,
			classifier->tagged_count, sizeof(*entry), compare_keys);

	return entry ? entry->path : NULL;
}

/* The TPID of a frame's tag at @p index, or 0 if no whole tag and EtherType are there. */
static unsigned int tpid_at(const uint8_t *frame, uint32_t length, unsigned int index)
{
	if (length < ETHERNET_HEADER_BYTES + (index + 1) * VLAN_TAG_BYTES)
		return 0;

	unsigned int tpid = load_be16(frame + ADDRESSES_BYTES + index * VLAN_TAG_BYTES);

	return tpid == TPID_CUSTOMER || tpid == TPID_SERVICE ? tpid : 0;
}

static unsigned int id_at(const uint8_t *frame, unsigned int index)
{
	return load_be16(frame + ETHERNET_HEADER_BYTES + index * VLAN_TAG_BYTES) & VLAN_ID_MASK;
}

struct path *classify(const struct classifier *classifier, const uint8_t *frame, uint32_t length)
{
	unsigned int outer = tpid_at(frame, length, 0);
	struct path *path = NULL;

	/* Carriers stack tags under either TPID. */
	if (outer && tpid_at(frame, length, 1) == TPID_CUSTOMER)
		path = look_up(classifier, key_of(2, id_at(frame, 0), id_at(frame, 1)));
	if (!path && outer == TPID_CUSTOMER)
		path = look_up(classifier, key_of(1, id_at(frame, 0), id_at(frame, 0)));
	return path ? path : classifier->untagged;
}

/* A tag with id 0 holds only a priority (802.1Q 9.6), and some hosts look behind it for another. */
bool classify_as_another(const struct classifier *classifier, const struct path *own,
			 const struct macsec_frame *frame)
{
	uint8_t header[ETHERNET_HEADER_BYTES + OUTER_HEADER_MAX_BYTES] = {0};
	unsigned int tags = 0, seen = 0;

	for (; tags < CONFIG_MAX_VLANS && tpid_at(frame->data, frame->length, seen); seen++)
		if (id_at(frame->data, seen) != 0)
			memcpy(header + ADDRESSES_BYTES + tags++ * VLAN_TAG_BYTES,
			       frame->data + ADDRESSES_BYTES + seen * VLAN_TAG_BYTES,
			       VLAN_TAG_BYTES);
	return classify(classifier, frame->data, frame->length) != own ||
	       (seen > tags && classify(classifier, header, sizeof(header)) != own);
}

struct vlan_priorities outer_header_strip(struct macsec_frame *frame,
					  const struct attachment_config *tags)
{
	const unsigned int count = tags->vlan_count;
	const uint8_t *controls = frame->data + ETHERNET_HEADER_BYTES;
	struct vlan_priorities priorities = {
		.outer = controls[0] & PRIORITY_MASK,
		.inner = controls[(count - 1) * VLAN_TAG_BYTES] & PRIORITY_MASK,
	};

	move_addresses(frame->data + count * VLAN_TAG_BYTES, frame->data);
	frame->data += count * VLAN_TAG_BYTES;
	frame->length -= count * VLAN_TAG_BYTES;
	return priorities;
}

static void insert_tag(struct macsec_frame *frame, uint32_t tpid, uint32_t priority, uint32_t id)
{
	uint32_t tag = htobe32(tpid << 16 | priority << 8 | id);

	move_addresses(frame->data - VLAN_TAG_BYTES, frame->data);
	frame->data -= VLAN_TAG_BYTES;
	frame->length += VLAN_TAG_BYTES;
	memcpy(frame->data + ADDRESSES_BYTES, &tag, sizeof(tag));
}

void outer_header_insert(struct macsec_frame *frame, const struct attachment_config *tags,
			 struct vlan_priorities priorities)
{
	if (tags->vlan_count > 0)
		insert_tag(frame, TPID_CUSTOMER, priorities.inner,
			   tags->vlans[tags->vlan_count - 1]);
	if (tags->vlan_count > 1)
		insert_tag(frame, TPID_SERVICE, priorities.outer, tags->vlans[0]);
}

uint32_t outer_header_room(const struct attachment_config *tags, const struct port_status *port)
{
	/* A kernel interface allows one 802.1Q tag beyond its MTU, but no 802.1ad tag. */
	const uint32_t longest =
		port->max_frame_bytes + (tags->vlan_count == 1 ? port->dot1q_bytes : 0);
	const uint32_t header = tags->vlan_count * VLAN_TAG_BYTES;

	return longest > header ? longest - header : 0;
}

unsigned int vlan_count_tags(const struct macsec_frame *frame)
{
	unsigned int count = 0;

	while (tpid_at(frame->data, frame->length, count))
		count++;
	return count;
}
