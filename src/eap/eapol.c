#include "src/eap/eapol.h"

#include "src/common/bytes.h"

enum {
	EAPOL_VERSION = 3,
	TYPE_OFFSET = ETHERNET_HEADER_BYTES + 1,
	LENGTH_OFFSET = ETHERNET_HEADER_BYTES + 2,
	BODY_OFFSET = ETHERNET_HEADER_BYTES + 4,
	EAP_HEADER_BYTES = 4,
	TOTAL_BYTES = 4,
};

/* 802.1X Table 11-3 */
enum packet_type {
	PACKET_EAP,
	PACKET_START,
	PACKET_LOGOFF,
};

static const struct eapol_message malformed = {.kind = EAPOL_MALFORMED};

bool eapol_is_for_eap(const uint8_t *frame, size_t length)
{
	return length >= BODY_OFFSET && frame[TYPE_OFFSET] <= PACKET_LOGOFF;
}

/* @p at is the type of a request or response. */
static struct eapol_message decode_method(struct eapol_message message, const uint8_t *at,
					  const uint8_t *end)
{
	if (at == end)
		return malformed;
	message.type = *at++;
	if (message.type == EAP_TYPE_TLS) {
		if (at == end)
			return malformed;
		message.flags = *at++;
	}
	if (message.flags & EAP_TLS_LENGTH) {
		if (end - at < TOTAL_BYTES)
			return malformed;
		message.total_bytes = load_be32(at);
		at += TOTAL_BYTES;
	}
	message.data = at;
	message.length = end - at;
	return message;
}

struct eapol_message eapol_decode(const uint8_t *frame, size_t length)
{
	/* 802.1X 11.4: any version is read as ours, and padding may follow the body. */
	if (!eapol_is_for_eap(frame, length) ||
	    load_be16(frame + LENGTH_OFFSET) > length - BODY_OFFSET)
		return malformed;
	if (frame[TYPE_OFFSET] != PACKET_EAP)
		return (struct eapol_message){
			.kind = frame[TYPE_OFFSET] == PACKET_START ? EAPOL_START : EAPOL_LOGOFF};

	const size_t body_bytes = load_be16(frame + LENGTH_OFFSET);
	const uint8_t *packet = frame + BODY_OFFSET;

	if (body_bytes < EAP_HEADER_BYTES)
		return malformed;

	/* RFC 3748 4: a packet with an unknown code, or that is cut short, is discarded. */
	const size_t packet_bytes = load_be16(packet + 2);

	if (packet[0] < EAP_REQUEST || packet[0] > EAP_FAILURE || packet_bytes < EAP_HEADER_BYTES ||
	    packet_bytes > body_bytes)
		return malformed;

	const struct eapol_message message = {.kind = packet[0], .id = packet[1]};

	if (message.kind == EAP_SUCCESS || message.kind == EAP_FAILURE)
		return message;
	return decode_method(message, packet + EAP_HEADER_BYTES, packet + packet_bytes);
}

/* @return The packet's length. */
static size_t encode_packet(const struct eapol_message *message, uint8_t *packet)
{
	uint8_t *at = packet + EAP_HEADER_BYTES;

	if (message->kind == EAP_REQUEST || message->kind == EAP_RESPONSE)
		*at++ = message->type;
	if (message->type == EAP_TYPE_TLS)
		*at++ = message->flags;
	if (message->flags & EAP_TLS_LENGTH) {
		store_be32(at, message->total_bytes);
		at += TOTAL_BYTES;
	}
	if (message->length)
		at = mempcpy(at, message->data, message->length);
	packet[0] = message->kind;
	packet[1] = message->id;
	store_be16(packet + 2, at - packet);
	return at - packet;
}

size_t eapol_encode(const struct eapol_message *message, const struct eapol_addresses *addresses,
		    uint8_t frame[EAPOL_MAX_FRAME_BYTES])
{
	size_t body_bytes = 0;

	memcpy(frame, addresses->destination, ADDRESS_BYTES);
	memcpy(frame + SOURCE_AT, addresses->source, ADDRESS_BYTES);
	store_be16(frame + ADDRESSES_BYTES, addresses->ethertype);
	frame[ETHERNET_HEADER_BYTES] = EAPOL_VERSION;
	if (message->kind == EAPOL_START || message->kind == EAPOL_LOGOFF) {
		frame[TYPE_OFFSET] = message->kind == EAPOL_START ? PACKET_START : PACKET_LOGOFF;
	} else {
		frame[TYPE_OFFSET] = PACKET_EAP;
		body_bytes = encode_packet(message, frame + BODY_OFFSET);
	}
	store_be16(frame + LENGTH_OFFSET, body_bytes);
	return BODY_OFFSET + body_bytes;
}
