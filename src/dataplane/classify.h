/*
 * The outer header: the VLAN tags by which links share a port. They are outside the ICV. This is
 * the one place that maps a frame to its link, that writes the header, and that knows its size.
 */
#ifndef MACSECD_DATAPLANE_CLASSIFY_H
#define MACSECD_DATAPLANE_CLASSIFY_H

#include "src/common/ethernet.h"
#include "src/config/config.h"
#include "src/dataplane/port_control.h"

enum {
	OUTER_HEADER_MAX_BYTES = CONFIG_MAX_VLANS * VLAN_TAG_BYTES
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
	bool one_exit;         /**< All of its links leave by the same port. */
	struct path *untagged; /**< A link without `vlan` takes whatever the others leave. */
	size_t tagged_count;
	struct classifier_entry *tagged; /**< The caller gives it room for each link. */
};

/** The priority and drop-eligible bits of a frame's outermost and innermost tag. */
struct vlan_priorities {
	uint8_t outer;
	uint8_t inner;
};

void classifier_add(struct classifier *classifier, const struct attachment_config *tags,
		    struct path *path);

void classifier_seal(struct classifier *classifier);

/** The path whose tags match the most of the frame's, or NULL. */
struct path *classify(const struct classifier *classifier, const uint8_t *frame, uint32_t length);

/** Whether the LAN could take a frame that is tagged for @p own as that of another path. */
bool classify_as_another(const struct classifier *classifier, const struct path *own,
			 const struct macsec_frame *frame);

/** Takes the header off a frame that was classified by it. There must be at least one tag. */
struct vlan_priorities outer_header_strip(struct macsec_frame *frame,
					  const struct attachment_config *tags);

/** Puts the configured tags on: one as 802.1Q, two as 802.1ad around 802.1Q. */
void outer_header_insert(struct macsec_frame *frame, const struct attachment_config *tags,
			 struct vlan_priorities priorities);

/** The longest frame that @p port carries inside this header. */
uint32_t outer_header_room(const struct attachment_config *tags, const struct port_status *port);

/** How many tags, of either kind, follow the addresses. */
unsigned int vlan_count_tags(const struct macsec_frame *frame);

#endif
