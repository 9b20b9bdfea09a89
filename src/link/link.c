#include "src/link/link.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include <jansson.h>
#include <openssl/rand.h>

#include "src/common/bytes.h"
#include "src/common/log.h"
#include "src/dataplane/classify.h"
#include "src/privacy/pack.h"
#include "src/secy/external.h"

struct link *link_create(const struct link_services *services, const struct link_setup *setup)
{
	static uint64_t serial;
	struct link *link = malloc(sizeof(*link));

	if (!link)
		return NULL;
	*link = (struct link){
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.serial = ++serial,
		.services = services,
		.handle = dataplane_link_create(services->dataplane, link),
		.setup = *setup,
		.trouble = "it is starting",
	};
	if (!link->handle) {
		free(link);
		return NULL;
	}
	link->probes.prober = services->prober;
	link->probes.handle = link->handle;
	dataplane_set_probe_owner(link->handle, &link->probes);
	return link;
}

void link_destroy(struct link *link)
{
	if (link->setup.keys)
		link->setup.keys->type->destroy(link->setup.keys);
	prober_retire(&link->probes);
	json_decref(link->cleared);
	pthread_mutex_destroy(&link->lock);
	free(link);
}

uint64_t link_sci(const struct link_setup *setup)
{
	const struct link_config *config = setup->config;
	uint8_t address[sizeof(uint64_t)] = {0};

	if (config->has_sci)
		return config->tx.sci;

	const struct port_status port = link_port_status(setup->secure_port);

	memcpy(address, port.address, sizeof(port.address));
	return load_be64(address) | (uint16_t)config->tx.sci;
}

uint32_t link_max_frame_bytes(const struct link_setup *setup)
{
	const struct port_status port = link_port_status(setup->secure_port);

	return MIN(outer_header_room(&setup->config->secure, &port, setup->config->carrier.mtu),
		   MACSEC_MAX_FRAME_BYTES);
}

uint32_t link_usable_mtu(const struct link *link)
{
	const struct macsec_settings *settings = secy_settings(link_secy(link));
	uint32_t framing = ETHERNET_HEADER_BYTES + secy_overhead(link_secy(link));
	/* What the workers enforce, which follows a change of the port's MTU a moment later. */
	uint32_t bytes =
		settings->protect ? settings->max_frame_bytes : link_max_frame_bytes(&link->setup);

	if (link->setup.config->carrier.encapsulate &&
	    bytes >= secy_overhead(link_secy(link)) + MIN_MPPDU_ROOM)
		return link->setup.config->mtu;
	return bytes > framing ? bytes - framing : 0;
}

struct fault link_mtu_limit(const struct link *link)
{
	const struct link_config *config = link->setup.config;
	const struct port_status port = link_port_status(link->setup.secure_port);
	struct fault words;

	if (config->secure.tunnel ||
	    outer_header_room(&config->secure, &port, config->carrier.mtu) <
		    outer_header_room(&config->secure, &port, 0))
		fault_set(&words, "carrier_mtu");
	else
		fault_set(&words, "the MTU of %s", link->setup.secure_port->name);
	return words;
}

void link_log_mtu(const struct link *link)
{
	const struct link_config *config = link->setup.config;
	const struct fault limit = link_mtu_limit(link);
	uint32_t usable = link_usable_mtu(link);

	if (usable < config->mtu)
		log_warning(
			"link %s: the usable MTU is %u, not %u, and longer frames are dropped: "
			"raise %s by %u, and by %d more for each VLAN tag inside "
			"the frames, or lower the LAN's, or set encapsulate = true at both ends",
			config->name, usable, config->mtu, limit.text, config->mtu - usable,
			VLAN_TAG_BYTES);
	else if (usable < config->mtu + VLAN_TAG_BYTES && config->secy.protect &&
		 !config->carrier.encapsulate)
		log_info("link %s: for frames with a VLAN tag inside, the usable MTU is %u: to "
			 "carry those at full size, raise %s by %d for each tag",
			 config->name, usable - VLAN_TAG_BYTES, limit.text, VLAN_TAG_BYTES);
}

struct link_ports link_ports_of(const struct link *link, const struct link_setup *setup)
{
	return (struct link_ports){link->handle, setup->clear_port->handle,
				   setup->secure_port->handle, setup->config->clear,
				   setup->config->secure};
}

static struct link_policy *policy_without_keys(const struct link_setup *setup)
{
	const struct link_config *config = setup->config;
	struct macsec_settings settings = config->secy;
	struct link_policy *policy = calloc(1, sizeof(*policy));

	if (!policy)
		return NULL;
	settings.sci = link_sci(setup);
	/* An unprotected frame may start with a tag, for which the port allows more. */
	settings.max_frame_bytes = settings.protect ? link_max_frame_bytes(setup) : UINT32_MAX;
	policy->secy = macsec_secy_create(&settings);
	policy->mtu = config->mtu;
	policy->has_probes = config->probe_ms != 0;
	policy->carrier = config->carrier;
	memcpy(policy->port_address, link_port_status(setup->secure_port).address, ADDRESS_BYTES);
	policy->bypass_count = config->bypass_count;
	memcpy(policy->bypass, config->bypass, sizeof(config->bypass));
	if (!policy->secy) {
		free(policy);
		return NULL;
	}
	if (setup->device)
		secy_keep_copies(policy->secy);
	return policy;
}

static struct link_policy *build_policy(const struct link *link, const struct link_setup *setup,
					struct fault *fault)
{
	const struct link_config *config = setup->config;
	struct link_policy *policy = policy_without_keys(setup);

	if (!policy) {
		fault_set(fault, "link %s: cannot create its SecY: %s", config->name,
			  strerror(errno));
		return NULL;
	}
	fault_set(fault, "link %s: out of memory for its keys or queues", config->name);
	if (!setup->keys->type->install(setup->keys, setup, policy, fault) ||
	    !dataplane_equip(link->handle, policy, &config->secure)) {
		link_policy_free(policy);
		return NULL;
	}
	if (setup->device && !offload_load(setup->device, config->offload_min_bytes, policy))
		log_warning("link %s: crypto device %s has no room for some keys, so the CPU takes "
			    "their frames",
			    config->name, config->offload_device);
	if (link->setup.policy)
		secy_inherit_counts(policy->secy, link_secy(link));
	return policy;
}

static void publish(struct link *link, const struct link_setup *setup)
{
	if (setup->keys->type->start)
		setup->keys->type->start(setup->keys, setup);
	secy_claim_windows(setup->policy->secy, link->serial);
	dataplane_publish(link->handle, setup->policy);
	link->key_sources += setup->keys != link->setup.keys;
	link->setup = *setup;
	link->publications++;
	prober_follow(&link->probes, setup->config, setup->policy->secy, setup->clear_port,
		      !link->trouble);
}

bool link_republish(struct link *link, struct fault *fault)
{
	struct link_setup setup = link->setup;

	setup.policy = build_policy(link, &setup, fault);
	if (!setup.policy)
		return false;
	publish(link, &setup);
	link->outdated = false;
	return true;
}

void link_pause(struct link *link, bool paused)
{
	link->paused = paused;
	dataplane_pause(link->handle, paused);
	prober_pause(&link->probes, paused);
}

bool link_random(const struct link *link, uint8_t *bytes, size_t count)
{
	if (RAND_priv_bytes(bytes, (int)count) == 1)
		return true;
	log_error("link %s: OpenSSL gives no random numbers, so no key can be agreed",
		  link_name(link));
	return false;
}

static bool same_attachment(const struct attachment_config *one,
			    const struct attachment_config *other)
{
	return one->vlan_count == other->vlan_count && one->service_tag == other->service_tag &&
	       one->vni == other->vni &&
	       memcmp(&one->remote, &other->remote, sizeof(one->remote)) == 0 &&
	       memcmp(one->vlans, other->vlans, one->vlan_count * sizeof(one->vlans[0])) == 0;
}

static bool same_place(const struct link_setup *one, const struct link_setup *other)
{
	return one->clear_port == other->clear_port && one->secure_port == other->secure_port &&
	       same_attachment(&one->config->clear, &other->config->clear) &&
	       same_attachment(&one->config->secure, &other->config->secure);
}

bool link_prepare(struct link_change *change, const struct key_source_type *type,
		  struct fault *fault)
{
	struct link *link = change->link;
	struct link_setup *next = &change->next;
	struct key_source *keys = link->setup.keys;
	const bool running = keys != NULL;

	next->keys = running && keys->type == type ? keys : type->create(link, next);
	if (!next->keys)
		return fault_set(fault, "link %s: out of memory for its keys", next->config->name);
	next->policy = build_policy(link, next, fault);
	if (!next->policy)
		return false;
	change->publications = link->publications;
	change->moves = !running || !same_place(&link->setup, next);
	change->must_wait = (running && change->moves) ||
			    secy_windows_in_other_use(next->policy->secy, link->serial);
	return true;
}

void link_abandon(struct link_change *change)
{
	struct key_source *keys = change->next.keys;

	link_policy_free(change->next.policy);
	if (keys && keys != change->link->setup.keys)
		keys->type->destroy(keys);
}

/* The link has gone on since the change was prepared, and may have agreed or retired a key. */
static void catch_up(struct link_change *change)
{
	struct fault fault;
	struct link_policy *policy = build_policy(change->link, &change->next, &fault);

	change->link->outdated = !policy;
	if (policy) {
		link_policy_free(change->next.policy);
		change->next.policy = policy;
	}
}

static void log_setup(const struct link *link, bool moved)
{
	const struct link_setup *setup = &link->setup;
	const struct link_config *config = setup->config;
	const char *exposure = config_exposure(&config->secy);

	if (moved)
		log_info("link %s: %s to %s, %s on the %s kernel", config->name,
			 setup->clear_port->name, setup->secure_port->name,
			 config->secy.suite->name, macsec_kernel_name(config->secy.kernel));
	if (exposure)
		log_warning("link %s is unprotected: %s", config->name, exposure);
	for (size_t i = 0; i < config->bypass_count; i++)
		log_info("link %s: EtherType 0x%04x bypasses it, in the clear and unverified",
			 config->name, config->bypass[i]);
}

void link_commit(struct link_change *change, bool now)
{
	struct link *link = change->link;
	const struct link_setup old = link->setup, *next = &change->next;
	const uint32_t usable_mtu = old.policy ? link_usable_mtu(link) : 0;

	if (change->publications != link->publications)
		catch_up(change);
	if (change->moves) {
		const struct link_ports ports = link_ports_of(link, next);

		dataplane_connect(&ports);
	}
	publish(link, next);

	if (old.keys && old.keys != next->keys) {
		old.keys->type->destroy(old.keys);
		/* Only now, when the workers have none of its keys, do their time limits end. */
		dataplane_close_at(link->handle, UINT64_MAX, UINT64_MAX);
	}
	if (old.keys && next->keys->type->reconfigure)
		next->keys->type->reconfigure(next->keys, now);

	log_setup(link, change->moves);
	if (!old.policy || link_usable_mtu(link) != usable_mtu ||
	    old.config->mtu != next->config->mtu)
		link_log_mtu(link);
}
