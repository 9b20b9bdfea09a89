#include "tests/unit/journal/spy.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

spy_hook *_Atomic spy_before_call;
_Atomic uint64_t spy_bytes_written;
_Atomic uint64_t spy_clock_seconds = 1;

static bool allows(const char *call, const char *name)
{
	spy_hook *hook = spy_before_call;

	if (!hook || gettid() == getpid() || hook(call, name))
		return true;
	errno = EIO;
	return false;
}

static bool allows_on_file(const char *call, int file)
{
	char link[32], path[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/proc/self/fd/%d", file);
	return readlink(link, path, sizeof(path) - 1) > 0 && allows(call, basename(path));
}

ssize_t pread(int file, void *bytes, size_t length, off_t offset)
{
	return allows_on_file("read", file) ? syscall(SYS_pread64, file, bytes, length, offset)
					    : -1;
}

/* It writes only half of a long run, so that a crash or a failure can fall inside one. */
ssize_t pwrite(int file, const void *bytes, size_t length, off_t offset)
{
	if (!allows_on_file("write", file))
		return -1;
	length = length > 20000 ? length / 2 + 1 : length;
	spy_bytes_written += length;
	return syscall(SYS_pwrite64, file, bytes, length, offset);
}

int ftruncate(int file, off_t length)
{
	return allows_on_file("truncate", file) ? syscall(SYS_ftruncate, file, length) : -1;
}

/* No test here cuts the power, so none need wait for the disk. */
int fsync(int file)
{
	return allows_on_file("sync", file) ? 0 : -1;
}

int renameat(int from_folder, const char *from, int to_folder, const char *to)
{
	return allows("rename", from) ? renameat2(from_folder, from, to_folder, to, 0) : -1;
}

int unlinkat(int folder, const char *name, int flags)
{
	return allows("remove", name) ? syscall(SYS_unlinkat, folder, name, flags) : -1;
}

int clock_gettime(clockid_t clock, struct timespec *now)
{
	if (clock != CLOCK_MONOTONIC)
		return syscall(SYS_clock_gettime, clock, now);
	*now = (struct timespec){.tv_sec = spy_clock_seconds};
	return 0;
}

/* The journal's thread sleeps until it is woken. The test's wakes often, to look at the clock. */
int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *lock, clockid_t clock,
			   const struct timespec *deadline)
{
	struct timespec soon;

	(void)clock;
	(void)deadline;
	if (gettid() != getpid())
		return pthread_cond_wait(condition, lock);
	clock_gettime(CLOCK_REALTIME, &soon);
	soon.tv_nsec += 1000000;
	soon.tv_sec += soon.tv_nsec / 1000000000;
	soon.tv_nsec %= 1000000000;
	return pthread_cond_timedwait(condition, lock, &soon);
}
