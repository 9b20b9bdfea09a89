/*
 * Capture files as a port, through libpcap. DPDK's own driver cannot tell the end of a file, takes
 * truncated packets for whole ones, restamps frames and ignores write errors.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <pcap/pcap.h>
#include <rte_errno.h>
#include <rte_mbuf_dyn.h>

#include "src/common/clock.h"
#include "src/common/log.h"
#include "src/dataplane/port/driver.h"
#include "src/dataplane/port/limits.h"
#include "src/dataplane/port/pipe.h"
#include "src/dataplane/port/pool.h"

enum {
	SNAPSHOT_BYTES = 65535,
	RECORD_HEADER_BYTES = 16,
	NS_PER_SECOND = 1000000000,
	STOP_PATIENCE_MS = 1000,
	STOP_NAP_US = 200,
};

struct pcap_port {
	struct port port;
	uint32_t frame_room;

	char *input_path;
	pcap_t *input;
	struct pipe_reader *reader; /* NULL unless the input is a pipe. */
	uint64_t packets_read;
	bool input_done;
	atomic_uint_least64_t truncated;
	atomic_uint_least64_t oversized;
	atomic_bool read_failed; /* pcap_geterr() says why. */

	char *output_path;
	FILE *output;
	bool output_is_pipe;
	pcap_dumper_t *dumper; /* Owns output, once that has begun. */
	atomic_int write_error;

	struct {
		bool truncated, oversized, read_failed, write_failed;
	} logged;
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

enum read_result {
	READ_FRAME,
	READ_SKIPPED,
	READ_NOT_YET,
	READ_END,
};

static enum read_result read_packet(struct pcap_port *file, struct rte_mbuf *mbuf)
{
	struct pcap_pkthdr *header;
	const uint8_t *bytes;
	int result = file->reader ? pipe_reader_next(file->reader, &header, &bytes)
				  : pcap_next_ex(file->input, &header, &bytes);

	if (result == 0)
		return READ_NOT_YET;
	if (result != 1) {
		file->read_failed = result != PCAP_ERROR_BREAK;
		return READ_END;
	}
	file->packets_read++;
	if (header->caplen < header->len || header->caplen > file->frame_room) {
		port_count(header->caplen < header->len ? &file->truncated : &file->oversized, 1);
		port_count(&file->port.counts.rx_errors, 1);
		return READ_SKIPPED;
	}
	memcpy(rte_pktmbuf_mtod(mbuf, void *), bytes, header->caplen);
	mbuf->pkt_len = mbuf->data_len = header->caplen;
	/* A file's seconds are unsigned, but libpcap extends their sign from 2038 on. */
	*capture_time(mbuf) =
		(uint64_t)(uint32_t)header->ts.tv_sec * NS_PER_SECOND + header->ts.tv_usec;
	mbuf->ol_flags |= time_flag;
	return READ_FRAME;
}

static unsigned int file_receive(struct port *port, struct rte_mbuf **mbufs)
{
	struct pcap_port *file = (struct pcap_port *)port;
	enum read_result result = READ_SKIPPED;
	unsigned int count = 0;

	if (port->ended)
		return 0;
	/* Buffers first, so that a frame is never read and then lost for want of one. */
	if (rte_pktmbuf_alloc_bulk(port->pool, mbufs, MACSEC_BURST_MAX) != 0) {
		port_count(&file->port.counts.rx_no_buffer, 1);
		return 0;
	}
	while (count < MACSEC_BURST_MAX && result != READ_NOT_YET && !file->input_done) {
		result = read_packet(file, mbufs[count]);
		count += result == READ_FRAME;
		file->input_done = result == READ_END;
	}
	rte_pktmbuf_free_bulk(mbufs + count, MACSEC_BURST_MAX - count);
	port_count(&file->port.counts.rx_frames, count);
	/* Only an empty burst ends the port, so that nobody sees the end before the last frames. */
	port->ended = count == 0 && file->input_done;
	return count;
}

static bool is_regular(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
}

static void file_begin(struct port *port)
{
	struct pcap_port *file = (struct pcap_port *)port;
	pcap_t *format;

	if (!file->output || file->dumper || file->write_error)
		return;
	if (is_regular(fileno(file->output)) && ftruncate(fileno(file->output), 0) != 0) {
		file->write_error = errno;
		return;
	}
	format = pcap_open_dead_with_tstamp_precision(DLT_EN10MB, SNAPSHOT_BYTES,
						      PCAP_TSTAMP_PRECISION_NANO);
	if (!format) {
		file->write_error = ENOMEM;
		return;
	}
	/* This only fills stdio's buffer, so a write error shows in the flush. */
	file->dumper = pcap_dump_fopen(format, file->output);
	if (!file->dumper || pcap_dump_flush(file->dumper) != 0)
		file->write_error = errno ? errno : EIO;
	pcap_close(format);
}

static void write_packet(struct pcap_port *file, struct rte_mbuf *mbuf)
{
	struct pcap_pkthdr header = {.caplen = mbuf->data_len, .len = mbuf->data_len};
	struct timespec time;

	if (mbuf->ol_flags & time_flag) {
		time.tv_sec = (time_t)(*capture_time(mbuf) / NS_PER_SECOND);
		time.tv_nsec = (long)(*capture_time(mbuf) % NS_PER_SECOND);
	} else {
		clock_gettime(CLOCK_REALTIME, &time);
	}
	header.ts = (struct timeval){time.tv_sec, time.tv_nsec};
	pcap_dump((uint8_t *)file->dumper, &header, rte_pktmbuf_mtod(mbuf, uint8_t *));
}

/* Only whole records are written, so the capture is well-formed whenever its reader gives up. */
static unsigned int count_that_fit(const struct pcap_port *file, struct rte_mbuf **mbufs,
				   unsigned int count)
{
	size_t room = pipe_room(fileno(file->output), RECORD_HEADER_BYTES + mbufs[0]->data_len);
	size_t needed = 0;

	for (unsigned int i = 0; i < count; i++) {
		needed += RECORD_HEADER_BYTES + mbufs[i]->data_len;
		if (needed > room)
			return i;
	}
	return count;
}

/* During a stop no link takes frames in, so the last few may wait for their reader. */
static unsigned int count_for_pipe(struct pcap_port *file, struct rte_mbuf **mbufs,
				   unsigned int count)
{
	const uint64_t deadline_ms = clock_ms() + STOP_PATIENCE_MS;
	unsigned int fit;

	while ((fit = count_that_fit(file, mbufs, count)) == 0 && file->port.stopping) {
		if (clock_ms() >= deadline_ms) {
			file->write_error = ETIMEDOUT;
			break;
		}
		usleep(STOP_NAP_US);
	}
	return fit;
}

/* Each burst is flushed, so that the file can be read meanwhile, and a loss is counted. */
static struct port_sent file_transmit(struct port *port, struct rte_mbuf **mbufs,
				      unsigned int count)
{
	struct pcap_port *file = (struct pcap_port *)port;

	file_begin(port);
	if (file->output_is_pipe && !file->write_error && count > 0)
		count = count_for_pipe(file, mbufs, count);
	if (file->dumper && !file->write_error) {
		for (unsigned int i = 0; i < count; i++)
			write_packet(file, mbufs[i]);
		if (ferror(file->output) || pcap_dump_flush(file->dumper) != 0)
			file->write_error = errno ? errno : EIO;
	}
	if (file->write_error)
		return (struct port_sent){.refused = true};
	port_count(&file->port.counts.tx_frames, count);
	rte_pktmbuf_free_bulk(mbufs, count);
	return (struct port_sent){.count = count};
}

static bool first_time(bool happened, bool *logged)
{
	bool first = happened && !*logged;

	*logged |= happened;
	return first;
}

/* @return Whether the files have been read and written whole so far. */
static bool log_faults(struct pcap_port *file)
{
	if (first_time(file->truncated > 0, &file->logged.truncated))
		log_error("%s holds truncated packets, which are skipped; capture whole frames, as "
			  "with: tcpdump -s 0",
			  file->input_path);
	if (first_time(file->oversized > 0, &file->logged.oversized))
		log_warning(
			"%s holds packets longer than %u bytes, which are skipped; capture with "
			"offloads off: ethtool -K INTERFACE gro off gso off tso off",
			file->input_path, file->frame_room);
	if (first_time(file->read_failed, &file->logged.read_failed))
		log_error("cannot read %s after packet %" PRIu64 ": %s", file->input_path,
			  file->packets_read, pcap_geterr(file->input));
	if (first_time(file->write_error != 0, &file->logged.write_failed))
		log_error("cannot write %s: %s", file->output_path, strerror(file->write_error));
	return !file->logged.truncated && !file->logged.read_failed && !file->logged.write_failed;
}

static void file_refresh(struct port *port, struct port_status *found)
{
	struct pcap_port *file = (struct pcap_port *)port;

	found->carrier = true;
	found->failed = !log_faults(file);
}

static bool file_close(struct port *port)
{
	struct pcap_port *file = (struct pcap_port *)port;
	bool whole;

	/* A dumper is only its FILE, and pcap_dump_close() would hide an error. */
	if (file->output && fclose(file->output) != 0 && !file->write_error)
		file->write_error = errno;
	whole = log_faults(file);
	pipe_reader_destroy(file->reader);
	if (file->input)
		pcap_close(file->input);
	free(file->input_path);
	free(file->output_path);
	port_free(port);
	return whole;
}

static FILE *open_stream(struct pcap_port *file, int fd, bool writing)
{
	struct stat status;

	if (fstat(fd, &status) != 0 || !S_ISFIFO(status.st_mode))
		return fdopen(fd, writing ? "w" : "r");
	if (writing) {
		file->output_is_pipe = true;
		return fcntl(fd, F_SETFL, O_NONBLOCK) == 0 ? fdopen(fd, "w") : NULL;
	}
	file->reader = pipe_reader_create(file->frame_room);
	return file->reader ? pipe_reader_stream(file->reader, fd) : NULL;
}

/* The locks keep a file from being emptied while it is read, under whatever name. */
static FILE *open_locked(struct pcap_port *file, const char *path, bool writing,
			 struct fault *fault)
{
	int fd = open(path, O_CLOEXEC | (writing ? O_WRONLY | O_CREAT : O_RDONLY), 0666);
	FILE *stream = fd < 0 ? NULL : open_stream(file, fd, writing);

	if (!stream) {
		fault_set(fault, "cannot %s %s: %s", writing ? "write" : "read", path,
			  strerror(errno));
		if (fd >= 0)
			close(fd);
		return NULL;
	}
	if (is_regular(fd) && flock(fd, LOCK_NB | (writing ? LOCK_EX : LOCK_SH)) != 0 &&
	    errno == EWOULDBLOCK) {
		fault_set(fault,
			  "%s is in use by another port; give each pcap_out a file of its own",
			  path);
		fclose(stream);
		return NULL;
	}
	return stream;
}

static bool open_input(struct pcap_port *file, const char *path, struct fault *fault)
{
	char error[PCAP_ERRBUF_SIZE];
	FILE *stream = open_locked(file, path, false, fault);

	if (!stream)
		return false;
	file->input =
		pcap_fopen_offline_with_tstamp_precision(stream, PCAP_TSTAMP_PRECISION_NANO, error);
	if (!file->input) {
		fclose(stream);
		return fault_set(fault, "%s is not a pcap or pcapng file: %s", path, error);
	}
	if (pcap_datalink(file->input) != DLT_EN10MB)
		return fault_set(
			fault,
			"%s has link type %s, not Ethernet; capture on one Ethernet "
			"interface, as with: tcpdump -i eth0",
			path, pcap_datalink_val_to_description_or_dlt(pcap_datalink(file->input)));
	if (file->reader) {
		if (!pipe_reader_start(file->reader, file->input))
			return port_limits_refuse_thread(file->port.name, fault);
		file->port.wait_fd = pipe_reader_fd(file->reader);
	}
	file->input_path = strdup(path);
	return file->input_path || fault_set(fault, "out of memory");
}

static bool open_output(struct pcap_port *file, const char *path, struct fault *fault)
{
	file->output = open_locked(file, path, true, fault);
	if (!file->output)
		return false;
	file->output_path = strdup(path);
	return file->output_path || fault_set(fault, "out of memory");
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
	file->port.max_frame_bytes = SNAPSHOT_BYTES;
	file->frame_room = port_frame_room(config);
	if (register_capture_time(fault) &&
	    (!config->pcap_in || open_input(file, config->pcap_in, fault)) &&
	    (!config->pcap_out || open_output(file, config->pcap_out, fault)) &&
	    port_pool_create(&file->port, config, SOCKET_ID_ANY, fault))
		return &file->port;
	file_close(&file->port);
	return NULL;
}
