#include "src/ctl/export_supplicant.h"

#include <net/ethernet.h>
#include <string.h>
#include <time.h>

#include <sodium.h>

#include "src/common/escape.h"
#include "src/config/setting_text.h"
#include "src/ctl/fail.h"
#include "src/mka/mka.h"

/* It takes one CAK, so it gets the one that a key server would choose now. */
static const struct cak_config *current_cak(const struct mka_config *mka)
{
	const int64_t now = time(NULL);
	const struct cak_config *best = NULL;

	for (const struct cak_config *cak = mka->keys; cak < mka->keys + mka->key_count; cak++)
		if (cak->start <= now && now < cak->end &&
		    (!best || best->fallback || (!cak->fallback && cak->start >= best->start)))
			best = cak;
	return best;
}

const char *supplicant_obstacle(const struct link_config *link)
{
	const struct mka_config *mka = link->mka;

	if (link->secy.suite->standing != MACSEC_STANDING_IEEE || link->secy.suite->pn_bits > 32)
		return "wpa_supplicant has no such cipher; set cipher = \"gcm-aes-128\", or "
		       "\"gcm-aes-256\" for version 2.11 and later";
	if (memcmp(mka->eapol_address, config_pae_group_address, ETH_ALEN) != 0 ||
	    mka->eapol_ethertype != ETH_P_PAE)
		return "wpa_supplicant has only the default eapol_address and eapol_ethertype; "
		       "remove them";
	if (mka->hello_time > MKA_HELLO_MS / 1000)
		return "wpa_supplicant expects a hello every 2 s; remove hello_time";
	if (mka->tls && mka->tls->role == EAP_ROLE_SUPPLICANT)
		return "wpa_supplicant cannot be the authenticator; remove role";
	if (mka->tls && mka->tls->cak_bytes != 16)
		return "wpa_supplicant derives a CAK of 16 bytes; set cak_bytes = 16";
	if (mka->tls && strchr(mka->tls->credentials->name.text, ';'))
		return "wpa_supplicant would read the name in our certificate as a list of names; "
		       "issue one without a semicolon";
	if (!mka->tls && !current_cak(mka))
		return "none of its CAKs is valid now; add one, or set the clock";
	return NULL;
}

/* Its quotes have no escapes, but it also takes any string as hex. */
static void print_string(const char *setting, const char *text)
{
	printf("    %s=", setting);
	if (!strpbrk(text, "\"#")) {
		printf("\"%s\"\n", text);
		return;
	}
	for (; *text; text++)
		printf("%02x", (uint8_t)*text);
	putchar('\n');
}

static void print_cak(const struct mka_config *mka)
{
	const struct cak_config *cak = current_cak(mka);
	char hex[2 * CONFIG_MAX_CAK_BYTES + 1];

	printf("    key_mgmt=NONE\n    mka_ckn=%s\n", hex_text(cak->ckn, cak->ckn_bytes).text);
	printf("    mka_cak=%s\n", sodium_bin2hex(hex, sizeof(hex), cak->cak, cak->cak_bytes));
	sodium_memzero(hex, sizeof(hex));
	/* The gateway is the better key server, if it may be one. */
	printf("    mka_priority=%d\n", MKA_NEVER_SERVES - (mka->priority == MKA_NEVER_SERVES));
}

/* A slash or a colon in the name would make it another folder, or a URI. */
static void print_file(const char *setting, const struct certificate_name *name, const char *suffix)
{
	char path[sizeof(name->text) + sizeof(".pem")];

	snprintf(path, sizeof(path), "%s%s", name->text, suffix);
	for (char *at = path; (at = strpbrk(at, "/:"));)
		*at = '_';
	print_string(setting, path);
}

static void print_certificates(const struct eap_policy *policy)
{
	puts("    key_mgmt=IEEE8021X\n    eap=TLS");
	print_string("identity", policy->peer_name.text);
	print_string("ca_cert", "ca.pem");
	print_file("client_cert", &policy->peer_name, ".pem");
	print_file("private_key", &policy->peer_name, ".key");
	print_string("domain_match", policy->credentials->name.text);
	print_string("phase1", "tls_disable_tlsv1_3=0");
}

static void print_preface(const struct link_config *link)
{
	const struct mka_config *mka = link->mka;

	printf("# The other end of the link %s. Run:\n"
	       "#     wpa_supplicant -D macsec_linux -i INTERFACE -c THIS_FILE\n",
	       escaped(link->name).text);
	if (link->secure.tunnel)
		printf("# INTERFACE is a VXLAN interface towards the gateway, with id %u.\n",
		       link->secure.vni);
	else if (link->secure.vlan_count)
		printf("# INTERFACE is that of the VLAN %s.\n", vlan_text(&link->secure).text);
	if (mka->tls)
		puts("# The paths are from the folder that it starts in.");
	else
		warn_in_export("this file contains the CAK; let only root read it");
	if (!mka->tls && (mka->key_count > 1 || mka->keys[0].end != INT64_MAX))
		warn_in_export(
			"wpa_supplicant has no key chain, so this is the CAK that is valid now");
	if (mka->tls && mka->tls->reauthenticate_after)
		warn_in_export("wpa_supplicant 2.10 keeps its first CAK for good; with it, set "
			       "reauthenticate_after = 0");
	if (link->secy.suite->key_bytes == 32)
		warn_in_export("gcm-aes-256 needs wpa_supplicant 2.11 or later");
}

void supplicant_print_file(const struct link_config *link)
{
	print_preface(link);
	puts("eapol_version=3\nap_scan=0\nnetwork={");
	if (link->mka->tls)
		print_certificates(link->mka->tls);
	else
		print_cak(link->mka);
	puts("    eapol_flags=0\n    macsec_policy=1");
	if (link->secy.suite->key_bytes == 32)
		puts("    macsec_csindex=1");
	if (!link->secy.encrypt)
		puts("    macsec_integ_only=1");
	if (link->secy.replay)
		printf("    macsec_replay_protect=1\n    macsec_replay_window=%u\n",
		       link->secy.window);
	puts("}");
}
