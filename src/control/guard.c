#include "src/control/guard.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "src/common/log.h"
#include "src/control/privilege.h"
#include "src/dataplane/port/netdev.h"

/* In memory that the two processes share. */
struct orders {
	/*
	 * The daemon holds this for life. Linux hands it over as soon as the holder dies, whereas a
	 * pipe closes only after the daemon's memory and sockets have been cleared away.
	 */
	pthread_mutex_t alive;
	atomic_uint count;
	char names[CONFIG_MAX_LINKS][IF_NAMESIZE];
};

static struct orders *orders;
static pid_t guard;

static bool outlives_daemon(const struct port_config *port)
{
	return port->forwards_link_loss && (port->kind == PORT_IFACE || port->kind == PORT_XDP);
}

static bool take_down(const char *name)
{
	if (netdev_take_down(name))
		return true;
	log_error("cannot take %s down: %m", name);
	return false;
}

/* An emulator may not hand the mutex over, so the guard also looks whether it is an orphan. */
static void await_death(pid_t daemon)
{
	struct timespec limit;

	do {
		clock_gettime(CLOCK_REALTIME, &limit);
		limit.tv_sec++;
	} while (pthread_mutex_timedlock(&orders->alive, &limit) == ETIMEDOUT &&
		 getppid() == daemon);
}

static _Noreturn void stand_guard(pid_t daemon)
{
	sigset_t all;

	/* What is aimed at the daemon's name, process group or terminal passes it by. */
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setsid();
	prctl(PR_SET_NAME, "link-guard");
	close_range(STDIN_FILENO, STDOUT_FILENO, 0);
	close_range(STDERR_FILENO + 1, ~0U, 0);
	privilege_keep_net_admin();

	await_death(daemon);
	for (unsigned int i = 0; i < orders->count && i < CONFIG_MAX_LINKS; i++) {
		orders->names[i][IF_NAMESIZE - 1] = '\0';
		take_down(orders->names[i]);
	}
	if (orders->count > 0)
		log_warning("macsecd has died, so link-loss forwarding takes its clear ports down");
	_exit(0);
}

void guard_start(void)
{
	const pid_t daemon = getpid();
	pthread_mutexattr_t attributes;

	orders = mmap(NULL, sizeof(*orders), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	if (orders == MAP_FAILED)
		return;
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&orders->alive, &attributes);
	pthread_mutexattr_destroy(&attributes);
	pthread_mutex_lock(&orders->alive);
	guard = fork();
	if (guard == 0)
		stand_guard(daemon);
}

void guard_follow(const struct config *config)
{
	unsigned int count = 0;

	if (guard > 0 && waitpid(guard, NULL, WNOHANG) != 0)
		guard = -1;
	for (const struct port_config *port = config->ports;
	     port < config->ports + config->port_count; port++) {
		if (outlives_daemon(port) && guard > 0)
			snprintf(orders->names[count++], IF_NAMESIZE, "%s", port->device);
		else if (outlives_daemon(port))
			log_warning("%s will stay up if macsecd is killed, since link-guard is not "
				    "running; restart macsecd, with room for one more process",
				    port->name);
	}
	if (guard > 0)
		orders->count = count;
}

void guard_dismiss(void)
{
	if (guard <= 0)
		return;
	orders->count = 0;
	pthread_mutex_unlock(&orders->alive);
	waitpid(guard, NULL, 0);
	guard = 0;
}

bool guard_take_ports_down(const struct config *config)
{
	bool done = true;

	for (size_t i = 0; i < config->port_count; i++)
		if (outlives_daemon(&config->ports[i]))
			done &= take_down(config->ports[i].device);
	return done;
}
