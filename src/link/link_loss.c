#include "src/link/link_loss.h"

#include <pthread.h>
#include <sys/param.h>

#include "src/common/clock.h"

/*
 * A port that comes up again has no carrier while it negotiates. If we reported that, the peer
 * would take its own port down, report the same on its way up, and so on for ever.
 */
enum {
	LEAST_NEGOTIATION_MS = 10000,
	MOST_NEGOTIATION_MS = 60000,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* With probes, a port that has lost its LAN is left up: only so can we see the LAN return. */
static void apply(struct link_port *port)
{
	struct port_votes *votes = &port->votes;
	const bool up = !votes->abandoned &&
			(votes->needed_by > 0 || (votes->probing_links > 0 && votes->lan_down));

	if (!up || link_port_status(port).held_down)
		votes->held_ms = clock_ms();
	port_set_link(port->port, up);
}

static void count(struct link_vote *vote)
{
	const bool needs_port =
		vote->port && (!vote->forwards_loss ||
			       (vote->fit[FITNESS_OF_KEYS] && vote->fit[FITNESS_OF_PATH]));

	if (vote->port)
		vote->port->votes.needed_by += needs_port - vote->counted;
	vote->counted = needs_port;
}

void link_loss_join(struct link_vote *vote, struct link_port *port,
		    const struct link_config *config)
{
	pthread_mutex_lock(&lock);
	if (vote->port) {
		vote->port->votes.needed_by -= vote->counted;
		vote->port->votes.probing_links -= vote->has_probes;
	}
	vote->port = port;
	vote->counted = false;
	if (port) {
		vote->forwards_loss = config->link_loss_forwarding;
		vote->has_probes = config->probe_ms != 0;
		port->votes.probing_links += vote->has_probes;
		count(vote);
	}
	pthread_mutex_unlock(&lock);
}

void link_loss_report(struct link_vote *vote, enum link_fitness what, bool fit)
{
	if (vote->fit[what] == fit)
		return;
	pthread_mutex_lock(&lock);

	const bool was_counted = vote->counted;

	vote->fit[what] = fit;
	count(vote);
	if (vote->counted != was_counted)
		apply(vote->port);
	pthread_mutex_unlock(&lock);
}

void link_loss_follow(struct link_port *port)
{
	pthread_mutex_lock(&lock);
	apply(port);
	pthread_mutex_unlock(&lock);
}

void link_loss_abandon(struct link_port *port)
{
	pthread_mutex_lock(&lock);
	port->votes.abandoned = true;
	apply(port);
	pthread_mutex_unlock(&lock);
}

static bool has_lost_lan(struct link_port *port)
{
	struct port_votes *votes = &port->votes;
	const struct port_status status = link_port_status(port);
	const uint64_t since_held_ms = votes->held_ms ? clock_ms() - votes->held_ms : UINT64_MAX;

	if (status.held_down || status.link_pending)
		return false;
	if (!status.carrier)
		return since_held_ms > MAX(LEAST_NEGOTIATION_MS, 2 * votes->negotiation_ms);
	if (since_held_ms < MOST_NEGOTIATION_MS)
		votes->negotiation_ms = since_held_ms;
	votes->held_ms = 0;
	return false;
}

bool link_loss_lan_is_down(const struct link_vote *vote)
{
	pthread_mutex_lock(&lock);

	struct link_port *port = vote->port;
	const bool down = has_lost_lan(port);

	if (down != port->votes.lan_down) {
		port->votes.lan_down = down;
		apply(port);
	}
	pthread_mutex_unlock(&lock);
	return down;
}
