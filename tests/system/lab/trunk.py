"""Several links between a Pair's gateways, which share its ports by VLAN."""

import contextlib
import struct
import time

from .frames import numbered
from .gateway import wait_until
from .mka import cak, mka_link
from .site import link, mirror
from .traffic import Traffic


def tag(vlan):
    return struct.pack("!HH", 0x8100, vlan)


class Vlan:
    """One VLAN of a wire. Frames go in and come out without their tag."""

    def __init__(self, wire, vlan):
        self.wire, self.tag = wire, tag(vlan)

    def send(self, *frames):
        self.wire.send(*(frame[:12] + self.tag + frame[12:] for frame in frames))

    def _own(self, frames):
        return [frame[:12] + frame[16:] for frame in frames if frame[12:16] == self.tag]

    def drain(self):
        return self._own(self.wire.drain())

    def receive(self, count=1, seconds=20):
        frames, deadline = [], time.monotonic() + seconds
        while len(frames) < count:
            frames += self._own(self.wire.receive(1, deadline - time.monotonic()))
        return frames


def static_keys(label):
    """The `tx` and `rx` of A's end. They differ by label, whichever link has them."""
    table = link(name=label)
    return {"tx": table["tx"], "rx": table["rx"]}


def agreed_keys(label):
    return {"mka": mka_link(mka={"key": [cak(label)]})["mka"]}


def branch(name, vlan, keys=static_keys, **settings):
    """A's end of a link on this VLAN of both its ports."""
    sides = {"clear": {"vlan": vlan}, "secure": {"vlan": vlan}}
    return {"name": name, "cipher": "gcm-aes-128"} | sides | keys(name) | settings


def _with_ports(table, end):
    """In the name of a port, {} stands for the end: a or b."""
    for side, default in ("clear", "{}-lan"), ("secure", "{}-wan"):
        port = table[side]
        if not port.keys() & {"iface", "tap", "memif"}:
            port = {"iface": default} | port
        table[side] = {k: v.format(end) if isinstance(v, str) else v for k, v in port.items()}
    return table


def set_links(pair, *tables):
    """Gives A these links, and B their other ends."""
    pair.a.links = [_with_ports(dict(table), "a") for table in tables]
    pair.b.links = [_with_ports(mirror(table), "b") for table in tables]
    return pair


def reload_links(pair, *tables):
    set_links(pair, *tables)
    pair.b.reload()
    return pair.a.reload()


def status_of(gateway, name):
    return next(each for each in gateway.show()["links"] if each["name"] == name)


def await_secure(pair, name):
    for gateway in pair.a, pair.b:
        wait_until(lambda g=gateway: status_of(g, name)["secure"], what=f"{name} being up")


@contextlib.contextmanager
def hosts(pair, vlan):
    """The hosts behind A and B on one VLAN, with sockets of their own."""
    wires = [pair.namespace.wire(name) for name in ("a-host", "b-host")]
    with wires[0].socket, wires[1].socket:
        yield [Vlan(wire, vlan) for wire in wires]


def assert_carries(pair, vlan, length=60):
    """Frames cross both ways on a clear VLAN."""
    with hosts(pair, vlan) as (behind_a, behind_b):
        frames = [numbered(i, length) for i in range(20)]
        for source, sink in (behind_a, behind_b), (behind_b, behind_a):
            source.send(*frames)
            assert sink.receive(len(frames)) == frames


@contextlib.contextmanager
def undisturbed(pair, name, vlan, backwards=False):
    """A link carries traffic throughout, and neither loses a frame nor agrees another key."""

    def keys_installed():
        agreements = [status_of(gateway, name).get("mka") for gateway in (pair.a, pair.b)]
        counters = [each["counters"] for each in agreements if each]
        return [each["saks_generated"] + each["saks_accepted"] for each in counters]

    await_secure(pair, name)
    before = keys_installed()
    with hosts(pair, vlan) as ends, Traffic(*ends[:: -1 if backwards else 1], 8) as traffic:
        yield traffic
    assert traffic.arrived > 0 and keys_installed() == before
