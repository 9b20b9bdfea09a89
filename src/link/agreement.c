#include "src/link/agreement.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include <openssl/rand.h>

#include "ciphers/secret.h"
#include "src/common/clock.h"
#include "src/common/log.h"
#include "src/link/agreement_log.h"
#include "src/link/callers.h"
#include "src/link/link.h"

enum {
	/* So that a flood on one link cannot keep the supervisor from the others. */
	MKPDUS_PER_POLL = 1024,
	LEAST_WAITING_MKPDUS = 15,
};

/** The PNs of the SAK with this serial. They last exactly as long as it does. */
struct sak_states {
	uint64_t serial;
	struct tx_state *tx;
	struct rx_state *rx[MKA_MAX_PEERS]; /**< By sender. */
};

struct agreement {
	struct key_source source;
	struct mka *mka;
	struct mka_settings settings; /**< As mka has them. */
	bool configured;              /**< Whether mka follows the link's setup. */
	uint64_t generation;          /**< Of the SAs that the workers have. */
	uint64_t rekey_deadline_ms;
	struct sak_states states[MACSEC_AN_COUNT];
	struct agreement_logged logged;
	struct callers callers;
};

static bool fill_randomly(void *context, uint8_t *bytes, size_t count)
{
	const struct agreement *agreement = context;

	if (RAND_priv_bytes(bytes, (int)count) == 1)
		return true;
	log_error("link %s: OpenSSL gives no random numbers, so no key can be agreed",
		  link_name(agreement->source.link));
	return false;
}

static bool send_mkpdu(void *context, const uint8_t *frame, size_t length)
{
	struct agreement *agreement = context;
	const struct link *link = agreement->source.link;

	if (waits_to_be_called(&link->setup.config->secure))
		return callers_answer(&agreement->callers, link->handle, frame, length);
	return dataplane_send_mkpdu(link->handle, frame, length, NULL);
}

static enum mka_confidentiality confidentiality_of(const struct macsec_settings *secy)
{
	if (!secy->encrypt)
		return MKA_INTEGRITY_ONLY;
	if (secy->offset == 0)
		return MKA_OFFSET_0;
	return secy->offset == 30 ? MKA_OFFSET_30 : MKA_OFFSET_50;
}

static struct mka_settings settings_of(const struct link_setup *setup)
{
	const struct link_config *config = setup->config;
	const struct port_status port = link_port_status(setup->secure_port);
	struct mka_settings settings = {
		.suite = config->secy.suite,
		.final_pn = suite_final_pn(config->secy.suite),
		.confidentiality = confidentiality_of(&config->secy),
		.sci = link_sci(setup),
		.ethertype = config->mka->eapol_ethertype,
		.priority = config->mka->priority,
		.delay_protect = config->mka->delay_protect,
		.rekey_after_ms = config->mka->rekey_after * UINT64_C(1000),
	};

	memcpy(settings.source, port.address, sizeof(settings.source));
	memcpy(settings.destination, config->mka->eapol_address, sizeof(settings.destination));
	return settings;
}

static void copy_cak(struct mka_cak *to, const struct cak_config *from)
{
	*to = (struct mka_cak){
		.ckn.length = from->ckn_bytes,
		.key.length = from->cak_bytes,
		.start = from->start,
		.end = from->end,
		.fallback = from->fallback,
	};
	memcpy(to->ckn.bytes, from->ckn, from->ckn_bytes);
	memcpy(to->key.bytes, from->cak, from->cak_bytes);
}

static bool configure(struct agreement *agreement, const struct link_setup *setup)
{
	const struct mka_config *config = setup->config->mka;
	struct mka_settings settings = settings_of(setup);
	struct mka_cak *caks = secret_alloc(config->key_count * sizeof(*caks));

	for (size_t i = 0; caks && i < config->key_count; i++)
		copy_cak(&caks[i], &config->keys[i]);
	agreement->configured =
		caks && mka_configure(agreement->mka, &settings, caks, config->key_count);
	if (agreement->configured)
		agreement->settings = settings;
	secret_free(caks);
	return agreement->configured;
}

static void release_states(struct sak_states *states)
{
	tx_state_release(states->tx);
	for (size_t i = 0; i < MKA_MAX_PEERS; i++)
		rx_state_release(states->rx[i]);
	*states = (struct sak_states){0};
}

static void destroy(struct key_source *source)
{
	struct agreement *agreement = (struct agreement *)source;

	for (unsigned int an = 0; an < MACSEC_AN_COUNT; an++)
		release_states(&agreement->states[an]);
	mka_destroy(agreement->mka);
	free(agreement);
}

static struct key_source *create(struct link *link, const struct link_setup *setup)
{
	struct agreement *agreement = calloc(1, sizeof(*agreement));

	if (!agreement)
		return NULL;
	agreement->mka = mka_create(fill_randomly, send_mkpdu, agreement);
	agreement->source = (struct key_source){&agreed_key_source, link, agreement->mka};
	if (!agreement->mka || !configure(agreement, setup) ||
	    !dataplane_reserve_mkpdus(link->handle, LEAST_WAITING_MKPDUS)) {
		destroy(&agreement->source);
		return NULL;
	}
	mka_advance(agreement->mka, clock_ms(), time(NULL));
	return &agreement->source;
}

static bool attach_tx(struct macsec_secy *secy, struct macsec_sa_params *params,
		      struct tx_state **state)
{
	if (!*state)
		*state = tx_state_create(0);
	if (!*state)
		return false;
	/* No SAK outlives the process, so none is journalled. */
	tx_state_lease(*state, UINT64_MAX);
	return secy_attach_tx_sa(secy, params, *state) == 0;
}

static void set_floor(struct rx_state *state, const struct mka_sender *sender)
{
	rx_state_set_floor(state, sender->late ? UINT64_MAX : MAX(sender->lowest_pn, 1) - 1);
}

static bool attach_rx(struct macsec_secy *secy, const struct mka_sender *sender,
		      struct macsec_sa_params *params, struct rx_state **state)
{
	if (!*state)
		*state = rx_state_create(0);
	if (!*state)
		return false;
	set_floor(*state, sender);
	return secy_attach_rx_sa(secy, sender->sci, params, *state) == 0;
}

static bool attach_sak(struct agreement *agreement, struct macsec_secy *secy,
		       const struct mka_sak *sak)
{
	struct sak_states *states = &agreement->states[sak->an];
	struct macsec_sa_params params = {.an = sak->an, .ssci = sak->ssci, .pn = 1};
	bool attached = true;

	states->serial = sak->serial;
	memcpy(params.key, sak->key.bytes, sak->key.length);
	memcpy(params.salt, sak->salt, sizeof(params.salt));
	if (sak == mka_transmit_sak(agreement->mka))
		attached = attach_tx(secy, &params, &states->tx);
	for (size_t i = 0; attached && i < sak->sender_count; i++) {
		const struct mka_sender *sender = &sak->senders[i];

		params.ssci = sender->ssci;
		attached = !sender->sci_known || attach_rx(secy, sender, &params, &states->rx[i]);
	}
	explicit_bzero(&params, sizeof(params));
	return attached;
}

static bool install(struct key_source *source, const struct link_setup *setup,
		    struct link_policy *policy, struct fault *fault)
{
	struct agreement *agreement = (struct agreement *)source;
	const struct macsec_settings *settings = secy_settings(policy->secy);

	(void)fault;
	policy->eapol_ethertype = setup->config->mka->eapol_ethertype;
	/* In a reload the SecY has the next settings, and a SAK agreed under others is no use. */
	if (settings->suite != agreement->settings.suite ||
	    settings->sci != agreement->settings.sci ||
	    confidentiality_of(settings) != agreement->settings.confidentiality)
		return true;
	for (unsigned int an = 0; an < MACSEC_AN_COUNT; an++) {
		const struct mka_sak *sak = mka_sak(agreement->mka, an);

		if (!sak || sak->serial != agreement->states[an].serial)
			release_states(&agreement->states[an]);
		if (sak && !attach_sak(agreement, policy->secy, sak))
			return false;
	}
	return true;
}

/* A port's address, and with it a default SCI, may change under a running daemon. */
static void follow_configuration(struct agreement *agreement)
{
	const struct link *link = agreement->source.link;
	const struct port_status port = link_port_status(link->setup.secure_port);

	if (agreement->configured &&
	    memcmp(agreement->settings.source, port.address, sizeof(port.address)) == 0)
		return;
	if (!configure(agreement, &link->setup))
		log_error("link %s: out of memory: key agreement keeps its former settings for now",
			  link_name(link));
}

static void note_pns(struct agreement *agreement)
{
	for (unsigned int an = 0; an < MACSEC_AN_COUNT; an++) {
		const struct sak_states *states = &agreement->states[an];

		/* A SAK whose nonces another box uses is replaced as if it were used up. */
		if (states->tx)
			mka_note_pn(agreement->mka, states->serial,
				    tx_state_is_shared(states->tx) ? agreement->settings.final_pn
								   : tx_state_last_pn(states->tx));
	}
}

static void receive_mkpdus(struct agreement *agreement)
{
	const struct link *link = agreement->source.link;
	const struct attachment_config *secure = &link->setup.config->secure;
	uint8_t frame[DATAPLANE_MAX_MKPDU_BYTES];
	struct udp_route sender;

	for (int count = 0; count < MKPDUS_PER_POLL; count++) {
		size_t length = dataplane_take_mkpdu(link->handle, frame, &sender);

		if (length == 0)
			break;

		const struct mka_heard heard =
			mka_receive(agreement->mka, clock_ms(), frame, length);

		/* One that has waited through a reload may have come by another kind of port. */
		if (waits_to_be_called(secure) && sender.peer.family == secure->tunnel)
			callers_hear(&agreement->callers, link->handle, &heard, &sender, length);
	}
}

/*
 * Every member may speak under every CAK at the same moment, and again before we have read that.
 * One more member than we know of leaves room for a newcomer. Short of memory, MKA just retries.
 */
static void fit_queue(const struct agreement *agreement, const struct mka_status *status)
{
	const struct link *link = agreement->source.link;

	(void)dataplane_reserve_mkpdus(link->handle, 2 * link->setup.config->mka->key_count *
							     (status->live_peers + 1));
}

static bool publish_sas(struct agreement *agreement)
{
	const uint64_t generation = mka_generation(agreement->mka);
	struct fault fault;

	if (agreement->generation == generation)
		return true;
	if (link_republish(agreement->source.link, &fault))
		agreement->generation = generation;
	else
		log_error("%s", fault.text);
	return agreement->generation == generation;
}

static void set_floors(struct agreement *agreement)
{
	for (unsigned int an = 0; an < MACSEC_AN_COUNT; an++) {
		const struct mka_sak *sak = mka_sak(agreement->mka, an);
		const struct sak_states *states = &agreement->states[an];

		for (size_t i = 0; sak && sak->serial == states->serial && i < sak->sender_count;
		     i++)
			if (states->rx[i])
				set_floor(states->rx[i], &sak->senders[i]);
	}
}

/* The order is the one that src/mka/mka.h asks for. */
static void poll_agreement(struct key_source *source)
{
	struct agreement *agreement = (struct agreement *)source;
	struct mka *mka = agreement->mka;

	follow_configuration(agreement);
	receive_mkpdus(agreement);
	note_pns(agreement);
	mka_advance(mka, clock_ms(), time(NULL));

	/* Peers act on what we report, so nothing is reported that is not in force. */
	if (!publish_sas(agreement))
		return;
	set_floors(agreement);
	dataplane_close_at(source->link->handle, mka_transmit_limit_ms(mka),
			   mka_receive_limit_ms(mka));
	mka_transmit(mka);

	agreement_log_changes(mka, link_name(source->link), &agreement->logged);
	fit_queue(agreement, &agreement->logged.status);
}

static void reconfigure(struct key_source *source, bool now)
{
	struct agreement *agreement = (struct agreement *)source;

	agreement->configured = false;
	poll_agreement(source);
	if (now) {
		mka_end_grace(agreement->mka);
		poll_agreement(source);
	}
}

static const char *trouble(const struct key_source *source)
{
	const struct agreement *agreement = (const struct agreement *)source;
	struct mka_status status;

	mka_status(agreement->mka, &status);
	if (status.state == MKA_SECURE && agreement->generation == mka_generation(agreement->mka))
		return NULL;
	return "no key has been agreed";
}

/* A new SAK takes a round trip to each peer. */
static enum rekey_result rekey(struct key_source *source, bool again, struct fault *fault)
{
	struct agreement *agreement = (struct agreement *)source;
	struct fault reason = {"there is no live peer"};

	if (!again) {
		if (!mka_rekey(agreement->mka)) {
			agreement_reason(agreement->mka, &reason);
			fault_set(fault, "link %s has no key to replace: %s",
				  link_name(source->link), reason.text);
			return REKEY_FAILED;
		}
		agreement->rekey_deadline_ms = clock_ms() + MKA_REKEY_PATIENCE_MS;
		poll_agreement(source);
	}
	if (!mka_rekey_pending(agreement->mka) && !trouble(source))
		return REKEY_DONE;
	if (clock_ms() < agreement->rekey_deadline_ms)
		return REKEY_PENDING;
	fault_set(fault,
		  "link %s: no new key was agreed within %d s; the request stands, and "
		  "`macsecctl show` tells how the peers fare",
		  link_name(source->link), MKA_REKEY_PATIENCE_MS / 1000);
	return REKEY_FAILED;
}

static bool reset_rx(struct key_source *source, struct fault *fault)
{
	return fault_set(
		fault,
		"link %s uses key agreement, which gives a restarted peer a new key: there "
		"is nothing to reset",
		link_name(source->link));
}

const struct key_source_type agreed_key_source = {
	.create = create,
	.destroy = destroy,
	.install = install,
	.reconfigure = reconfigure,
	.poll = poll_agreement,
	.trouble = trouble,
	.rekey = rekey,
	.reset_rx = reset_rx,
	.advice.unknown_sci = "no key has been agreed with it",
	.advice.unknown_an = "its key has been retired, or is yet to be agreed",
	.advice.replayed = "they are dropped, as are those that delay protection finds too old, "
			   "and `macsecctl rekey` agrees a new key",
	.advice.key_shared = "look for a clone of this gateway, or a peer that numbers SSCIs "
			     "otherwise",
};
