/*
 * The daemon's own workers on in-memory ports, for benchmarks and tests. Free of DPDK. Frames are
 * made and checked on the workers' threads, so a harness needs no core beyond theirs.
 */
#ifndef MACSECD_DATAPLANE_HARNESS_HARNESS_H
#define MACSECD_DATAPLANE_HARNESS_HARNESS_H

#include <macsec/secy.h>

#include "src/common/fault.h"
#include "src/config/config.h"

enum {
	HARNESS_MAX_BATCH = 2304,
	HARNESS_QUEUE_FRAMES = 1024, /**< As in a NIC's queue. */
};

enum harness_side {
	HARNESS_CLEAR,
	HARNESS_SECURE,
	HARNESS_SIDES,
};

struct harness_plan {
	/** The caller's: one gateway for batches, or a sender and its receiver for streams. */
	struct macsec_secy *secys[2];
	unsigned int workers; /**< Of each gateway. */
	uint32_t longest_frame;
	struct carrier_config carrier;
	bool sleep;
	/** NULL, or a crypto device for every frame of a lone gateway, whose SecY copies keys. */
	char *offload;
};

struct harness;

/**
 * Starts EAL, once in a process, for harnesses of up to @p workers, or with @p devices for trunks.
 * Undo it with eal_stop().
 */
bool harness_start_eal(unsigned int workers, char *offload, bool devices, struct fault *fault);

struct harness *harness_create(const struct harness_plan *plan, struct fault *fault);

/** Takes NULL too. */
void harness_destroy(struct harness *harness);

/** Whether the two gateways have one set of workers between them, for want of CPUs. */
bool harness_shares_workers(const struct harness *harness);

/** Frames that wait in a port beforehand, and go through one gateway as fast as it takes them. */
struct harness_batch {
	unsigned int count;
	struct macsec_frame frames[HARNESS_MAX_BATCH]; /**< Only data and length count. */
	enum harness_side entry;
	bool cold; /**< The frames start in main memory, rather than in the workers' caches. */
	bool time_locks; /**< Fill in the last two fields, which slows the workers a little. */

	uint64_t ticks;        /**< Of the time-stamp counter, for the whole batch. */
	uint64_t pull_ticks;   /**< Spent under the lock to pull, which one worker has at a time. */
	uint64_t commit_ticks; /**< Likewise under the lock to release. */
};

/**
 * Runs on a worker, off the clock: first with empty buffers, then each time with the frames as they
 * left the gateway, in that order. It readies the next batch in the same buffers.
 * @return false to end the run.
 */
typedef bool harness_next_batch(void *context, struct harness_batch *batch);

/** @return false if the workers did not start, or dropped a frame. */
bool harness_run_batches(struct harness *harness, unsigned int count, harness_next_batch *next,
			 void *context, struct fault *fault);

enum harness_stage {
	HARNESS_SEALING, /**< From when a frame is due until it is on the wire. */
	HARNESS_OPENING, /**< From then until it leaves the second gateway. */
	HARNESS_PAIR,
	HARNESS_STAGES,
};

/** Numbered frames through a pair of gateways. */
struct harness_stream {
	const uint16_t *lengths; /**< Used in rotation. */
	size_t length_count;
	/** Frames that overflow the queue are lost. With 0 they wait, as those of a file do. */
	double frames_per_second;
	uint64_t frames; /**< The stream ends after this many, */
	double seconds;  /**< or this long if that is not 0, */
	bool until_loss; /**< or, with this, when the queue first overflows. */
	/** If not 0, every so many are PTP, and only those are timed, and only through the pair. */
	unsigned int express_every;
	size_t sample_room; /**< In each array of latencies; 0 for none. */
	double *latency_ns[HARNESS_STAGES];
};

struct harness_outcome {
	uint64_t offered;
	uint64_t delivered;
	uint64_t delivered_bytes;
	uint64_t missed; /**< Lost at the source's queue, because no worker came in time. */
	uint64_t express_received; /**< By the first gateway. */
	uint64_t express_delivered;
	uint64_t refused; /**< By a SecY, as opposed to lost at a full queue. */
	uint64_t wrong;   /**< Altered or out of order, on the wire or at the end. */
	size_t samples;
	double seconds;
	double wire_bits_per_second; /**< With express_every: preamble, gap and FCS included. */
	double cpu_share;            /**< Of one core, for the mean worker. */
	double busy_share;           /**< The part of its time that went on frames. */
};

/** @return false if the workers did not start. */
bool harness_run_stream(struct harness *harness, const struct harness_stream *stream,
			struct harness_outcome *outcome, struct fault *fault);

/** Writes a clear frame, of at least 60 bytes, that holds its own number and length. */
void harness_frame_write(uint8_t *data, uint32_t length, uint64_t number);

/** The number that a frame was written with, or 0 if any of its other bytes has changed. */
uint64_t harness_frame_number(const uint8_t *data, uint32_t length);

#endif
