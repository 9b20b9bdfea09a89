#include "src/status/status.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "src/common/clock.h"
#include "src/common/fingerprint.h"
#include "src/link/health.h"
#include "src/link/static_keys.h"
#include "src/status/counters.h"
#include "src/status/diagnosis.h"
#include "src/status/mka.h"
#include "src/status/probes.h"
#include "src/status/text.h"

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

static json_t *describe_port(void *item)
{
	const struct link_port *port = item;
	const struct port_status status = link_port_status(port);
	json_t *object = json_object();

	set_text(object, "name", port->name);
	set_integer(object, "index", port->index);
	set_flag(object, "carrier", status.carrier);
	set_flag(object, "held_down", status.held_down);
	set_integer(object, "max_frame_bytes", status.max_frame_bytes);
	set_integer(object, "rx_frames", status.rx_frames);
	set_integer(object, "rx_missed", status.rx_missed);
	set_integer(object, "rx_no_buffer", status.rx_no_buffer);
	set_integer(object, "rx_errors", status.rx_errors);
	set_integer(object, "rx_no_link", status.rx_no_link);
	set_integer(object, "tx_frames", status.tx_frames);
	set_integer(object, "tx_errors", status.tx_errors);
	return object;
}

/* It is null on an idle link, since JSON has no infinity. */
static void set_time_left(json_t *object, const struct symptoms *symptoms, double pns)
{
	double seconds = symptoms_seconds_for(symptoms, pns);

	json_object_set_new(object, "pn_exhaustion_seconds",
			    isinf(seconds) ? json_null() : json_real(round(seconds)));
}

/* @p sc is NULL for a peer that is not in the site file. */
static void describe_key(json_t *object, const struct link *link, const struct sc_config *sc,
			 unsigned int an)
{
	const struct macsec_suite *suite = link->setup.config->secy.suite;
	const struct macsec_sa_params *params = sc ? static_keys_find(sc, an) : NULL;

	if (!params)
		return;
	set_text(object, "fingerprint", fingerprint_text(params->key, suite->key_bytes).text);
	if (suite->nonce == MACSEC_NONCE_SALTED_SSCI_PN)
		set_integer(object, "ssci", params->ssci);
}

static json_t *describe_tx(const struct link *link, const struct symptoms *symptoms)
{
	const struct tx_sc_view tx = secy_tx_sc(link_secy(link));
	const struct short_text sci = sci_text(secy_settings(link_secy(link))->sci);
	json_t *sas = json_array();

	for (const struct tx_sa_view *sa = tx.sas; sa < tx.sas + tx.sa_count; sa++) {
		json_t *object =
			json_pack("{ss si ss sb sb so}", "sci", sci.text, "an", sa->an, "next_pn",
				  next_pn_text(sa->last_pn).text, "active", sa->active, "exhausted",
				  sa->pns_left == 0, "counters", counters_of_sender(sa->tally));

		set_integer(object, "serial", sa->tally->serial);
		json_object_set_new(object, "pns_left", json_sprintf("%" PRIu64, sa->pns_left));
		set_time_left(object, symptoms, (double)sa->pns_left);
		describe_key(object, link, &link->setup.config->tx, sa->an);
		json_array_append_new(sas, object);
	}
	return sas;
}

static void describe_rx_sc(json_t *sas, json_t *scs, const struct link *link,
			   const struct rx_sc_view *view, const struct sc_config *sc)
{
	const struct short_text sci = sci_text(view->sci);

	json_array_append_new(scs, json_pack("{ss ss* sI so}", "sci", sci.text, "name",
					     sc ? sc->name : NULL, "serial",
					     (json_int_t)view->tally->serial, "counters",
					     counters_of_receiver(view->tally)));
	for (unsigned int an = 0; an < MACSEC_AN_COUNT; an++) {
		const struct rx_sa_view *sa = &view->sas[an];

		if (!sa->tally)
			continue;

		json_t *object = json_pack("{ss si ss ss so}", "sci", sci.text, "an", an, "next_pn",
					   next_pn_text(sa->last_pn).text, "lowest_pn",
					   next_pn_text(sa->late_pn).text, "counters",
					   counters_of_receiver(sa->tally));

		set_integer(object, "serial", sa->tally->serial);
		describe_key(object, link, sc, an);
		json_array_append_new(sas, object);
	}
}

/* Peers stand in the site file's order, if that lists any. */
static void describe_rx(json_t *object, const struct link *link)
{
	const struct link_config *config = link->setup.config;
	json_t *sas = json_array(), *scs = json_array();
	struct rx_sc_view view;

	for (size_t i = 0; i < config->rx_count; i++) {
		view = secy_rx_sc(link_secy(link), config->rx[i].sci);
		describe_rx_sc(sas, scs, link, &view, &config->rx[i]);
	}
	for (size_t cursor = 0;
	     config->rx_count == 0 && secy_next_rx_sc(link_secy(link), &cursor, &view);)
		describe_rx_sc(sas, scs, link, &view, NULL);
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
	struct offload_counts counts = offload_counts(link->handle);
	json_t *object = json_object();

	set_text(object, "device", link->setup.config->offload_device);
	set_integer(object, "min_bytes", link->setup.config->offload_min_bytes);
	set_integer(object, "device_frames", counts.device_frames);
	set_integer(object, "queue_full_frames", counts.queue_full_frames);
	return object;
}

static void describe_carrier(json_t *object, const struct link *link)
{
	const struct link_config *config = link->setup.config;
	const struct endpoint remote = dataplane_remote(link->handle).peer;

	set_flag(object, "encapsulate", config->carrier.encapsulate);
	set_text(object, "privacy", config_privacy_names[config->carrier.privacy]);
	if (config->carrier.rate)
		set_integer(object, "rate", config->carrier.rate);
	if (config->secure.tunnel) {
		set_integer(object, "vni", config->secure.vni);
		json_object_set_new(object, "remote",
				    remote.family ? json_string(endpoint_text(&remote).text)
						  : json_null());
	}
	if (config->carrier.encapsulate)
		json_object_set_new(
			object, "encapsulation",
			json_pack("{ss so}", "peer_address",
				  address_text(link->setup.policy->mppdu_addresses).text,
				  "counters", counters_of_privacy(link)));
}

static json_t *describe_link(const struct link *link)
{
	const struct link_setup *setup = &link->setup;
	const struct symptoms symptoms = health_symptoms(link);
	json_t *object = json_object();

	set_text(object, "name", setup->config->name);
	set_flag(object, "secure", !link->trouble);
	set_text(object, "trouble", link->trouble);
	set_text(object, "clear_port", setup->clear_port->name);
	set_text(object, "secure_port", setup->secure_port->name);
	describe_settings(object, secy_settings(link_secy(link)));
	set_integer(object, "mtu", setup->config->mtu);
	set_integer(object, "usable_mtu", link_usable_mtu(link));
	describe_carrier(object, link);
	if (setup->device)
		json_object_set_new(object, "offload", describe_offload(link));
	counters_describe_link(object, link);
	set_integer(object, "lost_frames", link->loss.frames);
	if (setup->config->probe_ms)
		json_object_set_new(object, "probes", status_of_probes(link));
	json_object_set_new(object, "tx", describe_tx(link, &symptoms));
	describe_rx(object, link);
	if (setup->keys->mka)
		json_object_set_new(object, "mka", status_of_mka(setup->keys));
	if (setup->config->tx.sa_count > 0)
		set_time_left(object, &symptoms, diagnosis_pns_left(link));
	json_object_set_new(object, "diagnoses", diagnosis_of_link(link, &symptoms));
	return object;
}

/* One link's lock at a time, so that key agreement goes on meanwhile. */
static json_t *describe_locked(void *item)
{
	struct link *link = item;

	pthread_mutex_lock(&link->lock);
	json_t *object = describe_link(link);

	pthread_mutex_unlock(&link->lock);
	return object;
}

static int by_serial(const void *left, const void *right)
{
	const struct link *one = *(struct link *const *)left, *other = *(struct link *const *)right;

	return (one->serial > other->serial) - (one->serial < other->serial);
}

static int by_index(const void *left, const void *right)
{
	const struct link_port *one = *(struct link_port *const *)left;
	const struct link_port *other = *(struct link_port *const *)right;

	return (one->index > other->index) - (one->index < other->index);
}

/* Describes an array of pointers in sorted order, which a reordered site file so leaves alone. */
static json_t *describe_each(const void *pointers, size_t count, comparison_fn_t compare,
			     json_t *(*describe)(void *item))
{
	void **items = calloc(count, sizeof(*items));
	json_t *list = items ? json_array() : NULL;

	if (list) {
		memcpy((void *)items, pointers, count * sizeof(*items));
		qsort((void *)items, count, sizeof(*items), compare);
	}
	for (size_t i = 0; list && i < count; i++)
		json_array_append_new(list, describe(items[i]));
	free((void *)items);
	return list;
}

json_t *status_document(const struct site *site, struct link *only)
{
	json_t *ports, *links;

	if (only) {
		pthread_mutex_lock(&only->lock);
		ports = json_pack("[o o]", describe_port(only->setup.clear_port),
				  describe_port(only->setup.secure_port));
		links = json_pack("[o]", describe_link(only));
		pthread_mutex_unlock(&only->lock);
	} else {
		ports = describe_each((void *)site->ports, site->port_count, by_index,
				      describe_port);
		links = describe_each((void *)site->links, site->link_count, by_serial,
				      describe_locked);
	}
	return json_pack("{ss sf si sf so so so}", "version", MACSECD_VERSION, "uptime_seconds",
			 (double)(clock_ms() - site->started_ms) / 1000, "workers",
			 (int)(site->config->worker_count ?: 1), "busy_seconds",
			 dataplane_busy_seconds(site->services.dataplane), "diagnoses",
			 diagnosis_of_site(site), "links", links, "ports", ports);
}
