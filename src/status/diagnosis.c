#include "src/status/diagnosis.h"

#include <inttypes.h>
#include <stdarg.h>

#include "src/common/clock.h"
#include "src/common/fingerprint.h"
#include "src/journal/journal.h"
#include "src/link/agreement.h"
#include "src/link/static_keys.h"
#include "src/status/status.h"

enum {
	FEW_PNS = 1 << 24,
	LITTLE_TIME_SECONDS = 3600,
};

void diagnosis_observe(struct link *link)
{
	const struct daemon *daemon = link->daemon;
	struct reading reading = {
		.evidence = dataplane_evidence(daemon->dataplane, link->index),
		.clear_port = &link->clear_port->status,
		.secure_port = &link->secure_port->status,
	};

	dataplane_counters(daemon->dataplane, link->index, &reading.out, &reading.in);
	symptoms_observe(&link->symptoms, &reading, clock_ms() - daemon->started_ms);
}

static const struct evidence *evidence_of(const struct link *link)
{
	return dataplane_evidence(link->daemon->dataplane, link->index);
}

/* Puts a symptom's cause and fix into words. @return false if the cause is gone. */
typedef bool explainer(const struct link *link, struct fault *words);

__attribute__((format(printf, 2, 3))) static bool say(struct fault *words, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(words->text, sizeof(words->text), format, arguments);
	va_end(arguments);
	return true;
}

static bool has_failed(const struct rx_state *state)
{
	return shared_read(&state->tally.frames[MACSEC_IN_NOT_VALID]) > 0 ||
	       shared_read(&state->tally.frames[MACSEC_IN_INVALID]) > 0;
}

/* Of the static receive SAs that have failed a frame, the one longest without a good one. */
static const struct sa *failing_sa(const struct link *link, const struct macsec_sa_params **params)
{
	const struct link_config *config = link->config;
	const struct sa *worst = NULL;
	uint64_t most = 0;

	for (const struct sc_config *sc = config->rx; sc < config->rx + config->rx_count; sc++) {
		for (size_t i = 0; i < sc->sa_count; i++) {
			const struct sa *sa =
				secy_find_rx_sa(link_secy(link), sc->sci, sc->sas[i].an);
			uint64_t failures = shared_read(&sa->rx->failures_in_a_row);

			if (has_failed(sa->rx) && failures >= most) {
				most = failures;
				worst = sa;
				*params = &sc->sas[i];
			}
		}
	}
	return worst;
}

static bool explain_wrong_key(const struct link *link, struct fault *words)
{
	const struct macsec_suite *suite = link->config->secy.suite;
	const struct macsec_sa_params *params = NULL;
	const struct sa *sa = failing_sa(link, &params);

	if (!sa && !link->agreement)
		return false;
	if (!sa || !sa_is_failing(sa))
		return say(words, "wrong key, or frames altered on the way: some have failed "
				  "their integrity check");

	/* Under the wrong upper half of its PN, a frame is not late but forged. */
	bool may_have_restarted = suite->pn_bits == 64 && rx_state_last_pn(sa->rx) > INT32_MAX;

	return say(words,
		   "wrong key: frames from %s with AN %u fail their integrity check; our key has "
		   "fingerprint %s, so compare that, the cipher%s with the peer's%s",
		   sci_text(sa->channel->sci).text, sa->an,
		   fingerprint_text(params->key, suite->key_bytes).text,
		   suite->nonce == MACSEC_NONCE_SALTED_SSCI_PN ? ", the salt and the SSCI"
							       : " and the offset",
		   may_have_restarted
			   ? ". If they match, the peer restarted its PN: install new keys"
			   : "");
}

static bool explain_unknown_sci(const struct link *link, struct fault *words)
{
	uint64_t sci = shared_read(&evidence_of(link)->unknown_sci);

	if (sci == 0)
		return say(words,
			   "unknown SCI: frames name none, and this link has no sole peer to "
			   "assume; set send_sci at the peer");
	if (sci == link_secy(link)->settings.sci)
		return say(
			words,
			"unknown SCI: frames come from %s, which is our own; the path loops back, "
			"or the peer has the same tx.sci",
			sci_text(sci).text);
	return !secy_find_channel(link_secy(link), sci) &&
	       say(words, "unknown SCI: frames come from %s, the last seen; %s", sci_text(sci).text,
		   link->agreement ? "no key has been agreed with it"
				   : "give it a [[link.rx]], or fix the peer's tx.sci");
}

static bool explain_unknown_an(const struct link *link, struct fault *words)
{
	uint64_t sci = shared_read(&evidence_of(link)->unused_an_sci);
	unsigned int an = shared_read(&evidence_of(link)->unused_an);

	return !secy_find_rx_sa(link_secy(link), sci, an) &&
	       say(words,
		   "unknown AN: %s sends with AN %u, the last seen, which has no SA here; %s",
		   sci_text(sci).text, an,
		   link->agreement ? "its key has been retired, or is yet to be agreed"
				   : "add that [[link.rx.sa]] and reload");
}

static bool explain_replayed(const struct link *link, struct fault *words)
{
	return say(words,
		   "the peer restarted its PN, or frames are being replayed or duplicated; %s",
		   link->agreement ? "they are dropped, as are those that delay protection finds "
				     "too old, and `macsecctl rekey` agrees a new key"
				   : "after a restart, install new keys at both ends, since it now "
				     "repeats nonces (`macsecctl reset-rx` accepts it meanwhile)");
}

static bool explain_reordered(const struct link *link, struct fault *words)
{
	const struct macsec_settings *settings = &link_secy(link)->settings;
	uint64_t needed = shared_read(&evidence_of(link)->window_needed);

	return settings->replay && needed > settings->window &&
	       say(words,
		   "window too small by %" PRIu64
		   ": the path reorders frames; set window = %" PRIu64
		   " or more (it is %u) and reload",
		   needed - settings->window, needed, settings->window);
}

static bool explain_too_long(const struct link *link, struct fault *words)
{
	uint64_t longest = shared_read(&evidence_of(link)->longest_frame);
	const struct macsec_secy *secy = link_secy(link);
	int64_t excess = (int64_t)longest + secy_overhead(secy) - secy->settings.max_frame_bytes;

	if (longest == 0)
		return say(words, "MTU too small: %s cannot carry some frames; raise its MTU",
			   link->secure_port->name);
	return excess > 0 &&
	       say(words,
		   "MTU too small: frames of up to %" PRIu64 " bytes came, but the usable MTU is "
		   "%u; raise the MTU of %s by %" PRId64 ", or lower the LAN's",
		   longest, link_usable_mtu(link), link->secure_port->name, excess);
}

static bool explain_no_sa(const struct link *link, struct fault *words)
{
	return !link->agreement && link_secy(link)->tx_count == 0 &&
	       say(words, "frames from the clear port are dropped, since there is no transmit SA; "
			  "unless the link is meant to work one way, add a [[link.tx.sa]]");
}

/* A static key stays stopped, and so is reported from its state. A SAK is soon gone. */
static bool explain_shared_sak(const struct link *link, struct fault *words)
{
	return link->agreement &&
	       say(words,
		   "another box sent with our SAK and our nonces, so that key was stopped; look "
		   "for a clone of this gateway, or a peer that numbers SSCIs otherwise");
}

static const struct {
	const char *code;
	explainer *explain;
	const char *text; /* For a symptom that needs no explainer. */
} diagnoses[SYMPTOM_COUNT] = {
	[SYMPTOM_WRONG_KEY] = {"wrong_key", explain_wrong_key, NULL},
	[SYMPTOM_UNKNOWN_SCI] = {"unknown_sci", explain_unknown_sci, NULL},
	[SYMPTOM_UNKNOWN_AN] = {"unknown_an", explain_unknown_an, NULL},
	[SYMPTOM_IN_THE_CLEAR] = {"peer_in_clear", NULL,
				  "the peer sends in the clear, or something else on the secure "
				  "side does; turn MACsec on there, or match its vlan or bypass"},
	[SYMPTOM_BAD_TAG] = {"bad_tag", NULL,
			     "frames have a malformed SecTAG; something on the path cuts or alters "
			     "them, or the peer's ICV is not 16 bytes"},
	[SYMPTOM_REPLAYED] = {"replayed", explain_replayed, NULL},
	[SYMPTOM_REORDERED] = {"window_too_small", explain_reordered, NULL},
	[SYMPTOM_UNKNOWN_VLAN] = {"unknown_vlan", NULL,
				  "frames reach the secure port with a VLAN tag, or none, that no "
				  "link takes; compare vlan at both ends"},
	[SYMPTOM_WRONG_VLAN] =
		{"wrong_vlan", NULL,
		 "the peer's frames carry a VLAN tag that belongs to another link on the clear "
		 "port, and are dropped; keep that VLAN off the peer's LAN"},
	[SYMPTOM_RECEIVE_ERRORS] = {"receive_errors", NULL,
				    "the secure port receives frames that are damaged, cut, or too "
				    "long for it; check the cable, and mtu at both ends"},
	[SYMPTOM_TOO_LONG_IN] = {"clear_mtu_too_small", NULL,
				 "MTU too small: the clear port cannot carry some of the peer's "
				 "frames; raise its MTU and the link's mtu"},
	[SYMPTOM_OVERLOAD_IN] = {"overload_in", NULL,
				 "queues overflow from the secure side to the clear side; add "
				 "workers, or check that the clear port is up and fast enough"},
	[SYMPTOM_TOO_LONG_OUT] = {"mtu_too_small", explain_too_long, NULL},
	[SYMPTOM_OVERLOAD_OUT] = {"overload_out", NULL,
				  "queues overflow from the clear side to the secure side; add "
				  "workers, or check that the secure port is up and fast enough"},
	[SYMPTOM_NO_SA] = {"no_transmit_sa", explain_no_sa, NULL},
	[SYMPTOM_NO_LEASE] =
		{"no_lease", NULL,
		 "frames are dropped because the journal has not recorded their PNs in "
		 "time; check the disk under state_dir"},
	[SYMPTOM_WRONG_SOURCE] = {"wrong_source", NULL,
				  "with end_station, only frames from the SCI's own address are "
				  "sent; a gateway for other hosts needs send_sci instead"},
	[SYMPTOM_CIPHER_FAILED] =
		{"cipher_failed", NULL,
		 "the cipher library or crypto device reports errors; try another "
		 "kernel, or remove offload"},
	[SYMPTOM_SHARED_SAK] = {"key_shared", explain_shared_sak, NULL},
};

static json_t *report(json_t *list, const char *code, const char *text)
{
	json_t *diagnosis = json_pack("{ss so}", "code", code, "text", status_text(text));

	return json_array_append_new(list, diagnosis) == 0 ? diagnosis : NULL;
}

static void report_symptom(json_t *list, const struct link *link, enum symptom symptom)
{
	uint64_t frames = symptoms_recent(&link->symptoms, symptom);
	explainer *explain = diagnoses[symptom].explain;
	struct fault words;

	if (frames == 0 || (explain && !explain(link, &words)))
		return;

	json_t *diagnosis = report(list, diagnoses[symptom].code,
				   explain ? words.text : diagnoses[symptom].text);

	json_object_set_new(diagnosis, "frames", json_integer((json_int_t)frames));
}

static bool pns_run_low(const struct link *link)
{
	double left = status_pns_left(link);

	return !link->agreement && left > 0 &&
	       (left < FEW_PNS ||
		symptoms_seconds_for(&link->symptoms, left) < LITTLE_TIME_SECONDS);
}

static void report_static_keys(json_t *list, const struct link *link)
{
	const struct sa *sa = link_shared_sa(link);
	const struct macsec_sa_params *params =
		sa ? static_keys_find(&link->config->tx, sa->an) : NULL;
	struct fault words;

	if (params &&
	    say(&words,
		"another box has sent with our transmit key (AN %u, fingerprint %s) and our "
		"nonces, so that key has stopped for good; give each end its own site file, and "
		"new keys",
		sa->an, fingerprint_text(params->key, link->config->secy.suite->key_bytes).text))
		report(list, "key_shared", words.text);
}

static void report_agreement(json_t *list, const struct link *link)
{
	const struct mka_status status = agreement_state(link->agreement);
	struct fault words;

	if (status.rekey_overdue &&
	    say(&words,
		"a new key has been due for over %d s; check that a key server is live, that every "
		"member has a valid CAK in common, and that MKPDUs cross both ways",
		MKA_REKEY_PATIENCE_MS / 1000))
		report(list, "rekey_overdue", words.text);
	if (status.has_late_peer && say(&words,
					"delay protection refuses all frames from %s, whose MKPDUs "
					"are late or lost; it needs a round trip under 0.8 s",
					sci_text(status.late_sci).text))
		report(list, "peer_delayed", words.text);
}

json_t *diagnosis_of_link(const struct link *link, const json_t *description)
{
	const char *agreement_trouble =
		json_string_value(json_object_get(json_object_get(description, "mka"), "reason"));
	const char *exposure = config_exposure(&link->config->secy);
	json_t *list = json_array();
	struct fault words;

	if (agreement_trouble && link->secure_port->status.carrier)
		report(list, "no_agreement", agreement_trouble);
	else if (link->trouble && say(&words, "the link is down: %s", link->trouble))
		report(list, "link_down", words.text);
	if (!link->clear_port->status.carrier && !link->clear_port->held_down &&
	    say(&words, "the clear port, %s, has no carrier", link->clear_port->name))
		report(list, "clear_port_down", words.text);
	if (exposure && say(&words, "the link is unprotected: %s", exposure))
		report(list, "unprotected", words.text);
	if (link->agreement)
		report_agreement(list, link);
	else
		report_static_keys(list, link);
	if (pns_run_low(link))
		report(list, "pn_running_out",
		       "the transmit SAs will soon have used every PN, and the link will stop; add "
		       "a new key at both ends, and reload");
	for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++)
		report_symptom(list, link, symptom);
	return list;
}

json_t *diagnosis_of_daemon(const struct daemon *daemon)
{
	json_t *list = json_array();
	struct fault fault;

	if (daemon->journal && !journal_healthy(daemon->journal, &fault))
		report(list, "journal_failing", fault.text);
	if (daemon->keys_unlocked)
		report(list, "keys_unlocked",
		       "keys could not be locked in memory, and may be swapped to disk; raise "
		       "`ulimit -l`, and restart");
	if (daemon->worker_stalled)
		report(list, "worker_stalled",
		       "a worker is not running; check that nothing else is using its CPU");
	return list;
}
