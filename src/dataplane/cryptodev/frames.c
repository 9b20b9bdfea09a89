/*
 * Frames on their way to a crypto device and back. Each worker has its own queue, so the one that
 * hands a frame over also takes it back. The burst is parked meanwhile, which keeps order.
 */
#include "src/dataplane/cryptodev/device.h"
#include "src/dataplane/timing.h"
#include "src/secy/sectag.h"

static struct offload_job *job_of(struct rte_crypto_op *operation)
{
	return rte_crypto_op_ctod_offset(operation, struct offload_job *, OFFLOAD_NONCE_AT);
}

static bool is_outbound(const struct burst *burst)
{
	return burst->path == &burst->path->link->outbound;
}

/* @return NULL for a frame that is the CPU's, or needs no crypto. */
static void *session_for(const struct link_policy *policy, const struct macsec_frame *frame)
{
	if (frame->verdict != MACSEC_PENDING ||
	    (uint32_t)ADDRESSES_BYTES + frame->user_bytes < policy->offload->min_bytes)
		return NULL;

	const struct sa_copy *copy = secy_copy_for(frame);
	enum session_kind kind = frame->tci & TCI_SCI ? SESSION_WITH_SCI : SESSION_WITHOUT_SCI;

	if (frame->text_bytes == 0)
		return copy->sessions[SESSION_INTEGRITY_ONLY];
	if (frame->aad_bytes != session_aad_bytes(secy_settings(policy->secy), kind))
		return NULL;
	return copy->sessions[kind];
}

static void describe(struct rte_crypto_op *operation, struct burst *burst, unsigned int index)
{
	struct macsec_frame *frame = &burst->frames[index];
	const struct sa_copy *copy = secy_copy_for(frame);
	struct rte_mbuf *mbuf = burst->mbufs[index];
	struct rte_crypto_sym_op *work = operation->sym;
	struct offload_job *job = job_of(operation);
	const uint32_t icv_at = frame->aad_bytes + frame->text_bytes;

	mbuf->data_off = frame->data - (uint8_t *)mbuf->buf_addr;
	mbuf->pkt_len = mbuf->data_len = icv_at + MACSEC_ICV_BYTES;
	work->m_src = mbuf;
	job->keys = burst->policy->offload;
	job->mbuf = mbuf;
	job->burst = burst;
	job->frame = frame;
	kernel_nonce(job->nonce, GCM_NONCE_BYTES, copy->secret.nonce, GCM_PN_OFFSET, frame->pn);
	rte_crypto_op_attach_sym_session(operation, session_for(burst->policy, frame));
	if (frame->text_bytes == 0) {
		work->auth.data.length = frame->aad_bytes;
		work->auth.digest.data = frame_icv(frame);
		work->auth.digest.phys_addr = rte_pktmbuf_iova_offset(mbuf, icv_at);
		return;
	}
	memset(job->aad, 0, sizeof(job->aad));
	memcpy(job->aad, frame->data, frame->aad_bytes);
	work->aead.aad.data = job->aad;
	work->aead.aad.phys_addr = rte_crypto_op_ctophys_offset(
		operation, OFFLOAD_NONCE_AT + offsetof(struct offload_job, aad));
	work->aead.data.offset = frame->aad_bytes;
	work->aead.data.length = frame->text_bytes;
	work->aead.digest.data = frame_icv(frame);
	work->aead.digest.phys_addr = rte_pktmbuf_iova_offset(mbuf, icv_at);
}

static void give_verdict(const struct offload_job *job, bool succeeded)
{
	const struct macsec_secy *secy = job->burst->policy->secy;

	if (is_outbound(job->burst))
		secy_sealed_elsewhere(secy, job->frame, succeeded);
	else
		secy_opened_elsewhere(secy, job->frame, succeeded);
}

/* @return How many of the frames are left to the CPU. */
static unsigned int take_back_refused(struct rte_crypto_op **operations, unsigned int count)
{
	unsigned int untouched = 0;

	for (unsigned int i = 0; i < count; i++) {
		/* A device that has begun on a frame may have left anything in it. */
		if (operations[i]->status == RTE_CRYPTO_OP_STATUS_NOT_PROCESSED)
			untouched++;
		else
			give_verdict(job_of(operations[i]), false);
		rte_crypto_op_free(operations[i]);
	}
	return untouched;
}

/* @return How many of the @p count frames at @p indexes are left to the CPU. */
static unsigned int enqueue(struct offload_device *device, struct burst *burst,
			    const uint8_t *indexes, unsigned int count)
{
	struct offload_queue *queue = &device->queues[burst->worker];
	struct rte_crypto_op *operations[MACSEC_BURST_MAX];
	unsigned int offered = RTE_MIN(count, OFFLOAD_QUEUE_FRAMES - queue->in_flight);

	if (offered == 0 || queue->stuck ||
	    rte_crypto_op_bulk_alloc(device->operations, RTE_CRYPTO_OP_TYPE_SYMMETRIC, operations,
				     offered) == 0)
		return count;
	for (unsigned int i = 0; i < offered; i++)
		describe(operations[i], burst, indexes[i]);

	unsigned int taken =
		rte_cryptodev_enqueue_burst(device->id, burst->worker, operations, offered);
	const uint64_t now = rte_rdtsc();

	for (unsigned int i = 0; i < taken; i++) {
		struct offload_job *job = job_of(operations[i]);

		job->frame->verdict = LINK_ON_DEVICE;
		job->since = now;
		TAILQ_INSERT_TAIL(&queue->jobs, job, entry);
	}
	queue->in_flight += taken;
	atomic_store_explicit(&burst->on_device, taken, memory_order_relaxed);
	burst->path->link->device_frames += taken;
	return count - offered + take_back_refused(operations + taken, offered - taken);
}

void offload_submit(struct burst *burst)
{
	const struct link_policy *policy = burst->policy;
	uint8_t indexes[MACSEC_BURST_MAX];
	unsigned int count = 0;

	if (!is_outbound(burst) && !secy_checks_icvs(policy->secy))
		return;
	for (unsigned int i = 0; i < burst->count; i++)
		if (session_for(policy, &burst->frames[i]))
			indexes[count++] = i;

	unsigned int left = enqueue(policy->offload->device, burst, indexes, count);

	if (left > 0)
		burst->path->link->device_full_frames += left;
}

/* Only this worker writes the count. At zero, any worker may commit the burst. */
static void return_to_burst(struct offload_job *job)
{
	atomic_uint *on_device = &job->burst->on_device;

	job->burst = NULL;
	atomic_store_explicit(on_device, *on_device - 1, memory_order_release);
}

static unsigned int dequeue(struct offload_device *device, unsigned int worker)
{
	struct offload_queue *queue = &device->queues[worker];
	struct rte_crypto_op *operations[MACSEC_BURST_MAX];
	unsigned int count =
		rte_cryptodev_dequeue_burst(device->id, worker, operations, MACSEC_BURST_MAX);

	for (unsigned int i = 0; i < count; i++) {
		struct offload_job *job = job_of(operations[i]);

		TAILQ_REMOVE(&queue->jobs, job, entry);
		if (job->burst) {
			give_verdict(job, operations[i]->status == RTE_CRYPTO_OP_STATUS_SUCCESS);
			return_to_burst(job);
		} else {
			offload_job_discard(job);
		}
	}
	if (count > 0)
		rte_mempool_put_bulk(device->operations, (void **)operations, count);
	queue->in_flight -= count;
	queue->stuck &= queue->in_flight > 0;
	return count;
}

/*
 * Lets the bursts go on without the frames that a stuck device has. It may yet write to those, so
 * their mbufs and sessions stay allocated until it gives them back, or is stopped.
 */
static void abandon_jobs(struct offload_queue *queue)
{
	struct offload_job *job;

	queue->stuck = true;
	TAILQ_FOREACH(job, &queue->jobs, entry) {
		job->keys->abandoned++;
		job->burst->mbufs[job->frame - job->burst->frames] = NULL;
		job->frame->verdict = LINK_DEVICE_TIMEOUT;
		frame_without_sectag(job->frame);
		return_to_burst(job);
	}
}

bool offload_collect(struct offload_device *list, unsigned int worker)
{
	bool any = false;

	for (struct offload_device *device = list; device; device = device->next) {
		struct offload_queue *queue = &device->queues[worker];

		while (queue->in_flight > 0 && dequeue(device, worker) > 0)
			any = true;
		if (queue->in_flight > 0 && !queue->stuck &&
		    is_longer_ago(TAILQ_FIRST(&queue->jobs)->since, DEVICE_PATIENCE_MS))
			abandon_jobs(queue);
	}
	return any;
}
