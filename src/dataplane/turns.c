/* The other way into the ring: the turns of an ingress's shapers. See ingress.h. */
#include "src/dataplane/burst.h"
#include "src/dataplane/ingress.h"
#include "src/dataplane/shaper.h"
#include "src/dataplane/timing.h"

bool turns_have_frames(const struct schedule *schedule)
{
	for (unsigned int i = 0; i < schedule->count; i++)
		if (shaper_has_frames(schedule->turns[i].path->shaper))
			return true;
	return false;
}

void turns_request(struct ingress *ingress, struct path *path, uint64_t now)
{
	if (path->shaper->scheduled) {
		/* It may be waiting to send a bulk frame, and an express one may go sooner. */
		if (path->shaper->queues[CLASS_EXPRESS].count > 0 && path->shaper->express_lead > 0)
			schedule_hasten(&ingress->schedule, path,
					RTE_MAX(shaper_due(path->shaper), now));
		return;
	}
	path->shaper->scheduled = true;
	shaper_wake(path->shaper, now);
	schedule_add(&ingress->schedule, path, now);
}

void turns_answer_summons(struct ingress *ingress, const struct classifier *classifier)
{
	atomic_store(&ingress->summoned, false);
	for (size_t i = 0; ingress->schedule.turns && i < classifier->link_count; i++) {
		struct path *path = classifier->tagged[i].path;
		const struct link_policy *policy = path->link->policy;

		if (policy && path->shaper &&
		    (policy->carrier.privacy == PRIVACY_CONSTANT || path->shaper->keepalive_wanted))
			turns_request(ingress, path, rte_rdtsc());
	}
}

/* Between files, even a constant channel ends with its input. */
static bool keeps_padding(const struct ingress *ingress, const struct burst *burst)
{
	return burst->policy->carrier.privacy == PRIVACY_CONSTANT && !ingress->orders->stopping &&
	       !(ingress->drained && burst->path->egress->port->is_file);
}

static bool can_protect(const struct burst *burst)
{
	return secy_active_tx_sa(burst->policy->secy).state && !path_is_closed(burst->path) &&
	       !path_lacks_remote(burst->path);
}

/* Lets a shaper fill the burst. @return When it wants another turn, or 0 if it does not. */
static uint64_t give_turn(struct ingress *ingress, const struct classifier *classifier,
			  struct burst *burst, struct path *path, uint64_t now)
{
	const uint64_t ticks_per_us = rte_get_tsc_hz() / 1000000;
	const uint64_t retry = now + SHAPER_RETRY_US * ticks_per_us;
	const uint64_t check = now + SHAPER_CHECK_MS * 1000 * ticks_per_us;
	const struct shaper *shaper = path->shaper;

	if (ingress_waits_for_lease(ingress, path, MACSEC_BURST_MAX) ||
	    !ingress_begin_burst(ingress, classifier, burst, path))
		return retry;
	if (!burst->policy || (ingress->orders->stopping && burst->policy->carrier.rate)) {
		shaper_flush(path, !burst->policy);
		return 0;
	}

	const bool padding = keeps_padding(ingress, burst);

	if (padding && !shaper_has_frames(shaper) && !can_protect(burst)) {
		shaper_wake(path->shaper, now);
		return check;
	}
	if (!ingress->port->is_file)
		shaper_expire(burst);
	shaper_fill(burst, ingress->port->pool, now, padding);

	if (!padding && !shaper_has_frames(shaper) && !shaper->keepalive_wanted)
		return 0;
	if (burst->policy->carrier.rate && shaper_due(shaper) > now)
		return RTE_MIN(shaper_due(shaper), check);
	return burst->count > 0 ? now : retry;
}

void turns_serve(struct ingress *ingress, const struct classifier *classifier, struct burst *burst)
{
	const uint64_t now = rte_rdtsc();

	for (struct path *path;
	     burst->count == 0 && (path = schedule_take(&ingress->schedule, now));) {
		const uint64_t next_turn = give_turn(ingress, classifier, burst, path, now);

		if (next_turn)
			schedule_add(&ingress->schedule, path, next_turn);
		else
			path->shaper->scheduled = false;
	}
	shared_write(&ingress->next_turn,
		     ingress->schedule.count ? ingress->schedule.turns[0].at : 0);
	if (burst->count == 0)
		return;
	burst->form = BURST_SHAPED;
	/* Without a rate there is no cause to queue, so the port is not read until all has gone. */
	ingress->shapers_first = !burst->policy->carrier.rate;
}
