#include "src/ctl/key_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include <sodium.h>

#include "src/ctl/fail.h"

void random_hex(struct random_hex *hex, size_t bytes)
{
	uint8_t random[MACSEC_MAX_KEY_BYTES];

	randombytes_buf(random, bytes);
	sodium_bin2hex(hex->text, sizeof(hex->text), random, bytes);
	sodium_memzero(random, sizeof(random));
}

static bool write_text(int fd, const char *text)
{
	for (ssize_t written; *text; text += written)
		if ((written = TEMP_FAILURE_RETRY(write(fd, text, strlen(text)))) < 0)
			return false;
	return true;
}

bool write_new_file(const char *path, mode_t mode, const char *text)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	bool written = fd >= 0 && write_text(fd, text) && fsync(fd) == 0;

	if (!written && errno == EEXIST)
		fail(EXIT_FAILURE,
		     "%s exists, and is never overwritten; move it away, or "
		     "choose another place",
		     path);
	else if (!written)
		fail(EXIT_FAILURE, "cannot write %s: %s", path, strerror(errno));
	if (fd >= 0)
		close(fd);
	if (fd >= 0 && !written)
		unlink(path);
	return written;
}

bool write_key_file(const char *path, size_t key_bytes)
{
	struct random_hex key = {0};

	random_hex(&key, key_bytes);
	key.text[2 * key_bytes] = '\n';

	bool written =
		path ? write_new_file(path, 0600, key.text) : write_text(STDOUT_FILENO, key.text);

	if (!written && !path)
		fail(EXIT_FAILURE, "cannot write the key: %s", strerror(errno));
	sodium_memzero(&key, sizeof(key));
	return written;
}
