#include "src/link/agreement.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "ciphers/secret.h"
#include "src/common/clock.h"
#include "src/common/log.h"
#include "src/link/agreed_sas.h"
#include "src/link/agreement_log.h"
#include "src/link/agreement_words.h"
#include "src/link/authentication.h"
#include "src/link/callers.h"
#include "src/link/link.h"

enum {
	/* So that a flood on one link cannot keep the supervisor from the others. */
	MKPDUS_PER_POLL = 1024,
	LEAST_WAITING_MKPDUS = 15,
	LONGEST_REKEY_MS = 50000, /* macsecctl waits a minute for an answer. */
};

struct agreement {
	struct key_source source;
	struct mka *mka;
	struct mka_settings settings; /**< As mka has them. */
	bool configured;              /**< Whether mka follows the link's setup. */
	uint64_t generation;          /**< Of the SAs that the workers have. */
	uint64_t rekey_deadline_ms;
	uint32_t port_frame_bytes; /**< When it was configured. */
	struct agreed_sas sas;
	struct authentication authentication;
	struct agreement_logged logged;
	struct callers callers;
};

static bool fill_randomly(void *context, uint8_t *bytes, size_t count)
{
	const struct agreement *agreement = context;

	return link_random(agreement->source.link, bytes, count);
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

static struct mka_settings settings_of(const struct link *link, const struct link_setup *setup)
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
		.icv_indicator = config->mka->icv_indicator,
		.rekey_after_ms = config->mka->rekey_after * UINT64_C(1000),
		.times = {config->mka->hello_time * UINT64_C(1000),
			  config->mka->life_time * UINT64_C(1000)},
		.gateway = link->services->gateway,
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
	struct mka_settings settings = settings_of(agreement->source.link, setup);
	struct mka_cak *caks = secret_alloc(config->key_count * sizeof(*caks));

	for (size_t i = 0; caks && i < config->key_count; i++)
		copy_cak(&caks[i], &config->keys[i]);

	const bool taken =
		caks && mka_configure(agreement->mka, &settings, caks, config->key_count);

	secret_free(caks);
	if (taken)
		agreement->settings = settings;
	agreement->callers.life_ms = agreement->settings.times.life_ms;
	agreement->port_frame_bytes = link_port_status(setup->secure_port).max_frame_bytes;
	/* EAP follows even if MKA could not: a revocation must not wait for memory. */
	agreement->configured =
		authentication_configure(&agreement->authentication, setup, &settings) && taken;
	agreement->source.eap = agreement->authentication.eap;
	return agreement->configured;
}

static void destroy(struct key_source *source)
{
	struct agreement *agreement = (struct agreement *)source;

	agreed_sas_clear(&agreement->sas);
	authentication_clear(&agreement->authentication);
	mka_destroy(agreement->mka);
	free(agreement);
}

static struct key_source *create(struct link *link, const struct link_setup *setup)
{
	struct agreement *agreement = calloc(1, sizeof(*agreement));

	if (!agreement)
		return NULL;
	agreement->mka = mka_create(fill_randomly, send_mkpdu, agreement);
	agreement->source = (struct key_source){&agreed_key_source, link, .mka = agreement->mka};
	agreement->authentication = (struct authentication){.link = link, .mka = agreement->mka};
	if (!agreement->mka || !configure(agreement, setup) ||
	    !dataplane_reserve_mkpdus(link->handle, LEAST_WAITING_MKPDUS)) {
		destroy(&agreement->source);
		return NULL;
	}
	mka_advance(agreement->mka, clock_ms(), time(NULL));
	return &agreement->source;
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
	return agreed_sas_attach(&agreement->sas, agreement->mka, policy->secy);
}

/* A port's MTU may change under a running daemon, and its address, and so a default SCI. */
static void follow_configuration(struct agreement *agreement)
{
	const struct link *link = agreement->source.link;
	const struct port_status port = link_port_status(link->setup.secure_port);

	if (agreement->configured && agreement->port_frame_bytes == port.max_frame_bytes &&
	    memcmp(agreement->settings.source, port.address, sizeof(port.address)) == 0)
		return;
	if (!configure(agreement, &link->setup))
		log_error("link %s: out of memory: key agreement keeps its former settings for now",
			  link_name(link));
}

static void hear_mkpdu(struct agreement *agreement, const uint8_t *frame, size_t length,
		       const struct udp_route *sender)
{
	const struct link *link = agreement->source.link;
	const struct attachment_config *secure = &link->setup.config->secure;
	const struct mka_heard heard = mka_receive(agreement->mka, clock_ms(), frame, length);

	/* One that has waited through a reload may have come by another kind of port. */
	if (waits_to_be_called(secure) && sender->peer.family == secure->tunnel)
		callers_hear(&agreement->callers, link->handle, &heard, sender, length);
}

static void receive_frames(struct agreement *agreement)
{
	uint8_t frame[DATAPLANE_MAX_MKPDU_BYTES];
	struct udp_route sender;

	for (int count = 0; count < MKPDUS_PER_POLL; count++) {
		size_t length =
			dataplane_take_mkpdu(agreement->source.link->handle, frame, &sender);

		if (length == 0)
			break;
		if (agreement->authentication.eap && eapol_is_for_eap(frame, length))
			authentication_hear(&agreement->authentication, frame, length, &sender);
		else
			hear_mkpdu(agreement, frame, length, &sender);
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

/* The order is the one that src/mka/mka.h asks for. */
static void poll_agreement(struct key_source *source)
{
	struct agreement *agreement = (struct agreement *)source;
	struct mka *mka = agreement->mka;

	follow_configuration(agreement);
	receive_frames(agreement);
	authentication_advance(&agreement->authentication);
	agreed_sas_report(&agreement->sas, mka, link_secy(source->link));
	mka_advance(mka, clock_ms(), time(NULL));

	/* Peers act on what we report, so nothing is reported that is not in force. */
	if (!publish_sas(agreement))
		return;
	agreed_sas_set_floors(&agreement->sas, mka);
	dataplane_close_at(source->link->handle, mka_transmit_limit_ms(mka),
			   mka_receive_limit_ms(mka));
	mka_transmit(mka);

	agreement_log_changes(source, link_name(source->link), &agreement->logged);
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

static void leave(struct key_source *source)
{
	mka_leave(((struct agreement *)source)->mka);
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
	const uint64_t patience_ms =
		MIN(mka_rekey_patience_ms(&agreement->settings.times), LONGEST_REKEY_MS);
	struct fault reason = {"there is no live peer"};

	if (!again) {
		if (!mka_rekey(agreement->mka)) {
			struct mka_status status;

			mka_status(agreement->mka, &status);
			agreement_reason(source->eap, &status, &reason);
			fault_set(fault, "link %s has no key to replace: %s",
				  link_name(source->link), reason.text);
			return REKEY_FAILED;
		}
		agreement->rekey_deadline_ms = clock_ms() + patience_ms;
		poll_agreement(source);
	}
	if (!mka_rekey_pending(agreement->mka) && !trouble(source))
		return REKEY_DONE;
	if (clock_ms() < agreement->rekey_deadline_ms)
		return REKEY_PENDING;
	fault_set(fault,
		  "link %s: no new key was agreed within %d s; the request stands, and "
		  "`macsecctl show` tells how far each peer has got",
		  link_name(source->link), (int)(patience_ms / 1000));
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
	.leave = leave,
	.trouble = trouble,
	.rekey = rekey,
	.reset_rx = reset_rx,
	.advice.unknown_sci = "no key has been agreed with it",
	.advice.unknown_an = "its key has been retired, or is yet to be agreed",
	.advice.replayed = "they are dropped, as are those that delay protection finds too old, "
			   "and `macsecctl rekey` agrees a new key",
	.advice.key_shared = "look for a clone of this gateway, or a peer that numbers SSCIs "
			     "otherwise, as a Catalyst does without ssci-based-on-sci",
};
