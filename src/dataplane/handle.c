/* One link: what the workers are told of it, and what is learnt from them. */
#include <sys/eventfd.h>
#include <sys/mman.h>

#include <sodium.h>

#include "src/dataplane/burst.h"
#include "src/dataplane/internal.h"
#include "src/dataplane/offload.h"
#include "src/dataplane/probes.h"
#include "src/dataplane/shaper.h"
#include "src/dataplane/unpacker.h"

static void release(struct link_handle *link)
{
	mkpdu_queue_clear(&link->mkpdus);
	probe_queues_clear(&link->probes);
	if (link->outbound.shaper)
		munmap(link->outbound.shaper, sizeof(struct shaper));
	if (link->inbound.unpacker)
		munmap(link->inbound.unpacker, sizeof(struct unpacker));
	free(link->sample);
	free(link);
}

struct link_handle *dataplane_link_create(struct dataplane *dataplane, void *owner)
{
	struct link_handle *link = allocate_lines(sizeof(*link));

	if (!link)
		return NULL;
	if (!(link->sample = calloc(1, sizeof(*link->sample))) ||
	    !probe_queues_init(&link->probes)) {
		release(link);
		return NULL;
	}
	link->dataplane = dataplane;
	link->has_mkpdus = (struct announcement){&dataplane->mkpdu_arrivals, .owner = owner};
	link->has_probes = (struct announcement){.list = &dataplane->probe_arrivals};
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

	if (!dataplane_link_is_idle(link) || link->has_mkpdus.listed || link->has_probes.listed)
		return false;
	release(link);
	return true;
}

void dataplane_link_retire(struct link_handle *link)
{
	dataplane_publish(link, NULL);
	link->has_mkpdus.owner = link->has_probes.owner = NULL;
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
	inbound->ingress = &ports->secure_port->ingress;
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

const struct sightings *dataplane_sightings(const struct link_handle *link)
{
	return &link->sightings;
}

struct resync_sample *dataplane_resync_sample(struct link_handle *link)
{
	return link->sample;
}
