/* One link: what the workers are told of it, and what is learnt from them. */
#include <sys/eventfd.h>
#include <sys/mman.h>

#include <sodium.h>

#include "src/dataplane/burst.h"
#include "src/dataplane/internal.h"
#include "src/dataplane/offload.h"
#include "src/dataplane/shaper.h"
#include "src/dataplane/unpacker.h"

enum {
	/* Network control, so that a congested carrier drops data before key agreement. */
	MKPDU_PRIORITY = 7 << 5,
	/* In IP that is class selector 6, and networks may drop 7 (RFC 4594 3.1). */
	MKPDU_CLASS_SELECTOR = 6 << 5,
	/* Room beyond the links' needs, for riding out a flood. The links share it out. */
	SPARE_MKPDUS = 1023,
};

struct link_handle *dataplane_link_create(struct dataplane *dataplane, void *owner)
{
	struct link_handle *link = allocate_lines(sizeof(*link));

	if (!link || !(link->sample = calloc(1, sizeof(*link->sample)))) {
		free(link);
		return NULL;
	}
	link->dataplane = dataplane;
	link->arrivals = &dataplane->arrivals;
	link->owner = owner;
	link->outbound.link = link->inbound.link = link;
	dataplane_close_at(link, UINT64_MAX, UINT64_MAX);
	return link;
}

/* Megabytes of zeros, of which only the pages that get used take up memory. NULL on failure. */
static void *map_sparse(size_t bytes)
{
	void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (memory == MAP_FAILED)
		return NULL;
	madvise(memory, bytes, MADV_NOHUGEPAGE);
	return memory;
}

static bool add_shaper(struct path *path)
{
	struct shaper *shaper = map_sparse(sizeof(*shaper));

	/* So that no fragment from after a restart continues a frame from before it. */
	for (size_t i = 0; shaper && i < CLASS_COUNT; i++)
		shaper->packer.classes[i].sequence = randombytes_random();
	path->shaper = shaper;
	return shaper;
}

/* 802.1AEdk: the source is the address in our SCI. */
static void address_mppdus(struct link_policy *policy)
{
	uint8_t own[sizeof(uint64_t)], peer[sizeof(uint64_t)];
	struct rx_sc_view only = {.sci = UINT64_MAX}; /* Its address is broadcast. */

	if (secy_rx_sc_count(policy->secy) == 1)
		secy_next_rx_sc(policy->secy, &(size_t){0}, &only);
	store_be64(peer, only.sci);
	store_be64(own, secy_settings(policy->secy)->sci);
	memcpy(policy->mppdu_addresses,
	       policy->carrier.has_peer_address ? policy->carrier.peer_address : peer,
	       ADDRESS_BYTES);
	memcpy(policy->mppdu_addresses + SOURCE_AT, own, ADDRESS_BYTES);
}

bool dataplane_equip(struct link_handle *link, struct link_policy *policy,
		     const struct attachment_config *secure)
{
	const struct carrier_config *carrier = &policy->carrier;
	const bool needs_shaper = carrier->encapsulate || carrier->rate || secure->remote.family;

	address_mppdus(policy);
	if (needs_shaper && !link->outbound.shaper && !add_shaper(&link->outbound))
		return false;
	if (carrier->encapsulate && !link->inbound.unpacker)
		link->inbound.unpacker = map_sparse(sizeof(struct unpacker));
	return !carrier->encapsulate || link->inbound.unpacker;
}

static void summon_ingress(struct link_handle *link)
{
	link->outbound.ingress->summoned = true;
	eventfd_write(link->dataplane->wake_fd, 1);
}

void link_policy_free(struct link_policy *policy)
{
	if (!policy)
		return;
	offload_unload(policy);
	macsec_secy_destroy(policy->secy);
	free(policy);
}

static bool try_free_policy(struct retired *retired)
{
	struct link_policy *policy = (struct link_policy *)retired;

	if (policy->parked > 0 || offload_is_in_use(policy))
		return false;
	link_policy_free(policy);
	return true;
}

void dataplane_publish(struct link_handle *link, struct link_policy *policy)
{
	struct link_policy *old = link->latest;

	link->latest = policy;
	dataplane_pause(link, link->paused);
	if (old) {
		old->retired.try_free = try_free_policy;
		dataplane_retire(link->dataplane, &old->retired);
	}
}

void dataplane_pause(struct link_handle *link, bool paused)
{
	link->paused = paused;
	link->policy = paused ? NULL : link->latest;
	if (!paused && link->latest && link->latest->carrier.privacy == PRIVACY_CONSTANT)
		summon_ingress(link);
}

bool dataplane_link_is_idle(const struct link_handle *link)
{
	const struct shaper *shaper = link->outbound.shaper;

	return !(shaper && shaper->scheduled) && link->outbound.parked == 0 &&
	       link->inbound.parked == 0;
}

static bool try_free_link(struct retired *retired)
{
	struct link_handle *link = (struct link_handle *)retired;

	if (!dataplane_link_is_idle(link) || link->announced)
		return false;
	mkpdu_queue_clear(&link->mkpdus);
	if (link->outbound.shaper)
		munmap(link->outbound.shaper, sizeof(struct shaper));
	if (link->inbound.unpacker)
		munmap(link->inbound.unpacker, sizeof(struct unpacker));
	free(link->sample);
	free(link);
	return true;
}

void dataplane_link_retire(struct link_handle *link)
{
	dataplane_publish(link, NULL);
	link->owner = NULL;
	link->retired.try_free = try_free_link;
	dataplane_retire(link->dataplane, &link->retired);
}

void dataplane_connect(const struct link_ports *ports)
{
	struct path *outbound = &ports->link->outbound, *inbound = &ports->link->inbound;

	/* A peer that has called is still there if only the clear side changes. */
	if (outbound->egress != &ports->secure_port->egress ||
	    !waits_to_be_called(&outbound->exit) || !waits_to_be_called(&ports->secure) ||
	    outbound->exit.vni != ports->secure.vni)
		remote_move(&ports->link->remote,
			    &(struct udp_route){.peer = ports->secure.remote});
	outbound->entry = inbound->exit = ports->clear;
	outbound->exit = inbound->entry = ports->secure;
	outbound->egress = &ports->secure_port->egress;
	inbound->egress = &ports->clear_port->egress;
	outbound->ingress = &ports->clear_port->ingress;
	inbound->from_file = ports->secure_port->ingress.port->is_file;
	inbound->expects_mppdus = inbound->from_file || ports->secure.tunnel;
	inbound->clear_links = &ports->clear_port->ingress.classifier;
}

void dataplane_close_at(struct link_handle *link, uint64_t outbound_ms, uint64_t inbound_ms)
{
	link->outbound.closes_ms = outbound_ms;
	link->inbound.closes_ms = inbound_ms;
}

void dataplane_keep_alive(struct link_handle *link)
{
	link->outbound.shaper->keepalive_wanted = true;
	summon_ingress(link);
}

struct udp_route dataplane_remote(const struct link_handle *link)
{
	return remote_route(&link->remote);
}

void dataplane_move_remote(struct link_handle *link, const struct udp_route *route)
{
	remote_move(&link->remote, route);
}

void dataplane_forget_silent_remote(struct link_handle *link)
{
	remote_forget_if_silent(&link->remote, clock_ms());
}

const struct evidence *dataplane_evidence(const struct link_handle *link)
{
	return &link->evidence;
}

struct resync_sample *dataplane_resync_sample(struct link_handle *link)
{
	return link->sample;
}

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
	const uint8_t priority = exit->tunnel ? MKPDU_CLASS_SELECTOR : MKPDU_PRIORITY;
	const struct udp_route to = route ? *route : remote_route(&link->remote);
	struct shaper *shaper = link->outbound.shaper;
	uint8_t buffer[MKPDU_QUEUE_FRAME_BYTES];
	struct macsec_frame tagged = {buffer + OUTER_HEADER_MAX_BYTES, .length = length};

	if (length < ETHERNET_HEADER_BYTES || length > DATAPLANE_MAX_MKPDU_BYTES ||
	    to.peer.family != exit->tunnel)
		return false;
	memcpy(tagged.data, frame, length);
	outer_headers_insert(&tagged, &(struct vlan_priorities){priority, priority}, 1, exit, &to);
	frame_pad(&tagged, MIN_FRAME_BYTES);
	if (!egress_queue_mkpdu(link->outbound.egress, tagged.data, tagged.length))
		return false;
	/* It waits behind no data, and the data then waits for as long as it took. */
	if (shaper && link->latest && link->latest->carrier.rate)
		shaper->mkpdu_bytes += length + outer_header_wire_bytes(exit);
	eventfd_write(link->dataplane->wake_fd, 1);
	return true;
}

bool dataplane_has_mkpdus_to_send(const struct link_handle *link)
{
	return egress_has_mkpdus(link->outbound.egress);
}

int dataplane_mkpdu_fd(const struct dataplane *dataplane)
{
	return dataplane->arrivals.event_fd;
}

void dataplane_each_with_mkpdus(struct dataplane *dataplane, void (*take)(void *owner))
{
	eventfd_t ignored;

	eventfd_read(dataplane->arrivals.event_fd, &ignored);
	for (struct link_handle *link = atomic_exchange(&dataplane->arrivals.first, NULL); link;) {
		struct link_handle *next = link->next_announced;
		void *owner = link->owner;

		/* From here on a worker may list it again, or it may be freed if it is retired. */
		link->announced = false;
		if (owner)
			take(owner);
		link = next;
	}
}
