/* How a link protects frames: its suite, its kernel and the SecY's switches. */
#include "ciphers/cpu.h"
#include "src/config/sections.h"
#include "src/config/suggest.h"
#include "src/config/table.h"
#include "src/config/value.h"

enum {
	MAX_KERNELS = 16,
};

const char *const config_validate_names[] = {
	[MACSEC_VALIDATE_STRICT] = "strict",
	[MACSEC_VALIDATE_CHECK] = "check",
	[MACSEC_VALIDATE_DISABLED] = "disabled",
	[MACSEC_VALIDATE_NULL] = "null",
	NULL,
};

static bool is_set(struct reader *reader, const struct node *table, const char *name)
{
	bool flag = false;

	read_flag(reader, table_get(table, name), &flag);
	return flag;
}

static const struct macsec_suite *read_suite(struct reader *reader, const struct node *node)
{
	char *name;

	if (!read_text(reader, node, &name))
		return NULL;

	const struct macsec_suite *suite = macsec_suite_find(name);
	const char *nearest = suite ? NULL : suggest_suite(name);

	if (nearest)
		reader_fault(reader, node->at, "unknown cipher \"%s\"; did you mean \"%s\"?",
			     reader_shown(reader, name), nearest);
	else if (!suite)
		reader_fault(reader, node->at,
			     "unknown cipher \"%s\"; use \"gcm-aes-xpn-256\", or another that "
			     "`macsecctl ciphers` lists",
			     reader_shown(reader, name));
	return suite;
}

static void read_kernel(struct reader *reader, const struct node *table,
			struct macsec_settings *secy)
{
	const struct node *node = table_get(table, "kernel"), *cipher = table_get(table, "cipher");
	const char *names[MAX_KERNELS + 2] = {"auto"};
	const struct macsec_suite *suite = secy->suite;
	char *name = NULL;

	if (!macsec_kernel_at(suite, 0)) {
		reader_fault(reader, cipher->at,
			     "%s has no kernel that runs on this CPU; use chacha20-poly1305, which "
			     "needs no AES-NI or other AES instructions",
			     suite->name);
		return;
	}
	if (suite->uses_aes && !(cpu_features() & CPU_AES))
		reader_warn(reader, cipher->at,
			    "this CPU has no AES-NI or other AES instructions, so %s is slow; "
			    "ChaCha20 suits it better: use "
			    "chacha20-poly1305 if the peer is macsecd",
			    suite->name);

	read_text(reader, node, &name);
	secy->kernel = macsec_kernel_find(suite, name);
	if (secy->kernel)
		return;
	for (size_t i = 0; i < MAX_KERNELS && macsec_kernel_at(suite, i); i++)
		names[i + 1] = macsec_kernel_name(macsec_kernel_at(suite, i));
	reader_fault(reader, node->at, "%s has no kernel \"%s\" that runs on this CPU; %s",
		     suite->name, reader_shown(reader, name), fix_word(reader, name, names));
}

static void read_cipher(struct reader *reader, const struct node *table,
			struct macsec_settings *secy)
{
	const struct node *node = table_require(reader, table, "cipher", "\"gcm-aes-xpn-256\"");
	bool allow_weak = is_set(reader, table, "allow_weak_cipher");

	secy->suite = read_suite(reader, node);
	if (!secy->suite)
		return;
	if (secy->suite->standing == MACSEC_STANDING_RESEARCH && !allow_weak)
		reader_fault(reader, node->at,
			     "%s has published weaknesses; choose another cipher, or set "
			     "allow_weak_cipher = true",
			     secy->suite->name);
	if (secy->suite->standing == MACSEC_STANDING_INTEGRITY_ONLY && secy->encrypt)
		reader_fault(reader, node->at,
			     "%s cannot encrypt; choose another cipher, or set encrypt = false to "
			     "leave frames readable",
			     secy->suite->name);
	read_kernel(reader, table, secy);
}

/* 802.1AE 10.7.25. */
static void read_offset(struct reader *reader, const struct node *node,
			struct macsec_settings *secy)
{
	if (!read_u32(reader, node, 0, 50, &secy->offset) || !secy->offset)
		return;
	if (secy->offset != 30 && secy->offset != 50)
		reader_fault(reader, node->at, "802.1AE has no such offset; use 0, 30 or 50");
	else if (!secy->encrypt)
		reader_fault(reader, node->at,
			     "an offset says where encryption starts, and encrypt is false; remove "
			     "one of them");
	else if (secy->suite && !secy->suite->allows_offset)
		reader_fault(reader, node->at,
			     "%s allows no offset; remove it, or use gcm-aes-128 or gcm-aes-256",
			     secy->suite->name);
}

/* 802.1AE 9.5: the SC bit excludes ES and SCB. */
static void read_sci_form(struct reader *reader, const struct node *table,
			  struct macsec_settings *secy)
{
	const struct node *node = table_get(table, "send_sci");

	secy->end_station = is_set(reader, table, "end_station");
	secy->scb = is_set(reader, table, "scb");

	bool implicit = secy->end_station || secy->scb;

	secy->send_sci = !implicit;
	if (read_flag(reader, node, &secy->send_sci) && secy->send_sci && implicit)
		reader_fault(reader, node->at, "send_sci excludes end_station and scb; remove one");
}

static void read_exposure(struct reader *reader, const struct node *table,
			  struct macsec_settings *secy)
{
	const struct node *protect = table_get(table, "protect");
	const struct node *validate = table_get(table, "validate");
	bool allowed = is_set(reader, table, "allow_unprotected");
	int mode = MACSEC_VALIDATE_STRICT;

	if (read_flag(reader, protect, &secy->protect) && !secy->protect && !allowed)
		reader_fault(reader, protect->at,
			     "protect = false sends every frame in the clear; remove it, or set "
			     "allow_unprotected = true");
	if (read_choice(reader, validate, config_validate_names, &mode) &&
	    mode != MACSEC_VALIDATE_STRICT && !allowed)
		reader_fault(reader, validate->at,
			     "validate = \"%s\" lets forged frames in; remove it, or set "
			     "allow_unprotected = true",
			     config_validate_names[mode]);
	secy->validate = mode;
}

struct exposure {
	const char *setting;
	const char *text;
};

/* The gravest first. */
static struct exposure exposure_of(const struct macsec_settings *secy)
{
	const bool forgeable = secy->validate != MACSEC_VALIDATE_STRICT;

	if (!secy->protect && forgeable)
		return (struct exposure){"protect", "it sends frames in the clear and delivers "
						    "unverified ones; remove protect and validate"};
	if (!secy->protect)
		return (struct exposure){
			"protect", "it sends every frame in the clear; remove protect = false"};
	if (forgeable && !secy->encrypt)
		return (struct exposure){"validate",
					 "it sends frames unencrypted and delivers unverified "
					 "ones; remove encrypt and validate"};
	if (forgeable)
		return (struct exposure){
			"validate",
			"it delivers unverified frames, which anyone can forge; remove validate"};
	if (!secy->encrypt)
		return (struct exposure){"encrypt", "it sends frames unencrypted, so anyone on the "
						    "path can read them; remove encrypt = false"};
	if (secy->offset > 0)
		return (struct exposure){
			"offset",
			"it sends the start of each frame's data in the clear; remove offset"};
	return (struct exposure){0};
}

const char *config_exposure(const struct macsec_settings *secy)
{
	return exposure_of(secy).text;
}

static void warn_of_exposure(struct reader *reader, const struct node *table,
			     const struct macsec_settings *secy)
{
	const struct exposure exposure = exposure_of(secy);

	if (exposure.text)
		reader_warn(reader, table_get(table, exposure.setting)->at,
			    "this link is unprotected: %s", exposure.text);
	if (!secy->replay)
		reader_warn(reader, table_get(table, "replay")->at,
			    "this link delivers recorded frames again; remove replay = false, and "
			    "set window if the path reorders frames");
}

void read_protection(struct reader *reader, const struct node *table, struct link_config *link)
{
	struct macsec_settings *secy = &link->secy;
	const size_t earlier_faults = reader->fault_count;

	secy->protect = secy->encrypt = secy->replay = true;
	read_flag(reader, table_get(table, "encrypt"), &secy->encrypt);
	read_flag(reader, table_get(table, "replay"), &secy->replay);
	read_u32(reader, table_get(table, "window"), 0, MACSEC_MAX_WINDOW, &secy->window);
	read_cipher(reader, table, secy);
	read_offset(reader, table_get(table, "offset"), secy);
	read_sci_form(reader, table, secy);
	read_exposure(reader, table, secy);
	if (reader->fault_count == earlier_faults)
		warn_of_exposure(reader, table, secy);
}
