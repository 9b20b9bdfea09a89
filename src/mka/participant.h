/* One CAK's view of the LAN: who else holds it, who is alive, and who serves (802.1X 9.4, 9.5). */
#ifndef MACSECD_MKA_PARTICIPANT_H
#define MACSECD_MKA_PARTICIPANT_H

#include "src/mka/status.h"

enum {
	/* MKPDUs may leave in a burst, and after that one in each interval. */
	PARTICIPANT_BURST = 16,
	PARTICIPANT_INTERVAL_MS = 100,

	PARTICIPANT_RECENT_MNS = 128, /**< More than that limit lets out in MKA_LIFE_MS. */
	PARTICIPANT_SERVERS_REMEMBERED = 32,
};

struct peer {
	struct mka_mi mi;
	uint32_t mn;
	uint32_t unanswered; /**< Its MKPDUs since our last. */
	uint64_t sci;
	uint8_t priority;
	bool offers_to_serve;
	uint64_t live_order; /**< 0 while potential; greater for those that became live later. */
	bool member;         /**< Live, and in our group; see group.c. */
	bool left; /**< It has said so. The entry stays a while, to refuse its earlier MKPDUs. */
	uint64_t heard_ms;
	uint64_t expires_ms;

	/* From its last MKPDU that proved it live: */
	struct mkpdu_sak_use use;
	struct mkpdu_extension extension;
	uint64_t echoed_ms; /**< When we sent the MN that it echoed. */
	uint8_t version;
	uint8_t capability;
	bool announces;           /**< Its suites, */
	bool announces_our_suite; /**< and ours is one. */
	bool counts_us;           /**< We are in its live list. */
	bool has_no_room;         /**< We are not, and that list is full. */

	/* It had not sent with its own SAKs from these numbers on: */
	uint64_t unsent_from; /**< by its last MKPDU; */
	uint64_t fresh_from;  /**< before we started, as far as we can prove. */
};

/** All that starts afresh with a new MI. */
struct session {
	struct mka_mi mi;
	uint32_t mn;         /**< The last sent. */
	uint32_t key_number; /**< The last generated. */
	uint64_t sent_ms[PARTICIPANT_RECENT_MNS];
	bool has_news;
	size_t servers_met;

	size_t peer_count;
	struct peer peers[MKA_MAX_HEARD]; /**< In descending order of SCI, as SSCIs are. */
	uint64_t last_live_order;
	size_t member_count;
	bool duplicate_sci;
	bool looped;                    /**< Another link of this daemon is live. */
	bool shut_out;                  /**< Most members have no room for us. */
	const struct peer *turned_away; /**< One that we have no room for, if any. */
	bool serves;                    /**< No member has a better claim. */
	const struct peer *server;      /**< The member that has, if any. */
};

/** Lives in locked memory. */
struct participant {
	struct participant *next;
	struct mka_ckn ckn;
	struct mka_key ick;
	struct mka_key kek;
	int64_t start;
	int64_t end;
	bool fallback;
	uint64_t derived;      /**< 0 if pre-shared; otherwise greater for each later one. */
	bool authenticator;    /**< We were, if it is derived. */
	bool removed;          /**< From the configuration. */
	uint64_t grace_end_ms; /**< Not 0 while it runs on without being valid. */
	uint64_t credit_ms;    /**< For the rate limit: when all its MKPDUs are paid for. */

	/* The last SAK taken from each key server. */
	struct mka_ki taken[PARTICIPANT_SERVERS_REMEMBERED];
	size_t taken_count;

	/* The last SAK that each key server was seen to use without us. */
	struct mka_ki missed[PARTICIPANT_SERVERS_REMEMBERED];
	size_t missed_count;

	/* The last member to expire in silence. If it lost no MKPDU, its hellos are too slow. */
	struct mkpdu_peer lapsed;
	uint64_t slow_sci;
	uint64_t slow_until_ms;

	uint64_t rest_until_ms; /**< It does not start before this. */
	bool running;
	struct session session;
};

#define for_each_peer(each, of)                                                                    \
	for (const struct peer *(each) = (of)->session.peers;                                      \
	     (each) < (of)->session.peers + (of)->session.peer_count; (each)++)

#define for_each_member(each, of)                                                                  \
	for_each_peer(each, of)                                                                    \
		if ((each)->member)

/** Forgets the MI and the peers. If the CAK is valid, the chain starts it again as a newcomer. */
void participant_stop(struct participant *participant);

/**
 * Takes note of the sender of an authentic MKPDU.
 * @param[out] proven The sender, if this MKPDU shows that it is alive now; otherwise NULL.
 * @return The counter for the MKPDU.
 */
enum mka_counter participant_hear(struct participant *participant,
				  const struct mka_settings *settings, uint64_t now_ms,
				  const struct mkpdu *mkpdu, const struct peer **proven);

/** Forgets peers that have fallen silent, and elects again. Pointers to peers do not survive. */
void participant_review(struct participant *participant, const struct mka_settings *settings,
			uint64_t now_ms);

/** Records that the MKPDU with the next MN has left. */
void participant_sent(struct participant *participant, uint64_t now_ms);

const struct peer *participant_find(const struct participant *participant, const struct mka_mi *mi);

/** Whether @p list has our MI, with an MN sent within the life time. */
bool participant_is_in(const struct participant *participant, const struct mka_settings *settings,
		       const struct mkpdu_peer_list *list, uint64_t now_ms);

/** Whether we cannot have sent with this SAK of @p server before a restart. */
bool participant_finds_fresh(const struct participant *participant, const struct peer *server,
			     uint32_t key_number);

/**
 * Records that a SAK is being installed. @return false if it, or a later one from its server,
 * has been before: to install it again would repeat its nonces.
 */
bool participant_take_once(struct participant *participant, const struct mka_ki *ki);

/** What @p peer last said of a SAK that it receives or transmits with, or NULL. */
const struct mkpdu_key_use *peer_use_of(const struct peer *peer, const struct mka_ki *ki);

/* group.c: which live peers are members, and who serves. */

/** Call it whenever a peer has come, gone or changed. */
void group_review(struct participant *participant, const struct mka_settings *settings);

/** Whether @p peer has our SCI, or is another link of this daemon. */
bool peer_is_our_twin(const struct peer *peer, const struct mka_settings *settings);

/** The priority that we announce under this CAK. */
uint8_t participant_priority(const struct participant *participant,
			     const struct mka_settings *settings);

/** Negative if the first has the better claim to be key server, and 0 if they are equal. */
int compare_claims(uint8_t priority, uint64_t sci, uint8_t other_priority, uint64_t other_sci);

#endif
