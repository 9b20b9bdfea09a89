#include "src/control/link.h"

#include <errno.h>
#include <stdlib.h>

#include "src/common/log.h"
#include "src/control/agreement.h"
#include "src/control/static_keys.h"
#include "src/dataplane/offload.h"
#include "src/dataplane/vlan.h"
#include "src/secy/sectag.h"

uint64_t link_sci(const struct link *link, const struct link_config *config)
{
	uint8_t address[SCI_BYTES] = {0};

	if (config->has_sci)
		return config->tx.sci;
	memcpy(address, link->secure_port->status.address,
	       sizeof(link->secure_port->status.address));
	return load_be64(address) | (uint16_t)config->tx.sci;
}

uint32_t link_max_frame_bytes(const struct link *link)
{
	const struct port_status *port = &link->secure_port->status;
	unsigned int tags = link->config->secure.vlan_count;
	uint32_t bytes = port->max_frame_bytes + (tags == 1 ? port->dot1q_bytes : 0);

	bytes = bytes > tags * VLAN_TAG_BYTES ? bytes - tags * VLAN_TAG_BYTES : 0;
	return bytes < MACSEC_MAX_FRAME_BYTES ? bytes : MACSEC_MAX_FRAME_BYTES;
}

uint32_t link_usable_mtu(const struct link *link)
{
	uint32_t framing = ETHERNET_HEADER_BYTES + secy_overhead(link_secy(link));
	const struct macsec_settings *settings = &link_secy(link)->settings;
	/* What the workers enforce, which follows a change of the port's MTU a moment later. */
	uint32_t bytes = settings->protect ? settings->max_frame_bytes : link_max_frame_bytes(link);

	return bytes > framing ? bytes - framing : 0;
}

const struct sa *link_shared_sa(const struct link *link)
{
	const struct macsec_secy *secy = link_secy(link);

	for (const struct sa *sa = secy->tx_sas; sa < secy->tx_sas + secy->tx_count; sa++)
		if (tx_state_is_shared(sa->tx))
			return sa;
	return NULL;
}

static struct rules *create_rules(const struct link *link, const struct link_config *config)
{
	struct macsec_settings settings = config->secy;
	struct rules *rules = calloc(1, sizeof(*rules));

	if (!rules)
		return NULL;
	settings.sci = link_sci(link, config);
	/* An unprotected frame may start with a tag, for which the port allows more. */
	settings.max_frame_bytes = settings.protect ? link_max_frame_bytes(link) : UINT32_MAX;
	rules->published.secy = macsec_secy_create(&settings);
	rules->published.eapol_ethertype = config->mka ? config->mka->eapol_ethertype : 0;
	rules->published.bypass_count = config->bypass_count;
	memcpy(rules->published.bypass, config->bypass, sizeof(config->bypass));
	if (!rules->published.secy) {
		free(rules);
		return NULL;
	}
	return rules;
}

struct rules *link_prepare(struct link *link, const struct link_config *config, struct fault *fault)
{
	struct rules *rules = create_rules(link, config);

	if (!rules) {
		fault_set(fault, "link %s: cannot create its SecY: %s", config->name,
			  strerror(errno));
		return NULL;
	}

	struct macsec_secy *secy = rules->published.secy;

	secy->copies_keys = config->offload_device != NULL;
	fault_set(fault, "link %s: out of memory for its keys", config->name);
	if (link->agreement ? !agreement_install(link->agreement, secy)
			    : !static_keys_install(link, config, secy, fault)) {
		rules_free(rules);
		return NULL;
	}
	if (config->offload_device &&
	    !offload_load(link->daemon->dataplane, link->index, &rules->published))
		log_warning("link %s: crypto device %s has no room for some keys, so the CPU takes "
			    "their frames",
			    config->name, config->offload_device);
	if (link->rules)
		secy_inherit_counts(secy, link_secy(link));
	return rules;
}

void link_commit(struct link *link, const struct link_config *config, struct rules *rules)
{
	struct daemon *daemon = link->daemon;

	if (!link->agreement)
		static_keys_start(link, config);
	dataplane_publish(daemon->dataplane, link->index, &rules->published);
	if (link->rules)
		reclaim_add(&daemon->reclaim, link->rules);
	link->rules = rules;
	link->config = config;
}

bool link_republish(struct link *link)
{
	struct fault fault;
	struct rules *rules = link_prepare(link, link->config, &fault);

	if (rules)
		link_commit(link, link->config, rules);
	else
		log_error("%s", fault.text);
	return rules != NULL;
}

struct link *daemon_find_link(struct daemon *daemon, const char *name)
{
	for (size_t i = 0; i < daemon->link_count; i++)
		if (strcmp(daemon->links[i].config->name, name) == 0)
			return &daemon->links[i];
	return NULL;
}
