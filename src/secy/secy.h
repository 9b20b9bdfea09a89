/* The inside of a SecY: its SCs and SAs. Code outside this folder uses inspect.h instead. */
#ifndef MACSEC_SECY_SECY_H
#define MACSEC_SECY_SECY_H

#include <macsec/secy.h>

#include "ciphers/key.h"
#include "src/secy/inspect.h"
#include "src/secy/replay.h"
#include "src/secy/tx_state.h"

/** An SA is in use if it has a key. */
struct sa {
	struct key *key;     /**< First, for frame_key(). */
	struct tx_state *tx; /**< One of these two. */
	struct rx_state *rx;
	struct channel *channel;
	struct sa_copy *copy; /**< NULL unless the SecY copies keys. */
	uint8_t an;
};

/** An SC's counters outlive its SAs (802.1AE 10.7.9), and so the SecY as well. */
struct channel_tally {
	atomic_uint references;
	struct tally tally;
};

/** A receive SC. */
struct channel {
	_Alignas(64) uint64_t sci;
	struct channel_tally *counts;
	struct sa sas[MACSEC_AN_COUNT]; /**< By AN. */
};

/** Receive SCs by SCI: open addressing, so sparse that a search seldom takes a second step. */
struct channel_table {
	size_t count;
	size_t mask;
	unsigned int shift; /**< Leaves as many bits of 64 as the mask has. */
	struct channel **slots;
	struct channel *first; /**< The first added: the peer, on a link that has only one. */
};

struct macsec_secy {
	struct macsec_settings settings;
	struct channel_table channels;
	bool copies_keys; /**< See secy_keep_copies(). */
	unsigned int tx_count;
	atomic_uint encoding;              /**< The index of the transmit SA in use. */
	struct sa tx_sas[MACSEC_AN_COUNT]; /**< In the order in which they take over. */
};

/* Only configured SCIs are stored, so no sender can choose the collisions. */
static inline size_t channel_first_slot(const struct channel_table *table, uint64_t sci)
{
	/* The port goes on top, so that addresses in a row spread as evenly as numbers in a row. */
	return (sci >> 16 | sci << 48) * UINT64_C(0x9e3779b97f4a7c15) >> table->shift;
}

static inline size_t channel_slot(const struct channel_table *table, uint64_t sci)
{
	size_t slot = channel_first_slot(table, sci);

	while (table->slots[slot] && table->slots[slot]->sci != sci)
		slot = (slot + 1) & table->mask;
	return slot;
}

static inline struct channel *secy_find_channel(const struct macsec_secy *secy, uint64_t sci)
{
	const struct channel_table *table = &secy->channels;

	return table->count ? table->slots[channel_slot(table, sci)] : NULL;
}

/** Whether the next frame may well be from another SC, so that no pass should bet on a run. */
static inline bool secy_has_many_peers(const struct macsec_secy *secy)
{
	return secy->channels.count > 1;
}

/** The receive SC @p sci, which is created without SAs if it is new. NULL if memory is short. */
struct channel *secy_add_channel(struct macsec_secy *secy, uint64_t sci);

/** Frees the receive SCs and their SAs. */
void secy_free_channels(struct macsec_secy *secy);

/** Goes through the receive SCs, from a @p cursor of 0. NULL past the last. */
struct channel *secy_next_channel(const struct macsec_secy *secy, size_t *cursor);

/** The receive SA in use with this SCI and AN, or NULL. */
struct sa *secy_find_rx_sa(const struct macsec_secy *secy, uint64_t sci, unsigned int an);

/** Whether the last frame for a receive SA was late or not valid. */
static inline bool sa_is_failing(const struct sa *sa)
{
	return shared_read(&sa->rx->failures_in_a_row) > 0;
}

/** Whether a parsed frame would verify under the key of @p sa, as @p pn. It stays as it is. */
bool sa_verifies_copy(const struct sa *sa, const struct macsec_frame *frame, uint64_t pn,
		      struct macsec_scratch *scratch);

/** Wipes the key, and leaves the SA out of use. */
void sa_clear(struct sa *sa);

/** The transmit SA that the next frame will use: NULL if there is none, or all are exhausted. */
const struct sa *secy_encoding_sa(const struct macsec_secy *secy);

static inline enum macsec_verdict secy_sealed_verdict(const struct macsec_secy *secy)
{
	return secy->settings.encrypt ? MACSEC_OUT_ENCRYPTED : MACSEC_OUT_PROTECTED;
}

/** The verdict for a frame whose ICV has failed. */
enum macsec_verdict secy_failure_verdict(const struct macsec_secy *secy,
					 const struct macsec_frame *frame);

#endif
