#include "src/common/thread.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "src/common/clock.h"

enum {
	EACH_SIGNAL = SIGURG, /* Ignored by default, and sent only to those who ask for it. */
	PATIENCE_MS = 5000,
	NAP_US = 100,
};

static bool (*_Atomic current_step)(void);
static atomic_uint answers, failures;

bool thread_start(pthread_t *thread, const char *name, void *(*body)(void *), void *argument)
{
	pthread_attr_t attributes;
	sigset_t blocked;

	sigfillset(&blocked);
	sigdelset(&blocked, EACH_SIGNAL);
	pthread_attr_init(&attributes);
	pthread_attr_setsigmask_np(&attributes, &blocked);

	bool started = pthread_create(thread, &attributes, body, argument) == 0;

	pthread_attr_destroy(&attributes);
	if (started)
		pthread_setname_np(*thread, name);
	return started;
}

void threads_allow_each(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, EACH_SIGNAL);
	pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
}

static void take_step(int signal_number)
{
	int interrupted_errno = errno;

	(void)signal_number;
	failures += !current_step();
	answers++;
	errno = interrupted_errno;
}

bool threads_each(bool (*step)(void))
{
	const uint64_t deadline_ms = clock_ms() + PATIENCE_MS;
	DIR *tasks = opendir("/proc/self/task");
	unsigned int asked = 0;

	current_step = step;
	answers = 0;
	failures = !step() || !tasks;
	sigaction(EACH_SIGNAL, &(struct sigaction){.sa_handler = take_step, .sa_flags = SA_RESTART},
		  NULL);
	for (const struct dirent *task; tasks && (task = readdir(tasks));) {
		pid_t id = (pid_t)strtol(task->d_name, NULL, 10);

		asked += id > 0 && id != gettid() && tgkill(getpid(), id, EACH_SIGNAL) == 0;
	}
	if (tasks)
		closedir(tasks);
	while (answers < asked && clock_ms() < deadline_ms)
		usleep(NAP_US);
	if (answers < asked)
		return false;
	signal(EACH_SIGNAL, SIG_DFL);
	return failures == 0;
}
