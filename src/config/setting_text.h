/* Settings as a site file spells them, for the messages that compare two files. */
#ifndef MACSECD_CONFIG_SETTING_TEXT_H
#define MACSECD_CONFIG_SETTING_TEXT_H

#include "src/common/text.h"
#include "src/config/config.h"

/** As "100", "[300, 100]" or "none". */
struct short_text vlan_text(const struct attachment_config *side);

const char *vlan_protocol_text(const struct attachment_config *side);

/** As "100M", or "none" for 0. */
struct short_text rate_text(uint64_t rate);

/** As "[4, 5, 6, 7]". */
struct short_text express_text(uint8_t express);

/** These two give "the default" for a key that the file leaves out. */
struct short_text carrier_mtu_text(const struct carrier_config *carrier);
struct short_text peer_address_text(const struct carrier_config *carrier);

#endif
