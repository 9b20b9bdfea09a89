#include "src/dataplane/eal/telemetry.h"

#include <errno.h>
#include <pthread.h>
#include <rte_telemetry.h>
#include <rte_version.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>

#if RTE_VERSION < RTE_VERSION_NUM(23, 3, 0, 0)
#define rte_tel_data_add_dict_uint rte_tel_data_add_dict_u64
#endif

enum {
	PATIENCE_SECONDS = 10,
	NAMES_PER_REPLY = 100, /* A reply holds 16 KB. */
};

static int question = -1;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t answered = PTHREAD_COND_INITIALIZER;
static uint64_t answer_count;
static json_t *latest;

typedef int reporter(const json_t *list, const char *parameter, struct rte_tel_data *reply);

static const char *name_of(const json_t *item)
{
	return json_string_value(json_object_get(item, "name"));
}

/* DPDK 22.11 garbles JSON strings beyond ASCII, so such bytes are written as in a URL. */
static void encode_name(char encoded[RTE_TEL_MAX_STRING_LEN], const char *name)
{
	size_t length = 0;

	for (; *name && length + sizeof("%00") <= RTE_TEL_MAX_STRING_LEN; name++) {
		unsigned char byte = *name;

		if (byte < ' ' || byte > '~' || strchr("\"%\\", byte))
			length += sprintf(encoded + length, "%%%02X", byte);
		else
			encoded[length++] = *name;
	}
	encoded[length] = '\0';
}

static bool is_called(const json_t *item, const char *name)
{
	char encoded[RTE_TEL_MAX_STRING_LEN];

	encode_name(encoded, name_of(item));
	return strcmp(name_of(item), name) == 0 || strcmp(encoded, name) == 0;
}

static int report_names(const json_t *list, const char *first, struct rte_tel_data *reply)
{
	size_t start = first ? strtoul(first, NULL, 10) : 0;
	char name[RTE_TEL_MAX_STRING_LEN];

	rte_tel_data_start_array(reply, RTE_TEL_STRING_VAL);
	for (size_t i = start; i < json_array_size(list) && i - start < NAMES_PER_REPLY; i++) {
		encode_name(name, name_of(json_array_get(list, i)));
		rte_tel_data_add_array_string(reply, name);
	}
	return 0;
}

static json_t *find(const json_t *list, const char *name_or_index)
{
	char *end;
	size_t index = strtoul(name_or_index, &end, 10);

	for (size_t i = 0; i < json_array_size(list); i++) {
		if (is_called(json_array_get(list, i), name_or_index))
			return json_array_get(list, i);
	}
	return *end == '\0' ? json_array_get(list, index) : NULL;
}

static int report_counters(const json_t *list, const char *which, struct rte_tel_data *reply)
{
	json_t *item = which ? find(list, which) : NULL;
	json_t *counters = json_object_get(item, "counters");
	const char *name;
	json_t *count;

	if (!item)
		return -EINVAL;
	rte_tel_data_start_dict(reply);
	/* A port's counters stand in the port itself. */
	json_object_foreach(counters ? counters : item, name, count) {
		if (json_is_integer(count))
			rte_tel_data_add_dict_uint(reply, name, json_integer_value(count));
	}
	return 0;
}

static int ask(const char *list, reporter *report, const char *parameter,
	       struct rte_tel_data *reply)
{
	struct timespec deadline;
	int result = 0;

	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec += PATIENCE_SECONDS;

	pthread_mutex_lock(&lock);
	uint64_t before = answer_count;

	eventfd_write(question, 1);
	while (answer_count == before && result == 0)
		result = -pthread_cond_clockwait(&answered, &lock, CLOCK_MONOTONIC, &deadline);
	if (result == 0)
		result = report(json_object_get(latest, list), parameter, reply);
	pthread_mutex_unlock(&lock);
	return result;
}

static const struct command {
	const char *path;
	const char *list;
	reporter *report;
	const char *help;
} commands[] = {
	{"/macsecd/links", "links", report_names, "Names of 100 links. Parameter: first index"},
	{"/macsecd/link", "links", report_counters, "A link's counters. Parameter: name or index"},
	{"/macsecd/ports", "ports", report_names, "Names of 100 ports. Parameter: first index"},
	{"/macsecd/port", "ports", report_counters, "A port's counters. Parameter: name or index"},
	{0},
};

static int on_command(const char *path, const char *parameter, struct rte_tel_data *reply)
{
	for (const struct command *command = commands; command->path; command++) {
		if (strcmp(command->path, path) == 0)
			return ask(command->list, command->report, parameter, reply);
	}
	return -EINVAL;
}

int telemetry_open(void)
{
	question = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	if (question < 0)
		return -1;
	for (const struct command *command = commands; command->path; command++) {
		if (rte_telemetry_register_cmd(command->path, on_command, command->help) != 0)
			return -1;
	}
	return question;
}

void telemetry_answer(json_t *status)
{
	eventfd_t questions;

	pthread_mutex_lock(&lock);
	eventfd_read(question, &questions);
	json_decref(latest);
	latest = status;
	answer_count++;
	pthread_cond_broadcast(&answered);
	pthread_mutex_unlock(&lock);
}
