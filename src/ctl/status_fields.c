#include "src/ctl/status_fields.h"

#include "src/common/field.h"

struct escaped_text shown(const json_t *object, const char *key)
{
	return escaped(field_text(object, key));
}

const char *link_state(const json_t *link)
{
	return field_flag(link, "secure") ? "up" : "down";
}

const json_t *link_totals(const json_t *link, const char *direction)
{
	return json_object_get(json_object_get(link, "totals"), direction);
}

void show_diagnoses(const json_t *owner, FILE *out)
{
	const json_t *diagnosis;
	size_t i;

	json_array_foreach(json_object_get(owner, "diagnoses"), i, diagnosis) {
		long long frames = field_integer(diagnosis, "frames");

		fprintf(out, "    problem: %s", shown(diagnosis, "text").text);
		if (frames > 0)
			fprintf(out, " [%lld frame%s]", frames, frames == 1 ? "" : "s");
		fputc('\n', out);
	}
}
