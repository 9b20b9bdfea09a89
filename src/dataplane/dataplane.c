/* What control tells the running workers, and what it learns from them. */
#include <sys/eventfd.h>

#include <rte_cycles.h>

#include "src/dataplane/internal.h"
#include "src/dataplane/mkpdu_ring.h"
#include "src/secy/sectag.h"

/* Network control, so that a congested carrier drops data before key agreement. */
enum {
	MKPDU_PRIORITY = 7 << 5
};

void dataplane_publish(struct dataplane *dataplane, size_t link, const struct link_policy *policy)
{
	dataplane->links[link].policy = policy;
}

void dataplane_close_at(struct dataplane *dataplane, size_t link, uint64_t outbound_ms,
			uint64_t inbound_ms)
{
	dataplane->links[link].outbound.closes_ms = outbound_ms;
	dataplane->links[link].inbound.closes_ms = inbound_ms;
}

void dataplane_grace_begin(struct dataplane *dataplane, struct dataplane_grace *grace)
{
	*grace = (struct dataplane_grace){.token = rte_rcu_qsbr_start(dataplane->shared.readers)};
}

/* A slot keeps its policy after the worker that pulled it has moved on, so it too must be gone. */
bool dataplane_grace_over(struct dataplane *dataplane, struct dataplane_grace *grace)
{
	struct shared_state *shared = &dataplane->shared;

	if (!grace->readers_left) {
		if (!rte_rcu_qsbr_check(shared->readers, grace->token, false))
			return false;
		for (size_t i = 0; i < shared->port_count; i++)
			shared->ingresses[i].grace_mark = shared->ingresses[i].pulled;
		grace->readers_left = true;
	}
	for (size_t i = 0; i < shared->port_count; i++)
		if (shared->ingresses[i].committed < shared->ingresses[i].grace_mark)
			return false;
	return true;
}

void dataplane_wipe_workers(struct dataplane *dataplane)
{
	dataplane->shared.retirements++;
}

void dataplane_expect_leases(struct dataplane *dataplane, bool expected)
{
	dataplane->shared.orders.leases_expected = expected;
}

bool dataplane_finished(const struct dataplane *dataplane)
{
	for (size_t i = 0; i < dataplane->shared.port_count; i++) {
		const struct ingress *ingress = &dataplane->shared.ingresses[i];

		if (!ingress->drained || ingress->committed != ingress->pulled)
			return false;
	}
	return true;
}

bool dataplane_workers_alive(struct dataplane *dataplane)
{
	bool alive = true;

	for (size_t i = 0; i < dataplane->worker_count; i++) {
		struct worker *worker = &dataplane->workers[i];
		uint64_t rounds = shared_read(&worker->rounds);

		alive &= rounds != worker->rounds_seen;
		worker->rounds_seen = rounds;
	}
	return alive;
}

void dataplane_refresh_port(struct dataplane *dataplane, size_t port, struct port_status *status)
{
	dataplane->ports[port]->driver->refresh(dataplane->ports[port], status);
	status->rx_no_link = shared_read(&dataplane->shared.ingresses[port].no_link);
	status->tx_errors += shared_read(&dataplane->shared.egresses[port].refused);
}

bool dataplane_set_port_link(struct dataplane *dataplane, size_t port, bool up)
{
	const struct port_driver *driver = dataplane->ports[port]->driver;

	return driver->set_link && driver->set_link(dataplane->ports[port], up);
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

void dataplane_counters(const struct dataplane *dataplane, size_t link,
			struct macsec_counters *outbound, struct macsec_counters *inbound)
{
	copy_counters(outbound, &dataplane->links[link].outbound.counters);
	copy_counters(inbound, &dataplane->links[link].inbound.counters);
}

const struct evidence *dataplane_evidence(const struct dataplane *dataplane, size_t link)
{
	return &dataplane->links[link].evidence;
}

struct resync_sample *dataplane_resync_sample(struct dataplane *dataplane, size_t link)
{
	return dataplane->links[link].sample;
}

double dataplane_busy_seconds(const struct dataplane *dataplane)
{
	uint64_t cycles = 0;

	for (size_t i = 0; i < dataplane->worker_count; i++)
		cycles += shared_read(&dataplane->workers[i].busy_cycles);
	return (double)cycles / (double)rte_get_tsc_hz();
}

int dataplane_mkpdu_fd(const struct dataplane *dataplane)
{
	return dataplane->mkpdu_fd;
}

size_t dataplane_take_mkpdu(struct dataplane *dataplane, size_t link,
			    uint8_t frame[DATAPLANE_MAX_MKPDU_BYTES])
{
	return mkpdu_ring_take(dataplane->links[link].mkpdus, frame);
}

bool dataplane_send_mkpdu(struct dataplane *dataplane, size_t link, const uint8_t *frame,
			  size_t length)
{
	const struct path *path = &dataplane->links[link].outbound;
	uint8_t buffer[MKPDU_RING_FRAME_BYTES];
	struct macsec_frame tagged = {buffer + CONFIG_MAX_VLANS * VLAN_TAG_BYTES, .length = length};

	if (length < ETHERNET_HEADER_BYTES || length > DATAPLANE_MAX_MKPDU_BYTES)
		return false;
	memcpy(tagged.data, frame, length);
	vlan_insert(&tagged, &path->exit, (struct vlan_priorities){MKPDU_PRIORITY, MKPDU_PRIORITY});
	frame_pad(&tagged, MIN_FRAME_BYTES);
	if (!port_fits(path->egress->port, tagged.data, tagged.length) ||
	    !mkpdu_ring_put(path->egress->mkpdus, tagged.data, tagged.length))
		return false;
	eventfd_write(dataplane->shared.wake_fd, 1);
	return true;
}
