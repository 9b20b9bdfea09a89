#include "src/link/prober.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "src/common/array.h"
#include "src/common/clock.h"
#include "src/common/thread.h"
#include "src/secy/inspect.h"

enum {
	PROBES_PER_TURN = 64, /* So that a flood on one link cannot keep it from the others. */
	NICENESS = -10,       /* Its work is short, and a busy CPU must not put it off. */
};

_Static_assert((int)CONFIG_MAX_PROBED_PEERS == PROBE_MAX_PEERS, "every listed peer is probed");

static void send_probe(void *context, const uint8_t *frame, size_t length, bool bare)
{
	const struct link_probes *link = context;

	if (!link->paused)
		dataplane_send_probe(link->handle, frame, length, bare);
}

/* The port first, since that is what cannot wait. The supervisor then logs the news. */
static void report_state(struct link_probes *link)
{
	const enum path_state is = link->machine.continuity.state;
	const enum path_state was = atomic_exchange(&link->state, is);

	link_loss_report(&link->vote, FITNESS_OF_PATH, is == PATH_UP);
	if ((was == PATH_UP) != (is == PATH_UP))
		dataplane_announce(link->handle);
}

static void advance(void *owner)
{
	struct link_probes *link = owner;
	struct prober *prober = link->prober;
	struct probes *machine = &link->machine;
	uint8_t frame[CFM_MAX_FRAME_BYTES];
	struct probe_origin origin;
	size_t length, count = 0;

	while ((length = dataplane_take_probe(link->handle, frame, &origin))) {
		probes_receive(machine, frame, length, &origin);
		if (++count == PROBES_PER_TURN) {
			dataplane_announce_probes(link->handle);
			break;
		}
	}
	if (!link->timed)
		return;

	/* In this order, so that time which this thread loses is not taken for silence. */
	const uint64_t now_us = clock_us();
	struct probe_facts facts = dataplane_probe_facts(link->handle);

	facts.lan_down = link_loss_lan_is_down(&link->vote);

	const uint64_t due_us = probes_advance(machine, &facts, now_us);

	prober->due_us = MIN(prober->due_us, due_us);
	report_state(link);
}

/* @return How long it may sleep. */
static uint64_t work(struct prober *prober)
{
	prober->at_work = true;
	pthread_mutex_lock(&prober->lock);
	dataplane_each_with_probes(prober->dataplane, advance);
	if (clock_us() >= prober->due_us) {
		prober->due_us = UINT64_MAX;
		for (struct link_probes *link = LIST_FIRST(&prober->timed_links); link;
		     link = LIST_NEXT(link, place))
			advance(link);
	}

	const uint64_t due_us = prober->due_us;

	pthread_mutex_unlock(&prober->lock);
	prober->rounds++;
	prober->at_work = false;

	const uint64_t now_us = clock_us();

	return due_us > now_us ? due_us - now_us : 0;
}

static void *run(void *argument)
{
	struct prober *prober = argument;
	struct pollfd waits[] = {{prober->stop_fd, POLLIN, 0},
				 {dataplane_probe_fd(prober->dataplane), POLLIN, 0}};

	while (!waits[0].revents) {
		const uint64_t sleep_us = work(prober);
		const struct timespec limit = {(time_t)(sleep_us / 1000000),
					       (long)(sleep_us % 1000000) * 1000};

		ppoll(waits, ARRAY_SIZE(waits), &limit, NULL);
	}
	return NULL;
}

bool prober_start(struct prober *prober, struct dataplane *dataplane, struct fault *fault)
{
	/* Linux keeps this for each thread, and a new one inherits it. It takes CAP_SYS_NICE. */
	const int usual = getpriority(PRIO_PROCESS, 0);

	prober->dataplane = dataplane;
	prober->stop_fd = eventfd(0, EFD_CLOEXEC);
	setpriority(PRIO_PROCESS, 0, MIN(usual, NICENESS));

	const bool started =
		prober->stop_fd >= 0 && thread_start(&prober->thread, "prober", run, prober);

	setpriority(PRIO_PROCESS, 0, usual);
	if (started)
		return true;
	if (prober->stop_fd >= 0)
		close(prober->stop_fd);
	prober->dataplane = NULL;
	return fault_set(fault, "cannot start the probes: out of descriptors or processes");
}

void prober_stop(struct prober *prober)
{
	if (!prober->dataplane)
		return;
	eventfd_write(prober->stop_fd, 1);
	pthread_join(prober->thread, NULL);
	close(prober->stop_fd);
	prober->dataplane = NULL;
}

bool prober_is_stuck(const struct prober *prober, uint64_t *rounds_seen)
{
	const uint64_t before = *rounds_seen;

	*rounds_seen = prober->rounds;
	return prober->at_work && *rounds_seen == before;
}

static struct probe_settings settings_of(const struct link_probes *link,
					 const struct link_config *config,
					 const struct macsec_secy *secy)
{
	struct probe_settings settings = {
		.sci = secy_settings(secy)->sci,
		.interval_ms = config->probe_ms,
		.rate = config->carrier.rate,
	};
	struct rx_sc_view peer;

	/* Every frame of a constant channel is full, and one of another kind would show. */
	if (config->carrier.privacy != PRIVACY_CONSTANT)
		settings.full_frame = dataplane_probe_limits(link->handle).full;
	for (size_t cursor = 0; config->probe_ms && settings.peer_count < PROBE_MAX_PEERS &&
				secy_next_rx_sc(secy, &cursor, &peer);)
		settings.peers[settings.peer_count++] = peer.sci;
	return settings;
}

static void set_paused(struct link_probes *link, bool paused)
{
	const bool timed = !paused && link->machine.settings.interval_ms;

	if (timed && !link->timed)
		LIST_INSERT_HEAD(&link->prober->timed_links, link, place);
	else if (!timed && link->timed)
		LIST_REMOVE(link, place);
	link->paused = paused;
	link->timed = timed;
	if (timed)
		dataplane_announce_probes(link->handle);
}

void prober_follow(struct link_probes *link, const struct link_config *config,
		   const struct macsec_secy *secy, struct link_port *clear_port, bool working)
{
	const struct probe_settings settings = settings_of(link, config, secy);

	pthread_mutex_lock(&link->prober->lock);
	link->machine.send = send_probe;
	link->machine.context = link;
	probes_configure(&link->machine, &settings, working, clock_us());
	link_loss_join(&link->vote, clear_port, config);
	set_paused(link, link->paused);
	report_state(link);
	pthread_mutex_unlock(&link->prober->lock);
}

void prober_pause(struct link_probes *link, bool paused)
{
	pthread_mutex_lock(&link->prober->lock);
	set_paused(link, paused);
	pthread_mutex_unlock(&link->prober->lock);
}

void prober_retire(struct link_probes *link)
{
	pthread_mutex_lock(&link->prober->lock);
	set_paused(link, true);
	link_loss_join(&link->vote, NULL, NULL);
	dataplane_link_retire(link->handle);
	pthread_mutex_unlock(&link->prober->lock);
}

void prober_leave(struct link_probes *link)
{
	pthread_mutex_lock(&link->prober->lock);
	probes_leave(&link->machine);
	pthread_mutex_unlock(&link->prober->lock);
}

void prober_echo(struct link_probes *link, const struct echo *echo)
{
	pthread_mutex_lock(&link->prober->lock);
	probes_echo(&link->machine, echo, clock_us());
	pthread_mutex_unlock(&link->prober->lock);
}

struct probes prober_view(const struct link_probes *link)
{
	pthread_mutex_lock(&link->prober->lock);

	const struct probes view = link->machine;

	pthread_mutex_unlock(&link->prober->lock);
	return view;
}

const char *prober_trouble(const struct link_probes *link)
{
	static const char *const words[] = {
		[PATH_SILENT] =
			"no probe comes from the peer; check the carrier, and that the peer runs",
		[PATH_ONE_WAY] = "the peer hears nothing from this end; check the carrier that way",
		[PATH_FAR_LAN_DOWN] = "the peer's clear port has no carrier",
		[PATH_PEER_STOPPED] = "the peer has stopped",
	};

	/* Spelt out, since GCC 12 reads an atomic subscript with a plain load. */
	return words[atomic_load(&link->state)];
}
