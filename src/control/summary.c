#include "src/control/summary.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "src/status/cleared.h"

static bool refuse(const struct summary *summary, struct fault *fault)
{
	return fault_set(fault, "cannot write the summary to %s: %s", summary->path,
			 strerror(errno));
}

bool summary_check(const struct summary *summary, struct fault *fault)
{
	char folder[PATH_MAX];

	if (!summary->path || faccessat(AT_FDCWD, summary->path, W_OK, AT_EACCESS) == 0)
		return true;
	if (errno != ENOENT)
		return refuse(summary, fault);
	snprintf(folder, sizeof(folder), "%s", summary->path);
	return faccessat(AT_FDCWD, dirname(folder), W_OK, AT_EACCESS) == 0 ||
	       refuse(summary, fault);
}

bool summary_open(struct summary *summary, struct fault *fault)
{
	if (!summary->path || summary->file)
		return true;
	summary->file = fopen(summary->path, "we");
	return summary->file || refuse(summary, fault);
}

bool summary_write(struct summary *summary, const struct site *site, struct fault *fault)
{
	if (!summary->path)
		return true;
	if (!summary_open(summary, fault))
		return false;

	json_t *status = status_since_clearing(site, NULL);
	bool written =
		json_dumpf(status, summary->file, JSON_INDENT(2) | JSON_REAL_PRECISION(12)) == 0 &&
		fputc('\n', summary->file) != EOF;

	json_decref(status);
	written &= fclose(summary->file) == 0;
	summary->file = NULL;
	return written || refuse(summary, fault);
}
