#include "src/link/health.h"

#include "src/common/clock.h"
#include "src/common/log.h"
#include "src/common/shared.h"

enum {
	OBSERVE_MS = 1000
};

static void read_counts(const struct link *link, struct reading *reading)
{
	dataplane_counters(link->handle, &reading->out, &reading->in);
	dataplane_privacy_counters(link->handle, reading->privacy);
	reading->evidence = dataplane_evidence(link->handle);
	reading->sightings = dataplane_sightings(link->handle);
	reading->lost_frames = link->loss.frames;
	reading->clear_port = link_port_status(link->setup.clear_port);
	reading->secure_port = link_port_status(link->setup.secure_port);
}

void health_start_afresh(struct link *link)
{
	struct reading reading;

	read_counts(link, &reading);
	symptoms_forget(&link->symptoms, &reading, clock_ms());
}

struct symptoms health_symptoms(const struct link *link)
{
	struct symptoms symptoms = link->symptoms;
	struct reading reading;

	read_counts(link, &reading);
	symptoms_observe(&symptoms, &reading, clock_ms());
	return symptoms;
}

/* The SecY drops what the secure port cannot carry, before it spends a PN on it. */
static void follow_secure_mtu(struct link *link)
{
	const struct macsec_settings *settings = secy_settings(link_secy(link));
	const bool mtu_changed = settings->protect &&
				 settings->max_frame_bytes != link_max_frame_bytes(&link->setup);
	struct fault fault;

	if ((!mtu_changed && !link->outdated) || link->services->reloading)
		return;
	if (!link_republish(link, &fault))
		log_error("%s", fault.text);
	else if (mtu_changed)
		link_log_mtu(link);
}

static void log_shared_keys(struct link *link)
{
	uint64_t count = shared_read(&dataplane_evidence(link->handle)->shared_keys);

	if (count != link->shared_keys)
		log_error("link %s: another box sends with one of our transmit keys and our "
			  "nonces, so that key has stopped for good",
			  link_name(link));
	link->shared_keys = count;
}

/* The peer's trials of the MTU are meant to get lost. */
static void count_loss(struct link *link)
{
	const struct sightings *sightings = dataplane_sightings(link->handle);
	/* Read first, so that none is ahead of the gap that it fills. */
	const uint64_t filled = shared_read(&sightings->pns_filled);
	const uint64_t skipped = shared_read(&sightings->pns_skipped);

	link->loss.counted_ms = clock_ms();
	if (skipped > 0)
		carrier_loss_count(&link->loss, skipped,
				   filled + prober_view(&link->probes).loopback.trials_lost);
}

void health_finish(struct link *link)
{
	/* Twice, since a gap is counted only by the call after the one that first sees it. */
	count_loss(link);
	count_loss(link);
	health_check(link);
}

static void log_caller(struct link *link)
{
	if (!waits_to_be_called(&link->setup.config->secure))
		return;

	const struct endpoint caller = dataplane_remote(link->handle).peer;

	if (caller.family && memcmp(&caller, &link->caller, sizeof(caller)) != 0)
		log_info("link %s: its peer is at %s", link_name(link),
			 endpoint_text(&caller).text);
	link->caller = caller;
}

static const char *find_trouble(const struct link *link)
{
	const struct key_source *keys = link->setup.keys;

	if (!link_port_status(link->setup.secure_port).carrier)
		return "its secure port has no carrier";

	const char *trouble =
		secy_settings(link_secy(link))->protect ? keys->type->trouble(keys) : NULL;

	if (!trouble && waits_to_be_called(&link->setup.config->secure) && !link->caller.family)
		return "no peer has called it yet";
	return trouble;
}

void health_check(struct link *link)
{
	if (link->paused)
		return;
	follow_secure_mtu(link);
	log_shared_keys(link);
	link->setup.keys->type->poll(link->setup.keys);
	log_caller(link);
	if (clock_ms() - link->loss.counted_ms >= CARRIER_LOSS_PERIOD_MS)
		count_loss(link);
	if (clock_ms() - link->symptoms.now_ms >= OBSERVE_MS)
		link->symptoms = health_symptoms(link);

	const char *trouble = find_trouble(link);

	link_loss_report(&link->probes.vote, FITNESS_OF_KEYS, !trouble);
	trouble = trouble ?: prober_trouble(&link->probes);
	if (trouble == link->trouble)
		return;
	link->trouble = trouble;
	if (trouble)
		log_warning("link %s is down: %s", link_name(link), trouble);
	else
		log_info("link %s is up", link_name(link));
}
