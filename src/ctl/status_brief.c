#include "src/ctl/status_brief.h"

#include <locale.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <wchar.h>

#include "src/common/array.h"
#include "src/common/field.h"
#include "src/ctl/status_fields.h"

enum column {
	NAME,
	STATE,
	CIPHER,
	KEYS,
	OUT_FRAMES, /* From here on they are numbers, and so aligned on the right. */
	OUT_DROPS,
	IN_FRAMES,
	IN_DROPS,
	COLUMN_COUNT,
};

static const char *const titles[COLUMN_COUNT] = {
	"link", "state", "cipher", "keys", "out frames", "out drops", "in frames", "in drops",
};

__attribute__((format(printf, 1, 2))) static struct escaped_text text_of(const char *format, ...)
{
	struct escaped_text result;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(result.text, sizeof(result.text), format, arguments);
	va_end(arguments);
	return result;
}

static const char *key_source(const json_t *link)
{
	if (json_object_get(link, "mka"))
		return "mka";
	if (json_array_size(json_object_get(link, "tx")) ||
	    json_array_size(json_object_get(link, "rx")))
		return "static";
	return "none";
}

/* The header's if @p link is NULL. */
static struct escaped_text cell(const json_t *link, enum column column)
{
	if (!link)
		return text_of("%s", titles[column]);
	switch (column) {
	case NAME:
		return shown(link, "name");
	case STATE:
		return text_of("%s", link_state(link));
	case CIPHER:
		return shown(link, "cipher");
	case KEYS:
		return text_of("%s", key_source(link));
	default:
		break;
	}

	const char *direction = column == OUT_FRAMES || column == OUT_DROPS ? "out" : "in";
	const char *count = column == OUT_DROPS || column == IN_DROPS ? "dropped" : "forwarded";

	return text_of("%lld", field_integer(link_totals(link, direction), count));
}

/* On a terminal, where a character of several bytes takes one column or two. */
static int width_of(struct escaped_text cell)
{
	wchar_t wide[sizeof(cell.text)];
	size_t count = mbstowcs(wide, cell.text, ARRAY_SIZE(wide));
	int width = count == (size_t)-1 ? -1 : wcswidth(wide, count);

	return width < 0 ? (int)strlen(cell.text) : width;
}

static void widen(int *widths, const json_t *link)
{
	for (enum column column = 0; column < COLUMN_COUNT; column++) {
		int width = width_of(cell(link, column));

		widths[column] = MAX(widths[column], width);
	}
}

static void print_cells(const int *widths, const json_t *link, FILE *out)
{
	for (enum column column = 0; column < COLUMN_COUNT; column++) {
		const struct escaped_text text = cell(link, column);
		int padding = widths[column] - width_of(text);

		if (column < OUT_FRAMES)
			fprintf(out, "%s%*s  ", text.text, padding, "");
		else
			fprintf(out, "%*s%s  ", padding, "", text.text);
	}
}

static void print_codes(const json_t *diagnoses, FILE *out)
{
	const json_t *diagnosis;
	size_t i;

	json_array_foreach(diagnoses, i, diagnosis)
		fprintf(out, "%s%s", i ? "," : "", shown(diagnosis, "code").text);
	fputs(json_array_size(diagnoses) ? "\n" : "-\n", out);
}

void print_brief_status(const json_t *status, FILE *out)
{
	const json_t *links = json_object_get(status, "links"), *link;
	int widths[COLUMN_COUNT] = {0};
	size_t i;

	/* Names are UTF-8, whatever the user's locale is. */
	setlocale(LC_CTYPE, "C.UTF-8");
	widen(widths, NULL);
	json_array_foreach(links, i, link)
		widen(widths, link);

	print_cells(widths, NULL, out);
	fputs("problems\n", out);
	json_array_foreach(links, i, link) {
		print_cells(widths, link, out);
		print_codes(json_object_get(link, "diagnoses"), out);
	}
}
