#include "src/ctl/mismatch.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>

#include "src/common/escape.h"
#include "src/common/ethernet.h"
#include "src/common/fingerprint.h"
#include "src/config/setting_text.h"
#include "src/ctl/lookup.h"
#include "src/eap/verify.h"
#include "src/mka/timing.h"

/* Two ends, in either order. Where direction matters, a sends and b receives. */
struct ends {
	struct link_end a;
	struct link_end b;
	const char *name;
	size_t *count;
};

struct setting_text {
	char text[CONFIG_MAX_BYPASS * sizeof("0x0000, ")];
};

__attribute__((format(printf, 2, 3))) static void mismatch(const struct ends *ends,
							   const char *format, ...)
{
	va_list arguments;

	++*ends->count;
	printf("link \"%s\": ", escaped(ends->name).text);
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	putchar('\n');
}

__attribute__((format(printf, 1, 2))) static struct setting_text text_of(const char *format, ...)
{
	struct setting_text result;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(result.text, sizeof(result.text), format, arguments);
	va_end(arguments);
	return result;
}

static const char *flag_of(bool flag)
{
	return flag ? "true" : "false";
}

static void expect_same(const struct ends *ends, const char *what, const char *a, const char *b)
{
	if (strcmp(a, b) != 0)
		mismatch(ends, "%s is %s in %s, but %s in %s; make them the same", what, a,
			 ends->a.path, b, ends->b.path);
}

static bool is_salted(const struct link_config *link)
{
	return link->secy.suite->nonce == MACSEC_NONCE_SALTED_SSCI_PN;
}

static void compare_sa(const struct ends *ends, const struct macsec_sa_params *tx,
		       const struct macsec_sa_params *rx)
{
	const struct link_config *a = ends->a.link, *b = ends->b.link;
	struct short_text sci = sci_text(a->tx.sci);

	expect_same(ends, text_of("the key fingerprint of %s an %u", sci.text, tx->an).text,
		    fingerprint_text(tx->key, a->secy.suite->key_bytes).text,
		    fingerprint_text(rx->key, b->secy.suite->key_bytes).text);
	if (is_salted(a) && is_salted(b)) {
		expect_same(ends, text_of("the ssci of %s an %u", sci.text, tx->an).text,
			    text_of("%u", tx->ssci).text, text_of("%u", rx->ssci).text);
		expect_same(ends, text_of("the salt of %s an %u", sci.text, tx->an).text,
			    hex_text(tx->salt, MACSEC_SALT_BYTES).text,
			    hex_text(rx->salt, MACSEC_SALT_BYTES).text);
	}
	/* 802.1AE 10.6.2: a receiver follows a gap of up to 2^31. */
	bool out_of_reach = b->secy.suite->pn_bits == 64 && tx->pn - rx->pn > UINT32_C(1) << 31;

	if (rx->pn > tx->pn || out_of_reach)
		mismatch(ends,
			 "%s starts an %u at pn %" PRIu64 ", but %s expects pn %" PRIu64
			 " and would drop frames; make them the same",
			 ends->a.path, tx->an, tx->pn, ends->b.path, rx->pn);
}

static void compare_channel(const struct ends *ends)
{
	const struct link_config *a = ends->a.link, *b = ends->b.link;
	const struct sc_config *peer = config_find_peer(b, a->tx.sci);

	if (!a->tx.sa_count) {
		if (b->rx_count)
			mismatch(ends, "%s expects frames, but %s has no transmit SA; add one",
				 ends->b.path, ends->a.path);
		return;
	}
	if (!peer && b->rx_count == 1) {
		peer = &b->rx[0];
		mismatch(ends, "%s sends as sci %s, but %s expects %s%s%s; make them the same",
			 ends->a.path, sci_text(a->tx.sci).text, ends->b.path,
			 sci_text(peer->sci).text, peer->name ? " from " : "",
			 escaped(peer->name ?: "").text);
	} else if (!peer) {
		mismatch(ends, "%s sends as sci %s, but %s has no [[link.rx]] for it; add one",
			 ends->a.path, sci_text(a->tx.sci).text, ends->b.path);
		return;
	}
	if (!a->secy.send_sci && !a->secy.end_station && !a->secy.scb && b->rx_count > 1)
		mismatch(ends, "%s sends no SCI, but %s has several peers; set send_sci = true",
			 ends->a.path, ends->b.path);
	for (size_t i = 0; i < a->tx.sa_count; i++) {
		const struct macsec_sa_params *tx = &a->tx.sas[i], *rx = find_an(peer, tx->an);

		if (rx)
			compare_sa(ends, tx, rx);
		else
			mismatch(ends,
				 "%s sends with an %u, but %s has no receive SA for it; add one",
				 ends->a.path, tx->an, ends->b.path);
	}
}

/* Neither file alone can show this. */
static void check_shared_keys(const struct ends *ends)
{
	const struct link_config *a = ends->a.link, *b = ends->b.link;

	for (size_t i = 0; i < a->tx.sa_count; i++) {
		const struct macsec_sa_params *ours = &a->tx.sas[i];
		const struct macsec_sa_params *theirs = find_key(&b->tx, ours->key);

		if (!theirs)
			continue;

		bool apart = is_salted(a)
				     ? ours->ssci != theirs->ssci &&
					       !memcmp(ours->salt, theirs->salt, MACSEC_SALT_BYTES)
				     : a->tx.sci != b->tx.sci;

		if (!apart || a->secy.suite != b->secy.suite)
			mismatch(ends,
				 "both ends send with the key of an %u in %s, and would repeat "
				 "each other's nonces; give each direction its own key",
				 ours->an, ends->a.path);
	}
}

static void compare_cak(const struct ends *ends, const struct cak_config *a,
			const struct cak_config *b)
{
	struct hex_text ckn = hex_text(a->ckn, a->ckn_bytes);

	expect_same(ends, text_of("the CAK fingerprint of ckn %s", ckn.text).text,
		    fingerprint_text(a->cak, a->cak_bytes).text,
		    fingerprint_text(b->cak, b->cak_bytes).text);
	expect_same(ends, text_of("fallback of ckn %s", ckn.text).text, flag_of(a->fallback),
		    flag_of(b->fallback));
	if (a->start != b->start || a->end != b->end)
		mismatch(ends, "the start or end of ckn %s differs; make them the same", ckn.text);
}

static void compare_certificates(const struct ends *ends)
{
	const struct eap_policy *a = ends->a.link->mka->tls, *b = ends->b.link->mka->tls;

	expect_same(ends, "[link.mka.tls]", a ? "present" : "absent", b ? "present" : "absent");
	if (!a || !b)
		return;
	expect_same(ends, "cak_bytes", text_of("%u", a->cak_bytes).text,
		    text_of("%u", b->cak_bytes).text);
	if (a->role == b->role && a->role != EAP_ROLE_AUTO)
		mismatch(ends, "both ends have role = \"%s\"; remove it from one",
			 config_role_names[a->role]);
}

/* As b would judge a's in a handshake now, in each role that a may come to have. */
static void check_certificate(const struct ends *ends)
{
	const struct eap_policy *a = ends->a.link->mka->tls, *b = ends->b.link->mka->tls;
	struct eap_failure failure;

	for (enum eap_role role = EAP_ROLE_AUTHENTICATOR; a && b && role <= EAP_ROLE_SUPPLICANT;
	     role++) {
		if ((a->role != role && (a->role != EAP_ROLE_AUTO || b->role == role)) ||
		    verify_credentials(b, a->credentials, role == EAP_ROLE_AUTHENTICATOR,
				       time(NULL), &failure))
			continue;
		mismatch(ends, "%s would refuse %s, since %s", ends->b.path, ends->a.path,
			 escaped(failure.words.text).text);
		return;
	}
}

static void check_hello(const struct ends *ends)
{
	const struct mka_config *a = ends->a.link->mka, *b = ends->b.link->mka;

	if (b->life_time < MKA_HELLOS_PER_LIFE * a->hello_time)
		mismatch(ends, "%s has hello_time %u, but %s has life_time %u; raise that to %u",
			 ends->a.path, a->hello_time, ends->b.path, b->life_time,
			 MKA_HELLOS_PER_LIFE * a->hello_time);
}

static void compare_mka(const struct ends *ends)
{
	const struct mka_config *a = ends->a.link->mka, *b = ends->b.link->mka;

	/* Its default follows encapsulate, which is named by itself. */
	if (ends->a.link->carrier.encapsulate == ends->b.link->carrier.encapsulate)
		expect_same(ends, "eapol_address",
			    hex_text(a->eapol_address, sizeof(a->eapol_address)).text,
			    hex_text(b->eapol_address, sizeof(b->eapol_address)).text);
	expect_same(ends, "eapol_ethertype", text_of("%#x", a->eapol_ethertype).text,
		    text_of("%#x", b->eapol_ethertype).text);
	expect_same(ends, "delay_protect", flag_of(a->delay_protect), flag_of(b->delay_protect));
	compare_certificates(ends);
	if (a->key_count && a->priority == UINT8_MAX && b->priority == UINT8_MAX)
		mismatch(ends, "both ends have priority 255, so neither serves keys; lower one");
	for (size_t i = 0; i < a->key_count; i++) {
		const struct cak_config *other = find_ckn(b, &a->keys[i]);

		if (other)
			compare_cak(ends, &a->keys[i], other);
	}
}

static void check_ckns(const struct ends *ends)
{
	const struct mka_config *a = ends->a.link->mka;

	for (size_t i = 0; i < a->key_count; i++)
		if (!find_ckn(ends->b.link->mka, &a->keys[i]))
			mismatch(ends, "ckn %s is in %s, but not in %s; add it",
				 hex_text(a->keys[i].ckn, a->keys[i].ckn_bytes).text, ends->a.path,
				 ends->b.path);
}

static void check_bypass(const struct ends *ends)
{
	const struct link_config *a = ends->a.link, *b = ends->b.link;

	for (size_t i = 0; i < a->bypass_count; i++) {
		bool shared = false;

		for (size_t j = 0; j < b->bypass_count; j++)
			shared |= a->bypass[i] == b->bypass[j];
		if (!shared)
			mismatch(ends, "bypass has 0x%04x in %s, but not in %s; make them the same",
				 a->bypass[i], ends->a.path, ends->b.path);
	}
}

/* The addresses may differ, since a NAT may stand between; its ports usually stay. */
static void check_remote(const struct ends *ends)
{
	const struct endpoint *remote = &ends->a.link->secure.remote;
	const struct endpoint *local = &ends->b.secure_port->local;

	if (remote->family && local->family && remote->port != local->port)
		mismatch(ends, "%s calls %s, but %s listens on %s; give both one port number",
			 ends->a.path, endpoint_text(remote).text, ends->b.path,
			 endpoint_text(local).text);
}

static void check_peer_address(const struct ends *ends)
{
	const struct carrier_config *carrier = &ends->a.link->carrier;
	const struct short_text address = peer_address_text(carrier),
				sci = sci_text(ends->b.link->tx.sci);

	if (carrier->has_peer_address && !(carrier->peer_address[0] & GROUP_ADDRESS_BIT) &&
	    ends->b.link->has_sci && strncmp(address.text, sci.text, strlen(address.text)) != 0)
		mismatch(ends,
			 "%s has peer_address %s, but %s sends as sci %s; give both one address",
			 ends->a.path, address.text, ends->b.path, sci.text);
}

static void compare_direction(const struct ends *ends)
{
	const struct link_config *a = ends->a.link, *b = ends->b.link;
	enum macsec_validate validate = b->secy.validate;
	bool unreadable = validate == MACSEC_VALIDATE_NULL ||
			  (validate == MACSEC_VALIDATE_DISABLED && a->secy.encrypt);

	if (a->secy.protect ? unreadable : validate == MACSEC_VALIDATE_STRICT)
		mismatch(ends,
			 "%s has protect = %s, whose frames %s cannot deliver with validate = "
			 "\"%s\"; change one",
			 ends->a.path, flag_of(a->secy.protect), ends->b.path,
			 config_validate_names[validate]);
	check_bypass(ends);
	check_remote(ends);
	check_peer_address(ends);
	if (a->mka && b->mka) {
		check_ckns(ends);
		check_certificate(ends);
		check_hello(ends);
	} else if (!a->mka && !b->mka && a->secy.protect) {
		compare_channel(ends);
	}
}

static void compare_settings(const struct ends *ends)
{
	const struct link_config *a = ends->a.link, *b = ends->b.link;

	expect_same(ends, "cipher", a->secy.suite->name, b->secy.suite->name);
	expect_same(ends, "encrypt", flag_of(a->secy.encrypt), flag_of(b->secy.encrypt));
	expect_same(ends, "offset", text_of("%u", a->secy.offset).text,
		    text_of("%u", b->secy.offset).text);
	expect_same(ends, "mtu", text_of("%u", a->mtu).text, text_of("%u", b->mtu).text);
	expect_same(ends, "the keying", a->mka ? "mka" : "static", b->mka ? "mka" : "static");
	if (a->has_sci && b->has_sci && a->tx.sci == b->tx.sci)
		mismatch(ends, "both ends send as sci %s; give each its own",
			 sci_text(a->tx.sci).text);
}

static const char *carrier_of(const struct attachment_config *secure)
{
	if (!secure->tunnel)
		return "Ethernet";
	return secure->tunnel == AF_INET6 ? "udp over IPv6" : "udp over IPv4";
}

static struct setting_text probe_ms_of(const struct link_config *link)
{
	return link->probe_ms ? text_of("%u", link->probe_ms) : text_of("not set");
}

/* Each direction has its own rate, express and privacy, so those may differ. */
static void compare_carrier(const struct ends *ends)
{
	const struct link_config *a = ends->a.link, *b = ends->b.link;

	expect_same(ends, "the secure port", carrier_of(&a->secure), carrier_of(&b->secure));
	expect_same(ends, "the secure port's vlan", vlan_text(&a->secure).text,
		    vlan_text(&b->secure).text);
	if (a->secure.vlan_count == b->secure.vlan_count)
		expect_same(ends, "the secure port's vlan_protocol", vlan_protocol_text(&a->secure),
			    vlan_protocol_text(&b->secure));
	if (a->secure.tunnel && b->secure.tunnel)
		expect_same(ends, "vni", text_of("%u", a->secure.vni).text,
			    text_of("%u", b->secure.vni).text);
	if (waits_to_be_called(&a->secure) && waits_to_be_called(&b->secure))
		mismatch(ends, "both ends wait to be called; give one of them a remote");
	expect_same(ends, "encapsulate", flag_of(a->carrier.encapsulate),
		    flag_of(b->carrier.encapsulate));
	expect_same(ends, "probe_ms", probe_ms_of(a).text, probe_ms_of(b).text);
	if (a->carrier.mtu && b->carrier.mtu)
		expect_same(ends, "carrier_mtu", carrier_mtu_text(&a->carrier).text,
			    carrier_mtu_text(&b->carrier).text);
}

size_t print_mismatches(struct link_end a, struct link_end b)
{
	size_t count = 0;
	const struct ends forward = {a, b, a.link->name, &count};
	const struct ends backward = {b, a, a.link->name, &count};

	compare_settings(&forward);
	compare_carrier(&forward);
	check_shared_keys(&forward);
	if (a.link->mka && b.link->mka)
		compare_mka(&forward);
	compare_direction(&forward);
	compare_direction(&backward);
	return count;
}
