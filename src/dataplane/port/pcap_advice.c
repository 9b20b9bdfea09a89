#include "src/dataplane/port/pcap_advice.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "src/common/array.h"
#include "src/common/log.h"

/* A command ends each message, so that it can be pasted. Its %s take the quoted path. */
#define COPY "%s.new"
#define CONVERT "convert it, and read the copy: "
#define KEEP(filter) "tshark -r %s -Y " filter " -w - | editcap -F nsecpcap -T ether - " COPY
#define KEEP_ETHERNET KEEP("frame.encap_type==1")
#define KEEP_ERF_ETHERNET KEEP("eth")

struct shell_word {
	char text[200];
};

/* A path that is too long would push the end of its command out of the message. */
static struct shell_word shell_word(const char *path)
{
	struct shell_word word = {"'"};
	char *end = word.text + 1;

	for (; *path; path++) {
		if (end + sizeof("'\\'''") > word.text + sizeof(word.text))
			return (struct shell_word){"FILE"};
		end = *path == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, path, 1);
	}
	*end = '\'';
	return word;
}

bool pcap_refuse_format(const char *path, int fd, const char *error, struct fault *fault)
{
	static const struct {
		const char *program;
		const char *magic;
	} compressors[] = {
		{"gzip", "\x1f\x8b"},
		{"zstd", "\x28\xb5\x2f\xfd"},
		{"lz4", "\x04\x22\x4d\x18"},
		{"xz", "\xfd\x37zXZ"},
		{"bzip2", "BZh"},
	};
	const struct shell_word word = shell_word(path);
	char start[8] = "";

	if (pread(fd, start, sizeof(start), 0) == 0)
		return fault_set(fault,
				 "%s is empty, so not a pcap or pcapng file; stop the program that "
				 "captures into it first, or capture again",
				 path);
	for (size_t i = 0; i < ARRAY_SIZE(compressors); i++)
		if (memcmp(start, compressors[i].magic, strlen(compressors[i].magic)) == 0)
			return fault_set(fault, "%s is compressed; " CONVERT "%s -dc < %s > " COPY,
					 path, compressors[i].program, word.text, word.text);
	/* The second try is for formats that have no link type for the file as a whole. */
	return fault_set(fault,
			 "%s is not a pcap or pcapng file: %s; if Wireshark finds Ethernet frames "
			 "in it, " CONVERT "f=%s; editcap -F pcapng \"$f\" \"$f\".new || "
			 "editcap -F pcapng -T ether \"$f\" \"$f\".new",
			 path, error, word.text);
}

bool pcap_refuse_link_type(const char *path, pcap_t *capture, struct fault *fault)
{
	const struct shell_word word = shell_word(path);
	const int type = pcap_datalink(capture);
	const bool is_pcapng = pcap_major_version(capture) == 1;
	struct fault cause;

	if (type == DLT_ERF)
		return fault_set(fault, "%s holds Endace ERF records; " CONVERT KEEP_ERF_ETHERNET,
				 path, word.text, word.text);
	fault_set(&cause,
		  "%s has link type %s, not Ethernet%s; capture on one Ethernet interface, as "
		  "with: tcpdump -i eth0",
		  path, pcap_datalink_val_to_description_or_dlt(type),
		  type == DLT_LINUX_SLL || type == DLT_LINUX_SLL2
			  ? ": a capture on \"any\" has lost each frame's destination address"
			  : "");
	if (!is_pcapng)
		return fault_set(fault, "%s", cause.text);
	return fault_set(
		fault, "%s. If it also holds Ethernet interfaces, keep only those: " KEEP_ETHERNET,
		cause.text, word.text, word.text);
}

bool pcap_refuse_rest(const char *path, pcap_t *capture, uint64_t packets, struct fault *fault)
{
	const struct shell_word word = shell_word(path);
	const char *error = *pcap_geterr(capture) ? pcap_geterr(capture) : "a record is garbled";
	struct fault command;

	if (pcap_datalink(capture) == DLT_EN10MB)
		fault_set(&command, KEEP_ETHERNET, word.text, word.text);
	else
		fault_set(&command, "editcap -F nsecpcap %s " COPY, word.text, word.text);
	return fault_set(fault,
			 "cannot read %s after packet %" PRIu64 ": %s; it is cut short, merged "
			 "from unlike captures, or an old dialect of pcap. Copy what Ethernet "
			 "frames it has: %s",
			 path, packets, error, command.text);
}

void pcap_log_findings(const char *path, unsigned int findings, const struct pcap_framing *framing,
		       uint32_t most_bytes)
{
	static const char offloads_off[] =
		"capture with offloads off: ethtool -K INTERFACE gro off gso off tso off";
	const struct shell_word word = shell_word(path);

	if (findings & PCAP_TRUNCATED)
		log_error("%s holds truncated packets, which are skipped; capture whole frames, as "
			  "with: tcpdump -s 0",
			  path);
	if (findings & PCAP_BAD_FCS)
		log_error("%s holds frames with a bad FCS, which are skipped; they were damaged or "
			  "preempted on the wire. If the tap writes a timestamp there "
			  "instead, " CONVERT
			  "editcap -F nsecpcap -T ether -L -C %u -C -4 %s " COPY,
			  path, framing->header_bytes + framing->has_preamble * PCAP_PREAMBLE_BYTES,
			  word.text, word.text);
	if (findings & PCAP_OVERSIZED)
		log_warning("%s holds packets longer than %u bytes, which are skipped; %s", path,
			    most_bytes, offloads_off);
	if (findings & PCAP_WITH_FCS)
		log_info(
			"%s holds frames with their FCS, which is removed with whatever follows it",
			path);
	if (findings & PCAP_MIXED_FCS)
		log_warning(
			"%s holds frames with and without a right FCS, and the latter are taken "
			"whole; if those were damaged on the wire, leave them out: tshark -r %s "
			"--disable-protocol macsec -o eth.fcs:always -o eth.check_fcs:true "
			"-Y eth.fcs.status==1 -w " COPY,
			path, word.text, word.text);
	if (findings & PCAP_SUPER_FRAME)
		log_warning("%s holds TCP or UDP packets that are too long for the link; raise mtu "
			    "if the LAN has jumbo frames, or else %s",
			    path, offloads_off);
	if (findings & PCAP_UNFINISHED_CHECKSUM)
		log_warning(
			"%s holds TCP or UDP checksums that the sender left to its NIC, and they "
			"cross unfinished; " CONVERT "tcprewrite --fixcsum -i %s -o " COPY,
			path, word.text, word.text);
	if (findings & PCAP_DUPLICATE)
		log_warning("%s holds the same MACsec frame twice, which counts as a replay; if it "
			    "was captured twice, " CONVERT "editcap -D 1000 %s " COPY,
			    path, word.text, word.text);
	if (findings & PCAP_TIME_DISORDER)
		log_warning("%s is not in order of time, and is read as it stands; if frames count "
			    "as late, " CONVERT "reordercap %s " COPY,
			    path, word.text, word.text);
}
