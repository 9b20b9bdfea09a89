#include "src/status/diagnosis.h"

#include <inttypes.h>
#include <stdarg.h>

#include "src/common/bytes.h"
#include "src/common/fingerprint.h"
#include "src/common/shared.h"
#include "src/journal/journal.h"
#include "src/link/agreement_words.h"
#include "src/link/static_keys.h"
#include "src/status/agreement.h"
#include "src/status/probes.h"
#include "src/status/report.h"

enum {
	FEW_PNS = 1 << 24,
	LITTLE_TIME_SECONDS = 3600,
};

static const struct evidence *evidence_of(const struct link *link)
{
	return dataplane_evidence(link->handle);
}

static const struct key_advice *advice_for(const struct link *link)
{
	return &link->setup.keys->type->advice;
}

struct peer_text {
	char text[sizeof(struct short_text) + CONFIG_MAX_NAME_BYTES + sizeof(" ()")];
};

/* A peer's SCI, and the name that the site file gives it, if any. */
static struct peer_text peer_text(const struct link *link, uint64_t sci)
{
	const struct sc_config *listed = config_find_peer(link->setup.config, sci);
	const char *name = listed ? listed->name : NULL;
	struct peer_text peer;

	snprintf(peer.text, sizeof(peer.text), name ? "%s (%s)" : "%s", sci_text(sci).text, name);
	return peer;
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

static bool has_failed(const struct rx_sa_view *sa)
{
	return shared_read(&sa->tally->frames[MACSEC_IN_NOT_VALID]) > 0 ||
	       shared_read(&sa->tally->frames[MACSEC_IN_INVALID]) > 0;
}

struct failing_sa {
	uint64_t sci;
	const struct macsec_sa_params *params; /* NULL if there is none. */
	struct rx_sa_view view;
};

/* Of the site file's receive SAs that have failed a frame, the one longest without a good one. */
static struct failing_sa find_failing_sa(const struct link *link)
{
	const struct link_config *config = link->setup.config;
	struct failing_sa worst = {0};

	for (size_t i = 0; i < config->rx_count; i++) {
		const struct sc_config *sc = &config->rx[i];
		const struct rx_sc_view view = secy_rx_sc(link_secy(link), sc->sci);

		for (size_t j = 0; j < sc->sa_count; j++) {
			const struct rx_sa_view *sa = &view.sas[sc->sas[j].an];

			if (has_failed(sa) && sa->failures_in_a_row >= worst.view.failures_in_a_row)
				worst = (struct failing_sa){sc->sci, &sc->sas[j], *sa};
		}
	}
	return worst;
}

static bool explain_wrong_key(const struct link *link, struct fault *words)
{
	const struct macsec_suite *suite = link->setup.config->secy.suite;
	const struct failing_sa sa = find_failing_sa(link);
	const char *or_the_capture =
		link->setup.secure_port->reads_file
			? ". Or the key is right, and the capture has damaged frames, or a tap's "
			  "trailer or timestamp of N bytes after each; cut that off with: "
			  "editcap -L -C -N IN OUT"
			: "";

	/* The key that failed has been replaced since. */
	if (!sa.params && link->setup.config->rx_count > 0)
		return false;
	if (!sa.params || sa.view.failures_in_a_row == 0)
		return say(words,
			   "wrong key, or frames altered on the way: some have failed their "
			   "integrity check%s",
			   or_the_capture);

	/* Under the wrong upper half of its PN, a frame is not late but forged. */
	bool may_have_restarted = suite->pn_bits == 64 && sa.view.last_pn > INT32_MAX;

	return say(words,
		   "wrong key: frames from %s with AN %u fail their integrity check; our key has "
		   "fingerprint %s, so compare that, the cipher%s with the peer's%s%s",
		   peer_text(link, sa.sci).text, sa.params->an,
		   fingerprint_text(sa.params->key, suite->key_bytes).text,
		   suite->nonce == MACSEC_NONCE_SALTED_SSCI_PN ? ", the salt and the SSCI"
							       : " and the offset",
		   may_have_restarted
			   ? ". If they match, the peer restarted its PN: install new keys"
			   : "",
		   or_the_capture);
}

static bool explain_unknown_sci(const struct link *link, struct fault *words)
{
	uint64_t sci = shared_read(&evidence_of(link)->unknown_sci);

	if (sci == 0)
		return say(words,
			   "unknown SCI: frames name none, and this link has no sole peer to "
			   "assume; set send_sci at the peer");
	if (sci == secy_settings(link_secy(link))->sci)
		return say(
			words,
			"unknown SCI: frames come from %s, which is our own; the path loops back, "
			"or the peer has the same tx.sci",
			sci_text(sci).text);
	return !secy_rx_sc(link_secy(link), sci).tally &&
	       say(words, "unknown SCI: frames come from %s, the last seen; %s", sci_text(sci).text,
		   advice_for(link)->unknown_sci);
}

static bool explain_unknown_an(const struct link *link, struct fault *words)
{
	uint64_t sci = shared_read(&evidence_of(link)->unused_an_sci);
	unsigned int an = shared_read(&evidence_of(link)->unused_an);

	return !secy_rx_sc(link_secy(link), sci).sas[an].tally &&
	       say(words,
		   "unknown AN: %s sends with AN %u, the last seen, which has no SA here; %s",
		   peer_text(link, sci).text, an, advice_for(link)->unknown_an);
}

struct source_text {
	char text[64];
};

/* @p word is a frame's source address and EtherType. */
static struct source_text source_text(const uint64_t *word)
{
	uint8_t bytes[sizeof(*word)];
	struct source_text source;

	store_be64(bytes, shared_read(word));
	snprintf(source.text, sizeof(source.text), "%s, with EtherType 0x%04x",
		 address_text(bytes).text, load_be16(bytes + ADDRESS_BYTES));
	return source;
}

static bool explain_in_the_clear(const struct link *link, struct fault *words)
{
	return say(words,
		   "the peer sends in the clear, or something else on the secure side does, last "
		   "from %s; turn MACsec on there, or match its vlan or bypass",
		   source_text(&dataplane_sightings(link->handle)->last_in_clear).text);
}

static bool explain_loop(const struct link *link, struct fault *words)
{
	return say(
		words,
		"loop: frames of this LAN come back from the peer, last from %s; another gateway "
		"or cable joins the same two LANs, so put the two paths in one LAG, run spanning "
		"tree, or remove one",
		source_text(&dataplane_sightings(link->handle)->looped_source).text);
}

static bool explain_bypass_limited(const struct link *link, struct fault *words)
{
	return link->setup.config->bypass_count > 0 &&
	       say(words,
		   "bypass lets %d frames a second of each protocol cross each way, and drops the "
		   "rest, last of EtherType 0x%04" PRIx64 "; slow the sender down, or take the "
		   "protocol out of bypass so that it is protected",
		   BYPASS_FRAMES_PER_SECOND,
		   shared_read(&dataplane_sightings(link->handle)->bypass_limited));
}

static bool explain_replayed(const struct link *link, struct fault *words)
{
	return say(words,
		   "the peer restarted its PN, or frames are being replayed or duplicated; %s",
		   advice_for(link)->replayed);
}

static bool explain_reordered(const struct link *link, struct fault *words)
{
	const struct macsec_settings *settings = secy_settings(link_secy(link));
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
	const struct link_config *config = link->setup.config;
	uint64_t longest = shared_read(&evidence_of(link)->longest_frame);
	const struct macsec_secy *secy = link_secy(link);
	int64_t excess =
		(int64_t)longest + secy_overhead(secy) - secy_settings(secy)->max_frame_bytes;

	if (config->carrier.encapsulate && longest > ETHERNET_HEADER_BYTES + config->mtu)
		return say(words,
			   "MTU too small: frames of up to %" PRIu64 " bytes came, but the link's "
			   "mtu is %u; raise it at both ends, or lower the LAN's",
			   longest, config->mtu);
	if (config->secure.tunnel && (longest == 0 || excess <= 0 || config->carrier.encapsulate) &&
	    link_port_status(link->setup.secure_port).tx_errors > 0)
		return say(words,
			   "MTU too small: some datagrams are too long for the interface that they "
			   "would leave by; set carrier_mtu to its MTU%s",
			   config->carrier.encapsulate ? ""
						       : ", and encapsulate = true at both ends");
	if (config->carrier.encapsulate)
		return link_usable_mtu(link) < config->mtu &&
		       say(words, "MTU too small: %s cannot carry an MPPDU; raise its MTU to %d",
			   link->setup.secure_port->name, CONFIG_MIN_CARRIER_MTU);
	if (longest == 0)
		return say(words,
			   "MTU too small: %s cannot carry some frames; raise its MTU, or set "
			   "encapsulate = true at both ends",
			   link->setup.secure_port->name);
	return excess > 0 &&
	       say(words,
		   "MTU too small: frames of up to %" PRIu64 " bytes came, but the usable MTU is "
		   "%u; raise %s by %" PRId64 ", or lower the LAN's, or set encapsulate = true at "
		   "both ends",
		   longest, link_usable_mtu(link), link_mtu_limit(link).text, excess);
}

static bool explain_unknown_vlan(const struct link *link, struct fault *words)
{
	if (link->setup.config->secure.tunnel)
		return say(words,
			   "datagrams reach the secure port that are not VXLAN, or have a VNI "
			   "that no link takes; compare vni at both ends");
	return say(words, "frames reach the secure port with a VLAN tag, or none, that no link "
			  "takes; compare vlan and vlan_protocol at both ends");
}

static bool explain_peer_encapsulates(const struct link *link, struct fault *words)
{
	return !link->setup.config->carrier.encapsulate &&
	       say(words, "the peer encapsulates its frames and this end does not, so they are "
			  "dropped; set encapsulate = true at both ends, or at neither");
}

static bool explain_not_encapsulated(const struct link *link, struct fault *words)
{
	return link->setup.config->carrier.encapsulate &&
	       say(words,
		   "the peer's frames are not MPPDUs for this end; set encapsulate = true there "
		   "too, and if it has a peer_address, make that %.17s",
		   sci_text(secy_settings(link_secy(link))->sci).text);
}

/* A link that nobody has called is down, and says so. */
static bool explain_no_route(const struct link *link, struct fault *words)
{
	const struct endpoint remote = dataplane_remote(link->handle).peer;

	return remote.family && link_port_status(link->setup.secure_port).tx_errors > 0 &&
	       say(words, "this host does not send datagrams to %s; check its routes and firewall",
		   endpoint_text(&remote).text);
}

static bool explain_no_sa(const struct link *link, struct fault *words)
{
	const char *advice = advice_for(link)->no_transmit_sa;

	return advice && secy_tx_sc(link_secy(link)).sa_count == 0 &&
	       say(words,
		   "frames from the clear port are dropped, since there is no transmit SA; %s",
		   advice);
}

/* A static key stays stopped, and so is reported from its state. A SAK is soon gone. */
static bool explain_shared_sak(const struct link *link, struct fault *words)
{
	const char *advice = advice_for(link)->key_shared;

	return advice &&
	       say(words,
		   "another box sent with our SAK and our nonces, so that key was stopped; %s",
		   advice);
}

static const struct {
	const char *code;
	explainer *explain;
	const char *text; /* For a symptom that needs no explainer. */
} diagnoses[SYMPTOM_COUNT] = {
	[SYMPTOM_WRONG_KEY] = {"wrong_key", explain_wrong_key, NULL},
	[SYMPTOM_UNKNOWN_SCI] = {"unknown_sci", explain_unknown_sci, NULL},
	[SYMPTOM_UNKNOWN_AN] = {"unknown_an", explain_unknown_an, NULL},
	[SYMPTOM_IN_THE_CLEAR] = {"peer_in_clear", explain_in_the_clear, NULL},
	[SYMPTOM_BAD_TAG] = {"bad_tag", NULL,
			     "frames have a malformed SecTAG; something on the path cuts or alters "
			     "them, or the peer's ICV is not 16 bytes"},
	[SYMPTOM_REPLAYED] = {"replayed", explain_replayed, NULL},
	[SYMPTOM_REORDERED] = {"window_too_small", explain_reordered, NULL},
	[SYMPTOM_UNKNOWN_VLAN] = {"unknown_vlan", explain_unknown_vlan, NULL},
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
	[SYMPTOM_PEER_ENCAPSULATES] = {"peer_encapsulates", explain_peer_encapsulates, NULL},
	[SYMPTOM_NOT_ENCAPSULATED] = {"peer_does_not_encapsulate", explain_not_encapsulated, NULL},
	[SYMPTOM_LOOP] = {"loop", explain_loop, NULL},
	[SYMPTOM_BYPASS_LIMITED] = {"bypass_limited", explain_bypass_limited, NULL},
	[SYMPTOM_TOO_LONG_OUT] = {"mtu_too_small", explain_too_long, NULL},
	[SYMPTOM_OVERLOAD_OUT] = {"overload_out", NULL,
				  "queues overflow from the clear side to the secure side; add "
				  "workers, or check that the secure port is up and fast enough"},
	[SYMPTOM_EXPRESS_OVER_RATE] =
		{"express_over_rate", NULL,
		 "express frames alone exceed the rate, so some are dropped and bulk frames "
		 "starve; take priorities out of express, or raise rate"},
	[SYMPTOM_NO_ROUTE] = {"no_route", explain_no_route, NULL},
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
	[SYMPTOM_DEVICE_STUCK] =
		{"device_stuck", NULL,
		 "the crypto device has kept frames for too long, so the CPU stands in until it "
		 "gives them back; check the device, or remove offload"},
	[SYMPTOM_SHARED_SAK] = {"key_shared", explain_shared_sak, NULL},
};

static void report_symptom(json_t *list, const struct link *link, enum symptom symptom,
			   uint64_t frames)
{
	explainer *explain = diagnoses[symptom].explain;
	struct fault words;

	if (frames == 0 || (explain && !explain(link, &words)))
		return;

	json_t *diagnosis = report_add(list, diagnoses[symptom].code,
				       explain ? words.text : diagnoses[symptom].text);

	json_object_set_new(diagnosis, "frames", json_integer((json_int_t)frames));
}

double diagnosis_pns_left(const struct link *link)
{
	const struct tx_sc_view tx = secy_tx_sc(link_secy(link));
	double left = 0;

	for (unsigned int i = 0; i < tx.sa_count; i++)
		left += (double)tx.sas[i].pns_left;
	return left;
}

/* Of the transmit keys that the site file lists. */
static void report_listed_keys(json_t *list, const struct link *link,
			       const struct symptoms *symptoms)
{
	const struct link_config *config = link->setup.config;
	const struct tx_sc_view tx = secy_tx_sc(link_secy(link));
	const double left = diagnosis_pns_left(link);
	struct fault words;

	for (unsigned int i = 0; i < tx.sa_count; i++) {
		const struct macsec_sa_params *params = static_keys_find(&config->tx, tx.sas[i].an);

		if (!tx.sas[i].shared)
			continue;
		say(&words,
		    "another box has sent with our transmit key (AN %u, fingerprint %s) and our "
		    "nonces, so that key has stopped for good; give each end its own site file, "
		    "and new keys",
		    params->an, fingerprint_text(params->key, config->secy.suite->key_bytes).text);
		report_add(list, "key_shared", words.text);
		break;
	}
	if (left > 0 &&
	    (left < FEW_PNS || symptoms_seconds_for(symptoms, left) < LITTLE_TIME_SECONDS))
		report_add(list, "pn_running_out",
			   "the transmit SAs will soon have used every PN, and the link will stop; "
			   "add a new key at both ends, and reload");
}

json_t *diagnosis_of_link(const struct link *link, const struct symptoms *symptoms)
{
	const struct link_setup *setup = &link->setup;
	const struct port_status clear_port = link_port_status(setup->clear_port);
	const struct mka *mka = setup->keys->mka;
	const char *exposure = config_exposure(&setup->config->secy);
	json_t *list = json_array();
	struct mka_status agreement;
	struct fault words;

	if (mka)
		mka_status(mka, &agreement);
	if (mka && link_port_status(setup->secure_port).carrier &&
	    agreement_reason(setup->keys->eap, &agreement, &words))
		report_add(list, "no_agreement", words.text);
	else if (link->trouble && say(&words, "the link is down: %s", link->trouble))
		report_add(list, "link_down", words.text);
	if (!clear_port.carrier && !clear_port.held_down &&
	    say(&words, "the clear port, %s, has no carrier", setup->clear_port->name))
		report_add(list, "clear_port_down", words.text);
	if (exposure && say(&words, "the link is unprotected: %s", exposure))
		report_add(list, "unprotected", words.text);
	if (mka)
		diagnose_agreement(list, setup->keys->eap, &agreement);
	if (setup->config->tx.sa_count > 0)
		report_listed_keys(list, link, symptoms);
	for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++)
		if (symptom != SYMPTOM_CARRIER_LOSS)
			report_symptom(list, link, symptom, symptoms_recent(symptoms, symptom));
	diagnose_carrier(list, link, symptoms);
	return list;
}

json_t *diagnosis_of_site(const struct site *site)
{
	struct journal *journal = site->services.journal;
	const enum dataplane_health health = site->health;
	json_t *list = json_array();
	struct fault fault;

	if (journal && !journal_healthy(journal, &fault))
		report_add(list, "journal_failing", fault.text);
	if (site->keys_unlocked)
		report_add(list, "keys_unlocked",
			   "keys could not be locked in memory, and may be swapped to disk; raise "
			   "`ulimit -l`, and restart");
	if (health == DATAPLANE_WORKER_STALLED)
		report_add(list, "worker_stalled",
			   "a worker is not running; check that nothing else is using its CPU");
	if (health == DATAPLANE_PORT_STALLED)
		report_add(list, "port_stalled",
			   "frames wait at a port, and none of them moves; if this lasts, restart "
			   "macsecd");
	if (health == DATAPLANE_PORT_REMOVED)
		report_add(list, "port_removed",
			   "a port's device has been unplugged, and the log names it; put it back, "
			   "and restart macsecd");
	return list;
}
