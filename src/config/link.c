/* One [[link]], part by part. */
#include <net/ethernet.h>

#include "src/common/ethernet.h"
#include "src/config/sections.h"
#include "src/config/table.h"
#include "src/config/value.h"

enum {
	DEFAULT_OFFLOAD_MIN_BYTES = 1024,
	/* Beyond the MTU: the header, two inner VLAN tags, the SecTAG and the ICV. */
	FRAME_OVERHEAD = ETH_HLEN + 2 * VLAN_TAG_BYTES + MACSEC_HEADROOM + MACSEC_TAILROOM,
};

static void read_link_name(struct reader *reader, const struct node *table,
			   struct link_config *link)
{
	const struct node *node = table_require(reader, table, "name", "\"wan\"");

	read_name(reader, node, "link", reader->config, &link->name);
}

static void read_offload(struct reader *reader, const struct node *table, struct link_config *link)
{
	const struct macsec_suite *suite = link->secy.suite;

	if (!table_open(reader, table, TABLE_OFFLOAD))
		return;
	read_text(reader, table_require(reader, table, "device", "\"crypto_aesni_gcm\""),
		  &link->offload_device);
	link->offload_min_bytes = DEFAULT_OFFLOAD_MIN_BYTES;
	read_u32(reader, table_get(table, "min_bytes"), 0, UINT16_MAX, &link->offload_min_bytes);
	if (suite && suite->standing != MACSEC_STANDING_IEEE)
		reader_fault(reader, table->name_at,
			     "offload works only with AES-GCM, not %s; remove it, or choose a "
			     "gcm-aes cipher",
			     suite->name);
}

void read_link(struct reader *reader, const struct node *table, struct link_config *link)
{
	if (!table_open(reader, table, TABLE_LINK))
		return;
	read_link_name(reader, table, link);

	link->mtu = ETH_DATA_LEN;
	read_u32(reader, table_get(table, "mtu"), ETH_MIN_MTU, CONFIG_MAX_MTU, &link->mtu);
	link->secy.max_frame_bytes = link->mtu + FRAME_OVERHEAD;
	read_protection(reader, table, link);
	read_carrier(reader, table, link);
	read_attachment(reader, table_require(reader, table, "clear", "{ iface = \"lan0\" }"),
			false, link);
	read_attachment(reader, table_require(reader, table, "secure", "{ iface = \"wan0\" }"),
			true, link);

	read_offload(reader, table_get(table, "offload"), link);
	read_mka(reader, table_get(table, "mka"), link);
	read_channels(reader, table, link);
	check_shared_caks(reader, table, link);
	read_bypass(reader, table_get(table, "bypass"), link);
	read_failover(reader, table, link);
}
