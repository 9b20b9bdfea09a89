#include "src/dataplane/port/duty.h"

#include <semaphore.h>

#include "src/common/key_traces.h"
#include "src/common/thread.h"

struct launch {
	enum port_duty duty;
	void *(*body)(void *);
	void *argument;
	sem_t begun;
};

static _Thread_local enum port_duty own_duty;
static bool (*_Atomic follow_duty)(void);

enum port_duty port_duty(void)
{
	return own_duty;
}

void port_duty_on_change(bool (*follow)(void))
{
	follow_duty = follow;
}

enum port_duty port_duty_take(enum port_duty duty)
{
	enum port_duty before = own_duty;

	own_duty = duty;
	if (follow_duty)
		follow_duty();
	return before;
}

static void *begin(void *context)
{
	struct launch *launch = context;
	void *(*body)(void *) = launch->body;
	void *argument = launch->argument;

	port_duty_take(launch->duty);
	sem_post(&launch->begun); /* From here on, launch is gone. */
	return body(argument);
}

bool port_duty_start(pthread_t *thread, const char *name, enum port_duty duty,
		     void *(*body)(void *), void *argument)
{
	struct launch launch = {.duty = duty, .body = body, .argument = argument};

	sem_init(&launch.begun, 0, 0);
	key_traces_wipe();

	bool started = thread_start(thread, name, begin, &launch);

	while (started && sem_wait(&launch.begun) != 0)
		continue;
	sem_destroy(&launch.begun);
	return started;
}
