#include "src/bench/options.h"

#include <ctype.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "src/common/array.h"
#include "src/config/config.h"

const char options_usage[] =
	"Usage: macsec-bench COMMAND [OPTION]...\n"
	"\n"
	"  kernels    time each cipher kernel beside the libraries' bare calls\n"
	"  secy       time macsec_protect and macsec_verify beside those calls\n"
	"  pipeline   time the daemon's worker loop over in-memory ports\n"
	"  forward    time the daemon's workers between DPDK devices, beside a bare forwarder\n"
	"  latency    time frames through a pair of gateways, idle and under load\n"
	"  load       compare offered with carried load, and find the loss-free rate\n"
	"  shape      offer a link twice its rate, and time the express frames\n"
	"\n"
	"A LIST has commas. In a list of numbers, FIRST:LAST[:STEP] is a sweep.\n"
	"\n"
	"  --cipher LIST   suites, or all; from pipeline on, none is the unprotected baseline\n"
	"                  (default: all; for the last four gcm-aes-128, and for load also none)\n"
	"  --size LIST     clear frames in bytes without FCS, or imix (7:4:1 of 60, 590, 1514)\n"
	"  --mode MODE     encrypt (default, where the suite can), integrity or both\n"
	"  --kernel NAME   a kernel from `macsecctl ciphers`, auto (default) or all\n"
	"  --workers N     workers of a gateway (default 1; kernels and secy run on one core)\n"
	"  --sodium PATH   load a newer libsodium as a peer; from 1.0.19 on it has AEGIS\n"
	"  --ipsec-mb PATH load a newer intel-ipsec-mb as a peer for AES-GCM\n"
	"  --scs LIST      kernels, secy, pipeline: frames of this many SCs, in random order\n"
	"  --links LIST    forward: frames of this many VLANs' links, in random order\n"
	"  --offload DEV   pipeline: give every frame to this DPDK crypto device (AES-GCM only)\n"
	"  --burst N       kernels, secy: frames in one call, 1 to 32 (default 32)\n"
	"  --cold          kernels, secy, pipeline: frames (for kernels, keys too) start in no "
	"cache\n"
	"  --idle MODE     latency, shape: idle workers poll (default) or sleep\n"
	"  --rate LIST     latency, load: offered Mb/s of clear frames; shape: the link's rate\n"
	"  --encapsulate   forward, load, shape: pack frames into MPPDUs, for a carrier MTU of "
	"1500\n"
	"  --time MS       how long one measurement may take (250; latency 1000; shape 2000)\n"
	"  --quick         the same as --time 30\n"
	"  --json          print JSON instead of a table\n"
	"  --help, --version\n"
	"\n"
	"Exits with 1 if a measurement fails or its output is wrong, and 2 for a bad command "
	"line.\n";

enum {
	WITHOUT_WORKERS = COMMAND_KERNELS | COMMAND_SECY,
	ANY_COMMAND = WITHOUT_WORKERS | COMMAND_PIPELINE | COMMAND_FORWARD | COMMAND_LATENCY |
		      COMMAND_LOAD | COMMAND_SHAPE,
	MAX_VLAN = 4094,
	SHORTEST_FOR_KERNELS = 14,
	SHORTEST = 60,
	LONGEST = CONFIG_MAX_MTU + 14,
	MAX_SCS = 4096,
	MAX_RATE = 1000000,
	MAX_MILLISECONDS = 60000,
};

struct range {
	const char *option;
	unsigned int lowest;
	unsigned int highest;
};

static const struct {
	const char *name;
	enum command command;
	unsigned int milliseconds;
	const char *ciphers, *sizes, *rates;
} commands[] = {
	{"kernels", COMMAND_KERNELS, 250, "all", "60,124,252,508,1020,1514,9000,imix", NULL},
	{"secy", COMMAND_SECY, 250, "all", "60,1514,imix", NULL},
	{"pipeline", COMMAND_PIPELINE, 250, "all", "60,1514,imix", NULL},
	{"forward", COMMAND_FORWARD, 250, "gcm-aes-128", "60,1514,imix", NULL},
	{"latency", COMMAND_LATENCY, 1000, "gcm-aes-128", "60,1514", "1000"},
	{"load", COMMAND_LOAD, 250, "none,gcm-aes-128", "64,512,1500",
	 "50,100,250,500,1000,2500,5000,10000"},
	{"shape", COMMAND_SHAPE, 2000, "gcm-aes-128", "60,1514,imix", "10,100,1000"},
};

static const struct {
	struct option option;
	unsigned int commands;
} flags[] = {
	{{"cipher", required_argument, NULL, 'c'}, ANY_COMMAND},
	{{"size", required_argument, NULL, 's'}, ANY_COMMAND},
	{{"mode", required_argument, NULL, 'm'}, ANY_COMMAND},
	{{"kernel", required_argument, NULL, 'k'}, ANY_COMMAND},
	{{"workers", required_argument, NULL, 'w'}, ANY_COMMAND},
	{{"sodium", required_argument, NULL, 'S'}, ANY_COMMAND},
	{{"ipsec-mb", required_argument, NULL, 'I'}, ANY_COMMAND},
	{{"scs", required_argument, NULL, 'n'}, WITHOUT_WORKERS | COMMAND_PIPELINE},
	{{"links", required_argument, NULL, 'l'}, COMMAND_FORWARD},
	{{"offload", required_argument, NULL, 'o'}, COMMAND_PIPELINE},
	{{"burst", required_argument, NULL, 'b'}, WITHOUT_WORKERS},
	{{"cold", no_argument, NULL, 'C'}, WITHOUT_WORKERS | COMMAND_PIPELINE},
	{{"idle", required_argument, NULL, 'i'}, COMMAND_LATENCY | COMMAND_SHAPE},
	{{"rate", required_argument, NULL, 'r'}, COMMAND_LATENCY | COMMAND_LOAD | COMMAND_SHAPE},
	{{"encapsulate", no_argument, NULL, 'e'}, COMMAND_FORWARD | COMMAND_LOAD | COMMAND_SHAPE},
	{{"time", required_argument, NULL, 't'}, ANY_COMMAND},
	{{"quick", no_argument, NULL, 'q'}, ANY_COMMAND},
	{{"json", no_argument, NULL, 'j'}, ANY_COMMAND},
	{{"help", no_argument, NULL, 'h'}, ANY_COMMAND},
	{{"version", no_argument, NULL, 'V'}, ANY_COMMAND},
};

static bool parse_number(const char *text, struct range range, unsigned int *number,
			 struct fault *fault)
{
	char *end;
	unsigned long value = strtoul(text, &end, 10);

	if (!isdigit((unsigned char)*text) || *end || value < range.lowest || value > range.highest)
		return fault_set(fault, "--%s: \"%s\" is not a number from %u to %u", range.option,
				 text, range.lowest, range.highest);
	*number = value;
	return true;
}

static bool append(struct number_list *list, unsigned int value, struct fault *fault)
{
	if (list->count == MAX_LIST)
		return fault_set(fault, "a list may have %d numbers at most", MAX_LIST);
	list->values[list->count++] = value;
	return true;
}

static bool parse_sweep(char *text, struct range range, struct number_list *list,
			struct fault *fault)
{
	unsigned int first = 0, last, step = 1;

	if (!parse_number(strsep(&text, ":"), range, &first, fault))
		return false;
	last = range.lowest = first;
	if (text && !parse_number(strsep(&text, ":"), range, &last, fault))
		return false;
	range.lowest = 1;
	if (text && !parse_number(text, range, &step, fault))
		return false;
	for (unsigned int value = first; value <= last; value += step)
		if (!append(list, value, fault))
			return false;
	return true;
}

static bool append_suite(struct options *options, const struct macsec_suite *suite,
			 struct fault *fault)
{
	if (options->suite_count == MAX_SUITES)
		return fault_set(fault, "--cipher: too many suites");
	options->suites[options->suite_count++] = suite;
	return true;
}

static bool parse_cipher(struct options *options, const char *name, struct fault *fault)
{
	const struct macsec_suite *suite = macsec_suite_find(name);

	if (strcasecmp(name, "all") == 0) {
		for (size_t i = 0; (suite = macsec_suite_at(i)); i++)
			if (!append_suite(options, suite, fault))
				return false;
		return true;
	}
	if (suite || (strcasecmp(name, "none") == 0 && !(options->command & WITHOUT_WORKERS)))
		return append_suite(options, suite, fault);
	return fault_set(
		fault, "--cipher: no suite is called \"%s\"; `macsecctl ciphers` lists them", name);
}

static bool parse_item(struct options *options, int flag, char *item, struct fault *fault)
{
	unsigned int shortest =
		options->command == COMMAND_KERNELS ? SHORTEST_FOR_KERNELS : SHORTEST;

	if (flag == 'c')
		return parse_cipher(options, item, fault);
	if (flag == 'n')
		return parse_sweep(item, (struct range){"scs", 1, MAX_SCS}, &options->scs, fault);
	if (flag == 'l')
		return parse_sweep(item, (struct range){"links", 0, MAX_VLAN}, &options->links,
				   fault);
	if (flag == 'r')
		return parse_sweep(item, (struct range){"rate", 1, MAX_RATE}, &options->rates,
				   fault);
	if (strcasecmp(item, "imix") == 0)
		return append(&options->sizes, SIZE_IMIX, fault);
	return parse_sweep(item, (struct range){"size", shortest, LONGEST}, &options->sizes, fault);
}

static bool parse_list(struct options *options, int flag, const char *text, struct fault *fault)
{
	char *copy = strdup(text), *rest = copy;
	bool good = copy || fault_set(fault, "out of memory");

	while (good && rest)
		good = parse_item(options, flag, strsep(&rest, ","), fault);
	free(copy);
	return good;
}

static bool parse_flag(struct options *options, int flag, char *value, struct fault *fault)
{
	switch (flag) {
	case 'm':
		options->encrypted = strcmp(value, "encrypt") == 0 || strcmp(value, "both") == 0;
		options->integrity_only =
			strcmp(value, "integrity") == 0 || strcmp(value, "both") == 0;
		return options->encrypted || options->integrity_only ||
		       fault_set(fault, "--mode: \"%s\" is not encrypt, integrity or both", value);
	case 'i':
		options->sleep = strcmp(value, "sleep") == 0;
		return options->sleep || strcmp(value, "poll") == 0 ||
		       fault_set(fault, "--idle: \"%s\" is not poll or sleep", value);
	case 'w':
		return parse_number(value, (struct range){"workers", 1, CONFIG_MAX_WORKERS},
				    &options->workers, fault);
	case 'b':
		return parse_number(value, (struct range){"burst", 1, MACSEC_BURST_MAX},
				    &options->burst, fault);
	case 't':
		return parse_number(value, (struct range){"time", 1, MAX_MILLISECONDS},
				    &options->milliseconds, fault);
	case 'q':
		options->milliseconds = 30;
		return true;
	case 'k':
		options->kernel = value;
		return true;
	case 'S':
		options->sodium = value;
		return true;
	case 'I':
		options->ipsec_mb = value;
		return true;
	case 'o':
		options->offload = value;
		return true;
	case 'C':
		return options->cold = true;
	case 'e':
		return options->encapsulate = true;
	case 'j':
		return options->json = true;
	case 'h':
		return options->help = true;
	case 'V':
		return options->version = true;
	default:
		return parse_list(options, flag, value, fault);
	}
}

/* argv[0] is the command. */
static bool parse_flags(struct options *options, int argc, char **argv, struct fault *fault)
{
	struct option table[ARRAY_SIZE(flags) + 1] = {0};
	int flag, index = 0;

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
		table[i] = flags[i].option;
	for (int at = 1; (flag = getopt_long(argc, argv, "+:h", table, &index)) != -1;
	     at = optind) {
		if (flag == '?')
			return fault_set(fault, "unknown option %s", argv[at]);
		if (flag == ':')
			return fault_set(fault, "%s needs a value", argv[at]);
		if (flag != 'h' && options->command && !(flags[index].commands & options->command))
			return fault_set(fault, "--%s does not apply to %s", table[index].name,
					 argv[0]);
		if (!parse_flag(options, flag, optarg, fault))
			return false;
	}
	return optind == argc ||
	       fault_set(fault, "unknown command or argument \"%s\"", argv[optind]);
}

static bool check_offload(const struct options *options, struct fault *fault)
{
	for (size_t i = 0; options->offload && i < options->suite_count; i++)
		if (!options->suites[i] || options->suites[i]->standing != MACSEC_STANDING_IEEE)
			return fault_set(fault, "--offload works only with AES-GCM, not %s",
					 options->suites[i] ? options->suites[i]->name : "none");
	return true;
}

bool options_parse(struct options *options, int argc, char **argv, struct fault *fault)
{
	*options = (struct options){
		.kernel = "auto", .workers = 1, .burst = MACSEC_BURST_MAX, .encrypted = true};
	for (size_t i = 0; argc > 1 && i < ARRAY_SIZE(commands); i++) {
		if (strcmp(argv[1], commands[i].name) != 0)
			continue;
		options->command = commands[i].command;
		options->milliseconds = commands[i].milliseconds;
		return parse_flags(options, argc - 1, argv + 1, fault) &&
		       (options->suite_count ||
			parse_list(options, 'c',
				   options->offload ? "gcm-aes-128" : commands[i].ciphers,
				   fault)) &&
		       check_offload(options, fault) &&
		       (options->sizes.count ||
			parse_list(options, 's', commands[i].sizes, fault)) &&
		       (options->scs.count || append(&options->scs, 1, fault)) &&
		       (options->links.count || append(&options->links, 0, fault)) &&
		       (options->rates.count || !commands[i].rates ||
			parse_list(options, 'r', commands[i].rates, fault));
	}
	return parse_flags(options, argc, argv, fault) &&
	       (options->help || options->version ||
		fault_set(fault, "begin with a command: kernels, secy, pipeline, forward, latency, "
				 "load or shape"));
}
