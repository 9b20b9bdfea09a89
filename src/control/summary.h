/* The file that `macsecd --summary` writes on exit. */
#ifndef MACSECD_CONTROL_SUMMARY_H
#define MACSECD_CONTROL_SUMMARY_H

#include "src/link/site.h"

/** Each function does nothing, and succeeds, if there is no path. */
struct summary {
	const char *path;
	FILE *file;
};

/** Otherwise a mistyped path would show only at the end, when the counters are lost. */
bool summary_check(const struct summary *summary, struct fault *fault);

/** Makes the file ahead of its contents, for a daemon that is about to lose the right to. */
bool summary_open(struct summary *summary, struct fault *fault);

bool summary_write(struct summary *summary, const struct site *site, struct fault *fault);

#endif
