/* The other end of a memory port, for tests that poll the ports themselves and have no worker. */
#ifndef MACSECD_TESTS_UNIT_DATAPLANE_QUEUE_H
#define MACSECD_TESTS_UNIT_DATAPLANE_QUEUE_H

#include "src/dataplane/internal.h"

enum {
	QUEUE_FRAMES = 8192,
	QUEUE_FRAME_BYTES = 256,
};

struct queued_frame {
	uint32_t length;
	uint8_t data[QUEUE_FRAME_BYTES];
};

struct queue {
	struct port *port;
	size_t offered; /**< Frames in entering, */
	size_t entered; /**< and how many of those the port has received. */
	size_t left;
	bool full; /**< The port can send nothing. */
	size_t offers_refused;
	struct queued_frame entering[QUEUE_FRAMES];
	struct queued_frame leaving[QUEUE_FRAMES];
};

/** Release it with free(). */
struct queue *queue_connect(struct port *port);

/** Offers a clear frame that holds @p number, with a tag unless @p vlan is 0. */
void queue_offer(struct queue *queue, unsigned int vlan, uint32_t number);

/** Offers @p to whatever has left @p from, as a cable would. */
void queue_forward(struct queue *from, struct queue *to);

/** The outer tag's VLAN, or 0. */
unsigned int frame_vlan(const struct queued_frame *frame);

/** What queue_offer() put in a frame that is clear, or protected but not encrypted. */
uint32_t frame_number(const struct queued_frame *frame);

/** Does a worker's job, until no frame moves any more. */
void poll_until_still(struct dataplane *dataplane);

#endif
