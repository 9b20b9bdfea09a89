#include "src/common/endpoint.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool endpoint_parse(const char *text, struct endpoint *endpoint)
{
	const char *colon = strrchr(text, ':');
	char host[sizeof(struct endpoint_text)];

	if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "0123456789")])
		return false;

	const unsigned long port = strtoul(colon + 1, NULL, 10);
	const bool is_ipv6 = text[0] == '[' && colon[-1] == ']';

	snprintf(host, sizeof(host), "%.*s", (int)(colon - text) - 2 * is_ipv6, text + is_ipv6);
	*endpoint = (struct endpoint){.port = port, .family = is_ipv6 ? AF_INET6 : AF_INET};
	return port <= UINT16_MAX &&
	       inet_pton(endpoint->family, strcasecmp(host, "localhost") == 0 ? "127.0.0.1" : host,
			 endpoint->address) == 1;
}

struct endpoint_text endpoint_address_text(const struct endpoint *endpoint)
{
	struct endpoint_text result = {"none"};

	inet_ntop(endpoint->family, endpoint->address, result.text, sizeof(result.text));
	return result;
}

struct endpoint_text endpoint_text(const struct endpoint *endpoint)
{
	struct endpoint_text result = {"none"};

	if (endpoint->family)
		snprintf(result.text, sizeof(result.text),
			 endpoint->family == AF_INET6 ? "[%.45s]:%u" : "%.45s:%u",
			 endpoint_address_text(endpoint).text, endpoint->port);
	return result;
}

bool endpoint_is_wildcard(const struct endpoint *endpoint)
{
	return memcmp(endpoint->address, &in6addr_any, sizeof(endpoint->address)) == 0;
}
