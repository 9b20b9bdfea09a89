/* The way into the ring: receives frames, sorts them by link, and begins a burst. See ingress.h. */
#include "src/dataplane/capture.h"
#include "src/dataplane/ingress.h"
#include "src/dataplane/packing.h"
#include "src/dataplane/probes.h"
#include "src/dataplane/shaper.h"
#include "src/dataplane/timing.h"

enum {
	CACHED_LINKS = 16,
	/* Long frames gain little from company, and would push one another out of the cache. */
	BACKLOG_BYTES = 128 << 10,
};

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

static void reclassify(struct ingress *ingress, const struct classifier *classifier)
{
	struct frame_list *list = &ingress->unleased;
	const unsigned int count = list->count;

	list->count = 0;
	for (unsigned int i = 0; i < count; i++) {
		struct rte_mbuf *mbuf = list->mbufs[i];
		struct path *path = classify_path(classifier, rte_pktmbuf_mtod(mbuf, uint8_t *),
						  mbuf->data_len);

		if (path)
			append(list, mbuf, path);
		else
			rte_pktmbuf_free(mbuf);
	}
	shared_add(&ingress->no_link,
		   count - list->count + backlog_reclassify(&ingress->received, classifier));
}

/*
 * The lists outlast a worker's round, so a grace period does not cover them: a link in them may
 * have been freed. Their paths are looked up again, before any is touched, if the links changed.
 */
static const struct classifier *current_classifier(struct ingress *ingress)
{
	const struct classifier *classifier = ingress->classifier;

	if (unlikely(classifier->serial != ingress->classifier_serial)) {
		ingress->classifier_serial = classifier->serial;
		reclassify(ingress, classifier);
		ingress->summoned = true;
		ingress->links_to_probe = 0;
		ingress->probes_wanted = !classifier->secure;
	}
	return classifier;
}

/* Once its patience is used up, a path waits no more until it has had a lease again. */
bool ingress_waits_for_lease(const struct ingress *ingress, struct path *path, unsigned int count)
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

bool ingress_begin_burst(struct ingress *ingress, const struct classifier *classifier,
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

/* Makes a burst of the oldest frame that was set aside, and those that take the same path. */
static enum ingress_state fill_from_unleased(struct ingress *ingress,
					     const struct classifier *classifier,
					     struct burst *burst)
{
	if (!ingress_begin_burst(ingress, classifier, burst, ingress->unleased.paths[0]))
		return INGRESS_WAITING;
	burst->count = take_frames(&ingress->unleased, burst->path, burst->mbufs);
	return INGRESS_WORKED;
}

static void set_aside(struct ingress *ingress, struct path *path)
{
	struct rte_mbuf *mbufs[MACSEC_BURST_MAX];
	unsigned int count = backlog_take(&ingress->received, mbufs);

	for (unsigned int i = 0; i < count; i++)
		append(&ingress->unleased, mbufs[i], path);
}

static unsigned int receive(struct ingress *ingress, struct rte_mbuf **mbufs)
{
	struct port *port = ingress->port;

	if (ingress->orders->stopping || ingress->drained)
		return 0;
	/* A file is read no faster than its frames can leave, and has ended only when they have. */
	if (unlikely(ingress->schedule.count > 0) && port->is_file &&
	    turns_have_frames(&ingress->schedule))
		return 0;

	unsigned int count = port->driver->receive(port, mbufs);

	atomic_store_explicit(&ingress->behind, count == MACSEC_BURST_MAX, memory_order_relaxed);
	if (count == 0 && port->ended && ingress->unleased.count == 0 &&
	    ingress->received.count == 0)
		ingress->drained = true;
	return count;
}

/* Among many links, each one's state has left the cache since its last turn. */
static __rte_always_inline void fetch_links(const struct backlog *backlog, bool outbound)
{
	const unsigned int verdict = outbound ? MACSEC_OUT_ENCRYPTED : MACSEC_IN_OK;

	for (unsigned int i = 0; i < backlog->share_count; i++) {
		const struct path *path = backlog->shares[i].path;
		const struct link_policy *policy = path->link->policy;

		rte_prefetch0(&path->egress);
		rte_prefetch0(&path->parked);
		rte_prefetch0(&path->counters.frames[verdict]);
		rte_prefetch0(&path->counters.user_bytes[verdict]);
		rte_prefetch0(&path->counters.in_octets_decrypted);
		if (policy) {
			rte_prefetch0(&policy->bypass_count);
			secy_fetch(policy->secy, outbound);
		}
	}
}

/* Fills the empty backlog with @p mbufs, and with more until its links have half a burst each. */
static void gather(struct ingress *ingress, const struct classifier *classifier,
		   struct rte_mbuf **mbufs, unsigned int count)
{
	struct backlog *backlog = &ingress->received;

	memcpy((void *)backlog_end(backlog), (void *)mbufs, count * sizeof(*mbufs));
	/* Frames that no link takes count too, or a flood of them would keep the worker here. */
	for (unsigned int seen = count; count > 0; seen += count) {
		shared_add(&ingress->no_link, backlog_add(backlog, classifier, count));
		if (count < MACSEC_BURST_MAX || seen + MACSEC_BURST_MAX > backlog->room ||
		    backlog->bytes >= BACKLOG_BYTES ||
		    seen >= backlog->share_count * MACSEC_BURST_MAX / 2)
			break;
		count = receive(ingress, backlog_end(backlog));
	}
	backlog_sort(backlog);
	if (backlog->share_count > CACHED_LINKS)
		fetch_links(backlog, !classifier->secure);
}

/* @return INGRESS_WORKED if frames came or moved, even if the burst is left empty. */
static enum ingress_state fill(struct ingress *ingress, const struct classifier *classifier,
			       struct burst *burst)
{
	struct frame_list *unleased = &ingress->unleased;
	struct backlog *received = &ingress->received;

	/* Frames that were set aside go first: with a lease by now, or to be dropped. */
	if (unlikely(unleased->count > 0)) {
		bool full = unleased->count > FRAME_LIST_MAX - MACSEC_BURST_MAX;
		bool holds_up_others =
			full && classifier->link_count > 1 && !ingress_can_wait_for_ever(ingress);

		if (holds_up_others ||
		    !ingress_waits_for_lease(ingress, unleased->paths[0], unleased->count))
			return fill_from_unleased(ingress, classifier, burst);
		if (full)
			return INGRESS_WAITING;
	}

	if (received->count == 0) {
		unsigned int count = receive(ingress, burst->mbufs);

		if (count == 0)
			return unleased->count > 0 ? INGRESS_WAITING : INGRESS_IDLE;
		/* On a port of one link the frames stay where they are, in this worker's cache. */
		if (classifier->tagged_count == 0 && unleased->count == 0 &&
		    !ingress_waits_for_lease(ingress, classifier->untagged, count) &&
		    ingress_begin_burst(ingress, classifier, burst, classifier->untagged)) {
			burst->count = count;
			return INGRESS_WORKED;
		}
		gather(ingress, classifier, burst->mbufs, count);
		if (received->count == 0)
			return INGRESS_WORKED;
	}

	const struct backlog_share *share = backlog_first(received);
	struct path *path = share->path;

	if (has_frames_of(unleased, path) || ingress_waits_for_lease(ingress, path, share->count)) {
		set_aside(ingress, path);
		return INGRESS_WORKED;
	}
	if (!ingress_begin_burst(ingress, classifier, burst, path))
		return INGRESS_WAITING;
	burst->count = backlog_take(received, burst->mbufs);
	return INGRESS_WORKED;
}

/* A link that is changing ports may have frames at both, so this counter has two writers. */
static void drop_while_paused(struct burst *burst)
{
	__atomic_fetch_add(&burst->path->counters.frames[LINK_PAUSED], burst->count,
			   __ATOMIC_RELAXED);
	rte_pktmbuf_free_bulk(burst->mbufs, burst->count);
	burst->count = 0;
}

static enum ingress_state serve_port(struct ingress *ingress, const struct classifier *classifier,
				     struct burst *burst)
{
	const enum ingress_state state = fill(ingress, classifier, burst);

	ingress->shapers_first = true;
	if (burst->count == 0)
		return state;
	capture_entry(burst);
	if (unlikely(!burst->policy)) {
		drop_while_paused(burst);
		return state;
	}
	if (ingress->direction->screen)
		ingress->direction->screen(burst);
	if (unlikely(burst->path->shaper) && shaper_is_in_use(burst->path->shaper, burst->policy)) {
		if (!packing_at_once(burst, ingress->port->pool))
			shaper_admit(burst, ingress->port->is_file);
		if (shaper_has_frames(burst->path->shaper))
			turns_request(ingress, burst->path, rte_rdtsc());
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
		turns_answer_summons(ingress, classifier);
	if (unlikely(ingress->probes_wanted || ingress->links_to_probe > 0))
		probes_serve(ingress, classifier, burst);
	if (burst->count == 0 && unlikely(ingress->schedule.count > 0) && ingress->shapers_first)
		turns_serve(ingress, classifier, burst);
	if (burst->count == 0)
		state = serve_port(ingress, classifier, burst);
	if (burst->count == 0 && unlikely(ingress->schedule.count > 0))
		turns_serve(ingress, classifier, burst);

	if (burst->count > 0 || unlikely(ingress->probes_wanted))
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
