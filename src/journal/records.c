#include "src/journal/records.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

typedef int comparison(const struct record_id *left, const struct record_id *right);

static int compare_numbers(uint64_t left, uint64_t right)
{
	return (left > right) - (left < right);
}

static int by_key(const struct record_id *left, const struct record_id *right)
{
	return memcmp(left->key.bytes, right->key.bytes, sizeof(left->key.bytes));
}

static int by_salt(const struct record_id *left, const struct record_id *right)
{
	return by_key(left, right)
		       ?: compare_numbers(left->suite, right->suite)
		       ?: memcmp(left->salt, right->salt, sizeof(left->salt));
}

static int by_sender(const struct record_id *left, const struct record_id *right)
{
	return by_salt(left, right)
		       ?: compare_numbers(left->kind, right->kind)
		       ?: compare_numbers(left->sender, right->sender);
}

/* The index of the first record that sorts after @p id, or with @p or_equal, not before it. */
static size_t place_of(const struct records *records, const struct record_id *id,
		       comparison *compare, bool or_equal)
{
	size_t low = 0;
	size_t high = records->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		int order = compare(&records->sorted[middle]->id, id);

		if (order > 0 || (order == 0 && or_equal))
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

static struct record_range range_of(const struct records *records, const struct record_id *id,
				    comparison *compare)
{
	if (records->count == 0)
		return (struct record_range){0};
	return (struct record_range){records->sorted + place_of(records, id, compare, true),
				     records->sorted + place_of(records, id, compare, false)};
}

static bool make_room(struct records *records)
{
	if (records->count < records->capacity)
		return true;
	if (records->count >= JOURNAL_MAX_RECORDS)
		return false;

	size_t capacity = records->capacity ? 2 * records->capacity : 16;
	struct record **sorted = reallocarray(records->sorted, capacity, sizeof(*sorted));

	if (!sorted)
		return false;
	records->sorted = sorted;
	records->capacity = capacity;
	return true;
}

void records_clear(struct records *records)
{
	for (size_t i = 0; i < records->count; i++)
		free(records->sorted[i]);
	free(records->sorted);
	*records = (struct records){0};
}

struct record *records_find(const struct records *records, const struct record_id *id)
{
	size_t place = place_of(records, id, by_sender, true);

	if (place == records->count || by_sender(&records->sorted[place]->id, id) != 0)
		return NULL;
	return records->sorted[place];
}

struct record *records_obtain(struct records *records, const struct record_id *id)
{
	struct record *record = records_find(records, id);

	if (record || !make_room(records))
		return record;
	record = malloc(sizeof(*record));
	if (!record)
		return NULL;
	*record = (struct record){.id = *id, .provisional = true};

	size_t place = place_of(records, id, by_sender, true);

	memmove(&records->sorted[place + 1], &records->sorted[place],
		(records->count - place) * sizeof(*records->sorted));
	records->sorted[place] = record;
	records->count++;
	return record;
}

struct record_range records_of_key(const struct records *records, const struct record_id *id)
{
	return range_of(records, id, by_key);
}

struct record_range records_alike(const struct records *records, const struct record_id *id)
{
	return range_of(records, id, by_salt);
}

void record_merge(struct record *ours, const struct record *theirs)
{
	const unsigned int roles = RECORD_SENDING | RECORD_RECEIVING;

	if (ours->provisional || (theirs->sent_pn > 0 && theirs->first_pn < ours->first_pn))
		ours->first_pn = theirs->first_pn;
	ours->flags |= ours->flags & roles ? theirs->flags & ~roles : theirs->flags;
	ours->sent_pn = MAX(ours->sent_pn, theirs->sent_pn);
	ours->high_pn = MAX(ours->high_pn, theirs->high_pn);
	ours->replay_pn = MAX(ours->replay_pn, theirs->replay_pn);
	ours->last_in_use = MAX(ours->last_in_use, theirs->last_in_use);
	ours->provisional = false;
}
