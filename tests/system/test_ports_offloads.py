"""An iface port finishes what a sender left to its NIC. The kernel's own code is the judge."""

import random
import socket
import struct

import pytest
from lab import numbered, wait_until
from lab.frames import ADDRESSES
from lab.ports import open_tap, port_of, wait_for_log, wait_for_path

TCP, UDP, SCTP = 6, 17, 132
NEEDS_CHECKSUM = 1
GSO_TCPV4, GSO_UFO, GSO_TCPV6, GSO_UDP, GSO_ECN = 1, 3, 4, 5, 0x80
SOL_PACKET, PACKET_VNET_HDR = 263, 15
FIN_PSH_ACK, CWR = 0x19, 0x80
CHECKSUM_AT = {TCP: 16, UDP: 6, SCTP: 8}


def folded_sum(data):
    return int.from_bytes(data + bytes(len(data) % 2)) % 0xFFFF or 0xFFFF


def hints(gso_type=0, gso_size=0, start=0, offset=0):
    return struct.pack("BBHHHH", NEEDS_CHECKSUM * bool(start), gso_type, 0, gso_size, start, offset)


def unfinished(version, protocol, payload, *, gso=0, size=0, tags=b"", options=b"", flags=0):
    """A virtio header and a frame, as a host's stack hands them to a NIC."""
    addresses = bytes(range(10, 18 if version == 4 else 42))
    length = len(payload) + {TCP: 32, UDP: 8, SCTP: 0}[protocol]
    pseudo = folded_sum(addresses + struct.pack("!HH", protocol, length))
    transport = {
        TCP: struct.pack("!HHIIBBHHH12x", 1, 2, 0xFFFFF000, 3, 0x80, flags, 512, pseudo, 0),
        UDP: struct.pack("!4H", 1, 2, length, pseudo),
        SCTP: b"",
    }[protocol]
    if version == 4:
        words, total = 5 + len(options) // 4, 20 + len(options) + length
        head = struct.pack("!BBHHHBB", 0x40 + words, 0, total, 0xFFFE, 0, 64, protocol)
        checksum = 0xFFFF - folded_sum(head + addresses + options)
        network = b"\x08\x00" + head + struct.pack("!H", checksum) + addresses + options
    else:
        first = 60 if options else protocol
        network = struct.pack("!HIHBB", 0x86DD, 6 << 28, len(options) + length, first, 64)
        network += addresses + options
    headers = ADDRESSES + tags + network
    return hints(gso, size, len(headers), CHECKSUM_AT[protocol]) + headers + transport + payload


def sender(namespace, interface, cleanup):
    with namespace.entered():
        raw = cleanup.enter_context(socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0))
    raw.setsockopt(SOL_PACKET, PACKET_VNET_HDR, 1)
    raw.bind((interface, 0))
    return raw


def cases():
    noise = random.Random(1).randbytes
    tcp4 = {"gso": GSO_TCPV4, "size": 1400, "flags": FIN_PSH_ACK}
    tcp6 = tcp4 | {"gso": GSO_TCPV6}
    for version in 4, 6:
        for protocol in TCP, UDP:
            for length in (*range(20, 37), 1399, 1400):
                yield unfinished(version, protocol, noise(length))
        yield unfinished(version, UDP, noise(5001), gso=GSO_UDP, size=1200)
        for length in 1401, 2800, 2801, 65000:
            yield unfinished(version, TCP, noise(length), **(tcp4 if version == 4 else tcp6))
    yield unfinished(4, TCP, noise(900), **tcp4 | {"size": 100})  # fits one slot of the ring
    yield unfinished(4, TCP, noise(5000), **tcp4 | {"gso": GSO_TCPV4 | GSO_ECN, "flags": CWR | 16})
    yield unfinished(4, TCP, noise(5000), **tcp4, options=bytes([1, 1, 1, 0]))
    yield unfinished(6, TCP, noise(5000), **tcp6, options=bytes([TCP, 0, 1, 4, 0, 0, 0, 0]))
    yield unfinished(4, TCP, noise(5000), **tcp4, tags=bytes.fromhex("8100a064"))
    yield unfinished(6, TCP, noise(5000), **tcp6, tags=bytes.fromhex("88a800c881000064"))
    all_ones = 0xFFFF - folded_sum(unfinished(4, UDP, bytes(20))[44:])
    yield unfinished(4, UDP, struct.pack("!H18x", all_ones))  # a zero checksum is sent as 0xffff


def until_marker(wire):
    frames = []
    while (frame := wire.receive()[0]) != numbered(0):
        frames.append(frame)
    return frames


def test_segments_and_checksums_match_the_kernels(pair, cleanup):
    namespace = pair.namespace
    namespace.veth("judge-in", "judge-out")
    namespace.run("ethtool", "-K", "judge-in", "tx", "off", "tx-udp-segmentation", "off")
    judge = namespace.wire("judge-out")
    inputs = [sender(namespace, name, cleanup) for name in ("judge-in", "a-host")]
    raw = namespace.wire("a-lan")
    pair.start()
    merged = 0
    for number, case in enumerate(cases()):
        for socket_ in inputs:
            socket_.send(case)
            socket_.send(hints() + numbered(0))
        wanted = until_marker(judge)
        assert wanted and until_marker(pair.host_b) == wanted, f"case {number}"
        merged += len(until_marker(raw)) < len(wanted)
    assert merged >= 12, "the veth cut the frames itself, so the port was not tested"


def test_an_sctp_checksum_is_finished(pair, cleanup):
    pair.start()
    sender(pair.namespace, "a-host", cleanup).send(unfinished(4, SCTP, bytes(32)))
    # The CRC32c of 32 zero bytes, from RFC 3720 B.4.
    assert pair.host_b.receive()[0][34:] == bytes(8) + bytes.fromhex("aa36918a") + bytes(20)


class TapSource:
    def __init__(self, tap):
        self.tap = tap

    def send(self, frame):
        self.tap.write(hints() + frame)


@pytest.mark.parametrize("kind", ["tunnel", "unknown to the kernel's ring"])
def test_a_frame_that_cannot_be_cut_is_counted_and_stops_nothing(pair, cleanup, kind):
    tap = cleanup.enter_context(open_tap(pair.namespace, "guest0"))
    pair.a.link["clear"] = {"iface": "guest0"}
    pair.start()
    if kind == "tunnel":
        inner = unfinished(4, TCP, bytes(5000))[10:]
        outer = unfinished(4, UDP, bytes(8) + inner)[10:]
        tap.write(hints(GSO_TCPV4, 1000, 14 + 20 + 8 + 8 + 14 + 20, 16) + outer)
    else:
        tap.write(unfinished(4, UDP, bytes(5000), gso=GSO_UFO, size=1000))
    wait_for_path(TapSource(tap), pair.host_b)
    wait_until(lambda: pair.a.counters()["OutPktsPortDropped"] >= 1)
    port = port_of(pair.a, "clear")
    assert port["rx_errors"] + port["rx_missed"] >= 1
    assert pair.a.counters()["OutOctetsEncrypted"] == 48 * port["rx_frames"]  # only the probes
    if kind == "tunnel":
        wait_for_log(pair.a, "ethtool -K guest0 gro off")
