#include "src/common/log_queue.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <time.h>

#include "src/common/thread.h"

enum {
	MOST_WAITING_BYTES = 16 << 20,
	FLUSH_PATIENCE_SECONDS = 1,
};

struct line {
	STAILQ_ENTRY(line) entry;
	char text[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t added = PTHREAD_COND_INITIALIZER, emptied = PTHREAD_COND_INITIALIZER;
static STAILQ_HEAD(, line) lines = STAILQ_HEAD_INITIALIZER(lines);
static size_t waiting_bytes, dropped_lines;
static bool started;

/* A line stays in the queue until it is written, so an empty queue means that all is out. */
static void *write_lines(void *unused)
{
	pthread_mutex_lock(&lock);
	for (;;) {
		while (STAILQ_EMPTY(&lines))
			pthread_cond_wait(&added, &lock);

		struct line *line = STAILQ_FIRST(&lines);
		const size_t dropped = dropped_lines;

		dropped_lines = 0;
		pthread_mutex_unlock(&lock);
		fputs(line->text, stderr);
		if (dropped > 0)
			fprintf(stderr, "warning: %zu lines were lost, since the log is not read\n",
				dropped);
		pthread_mutex_lock(&lock);

		STAILQ_REMOVE_HEAD(&lines, entry);
		waiting_bytes -= strlen(line->text);
		free(line);
		if (STAILQ_EMPTY(&lines))
			pthread_cond_broadcast(&emptied);
	}
	return unused;
}

bool log_queue_start(void)
{
	pthread_t thread;

	started = thread_start(&thread, "log", write_lines, NULL);
	if (started)
		pthread_detach(thread);
	return started;
}

void log_queue_add(const char *text, bool vital)
{
	if (!started) {
		fputs(text, stderr);
		return;
	}

	const size_t length = strlen(text);

	pthread_mutex_lock(&lock);
	struct line *line = vital || waiting_bytes < MOST_WAITING_BYTES
				    ? malloc(sizeof(*line) + length + 1)
				    : NULL;

	if (line) {
		memcpy(line->text, text, length + 1);
		STAILQ_INSERT_TAIL(&lines, line, entry);
		waiting_bytes += length;
		pthread_cond_signal(&added);
	} else {
		dropped_lines++;
	}
	pthread_mutex_unlock(&lock);
}

void log_queue_flush(void)
{
	struct timespec deadline;

	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec += FLUSH_PATIENCE_SECONDS;
	pthread_mutex_lock(&lock);
	while (!STAILQ_EMPTY(&lines) &&
	       pthread_cond_clockwait(&emptied, &lock, CLOCK_MONOTONIC, &deadline) == 0)
		continue;
	pthread_mutex_unlock(&lock);
}

void log_queue_drain(void)
{
	pthread_mutex_lock(&lock);
	while (!STAILQ_EMPTY(&lines))
		pthread_cond_wait(&emptied, &lock);
	pthread_mutex_unlock(&lock);
}
