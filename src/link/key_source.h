/* Where a link's SAs come from: static_keys.c, or agreement.c. The link's lock is held. */
#ifndef MACSECD_LINK_KEY_SOURCE_H
#define MACSECD_LINK_KEY_SOURCE_H

#include "src/common/fault.h"

struct eap;
struct link;
struct link_policy;
struct link_setup;
struct mka;

enum rekey_result {
	REKEY_DONE,
	REKEY_PENDING, /**< Ask again. */
	REKEY_FAILED,
};

/** The first member of each source's own struct. */
struct key_source {
	const struct key_source_type *type;
	struct link *link;
	const struct mka *mka; /**< For the status; NULL if the source agrees nothing. */
	const struct eap *eap; /**< Likewise; NULL without certificates. */
};

/** The parts of a diagnosis that depend on where keys come from. */
struct key_advice {
	const char *unknown_sci;
	const char *unknown_an;
	const char *replayed;
	const char *no_transmit_sa; /**< NULL if the source reports that in its own way. */
	const char *key_shared;     /**< Likewise. */
};

struct key_source_type {
	/** @p setup is not in force yet, and may never be. NULL if memory is short. */
	struct key_source *(*create)(struct link *link, const struct link_setup *setup);
	void (*destroy)(struct key_source *source);

	/** Attaches the SAs for @p setup to a new policy's SecY, which may yet be thrown away. */
	bool (*install)(struct key_source *source, const struct link_setup *setup,
			struct link_policy *policy, struct fault *fault);
	/** Takes the steps that cannot be undone, just before that SecY is published. Or NULL. */
	void (*start)(struct key_source *source, const struct link_setup *setup);
	/** Follows a reload, after it. With @p now, removed keys get no grace. Or NULL. */
	void (*reconfigure)(struct key_source *source, bool now);

	/** Does what is due, every MKA_TICK_MS and when MKPDUs wait. It may republish the link. */
	void (*poll)(struct key_source *source);
	/** Tells the peers that the link is about to stop for good. Or NULL. */
	void (*leave)(struct key_source *source);
	/** Why the link cannot protect frames, as a constant string; or NULL. */
	const char *(*trouble)(const struct key_source *source);

	/** Moves to another transmit key. With @p again, it only asks how that fares. */
	enum rekey_result (*rekey)(struct key_source *source, bool again, struct fault *fault);
	/** Forgets which PNs have been received. */
	bool (*reset_rx)(struct key_source *source, struct fault *fault);

	struct key_advice advice;
};

#endif
