"""The gateways and their links. Each branch has two, so that one can be left alone."""

import os
import struct
from dataclasses import dataclass, field

from lab import key_for, sa
from lab.faults import preload

HUB, BRANCHES = "hub", ("north", "east", "south", "west")
ROUTED = "south", "west"
LOOPBACK, HUB_PORT = "127.0.0.1", 4789
WINDOW = 16
PACKED = {"encapsulate": True}


@dataclass(eq=False)
class Link:
    name: str
    number: int  # its VLAN on the LANs, and its VLAN or VNI on the carrier
    branch: str
    keys: str
    cipher: str
    settings: dict = field(default_factory=dict)
    longest: int = 1514  # of the LANs' frames, without their tag
    generation: int = 0  # of its static keys, or of its CAK

    @property
    def ends(self):
        return HUB, self.branch

    def far(self, end):
        return self.branch if end == HUB else HUB

    def sci(self, end):
        return f"02000000{self.number:02x}{self.ends.index(end):02x}0001"

    def sa(self, sender):
        label, ssci = (self.name, sender, self.generation), 1 + self.ends.index(sender)
        return sa(label, self.cipher, self.generation % 4, ssci)

    def cak(self):
        secret = key_for((self.name, self.generation), "gcm-aes-256")
        return {"ckn": f"{self.number:02x}{self.generation:08x}", "cak": secret}


def all_links():
    narrow = PACKED | {"carrier_mtu": 576, "rate": "20M", "probe_ms": 100, "mtu": 3000}
    padded = PACKED | {"privacy": "pad", "probe_ms": 1000, "link_loss_forwarding": True}
    shaped = PACKED | {"rate": "20M", "probe_ms": 100}
    constant = PACKED | {"privacy": "constant", "rate": "2M"}
    return [
        Link("plain", 11, "north", "static", "gcm-aes-xpn-256"),
        Link("narrow", 12, "north", "static", "gcm-siv-aes-256", narrow, longest=3014),
        Link("agreed", 13, "east", "cak", "gcm-aes-128", {"probe_ms": 100}),
        Link("padded", 14, "east", "certificates", "gcm-aes-xpn-128", padded),
        Link("shaped", 15, "south", "cak", "ocb-aes-128", shaped),
        Link("routed", 16, "south", "static", "aegis-128l", {"mtu": 1400}, longest=1414),
        Link("certified", 17, "west", "certificates", "gcm-aes-xpn-256", shaped),
        Link("constant", 18, "west", "cak", "chacha20-poly1305", constant, longest=128),
    ]


def relay_port(branch):
    """Where a routed branch calls the carrier, which passes its datagrams on to the hub."""
    return 5000 + BRANCHES.index(branch)


def _secure_port(link, end):
    if link.branch not in ROUTED:
        return {"iface": f"{end}-wan", "vlan": link.number}
    if end == HUB:
        return {"udp": f"{LOOPBACK}:{HUB_PORT}", "vni": link.number}
    remote = f"{LOOPBACK}:{relay_port(end)}"
    return {"udp": f"{LOOPBACK}:0", "vni": link.number, "remote": remote}


class Sites:
    def __init__(self, namespace, new_gateway, authority, shim):
        self.links, self.authority = all_links(), authority
        self.gateways = {name: new_gateway(name, [], namespace) for name in (HUB, *BRANCHES)}
        self.gateways[HUB].daemon["workers"] = sorted(os.sched_getaffinity(0))[:2]
        for name, gateway in self.gateways.items():
            namespace.veth(f"{name}-host", f"{name}-lan", mtu=3100)
            if name not in ROUTED:
                namespace.veth(f"{name}-wan", f"{name}-far", mtu=1540)
            preload(gateway, shim)
            gateway.env["HEAP_METER"] = str(gateway.folder / "heap")
            gateway.links = [self._end_of(link, name) for link in self.links_at(name)]

    def _end_of(self, link, end):
        table = {
            "name": link.name,
            "clear": {"iface": f"{end}-lan", "vlan": link.number},
            "secure": _secure_port(link, end),
            "cipher": link.cipher,
            "window": WINDOW,
            "tx": {"sci": link.sci(end)},
        } | link.settings
        peer = link.far(end)
        if link.keys == "static":
            table["tx"]["sa"] = [link.sa(end)]
            table["rx"] = [{"sci": link.sci(peer), "sa": [link.sa(peer)]}]
        elif link.keys == "cak":
            table["mka"] = {"key": [link.cak()]}
        else:
            trust = {"ca": self.authority.path, "peer_name": f"{peer}.example"}
            table["mka"] = {"tls": self.new_identity(end) | trust}
        return table

    def new_identity(self, end):
        return self.authority.issue(f"{end}.example").settings

    def links_at(self, end):
        return [link for link in self.links if end in link.ends]

    def table(self, link, end):
        return next(each for each in self.gateways[end].links if each["name"] == link.name)

    def memory_kib(self, end):
        """Resident memory, or under ASan what heap_meter.c counts."""
        meter = self.gateways[end].folder / "heap"
        if meter.exists():
            return struct.unpack("l", meter.read_bytes())[0] // 1024
        return self.gateways[end].resident_kib()

    def statuses(self):
        """By the link's name and the end."""
        return {
            (status["name"], end): status
            for end, gateway in self.gateways.items()
            for status in gateway.show()["links"]
        }
