/*
 * A step of TLS takes up to milliseconds, on the thread that keeps every link's time. So links take
 * turns, in the order in which they ask, and together get a quarter of that thread. Neither a flood
 * of handshakes nor thousands of links that start at once can then make a hello late.
 */
#ifndef MACSECD_LINK_TLS_TURNS_H
#define MACSECD_LINK_TLS_TURNS_H

#include <stdbool.h>
#include <stdint.h>

/** A link's place in the line. Zeroed, it has none. */
struct tls_turn {
	uint64_t begins_ns;
	uint64_t booked_ns;
};

/** Takes a place if @p turn has none. @return Whether it has come. Any thread. */
bool tls_turn_has_come(struct tls_turn *turn);

/** Gives up the place, after a step that took @p took_ns, or after none. */
void tls_turn_end(struct tls_turn *turn, uint64_t took_ns);

#endif
