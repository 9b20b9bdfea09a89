/* The table of receive SCs. */
#include <stdlib.h>

#include "src/secy/secy.h"

enum {
	SLOTS_PER_CHANNEL = 4
};

static bool make_room(struct channel_table *table)
{
	size_t slots = table->slots ? table->mask + 1 : 0;

	if (SLOTS_PER_CHANNEL * (table->count + 1) <= slots)
		return true;

	struct channel_table larger = *table;

	larger.mask = slots ? 2 * slots - 1 : 7;
	larger.shift = __builtin_clzll(larger.mask);
	larger.slots = calloc(larger.mask + 1, sizeof(*larger.slots));
	if (!larger.slots)
		return false;
	for (size_t i = 0; i < slots; i++)
		if (table->slots[i])
			larger.slots[channel_slot(&larger, table->slots[i]->sci)] = table->slots[i];
	free(table->slots);
	*table = larger;
	return true;
}

struct channel *secy_add_channel(struct macsec_secy *secy, uint64_t sci)
{
	struct channel_table *table = &secy->channels;
	struct channel *channel = secy_find_channel(secy, sci);

	if (channel)
		return channel;
	channel = aligned_alloc(_Alignof(struct channel), sizeof(*channel));

	struct channel_tally *counts =
		aligned_alloc(_Alignof(struct channel_tally), sizeof(*counts));

	if (!channel || !counts || !make_room(table)) {
		free(counts);
		free(channel);
		return NULL;
	}
	*counts = (struct channel_tally){.references = 1, .tally.serial = tally_serial()};
	*channel = (struct channel){.sci = sci, .counts = counts};
	table->slots[channel_slot(table, sci)] = channel;
	if (table->count++ == 0)
		table->first = channel;
	return channel;
}

bool secy_add_rx_sc(struct macsec_secy *secy, uint64_t sci)
{
	return secy_add_channel(secy, sci) != NULL;
}

static void release_counts(struct channel *channel)
{
	if (shared_release(&channel->counts->references))
		free(channel->counts);
}

struct channel *secy_next_channel(const struct macsec_secy *secy, size_t *cursor)
{
	const struct channel_table *table = &secy->channels;
	struct channel *channel = NULL;

	while (!channel && table->slots && *cursor <= table->mask)
		channel = table->slots[(*cursor)++];
	return channel;
}

void secy_free_channels(struct macsec_secy *secy)
{
	struct channel *channel;

	for (size_t cursor = 0; (channel = secy_next_channel(secy, &cursor));) {
		for (size_t an = 0; an < MACSEC_AN_COUNT; an++)
			sa_clear(&channel->sas[an]);
		release_counts(channel);
		free(channel);
	}
	free(secy->channels.slots);
}

void secy_inherit_counts(struct macsec_secy *secy, const struct macsec_secy *previous)
{
	struct channel *channel;

	for (size_t cursor = 0; (channel = secy_next_channel(secy, &cursor));) {
		struct channel *old = secy_find_channel(previous, channel->sci);

		if (!old)
			continue;
		release_counts(channel);
		channel->counts = old->counts;
		channel->counts->references++;
	}
}

bool secy_windows_in_other_use(const struct macsec_secy *secy, uint64_t owner)
{
	const struct channel *channel;

	for (size_t cursor = 0; (channel = secy_next_channel(secy, &cursor));) {
		for (size_t an = 0; an < MACSEC_AN_COUNT; an++) {
			const struct rx_state *state = channel->sas[an].rx;

			/* One reference is this SecY's, and one is the key source's. */
			if (state && state->owner != owner && state->references > 2)
				return true;
		}
	}
	return false;
}

void secy_claim_windows(struct macsec_secy *secy, uint64_t owner)
{
	struct channel *channel;

	for (size_t cursor = 0; (channel = secy_next_channel(secy, &cursor));)
		for (size_t an = 0; an < MACSEC_AN_COUNT; an++)
			if (channel->sas[an].rx)
				channel->sas[an].rx->owner = owner;
}

struct sa *secy_find_rx_sa(const struct macsec_secy *secy, uint64_t sci, unsigned int an)
{
	struct channel *channel = secy_find_channel(secy, sci);

	return channel && an < MACSEC_AN_COUNT && channel->sas[an].key ? &channel->sas[an] : NULL;
}
