#include "src/control/reload.h"

#include <stdlib.h>

#include "src/common/exit_status.h"
#include "src/common/log.h"
#include "src/config/changes.h"
#include "src/control/privilege.h"
#include "src/journal/journal.h"
#include "src/link/agreement.h"
#include "src/link/static_keys.h"
#include "src/link/supervise.h"

struct change {
	const struct link_config *config;
	struct policy *policy;
};

static bool prepare(struct daemon *daemon, const struct config *config, struct change *changes,
		    struct fault *fault)
{
	for (size_t i = 0; i < daemon->link_count; i++) {
		struct link *link = &daemon->links[i];

		changes[i].config = config_find_link(config, link->config->name);
		changes[i].policy = link_prepare(link, changes[i].config, fault);
		if (!changes[i].policy)
			return false;
	}
	return true;
}

/* A new transmit key cannot send before it has a lease. Nothing else here needs the disk. */
static bool await_leases(struct daemon *daemon, struct fault *fault)
{
	struct fault reason;

	return !daemon->journal || journal_await_leases(daemon->journal, &reason) ||
	       fault_set(fault, "%s%s", reason.text,
			 daemon->links[0].policy
				 ? ". A new transmit key needs the journal; to end removed keys "
				   "regardless, run macsecctl reload --now"
				 : "");
}

static void commit(struct link *link, const struct change *change, bool now)
{
	bool running = link->policy != NULL;
	uint32_t usable_mtu = running ? link_usable_mtu(link) : UINT32_MAX;
	const char *exposure = config_exposure(&change->config->secy);

	link_commit(link, change->config, change->policy);
	if (running && link->agreement)
		agreement_reconfigure(link->agreement);
	if (now && link->agreement)
		agreement_end_grace(link->agreement);
	if (exposure)
		log_warning("link %s is unprotected: %s", link->config->name, exposure);
	for (size_t i = 0; i < link->config->bypass_count; i++)
		log_info("link %s: EtherType 0x%04x bypasses it, in the clear and unverified",
			 link->config->name, link->config->bypass[i]);
	if (link_usable_mtu(link) != usable_mtu)
		supervise_mtu(link);
	supervise_link(link);
}

bool reload_apply(struct daemon *daemon, const struct config *config, bool now, struct fault *fault)
{
	struct change *changes = calloc(daemon->link_count, sizeof(*changes));

	if (!changes)
		return fault_set(fault, "out of memory");

	bool prepared =
		prepare(daemon, config, changes, fault) && (now || await_leases(daemon, fault));

	for (size_t i = 0; i < daemon->link_count; i++) {
		if (prepared)
			commit(&daemon->links[i], &changes[i], now);
		else
			policy_free(changes[i].policy);
	}
	free(changes);
	return prepared;
}

int reload_file(struct daemon *daemon, const struct request *request, FILE *report)
{
	struct fault fault;

	privilege_to_read(true);
	struct config *config = config_load(daemon->config_path, report);

	privilege_to_read(false);
	if (!config || config_needs_restart(daemon->config, config, report)) {
		config_free(config);
		return EXIT_USAGE;
	}
	if (!static_keys_admit(daemon, config, &fault) ||
	    !reload_apply(daemon, config, request->now, &fault)) {
		fprintf(report, "%s\n", fault.text);
		config_free(config);
		return EXIT_FAILURE;
	}

	size_t changes = audit_changes(request->who, daemon->config, config);

	audit(request->who, "reloaded %s%s, with %zu change%s", daemon->config_path,
	      request->now ? " and ended removed keys at once" : "", changes,
	      changes == 1 ? "" : "s");
	config_free(daemon->config);
	daemon->config = config;
	return EXIT_SUCCESS;
}
