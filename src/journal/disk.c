#include "src/journal/disk.h"

#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

enum {
	READ_BYTES = 1 << 20
};

ssize_t disk_read(int file, void *bytes, size_t length, off_t offset, struct disk_watch *watch)
{
	size_t done = 0;

	while (done < length) {
		disk_watch_start(watch);

		ssize_t count = pread(file, (uint8_t *)bytes + done, MIN(length - done, READ_BYTES),
				      offset + done);

		if (count < 0)
			return -1;
		if (count == 0)
			break;
		done += count;
	}
	return done;
}

bool disk_write(int file, const void *bytes, size_t length, off_t offset)
{
	for (size_t done = 0; done < length;) {
		ssize_t count =
			pwrite(file, (const uint8_t *)bytes + done, length - done, offset + done);

		if (count < 0)
			return false;
		done += count;
	}
	return fsync(file) == 0;
}

bool disk_same_inode(const struct stat *left, const struct stat *right)
{
	return left->st_dev == right->st_dev && left->st_ino == right->st_ino;
}

bool disk_is_as_written(int folder, const char *name, const struct stat *written)
{
	struct stat found;

	return fstatat(folder, name, &found, AT_SYMLINK_NOFOLLOW) == 0 &&
	       disk_same_inode(written, &found) && found.st_size == written->st_size &&
	       found.st_mtim.tv_sec == written->st_mtim.tv_sec &&
	       found.st_mtim.tv_nsec == written->st_mtim.tv_nsec;
}
