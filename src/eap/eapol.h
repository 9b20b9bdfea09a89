/* EAP-TLS on the wire: EAPOL (802.1X 11.3), EAP (RFC 3748 4) and TLS fragments (RFC 5216 3). */
#ifndef MACSECD_EAP_EAPOL_H
#define MACSECD_EAP_EAPOL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "src/common/ethernet.h"

enum {
	/** Of a frame, before the TLS data of a message's first fragment. */
	EAPOL_MOST_HEADER_BYTES = ETHERNET_HEADER_BYTES + 14,
	/** As hostap cuts them, so that a fragment also fits a switch's RADIUS packet. */
	EAPOL_MAX_DATA_BYTES = 1398,
	EAPOL_MAX_FRAME_BYTES = EAPOL_MOST_HEADER_BYTES + EAPOL_MAX_DATA_BYTES,
};

enum eapol_kind {
	EAPOL_MALFORMED,
	/* The next four are EAP's codes. */
	EAP_REQUEST,
	EAP_RESPONSE,
	EAP_SUCCESS,
	EAP_FAILURE,
	EAPOL_START,
	EAPOL_LOGOFF,
};

enum eap_type {
	EAP_TYPE_IDENTITY = 1,
	EAP_TYPE_NOTIFICATION = 2,
	EAP_TYPE_NAK = 3,
	EAP_TYPE_TLS = 13,
};

enum eap_tls_flag {
	EAP_TLS_LENGTH = 0x80,
	EAP_TLS_MORE = 0x40,
	EAP_TLS_START = 0x20,
};

struct eapol_message {
	enum eapol_kind kind;
	uint8_t id;
	uint8_t type;         /**< Of a request or response. */
	uint8_t flags;        /**< With EAP_TYPE_TLS. */
	uint32_t total_bytes; /**< With EAP_TLS_LENGTH: of all fragments. */
	const uint8_t *data;  /**< After decoding, it points into the frame. */
	size_t length;
};

struct eapol_addresses {
	uint8_t destination[ADDRESS_BYTES];
	uint8_t source[ADDRESS_BYTES];
	uint16_t ethertype;
};

/** Whether a frame with the EAPOL EtherType is EAP, a Start or a Logoff. The rest are MKA's. */
bool eapol_is_for_eap(const uint8_t *frame, size_t length);

/** Reads any bytes safely. */
struct eapol_message eapol_decode(const uint8_t *frame, size_t length);

/** For a message with at most EAPOL_MAX_DATA_BYTES of data. @return The length. */
size_t eapol_encode(const struct eapol_message *message, const struct eapol_addresses *addresses,
		    uint8_t frame[EAPOL_MAX_FRAME_BYTES]);

#endif
