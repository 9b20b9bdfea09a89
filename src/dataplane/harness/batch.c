/*
 * Batches through one gateway. While the clock runs, its ports only hand pointers over.
 *
 * A lone worker finds the frames in its own cache, where it prepared them. So that several workers
 * compare with that, the bursts are dealt to them in rotation, and each fetches its share before
 * the clock starts. In a cold batch no cache has them, and any worker takes the next.
 */
#include <inttypes.h>
#include <stdlib.h>

#include <rte_cycles.h>

#include "ciphers/cpu.h"
#include "src/dataplane/harness/internal.h"
#include "src/dataplane/internal.h"

enum {
	DROP_CHECK_SECONDS = 1
};

struct end {
	_Alignas(RTE_CACHE_LINE_SIZE) struct run *run;
	enum harness_side side;
	atomic_uint waiting; /* The last so many of the batch have yet to enter here. */
};

/* Each array has one user at a time: next() between batches, else the puller or the committer. */
struct run {
	struct harness *harness;
	harness_next_batch *next;
	void *context;
	unsigned int count;
	atomic_uint workers_seen;
	_Atomic uint64_t unready; /* A bit for each worker that has yet to fetch its share. */
	bool dealing;
	atomic_bool timing_locks;
	atomic_bool complete;
	uint64_t started;
	struct end ends[HARNESS_SIDES];
	struct rte_mbuf *entering[HARNESS_MAX_BATCH];
	_Alignas(RTE_CACHE_LINE_SIZE) unsigned int arrived;
	struct rte_mbuf *leaving[HARNESS_MAX_BATCH];
	_Alignas(RTE_CACHE_LINE_SIZE) _Atomic uint64_t pull_ticks;
	_Alignas(RTE_CACHE_LINE_SIZE) _Atomic uint64_t commit_ticks;
	struct harness_batch batch;
};

/* An ingress's direction, with the clock read on the way into two of its steps. */
struct timed_direction {
	struct direction direction;
	const struct direction *real;
	struct run *run;
};

static struct timed_direction timed[HARNESS_SIDES];

/*
 * A lock is timed from the worker's first step under it until that worker's next step of any kind,
 * which errs on the long side. @p total is the sum for the lock now taken, or NULL.
 */
static void note_step(const struct run *run, _Atomic uint64_t *total)
{
	static _Thread_local _Atomic uint64_t *open_total;
	static _Thread_local uint64_t since;

	if (!atomic_load_explicit(&run->timing_locks, memory_order_relaxed)) {
		open_total = NULL;
		return;
	}
	if (!open_total && !total)
		return;

	uint64_t now = rte_rdtsc();

	if (open_total)
		atomic_fetch_add_explicit(open_total, now - since, memory_order_relaxed);
	open_total = total;
	since = now;
}

static const struct timed_direction *timed_for(const struct burst *burst)
{
	return &timed[burst->path == &burst->path->link->inbound ? HARNESS_SECURE : HARNESS_CLEAR];
}

static void timed_transform(struct burst *burst, struct macsec_scratch *scratch)
{
	note_step(timed_for(burst)->run, NULL);
	timed_for(burst)->real->transform(burst, scratch);
}

static void timed_commit(struct burst *burst)
{
	struct run *run = timed_for(burst)->run;

	note_step(run, &run->commit_ticks);
	timed_for(burst)->real->commit(burst);
}

static void show_frames(struct run *run)
{
	for (unsigned int i = 0; i < run->count; i++) {
		struct rte_mbuf *mbuf = run->entering[i] = run->leaving[i];

		run->batch.frames[i] = (struct macsec_frame){
			.data = rte_pktmbuf_mtod(mbuf, uint8_t *), .length = mbuf->data_len};
	}
}

static void take_frames(struct run *run)
{
	for (unsigned int i = 0; i < run->count; i++) {
		struct rte_mbuf *mbuf = run->entering[i];

		mbuf->data_off = run->batch.frames[i].data - (uint8_t *)mbuf->buf_addr;
		mbuf->pkt_len = mbuf->data_len = run->batch.frames[i].length;
	}
}

static void fetch_line(uint8_t *byte)
{
	*(volatile uint8_t *)byte = *byte;
}

static void flush_line(uint8_t *byte)
{
	cpu_flush_line(byte);
}

static void visit_lines(struct rte_mbuf *mbuf, void (*visit)(uint8_t *byte))
{
	uint8_t *data = rte_pktmbuf_mtod(mbuf, uint8_t *);
	uint8_t *end = data + mbuf->data_len + MACSEC_TAILROOM;

	for (uint8_t *line = RTE_PTR_ALIGN_FLOOR(data - MACSEC_HEADROOM, RTE_CACHE_LINE_SIZE);
	     line < end; line += RTE_CACHE_LINE_SIZE)
		visit(line);
	visit((uint8_t *)mbuf);
}

static void start_clock(struct run *run)
{
	run->timing_locks = run->batch.time_locks;
	run->started = rte_rdtsc_precise();
	run->ends[run->batch.entry].waiting = run->count;
}

/* Every run has new threads. */
static unsigned int this_worker(struct run *run)
{
	static _Thread_local unsigned int index_plus_one;

	if (index_plus_one == 0)
		index_plus_one = ++run->workers_seen;
	return index_plus_one - 1;
}

static bool is_dealt_to_me(struct run *run, unsigned int frame)
{
	return !run->dealing ||
	       frame / MACSEC_BURST_MAX % run->harness->plan.workers == this_worker(run);
}

static void fetch_my_share(struct run *run)
{
	uint64_t my_bit = UINT64_C(1) << this_worker(run);

	if (!(run->unready & my_bit))
		return;
	for (unsigned int i = 0; i < run->count; i++)
		if (is_dealt_to_me(run, i))
			visit_lines(run->entering[i], fetch_line);
	if (atomic_fetch_and(&run->unready, ~my_bit) == my_bit)
		start_clock(run);
}

/* The clock stops here, not when the last frame left: by now that frame has been counted too. */
static void change_batch(struct run *run)
{
	struct harness_batch *batch = &run->batch;

	batch->ticks = rte_rdtsc_precise() - run->started;
	run->timing_locks = false;
	run->complete = false;
	batch->pull_ticks = atomic_exchange(&run->pull_ticks, 0);
	batch->commit_ticks = atomic_exchange(&run->commit_ticks, 0);
	show_frames(run);
	if (!run->next(run->context, batch)) {
		sem_post(&run->harness->finished);
		return;
	}
	take_frames(run);
	run->arrived = 0;
	run->dealing = !batch->cold && run->harness->plan.workers > 1 && run->harness->cpu_for_each;
	for (unsigned int i = 0; batch->cold && i < run->count; i++)
		visit_lines(run->entering[i], flush_line);
	if (run->dealing)
		run->unready = UINT64_MAX >> (64 - run->harness->plan.workers);
	else
		start_clock(run);
}

static unsigned int receive(void *context, struct rte_mbuf **mbufs)
{
	struct end *end = context;
	struct run *run = end->run;
	unsigned int waiting = end->waiting,
		     count = RTE_MIN(waiting, (unsigned int)MACSEC_BURST_MAX);

	if (count > 0 && !is_dealt_to_me(run, run->count - waiting))
		count = 0;
	note_step(run, count > 0 ? &run->pull_ticks : NULL);
	if (count > 0) {
		memcpy((void *)mbufs, (void *)&run->entering[run->count - waiting],
		       count * sizeof(*mbufs));
		atomic_store_explicit(&end->waiting, waiting - count, memory_order_relaxed);
	} else if (end->side == HARNESS_CLEAR && run->complete) {
		change_batch(run);
	} else if (run->unready) {
		fetch_my_share(run);
	}
	return count;
}

static unsigned int transmit(void *context, struct rte_mbuf **mbufs, unsigned int count)
{
	struct run *run = ((struct end *)context)->run;

	memcpy((void *)&run->leaving[run->arrived], (void *)mbufs, count * sizeof(*mbufs));
	run->arrived += count;
	if (run->arrived == run->count)
		atomic_store_explicit(&run->complete, true, memory_order_release);
	return count;
}

static struct ingress *ingress_at(const struct harness *harness, enum harness_side side)
{
	const struct link_ports *link = &harness->links[0];

	return side == HARNESS_CLEAR ? &link->clear_port->ingress : &link->secure_port->ingress;
}

static void connect_side(struct run *run, enum harness_side side)
{
	struct ingress *ingress = ingress_at(run->harness, side);

	run->ends[side].run = run;
	run->ends[side].side = side;
	port_memory_connect(ingress->port,
			    (struct memory_end){receive, transmit, &run->ends[side]});
	timed[side] = (struct timed_direction){*ingress->direction, ingress->direction, run};
	timed[side].direction.transform = timed_transform;
	timed[side].direction.commit = timed_commit;
	ingress->direction = &timed[side].direction;
}

/* A batch that has lost a frame never completes. */
static bool wait_for_end(struct harness *harness, struct fault *fault)
{
	uint64_t dropped, refused;
	struct timespec limit;

	while ((dropped = harness_dropped(harness, &refused)) == 0) {
		clock_gettime(CLOCK_REALTIME, &limit);
		limit.tv_sec += DROP_CHECK_SECONDS;
		if (sem_timedwait(&harness->finished, &limit) == 0)
			return true;
	}
	return fault_set(fault, "the gateway dropped %" PRIu64 " good frames", dropped);
}

static bool run_workers(struct run *run, struct fault *fault)
{
	struct harness *harness = run->harness;

	for (enum harness_side side = HARNESS_CLEAR; side < HARNESS_SIDES; side++)
		connect_side(run, side);

	bool good = harness_start(harness, fault) && wait_for_end(harness, fault);

	harness_stop(harness);
	for (enum harness_side side = HARNESS_CLEAR; side < HARNESS_SIDES; side++)
		ingress_at(harness, side)->direction = timed[side].real;
	rte_pktmbuf_free_bulk(run->leaving, run->arrived);
	return good;
}

bool harness_run_batches(struct harness *harness, unsigned int count, harness_next_batch *next,
			 void *context, struct fault *fault)
{
	struct run *run = aligned_alloc(_Alignof(struct run), sizeof(*run));

	if (!run)
		return fault_set(fault, "out of memory");
	memset(run, 0, sizeof(*run));
	run->harness = harness;
	run->next = next;
	run->context = context;
	run->count = run->arrived = run->batch.count = count;
	run->complete = true;

	bool good = rte_pktmbuf_alloc_bulk(harness->ports[0][HARNESS_SECURE]->pool, run->leaving,
					   count) == 0
			    ? run_workers(run, fault)
			    : fault_set(fault, "the pool has fewer than %u buffers", count);

	free(run);
	return good;
}
