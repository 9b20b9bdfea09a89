#include "tests/unit/mka/lan.h"

#include <stdlib.h>
#include <sys/param.h>

#include "tests/unit/mka/promises.h"
#include "tests/unit/unit.h"

/* SplitMix64 */
uint32_t lan_random(struct lan *lan, uint32_t bound)
{
	uint64_t value = lan->random += UINT64_C(0x9e3779b97f4a7c15);

	value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
	return (value ^ value >> 31) % bound;
}

static bool fill_randomly(void *context, uint8_t *bytes, size_t count)
{
	struct node *node = context;

	while (count--)
		*bytes++ = lan_random(node->lan, 256);
	return !node->random_fails;
}

static void launch(struct lan *lan, struct node *to, const struct frame *frame,
		   unsigned int content)
{
	if (lan->flight_count == LAN_MAX_IN_FLIGHT || content & lan->lost_content ||
	    lan_random(lan, 100) < lan->loss_percent)
		return;

	struct frame *copy = malloc(sizeof(*copy));

	assert_non_null(copy);
	lan->flights[lan->flight_count++] = (struct flight){
		.arrives_ms = lan->now_ms + 1 + lan_random(lan, lan->max_delay_ms + 1) +
			      (content & lan->held_content ? lan->held_ms : 0),
		.to = to,
		.frame = memcpy(copy, frame, sizeof(*copy)),
	};
}

static unsigned int content_of(const struct node *node, const struct mkpdu *mkpdu)
{
	const struct mkpdu_key_use *latest = &mkpdu->use.keys[0];

	return (mkpdu->sak.present ? CONTENT_OFFER : CONTENT_NO_OFFER) |
	       (latest->receives && !latest->transmits ? CONTENT_ROLLOVER : 0) |
	       (mkpdu->extension.replace || latest->lowest_pn > node->settings.final_pn / 4 * 3
			? CONTENT_REQUEST
			: 0) |
	       (mkpdu->potential.count ? CONTENT_STRANGER : 0) |
	       (mkpdu->key_server ? CONTENT_SERVER : 0) |
	       (mkpdu->ckn.bytes[0] != 1 ? CONTENT_NEW_CAK : 0);
}

struct mkpdu frame_decoded(const struct frame *frame)
{
	struct mkpdu mkpdu;

	assert_int_equal(mkpdu_decode(frame->bytes, frame->length, &mkpdu), MKPDU_WELL_FORMED);
	return mkpdu;
}

struct frame frame_signed(const struct node *node, const struct mkpdu *mkpdu)
{
	const struct mka_cak *cak = node->caks;
	struct mka_key ick, kek;
	struct frame frame;

	while (cak + 1 < node->caks + node->cak_count && !mka_ckn_equal(&cak->ckn, &mkpdu->ckn))
		cak++;
	assert_true(mka_derive(&cak->key, cak->ckn.bytes, cak->ckn.length, &ick, &kek));
	frame.length = mkpdu_encode(mkpdu, &ick, frame.bytes);
	return frame;
}

static struct frame as_heard(const struct node *from, const struct node *to, struct mkpdu mkpdu)
{
	if (!from->foreign && !to->foreign && !from->habit)
		return from->last_sent;
	mkpdu.extension.present &= !from->foreign && !to->foreign;
	mkpdu.suites.count *= !from->foreign;
	if (from->habit)
		from->habit(from, &mkpdu);
	return frame_signed(from, &mkpdu);
}

static bool broadcast(void *context, const uint8_t *bytes, size_t length)
{
	struct node *node = context;
	struct lan *lan = node->lan;

	if (node->send_fails)
		return false;
	node->last_sent.length = length;
	memcpy(node->last_sent.bytes, bytes, length);

	const struct mkpdu mkpdu = frame_decoded(&node->last_sent);

	promises_see_mkpdu(lan, &mkpdu);
	promises_see_report(node, &mkpdu);
	if (mkpdu.sak.present)
		node->last_distribution = node->last_sent;
	for (struct node *to = lan->nodes; to < lan->nodes + lan->node_count; to++) {
		if (to == node || to->deaf_to[node - lan->nodes])
			continue;

		const struct frame heard = as_heard(node, to, mkpdu);

		launch(lan, to, &heard, content_of(node, &mkpdu));
		if (lan_random(lan, 100) < lan->duplicate_percent)
			launch(lan, to, &heard, content_of(node, &mkpdu));
	}
	return true;
}

struct mka_cak lan_cak(uint8_t name)
{
	struct mka_cak cak = {
		.ckn = {{name}, 1 + name % MKPDU_MAX_CKN_BYTES},
		.key.length = name % 2 ? 16 : 32,
		.start = INT64_MIN,
		.end = INT64_MAX,
	};

	memset(cak.key.bytes, name, cak.key.length);
	return cak;
}

struct lan *lan_create(uint64_t seed, size_t node_count, const char *suite)
{
	struct lan *lan = calloc(1, sizeof(*lan));

	assert_non_null(lan);
	lan->promises = promises_create();
	lan->seed = seed;
	lan->random = seed << 32;
	lan->node_count = node_count;
	for (size_t i = 0; i < node_count; i++) {
		struct node *node = &lan->nodes[i];

		node->lan = lan;
		node->settings = (struct mka_settings){
			.suite = macsec_suite_find(suite),
			.confidentiality = MKA_OFFSET_0,
			.sci = UINT64_C(0x0200000000010001) + (i << 16),
			.source = {2, 0, 0, 0, 0, i + 1},
			.destination = {0x01, 0x80, 0xc2, 0, 0, 3},
			.ethertype = 0x888e,
			.priority = 16,
			.times = {MKA_HELLO_MS, MKA_LIFE_MS},
			.gateway = i + 1,
		};
		node->settings.final_pn = UINT64_MAX >> (64 - node->settings.suite->pn_bits);
		node->caks[node->cak_count++] = lan_cak(1);
	}
	return lan;
}

void lan_destroy(struct lan *lan)
{
	for (size_t i = 0; i < lan->node_count; i++)
		node_stop(&lan->nodes[i]);
	for (size_t i = 0; i < lan->flight_count; i++)
		free(lan->flights[i].frame);
	free(lan->promises);
	free(lan);
}

/* The daemon builds a new SecY only when the generation moves. */
static void check_generation(struct node *node)
{
	const struct mka_sak *transmit = mka_transmit_sak(node->mka);
	uint64_t digest = transmit ? transmit->serial : 0;

	for (unsigned int an = 0; an < MACSEC_AN_COUNT; an++) {
		const struct mka_sak *sak = mka_sak(node->mka, an);

		digest = digest * 1009 + (sak ? sak->serial : 0);
		for (size_t i = 0; sak && i < sak->sender_count; i++)
			digest = digest * 1009 + sak->senders[i].sci;
	}
	if (digest != node->sa_digest && mka_generation(node->mka) == node->generation)
		lan_fail(node->lan, "SAs changed within a generation");
	node->sa_digest = digest;
	node->generation = mka_generation(node->mka);
}

static void take_turn(struct node *node)
{
	struct lan *lan = node->lan;

	for (unsigned int an = 0; an < MACSEC_AN_COUNT; an++)
		mka_note_pn(node->mka, node->sas[an].serial, node->sas[an].last_pn);
	mka_advance(node->mka, lan->now_ms, LAN_EPOCH + lan->now_ms / 1000 + node->clock_error);

	const struct mka_sak *sak = mka_transmit_sak(node->mka);

	if (sak && sak->serial != node->sas[sak->an].serial) {
		promises_see_new_sa(node, sak);
		node->sas[sak->an] = (struct transmit_sa){.serial = sak->serial};
	}
	if (sak)
		node->sas[sak->an].last_pn = MAX(node->sas[sak->an].last_pn, sak->skip_to_pn);
	promises_check(node);
	check_generation(node);
	if (MIN(mka_receive_limit_ms(node->mka), mka_transmit_limit_ms(node->mka)) <=
	    lan->now_ms + LAN_TICK_MS)
		lan_fail(lan, "the workers would close the link before the next turn");
	if (lan->expect_no_loss && !lan_connected(lan))
		lan_fail(lan, "a frame would have been lost");
	mka_transmit(node->mka);
}

void node_reload(struct node *node)
{
	assert_true(mka_configure(node->mka, &node->settings, node->caks, node->cak_count));
	memset(node->caks_in_force, 0, sizeof(node->caks_in_force));
	memcpy(node->caks_in_force, node->caks, node->cak_count * sizeof(*node->caks));
	take_turn(node);
}

void node_stop(struct node *node)
{
	mka_destroy(node->mka);
	node->mka = NULL;
}

void node_leave(struct node *node)
{
	mka_leave(node->mka);
	node_stop(node);
}

void node_start(struct node *node)
{
	node_stop(node);
	node->mka = mka_create(fill_randomly, broadcast, node);
	assert_non_null(node->mka);
	memset(node->sas, 0, sizeof(node->sas));
	node->generation = node->sa_digest = 0;
	node_reload(node);
}

void node_inject(struct node *node, const struct frame *frame)
{
	if (!node->mka)
		return;
	mka_receive(node->mka, node->lan->now_ms, frame->bytes, frame->length);
	take_turn(node);
}

bool node_reaches(const struct node *from, const struct node *to)
{
	const struct mka_sak *sent = mka_transmit_sak(from->mka);
	const struct mka_sak *held = sent ? mka_sak(to->mka, sent->an) : NULL;

	if (!held || from->sas[sent->an].last_pn >= from->settings.final_pn ||
	    memcmp(&held->key, &sent->key, sizeof(sent->key)) != 0 ||
	    memcmp(held->salt, sent->salt, sizeof(sent->salt)) != 0)
		return false;
	for (const struct mka_sender *sender = held->senders;
	     sender < held->senders + held->sender_count; sender++)
		if (sender->sci_known && sender->sci == from->settings.sci)
			return (!sender->late || from->lan->excuse_late) &&
			       sender->lowest_pn <= from->sas[sent->an].last_pn + 1 &&
			       (!node_uses_ssci(from) || sender->ssci == sent->ssci);
	return false;
}

struct mka_status node_status(const struct node *node)
{
	struct mka_status status;

	mka_status(node->mka, &status);
	return status;
}

uint64_t node_counter(const struct node *node, enum mka_counter counter)
{
	return node_status(node).counters[counter];
}

bool lan_connected(const struct lan *lan)
{
	const struct node *end = lan->nodes + lan->node_count;

	for (const struct node *from = lan->nodes; from < end; from++)
		for (const struct node *to = lan->nodes; to < end; to++)
			if (from != to && from->mka && to->mka && !node_reaches(from, to))
				return false;
	return true;
}

void lan_start_all(struct lan *lan)
{
	for (size_t i = 0; i < lan->node_count; i++)
		node_start(&lan->nodes[i]);
}

static bool deliver_next(struct lan *lan, uint64_t until_ms)
{
	struct flight *next = NULL;

	for (struct flight *flight = lan->flights; flight < lan->flights + lan->flight_count;
	     flight++)
		if (!next || flight->arrives_ms < next->arrives_ms)
			next = flight;
	if (!next || next->arrives_ms > until_ms)
		return false;

	struct flight flight = *next;

	memmove(next, next + 1, (lan->flights + --lan->flight_count - next) * sizeof(*next));
	lan->now_ms = flight.arrives_ms;
	node_inject(flight.to, flight.frame);
	free(flight.frame);
	return true;
}

static void tick(struct node *node)
{
	const struct mka_sak *sak = mka_transmit_sak(node->mka);

	if (sak) {
		struct transmit_sa *sa = &node->sas[sak->an];
		uint64_t left = node->settings.final_pn - sa->last_pn;

		sa->last_pn += node->frames_per_tick < left ? node->frames_per_tick : left;
		promises_see_frames(node, sak, sa->last_pn);
	}
	take_turn(node);
}

void lan_run(struct lan *lan, uint64_t ms)
{
	for (uint64_t end_ms = lan->now_ms + ms; lan->now_ms < end_ms;) {
		uint64_t tick_ms = lan->now_ms + LAN_TICK_MS;

		while (deliver_next(lan, tick_ms))
			continue;
		lan->now_ms = tick_ms;
		for (size_t i = 0; i < lan->node_count; i++)
			if (lan->nodes[i].mka)
				tick(&lan->nodes[i]);
	}
}

void lan_await(struct lan *lan, uint64_t ms)
{
	for (uint64_t end_ms = lan->now_ms + ms; !lan_connected(lan); lan_run(lan, LAN_TICK_MS))
		if (lan->now_ms >= end_ms)
			lan_fail(lan, "no agreement in time");
}

void lan_settle(struct lan *lan)
{
	lan_start_all(lan);
	lan_await(lan, 1000);
	lan->expect_no_loss = true;
	lan_run(lan, MKA_LIFE_MS);
}

struct lan *lan_settled(size_t count, const char *suite)
{
	struct lan *lan = lan_create(1, count, suite);

	lan_settle(lan);
	return lan;
}
