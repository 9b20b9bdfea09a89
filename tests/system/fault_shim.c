/*
 * Preloaded into the daemon. A fault is on while a file of its name is in $FAULT_FOLDER:
 * fsync-fails, folder-fsync-fails, date-jumps, openssl-fails; and fsync-stalls, driver-stalls and
 * supervisor-stalls, which create "stalled" once they have caught a thread. The driver is that of
 * the interface a-slow.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/sockios.h>
#include <poll.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static bool open_flag(const char *name, int flags)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", getenv("FAULT_FOLDER"), name);
	int caller_errno = errno;
	int file = open(path, flags, 0600);

	errno = caller_errno;
	return file >= 0 && close(file) == 0;
}

static bool is_on(const char *fault)
{
	return open_flag(fault, O_RDONLY);
}

static void stall_during(const char *fault)
{
	while (is_on(fault)) {
		open_flag("stalled", O_CREAT | O_WRONLY);
		usleep(10000);
	}
}

static bool thread_is(const char *wanted)
{
	char name[16] = "";

	return prctl(PR_GET_NAME, name) == 0 && strcmp(name, wanted) == 0;
}

int ioctl(int file, unsigned long command, ...)
{
	va_list more;

	va_start(more, command);
	void *argument = va_arg(more, void *);

	va_end(more);
	if (thread_is("ports") && command == SIOCETHTOOL && strcmp(argument, "a-slow") == 0)
		stall_during("driver-stalls");
	return (int)syscall(SYS_ioctl, file, command, argument);
}

int poll(struct pollfd *files, nfds_t count, int milliseconds)
{
	typeof(poll) *real = dlsym(RTLD_NEXT, __func__);

	if (thread_is("supervisor"))
		stall_during("supervisor-stalls");
	return real(files, count, milliseconds);
}

int fsync(int file)
{
	struct stat status;
	bool folder = fstat(file, &status) == 0 && S_ISDIR(status.st_mode);

	stall_during("fsync-stalls");
	if (is_on(folder ? "folder-fsync-fails" : "fsync-fails")) {
		errno = EIO;
		return -1;
	}
	return (int)syscall(SYS_fsync, file);
}

/* Ten years forward and back, in turn. */
static time_t jump(void)
{
	static _Thread_local time_t seconds = 10L * 365 * 86400;

	return is_on("date-jumps") ? seconds = -seconds : 0;
}

int clock_gettime(clockid_t clock, struct timespec *now)
{
	int result = (int)syscall(SYS_clock_gettime, clock, now);

	if (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE)
		now->tv_sec += jump();
	return result;
}

int gettimeofday(struct timeval *now, void *zone)
{
	int result = (int)syscall(SYS_gettimeofday, now, zone);

	now->tv_sec += jump();
	return result;
}

time_t time(time_t *copy)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	if (copy)
		*copy = now.tv_sec;
	return now.tv_sec;
}

int EVP_CipherUpdate(void *context, unsigned char *out, int *written, const unsigned char *in,
		     int length)
{
	typeof(EVP_CipherUpdate) *real = dlsym(RTLD_NEXT, __func__);

	return !is_on("openssl-fails") && real(context, out, written, in, length);
}
