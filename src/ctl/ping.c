/* macsecctl ping: probes of one size, and their round trips. */
#include <signal.h>
#include <time.h>

#include "src/common/ethernet.h"
#include "src/ctl/client.h"
#include "src/ctl/echo.h"
#include "src/ctl/number_option.h"
#include "src/privacy/mppdu.h"

enum {
	MOST_PINGS = 1000000,
};

static int by_value(const void *left, const void *right)
{
	const double one = *(const double *)left, other = *(const double *)right;

	return (one > other) - (one < other);
}

static void print_summary(const struct command_line *line, int sent, double *times, int received)
{
	double least = 0, median = 0, most = 0;

	if (received > 0) {
		qsort(times, received, sizeof(*times), by_value);
		least = times[0];
		median = (times[(received - 1) / 2] + times[received / 2]) / 2;
		most = times[received - 1];
	}
	if (line->options[OPTION_JSON])
		client_print_new_json(
			json_pack("{si si so}", "sent", sent, "received", received, "rtt_ms",
				  received > 0 ? json_pack("{sf sf sf}", "min", least, "median",
							   median, "max", most)
					       : json_pack("{sn sn sn}", "min", "median", "max")));
	else if (received > 0)
		printf("%d sent, %d received; round trip min %.3f, median %.3f, max %.3f ms\n",
		       sent, received, least, median, most);
	else
		printf("%d sent, none received; only a macsecd peer answers, and `macsecctl show` "
		       "at both ends may tell why this one does not\n",
		       sent);
}

int run_ping(const struct command_line *line)
{
	static double times[MOST_PINGS];
	double count = 5, size = MIN_FRAME_BYTES, seconds = 0.2;
	int sent = 0, received = 0, status = EXIT_SUCCESS;
	struct echo_result answer = {0};

	if (!number_option(line, OPTION_COUNT, 1, MOST_PINGS, &count) ||
	    !number_option(line, OPTION_SIZE, MIN_FRAME_BYTES, MAX_USER_FRAME_BYTES, &size) ||
	    !number_option(line, OPTION_INTERVAL, 0, 86400, &seconds))
		return EXIT_USAGE;

	const struct timespec pause = {(time_t)seconds, (long)(seconds * 1e9) % 1000000000};
	sigset_t interrupt;

	/* Ctrl-C ends the pause between two probes, and leaves the one in flight its time. */
	sigemptyset(&interrupt);
	sigaddset(&interrupt, SIGINT);
	sigprocmask(SIG_BLOCK, &interrupt, NULL);
	while (sent < (int)count) {
		if (sent > 0 && sigtimedwait(&interrupt, NULL,
					     answer.came ? &pause : &(struct timespec){0}) > 0)
			break;
		status = echo_send(line, (int)size, ECHO_PATIENCE_MS, &answer);
		if (status != EXIT_SUCCESS)
			break;
		sent++;
		if (answer.came)
			times[received++] = answer.rtt_ms;
		if (line->options[OPTION_JSON])
			continue;
		if (answer.came)
			printf("%d: %d bytes from %s in %.3f ms\n", sent, answer.size, answer.peer,
			       answer.rtt_ms);
		else
			printf("%d: no reply from %s\n", sent, answer.peer);
		fflush(stdout);
	}
	/* A script gets its JSON even from a link that has no peer to ask. */
	if (sent > 0 || (line->options[OPTION_JSON] && status == EXIT_FAILURE))
		print_summary(line, sent, times, received);
	return status != EXIT_SUCCESS ? status : received > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
