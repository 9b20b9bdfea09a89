/* macsecctl watch: rates, from the difference between two samples of the status. */
#include <time.h>
#include <unistd.h>

#include "src/common/ethernet.h"
#include "src/common/field.h"
#include "src/ctl/client.h"
#include "src/ctl/number_option.h"
#include "src/ctl/status_fields.h"

static double growth(const json_t *before, const json_t *after, const char *direction,
		     const char *what)
{
	return field_number(link_totals(after, direction), what) -
	       field_number(link_totals(before, direction), what);
}

static bool fell(const json_t *before, const json_t *after, const char *direction)
{
	return growth(before, after, direction, "forwarded") < 0 ||
	       growth(before, after, direction, "octets") < 0 ||
	       growth(before, after, direction, "dropped") < 0;
}

static void print_direction(const json_t *before, const json_t *after, const char *direction,
			    double seconds)
{
	double frames = growth(before, after, direction, "forwarded");
	double octets = growth(before, after, direction, "octets");
	double drops = growth(before, after, direction, "dropped");

	/* The octet counters leave out both addresses. */
	printf("%12.0f %9.2f %11.0f ", frames / seconds,
	       (octets + ADDRESSES_BYTES * frames) * 8 / 1e6 / seconds, drops / seconds);
}

/* @p before is NULL for a link that was added since the last sample, and so began at zero. */
static void print_link(const json_t *before, const json_t *after, double seconds)
{
	/* So did one that was removed and added again. */
	if (fell(before, after, "out") || fell(before, after, "in"))
		before = NULL;
	print_direction(before, after, "out", seconds);
	print_direction(before, after, "in", seconds);
	printf("%-5s %s\n", link_state(after), shown(after, "name").text);
	show_diagnoses(after, stdout);
}

static void print_rates(const json_t *before, const json_t *after)
{
	double seconds =
		field_number(after, "uptime_seconds") - field_number(before, "uptime_seconds");
	double busy = field_number(after, "busy_seconds") - field_number(before, "busy_seconds");
	json_t *link;
	size_t i;

	if (seconds <= 0) {
		puts("macsecd has restarted");
		return;
	}
	printf("workers %.0f%% busy\n", 100 * busy / seconds / field_number(after, "workers"));
	show_diagnoses(after, stdout);
	printf("%12s %9s %11s %12s %9s %11s state link\n", "out frames/s", "out Mb/s",
	       "out drops/s", "in frames/s", "in Mb/s", "in drops/s");

	/* A reload adds, removes and reorders links, so they are paired by name. */
	json_t *earlier = json_object();

	json_array_foreach(json_object_get(before, "links"), i, link)
		json_object_set(earlier, field_text(link, "name"), link);
	json_array_foreach(json_object_get(after, "links"), i, link)
		print_link(json_object_get(earlier, field_text(link, "name")), link, seconds);
	json_decref(earlier);
}

/* @return The status; or NULL, once the user has been told why not. */
static json_t *take_sample(const char *socket_path)
{
	json_t *reply = client_ask(socket_path, (struct client_request){.command = "show"});
	json_t *status = json_incref(json_object_get(reply, "status"));

	json_decref(reply);
	return status;
}

int run_watch(const struct command_line *line)
{
	double seconds = 1, count = 0;

	if (!number_option(line, OPTION_INTERVAL, 0.1, 86400, &seconds) ||
	    !number_option(line, OPTION_COUNT, 1, 1e9, &count))
		return EXIT_USAGE;

	const struct timespec pause = {(time_t)seconds, (long)(seconds * 1e9) % 1000000000};
	const unsigned long rounds = (unsigned long)count; /* 0 is for ever. */
	json_t *before = take_sample(line->socket_path);
	bool going = before != NULL;

	for (unsigned long round = 0; going && (rounds == 0 || round < rounds); round++) {
		nanosleep(&pause, NULL);

		json_t *after = take_sample(line->socket_path);

		if (after && rounds == 0 && isatty(STDOUT_FILENO))
			fputs("\033[H\033[J", stdout);
		if (after)
			print_rates(before, after);
		/* main() reports output that could not be written. */
		going = after && fflush(stdout) == 0;
		json_decref(before);
		before = after;
	}
	json_decref(before);
	return going ? EXIT_SUCCESS : EXIT_FAILURE;
}
