/*
 * What a thread is doing for the ports, so that control can give it the capabilities for that and
 * no others. Free of DPDK, so that control may include it.
 */
#ifndef MACSECD_DATAPLANE_PORT_DUTY_H
#define MACSECD_DATAPLANE_PORT_DUTY_H

#include <pthread.h>
#include <stdbool.h>

enum port_duty {
	PORT_DUTY_NONE,
	PORT_DUTY_DEVICES, /**< Takes links down and up, and makes lost devices again. */
	PORT_DUTY_CONNECT, /**< Calls a memif server. */
	PORT_DUTIES,
};

/** The calling thread's. A signal handler may ask. */
enum port_duty port_duty(void);

/** From now on, a thread calls @p follow whenever it takes a duty, its first included. */
void port_duty_on_change(bool (*follow)(void));

/** Changes the calling thread's duty. @return The one that it had. */
enum port_duty port_duty_take(enum port_duty duty);

/** As thread_start(). The thread then has its duty, and none of the caller's keys or rights. */
bool port_duty_start(pthread_t *thread, const char *name, enum port_duty duty,
		     void *(*body)(void *), void *argument);

#endif
