/*
 * Frames on their way to a crypto device and back. Each worker has its own queue, so the one that
 * hands a frame over also takes it back. The burst stays in its slot meanwhile, which keeps order.
 */
#include "src/dataplane/cryptodev/device.h"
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
	    (uint32_t)ADDRESSES_BYTES + frame->user_bytes < policy->offload->link->min_bytes)
		return NULL;

	const struct sa *sa = frame->sa;
	enum session_kind kind = frame->tci & TCI_SCI ? SESSION_WITH_SCI : SESSION_WITHOUT_SCI;

	if (frame->text_bytes == 0)
		return sa->copy->sessions[SESSION_INTEGRITY_ONLY];
	if (frame->aad_bytes != session_aad_bytes(&policy->secy->settings, kind))
		return NULL;
	return sa->copy->sessions[kind];
}

static void describe(struct rte_crypto_op *operation, struct burst *burst, unsigned int index)
{
	struct macsec_frame *frame = &burst->frames[index];
	const struct sa *sa = frame->sa;
	struct rte_mbuf *mbuf = burst->mbufs[index];
	struct rte_crypto_sym_op *work = operation->sym;
	struct offload_job *job = job_of(operation);
	const uint32_t icv_at = frame->aad_bytes + frame->text_bytes;

	mbuf->data_off = frame->data - (uint8_t *)mbuf->buf_addr;
	mbuf->pkt_len = mbuf->data_len = icv_at + MACSEC_ICV_BYTES;
	work->m_src = mbuf;
	job->burst = burst;
	job->frame = frame;
	kernel_nonce(job->nonce, GCM_NONCE_BYTES, sa->copy->secret.nonce, GCM_PN_OFFSET, frame->pn);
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

/* Leaves the frame as secy_seal() or secy_open() would. */
static void give_verdict(const struct offload_job *job, bool succeeded)
{
	const struct macsec_secy *secy = job->burst->policy->secy;
	struct macsec_frame *frame = job->frame;
	uint8_t sealed = secy->settings.encrypt ? MACSEC_OUT_ENCRYPTED : MACSEC_OUT_PROTECTED;

	if (!succeeded)
		memset(frame_text(frame), 0, frame->text_bytes);
	if (is_outbound(job->burst))
		frame->verdict = succeeded ? sealed : MACSEC_OUT_CIPHER_FAILED;
	else
		frame->verdict = succeeded ? MACSEC_PENDING : secy_failure_verdict(secy, frame);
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

	if (offered == 0 ||
	    rte_crypto_op_bulk_alloc(device->operations, RTE_CRYPTO_OP_TYPE_SYMMETRIC, operations,
				     offered) == 0)
		return count;
	for (unsigned int i = 0; i < offered; i++)
		describe(operations[i], burst, indexes[i]);

	unsigned int taken =
		rte_cryptodev_enqueue_burst(device->id, burst->worker, operations, offered);

	for (unsigned int i = 0; i < taken; i++)
		burst->frames[indexes[i]].verdict = LINK_ON_DEVICE;
	queue->in_flight += taken;
	atomic_store_explicit(&burst->on_device, taken, memory_order_relaxed);
	burst->policy->offload->link->device_frames += taken;
	return count - offered + take_back_refused(operations + taken, offered - taken);
}

void offload_submit(struct burst *burst)
{
	const struct link_policy *policy = burst->policy;
	struct offload_link *link = policy->offload->link;
	uint8_t indexes[MACSEC_BURST_MAX];
	unsigned int count = 0;

	if (!is_outbound(burst) && policy->secy->settings.validate == MACSEC_VALIDATE_DISABLED)
		return;
	for (unsigned int i = 0; i < burst->count; i++)
		if (session_for(policy, &burst->frames[i]))
			indexes[count++] = i;

	unsigned int left = enqueue(link->device, burst, indexes, count);

	if (left > 0)
		link->queue_full_frames += left;
}

static unsigned int dequeue(struct offload_device *device, unsigned int worker)
{
	struct rte_crypto_op *operations[MACSEC_BURST_MAX];
	unsigned int count =
		rte_cryptodev_dequeue_burst(device->id, worker, operations, MACSEC_BURST_MAX);

	for (unsigned int i = 0; i < count; i++) {
		const struct offload_job *job = job_of(operations[i]);
		atomic_uint *on_device = &job->burst->on_device;

		give_verdict(job, operations[i]->status == RTE_CRYPTO_OP_STATUS_SUCCESS);
		/* Only this worker writes it. At zero, any worker may commit the burst. */
		atomic_store_explicit(on_device, *on_device - 1, memory_order_release);
	}
	if (count > 0)
		rte_mempool_put_bulk(device->operations, (void **)operations, count);
	device->queues[worker].in_flight -= count;
	return count;
}

bool offload_collect(struct offload_device *list, unsigned int worker)
{
	bool any = false;

	for (struct offload_device *device = list; device; device = device->next)
		while (device->queues[worker].in_flight > 0 && dequeue(device, worker) > 0)
			any = true;
	return any;
}
