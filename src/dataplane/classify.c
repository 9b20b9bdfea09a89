#include "src/dataplane/classify.h"

#include <stdlib.h>

#include "src/secy/sectag.h"

enum {
	TPID_CUSTOMER = 0x8100,
	TPID_SERVICE = 0x88a8,
	VLAN_ID_MASK = 0x0fff,
	PRIORITY_MASK = 0xf0, /* In the first byte after the TPID. */
};

/* Sorted by key. */
struct vlan_entry {
	uint32_t key;
	struct path *path;
};

static uint32_t key_of(unsigned int count, unsigned int outer, unsigned int inner)
{
	return count << 24 | outer << 12 | inner;
}

/* The place of the first entry whose key is not below @p key. */
static size_t place_of(const struct vlan_map *map, uint32_t key)
{
	size_t low = 0, high = map->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (map->entries[middle].key < key)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool vlan_map_add(struct vlan_map *map, const struct attachment_config *tags, struct path *path)
{
	if (tags->vlan_count == 0) {
		map->untagged = path;
		return true;
	}

	uint32_t key = key_of(tags->vlan_count, tags->vlans[0], tags->vlans[tags->vlan_count - 1]);
	size_t place = place_of(map, key);
	struct vlan_entry *entries = reallocarray(map->entries, map->count + 1, sizeof(*entries));

	if (!entries)
		return false;
	memmove(&entries[place + 1], &entries[place], (map->count - place) * sizeof(*entries));
	entries[place] = (struct vlan_entry){key, path};
	map->entries = entries;
	map->count++;
	return true;
}

void vlan_map_clear(struct vlan_map *map)
{
	free(map->entries);
	*map = (struct vlan_map){0};
}

static struct path *look_up(const struct vlan_map *map, uint32_t key)
{
	size_t place = place_of(map, key);

	return place < map->count && map->entries[place].key == key ? map->entries[place].path
								    : NULL;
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

struct path *vlan_map_find(const struct vlan_map *map, const uint8_t *frame, uint32_t length)
{
	unsigned int outer = tpid_at(frame, length, 0);
	struct path *path = NULL;

	/* Carriers stack tags under either TPID. */
	if (outer && tpid_at(frame, length, 1) == TPID_CUSTOMER)
		path = look_up(map, key_of(2, id_at(frame, 0), id_at(frame, 1)));
	if (!path && outer == TPID_CUSTOMER)
		path = look_up(map, key_of(1, id_at(frame, 0), id_at(frame, 0)));
	return path ? path : map->untagged;
}

/* A tag with id 0 holds only a priority (802.1Q 9.6), and some hosts look behind it for another. */
bool vlan_is_anothers(const struct vlan_map *map, const struct path *own,
		      const struct macsec_frame *frame)
{
	uint8_t header[ETHERNET_HEADER_BYTES + CONFIG_MAX_VLANS * VLAN_TAG_BYTES] = {0};
	unsigned int tags = 0, seen = 0;

	for (; tags < CONFIG_MAX_VLANS && tpid_at(frame->data, frame->length, seen); seen++)
		if (id_at(frame->data, seen) != 0)
			memcpy(header + ADDRESSES_BYTES + tags++ * VLAN_TAG_BYTES,
			       frame->data + ADDRESSES_BYTES + seen * VLAN_TAG_BYTES,
			       VLAN_TAG_BYTES);
	return vlan_map_find(map, frame->data, frame->length) != own ||
	       (seen > tags && vlan_map_find(map, header, sizeof(header)) != own);
}

struct vlan_priorities vlan_strip(struct macsec_frame *frame, unsigned int count)
{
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

void vlan_insert(struct macsec_frame *frame, const struct attachment_config *tags,
		 struct vlan_priorities priorities)
{
	if (tags->vlan_count > 0)
		insert_tag(frame, TPID_CUSTOMER, priorities.inner,
			   tags->vlans[tags->vlan_count - 1]);
	if (tags->vlan_count > 1)
		insert_tag(frame, TPID_SERVICE, priorities.outer, tags->vlans[0]);
}

unsigned int vlan_count_tags(const struct macsec_frame *frame)
{
	unsigned int count = 0;

	while (tpid_at(frame->data, frame->length, count))
		count++;
	return count;
}
