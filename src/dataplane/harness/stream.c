/*
 * Streams through two gateways:   source -> sender -> wire -> receiver -> sink
 *
 * The source stands for a NIC. Frames fall due by the clock whether or not a worker comes for them,
 * so latency includes the wait in the queue, and a queue that overflows loses frames.
 */
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <rte_cycles.h>
#include <rte_ether.h>
#include <rte_mbuf_dyn.h>

#include "src/common/clock.h"
#include "src/common/shared.h"
#include "src/dataplane/classify.h"
#include "src/dataplane/harness/internal.h"
#include "src/secy/sectag.h"

enum {
	LEAD_IN_US = 2000,  /* For every worker to reach its loop. */
	TIMER_FROM_US = 10, /* Workers spin through a shorter gap, so it needs no timer. */
	DRAIN_POLL_US = 100,
};

/* Travel with each mbuf, when latency is wanted. */
struct stamps {
	uint64_t due;
	uint64_t on_wire;
};

struct source {
	_Alignas(RTE_CACHE_LINE_SIZE) uint64_t start;
	uint64_t offered; /* Sent, or lost. */
	uint64_t sent;
	uint64_t express_sent;
	uint64_t timer_set_for;
	size_t next_length;
	bool ended;
};

/* A ring with one writer and one reader at a time. */
struct wire {
	_Alignas(RTE_CACHE_LINE_SIZE) _Atomic uint64_t written;
	uint32_t last_pn;
	uint64_t wrong;
	uint64_t first_tick, last_tick, bytes_between;
	_Alignas(RTE_CACHE_LINE_SIZE) _Atomic uint64_t read;
	_Alignas(RTE_CACHE_LINE_SIZE) atomic_bool rung;
	struct rte_mbuf *mbufs[HARNESS_QUEUE_FRAMES];
};

struct sink {
	_Alignas(RTE_CACHE_LINE_SIZE) uint64_t frames;
	uint64_t bytes;
	uint64_t last_number;
	uint64_t express_frames;
	uint64_t last_express;
	uint64_t last_tick;
	uint64_t wrong;
	size_t samples;
};

struct run {
	struct harness *harness;
	const struct harness_stream *stream;
	double tick_hz;
	double ticks_per_frame; /* 0 if frames wait. */
	uint64_t sample_every;
	int stamps_offset;
	int timer_fd; /* These two wake sleeping workers, as interrupts would. */
	int bell_fd;
	struct source source;
	struct wire wire;
	struct sink sink;
};

static struct stamps *stamps(const struct run *run, struct rte_mbuf *mbuf)
{
	return RTE_MBUF_DYNFIELD(mbuf, run->stamps_offset, struct stamps *);
}

static uint64_t due_at(const struct run *run, uint64_t index)
{
	return run->source.start + (uint64_t)((double)index * run->ticks_per_frame);
}

/* Setting a timer also takes back its last expiry. */
static void set_timer(struct run *run, uint64_t now)
{
	uint64_t due = due_at(run, run->source.offered);
	double ns = (double)(int64_t)(due - now) * 1e9 / run->tick_hz;

	if (run->source.timer_set_for == due || ns < 1000 * TIMER_FROM_US)
		return;
	run->source.timer_set_for = due;
	timerfd_settime(
		run->timer_fd, 0,
		&(struct itimerspec){.it_value = {(long)ns / 1000000000, (long)ns % 1000000000}},
		NULL);
}

static uint64_t frames_waiting(struct run *run, uint64_t now)
{
	struct source *source = &run->source;
	uint64_t due = run->stream->frames;

	if (now < source->start)
		return 0;
	if (run->ticks_per_frame == 0)
		return due - source->offered;
	due = RTE_MIN(due, (uint64_t)((double)(now - source->start) / run->ticks_per_frame) + 1);
	if (due > source->offered + HARNESS_QUEUE_FRAMES)
		source->offered = due - HARNESS_QUEUE_FRAMES;
	return due > source->offered ? due - source->offered : 0;
}

static void make_frame(struct run *run, struct rte_mbuf *mbuf)
{
	const struct harness_stream *stream = run->stream;
	struct source *source = &run->source;

	mbuf->pkt_len = mbuf->data_len = stream->lengths[source->next_length];
	if (++source->next_length == stream->length_count)
		source->next_length = 0;
	if (stream->sample_room)
		stamps(run, mbuf)->due = due_at(run, source->offered);
	harness_frame_write(rte_pktmbuf_mtod(mbuf, uint8_t *), mbuf->data_len, ++source->offered);
	if (stream->express_every && source->offered % stream->express_every == 0) {
		store_be16(rte_pktmbuf_mtod_offset(mbuf, uint8_t *, ADDRESSES_BYTES),
			   RTE_ETHER_TYPE_1588);
		source->express_sent++;
	}
	source->sent++;
}

static bool stream_is_over(const struct run *run, uint64_t now)
{
	const struct harness_stream *stream = run->stream;
	const struct source *source = &run->source;

	return source->offered == stream->frames ||
	       (stream->until_loss && source->sent < source->offered) ||
	       (stream->seconds > 0 &&
		(double)(int64_t)(now - source->start) > stream->seconds * run->tick_hz);
}

static unsigned int source_receive(void *context, struct rte_mbuf **mbufs)
{
	struct run *run = context;
	struct source *source = &run->source;
	uint64_t now = rte_rdtsc();

	if (source->ended)
		return 0;
	if (source->start == 0)
		source->start = now + (uint64_t)(run->tick_hz * LEAD_IN_US / 1e6);

	uint64_t count = frames_waiting(run, now);

	count = RTE_MIN(count, (uint64_t)MACSEC_BURST_MAX);
	if (count == 0 && run->harness->plan.sleep)
		set_timer(run, now);
	if (count == 0 ||
	    rte_pktmbuf_alloc_bulk(run->harness->ports[0][HARNESS_CLEAR]->pool, mbufs, count))
		return 0;
	for (unsigned int i = 0; i < count; i++)
		make_frame(run, mbufs[i]);
	source->ended = stream_is_over(run, now);
	if (source->ended)
		sem_post(&run->harness->finished);
	return count;
}

static void check_pn(struct wire *wire, const uint8_t *frame)
{
	uint32_t pn = load_be32(frame + PN_AT);

	if (load_be16(frame + ADDRESSES_BYTES) != ETHERTYPE_MACSEC)
		return;
	wire->wrong += wire->last_pn != 0 && (int32_t)(pn - wire->last_pn) <= 0;
	wire->last_pn = pn;
}

/* What the first call sends has taken no time yet, and so does not count. */
static void time_wire(struct wire *wire, const struct rte_mbuf *mbuf, uint64_t now)
{
	wire->first_tick = wire->first_tick ?: now;
	wire->last_tick = now;
	if (now != wire->first_tick)
		wire->bytes_between +=
			mbuf->data_len + outer_header_wire_bytes(&(struct attachment_config){0});
}

static unsigned int wire_transmit(void *context, struct rte_mbuf **mbufs, unsigned int count)
{
	struct run *run = context;
	struct wire *wire = &run->wire;
	uint64_t written = wire->written, room = HARNESS_QUEUE_FRAMES - (written - wire->read);
	uint64_t now = run->stream->sample_room ? rte_rdtsc() : 0;

	count = RTE_MIN((uint64_t)count, room);
	for (unsigned int i = 0; i < count; i++) {
		check_pn(wire, rte_pktmbuf_mtod(mbufs[i], uint8_t *));
		if (run->stream->express_every)
			time_wire(wire, mbufs[i], now);
		else if (now)
			stamps(run, mbufs[i])->on_wire = now;
		wire->mbufs[written++ % HARNESS_QUEUE_FRAMES] = mbufs[i];
	}
	atomic_store_explicit(&wire->written, written, memory_order_release);
	if (run->harness->plan.sleep && !atomic_exchange(&wire->rung, true))
		eventfd_write(run->bell_fd, 1);
	return count;
}

static unsigned int wire_receive(void *context, struct rte_mbuf **mbufs)
{
	struct run *run = context;
	struct wire *wire = &run->wire;
	uint64_t read = wire->read;
	unsigned int count = 0;
	eventfd_t rings;

	if (wire->written == read && wire->rung && eventfd_read(run->bell_fd, &rings) == 0)
		wire->rung = false;
	for (uint64_t written = wire->written; read < written && count < MACSEC_BURST_MAX;)
		mbufs[count++] = wire->mbufs[read++ % HARNESS_QUEUE_FRAMES];
	if (count > 0)
		atomic_store_explicit(&wire->read, read, memory_order_release);
	return count;
}

static void sample_latency(struct run *run, const struct stamps *stamped, uint64_t now)
{
	double *const *latency_ns = run->stream->latency_ns, ns_per_tick = 1e9 / run->tick_hz;
	size_t i = run->sink.samples++;

	latency_ns[HARNESS_SEALING][i] =
		(double)(int64_t)(stamped->on_wire - stamped->due) * ns_per_tick;
	latency_ns[HARNESS_OPENING][i] = (double)(int64_t)(now - stamped->on_wire) * ns_per_tick;
	latency_ns[HARNESS_PAIR][i] =
		latency_ns[HARNESS_SEALING][i] + latency_ns[HARNESS_OPENING][i];
}

/* These overtake the others. A shaper copies frames, so only its number says when one was due. */
static void take_express(struct run *run, uint8_t *frame, uint32_t length)
{
	struct sink *sink = &run->sink;

	store_be16(frame + ADDRESSES_BYTES, ETHERTYPE_EXPERIMENTAL);

	const uint64_t number = harness_frame_number(frame, length);

	sink->wrong += number <= sink->last_express;
	sink->last_express = number;
	if (sink->samples < run->stream->sample_room &&
	    sink->express_frames % run->sample_every == 0)
		run->stream->latency_ns[HARNESS_PAIR][sink->samples++] =
			(double)(int64_t)(sink->last_tick - due_at(run, number - 1)) * 1e9 /
			run->tick_hz;
	sink->express_frames++;
}

static unsigned int sink_transmit(void *context, struct rte_mbuf **mbufs, unsigned int count)
{
	struct run *run = context;
	struct sink *sink = &run->sink;

	sink->last_tick = rte_rdtsc();
	for (unsigned int i = 0; i < count; i++) {
		struct rte_mbuf *mbuf = mbufs[i];
		uint8_t *frame = rte_pktmbuf_mtod(mbuf, uint8_t *);

		sink->bytes += mbuf->data_len;
		if (load_be16(frame + ADDRESSES_BYTES) == RTE_ETHER_TYPE_1588) {
			take_express(run, frame, mbuf->data_len);
			continue;
		}

		const uint64_t number = harness_frame_number(frame, mbuf->data_len);

		sink->wrong += number <= sink->last_number;
		sink->last_number = number;
		if (!run->stream->express_every && sink->samples < run->stream->sample_room &&
		    sink->frames + i == sink->samples * run->sample_every)
			sample_latency(run, stamps(run, mbuf), sink->last_tick);
	}
	rte_pktmbuf_free_bulk(mbufs, count);
	shared_add(&sink->frames, count);
	return count;
}

static void connect_ports(struct run *run)
{
	struct port **sender = run->harness->ports[0], **receiver = run->harness->ports[1];

	port_memory_connect(sender[HARNESS_CLEAR], (struct memory_end){source_receive, NULL, run});
	port_memory_connect(sender[HARNESS_SECURE], (struct memory_end){NULL, wire_transmit, run});
	port_memory_connect(receiver[HARNESS_SECURE], (struct memory_end){wire_receive, NULL, run});
	port_memory_connect(receiver[HARNESS_CLEAR], (struct memory_end){NULL, sink_transmit, run});
	sender[HARNESS_CLEAR]->is_file = run->ticks_per_frame == 0;
	/* A port without a descriptor would make its workers nap and poll, even a silent one. */
	sender[HARNESS_CLEAR]->wait_fd = sender[HARNESS_SECURE]->wait_fd = run->timer_fd;
	receiver[HARNESS_CLEAR]->wait_fd = receiver[HARNESS_SECURE]->wait_fd = run->bell_fd;
}

/* Running totals, in seconds. */
struct usage {
	double wall, cpu, busy;
};

static struct usage read_usage(const struct harness *harness)
{
	struct usage usage = {.wall = (double)clock_ns() / 1e9};
	struct timespec cpu;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
	usage.cpu = (double)cpu.tv_sec + (double)cpu.tv_nsec / 1e9;
	for (size_t i = 0; i < harness->dataplane_count; i++)
		usage.busy += dataplane_busy_seconds(harness->dataplanes[i]);
	return usage;
}

static bool run_workers(struct run *run, struct harness_outcome *outcome, struct fault *fault)
{
	struct harness *harness = run->harness;
	uint64_t refused_before, refused,
		dropped_before = harness_dropped(harness, &refused_before);
	struct usage before = read_usage(harness);

	connect_ports(run);
	if (!harness_start(harness, fault))
		return false;
	while (sem_wait(&harness->finished) != 0)
		continue;
	while (harness_dropped(harness, &refused) - dropped_before +
		       shared_read(&run->sink.frames) <
	       run->source.sent)
		usleep(DRAIN_POLL_US);
	harness_stop(harness);

	struct usage after = read_usage(harness);
	double available = (after.wall - before.wall) * (double)harness->dataplane_count *
			   harness->plan.workers;
	uint64_t end = RTE_MAX(run->sink.last_tick, due_at(run, run->source.offered));

	*outcome = (struct harness_outcome){
		.offered = run->source.offered,
		.delivered = run->sink.frames,
		.delivered_bytes = run->sink.bytes,
		.missed = run->source.offered - run->source.sent,
		.express_received = run->source.express_sent,
		.express_delivered = run->sink.express_frames,
		.wire_bits_per_second = 8 * (double)run->wire.bytes_between * run->tick_hz /
					(double)(run->wire.last_tick - run->wire.first_tick),
		.refused = refused - refused_before,
		.wrong = run->wire.wrong + run->sink.wrong,
		.samples = run->sink.samples,
		.seconds = (double)(end - run->source.start) / run->tick_hz,
		.cpu_share = (after.cpu - before.cpu) / available,
		.busy_share = (after.busy - before.busy) / available,
	};
	return true;
}

bool harness_run_stream(struct harness *harness, const struct harness_stream *stream,
			struct harness_outcome *outcome, struct fault *fault)
{
	static const struct rte_mbuf_dynfield field = {
		.name = "harness_stamps", .size = sizeof(struct stamps), .align = sizeof(uint64_t)};
	struct run run = {
		.harness = harness,
		.stream = stream,
		.tick_hz = (double)rte_get_tsc_hz(),
		.sample_every = stream->sample_room ? stream->frames / stream->sample_room + 1 : 0,
		.stamps_offset = rte_mbuf_dynfield_register(&field),
		.timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC),
		.bell_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC),
	};

	if (stream->frames_per_second > 0)
		run.ticks_per_frame = run.tick_hz / stream->frames_per_second;

	bool good = run.stamps_offset >= 0 && run.timer_fd >= 0 && run.bell_fd >= 0
			    ? run_workers(&run, outcome, fault)
			    : fault_set(fault, "out of memory or file descriptors");

	close(run.timer_fd);
	close(run.bell_fd);
	return good;
}
