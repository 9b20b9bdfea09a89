/* A link without an sci sends as its secure port's address and a number. This picks the numbers. */
#include "src/config/changes.h"
#include "src/config/sections.h"

/* The links on one secure port, by name. A fresh start gives links[i] the number i + 1. */
struct port_links {
	struct link_config **links;
	size_t count;
};

/* A bit for each number. None is ever higher than the count of links that a port can have. */
struct number_set {
	uint8_t bits[CONFIG_MAX_LINKS / 8 + 1];
};

static bool set_has(const struct number_set *set, uint16_t number)
{
	return set->bits[number / 8] & 1U << number % 8;
}

static void set_add(struct number_set *set, uint16_t number)
{
	set->bits[number / 8] |= 1U << number % 8;
}

static struct port_links port_links_from(const struct config *config, size_t first)
{
	struct port_links port = {&config->links_by_secure_port[first], 1};

	while (first + port.count < config->link_count &&
	       port.links[port.count]->secure.port == port.links[0]->secure.port)
		port.count++;
	return port;
}

/* By name, so that reordering the file changes no SCI. */
void number_default_scis(struct config *config)
{
	struct port_links port;

	for (size_t first = 0; first < config->link_count; first += port.count) {
		port = port_links_from(config, first);
		for (size_t i = 0; i < port.count; i++) {
			if (!port.links[i]->has_sci)
				port.links[i]->tx.sci = i + 1;
			port.links[i]->secy.sci = port.links[i]->tx.sci;
		}
	}
}

/* Gives @p link the number, unless it has an SCI by now or the number is 0 or taken. */
static void offer(struct link_config *link, uint16_t number, struct number_set *taken)
{
	if (link->has_sci || link->tx.sci || !number || set_has(taken, number))
		return;
	set_add(taken, number);
	link->tx.sci = link->secy.sci = number;
}

/* The default number that @p link runs with, or 0; on the port @p on alone, unless that is NULL. */
static uint16_t running_number(const struct config *running, const struct link_config *link,
			       const struct port_config *on)
{
	const struct link_config *was = config_find_link(running, link->name);

	if (!was || was->has_sci || (on && on != &running->ports[was->secure.port]))
		return 0;
	return was->tx.sci;
}

/* Each pass serves a weaker claim than the last. @p open is the port in @p running, if any. */
static void renumber(const struct config *running, const struct port_config *open,
		     struct port_links port)
{
	struct number_set taken = {0};
	uint16_t lowest = 1;

	for (size_t i = 0; i < port.count; i++)
		if (!port.links[i]->has_sci)
			port.links[i]->tx.sci = 0;
	for (size_t i = 0; open && i < port.count; i++)
		offer(port.links[i], running_number(running, port.links[i], open), &taken);
	for (size_t i = 0; i < port.count; i++)
		offer(port.links[i], running_number(running, port.links[i], NULL), &taken);
	for (size_t i = 0; i < port.count; i++)
		offer(port.links[i], i + 1, &taken);

	/* An sci in the file may hold this port's own address, so the last resort avoids it. */
	for (size_t i = 0; i < port.count; i++)
		if (port.links[i]->has_sci && (uint16_t)port.links[i]->tx.sci <= CONFIG_MAX_LINKS)
			set_add(&taken, port.links[i]->tx.sci);
	for (size_t i = 0; i < port.count; i++)
		while (!port.links[i]->has_sci && !port.links[i]->tx.sci)
			offer(port.links[i], lowest++, &taken);
}

void config_keep_default_scis(const struct config *running, struct config *next)
{
	struct port_links port;

	for (size_t first = 0; first < next->link_count; first += port.count) {
		port = port_links_from(next, first);
		renumber(running,
			 config_find_port(running, &next->ports[port.links[0]->secure.port]), port);
	}
}
