/* The command line of macsec-bench. */
#ifndef MACSECD_BENCH_OPTIONS_H
#define MACSECD_BENCH_OPTIONS_H

#include <macsec/suite.h>

#include "src/common/fault.h"

enum {
	SIZE_IMIX = 0,
	MAX_LIST = 2048,
	MAX_SUITES = 64,
};

enum command {
	COMMAND_KERNELS = 1 << 0,
	COMMAND_PIPELINE = 1 << 1,
	COMMAND_LATENCY = 1 << 2,
	COMMAND_LOAD = 1 << 3,
	COMMAND_SHAPE = 1 << 4,
	COMMAND_SECY = 1 << 5,
	COMMAND_FORWARD = 1 << 6,
};

struct number_list {
	size_t count;
	unsigned int values[MAX_LIST];
};

struct options {
	enum command command;
	size_t suite_count;
	const struct macsec_suite *suites[MAX_SUITES]; /**< NULL is the unprotected baseline. */
	struct number_list sizes;
	struct number_list scs;
	struct number_list links;
	struct number_list rates; /**< Mb/s of clear frames; for shape, of the wire. */
	const char *kernel;       /**< A name, "auto" or "all". */
	const char *sodium;       /**< NULL, or the path of another libsodium. */
	const char *ipsec_mb;     /**< Likewise. */
	char *offload;            /**< NULL, or a crypto device as in a site file. */
	unsigned int workers;
	unsigned int burst;
	unsigned int milliseconds; /**< For one measurement. */
	bool encrypted;
	bool integrity_only;
	bool cold;
	bool sleep;
	bool encapsulate;
	bool json;
	bool help;
	bool version;
};

extern const char options_usage[];

bool options_parse(struct options *options, int argc, char **argv, struct fault *fault);

#endif
