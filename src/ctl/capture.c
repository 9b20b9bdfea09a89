/* macsecctl capture: has the daemon's workers copy frames, and writes them as pcap. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <pcap/pcap.h>

#include "src/common/array.h"
#include "src/common/capture_record.h"
#include "src/ctl/client.h"
#include "src/ctl/fail.h"
#include "src/ctl/number_option.h"
#include "src/ctl/usage.h"

static int daemon_fd;

/* As tcpdump does, it takes a filter in one word or in several. The caller frees it. */
static char *join_words(char *const *words)
{
	char *text = NULL;
	FILE *file = open_memstream(&text, &(size_t){0});

	for (; file && *words; words++)
		fprintf(file, "%s ", *words);
	return file && fclose(file) == 0 ? text : NULL;
}

/* Here and not in the daemon, since a host's name may have to be looked up. NULL if it is bad. */
static json_t *compile_filter(const struct command_line *line, pcap_t *format)
{
	char *text = join_words(line->rest);
	struct bpf_program program;
	const bool compiled =
		text && pcap_compile(format, &program, text, true, PCAP_NETMASK_UNKNOWN) == 0;

	free(text);
	if (!compiled) {
		fail(EXIT_USAGE, "the filter is not valid: %s; see pcap-filter(7)",
		     pcap_geterr(format));
		return NULL;
	}

	json_t *numbers = program.bf_len <= CAPTURE_MAX_INSTRUCTIONS ? json_array() : NULL;

	for (unsigned int i = 0; numbers && i < program.bf_len; i++) {
		const struct bpf_insn step = program.bf_insns[i];
		const json_int_t fields[] = {step.code, step.jt, step.jf, step.k};

		for (size_t j = 0; j < ARRAY_SIZE(fields); j++)
			json_array_append_new(numbers, json_integer(fields[j]));
	}
	if (!numbers)
		fail(EXIT_USAGE, "the filter is too long; capture with a simpler one, and let "
				 "tshark do the rest");
	pcap_freecode(&program);
	return numbers;
}

/* Only its owner may read the file, since the frames may be in the clear. NULL with errno set. */
static FILE *open_output(const char *path)
{
	if (strcmp(path, "-") == 0)
		return fdopen(dup(STDOUT_FILENO), "w");

	const int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	struct stat status;

	if (fd < 0)
		return NULL;
	/* A file that was there already has kept its mode. */
	if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_mode & 0077 &&
	    fchmod(fd, 0600) != 0)
		fprintf(stderr, "warning: others can read %s, and that cannot be changed: %m\n",
			path);
	return fdopen(fd, "w");
}

/* The daemon then sends what it still holds, and how many frames it has missed. */
static void ask_to_end(int signal_number)
{
	(void)signal_number;
	shutdown(daemon_fd, SHUT_WR);
}

static bool read_record(FILE *stream, struct capture_record *record, uint8_t *frame)
{
	struct capture_record next;

	if (fread(&next, sizeof(next), 1, stream) != 1 || next.length > CAPTURE_MAX_FRAME_BYTES ||
	    fread(frame, 1, next.length, stream) != next.length)
		return false;
	/* The two directions count side by side, so a record may be behind the one before it. */
	next.missed = next.missed > record->missed ? next.missed : record->missed;
	*record = next;
	return true;
}

/* @p count is 0 for no limit. */
static int copy_frames(FILE *stream, pcap_dumper_t *dumper, uint64_t count, const char *path)
{
	static uint8_t frame[CAPTURE_MAX_FRAME_BYTES];
	struct capture_record record = {0};
	bool connected = true, written = pcap_dump_flush(dumper) == 0;
	uint64_t frames = 0;

	while (written && (count == 0 || frames < count) &&
	       (connected = read_record(stream, &record, frame)) && record.end == CAPTURE_GOES_ON) {
		const struct pcap_pkthdr header = {{(time_t)(record.time_ns / 1000000000),
						    (suseconds_t)(record.time_ns % 1000000000)},
						   record.length,
						   record.length};

		pcap_dump((uint8_t *)dumper, &header, frame);
		/* Whenever no more is waiting, so that a live reader is never behind. */
		if (recv(daemon_fd, &(char){0}, 1, MSG_PEEK | MSG_DONTWAIT) <= 0)
			pcap_dump_flush(dumper);
		written = !ferror(pcap_dump_file(dumper));
		frames++;
	}
	if ((!written || pcap_dump_flush(dumper) != 0) && errno != EPIPE)
		return fail(EXIT_FAILURE, "cannot write %s: %m", path);

	fprintf(stderr, "%" PRIu64 " frames captured, %" PRIu64 " missed%s\n", frames,
		record.missed,
		record.missed ? "; narrow the filter, or write to something faster" : "");
	if (!connected)
		return fail(EXIT_FAILURE,
			    "macsecd has stopped, so the last few frames may be missing too");
	return record.end == CAPTURE_LINK_GONE ? fail(EXIT_FAILURE, "a reload has removed the link")
					       : EXIT_SUCCESS;
}

static int write_capture(const struct command_line *line, FILE *stream, pcap_t *format,
			 uint64_t count)
{
	const struct sigaction ending = {.sa_handler = ask_to_end,
					 .sa_flags = SA_RESTART | SA_RESETHAND};
	const char *path = line->options[OPTION_WRITE];
	FILE *output = open_output(path);
	pcap_dumper_t *dumper = output ? pcap_dump_fopen(format, output) : NULL;

	if (!dumper)
		return fail(EXIT_FAILURE, "cannot write %s: %m", path);
	daemon_fd = fileno(stream);
	/* A quiet link may send nothing for hours. */
	setsockopt(daemon_fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0},
		   sizeof(struct timeval));
	sigaction(SIGINT, &ending, NULL);
	sigaction(SIGTERM, &ending, NULL);
	signal(SIGPIPE, SIG_IGN);
	fprintf(stderr, "capturing on the %s side%s\n", line->options[OPTION_SIDE],
		count ? "" : "; Ctrl-C ends it");

	const int status = copy_frames(stream, dumper, count, path);

	pcap_dump_close(dumper);
	return status;
}

static int capture(const struct command_line *line, pcap_t *format, bool secure, uint64_t count)
{
	json_t *filter = compile_filter(line, format);

	if (!filter)
		return EXIT_USAGE;

	json_t *more = json_pack("{sb so}", "secure", secure, "filter", filter);
	FILE *stream;
	json_t *reply = client_ask_and_listen(
		line->socket_path,
		(struct client_request){"capture", line->arguments[0], .more = more}, &stream);
	int status = reply ? client_finish(reply) : EXIT_FAILURE;

	/* Only now is the file touched, so that a refusal costs no earlier capture. */
	if (status == EXIT_SUCCESS)
		status = write_capture(line, stream, format, count);
	if (stream)
		fclose(stream);
	json_decref(more);
	return status;
}

int run_capture(const struct command_line *line)
{
	const char *side = line->options[OPTION_SIDE];
	const bool secure = strcmp(side, "secure") == 0;
	double count = 0;

	if (!secure && strcmp(side, "clear") != 0)
		return usage_error(line->command, "--side is clear or secure");
	if (!number_option(line, OPTION_COUNT, 1, 1e12, &count))
		return EXIT_USAGE;
	if (strcmp(line->options[OPTION_WRITE], "-") == 0 && isatty(STDOUT_FILENO))
		return usage_error(line->command,
				   "a capture is not text; name a file, or pipe it to tshark -r -");

	pcap_t *format = pcap_open_dead_with_tstamp_precision(DLT_EN10MB, CAPTURE_MAX_FRAME_BYTES,
							      PCAP_TSTAMP_PRECISION_NANO);

	if (!format)
		return fail(EXIT_FAILURE, "out of memory");

	const int status = capture(line, format, secure, (uint64_t)count);

	pcap_close(format);
	return status;
}
