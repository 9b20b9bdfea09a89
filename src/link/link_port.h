/* An open port, as the links on it share it. */
#ifndef MACSECD_LINK_LINK_PORT_H
#define MACSECD_LINK_LINK_PORT_H

#include "src/dataplane/dataplane.h"

/** Frames that a port lost before their link was known. */
struct port_drops {
	uint64_t no_link;
	uint64_t dropped;
};

struct link_port {
	struct port *port;
	struct port_handle *handle;
	char *name;
	bool secure;
	bool reads_file;
	size_t index; /**< Its place among all the ports that the daemon has opened. */

	/*
	 * Control's. One link of each port counts those drops, so that every frame is in some
	 * link's counters. If it leaves, another counts on from there, and no link's counter jumps
	 * or falls.
	 */
	struct link *counting_link;
	struct port_drops counted_before;

	/** link_loss.c keeps these, for a clear port. */
	struct port_votes {
		int needed_by;
		int probing_links;
		bool lan_down;
		bool abandoned;
		uint64_t held_ms; /**< When it was last held down; 0 once it has a carrier. */
		uint64_t negotiation_ms; /**< How long the carrier took to return last time. */
	} votes;
};

struct link_port *link_port_open(struct dataplane *dataplane, const struct port_config *config,
				 size_t index, struct fault *fault);

/** For a port that no worker can be using. @return As port_close(). */
bool link_port_close(struct link_port *port);

static inline struct port_status link_port_status(const struct link_port *port)
{
	return dataplane_port_status(port->handle);
}

/** What has been dropped since counting_link took over. */
struct port_drops link_port_drops(const struct link_port *port);

/** Leaves the port without a counting link, and adds what that link has counted to @p past. */
void link_port_stop_counting(struct link_port *port, struct port_drops *past);

#endif
