#include "src/dataplane/port/pcap_output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <pcap/pcap.h>

#include "src/common/clock.h"
#include "src/common/log.h"
#include "src/dataplane/port/pipe.h"

enum {
	RECORD_HEADER_BYTES = 16,
	STOP_PATIENCE_MS = 1000,
	STOP_NAP_US = 200,
};

struct pcap_output {
	FILE *stream;
	mode_t mode;
	pcap_dumper_t *dumper; /* Owns the stream, once that has begun. */
	atomic_int error;
	bool logged;
	char path[];
};

struct pcap_output *pcap_output_open(const char *path, struct fault *fault)
{
	struct stat status;
	const int fd = pcap_file_open(path, true, &status, fault);

	if (fd < 0)
		return NULL;

	struct pcap_output *output = calloc(1, sizeof(*output) + strlen(path) + 1);

	if (output && (!S_ISFIFO(status.st_mode) || fcntl(fd, F_SETFL, O_NONBLOCK) == 0))
		output->stream = fdopen(fd, "w");
	if (!output || !output->stream) {
		fault_set(fault, "cannot write %s: %m", path);
		free(output);
		close(fd);
		return NULL;
	}
	output->mode = status.st_mode;
	memcpy(output->path, path, strlen(path) + 1);
	return output;
}

void pcap_output_begin(struct pcap_output *output)
{
	pcap_t *format;

	if (output->dumper || output->error)
		return;
	if (S_ISREG(output->mode) && ftruncate(fileno(output->stream), 0) != 0) {
		output->error = errno;
		return;
	}
	format = pcap_open_dead_with_tstamp_precision(DLT_EN10MB, PCAP_OUTPUT_MOST_BYTES,
						      PCAP_TSTAMP_PRECISION_NANO);
	if (!format) {
		output->error = ENOMEM;
		return;
	}
	/* This only fills stdio's buffer, so a write error shows in the flush. */
	output->dumper = pcap_dump_fopen(format, output->stream);
	if (!output->dumper || pcap_dump_flush(output->dumper) != 0)
		output->error = errno ? errno : EIO;
	pcap_close(format);
}

/* Only whole records are written, so the capture is well-formed whenever its reader gives up. */
static unsigned int count_that_fit(const struct pcap_output *output,
				   const struct pcap_record *records, unsigned int count)
{
	size_t room = pipe_room(fileno(output->stream), RECORD_HEADER_BYTES + records[0].length);
	size_t needed = 0;

	for (unsigned int i = 0; i < count; i++) {
		needed += RECORD_HEADER_BYTES + records[i].length;
		if (needed > room)
			return i;
	}
	return count;
}

/* During a stop no link takes frames in, so the last few may wait for their reader. */
static unsigned int count_for_pipe(struct pcap_output *output, const struct pcap_record *records,
				   unsigned int count, const atomic_bool *stopping)
{
	const uint64_t deadline_ms = clock_ms() + STOP_PATIENCE_MS;
	unsigned int fit;

	while ((fit = count_that_fit(output, records, count)) == 0 && *stopping) {
		if (clock_ms() >= deadline_ms) {
			output->error = ETIMEDOUT;
			break;
		}
		usleep(STOP_NAP_US);
	}
	return fit;
}

/* Each burst is flushed, so that the file can be read meanwhile, and a loss is counted. */
int pcap_output_write(struct pcap_output *output, const struct pcap_record *records,
		      unsigned int count, const atomic_bool *stopping)
{
	pcap_output_begin(output);
	if (S_ISFIFO(output->mode) && !output->error && count > 0)
		count = count_for_pipe(output, records, count, stopping);
	if (output->error)
		return -1;
	for (const struct pcap_record *record = records; record < records + count; record++) {
		const struct pcap_pkthdr header = {
			.ts.tv_sec = (time_t)(record->time_ns / PCAP_NS_PER_SECOND),
			.ts.tv_usec = (suseconds_t)(record->time_ns % PCAP_NS_PER_SECOND),
			.caplen = record->length,
			.len = record->length,
		};

		pcap_dump((uint8_t *)output->dumper, &header, record->frame);
	}
	if (ferror(output->stream) || pcap_dump_flush(output->dumper) != 0)
		output->error = errno ? errno : EIO;
	return output->error ? -1 : (int)count;
}

bool pcap_output_log_faults(struct pcap_output *output)
{
	if (output->error && !output->logged) {
		log_error("cannot write %s: %s", output->path, strerror(output->error));
		output->logged = true;
	}
	return !output->logged;
}

bool pcap_output_close(struct pcap_output *output)
{
	/* A dumper is only its FILE, and pcap_dump_close() would hide an error. */
	if (fclose(output->stream) != 0 && !output->error)
		output->error = errno;

	const bool whole = pcap_output_log_faults(output);

	free(output);
	return whole;
}
