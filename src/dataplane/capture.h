/* Where the frame's path meets a capture. While there is none, that costs a burst one test. */
#ifndef MACSECD_DATAPLANE_CAPTURE_H
#define MACSECD_DATAPLANE_CAPTURE_H

#include "src/dataplane/path.h"

/** Each has one writer at a time, and so a ring of its own. */
enum capture_point {
	CAPTURE_ENTRY,
	CAPTURE_EXIT,
	CAPTURE_MKPDUS_SENT,
	CAPTURE_POINTS,
};

void capture_mbufs(struct capture *capture, enum capture_point point, const struct burst *burst,
		   unsigned int count);

/** For a burst whose mbufs are as the port gave them. */
static inline void capture_entry(const struct burst *burst)
{
	struct capture *capture = burst->path->entry_capture;

	if (unlikely(capture))
		capture_mbufs(capture, CAPTURE_ENTRY, burst, burst->count);
}

/** For a burst that is ready to leave. */
static inline void capture_exit(const struct burst *burst)
{
	struct capture *capture = burst->path->exit_capture;

	if (unlikely(capture))
		capture_mbufs(capture, CAPTURE_EXIT, burst, burst->leaving);
}

/** For an MKPDU with its outer header, on the thread that sends it. */
void capture_mkpdu(const struct path *outbound, const struct macsec_frame *frame);

#endif
