#include "src/config/table.h"

#include <strings.h>

#include "src/common/array.h"
#include "src/config/suggest.h"
#include "src/config/value.h"

static const struct table_form {
	const char *title;
	const char *example;
	const char *const *keys;
} forms[] = {
	[TABLE_TOP] = {"the top level", "", WORDS("daemon", "link")},
	[TABLE_DAEMON] = {"[daemon]", "[daemon]",
			  WORDS("workers", "state_dir", "control", "metrics", "idle", "eal",
				"user")},
	[TABLE_LINK] = {"[[link]]", "[[link]]",
			WORDS("name", "clear", "secure", "cipher", "encrypt", "send_sci",
			      "end_station", "scb", "offset", "replay", "window", "mtu", "kernel",
			      "bypass", "link_loss_forwarding", "allow_weak_cipher", "protect",
			      "validate", "allow_unprotected", "offload", "encapsulate",
			      "carrier_mtu", "peer_address", "privacy", "rate", "express",
			      "probe_ms", "tx", "rx", "mka")},
	[TABLE_PORT] = {"a port", "{ iface = \"eth0\" }",
			WORDS("pci", "iface", "xdp", "tap", "memif", "role", "gro", "vdev",
			      "pcap_in", "pcap_out", "udp", "vni", "remote", "vlan",
			      "vlan_protocol", "descriptors", "device_port")},
	[TABLE_OFFLOAD] = {"offload", "{ device = \"crypto_aesni_gcm\" }",
			   WORDS("device", "min_bytes")},
	[TABLE_TX] = {"[link.tx]", "[link.tx]", WORDS("sci", "encoding_an", "sa")},
	[TABLE_RX] = {"[[link.rx]]", "[[link.rx]]", WORDS("name", "sci", "sa")},
	[TABLE_SA] = {"an SA", "[[link.tx.sa]] or [[link.rx.sa]]",
		      WORDS("an", "key", "key_file", "pn", "ssci", "salt")},
	[TABLE_MKA] = {"[link.mka]", "[link.mka]",
		       WORDS("priority", "rekey_after", "delay_protect", "eapol_address",
			     "eapol_ethertype", "hello_time", "life_time", "icv_indicator", "key",
			     "tls")},
	[TABLE_CAK] = {"[[link.mka.key]]", "[[link.mka.key]]",
		       WORDS("ckn", "cak", "cak_file", "start", "end", "fallback")},
	[TABLE_TLS] = {"[link.mka.tls]", "[link.mka.tls]",
		       WORDS("certificate", "private_key", "ca", "peer_name", "crl", "role",
			     "reauthenticate_after", "cak_bytes", "min_version",
			     "require_post_quantum")},
};

/* In TOML a key belongs to the header above it, so one added at the end of a file goes astray. */
static const char *fix_unknown(struct reader *reader, const char *name, const char *const *keys)
{
	const char *nearest = suggest_word(name, keys);

	for (size_t i = 0; !nearest && i < ARRAY_SIZE(forms); i++)
		if (word_index(name, forms[i].keys) >= 0)
			return reader_scratch_text(reader, "move it to %s", forms[i].title);
	return fix_word(reader, name, keys);
}

bool table_open(struct reader *reader, const struct node *node, enum table_kind kind)
{
	const struct table_form *form = &forms[kind];
	uint64_t seen = 0;

	if (!node)
		return false;
	if (node->type != NODE_TABLE)
		return reader_fault(reader, node->at, "%s must be a table; write it as %s",
				    node->name, form->example);
	for (size_t i = 0; i < node->count; i++) {
		const struct node *child = &node->children[i];
		int index = word_index(child->name, form->keys);

		if (index < 0 && reader->fault_count >= READER_MAX_MESSAGES)
			reader->fault_count++; /* It will not be shown, so spare the search. */
		else if (index < 0)
			reader_fault(reader, child->name_at, "unknown key \"%s\" in %s; %s",
				     reader_shown(reader, child->name), form->title,
				     fix_unknown(reader, child->name, form->keys));
		else if (seen & UINT64_C(1) << index)
			reader_fault(reader, child->name_at,
				     "%s is given twice, in different case; spell it one way",
				     form->keys[index]);
		else
			seen |= UINT64_C(1) << index;
	}
	return true;
}

const struct node *table_get(const struct node *table, const char *name)
{
	for (size_t i = 0; table && table->type == NODE_TABLE && i < table->count; i++)
		if (strcasecmp(table->children[i].name, name) == 0)
			return &table->children[i];
	return NULL;
}

const struct node *table_require(struct reader *reader, const struct node *table, const char *name,
				 const char *example)
{
	const struct node *node = table_get(table, name);

	if (!node)
		reader_fault(reader, table->at, "this %s has no %s; add %s = %s", table->name, name,
			     name, example);
	return node;
}

size_t list_count(struct reader *reader, const struct node *list, size_t limit)
{
	if (!list)
		return 0;
	if (list->type != NODE_ARRAY)
		return 1;
	if (list->count <= limit)
		return list->count;
	reader_fault(reader, list->children[limit].at,
		     "%s has %zu entries, and the limit is %zu; remove some", list->name,
		     list->count, limit);
	return 0;
}

const struct node *list_at(const struct node *list, size_t index)
{
	return list->type == NODE_ARRAY ? &list->children[index] : list;
}
