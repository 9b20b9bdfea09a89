"""Carriers that can be put between a Pair's gateways, before they start."""

from .gateway import wait_until
from .mka import Carrier


class Switch:
    """The kernel's bridge, which keeps time however busy the test is, and can be cut silently."""

    def __init__(self, pair):
        self.namespace = pair.namespace
        self.namespace.ip(
            "link delete a-wan", "link add switch up type bridge group_fwd_mask 8 mcast_snooping 0"
        )
        for end in "ab":
            self.namespace.veth(f"{end}-wan", f"{end}-switch", mtu=1540)
            self.namespace.ip(
                f"link set {end}-switch master switch",
                f"link set {end}-switch type bridge_slave learning off",
            )
        pair.from_a, pair.from_b = self.namespace.wire("a-switch"), self.namespace.wire("b-switch")

    def _flood(self, ends, state):
        floods = f"flood {state} mcast_flood {state} bcast_flood {state}"
        self.namespace.ip(*(f"link set {end}-switch type bridge_slave {floods}" for end in ends))

    def cut(self, towards="ab"):
        self._flood(towards, "off")

    def repair(self):
        self._flood("ab", "on")


def through_hub(pair, cleanup):
    """A Carrier, whose `passes` decides on each frame."""
    pair.namespace.ip("link delete a-wan")
    return cleanup.enter_context(Carrier(pair.namespace, "ab"))


def await_links(pair, up=True):
    wait_until(
        lambda: pair.a.status()["secure"] == pair.b.status()["secure"] == up,
        what=f"both links being {'up' if up else 'down'}",
    )


def await_diagnosis(gateway, code, seconds=20):
    def found():
        return [each for each in gateway.status()["diagnoses"] if each["code"] == code]

    return wait_until(found, seconds, f"the diagnosis {code}")[0]
