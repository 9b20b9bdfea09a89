#include "src/common/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include <sodium.h>

struct short_text address_text(const uint8_t address[6])
{
	struct short_text result;

	snprintf(result.text, sizeof(result.text), "%02x:%02x:%02x:%02x:%02x:%02x", address[0],
		 address[1], address[2], address[3], address[4], address[5]);
	return result;
}

struct short_text sci_text(uint64_t sci)
{
	struct short_text result;

	snprintf(result.text, sizeof(result.text), "%02x:%02x:%02x:%02x:%02x:%02x/%u",
		 (uint8_t)(sci >> 56), (uint8_t)(sci >> 48), (uint8_t)(sci >> 40),
		 (uint8_t)(sci >> 32), (uint8_t)(sci >> 24), (uint8_t)(sci >> 16), (uint16_t)sci);
	return result;
}

struct short_text next_pn_text(uint64_t last_pn)
{
	struct short_text result = {"18446744073709551616"};

	if (last_pn != UINT64_MAX)
		snprintf(result.text, sizeof(result.text), "%" PRIu64, last_pn + 1);
	return result;
}

struct hex_text hex_text(const uint8_t *bytes, size_t count)
{
	struct hex_text hex;

	sodium_bin2hex(hex.text, sizeof(hex.text), bytes, count);
	return hex;
}

struct short_text time_text(int64_t unix_time)
{
	struct short_text result = {"an unknown time"};
	struct tm parts;

	if (gmtime_r(&(time_t){unix_time}, &parts))
		strftime(result.text, sizeof(result.text), "%FT%TZ", &parts);
	return result;
}
