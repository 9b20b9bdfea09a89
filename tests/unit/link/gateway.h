/* A site without a daemon or threads: its ports are in memory, and the test moves the frames. */
#ifndef MACSECD_TESTS_UNIT_LINK_GATEWAY_H
#define MACSECD_TESTS_UNIT_LINK_GATEWAY_H

#include "src/link/site.h"
#include "tests/unit/dataplane/queue.h"
#include "tests/unit/unit.h"

/* Pieces of a site file. A key is one hex digit, repeated. Each gateway has a "lan" and a "wan". */
#define KEY_OF(d) d d d d d d d d d d d d d d d d d d d d d d d d d d d d d d d d
#define LINK_ON(name, lan, vlan)                                                                   \
	"[[link]]\nname = \"" name "\"\ncipher = \"gcm-aes-128\"\n"                                \
	"clear = { iface = \"" lan "\", vlan = " #vlan " }\n"                                      \
	"secure = { iface = \"wan\", vlan = " #vlan " }\n"
#define LINK(name, vlan) LINK_ON(name, "lan", vlan)
#define SENDS_AS(sci) "[link.tx]\nsci = \"020000000000000" sci "\"\n"
#define TX_SA(an, key) "[[link.tx.sa]]\nan = " #an "\nkey = \"" KEY_OF(key) "\"\n"
#define PEER(sci) "[[link.rx]]\nsci = \"020000000000000" sci "\"\n"
#define RX_SA(an, key) "[[link.rx.sa]]\nan = " #an "\nkey = \"" KEY_OF(key) "\"\n"
#define CAK(key) "[[link.mka.key]]\nckn = \"01\"\ncak = \"" KEY_OF(key) "\"\n"

struct gateway {
	const char *name;
	struct site site;
	struct fault fault;
	size_t queue_count;
	struct queue *queues[8];
};

/** Two that share a cable between their "wan" ports. Each test finds them without links. */
extern struct gateway a, b;

int gateways_set_up(void **unused);
int gateways_tear_down(void **unused);

#define GATEWAY_TEST(name)                                                                         \
	cmocka_unit_test_setup_teardown(name, gateways_set_up, gateways_tear_down)

/** For cmocka_run_group_tests(): EAL, and a scratch folder to work in. */
int gateways_begin(void **unused);
int gateways_end(void **unused);

/** Writes the gateway's site file. @return Its path. */
const char *write_site(const struct gateway *gateway, const char *links);

/** Applies a site file with these links. @return false, with gateway->fault, if it is refused. */
bool try_links(struct gateway *gateway, const char *links);
void use_links(struct gateway *gateway, const char *links);

struct link *link_of(const struct gateway *gateway, const char *name);
struct queue *queue_of(const struct gateway *gateway, const char *interface);

/** Lets both gateways work until no frame moves, as their workers and supervisors would. */
void run_gateways(void);

/** Offers a frame to @p from's "lan". @return Whether it left the other's, on the same VLAN. */
bool crosses(struct gateway *from, unsigned int vlan);

uint64_t inbound_count(const struct link *link, unsigned int verdict);

#endif
