/* The shapers of one ingress that have something to send, by when each wants its turn. */
#ifndef MACSECD_DATAPLANE_SCHEDULE_H
#define MACSECD_DATAPLANE_SCHEDULE_H

#include <stdbool.h>
#include <stdint.h>

struct path;

/** A binary heap, so that a hub's turns cost little however many of its links are busy. */
struct schedule {
	unsigned int count;
	struct turn {
		uint64_t at; /**< A TSC. */
		struct path *path;
	} * turns; /**< With room for every link. */
};

void schedule_add(struct schedule *schedule, struct path *path, uint64_t at);

/** Brings the turn of @p path, which has one, forward to @p at if it is later. */
void schedule_hasten(struct schedule *schedule, const struct path *path, uint64_t at);

/** Removes the earliest, if its time has come. @return Its path, or NULL. */
struct path *schedule_take(struct schedule *schedule, uint64_t now);

#endif
