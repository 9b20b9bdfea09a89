/* One link: what the workers are told of it, and what is learnt from them. */
#include <sys/eventfd.h>

#include "src/dataplane/burst.h"
#include "src/dataplane/internal.h"
#include "src/dataplane/offload.h"

enum {
	/* Network control, so that a congested carrier drops data before key agreement. */
	MKPDU_PRIORITY = 7 << 5,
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
}

bool dataplane_link_is_idle(const struct link_handle *link)
{
	return link->outbound.parked == 0 && link->inbound.parked == 0;
}

static bool try_free_link(struct retired *retired)
{
	struct link_handle *link = (struct link_handle *)retired;

	if (!dataplane_link_is_idle(link) || link->announced)
		return false;
	mkpdu_queue_clear(&link->mkpdus);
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

	outbound->entry = inbound->exit = ports->clear;
	outbound->exit = inbound->entry = ports->secure;
	outbound->egress = &ports->secure_port->egress;
	inbound->egress = &ports->clear_port->egress;
	inbound->clear_links = &ports->clear_port->ingress.classifier;
}

void dataplane_close_at(struct link_handle *link, uint64_t outbound_ms, uint64_t inbound_ms)
{
	link->outbound.closes_ms = outbound_ms;
	link->inbound.closes_ms = inbound_ms;
}

static void copy_counters(struct macsec_counters *copy, const struct macsec_counters *live)
{
	for (size_t verdict = 0; verdict < MACSEC_VERDICT_LIMIT; verdict++) {
		copy->frames[verdict] = shared_read(&live->frames[verdict]);
		copy->user_bytes[verdict] = shared_read(&live->user_bytes[verdict]);
	}
	copy->in_octets_validated = shared_read(&live->in_octets_validated);
	copy->in_octets_decrypted = shared_read(&live->in_octets_decrypted);
}

void dataplane_counters(const struct link_handle *link, struct macsec_counters *outbound,
			struct macsec_counters *inbound)
{
	copy_counters(outbound, &link->outbound.counters);
	copy_counters(inbound, &link->inbound.counters);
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

size_t dataplane_take_mkpdu(struct link_handle *link, uint8_t frame[DATAPLANE_MAX_MKPDU_BYTES])
{
	return mkpdu_queue_take(&link->mkpdus, frame);
}

bool dataplane_send_mkpdu(struct link_handle *link, const uint8_t *frame, size_t length)
{
	const struct vlan_priorities priorities = {MKPDU_PRIORITY, MKPDU_PRIORITY};
	uint8_t buffer[MKPDU_QUEUE_FRAME_BYTES];
	struct macsec_frame tagged = {buffer + OUTER_HEADER_MAX_BYTES, .length = length};

	if (length < ETHERNET_HEADER_BYTES || length > DATAPLANE_MAX_MKPDU_BYTES)
		return false;
	memcpy(tagged.data, frame, length);
	outer_header_insert(&tagged, &link->outbound.exit, priorities);
	frame_pad(&tagged, MIN_FRAME_BYTES);
	if (!egress_queue_mkpdu(link->outbound.egress, tagged.data, tagged.length))
		return false;
	eventfd_write(link->dataplane->wake_fd, 1);
	return true;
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
