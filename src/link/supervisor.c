#include "src/link/supervisor.h"

#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

#include "ciphers/kernel.h"
#include "ciphers/secret.h"
#include "src/common/array.h"
#include "src/common/clock.h"
#include "src/common/key_traces.h"
#include "src/common/log.h"
#include "src/common/text.h"
#include "src/common/thread.h"
#include "src/journal/journal.h"
#include "src/link/health.h"
#include "src/mka/timing.h"
#include "src/secy/resync.h"

enum {
	/* Control holds a link's lock for microseconds, unless the link has thousands of peers. */
	LOCK_PATIENCE_MS = 5,
	LOCK_NAP_US = 20,
	/* In each tick, for all links together: a few percent of a core with the slowest cipher. */
	RESYNC_TRIES = 256,
	RESYNC_LEAST_TRIES = 16,
};

struct supervisor {
	struct site *site;
	pthread_t thread;
	int stop_fd;
	struct macsec_scratch *scratch;
	size_t next_to_resync;
	_Atomic uint64_t progress;
};

/* A link that stays busy misses this tick, rather than make all the others late. */
static bool lock_link(struct link *link)
{
	if (pthread_mutex_trylock(&link->lock) == 0)
		return true;
	for (const uint64_t deadline_ms = clock_ms() + LOCK_PATIENCE_MS;
	     clock_ms() < deadline_ms;) {
		usleep(LOCK_NAP_US);
		if (pthread_mutex_trylock(&link->lock) == 0)
			return true;
	}
	return false;
}

static void take_mkpdus(void *owner)
{
	struct link *link = owner;

	if (!lock_link(link))
		return;
	health_check(link);
	pthread_mutex_unlock(&link->lock);
}

/* With the link's lock, which it releases. */
static void check_link(struct supervisor *supervisor, struct link *link)
{
	health_check(link);
	pthread_mutex_unlock(&link->lock);
	supervisor->progress++;
}

/*
 * Control walks the links in the same order, and slowly, so waiting for one would mean trailing it
 * through all the rest. A link that is busy is left for the end.
 */
static void check_links(struct supervisor *supervisor)
{
	const struct site *site = supervisor->site;
	struct link *busy = NULL;

	for (size_t i = 0; i < site->link_count; i++) {
		struct link *link = site->links[i];

		if (pthread_mutex_trylock(&link->lock) == 0) {
			check_link(supervisor, link);
		} else {
			link->next_busy = busy;
			busy = link;
		}
	}
	for (; busy; busy = busy->next_busy)
		if (lock_link(busy))
			check_link(supervisor, busy);
}

/* For ports whose links have come or gone. Only after a reload has every link been judged. */
static void forward_link_loss(const struct site *site)
{
	for (size_t i = 0; !site->services.reloading && i < site->port_count; i++)
		if (!site->ports[i]->secure)
			link_loss_follow(site->ports[i]);
}

static void resynchronise_link(struct link *link, unsigned int tries,
			       struct macsec_scratch *scratch)
{
	if (!lock_link(link))
		return;

	uint64_t sci, pn = resync_search(dataplane_resync_sample(link->handle), link_secy(link),
					 tries, scratch, &sci);

	if (pn)
		log_info("link %s: found %s again, at PN %" PRIu64, link_name(link),
			 sci_text(sci).text, pn);
	pthread_mutex_unlock(&link->lock);
	scratch_wipe(scratch);
}

/* The links that have lost a sender share the tries, and take turns if they are many. */
static void resynchronise(struct supervisor *supervisor)
{
	const struct site *site = supervisor->site;
	unsigned int waiting = 0;

	for (size_t i = 0; i < site->link_count; i++)
		waiting += resync_waiting(dataplane_resync_sample(site->links[i]->handle));
	if (waiting == 0)
		return;

	const unsigned int share = MAX(RESYNC_TRIES / waiting, RESYNC_LEAST_TRIES);

	for (size_t i = 0, left = RESYNC_TRIES; i < site->link_count && left >= share; i++) {
		struct link *link = site->links[supervisor->next_to_resync++ % site->link_count];

		if (resync_waiting(dataplane_resync_sample(link->handle))) {
			resynchronise_link(link, share, supervisor->scratch);
			left -= share;
		}
	}
}

static void check_memory(struct site *site)
{
	if (site->keys_unlocked || secret_all_locked())
		return;
	site->keys_unlocked = true;
	log_warning("keys could not be locked in memory, and may be swapped to disk: raise `ulimit "
		    "-l`, or LimitMEMLOCK under systemd");
}

static void tick(struct supervisor *supervisor)
{
	struct site *site = supervisor->site;
	struct dataplane *dataplane = site->services.dataplane;
	struct journal *journal = site->services.journal;
	struct fault fault;

	site_lock(site);
	check_links(supervisor);
	forward_link_loss(site);
	resynchronise(supervisor);
	site_unlock(site);
	check_memory(site);
	dataplane_expect_leases(dataplane, !journal || journal_healthy(journal, &fault));
	dataplane_reclaim(dataplane);
	/* Nearly all that this thread does touches some key, so it does not wait for one to go. */
	key_traces_wipe();
	supervisor->progress++;
}

static void *run(void *argument)
{
	struct supervisor *supervisor = argument;
	struct dataplane *dataplane = supervisor->site->services.dataplane;
	struct pollfd waits[] = {{supervisor->stop_fd, POLLIN, 0},
				 {dataplane_mkpdu_fd(dataplane), POLLIN, 0}};
	uint64_t next_tick_ms = 0;

	key_traces_lock_stack();
	while (!waits[0].revents) {
		if (waits[1].revents) {
			site_lock(supervisor->site);
			dataplane_each_with_mkpdus(dataplane, take_mkpdus);
			site_unlock(supervisor->site);
		}
		if (clock_ms() >= next_tick_ms) {
			next_tick_ms = clock_ms() + MKA_TICK_MS;
			tick(supervisor);
		}
		poll(waits, ARRAY_SIZE(waits), MAX((int)(next_tick_ms - clock_ms()), 0));
	}
	key_traces_wipe();
	return NULL;
}

static void release(struct supervisor *supervisor)
{
	if (supervisor->stop_fd >= 0)
		close(supervisor->stop_fd);
	macsec_scratch_destroy(supervisor->scratch);
	free(supervisor);
}

struct supervisor *supervisor_start(struct site *site, struct fault *fault)
{
	struct supervisor *supervisor = malloc(sizeof(*supervisor));

	if (supervisor) {
		*supervisor = (struct supervisor){
			.site = site,
			.stop_fd = eventfd(0, EFD_CLOEXEC),
			.scratch = macsec_scratch_create(),
		};
		check_memory(site);
		if (supervisor->stop_fd >= 0 && supervisor->scratch &&
		    thread_start(&supervisor->thread, "supervisor", run, supervisor))
			return supervisor;
		release(supervisor);
	}
	fault_set(fault, "cannot start key agreement: out of memory, descriptors or processes");
	return NULL;
}

void supervisor_stop(struct supervisor *supervisor)
{
	if (!supervisor)
		return;
	eventfd_write(supervisor->stop_fd, 1);
	pthread_join(supervisor->thread, NULL);
	release(supervisor);
}

uint64_t supervisor_progress(const struct supervisor *supervisor)
{
	return supervisor->progress;
}
