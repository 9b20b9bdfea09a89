/* Two simulated gateways, each with EAP and MKA, on a wire that can misbehave. Faults abort. */
#ifndef MACSECD_TESTS_EAP_DUO_H
#define MACSECD_TESTS_EAP_DUO_H

#include "src/eap/eap.h"
#include "src/mka/status.h"

enum {
	DUO_MAX_IN_FLIGHT = 256
};

struct frame {
	size_t length;
	uint8_t bytes[MKPDU_MAX_BYTES];
};

struct end {
	struct duo *duo;
	struct eap_settings settings;
	struct mka *mka; /**< NULL while it is down, like the next. */
	struct eap *eap;
	int64_t clock_error;
	unsigned int brief_steps;
	struct frame last_eap; /**< That it sent. */
};

struct duo {
	uint64_t seed;
	uint64_t random;
	uint64_t now_ms;
	int64_t epoch;
	unsigned int loss_percent;
	unsigned int duplicate_percent;
	unsigned int max_delay_ms; /**< Each copy has a delay of its own, which reorders them. */
	size_t mtu;                /**< Longer frames vanish. */
	bool expect_no_loss; /**< Both must be secure and reach each other after every turn. */
	struct end ends[2];  /**< The first has the lower address. */

	size_t flight_count;
	struct flight {
		uint64_t arrives_ms;
		struct end *to;
		struct frame frame;
	} flights[DUO_MAX_IN_FLIGHT];
};

/** Two ends that are down, and that trust each other. */
struct duo *duo_create(uint64_t seed);
void duo_destroy(struct duo *duo);

/** One of two sets for an end, which differ in key and certificate. They last for good. */
struct credentials *duo_credentials(size_t end, size_t set);

uint32_t duo_random(struct duo *duo, uint32_t bound);
void duo_require(const struct duo *duo, bool condition, const char *what);

void duo_run(struct duo *duo, uint64_t ms);
bool duo_connected(const struct duo *duo);

/** Runs until duo_connected(), which must take no longer than @p ms. */
void duo_await(struct duo *duo, uint64_t ms);

/** Starts both, lets them come to rest, and from then on expects no loss. */
void duo_settle(struct duo *duo);

/** Starts an end afresh, as after a crash. */
void end_start(struct end *end);
void end_stop(struct end *end);

/** Applies a change to the settings. */
void end_reload(struct end *end);

/** Hands over a frame at once, and takes a turn. */
void end_inject(struct end *end, const uint8_t *frame, size_t length);

static inline uint64_t end_counter(const struct end *end, enum eap_counter counter)
{
	return eap_status(end->eap).counters[counter];
}

/** The cause of its last failure, or EAP_NO_FAILURE. */
enum eap_cause end_cause(const struct end *end);

/** How many CAKs its MKA holds. */
size_t end_cak_count(const struct end *end);

#endif
