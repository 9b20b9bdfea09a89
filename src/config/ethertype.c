/* The EtherTypes that may cross the secure port in the clear. */
#include <ctype.h>
#include <net/ethernet.h>

#include "src/common/array.h"
#include "src/config/sections.h"
#include "src/config/table.h"
#include "src/config/value.h"

static const char *const names[] = {"lldp", "lacp", "ptp", "cfm", "eapol", NULL};
static const uint16_t named_types[] = {ETH_P_LLDP, ETH_P_SLOW, ETH_P_1588, ETH_P_CFM, ETH_P_PAE};

/* Each is user traffic, can wrap any other frame, or is MACsec itself. */
static const struct {
	uint16_t ethertype;
	const char *name;
} never_clear[] = {
	{ETH_P_IP, "IPv4"},      {ETH_P_IPV6, "IPv6"},    {ETH_P_ARP, "ARP"},
	{ETH_P_RARP, "RARP"},    {ETH_P_8021Q, "VLAN"},   {ETH_P_8021AD, "VLAN"},
	{ETH_P_QINQ1, "VLAN"},   {ETH_P_QINQ2, "VLAN"},   {ETH_P_QINQ3, "VLAN"},
	{ETH_P_MPLS_UC, "MPLS"}, {ETH_P_MPLS_MC, "MPLS"}, {ETH_P_MACSEC, "MACsec"},
};

bool read_clear_ethertype(struct reader *reader, const struct node *node, uint16_t *ethertype)
{
	uint32_t number;
	int index;

	if (!node)
		return false;
	if (node->type == NODE_STRING && !isdigit((unsigned char)node->text[0])) {
		if (!read_choice(reader, node, names, &index))
			return false;
		number = named_types[index];
	} else if (!read_u32(reader, node, ETH_P_802_3_MIN, UINT16_MAX, &number)) {
		return false;
	}
	for (size_t i = 0; i < ARRAY_SIZE(never_clear); i++)
		if (never_clear[i].ethertype == number)
			return reader_fault(
				reader, node->at,
				"0x%04x is %s, which must never cross unprotected; remove "
				"it from %s",
				number, never_clear[i].name, node->name);
	*ethertype = number;
	return true;
}

void read_bypass(struct reader *reader, const struct node *list, struct link_config *link)
{
	size_t count = list_count(reader, list, CONFIG_MAX_BYPASS);

	for (size_t i = 0; i < count; i++) {
		const struct node *node = list_at(list, i);
		uint16_t ethertype = 0;

		if (!read_clear_ethertype(reader, node, &ethertype))
			continue;
		if (link->mka &&
		    (ethertype == ETH_P_PAE || ethertype == link->mka->eapol_ethertype))
			reader_fault(reader, node->at,
				     "0x%04x is EAPOL, which this link's key agreement needs for "
				     "itself; remove it from bypass",
				     ethertype);
		else if (!reader_claim(reader, node, "bypass %x of %p", ethertype, link))
			link->bypass[link->bypass_count++] = ethertype;
	}
}
