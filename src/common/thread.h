/* The daemon's helper threads, and a way to reach every thread of the process. */
#ifndef MACSECD_COMMON_THREAD_H
#define MACSECD_COMMON_THREAD_H

#include <pthread.h>
#include <stdbool.h>

/** Starts a thread that takes no signal but that of threads_each(). */
bool thread_start(pthread_t *thread, const char *name, void *(*body)(void *), void *argument);

/** Lets threads that the caller starts from now on, a library's too, take that signal. */
void threads_allow_each(void);

/**
 * Runs @p step in every thread, from a signal handler, for what Linux keeps for each thread alone.
 * No thread may start meanwhile. @return false if it failed in one, or one did not answer.
 */
bool threads_each(bool (*step)(void));

#endif
