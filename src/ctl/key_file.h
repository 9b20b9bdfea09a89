/* Fresh keys, and the private files that hold them. */
#ifndef MACSECD_CTL_KEY_FILE_H
#define MACSECD_CTL_KEY_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include <macsec/suite.h>

struct random_hex {
	char text[2 * MACSEC_MAX_KEY_BYTES + sizeof("\n")];
};

/** Fills @p hex with @p bytes random bytes, at most MACSEC_MAX_KEY_BYTES. */
void random_hex(struct random_hex *hex, size_t bytes);

/** Never overwrites, and leaves nothing behind if it fails. @return false after a complaint. */
bool write_new_file(const char *path, mode_t mode, const char *text);

/** Likewise, with a fresh key and mode 0600; or to standard output if @p path is NULL. */
bool write_key_file(const char *path, size_t key_bytes);

#endif
