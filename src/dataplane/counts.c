/* A link's counts, gathered from its paths and from its shaper and unpacker, if it has those. */
#include "src/dataplane/burst.h"
#include "src/dataplane/shaper.h"
#include "src/dataplane/unpacker.h"

static void add_counters(struct macsec_counters *sum, const struct macsec_counters *live)
{
	for (size_t verdict = 0; verdict < MACSEC_VERDICT_LIMIT; verdict++) {
		sum->frames[verdict] += shared_read(&live->frames[verdict]);
		sum->user_bytes[verdict] += shared_read(&live->user_bytes[verdict]);
	}
	sum->in_octets_validated += shared_read(&live->in_octets_validated);
	sum->in_octets_decrypted += shared_read(&live->in_octets_decrypted);
}

void dataplane_counters(const struct link_handle *link, struct macsec_counters *outbound,
			struct macsec_counters *inbound)
{
	const struct shaper *shaper = link->outbound.shaper;
	const struct unpacker *unpacker = link->inbound.unpacker;

	*outbound = *inbound = (struct macsec_counters){0};
	add_counters(outbound, &link->outbound.counters);
	add_counters(inbound, &link->inbound.counters);
	if (shaper) {
		add_counters(outbound, &shaper->counts.frames);
		outbound->frames[LINK_EXPRESS_DROPPED] +=
			shared_read(&shaper->expired[CLASS_EXPRESS]);
		outbound->frames[LINK_BULK_DROPPED] += shared_read(&shaper->expired[CLASS_BULK]);
	}
	if (unpacker)
		add_counters(inbound, &unpacker->counts.frames);
}

void dataplane_privacy_counters(const struct link_handle *link, uint64_t counters[PRIVACY_COUNTERS])
{
	const struct shaper *shaper = link->outbound.shaper;
	const struct unpacker *unpacker = link->inbound.unpacker;

	for (size_t i = 0; i < PRIVACY_COUNTERS; i++)
		counters[i] = (shaper ? shared_read(&shaper->packer.counters[i]) : 0) +
			      (unpacker ? shared_read(&unpacker->reassembly.counters[i]) : 0);
}

static struct lan_totals totals_of(const struct path *path, const struct layered_counts *layered)
{
	struct lan_totals totals = {0};

	for (unsigned int verdict = 0; verdict < MACSEC_VERDICT_LIMIT; verdict++) {
		const uint64_t frames = shared_read(&path->counters.frames[verdict]);

		totals.forwarded += verdict_leaves(verdict) ? frames : 0;
		totals.dropped += verdict_is_loss(verdict) ? frames : 0;
	}
	if (layered) {
		totals.forwarded += shared_read(&layered->forwarded);
		totals.dropped += shared_read(&layered->dropped);
	}
	return totals;
}

void dataplane_totals(const struct link_handle *link, struct lan_totals *outbound,
		      struct lan_totals *inbound)
{
	const struct shaper *shaper = link->outbound.shaper;
	const struct unpacker *unpacker = link->inbound.unpacker;

	*outbound = totals_of(&link->outbound, shaper ? &shaper->counts : NULL);
	*inbound = totals_of(&link->inbound, unpacker ? &unpacker->counts : NULL);
	for (size_t i = 0; shaper && i < CLASS_COUNT; i++)
		outbound->dropped += shared_read(&shaper->expired[i]);
	if (unpacker)
		inbound->dropped += shared_read(&unpacker->reassembly.counters[IN_ABANDONED]) +
				    shared_read(&unpacker->reassembly.counters[IN_ERRORED_MPPDUS]);
}
