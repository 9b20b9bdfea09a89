#include "src/ctl/watch.h"

#include <time.h>
#include <unistd.h>

#include "src/common/field.h"
#include "src/ctl/call.h"
#include "src/ctl/show.h"

enum {
	ADDRESS_BYTES = 12 /* The octet counters leave out both addresses. */
};

static double total(const json_t *link, const char *direction, const char *what)
{
	return field_number(json_object_get(json_object_get(link, "totals"), direction), what);
}

static void print_direction(const json_t *before, const json_t *after, const char *direction,
			    double seconds)
{
	double frames =
		total(after, direction, "forwarded") - total(before, direction, "forwarded");
	double octets = total(after, direction, "octets") - total(before, direction, "octets");
	double drops = total(after, direction, "dropped") - total(before, direction, "dropped");

	printf("%12.0f %9.2f %11.0f ", frames / seconds,
	       (octets + ADDRESS_BYTES * frames) * 8 / 1e6 / seconds, drops / seconds);
}

static void print_rates(const json_t *before, const json_t *after)
{
	double seconds =
		field_number(after, "uptime_seconds") - field_number(before, "uptime_seconds");
	double busy = field_number(after, "busy_seconds") - field_number(before, "busy_seconds");
	const json_t *link;
	size_t i;

	if (seconds <= 0) {
		puts("macsecd has restarted");
		return;
	}
	printf("workers %.0f%% busy\n", 100 * busy / seconds / field_number(after, "workers"));
	show_diagnoses(after, "    ", stdout);
	printf("%12s %9s %11s %12s %9s %11s state link\n", "out frames/s", "out Mb/s",
	       "out drops/s", "in frames/s", "in Mb/s", "in drops/s");
	json_array_foreach(json_object_get(after, "links"), i, link) {
		const json_t *earlier = json_array_get(json_object_get(before, "links"), i);

		print_direction(earlier, link, "out", seconds);
		print_direction(earlier, link, "in", seconds);
		printf("%-5s %s\n", field_flag(link, "secure") ? "up" : "down",
		       shown(link, "name").text);
		show_diagnoses(link, "    ", stdout);
	}
}

bool watch_rates(const char *socket_path, double seconds, unsigned long count, struct fault *fault)
{
	struct timespec pause = {(time_t)seconds, (long)(seconds * 1e9) % 1000000000};
	json_t *before = call_daemon(socket_path, (struct call){.command = "show"}, fault);
	bool going = before != NULL;

	for (unsigned long round = 0; going && (count == 0 || round < count); round++) {
		nanosleep(&pause, NULL);

		json_t *after = call_daemon(socket_path, (struct call){.command = "show"}, fault);

		if (after) {
			if (isatty(STDOUT_FILENO) && count == 0)
				fputs("\033[H\033[J", stdout);
			print_rates(json_object_get(before, "status"),
				    json_object_get(after, "status"));
		}
		going = after && (fflush(stdout) == 0 || fault_set(fault, "cannot write: %m"));
		json_decref(before);
		before = after;
	}
	json_decref(before);
	return going;
}
