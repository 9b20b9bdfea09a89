/*
 * A pci port: a NIC that may be reset or unplugged while it runs.
 *
 * A reset takes seconds, and so can a virtual function's statistics, which it must ask its parent
 * for. Each port therefore has a thread for those, which holds device_lock meanwhile. refresh() and
 * set_link() take only link_lock, which nobody holds across a slow call, and they leave the device
 * alone unless it is running. Whoever takes both locks takes device_lock first.
 */
#include "src/dataplane/port/pci_port.h"

#include <semaphore.h>

#include <rte_dev.h>
#include <rte_errno.h>

#include "src/common/clock.h"
#include "src/common/log.h"
#include "src/dataplane/port/duty.h"
#include "src/dataplane/port/limits.h"
#include "src/dataplane/port/pci_events.h"
#include "src/dataplane/port/pci_nic.h"

struct pci_port {
	struct ethdev_port ethdev;
	struct pci_events events;
	pthread_t thread;
	sem_t closing;

	pthread_mutex_t device_lock;
	struct rte_device *device; /* NULL once an unplugged one has been let go. */
	uint64_t next_attempt_ms;

	pthread_mutex_t link_lock; /* Also for ethdev.held_down and ethdev.netdev. */
	bool running;              /* Changes under both locks, so either will do to read it. */
	bool link_was_set;
};

static bool any_left_down;

static bool is_usable(const struct pci_port *pci)
{
	return pci->running && !pci->events.needs_reset && !pci->events.removed;
}

/* mlx4, mlx5 and mana share the NIC with Linux, whose interface then decides on the link. */
static bool has_interface(const struct ethdev_port *ethdev)
{
	return ethdev->netdev.state.index != 0;
}

static bool change_link(struct ethdev_port *ethdev, bool up)
{
	if (has_interface(ethdev))
		return netdev_set_link(&ethdev->netdev, up);
	return (up ? rte_eth_dev_set_link_up : rte_eth_dev_set_link_down)(ethdev->id) == 0;
}

/* Starting a NIC brings its link up, so what was asked before or meanwhile is done again. */
static void resume(struct pci_port *pci)
{
	struct ethdev_port *ethdev = &pci->ethdev;

	pthread_mutex_lock(&pci->link_lock);
	if (pci->link_was_set && !change_link(ethdev, !ethdev->held_down) && ethdev->held_down) {
		log_warning("%s: link-loss forwarding cannot keep this port down",
			    ethdev->port.name);
		ethdev->held_down = false;
	}
	pci->running = true;
	pthread_mutex_unlock(&pci->link_lock);
	ethdev_admit_workers(ethdev);
}

static void halt(struct pci_port *pci)
{
	pthread_mutex_lock(&pci->link_lock);
	pci->running = false;
	pthread_mutex_unlock(&pci->link_lock);
	ethdev_stop(&pci->ethdev);
}

static bool restart(struct pci_port *pci, struct fault *fault)
{
	const int result = rte_eth_dev_reset(pci->ethdev.id);

	/* Only now, because this reset also answers any request that came while it ran. */
	pci->events.needs_reset = false;
	/* igb's virtual functions ask for a reset and offer none. Starting them does it. */
	if (result != 0 && result != -ENOTSUP)
		return fault_set(fault, "%s: cannot reset the device: %s", pci->ethdev.port.name,
				 rte_strerror(-result));
	return nic_start(&pci->ethdev, fault);
}

static void recover(struct pci_port *pci)
{
	const char *name = pci->ethdev.port.name;
	struct fault fault;

	if (pci->running) {
		log_warning("%s asks for a reset; setting it up again", name);
		halt(pci);
	}
	if (clock_ms() < pci->next_attempt_ms)
		return;
	if (restart(pci, &fault)) {
		resume(pci);
		log_info("%s is back", name);
	} else {
		log_warning("%s; trying again", fault.text);
		pci->next_attempt_ms = clock_ms() + ETHDEV_RETRY_MS;
	}
}

/* Linux waits for a vfio-pci device to be let go, which can be once its last port has closed. */
static void let_go(struct pci_port *pci)
{
	log_error("%s has been removed; put it back, and restart macsecd", pci->ethdev.port.name);
	pci_events_end(&pci->events);
	halt(pci);
	pthread_mutex_lock(&ethdev_hotplug_lock);
	rte_eth_dev_close(pci->ethdev.id);
	if (rte_eth_find_next_of(0, pci->device) == RTE_MAX_ETHPORTS)
		rte_dev_remove(pci->device);
	pthread_mutex_unlock(&ethdev_hotplug_lock);
	pci->device = NULL;
}

/* @return false if the port is closing. */
static bool rest(struct pci_port *pci)
{
	const uint64_t due_ms = clock_ms() + ETHDEV_COUNTERS_MS;
	const struct timespec due = {(time_t)(due_ms / 1000), (long)(due_ms % 1000) * 1000000};

	return TEMP_FAILURE_RETRY(sem_clockwait(&pci->closing, CLOCK_MONOTONIC, &due)) != 0;
}

static void *run(void *argument)
{
	struct pci_port *pci = argument;

	while (pci->device && rest(pci)) {
		pthread_mutex_lock(&pci->device_lock);
		if (pci->events.removed)
			let_go(pci);
		else if (is_usable(pci))
			ethdev_read_counters(&pci->ethdev);
		else
			recover(pci);
		pthread_mutex_unlock(&pci->device_lock);
	}
	return NULL;
}

static bool link_is_up(const struct ethdev_port *ethdev)
{
	struct rte_eth_link link;

	if (has_interface(ethdev))
		return ethdev->netdev.state.carrier;
	return rte_eth_link_get_nowait(ethdev->id, &link) == 0 && link.link_status;
}

static void pci_refresh(struct port *port, struct port_status *found)
{
	struct pci_port *pci = (struct pci_port *)port;
	struct ethdev_port *ethdev = &pci->ethdev;

	/* The refreshes of a stopping daemon give its last counts, which are worth the wait. */
	if (port->stopping) {
		pthread_mutex_lock(&pci->device_lock);
		if (is_usable(pci))
			ethdev_read_counters(ethdev);
		pthread_mutex_unlock(&pci->device_lock);
	}
	pthread_mutex_lock(&pci->link_lock);
	if (ethdev_has_netdev(ethdev)) {
		netdev_refresh(&ethdev->netdev);
		netdev_audit(&ethdev->netdev, port->name);
	}
	found->carrier = is_usable(pci) && !ethdev->held_down && link_is_up(ethdev);
	pthread_mutex_unlock(&pci->link_lock);
	found->removed = pci->events.removed;
	ethdev_report(ethdev, found);
}

/* A device that is being reset is told by resume(). */
static bool pci_set_link(struct port *port, bool up)
{
	struct pci_port *pci = (struct pci_port *)port;
	struct ethdev_port *ethdev = &pci->ethdev;

	pthread_mutex_lock(&pci->link_lock);

	const bool done = up == !ethdev->held_down || !is_usable(pci) || change_link(ethdev, up);

	if (done) {
		pci->link_was_set |= !up;
		ethdev->held_down = !up;
	}
	pthread_mutex_unlock(&pci->link_lock);
	return done;
}

/*
 * A NIC that is held down is stopped and never closed, because igb and igc bring the link up when
 * they close. ice does so when it stops, so the link is taken down once more after that.
 */
static void close_device(struct pci_port *pci)
{
	struct ethdev_port *ethdev = &pci->ethdev;
	const bool keep_down = ethdev->held_down && is_usable(pci);

	pci_events_end(&pci->events);
	halt(pci);
	if (keep_down) {
		change_link(ethdev, false);
		any_left_down = true;
	} else {
		rte_eth_dev_close(ethdev->id);
	}
}

static void destroy(struct pci_port *pci)
{
	if (pci->device)
		close_device(pci);
	netdev_close(&pci->ethdev.netdev);
	sem_destroy(&pci->closing);
	pthread_mutex_destroy(&pci->device_lock);
	pthread_mutex_destroy(&pci->link_lock);
	ethdev_free(&pci->ethdev);
}

static bool pci_close(struct port *port)
{
	struct pci_port *pci = (struct pci_port *)port;

	sem_post(&pci->closing);
	pthread_join(pci->thread, NULL);
	destroy(pci);
	return true;
}

static bool open_device(struct pci_port *pci, struct fault *fault)
{
	struct ethdev_port *ethdev = &pci->ethdev;

	pci->device = nic_find(ethdev, fault);
	if (!pci->device)
		return false;
	if (!pci_events_listen(&pci->events, ethdev->id, pci->device))
		return fault_set(fault, "%s: out of memory", ethdev->port.name);
	if (!nic_start(ethdev, fault) || !ethdev_find_netdev(ethdev, fault))
		return false;
	/* Read once, so that a default SCI outlasts a reset that changes the address. */
	rte_eth_macaddr_get(ethdev->id, &ethdev->address);
	ethdev->port.max_frame_bytes = RTE_ETHER_HDR_LEN + ethdev->device_mtu;
	ethdev_warn_of_mtu(ethdev);
	resume(pci);
	return port_duty_start(&pci->thread, "ports", PORT_DUTY_DEVICES, run, pci) ||
	       port_limits_refuse_thread(ethdev->port.name, fault);
}

struct port *port_pci_open(const struct port_config *config, struct fault *fault)
{
	static const struct port_driver driver = {
		.receive = ethdev_receive,
		.transmit = ethdev_transmit,
		.refresh = pci_refresh,
		.set_link = pci_set_link,
		.can_grow = ethdev_can_grow,
		.grow = ethdev_grow,
		.close = pci_close,
	};
	struct pci_port *pci = ethdev_create(sizeof(*pci), &driver, config, fault);

	if (!pci)
		return NULL;
	sem_init(&pci->closing, 0, 0);
	pthread_mutex_init(&pci->device_lock, NULL);
	pthread_mutex_init(&pci->link_lock, NULL);
	if (open_device(pci, fault))
		return &pci->ethdev.port;
	destroy(pci);
	return NULL;
}

bool pci_port_any_left_down(void)
{
	return any_left_down;
}
