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

#define FILE_NAME "journal"
#define DRAFT_NAME "journal.new"

struct store {
	int folder;          /* Holds the lock, which unlike a lock file cannot be deleted. */
	struct stat written; /* The file as we left it. */
	char path[];
};

static bool lock_folder(struct store *store, struct fault *fault)
{
	if (folder_create(store->path))
		store->folder = open(store->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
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

static bool read_records(int file, struct records *records, struct fault *reason)
{
	struct stat status;

	if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode))
		return fault_set(reason, "it is not a plain file");
	if (status.st_size > JOURNAL_MAX_BYTES)
		return fault_set(reason, "it is damaged (longer than any journal)");

	uint8_t *bytes = malloc(status.st_size + 1);
	ssize_t length = bytes ? read(file, bytes, status.st_size) : -1;
	bool decoded = length < 0 ? fault_set(reason, "%m")
				  : records_decode(records, bytes, length, reason);

	free(bytes);
	return decoded;
}

static bool load(const struct store *store, struct records *records, struct fault *fault)
{
	/* A link would be replaced by the first write, and its target left to go stale. */
	int file = openat(store->folder, FILE_NAME, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct fault reason;

	if (file < 0 && errno == ENOENT) {
		log_warning("no journal in %s, so this looks like a first start; if a static key "
			    "was used before, here or on another box, it must be replaced",
			    store->path);
		return true;
	}
	if (file < 0)
		return fault_set(fault,
				 "cannot read the journal %s/" FILE_NAME
				 ": %m; make it a plain file that this user owns",
				 store->path);

	bool loaded = read_records(file, records, &reason);

	close(file);
	return loaded ||
	       fault_set(fault,
			 "cannot use the journal %s/" FILE_NAME ": %s. Without it, packet numbers "
			 "could repeat: replace every static key at both ends (macsecctl keygen), "
			 "and only then delete the file. Never restore it from a backup",
			 store->path, reason.text);
}

struct store *store_open(const char *folder, struct records *records, struct fault *fault)
{
	size_t path_bytes = strlen(folder) + 1;
	struct store *store = calloc(1, sizeof(*store) + path_bytes);

	if (!store) {
		fault_set(fault, "out of memory");
		return NULL;
	}
	store->folder = -1;
	memcpy(store->path, folder, path_bytes);
	if (!lock_folder(store, fault) || !load(store, records, fault)) {
		store_close(store);
		return NULL;
	}
	warn_if_volatile(store);
	return store;
}

void store_close(struct store *store)
{
	if (store && store->folder >= 0)
		close(store->folder);
	free(store);
}

static bool write_all(int file, const uint8_t *bytes, size_t length)
{
	while (length > 0) {
		ssize_t count = write(file, bytes, length);

		if (count < 0)
			return false;
		bytes += count;
		length -= count;
	}
	return true;
}

/* Always a new file: after a failed fsync, a second one on the same file proves nothing. */
static bool write_draft(struct store *store, const uint8_t *bytes, size_t length)
{
	unlinkat(store->folder, DRAFT_NAME, 0);

	int file = openat(store->folder, DRAFT_NAME, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (file < 0)
		return false;

	bool written = write_all(file, bytes, length) && fsync(file) == 0 &&
		       fstat(file, &store->written) == 0;

	return close(file) == 0 && written;
}

bool store_write(struct store *store, const uint8_t *bytes, size_t length, struct fault *fault)
{
	if (write_draft(store, bytes, length) &&
	    renameat(store->folder, DRAFT_NAME, store->folder, FILE_NAME) == 0 &&
	    fsync(store->folder) == 0)
		return true;

	fault_set(fault, "cannot write the journal %s/" FILE_NAME ": %m; %s", store->path,
		  errno == ENOSPC || errno == EDQUOT  ? "free some space on that disk"
		  : errno == EROFS                    ? "remount that disk for writing"
		  : errno == EACCES || errno == EPERM ? "let this user write to that folder"
						      : "check that disk, and the kernel's log");
	unlinkat(store->folder, DRAFT_NAME, 0);
	return false;
}

static bool holds_only_a_journal(DIR *folder)
{
	for (const struct dirent *entry; (entry = readdir(folder));) {
		const char *name = entry->d_name;

		if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0 &&
		    strcmp(name, FILE_NAME) != 0 && strcmp(name, DRAFT_NAME) != 0)
			return false;
	}
	return true;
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
	closedir(entries);
	return descriptor;
}

static bool same_inode(const struct stat *left, const struct stat *right)
{
	return left->st_dev == right->st_dev && left->st_ino == right->st_ino;
}

enum store_condition store_check(const struct store *store)
{
	struct stat held;
	struct stat found;

	/* After a change of user, the folder may be ours and the path to it not. */
	if (fstat(store->folder, &held) != 0 ||
	    (stat(store->path, &found) == 0 ? !same_inode(&held, &found) : errno != EACCES))
		return STORE_FOLDER_MOVED;
	if (fstatat(store->folder, FILE_NAME, &found, AT_SYMLINK_NOFOLLOW) != 0 ||
	    !same_inode(&store->written, &found) || found.st_size != store->written.st_size ||
	    found.st_mtim.tv_sec != store->written.st_mtim.tv_sec ||
	    found.st_mtim.tv_nsec != store->written.st_mtim.tv_nsec)
		return STORE_FILE_CHANGED;
	return STORE_INTACT;
}
