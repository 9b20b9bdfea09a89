/* A simulated LAN of key agreements. promises.h has what it checks at every turn. */
#ifndef MACSECD_TESTS_MKA_LAN_H
#define MACSECD_TESTS_MKA_LAN_H

#include <inttypes.h>

#include "src/mka/status.h"

enum {
	LAN_MAX_NODES = 36,
	LAN_MAX_CAKS = 4,
	LAN_TICK_MS = 100,
	LAN_EPOCH = 1800000000, /**< The Unix time at which a LAN begins. */
	LAN_MAX_IN_FLIGHT = 8192,
	LAN_REKEY_PATIENCE_MS = 14000,
};

/** What an attacker without the CAK can tell of an MKPDU. */
enum content {
	CONTENT_OFFER = 1 << 0,
	CONTENT_NO_OFFER = 1 << 1,
	CONTENT_ROLLOVER = 1 << 2, /**< It reports a SAK that it does not send with yet. */
	CONTENT_REQUEST = 1 << 3,  /**< It asks for a SAK, or is nearly out of PNs. */
	CONTENT_STRANGER = 1 << 4, /**< It lists a peer that is not live. */
	CONTENT_SERVER = 1 << 5,
	CONTENT_NEW_CAK = 1 << 6, /**< It is under any but lan_cak(1). */
	CONTENT_KINDS = 7,
};

#define lan_fail(lan, what)                                                                        \
	fail_msg("seed %" PRIu64 ", at %" PRIu64 " ms: %s", (lan)->seed, (lan)->now_ms, what)

struct frame {
	size_t length;
	uint8_t bytes[MKPDU_MAX_BYTES];
};

struct node {
	struct lan *lan;
	struct mka *mka; /**< NULL while it is down. */
	struct mka_settings settings;
	struct mka_cak caks[LAN_MAX_CAKS];
	size_t cak_count;
	int64_t clock_error;      /**< In seconds. */
	uint64_t frames_per_tick; /**< The data that it pretends to send. */
	bool deaf_to[LAN_MAX_NODES];
	bool foreign; /**< It neither sends nor hears our extension, nor announces its suite. */
	void (*habit)(const struct node *node, struct mkpdu *mkpdu); /**< Edits what it sends. */
	bool send_fails;
	bool random_fails;

	struct mka_cak caks_in_force[LAN_MAX_CAKS]; /**< As of the last reload. */
	struct frame last_sent;
	struct frame last_distribution;
	struct transmit_sa {
		uint64_t serial;
		uint64_t last_pn;
	} sas[MACSEC_AN_COUNT];
	uint64_t generation;
	uint64_t sa_digest;
};

struct lan {
	uint64_t seed;
	uint64_t random;
	uint64_t now_ms;
	unsigned int loss_percent;
	unsigned int duplicate_percent;
	unsigned int max_delay_ms; /**< Each copy has a delay of its own, which reorders them. */
	unsigned int lost_content; /**< MKPDUs with any of this are lost, */
	unsigned int held_content; /**< and those with any of this are delayed by held_ms more. */
	unsigned int held_ms;
	bool expect_no_loss; /**< Every node must reach every other after every turn. */
	bool excuse_late;    /**< Delay protection's refusal of a whole sender counts as no loss. */
	size_t node_count;
	struct node nodes[LAN_MAX_NODES];

	size_t flight_count;
	struct flight {
		uint64_t arrives_ms;
		struct node *to;
		struct frame *frame;
	} flights[LAN_MAX_IN_FLIGHT];

	struct promises *promises;
};

/** Nodes that are down, with rising SCIs and one priority, and sharing lan_cak(1). */
struct lan *lan_create(uint64_t seed, size_t node_count, const char *suite);
void lan_destroy(struct lan *lan);

struct mka_cak lan_cak(uint8_t name);
uint32_t lan_random(struct lan *lan, uint32_t bound);

void lan_start_all(struct lan *lan);
void lan_run(struct lan *lan, uint64_t ms);

/** Whether each node that is up can send to each other. */
bool lan_connected(const struct lan *lan);

/** Runs until lan_connected(), and fails the test if that takes longer than @p ms. */
void lan_await(struct lan *lan, uint64_t ms);

/** Starts every node, lets agreement come to rest, and from then on expects no loss. */
void lan_settle(struct lan *lan);
struct lan *lan_settled(size_t count, const char *suite);

/** Starts a node afresh, as after a crash. */
void node_start(struct node *node);
void node_stop(struct node *node);

/** Stops a node as the daemon does, with a farewell. */
void node_leave(struct node *node);

/** Applies changes to settings and caks. */
void node_reload(struct node *node);

/** Hands over a frame at once, and takes a turn. */
void node_inject(struct node *node, const struct frame *frame);

/** Whether a frame that @p from sent now would be accepted by @p to. */
bool node_reaches(const struct node *from, const struct node *to);

static inline bool node_uses_ssci(const struct node *node)
{
	return node->settings.suite->nonce == MACSEC_NONCE_SALTED_SSCI_PN;
}

struct mkpdu frame_decoded(const struct frame *frame);

/** As one who holds the CAKs of @p node. */
struct frame frame_signed(const struct node *node, const struct mkpdu *mkpdu);

struct mka_status node_status(const struct node *node);
uint64_t node_counter(const struct node *node, enum mka_counter counter);

#endif
