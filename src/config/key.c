#include "src/config/key.h"

#include <inttypes.h>
#include <string.h>

#include <sodium.h>

#include "src/common/fingerprint.h"
#include "src/config/hex.h"
#include "src/config/key_file.h"
#include "src/config/table.h"

/* `xxd -p` wraps one key over two lines, but a first line that is a whole key starts a list. */
static bool lists_several_keys(const struct hex *hex)
{
	struct hex first = hex_scan(hex->text, strcspn(hex->text, "\r\n"));

	return first.digits < hex->digits && (first.digits == 32 || first.digits == 64);
}

static bool is_ascii_text(const struct file_text *file)
{
	for (size_t i = 0; i < file->bytes; i++)
		if ((signed char)file->text[i] < '\t')
			return false;
	return true;
}

static struct hex scan_key_file(const struct file_text *file)
{
	struct hex hex = hex_scan(file->text, file->bytes);

	if (hex.problem && !is_ascii_text(file))
		hex.problem = "holds raw bytes or characters outside ASCII; write the key as hex "
			      "digits, as `macsecctl keygen` does";
	else if (!hex.problem && lists_several_keys(&hex))
		hex.problem = "holds more than one key; give each its own file";
	return hex;
}

static struct hex scan_inline_key(struct reader *reader, const struct node *node)
{
	if (reader->others_can_read && !reader_claim(reader, node, "readable site"))
		reader_warn(
			reader, node->at,
			"others can read this file, and it holds keys; run chmod 600 %s, or move "
			"the keys to key files",
			reader->path);
	return hex_scan_node(node);
}

static bool check_length(struct reader *reader, const struct key_use *use, const char *subject,
			 size_t digits)
{
	const struct macsec_suite *suite = use->link->secy.suite;

	if (!use->sa && digits != 32 && digits != 64)
		return reader_fault(
			reader, use->node->at,
			"%s has %zu hex digits, and a CAK needs 32 or 64 (16 or 32 bytes); "
			"make one with `macsecctl keygen`",
			subject, digits);
	if (use->sa && suite && digits != 2 * suite->key_bytes)
		return reader_fault(reader, use->node->at,
				    "%s has %zu hex digits, and %s needs %u (%u bytes); make a key "
				    "with `macsecctl keygen --cipher %s`",
				    subject, digits, suite->name, 2 * suite->key_bytes,
				    suite->key_bytes, suite->name);
	return !use->sa || suite;
}

bool read_key(struct reader *reader, const struct node *table, struct key_use *use, uint8_t *key)
{
	const char *name = use->sa ? "key" : "cak", *file_name = use->sa ? "key_file" : "cak_file";
	const struct node *literal = table_get(table, name), *file = table_get(table, file_name);
	const char *subject = name;
	struct hex hex;
	struct key_file named;
	struct file_text text;

	if (literal && file)
		return reader_fault(reader, file->name_at, "both %s and %s are given; remove one",
				    name, file_name);
	use->node = literal ? literal : table_require(reader, table, file_name, "\"wan.key\"");
	if (literal) {
		hex = scan_inline_key(reader, literal);
	} else if (key_file_find(reader, file, &named) &&
		   key_file_read(reader, &named, CONFIG_MAX_KEY_FILE_BYTES, true, &text)) {
		subject = named.subject;
		hex = scan_key_file(&text);
	} else {
		return false;
	}
	if (hex.problem)
		return reader_fault(reader, use->node->at, "%s %s", subject, hex.problem);
	if (!check_length(reader, use, subject, hex.digits))
		return false;
	hex_decode(&hex, key);
	use->key_bytes = hex.digits / 2;
	return true;
}

static bool refuse(struct reader *reader, const struct key_use *use, const struct key_use *other,
		   const char *how, const char *fix)
{
	return reader_fault(reader, use->node->at, "this key is also used at line %u, %s; %s",
			    other->node->at.line, how, fix);
}

/* Senders may share a key only if their nonces cannot meet: 802.1AE 14.5 and 14.7. */
static bool check_senders(struct reader *reader, const struct key_use *use,
			  const struct key_use *first, const char *name)
{
	bool salted = use->link->secy.suite->nonce == MACSEC_NONCE_SALTED_SSCI_PN;
	const struct key_use *other = reader_claim(reader, use, "key %s in %p", name, use->sc);

	if (other)
		return refuse(reader, use, other, "in the same channel, so nonces would repeat",
			      "give each SA its own key");
	/* XOR with another salt maps some PN of one sender onto a nonce of the other. */
	if (salted && first && memcmp(first->sa->salt, use->sa->salt, MACSEC_SALT_BYTES) != 0)
		return refuse(reader, use, first, "with another salt, so nonces could repeat",
			      "use the same salt and another ssci, or another key");
	other = reader_claim(reader, use, "key %s from %" PRIx64, name,
			     salted ? use->sa->ssci : use->sc->sci);
	if (other && salted)
		return refuse(reader, use, other, "with the same ssci, so nonces would repeat",
			      "give each sender its own ssci, or its own key");
	if (other)
		return refuse(reader, use, other, "with the same sci, so nonces would repeat",
			      "give each sender its own sci, or its own key");
	return true;
}

void check_key_use(struct reader *reader, const struct key_use *use, const uint8_t *key)
{
	struct fingerprint fingerprint = fingerprint_of(key, use->key_bytes);
	struct key_use *lasting = reader_scratch(reader, sizeof(*lasting));
	char name[2 * sizeof(fingerprint.bytes) + 1];

	*lasting = *use;
	sodium_bin2hex(name, sizeof(name), fingerprint.bytes, sizeof(fingerprint.bytes));

	const struct key_use *first = reader_claim(reader, lasting, "key %s", name);

	/* Links may share a CAK, since each key server draws its SAKs at random. */
	if (first && first->link != use->link && (first->sa || use->sa))
		refuse(reader, use, first, "by another link, which risks repeating a nonce",
		       "give each link its own keys");
	else if (use->sa)
		check_senders(reader, lasting, first, name);
}
