#include "src/common/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool create_one(const char *path, mode_t mode)
{
	char parent[PATH_MAX + sizeof("/..")];

	if (access(path, F_OK) == 0)
		return true;
	if (mkdir(path, mode) != 0)
		return errno == EEXIST;

	snprintf(parent, sizeof(parent), "%s/..", path);
	int descriptor = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (descriptor < 0)
		return errno == EACCES; /* A parent may let us add to it, yet not read it. */

	bool synced = fsync(descriptor) == 0;

	close(descriptor);
	return synced;
}

bool folder_create(const char *path)
{
	char prefix[PATH_MAX];

	if (snprintf(prefix, sizeof(prefix), "%s", path) >= (int)sizeof(prefix)) {
		errno = ENAMETOOLONG;
		return false;
	}
	for (char *slash = strchr(prefix, '/'); slash; slash = strchr(slash + 1, '/')) {
		if (slash == prefix || slash[strspn(slash, "/")] == '\0')
			continue;
		*slash = '\0';
		if (!create_one(prefix, 0755))
			return false;
		*slash = '/';
	}
	return create_one(prefix, 0700);
}

bool folder_advise_read_only(struct fault *fault, const char *folder)
{
	const struct fault cause = *fault;

	return fault_set(fault,
			 "%s; remount that disk for writing or, if the service's ProtectSystem= is "
			 "the cause, make the folder, run `systemctl edit macsecd` and add under "
			 "[Service]: ReadWritePaths=\"%s\"",
			 cause.text, folder);
}

void folder_advise_read_only_file(struct fault *fault, const char *path)
{
	char folder[PATH_MAX];

	snprintf(folder, sizeof(folder), "%s", path);
	folder_advise_read_only(fault, dirname(folder));
}
