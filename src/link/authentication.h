/* A link's EAP-TLS, joined to its port, its clock and its turns. The link's lock is held. */
#ifndef MACSECD_LINK_AUTHENTICATION_H
#define MACSECD_LINK_AUTHENTICATION_H

#include "src/eap/eap.h"
#include "src/link/link.h"
#include "src/link/tls_turns.h"

/** Zero it to begin, but for the first two. */
struct authentication {
	struct link *link;
	struct mka *mka;
	struct eap *eap; /**< NULL without certificates. */
	struct tls_turn turn;

	/* For a udp link that waits to be called. EAP never moves such a link; only MKA does. */
	struct udp_route sender;
	struct udp_route party;
};

/** Starts, changes or ends EAP, as @p setup says. @return false if memory is short. */
bool authentication_configure(struct authentication *authentication, const struct link_setup *setup,
			      const struct mka_settings *mka);

void authentication_clear(struct authentication *authentication);

/** For a link with certificates, and a frame that eapol_is_for_eap(). */
void authentication_hear(struct authentication *authentication, const uint8_t *frame, size_t length,
			 const struct udp_route *sender);

/** Does what is due. Call mka_advance() next. */
void authentication_advance(struct authentication *authentication);

#endif
