#include "src/dataplane/unpacker.h"

#include "src/dataplane/burst.h"
#include "src/dataplane/probes.h"
#include "src/dataplane/sightings.h"
#include "src/dataplane/timing.h"

_Static_assert(MAX_USER_FRAME_BYTES == CONFIG_MAX_MTU + USER_FRAME_OVERHEAD, "any mtu crosses");
_Static_assert(2 * LONGEST_MPPDU_MS <= REASSEMBLY_PATIENCE_MS, "a slow link's fragments are due");

/* The mbufs keep their places, and sent counts the frames that have been taken in hand. */
void unpacker_ready(struct burst *burst)
{
	burst->form = BURST_PACKED;
	burst->leaving = burst->sent = 0;
	for (unsigned int i = 0; i < burst->count; i++)
		if (frame_leaves(&burst->frames[i]))
			burst->leaving = i + 1;
}

/* 802.1AEdk unpacks what is addressed to us or to a group. Any other frame passes as it is. */
static bool is_for_us(const struct link_policy *policy, const struct macsec_frame *frame)
{
	return is_mppdu(frame->data, frame->length) &&
	       (frame->data[0] & GROUP_ADDRESS_BIT ||
		memcmp(frame->data, policy->mppdu_addresses + SOURCE_AT, ADDRESS_BYTES) == 0 ||
		memcmp(frame->data, policy->port_address, ADDRESS_BYTES) == 0);
}

/* The next frame of the MPPDU in hand that is not a probe. */
static inline struct user_frame unpack_one(const struct burst *burst, struct mppdu_reader *reader)
{
	struct user_frame frame;

	do
		frame = mppdu_next_frame(reader, &burst->path->unpacker->reassembly);
	while (frame.data && unlikely(is_cfm(frame.data)) &&
	       probes_keep_back_unpacked(burst, &burst->frames[burst->sent - 1], frame.data,
					 frame.length));
	return frame;
}

/* The next of the LAN's frames in a burst. It came in frames[burst->sent - 1]. */
static struct user_frame next_frame(struct burst *burst, struct mppdu_reader *reader,
				    uint64_t now_ms)
{
	const struct link_policy *policy = burst->policy;
	struct reassembly *reassembly = &burst->path->unpacker->reassembly;
	struct user_frame unpacked;

	while (!(unpacked = unpack_one(burst, reader)).data && burst->sent < burst->leaving) {
		const struct macsec_frame *frame = &burst->frames[burst->sent++];
		const bool verified = secy_has_verified(policy->secy, frame);

		if (verified && is_for_us(policy, frame)) {
			const struct frame_sender sender = secy_sender(frame);
			const struct mppdu_origin origin = {sender.sci, frame->pn, now_ms,
							    sender.an};

			*reader = mppdu_open(frame->data, frame->length, origin, policy->mtu);
		} else if (frame_leaves(frame)) {
			shared_add(&reassembly->counters[IN_UNPROTECTED_FRAMES], verified);
			shared_add(&reassembly->counters[IN_UNPROTECTED_OCTETS],
				   verified ? frame->length : 0);
			return (struct user_frame){frame->data, frame->length};
		}
	}
	return unpacked;
}

/* @return false if the clear port's pool ran out before the burst did. */
static bool unpack_some(struct unpacker *unpacker, struct burst *burst, uint64_t now_ms)
{
	struct rte_mempool *pool = burst->path->egress->port->pool;
	struct burst *lan = &unpacker->lan;

	for (; lan->count < MACSEC_BURST_MAX; lan->count++) {
		struct macsec_frame *frame = burst_extend(lan, rte_pktmbuf_alloc(pool));

		if (!frame)
			return false;

		const struct user_frame unpacked = next_frame(burst, &unpacker->reader, now_ms);

		if (!unpacked.data) {
			rte_pktmbuf_free(lan->mbufs[lan->count]);
			break;
		}
		frame->verdict =
			unpacked.length <= port_pool_room(pool) ? MACSEC_IN_OK : LINK_TOO_LONG;
		if (frame->verdict == MACSEC_IN_OK)
			memcpy(frame->data, unpacked.data, frame->length = unpacked.length);
		lan->priorities[lan->count] = burst->priorities[burst->sent - 1];
	}
	return true;
}

static void count_drop(struct unpacker *unpacker, uint8_t verdict)
{
	shared_add(&unpacker->counts.frames.frames[verdict], 1);
	shared_add(&unpacker->counts.dropped, 1);
}

static void finish_lan_frames(struct unpacker *unpacker)
{
	struct burst *lan = &unpacker->lan;

	burst_settle(lan);
	for (unsigned int i = 0; i < lan->count; i++) {
		if (frame_leaves(&lan->frames[i]))
			shared_add(&unpacker->counts.forwarded, 1);
		else
			count_drop(unpacker, lan->frames[i].verdict);
	}
	lan->count = lan->leaving = lan->sent = 0;
}

/* A file's MPPDUs have no time of arrival, so none of them is ever overdue. */
static uint64_t time_of(const struct burst *burst)
{
	return burst->path->from_file ? 0 : clock_ms();
}

bool unpacker_send(struct burst *burst)
{
	struct unpacker *unpacker = burst->path->unpacker;
	struct burst *lan = &unpacker->lan;
	const uint64_t now_ms = time_of(burst);

	/* Bursts are sent in order, so any before this one have been finished. */
	unpacker->source = burst;
	lan->path = burst->path;
	reassembly_expire(&unpacker->reassembly, now_ms);
	while (burst_send(lan)) {
		finish_lan_frames(unpacker);
		if (burst->sent == burst->leaving && !unpacker->reader.next)
			return true;
		if (!unpack_some(unpacker, burst, now_ms) && lan->count == 0)
			break;
		if (lan->count > 0)
			sight_inbound(lan);
		burst_tag(lan);
		burst_keep_to_own_vlan(lan);
		burst_ready(lan);
	}
	return false;
}

void unpacker_finish(struct burst *burst)
{
	struct unpacker *unpacker = burst->path->unpacker;
	struct mppdu_reader reader = {0};

	if (unpacker->source == burst) {
		finish_lan_frames(unpacker);
		reader = unpacker->reader;
		unpacker->reader = (struct mppdu_reader){0};
		unpacker->source = NULL;
	}
	/* What the clear port had no room for is unpacked all the same, in order to be counted. */
	if (reader.next || burst->sent < burst->leaving) {
		const uint64_t now_ms = time_of(burst);

		reassembly_expire(&unpacker->reassembly, now_ms);
		while (next_frame(burst, &reader, now_ms).data)
			count_drop(unpacker, LINK_QUEUE_FULL);
	}

	secy_count(burst->policy->secy, burst->frames, burst->count, &unpacker->counts.frames,
		   &burst->path->link->evidence);
	for (unsigned int i = 0; i < burst->count; i++)
		shared_add(&unpacker->counts.dropped, verdict_is_loss(burst->frames[i].verdict));
	rte_pktmbuf_free_bulk(burst->mbufs, burst->count);
}
