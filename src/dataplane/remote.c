#include "src/dataplane/remote.h"

#include <string.h>

#include "src/common/array.h"
#include "src/common/clock.h"
#include "src/dataplane/timing.h"
#include "src/secy/passes.h"

union route_words {
	struct udp_route route;
	uint64_t words[sizeof(struct udp_route) / sizeof(uint64_t)];
};

_Static_assert(sizeof(struct udp_route) % sizeof(uint64_t) == 0, "a route is whole words");

struct udp_route remote_route(const struct remote *remote)
{
	union route_words copy;
	unsigned int version;

	do {
		version = remote->version;
		for (size_t i = 0; i < ARRAY_SIZE(copy.words); i++)
			copy.words[i] = remote->copies[version % 2][i];
	} while (version != remote->version);
	return copy.route;
}

bool remote_is_known(const struct remote *remote)
{
	return remote_route(remote).peer.family != 0;
}

static bool is_at(const struct remote *remote, const struct udp_route *route)
{
	const struct udp_route present = remote_route(remote);

	return memcmp(&present, route, sizeof(present)) == 0;
}

void remote_move(struct remote *remote, const struct udp_route *route)
{
	const union route_words copy = {*route};

	if (is_at(remote, route) || atomic_exchange(&remote->moving, true))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(copy.words); i++)
		remote->copies[(remote->version + 1) % 2][i] = copy.words[i];
	remote->version++;
	remote->moving = false;
}

static bool is_silent(const struct remote *remote, uint64_t now_ms, uint64_t for_ms)
{
	const uint64_t heard_ms = remote->heard_ms;

	return heard_ms == 0 || now_ms >= heard_ms + for_ms;
}

/*
 * PNs order only the frames of one SA. A frame under the key before may have been held back, and is
 * then the newest of its SA for good. So while the peer is heard, another SA takes over only if it
 * has never been used, and only from where the peer already is.
 */
void remote_follow(struct remote *remote, const struct macsec_frame *frame,
		   const struct udp_route *sender)
{
	const enum frame_news news = secy_take_news(frame);

	if (news == NEWS_NONE)
		return;

	const struct frame_sender sa = secy_sender(frame);
	const bool same_sa = sa.sci == remote->sci && sa.an == remote->an;
	const uint64_t now_ms = clock_ms();

	if (!same_sa && !is_silent(remote, now_ms, REMOTE_SILENCE_MS) &&
	    !(news == NEWS_FIRST_OF_SA && is_at(remote, sender)))
		return;
	remote->sci = sa.sci;
	remote->an = sa.an;
	remote->heard_ms = now_ms;
	remote_move(remote, sender);
}

void remote_forget_if_silent(struct remote *remote, uint64_t now_ms)
{
	if (is_silent(remote, now_ms, REMOTE_MEMORY_MS))
		remote_move(remote, &(struct udp_route){0});
}
