#include "src/link/static_keys.h"

#include <stdlib.h>

#include <sodium.h>

#include "src/common/clock.h"
#include "src/common/key_traces.h"
#include "src/common/log.h"
#include "src/journal/journal.h"

enum {
	/* As often as key agreement says hello, and so well inside any NAT's time limit. */
	KEEPALIVE_MS = 2000
};

struct static_keys {
	struct key_source source;
	int wanted_an;                 /* While a rekey builds its SecY; otherwise -1. */
	struct tx_state *sending_with; /* As last logged and journalled. */
	uint64_t sent_pn;              /* As last seen to move, */
	uint64_t keepalive_ms;         /* and when one is due if it stays. */
};

static struct journal *journal_of(const struct key_source *source)
{
	return source->link->services->journal;
}

static struct static_sa sa_at(const struct link_config *link, const struct sc_config *sc, size_t i)
{
	struct static_sa sa = static_sa_of(link->secy.suite, sc->sci, &sc->sas[i]);

	sa.only_peer = sc != &link->tx && link->rx_count == 1;
	return sa;
}

static bool has_static_key(const struct link_config *link)
{
	for (size_t i = 0; i < link->rx_count; i++)
		if (link->rx[i].sa_count > 0)
			return true;
	return link->tx.sa_count > 0;
}

bool static_keys_open_journal(struct link_services *services, const struct config *config,
			      struct fault *fault)
{
	for (size_t i = 0; !services->journal && i < config->link_count; i++) {
		if (!has_static_key(&config->links[i]))
			continue;
		key_traces_wipe(); /* Or the journal's thread would keep our registers for good. */
		services->journal =
			journal_open(config->state_dir, !config_inputs_are_files(config), fault);
		return services->journal != NULL;
	}
	return true;
}

static bool admit_sc(struct journal *journal, const struct link_config *link,
		     const struct sc_config *sc, struct fault *fault)
{
	struct fault reason;

	for (size_t i = 0; i < sc->sa_count; i++) {
		struct static_sa sa = sa_at(link, sc, i);

		if (!journal_admits(journal, &sa, &reason))
			return fault_set(fault, "link %s, SC %s, AN %u: %s", link->name,
					 sci_text(sc->sci).text, sc->sas[i].an, reason.text);
	}
	return true;
}

bool static_keys_admit(const struct link_services *services, const struct config *config,
		       struct fault *fault)
{
	struct journal *journal = services->journal;

	for (size_t i = 0; journal && i < config->link_count; i++) {
		const struct link_config *link = &config->links[i];

		if (!admit_sc(journal, link, &link->tx, fault))
			return false;
		for (size_t j = 0; j < link->rx_count; j++)
			if (!admit_sc(journal, link, &link->rx[j], fault))
				return false;
	}
	return true;
}

const struct macsec_sa_params *static_keys_find(const struct sc_config *sc, unsigned int an)
{
	for (size_t i = 0; i < sc->sa_count; i++)
		if (sc->sas[i].an == an)
			return &sc->sas[i];
	return NULL;
}

static struct key_source *create(struct link *link, const struct link_setup *setup)
{
	struct static_keys *keys = malloc(sizeof(*keys));

	(void)setup;
	if (!keys)
		return NULL;
	*keys = (struct static_keys){{&static_key_source, .link = link}, .wanted_an = -1};
	return &keys->source;
}

static void destroy(struct key_source *source)
{
	tx_state_release(((struct static_keys *)source)->sending_with);
	free(source);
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
	return secy_add_rx_sc(secy, sc->sci);
}

/* The AN that @p config has for the key that the link is sending with, or -1. */
static int an_of_current_key(const struct link *link, const struct link_config *config)
{
	const struct tx_sa_view sa = secy_active_tx_sa(link_secy(link));
	const struct macsec_sa_params *current =
		sa.state ? static_keys_find(&link->setup.config->tx, sa.an) : NULL;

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
static int choose_encoding_an(const struct static_keys *keys, const struct link_config *config)
{
	const struct link *link = keys->source.link;

	if (keys->wanted_an >= 0)
		return keys->wanted_an;
	if (link->setup.keys != &keys->source)
		return config->encoding_an >= 0 ? config->encoding_an
						: an_in_journal(journal_of(&keys->source), config);
	if (config->encoding_an >= 0 && config->encoding_an != link->setup.config->encoding_an)
		return config->encoding_an;

	int current = an_of_current_key(link, config);

	return current >= 0 ? current : config->encoding_an;
}

static bool install(struct key_source *source, const struct link_setup *setup,
		    struct link_policy *policy, struct fault *fault)
{
	const struct link_config *config = setup->config;

	if (!install_tx(journal_of(source), config, policy->secy, fault))
		return false;
	for (size_t i = 0; i < config->rx_count; i++)
		if (!install_rx(journal_of(source), config, &config->rx[i], policy->secy, fault))
			return false;

	int an = choose_encoding_an((struct static_keys *)source, config);

	if (an >= 0)
		macsec_secy_use_tx_sa(policy->secy, an);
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

/* Puts each `pn` and each key's direction into force. */
static void start(struct key_source *source, const struct link_setup *setup)
{
	const struct link_config *config = setup->config;

	for (size_t i = 0; i < config->tx.sa_count; i++) {
		struct static_sa sa = sa_at(config, &config->tx, i);

		journal_start_tx(journal_of(source), &sa);
	}
	for_each_rx_sa(journal_of(source), config, journal_start_rx);
}

/* Workers move to the next SA by themselves, and the next start must go on with that one. */
static void note_transmit_key(struct key_source *source)
{
	struct static_keys *keys = (struct static_keys *)source;
	const struct link_config *config = source->link->setup.config;
	const struct tx_sa_view sa = secy_active_tx_sa(link_secy(source->link));

	if (sa.state == keys->sending_with)
		return;
	if (sa.state) {
		const struct static_sa in_use = static_sa_of(config->secy.suite, config->tx.sci,
							     static_keys_find(&config->tx, sa.an));

		journal_note_in_use(journal_of(source), &in_use, keys->sending_with);
		log_info("link %s: transmitting with AN %u, key fingerprint %s, from PN %s",
			 config->name, sa.an, fingerprint_digits(&in_use.id.key).text,
			 next_pn_text(sa.last_pn).text);
	}
	tx_state_release(keys->sending_with);
	keys->sending_with = sa.state ? tx_state_hold(sa.state) : NULL;
}

/* A link that calls its peer keeps a NAT's mapping alive, and tells the peer when that changes. */
static void keep_alive(struct static_keys *keys)
{
	const struct link *link = keys->source.link;

	if (!link->setup.config->secure.remote.family || !link->setup.config->secy.protect ||
	    !keys->sending_with)
		return;

	const uint64_t sent_pn = tx_state_sent_pn(keys->sending_with), now_ms = clock_ms();
	const bool has_sent = keys->keepalive_ms != 0 && sent_pn != keys->sent_pn;

	if (!has_sent && now_ms < keys->keepalive_ms)
		return;
	if (!has_sent)
		dataplane_keep_alive(link->handle);
	keys->sent_pn = sent_pn;
	keys->keepalive_ms = now_ms + KEEPALIVE_MS;
}

static void poll_keys(struct key_source *source)
{
	const struct link_config *config = source->link->setup.config;

	note_transmit_key(source);
	keep_alive((struct static_keys *)source);
	/* A peer that encapsulates is macsecd, and so is never silent. Linux may be, for days. */
	if (waits_to_be_called(&config->secure) && config->carrier.encapsulate)
		dataplane_forget_silent_remote(source->link->handle);
}

static const char *trouble(const struct key_source *source)
{
	const struct macsec_secy *secy = link_secy(source->link);
	const struct tx_sc_view tx = secy_tx_sc(secy);
	bool shared = false;
	struct fault fault;

	if (tx.sa_count == 0)
		return secy_rx_sc_count(secy) > 0 ? NULL : "it has no SA";
	for (const struct tx_sa_view *sa = tx.sas; sa < tx.sas + tx.sa_count; sa++) {
		if (sa->active)
			return sa->leased || journal_healthy(journal_of(source), &fault)
				       ? NULL
				       : "the journal cannot record more PNs";
		shared |= sa->shared;
	}
	return shared ? "another box sends with its transmit key; install a new key"
		      : "every transmit SA has used its last PN; install a new key";
}

/* The AN of the SA after the active one that has PNs left, or -1. */
static int next_an(const struct macsec_secy *secy)
{
	const struct tx_sc_view tx = secy_tx_sc(secy);

	for (unsigned int active = 0; active < tx.sa_count; active++) {
		for (unsigned int step = 1; tx.sas[active].active && step < tx.sa_count; step++) {
			const struct tx_sa_view *sa = &tx.sas[(active + step) % tx.sa_count];

			if (sa->pns_left > 0)
				return (int)sa->an;
		}
	}
	return -1;
}

static enum rekey_result rekey(struct key_source *source, bool again, struct fault *fault)
{
	struct static_keys *keys = (struct static_keys *)source;

	if (again) {
		fault_set(fault, "link %s has been given static keys meanwhile",
			  link_name(source->link));
		return REKEY_FAILED;
	}
	keys->wanted_an = next_an(link_secy(source->link));

	bool done = keys->wanted_an >= 0
			    ? link_republish(source->link, fault)
			    : fault_set(fault,
					"link %s has no other transmit SA with PNs left: add a "
					"[[link.tx.sa]] here and its [[link.rx.sa]] at the peer, "
					"and reload both",
					link_name(source->link));

	keys->wanted_an = -1;
	return done ? REKEY_DONE : REKEY_FAILED;
}

/* Each receive SA starts again at its `pn`. */
static bool reset_rx(struct key_source *source, struct fault *fault)
{
	for_each_rx_sa(journal_of(source), source->link->setup.config, journal_reset_rx);
	return link_republish(source->link, fault);
}

const struct key_source_type static_key_source = {
	.create = create,
	.destroy = destroy,
	.install = install,
	.start = start,
	.poll = poll_keys,
	.trouble = trouble,
	.rekey = rekey,
	.reset_rx = reset_rx,
	.advice.unknown_sci = "give it a [[link.rx]], or fix the peer's tx.sci",
	.advice.unknown_an = "add that [[link.rx.sa]] and reload",
	.advice.replayed = "after a restart, install new keys at both ends, since it now repeats "
			   "nonces (`macsecctl reset-rx` accepts it meanwhile)",
	.advice.no_transmit_sa = "unless the link is meant to work one way, add a [[link.tx.sa]]",
};
