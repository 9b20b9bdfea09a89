/*
 * The file that holds idle records, so that a lease need not write them. Calls wait for the disk.
 *
 * It counts only as far as the file `journal` names it, by length and checksum. Records are
 * appended and synced before `journal` names them, so a crash in between leaves a tail that is
 * ignored. An archive that must be written anew takes the other of two names, and the old one is
 * removed only when `journal` has durably named the new one.
 */
#ifndef MACSECD_JOURNAL_ARCHIVE_H
#define MACSECD_JOURNAL_ARCHIVE_H

#include <sodium.h>

#include "src/journal/disk.h"
#include "src/journal/format.h"

extern const char *const archive_names[ARCHIVE_FILES];

struct archive {
	crypto_generichash_blake2b_state hash; /**< Of the records so far. */
	struct stat written;                   /**< The file as we left it. */
	int folder;                            /**< The store's. */
	int file;                              /**< -1 until there are records to write. */
	int number;
	int named; /**< The number in the last `journal` that is known to be durable, or -1. */
	uint32_t count;
};

/** An archive without records, which no `journal` names. */
void archive_init(struct archive *archive, int folder);

void archive_close(struct archive *archive);

/** Whether a file has either name. */
bool archive_exists(const struct archive *archive);

/** Opens the file that @p summary names, to read and to append. @return false with errno. */
bool archive_open(struct archive *archive, const struct archive_summary *summary);

/** Checks the open file against @p summary, and adds its records. After a failure, drop them. */
bool archive_read(struct archive *archive, const struct archive_summary *summary,
		  struct records *records, struct disk_watch *watch, struct fault *reason);

/** Adds records, durably. @return false with errno, and then the summary is as it was. */
bool archive_append(struct archive *archive, const struct snapshot *snapshot);

/** Starts again without records. The file that `journal` names is left alone. */
void archive_restart(struct archive *archive);

struct archive_summary archive_summarise(const struct archive *archive);

/** Says that a durable `journal` has the present summary, and removes any other archive. */
void archive_commit(struct archive *archive);

/** Whether most of it is earlier copies, given how many different records there are. */
bool archive_is_wasteful(const struct archive *archive, size_t record_count);

/** False if something else has removed, replaced or changed the file. */
bool archive_is_intact(const struct archive *archive);

#endif
