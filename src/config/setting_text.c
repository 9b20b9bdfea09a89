#include "src/config/setting_text.h"

struct short_text vlan_text(const struct attachment_config *side)
{
	struct short_text result = {"none"};

	if (side->vlan_count == 1)
		snprintf(result.text, sizeof(result.text), "%u", side->vlans[0]);
	else if (side->vlan_count == 2)
		snprintf(result.text, sizeof(result.text), "[%u, %u]", side->vlans[0],
			 side->vlans[1]);
	return result;
}

const char *vlan_protocol_text(const struct attachment_config *side)
{
	return side->service_tag ? "802.1ad" : "802.1Q";
}

struct short_text rate_text(uint64_t rate)
{
	struct short_text result = {"none"};
	const char *prefix = "kMG";
	double value = (double)rate / 1000;

	for (; value >= 1000 && prefix[1]; prefix++)
		value /= 1000;
	if (rate)
		snprintf(result.text, sizeof(result.text), "%.12g%c", value, *prefix);
	return result;
}

struct short_text express_text(uint8_t express)
{
	struct short_text result = {"["};
	size_t length = 1;

	for (unsigned int priority = 0; express >> priority; priority++)
		if (express >> priority & 1)
			length += snprintf(result.text + length, sizeof(result.text) - length,
					   "%s%u", length > 1 ? ", " : "", priority);
	result.text[length] = ']';
	return result;
}

struct short_text carrier_mtu_text(const struct carrier_config *carrier)
{
	struct short_text result = {"the default"};

	if (carrier->mtu)
		snprintf(result.text, sizeof(result.text), "%u", carrier->mtu);
	return result;
}

struct short_text peer_address_text(const struct carrier_config *carrier)
{
	return carrier->has_peer_address ? address_text(carrier->peer_address)
					 : (struct short_text){"the default"};
}
