/* [link.mka.tls]: certificates as the source of CAKs. */
#include <string.h>
#include <time.h>

#include "src/common/text.h"
#include "src/config/key_file.h"
#include "src/config/sections.h"
#include "src/config/table.h"
#include "src/config/value.h"

enum {
	DEFAULT_REAUTHENTICATE_AFTER = 3600, /* 802.1X 8.6 */
	MAX_PEER_NAME_BYTES = 253,           /* As for a DNS name. */
};

const char *const config_role_names[] = {"auto", "authenticator", "supplicant", NULL};

const char *const config_credential_names[CREDENTIAL_FILES] = {
	[CREDENTIAL_CERTIFICATE] = "certificate",
	[CREDENTIAL_PRIVATE_KEY] = "private_key",
	[CREDENTIAL_CA] = "ca",
	[CREDENTIAL_CRL] = "crl",
};

static const struct {
	const char *example; /* NULL if it may be left out. */
	const char *renewal;
} settings[CREDENTIAL_FILES] = {
	[CREDENTIAL_CERTIFICATE] = {"\"site-a.pem\"", "renew it"},
	[CREDENTIAL_PRIVATE_KEY] = {"\"site-a.key\"", NULL},
	[CREDENTIAL_CA] = {"\"ca.pem\"", "renew it"},
	[CREDENTIAL_CRL] = {NULL, "install a current one"},
};

static void check_dates(struct reader *reader, const struct key_file *file,
			struct validity validity, const char *renewal)
{
	const int64_t now = time(NULL);
	const char *text;

	if (now >= validity.end)
		text = reader_scratch_text(reader, "%s expired at %s, and the clock says %s; %s",
					   file->subject, time_text(validity.end).text,
					   time_text(now).text, renewal);
	else if (now < validity.start)
		text = reader_scratch_text(
			reader, "%s is not valid until %s, and the clock says %s; set it, or wait",
			file->subject, time_text(validity.start).text, time_text(now).text);
	else
		return;
	if (reader->options.strict_dates)
		reader_fault(reader, file->node->at, "%s", text);
	else
		reader_warn(reader, file->node->at, "%s", text);
}

static bool read_pem(struct reader *reader, const struct key_file *file, bool secret,
		     struct pem_text *pem)
{
	struct file_text text;

	if (!key_file_read(reader, file, CONFIG_MAX_PEM_FILE_BYTES, secret, &text))
		return false;
	if (strstr(text.text, "-----\r") && !strchr(text.text, '\n'))
		return reader_fault(reader, file->node->at,
				    "%s has lines that end with CR alone; save it with LF or CRLF",
				    file->subject);
	*pem = (struct pem_text){text.text, text.bytes};
	return true;
}

/* @p credentials is where the config keeps them, so they are freed even if memory runs out. */
static void load(struct reader *reader, const struct key_file files[CREDENTIAL_FILES],
		 struct credentials **credentials)
{
	struct pem_text texts[CREDENTIAL_FILES] = {0};
	enum credential_file blame;
	struct fault fault;
	bool readable = true;

	for (size_t i = 0; i < CREDENTIAL_FILES; i++)
		if (files[i].node)
			readable &=
				read_pem(reader, &files[i], i == CREDENTIAL_PRIVATE_KEY, &texts[i]);
	if (!readable)
		return;
	*credentials = credentials_create(texts, &blame, &fault);
	if (!*credentials) {
		reader_fault(reader, files[blame].node->at, "%s %s", files[blame].subject,
			     fault.text);
		return;
	}
	for (size_t i = 0; i < CREDENTIAL_FILES; i++)
		if (files[i].node)
			check_dates(reader, &files[i], (*credentials)->validity[i],
				    settings[i].renewal);
}

/* A hub names the same files for thousands of links, and they are read once. */
static void read_credentials(struct reader *reader, const struct node *table,
			     struct eap_policy *policy)
{
	struct key_file files[CREDENTIAL_FILES] = {0};
	bool named = true;

	for (size_t i = 0; i < CREDENTIAL_FILES; i++) {
		const struct node *node =
			settings[i].example
				? table_require(reader, table, config_credential_names[i],
						settings[i].example)
				: table_get(table, config_credential_names[i]);

		if (node || settings[i].example)
			named &= key_file_find(reader, node, &files[i]);
	}
	if (!named)
		return;

	const struct eap_policy *first =
		reader_claim(reader, policy, "credentials %s\n%s\n%s\n%s", files[0].path,
			     files[1].path, files[2].path, files[CREDENTIAL_CRL].path ?: "");

	if (!first)
		load(reader, files, &policy->credentials);
	else if (first->credentials)
		policy->credentials = credentials_hold(first->credentials);
}

static void read_peer_name(struct reader *reader, const struct node *table,
			   struct eap_policy *policy)
{
	const struct node *node = table_require(reader, table, "peer_name",
						"\"<the name in the peer's certificate>\"");
	char *name;

	if (!read_text(reader, node, &name))
		return;
	if (strlen(name) > MAX_PEER_NAME_BYTES)
		reader_fault(reader, node->at, "peer_name is longer than %d bytes; shorten it",
			     MAX_PEER_NAME_BYTES);
	/* OpenSSL would take a leading dot for "any name in this domain". */
	else if (name[0] == '.' || strchr(name, '*'))
		reader_fault(reader, node->at,
			     "peer_name must name one gateway, not a pattern; write it in full");
	else
		snprintf(policy->peer_name.text, sizeof(policy->peer_name.text), "%s", name);
}

static void read_role(struct reader *reader, const struct node *table, struct eap_policy *policy)
{
	const struct credentials *credentials = policy->credentials;
	int role = EAP_ROLE_AUTO;

	read_choice(reader, table_get(table, "role"), config_role_names, &role);
	policy->role = role;
	if (credentials && ((role != EAP_ROLE_SUPPLICANT && !credentials->fits_authenticator) ||
			    (role != EAP_ROLE_AUTHENTICATOR && !credentials->fits_supplicant)))
		reader_warn(
			reader, table_get(table, "certificate")->at,
			"a peer may refuse this certificate with role = \"%s\": an authenticator "
			"needs the usage serverAuth, and a supplicant clientAuth",
			config_role_names[role]);
}

static void read_strength(struct reader *reader, const struct node *table,
			  struct eap_policy *policy)
{
	const struct node *cak_bytes = table_get(table, "cak_bytes");
	const struct node *version = table_get(table, "min_version");
	const struct node *post_quantum = table_get(table, "require_post_quantum");
	int index = 0;

	policy->cak_bytes = CONFIG_MAX_CAK_BYTES;
	if (read_u32(reader, cak_bytes, 16, CONFIG_MAX_CAK_BYTES, &policy->cak_bytes) &&
	    policy->cak_bytes % 16)
		reader_fault(reader, cak_bytes->at,
			     "cak_bytes must be 16 or 32; write 32, or 16 for hostap and Cisco");
	read_choice(reader, version, WORDS("1.3", "1.2"), &index);
	policy->allow_tls_1_2 = index == 1;

	if (!read_flag(reader, post_quantum, &policy->require_post_quantum) ||
	    !policy->require_post_quantum)
		return;
	if (!eap_has_post_quantum())
		reader_fault(reader, post_quantum->at,
			     "require_post_quantum needs OpenSSL 3.5 or later, and this system has "
			     "%s; upgrade to Debian 13, or remove it",
			     OpenSSL_version(OPENSSL_VERSION_STRING));
	if (policy->allow_tls_1_2)
		reader_fault(reader, version->at,
			     "TLS 1.2 has no post-quantum key exchange; remove min_version, or "
			     "require_post_quantum");
}

void read_tls(struct reader *reader, const struct node *table, struct mka_config *mka)
{
	if (!table_open(reader, table, TABLE_TLS))
		return;

	struct eap_policy *policy = mka->tls = reader_keep(reader, 1, sizeof(*policy));

	read_credentials(reader, table, policy);
	read_peer_name(reader, table, policy);
	read_role(reader, table, policy);
	policy->reauthenticate_after = DEFAULT_REAUTHENTICATE_AFTER;
	read_u32(reader, table_get(table, "reauthenticate_after"), 0, UINT32_MAX,
		 &policy->reauthenticate_after);
	read_strength(reader, table, policy);
}
