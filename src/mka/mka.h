/*
 * MACsec Key Agreement (IEEE 802.1X clause 9), as a pure state machine: no I/O and no clock. One
 * tick of its caller's loop is, in this order:
 *
 *   mka_receive() for each frame, mka_note_pn() and mka_note_frames(), mka_advance(), putting the
 *   SAs in force if mka_generation() has moved, and only then mka_transmit(), which tells peers so.
 */
#ifndef MACSECD_MKA_MKA_H
#define MACSECD_MKA_MKA_H

#include <macsec/secy.h>

#include "src/mka/mkpdu.h"
#include "src/mka/timing.h"

enum {
	MKA_MAX_PEERS = 32, /**< Members beside us, for each CAK. */
	/** With those that are not members yet, or no longer, or that the group has no room for. */
	MKA_MAX_HEARD = MKA_MAX_PEERS + 8,
	MKA_NEVER_SERVES = 255, /**< A priority. */
};

struct mka_settings {
	const struct macsec_suite *suite;
	uint64_t final_pn; /**< The last that a SAK may send. It is replaced at three quarters. */
	enum mka_confidentiality confidentiality;
	uint64_t sci;
	uint8_t source[6];
	uint8_t destination[6];
	uint16_t ethertype;
	uint8_t priority;
	bool delay_protect;
	bool icv_indicator;
	uint64_t rekey_after_ms; /**< 0 for never. */
	struct mka_times times;
	uint64_t gateway; /**< Random, and the same on all links of one daemon. */
};

struct mka_cak {
	struct mka_ckn ckn;
	struct mka_key key;
	int64_t start; /**< Unix time: valid from start, until before end. */
	int64_t end;
	bool fallback;
};

/** Another holder of a SAK. Once its SCI is known it needs a receive SA, as long as the SAK. */
struct mka_sender {
	struct mka_mi mi;
	bool sci_known;
	uint64_t sci;
	uint32_t ssci;
	uint64_t lowest_pn; /**< To accept from it. May rise without a new generation. */
	bool late; /**< Delay protection refuses all its frames for now. May change likewise. */
};

/** A SAK is offered once: a serial that has gone never returns, nor does its key. */
struct mka_sak {
	uint64_t serial; /**< Rises from 1, with each SAK. */
	struct mka_ki ki;
	uint8_t an;
	struct mka_key key;
	uint8_t salt[MACSEC_SALT_BYTES];
	uint32_t ssci;       /**< Ours. */
	uint64_t skip_to_pn; /**< Treat our PNs up to this as used. May rise like lowest_pn. */
	size_t sender_count;
	struct mka_sender senders[MKA_MAX_PEERS]; /**< Each keeps its index. */
};

/** Fills @p bytes from a strong generator, or returns false. */
typedef bool mka_random_fn(void *context, uint8_t *bytes, size_t count);

/** @return false if there is no room now; the MKPDU is then made anew on the next tick. */
typedef bool mka_send_fn(void *context, const uint8_t *frame, size_t length);

struct mka;

/** @return NULL if memory is short. Call mka_configure() next. */
struct mka *mka_create(mka_random_fn *random, mka_send_fn *send, void *context);

/** Wipes the keys and frees @p mka, which may be NULL. */
void mka_destroy(struct mka *mka);

/**
 * Copies the settings and the key chain. Sessions go on, unless the suite, the confidentiality
 * or the SCI changed. @return false, with nothing changed, if memory is short.
 */
MACSEC_MUST_USE bool mka_configure(struct mka *mka, const struct mka_settings *settings,
				   const struct mka_cak *caks, size_t cak_count);

/**
 * Adds a CAK that EAP has derived, which is preferred to all before it, and which mka_configure()
 * leaves alone. The @p authenticator is its key server (802.1X 9.5). False if memory is short.
 */
MACSEC_MUST_USE bool mka_add_derived(struct mka *mka, const struct mka_ckn *ckn,
				     const struct mka_key *cak, bool authenticator);

/** Removes such a CAK, as a reload would. With @p now, mka_end_grace() follows. */
void mka_remove_derived(struct mka *mka, const struct mka_ckn *ckn, bool now);

/**
 * Ends each CAK and SAK that the last mka_advance() found to be on its way out, without the time
 * that peers get to move to another. Call mka_advance() next.
 */
void mka_end_grace(struct mka *mka);

/** Tells how far transmission under a SAK has come. A serial that has gone is ignored. */
void mka_note_pn(struct mka *mka, uint64_t serial, uint64_t last_pn);

/** Tells whether any frame from the sender at @p index of mka_transmit_sak() has verified. */
void mka_note_frames(struct mka *mka, size_t index, bool verified, uint64_t failed);

/** What an MKPDU shows of its sender. */
struct mka_heard {
	bool accepted; /**< It is authentic, and new to us. The names below are set only then. */
	bool live;     /**< It is from a member, and echoes a recent MKPDU of ours: no recording. */
	struct mka_mi mi;
	struct mka_ckn ckn;
};

/** Takes any bytes that came with the EAPOL EtherType. @p now_ms never goes back. */
struct mka_heard mka_receive(struct mka *mka, uint64_t now_ms, const uint8_t *frame, size_t length);

/** Runs the timers and makes the decisions. Call it every MKA_TICK_MS, and after receiving. */
void mka_advance(struct mka *mka, uint64_t now_ms, int64_t unix_time);

/** Sends the MKPDUs that are due. */
void mka_transmit(struct mka *mka);

/** Tells the peers that we are stopping. Nothing is sent after that. */
void mka_leave(struct mka *mka);

/** Moves whenever a SAK or a sender's SCI comes or goes, or mka_transmit_sak() changes. */
uint64_t mka_generation(const struct mka *mka);

/** The SAK to receive with under @p an, or NULL. */
const struct mka_sak *mka_sak(const struct mka *mka, unsigned int an);

/** The one of those to transmit with, or NULL. One that is chosen again must keep its PN. */
const struct mka_sak *mka_transmit_sak(const struct mka *mka);

/** If no further tick comes, when sending must stop, to keep a SAK's deadline; or UINT64_MAX. */
uint64_t mka_transmit_limit_ms(const struct mka *mka);

/** Likewise for receiving, which must also keep to delay protection. */
uint64_t mka_receive_limit_ms(const struct mka *mka);

/** Makes a new SAK, or asks the key server for one. @return false if there is none to replace. */
bool mka_rekey(struct mka *mka);

/** Whether the last mka_rekey() has yet to lead to transmission under a new SAK. */
bool mka_rekey_pending(const struct mka *mka);

#endif
