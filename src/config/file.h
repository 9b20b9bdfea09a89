/* The files that a site file is, or names. */
#ifndef MACSECD_CONFIG_FILE_H
#define MACSECD_CONFIG_FILE_H

#include "src/config/reader.h"

struct file_text {
	char *text; /**< Without its BOM, with a NUL after it, in the reader's scratch memory. */
	size_t bytes;
	bool others_can_read;
};

/** @return NULL, or what is wrong and the fix, to follow the file's name. */
const char *file_read(struct reader *reader, const char *path, size_t max_bytes,
		      struct file_text *file);

/** Equal for all paths to one file, even one yet to be made. NULL for a device like /dev/null. */
const char *file_identity(struct reader *reader, const char *path);

/**
 * @p path from the root, without symbolic links, "." or "..". Unlike a file's identity, this stays
 * the same when the file or its folder is made, replaced or removed.
 */
const char *file_full_path(struct reader *reader, const char *path);

/** Refuses a file that is written twice, or both read and written. @p node names it. */
void file_claim(struct reader *reader, const struct node *node, const char *path, bool written);

#endif
