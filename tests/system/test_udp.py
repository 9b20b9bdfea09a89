"""udp ports: VXLAN on the wire, a hub's many links, and peers that move."""

import socket
import struct
import time

import pytest
from lab import key_for, link, mirror, numbered, sa, wait_until
from lab.carrier import opened, sealed, tag
from lab.gateway import diagnoses_of
from lab.mka import cak, mka_link, mka_of
from lab.ports import port_of
from lab.routed import PORT, Routed, endpoint, vxlan
from scapy.all import IP, UDP, VXLAN, Ether, IPv6

KEYS = pytest.mark.parametrize("keys", ["static", "mka"])
VERSIONS = pytest.mark.parametrize("net", [4, 6], indirect=True)
PEER = mirror(link())


@pytest.fixture
def net(request, tmp_path, new_namespace, cleanup):
    return Routed(tmp_path, new_namespace, cleanup, getattr(request, "param", 4))


def configure(net, keys, **settings):
    if keys == "static":
        return net.configure(link(**settings))
    return net.configure(mka_link(1, **settings), mka_link(2, **settings))


def from_peer(pn, table=PEER, index=0):
    return vxlan(sealed(table, [numbered(pn)], pn, index)[0])


def remote_of(gateway):
    return gateway.status()["remote"]


def datagrams(wire):
    return [packet for packet in map(Ether, wire.drain()) if VXLAN in packet]


@VERSIONS
@KEYS
def test_jumbo_frames_cross_a_routed_path_without_ip_fragments(net, keys):
    net.hub.namespace.run("ethtool", "-K", "wan", "tx-udp-segmentation", "off")
    wire = net.router.wire("to-hub")
    configure(net, keys, encapsulate=True, mtu=9000).start().carry(60, 1514, 9014)
    packets = datagrams(wire)
    assert max(len(packet) for packet in packets) == 1514
    assert net.version == 6 or all(packet[IP].flags == "DF" for packet in packets)
    assert {(packet[UDP].sport, packet[VXLAN].vni) for packet in packets} == {(PORT, 1)}
    assert diagnoses_of(net.hub) == diagnoses_of(net.branch) == {}


@VERSIONS
def test_the_model_is_a_peer_and_priorities_become_class_selectors(net):
    net.configure(link(secure={"vni": 0xABCDEF})).hub.start()
    peer, wire = net.station(), net.router.wire("to-hub")
    peer.send(vxlan(sealed(PEER, [numbered(0)])[0], 0xABCDEF))
    assert net.host_hub.receive(1) == [numbered(0)]
    frames = [numbered(p, 100, tags=tag(9, p)) for p in range(8)]
    net.host_hub.send(*frames)
    received = peer.receive(8)
    assert {each[:8] for each in received} == {vxlan(b"", 0xABCDEF)}
    assert opened(link(), [each[8:] for each in received]) == frames
    classes = [p[IP].tos if net.version == 4 else p[IPv6].tc for p in datagrams(wire)]
    assert classes == [priority << 5 for priority in range(8)]
    assert net.hub.status()["usable_mtu"] == {4: 1418, 6: 1398}[net.version]


def test_runs_of_datagrams_are_merged_both_ways(net):
    net.hub.start()
    peer, frames = net.station(), [numbered(i, 1000) for i in range(40)] + [numbered(40)]
    merged = b"".join(map(vxlan, sealed(PEER, frames)))
    peer.socket.sendmsg([merged], [(socket.SOL_UDP, 103, struct.pack("H", 1040))], 0, peer.hub)
    assert net.host_hub.receive(len(frames)) == frames

    wire = net.router.wire("to-hub")
    net.hub.link.update(encapsulate=True, mtu=9000)
    net.hub.reload()
    net.host_hub.send(numbered(0, 9014))
    assert len(peer.receive(7)) == 7
    assert len(datagrams(wire)) == 1


@KEYS
def test_a_branch_behind_a_nat_connects_and_recovers_from_a_new_mapping(net, keys):
    net.translate("20000-29999")
    configure(net, keys, encapsulate=True).start().carry(60, 1514)
    assert remote_of(net.hub).startswith("198.51.100.2:2")
    net.translate("40000-49999")
    wait_until(lambda: remote_of(net.hub).startswith("198.51.100.2:4"))  # Both LANs are silent.
    net.carry(60, 1514)
    wait_until(lambda: net.hub.log.count("its peer is at") == 2)


def test_keepalives_reach_no_lan_and_find_a_restarted_hub(net):
    net.start().hub.stop()
    net.hub.start().wait_for("InPktsKeepalive")
    assert net.host_hub.drain() == []
    assert net.hub.status()["totals"]["in"].items() >= {"forwarded": 0, "dropped": 0}.items()
    net.carry(60)
    wait_until(lambda: diagnoses_of(net.hub) == {})


@KEYS
def test_a_branch_that_restarts_on_another_port_is_found(net, keys):
    configure(net, keys).branch.link["secure"]["udp"] = "0.0.0.0:0"
    before = remote_of(net.start().hub)
    net.branch.stop(), net.branch.start()
    wait_until(lambda: remote_of(net.hub) != before, 40)
    wait_until(lambda: net.host_hub.send(numbered(0)) or net.host_branch.drain(), 40)


@VERSIONS
def test_a_hub_answers_from_the_address_that_was_called(net):
    second = net.outside.format(9)
    net.hub.namespace.ip(
        f"address add {second}{'/24' if net.version == 4 else '/64 nodad'} dev wan"
    )
    net.hub.start()
    peer = net.station()
    for pn, address in enumerate((second, net.hub_address), 1):
        peer.hub = address, PORT
        peer.send(from_peer(pn))
        net.host_hub.receive(1)
        net.host_hub.send(numbered(0))
        assert peer.socket.recvfrom(2000)[1][0] == address


@pytest.mark.parametrize("replay", [True, False])
def test_only_the_newest_verified_frame_moves_a_link(net, replay):
    table = link(window=100, replay=replay)
    table["rx"][0]["sa"].append(sa("next", an=1))
    sender = mirror(table)
    net.configure(table).hub.start()
    peer, stranger = net.station(), net.station()

    def remote_after(station, *sent):
        before = sum(net.hub.status()["totals"]["in"][key] for key in ("forwarded", "dropped"))
        station.send(*sent)
        wait_until(
            lambda: (
                sum(net.hub.status()["totals"]["in"][key] for key in ("forwarded", "dropped"))
                == before + len(sent)
            )
        )
        return remote_of(net.hub)

    assert remote_after(stranger, from_peer(9)[:-1] + b"!") is None
    assert remote_after(peer, from_peer(1), from_peer(5)) == peer.endpoint
    forged, in_clear = from_peer(9)[:-1] + b"!", vxlan(numbered(0))
    replayed, held_back = from_peer(5), from_peer(3)
    assert remote_after(stranger, forged, in_clear, replayed, held_back, b"") == peer.endpoint
    assert remote_after(peer, from_peer(1, sender, 1)) == peer.endpoint
    # Frames under the old key that were held back, one of them sent in the peer's name.
    assert remote_after(peer, from_peer(6)) == remote_after(stranger, from_peer(7)) == peer.endpoint
    assert remote_after(stranger, from_peer(2, sender, 1)) == stranger.endpoint
    assert stranger.drain() == peer.drain() == []


def test_a_restarted_hub_does_not_follow_a_recording_under_the_old_key(net):
    table = link()
    table["rx"][0]["sa"].append(sa("next", an=1))
    net.configure(table).hub.start()
    peer, stranger = net.station(), net.station()
    peer.send(from_peer(1))
    net.hub.wait_for("InPktsOK"), net.hub.stop(), net.hub.start()
    steps = [(peer, 1, 1), (stranger, 2, 0), (peer, 3, 0), (stranger, 4, 0)]
    for count, (station, pn, an) in enumerate(steps, 1):
        station.send(from_peer(pn, mirror(table), an))
        net.hub.wait_for("InPktsOK", count)
        assert remote_of(net.hub) == peer.endpoint


def test_a_link_with_a_remote_never_moves(net):
    peer, other = net.station(), net.station()
    net.configure(link(secure={"remote": peer.endpoint})).hub.start()
    other.send(from_peer(1))
    assert net.host_hub.receive(1) == [numbered(1)]
    assert remote_of(net.hub) == peer.endpoint
    net.hub.link["secure"]["remote"] = other.endpoint
    net.hub.reload()
    net.host_hub.send(numbered(0, 200))
    wait_until(lambda: 240 in map(len, other.drain()))


def test_recorded_mkpdus_move_nothing_and_earn_no_more_than_they_cost(net):
    chain = {"key": [cak("one"), cak("two"), cak("three")]}
    net.configure(mka_link(1, mka=chain), mka_link(2))
    wire, stranger = net.router.wire("to-branch"), net.station()
    before = remote_of(net.start().hub)
    recording = [bytes(packet[UDP].payload) for packet in datagrams(wire)]

    def replay():
        heard = net.hub.counters()["InPktsMKPDU"]
        stranger.send(*recording)
        net.hub.wait_for("InPktsMKPDU", heard + len(recording))
        time.sleep(2.5)  # Over a hello time.
        return stranger.drain()

    assert (replay(), remote_of(net.hub)) == ([], before)
    net.carry(60)
    net.branch.stop(), net.hub.stop(), net.hub.start()
    assert 0 < sum(map(len, replay())) <= sum(map(len, recording))
    assert (remote_of(net.hub), mka_of(net.hub)["live_peers"]) == (None, 0)


def test_a_branch_with_only_the_last_of_the_hubs_caks_connects(net):
    chain = {"key": [cak("old"), cak("older"), cak()]}
    net.configure(mka_link(1, mka=chain), mka_link(2)).start().carry(60)


@KEYS
def test_a_hub_serves_hundreds_of_links_on_one_socket(net, keys):
    hubs, branches, numbers = [], [], range(1, 301)
    for n in numbers:
        sides = {"clear": {"vlan": n}, "secure": {"vni": 1000 * n}, "name": f"branch {n}"}
        agreement = {"key": [{"ckn": "01", "cak": key_for(n)}]}
        table = link(**sides) if keys == "static" else mka_link(mka=agreement, **sides)
        net.configure(table | {"encapsulate": n % 2 == 0, "rate": "10M" if n % 3 else None})
        hubs += net.hub.links
        branches += net.branch.links
    net.hub.links, net.branch.links = hubs, branches
    net.start()
    for gateway in net.hub, net.branch:
        wait_until(lambda g=gateway: all(each["secure"] for each in g.show()["links"]), 90)
    frames = {numbered(n, 200, tags=tag(n, n % 8)) for n in numbers}
    for source, sink in (net.host_hub, net.host_branch), (net.host_branch, net.host_hub):
        source.send(*frames)
        assert set(sink.receive(len(frames))) == frames
    assert len(net.hub.show()["ports"]) == 2


def test_what_stands_in_the_way_is_named(net):
    net.hub.start()
    net.host_hub.send(numbered(0))
    assert net.hub.wait_for("OutPktsNoRemote")["OutPktsEncrypted"] == 0
    assert diagnoses_of(net.hub) == {"link_down": "the link is down: no peer has called it yet"}

    net.station().send(from_peer(1), vxlan(numbered(0), 2), b"\0" * 100, b"abc")
    net.hub.wait_for("InPktsNoLink", 3)
    assert "compare vni" in diagnoses_of(net.hub)["unknown_vlan"]

    net.host_hub.send(numbered(0, 1514))
    net.hub.wait_for("OutPktsTooLong")
    assert "encapsulate = true" in diagnoses_of(net.hub)["mtu_too_small"]

    net.hub.namespace.ip("link set wan mtu 1400")
    net.hub.link["encapsulate"] = True
    net.hub.reload()
    net.host_hub.send(numbered(0, 1514))
    net.hub.wait_for("OutPktsTooLong", 2)
    assert "set carrier_mtu" in diagnoses_of(net.hub)["mtu_too_small"]

    net.hub.namespace.ip("address flush dev wan")
    net.host_hub.send(numbered(0))
    net.hub.wait_for("OutPktsNoRemote", 2)
    assert "check its routes" in diagnoses_of(net.hub)["no_route"]
    assert port_of(net.hub, "secure")["tx_errors"] == 2


def test_a_reload_opens_and_closes_a_socket_or_says_why_not(net):
    net.start()
    net.hub.link["secure"]["udp"] = "192.0.2.77:4790"
    assert "one of this host's addresses" in net.hub.reload(check=False).stderr
    net.carry(60)
    net.hub.link["secure"]["udp"] = endpoint(net.hub_address, 4790)
    net.branch.link["secure"]["remote"] = endpoint(net.hub_address, 4790)
    net.hub.reload(), net.branch.reload()
    wait_until(lambda: net.hub.status()["secure"])
    net.carry(60)
    assert ":4789" not in net.hub.namespace.run("ss", "-uan").stdout
