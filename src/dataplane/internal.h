/* The parts of a dataplane, for the files that build and steer it. */
#ifndef MACSECD_DATAPLANE_INTERNAL_H
#define MACSECD_DATAPLANE_INTERNAL_H

#include "src/dataplane/worker.h"

struct dataplane {
	struct shared_state shared;
	struct port **ports;
	size_t link_count;
	struct link_handle *links;
	size_t worker_count;
	struct worker *workers;
	int mkpdu_fd;
};

#endif
