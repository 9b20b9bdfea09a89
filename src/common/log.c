#include "src/common/log.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/common/clock.h"
#include "src/common/escape.h"
#include "src/common/log_queue.h"

enum {
	LINES_PER_WINDOW = 50,
	WINDOW_MS = 5000,
	MAX_FORMATS = 256,
	TEXT_BYTES = 2048,
};

struct limit {
	const char *format;
	uint64_t window_start_ms;
	uint64_t events;
	int priority;
	char last[TEXT_BYTES]; /* The latest that was held back. */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct limit limits[MAX_FORMATS];
static size_t limit_count;

/* systemd.exec(5): the variable is inherited, so it counts only if it names our own stream. */
static bool writing_to_journald(void)
{
	const char *stream = getenv("JOURNAL_STREAM");
	struct stat status;
	char ours[64];

	if (!stream || fstat(STDERR_FILENO, &status) != 0)
		return false;
	snprintf(ours, sizeof(ours), "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
	return strcmp(stream, ours) == 0;
}

static void write_line(int priority, const char *preface, const char *text, bool vital)
{
	const char *label = priority <= LOG_ERR       ? "error: "
			    : priority == LOG_WARNING ? "warning: "
						      : "";
	char safe[2 * TEXT_BYTES], line[3 * TEXT_BYTES];
	char level[8] = "";

	if (writing_to_journald())
		snprintf(level, sizeof(level), "<%d>", LOG_PRI(priority));
	snprintf(line, sizeof(line), "%s%s%s%s\n", level, label, preface,
		 escape_controls(safe, sizeof(safe), text));
	log_queue_add(line, vital);
}

void log_always(int priority, const char *preface, const char *text)
{
	write_line(priority, preface, text, true);
}

static void end_window(struct limit *limit)
{
	char preface[80];

	if (limit->events > LINES_PER_WINDOW) {
		snprintf(preface, sizeof(preface), "%ju similar lines held back; the last: ",
			 (uintmax_t)(limit->events - LINES_PER_WINDOW));
		write_line(limit->priority, preface, limit->last, false);
	}
	limit->events = 0;
}

static void end_windows_older_than(uint64_t age_ms)
{
	pthread_mutex_lock(&lock);
	for (size_t i = 0; i < limit_count; i++) {
		if (limits[i].events && clock_ms() - limits[i].window_start_ms >= age_ms)
			end_window(&limits[i]);
	}
	pthread_mutex_unlock(&lock);
}

void log_tick(void)
{
	end_windows_older_than(WINDOW_MS);
}

__attribute__((destructor)) static void end_all_windows(void)
{
	end_windows_older_than(0);
	log_queue_drain();
}

static struct limit *limit_of(const char *format)
{
	for (size_t i = 0; i < limit_count; i++) {
		if (limits[i].format == format)
			return &limits[i];
	}
	if (limit_count < MAX_FORMATS)
		limits[limit_count++].format = format;
	return &limits[limit_count - 1];
}

void log_event(int priority, const char *format, ...)
{
	int caller_errno = errno;
	char text[TEXT_BYTES];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);

	pthread_mutex_lock(&lock);
	struct limit *limit = limit_of(format);

	if (clock_ms() - limit->window_start_ms >= WINDOW_MS)
		end_window(limit);
	if (limit->events++ == 0)
		limit->window_start_ms = clock_ms();
	if (limit->events <= LINES_PER_WINDOW) {
		write_line(priority, "", text, false);
	} else {
		limit->priority = priority;
		memcpy(limit->last, text, strlen(text) + 1);
	}
	pthread_mutex_unlock(&lock);
	errno = caller_errno;
}
