/* One entry of a list of diagnoses. */
#ifndef MACSECD_STATUS_REPORT_H
#define MACSECD_STATUS_REPORT_H

#include "src/status/text.h"

/** @return The entry, which the list owns; or NULL. */
static inline json_t *report_add(json_t *list, const char *code, const char *text)
{
	json_t *diagnosis = json_pack("{ss so}", "code", code, "text", status_text(text));

	return json_array_append_new(list, diagnosis) == 0 ? diagnosis : NULL;
}

#endif
