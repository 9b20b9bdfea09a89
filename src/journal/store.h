/* The journal's file, in a folder that one daemon holds at a time. Calls wait for the disk. */
#ifndef MACSECD_JOURNAL_STORE_H
#define MACSECD_JOURNAL_STORE_H

#include <sys/types.h>

#include "src/journal/records.h"

enum store_condition {
	STORE_INTACT,
	STORE_FILE_CHANGED, /**< Not as store_write() left it, or never written. */
	STORE_FOLDER_MOVED, /**< The path leads elsewhere, so a restart would miss our writes. */
};

struct store;

/**
 * Locks @p folder, creating it if need be, and reads its file into the empty @p records. Never
 * changes the file. Logs a warning if there is none, or if the folder will not outlive a reboot.
 */
struct store *store_open(const char *folder, struct records *records, struct fault *fault);

/** @p store may be NULL. */
void store_close(struct store *store);

/** Replaces the file, durably. After a failure or a crash it is whole, and either old or new. */
bool store_write(struct store *store, const uint8_t *bytes, size_t length, struct fault *fault);

/**
 * Makes a user the owner of @p folder, creating it if need be, unless it holds anything but a
 * journal: it could be /tmp. @return A descriptor of the folder, or -1.
 */
int store_give_folder(const char *folder, uid_t uid, gid_t gid);

enum store_condition store_check(const struct store *store);

#endif
