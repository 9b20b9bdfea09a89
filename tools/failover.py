#!/usr/bin/python3 -B
"""Measures how soon two gateways take their clear ports down after a fault, and bring them back.

Run it as root, after tools/build. A time runs from just before the fault is made until the hosts'
own interfaces have lost their carrier, so it includes the kernel's work.
"""

import argparse
import contextlib
import ctypes
import fcntl
import random
import signal
import socket
import statistics
import struct
import subprocess
import sys
import time
from collections.abc import Callable, Sequence

import testbed
from testbed import BUILD, SECURE_MTU, Failure, Gateway, Namespace, Testbed

_SIOCETHTOOL, _ETHTOOL_GLINK = 0x8946, 0x0A

Step = Callable[[], object]


class Shell:
    """An `ip` that is already running, so that starting it is not timed."""

    def __init__(self, namespace: Namespace, stack: contextlib.ExitStack) -> None:
        command = [*namespace.prefix, "ip", "-batch", "-"]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0)
        self._process = stack.enter_context(process)

    def ip(self, *lines: str) -> None:
        assert self._process.stdin
        self._process.stdin.write("".join(f"{line}\n" for line in lines).encode())


class Host:
    def __init__(self, namespace: Namespace, stack: contextlib.ExitStack) -> None:
        self._socket = stack.enter_context(namespace.socket(socket.AF_INET, socket.SOCK_DGRAM))

    def has_carrier(self) -> bool:
        value = (ctypes.c_uint32 * 2)(_ETHTOOL_GLINK, 0)
        fcntl.ioctl(
            self._socket, _SIOCETHTOOL, struct.pack("16sP16x", b"eth0", ctypes.addressof(value))
        )
        return bool(value[1])


def time_until(step: Step, hosts: Sequence[Host], carrier: bool) -> float:
    """Milliseconds from the step until every host has a carrier, or none has."""
    start = time.monotonic()
    step()
    while any(host.has_carrier() != carrier for host in hosts):
        if time.monotonic() > start + 30:
            raise Failure(f"a clear port did not go {'up' if carrier else 'down'}")
        time.sleep(0.0003)
    return 1000 * (time.monotonic() - start)


def insert_switch(bed: Testbed, stack: contextlib.ExitStack) -> Shell:
    """Puts a bridge between the gateways, in which a cut can be made without losing the carrier.

    It learns no address, so a port that is told not to flood sends no unicast frame.
    """
    switch = Namespace(stack)
    bed.a.namespace.run("ip", "link", "delete", "wan0")
    # The mask lets MKA's group address through, which a bridge would otherwise keep to itself.
    switch.run("ip", "link", "add", "switch", "up", "type", "bridge", "group_fwd_mask", "8")
    for gateway in bed.a, bed.b:
        port = f"to-{gateway.name}"
        gateway.namespace.cable("wan0", switch, port, SECURE_MTU)
        switch.run("ip", "link", "set", port, "master", "switch")
        switch.run("ip", "link", "set", port, "type", "bridge_slave", "learning", "off")
    return Shell(switch, stack)


def end(gateway: Gateway, number: signal.Signals) -> None:
    assert gateway.process
    gateway.process.send_signal(number)


def measure_faults(bed: Testbed, switch: Shell, rounds: int, stack: contextlib.ExitStack) -> None:
    a, b = Host(bed.host_a, stack), Host(bed.host_b, stack)
    far_lan = Shell(bed.host_b, stack)

    def flood(ends: str, state: str) -> Step:
        return lambda: switch.ip(
            *(f"link set to-{e} type bridge_slave flood {state}" for e in ends)
        )

    def set_far_lan(state: str) -> Step:
        return lambda: far_lan.ip(f"link set eth0 {state}")

    faults: dict[str, tuple[Step, Step, list[Host]]] = {
        "A silent cut": (flood("ab", "off"), flood("ab", "on"), [a, b]),
        "A cut in one direction": (flood("b", "off"), flood("b", "on"), [a, b]),
        "The far LAN port is lost": (set_far_lan("down"), set_far_lan("up"), [a]),
        "A gateway is killed": (lambda: end(bed.b, signal.SIGKILL), bed.b.restart, [a, b]),
        "A gateway stops cleanly": (lambda: end(bed.b, signal.SIGTERM), bed.b.restart, [a, b]),
    }
    print("| Fault | Down: median, ms | 95th percentile | Worst | Up again: median, ms |")
    print("| --- | --: | --: | --: | --: |")
    for name, (fault, repair, hosts) in faults.items():
        downs, ups = [], []
        for _ in range(rounds):
            time.sleep(0.2 + random.random() / 10)
            downs.append(time_until(fault, hosts, carrier=False))
            time.sleep(0.2)
            ups.append(time_until(repair, [a, b], carrier=True))
        figures = (
            statistics.median(downs),
            sorted(downs)[(95 * rounds - 1) // 100],
            max(downs),
            statistics.median(ups),
        )
        print(f"| {name} | " + " | ".join(f"{figure:.1f}" for figure in figures) + " |", flush=True)


def count_false_alarms(bed: Testbed, seconds: int) -> None:
    """Floods the link both ways with short datagrams, and agrees a new key every second."""
    for gateway in bed.a, bed.b:
        testbed.run(BUILD / "macsecctl", "-s", gateway.control, "clear", "wan")
    bed.start_iperf3_server()
    flood = ("--udp", "--bitrate", "0", "--length", "18", "--bidir", "--time", str(seconds))
    bed.host_a.start("iperf3", "--client", testbed.ADDRESS_B, *flood, log=bed.folder / "flood.log")
    for _ in range(seconds):
        time.sleep(1)
        testbed.run(BUILD / "macsecctl", "-s", bed.a.control, "rekey", "wan")

    links = bed.a.link(), bed.b.link()
    alarms = sum(link["probes"]["counters"]["continuity_losses"] for link in links)
    forwarded, dropped = (
        sum(link["totals"]["out"][what] for link in links) for what in ("forwarded", "dropped")
    )
    print(
        f"\nA flood of {seconds} s with as many rekeys: {forwarded} frames forwarded, "
        f"{dropped} dropped, {alarms} false alarms."
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--probe-ms", type=int, choices=[10, 100, 1000], default=10)
    parser.add_argument("--rounds", type=int, default=40, help="of each fault (default 40)")
    parser.add_argument("--seconds", type=int, default=60, help="of the flood (default 60)")
    options = parser.parse_args()
    if options.rounds < 1 or options.seconds < 1:
        parser.error("--rounds and --seconds are 1 or more")
    try:
        with testbed.open_testbed() as bed, contextlib.ExitStack() as stack:
            switch = insert_switch(bed, stack)
            bed.start(mka=True, link={"probe_ms": options.probe_ms, "link_loss_forwarding": True})
            measure_faults(bed, switch, options.rounds, stack)
            count_false_alarms(bed, options.seconds)
    except Failure as failure:
        print(f"failover: {failure}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
