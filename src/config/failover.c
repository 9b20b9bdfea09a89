/* What takes a clear port down, and how soon: link_loss_forwarding and probe_ms. */
#include <sys/param.h>

#include "src/config/sections.h"
#include "src/config/setting_text.h"
#include "src/config/table.h"
#include "src/config/value.h"

enum {
	/* A continuity check on the wire, with the most that protection and a tunnel add. */
	PROBE_BITS = 250 * 8,
	/* Probes pass the queues, so they may take only this part of the rate. */
	RATE_SHARE = 10,
};

static bool read_interval(struct reader *reader, const struct node *node, uint32_t *probe_ms)
{
	uint64_t value = 0;

	/* A number out of range gets the advice below, and not that of read_number(). */
	if (node->type == NODE_INTEGER)
		value = node->number;
	else if (!read_number(reader, node, 10, 1000, &value))
		return false;
	if (value != 10 && value != 100 && value != 1000)
		return reader_fault(reader, node->at,
				    "probe_ms is 10, 100 or 1000, the intervals of 802.1ag; choose "
				    "one, or remove it for no probes");
	*probe_ms = value;
	return true;
}

static void check_probes(struct reader *reader, struct position at, const struct link_config *link)
{
	const uint64_t least_rate =
		(uint64_t)PROBE_BITS * RATE_SHARE * 1000 / link->probe_ms * MAX(link->rx_count, 1);

	if (!link->secy.protect || link->secy.validate > MACSEC_VALIDATE_CHECK)
		reader_fault(reader, at,
			     "only verified probes are believed, and this link does not protect or "
			     "verify frames; remove probe_ms, or protect and validate");
	if (link->rx_count > CONFIG_MAX_PROBED_PEERS)
		reader_fault(reader, at,
			     "probes go to each peer, so a link with them has at most %d; remove "
			     "probe_ms, or split the link",
			     CONFIG_MAX_PROBED_PEERS);
	else if (link->carrier.rate && link->carrier.rate < least_rate)
		reader_fault(
			reader, at,
			"probes this often need a rate of %s or more; choose a longer probe_ms",
			rate_text(least_rate).text);
}

void read_failover(struct reader *reader, const struct node *table, struct link_config *link)
{
	const struct node *probe_ms = table_get(table, "probe_ms");

	read_flag(reader, table_get(table, "link_loss_forwarding"), &link->link_loss_forwarding);
	if (!probe_ms || !read_interval(reader, probe_ms, &link->probe_ms))
		return;
	check_probes(reader, probe_ms->at, link);
	if (!reader->fault_count && reader->config->ports[link->secure.port].kind == PORT_PCAP)
		reader_fault(reader, probe_ms->at,
			     "no peer can answer probes through a file; remove probe_ms");
}

void tell_ports_of_failover(struct config *config)
{
	for (size_t i = 0; i < config->port_count; i++)
		config->ports[i].forwards_link_loss = !config->ports[i].secure;
	for (const struct link_config *link = config->links;
	     link < config->links + config->link_count; link++) {
		struct port_config *port = &config->ports[link->clear.port];

		port->forwards_link_loss &= link->link_loss_forwarding;
		if (link->probe_ms)
			port->probe_ms = MIN(link->probe_ms, port->probe_ms ?: UINT32_MAX);
	}
}
