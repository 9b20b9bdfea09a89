/* Reads the site file again, and applies it or says why not. */
#ifndef MACSECD_CONTROL_RELOAD_H
#define MACSECD_CONTROL_RELOAD_H

#include "src/control/request.h"
#include "src/link/site.h"

/** Where a reload says what it finds. */
struct reload_report {
	FILE *messages;      /**< Faults and warnings. */
	FILE *needs_restart; /**< A line for each change that only a restart can apply. */
	json_t *changes; /**< An array that gets {"link": …, "text": …} for each difference. */
};

/** A dry run opens no port and no journal, and changes nothing. @return An exit status. */
int reload_file(struct site *site, const char *path, const struct request *request,
		const struct reload_report *report);

#endif
