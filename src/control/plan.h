/*
 * All that can fail in applying a configuration, done before any frame could notice: ports are
 * opened, links are made, every link's next SecY is built, and new transmit keys get their leases.
 */
#ifndef MACSECD_CONTROL_PLAN_H
#define MACSECD_CONTROL_PLAN_H

#include "src/link/site.h"

/** The site as it will be. Links, changes and ports stand at their indexes in the config. */
struct plan {
	struct site *site;
	struct config *config;
	struct link_port **ports;
	struct link **links;
	struct link_change *changes;
	struct wiring *wiring; /**< NULL if no link comes, goes or moves. */

	bool waits; /**< Some link must wait for the workers, or leaves. */
	size_t leaving_count;
	struct link **leaving;
	size_t paused_count;
	struct link **paused; /**< Those that leave, and those that must wait. */
};

/** For a zeroed plan with a site and a config. On failure it has undone its work. */
bool plan_prepare(struct plan *plan, bool now, struct fault *fault);

/** Frees the plan's lists, but not what they point to. */
void plan_clear(struct plan *plan);

#endif
