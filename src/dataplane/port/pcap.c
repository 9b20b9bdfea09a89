/*
 * Capture files as a port, through libpcap. DPDK's own driver cannot tell the end of a file, takes
 * truncated packets for whole ones, restamps frames and ignores write errors.
 */
#include <string.h>
#include <time.h>

#include <rte_errno.h>
#include <rte_mbuf_dyn.h>

#include "src/dataplane/port/driver.h"
#include "src/dataplane/port/pcap_input.h"
#include "src/dataplane/port/pcap_output.h"
#include "src/dataplane/port/pool.h"

struct pcap_port {
	struct port port;
	struct pcap_input *input; /* Either may be NULL. */
	struct pcap_output *output;
	bool input_done;
};

/* A frame carries its capture time from one file to the next in a field of its mbuf. */
static int time_offset;
static uint64_t time_flag;

static uint64_t *capture_time(struct rte_mbuf *mbuf)
{
	return RTE_MBUF_DYNFIELD(mbuf, time_offset, uint64_t *);
}

static bool register_capture_time(struct fault *fault)
{
	static const struct rte_mbuf_dynfield field = {.name = "macsecd_capture_time",
						       .size = sizeof(uint64_t),
						       .align = sizeof(uint64_t)};
	static const struct rte_mbuf_dynflag flag = {.name = "macsecd_has_capture_time"};
	int bit = rte_mbuf_dynflag_register(&flag);

	time_offset = rte_mbuf_dynfield_register(&field);
	if (bit < 0 || time_offset < 0)
		return fault_set(fault, "no room in an mbuf for a timestamp: %s",
				 rte_strerror(rte_errno));
	time_flag = UINT64_C(1) << bit;
	return true;
}

static void fill_mbuf(struct rte_mbuf *mbuf, const struct pcap_record *record)
{
	memcpy(rte_pktmbuf_mtod(mbuf, void *), record->frame, record->length);
	mbuf->pkt_len = mbuf->data_len = record->length;
	*capture_time(mbuf) = record->time_ns;
	mbuf->ol_flags |= time_flag;
}

/* A frame that came from no file gets the time of writing. */
static struct pcap_record record_of(struct rte_mbuf *mbuf)
{
	struct pcap_record record = {rte_pktmbuf_mtod(mbuf, uint8_t *), mbuf->data_len,
				     *capture_time(mbuf)};
	struct timespec now;

	if (!(mbuf->ol_flags & time_flag)) {
		clock_gettime(CLOCK_REALTIME, &now);
		record.time_ns = (uint64_t)now.tv_sec * PCAP_NS_PER_SECOND + now.tv_nsec;
	}
	return record;
}

static unsigned int file_receive(struct port *port, struct rte_mbuf **mbufs)
{
	struct pcap_port *file = (struct pcap_port *)port;
	enum pcap_read result = PCAP_READ_SKIPPED;
	unsigned int count = 0;

	if (port->ended)
		return 0;
	/* Buffers first, so that a frame is never read and then lost for want of one. */
	if (rte_pktmbuf_alloc_bulk(port->pool, mbufs, MACSEC_BURST_MAX) != 0) {
		port_count(&port->counts.rx_no_buffer, 1);
		return 0;
	}
	while (count < MACSEC_BURST_MAX && result != PCAP_READ_NOT_YET && !file->input_done) {
		struct pcap_record record;

		result = pcap_input_read(file->input, &record);
		if (result == PCAP_READ_FRAME)
			fill_mbuf(mbufs[count++], &record);
		else if (result == PCAP_READ_SKIPPED)
			port_count(&port->counts.rx_errors, 1);
		file->input_done = result == PCAP_READ_END;
	}
	rte_pktmbuf_free_bulk(mbufs + count, MACSEC_BURST_MAX - count);
	port_count(&port->counts.rx_frames, count);
	/* Only an empty burst ends the port, so that nobody sees the end before the last frames. */
	port->ended = count == 0 && file->input_done;
	return count;
}

static struct port_sent file_transmit(struct port *port, struct rte_mbuf **mbufs,
				      unsigned int count)
{
	struct pcap_port *file = (struct pcap_port *)port;

	if (file->output) {
		struct pcap_record records[MACSEC_BURST_MAX];

		count = RTE_MIN(count, (unsigned int)MACSEC_BURST_MAX);
		for (unsigned int i = 0; i < count; i++)
			records[i] = record_of(mbufs[i]);

		const int written =
			pcap_output_write(file->output, records, count, &port->stopping);

		if (written < 0)
			return (struct port_sent){.refused = true};
		count = written;
	}
	port_count(&port->counts.tx_frames, count);
	rte_pktmbuf_free_bulk(mbufs, count);
	return (struct port_sent){.count = count};
}

static void file_begin(struct port *port)
{
	struct pcap_port *file = (struct pcap_port *)port;

	if (file->output)
		pcap_output_begin(file->output);
}

static void file_refresh(struct port *port, struct port_status *found)
{
	struct pcap_port *file = (struct pcap_port *)port;
	const bool read_whole = !file->input || pcap_input_log_faults(file->input);
	const bool written_whole = !file->output || pcap_output_log_faults(file->output);

	found->carrier = true;
	found->failed = !read_whole || !written_whole;
}

static bool file_close(struct port *port)
{
	struct pcap_port *file = (struct pcap_port *)port;
	const bool read_whole = !file->input || pcap_input_close(file->input);
	const bool written_whole = !file->output || pcap_output_close(file->output);

	port_free(port);
	return read_whole && written_whole;
}

static bool open_files(struct pcap_port *file, const struct port_config *config,
		       struct fault *fault)
{
	if (config->pcap_in) {
		file->input = pcap_input_open(config, fault);
		if (!file->input)
			return false;
		file->port.wait_fd = pcap_input_wait_fd(file->input);
	}
	if (config->pcap_out)
		file->output = pcap_output_open(config->pcap_out, fault);
	return !config->pcap_out || file->output;
}

struct port *port_pcap_open(const struct port_config *config, struct fault *fault)
{
	static const struct port_driver driver = {
		.receive = file_receive,
		.transmit = file_transmit,
		.refresh = file_refresh,
		.begin = file_begin,
		.close = file_close,
	};
	struct pcap_port *file = port_create(sizeof(*file), &driver, config, fault);

	if (!file)
		return NULL;
	file->port.is_file = true;
	file->port.ended = !config->pcap_in;
	file->port.max_frame_bytes = PCAP_OUTPUT_MOST_BYTES;
	if (register_capture_time(fault) && open_files(file, config, fault) &&
	    port_pool_create(&file->port, config, SOCKET_ID_ANY, fault))
		return &file->port;
	file_close(&file->port);
	return NULL;
}
