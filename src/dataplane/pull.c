/* The way into the ring: receives frames, sorts them by link, and begins a burst. See ingress.h. */
#include "src/dataplane/burst.h"
#include "src/dataplane/ingress.h"
#include "src/dataplane/shaper.h"
#include "src/dataplane/timing.h"

static void append(struct frame_list *list, struct rte_mbuf *mbuf, struct path *path)
{
	list->mbufs[list->count] = mbuf;
	list->paths[list->count++] = path;
}

static bool has_frames_of(const struct frame_list *list, const struct path *path)
{
	for (unsigned int i = 0; i < list->count; i++)
		if (list->paths[i] == path)
			return true;
	return false;
}

/* Moves a burst's worth of the frames that take @p path, and keeps the others in order. */
static unsigned int take_frames(struct frame_list *list, const struct path *path,
				struct rte_mbuf **mbufs)
{
	unsigned int count = list->count, taken = 0;

	list->count = 0;
	for (unsigned int i = 0; i < count; i++) {
		if (list->paths[i] == path && taken < MACSEC_BURST_MAX)
			mbufs[taken++] = list->mbufs[i];
		else
			append(list, list->mbufs[i], list->paths[i]);
	}
	return taken;
}

/* Lists each frame with its path, and drops those that have none. @p mbufs may be the list's. */
static void classify_into(struct ingress *ingress, const struct classifier *classifier,
			  struct frame_list *list, struct rte_mbuf **mbufs, unsigned int count)
{
	list->count = 0;
	for (unsigned int i = 0; i < count; i++) {
		struct rte_mbuf *mbuf = mbufs[i];
		struct path *path =
			classify(classifier, rte_pktmbuf_mtod(mbuf, uint8_t *), mbuf->data_len);

		if (path) {
			append(list, mbuf, path);
		} else {
			rte_pktmbuf_free(mbuf);
			shared_add(&ingress->no_link, 1);
		}
	}
}

/*
 * The lists outlast a worker's round, so a grace period does not cover them: a link in them may
 * have been freed. Their paths are looked up again, before any is touched, if the links changed.
 */
static const struct classifier *current_classifier(struct ingress *ingress)
{
	const struct classifier *classifier = ingress->classifier;
	struct frame_list *received = &ingress->received, *unleased = &ingress->unleased;

	if (unlikely(classifier->serial != ingress->classifier_serial)) {
		ingress->classifier_serial = classifier->serial;
		classify_into(ingress, classifier, received, received->mbufs, received->count);
		classify_into(ingress, classifier, unleased, unleased->mbufs, unleased->count);
		ingress->summoned = true;
	}
	return classifier;
}

/* Once its patience is used up, a path waits no more until it has had a lease again. */
static bool waits_for_lease(const struct ingress *ingress, struct path *path, unsigned int count)
{
	const struct link_policy *policy = path->link->policy;

	if (!ingress->direction->has_lease || !policy)
		return false;
	if (ingress->direction->has_lease(policy, RTE_MIN(count, (unsigned int)MACSEC_BURST_MAX))) {
		if (path->leaseless_since != 0)
			path->leaseless_since = 0;
		return false;
	}
	if (ingress_can_wait_for_ever(ingress))
		return ingress->orders->leases_expected;
	if (path->leaseless_since == 0)
		path->leaseless_since = rte_rdtsc();
	return !is_longer_ago(path->leaseless_since, LEASE_PATIENCE_MS);
}

/*
 * A path may park as many bursts as would still be free, and the paths to one exit three times as
 * many. So whatever waits, some room is left for the others.
 */
static bool has_parking(const struct ingress *ingress, const struct path *path)
{
	const int parked = (int)ingress->parked_count, free = INGRESS_PARKING - parked;

	return parked == 0 ||
	       ((int)path->parked < free && RTE_MIN((int)path->egress->parked, parked) < 3 * free);
}

/*
 * Whether to stop pulling while a path can park no more, so that the port's own queue holds the
 * frames instead. A device gets that while it keeps up, or if the port has no other link. An exit
 * gets it if no link has another, and only briefly, or MKPDUs would be lost along with the data.
 */
static bool may_stop_for(struct ingress *ingress, const struct classifier *classifier,
			 const struct path *path)
{
	if (ingress_can_wait_for_ever(ingress))
		return true;
	if (!path->egress->full)
		return classifier->link_count == 1 ||
		       (path->parked > 0 && !is_longer_ago(path->device_since, DEVICE_HOLDUP_MS));
	if (!classifier->one_exit)
		return false;
	if (ingress->crowded_since == 0)
		ingress->crowded_since = rte_rdtsc();
	return !is_longer_ago(ingress->crowded_since, EXIT_PATIENCE_MS);
}

/* @return false if the frames should stay where they are for now. */
static bool begin_burst(struct ingress *ingress, const struct classifier *classifier,
			struct burst *burst, struct path *path)
{
	burst->path = path;
	burst->policy = path->link->policy;
	if (unlikely(!burst->policy))
		return true;
	/* An exit that has caught up gets its patience back. */
	if (unlikely(ingress->crowded_since != 0) && ingress->parked_count == 0 &&
	    !path->egress->full)
		ingress->crowded_since = 0;
	burst->may_park = has_parking(ingress, path);
	return burst->may_park || !may_stop_for(ingress, classifier, path);
}

/* Makes a burst of the oldest frame in @p list and those that take the same path. */
static enum ingress_state fill_from(struct ingress *ingress, const struct classifier *classifier,
				    struct burst *burst, struct frame_list *list)
{
	if (!begin_burst(ingress, classifier, burst, list->paths[0]))
		return INGRESS_WAITING;
	burst->count = take_frames(list, burst->path, burst->mbufs);
	return INGRESS_WORKED;
}

static void set_aside(struct ingress *ingress, struct path *path)
{
	struct rte_mbuf *mbufs[MACSEC_BURST_MAX];
	unsigned int count = take_frames(&ingress->received, path, mbufs);

	for (unsigned int i = 0; i < count; i++)
		append(&ingress->unleased, mbufs[i], path);
}

static bool shapers_have_frames(const struct schedule *schedule)
{
	for (unsigned int i = 0; i < schedule->count; i++)
		if (shaper_has_frames(schedule->turns[i].path->shaper))
			return true;
	return false;
}

static unsigned int receive(struct ingress *ingress, struct rte_mbuf **mbufs)
{
	struct port *port = ingress->port;

	if (ingress->orders->stopping || ingress->drained)
		return 0;
	/* A file is read no faster than its frames can leave, and has ended only when they have. */
	if (unlikely(ingress->schedule.count > 0) && port->is_file &&
	    shapers_have_frames(&ingress->schedule))
		return 0;

	unsigned int count = port->driver->receive(port, mbufs);

	if (count == 0 && port->ended && ingress->unleased.count == 0)
		ingress->drained = true;
	return count;
}

/* @return INGRESS_WORKED if frames came or moved, even if the burst is left empty. */
static enum ingress_state fill(struct ingress *ingress, const struct classifier *classifier,
			       struct burst *burst)
{
	struct frame_list *received = &ingress->received, *unleased = &ingress->unleased;

	/* Frames that were set aside go first: with a lease by now, or to be dropped. */
	if (unlikely(unleased->count > 0)) {
		bool full = unleased->count > FRAME_LIST_MAX - MACSEC_BURST_MAX;
		bool holds_up_others =
			full && classifier->link_count > 1 && !ingress_can_wait_for_ever(ingress);

		if (holds_up_others ||
		    !waits_for_lease(ingress, unleased->paths[0], unleased->count))
			return fill_from(ingress, classifier, burst, unleased);
		if (full)
			return INGRESS_WAITING;
	}

	if (received->count == 0) {
		unsigned int count = receive(ingress, burst->mbufs);

		if (count == 0)
			return unleased->count > 0 ? INGRESS_WAITING : INGRESS_IDLE;
		/* On a port of one link the frames stay where they are, in this worker's cache. */
		if (classifier->tagged_count == 0 && unleased->count == 0 &&
		    !waits_for_lease(ingress, classifier->untagged, count) &&
		    begin_burst(ingress, classifier, burst, classifier->untagged)) {
			burst->count = count;
			return INGRESS_WORKED;
		}
		classify_into(ingress, classifier, received, burst->mbufs, count);
		if (received->count == 0)
			return INGRESS_WORKED;
	}

	struct path *path = received->paths[0];

	if (has_frames_of(unleased, path) || waits_for_lease(ingress, path, received->count)) {
		set_aside(ingress, path);
		return INGRESS_WORKED;
	}
	return fill_from(ingress, classifier, burst, received);
}

/* A link that is changing ports may have frames at both, so this counter has two writers. */
static void drop_while_paused(struct burst *burst)
{
	__atomic_fetch_add(&burst->path->counters.frames[LINK_PAUSED], burst->count,
			   __ATOMIC_RELAXED);
	rte_pktmbuf_free_bulk(burst->mbufs, burst->count);
	burst->count = 0;
}

static __rte_noinline void schedule_shaper(struct ingress *ingress, struct path *path, uint64_t now)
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

/* A constant channel and a keepalive are sent though no frame has come to prompt them. */
static __rte_noinline void answer_summons(struct ingress *ingress,
					  const struct classifier *classifier)
{
	atomic_store(&ingress->summoned, false);
	for (size_t i = 0; ingress->schedule.turns && i < classifier->link_count; i++) {
		struct path *path = i < classifier->tagged_count ? classifier->tagged[i].path
								 : classifier->untagged;
		const struct link_policy *policy = path->link->policy;

		if (policy && path->shaper &&
		    (policy->carrier.privacy == PRIVACY_CONSTANT || path->shaper->keepalive_wanted))
			schedule_shaper(ingress, path, rte_rdtsc());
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

	if (waits_for_lease(ingress, path, MACSEC_BURST_MAX) ||
	    !begin_burst(ingress, classifier, burst, path))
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
		shaper_expire(burst, now);
	shaper_fill(burst, ingress->port->pool, now, padding);

	if (!padding && !shaper_has_frames(shaper) && !shaper->keepalive_wanted)
		return 0;
	if (burst->policy->carrier.rate && shaper_due(shaper) > now)
		return RTE_MIN(shaper_due(shaper), check);
	return burst->count > 0 ? now : retry;
}

/* Fills the burst from the first shaper that has frames due, if any. */
static __rte_noinline void serve_shapers(struct ingress *ingress,
					 const struct classifier *classifier, struct burst *burst)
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

static enum ingress_state serve_port(struct ingress *ingress, const struct classifier *classifier,
				     struct burst *burst)
{
	const enum ingress_state state = fill(ingress, classifier, burst);

	ingress->shapers_first = true;
	if (burst->count == 0)
		return state;
	if (unlikely(!burst->policy)) {
		drop_while_paused(burst);
		return state;
	}
	if (ingress->direction->screen)
		ingress->direction->screen(burst);
	if (unlikely(burst->path->shaper) && shaper_is_in_use(burst->path->shaper, burst->policy)) {
		const uint64_t now = rte_rdtsc();

		shaper_admit(burst, now, ingress->port->is_file);
		schedule_shaper(ingress, burst->path, now);
	}
	return state;
}

static enum ingress_state next_burst(struct ingress *ingress, struct burst *burst)
{
	const struct classifier *classifier = current_classifier(ingress);
	enum ingress_state state = INGRESS_IDLE;

	burst->count = 0;
	burst->form = BURST_PLAIN;
	if (unlikely(ingress->summoned))
		answer_summons(ingress, classifier);
	if (unlikely(ingress->schedule.count > 0) && ingress->shapers_first)
		serve_shapers(ingress, classifier, burst);
	if (burst->count == 0)
		state = serve_port(ingress, classifier, burst);
	if (burst->count == 0 && unlikely(ingress->schedule.count > 0))
		serve_shapers(ingress, classifier, burst);

	if (burst->count > 0)
		return INGRESS_WORKED;
	return state == INGRESS_IDLE && ingress->schedule.count > 0 ? INGRESS_PACING : state;
}

enum ingress_state ingress_pull(struct ingress *ingress, struct slot **filled)
{
	const uint64_t number = atomic_load_explicit(&ingress->pulled, memory_order_relaxed);
	struct slot *slot = &ingress->slots[number & ingress->slot_mask];

	if (number - ingress->released > ingress->slot_mask)
		return INGRESS_WAITING;

	struct burst *burst = slot->burst;
	enum ingress_state state = next_burst(ingress, burst);

	if (burst->count == 0)
		return state;
	burst->number = number;
	burst->committed = false;
	burst->parked_at = 0;
	atomic_store_explicit(&burst->on_device, 0, memory_order_relaxed);
	if (ingress->direction->pull)
		ingress->direction->pull(burst);
	atomic_store_explicit(&ingress->pulled, number + 1, memory_order_release);
	*filled = slot;
	return state;
}
