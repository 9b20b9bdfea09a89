/* From the bytes of a site file to its tree: encoding, limits and syntax. */
#include <string.h>

#include "src/config/file.h"
#include "src/config/sections.h"

enum {
	/* toml++ recurses once for each part of a dotted key, without a limit of its own. */
	MAX_LINE_DOTS = 200,
	/* A value in a list can take two bytes of the file, and a hundred of memory. */
	MAX_COMMAS = 500000,
	/* Past this, parsing again for each syntax error would be slow. */
	MAX_REPARSED_BYTES = 1 << 20,
};

/* The length of the well-formed character at @p text (RFC 3629 section 4), or 0. */
static size_t utf8_bytes(const unsigned char *text)
{
	static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};

	if (text[0] < 0x80)
		return 1;
	if (text[0] < 0xc0 || text[0] >= 0xf8)
		return 0;

	size_t bytes = text[0] < 0xe0 ? 2 : text[0] < 0xf0 ? 3 : 4;
	uint32_t code = text[0] & (0x7f >> bytes);

	for (size_t i = 1; i < bytes; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (text[i] & 0x3f);
	}
	if (code < smallest[bytes] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return 0;
	return bytes;
}

static bool check_line(struct reader *reader, uint32_t line, const char *text, size_t bytes,
		       size_t *commas)
{
	struct position at = {line, 1};
	unsigned int dots = 0;

	for (size_t i = 0, step; i < bytes; i += step, at.column++) {
		step = utf8_bytes((const unsigned char *)text + i);
		if (!step)
			return reader_fault(reader, at,
					    "this character is not UTF-8, and may be "
					    "Latin-1 or Windows-1252; save the file as UTF-8");
		if (!text[i])
			return reader_fault(reader, at,
					    "a NUL byte shows that this file is binary "
					    "or UTF-16; save it as UTF-8 text");
		if (text[i] == '\r' && i + 1 < bytes && text[i + 1] != '\r')
			return reader_fault(reader, at,
					    "a line ends with CR alone; save the file "
					    "with LF or CRLF line endings");
		if (i >= CONFIG_MAX_LINE_BYTES)
			return reader_fault(reader, at,
					    "this line is longer than the limit of %d "
					    "bytes; split it",
					    CONFIG_MAX_LINE_BYTES);
		if (text[i] == '.' && text[i + 1] != '.' && ++dots > MAX_LINE_DOTS)
			return reader_fault(reader, at,
					    "this line has more than the limit of %d "
					    "dots; split it",
					    MAX_LINE_DOTS);
		if (text[i] == ',' && ++*commas > MAX_COMMAS)
			return reader_fault(reader, at,
					    "the file has more than the limit of %d commas; check "
					    "that it is the right file",
					    MAX_COMMAS);
	}
	return true;
}

static size_t line_bytes(const struct file_text *file, const char *line)
{
	size_t rest = file->text + file->bytes - line;
	const char *end = memchr(line, '\n', rest);

	return end ? (size_t)(end - line) : rest;
}

static bool check_lines(struct reader *reader, const struct file_text *file)
{
	uint32_t line = 1;
	size_t commas = 0;

	for (size_t start = 0, bytes; start < file->bytes; start += bytes + 1, line++) {
		bytes = line_bytes(file, file->text + start);
		if (line > CONFIG_MAX_LINES)
			return reader_fault(reader, (struct position){line, 1},
					    "the file has more than the limit of %d lines; share "
					    "its links among several daemons",
					    CONFIG_MAX_LINES);
		if (!check_line(reader, line, file->text + start, bytes, &commas))
			return false;
	}
	return true;
}

static char *find_line(const struct file_text *file, uint32_t number)
{
	char *line = file->text;

	for (char *end; number > 1 && (end = strchr(line, '\n')); number--)
		line = end + 1;
	return line;
}

/* toml++ quotes what it saw, which may be a key or a part of one. */
static const char *syntax_cause(struct reader *reader, char *text)
{
	char *context_end = strstr(text, ": ");
	char *seen = strstr(text, ", saw ");

	if (seen)
		*seen = '\0';
	if (context_end)
		text = context_end + strlen(": ");
	if (text[0] == '\'')
		return "this number is malformed or too large";
	return reader_shown(reader, text);
}

static const char *syntax_fix(const char *cause, const char *line, size_t bytes)
{
	if (strstr(cause, "redefine"))
		return "give each key and [table] once, and write [[two brackets]] for a list";
	if (memmem(line, bytes, "\u201c", 3) || memmem(line, bytes, "\u2018", 3))
		return "replace the typographic quotes with straight ones";
	if (memmem(line, bytes, "\u00a0", 2))
		return "replace the no-break space with a plain one";
	if (memchr(line, '=', bytes))
		return "put text, keys, addresses and 64-bit numbers in \"double quotes\", and "
		       "close each quote and bracket";
	return "write each line as name = value, [table] or # comment";
}

/* Turns "name = anything" into "name ={}", unless the value may go on in the next line. */
static bool blank_value(char *line, size_t bytes)
{
	char *equals = memchr(line, '=', bytes);

	if (!equals || line + bytes - equals < 3 || memchr(line, '[', bytes) ||
	    memchr(line, '{', equals - line) || memmem(line, bytes, "\"\"\"", 3))
		return false;
	memset(equals + 1, ' ', line + bytes - equals - 1);
	equals[1] = '{';
	equals[2] = '}';
	return true;
}

/* toml++ stops at its first error. To find the other faults, skip that value and parse again. */
static const struct node *parse(struct reader *reader, const struct file_text *file)
{
	for (;;) {
		struct syntax_error error;
		const struct node *root =
			tree_parse(&reader->scratch, file->text, file->bytes, &error);

		if (root)
			return root;

		char *line = find_line(file, error.at.line);
		size_t bytes = line_bytes(file, line);
		const char *cause = syntax_cause(reader, error.text);

		explicit_bzero(error.text, sizeof(error.text));
		reader_fault(reader, error.at, "this is not TOML (%s); %s", cause,
			     syntax_fix(cause, line, bytes));
		if (reader->skipped_count == READER_MAX_SKIPPED_LINES ||
		    file->bytes > MAX_REPARSED_BYTES || !blank_value(line, bytes))
			return NULL;
		reader->skipped_lines[reader->skipped_count++] = error.at.line;
	}
}

const struct node *read_document(struct reader *reader)
{
	struct file_text file;
	const char *problem = file_read(reader, reader->path, CONFIG_MAX_FILE_BYTES, &file);

	if (problem) {
		reader_fault(reader, (struct position){1, 1}, "the site file %s", problem);
		return NULL;
	}
	reader->others_can_read = file.others_can_read;
	return check_lines(reader, &file) ? parse(reader, &file) : NULL;
}
