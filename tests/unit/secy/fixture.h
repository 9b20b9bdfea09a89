/* SecYs and frames for the tests of src/secy. */
#ifndef MACSECD_TESTS_SECY_FIXTURE_H
#define MACSECD_TESTS_SECY_FIXTURE_H

#include "src/secy/passes.h"
#include "src/secy/sectag.h"
#include "src/secy/secy.h"
#include "tests/unit/unit.h"

#define SCI_A UINT64_C(0x0200000000010001)
#define SCI_B UINT64_C(0x0200000000020001)

struct packet {
	uint8_t buffer[MACSEC_HEADROOM + MACSEC_MAX_FRAME_BYTES + MACSEC_TAILROOM + 1];
	struct macsec_frame frame;
};

extern struct macsec_scratch *scratch;
extern struct macsec_counters counters; /**< Of every protect() and verify() so far. */

int fixture_set_up(void **state);
int fixture_tear_down(void **state);

struct macsec_settings settings_for(const char *suite, uint64_t sci);

/** Key 00 01 02..., salt a0 a1 a2..., SSCI 1; the AN is mixed into the key. */
struct macsec_sa_params sa_params(unsigned int an, uint64_t pn);

/** A SecY that sends with AN 0 from @p pn. */
struct macsec_secy *sender(struct macsec_settings settings, uint64_t pn);

/** A SecY that receives AN 0 of SCI_A from @p pn. */
struct macsec_secy *receiver(struct macsec_settings settings, uint64_t pn);

/** A clear frame from SCI_A's address. Its bytes depend only on their place. */
void packet_clear(struct packet *packet, uint32_t length);
void packet_from_hex(struct packet *packet, const char *hex);
void packet_copy(struct packet *copy, const struct packet *packet);
bool packet_is_clear(const struct packet *packet, uint32_t length);

/** A clear frame of @p length, protected with @p pn. */
void packet_protected(struct packet *packet, struct macsec_settings settings, uint64_t pn,
		      uint32_t length);

enum macsec_verdict protect(struct macsec_secy *secy, struct packet *packet);
enum macsec_verdict verify(struct macsec_secy *secy, struct packet *packet);

void expect_verdict(const char *name, enum macsec_verdict got, enum macsec_verdict want);

/** The next of a fixed sequence, below @p bound. */
uint64_t random_below(uint64_t bound);

#endif
