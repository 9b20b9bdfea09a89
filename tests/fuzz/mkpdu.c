/*
 * Two members agree keys, and the input is a script of what befalls them. Most of its frames are
 * the members' own, edited and given a valid ICV, so that they reach the state machine.
 */
#include <stdlib.h>

#include "src/common/array.h"
#include "src/mka/status.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
	MAX_STEPS = 64
};

struct member {
	struct mka *mka;
	uint8_t frame[MKPDU_MAX_BYTES]; /* The last that it sent. */
	size_t length;
	struct mka_ki used[4 * MAX_STEPS]; /* By serial. */
};

static const struct mka_cak cak = {{"ckn", 3}, {"0123456789abcdef", 16}, INT64_MIN, INT64_MAX, 0};
static struct member members[2];
static struct mka_key ick;
static uint64_t now_ms;
static uint32_t noise;
static const uint8_t *script;
static const uint8_t *script_end;

static uint8_t next(void)
{
	return script < script_end ? *script++ : 0;
}

static void require(bool condition)
{
	if (!condition)
		abort();
}

static bool fill(void *context, uint8_t *bytes, size_t count)
{
	(void)context;
	while (count--)
		*bytes++ = (noise = noise * 1664525 + 1013904223) >> 24;
	return true;
}

static bool keep(void *context, const uint8_t *frame, size_t length)
{
	struct member *member = context;
	struct mkpdu mkpdu;

	require(mkpdu_decode(frame, length, &mkpdu) == MKPDU_WELL_FORMED);
	memcpy(member->frame, frame, length);
	member->length = length;
	return true;
}

/* To install one SAK twice would restart its PN. */
static void check_fresh(struct member *member, const struct mka_sak *sak)
{
	for (size_t serial = 1; serial < sak->serial; serial++)
		require(!member->used[serial].number ||
			!mka_ki_equal(&member->used[serial], &sak->ki));
	member->used[sak->serial] = sak->ki;
}

static void take_turn(struct member *member)
{
	struct mka_cak_status cak_status;
	struct mka_status status;

	mka_advance(member->mka, now_ms, 0);
	mka_transmit(member->mka);
	mka_status(member->mka, &status);
	require(mka_cak_status(member->mka, 0, &cak_status));
	if (mka_transmit_sak(member->mka))
		check_fresh(member, mka_transmit_sak(member->mka));
}

/* Through a block of the exact size, so that ASan sees any read past its end. */
static void deliver(struct member *to, const uint8_t *frame, size_t length)
{
	uint8_t *copy = malloc(length + 1);

	require(copy);
	mka_receive(to->mka, now_ms, memcpy(copy + 1, frame, length), length);
	free(copy);
}

static void deliver_edited(struct member *to, const struct member *from)
{
	uint8_t frame[MKPDU_MAX_BYTES];
	size_t length = from->length + 4 * (next() % 32);
	size_t icv_offset = length - MKA_CMAC_BYTES;

	if (length > sizeof(frame))
		return;
	memset(frame, 0, sizeof(frame));
	memcpy(frame, from->frame, from->length - MKA_CMAC_BYTES);
	frame[16] = (length - 18) >> 8;
	frame[17] = length - 18;
	for (unsigned int edits = next() % 16; edits; edits--) {
		size_t at = next() % length;

		frame[at] ^= next();
	}
	require(mka_cmac(&ick, frame, icv_offset, frame + icv_offset));
	deliver(to, frame, length);
}

static void step(void)
{
	uint8_t action = next();
	struct member *member = &members[action & 1];
	const struct member *other = &members[!(action & 1)];

	switch (action >> 1 & 7) {
	case 0:
		now_ms += 50 * next();
		break;
	case 1:
		mka_rekey(member->mka);
		break;
	case 2:
		deliver(member, script, script_end - script);
		break;
	case 3:
		deliver_edited(member, member);
		break;
	case 4:
	case 5:
		deliver_edited(member, other);
		break;
	default:
		deliver(member, other->frame, other->length);
	}
	take_turn(member);
}

static void start(struct member *member, uint64_t sci, uint8_t options)
{
	struct mka_settings settings = {
		.suite = macsec_suite_find(options & 1 ? "gcm-aes-xpn-256" : "gcm-aes-128"),
		.final_pn = options & 1 ? UINT64_MAX : UINT32_MAX,
		.confidentiality = MKA_OFFSET_0,
		.sci = sci,
		.delay_protect = options & 2,
		.icv_indicator = options & 4,
		.times = {MKA_HELLO_MS, MKA_LIFE_MS},
		.gateway = sci,
	};

	*member = (struct member){.mka = mka_create(fill, keep, member)};
	require(member->mka && mka_configure(member->mka, &settings, &cak, 1));
	take_turn(member);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct mka_key kek;

	script = data;
	script_end = data + size;
	now_ms = noise = 0;
	require(ick.length || mka_derive(&cak.key, cak.ckn.bytes, cak.ckn.length, &ick, &kek));

	uint8_t options = next();

	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		start(&members[i], i + 1, options);
	for (int i = 0; i < options >> 5; i++) {
		deliver(&members[i % 2], members[!(i % 2)].frame, members[!(i % 2)].length);
		take_turn(&members[i % 2]);
	}
	for (int i = 0; i < MAX_STEPS && script < script_end; i++)
		step();
	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		mka_destroy(members[i].mka);
	return 0;
}
