#include "src/control/captures.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <inttypes.h>
#include <string.h>

#include <pcap/pcap.h>

#include "src/common/array.h"
#include "src/common/clock.h"
#include "src/control/listener.h"

enum {
	MOST_CAPTURES = 8,
	PERIOD_MS = 10,
	/* What may wait for a slow client. Beyond it the workers' rings fill, and frames are
	 * missed. */
	UNSENT_BYTES = 1 << 20,
};

struct session {
	struct site *site; /* NULL while the place is free. */
	struct requester who;
	uint64_t link_serial;
	char link_name[CONFIG_MAX_NAME_BYTES + 1];
	bool secure;

	enum capture_end end;    /* Once it is set, the workers make no more copies. */
	struct capture *capture; /* NULL once its last record has been queued. */
	uint64_t ended_ms;
	uint64_t frames;
	struct bufferevent *stream;
	struct event *timer;
};

static struct session sessions[MOST_CAPTURES];

static const char *side_of(const struct session *session)
{
	return session->secure ? "secure" : "clear";
}

/* A reload may have removed the link, and added another of that name. */
static struct link *link_of(const struct session *session)
{
	struct link *link = site_find_link(session->site, session->link_name);

	return link && link->serial == session->link_serial ? link : NULL;
}

static void stop(struct session *session)
{
	struct link *link = link_of(session);

	if (session->end != CAPTURE_GOES_ON)
		return;
	session->end = link ? CAPTURE_ENDED : CAPTURE_LINK_GONE;
	session->ended_ms = clock_ms();
	if (!link)
		return;
	pthread_mutex_lock(&link->lock);
	dataplane_capture_stop(link->handle, session->secure);
	pthread_mutex_unlock(&link->lock);
}

static void retire_capture(struct session *session)
{
	if (!session->capture)
		return;
	audit(session->who,
	      "link %s: stopped capturing on the %s side, after %" PRIu64 " frames and %" PRIu64
	      " missed",
	      session->link_name, side_of(session), session->frames,
	      dataplane_capture_missed(session->capture));
	dataplane_capture_retire(session->site->services.dataplane, session->capture);
	session->capture = NULL;
}

static void hang_up(struct session *session)
{
	stop(session);
	retire_capture(session);
	event_free(session->timer);
	bufferevent_free(session->stream);
	session->site = NULL;
}

/* @return false if memory is short, which may have left half a record in the stream. */
static bool pass_on(struct session *session, struct evbuffer *unsent)
{
	uint8_t frame[CAPTURE_MAX_FRAME_BYTES];
	struct capture_record record;

	while (session->capture && evbuffer_get_length(unsent) < UNSENT_BYTES) {
		if (dataplane_capture_take(session->capture, &record, frame)) {
			session->frames++;
		} else if (session->end == CAPTURE_GOES_ON) {
			break;
		} else {
			record = (struct capture_record){
				.missed = dataplane_capture_missed(session->capture),
				.end = session->end};
			retire_capture(session);
		}
		if (evbuffer_add(unsent, &record, sizeof(record)) != 0 ||
		    evbuffer_add(unsent, frame, record.length) != 0)
			return false;
	}
	return true;
}

static void serve(struct bufferevent *stream, void *context)
{
	struct session *session = context;
	struct evbuffer *unsent = bufferevent_get_output(stream);

	if (!link_of(session))
		stop(session);
	if (!pass_on(session, unsent) || (!session->capture && evbuffer_get_length(unsent) == 0) ||
	    (session->end != CAPTURE_GOES_ON && clock_ms() - session->ended_ms > LISTENER_REPLY_MS))
		hang_up(session);
}

static void on_timer(evutil_socket_t unused, short what, void *context)
{
	struct session *session = context;

	(void)unused, (void)what;
	serve(session->stream, session);
}

static void on_input(struct bufferevent *stream, void *unused)
{
	(void)unused;
	evbuffer_drain(bufferevent_get_input(stream), SIZE_MAX);
}

/* A client that has shut only its own half still wants the rest, and how many it missed. */
static void on_hangup(struct bufferevent *stream, short what, void *session)
{
	(void)stream;
	if (what == (BEV_EVENT_READING | BEV_EVENT_EOF))
		stop(session);
	else
		hang_up(session);
}

/* libpcap's own check lets a program jump backwards, which could keep a worker for ever. */
static bool read_filter(const json_t *numbers, struct bpf_program *filter)
{
	filter->bf_len = json_array_size(numbers) / 4;
	if (filter->bf_len > CAPTURE_MAX_INSTRUCTIONS)
		return false;
	for (unsigned int i = 0; i < filter->bf_len; i++) {
		struct bpf_insn *step = &filter->bf_insns[i];

		*step = (struct bpf_insn){json_integer_value(json_array_get(numbers, 4 * i)),
					  json_integer_value(json_array_get(numbers, 4 * i + 1)),
					  json_integer_value(json_array_get(numbers, 4 * i + 2)),
					  json_integer_value(json_array_get(numbers, 4 * i + 3))};
		if (step->code == (BPF_JMP | BPF_JA) && step->k >= filter->bf_len)
			return false;
	}
	return bpf_validate(filter->bf_insns, (int)filter->bf_len);
}

static struct session *find_place(const struct link *link, bool secure, struct fault *fault)
{
	struct session *place = NULL;

	fault_set(fault, "%d captures are running; end one first", MOST_CAPTURES);
	for (struct session *each = sessions; each < sessions + ARRAY_SIZE(sessions); each++) {
		if (!each->site) {
			place = each;
		} else if (each->link_serial == link->serial && each->secure == secure &&
			   each->end == CAPTURE_GOES_ON) {
			fault_set(
				fault,
				"process %d is capturing on the %s side of link %s; end that first",
				each->who.pid, side_of(each), link_name(link));
			return NULL;
		}
	}
	return place;
}

bool captures_begin(struct site *site, struct link *link, const struct request *request,
		    struct fault *fault)
{
	static const char reply[] = "{\"exit\":0}\n";
	static const struct timeval period = {.tv_usec = PERIOD_MS * 1000};
	struct bpf_insn steps[CAPTURE_MAX_INSTRUCTIONS];
	struct bpf_program filter = {.bf_insns = steps};
	struct session *session = find_place(link, request->secure, fault);

	if (!session)
		return false;
	if (!read_filter(request->filter, &filter))
		return fault_set(fault, "the filter is not valid, or loops as protochain does");

	*session = (struct session){.link_serial = link->serial,
				    .secure = request->secure,
				    .who = request->who,
				    .stream = request->stream};
	snprintf(session->link_name, sizeof(session->link_name), "%s", link_name(link));
	session->timer =
		event_new(bufferevent_get_base(session->stream), -1, EV_PERSIST, on_timer, session);
	if (!session->timer || event_add(session->timer, &period) != 0 ||
	    !(session->capture = dataplane_capture_start(link->handle, request->secure, &filter))) {
		if (session->timer)
			event_free(session->timer);
		return fault_set(fault, "out of memory");
	}
	session->site = site;
	bufferevent_setcb(session->stream, on_input, serve, on_hangup, session);
	bufferevent_set_max_single_write(session->stream, UNSENT_BYTES);
	bufferevent_write(session->stream, reply, strlen(reply));
	audit(request->who, "link %s: began to capture on the %s side", link_name(link),
	      side_of(session));
	return true;
}

void captures_end_all(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(sessions); i++)
		if (sessions[i].site)
			hang_up(&sessions[i]);
}
