#include "src/link/symptoms.h"

#include <math.h>

#include "src/common/shared.h"

enum {
	FIXED_MS = 10 * 1000,
	FORGOTTEN_MS = 300 * 1000,
	RATE_MEMORY_SECONDS = 60,
	RARE_LOSS = 10000, /* Less than one frame in so many is no fault. */
};

static void count_symptoms(const struct reading *reading, uint64_t counts[SYMPTOM_COUNT])
{
	const uint64_t *in = reading->in.frames;
	const uint64_t *out = reading->out.frames;

	counts[SYMPTOM_WRONG_KEY] = in[MACSEC_IN_NOT_VALID] + in[MACSEC_IN_INVALID];
	counts[SYMPTOM_UNKNOWN_SCI] = in[MACSEC_IN_NO_SCI] + in[MACSEC_IN_UNKNOWN_SCI];
	counts[SYMPTOM_UNKNOWN_AN] = in[MACSEC_IN_NOT_USING_SA] + in[MACSEC_IN_UNUSED_SA];
	counts[SYMPTOM_IN_THE_CLEAR] = shared_read(&reading->sightings->in_the_clear);
	counts[SYMPTOM_BAD_TAG] = in[MACSEC_IN_BAD_TAG];
	counts[SYMPTOM_REPLAYED] = shared_read(&reading->evidence->replayed);
	counts[SYMPTOM_REORDERED] = shared_read(&reading->evidence->reordered);
	counts[SYMPTOM_UNKNOWN_VLAN] = reading->secure_port.rx_strays;
	counts[SYMPTOM_WRONG_VLAN] = in[LINK_WRONG_VLAN];
	counts[SYMPTOM_RECEIVE_ERRORS] = in[MACSEC_IN_OVERRUN] + reading->secure_port.rx_errors;
	counts[SYMPTOM_TOO_LONG_IN] = in[LINK_TOO_LONG] + reading->privacy[IN_OVERSIZED];
	counts[SYMPTOM_OVERLOAD_IN] = in[LINK_QUEUE_FULL] + reading->secure_port.rx_missed;
	counts[SYMPTOM_PEER_ENCAPSULATES] = in[LINK_UNEXPECTED_MPPDU];
	counts[SYMPTOM_NOT_ENCAPSULATED] = reading->privacy[IN_UNPROTECTED_FRAMES];
	counts[SYMPTOM_CARRIER_LOSS] = reading->lost_frames;
	counts[SYMPTOM_LOOP] = shared_read(&reading->sightings->looped);
	counts[SYMPTOM_BYPASS_LIMITED] = in[LINK_BYPASS_LIMITED] + out[LINK_BYPASS_LIMITED];
	counts[SYMPTOM_TOO_LONG_OUT] = out[MACSEC_OUT_TOO_LONG] + out[LINK_TOO_LONG];
	counts[SYMPTOM_OVERLOAD_OUT] = out[LINK_QUEUE_FULL] + reading->clear_port.rx_missed;
	counts[SYMPTOM_EXPRESS_OVER_RATE] = out[LINK_EXPRESS_DROPPED];
	counts[SYMPTOM_NO_ROUTE] = out[LINK_NO_REMOTE];
	counts[SYMPTOM_NO_SA] = out[MACSEC_OUT_NO_SA];
	counts[SYMPTOM_NO_LEASE] = out[MACSEC_OUT_NO_LEASE];
	counts[SYMPTOM_WRONG_SOURCE] = out[MACSEC_OUT_WRONG_SOURCE];
	counts[SYMPTOM_CIPHER_FAILED] = out[MACSEC_OUT_CIPHER_FAILED];
	counts[SYMPTOM_DEVICE_STUCK] = out[LINK_DEVICE_TIMEOUT] + in[LINK_DEVICE_TIMEOUT];
	counts[SYMPTOM_SHARED_SAK] = shared_read(&reading->evidence->shared_keys);
}

static uint64_t good_frames(const struct symptoms *symptoms, enum symptom symptom)
{
	return symptoms->good[symptom >= SYMPTOM_FIRST_OUTBOUND];
}

uint64_t symptoms_recent(const struct symptoms *symptoms, enum symptom symptom)
{
	const struct trace *trace = &symptoms->traces[symptom];
	bool passing = good_frames(symptoms, symptom) != trace->good_then;

	if (symptoms->now_ms - trace->rose_ms >= (passing ? FIXED_MS : FORGOTTEN_MS))
		return 0;
	return trace->count - trace->count_before;
}

void symptoms_observe(struct symptoms *symptoms, const struct reading *reading, uint64_t now_ms)
{
	uint64_t protected = reading->out.frames[MACSEC_OUT_ENCRYPTED] +
			     reading->out.frames[MACSEC_OUT_PROTECTED] +
			     reading->out.frames[LINK_PROBE];
	const uint64_t good_before[] = {symptoms->good[0], symptoms->good[1]};
	double seconds = (double)(now_ms - symptoms->now_ms) / 1000;
	double fade = exp(-seconds / RATE_MEMORY_SECONDS);
	uint64_t counts[SYMPTOM_COUNT];

	symptoms->frames_protected =
		symptoms->frames_protected * fade + (double)(protected - symptoms->good[1]);
	symptoms->seconds = symptoms->seconds * fade + seconds;
	symptoms->now_ms = now_ms;
	symptoms->good[0] = reading->in.frames[MACSEC_IN_OK] + reading->in.frames[LINK_PROBE];
	symptoms->good[1] = protected;

	count_symptoms(reading, counts);
	for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++) {
		struct trace *trace = &symptoms->traces[symptom];

		if (counts[symptom] == trace->count)
			continue;
		if (symptoms_recent(symptoms, symptom) == 0) {
			trace->count_before = trace->count;
			trace->good_before = good_before[symptom >= SYMPTOM_FIRST_OUTBOUND];
		}
		trace->count = counts[symptom];
		trace->rose_ms = now_ms;
		trace->good_then = good_frames(symptoms, symptom);
	}
}

void symptoms_forget(struct symptoms *symptoms, const struct reading *reading, uint64_t now_ms)
{
	if (symptoms->now_ms == 0)
		symptoms->now_ms = now_ms;
	symptoms_observe(symptoms, reading, now_ms);
	for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++)
		symptoms->traces[symptom].count_before = symptoms->traces[symptom].count;
}

double symptoms_loss_share(const struct symptoms *symptoms)
{
	/* A frame that reached the secure port and was dropped there leaves a gap too. */
	const uint64_t dropped_here = symptoms_recent(symptoms, SYMPTOM_OVERLOAD_IN) +
				      symptoms_recent(symptoms, SYMPTOM_RECEIVE_ERRORS) +
				      symptoms_recent(symptoms, SYMPTOM_WRONG_KEY) +
				      symptoms_recent(symptoms, SYMPTOM_BAD_TAG);
	const uint64_t lost = symptoms_recent(symptoms, SYMPTOM_CARRIER_LOSS);
	const uint64_t good =
		symptoms->good[0] - symptoms->traces[SYMPTOM_CARRIER_LOSS].good_before;

	return lost > 2 * dropped_here && lost * RARE_LOSS >= good
		       ? (double)lost / (double)(lost + good)
		       : 0;
}

double symptoms_seconds_for(const struct symptoms *symptoms, double pns)
{
	if (pns == 0)
		return 0;
	if (symptoms->frames_protected < 0.5)
		return INFINITY;
	return pns * symptoms->seconds / symptoms->frames_protected;
}
