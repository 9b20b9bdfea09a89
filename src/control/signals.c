#include "src/control/signals.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "src/common/log.h"
#include "src/common/log_queue.h"
#include "src/common/thread.h"

enum {
	STOP_PATIENCE_SECONDS = 10 /* Longer than the journal waits for a disk. */
};

static int stop_fd = -1;
static int reload_fd = -1;

static int divert(int signal_number, int another)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, signal_number);
	sigaddset(&signals, another);
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
	return signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
}

/* Ending here is as safe as a crash: the journal is ahead of every PN that was sent. */
static void *enforce_stop(void *unused)
{
	if (TEMP_FAILURE_RETRY(poll(&(struct pollfd){.fd = stop_fd, .events = POLLIN}, 1, -1)) < 1)
		return unused;
	for (unsigned int left = STOP_PATIENCE_SECONDS; left > 0;)
		left = sleep(left);
	log_error("still waiting for a pipe, a disk or a device %d s after %s; giving up",
		  STOP_PATIENCE_SECONDS, signals_stop_name());
	log_queue_flush();
	_exit(EXIT_FAILURE);
}

bool signals_begin(struct fault *fault)
{
	pthread_t thread;

	/* A closed pipe or a file-size limit must fail a write, not end the daemon mid-lease. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	threads_allow_each();
	stop_fd = divert(SIGTERM, SIGINT);
	reload_fd = divert(SIGHUP, SIGHUP);
	if (stop_fd < 0 || reload_fd < 0 || !thread_start(&thread, "stop", enforce_stop, NULL))
		return fault_set(fault, "cannot take signals: out of descriptors or processes");
	pthread_detach(thread);
	return true;
}

int signals_stop_fd(void)
{
	return stop_fd;
}

const char *signals_stop_name(void)
{
	sigset_t pending;

	sigpending(&pending);
	return sigismember(&pending, SIGTERM) ? "SIGTERM" : "SIGINT";
}

int signals_reload_fd(void)
{
	return reload_fd;
}

bool signals_take_reload(struct requester *sender)
{
	struct signalfd_siginfo received;

	if (read(reload_fd, &received, sizeof(received)) != sizeof(received))
		return false;
	*sender = (struct requester){received.ssi_uid, (pid_t)received.ssi_pid};
	return true;
}
