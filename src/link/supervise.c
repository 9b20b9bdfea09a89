#include "src/link/supervise.h"

#include <inttypes.h>

#include "ciphers/secret.h"
#include "src/common/fingerprint.h"
#include "src/common/key_traces.h"
#include "src/common/log.h"
#include "src/dataplane/classify.h"
#include "src/journal/journal.h"
#include "src/link/agreement.h"
#include "src/link/static_keys.h"
#include "src/secy/resync.h"

/* In each period, for all links together: a few percent of a core with the slowest cipher. */
enum {
	RESYNC_TRIES = 256,
	RESYNC_LEAST_TRIES = 16
};

_Static_assert((int)SUPERVISE_PERIOD_MS == MKA_TICK_MS, "MKA's time limits count on this period");

void supervise_ports(struct daemon *daemon)
{
	for (size_t i = 0; i < daemon->port_count; i++)
		dataplane_refresh_port(daemon->dataplane, i, &daemon->ports[i].status);
}

static bool journal_is_healthy(const struct daemon *daemon)
{
	struct fault fault;

	return !daemon->journal || journal_healthy(daemon->journal, &fault);
}

static const char *find_trouble(const struct link *link)
{
	const struct macsec_secy *secy = link_secy(link);
	const struct sa *sa = secy_encoding_sa(secy);

	if (!link->secure_port->status.carrier)
		return "its secure port has no carrier";
	if (!secy->settings.protect)
		return NULL;
	if (link->agreement)
		return agreement_is_secure(link->agreement) ? NULL : "no key has been agreed";
	if (secy->tx_count == 0)
		return secy->channels.count > 0 ? NULL : "it has no SA";
	if (!sa && link_shared_sa(link))
		return "another box sends with its transmit key; install a new key";
	if (!sa)
		return "every transmit SA has used its last PN; install a new key";
	if (tx_state_available(sa->tx) == 0 && !journal_is_healthy(link->daemon))
		return "the journal cannot record more PNs";
	return NULL;
}

static void note_transmit_key(struct link *link)
{
	const struct link_config *config = link->config;
	const struct sa *sa = secy_encoding_sa(link_secy(link));

	if ((sa ? sa->tx : NULL) == link->sending_with)
		return;

	const struct macsec_sa_params *params = sa ? static_keys_find(&config->tx, sa->an) : NULL;

	if (sa) {
		struct static_sa in_use = static_sa_of(config->secy.suite, config->tx.sci, params);

		journal_note_in_use(link->daemon->journal, &in_use, link->sending_with);
	}
	tx_state_release(link->sending_with);
	link->sending_with = sa ? tx_state_hold(sa->tx) : NULL;
	if (!sa)
		return;
	log_info("link %s: transmitting with AN %u, key fingerprint %s, from PN %s", config->name,
		 sa->an, fingerprint_text(params->key, config->secy.suite->key_bytes).text,
		 next_pn_text(tx_state_last_pn(sa->tx)).text);
}

static void note_shared_keys(struct link *link)
{
	uint64_t count =
		shared_read(&dataplane_evidence(link->daemon->dataplane, link->index)->shared_keys);

	if (count != link->shared_keys)
		log_error("link %s: another box sends with one of our transmit keys and our "
			  "nonces, so that key has stopped for good",
			  link->config->name);
	link->shared_keys = count;
}

void supervise_link(struct link *link)
{
	const char *trouble = find_trouble(link);

	note_shared_keys(link);
	if (!link->agreement)
		note_transmit_key(link);
	if (trouble == link->trouble)
		return;
	link->trouble = trouble;
	if (trouble)
		log_warning("link %s is down: %s", link->config->name, trouble);
	else
		log_info("link %s is up", link->config->name);
}

void supervise_mtu(const struct link *link)
{
	const struct link_config *config = link->config;
	uint32_t usable = link_usable_mtu(link);

	if (usable < config->mtu)
		log_warning("link %s: the usable MTU is %u, not %u, and longer frames are dropped: "
			    "raise the MTU of %s by %u, and by %d more for each VLAN tag inside "
			    "the frames, or lower the LAN's",
			    config->name, usable, config->mtu, link->secure_port->name,
			    config->mtu - usable, VLAN_TAG_BYTES);
	else if (usable < config->mtu + VLAN_TAG_BYTES && config->secy.protect)
		log_info("link %s: for frames with a VLAN tag inside, the usable MTU is %u: to "
			 "carry those at full size, raise the MTU of %s by %d for each tag",
			 config->name, usable - VLAN_TAG_BYTES, link->secure_port->name,
			 VLAN_TAG_BYTES);
}

static void follow_secure_mtu(struct link *link)
{
	const struct macsec_settings *settings = &link_secy(link)->settings;

	if (settings->protect && settings->max_frame_bytes != link_max_frame_bytes(link) &&
	    link_republish(link))
		supervise_mtu(link);
}

static void resynchronise(struct daemon *daemon)
{
	unsigned int waiting = 0;

	for (size_t i = 0; i < daemon->link_count; i++)
		waiting += resync_waiting(dataplane_resync_sample(daemon->dataplane, i));
	for (size_t i = 0; waiting > 0 && i < daemon->link_count; i++) {
		const struct link *link = &daemon->links[i];
		struct resync_sample *sample = dataplane_resync_sample(daemon->dataplane, i);
		unsigned int share = RESYNC_TRIES / waiting;
		uint64_t sci, pn;

		if (!resync_waiting(sample))
			continue;
		pn = resync_search(sample, link_secy(link),
				   share > RESYNC_LEAST_TRIES ? share : RESYNC_LEAST_TRIES,
				   daemon->scratch, &sci);
		if (pn)
			log_info("link %s: found %s again, at PN %" PRIu64, link->config->name,
				 sci_text(sci).text, pn);
	}
	if (waiting > 0)
		scratch_wipe(daemon->scratch);
}

/*
 * Loss travels only from the secure side to the clear side, so two gateways cannot hold each other
 * down. A shared port stays up while any of its links needs it.
 */
static void forward_link_loss(struct daemon *daemon)
{
	for (size_t i = 0; i < daemon->port_count; i++)
		daemon->ports[i].needed = daemon->ports[i].secure;
	for (struct link *link = daemon->links; link < daemon->links + daemon->link_count; link++)
		link->clear_port->needed |= !link->trouble || !link->config->link_loss_forwarding;
	for (size_t i = 0; i < daemon->port_count; i++) {
		struct daemon_port *port = &daemon->ports[i];

		if (port->held_down != port->needed)
			continue;
		port->held_down = !port->needed;
		if (dataplane_set_port_link(daemon->dataplane, i, port->needed))
			log_info("%s: link-loss forwarding %s", port->name,
				 port->needed ? "brings it up again" : "takes it down");
		else
			log_warning("%s: link-loss forwarding cannot change the state of this port",
				    port->name);
	}
}

static void check_memory(struct daemon *daemon)
{
	if (daemon->keys_unlocked || secret_all_locked())
		return;
	daemon->keys_unlocked = true;
	log_warning("keys could not be locked in memory, and may be swapped to disk: raise `ulimit "
		    "-l`, or LimitMEMLOCK under systemd");
}

void supervise(struct daemon *daemon)
{
	supervise_ports(daemon);
	for (struct link *link = daemon->links; link < daemon->links + daemon->link_count; link++) {
		follow_secure_mtu(link);
		if (link->agreement)
			agreement_poll(link->agreement);
		supervise_link(link);
	}
	forward_link_loss(daemon);
	resynchronise(daemon);
	check_memory(daemon);
	dataplane_expect_leases(daemon->dataplane, journal_is_healthy(daemon));
	reclaim_poll(&daemon->reclaim, daemon->dataplane);
	/* Nearly all that this thread does touches some key, so it does not wait for one to go. */
	key_traces_wipe();
}
