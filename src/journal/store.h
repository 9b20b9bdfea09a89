/* The journal's files, in a folder that one daemon holds at a time. Calls wait for the disk. */
#ifndef MACSECD_JOURNAL_STORE_H
#define MACSECD_JOURNAL_STORE_H

#include <sys/types.h>

#include "src/journal/disk.h"
#include "src/journal/format.h"

enum store_condition {
	STORE_INTACT,
	STORE_FILE_CHANGED,    /**< Not as store_write() left it, or never written. */
	STORE_ARCHIVE_CHANGED, /**< It must be written anew. */
	STORE_FOLDER_MOVED,    /**< The path leads elsewhere, so a restart would miss our writes. */
};

struct store;

/**
 * Locks @p folder, creating it if need be, and reads its files into the empty @p records. Never
 * changes them. Logs a warning if there are none, or if the folder will not outlive a reboot.
 * It can take many seconds, so it keeps @p watch running only for one piece of a file at a time.
 */
struct store *store_open(const char *folder, struct records *records, struct disk_watch *watch,
			 struct fault *fault);

/** @p store may be NULL. */
void store_close(struct store *store);

/**
 * Replaces the file `journal`, durably, with one that holds @p recent and names the archive as it
 * is now. After a failure or a crash the journal is whole, and either old or new.
 */
bool store_write(struct store *store, const struct snapshot *recent, struct fault *fault);

/** Adds records to the archive. They count from the next store_write(). */
bool store_archive(struct store *store, const struct snapshot *idle, struct fault *fault);

/** Empties the archive, as of the next store_write(). Every record must be saved again by then. */
void store_restart_archive(struct store *store);

/** Whether that would halve the archive, given how many records there are. Needs no disk. */
bool store_archive_is_wasteful(const struct store *store, size_t record_count);

/**
 * Makes a user the owner of @p folder, creating it if need be, unless it holds anything but a
 * journal: it could be /tmp. @return A descriptor of the folder, or -1.
 */
int store_give_folder(const char *folder, uid_t uid, gid_t gid);

enum store_condition store_check(const struct store *store);

#endif
