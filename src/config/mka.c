/* [link.mka] and its chain of CAKs. */
#include <inttypes.h>
#include <net/ethernet.h>
#include <string.h>
#include <sys/param.h>

#include <sodium.h>

#include "src/config/hex.h"
#include "src/config/key.h"
#include "src/config/sections.h"
#include "src/config/table.h"
#include "src/config/value.h"
#include "src/mka/timing.h"

enum {
	DEFAULT_PRIORITY = 16,
	MAX_HELLO_TIME = 30,
	MAX_LIFE_TIME = 120,
};

const uint8_t config_pae_group_address[ETH_ALEN] = {0x01, 0x80, 0xc2, 0x00, 0x00, 0x03};
static const uint8_t broadcast_address[ETH_ALEN] = {0xff, 0xff, 0xff, 0xff, 0xff, 0xff};

static void read_ckn(struct reader *reader, const struct node *table,
		     const struct link_config *link, struct cak_config *key)
{
	const struct node *node = table_require(reader, table, "ckn",
						"\"<2 to 64 hex digits>\", the same at both ends");
	char name[2 * CONFIG_MAX_CKN_BYTES + 1];

	key->ckn_bytes = read_hex(reader, node, 1, CONFIG_MAX_CKN_BYTES, key->ckn);
	if (!key->ckn_bytes)
		return;
	if (key->ckn_bytes == key->cak_bytes &&
	    !sodium_memcmp(key->ckn, key->cak, key->cak_bytes)) {
		reader_fault(
			reader, node->at,
			"the ckn equals the CAK, and a ckn is sent in the clear; choose another");
		return;
	}
	sodium_bin2hex(name, sizeof(name), key->ckn, key->ckn_bytes);

	const struct node *other = reader_claim(reader, node, "ckn %s of %p", name, link);

	if (other)
		reader_fault(reader, node->at, "this ckn is also at line %u; give each CAK its own",
			     other->at.line);
}

static void read_lifetime(struct reader *reader, const struct node *table,
			  const struct link_config *link, struct cak_config *key)
{
	const struct node *end = table_get(table, "end"), *fallback = table_get(table, "fallback");
	const struct node *other = NULL;

	key->start = INT64_MIN;
	key->end = INT64_MAX;
	read_time(reader, table_get(table, "start"), &key->start);
	if (read_time(reader, end, &key->end) && key->end <= key->start)
		reader_fault(reader, end->at, "this key ends before it starts; give a later end");
	if (read_flag(reader, fallback, &key->fallback) && key->fallback)
		other = reader_claim(reader, fallback, "fallback of %p", link);
	if (other)
		reader_fault(reader, fallback->at,
			     "the key at line %u is already the fallback; keep only one",
			     other->at.line);
}

static void read_chain(struct reader *reader, const struct node *table,
		       const struct link_config *link)
{
	const struct node *list = table_get(table, "key");
	struct mka_config *mka = link->mka;

	if (!table_get(table, "tls") && (!list || (list->type == NODE_ARRAY && !list->count)))
		reader_fault(
			reader, table->at,
			"key agreement has no CAK; add [[link.mka.key]] with ckn and cak_file, "
			"or [link.mka.tls] with a certificate");
	mka->key_count = list_count(reader, list, CONFIG_MAX_CAKS);
	mka->keys = reader_keep_secret(reader, mka->key_count, sizeof(*mka->keys));
	for (size_t i = 0; i < mka->key_count; i++) {
		const struct node *entry = list_at(list, i);
		struct cak_config *key = &mka->keys[i];
		struct key_use use = {.link = link};

		if (!table_open(reader, entry, TABLE_CAK))
			continue;
		if (read_key(reader, entry, &use, key->cak))
			check_key_use(reader, &use, key->cak);
		key->cak_bytes = use.key_bytes;
		read_ckn(reader, entry, link, key);
		read_lifetime(reader, entry, link, key);
		if (mka->tls && !key->fallback)
			reader_fault(reader, entry->at,
				     "beside certificates, a CAK admits a peer that has none; set "
				     "fallback = true if that is meant, or remove it");
	}
}

static void read_times(struct reader *reader, const struct node *table, struct mka_config *mka)
{
	const struct node *life_time = table_get(table, "life_time");

	mka->hello_time = MKA_HELLO_MS / 1000;
	read_u32(reader, table_get(table, "hello_time"), 1, MAX_HELLO_TIME, &mka->hello_time);

	const uint32_t least = MKA_HELLOS_PER_LIFE * mka->hello_time;

	mka->life_time = MAX(MKA_LIFE_MS / 1000, least);
	if (read_u32(reader, life_time, MKA_HELLOS_PER_LIFE, MAX_LIFE_TIME, &mka->life_time) &&
	    mka->life_time < least)
		reader_fault(reader, life_time->at,
			     "life_time must last for %d hellos; write %u or more, or lower "
			     "hello_time",
			     MKA_HELLOS_PER_LIFE, least);
}

/* If their wires met, a key server could take the two for one member, and give both its SAK. */
void check_shared_caks(struct reader *reader, const struct node *table,
		       const struct link_config *link)
{
	const struct node *sci = table_get(table_get(table, "tx"), "sci");

	for (size_t i = 0; link->mka && link->has_sci && sci && i < link->mka->key_count; i++) {
		const struct cak_config *key = &link->mka->keys[i];
		const struct node *other =
			reader_claim(reader, sci, "sci %" PRIx64 " under %s", link->tx.sci,
				     fingerprint_text(key->cak, key->cak_bytes).text);

		if (other && other != sci) {
			reader_fault(reader, sci->at,
				     "this sci is also at line %u, in a link with the same CAK; "
				     "give each link its own sci",
				     other->at.line);
			return;
		}
	}
}

void read_mka(struct reader *reader, const struct node *table, struct link_config *link)
{
	const struct node *delay_protect = table_get(table, "delay_protect");
	uint32_t priority = DEFAULT_PRIORITY;

	if (!table)
		return;

	struct mka_config *mka = link->mka = reader_keep(reader, 1, sizeof(*mka));

	if (!table_open(reader, table, TABLE_MKA))
		return;
	read_u32(reader, table_get(table, "priority"), 0, UINT8_MAX, &priority);
	mka->priority = priority;
	read_u32(reader, table_get(table, "rekey_after"), 0, UINT32_MAX, &mka->rekey_after);
	if (read_flag(reader, delay_protect, &mka->delay_protect) && mka->delay_protect &&
	    !link->secy.replay)
		reader_fault(reader, delay_protect->at,
			     "delay_protect works through replay protection; remove it, or set "
			     "replay = true");
	/* A carrier that calls for encapsulation is likely to swallow link-local addresses. */
	memcpy(mka->eapol_address,
	       link->carrier.encapsulate ? broadcast_address : config_pae_group_address, ETH_ALEN);
	read_hex(reader, table_get(table, "eapol_address"), ETH_ALEN, ETH_ALEN, mka->eapol_address);
	mka->eapol_ethertype = ETH_P_PAE;
	read_clear_ethertype(reader, table_get(table, "eapol_ethertype"), &mka->eapol_ethertype);
	read_times(reader, table, mka);
	read_flag(reader, table_get(table, "icv_indicator"), &mka->icv_indicator);
	read_tls(reader, table_get(table, "tls"), mka);
	read_chain(reader, table, link);
}
