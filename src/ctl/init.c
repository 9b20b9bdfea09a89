/* macsecctl init: a matching pair of site files, with fresh keys. */
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "src/common/folder.h"
#include "src/config/config.h"
#include "src/ctl/authority.h"
#include "src/ctl/cipher_option.h"
#include "src/ctl/fail.h"
#include "src/ctl/key_file.h"
#include "src/dataplane/classify.h"

enum {
	CKN_BYTES = 32, /* Some switches refuse a shorter one. */
	MAX_FILES = 8,
};

static const char cak_file[] = "wan.cak";

struct site {
	const char *name; /* In its certificate, and of its files. */
	const char *sci;
	const char *key_file; /* Of what this site sends, like the next two. */
	unsigned int ssci;
	struct random_hex salt;
	const char *clear;
	const char *secure;
	struct endpoint udp;    /* If the secure port is one, */
	struct endpoint remote; /* and whom it calls. */
};

struct pair {
	const char *folder;
	const struct macsec_suite *suite;
	bool mka;
	bool certificates;
	bool encapsulate;
	struct random_hex ckn;
	struct site sites[2];
	size_t written_count;
	char written[MAX_FILES][PATH_MAX];
};

/* From "DEVICE" or "KIND=DEVICE". */
static void print_port(FILE *out, const char *side, const char *port)
{
	size_t kind_bytes = strspn(port, "abcdefghijklmnopqrstuvwxyz_");

	if (port[kind_bytes] == '=') {
		fprintf(out, "%s = { %.*s = \"", side, (int)kind_bytes, port);
		port += kind_bytes + 1;
	} else {
		bool is_pci = strchr(port, ':');

		fprintf(out, "%s = { %s = \"", side, is_pci ? "pci" : "iface");
	}
	for (; *port; port++)
		fprintf(out, "%s%c", strchr("\"\\", *port) ? "\\" : "", *port);
	fputs("\" }\n", out);
}

static void print_udp_port(FILE *out, const struct site *site)
{
	fprintf(out, "secure = { udp = \"%s\"", endpoint_text(&site->udp).text);
	if (site->remote.family)
		fprintf(out, ", remote = \"%s\"", endpoint_text(&site->remote).text);
	fputs(" }\n", out);
}

static void print_sa(FILE *out, const char *direction, const struct pair *pair,
		     const struct site *sender)
{
	fprintf(out, "\n[[link.%s.sa]]\nan = 0\nkey_file = \"%s\"\n", direction, sender->key_file);
	if (pair->suite->nonce == MACSEC_NONCE_SALTED_SSCI_PN)
		fprintf(out, "ssci = %u\nsalt = \"%s\"\n", sender->ssci, sender->salt.text);
}

static void print_site(FILE *out, const struct pair *pair, const struct site *site,
		       const struct site *peer)
{
	fprintf(out,
		"# One end of a protected link; %s.toml is the other. See macsecd.toml(5).\n"
		"# The clear port faces the LAN, and the secure port the untrusted link.\n"
		"\n[[link]]\nname = \"wan\"\n",
		peer->name);
	print_port(out, "clear", site->clear);
	if (site->udp.family)
		print_udp_port(out, site);
	else
		print_port(out, "secure", site->secure);
	fprintf(out, "cipher = \"%s\"\n", pair->suite->name);
	if (pair->suite->standing == MACSEC_STANDING_INTEGRITY_ONLY)
		fputs("encrypt = false\n", out);
	if (pair->suite->standing == MACSEC_STANDING_RESEARCH)
		fputs("allow_weak_cipher = true\n", out);
	if (pair->encapsulate)
		fputs("encapsulate = true\ncarrier_mtu = 1500 # What the path carries.\n", out);

	if (pair->certificates) {
		fprintf(out,
			"\n[link.mka.tls]\ncertificate = \"%s.pem\"\nprivate_key = \"%s.key\"\n"
			"ca = \"ca.pem\"\npeer_name = \"%s\"\n",
			site->name, site->name, peer->name);
		return;
	}
	if (pair->mka) {
		fprintf(out, "\n[link.mka]\n\n[[link.mka.key]]\nckn = \"%s\"\ncak_file = \"%s\"\n",
			pair->ckn.text, cak_file);
		return;
	}
	fprintf(out, "\n[link.tx]\nsci = \"%s\"\n", site->sci);
	print_sa(out, "tx", pair, site);
	fprintf(out, "\n[[link.rx]]\nsci = \"%s\"\n", peer->sci);
	print_sa(out, "rx", pair, peer);
}

static const char *next_path(struct pair *pair, const char *name, const char *suffix)
{
	char *path = pair->written[pair->written_count];

	snprintf(path, PATH_MAX, "%s/%s%s", pair->folder, name, suffix);
	return path;
}

static bool write_key(struct pair *pair, const char *name)
{
	if (!write_key_file(next_path(pair, name, ""), pair->suite->key_bytes))
		return false;
	pair->written_count++;
	return true;
}

static bool write_identity(struct pair *pair, const struct identity *identity, const char *name)
{
	if (!identity_write_certificate(identity, next_path(pair, name, ".pem")))
		return false;
	pair->written_count++;
	if (!identity_write_key(identity, next_path(pair, name, ".key")))
		return false;
	pair->written_count++;
	return true;
}

static bool write_certificates(struct pair *pair)
{
	char ca_name[sizeof("macsecd CA 12345678")];
	struct identity ca;

	/* Two CAs with one name would be taken for each other. */
	snprintf(ca_name, sizeof(ca_name), "macsecd CA %.8s", pair->ckn.text);

	bool written = identity_create(&ca, ca_name, NULL) && write_identity(pair, &ca, "ca");

	for (const struct site *site = pair->sites; written && site < pair->sites + 2; site++) {
		struct identity gateway;

		written = identity_create(&gateway, site->name, &ca) &&
			  write_identity(pair, &gateway, site->name);
		identity_clear(&gateway);
	}
	identity_clear(&ca);
	return written;
}

static bool write_keys(struct pair *pair)
{
	if (pair->certificates)
		return write_certificates(pair);
	if (pair->mka)
		return write_key(pair, cak_file);
	return write_key(pair, pair->sites[0].key_file) && write_key(pair, pair->sites[1].key_file);
}

/* The file is then loaded, so that what is left behind is known to pass --check. */
static int write_site(struct pair *pair, const struct site *site, const struct site *peer)
{
	const char *path = next_path(pair, site->name, ".toml");
	char *text = NULL;
	size_t bytes;
	FILE *out = open_memstream(&text, &bytes);

	if (!out)
		return fail(EXIT_FAILURE, "out of memory");
	print_site(out, pair, site, peer);

	bool written = fclose(out) == 0 && write_new_file(path, 0644, text);

	free(text);
	if (!written)
		return EXIT_FAILURE;
	pair->written_count++;

	struct config *config = config_load(path, stderr);

	if (!config)
		return fail(EXIT_USAGE, "these options make a bad file, so none was kept");
	config_free(config);
	return EXIT_SUCCESS;
}

static int write_pair(struct pair *pair)
{
	struct site *a = &pair->sites[0], *b = &pair->sites[1];

	if (strlen(pair->folder) > PATH_MAX - NAME_MAX)
		return fail(EXIT_USAGE, "the folder's path is too long");
	if (!folder_create(pair->folder))
		return fail(EXIT_FAILURE, "cannot create %s: %s", pair->folder, strerror(errno));
	random_hex(&pair->ckn, CKN_BYTES);
	random_hex(&a->salt, MACSEC_SALT_BYTES);
	random_hex(&b->salt, MACSEC_SALT_BYTES);
	if (!write_keys(pair))
		return EXIT_FAILURE;

	int status = write_site(pair, a, b);

	return status == EXIT_SUCCESS ? write_site(pair, b, a) : status;
}

static bool can_be_called(const struct endpoint *endpoint)
{
	return !endpoint_is_wildcard(endpoint) && endpoint->port != 0;
}

/* Each site calls the other if it knows where. A site B without its own address may be anywhere. */
static int plan_udp_ports(struct site *a, struct site *b, bool b_has_own)
{
	static const char prefix[] = "udp=";
	const bool is_udp = strncmp(a->secure, prefix, strlen(prefix)) == 0;

	if (is_udp != (strncmp(b->secure, prefix, strlen(prefix)) == 0))
		return fail(EXIT_USAGE, "a udp port talks only to another; give both sites one");
	if (!is_udp)
		return EXIT_SUCCESS;
	if (!endpoint_parse(a->secure + strlen(prefix), &a->udp) ||
	    !endpoint_parse(b->secure + strlen(prefix), &b->udp))
		return fail(EXIT_USAGE, "udp= needs a numeric address and a port, such as "
					"udp=203.0.113.1:4789 or udp=[2001:db8::1]:4789");
	if (!b_has_own)
		b->udp = (struct endpoint){.family = a->udp.family};
	if (can_be_called(&a->udp))
		b->remote = a->udp;
	if (can_be_called(&b->udp))
		a->remote = b->udp;
	if (!a->remote.family && !b->remote.family)
		return fail(EXIT_USAGE,
			    "site B must know where to call; give the address at which it "
			    "reaches site A, as in --secure udp=203.0.113.1:4789");
	return EXIT_SUCCESS;
}

static void print_next_steps(const struct pair *pair)
{
	if (pair->suite->standing == MACSEC_STANDING_INTEGRITY_ONLY)
		fprintf(stderr, "warning: %s cannot encrypt: frames stay readable\n",
			pair->suite->name);
	if (pair->suite->standing == MACSEC_STANDING_RESEARCH)
		fprintf(stderr, "warning: %s has published weaknesses\n", pair->suite->name);
	if (pair->sites[0].udp.family && !pair->encapsulate)
		fprintf(stderr,
			"note: on a path of MTU 1500 this leaves the LAN an MTU of %u; "
			"--encapsulate lets it keep 1500\n",
			outer_header_room(
				&(struct attachment_config){.tunnel = pair->sites[0].udp.family},
				NULL, 0) -
				ETHERNET_HEADER_BYTES - MACSEC_HEADROOM - MACSEC_TAILROOM);
	for (size_t i = 0; i < pair->written_count; i++)
		printf("wrote %s\n", pair->written[i]);
	if (pair->certificates)
		puts("\nCopy ca.pem and a site's three files to each gateway over a secure channel "
		     "such as ssh.\nKeep ca.key off the gateways: whoever has it can make "
		     "certificates.");
	else
		printf("\nCopy a site file and %s to each gateway over a secure channel such as "
		       "ssh.\n",
		       pair->mka ? "the CAK" : "both keys");
	printf("Set clear and secure to its ports, and run: macsecd -c %s.toml\n",
	       pair->sites[0].name);
}

int run_init(const struct command_line *line)
{
	const char *clear = line->options[OPTION_CLEAR] ?: "lan0";
	const char *secure = line->options[OPTION_SECURE] ?: "wan0";
	struct pair pair = {
		.folder = line->arguments[0] ?: ".",
		.suite = cipher_option(line),
		.mka = line->options[OPTION_MKA],
		.certificates = line->options[OPTION_CERTIFICATES],
		.encapsulate = line->options[OPTION_ENCAPSULATE],
		.sites[0] = {"site-a", "02:00:00:00:00:0a/1", "a-to-b.key", 1, .clear = clear,
			     .secure = secure},
		.sites[1] = {"site-b", "02:00:00:00:00:0b/1", "b-to-a.key", 2,
			     .clear = line->options[OPTION_CLEAR_B] ?: clear,
			     .secure = line->options[OPTION_SECURE_B] ?: secure},
	};
	int status = pair.suite ? plan_udp_ports(&pair.sites[0], &pair.sites[1],
						 line->options[OPTION_SECURE_B])
				: EXIT_USAGE;

	if (status == EXIT_SUCCESS)
		status = write_pair(&pair);
	if (status == EXIT_SUCCESS)
		print_next_steps(&pair);
	else
		while (pair.written_count)
			unlink(pair.written[--pair.written_count]);
	return status;
}
