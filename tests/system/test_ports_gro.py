"""A port with gro merges TCP segments, and only those that Linux cuts back to the same bytes."""

import random
import signal
from pathlib import Path

import pytest
from lab import numbered, wait_until
from lab.ports import port_of, wait_for_log
from scapy.layers.inet import IP, TCP, IPOption_NOP
from scapy.layers.inet6 import IPv6, IPv6ExtHdrDestOpt
from scapy.layers.l2 import Dot1AD, Dot1Q, Ether
from test_ports_offloads import GSO_TCPV4, hints, sender, unfinished, until_marker

ADDRESSES = {"src": "02:00:00:00:00:01", "dst": "02:00:00:00:00:02"}
PAYLOAD = 500


def run_of(version=4, tags=(), count=6, size=PAYLOAD):
    """Segments as a sender's NIC cuts them. The sequence number and IPv4's id both wrap."""
    noise, segments = random.Random(1).randbytes, []
    for i in range(count):
        frame = Ether(**ADDRESSES)
        for tag in tags:
            frame /= tag
        if version == 4:
            frame /= IP(src="192.0.2.1", dst="192.0.2.2", id=(0xFFFE + i) % 2**16, flags="DF")
        else:
            frame /= IPv6(src="2001:db8::1", dst="2001:db8::2")
        sequence = (i * size - 700) % 2**32
        options = [("Timestamp", (7, 9))]
        segments.append(frame / TCP(seq=sequence, ack=5, flags="A", options=options) / noise(size))
    return segments


def changed(version, layer, places, /, **fields):
    segments = run_of(version)
    for place in places:
        for name, value in fields.items():
            setattr(segments[place][layer], name, value)
    return segments


def with_zero_checksum(written_as):
    segments = run_of()
    segments[2].load = segments[2].load[:-2] + bytes(2)
    segments[2].load = segments[2].load[:-2] + bytes(segments[2])[50:52]
    assert bytes(segments[2])[50:52] == bytes(2)
    segments[2][TCP].chksum = written_as
    return segments


def mergeable():
    tags = [Dot1AD(vlan=9), Dot1Q(vlan=7, prio=5)]
    yield from (run_of(4), run_of(6), run_of(4, tags[1:]), run_of(6, tags))
    yield changed(4, TCP, [5], flags="PA")
    yield changed(6, "Raw", [5], load=b"x" * 21)
    yield changed(4, TCP, range(6), flags="AE")


def awkward():
    """Each has something that merging, and cutting again, could change."""
    for places in [0], [2], range(6):
        for flags in "PA", "FA", "SA", "RA", "UA", "AC", "AE", "AN", "":
            yield changed(4, TCP, places, flags=flags)
        for fields in {"chksum": 1}, {"window": 9}, {"seq": 3}, {"ack": 6}, {"urgptr": 1}:
            yield changed(6, TCP, places, **fields)
        for fields in {"chksum": 1}, {"id": 0}, {"tos": 3}, {"flags": "MF"}, {"len": 540}:
            yield changed(4, IP, places, **fields)
        for fields in {"fl": 5}, {"hlim": 3}, {"plen": 500}, {"version": 4}:
            yield changed(6, IPv6, places, **fields)
        yield changed(4, IP, places, options=4 * [IPOption_NOP()])
        yield changed(4, "Raw", places, load=b"x" * (PAYLOAD + 1))
        yield changed(4, Ether, places, dst="02:00:00:00:00:03")
    yield from (with_zero_checksum(0), with_zero_checksum(0xFFFF))
    yield [bytes(segment) + bytes(4) for segment in run_of()]
    yield run_of()[::-1]
    extended = IPv6(src="2001:db8::1", dst="2001:db8::2") / IPv6ExtHdrDestOpt()
    yield [Ether(**ADDRESSES) / extended / segment[TCP] for segment in run_of(6)]


def cross(pair, segments):
    """B is held up meanwhile, so that it finds them all in one burst."""
    frames = [bytes(segment) for segment in segments]
    pair.from_a.drain()
    pair.b.process.send_signal(signal.SIGSTOP)
    threads = Path(f"/proc/{pair.b.process.pid}/task")
    try:
        wait_until(lambda: all(") T " in path.read_text() for path in threads.glob("*/stat")))
        pair.host_a.send(*frames, numbered(0))
        pair.from_a.receive(len(frames) + 1)
    finally:
        pair.b.process.send_signal(signal.SIGCONT)
    return frames, until_marker(pair.host_b)


def start(pair, kind):
    pair.b.link["clear"] = {kind: "b-lan" if kind == "iface" else "tap0", "gro": True}
    pair.start()
    if kind == "tap":
        pair.host_b = pair.namespace.wire("tap0")


@pytest.mark.parametrize("kind", ["iface", "tap"])
def test_a_run_of_segments_reaches_the_kernel_as_one_packet(pair, kind):
    start(pair, kind)
    for number, segments in enumerate(mergeable()):
        _, [packet] = cross(pair, segments)
        assert packet.endswith(b"".join(s.load for s in segments)), f"case {number}"
    assert port_of(pair.b, "clear")["tx_frames"] == 7 * (number + 1)


def test_linux_cuts_whatever_was_merged_back_to_the_same_bytes(pair):
    pair.namespace.run("ethtool", "-K", "b-lan", "tx", "off")
    start(pair, "iface")
    for number, segments in enumerate([*mergeable(), run_of(count=31, size=1448), *awkward()]):
        sent, arrived = cross(pair, segments)
        assert arrived == sent, f"case {number}"


def test_without_gro_nothing_is_merged(pair):
    pair.start()
    sent, arrived = cross(pair, run_of())
    assert arrived == sent


def test_a_tap_cuts_what_its_host_merged_and_is_made_again(pair, cleanup):
    start(pair, "tap")
    payload = random.Random(2).randbytes(50_000)
    host = sender(pair.namespace, "tap0", cleanup)
    host.send(unfinished(4, 6, payload, gso=GSO_TCPV4, size=1400, flags=0x10))
    host.send(hints() + numbered(0))
    frames = until_marker(pair.host_a)
    assert len(frames) == 36 and b"".join(frame[66:] for frame in frames) == payload

    address = pair.namespace.run("cat", "/sys/class/net/tap0/address").stdout
    pair.namespace.ip("link delete tap0")
    wait_for_log(pair.b, "tap tap0 is back")
    assert pair.namespace.run("cat", "/sys/class/net/tap0/address").stdout == address
    pair.host_b = pair.namespace.wire("tap0")
    pair.carry(50, 1514)
    pair.carry(50, 60, backwards=True)
    pair.b.stop()


def test_a_tap_forwards_link_loss(pair):
    pair.b.link["link_loss_forwarding"] = True
    start(pair, "tap")
    for state, carrier in ("down", "0\n"), ("up", "1\n"):
        pair.namespace.ip(f"link set a-wan {state}")
        read = "cat", "/sys/class/net/tap0/carrier"
        wait_until(lambda: pair.namespace.run(*read).stdout == carrier)  # noqa: B023
