/* The differences between two configurations, in words. */
#include "src/config/changes.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <sodium.h>

#include "src/common/fingerprint.h"
#include "src/config/index.h"
#include "src/config/setting_text.h"

struct review {
	void (*note)(void *context, const char *link, const char *text);
	void *context;
	size_t changes;

	/* The link in hand. Either may be no_link. */
	const struct link_config *before;
	const struct link_config *after;
};

/* Stands for a link that one of the two lacks. Beside it, every key is added or removed. */
static const struct link_config no_link;

__attribute__((format(printf, 2, 3))) static void note(struct review *review, const char *format,
						       ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		text = NULL;
	va_end(arguments);
	review->changes++;
	review->note(review->context, review->after->name ?: review->before->name,
		     text ?: "changed, but there is not enough memory to say how");
	free(text);
}

static void compare_text(struct review *review, const char *name, const char *was, const char *is)
{
	if (strcmp(was, is) != 0)
		note(review, "changed %s from %s to %s", name, was, is);
}

static void compare_flag(struct review *review, const char *name, bool was, bool is)
{
	compare_text(review, name, was ? "true" : "false", is ? "true" : "false");
}

static void compare_number(struct review *review, const char *name, int64_t was, int64_t is)
{
	if (was != is)
		note(review, "changed %s from %" PRId64 " to %" PRId64, name, was, is);
}

static void compare_settings(struct review *review)
{
	const struct link_config *before = review->before, *after = review->after;
	const struct macsec_settings *was = &before->secy, *is = &after->secy;

	compare_text(review, "cipher", was->suite->name, is->suite->name);
	compare_text(review, "kernel", macsec_kernel_name(was->kernel),
		     macsec_kernel_name(is->kernel));
	compare_text(review, "sci", before->has_sci ? sci_text(was->sci).text : "the default",
		     after->has_sci ? sci_text(is->sci).text : "the default");
	compare_text(review, "validate", config_validate_names[was->validate],
		     config_validate_names[is->validate]);
	compare_flag(review, "protect", was->protect, is->protect);
	compare_flag(review, "encrypt", was->encrypt, is->encrypt);
	compare_flag(review, "send_sci", was->send_sci, is->send_sci);
	compare_flag(review, "end_station", was->end_station, is->end_station);
	compare_flag(review, "scb", was->scb, is->scb);
	compare_flag(review, "replay", was->replay, is->replay);
	compare_flag(review, "link_loss_forwarding", before->link_loss_forwarding,
		     after->link_loss_forwarding);
	compare_number(review, "probe_ms", before->probe_ms, after->probe_ms);
	compare_number(review, "window", was->window, is->window);
	compare_number(review, "offset", was->offset, is->offset);
	if (before->encoding_an != after->encoding_an && after->encoding_an >= 0)
		note(review, "set encoding_an to %d", after->encoding_an);
	else if (before->encoding_an != after->encoding_an)
		note(review, "removed encoding_an, which was %d", before->encoding_an);
}

static void compare_file(struct review *review, enum credential_file file)
{
	const char *name = config_credential_names[file];
	const struct credentials *was = review->before->mka->tls->credentials;
	const struct credentials *is = review->after->mka->tls->credentials;

	if (credentials_share_file(was, is, file))
		return;
	if (file == CREDENTIAL_CRL && was->has_crl != is->has_crl)
		note(review, "%s the crl", is->has_crl ? "added" : "removed");
	else if (is->validity[file].end == INT64_MAX)
		note(review, "changed the %s", name);
	else
		note(review, "changed the %s, to one that expires at %s", name,
		     time_text(is->validity[file].end).text);
}

static void compare_certificates(struct review *review)
{
	const struct eap_policy *was = review->before->mka->tls, *is = review->after->mka->tls;

	if (!was != !is)
		note(review, "%s certificates", is ? "added" : "removed");
	if (!was || !is)
		return;
	compare_file(review, CREDENTIAL_CERTIFICATE);
	compare_file(review, CREDENTIAL_CA);
	compare_file(review, CREDENTIAL_CRL);
	compare_text(review, "peer_name", was->peer_name.text, is->peer_name.text);
	compare_text(review, "role", config_role_names[was->role], config_role_names[is->role]);
	compare_number(review, "reauthenticate_after", was->reauthenticate_after,
		       is->reauthenticate_after);
	compare_number(review, "cak_bytes", was->cak_bytes, is->cak_bytes);
	compare_text(review, "min_version", was->allow_tls_1_2 ? "1.2" : "1.3",
		     is->allow_tls_1_2 ? "1.2" : "1.3");
	compare_flag(review, "require_post_quantum", was->require_post_quantum,
		     is->require_post_quantum);
}

static void compare_agreement(struct review *review)
{
	const struct mka_config *was = review->before->mka, *is = review->after->mka;

	compare_number(review, "priority", was->priority, is->priority);
	compare_number(review, "rekey_after", was->rekey_after, is->rekey_after);
	compare_number(review, "hello_time", was->hello_time, is->hello_time);
	compare_number(review, "life_time", was->life_time, is->life_time);
	compare_flag(review, "delay_protect", was->delay_protect, is->delay_protect);
	compare_flag(review, "icv_indicator", was->icv_indicator, is->icv_indicator);
	compare_text(review, "eapol_address",
		     hex_text(was->eapol_address, sizeof(was->eapol_address)).text,
		     hex_text(is->eapol_address, sizeof(is->eapol_address)).text);
	if (was->eapol_ethertype != is->eapol_ethertype)
		note(review, "changed eapol_ethertype from 0x%04x to 0x%04x", was->eapol_ethertype,
		     is->eapol_ethertype);
	compare_certificates(review);
}

/* A port's name leaves out its role and gro, which may be all that changed. */
static const char *role_text(const struct port_config *port)
{
	if (port->kind != PORT_MEMIF)
		return gro_text(port);
	return port->memif_server ? " (server)" : " (client)";
}

static void compare_port(struct review *review, const struct port_config *was,
			 const struct port_config *is)
{
	if (pci_settings_differ(was, is))
		note(review, "changed the driver's arguments or the descriptors of %s", is->name);
	else if (!same_port_use(was, is))
		note(review, "changed the %s port from %s%s to %s%s",
		     is->secure ? "secure" : "clear", was->name, role_text(was), is->name,
		     role_text(is));
}

static void compare_attachments(struct review *review)
{
	const struct link_config *was = review->before, *is = review->after;

	compare_text(review, "the clear vlan", vlan_text(&was->clear).text,
		     vlan_text(&is->clear).text);
	compare_text(review, "the secure vlan", vlan_text(&was->secure).text,
		     vlan_text(&is->secure).text);
	if (was->clear.vlan_count == is->clear.vlan_count)
		compare_text(review, "the clear vlan_protocol", vlan_protocol_text(&was->clear),
			     vlan_protocol_text(&is->clear));
	if (was->secure.vlan_count == is->secure.vlan_count)
		compare_text(review, "the secure vlan_protocol", vlan_protocol_text(&was->secure),
			     vlan_protocol_text(&is->secure));
	if (was->secure.tunnel && is->secure.tunnel)
		compare_number(review, "vni", was->secure.vni, is->secure.vni);
	compare_text(review, "remote", endpoint_text(&was->secure.remote).text,
		     endpoint_text(&is->secure.remote).text);
}

static void compare_carrier(struct review *review)
{
	const struct carrier_config *was = &review->before->carrier, *is = &review->after->carrier;

	compare_flag(review, "encapsulate", was->encapsulate, is->encapsulate);
	compare_text(review, "carrier_mtu", carrier_mtu_text(was).text, carrier_mtu_text(is).text);
	compare_text(review, "peer_address", peer_address_text(was).text,
		     peer_address_text(is).text);
	compare_text(review, "privacy", config_privacy_names[was->privacy],
		     config_privacy_names[is->privacy]);
	compare_text(review, "rate", rate_text(was->rate).text, rate_text(is->rate).text);
	compare_text(review, "express", express_text(was->express).text,
		     express_text(is->express).text);
}

static void compare_offload(struct review *review)
{
	const struct link_config *was = review->before, *is = review->after;

	compare_text(review, "offload", was->offload_device ?: "none",
		     is->offload_device ?: "none");
	if (was->offload_device && is->offload_device)
		compare_number(review, "the min_bytes of offload", was->offload_min_bytes,
			       is->offload_min_bytes);
}

static const struct macsec_sa_params *same_key_in(const struct sc_config *sc,
						  const struct macsec_sa_params *sa)
{
	for (size_t i = 0; sc && i < sc->sa_count; i++)
		if (sc->sas[i].an == sa->an &&
		    sodium_memcmp(sc->sas[i].key, sa->key, sizeof(sa->key)) == 0)
			return &sc->sas[i];
	return NULL;
}

/* The ANs of the SAs that @p sc shares with @p other, in the order of @p sc. */
static struct short_text shared_ans(const struct sc_config *sc, const struct sc_config *other)
{
	struct short_text result = {""};
	size_t length = 0;

	for (size_t i = 0; i < sc->sa_count; i++)
		if (same_key_in(other, &sc->sas[i]))
			length += snprintf(result.text + length, sizeof(result.text) - length,
					   "%s%u", length ? ", " : "", sc->sas[i].an);
	return result;
}

/* The order matters because transmit SAs are used up one after another. */
static void compare_transmit_order(struct review *review)
{
	const struct sc_config *was = &review->before->tx, *is = &review->after->tx;

	compare_text(review, "the order of the transmit SAs", shared_ans(was, is).text,
		     shared_ans(is, was).text);
}

static void compare_peer_name(struct review *review, const struct sc_config *was,
			      const struct sc_config *is)
{
	const struct short_text sci = sci_text(is->sci);

	if (!was->name && is->name)
		note(review, "set the name of the peer %s to %s", sci.text, is->name);
	else if (was->name && !is->name)
		note(review, "removed the name of the peer %s, which was %s", sci.text, was->name);
	else if (was->name && strcmp(was->name, is->name) != 0)
		note(review, "changed the name of the peer %s from %s to %s", sci.text, was->name,
		     is->name);
}

/*
 * Each note_*() tells what @p link has and @p other lacks. It runs twice: from the old link for
 * what was removed, and from the new one for what was added or changed.
 */

static void note_bypass(struct review *review, const struct link_config *link,
			const struct link_config *other, const char *verb)
{
	for (size_t i = 0; i < link->bypass_count; i++) {
		size_t j = 0;

		while (j < other->bypass_count && other->bypass[j] != link->bypass[i])
			j++;
		if (j == other->bypass_count)
			note(review, "%s the bypass of EtherType 0x%04x", verb, link->bypass[i]);
	}
}

static void note_sas(struct review *review, const struct link_config *link,
		     const struct sc_config *sc, const struct sc_config *other, const char *verb)
{
	for (size_t i = 0; i < sc->sa_count; i++) {
		const struct macsec_sa_params *sa = &sc->sas[i], *was = same_key_in(other, sa);
		char name[64];

		snprintf(name, sizeof(name), "%s SA %u of %s",
			 sc == &link->tx ? "transmit" : "receive", sa->an, sci_text(sc->sci).text);
		if (!was)
			note(review, "%s %s, key fingerprint %s", verb, name,
			     fingerprint_text(sa->key, link->secy.suite->key_bytes).text);
		if (!was || link == review->before)
			continue;
		if (was->pn != sa->pn)
			note(review, "changed the pn of %s from %" PRIu64 " to %" PRIu64, name,
			     was->pn, sa->pn);
		if (was->ssci != sa->ssci)
			note(review, "changed the ssci of %s from %u to %u", name, was->ssci,
			     sa->ssci);
		if (memcmp(was->salt, sa->salt, sizeof(sa->salt)) != 0)
			note(review, "changed the salt of %s", name);
	}
}

static void note_channels(struct review *review, const struct link_config *link,
			  const struct link_config *other, const char *verb)
{
	note_sas(review, link, &link->tx, &other->tx, verb);
	for (size_t i = 0; i < link->rx_count; i++) {
		const struct sc_config *sc = &link->rx[i], *same = config_find_peer(other, sc->sci);

		if (!same && sc->name)
			note(review, "%s the peer %s (%s)", verb, sci_text(sc->sci).text, sc->name);
		else if (!same)
			note(review, "%s the peer %s", verb, sci_text(sc->sci).text);
		else if (link == review->after)
			compare_peer_name(review, same, sc);
		note_sas(review, link, sc, same, verb);
	}
}

static const struct cak_config *same_cak_in(const struct mka_config *mka,
					    const struct cak_config *cak)
{
	if (!mka)
		return NULL;
	for (const struct cak_config *each = mka->keys; each < mka->keys + mka->key_count; each++)
		if (each->ckn_bytes == cak->ckn_bytes && each->cak_bytes == cak->cak_bytes &&
		    memcmp(each->ckn, cak->ckn, cak->ckn_bytes) == 0 &&
		    sodium_memcmp(each->cak, cak->cak, cak->cak_bytes) == 0)
			return each;
	return NULL;
}

static void note_caks(struct review *review, const struct link_config *link,
		      const struct link_config *other, const char *verb)
{
	for (size_t i = 0; link->mka && i < link->mka->key_count; i++) {
		const struct cak_config *cak = &link->mka->keys[i];
		const struct cak_config *was = same_cak_in(other->mka, cak);
		struct hex_text ckn = hex_text(cak->ckn, cak->ckn_bytes);

		if (!was)
			note(review, "%s the CAK named %s", verb, ckn.text);
		if (!was || link == review->before)
			continue;
		if (was->start != cak->start)
			note(review, "changed the start of the CAK named %s", ckn.text);
		if (was->end != cak->end)
			note(review, "changed the end of the CAK named %s", ckn.text);
		if (was->fallback != cak->fallback)
			note(review, "the CAK named %s is %s the fallback", ckn.text,
			     cak->fallback ? "now" : "no longer");
	}
}

static void note_only_in(struct review *review, const struct link_config *link,
			 const struct link_config *other, const char *verb)
{
	note_bypass(review, link, other, verb);
	note_channels(review, link, other, verb);
	note_caks(review, link, other, verb);
}

static void compare_link(struct review *review, const struct port_config *ports_before,
			 const struct port_config *ports_after)
{
	const struct link_config *was = review->before, *is = review->after;

	compare_port(review, &ports_before[was->clear.port], &ports_after[is->clear.port]);
	compare_port(review, &ports_before[was->secure.port], &ports_after[is->secure.port]);
	compare_attachments(review);
	compare_number(review, "mtu", was->mtu, is->mtu);
	compare_carrier(review);
	compare_offload(review);
	compare_settings(review);
	compare_text(review, "the key source", was->mka ? "MKA" : "static keys",
		     is->mka ? "MKA" : "static keys");
	if (was->mka && is->mka)
		compare_agreement(review);
	compare_transmit_order(review);
}

size_t config_changes(const struct config *before, const struct config *after,
		      void (*note_change)(void *context, const char *link, const char *text),
		      void *context)
{
	struct review review = {.note = note_change, .context = context, .after = &no_link};

	for (size_t i = 0; i < before->link_count; i++) {
		review.before = &before->links[i];
		if (config_find_link(after, review.before->name))
			continue;
		note(&review, "removed the link");
		note_only_in(&review, review.before, &no_link, "removed");
	}
	for (size_t i = 0; i < after->link_count; i++) {
		review.after = &after->links[i];
		review.before = config_find_link(before, review.after->name) ?: &no_link;
		if (review.before == &no_link)
			note(&review, "added the link");
		else
			compare_link(&review, before->ports, after->ports);
		note_only_in(&review, review.before, review.after, "removed");
		note_only_in(&review, review.after, review.before, "added");
	}
	return review.changes;
}
