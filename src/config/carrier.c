/* How a link suits its carrier: encapsulation, privacy, and the rate that it keeps to. */
#include <net/ethernet.h>
#include <stdlib.h>
#include <string.h>

#include "src/config/hex.h"
#include "src/config/sections.h"
#include "src/config/table.h"
#include "src/config/value.h"

enum {
	DEFAULT_EXPRESS = 0xf0, /* Priorities 4 to 7. */
	PRIORITIES = 8,
};

const char *const config_privacy_names[] = {
	[PRIVACY_NONE] = "none",
	[PRIVACY_PAD] = "pad",
	[PRIVACY_CONSTANT] = "constant",
	NULL,
};

/* As "100M", "2.5G" or "64 kbit/s". @return 0 for anything else, such as bytes per second. */
static double parse_rate(const char *text)
{
	static const char prefixes[] = "kKmMgG";
	static const double factors[] = {1e3, 1e6, 1e9};
	char *unit;
	double rate = strtod(text, &unit);

	if (unit != text + strspn(text, DECIMAL_DIGITS "."))
		return 0;
	unit += strspn(unit, " ");
	if (*unit && strchr(prefixes, *unit))
		rate *= factors[(strchr(prefixes, *unit++) - prefixes) / 2];
	/* Not "bps", which is bytes to `tc` and bits to everyone else. */
	return !*unit || !strcmp(unit, "b/s") || word_index(unit, WORDS("bit", "bit/s")) >= 0 ? rate
											      : 0;
}

static void read_rate(struct reader *reader, const struct node *node, uint64_t *rate)
{
	double value = 0;

	if (!node)
		return;
	if (node->type == NODE_INTEGER)
		value = (double)node->number;
	else if (node->type == NODE_STRING && strlen(node->text) == node->count)
		value = parse_rate(node->text);
	if (value >= CONFIG_MIN_RATE && value <= (double)CONFIG_MAX_RATE)
		*rate = (uint64_t)(value + 0.25); /* A decimal fraction may come out just short. */
	else
		reader_fault(
			reader, node->at,
			"rate is the carrier's bits per second, from \"64k\" to \"800G\"; write "
			"it in quotes, as \"100M\" or \"2.5G\"");
}

static void read_express(struct reader *reader, const struct node *list, uint8_t *express)
{
	const size_t count = list_count(reader, list, PRIORITIES);

	*express = list ? 0 : DEFAULT_EXPRESS;
	for (size_t i = 0; i < count; i++) {
		uint32_t priority;

		if (read_u32(reader, list_at(list, i), 0, PRIORITIES - 1, &priority))
			*express |= 1U << priority;
	}
}

static void read_peer_address(struct reader *reader, const struct node *node,
			      struct carrier_config *carrier)
{
	carrier->has_peer_address =
		read_hex(reader, node, ETH_ALEN, ETH_ALEN, carrier->peer_address) > 0;
	if (node && !carrier->encapsulate)
		reader_fault(reader, node->name_at,
			     "peer_address is where encapsulated frames go; remove it, or set "
			     "encapsulate = true");
}

static void read_privacy(struct reader *reader, const struct node *table, struct link_config *link)
{
	struct carrier_config *carrier = &link->carrier;
	const struct node *node = table_get(table, "privacy");
	int privacy = PRIVACY_NONE;

	read_choice(reader, node, config_privacy_names, &privacy);
	carrier->privacy = privacy;
	if (privacy != PRIVACY_NONE && !carrier->encapsulate)
		reader_fault(reader, node->at,
			     "privacy pads encapsulated frames; remove it, or set encapsulate = "
			     "true at both ends");
	if (privacy != PRIVACY_NONE && (!link->secy.encrypt || link->secy.offset))
		reader_warn(reader, node->at,
			    "padding that can be read hides nothing; remove encrypt and offset");
	if (privacy == PRIVACY_CONSTANT && !table_get(table, "rate"))
		reader_fault(reader, node->at,
			     "a constant channel sends at rate, which is not set; add one, as "
			     "rate = \"100M\"");
	if (privacy == PRIVACY_CONSTANT && list_count(reader, table_get(table, "bypass"), SIZE_MAX))
		reader_fault(reader, node->at,
			     "bypassed frames would show through a constant channel; remove "
			     "bypass, since encapsulation carries those protocols too");
}

void read_carrier(struct reader *reader, const struct node *table, struct link_config *link)
{
	const struct node *encapsulate = table_get(table, "encapsulate");
	const struct node *express = table_get(table, "express");
	struct carrier_config *carrier = &link->carrier;

	if (read_flag(reader, encapsulate, &carrier->encapsulate) && carrier->encapsulate &&
	    !link->secy.protect)
		reader_fault(reader, encapsulate->at,
			     "a peer unpacks only frames that it has verified, and protect is "
			     "false; remove one of them");
	read_u32(reader, table_get(table, "carrier_mtu"), CONFIG_MIN_CARRIER_MTU,
		 CONFIG_MAX_CARRIER_MTU, &carrier->mtu);
	read_peer_address(reader, table_get(table, "peer_address"), carrier);
	read_privacy(reader, table, link);
	read_rate(reader, table_get(table, "rate"), &carrier->rate);
	read_express(reader, express, &carrier->express);
	if (express && !table_get(table, "rate"))
		reader_fault(
			reader, express->name_at,
			"frames queue, and so can overtake, only on a link with a rate; remove "
			"express, or add the carrier's, as rate = \"100M\"");
}
