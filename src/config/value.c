#include "src/config/value.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "src/config/hex.h"
#include "src/config/suggest.h"

int word_index(const char *word, const char *const *words)
{
	for (int i = 0; words[i]; i++)
		if (strcasecmp(word, words[i]) == 0)
			return i;
	return -1;
}

const char *fix_word(struct reader *reader, const char *word, const char *const *words)
{
	const char *nearest = suggest_word(word, words);
	const char *fix = "use";

	if (nearest)
		return reader_scratch_text(reader, "did you mean \"%s\"?", nearest);
	for (size_t i = 0; words[i]; i++)
		fix = reader_scratch_text(reader, "%s%s \"%s\"", fix,
					  i == 0         ? ""
					  : words[i + 1] ? ","
							 : " or",
					  words[i]);
	return fix;
}

static bool is_one_line(const struct node *node)
{
	if (node->type != NODE_STRING)
		return false;
	for (size_t i = 0; i < node->count; i++)
		if (iscntrl((unsigned char)node->text[i]))
			return false;
	return true;
}

bool read_flag(struct reader *reader, const struct node *node, bool *flag)
{
	if (!node)
		return false;

	int index = node->type == NODE_BOOLEAN ? (int)node->number : -1;

	if (is_one_line(node))
		index = word_index(node->text, WORDS("off", "on", "false", "true"));
	if (index < 0)
		return reader_fault(reader, node->at, "%s is a switch; write true or false",
				    node->name);
	*flag = index % 2;
	return true;
}

/* Decimal or 0x. A leading zero is refused: it means octal to some and hex to others. */
static bool parse_number(const char *text, uint64_t *number)
{
	bool is_hex = strncasecmp(text, "0x", 2) == 0;
	const char *digits = is_hex ? text + 2 : text;

	if (!*digits || digits[strspn(digits, is_hex ? HEX_DIGITS : DECIMAL_DIGITS)] ||
	    (!is_hex && digits[0] == '0' && digits[1]))
		return false;
	errno = 0;
	*number = strtoull(digits, NULL, is_hex ? 16 : 10);
	return errno == 0;
}

bool read_number(struct reader *reader, const struct node *node, uint64_t min, uint64_t max,
		 uint64_t *number)
{
	uint64_t value = 0;
	bool valid = false;

	if (!node)
		return false;
	if (node->type == NODE_INTEGER) {
		value = node->number;
		valid = node->number >= 0;
	} else if (is_one_line(node)) {
		valid = parse_number(node->text, &value);
	}
	if (!valid || value < min || value > max)
		return reader_fault(reader, node->at,
				    "%s must be a whole number from %" PRIu64 " to %" PRIu64
				    "; write one in decimal, or in hex after 0x",
				    node->name, min, max);
	*number = value;
	return true;
}

bool read_u32(struct reader *reader, const struct node *node, uint32_t min, uint32_t max,
	      uint32_t *number)
{
	uint64_t wide = 0;

	if (!read_number(reader, node, min, max, &wide))
		return false;
	*number = wide;
	return true;
}

bool read_choice(struct reader *reader, const struct node *node, const char *const *words,
		 int *index)
{
	if (!node)
		return false;

	const char *word = is_one_line(node) ? node->text : "";
	int found = word_index(word, words);

	if (found < 0)
		return reader_fault(reader, node->at, "%s cannot have this value; %s", node->name,
				    fix_word(reader, word, words));
	*index = found;
	return true;
}

bool read_time(struct reader *reader, const struct node *node, int64_t *unix_time)
{
	if (!node)
		return false;
	if (node->type != NODE_TIME)
		return reader_fault(reader, node->at,
				    "%s must be a date and time with an offset from UTC; write it "
				    "without quotes, as 2030-01-31T12:00:00Z",
				    node->name);
	*unix_time = node->number;
	return true;
}

bool read_endpoint(struct reader *reader, const struct node *node, unsigned int least_port,
		   const char *examples, struct endpoint *endpoint)
{
	struct endpoint value;

	if (!node)
		return false;
	if (!is_one_line(node) || !endpoint_parse(node->text, &value) || value.port < least_port)
		return reader_fault(reader, node->at,
				    "%s needs a numeric address and a port from %u to 65535; write "
				    "it as %s",
				    node->name, least_port, examples);
	*endpoint = value;
	return true;
}

/* Names and paths end up in logs and in the status. */
static bool is_key(const struct node *node)
{
	struct hex hex = hex_scan(node->text, node->count);

	return !hex.problem && (hex.digits == 32 || hex.digits == 64);
}

bool read_text(struct reader *reader, const struct node *node, char **text)
{
	if (!node)
		return false;
	if (node->type != NODE_STRING)
		return reader_fault(reader, node->at, "%s must be text; put it in double quotes",
				    node->name);
	if (!node->count)
		return reader_fault(reader, node->at, "%s is empty; give it a value", node->name);
	if (!is_one_line(node))
		return reader_fault(reader, node->at,
				    "%s holds a control character; remove it, or write a backslash "
				    "as \\\\",
				    node->name);
	if (is_key(node))
		return reader_fault(
			reader, node->at,
			"%s holds what looks like a key; a key belongs in key or cak, or "
			"in the file that key_file or cak_file names",
			node->name);
	*text = reader_keep_text(reader, "%s", node->text);
	return true;
}

bool read_name(struct reader *reader, const struct node *node, const char *thing, const void *scope,
	       char **name)
{
	if (!read_text(reader, node, name))
		return false;
	if (node->count > CONFIG_MAX_NAME_BYTES)
		return reader_fault(reader, node->at,
				    "this name is longer than %d bytes; shorten it",
				    CONFIG_MAX_NAME_BYTES);

	const struct node *other = reader_claim(reader, node, "name in %p: %s", scope, *name);

	if (other)
		return reader_fault(reader, node->at,
				    "the name \"%s\" is taken by the %s at line %u; choose another",
				    reader_shown(reader, *name), thing, other->at.line);
	return true;
}

bool read_path(struct reader *reader, const struct node *node, char **path)
{
	if (!read_text(reader, node, path))
		return false;
	if (node->text[0] == '~' && (!node->text[1] || node->text[1] == '/'))
		return reader_fault(reader, node->at,
				    "%s starts with ~, which only a shell expands; write the "
				    "home folder in full",
				    node->name);
	if (node->text[0] != '/')
		*path = reader_keep_text(reader, "%s%s", reader->folder, node->text);
	return true;
}
