/*
 * Link-loss forwarding: a clear port stays up while any of its links needs it. Loss travels only
 * from the secure side to the clear side, so two gateways cannot hold each other down.
 *
 * The supervisor judges a link's keys, and the prober its path. Either acts on its finding at once,
 * under a lock of this file's own, which is taken after all others.
 */
#ifndef MACSECD_LINK_LINK_LOSS_H
#define MACSECD_LINK_LINK_LOSS_H

#include "src/link/link_port.h"

enum link_fitness {
	FITNESS_OF_KEYS, /**< And of its secure port. */
	FITNESS_OF_PATH,
	FITNESSES,
};

/** A link's say in the state of its clear port. Zeroed, it has none, and the link is unfit. */
struct link_vote {
	struct link_port *port;
	bool forwards_loss;
	bool has_probes;
	atomic_bool fit[FITNESSES];
	bool counted; /**< Among those that need the port. */
};

/**
 * Moves the vote to @p port, or to none if that and @p config are NULL. No port changes until
 * link_loss_follow(), since a reload may be about to give it another link.
 */
void link_loss_join(struct link_vote *vote, struct link_port *port,
		    const struct link_config *config);

void link_loss_report(struct link_vote *vote, enum link_fitness what, bool fit);

/** Brings a clear port in line with its links' votes. */
void link_loss_follow(struct link_port *port);

/** Takes a clear port down for good, whatever its links say from now on. */
void link_loss_abandon(struct link_port *port);

/** Whether the link's clear port has lost its LAN, and not merely been held down. */
bool link_loss_lan_is_down(const struct link_vote *vote);

#endif
