#include "src/journal/archive.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum {
	READ_RECORDS = 4096
};

const char *const archive_names[ARCHIVE_FILES] = {"journal.archive.0", "journal.archive.1"};

static off_t length_of(size_t record_count)
{
	return record_count * sizeof(struct stored_record);
}

static void count_in(struct archive *archive, const struct stored_record *stored, size_t count)
{
	crypto_generichash_blake2b_update(&archive->hash, (const uint8_t *)stored,
					  length_of(count));
	archive->count += count;
}

void archive_init(struct archive *archive, int folder)
{
	*archive = (struct archive){.folder = folder, .file = -1, .named = -1};
	archive_restart(archive);
}

void archive_close(struct archive *archive)
{
	if (archive->file >= 0)
		close(archive->file);
	archive->file = -1;
}

void archive_restart(struct archive *archive)
{
	archive_close(archive);
	archive->number = archive->named == 0 ? 1 : 0;
	archive->count = 0;
	crypto_generichash_blake2b_init(&archive->hash, NULL, 0, JOURNAL_CHECKSUM_BYTES);
}

bool archive_exists(const struct archive *archive)
{
	struct stat status;

	for (int number = 0; number < ARCHIVE_FILES; number++) {
		if (fstatat(archive->folder, archive_names[number], &status, AT_SYMLINK_NOFOLLOW) ==
		    0)
			return true;
	}
	return false;
}

bool archive_open(struct archive *archive, const struct archive_summary *summary)
{
	archive->number = archive->named = summary->number;
	archive->file = openat(archive->folder, archive_names[archive->number],
			       O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	return archive->file >= 0;
}

static bool read_piece(struct archive *archive, struct stored_record *piece, size_t count,
		       struct records *records, struct disk_watch *watch, struct fault *reason)
{
	ssize_t length =
		disk_read(archive->file, piece, length_of(count), length_of(archive->count), watch);

	if (length < 0)
		return fault_set(reason, "%m");
	if (length < length_of(count))
		return fault_set(reason, "it is damaged (cut short, or an older copy)");
	disk_watch_stop(watch);
	count_in(archive, piece, count);
	return format_decode_archived(records, piece, count, reason);
}

bool archive_read(struct archive *archive, const struct archive_summary *summary,
		  struct records *records, struct disk_watch *watch, struct fault *reason)
{
	if (fstat(archive->file, &archive->written) != 0 || !S_ISREG(archive->written.st_mode))
		return fault_set(reason, "it is not a plain file");

	struct stored_record *piece = malloc(length_of(READ_RECORDS));
	bool well = piece || fault_set(reason, "it does not fit in memory");

	while (well && archive->count < summary->count)
		well = read_piece(archive, piece,
				  MIN(summary->count - archive->count, READ_RECORDS), records,
				  watch, reason);
	free(piece);
	if (!well)
		return false;

	const struct archive_summary found = archive_summarise(archive);

	if (memcmp(found.checksum, summary->checksum, sizeof(found.checksum)) != 0)
		return fault_set(reason, "it is damaged (wrong checksum), or is another journal's");
	return true;
}

/*
 * The first sync is for a process that died just after it renamed `journal`: until that is durable,
 * a power cut could bring back a `journal` that names the file which is replaced here.
 */
static bool create_file(struct archive *archive)
{
	const char *name = archive_names[archive->number];

	if (fsync(archive->folder) != 0)
		return false;
	unlinkat(archive->folder, name, 0);
	archive->file = openat(archive->folder, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	return archive->file >= 0;
}

/*
 * After a failed sync, a second one proves nothing about the same pages. So whatever a failure or a
 * crash has left beyond the last record is cut off, and written again.
 */
bool archive_append(struct archive *archive, const struct snapshot *snapshot)
{
	const off_t end = length_of(archive->count);

	if (snapshot->count == 0)
		return true;
	if (archive->file < 0 && !create_file(archive))
		return false;

	/* With its first records, the file's name must become durable too. */
	const bool written =
		ftruncate(archive->file, end) == 0 &&
		disk_write(archive->file, snapshot->records, length_of(snapshot->count), end) &&
		(archive->count > 0 || fsync(archive->folder) == 0);
	const int cause = errno;

	/* Also after a failure, so that our own attempt is not taken for meddling. */
	fstat(archive->file, &archive->written);
	if (written)
		count_in(archive, snapshot->records, snapshot->count);
	errno = cause;
	return written;
}

struct archive_summary archive_summarise(const struct archive *archive)
{
	struct archive_summary summary = {.number = archive->number, .count = archive->count};
	crypto_generichash_blake2b_state hash = archive->hash;

	crypto_generichash_blake2b_final(&hash, summary.checksum, sizeof(summary.checksum));
	return summary;
}

void archive_commit(struct archive *archive)
{
	if (archive->count == 0)
		archive_close(archive);
	archive->named = archive->count > 0 ? archive->number : -1;
	for (int number = 0; number < ARCHIVE_FILES; number++) {
		if (number != archive->named)
			unlinkat(archive->folder, archive_names[number], 0);
	}
}

/* Until a new archive is committed, `journal` may name either file, so neither can be replaced. */
bool archive_is_wasteful(const struct archive *archive, size_t record_count)
{
	return archive->number == archive->named && archive->count > 2 * record_count;
}

bool archive_is_intact(const struct archive *archive)
{
	return archive->file < 0 ||
	       disk_is_as_written(archive->folder, archive_names[archive->number],
				  &archive->written);
}
