"""A thousand seeded reloads add, change and remove links, while all of them carry traffic."""

import itertools
import os
import random
import time
from dataclasses import dataclass, replace

from lab import numbered, sequence_of, wire_pn
from lab.background import Background
from lab.trunk import (
    agreed_keys,
    assert_carries,
    await_secure,
    branch,
    reload_links,
    set_links,
    static_keys,
    tag,
    undisturbed,
)

SEED = int(os.environ.get("MACSECD_SEED", "1"))
RELOADS = int(os.environ.get("MACSECD_RELOADS", "1000"))
STEADY = branch("static", 1), branch("agreed", 2, agreed_keys)
NAMES, VLANS, KEYS = "pqrstu", range(10, 18), range(8)
NOISE = 0x88B7
STATIC_SCI = "02aa000000"
CARRIERS = [
    {},
    {"rate": "500k", "probe_ms": 100},
    {"probe_ms": 10},
    {"encapsulate": True, "carrier_mtu": 576, "probe_ms": 10},
    {"encapsulate": True, "privacy": "constant", "rate": "1M"},
]


@dataclass(frozen=True)
class Branch:
    vlan: int
    key: int
    agreed: bool = False
    mtu: int = 1500
    port: str = "shared"
    carrier: int = 0

    def table(self, name):
        keys = (agreed_keys if self.agreed else static_keys)(f"key {self.key}")
        if not self.agreed:  # so that the SCI on the wire tells the key
            keys["tx"]["sci"] = f"{STATIC_SCI}{self.key:02x}0001"
        mtu = min(self.mtu, 1500) if self.port == "tap" else self.mtu
        table = branch(name, self.vlan, lambda _: keys, mtu=mtu, **CARRIERS[self.carrier])
        if self.port != "shared":
            table["clear"] |= {self.port: "{}-" + self.port}
        return table


def mutate(rng, branches):
    """Keys and VLANs that one link gives up are free for another in the same reload."""
    name = rng.choice(NAMES)
    old = branches.pop(name, None)
    vlan = rng.choice([v for v in VLANS if v not in {b.vlan for b in branches.values()}])
    key = rng.choice([k for k in KEYS if k not in {b.key for b in branches.values()}])
    changes = [{"vlan": vlan}, {"key": key}, {"agreed": rng.random() < 0.4}]
    changes += [{"mtu": rng.choice([576, 1500, 3000])}]
    changes += [{"port": rng.choice(["shared"] * 4 + ["iface", "tap"])}]
    changes += [{"carrier": rng.randrange(len(CARRIERS))}]
    if not old:
        branches[name] = Branch(vlan, key, rng.random() < 0.3)
    elif rng.random() < 0.75:
        branches[name] = replace(old, **rng.choice(changes))


class Noise(Background):
    """Feeds every VLAN that a changing link may have; keeps what the carrier and B's LAN get."""

    def __init__(self, pair):
        super().__init__()
        self.pair = pair
        self.sources = [pair.host_a, pair.host_b, pair.namespace.wire("a-far")]
        self.nonces, self.delivered, self.readable = [], [], 0

    def _run(self):
        numbers = itertools.count()
        while not self._ending.is_set():
            for vlan, source in itertools.product(VLANS, self.sources):
                source.send(numbered(next(numbers), 80, NOISE, tag(vlan)))
            for frame in self.pair.from_a.drain():
                self.readable += b"MARKER" in frame
                if frame[16:18] == b"\x88\xe5" and frame[24:29].hex() == STATIC_SCI:
                    self.nonces.append((frame[24:32], wire_pn(frame[4:])))
            for frame in self.pair.host_b.drain():
                if frame[16:18] == NOISE.to_bytes(2):
                    self.delivered.append(sequence_of(frame[4:]))
            time.sleep(0.005)


def test_a_thousand_reloads_cost_untouched_links_nothing(pair):
    rng, branches = random.Random(SEED), {}
    pair.namespace.veth("a-iface", "a-far"), pair.namespace.veth("b-iface", "b-far")
    pair.a.daemon["workers"] = sorted(os.sched_getaffinity(0))[:2]
    set_links(pair, *STEADY).start()
    with (
        Noise(pair) as noise,
        undisturbed(pair, "static", 1) as one,
        undisturbed(pair, "agreed", 2, True) as other,
    ):
        for _ in range(RELOADS):
            for _ in range(rng.choice([1, 1, 2, 4])):
                mutate(rng, branches)
            tables = [*STEADY, *(each.table(name) for name, each in branches.items())]
            rng.shuffle(tables)
            reload_links(pair, *tables)

    assert noise.readable == 0
    assert 0 < len(noise.nonces) == len(set(noise.nonces))
    assert 0 < len(noise.delivered) == len(set(noise.delivered))
    time.sleep(0.2)  # for the queues of links with a rate to run empty
    for name, each in branches.items():
        if each.port == "shared":
            await_secure(pair, name)
            assert_carries(pair, each.vlan)
    for gateway in pair.a, pair.b:
        gateway.stop()
        assert "Sanitizer" not in gateway.log
    print(f"untouched: {one.sent + other.sent} frames; changing: {len(noise.delivered)}")
