#include "src/journal/store.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "src/common/folder.h"
#include "src/common/log.h"
#include "src/journal/archive.h"

#define FILE_NAME "journal"
#define DRAFT_NAME "journal.new"

struct store {
	struct archive archive;
	int folder;          /* Holds the lock, which unlike a lock file cannot be deleted. */
	struct stat written; /* The file as we left it. */
	char *path;
};

static bool lock_folder(struct store *store, struct fault *fault)
{
	if (folder_create(store->path))
		store->folder = open(store->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (store->folder < 0 && errno == EROFS) {
		fault_set(fault, "cannot make %s for the journal: %m", store->path);
		return folder_advise_read_only(fault, store->path);
	}
	if (store->folder < 0)
		return fault_set(fault,
				 "cannot open %s for the journal: %m; set state_dir to a folder "
				 "that this user may write",
				 store->path);
	if (flock(store->folder, LOCK_EX | LOCK_NB) == 0)
		return true;
	if (errno == EWOULDBLOCK)
		return fault_set(fault,
				 "the journal in %s is locked by another macsecd; stop that one, "
				 "or give each its own state_dir and its own keys",
				 store->path);
	return fault_set(fault, "cannot lock the journal in %s: %m; put state_dir on a local disk",
			 store->path);
}

static void warn_if_volatile(const struct store *store)
{
	struct statfs system;

	if (fstatfs(store->folder, &system) == 0 &&
	    (system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC))
		log_warning("state_dir %s is on tmpfs, so a reboot erases the journal and static "
			    "keys would repeat their packet numbers; move it to a disk",
			    store->path);
}

static bool report_unwritable(const struct store *store, const char *name, struct fault *fault)
{
	if (errno == EROFS) {
		fault_set(fault, "cannot write the journal %s/%s: %m", store->path, name);
		return folder_advise_read_only(fault, store->path);
	}
	return fault_set(fault, "cannot write the journal %s/%s: %m; %s", store->path, name,
			 errno == ENOSPC || errno == EDQUOT ? "free some space on that disk"
			 : errno == EACCES || errno == EPERM
				 ? "let this user write to that folder"
				 : "check that disk, and the kernel's log");
}

static bool report_unreadable(const struct store *store, const char *name, struct fault *fault)
{
	return fault_set(
		fault,
		"cannot read the journal %s/%s: %m; make it a plain file that this user owns",
		store->path, name);
}

static bool report_unusable(const struct store *store, const char *name, const char *reason,
			    struct fault *fault)
{
	return fault_set(
		fault,
		"cannot use the journal %s/%s: %s. Without it, packet numbers could repeat: "
		"replace every static key at both ends (macsecctl keygen), and only then "
		"delete the files " FILE_NAME "* there. Never restore one from a backup",
		store->path, name, reason);
}

static bool read_records(int file, struct records *records, struct archive_summary *summary,
			 struct disk_watch *watch, struct fault *reason)
{
	struct stat status;

	if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode))
		return fault_set(reason, "it is not a plain file");
	if (status.st_size > JOURNAL_MAX_BYTES)
		return fault_set(reason, "it is damaged (longer than any journal)");

	uint8_t *bytes = malloc(status.st_size + 1);
	ssize_t length = bytes ? disk_read(file, bytes, status.st_size, 0, watch) : -1;

	disk_watch_stop(watch);

	bool decoded = length < 0 ? fault_set(reason, "%m")
				  : format_decode(records, summary, bytes, length, reason);

	free(bytes);
	disk_watch_start(watch);
	return decoded;
}

static bool load_archive(struct store *store, const struct archive_summary *summary,
			 struct records *records, struct disk_watch *watch, struct fault *fault)
{
	const char *name = archive_names[summary->number];
	struct fault reason;

	if (archive_open(&store->archive, summary))
		return archive_read(&store->archive, summary, records, watch, &reason) ||
		       report_unusable(store, name, reason.text, fault);
	if (errno == ENOENT)
		return report_unusable(store, name, "it is missing", fault);
	return errno == EROFS ? report_unwritable(store, name, fault)
			      : report_unreadable(store, name, fault);
}

static bool load(struct store *store, struct records *records, struct disk_watch *watch,
		 struct fault *fault)
{
	/* A link would be replaced by the first write, and its target left to go stale. */
	int file = openat(store->folder, FILE_NAME, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct archive_summary summary = {0};
	struct fault reason;

	if (file < 0 && errno != ENOENT)
		return report_unreadable(store, FILE_NAME, fault);
	if (file < 0 && archive_exists(&store->archive))
		return report_unusable(store, FILE_NAME,
				       "it is missing, though its archive is there", fault);
	if (file < 0) {
		log_warning("no journal in %s, so this looks like a first start; if a static key "
			    "was used before, here or on another box, it must be replaced",
			    store->path);
		return true;
	}

	bool loaded = read_records(file, records, &summary, watch, &reason);

	close(file);
	if (!loaded)
		return report_unusable(store, FILE_NAME, reason.text, fault);
	return summary.count == 0 || load_archive(store, &summary, records, watch, fault);
}

struct store *store_open(const char *folder, struct records *records, struct disk_watch *watch,
			 struct fault *fault)
{
	struct store *store = aligned_alloc(_Alignof(struct store), sizeof(*store));
	char *path = strdup(folder);

	if (!store || !path) {
		free(store);
		free(path);
		fault_set(fault, "out of memory");
		return NULL;
	}
	*store = (struct store){.archive.file = -1, .folder = -1, .path = path};
	if (lock_folder(store, fault)) {
		archive_init(&store->archive, store->folder);
		warn_if_volatile(store);
		if (load(store, records, watch, fault))
			return store;
	}
	store_close(store);
	disk_watch_stop(watch);
	records_clear(records);
	return NULL;
}

void store_close(struct store *store)
{
	if (!store)
		return;
	archive_close(&store->archive);
	if (store->folder >= 0)
		close(store->folder);
	free(store->path);
	free(store);
}

/* Always a new file: after a failed fsync, a second one on the same file proves nothing. */
static bool write_draft(struct store *store, const uint8_t *bytes, size_t length)
{
	unlinkat(store->folder, DRAFT_NAME, 0);

	int file = openat(store->folder, DRAFT_NAME, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (file < 0)
		return false;

	bool written = disk_write(file, bytes, length, 0) && fstat(file, &store->written) == 0;

	return close(file) == 0 && written;
}

bool store_write(struct store *store, const struct snapshot *recent, struct fault *fault)
{
	const struct archive_summary summary = archive_summarise(&store->archive);
	size_t length;
	uint8_t *bytes = format_encode(recent, &summary, &length);

	if (!bytes)
		return fault_set(fault, "out of memory for the journal");

	bool written = write_draft(store, bytes, length) &&
		       renameat(store->folder, DRAFT_NAME, store->folder, FILE_NAME) == 0 &&
		       fsync(store->folder) == 0;

	if (written) {
		archive_commit(&store->archive);
	} else {
		report_unwritable(store, FILE_NAME, fault);
		unlinkat(store->folder, DRAFT_NAME, 0);
	}
	free(bytes);
	return written;
}

bool store_archive(struct store *store, const struct snapshot *idle, struct fault *fault)
{
	return archive_append(&store->archive, idle) ||
	       report_unwritable(store, archive_names[store->archive.number], fault);
}

void store_restart_archive(struct store *store)
{
	archive_restart(&store->archive);
}

bool store_archive_is_wasteful(const struct store *store, size_t record_count)
{
	return archive_is_wasteful(&store->archive, record_count);
}

static bool holds_only_a_journal(DIR *folder)
{
	for (const struct dirent *entry; (entry = readdir(folder));) {
		const char *name = entry->d_name;

		if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0 &&
		    strcmp(name, FILE_NAME) != 0 && strcmp(name, DRAFT_NAME) != 0 &&
		    strcmp(name, archive_names[0]) != 0 && strcmp(name, archive_names[1]) != 0)
			return false;
	}
	return true;
}

/*
 * `journal` becomes the user's with its next write, but an archive is seldom written anew. The user
 * may have put a link to any file under that name, so only a plain file with one name is given.
 */
static void give_archive(int folder, const char *name, uid_t uid, gid_t gid)
{
	int file = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct stat status;

	if (file < 0)
		return;
	if (fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink == 1 &&
	    status.st_uid == geteuid() && fchown(file, uid, gid) != 0)
		log_warning("cannot change the owner of %s: %m", name);
	close(file);
}

int store_give_folder(const char *folder, uid_t uid, gid_t gid)
{
	DIR *entries = folder_create(folder) ? opendir(folder) : NULL;
	struct stat status;

	if (!entries)
		return -1;

	int descriptor = fcntl(dirfd(entries), F_DUPFD_CLOEXEC, 0);

	/* A sticky folder is everybody's, even while it is empty. */
	if (fstat(descriptor, &status) == 0 && status.st_uid != uid &&
	    !(status.st_mode & S_ISVTX) && holds_only_a_journal(entries) &&
	    fchown(descriptor, uid, gid) != 0)
		log_warning("cannot change the owner of %s: %m", folder);
	for (size_t i = 0; i < ARCHIVE_FILES; i++)
		give_archive(descriptor, archive_names[i], uid, gid);
	closedir(entries);
	return descriptor;
}

enum store_condition store_check(const struct store *store)
{
	struct stat held;
	struct stat found;

	/* After a change of user, the folder may be ours and the path to it not. */
	if (fstat(store->folder, &held) != 0 ||
	    (stat(store->path, &found) == 0 ? !disk_same_inode(&held, &found) : errno != EACCES))
		return STORE_FOLDER_MOVED;
	if (!archive_is_intact(&store->archive))
		return STORE_ARCHIVE_CHANGED;
	if (!disk_is_as_written(store->folder, FILE_NAME, &store->written))
		return STORE_FILE_CHANGED;
	return STORE_INTACT;
}
