#include "src/control/echo.h"

#include <strings.h>
#include <sys/param.h>

#include "src/common/clock.h"
#include "src/common/text.h"
#include "src/dataplane/classify.h"

/* As `show` writes an SCI, or as a site file does. */
static bool is_called(const struct link *link, uint64_t sci, const char *text)
{
	const struct sc_config *listed = config_find_peer(link->setup.config, sci);
	uint8_t bytes[sizeof(sci)];

	store_be64(bytes, sci);
	return strcasecmp(text, sci_text(sci).text) == 0 ||
	       strcasecmp(text, hex_text(bytes, sizeof(bytes)).text) == 0 ||
	       (listed && listed->name && strcmp(text, listed->name) == 0);
}

static bool find_peer(const struct link *link, const char *wanted, uint64_t *sci,
		      struct fault *fault)
{
	const size_t count = secy_rx_sc_count(link_secy(link));
	struct rx_sc_view peer;

	if (!wanted && count > 1)
		return fault_set(fault, "link %s has %zu peers; name one with --peer",
				 link_name(link), count);
	for (size_t cursor = 0; secy_next_rx_sc(link_secy(link), &cursor, &peer);) {
		*sci = peer.sci;
		if (!wanted || is_called(link, peer.sci, wanted))
			return true;
	}
	return fault_set(fault, "link %s has no %s; `macsecctl show` lists its peers",
			 link_name(link), wanted ? "such peer" : "peer");
}

/* A trial is as near to the MTU that was asked for as the link can send. */
static uint32_t trial_length(const struct link *link, int carrier_mtu)
{
	const int64_t shortest_mtu = outer_header_mtu(
		&link->setup.config->secure, MIN_FRAME_BYTES + secy_overhead(link_secy(link)));
	const int64_t length = MIN_FRAME_BYTES + (int64_t)carrier_mtu - shortest_mtu;

	return MAX(MIN(length, dataplane_probe_limits(link->handle).longest_bare), MIN_FRAME_BYTES);
}

static bool make_echo(const struct link *link, const struct request *request, struct echo *echo,
		      struct fault *fault)
{
	const uint32_t longest = dataplane_probe_limits(link->handle).longest;

	*echo = (struct echo){request->serial, .bare = request->command == REQUEST_PATH_MTU};
	echo->length = echo->bare ? trial_length(link, request->size)
				  : (uint32_t)MAX(request->size, MIN_FRAME_BYTES);
	if (!secy_settings(link_secy(link))->protect)
		return fault_set(fault,
				 "link %s does not protect its frames, so no peer would answer",
				 link_name(link));
	if (!echo->bare && echo->length > longest)
		return fault_set(fault,
				 "link %s sends frames of up to %u bytes; choose a smaller --size",
				 link_name(link), longest);
	return find_peer(link, request->peer, &echo->peer, fault);
}

static json_t *describe(const struct link *link, const struct echo *echo, uint64_t rtt_us)
{
	const struct link_config *config = link->setup.config;
	json_t *result = json_pack("{ss si so}", "peer", sci_text(echo->peer).text, "size",
				   (int)echo->length, "rtt_ms",
				   rtt_us ? json_real((double)rtt_us / 1000) : json_null());

	if (echo->bare) {
		const uint32_t protected = echo->length + secy_overhead(link_secy(link));

		json_object_set_new(result, "carrier_mtu",
				    json_integer(outer_header_mtu(&config->secure, protected)));
		json_object_set_new(result, "usable_mtu",
				    json_integer(config->carrier.encapsulate
							 ? config->mtu
							 : echo->length - ETHERNET_HEADER_BYTES));
	}
	return result;
}

bool echo_answer(struct link *link, const struct request *request, json_t **result,
		 struct fault *fault)
{
	struct echo echo;

	if (!make_echo(link, request, &echo, fault))
		return false;
	if (!request->repeat)
		prober_echo(&link->probes, &echo);

	const struct probes probes = prober_view(&link->probes);
	const uint64_t rtt_us = probes_echo_time(&probes, echo.ticket);

	if (rtt_us || (int64_t)(clock_ms() - request->asked_ms) >= request->wait_ms)
		*result = describe(link, &echo, rtt_us);
	return true;
}
