/* Which ports the workers poll, and which links each has. One wiring replaces another whole. */
#include <sys/eventfd.h>

#include "src/dataplane/internal.h"

/* The port's place in the wiring, to which it is added if it is new. */
static struct classifier *classifier_of(struct wiring *wiring, struct port_handle *port)
{
	if (port->wiring_index >= wiring->port_count ||
	    wiring->ports[port->wiring_index].port != port) {
		port->wiring_index = wiring->port_count++;
		wiring->ports[port->wiring_index].port = port;
	}
	return &wiring->ports[port->wiring_index].classifier;
}

/* Finds the ports, and gives each one's classifier a share of the entries and slots. */
static void list_ports(struct wiring *wiring, const struct link_ports *links, size_t count)
{
	static uint64_t serial;
	struct classifier_entry *entries = wiring->entries;
	uint16_t *slots = wiring->slots;

	for (size_t i = 0; i < count; i++) {
		classifier_of(wiring, links[i].clear_port)->link_count++;
		classifier_of(wiring, links[i].secure_port)->link_count++;
	}
	serial++;
	for (size_t i = 0; i < wiring->port_count; i++) {
		struct classifier *classifier = &wiring->ports[i].classifier;
		size_t room = classifier->link_count;

		*classifier = (struct classifier){serial, .one_exit = true,
						  .secure = wiring->ports[i].port->secure,
						  .tagged = entries, .slots = slots};
		entries += room + 1;
		slots += classifier_slots(room);
	}
}

static void add_path(struct wiring *wiring, struct port_handle *entry,
		     const struct attachment_config *tags, struct path *path,
		     const struct port_handle *exit)
{
	struct classifier *classifier = classifier_of(wiring, entry);
	struct wired_port *wired = &wiring->ports[entry->wiring_index];

	classifier->one_exit &= !wired->last_exit || wired->last_exit == exit;
	wired->last_exit = exit;
	classifier_add(classifier, tags, path);
}

struct wiring *wiring_create(const struct link_ports *links, size_t count)
{
	struct wiring *wiring = calloc(1, sizeof(*wiring) + 2 * count * sizeof(wiring->ports[0]));

	/* Each link is on two ports, and no port needs more for a link than if it has just one. */
	if (!wiring || !(wiring->entries = calloc(4 * count + 1, sizeof(*wiring->entries))) ||
	    !(wiring->slots =
		      calloc(2 * count + 1, classifier_slots(1) * sizeof(*wiring->slots)))) {
		wiring_free(wiring);
		return NULL;
	}
	wiring->link_count = count;
	list_ports(wiring, links, count);
	for (size_t i = 0; i < count; i++) {
		const struct link_ports *ports = &links[i];

		add_path(wiring, ports->clear_port, &ports->clear, &ports->link->outbound,
			 ports->secure_port);
		add_path(wiring, ports->secure_port, &ports->secure, &ports->link->inbound,
			 ports->clear_port);
	}
	for (size_t i = 0; i < wiring->port_count; i++)
		classifier_seal(&wiring->ports[i].classifier);
	return wiring;
}

void wiring_free(struct wiring *wiring)
{
	if (!wiring)
		return;
	free(wiring->slots);
	free(wiring->entries);
	free(wiring);
}

static bool free_retired(struct retired *retired)
{
	wiring_free((struct wiring *)retired);
	return true;
}

static void publish_classifiers(struct wiring *wiring, bool secure)
{
	for (size_t i = 0; i < wiring->port_count; i++) {
		struct wired_port *wired = &wiring->ports[i];

		if (wired->port->secure == secure) {
			wired->port->ingress.classifier = &wired->classifier;
			wired->port->egress.link_count = wired->classifier.link_count;
		}
	}
}

void dataplane_rewire(struct dataplane *dataplane, struct wiring *wiring)
{
	struct wiring *old = dataplane->wiring;

	/* An inbound frame is checked against the links of its clear port, so those come first. */
	publish_classifiers(wiring, false);
	publish_classifiers(wiring, true);
	dataplane->wiring = wiring;
	dataplane->link_count = wiring->link_count;
	eventfd_write(dataplane->wake_fd, 1);

	old->retired.try_free = free_retired;
	dataplane_retire(dataplane, &old->retired);
}
