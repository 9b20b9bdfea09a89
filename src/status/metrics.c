#include "src/status/metrics.h"

#include <string.h>

#include "src/common/array.h"
#include "src/common/field.h"

struct metric;

/* One line, as it is being written. */
struct sample {
	struct evbuffer *out;
	const struct metric *metric;
	const json_t *item; /* The status itself, a link or a port. */
	bool labelled;
};

struct metric {
	const char *name; /* After "macsecd_". It is a counter if it ends in "_total". */
	const char *list; /* "links", "ports", or NULL for the daemon. */
	void (*write)(struct sample *sample);
	const char *key; /* For the writer. */
	const char *help;
};

static void label(struct sample *sample, const char *name, const char *value)
{
	evbuffer_add_printf(sample->out, "%c%s=\"", sample->labelled ? ',' : '{', name);
	sample->labelled = true;
	while (*value) {
		size_t plain = strcspn(value, "\\\"\n");

		evbuffer_add(sample->out, value, plain);
		value += plain;
		if (*value) {
			evbuffer_add_printf(sample->out, "\\%c", *value == '\n' ? 'n' : *value);
			value++;
		}
	}
	evbuffer_add(sample->out, "\"", 1);
}

static void number_label(struct sample *sample, const char *name, long long value)
{
	char text[24];

	snprintf(text, sizeof(text), "%lld", value);
	label(sample, name, text);
}

static void begin(struct sample *sample)
{
	const char *list = sample->metric->list;

	evbuffer_add_printf(sample->out, "macsecd_%s", sample->metric->name);
	sample->labelled = false;
	if (!list)
		return;

	bool is_port = strcmp(list, "ports") == 0;

	label(sample, is_port ? "port" : "link", field_text(sample->item, "name"));
	/* Two ports may have one name, such as that of /dev/null. */
	if (is_port)
		number_label(sample, "index", field_integer(sample->item, "index"));
}

/* A string is a PN, in decimal. A null is a time that never comes. */
static void end(struct sample *sample, const json_t *value)
{
	const char *brace = sample->labelled ? "}" : "";

	if (json_is_string(value))
		evbuffer_add_printf(sample->out, "%s %s\n", brace, json_string_value(value));
	else if (json_is_real(value))
		evbuffer_add_printf(sample->out, "%s %.12g\n", brace, json_real_value(value));
	else if (json_is_null(value))
		evbuffer_add_printf(sample->out, "%s +Inf\n", brace);
	else
		evbuffer_add_printf(sample->out, "%s %lld\n", brace,
				    json_is_true(value) ? 1 : json_integer_value(value));
}

static void write_value(struct sample *sample, const json_t *object)
{
	const json_t *value = json_object_get(object, sample->metric->key);

	if (value) {
		begin(sample);
		end(sample, value);
	}
}

static void write_field(struct sample *sample)
{
	write_value(sample, sample->item);
}

static void write_known_value(struct sample *sample, const json_t *object)
{
	if (!json_is_null(json_object_get(object, sample->metric->key)))
		write_value(sample, object);
}

static void write_mka_field(struct sample *sample)
{
	write_known_value(sample, json_object_get(sample->item, "mka"));
}

static void write_probe_field(struct sample *sample)
{
	write_known_value(sample, json_object_get(sample->item, "probes"));
}

#define FIELDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* A line whose value is always 1, and whose labels are those fields of @p object. */
static void write_info(struct sample *sample, const json_t *object, const char *const *fields)
{
	begin(sample);
	for (; *fields; fields++)
		label(sample, *fields, field_text(object, *fields));
	end(sample, json_true());
}

static void write_version(struct sample *sample)
{
	write_info(sample, sample->item, FIELDS("version"));
}

static void write_link_info(struct sample *sample)
{
	write_info(sample, sample->item,
		   FIELDS("cipher", "kernel", "sci", "clear_port", "secure_port"));
}

static void write_diagnoses(struct sample *sample)
{
	const json_t *diagnosis;
	size_t i;

	json_array_foreach(json_object_get(sample->item, "diagnoses"), i, diagnosis)
		write_info(sample, diagnosis, FIELDS("code"));
}

static void write_directions(struct sample *sample)
{
	const char *direction;
	const json_t *totals;

	json_object_foreach(json_object_get(sample->item, "totals"), direction, totals) {
		begin(sample);
		label(sample, "direction", direction);
		end(sample, json_object_get(totals, sample->metric->key));
	}
}

/* Writes those counters of the owner whose names hold the key. */
static void write_counters_of(struct sample *sample, const json_t *owner, const char *sci)
{
	const char *name;
	const json_t *count;

	json_object_foreach(json_object_get(owner, "counters"), name, count) {
		if (!strstr(name, sample->metric->key))
			continue;
		begin(sample);
		if (sci)
			label(sample, "sci", sci);
		label(sample, "counter", name);
		end(sample, count);
	}
}

static void write_counters(struct sample *sample)
{
	write_counters_of(sample, sample->item, NULL);
}

static void write_mka_counters(struct sample *sample)
{
	write_counters_of(sample, json_object_get(sample->item, "mka"), NULL);
}

static void write_privacy_counters(struct sample *sample)
{
	write_counters_of(sample, json_object_get(sample->item, "encapsulation"), NULL);
}

static void write_probe_counters(struct sample *sample)
{
	write_counters_of(sample, json_object_get(sample->item, "probes"), NULL);
}

static void write_sc_counters(struct sample *sample)
{
	const json_t *sc;
	size_t i;

	json_array_foreach(json_object_get(sample->item, "rx_scs"), i, sc)
		write_counters_of(sample, sc, field_text(sc, "sci"));
}

static void write_sc_names(struct sample *sample)
{
	const json_t *sc;
	size_t i;

	json_array_foreach(json_object_get(sample->item, "rx_scs"), i, sc) {
		if (json_object_get(sc, "name"))
			write_info(sample, sc, FIELDS("sci", "name"));
	}
}

static void write_tx_sas(struct sample *sample)
{
	const json_t *sa;
	size_t i;

	json_array_foreach(json_object_get(sample->item, "tx"), i, sa) {
		begin(sample);
		number_label(sample, "an", field_integer(sa, "an"));
		end(sample, json_object_get(sa, sample->metric->key));
	}
}

static void write_mka_state(struct sample *sample)
{
	const json_t *mka = json_object_get(sample->item, "mka");

	if (mka)
		write_info(sample, mka, FIELDS("state"));
}

static json_t *tls_of(const struct sample *sample)
{
	return json_object_get(json_object_get(sample->item, "mka"), "tls");
}

static void write_tls_info(struct sample *sample)
{
	if (field_flag(tls_of(sample), "authenticated"))
		write_info(sample, tls_of(sample), FIELDS("peer_name", "role", "version", "group"));
}

static void write_tls_expiries(struct sample *sample)
{
	const char *certificate;
	const json_t *time;

	json_object_foreach(json_object_get(tls_of(sample), "expires"), certificate, time) {
		begin(sample);
		label(sample, "certificate", certificate);
		end(sample, time);
	}
}

static void write_tls_failure(struct sample *sample)
{
	const json_t *failure = json_object_get(tls_of(sample), "failure");

	if (json_is_object(failure))
		write_info(sample, failure, FIELDS("code"));
}

static void write_tls_counters(struct sample *sample)
{
	write_counters_of(sample, tls_of(sample), NULL);
}

static const struct metric metrics[] = {
	{"build_info", NULL, write_version, NULL, "The version that is running."},
	{"uptime_seconds", NULL, write_field, "uptime_seconds", "Time since the start."},
	{"workers", NULL, write_field, "workers", "Threads that forward frames."},
	{"worker_busy_seconds_total", NULL, write_field, "busy_seconds",
	 "Time that the workers have spent on frames."},
	{"diagnosis", NULL, write_diagnoses, NULL, "A present fault that concerns every link."},

	{"link_info", "links", write_link_info, NULL, "How the link is set up."},
	{"link_secure", "links", write_field, "secure", "Whether the link can carry frames."},
	{"link_diagnosis", "links", write_diagnoses, NULL, "A present fault of the link."},
	{"link_frames_total", "links", write_counters, "Pkts", "Frames, each under one counter."},
	{"link_bytes_total", "links", write_counters, "Octets", "User Data protected or verified."},
	{"link_forwarded_frames_total", "links", write_directions, "forwarded", "Frames sent on."},
	{"link_dropped_frames_total", "links", write_directions, "dropped", "Frames dropped."},
	{"link_lost_frames_total", "links", write_field, "lost_frames",
	 "Frames that peers sent, and that never came."},
	{"link_rtt_seconds", "links", write_probe_field, "rtt_seconds",
	 "The latest round trip of a probe."},
	{"link_probe_events_total", "links", write_probe_counters, "",
	 "Probes, and losses of continuity."},
	{"link_pn_exhaustion_seconds", "links", write_field, "pn_exhaustion_seconds",
	 "Time until every transmit SA is used up, at the recent rate."},
	{"link_encapsulation_total", "links", write_privacy_counters, "",
	 "The counters of 802.1AEdk."},
	{"tx_sa_active", "links", write_tx_sas, "active", "Whether this SA is the one in use."},
	{"tx_sa_pns_left", "links", write_tx_sas, "pns_left",
	 "Frames that this SA may still send."},
	{"rx_sc_info", "links", write_sc_names, NULL, "The name of a peer that has one."},
	{"rx_sc_frames_total", "links", write_sc_counters, "Pkts", "Frames from one peer."},

	{"mka_state", "links", write_mka_state, NULL, "The state of key agreement."},
	{"mka_live_peers", "links", write_mka_field, "live_peers", "Peers that hold the CAK."},
	{"mka_key_server", "links", write_mka_field, "is_key_server", "Whether this end is it."},
	{"mka_key_number", "links", write_mka_field, "key_number", "Of the SAK that sends."},
	{"mka_events_total", "links", write_mka_counters, "", "MKPDUs and SAKs."},

	{"tls_info", "links", write_tls_info, NULL,
	 "The peer that has been authenticated, and how."},
	{"tls_expiry_timestamp_seconds", "links", write_tls_expiries, NULL,
	 "When our certificate, the peer's, the CA or the CRL expires."},
	{"tls_failure", "links", write_tls_failure, NULL, "Why the last handshake failed."},
	{"tls_events_total", "links", write_tls_counters, "", "EAP frames and handshakes."},

	{"port_carrier", "ports", write_field, "carrier", "Whether the port has a carrier."},
	{"port_rx_frames_total", "ports", write_field, "rx_frames", "Frames received."},
	{"port_rx_missed_total", "ports", write_field, "rx_missed", "Frames lost to a full queue."},
	{"port_rx_no_buffer_total", "ports", write_field, "rx_no_buffer",
	 "Times without a buffer."},
	{"port_rx_errors_total", "ports", write_field, "rx_errors", "Cut, long or damaged frames."},
	{"port_rx_no_link_total", "ports", write_field, "rx_no_link",
	 "Frames of no link's VLAN or VNI."},
	{"port_tx_frames_total", "ports", write_field, "tx_frames", "Frames sent."},
	{"port_tx_errors_total", "ports", write_field, "tx_errors", "Frames taken, then lost."},
};

void metrics_write(struct evbuffer *out, const json_t *status)
{
	for (const struct metric *metric = metrics; metric < metrics + ARRAY_SIZE(metrics);
	     metric++) {
		struct sample sample = {.out = out, .metric = metric, .item = status};

		evbuffer_add_printf(out, "# HELP macsecd_%s %s\n# TYPE macsecd_%s %s\n",
				    metric->name, metric->help, metric->name,
				    strstr(metric->name, "_total") ? "counter" : "gauge");
		if (!metric->list) {
			metric->write(&sample);
			continue;
		}

		size_t i;

		json_array_foreach(json_object_get(status, metric->list), i, sample.item)
			metric->write(&sample);
	}
}
