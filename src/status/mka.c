#include "src/status/mka.h"

#include "src/link/agreement_words.h"
#include "src/link/link.h"
#include "src/status/counters.h"
#include "src/status/text.h"
#include "src/status/tls.h"

static const char *const counter_names[MKA_COUNTER_COUNT] = {
	[MKA_MKPDUS_SENT] = "mkpdus_sent",
	[MKA_MKPDUS_ACCEPTED] = "mkpdus_accepted",
	[MKA_MKPDUS_MALFORMED] = "mkpdus_malformed",
	[MKA_MKPDUS_NOT_MKA] = "mkpdus_not_mka",
	[MKA_MKPDUS_UNKNOWN_CKN] = "mkpdus_unknown_ckn",
	[MKA_MKPDUS_BAD_ICV] = "mkpdus_bad_icv",
	[MKA_MKPDUS_REPLAYED] = "mkpdus_replayed",
	[MKA_MKPDUS_NO_ROOM] = "mkpdus_no_room",
	[MKA_SAKS_GENERATED] = "saks_generated",
	[MKA_SAKS_ACCEPTED] = "saks_accepted",
	[MKA_SAKS_REFUSED] = "saks_refused",
};

static const char *const cak_state_names[] = {
	[MKA_CAK_ACTIVE] = "active",     [MKA_CAK_STANDBY] = "standby",
	[MKA_CAK_RETIRING] = "retiring", [MKA_CAK_PENDING] = "pending",
	[MKA_CAK_EXPIRED] = "expired",
};

static struct hex_text mi_text(const struct mka_mi *mi)
{
	return hex_text(mi->bytes, sizeof(mi->bytes));
}

static void add_caks(const struct mka *mka, json_t *document)
{
	json_t *keys = json_array(), *peers = json_array();
	struct mka_cak_status cak;

	for (size_t i = 0; mka_cak_status(mka, i, &cak); i++) {
		struct hex_text ckn = ckn_text(&cak.ckn);

		json_array_append_new(keys,
				      json_pack("{ss ss sb si}", "ckn", ckn.text, "state",
						cak_state_names[cak.state], "fallback",
						cak.fallback, "live_peers", (int)cak.live_peers));
		for (const struct mka_peer_status *peer = cak.peers;
		     peer < cak.peers + cak.peer_count; peer++)
			json_array_append_new(peers, json_pack("{ss ss ss si sb}", "sci",
							       sci_text(peer->sci).text,
							       "member_id", mi_text(&peer->mi).text,
							       "ckn", ckn.text, "priority",
							       peer->priority, "live", peer->live));
	}
	json_object_set_new(document, "peers", peers);
	json_object_set_new(document, "keys", keys);
}

static void set_text(json_t *document, const char *name, bool known, const char *text)
{
	json_object_set_new(document, name, known ? status_text(text) : json_null());
}

json_t *status_of_mka(const struct key_source *keys)
{
	const struct mka *mka = keys->mka;
	const struct mka_sak *sak = mka_transmit_sak(mka);
	json_t *document = json_object();
	struct mka_status status;
	struct fault reason;

	mka_status(mka, &status);
	json_object_set_new(document, "serial", json_integer((json_int_t)keys->link->key_sources));
	json_object_set_new(document, "secure", json_boolean(status.state == MKA_SECURE));
	set_text(document, "state", true, agreement_state_name(keys->eap, status.state));
	set_text(document, "reason", agreement_reason(keys->eap, &status, &reason), reason.text);
	set_text(document, "ckn", status.live_peers, ckn_text(&status.ckn).text);
	set_text(document, "member_id", status.live_peers, mi_text(&status.mi).text);
	set_text(document, "key_server", status.has_key_server,
		 sci_text(status.key_server_sci).text);
	json_object_set_new(document, "is_key_server", json_boolean(status.is_key_server));
	json_object_set_new(document, "key_number",
			    sak ? json_integer(sak->ki.number) : json_null());
	json_object_set_new(document, "an", sak ? json_integer(sak->an) : json_null());
	json_object_set_new(document, "live_peers", json_integer((json_int_t)status.live_peers));
	add_caks(mka, document);
	json_object_set_new(document, "counters",
			    counters_named(counter_names, status.counters, MKA_COUNTER_COUNT));
	if (keys->eap)
		json_object_set_new(document, "tls", status_of_tls(keys->eap));
	return document;
}
