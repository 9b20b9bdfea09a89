"""Ports on DPDK's virtual devices: xdp, tap and vdev."""

import socket

from lab import link, numbered, wait_until
from lab.carrier import opened, sealed
from lab.ports import (
    carry_both_ways,
    flags_of,
    port_of,
    set_mtus,
    wait_for_carrier,
    wait_for_log,
    wait_for_pair,
)


def use_xdp(pair):
    pair.a.link.update(clear={"xdp": "a-lan"}, secure={"xdp": "a-wan"})


def use_tap(pair):
    pair.a.link["clear"] = {"tap": "tap0"}
    pair.start()
    pair.host_a = pair.namespace.wire("tap0")


def test_xdp_carries_frames_and_outlives_its_interface(pair):
    use_xdp(pair)
    pair.start()
    wait_for_pair(pair)
    carry_both_ways(pair, 60, 1514, count=3200)  # every mbuf of its pool has a turn

    pair.namespace.ip("link set a-wan down")
    wait_for_carrier(pair.a, "secure", False)
    pair.namespace.ip("link set a-wan up")
    wait_for_pair(pair)

    for _ in range(3):
        pair.namespace.ip("link delete a-wan")
        pair.namespace.veth("a-wan", "b-wan", mtu=1540)
        wait_for_pair(pair)
        carry_both_ways(pair, 1514)
    pair.a.stop()


def test_xdp_names_its_limit_and_reaches_it(pair):
    pair.configure(link(mtu=9000))
    set_mtus(pair, 3502, 3534)
    pair.a.link["clear"] = {"xdp": "a-lan"}
    pair.start()
    assert "xdp a-lan is limited to MTU 3502" in pair.a.log
    wait_for_pair(pair)
    carry_both_ways(pair, 3516)


def test_xdp_names_the_fix_for_unfinished_checksums(pair):
    use_xdp(pair)
    pair.a.start()
    pair.namespace.ip(
        "address add 192.0.2.1/24 dev a-host",
        "neighbour add 192.0.2.2 lladdr 02:00:00:00:00:0b dev a-host",
    )
    with pair.namespace.entered(), socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:

        def warned():
            udp.sendto(b"unfinished", ("192.0.2.2", 9))
            return "ethtool -K PEER tx off" in pair.a.log

        wait_until(warned)


def test_tap_carries_frames_and_is_made_again(pair):
    use_tap(pair)
    carry_both_ways(pair, 60, 1514, count=500)
    tagged = numbered(0, 1518, tags=bytes.fromhex("8100a064"))
    pair.host_b.send(tagged)
    assert pair.host_a.receive() == [tagged]

    address = pair.namespace.run("cat", "/sys/class/net/tap0/address").stdout
    pair.namespace.ip("link delete tap0")
    wait_for_log(pair.a, "tap tap0 is back")
    assert pair.namespace.run("cat", "/sys/class/net/tap0/address").stdout == address
    pair.host_a = pair.namespace.wire("tap0")
    carry_both_ways(pair, 1514)
    pair.a.stop()


def test_tap_forwards_link_loss_even_in_another_namespace(pair, new_namespace):
    pair.a.link["link_loss_forwarding"] = True
    use_tap(pair)
    container = new_namespace()
    pair.namespace.ip(f"link set tap0 netns {container.name}")
    container.ip("link set tap0 up")
    pair.host_a = container.wire("tap0")
    pair.namespace.ip("link set b-wan down")
    wait_until(lambda: "LOWER_UP" not in flags_of(container, "tap0"))
    pair.namespace.ip("link set b-wan up")
    wait_for_pair(pair)
    wait_for_carrier(pair.a, "clear")
    assert "is gone" not in pair.a.log


def test_tap_names_its_limit(pair):
    """DPDK 24.11 has none below ours. Either way, the longest frame crosses in both directions."""
    pair.a.link.update(mtu=9000, secure={"tap": "tap0"})
    set_mtus(pair, 9000, 9040)
    pair.a.start()
    usable = min(pair.a.status()["usable_mtu"], 9000)
    assert ("tap tap0 is limited to MTU" in pair.a.log) == (usable < 9000)
    pair.namespace.ip(f"link set tap0 mtu {usable + 32}")
    wire, frames = pair.namespace.wire("tap0"), [numbered(0, usable + 14)]
    pair.host_a.send(*frames)
    assert opened(pair.a.link, wire.receive()) == frames
    wire.send(*sealed(pair.b.link, frames))
    assert pair.host_a.receive() == frames


def test_a_vdev_takes_raw_arguments_and_never_passes_a_cut_frame(pair):
    set_mtus(pair, 3000, 3040)
    pair.a.link.update(
        clear={"vdev": "net_af_packet0,iface=a-lan"}, secure={"vdev": "net_af_packet1,iface=a-wan"}
    )
    pair.start()
    pair.host_a.send(numbered(0, 3000))
    carry_both_ways(pair, 60, 1514)
    assert port_of(pair.a, "clear")["rx_errors"] == 1


def test_a_vdev_that_fails_is_not_replaced_by_another(new_gateway):
    ends = {"clear": {"vdev": "net_absent0"}, "secure": {"vdev": "net_null0"}}
    gateway = new_gateway("a", link(**ends), eal=["--vdev=net_null1"])
    assert gateway.launch().wait() == 1
    assert "vdev net_absent0: DPDK cannot make the device" in gateway.log
