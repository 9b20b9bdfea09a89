#include "src/journal/records.h"

#include <search.h>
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

static int by_id(const void *left, const void *right)
{
	return by_sender(&((const struct record *)left)->id, &((const struct record *)right)->id);
}

/* A place between two records: before all that equal an id, or after them. */
struct place {
	const struct record_id *id;
	comparison *compare;
	bool before_equals;
	struct record *previous;
	struct record *next;
};

/*
 * tfind() finds only exact matches. But a search that never matches runs down to a leaf, and the
 * last records that it passes on either side are the neighbours of the place that it looks for.
 */
static int note_neighbour(const void *wanted, const void *passed)
{
	struct place *place = (struct place *)wanted;
	struct record *record = (struct record *)passed;
	const int order = place->compare(&record->id, place->id);

	if (order > 0 || (order == 0 && place->before_equals)) {
		place->next = record;
		return -1;
	}
	place->previous = record;
	return 1;
}

static struct place place_of(const struct records *records, const struct record_id *id,
			     comparison *compare, bool before_equals)
{
	struct place place = {.id = id, .compare = compare, .before_equals = before_equals};

	tfind(&place, &records->tree, note_neighbour);
	return place;
}

static struct record_range range_of(const struct records *records, const struct record_id *id,
				    comparison *compare)
{
	return (struct record_range){place_of(records, id, compare, true).next,
				     place_of(records, id, compare, false).next};
}

void records_clear(struct records *records)
{
	tdestroy(records->tree, free);
	*records = (struct records){0};
}

struct record *records_find(const struct records *records, const struct record_id *id)
{
	struct record *record = place_of(records, id, by_sender, true).next;

	return record && by_sender(&record->id, id) == 0 ? record : NULL;
}

struct record *records_add(struct records *records, const struct record_id *id)
{
	const struct place place = place_of(records, id, by_sender, true);

	if (place.next && by_sender(&place.next->id, id) == 0)
		return place.next;

	struct record *record =
		records->count < JOURNAL_MAX_RECORDS ? malloc(sizeof(*record)) : NULL;

	if (!record)
		return NULL;
	*record = (struct record){.id = *id, .provisional = true, .next = place.next};
	if (!tsearch(record, &records->tree, by_id)) {
		free(record);
		return NULL;
	}
	*(place.previous ? &place.previous->next : &records->first) = record;
	records->count++;
	return record;
}

struct record *records_obtain(struct records *records, const struct record_id *id)
{
	struct record *record = records_add(records, id);

	if (record)
		records_touch(records, record);
	return record;
}

void records_touch(struct records *records, struct record *record)
{
	if (record->recent)
		return;
	record->recent = true;
	LIST_INSERT_HEAD(&records->recent, record, recent_entry);
	records->recent_count++;
}

struct record *records_touch_from(struct records *records, struct record *first, size_t limit)
{
	for (; first && limit > 0; first = first->next, limit--)
		records_touch(records, first);
	return first;
}

static bool is_idle(const struct record *record)
{
	return !record->sender && !record->receiver;
}

bool records_have_idle(const struct records *records, size_t count)
{
	for (const struct record *record = LIST_FIRST(&records->recent); record && count > 0;
	     record = LIST_NEXT(record, recent_entry))
		count -= is_idle(record);
	return count == 0;
}

size_t records_take_idle(struct records *records, struct record **taken, size_t limit)
{
	size_t count = 0;

	for (struct record *record = LIST_FIRST(&records->recent), *next; record && count < limit;
	     record = next) {
		next = LIST_NEXT(record, recent_entry);
		if (!is_idle(record))
			continue;
		record->recent = false;
		LIST_REMOVE(record, recent_entry);
		taken[count++] = record;
	}
	records->recent_count -= count;
	return count;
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
