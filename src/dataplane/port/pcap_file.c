#include "src/dataplane/port/pcap_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "src/common/folder.h"

int pcap_file_open(const char *path, bool writing, struct stat *status, struct fault *fault)
{
	const int fd = open(path, O_CLOEXEC | (writing ? O_WRONLY | O_CREAT : O_RDONLY), 0666);

	if (fd < 0 || fstat(fd, status) != 0) {
		fault_set(fault, "cannot %s %s: %m", writing ? "write" : "read", path);
		if (errno == EROFS)
			folder_advise_read_only_file(fault, path);
	} else if (S_ISREG(status->st_mode) &&
		   flock(fd, LOCK_NB | (writing ? LOCK_EX : LOCK_SH)) != 0 &&
		   errno == EWOULDBLOCK) {
		fault_set(fault,
			  "%s is in use by another port; give each pcap_out a file of its own",
			  path);
	} else {
		return fd;
	}
	if (fd >= 0)
		close(fd);
	return -1;
}
