/* Which of a link's counters have moved of late, so that a fixed fault stops being reported. */
#ifndef MACSECD_LINK_SYMPTOMS_H
#define MACSECD_LINK_SYMPTOMS_H

#include "src/dataplane/dataplane.h"
#include "src/secy/passes.h"

enum symptom {
	/* Of frames from the secure port. */
	SYMPTOM_WRONG_KEY,
	SYMPTOM_UNKNOWN_SCI,
	SYMPTOM_UNKNOWN_AN,
	SYMPTOM_IN_THE_CLEAR,
	SYMPTOM_BAD_TAG,
	SYMPTOM_REPLAYED,
	SYMPTOM_REORDERED,
	SYMPTOM_UNKNOWN_VLAN,
	SYMPTOM_WRONG_VLAN,
	SYMPTOM_RECEIVE_ERRORS,
	SYMPTOM_TOO_LONG_IN,
	SYMPTOM_OVERLOAD_IN,
	SYMPTOM_PEER_ENCAPSULATES,
	SYMPTOM_NOT_ENCAPSULATED,
	SYMPTOM_CARRIER_LOSS,
	SYMPTOM_LOOP,
	SYMPTOM_BYPASS_LIMITED, /**< In either direction. */

	/* Of frames from the clear port. */
	SYMPTOM_FIRST_OUTBOUND,
	SYMPTOM_TOO_LONG_OUT = SYMPTOM_FIRST_OUTBOUND,
	SYMPTOM_OVERLOAD_OUT,
	SYMPTOM_EXPRESS_OVER_RATE,
	SYMPTOM_NO_ROUTE,
	SYMPTOM_NO_SA,
	SYMPTOM_NO_LEASE,
	SYMPTOM_WRONG_SOURCE,
	SYMPTOM_CIPHER_FAILED,
	SYMPTOM_DEVICE_STUCK,
	SYMPTOM_SHARED_SAK,
	SYMPTOM_COUNT,
};

/** A link's counts at one moment. */
struct reading {
	struct macsec_counters out;
	struct macsec_counters in;
	uint64_t privacy[PRIVACY_COUNTERS];
	const struct evidence *evidence;
	const struct sightings *sightings;
	uint64_t lost_frames;
	struct port_status clear_port;
	struct port_status secure_port;
};

/** Zero it to begin. */
struct symptoms {
	uint64_t now_ms;
	uint64_t good[2]; /**< Frames verified, and frames protected. */
	struct trace {
		uint64_t count;
		uint64_t count_before; /**< When the present spell began, like the next. */
		uint64_t good_before;
		uint64_t rose_ms;   /**< When the count last rose, */
		uint64_t good_then; /**< and the good frames that had passed that way by then. */
	} traces[SYMPTOM_COUNT];

	/* Both fade with age. */
	double frames_protected;
	double seconds;
};

/** Begins afresh: no count in @p reading is a symptom. */
void symptoms_forget(struct symptoms *symptoms, const struct reading *reading, uint64_t now_ms);

/** Call it about once a second, and before asking. */
void symptoms_observe(struct symptoms *symptoms, const struct reading *reading, uint64_t now_ms);

/**
 * How many frames the present spell of a symptom has cost, or 0 if it is over. It is over 10 s
 * after the last of them if a good frame has passed that way since, and otherwise after 5 minutes.
 */
uint64_t symptoms_recent(const struct symptoms *symptoms, enum symptom symptom);

/** The share of the peer's frames that the carrier lost in this spell; 0 if too few to tell. */
double symptoms_loss_share(const struct symptoms *symptoms);

/** How long @p pns would last at about the last minute's rate; infinity on an idle link. */
double symptoms_seconds_for(const struct symptoms *symptoms, double pns);

#endif
