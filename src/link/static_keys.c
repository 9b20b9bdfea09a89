#include "src/link/static_keys.h"

#include <sodium.h>

#include "src/journal/journal.h"

static struct static_sa sa_at(const struct link_config *link, const struct sc_config *sc, size_t i)
{
	struct static_sa sa = static_sa_of(link->secy.suite, sc->sci, &sc->sas[i]);

	sa.only_peer = sc != &link->tx && link->rx_count == 1;
	return sa;
}

static bool admit_sc(struct daemon *daemon, const struct link_config *link,
		     const struct sc_config *sc, struct fault *fault)
{
	struct fault reason;

	if (sc->sa_count > 0 && !daemon->journal) {
		daemon->journal =
			journal_open(daemon->config->state_dir, !daemon->files_only, fault);
		if (!daemon->journal)
			return false;
	}
	for (size_t i = 0; i < sc->sa_count; i++) {
		struct static_sa sa = sa_at(link, sc, i);

		if (!journal_admits(daemon->journal, &sa, &reason))
			return fault_set(fault, "link %s, SC %s, AN %u: %s", link->name,
					 sci_text(sc->sci).text, sc->sas[i].an, reason.text);
	}
	return true;
}

bool static_keys_admit(struct daemon *daemon, const struct config *config, struct fault *fault)
{
	for (size_t i = 0; i < config->link_count; i++) {
		const struct link_config *link = &config->links[i];

		if (!admit_sc(daemon, link, &link->tx, fault))
			return false;
		for (size_t j = 0; j < link->rx_count; j++)
			if (!admit_sc(daemon, link, &link->rx[j], fault))
				return false;
	}
	return true;
}

static bool install_tx(struct journal *journal, const struct link_config *config,
		       struct macsec_secy *secy, struct fault *fault)
{
	for (size_t i = 0; i < config->tx.sa_count; i++) {
		struct static_sa sa = sa_at(config, &config->tx, i);
		struct tx_state *state = journal_tx_state(journal, &sa, fault);
		bool attached = state && secy_attach_tx_sa(secy, &config->tx.sas[i], state) == 0;

		tx_state_release(state);
		if (!attached)
			return false;
	}
	return true;
}

static bool install_rx(struct journal *journal, const struct link_config *config,
		       const struct sc_config *sc, struct macsec_secy *secy, struct fault *fault)
{
	for (size_t i = 0; i < sc->sa_count; i++) {
		struct static_sa sa = sa_at(config, sc, i);
		struct rx_state *state = journal_rx_state(journal, &sa, fault);
		bool attached = state && secy_attach_rx_sa(secy, sc->sci, &sc->sas[i], state) == 0;

		rx_state_release(state);
		if (!attached)
			return false;
	}
	return secy_add_channel(secy, sc->sci) != NULL;
}

/* The AN that @p config has for the key that the link is sending with, or -1. */
static int an_of_current_key(const struct link *link, const struct link_config *config)
{
	const struct sa *sa = secy_encoding_sa(link_secy(link));
	const struct macsec_sa_params *current =
		sa ? static_keys_find(&link->config->tx, sa->an) : NULL;

	for (size_t i = 0; current && i < config->tx.sa_count; i++)
		if (sodium_memcmp(config->tx.sas[i].key, current->key, sizeof(current->key)) == 0)
			return (int)config->tx.sas[i].an;
	return -1;
}

/* The AN of the key that an earlier run used last, or -1. */
static int an_in_journal(struct journal *journal, const struct link_config *config)
{
	uint64_t latest = 0;
	int an = -1;

	for (size_t i = 0; i < config->tx.sa_count; i++) {
		struct static_sa sa = sa_at(config, &config->tx, i);
		uint64_t used = journal_last_in_use(journal, &sa);

		if (used > latest) {
			latest = used;
			an = (int)config->tx.sas[i].an;
		}
	}
	return an;
}

/* A reload obeys encoding_an only if that was edited, so that it does not undo a rekey. */
static int choose_encoding_an(const struct link *link, const struct link_config *config)
{
	if (!link->policy && config->encoding_an < 0)
		return an_in_journal(link->daemon->journal, config);
	if (!link->policy ||
	    (config->encoding_an >= 0 && config->encoding_an != link->config->encoding_an))
		return config->encoding_an;

	int current = an_of_current_key(link, config);

	return current >= 0 ? current : config->encoding_an;
}

bool static_keys_install(struct link *link, const struct link_config *config,
			 struct macsec_secy *secy, struct fault *fault)
{
	struct journal *journal = link->daemon->journal;

	if (!install_tx(journal, config, secy, fault))
		return false;
	for (size_t i = 0; i < config->rx_count; i++)
		if (!install_rx(journal, config, &config->rx[i], secy, fault))
			return false;

	int an = choose_encoding_an(link, config);

	if (an >= 0)
		macsec_secy_use_tx_sa(secy, an);
	return true;
}

static void for_each_rx_sa(struct journal *journal, const struct link_config *config,
			   void (*tell)(struct journal *, const struct static_sa *))
{
	for (const struct sc_config *sc = config->rx; sc < config->rx + config->rx_count; sc++) {
		for (size_t i = 0; i < sc->sa_count; i++) {
			struct static_sa sa = sa_at(config, sc, i);

			tell(journal, &sa);
		}
	}
}

void static_keys_start(struct link *link, const struct link_config *config)
{
	for (size_t i = 0; i < config->tx.sa_count; i++) {
		struct static_sa sa = sa_at(config, &config->tx, i);

		journal_start_tx(link->daemon->journal, &sa);
	}
	for_each_rx_sa(link->daemon->journal, config, journal_start_rx);
}

const struct macsec_sa_params *static_keys_find(const struct sc_config *sc, unsigned int an)
{
	for (size_t i = 0; i < sc->sa_count; i++)
		if (sc->sas[i].an == an)
			return &sc->sas[i];
	return NULL;
}

static const struct sa *next_tx_sa(const struct macsec_secy *secy)
{
	const struct sa *current = secy_encoding_sa(secy);

	for (unsigned int step = 1; current && step < secy->tx_count; step++) {
		const struct sa *sa =
			&secy->tx_sas[(current - secy->tx_sas + step) % secy->tx_count];

		if (!tx_state_exhausted(sa->tx))
			return sa;
	}
	return NULL;
}

bool static_keys_rekey(struct link *link, struct fault *fault)
{
	const struct sa *next = next_tx_sa(link_secy(link));

	if (!next)
		return fault_set(fault,
				 "link %s has no other transmit SA with PNs left: add a "
				 "[[link.tx.sa]] here and its [[link.rx.sa]] at the peer, and "
				 "reload both",
				 link->config->name);

	struct policy *policy = link_prepare(link, link->config, fault);

	if (!policy)
		return false;
	macsec_secy_use_tx_sa(policy->published.secy, next->an);
	link_commit(link, link->config, policy);
	return true;
}

bool static_keys_reset_rx(struct link *link, struct fault *fault)
{
	const struct link_config *config = link->config;

	for_each_rx_sa(link->daemon->journal, config, journal_reset_rx);

	struct policy *policy = link_prepare(link, config, fault);

	if (policy)
		link_commit(link, config, policy);
	return policy != NULL;
}
