/* A setting that names a file of keys or certificates. */
#ifndef MACSECD_CONFIG_KEY_FILE_H
#define MACSECD_CONFIG_KEY_FILE_H

#include "src/config/file.h"

struct key_file {
	const struct node *node;
	const char *path;
	const char *shown_path;
	const char *subject; /**< The setting and that path, to start a message. */
};

/** Resolves the path, which may be a systemd credential. False if @p node is NULL or at fault. */
bool key_file_find(struct reader *reader, const struct node *node, struct key_file *file);

/** Reports a file that cannot be read, and warns of a @p secret one that others can. */
bool key_file_read(struct reader *reader, const struct key_file *file, size_t max_bytes,
		   bool secret, struct file_text *text);

#endif
