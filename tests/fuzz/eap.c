/*
 * Two gateways run EAP-TLS, and the input is a script of what befalls them. Besides raw bytes, it
 * edits their own frames in flight, so that the damage reaches every step of a handshake.
 */
#include <stdlib.h>

#include "tests/unit/eap/duo.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
	MAX_STEPS = 24,
	HEADER_BYTES = 32,
};

static const uint8_t *script;
static const uint8_t *script_end;

static uint8_t next(void)
{
	return script < script_end ? *script++ : 0;
}

/* Through a block of the exact size, so that ASan sees any read past its end. */
static void deliver(struct end *to, const uint8_t *frame, size_t length)
{
	uint8_t *copy = malloc(length + 1);

	if (!copy)
		abort();
	memcpy(copy + 1, frame, length);
	eapol_decode(copy + 1, length);
	end_inject(to, copy + 1, length);
	free(copy);
}

static void deliver_edited(struct end *to, struct frame frame)
{
	for (unsigned int edits = next() % 4; edits && frame.length; edits--) {
		const size_t at = next() % 2 ? next() % HEADER_BYTES : next() * 6;

		frame.bytes[at % frame.length] ^= next();
	}
	if (next() % 8 == 1)
		frame.length = frame.length * next() / 256;
	deliver(to, frame.bytes, frame.length);
}

static void step(struct duo *duo)
{
	const uint8_t action = next();
	struct end *end = &duo->ends[action & 1];

	switch (action >> 1 & 7) {
	case 0:
		duo_run(duo, 40 * next());
		break;
	case 1:
		deliver(end, script, script_end - script);
		break;
	case 2:
		deliver_edited(end, end->last_eap);
		break;
	case 3:
	case 4:
	case 5:
		deliver_edited(end, duo->ends[!(action & 1)].last_eap);
		break;
	default:
		duo_run(duo, 1 + (action >> 4));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	script = data;
	script_end = data + size;

	const uint8_t options = next();
	struct duo *duo = duo_create(1);

	/* A whole handshake takes milliseconds, so most runs stay with the parser and the roles. */
	duo->loss_percent = options % 16 == 1 ? 0 : 100;
	for (size_t i = 0; i < 2; i++) {
		duo->ends[i].settings.policy.role = (options >> (4 + i)) % 3;
		duo->ends[i].settings.max_frame_bytes = options & 0x80 ? 200 : MKPDU_MAX_BYTES;
		end_start(&duo->ends[i]);
	}
	for (int i = 0; i < MAX_STEPS && script < script_end; i++)
		step(duo);
	duo_destroy(duo);
	return 0;
}
