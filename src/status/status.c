#include "src/status/status.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/common/clock.h"
#include "src/common/fingerprint.h"
#include "src/dataplane/offload.h"
#include "src/link/agreement.h"
#include "src/link/static_keys.h"
#include "src/link/supervise.h"
#include "src/status/counters.h"
#include "src/status/diagnosis.h"

json_t *status_text(const char *text)
{
	json_t *string = json_string(text);
	char *ascii = string || !text ? NULL : strdup(text);

	if (!ascii)
		return string;
	for (char *next = ascii; *next; next++)
		if (*next & 0x80)
			*next = '?';
	string = json_string(ascii);
	free(ascii);
	return string;
}

static void set_integer(json_t *object, const char *key, uint64_t value)
{
	json_object_set_new(object, key, json_integer((json_int_t)value));
}

static void set_flag(json_t *object, const char *key, bool value)
{
	json_object_set_new(object, key, json_boolean(value));
}

/* Leaves out a NULL. */
static void set_text(json_t *object, const char *key, const char *text)
{
	json_object_set_new(object, key, status_text(text));
}

static json_t *describe_port(const struct daemon_port *port)
{
	const struct port_status *status = &port->status;
	json_t *object = json_object();

	set_text(object, "name", port->name);
	set_flag(object, "carrier", status->carrier);
	set_flag(object, "held_down", port->held_down);
	set_integer(object, "max_frame_bytes", status->max_frame_bytes);
	set_integer(object, "rx_frames", status->rx_frames);
	set_integer(object, "rx_missed", status->rx_missed);
	set_integer(object, "rx_no_buffer", status->rx_no_buffer);
	set_integer(object, "rx_errors", status->rx_errors);
	set_integer(object, "rx_no_link", status->rx_no_link);
	set_integer(object, "tx_frames", status->tx_frames);
	set_integer(object, "tx_errors", status->tx_errors);
	return object;
}

static uint64_t pns_left(const struct sa *sa)
{
	uint64_t last_pn = tx_state_last_pn(sa->tx);
	uint64_t final_pn = tx_state_final_pn(sa->tx);

	return last_pn < final_pn ? final_pn - last_pn : 0;
}

double status_pns_left(const struct link *link)
{
	const struct macsec_secy *secy = link_secy(link);
	double left = 0;

	for (unsigned int i = 0; i < secy->tx_count; i++)
		left += (double)pns_left(&secy->tx_sas[i]);
	return left;
}

/* It is null on an idle link, since JSON has no infinity. */
static void set_time_left(json_t *object, const struct link *link, double pns)
{
	double seconds = symptoms_seconds_for(&link->symptoms, pns);

	json_object_set_new(object, "pn_exhaustion_seconds",
			    isinf(seconds) ? json_null() : json_real(round(seconds)));
}

/* @p sc is NULL for an agreed key. */
static void describe_key(json_t *object, const struct link *link, const struct sc_config *sc,
			 unsigned int an)
{
	const struct macsec_suite *suite = link->config->secy.suite;
	const struct macsec_sa_params *params = sc ? static_keys_find(sc, an) : NULL;

	if (!params)
		return;
	set_text(object, "fingerprint", fingerprint_text(params->key, suite->key_bytes).text);
	if (suite->nonce == MACSEC_NONCE_SALTED_SSCI_PN)
		set_integer(object, "ssci", params->ssci);
}

static json_t *describe_tx(const struct link *link)
{
	const struct macsec_secy *secy = link_secy(link);
	const struct sa *encoding = secy_encoding_sa(secy);
	json_t *sas = json_array();

	for (const struct sa *sa = secy->tx_sas; sa < secy->tx_sas + secy->tx_count; sa++) {
		json_t *object = json_pack(
			"{ss si ss sb sb so}", "sci", sci_text(secy->settings.sci).text, "an",
			sa->an, "next_pn", next_pn_text(tx_state_last_pn(sa->tx)).text, "active",
			sa == encoding, "exhausted", tx_state_exhausted(sa->tx), "counters",
			counters_of_sender(&sa->tx->tally));

		json_object_set_new(object, "pns_left", json_sprintf("%" PRIu64, pns_left(sa)));
		set_time_left(object, link, (double)pns_left(sa));
		describe_key(object, link, &link->config->tx, sa->an);
		json_array_append_new(sas, object);
	}
	return sas;
}

static void describe_channel(json_t *sas, json_t *scs, const struct link *link,
			     const struct channel *channel, const struct sc_config *sc)
{
	struct short_text sci = sci_text(channel->sci);

	json_array_append_new(scs, json_pack("{ss so}", "sci", sci.text, "counters",
					     counters_of_receiver(&channel->counts->tally)));
	for (const struct sa *sa = channel->sas; sa < channel->sas + MACSEC_AN_COUNT; sa++) {
		if (!sa->key)
			continue;

		json_t *object = json_pack("{ss si ss ss so}", "sci", sci.text, "an", sa->an,
					   "next_pn", next_pn_text(rx_state_last_pn(sa->rx)).text,
					   "lowest_pn", next_pn_text(replay_late_pn(sa->rx)).text,
					   "counters", counters_of_receiver(&sa->rx->tally));

		describe_key(object, link, sc, sa->an);
		json_array_append_new(sas, object);
	}
}

static void describe_rx(json_t *object, const struct link *link)
{
	const struct link_config *config = link->config;
	const struct channel_table *table = &link_secy(link)->channels;
	json_t *sas = json_array(), *scs = json_array();

	for (const struct sc_config *sc = config->rx; sc < config->rx + config->rx_count; sc++)
		describe_channel(sas, scs, link, secy_find_channel(link_secy(link), sc->sci), sc);
	for (size_t i = 0; link->agreement && table->count > 0 && i <= table->mask; i++)
		if (table->slots[i])
			describe_channel(sas, scs, link, table->slots[i], NULL);
	json_object_set_new(object, "rx", sas);
	json_object_set_new(object, "rx_scs", scs);
}

static void describe_settings(json_t *object, const struct macsec_settings *settings)
{
	set_text(object, "cipher", settings->suite->name);
	set_text(object, "kernel", macsec_kernel_name(settings->kernel));
	set_text(object, "sci", sci_text(settings->sci).text);
	set_flag(object, "protect", settings->protect);
	set_flag(object, "encrypt", settings->encrypt);
	set_flag(object, "send_sci", settings->send_sci);
	set_flag(object, "end_station", settings->end_station);
	set_flag(object, "scb", settings->scb);
	set_flag(object, "replay", settings->replay);
	set_integer(object, "window", settings->window);
	set_integer(object, "offset", settings->offset);
	set_text(object, "validate", config_validate_names[settings->validate]);
}

static json_t *describe_offload(const struct link *link)
{
	struct offload_counts counts = offload_counts(link->daemon->dataplane, link->index);
	json_t *object = json_object();

	set_text(object, "device", link->config->offload_device);
	set_integer(object, "min_bytes", link->config->offload_min_bytes);
	set_integer(object, "device_frames", counts.device_frames);
	set_integer(object, "queue_full_frames", counts.queue_full_frames);
	return object;
}

static json_t *describe_link(struct link *link)
{
	json_t *object = json_object();

	diagnosis_observe(link);
	set_text(object, "name", link->config->name);
	set_flag(object, "secure", !link->trouble);
	set_text(object, "trouble", link->trouble);
	set_text(object, "clear_port", link->clear_port->name);
	set_text(object, "secure_port", link->secure_port->name);
	describe_settings(object, &link_secy(link)->settings);
	set_integer(object, "mtu", link->config->mtu);
	set_integer(object, "usable_mtu", link_usable_mtu(link));
	if (link->config->offload_device)
		json_object_set_new(object, "offload", describe_offload(link));
	counters_describe_link(object, link);
	json_object_set_new(object, "tx", describe_tx(link));
	describe_rx(object, link);
	if (link->agreement)
		json_object_set_new(object, "mka", agreement_status(link->agreement));
	else if (link_secy(link)->tx_count > 0)
		set_time_left(object, link, status_pns_left(link));
	json_object_set_new(object, "diagnoses", diagnosis_of_link(link, object));
	return object;
}

json_t *status_document(struct daemon *daemon)
{
	size_t workers = daemon->config->worker_count;
	json_t *ports = json_array(), *links = json_array();

	supervise_ports(daemon);
	for (size_t i = 0; i < daemon->port_count; i++)
		json_array_append_new(ports, describe_port(&daemon->ports[i]));
	for (size_t i = 0; i < daemon->link_count; i++)
		json_array_append_new(links, describe_link(&daemon->links[i]));
	return json_pack("{ss sf si sf so so so}", "version", MACSECD_VERSION, "uptime_seconds",
			 (double)(clock_ms() - daemon->started_ms) / 1000, "workers",
			 workers ? (int)workers : 1, "busy_seconds",
			 dataplane_busy_seconds(daemon->dataplane), "diagnoses",
			 diagnosis_of_daemon(daemon), "links", links, "ports", ports);
}
