#include "src/status/counters.h"

#include "src/common/array.h"
#include "src/common/shared.h"

static const struct {
	enum link_verdict verdict;
	const char *outbound;
	const char *inbound;
} link_verdicts[] = {
	{LINK_BYPASSED, "OutPktsBypassed", "InPktsBypassed"},
	{LINK_BYPASS_LIMITED, "OutPktsBypassLimited", "InPktsBypassLimited"},
	{LINK_QUEUE_FULL, "OutPktsQueueFull", "InPktsQueueFull"},
	{LINK_TOO_LONG, "OutPktsTooLong", "InPktsTooLong"},
	{LINK_WRONG_VLAN, NULL, "InPktsWrongVlan"},
	{LINK_FALSE_PROBE, "OutPktsFalseProbe", NULL},
	{LINK_PAUSED, "OutPktsLinkChanging", "InPktsLinkChanging"},
	{LINK_DEVICE_TIMEOUT, "OutPktsDeviceTimeout", "InPktsDeviceTimeout"},
	{LINK_MKPDU, NULL, "InPktsMKPDU"},
	{LINK_MKPDU_DROPPED, NULL, "InPktsMKPDUDropped"},
	{LINK_EXPRESS_DROPPED, "OutPktsExpressDropped", NULL},
	{LINK_BULK_DROPPED, "OutPktsBulkDropped", NULL},
	{LINK_NO_REMOTE, "OutPktsNoRemote", NULL},
	{LINK_KEEPALIVE, NULL, "InPktsKeepalive"},
	{LINK_UNEXPECTED_MPPDU, NULL, "InPktsUnexpectedMPPDU"},
	{LINK_PROBE, "OutPktsProbe", "InPktsProbe"},
	{LINK_PROBE_DROPPED, "OutPktsProbeDropped", "InPktsProbeDropped"},
};

/* As in the YANG module of 802.1AEdk. */
static const char *const privacy_names[PRIVACY_COUNTERS] = {
	[OUT_MPPDUS] = "out-mppdus",
	[OUT_USER_FRAMES] = "out-ch-user-frames",
	[OUT_USER_OCTETS] = "out-ch-user-octets",
	[OUT_PAD_OCTETS] = "out-ch-pad-octets",
	[OUT_ENCAPSULATED_FRAMES] = "out-encapsulated-frames",
	[OUT_EXPRESS_FRAGMENTS] = "out-express-fragments",
	[OUT_BULK_FRAGMENTS] = "out-preempt-fragments",
	[IN_MPPDUS] = "in-mppdus",
	[IN_USER_FRAMES] = "in-user-frames",
	[IN_USER_OCTETS] = "in-user-octets",
	[IN_PAD_OCTETS] = "in-pad-octets",
	[IN_ENCAPSULATED_FRAMES] = "in-encapsulated-frames",
	[IN_EXPRESS_FRAGMENTS] = "in-user-express-fragments",
	[IN_BULK_FRAGMENTS] = "in-user-preemptable-fragments",
	[IN_EXPRESS_DISCARDS] = "in-express-discard-fragments",
	[IN_BULK_DISCARDS] = "in-preemptable-discard-fragments",
	[IN_UNKNOWN_COMPONENTS] = "in-unknown-mppcis",
	[IN_ERRORED_MPPDUS] = "in-errored-mppdus",
	[IN_UNPROTECTED_FRAMES] = "in-user-unprotected-frames",
	[IN_UNPROTECTED_OCTETS] = "in-user-unprotected-octets",
};

static void add(json_t *counters, const char *name, uint64_t amount)
{
	if (name)
		json_object_set_new(
			counters, name,
			json_integer(json_integer_value(json_object_get(counters, name)) +
				     (json_int_t)amount));
}

/* 802.1AE-2018 merged these in pairs, but a wrong SCI and a wrong AN need different fixes. */
static const char *merged_name(unsigned int verdict)
{
	if (verdict == MACSEC_IN_NO_SCI || verdict == MACSEC_IN_NOT_USING_SA)
		return "InPktsNoSAError";
	if (verdict == MACSEC_IN_UNKNOWN_SCI || verdict == MACSEC_IN_UNUSED_SA)
		return "InPktsNoSA";
	return NULL;
}

/* A frame that is lost before its link is known counts for one link of the port. */
static uint64_t add_port_drops(json_t *counters, const struct link *link,
			       const struct link_port *port)
{
	const struct port_drops *past = &link->past_drops[port->secure];
	struct port_drops drops =
		port->counting_link == link ? link_port_drops(port) : (struct port_drops){0};

	drops.no_link += past->no_link;
	drops.dropped += past->dropped;
	add(counters, port->secure ? "InPktsNoLink" : "OutPktsNoLink", drops.no_link);
	add(counters, port->secure ? "InPktsPortDropped" : "OutPktsPortDropped", drops.dropped);
	return drops.no_link + drops.dropped;
}

static json_t *totals_of(struct lan_totals totals, uint64_t port_drops, uint64_t octets)
{
	totals.dropped += port_drops;
	return json_pack("{sI sI sI}", "forwarded", (json_int_t)totals.forwarded, "dropped",
			 (json_int_t)totals.dropped, "octets", (json_int_t)octets);
}

void counters_describe_link(json_t *object, const struct link *link)
{
	json_t *counters = json_object(), *misses = json_object();
	struct macsec_counters out, in;
	struct lan_totals lan_out, lan_in;

	dataplane_totals(link->handle, &lan_out, &lan_in);
	dataplane_counters(link->handle, &out, &in);
	for (unsigned int verdict = 0; verdict < MACSEC_FIRST_CALLER_VERDICT; verdict++) {
		uint64_t frames = out.frames[verdict] + in.frames[verdict];

		add(merged_name(verdict) ? misses : counters, macsec_verdict_name(verdict), frames);
		add(counters, merged_name(verdict), frames);
	}
	for (size_t i = 0; i < ARRAY_SIZE(link_verdicts); i++) {
		add(counters, link_verdicts[i].outbound, out.frames[link_verdicts[i].verdict]);
		add(counters, link_verdicts[i].inbound, in.frames[link_verdicts[i].verdict]);
	}

	uint64_t lost_out = add_port_drops(counters, link, link->setup.clear_port);
	uint64_t lost_in = add_port_drops(counters, link, link->setup.secure_port);
	json_t *total_out = totals_of(lan_out, lost_out,
				      out.user_bytes[MACSEC_OUT_ENCRYPTED] +
					      out.user_bytes[MACSEC_OUT_PROTECTED]);
	json_t *total_in =
		totals_of(lan_in, lost_in, in.in_octets_decrypted + in.in_octets_validated);

	add(counters, "OutOctetsEncrypted", out.user_bytes[MACSEC_OUT_ENCRYPTED]);
	add(counters, "OutOctetsProtected", out.user_bytes[MACSEC_OUT_PROTECTED]);
	add(counters, "InOctetsDecrypted", in.in_octets_decrypted);
	add(counters, "InOctetsValidated", in.in_octets_validated);
	json_object_set_new(object, "counters", counters);
	json_object_set_new(object, "sa_misses", misses);
	json_object_set_new(object, "totals",
			    json_pack("{so so}", "out", total_out, "in", total_in));
}

json_t *counters_of_privacy(const struct link *link)
{
	uint64_t counts[PRIVACY_COUNTERS];

	dataplane_privacy_counters(link->handle, counts);
	return counters_named(privacy_names, counts, PRIVACY_COUNTERS);
}

static json_t *counters_of(const struct tally *tally, const uint8_t *verdicts, size_t count)
{
	json_t *counters = json_object();

	for (size_t i = 0; i < count; i++)
		add(counters, macsec_verdict_name(verdicts[i]),
		    shared_read(&tally->frames[verdicts[i]]));
	return counters;
}

json_t *counters_of_sender(const struct tally *tally)
{
	static const uint8_t verdicts[] = {MACSEC_OUT_ENCRYPTED, MACSEC_OUT_PROTECTED};

	return counters_of(tally, verdicts, ARRAY_SIZE(verdicts));
}

json_t *counters_of_receiver(const struct tally *tally)
{
	static const uint8_t verdicts[] = {MACSEC_IN_OK,        MACSEC_IN_DELAYED,
					   MACSEC_IN_UNCHECKED, MACSEC_IN_INVALID,
					   MACSEC_IN_LATE,      MACSEC_IN_NOT_VALID};
	json_t *counters = counters_of(tally, verdicts, ARRAY_SIZE(verdicts));

	add(counters, "InOctetsDecrypted", shared_read(&tally->octets_decrypted));
	add(counters, "InOctetsValidated", shared_read(&tally->octets_validated));
	return counters;
}

json_t *counters_named(const char *const *names, const uint64_t *counts, size_t count)
{
	json_t *counters = json_object();

	for (size_t i = 0; i < count; i++)
		add(counters, names[i], counts[i]);
	return counters;
}
