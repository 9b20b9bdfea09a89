/*
 * getifaddrs() lists every interface of the host, so a call for each port would cost the square of
 * their number. Ports that ask at about the same time share one list, sorted by name.
 */
#include "src/dataplane/port/addresses.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "src/common/clock.h"

enum {
	LEAST_LIFE_MS = 100,
	MOST_LIFE_MS = 2000,
	/* A long list is kept longer, or reading it would slow the opening of many ports. */
	LIFE_PER_READING_TIME = 20,
};

struct entry {
	char interface[IF_NAMESIZE];
	int family;
};

static struct {
	pthread_mutex_t lock;
	struct entry *entries;
	size_t count;
	bool ipv4_on_host;
	uint64_t stale_ms;
} list = {.lock = PTHREAD_MUTEX_INITIALIZER};

static int compare(const void *left, const void *right)
{
	const struct entry *one = left, *other = right;

	return strcmp(one->interface, other->interface) ?: one->family - other->family;
}

static struct entry entry_of(const char *interface, int family)
{
	struct entry entry = {.family = family};

	snprintf(entry.interface, sizeof(entry.interface), "%s", interface);
	return entry;
}

static void read_list(void)
{
	struct ifaddrs *all;
	size_t most = 1;

	list.count = 0;
	list.ipv4_on_host = false;
	if (getifaddrs(&all) != 0)
		return;
	for (const struct ifaddrs *item = all; item; item = item->ifa_next)
		most++;
	free(list.entries);
	list.entries = calloc(most, sizeof(*list.entries));
	for (const struct ifaddrs *item = all; item && list.entries; item = item->ifa_next) {
		int family = item->ifa_addr ? item->ifa_addr->sa_family : AF_UNSPEC;

		if (family == AF_INET || family == AF_INET6)
			list.entries[list.count++] = entry_of(item->ifa_name, family);
		list.ipv4_on_host |= family == AF_INET && !(item->ifa_flags & IFF_LOOPBACK);
	}
	freeifaddrs(all);
	if (list.entries)
		qsort(list.entries, list.count, sizeof(*list.entries), compare);
}

static bool is_listed(const char *interface, int family)
{
	const struct entry wanted = entry_of(interface, family);

	return list.entries && bsearch(&wanted, list.entries, list.count, sizeof(wanted), compare);
}

struct addresses addresses_of(const char *interface)
{
	pthread_mutex_lock(&list.lock);

	const uint64_t asked_ms = clock_ms();

	if (asked_ms >= list.stale_ms) {
		read_list();

		const uint64_t now_ms = clock_ms();
		const uint64_t life_ms =
			LEAST_LIFE_MS + (now_ms - asked_ms) * LIFE_PER_READING_TIME;

		list.stale_ms = now_ms + MIN(life_ms, MOST_LIFE_MS);
	}

	const struct addresses found = {
		.ipv4 = is_listed(interface, AF_INET),
		.ipv6 = is_listed(interface, AF_INET6),
		.ipv4_on_host = list.ipv4_on_host,
	};

	pthread_mutex_unlock(&list.lock);
	return found;
}
