/*
 * A link's probes, as a pure state machine: frames and time in, frames and a verdict out. They are
 * Ethernet CFM, sent inside the protected channel, so each one that comes has been verified.
 *
 * Continuity checks (continuity.c) tell whether the path is fit in both directions. Loopback
 * (loopback.c) measures it. Times are in microseconds, and never 0. One thread at a time.
 */
#ifndef MACSECD_PROBE_PROBE_H
#define MACSECD_PROBE_PROBE_H

#include "src/probe/cfm.h"

enum {
	PROBE_MAX_PEERS = 32,
	PROBE_MAX_ECHOES = 8,
};

enum path_state {
	PATH_UP, /**< Also of a link that sends no continuity checks. */
	PATH_SILENT,
	PATH_ONE_WAY, /**< The peer does not hear us. */
	PATH_FAR_LAN_DOWN,
	PATH_PEER_STOPPED,
};

enum probe_counter {
	PROBE_CHECKS_SENT,
	PROBE_CHECKS_RECEIVED,
	PROBE_LOOPBACKS_SENT,
	PROBE_REPLIES_RECEIVED,
	PROBE_LOOPBACKS_ANSWERED,
	PROBE_IGNORED, /**< Malformed, too many, or not from the peer's own address. */
	PROBE_LOSSES,  /**< Times that the path has left PATH_UP. */
	PROBE_COUNTERS,
};

struct probe_settings {
	uint64_t sci;
	uint32_t interval_ms; /**< 0 for no continuity checks, and no measurements of its own. */
	uint32_t full_frame;  /**< The length that the carrier must bear, or 0 not to try that. */
	uint64_t rate;        /**< As in struct carrier_config. */
	size_t peer_count;
	uint64_t peers[PROBE_MAX_PEERS];
};

/** A probe that has come. */
struct probe_origin {
	uint64_t sci;
	uint64_t at_us;
	bool bare; /**< It was in no MPPDU. */
};

/** What only the gateway knows. */
struct probe_facts {
	uint64_t heard_us; /**< When any frame last verified, or 0. */
	bool behind;       /**< Frames wait at the secure port, and a probe may be among them. */
	bool lan_down;
};

/** A loopback message that an operator has asked for. */
struct echo {
	uint64_t ticket; /**< The caller's name for it; not 0. */
	uint64_t peer;
	uint32_t length;
	bool bare; /**< A trial of the carrier's MTU. */
};

/** With @p bare, the frame must not be cut or share an MPPDU. */
typedef void probe_sender(void *context, const uint8_t *frame, size_t length, bool bare);

/** Zero it, and set send and context. Others only read it. */
struct probes {
	probe_sender *send;
	void *context;
	struct probe_settings settings;
	uint64_t counters[PROBE_COUNTERS];

	struct continuity {
		enum path_state state;
		bool silent; /**< Since a lifetime ago at least, and since the last check. */
		bool stopping;
		struct cfm_check told; /**< In the last that we sent. */
		uint32_t peer_interval_ms;
		uint64_t checked_us;  /**< When the peer's last check came. */
		uint64_t replying_us; /**< Since when replies have come without a check, or 0. */
		bool replies_only;    /**< That has lasted so long that the peer sends none. */
		uint64_t excused_us;  /**< Silence does not count before this. */
		uint64_t next_check_us;
		uint64_t next_question_us;
		uint64_t due_us;
		struct fit_peer {
			uint64_t sci;
			uint64_t at_us;
		} fit[2]; /**< The last two peers to report no fault, the latest first. */
	} continuity;

	struct loopback {
		uint32_t transaction;
		uint64_t rtt_us;        /**< The latest, or 0. */
		uint32_t short_replies; /**< Since a full frame last came back. */
		uint64_t surveyed_us;
		uint64_t answers_since_us;
		uint32_t answers;
		unsigned int next_trial;
		struct trial {
			uint64_t sci;
			uint32_t transaction;
		} trials[PROBE_MAX_PEERS]; /**< The latest that reached us, from any peer. */
		uint64_t trials_lost; /**< Of the peers'. The gaps that they leave are no loss. */
		unsigned int next_echo;
		struct echo_slot {
			uint64_t ticket;
			uint32_t transaction;
			uint64_t rtt_us;
		} echoes[PROBE_MAX_ECHOES];
	} loopback;
};

/** With @p working, the link has been up without checks, and stays so while they begin. */
void probes_configure(struct probes *probes, const struct probe_settings *settings, bool working,
		      uint64_t now_us);

/** It may change @p frame. Call probes_advance() next. */
void probes_receive(struct probes *probes, uint8_t *frame, size_t length,
		    const struct probe_origin *origin);

/** Sends what is due. @return When to call it again, or UINT64_MAX. */
uint64_t probes_advance(struct probes *probes, const struct probe_facts *facts, uint64_t now_us);

/** Tells the peers that this end is about to stop for good. */
void probes_leave(struct probes *probes);

/** Sends it. The oldest of PROBE_MAX_ECHOES is forgotten. */
void probes_echo(struct probes *probes, const struct echo *echo, uint64_t now_us);

/** Its round trip, or 0 if no reply has come. */
uint64_t probes_echo_time(const struct probes *probes, uint64_t ticket);

/** Whether short frames cross, and full ones do not. */
bool probes_see_black_hole(const struct probes *probes);

#endif
