#include "src/link/agreement.h"

#include <stdlib.h>
#include <sys/param.h>

#include <openssl/rand.h>

#include "ciphers/secret.h"
#include "src/common/clock.h"
#include "src/common/log.h"
#include "src/link/agreement_report.h"

enum {
	/* So that a flood cannot keep control from its other work. */
	MKPDUS_PER_POLL = 1024
};

/** The PNs of the SAK with this serial. They last exactly as long as it does. */
struct sak_states {
	uint64_t serial;
	struct tx_state *tx;
	struct rx_state *rx[MKA_MAX_PEERS]; /**< By sender. */
};

struct agreement {
	struct link *link;
	struct mka *mka;
	struct mka_settings settings; /**< As mka has them. */
	bool configured;              /**< Whether mka follows link->config. */
	uint64_t generation;          /**< Of the SAs that the workers have. */
	uint64_t rekey_deadline_ms;
	struct sak_states states[MACSEC_AN_COUNT];
	struct agreement_logged logged;
};

static bool fill_randomly(void *context, uint8_t *bytes, size_t count)
{
	const struct agreement *agreement = context;

	if (RAND_priv_bytes(bytes, (int)count) == 1)
		return true;
	log_error("link %s: OpenSSL gives no random numbers, so no key can be agreed",
		  agreement->link->config->name);
	return false;
}

static bool send_mkpdu(void *context, const uint8_t *frame, size_t length)
{
	const struct link *link = ((struct agreement *)context)->link;

	return dataplane_send_mkpdu(link->daemon->dataplane, link->index, frame, length);
}

static enum mka_confidentiality confidentiality_of(const struct macsec_settings *secy)
{
	if (!secy->encrypt)
		return MKA_INTEGRITY_ONLY;
	if (secy->offset == 0)
		return MKA_OFFSET_0;
	return secy->offset == 30 ? MKA_OFFSET_30 : MKA_OFFSET_50;
}

static struct mka_settings settings_of(const struct link *link)
{
	const struct link_config *config = link->config;
	struct mka_settings settings = {
		.suite = config->secy.suite,
		.final_pn = suite_final_pn(config->secy.suite),
		.confidentiality = confidentiality_of(&config->secy),
		.sci = link_sci(link, config),
		.ethertype = config->mka->eapol_ethertype,
		.priority = config->mka->priority,
		.delay_protect = config->mka->delay_protect,
		.rekey_after_ms = config->mka->rekey_after * UINT64_C(1000),
	};

	memcpy(settings.source, link->secure_port->status.address, sizeof(settings.source));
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

static bool configure(struct agreement *agreement)
{
	const struct mka_config *config = agreement->link->config->mka;
	struct mka_settings settings = settings_of(agreement->link);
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

struct agreement *agreement_create(struct link *link, struct fault *fault)
{
	struct agreement *agreement = calloc(1, sizeof(*agreement));

	if (agreement) {
		agreement->link = link;
		agreement->mka = mka_create(fill_randomly, send_mkpdu, agreement);
	}
	if (!agreement || !agreement->mka || !configure(agreement)) {
		agreement_destroy(agreement);
		fault_set(fault, "link %s: out of memory for key agreement", link->config->name);
		return NULL;
	}
	mka_advance(agreement->mka, clock_ms(), time(NULL));
	return agreement;
}

static void release_states(struct sak_states *states)
{
	tx_state_release(states->tx);
	for (size_t i = 0; i < MKA_MAX_PEERS; i++)
		rx_state_release(states->rx[i]);
	*states = (struct sak_states){0};
}

void agreement_destroy(struct agreement *agreement)
{
	if (!agreement)
		return;
	for (unsigned int an = 0; an < MACSEC_AN_COUNT; an++)
		release_states(&agreement->states[an]);
	mka_destroy(agreement->mka);
	free(agreement);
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

bool agreement_install(struct agreement *agreement, struct macsec_secy *secy)
{
	if (secy->settings.suite != agreement->settings.suite ||
	    secy->settings.sci != agreement->settings.sci ||
	    confidentiality_of(&secy->settings) != agreement->settings.confidentiality)
		return true;
	for (unsigned int an = 0; an < MACSEC_AN_COUNT; an++) {
		const struct mka_sak *sak = mka_sak(agreement->mka, an);

		if (!sak || sak->serial != agreement->states[an].serial)
			release_states(&agreement->states[an]);
		if (sak && !attach_sak(agreement, secy, sak))
			return false;
	}
	return true;
}

/* A port's address, and with it a default SCI, may change under a running daemon. */
static void follow_configuration(struct agreement *agreement)
{
	const struct link *link = agreement->link;
	const uint8_t *source = agreement->settings.source;

	if (agreement->configured && memcmp(source, link->secure_port->status.address,
					    sizeof(agreement->settings.source)) == 0)
		return;
	if (!configure(agreement))
		log_error("link %s: out of memory: key agreement keeps its former settings for now",
			  link->config->name);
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

static bool receive_mkpdus(struct agreement *agreement)
{
	const struct link *link = agreement->link;
	uint8_t frame[DATAPLANE_MAX_MKPDU_BYTES];
	int count = 0;

	for (size_t length; count < MKPDUS_PER_POLL; count++) {
		length = dataplane_take_mkpdu(link->daemon->dataplane, link->index, frame);
		if (length == 0)
			break;
		mka_receive(agreement->mka, clock_ms(), frame, length);
	}
	return count > 0;
}

static bool publish_sas(struct agreement *agreement)
{
	uint64_t generation = mka_generation(agreement->mka);

	if (agreement->generation != generation && link_republish(agreement->link))
		agreement->generation = generation;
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

static void decide(struct agreement *agreement)
{
	const struct link *link = agreement->link;

	note_pns(agreement);
	mka_advance(agreement->mka, clock_ms(), time(NULL));

	/* Peers act on what we report, so nothing is reported that is not in force. */
	if (!publish_sas(agreement))
		return;
	set_floors(agreement);
	dataplane_close_at(link->daemon->dataplane, link->index,
			   mka_transmit_limit_ms(agreement->mka),
			   mka_receive_limit_ms(agreement->mka));
	mka_transmit(agreement->mka);
	agreement_log_changes(agreement->mka, link->config->name, &agreement->logged);
}

void agreement_poll(struct agreement *agreement)
{
	follow_configuration(agreement);
	receive_mkpdus(agreement);
	decide(agreement);
}

bool agreement_receive(struct agreement *agreement)
{
	if (!receive_mkpdus(agreement))
		return false;
	decide(agreement);
	return true;
}

void agreement_reconfigure(struct agreement *agreement)
{
	agreement->configured = false;
	agreement_poll(agreement);
}

void agreement_end_grace(struct agreement *agreement)
{
	mka_end_grace(agreement->mka);
	decide(agreement);
}

bool agreement_rekey(struct agreement *agreement, struct fault *fault)
{
	struct fault reason = {"there is no live peer"};

	if (!mka_rekey(agreement->mka)) {
		agreement_reason(agreement->mka, &reason);
		return fault_set(fault, "link %s has no key to replace: %s",
				 agreement->link->config->name, reason.text);
	}
	agreement->rekey_deadline_ms = clock_ms() + MKA_REKEY_PATIENCE_MS;
	agreement_poll(agreement);
	return true;
}

bool agreement_rekey_pending(const struct agreement *agreement)
{
	return mka_rekey_pending(agreement->mka) || !agreement_is_secure(agreement);
}

bool agreement_rekey_may_finish(const struct agreement *agreement, struct fault *fault)
{
	return clock_ms() < agreement->rekey_deadline_ms ||
	       fault_set(fault,
			 "link %s: no new key was agreed within %d s; the request stands, and "
			 "`macsecctl show` tells how the peers fare",
			 agreement->link->config->name, MKA_REKEY_PATIENCE_MS / 1000);
}

bool agreement_is_secure(const struct agreement *agreement)
{
	return agreement_state(agreement).state == MKA_SECURE &&
	       agreement->generation == mka_generation(agreement->mka);
}

struct mka_status agreement_state(const struct agreement *agreement)
{
	struct mka_status status;

	mka_status(agreement->mka, &status);
	return status;
}

json_t *agreement_status(const struct agreement *agreement)
{
	return agreement_json(agreement->mka);
}
