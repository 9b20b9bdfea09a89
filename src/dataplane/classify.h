/* The VLAN tags by which links share a port. They are outside the ICV. */
#ifndef MACSECD_DATAPLANE_CLASSIFY_H
#define MACSECD_DATAPLANE_CLASSIFY_H

#include "src/common/ethernet.h"
#include "src/config/config.h"

struct path;

/** From a frame's tags to the path that takes it. Zero it to begin. */
struct vlan_map {
	struct path *untagged; /**< A link without `vlan` takes whatever the others leave. */
	size_t count;
	struct vlan_entry *entries;
};

/** The priority and drop-eligible bits of a frame's outermost and innermost tag. */
struct vlan_priorities {
	uint8_t outer;
	uint8_t inner;
};

/** @return false if memory is short. */
bool vlan_map_add(struct vlan_map *map, const struct attachment_config *tags, struct path *path);

void vlan_map_clear(struct vlan_map *map);

/** The path whose tags match the most of the frame's, or NULL. */
struct path *vlan_map_find(const struct vlan_map *map, const uint8_t *frame, uint32_t length);

/** Whether the LAN could take a frame that is tagged for @p own as that of another path. */
bool vlan_is_anothers(const struct vlan_map *map, const struct path *own,
		      const struct macsec_frame *frame);

/** Takes @p count tags, at least one, off a frame that has them. */
struct vlan_priorities vlan_strip(struct macsec_frame *frame, unsigned int count);

/** Puts the configured tags on: one as 802.1Q, two as 802.1ad around 802.1Q. */
void vlan_insert(struct macsec_frame *frame, const struct attachment_config *tags,
		 struct vlan_priorities priorities);

/** How many tags, of either kind, follow the addresses. */
unsigned int vlan_count_tags(const struct macsec_frame *frame);

#endif
