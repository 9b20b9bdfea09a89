#include "src/link/authentication.h"

#include "src/common/clock.h"

static bool fill_randomly(void *context, uint8_t *bytes, size_t count)
{
	const struct authentication *authentication = context;

	return link_random(authentication->link, bytes, count);
}

static bool send_frame(void *context, enum eap_audience audience, const uint8_t *frame,
		       size_t length)
{
	const struct authentication *authentication = context;
	const struct link *link = authentication->link;
	const struct udp_route *route = NULL;

	if (waits_to_be_called(&link->setup.config->secure) && audience != EAP_TO_PEER)
		route = audience == EAP_TO_SENDER ? &authentication->sender
						  : &authentication->party;
	return dataplane_send_mkpdu(link->handle, frame, length, route);
}

void authentication_clear(struct authentication *authentication)
{
	tls_turn_end(&authentication->turn, 0);
	eap_destroy(authentication->eap);
	authentication->eap = NULL;
}

bool authentication_configure(struct authentication *authentication, const struct link_setup *setup,
			      const struct mka_settings *mka)
{
	const struct eap_policy *policy = setup->config->mka->tls;

	if (!policy) {
		authentication_clear(authentication);
		return true;
	}

	struct eap_settings settings = {
		.policy = *policy,
		.addresses.ethertype = mka->ethertype,
		.max_frame_bytes = link_max_frame_bytes(setup),
		.life_ms = mka->times.life_ms,
	};

	memcpy(settings.addresses.source, mka->source, ADDRESS_BYTES);
	memcpy(settings.addresses.destination, mka->destination, ADDRESS_BYTES);
	if (authentication->eap)
		eap_configure(authentication->eap, &settings, clock_ms());
	else
		authentication->eap = eap_create(&settings, authentication->mka, fill_randomly,
						 send_frame, authentication);
	return authentication->eap != NULL;
}

static void work_in_turn(struct authentication *authentication)
{
	const enum eap_work work = eap_pending_work(authentication->eap);

	if (work == EAP_NO_WORK) {
		tls_turn_end(&authentication->turn, 0);
		return;
	}
	if (work == EAP_COSTLY_WORK && !tls_turn_has_come(&authentication->turn))
		return;

	const uint64_t began_ns = clock_ns();

	eap_work(authentication->eap, clock_ms(), time(NULL));
	tls_turn_end(&authentication->turn, clock_ns() - began_ns);
	/* If that gave a CAK, the very next frame may be the peer's first MKPDU under it. */
	mka_advance(authentication->mka, clock_ms(), time(NULL));
}

void authentication_hear(struct authentication *authentication, const uint8_t *frame, size_t length,
			 const struct udp_route *sender)
{
	authentication->sender = *sender;
	if (!eap_receive(authentication->eap, clock_ms(), frame, length))
		return;
	authentication->party = *sender;
	work_in_turn(authentication);
}

void authentication_advance(struct authentication *authentication)
{
	if (!authentication->eap)
		return;
	work_in_turn(authentication);
	eap_advance(authentication->eap, clock_ms(), time(NULL));
}
