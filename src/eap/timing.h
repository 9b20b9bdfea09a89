/* Every time limit of EAP, in milliseconds. Anyone can forge EAPOL, so some of them are rations. */
#ifndef MACSECD_EAP_TIMING_H
#define MACSECD_EAP_TIMING_H

enum {
	/** An end that needs a handshake asks for one, at gaps that double between these. */
	EAP_FIRST_CALL_MS = 500,
	EAP_LONGEST_CALL_MS = 4000,
	/** With role = "auto", how long a peer has to take the role that its address gives it. */
	EAP_CONCEDE_MS = 400,

	/** RFC 3748 4.3: the authenticator repeats requests, at gaps that double between these. */
	EAP_FIRST_RESEND_MS = 300,
	EAP_LONGEST_RESEND_MS = 1200,
	/** An exchange that has moved this recently is not given up for another. */
	EAP_HOLD_MS = 1000,
	/** One that has not moved for this long is reported, and we ask for another, */
	EAP_STALL_MS = 5000,
	/** but it may still go on. A hub that starts with thousands of links is slow to answer. */
	EAP_ABANDON_MS = 30000,

	/** Handshakes begin in a burst, and after that one in each interval. */
	EAP_HANDSHAKE_BURST = 3,
	EAP_HANDSHAKE_INTERVAL_MS = 900,
	/** Likewise for answers that anyone can draw from us. */
	EAP_ANSWER_BURST = 8,
	EAP_ANSWER_INTERVAL_MS = 100,

	/**
	 * The wait for a new handshake, after a CAK went unused for a life time.
	 * wpa_supplicant 2.10 drops that CAK up to a hello later, and its port stays down if it has
	 * a newer one by then.
	 */
	EAP_UNUSED_PAUSE_MS = 4000,

	/** A reauthentication that has been due for this long is reported. */
	EAP_OVERDUE_MS = 15000,
	/** A failure that is not repeated is forgotten. */
	EAP_FAILURE_MS = 60000,
};

_Static_assert(EAP_CONCEDE_MS < EAP_FIRST_CALL_MS, "a new call would restart the peer's exchange");
_Static_assert(EAP_HANDSHAKE_INTERVAL_MS < 1000, "reauthenticate_after may be one second");

#endif
