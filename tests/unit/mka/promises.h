/*
 * An observer that knows only the wire, the site files and the SAs in force. It fails a test if
 *  - a nonce is used twice;
 *  - a node holds a SAK 30 s after its CAK ended there, or after another holder last spoke;
 *  - a node reports a PN that it has not reached;
 *  - with delay protection at every node, a frame over 2 s old would be accepted.
 */
#ifndef MACSECD_TESTS_MKA_PROMISES_H
#define MACSECD_TESTS_MKA_PROMISES_H

#include "tests/unit/mka/lan.h"

/** The caller frees it. */
struct promises *promises_create(void);

/** For a test that goes on to pass off recorded keys and members as new ones. */
void promises_forget(struct lan *lan);

void promises_see_mkpdu(struct lan *lan, const struct mkpdu *mkpdu);
void promises_see_report(const struct node *node, const struct mkpdu *mkpdu);
void promises_see_new_sa(struct node *node, const struct mka_sak *sak);
void promises_see_frames(struct node *node, const struct mka_sak *sak, uint64_t last_pn);

/** Checks what @p node has just decided, which stands until its next tick or its limit. */
void promises_check(const struct node *node);

#endif
