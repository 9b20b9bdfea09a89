/* macsecctl path-mtu: a binary search for the longest probe that comes back. */
#include <stdint.h>

#include "src/ctl/client.h"
#include "src/ctl/echo.h"
#include "src/ctl/fail.h"

enum {
	/* On a carrier that loses a tenth each way, all of them get lost once in 4000 times. */
	TRIES = 5,
	/* Each waits for a few round trips, and this much longer. */
	TRY_PATIENCE_MS = 30,
	/* Long frames take long on a slow carrier. */
	LAST_TRY_PATIENCE_MS = 500,
};

/* @p crossed is the longest trial that has come back, if any has. */
static int try_mtu(const struct command_line *line, int carrier_mtu, struct echo_result crossed,
		   struct echo_result *trial)
{
	int status = EXIT_SUCCESS;

	*trial = (struct echo_result){0};
	for (int i = 1; i <= TRIES && status == EXIT_SUCCESS && !trial->came; i++) {
		const int wait_ms = (int)(4 * crossed.rtt_ms) +
				    (i < TRIES ? TRY_PATIENCE_MS : LAST_TRY_PATIENCE_MS);

		status = echo_send(line, carrier_mtu, crossed.came ? wait_ms : ECHO_PATIENCE_MS,
				   trial);
	}
	return status;
}

int run_path_mtu(const struct command_line *line)
{
	struct echo_result crossed = {0}, trial;
	int status = try_mtu(line, 0, crossed, &crossed);

	if (status == EXIT_SUCCESS && !crossed.came)
		return fail(EXIT_FAILURE,
			    "even the shortest probe gets no reply; only a macsecd peer "
			    "answers, and `macsecctl show` at both ends may tell why this one does "
			    "not");
	if (status == EXIT_SUCCESS)
		status = try_mtu(line, UINT16_MAX, crossed, &trial);
	if (status != EXIT_SUCCESS)
		return status;

	const bool all_cross = trial.came;
	int too_large = trial.carrier_mtu;

	if (all_cross)
		crossed = trial;
	while (too_large - crossed.carrier_mtu > 1) {
		const int middle = (crossed.carrier_mtu + too_large) / 2;

		status = try_mtu(line, middle, crossed, &trial);
		if (status != EXIT_SUCCESS)
			return status;
		if (trial.came && trial.carrier_mtu == middle)
			crossed = trial;
		else
			too_large = middle;
	}

	if (line->options[OPTION_JSON])
		client_print_new_json(json_pack("{si si sb}", "carrier_mtu", crossed.carrier_mtu,
						"usable_mtu", crossed.usable_mtu,
						"limited_by_carrier", !all_cross));
	else
		printf("the carrier bears an MTU of %d%s; the usable MTU is %d\n",
		       crossed.carrier_mtu,
		       all_cross ? ", which is all that this link sends" : " and no more",
		       crossed.usable_mtu);
	return EXIT_SUCCESS;
}
