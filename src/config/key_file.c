#include "src/config/key_file.h"

#include <stdlib.h>
#include <string.h>

#include "src/common/array.h"
#include "src/config/value.h"

/* @return The name of a systemd credential that @p text refers to, or NULL. */
static const char *credential_name(const char *text)
{
	static const char *const spellings[] = {"$CREDENTIALS_DIRECTORY/",
						"${CREDENTIALS_DIRECTORY}/"};

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++)
		if (strncmp(text, spellings[i], strlen(spellings[i])) == 0)
			return text + strlen(spellings[i]);
	return NULL;
}

bool key_file_find(struct reader *reader, const struct node *node, struct key_file *file)
{
	const char *folder = getenv("CREDENTIALS_DIRECTORY");
	char *path;

	if (!read_path(reader, node, &path))
		return false;

	const char *credential = credential_name(node->text);

	if (credential && (!folder || folder[0] != '/'))
		return reader_fault(
			reader, node->at,
			"$CREDENTIALS_DIRECTORY is not set to a full path; give the service a "
			"LoadCredential= line, or set it to the folder of the keys");
	file->node = node;
	file->path = credential ? reader_scratch_text(reader, "%s/%s", folder, credential) : path;
	file->shown_path = reader_scratch_text(
		reader, "%s%s", node->text[0] == '/' || credential ? "" : reader->folder,
		reader_shown(reader, node->text));
	file->subject = reader_scratch_text(reader, "%s %s", node->name, file->shown_path);
	return true;
}

bool key_file_read(struct reader *reader, const struct key_file *file, size_t max_bytes,
		   bool secret, struct file_text *text)
{
	const struct node *node = file->node;
	const char *problem = file_read(reader, file->path, max_bytes, text);

	if (problem)
		return reader_fault(reader, node->at, "%s %s", file->subject, problem);
	file_claim(reader, node, file->path, false);
	/* systemd shares a credential by an ACL, which shows as the group's right to read. */
	if (secret && text->others_can_read && !credential_name(node->text) &&
	    !reader_claim(reader, node, "readable %s", file->path))
		reader_warn(reader, node->at, "others can read this key file; run chmod 600 %s",
			    file->shown_path);
	return true;
}
