#include "src/status/cleared.h"

#include <string.h>

#include "src/common/field.h"

bool status_clear(const struct site *site, struct link *link)
{
	const struct link_config *config = link->setup.config;
	json_t *status = status_document(site, link), *ports = json_object_get(status, "ports");

	if (!status)
		return false;
	if (site->config->ports[config->secure.port].link_count > 1)
		json_array_remove(ports, 1);
	if (site->config->ports[config->clear.port].link_count > 1)
		json_array_remove(ports, 0);
	json_decref(link->cleared);
	link->cleared = status;
	return true;
}

/* One that is lower than it was has begun again by itself. */
static void subtract_count(json_t *count, const json_t *then)
{
	if (json_integer_value(count) >= json_integer_value(then))
		json_integer_set(count, json_integer_value(count) - json_integer_value(then));
}

/* Subtracts those integers of an object whose names hold @p part. */
static void subtract(json_t *object, const json_t *then, const char *part)
{
	const char *name;
	json_t *count;

	json_object_foreach(object, name, count)
		if (strstr(name, part))
			subtract_count(count, json_object_get(then, name));
}

static void subtract_field(json_t *owner, const json_t *then, const char *key)
{
	subtract(json_object_get(owner, key), json_object_get(then, key), "");
}

/* Of an SA, an SC or a part of the link, unless another has taken its place since. */
static void subtract_counters(json_t *owner, const json_t *then)
{
	if (field_integer(owner, "serial") == field_integer(then, "serial"))
		subtract_field(owner, then, "counters");
}

struct number_key {
	char text[24];
};

static struct number_key key_of(const json_t *item, const char *field)
{
	struct number_key key;

	snprintf(key.text, sizeof(key.text), "%lld", field_integer(item, field));
	return key;
}

/* Adds the items of @p list to @p index, each under the number in its @p field. */
static void index_by(json_t *index, const json_t *list, const char *field)
{
	json_t *item;
	size_t i;

	json_array_foreach(list, i, item)
		json_object_set(index, key_of(item, field).text, item);
}

static void subtract_list(json_t *link, const json_t *then, const char *key)
{
	json_t *index = json_object(), *item;
	size_t i;

	index_by(index, json_object_get(then, key), "serial");
	json_array_foreach(json_object_get(link, key), i, item)
		subtract_counters(item, json_object_get(index, key_of(item, "serial").text));
	json_decref(index);
}

static void subtract_link(json_t *link, const json_t *then)
{
	json_t *mka = json_object_get(link, "mka"), *mka_then = json_object_get(then, "mka");

	subtract(link, then, "lost_frames");
	subtract_field(link, then, "counters");
	subtract_field(link, then, "sa_misses");
	subtract_field(json_object_get(link, "totals"), json_object_get(then, "totals"), "out");
	subtract_field(json_object_get(link, "totals"), json_object_get(then, "totals"), "in");
	subtract(json_object_get(link, "offload"), json_object_get(then, "offload"), "_frames");
	subtract_counters(json_object_get(link, "encapsulation"),
			  json_object_get(then, "encapsulation"));
	subtract_counters(json_object_get(link, "probes"), json_object_get(then, "probes"));
	subtract_counters(mka, mka_then);
	if (field_integer(mka, "serial") == field_integer(mka_then, "serial"))
		subtract_counters(json_object_get(mka, "tls"), json_object_get(mka_then, "tls"));
	subtract_list(link, then, "tx");
	subtract_list(link, then, "rx");
	subtract_list(link, then, "rx_scs");
}

json_t *status_since_clearing(const struct site *site, struct link *only)
{
	json_t *status = status_document(site, only), *ports_then = json_object(), *item;
	size_t i;

	json_array_foreach(json_object_get(status, "links"), i, item) {
		const struct link *link = site_find_link(site, field_text(item, "name"));
		const json_t *then = link ? link->cleared : NULL;

		if (!then)
			continue;
		subtract_link(item, json_array_get(json_object_get(then, "links"), 0));
		json_object_set_new(item, "cleared_seconds",
				    json_real(field_number(status, "uptime_seconds") -
					      field_number(then, "uptime_seconds")));
		index_by(ports_then, json_object_get(then, "ports"), "index");
	}
	json_array_foreach(json_object_get(status, "ports"), i, item) {
		const json_t *then = json_object_get(ports_then, key_of(item, "index").text);

		subtract(item, then, "rx_");
		subtract(item, then, "tx_");
	}
	json_decref(ports_then);
	return status;
}
