#include "src/config/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	MAX_SYMLINKS = 40,      /* As in Linux. */
	MAX_MISSING_PARTS = 16, /* Ends the climb where symbolic links form a loop. */
};

struct file_use {
	const struct node *node;
	bool written;
};

static const char *unreadable(struct reader *reader)
{
	const char *fix = errno == EACCES ? "run as its owner" : "check the path";

	return reader_scratch_text(reader, "cannot be read (%s); %s", strerror(errno), fix);
}

/* Not stdio, whose buffer would keep a copy of the keys. */
static ssize_t read_whole(const char *path, char *buffer, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	size_t total = 0;
	ssize_t got = 0;

	if (fd < 0)
		return -1;
	while (total < size &&
	       (got = TEMP_FAILURE_RETRY(read(fd, buffer + total, size - total))) > 0)
		total += got;
	close(fd);
	return got < 0 ? -1 : (ssize_t)total;
}

/* With a byte order mark, or without one and starting with two ASCII characters. */
static bool is_utf16(const char *text, size_t bytes)
{
	if (bytes < 4)
		return false;
	return memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0 ||
	       (text[0] && !text[1] && text[2] && !text[3]) ||
	       (!text[0] && text[1] && !text[2] && text[3]);
}

static void remember(struct reader *reader, const char *path)
{
	struct config_file *file = reader_keep(reader, 1, sizeof(*file));

	*file = (struct config_file){reader_keep_text(reader, "%s", path), reader->config->files};
	reader->config->files = file;
}

const char *file_read(struct reader *reader, const char *path, size_t max_bytes,
		      struct file_text *file)
{
	static const char bom[] = "\xef\xbb\xbf";
	struct stat status;

	if (stat(path, &status) != 0)
		return unreadable(reader);
	if (S_ISDIR(status.st_mode))
		return "is a directory; name a file in it";
	if (!S_ISREG(status.st_mode))
		return "is a pipe, socket or device, which a reload could not read again; name a "
		       "regular file";
	if ((size_t)status.st_size > max_bytes)
		return reader_scratch_text(reader,
					   "is larger than the limit of %zu bytes; check that "
					   "it is the right file",
					   max_bytes);

	char *text = reader_scratch_secret(reader, status.st_size + 1);
	ssize_t bytes = read_whole(path, text, status.st_size);

	if (bytes < 0)
		return unreadable(reader);
	remember(reader, path);
	if (is_utf16(text, bytes))
		return "is in UTF-16; save it as UTF-8";

	size_t skip = strncmp(text, bom, strlen(bom)) == 0 ? strlen(bom) : 0;

	*file = (struct file_text){text + skip, bytes - skip, status.st_mode & (S_IRGRP | S_IROTH)};
	return NULL;
}

static int folder_bytes(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? (int)(slash + 1 - path) : 0;
}

/* Writing to a dangling symbolic link creates its target. */
static const char *follow_links(struct reader *reader, const char *path)
{
	char target[PATH_MAX];
	ssize_t bytes;

	for (int i = 0; i < MAX_SYMLINKS && (bytes = readlink(path, target, PATH_MAX)) > 0; i++)
		path = reader_scratch_text(reader, "%.*s%.*s",
					   target[0] == '/' ? 0 : folder_bytes(path), path,
					   (int)bytes, target);
	return path;
}

/* Moves the last part of @p path to the front of @p rest. @return What is left of the path. */
static const char *take_last_part(struct reader *reader, const char *path, const char **rest)
{
	int bytes = folder_bytes(path);
	const char *part = path + bytes;

	if (*part && strcmp(part, ".") != 0)
		*rest = reader_scratch_text(reader, "/%s%s", part, *rest);
	if (bytes <= 1)
		return bytes ? "/" : ".";
	return reader_scratch_text(reader, "%.*s", bytes - 1, path);
}

const char *file_full_path(struct reader *reader, const char *path)
{
	const char *existing = path, *rest = "";
	char resolved[PATH_MAX];

	/* realpath() takes only what exists, so climb to the nearest folder that does. */
	for (int parts = 0; parts < MAX_MISSING_PARTS; parts++) {
		if (realpath(existing, resolved))
			return reader_scratch_text(
				reader, "%s%s", strcmp(resolved, "/") == 0 ? "" : resolved, rest);
		existing = take_last_part(reader, follow_links(reader, existing), &rest);
	}
	return path;
}

const char *file_identity(struct reader *reader, const char *path)
{
	struct stat status;
	const char *name = "";

	if (stat(path, &status) != 0) {
		path = follow_links(reader, path);
		name = path + folder_bytes(path);
		if (stat(reader_scratch_text(reader, "%.*s.", folder_bytes(path), path), &status))
			return file_full_path(reader, path);
	}
	if (S_ISCHR(status.st_mode))
		return NULL;
	return reader_scratch_text(reader, "%ju:%ju/%s", (uintmax_t)status.st_dev,
				   (uintmax_t)status.st_ino, name);
}

static bool is_summary(struct reader *reader, const char *identity)
{
	const char *path = reader->options.summary_path;
	const char *summary = path ? file_identity(reader, path) : NULL;

	return summary && strcmp(summary, identity) == 0;
}

void file_claim(struct reader *reader, const struct node *node, const char *path, bool written)
{
	const char *identity = file_identity(reader, path);
	struct file_use *use = reader_scratch(reader, sizeof(*use));

	if (!identity)
		return;
	*use = (struct file_use){node, written};
	if (is_summary(reader, identity))
		reader_fault(reader, node->at,
			     "--summary would overwrite this %s; give it a file of its own",
			     node->type == NODE_TABLE ? "site file" : node->name);

	const struct file_use *first = reader_claim(reader, use, "file %s", identity);

	if (!first || (!first->written && !written))
		return;

	const struct node *output = written ? node : first->node;
	const struct node *victim = written ? first->node : node;

	if (victim->type == NODE_TABLE)
		reader_fault(reader, output->at,
			     "pcap_out would overwrite the site file; name another file");
	else
		reader_fault(reader, output->at,
			     "pcap_out would overwrite the %s of line %u; name another file",
			     victim->name, victim->at.line);
}
