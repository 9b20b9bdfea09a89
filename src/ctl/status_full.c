#include "src/ctl/status_full.h"

#include <string.h>

#include "src/common/array.h"
#include "src/common/field.h"
#include "src/common/text.h"
#include "src/config/setting_text.h"
#include "src/ctl/status_fields.h"

enum {
	LINE_COLUMNS = 100,
	MAX_TABLE_COLUMNS = 16,
};

/* Any other counter appears once it has counted something. */
static const char always_shown[] =
	" OutPktsEncrypted OutPktsProtected OutPktsUntagged OutPktsTooLong OutPktsQueueFull"
	" OutOctetsEncrypted OutOctetsProtected InPktsOK InPktsLate InPktsNotValid InPktsNoTag"
	" InPktsBadTag InPktsNoSAError InPktsQueueFull InOctetsDecrypted InOctetsValidated"
	" rx_frames rx_missed rx_no_buffer rx_errors tx_frames tx_errors mkpdus_sent"
	" mkpdus_accepted handshakes_succeeded ";

struct table {
	FILE *out;
	int indent;
	int width;
	size_t count;
	struct {
		const char *name;
		long long value;
		int width;
	} columns[MAX_TABLE_COLUMNS];
};

static struct short_text duration(const json_t *seconds)
{
	static const struct {
		const char *name;
		double seconds;
	} units[] = {
		{"years", 365.25 * 86400}, {"days", 86400}, {"h", 3600}, {"min", 60}, {"s", 1}};
	double value = json_number_value(seconds);
	struct short_text result = {"over 1000 years"};
	size_t i = 0;

	while (i + 1 < ARRAY_SIZE(units) && value < 2 * units[i].seconds)
		i++;
	if (value <= 1000 * units[0].seconds)
		snprintf(result.text, sizeof(result.text), "%.0f %s", value / units[i].seconds,
			 units[i].name);
	return result;
}

static void flush_table(struct table *table)
{
	if (table->count == 0)
		return;
	fprintf(table->out, "%*sstats:", table->indent, "");
	for (size_t i = 0; i < table->count; i++)
		fprintf(table->out, " %*s", table->columns[i].width, table->columns[i].name);
	fprintf(table->out, "\n%*s      ", table->indent, "");
	for (size_t i = 0; i < table->count; i++)
		fprintf(table->out, " %*lld", table->columns[i].width, table->columns[i].value);
	fputc('\n', table->out);
	table->count = 0;
	table->width = 0;
}

static void add_column(struct table *table, const char *name, long long value)
{
	int digits = snprintf(NULL, 0, "%lld", value);
	int width = digits > (int)strlen(name) ? digits : (int)strlen(name);

	if (table->count == MAX_TABLE_COLUMNS ||
	    table->indent + (int)strlen("stats: ") + table->width + width > LINE_COLUMNS)
		flush_table(table);
	table->columns[table->count].name = name;
	table->columns[table->count].value = value;
	table->columns[table->count++].width = width;
	table->width += 1 + width;
}

/* Prints the counters whose names hold @p part. */
static void show_counters(json_t *counters, const char *part, int indent, FILE *out)
{
	struct table table = {.out = out, .indent = indent};
	const char *name;
	const json_t *count;
	char word[64];

	json_object_foreach(counters, name, count) {
		snprintf(word, sizeof(word), " %s ", name);
		if (strstr(word, part) && (json_integer_value(count) || strstr(always_shown, word)))
			add_column(&table, name, json_integer_value(count));
	}
	flush_table(&table);
}

static void show_sa(const json_t *sa, const char *state, FILE *out)
{
	const json_t *time_left = json_object_get(sa, "pn_exhaustion_seconds");

	fprintf(out, "        %lld: PN %s, state %s", field_integer(sa, "an"),
		field_text(sa, "next_pn"), state);
	if (json_object_get(sa, "ssci"))
		fprintf(out, ", SSCI %lld", field_integer(sa, "ssci"));
	if (json_object_get(sa, "fingerprint"))
		fprintf(out, ", key fingerprint %s", field_text(sa, "fingerprint"));
	if (json_is_number(time_left) && field_flag(sa, "active"))
		fprintf(out, ", PNs last %s", duration(time_left).text);
	fputc('\n', out);
	show_counters(json_object_get(sa, "counters"), "Pkts", 8, out);
}

static void show_tx(const json_t *link, FILE *out)
{
	const json_t *time_left = json_object_get(link, "pn_exhaustion_seconds");
	const json_t *sas = json_object_get(link, "tx");
	const json_t *sa;
	size_t i;

	fprintf(out, "    TXSC: %s", field_text(link, "sci"));
	json_array_foreach(sas, i, sa) {
		if (field_flag(sa, "active"))
			fprintf(out, " on SA %lld", field_integer(sa, "an"));
	}
	if (json_is_number(time_left))
		fprintf(out, ", PN exhaustion in %s", duration(time_left).text);
	else if (time_left)
		fputs(", PN exhaustion never while idle", out);
	fputc('\n', out);
	json_array_foreach(sas, i, sa)
		show_sa(sa,
			field_flag(sa, "exhausted") ? "exhausted"
			: field_flag(sa, "active")  ? "on"
						    : "standby",
			out);
}

/* The SAs are listed in the order of their SCs. */
static void show_rx(const json_t *link, FILE *out)
{
	const json_t *sas = json_object_get(link, "rx");
	const json_t *sc;
	size_t next_sa = 0;
	size_t i;

	json_array_foreach(json_object_get(link, "rx_scs"), i, sc) {
		const char *sci = field_text(sc, "sci");

		if (*field_text(sc, "name"))
			fprintf(out, "    RXSC: %s (%s)\n", sci, shown(sc, "name").text);
		else
			fprintf(out, "    RXSC: %s\n", sci);
		show_counters(json_object_get(sc, "counters"), "", 4, out);
		while (*sci && strcmp(field_text(json_array_get(sas, next_sa), "sci"), sci) == 0)
			show_sa(json_array_get(sas, next_sa++), "on", out);
	}
}

static void show_mka(const json_t *mka, FILE *out)
{
	const json_t *item;
	size_t i;

	fprintf(out, "    MKA: %s", field_text(mka, "state"));
	if (*field_text(mka, "key_server"))
		fprintf(out, ", key server %s%s", field_text(mka, "key_server"),
			field_flag(mka, "is_key_server") ? " (this end)" : "");
	if (field_integer(mka, "key_number"))
		fprintf(out, ", key number %lld", field_integer(mka, "key_number"));
	fputc('\n', out);
	show_counters(json_object_get(mka, "counters"), "", 4, out);
	json_array_foreach(json_object_get(mka, "keys"), i, item)
		fprintf(out, "        CKN %s: %s%s\n", field_text(item, "ckn"),
			field_text(item, "state"),
			field_flag(item, "fallback") ? ", fallback" : "");
	json_array_foreach(json_object_get(mka, "peers"), i, item)
		fprintf(out, "        peer %s: %s, priority %lld, member %s\n",
			field_text(item, "sci"), field_flag(item, "live") ? "live" : "potential",
			field_integer(item, "priority"), field_text(item, "member_id"));
}

static void show_expiry(const json_t *tls, const char *key, FILE *out)
{
	const json_t *time = json_object_get(json_object_get(tls, "expires"), key);

	if (time)
		fprintf(out, ", expires %s", time_text(json_integer_value(time)).text);
	fputc('\n', out);
}

static void show_tls(const json_t *tls, FILE *out)
{
	const json_t *failure = json_object_get(tls, "failure");

	if (field_flag(tls, "authenticated"))
		fprintf(out, "    EAP-TLS: %s, TLS %s, key exchange %s, %s ago\n",
			field_text(tls, "role"), field_text(tls, "version"),
			field_text(tls, "group"),
			duration(json_object_get(tls, "age_seconds")).text);
	else
		fputs("    EAP-TLS: not authenticated\n", out);
	show_counters(json_object_get(tls, "counters"), "", 4, out);
	fprintf(out, "        our certificate: %s", shown(tls, "name").text);
	show_expiry(tls, "own", out);
	fprintf(out, "        peer's certificate: %s", shown(tls, "peer_name").text);
	show_expiry(tls, "peer", out);
	if (json_is_object(failure))
		fprintf(out, "        last failure: %s\n", shown(failure, "text").text);
}

static void show_settings(const json_t *link, FILE *out)
{
	static const char *const switches[] = {"protect",     "encrypt", "send_sci",
					       "end_station", "scb",     "replay"};

	fputs("   ", out);
	for (size_t i = 0; i < ARRAY_SIZE(switches); i++)
		fprintf(out, " %s %s", switches[i], field_flag(link, switches[i]) ? "on" : "off");
	fprintf(out, " window %lld validate %s\n", field_integer(link, "window"),
		field_text(link, "validate"));
	fprintf(out, "    cipher suite: %s, kernel %s, offset %lld, mtu %lld (usable %lld)\n",
		field_text(link, "cipher"), field_text(link, "kernel"),
		field_integer(link, "offset"), field_integer(link, "mtu"),
		field_integer(link, "usable_mtu"));
}

static void show_carrier(const json_t *link, FILE *out)
{
	const json_t *encapsulation = json_object_get(link, "encapsulation");

	if (json_object_get(link, "vni"))
		fprintf(out, "    VXLAN: vni %lld, remote %s\n", field_integer(link, "vni"),
			*field_text(link, "remote") ? field_text(link, "remote") : "not known yet");
	if (field_integer(link, "rate"))
		fprintf(out, "    rate: %s\n", rate_text(field_integer(link, "rate")).text);
	if (!encapsulation)
		return;
	fprintf(out, "    encapsulation: to %s, privacy %s\n",
		field_text(encapsulation, "peer_address"), field_text(link, "privacy"));
	show_counters(json_object_get(encapsulation, "counters"), " out-", 4, out);
	show_counters(json_object_get(encapsulation, "counters"), " in-", 4, out);
}

static void show_probes(const json_t *probes, FILE *out)
{
	fprintf(out, "    probes: every %lld ms, %s", field_integer(probes, "interval_ms"),
		field_text(probes, "state"));
	if (json_is_number(json_object_get(probes, "rtt_seconds")))
		fprintf(out, ", round trip %.3f ms", 1000 * field_number(probes, "rtt_seconds"));
	fputc('\n', out);
	show_counters(json_object_get(probes, "counters"), "", 4, out);
}

static void show_link(const json_t *link, FILE *out)
{
	const json_t *mka = json_object_get(link, "mka");

	fprintf(out, "%s: %s, %s to %s\n", shown(link, "name").text, link_state(link),
		shown(link, "clear_port").text, shown(link, "secure_port").text);
	show_diagnoses(link, out);
	show_settings(link, out);
	if (json_object_get(link, "cleared_seconds"))
		fprintf(out, "    counters cleared %s ago\n",
			duration(json_object_get(link, "cleared_seconds")).text);
	show_counters(json_object_get(link, "counters"), " Out", 4, out);
	show_counters(json_object_get(link, "counters"), " In", 4, out);
	if (field_integer(link, "lost_frames"))
		fprintf(out, "    lost on the way here: %lld frames\n",
			field_integer(link, "lost_frames"));
	if (json_object_get(link, "probes"))
		show_probes(json_object_get(link, "probes"), out);
	show_carrier(link, out);
	if (json_object_get(mka, "tls"))
		show_tls(json_object_get(mka, "tls"), out);
	if (mka)
		show_mka(mka, out);
	show_tx(link, out);
	show_rx(link, out);
}

void print_full_status(const json_t *status, FILE *out)
{
	json_t *item;
	size_t i;

	fprintf(out, "macsecd %s, running for %s\n", field_text(status, "version"),
		duration(json_object_get(status, "uptime_seconds")).text);
	show_diagnoses(status, out);
	json_array_foreach(json_object_get(status, "links"), i, item)
		show_link(item, out);
	json_array_foreach(json_object_get(status, "ports"), i, item) {
		fprintf(out, "%s: carrier %s%s\n", shown(item, "name").text,
			field_flag(item, "carrier") ? "on" : "off",
			field_flag(item, "held_down") ? ", held down by link-loss forwarding" : "");
		show_counters(item, " rx_", 4, out);
		show_counters(item, " tx_", 4, out);
	}
}
