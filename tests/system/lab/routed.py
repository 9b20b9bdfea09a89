"""A hub and a branch that have only IP between them, each in a namespace of its own:

host_hub === lan [hub] wan === to-hub [router] to-branch === wan [branch] lan === host_branch
"""

import select
import socket
import struct

from .frames import numbered
from .gateway import Gateway, wait_until
from .site import link, mirror

PORT = 4789
NETWORKS = {  # The hub's side, and the branch's.
    4: ("198.51.100.{}", "10.0.0.{}", "/24"),
    6: ("2001:db8:1::{}", "fd00::{}", "/64 nodad"),
}


def vxlan(frame, vni=1):
    return struct.pack("!II", 0x08 << 24, vni << 8) + frame


def endpoint(address, port=PORT):
    return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"


class Station:
    """A UDP socket on the router, which stands for a peer or a stranger."""

    def __init__(self, net, port=0):
        with net.router.entered():
            family = socket.AF_INET if net.version == 4 else socket.AF_INET6
            self.socket = socket.socket(family, socket.SOCK_DGRAM)
        self.socket.bind((net.outside.format(2), port))
        self.hub = net.hub_address, PORT
        self.endpoint = endpoint(*self.socket.getsockname()[:2])

    def send(self, *datagrams):
        for datagram in datagrams:
            self.socket.sendto(datagram, self.hub)

    def drain(self):
        datagrams = []
        while select.select([self.socket], [], [], 0)[0]:
            datagrams.append(self.socket.recv(65536))
        return datagrams

    def receive(self, count=1):
        self.socket.settimeout(20)
        return [self.socket.recv(65536) for _ in range(count)]


class Routed:
    def __init__(self, folder, new_namespace, cleanup, version=4):
        self.version, self._cleanup, self._zone = version, cleanup, 0
        self.outside, inside, _ = NETWORKS[version]
        self.hub_address, self.any = self.outside.format(1), "0.0.0.0" if version == 4 else "::"
        self.router = new_namespace()
        self.router.run("sysctl", "net.ipv4.ip_forward=1", "net.ipv6.conf.all.forwarding=1")
        self.hub, self.host_hub = self._add_site(folder / "hub", new_namespace(), self.outside)
        self.branch, self.host_branch = self._add_site(folder / "branch", new_namespace(), inside)
        self.configure(link())

    def _add_site(self, folder, site, network):
        far, prefix = f"to-{folder.name}", NETWORKS[self.version][2]
        site.veth("host", "lan", mtu=9000)
        site.ip(f"link add wan up type veth peer name {far} netns {self.router.name}")
        for namespace, device, number in (self.router, far, 2), (site, "wan", 1):
            namespace.run("sysctl", f"net.ipv6.conf.{device}.disable_ipv6={int(self.version == 4)}")
            namespace.ip(
                f"link set {device} up",
                f"address add {network.format(number)}{prefix} dev {device}",
            )
        site.ip(f"route add default via {network.format(2)}")
        gateway = Gateway(folder, {}, site)
        self._cleanup.callback(gateway.kill)
        return gateway, site.wire("host")

    def configure(self, hub, branch=None):
        """The branch calls the hub. It gets the mirror image of its link, unless it has its own."""
        listens = {"udp": endpoint(self.any)}
        calls = listens | {"remote": endpoint(self.hub_address)}
        for gateway, table, secure in (
            (self.hub, hub, listens),
            (self.branch, branch or mirror(hub), calls),
        ):
            clear = {"iface": "lan"} | table.get("clear", {})
            gateway.links = [table | {"clear": clear, "secure": secure | table.get("secure", {})}]
        return self

    def start(self):
        self.hub.start(), self.branch.start()
        wait_until(lambda: self.hub.status()["secure"] and self.branch.status()["secure"])
        return self

    def station(self, port=0):
        station = Station(self, port)
        self._cleanup.enter_context(station.socket)
        return station

    def translate(self, ports):
        """Puts the branch behind a NAT that picks among these ports, and forgets all mappings."""
        self._zone += 1
        self.router.run(
            "nft",
            f"""flush ruleset
            table ip nat {{
                chain early {{
                    type filter hook prerouting priority raw;
                    ct zone set {self._zone};
                }}
                chain out {{
                    type nat hook postrouting priority srcnat;
                    oifname "to-hub" meta l4proto udp masquerade to :{ports} fully-random;
                }}
            }}""",
        )

    def carry(self, *lengths):
        """Frames cross from the hub's LAN to the branch's, and back."""
        frames = [numbered(i, length) for length in lengths for i in range(20)]
        for source, sink in (self.host_hub, self.host_branch), (self.host_branch, self.host_hub):
            source.send(*frames)
            assert sink.receive(len(frames)) == frames
