#include "src/status/probes.h"

#include "src/dataplane/classify.h"
#include "src/status/counters.h"
#include "src/status/report.h"

static const char *const state_names[] = {
	[PATH_UP] = "up",
	[PATH_SILENT] = "silent",
	[PATH_ONE_WAY] = "one_way",
	[PATH_FAR_LAN_DOWN] = "far_lan_down",
	[PATH_PEER_STOPPED] = "peer_stopped",
};

static const char *const counter_names[PROBE_COUNTERS] = {
	[PROBE_CHECKS_SENT] = "checks_sent",
	[PROBE_CHECKS_RECEIVED] = "checks_received",
	[PROBE_LOOPBACKS_SENT] = "loopbacks_sent",
	[PROBE_REPLIES_RECEIVED] = "replies_received",
	[PROBE_LOOPBACKS_ANSWERED] = "loopbacks_answered",
	[PROBE_IGNORED] = "ignored",
	[PROBE_LOSSES] = "continuity_losses",
};

json_t *status_of_probes(const struct link *link)
{
	const struct probes probes = prober_view(&link->probes);
	const bool has_rtt = probes.loopback.rtt_us && !probes.continuity.silent;

	return json_pack("{si ss so so}", "interval_ms", (int)probes.settings.interval_ms, "state",
			 state_names[probes.continuity.state], "rtt_seconds",
			 has_rtt ? json_real((double)probes.loopback.rtt_us / 1e6) : json_null(),
			 "counters",
			 counters_named(counter_names, probes.counters, PROBE_COUNTERS));
}

static void report_black_hole(json_t *list, const struct link *link, uint32_t full_frame)
{
	const struct link_config *config = link->setup.config;
	struct fault words;

	fault_set(
		&words,
		"MTU black hole: short frames cross the carrier, but those that need an MTU of %u "
		"vanish; `macsecctl path-mtu` finds what it carries, so raise that, or set "
		"carrier_mtu to it%s",
		outer_header_mtu(&config->secure, full_frame + secy_overhead(link_secy(link))),
		config->carrier.encapsulate ? "" : " and encapsulate = true at both ends");
	report_add(list, "mtu_black_hole", words.text);
}

static void report_loss(json_t *list, const struct symptoms *symptoms)
{
	const double share = symptoms_loss_share(symptoms);
	struct fault words;

	if (share == 0)
		return;
	fault_set(
		&words,
		"about %.2g%% of the peer's frames never arrive; unless the peer counts them as "
		"dropped, the carrier loses them: check its errors and its rate, and its MTU with "
		"`macsecctl path-mtu`",
		share < 0.99 ? 100 * share : 99);
	json_object_set_new(
		report_add(list, "carrier_loss", words.text), "frames",
		json_integer((json_int_t)symptoms_recent(symptoms, SYMPTOM_CARRIER_LOSS)));
}

void diagnose_carrier(json_t *list, const struct link *link, const struct symptoms *symptoms)
{
	const struct probes probes = prober_view(&link->probes);
	const struct continuity *continuity = &probes.continuity;
	struct fault words;

	if (probes_see_black_hole(&probes))
		report_black_hole(list, link, probes.settings.full_frame);
	else
		report_loss(list, symptoms);

	if (continuity->replies_only) {
		report_add(list, "probes_differ",
			   "the peer answers probes but sends none, so it cannot notice a cut or "
			   "report one; set probe_ms there too");
	} else if (probes.settings.interval_ms && !continuity->silent &&
		   continuity->peer_interval_ms &&
		   continuity->peer_interval_ms != probes.settings.interval_ms) {
		fault_set(
			&words,
			"the peer probes every %u ms and this end every %u, so the slower sets the "
			"pace; give both the same probe_ms",
			continuity->peer_interval_ms, probes.settings.interval_ms);
		report_add(list, "probes_differ", words.text);
	}
}
