/* What the journal's two files share: whole reads and writes, and telling a hung disk from work. */
#ifndef MACSECD_JOURNAL_DISK_H
#define MACSECD_JOURNAL_DISK_H

#include <stdatomic.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <sys/types.h>

#include "src/common/clock.h"

/** Shows other threads for how long the journal's thread has been waiting for the disk. */
struct disk_watch {
	_Atomic uint64_t since_ms; /**< 0 while it is not. */
};

static inline void disk_watch_start(struct disk_watch *watch)
{
	watch->since_ms = clock_ms();
}

static inline void disk_watch_stop(struct disk_watch *watch)
{
	watch->since_ms = 0;
}

/** Reads in pieces, and starts @p watch anew for each. @return The bytes read, or -1 with errno. */
ssize_t disk_read(int file, void *bytes, size_t length, off_t offset, struct disk_watch *watch);

/** Writes and syncs. @return false with errno. */
bool disk_write(int file, const void *bytes, size_t length, off_t offset);

bool disk_same_inode(const struct stat *left, const struct stat *right);

/** Whether @p name in @p folder is still the file that @p written describes, and untouched. */
bool disk_is_as_written(int folder, const char *name, const struct stat *written);

#endif
