#include "src/control/reload.h"

#include <stdlib.h>

#include "src/common/exit_status.h"
#include "src/common/fingerprint.h"
#include "src/common/log.h"
#include "src/control/agreement.h"
#include "src/control/static_keys.h"
#include "src/control/supervise.h"
#include "src/journal/journal.h"

struct change {
	const struct link_config *config;
	struct rules *rules;
};

static bool prepare(struct daemon *daemon, const struct config *config, struct change *changes,
		    struct fault *fault)
{
	for (size_t i = 0; i < daemon->link_count; i++) {
		struct link *link = &daemon->links[i];

		changes[i].config = config_find_link(config, link->config->name);
		changes[i].rules = link_prepare(link, changes[i].config, fault);
		if (!changes[i].rules)
			return false;
	}
	return !daemon->journal || journal_await_leases(daemon->journal, fault);
}

static bool has_tx_sa(const struct macsec_secy *secy, const struct sa *sa)
{
	for (unsigned int i = 0; i < secy->tx_count; i++)
		if (secy->tx_sas[i].tx == sa->tx && secy->tx_sas[i].an == sa->an)
			return true;
	return false;
}

static void log_sa(const struct link_config *config, const char *verb, const char *direction,
		   const struct sc_config *sc, const struct macsec_sa_params *params)
{
	log_info("link %s: %s %s SA %u of %s, key fingerprint %s", config->name, verb, direction,
		 params->an, sci_text(sc->sci).text,
		 fingerprint_text(params->key, config->secy.suite->key_bytes).text);
}

/* Logs the SAs that @p config gave to @p secy, and that @p other lacks. */
static void log_sas_only_in(const struct link_config *config, const struct macsec_secy *secy,
			    const struct macsec_secy *other, const char *verb)
{
	for (size_t i = 0; i < config->tx.sa_count; i++)
		if (!has_tx_sa(other, &secy->tx_sas[i]))
			log_sa(config, verb, "transmit", &config->tx, &config->tx.sas[i]);
	for (const struct sc_config *sc = config->rx; sc < config->rx + config->rx_count; sc++) {
		for (size_t i = 0; i < sc->sa_count; i++) {
			const struct sa *twin = secy_find_rx_sa(other, sc->sci, sc->sas[i].an);

			if (!twin || twin->rx != secy_find_rx_sa(secy, sc->sci, sc->sas[i].an)->rx)
				log_sa(config, verb, "receive", sc, &sc->sas[i]);
		}
	}
}

static void commit(struct link *link, const struct change *change)
{
	const struct macsec_secy *next = change->rules->published.secy;
	bool running = link->rules != NULL;
	uint32_t usable_mtu = running ? link_usable_mtu(link) : UINT32_MAX;

	if (running) {
		log_sas_only_in(link->config, link_secy(link), next, "removed");
		log_sas_only_in(change->config, next, link_secy(link), "added");
	}
	link_commit(link, change->config, change->rules);
	if (running && link->agreement)
		agreement_reconfigure(link->agreement);
	if (link_usable_mtu(link) != usable_mtu)
		supervise_mtu(link);
	supervise_link(link);
}

bool reload_apply(struct daemon *daemon, const struct config *config, struct fault *fault)
{
	struct change *changes = calloc(daemon->link_count, sizeof(*changes));

	if (!changes)
		return fault_set(fault, "out of memory");

	bool prepared = prepare(daemon, config, changes, fault);

	for (size_t i = 0; i < daemon->link_count; i++) {
		if (prepared)
			commit(&daemon->links[i], &changes[i]);
		else
			rules_free(changes[i].rules);
	}
	free(changes);
	return prepared;
}

int reload_file(struct daemon *daemon, FILE *report)
{
	struct config *config = config_load(daemon->config_path, report);
	struct fault fault;

	if (!config || config_needs_restart(daemon->config, config, report)) {
		config_free(config);
		return EXIT_USAGE;
	}
	if (!static_keys_admit(daemon, config, &fault) || !reload_apply(daemon, config, &fault)) {
		fprintf(report, "%s\n", fault.text);
		config_free(config);
		return EXIT_FAILURE;
	}
	config_free(daemon->config);
	daemon->config = config;
	return EXIT_SUCCESS;
}
