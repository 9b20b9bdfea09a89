"""Encapsulation between live gateways, across a carrier that has no bytes to spare."""

import random
import socket
import threading
import time

import pytest
from lab import link, mirror, numbered, wait_until
from lab.carrier import A_TO_B, privacy_counters, sealed, tag
from lab.gateway import diagnoses_of
from lab.mka import Carrier, await_state, configure_mka, mka_link
from lab.ports import carry_both_ways, set_mtus
from lab.traffic import Traffic
from model.privacy import FINAL, FRAME, INITIAL, component, fragment, mppdu

STP = bytes.fromhex("0180c2000000 020000000a0a 0026 424203").ljust(60, b"\0")
LLDP = bytes.fromhex("0180c200000e 020000000a0a 88cc 0207").ljust(90, b"L")
LACP = bytes.fromhex("0180c2000002 020000000a0a 8809 0101").ljust(124, b"A")
PTP = bytes.fromhex("0180c200000e 020000000a0a 88f7 0202").ljust(68, b"P")


@pytest.fixture
def bridged(pair):
    """Between the gateways stands a bridge of MTU 1500, which keeps link-local frames to itself."""
    set_mtus(pair, 9008, 1500)
    pair.namespace.ip("link delete a-wan", "link add name br0 up type bridge mcast_snooping 0")
    for end in "ab":
        pair.namespace.veth(f"{end}-wan", f"{end}-edge")
        pair.namespace.ip(f"link set {end}-edge master br0")
    pair.from_a = pair.namespace.wire("a-edge")
    return pair


def start(pair, keys, **settings):
    if keys == "static":
        return pair.configure(link(**settings)).start()
    configure_mka(pair, **settings).start()
    await_state("secure", pair.a, pair.b)
    return pair


@pytest.mark.parametrize("keys", ["static", "mka"])
def test_everything_crosses_a_narrow_bridge_byte_for_byte(bridged, keys):
    start(bridged, keys, encapsulate=True, mtu=9000)
    tags = [b"", tag(10, 5), tag(20, 0, 0x88A8) + tag(30, 3)]
    frames = [STP, LLDP, LACP, PTP]
    frames += [numbered(n, n + len(each), tags=each) for n in (60, 1514, 9014) for each in tags]
    for source, sink in (bridged.host_a, bridged.host_b), (bridged.host_b, bridged.host_a):
        source.send(*frames)
        assert sink.receive(len(frames)) == frames
    wire = bridged.from_a.drain()
    assert len({frame[6:12] for frame in wire}) == 1
    assert not any(frame[6:12] in each for frame in frames for each in wire)
    assert bridged.a.status()["diagnoses"] == []
    assert "in-user-frames" in bridged.a.ctl("show").stdout


def test_tcp_crosses_a_narrow_bridge(bridged, new_namespace):
    start(bridged, "static", encapsulate=True, mtu=9000)
    ends = []
    for number, name in enumerate(("a-host", "b-host"), 1):
        host = new_namespace()
        bridged.namespace.ip(f"link set {name} netns {host.name}")
        host.ip(f"link set {name} mtu 9000 up", f"address add 192.0.2.{number}/24 dev {name}")
        with host.entered():
            ends.append(socket.socket())
    data = random.Random(1).randbytes(8 << 20)
    with ends[0] as client, ends[1] as server:
        client.settimeout(60), server.bind(("", 9)), server.listen()
        client.connect(("192.0.2.2", 9))
        sender = threading.Thread(target=client.sendall, args=[data])
        sender.start()
        with server.accept()[0] as accepted, accepted.makefile("rb") as stream:
            accepted.settimeout(60)
            assert stream.read(len(data)) == data
        sender.join()


@pytest.mark.parametrize("workers", [[0], [0, 1]])
def test_rekeys_and_reloads_lose_no_fragment(bridged, workers):
    bridged.a.daemon["workers"] = bridged.b.daemon["workers"] = workers
    start(bridged, "mka", encapsulate=True, mtu=9000)
    changes = [{"privacy": "pad"}, {"carrier_mtu": 576}, {"rate": "1G"}, {"rate": None}]
    with Traffic(bridged.host_a, bridged.host_b, 4, (60, 9014, 1514)) as traffic:
        for change in changes:
            bridged.a.ctl("rekey", "wan")
            bridged.a.link.update(change)
            bridged.a.reload()
    totals = {"forwarded": traffic.sent, "dropped": 0}.items()
    wait_until(lambda: bridged.a.status()["totals"]["out"].items() >= totals)
    wait_until(lambda: bridged.b.status()["totals"]["in"].items() >= totals)


def test_a_reload_turns_encapsulation_on_and_off(pair):
    pair.start()
    for encapsulate in True, False:
        for gateway in pair.a, pair.b:
            gateway.link["encapsulate"] = encapsulate
            gateway.reload()
        pair.from_a.drain()
        carry_both_ways(pair, 60, 1514)
        assert {frame[:12] == A_TO_B for frame in pair.from_a.drain()} == {encapsulate}


def test_each_end_of_a_one_sided_setting_names_it(pair):
    configure_mka(pair).a.link["encapsulate"] = True
    await_state("secure", pair.start().a, pair.b)
    pair.host_a.send(LLDP)
    pair.b.wait_for("InPktsUnexpectedMPPDU")
    pair.carry(1, backwards=True)
    wait_until(lambda: list(diagnoses_of(pair.a)) == ["peer_does_not_encapsulate"])
    assert (list(diagnoses_of(pair.b)), pair.host_b.drain()) == (["peer_encapsulates"], [])


def test_an_mppdu_may_be_as_long_as_the_port_takes_whatever_the_lans_mtu(pair):
    set_mtus(pair, 1500, 9000)
    table, frames = link(encapsulate=True), [numbered(i, 1400) for i in range(6)]
    pair.configure(table).b.start()
    pair.send_to_b(*sealed(table, [mppdu(A_TO_B, *(component(FRAME, f) for f in frames))]))
    assert pair.host_b.receive(6) == frames


def test_a_fragment_that_comes_too_late_completes_nothing(pair):
    table, frame = link(encapsulate=True), numbered(0, 1000)
    halves = fragment(INITIAL, 1, frame[:500]), fragment(FINAL, 2, frame[500:])
    wire = sealed(table, [mppdu(A_TO_B, each) for each in (*halves, component(FRAME, STP))])
    pair.configure(table).b.start()
    pair.send_to_b(wire[0])
    pair.b.wait_for("InPktsOK")
    time.sleep(0.6)
    pair.send_to_b(*wire[1:])
    assert pair.host_b.receive(1) == [STP]
    assert privacy_counters(pair.b.status())["in-preemptable-discard-fragments"] == 2


def test_frames_that_the_clear_port_does_not_take_are_counted(pair):
    table = link(encapsulate=True)
    pair.configure(table).b.start()
    pair.namespace.ip("link set b-lan down")
    pair.send_to_b(*sealed(table, [mppdu(A_TO_B, component(FRAME, STP) * 20)] * 5))
    assert pair.b.wait_for("InPktsQueueFull", 100)["InPktsQueueFull"] == 100
    assert pair.b.status()["totals"]["in"].items() >= {"forwarded": 0, "dropped": 100}.items()


def test_a_group_agrees_keys_and_each_member_hears_the_others(namespace, new_gateway):
    hosts, gateways = {}, []
    with Carrier(namespace, "abc"):
        for priority, name in enumerate("abc"):
            namespace.veth(f"{name}-host", f"{name}-lan", mtu=9000)
            hosts[name] = namespace.wire(f"{name}-host")
            ports = {"clear": {"iface": f"{name}-lan"}, "secure": {"iface": f"{name}-wan"}}
            table = mka_link(priority, encapsulate=True, mtu=9000, **ports)
            gateways.append(new_gateway(name, table, namespace).start())
        wait_until(lambda: all(len(each.status()["rx_scs"]) == 2 for each in gateways))
        await_state("secure", *gateways)
        for name, host in hosts.items():
            frame, others = numbered(ord(name), 9014), [h for h in hosts.values() if h != host]
            waiting = set(others)

            def heard(frame=frame, host=host, waiting=waiting):
                host.send(frame)
                waiting -= {other for other in waiting if frame in other.drain()}
                return not waiting

            wait_until(heard)


def test_a_constant_channel_sends_alike_whether_idle_or_busy(pair):
    table = link(encapsulate=True, privacy="constant", rate="5M", secure={"vlan": 5})
    pair.configure(table, mirror(table) | {"privacy": "none", "rate": None}).start()
    idle = pair.from_a.receive(100)
    frames = [numbered(i, 100 + 50 * i, tags=tag(7, i % 4)) for i in range(20)]
    pair.host_a.send(*frames)
    assert pair.host_b.receive(len(frames)) == frames
    busy = pair.from_a.receive(100)
    assert {(len(frame), frame[:20]) for frame in idle + busy} == {(1558, idle[0][:20])}
    assert pair.host_b.drain() == []

    pair.a.link["privacy"] = "pad"
    pair.a.reload()
    pair.carry(1)
    sent = pair.a.counters()["OutPktsEncrypted"]
    time.sleep(0.2)
    assert pair.a.counters()["OutPktsEncrypted"] <= sent + 1
    pair.a.link["privacy"] = "constant"
    pair.a.reload()
    pair.a.wait_for("OutPktsEncrypted", sent + 50)
    assert pair.a.stop()["links"][0]["totals"]["out"]["forwarded"] == 21
