#include "src/dataplane/port/pcap_symptoms.h"

#include <linux/if_ether.h>

#include "src/common/array.h"
#include "src/common/bytes.h"
#include "src/common/ethernet.h"
#include "src/dataplane/port/gso.h"
#include "src/dataplane/port/pcap_advice.h"

/* A host captures its own frames before its NIC cuts them to size and fills in checksums. */
unsigned int pcap_symptoms_of_clear(const struct pcap_record *record, uint32_t longest_frame)
{
	struct inet_headers headers;

	if (record->length > longest_frame &&
	    inet_find_headers(record->frame, record->length, &headers))
		return PCAP_SUPER_FRAME;
	return gso_looks_unfinished(record->frame, record->length) ? PCAP_UNFINISHED_CHECKSUM : 0;
}

static bool is_macsec(const struct pcap_record *record)
{
	for (uint32_t at = ADDRESSES_BYTES; at + 2 <= record->length; at += VLAN_TAG_BYTES) {
		const uint16_t type = load_be16(record->frame + at);

		if (type != ETH_P_8021Q && type != ETH_P_8021AD)
			return type == ETH_P_MACSEC;
	}
	return false;
}

/* Captures that were merged or mirrored repeat or reorder frames, which replay protection drops. */
unsigned int pcap_symptoms_of_secure(const struct pcap_record *record, struct pcap_history *history)
{
	if (!is_macsec(record))
		return 0;

	const uint64_t icv = load_be64(record->frame + record->length - sizeof(icv));
	uint64_t *seen = &history->icvs[icv % ARRAY_SIZE(history->icvs)];
	unsigned int findings = 0;

	/* Zeros are no ICV, but the padding of a short frame. */
	if (icv != 0 && icv == *seen)
		findings = PCAP_DUPLICATE;
	else if (record->time_ns < history->last_time_ns)
		findings = PCAP_TIME_DISORDER;
	*seen = icv;
	history->last_time_ns = record->time_ns;
	return findings;
}
