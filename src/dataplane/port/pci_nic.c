#include "src/dataplane/port/pci_nic.h"

#include <rte_dev.h>
#include <rte_errno.h>

#include "src/common/log.h"
#include "src/dataplane/port/pci.h"

#define TRUST_ADVICE "ip link set PARENT vf N trust on spoofchk off"

struct device_ports {
	struct rte_device *device;
	unsigned int count;
	uint16_t ids[RTE_MAX_ETHPORTS]; /* In the order in which the driver made them. */
};

/* Some releases of DPDK name a device as the allow-list spelt it, perhaps in the site's eal. */
static bool is_same_address(const char *one, const char *other)
{
	struct pci_name a, b;

	return pci_name(one, &a) && pci_name(other, &b) && strcmp(a.text, b.text) == 0;
}

/* By device, since mlx4, mana, cxgbe and bonded mlx5 do not name their ports by its address. */
static struct device_ports list_ports(const char *address)
{
	struct device_ports ports = {0};
	struct rte_eth_dev_info info;
	uint16_t id;

	RTE_ETH_FOREACH_DEV(id)
	{
		if (rte_eth_dev_info_get(id, &info) != 0 ||
		    !is_same_address(rte_dev_name(info.device), address))
			continue;
		ports.device = info.device;
		ports.ids[ports.count++] = id;
	}
	return ports;
}

/* It never guesses: a port that took another's place would leak plaintext. */
static bool choose_port(struct ethdev_port *ethdev, const struct device_ports *ports,
			struct fault *fault)
{
	const struct port_config *config = &ethdev->config;

	if (ports->count == 0)
		return fault_set(
			fault,
			"%s: DPDK has no such Ethernet port; check that its driver is "
			"installed (librte-net-*) and takes any arguments that you gave, "
			"that an Intel E810 has /lib/firmware/intel/ice/ddp/ice.pkg, and for "
			"vfio-pci that the IOMMU is on and that this user may open /dev/vfio",
			config->name);
	if (config->device_port >= ports->count)
		return fault_set(
			fault,
			"%s: the device's last port is %u, counting from 0; lower device_port",
			config->name, ports->count - 1);
	ethdev->id = ports->ids[config->device_port];
	/* Among several, one that bears the device's own name is what the address alone means. */
	return config->has_device_port || ports->count == 1 ||
	       rte_eth_dev_get_port_by_name(rte_dev_name(ports->device), &ethdev->id) == 0 ||
	       fault_set(fault,
			 "%s: the device has %u ports; say which with device_port, from 0 to %u",
			 config->name, ports->count, ports->count - 1);
}

struct rte_device *nic_find(struct ethdev_port *ethdev, struct fault *fault)
{
	const struct device_ports ports = list_ports(ethdev->config.device);

	return choose_port(ethdev, &ports, fault) ? ports.device : NULL;
}

/* ena, and mlx5 before DPDK 22.11.6, ignore the MTU in the configuration. */
static void set_mtu(const struct ethdev_port *ethdev)
{
	const int result = rte_eth_dev_set_mtu(ethdev->id, ethdev->device_mtu);

	if (result != 0 && result != -ENOTSUP)
		log_warning("%s refuses MTU %u (%s), so long frames may be lost; lower the link's "
			    "mtu, or raise that of a virtual function's parent",
			    ethdev->port.name, ethdev->device_mtu, rte_strerror(-result));
}

/* Inside a virtual machine, only the driver's name tells: net_iavf, net_ixgbe_vf and the like. */
static bool is_virtual_function(const struct ethdev_port *ethdev)
{
	struct rte_eth_dev_info info;
	struct pci_name name;

	return (rte_eth_dev_info_get(ethdev->id, &info) == 0 && strstr(info.driver_name, "vf")) ||
	       (pci_name(ethdev->config.device, &name) && pci_has_parent(&name));
}

static void accept_every_address(const struct ethdev_port *ethdev)
{
	const char *name = ethdev->port.name;
	const int unicast = rte_eth_promiscuous_enable(ethdev->id);
	/* On iavf, promiscuous mode leaves out multicast, and so key agreement. */
	const int multicast = rte_eth_allmulticast_enable(ethdev->id);

	if (unicast != 0)
		log_warning("%s refuses promiscuous mode, so frames for other stations are lost; "
			    "trust a virtual function with: " TRUST_ADVICE,
			    name);
	else if (multicast != 0 && multicast != -ENOTSUP)
		log_warning("%s refuses all-multicast mode, so key agreement may not start; trust "
			    "a virtual function with: " TRUST_ADVICE,
			    name);
	else if (is_virtual_function(ethdev)) /* Linux's i40e and ice say yes, and do nothing. */
		log_info(
			"%s is a virtual function, which gets other stations' frames only if it is "
			"trusted; if it is not yet, run: " TRUST_ADVICE,
			name);
}

/*
 * Nothing authenticates a PAUSE frame, and one would stall every link of the port. igb and igc turn
 * flow control on each time they start, and report it as off until the link is up.
 */
static void turn_flow_control_off(const struct ethdev_port *ethdev)
{
	struct rte_eth_fc_conf settings;

	if (rte_eth_dev_flow_ctrl_get(ethdev->id, &settings) != 0)
		return;

	const bool was_on = settings.mode != RTE_ETH_FC_NONE;

	settings.mode = RTE_ETH_FC_NONE;
	if (rte_eth_dev_flow_ctrl_set(ethdev->id, &settings) != 0 && was_on)
		log_warning("%s keeps flow control on, so PAUSE frames can stall it; turn flow "
			    "control off at its neighbour",
			    ethdev->port.name);
}

bool nic_start(struct ethdev_port *ethdev, struct fault *fault)
{
	if (!ethdev_configure(ethdev, fault))
		return false;
	set_mtu(ethdev);
	if (!ethdev_start(ethdev, fault))
		return false;
	accept_every_address(ethdev);
	turn_flow_control_off(ethdev);
	return true;
}
