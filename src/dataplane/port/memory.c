#include "src/dataplane/port/memory.h"

#include "src/dataplane/port/driver.h"
#include "src/dataplane/port/pool.h"

struct memory_port {
	struct port port;
	struct memory_end end;
};

static unsigned int receive(struct port *port, struct rte_mbuf **mbufs)
{
	const struct memory_end *end = &((struct memory_port *)port)->end;

	return end->receive ? end->receive(end->context, mbufs) : 0;
}

static struct port_sent transmit(struct port *port, struct rte_mbuf **mbufs, unsigned int count)
{
	const struct memory_end *end = &((struct memory_port *)port)->end;

	return (struct port_sent){.count = end->transmit ? end->transmit(end->context, mbufs, count)
							 : 0};
}

/* The other end keeps the counts. */
static void refresh(struct port *port, struct port_status *found)
{
	(void)port;
	found->carrier = true;
}

static bool grow(struct port *port, const struct port_config *config, struct fault *fault)
{
	if (!port_pool_grow(port, config, fault))
		return false;
	port->max_frame_bytes = port_longest_frame(config);
	return true;
}

static bool close_port(struct port *port)
{
	port_free(port);
	return true;
}

struct port *port_memory_open(const struct port_config *config, struct fault *fault)
{
	static const struct port_driver driver = {
		.receive = receive,
		.transmit = transmit,
		.refresh = refresh,
		.grow = grow,
		.close = close_port,
	};
	struct port *port = port_create(sizeof(struct memory_port), &driver, config, fault);

	if (!port)
		return NULL;
	port->max_frame_bytes = port_longest_frame(config);
	if (port_pool_create(port, config, SOCKET_ID_ANY, fault))
		return port;
	port_free(port);
	return NULL;
}

void port_memory_connect(struct port *port, struct memory_end end)
{
	((struct memory_port *)port)->end = end;
}
