#include "src/dataplane/schedule.h"

#include <stddef.h>

/* Puts @p turn in the free @p place, or in that of a later turn above it. */
static void move_up(struct turn *turns, unsigned int place, struct turn turn)
{
	for (; place > 0 && turns[(place - 1) / 2].at > turn.at; place = (place - 1) / 2)
		turns[place] = turns[(place - 1) / 2];
	turns[place] = turn;
}

void schedule_add(struct schedule *schedule, struct path *path, uint64_t at)
{
	move_up(schedule->turns, schedule->count++, (struct turn){at, path});
}

void schedule_hasten(struct schedule *schedule, const struct path *path, uint64_t at)
{
	unsigned int place = 0;

	while (schedule->turns[place].path != path)
		place++;
	if (schedule->turns[place].at > at)
		move_up(schedule->turns, place, (struct turn){at, schedule->turns[place].path});
}

struct path *schedule_take(struct schedule *schedule, uint64_t now)
{
	struct turn *turns = schedule->turns;

	if (schedule->count == 0 || turns[0].at > now)
		return NULL;

	struct path *first = turns[0].path;
	const struct turn last = turns[--schedule->count];
	unsigned int place = 0;

	for (unsigned int child; (child = 2 * place + 1) < schedule->count; place = child) {
		child += child + 1 < schedule->count && turns[child + 1].at < turns[child].at;
		if (last.at <= turns[child].at)
			break;
		turns[place] = turns[child];
	}
	turns[place] = last;
	return first;
}
