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

/*
 * PNs order only the frames of one SA. The last frame under the key before may have been held
 * back, and is then the newest of its SA for good. So once a peer has moved on to another SA, an
 * earlier one counts only from where the peer already is, or after the peer has fallen silent.
 */
void remote_follow(struct remote *remote, const struct macsec_frame *frame,
		   const struct udp_route *sender)
{
	const enum frame_news news = secy_take_news(frame);

	if (news == NEWS_NONE)
		return;

	const struct frame_sender sa = secy_sender(frame);
	const uint64_t now_ms = clock_ms();

	if (news != NEWS_FIRST_OF_SA && (sa.sci != remote->sci || sa.an != remote->an) &&
	    now_ms - remote->heard_ms < REMOTE_SILENCE_MS && !is_at(remote, sender))
		return;
	remote->sci = sa.sci;
	remote->an = sa.an;
	remote->heard_ms = now_ms;
	remote_move(remote, sender);
}
