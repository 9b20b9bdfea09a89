#include "src/dataplane/port/pcap_input.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "src/common/log.h"
#include "src/dataplane/port/driver.h"
#include "src/dataplane/port/limits.h"
#include "src/dataplane/port/pcap_advice.h"
#include "src/dataplane/port/pcap_symptoms.h"
#include "src/dataplane/port/pipe.h"
#include "src/dataplane/port/pool.h"

enum {
	PREVIEW_PACKETS = 16,
};

struct pcap_input {
	pcap_t *capture;
	struct pipe_reader *reader; /* NULL for a regular file. */
	bool secure;
	uint32_t most_bytes;    /* That an mbuf holds. */
	uint32_t longest_frame; /* That the links carry. */

	struct pcap_framing framing;
	struct pcap_history history;
	uint64_t packets;
	uint64_t frames;
	uint64_t frames_with_fcs;
	atomic_uint findings;
	atomic_bool failed;

	unsigned int logged_findings;
	bool logged_failure;
	char path[];
};

/*
 * Two old dialects that Wireshark saves have pcap's magic number, but longer record headers.
 * libpcap then takes the next record's seconds for its fraction, and the fraction for its length.
 */
static bool is_garbled(const struct pcap_pkthdr *header)
{
	return header->caplen != header->len && (uint64_t)header->ts.tv_usec >= PCAP_NS_PER_SECOND;
}

static enum pcap_read skip(struct pcap_input *input, enum pcap_finding why)
{
	input->findings |= why;
	return PCAP_READ_SKIPPED;
}

enum pcap_read pcap_input_read(struct pcap_input *input, struct pcap_record *record)
{
	struct pcap_pkthdr *header;
	const int result = input->reader ? pipe_reader_next(input->reader, &header, &record->frame)
					 : pcap_next_ex(input->capture, &header, &record->frame);

	if (result == 0)
		return PCAP_READ_NOT_YET;
	if (result != 1) {
		input->failed = result != PCAP_ERROR_BREAK;
		return PCAP_READ_END;
	}
	input->packets++;
	if (header->caplen < header->len)
		return skip(input, PCAP_TRUNCATED);
	if (header->caplen > input->most_bytes)
		return skip(input, PCAP_OVERSIZED);
	record->length = header->caplen;
	/* A file's seconds are unsigned, but libpcap extends their sign from 2038 on. */
	record->time_ns =
		(uint64_t)(uint32_t)header->ts.tv_sec * PCAP_NS_PER_SECOND + header->ts.tv_usec;

	const bool had_fcs = pcap_framing_strip(&input->framing, record);

	if (!had_fcs && input->framing.fcs == PCAP_FCS_ALWAYS)
		return skip(input, PCAP_BAD_FCS);

	unsigned int findings = input->secure
					? pcap_symptoms_of_secure(record, &input->history)
					: pcap_symptoms_of_clear(record, input->longest_frame);

	input->frames++;
	input->frames_with_fcs += had_fcs;
	if (input->frames_with_fcs > 0)
		findings |=
			input->frames_with_fcs == input->frames ? PCAP_WITH_FCS : PCAP_MIXED_FCS;
	if (findings & ~input->findings)
		input->findings |= findings;
	return PCAP_READ_FRAME;
}

bool pcap_input_log_faults(struct pcap_input *input)
{
	const unsigned int news = input->findings & ~input->logged_findings;
	struct fault fault;

	if (news)
		pcap_log_findings(input->path, news, &input->framing, input->most_bytes);
	input->logged_findings |= news;
	if (input->failed && !input->logged_failure) {
		pcap_refuse_rest(input->path, input->capture, input->packets, &fault);
		log_error("%s", fault.text);
		input->logged_failure = true;
	}
	return !input->logged_failure &&
	       !(input->logged_findings & (PCAP_TRUNCATED | PCAP_BAD_FCS));
}

bool pcap_input_close(struct pcap_input *input)
{
	const bool whole = pcap_input_log_faults(input);

	pipe_reader_destroy(input->reader);
	if (input->capture)
		pcap_close(input->capture);
	free(input);
	return whole;
}

/* Takes over @p fd, even if it fails. */
static bool open_capture(struct pcap_input *input, int fd, struct fault *fault)
{
	FILE *stream = input->reader ? pipe_reader_stream(input->reader, fd) : fdopen(fd, "r");
	char error[PCAP_ERRBUF_SIZE];

	if (!stream) {
		fault_set(fault, "cannot read %s: %m", input->path);
		close(fd);
		return false;
	}
	input->capture =
		pcap_fopen_offline_with_tstamp_precision(stream, PCAP_TSTAMP_PRECISION_NANO, error);
	if (!input->capture) {
		pcap_refuse_format(input->path, fd, error, fault);
		fclose(stream);
		return false;
	}
	return pcap_framing_init(&input->framing, input->capture) ||
	       pcap_refuse_link_type(input->path, input->capture, fault);
}

/*
 * libpcap meets a pcapng's second interface, or a dialect's odd records, only as it reads packets.
 * A look at the first few refuses such a file before any output is emptied. One that merely ends
 * early is read up to there, unless that is at its second packet: a dialect can look the same.
 */
static bool preview(const struct pcap_input *input, struct fault *fault)
{
	struct pcap_pkthdr *header;
	const uint8_t *bytes;

	for (unsigned int packets = 0; packets < PREVIEW_PACKETS; packets++) {
		const int result = pcap_next_ex(input->capture, &header, &bytes);

		if (result == PCAP_ERROR_BREAK ||
		    (result != 1 && packets > 1 && feof(pcap_file(input->capture))))
			break;
		if (result != 1 || is_garbled(header))
			return pcap_refuse_rest(input->path, input->capture, packets, fault);
	}
	return true;
}

/* libpcap cannot rewind, so the preview has a capture of its own. */
static bool open_file(struct pcap_input *input, int fd, struct fault *fault)
{
	if (!open_capture(input, fd, fault) || !preview(input, fault))
		return false;
	fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (fd < 0)
		return fault_set(fault, "cannot read %s: %m", input->path);
	pcap_close(input->capture);
	input->capture = NULL;
	lseek(fd, 0, SEEK_SET);
	return open_capture(input, fd, fault);
}

static bool open_pipe(struct pcap_input *input, int fd, const char *port_name, struct fault *fault)
{
	input->reader = pipe_reader_create(input->most_bytes);
	if (!input->reader) {
		fault_set(fault, "cannot read %s: %m", input->path);
		close(fd);
		return false;
	}
	return open_capture(input, fd, fault) &&
	       (pipe_reader_start(input->reader, input->capture) ||
		port_limits_refuse_thread(port_name, fault));
}

struct pcap_input *pcap_input_open(const struct port_config *config, struct fault *fault)
{
	const size_t path_bytes = strlen(config->pcap_in) + 1;
	struct pcap_input *input = calloc(1, sizeof(*input) + path_bytes);
	struct stat status;

	if (!input) {
		fault_set(fault, "out of memory");
		return NULL;
	}
	memcpy(input->path, config->pcap_in, path_bytes);
	input->secure = config->secure;
	input->most_bytes = port_frame_room(config);
	input->longest_frame = port_longest_frame(config);

	const int fd = pcap_file_open(input->path, false, &status, fault);

	if (fd >= 0 && (S_ISREG(status.st_mode) ? open_file(input, fd, fault)
						: open_pipe(input, fd, config->name, fault)))
		return input;
	pcap_input_close(input);
	return NULL;
}

int pcap_input_wait_fd(const struct pcap_input *input)
{
	return input->reader ? pipe_reader_fd(input->reader) : -1;
}
