/* The Key Agreement Entity's insides, shared by the files of this folder alone. */
#ifndef MACSECD_MKA_KAY_H
#define MACSECD_MKA_KAY_H

#include "src/mka/participant.h"

#define NEVER UINT64_MAX /**< As a time. */

enum {
	PN_SAMPLES = 8
};

/** A SAK, and how far its life has come. The entry is empty if sak.serial is 0. */
struct installed_sak {
	struct mka_sak sak;
	const struct participant *cak; /**< That it was agreed under; NULL once that has ended. */
	uint64_t server_sci;
	uint64_t installed_ms;
	uint64_t expires_ms;  /**< Put off for as long as a live peer reports the SAK. */
	uint64_t deadline_ms; /**< Never put off; see deadline.c. */
	uint64_t limited_ms;  /**< When it got a deadline. */
	uint64_t unused_ms;   /**< Its server had not sent with it by then. */
	uint64_t retire_ms;   /**< When those before it go; 0 until we transmit with it. */
	bool receives;        /**< From every sender, as far as can be hoped. */
	bool settled;         /**< Every member has moved to it, or has had time to. */

	/** By sender. */
	struct holder {
		bool confirmed;       /**< It has reported the SAK at some time. */
		bool was_member;      /**< We have known it to be live. */
		bool delay_protect;   /**< As it last said; until then, as we are set. */
		uint64_t reported_ms; /**< Its last report of a PN is no older than this. */

		/* For belief.c. */
		bool holds;    /**< It has reported the SAK, and has not lost it since. */
		bool foreign;  /**< It does not send our extension. */
		bool verified; /**< A frame of its own has, under this SAK or the one before. */
		bool failing;
		enum mka_obstacle obstacle; /**< By its MKPDUs alone. */
	} holders[MKA_MAX_PEERS];

	uint64_t last_pn;
	/** Earlier values of last_pn, oldest first. */
	struct pn_sample {
		uint64_t taken_ms;
		uint64_t last_pn;
	} samples[PN_SAMPLES];
};

/** Something heard that may explain why there is no agreement, for a life time. */
struct clue {
	uint64_t until_ms;
};

/** Lives in locked memory. */
struct mka {
	mka_random_fn *random;
	mka_send_fn *send;
	void *context;
	struct mka_settings settings;
	uint64_t now_ms;
	int64_t unix_time;

	struct participant *chain;     /**< Every CAK: configured, derived, or being removed. */
	struct participant *principal; /**< Agrees the SAKs. NULL unless one has a member. */

	struct installed_sak saks[MACSEC_AN_COUNT];
	struct installed_sak *latest;       /**< The newest, or NULL. */
	struct installed_sak *transmitting; /**< Or NULL. */
	bool muted;                         /**< A live peer is our twin. */
	bool has_left;
	uint64_t last_derived;
	uint64_t last_serial;
	uint64_t generation;
	uint64_t rekey_serial; /**< The operator wants a SAK after this one. */
	uint64_t served_ms;    /**< When we last had no cause to wait for a key server. */
	uint64_t asked_serial; /**< We have asked a foreign key server to replace this SAK, */
	uint64_t asked_ms;     /**< and when we last did. */
	bool cut_off; /**< The SAK that we sent with has met its deadline, and has no successor. */
	bool rekey_due;        /**< The SAK that we send with should be replaced, */
	uint64_t rekey_due_ms; /**< and since when. */

	struct clue unknown_ckn;
	struct clue wrong_cak;
	struct clue refusal;
	struct mka_ckn last_unknown_ckn;
	struct mkpdu_distributed_sak last_refused;
	uint64_t counters[MKA_COUNTER_COUNT];
};

#define for_each_participant(each, mka)                                                            \
	for (struct participant * (each) = (mka)->chain; (each); (each) = (each)->next)

#define for_each_sak(installed, mka)                                                               \
	for (typeof (&(mka)->saks[0])(installed) = (mka)->saks;                                    \
	     (installed) < (mka)->saks + MACSEC_AN_COUNT; (installed)++)                           \
		if ((installed)->sak.serial)

static inline void clue_note(const struct mka *mka, struct clue *clue)
{
	clue->until_ms = mka->now_ms + mka->settings.times.life_ms;
}

static inline bool clue_holds(const struct mka *mka, const struct clue *clue)
{
	return mka->now_ms < clue->until_ms;
}

/** The key server that we follow, or NULL. */
static inline const struct peer *kay_server(const struct mka *mka)
{
	return mka->principal ? mka->principal->session.server : NULL;
}

static inline bool kay_uses_ssci(const struct mka *mka)
{
	return mka->settings.suite->nonce == MACSEC_NONCE_SALTED_SSCI_PN;
}

/** 802.1X 9.8: 0xc0000000 for a 32-bit PN, and in proportion for others. */
static inline uint64_t kay_pending_exhaustion(const struct mka *mka)
{
	return mka->settings.final_pn - mka->settings.final_pn / 4;
}

/** 802.1X Table 11-6: no more than the configuration needs, since we accept nothing else. */
static inline uint8_t kay_capability(const struct mka *mka)
{
	const enum mka_confidentiality confidentiality = mka->settings.confidentiality;

	return confidentiality >= MKA_OFFSET_30 ? 3 : confidentiality + 1;
}

/** @return Its place among the senders, or -1. */
static inline int sender_index(const struct mka_sak *sak, uint64_t sci)
{
	for (size_t i = 0; i < sak->sender_count; i++)
		if (sak->senders[i].sci_known && sak->senders[i].sci == sci)
			return (int)i;
	return -1;
}

/* mka.c */

/** Tells the peers that this participant ends, and its SAKs with it. Call it before it stops. */
void kay_say_farewell(struct mka *mka, struct participant *participant);

/* chain.c: which CAKs run, and which of them agrees the SAKs. */

bool chain_replace(struct mka *mka, const struct mka_cak *caks, size_t count);
void chain_advance(struct mka *mka);
void chain_choose_principal(struct mka *mka);

/* saks.c: a SAK from its installation to its retirement. */

/** Copies @p sak, which needs no serial or salt, over whatever had its AN. */
void saks_install(struct mka *mka, const struct participant *cak, const struct mka_sak *sak,
		  uint64_t server_sci);
void saks_clear(struct mka *mka);
void saks_hear(struct mka *mka, const struct participant *cak, const struct peer *peer);
void saks_expire(struct mka *mka);
void saks_advance(struct mka *mka);
void saks_report(const struct mka *mka, struct mkpdu_sak_use *use);

/** Whether we have a cause of our own to replace the latest SAK, which must exist. */
bool saks_want_rekey(const struct mka *mka);

/** The SAK of that name, or NULL. */
const struct installed_sak *saks_find(const struct mka *mka, const struct mka_ki *ki);

/** Whether @p peer, the SAK's sender at @p index, may still be loading it into its hardware. */
bool saks_allow_more_time(const struct mka *mka, const struct installed_sak *installed,
			  size_t index, const struct peer *peer);

/** The salt for the suites that have one (802.1AE 10.7.28). */
void saks_salt(const struct mka_ki *ki, uint8_t salt[MACSEC_SALT_BYTES]);

/* deadline.c: when a SAK must end, and whether its successor is overdue. */

/** For each tick in which a CAK is not valid. Once it has stopped, no SAK points to it. */
void deadline_follow_cak(struct mka *mka, const struct participant *participant);
void deadline_follow_members(const struct mka *mka, struct installed_sak *installed);
void deadline_follow_server(struct mka *mka, const struct mkpdu *mkpdu);
bool deadline_wants_rekey(const struct mka *mka, const struct installed_sak *installed);
void deadline_watch_rekey(struct mka *mka);
bool deadline_rekey_overdue(const struct mka *mka);

/* delay.c: the lowest PNs that we report and accept. */

/** Takes what @p peer, the SAK's sender at @p index, last said. */
void delay_hear(const struct mka *mka, struct installed_sak *installed, size_t index,
		const struct peer *peer);
void delay_advance(const struct mka *mka, struct installed_sak *installed);

/** When the next sender becomes late unless it is heard, or NEVER. */
uint64_t delay_limit_ms(const struct installed_sak *installed);
uint64_t delay_pn_to_report(const struct mka *mka, const struct installed_sak *installed);

/** The longest silence that delay protection allows, or NEVER. */
uint64_t delay_hello_ms(const struct mka *mka, const struct participant *participant);

/* belief.c: whether peers can use the SAK that we send with, whatever they report. */

/** Takes what @p peer, the SAK's sender at @p index, last said under @p cak. */
void belief_hear(const struct mka *mka, struct installed_sak *installed, size_t index,
		 const struct participant *cak, const struct peer *peer);

/** For a member that has said farewell under @p cak. */
void belief_see_off(struct mka *mka, const struct participant *cak, uint64_t sci);

/** For the moment before transmission moves to @p next. */
void belief_carry_over(const struct mka *mka, struct installed_sak *next);

/** What @p peer's own MKPDUs hold against it, under a SAK that it did not make. */
enum mka_obstacle belief_obstacle_of(const struct mka *mka, const struct peer *peer);

/** Sets status->obstacle. @return Whether some peer can use the SAK. */
bool belief_judge(const struct mka *mka, struct mka_status *status);

/* server.c: making and distributing SAKs. */

void server_advance(struct mka *mka);

/** Adds a Distributed SAK to an MKPDU of @p participant, if a member lacks it. */
void server_distribute(const struct mka *mka, const struct participant *participant,
		       struct mkpdu *mkpdu);

/* member.c: taking SAKs from a key server. */

void member_hear_sak(struct mka *mka, struct participant *participant, const struct peer *peer,
		     const struct mkpdu *mkpdu);

/* request.c: getting a key server to make a new SAK. */

void request_advance(struct mka *mka);

/** The number of the key server's SAK that we want replaced, or 0. */
uint32_t request_to_send(const struct mka *mka);

#endif
