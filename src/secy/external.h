/*
 * For a cipher that runs outside the SecY, on a crypto device. It takes pending frames between
 * secy_tag() and secy_seal(), or secy_parse() and secy_open(), and reports only success or failure.
 * The SecY decides what each means, by the same rules as for its own kernels.
 */
#ifndef MACSEC_SECY_EXTERNAL_H
#define MACSEC_SECY_EXTERNAL_H

#include <macsec/secy.h>

#include "ciphers/kernel.h"

enum {
	SA_COPY_SESSIONS = 3
};

/** An SA's key as it was given. */
struct sa_copy {
	struct kernel_secret secret;
	bool transmits;
	void *sessions[SA_COPY_SESSIONS]; /**< The device's own. */
};

/** Makes a SecY that has no SA yet keep a copy of each key that it is given. */
void secy_keep_copies(struct macsec_secy *secy);

/** Calls @p visit for the copy of every SA. @return Whether all of those calls returned true. */
bool secy_each_copy(const struct macsec_secy *secy,
		    bool (*visit)(void *context, struct sa_copy *copy), void *context);

/** The copy of the key for a pending frame. */
const struct sa_copy *secy_copy_for(const struct macsec_frame *frame);

/** Whether pending inbound frames are to be opened at all. */
bool secy_checks_icvs(const struct macsec_secy *secy);

/** Leaves a frame as secy_seal() would have. */
void secy_sealed_elsewhere(const struct macsec_secy *secy, struct macsec_frame *frame, bool sealed);

/** Leaves a frame as secy_open() would have: one that failed holds no decrypted byte. */
void secy_opened_elsewhere(const struct macsec_secy *secy, struct macsec_frame *frame, bool valid);

#endif
