"""An iface port is a transparent wire, and outlives its interface."""

import os
import signal
import struct

import pytest
from lab import link, numbered, pad, wait_until
from lab.ports import (
    carry_both_ways,
    flags_of,
    port_of,
    set_mtus,
    wait_for_carrier,
    wait_for_log,
    wait_for_pair,
)

DOT1Q, DOT1AD = bytes.fromhex("8100a064"), bytes.fromhex("88a830c8")


def fragment(offset, more):
    word = more << 13 | offset // 8
    header = struct.pack("!BBHHHBBH", 0x45, 0, 1020, 7, word, 64, 17, 0) + bytes(range(8))
    checksum = 0xFFFF - sum(struct.unpack("!10H", header)) % 0xFFFF
    header = header[:10] + struct.pack("!H", checksum) + header[12:]
    return numbered(0, ethertype=0x0800)[:14] + header + bytes(1000)


def test_frames_cross_unchanged(pair):
    set_mtus(pair, 1508, 1540)
    frames = [
        fragment(0, more=True),
        fragment(1000, more=False),
        numbered(1, tags=DOT1Q),
        numbered(2, tags=bytes.fromhex("81000000")),
        numbered(3, tags=DOT1AD),
        numbered(4, 1522, tags=DOT1AD + DOT1Q),
        numbered(5, 1522, tags=DOT1Q + DOT1Q),
        numbered(6, 42),
        numbered(7, ethertype=46),  # an 802.3 length
        bytes.fromhex("0180c2000002") + numbered(8, 124, ethertype=0x8809)[6:],  # LACP
        bytes.fromhex("ffffffffffff") + numbered(9, ethertype=0x88E5)[6:],
    ]
    pair.start()
    for source, sink in (pair.host_a, pair.host_b), (pair.host_b, pair.host_a):
        source.send(*frames)
        assert list(map(pad, sink.receive(len(frames)))) == list(map(pad, frames))
    assert not any(port["rx_errors"] + port["tx_errors"] for port in pair.a.show()["ports"])


@pytest.mark.parametrize("mtu", [1500, 9000])
def test_full_size_frames_cross(pair, mtu):
    set_mtus(pair, mtu, mtu + 40)
    pair.configure(link(mtu=mtu)).start()
    frames = [numbered(0, mtu + 14), numbered(1, mtu + 18, tags=DOT1Q)]
    pair.host_a.send(*frames)
    assert pair.host_b.receive(2) == frames
    assert [len(frame) for frame in pair.from_a.receive(2)] == [mtu + 46, mtu + 50]
    assert "usable MTU" not in pair.a.log
    carry_both_ways(pair, mtu + 14, count=1200)  # more than once round a jumbo ring


def test_a_short_secure_mtu_is_named_and_followed(pair):
    set_mtus(pair, 1500, 1500)
    pair.start()
    assert "usable MTU is 1468" in pair.a.log
    pair.host_a.send(numbered(0, 1483))
    pair.carry(1, 1482)
    assert pair.a.counters()["OutPktsTooLong"] == 1

    set_mtus(pair, 1500, 1532)
    wait_until(lambda: pair.a.status()["usable_mtu"] >= 1500)
    wait_until(lambda: port_of(pair.a, "secure")["max_frame_bytes"] == 1546)
    pair.carry(1, 1514)


def test_an_oversized_frame_is_counted_and_never_cut(pair):
    set_mtus(pair, 9000, 9040)
    pair.start()
    pair.host_a.send(numbered(0, 1985), numbered(1, 9014))
    pair.carry()
    assert port_of(pair.a, "clear")["rx_errors"] == 2
    assert pair.a.counters()["OutPktsEncrypted"] == 1
    wait_for_log(pair.a, "raise the link's mtu")


def test_what_the_gateway_host_sends_is_not_taken(pair):
    pair.start()
    pair.namespace.wire("a-lan").send(numbered(99))
    pair.carry()
    assert port_of(pair.a, "clear")["rx_frames"] == 1


def test_a_full_ring_is_counted_and_not_mistaken_for_a_jam(pair):
    pair.start()
    pair.a.process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, pair.a.process.pid, os.WSTOPPED)
    pair.host_a.send(*[numbered(0)] * 5000)
    pair.a.process.send_signal(signal.SIGCONT)

    def accounted():
        port = port_of(pair.a, "clear")
        return port["rx_missed"] > 0 and port["rx_frames"] + port["rx_missed"] == 5000

    wait_until(accounted)
    assert "merged frames" not in pair.a.log


def test_settings_that_leak_are_logged_with_their_fix(pair):
    pair.start()
    assert "warning: iface" not in pair.a.log
    pair.namespace.ip(
        "address add 192.0.2.1/24 dev a-wan",
        "link add bridge0 type bridge",
        "link set a-lan master bridge0",
    )
    pair.namespace.run("sysctl", "-w", "net.ipv6.conf.a-wan.disable_ipv6=0")
    wait_for_log(pair.a, "ip address flush dev a-wan")
    wait_for_log(pair.a, "sysctl -w net/ipv6/conf/a-wan/disable_ipv6=1")
    wait_for_log(pair.a, "ip link set a-wan arp off")
    wait_for_log(pair.a, "ip link set a-lan nomaster")


@pytest.mark.parametrize(
    "name, message", [("absent0", "no interface absent0"), ("lo", "not an Ethernet interface")]
)
def test_an_unusable_interface_is_named(pair, name, message):
    pair.a.link["secure"] = {"iface": name}
    assert pair.a.launch().wait() == 1
    assert message in pair.a.log


def test_down_and_up_recovers(pair):
    pair.start()
    for interface, side in ("a-wan", "secure"), ("a-lan", "clear"):
        pair.namespace.ip(f"link set {interface} down")
        wait_for_carrier(pair.a, side, False)
        pair.namespace.ip(f"link set {interface} up")
        wait_for_carrier(pair.a, side)
        wait_for_pair(pair)
        carry_both_ways(pair, 1514)


def test_a_recreated_interface_recovers(pair):
    pair.start()
    for index in 500, 500, 501:  # even under the same index
        sent_before = port_of(pair.a, "secure")["tx_frames"]
        pair.namespace.ip(
            "link delete a-wan",
            f"link add a-wan index {index} up mtu 1540 type veth peer name b-wan mtu 1540",
            "link set b-wan up",
        )
        wait_for_pair(pair)
        carry_both_ways(pair, 1514)
        assert port_of(pair.a, "secure")["tx_frames"] >= sent_before + 50
    assert "promiscuity 1" in pair.namespace.run("ip", "-d", "link", "show", "a-wan").stdout
    pair.a.stop()
    assert "promiscuity 0" in pair.namespace.run("ip", "-d", "link", "show", "a-wan").stdout


def test_a_renamed_interface_carries_nothing(pair):
    pair.start()
    pair.namespace.ip("link set a-lan down", "link set a-lan name other", "link set other up")
    wait_for_log(pair.a, "a-lan is gone")
    wait_for_carrier(pair.a, "clear", False)
    pair.host_b.send(numbered(0))
    wait_until(lambda: port_of(pair.a, "clear")["tx_errors"] == 1)
    wait_until(lambda: pair.host_a.send(numbered(1)) or port_of(pair.a, "clear")["rx_errors"])
    assert pair.host_a.drain() == pair.host_b.drain() == []
    pair.namespace.ip("link set other down", "link set other name a-lan", "link set a-lan up")
    wait_for_pair(pair)


@pytest.mark.parametrize("killed", [False, True])
def test_an_interface_that_was_held_down_comes_back(pair, killed):
    pair.a.link["link_loss_forwarding"] = True
    pair.start()
    pair.namespace.ip("link set b-wan down")
    wait_until(lambda: "UP" not in flags_of(pair.namespace, "a-lan"))
    if killed:
        pair.a.kill()
    else:
        pair.a.stop()
    assert "UP" not in flags_of(pair.namespace, "a-lan")
    pair.namespace.ip("link set b-wan up")
    pair.a.start()
    wait_until(lambda: "UP" in flags_of(pair.namespace, "a-lan"))
