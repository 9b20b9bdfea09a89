/* The kernel's interface behind a port: its state, and settings of it that would do harm. */
#ifndef MACSECD_DATAPLANE_PORT_NETDEV_H
#define MACSECD_DATAPLANE_PORT_NETDEV_H

#include <net/if.h>
#include <stdint.h>

#include "src/common/fault.h"

struct netdev_state {
	int index; /**< 0 if no interface has the name. */
	bool ethernet;
	bool up;
	bool carrier;
	bool answers_arp;
	bool has_master;
	uint32_t mtu;
	uint8_t address[6];
};

/** Followed by name, since an interface that is made again gets another index. */
struct netdev {
	char name[IF_NAMESIZE];
	struct netdev_state state;
	bool secure;
	bool held_down;
	unsigned int hazards_logged;
	uint64_t next_audit_ms;
};

/** Finds the Ethernet interface @p name. */
bool netdev_find(struct netdev *netdev, const char *name, bool secure, struct fault *fault);

/** Likewise, and brings it up. */
bool netdev_open(struct netdev *netdev, const char *name, bool secure, struct fault *fault);

/** Updates netdev->state, which stays as it was if the kernel does not answer. */
void netdev_refresh(struct netdev *netdev);

/** Logs each setting that leaks or breaks traffic once, with its fix. Cheap to call often. */
void netdev_audit(struct netdev *netdev, const char *port_name);

/** The number of queues that the interface receives on. */
unsigned int netdev_receive_queues(const struct netdev *netdev);

/** Holds the interface down, or lets it up again. */
bool netdev_set_link(struct netdev *netdev, bool up);

/** Takes down an interface that is not open. @return false with errno set. */
bool netdev_take_down(const char *name);

/** From now on, an interface that is held down stays so when it closes. For the daemon's end. */
void netdev_leave_down(void);

/** Lets the interface up if it is held down. */
void netdev_close(struct netdev *netdev);

#endif
