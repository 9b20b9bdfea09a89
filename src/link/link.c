#include "src/link/link.h"

#include <errno.h>
#include <stdlib.h>

#include "src/common/log.h"
#include "src/dataplane/classify.h"
#include "src/dataplane/offload.h"
#include "src/link/agreement.h"
#include "src/link/static_keys.h"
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

static struct policy *create_policy(const struct link *link, const struct link_config *config)
{
	struct macsec_settings settings = config->secy;
	struct policy *policy = calloc(1, sizeof(*policy));

	if (!policy)
		return NULL;
	settings.sci = link_sci(link, config);
	/* An unprotected frame may start with a tag, for which the port allows more. */
	settings.max_frame_bytes = settings.protect ? link_max_frame_bytes(link) : UINT32_MAX;
	policy->published.secy = macsec_secy_create(&settings);
	policy->published.eapol_ethertype = config->mka ? config->mka->eapol_ethertype : 0;
	policy->published.bypass_count = config->bypass_count;
	memcpy(policy->published.bypass, config->bypass, sizeof(config->bypass));
	if (!policy->published.secy) {
		free(policy);
		return NULL;
	}
	return policy;
}

struct policy *link_prepare(struct link *link, const struct link_config *config,
			    struct fault *fault)
{
	struct policy *policy = create_policy(link, config);

	if (!policy) {
		fault_set(fault, "link %s: cannot create its SecY: %s", config->name,
			  strerror(errno));
		return NULL;
	}

	struct macsec_secy *secy = policy->published.secy;

	secy->copies_keys = config->offload_device != NULL;
	fault_set(fault, "link %s: out of memory for its keys", config->name);
	if (link->agreement ? !agreement_install(link->agreement, secy)
			    : !static_keys_install(link, config, secy, fault)) {
		policy_free(policy);
		return NULL;
	}
	if (config->offload_device &&
	    !offload_load(link->daemon->dataplane, link->index, &policy->published))
		log_warning("link %s: crypto device %s has no room for some keys, so the CPU takes "
			    "their frames",
			    config->name, config->offload_device);
	if (link->policy)
		secy_inherit_counts(secy, link_secy(link));
	return policy;
}

void link_commit(struct link *link, const struct link_config *config, struct policy *policy)
{
	struct daemon *daemon = link->daemon;

	if (!link->agreement)
		static_keys_start(link, config);
	dataplane_publish(daemon->dataplane, link->index, &policy->published);
	if (link->policy)
		reclaim_add(&daemon->reclaim, link->policy);
	link->policy = policy;
	link->config = config;
}

bool link_republish(struct link *link)
{
	struct fault fault;
	struct policy *policy = link_prepare(link, link->config, &fault);

	if (policy)
		link_commit(link, link->config, policy);
	else
		log_error("%s", fault.text);
	return policy != NULL;
}

struct link *daemon_find_link(struct daemon *daemon, const char *name)
{
	for (size_t i = 0; i < daemon->link_count; i++)
		if (strcmp(daemon->links[i].config->name, name) == 0)
			return &daemon->links[i];
	return NULL;
}
