/* MKPDUs, between the workers and key agreement. They travel beside the protected channel. */
#include <sys/eventfd.h>

#include "src/dataplane/burst.h"
#include "src/dataplane/capture.h"
#include "src/dataplane/internal.h"
#include "src/dataplane/shaper_state.h"

enum {
	/* Room beyond the links' needs, for riding out a flood. The links share it out. */
	SPARE_MKPDUS = 1023
};

bool dataplane_reserve_mkpdus(struct link_handle *link, unsigned int count)
{
	/* A new link is not among these yet, and thousands more may be coming with it. */
	const size_t links = link->latest ? link->dataplane->link_count : 0;

	return mkpdu_queue_reserve(&link->mkpdus, RTE_MAX(count, links ? SPARE_MKPDUS / links : 0));
}

size_t dataplane_take_mkpdu(struct link_handle *link, uint8_t frame[DATAPLANE_MAX_MKPDU_BYTES],
			    struct udp_route *sender)
{
	struct received_mkpdu mkpdu;
	const size_t bytes = mkpdu_queue_take(&link->mkpdus, (uint8_t *)&mkpdu);

	if (bytes == 0)
		return 0;
	*sender = mkpdu.sender;
	memcpy(frame, mkpdu.frame, bytes - sizeof(mkpdu.sender));
	return bytes - sizeof(mkpdu.sender);
}

bool dataplane_send_mkpdu(struct link_handle *link, const uint8_t *frame, size_t length,
			  const struct udp_route *route)
{
	const struct attachment_config *exit = &link->outbound.exit;
	const struct vlan_priorities priorities = network_control_priorities(exit);
	const struct udp_route to = route ? *route : remote_route(&link->remote);
	struct shaper *shaper = link->outbound.shaper;
	uint8_t buffer[MKPDU_QUEUE_FRAME_BYTES];
	struct macsec_frame tagged = {buffer + OUTER_HEADER_MAX_BYTES, .length = length};

	if (length < ETHERNET_HEADER_BYTES || length > DATAPLANE_MAX_MKPDU_BYTES ||
	    to.peer.family != exit->tunnel)
		return false;
	memcpy(tagged.data, frame, length);
	outer_headers_insert(&tagged, &priorities, 1, exit, &to);
	frame_pad(&tagged, MIN_FRAME_BYTES);
	if (!egress_queue_mkpdu(link->outbound.egress, tagged.data, tagged.length))
		return false;
	capture_mkpdu(&link->outbound, &tagged);
	/* It waits behind no data, and the data then waits for as long as it took. */
	if (shaper && link->latest && link->latest->carrier.rate)
		shaper->passing_bytes += length + outer_header_wire_bytes(exit);
	eventfd_write(link->dataplane->wake_fd, 1);
	return true;
}

bool dataplane_has_mkpdus_to_send(const struct link_handle *link)
{
	return egress_has_mkpdus(link->outbound.egress);
}

int dataplane_mkpdu_fd(const struct dataplane *dataplane)
{
	return dataplane->mkpdu_arrivals.event_fd;
}

void dataplane_announce(struct link_handle *link)
{
	arrivals_announce(&link->has_mkpdus);
}

void dataplane_each_with_mkpdus(struct dataplane *dataplane, void (*take)(void *owner))
{
	arrivals_take(&dataplane->mkpdu_arrivals, take);
}
