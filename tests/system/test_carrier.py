"""VLANs, shared ports, bypass and link-loss forwarding."""

import pytest
from lab import link, mirror, numbered, run_files, sa, wait_until, wire_pn
from lab.carrier import sealed, tag
from lab.mka import Carrier, await_state, mka_link

LLDP, LACP = 0x88CC, 0x8809


def test_a_tag_inside_is_protected_and_restored(tmp_path):
    frame = numbered(0, tags=tag(100, 5))
    [protected] = run_files(tmp_path / "a", link(), clear=[frame]).secure
    assert (protected[12:14], protected[15]) == (b"\x88\xe5", 0)
    assert run_files(tmp_path / "b", mirror(link()), secure=[protected]).clear == [frame]


def test_a_tag_in_the_clear_survives_the_carrier(tmp_path):
    table = link(clear={"vlan": 100}, secure={"vlan": 100})
    [protected] = run_files(tmp_path / "a", table, clear=[numbered(0, tags=tag(100, 5))]).secure
    assert (protected[12:18], protected[19]) == (tag(100, 5) + b"\x88\xe5", 44)

    remarked = protected[:12] + tag(100, 0) + protected[16:]
    run = run_files(tmp_path / "b", mirror(table), secure=[remarked])
    assert (run.clear, run.counters["InPktsOK"]) == ([numbered(0, tags=tag(100))], 1)

    untagged = run_files(tmp_path / "c", mirror(link()), secure=[protected])
    assert (untagged.clear, untagged.counters) == ([], {"InPktsNoTag": 1})


def test_a_vlan_id_from_the_secure_port_never_reaches_the_lan(tmp_path):
    table = link(clear={"vlan": 7}, secure={"vlan": [300, 100]})
    frames = [numbered(i, 80, tags=tag(7, 3)) for i in range(2)]
    first, second = run_files(tmp_path / "a", table, clear=frames).secure
    assert first[12:20] == tag(300, 3, 0x88A8) + tag(100, 3)
    moved = second[:16] + tag(101, 3) + second[20:]
    run = run_files(tmp_path / "b", mirror(table), secure=[first, moved])
    assert (run.clear, run.counters["InPktsNoLink"]) == (frames[:1], 1)


@pytest.mark.parametrize(
    ("secure", "tags"),
    [
        ({"vlan": 100}, tag(100, 5)),
        ({"vlan": 100, "vlan_protocol": "802.1ad"}, tag(100, 5, 0x88A8)),
        ({"vlan": [300, 100]}, tag(300, 5, 0x88A8) + tag(100, 5)),
        ({"vlan": [300, 100], "vlan_protocol": "802.1Q"}, tag(300, 5) + tag(100, 5)),
    ],
)
def test_the_secure_ports_tags_have_their_type_and_the_inner_priority(tmp_path, secure, tags):
    table, frame = link(secure=secure), numbered(0, tags=tag(7, 5))
    [protected] = run_files(tmp_path / "a", table, clear=[frame]).secure
    [bare] = sealed(table, [frame])
    assert protected == bare[:12] + tags + bare[12:]
    assert run_files(tmp_path / "b", mirror(table), secure=[protected]).clear == [frame]


def test_one_id_under_each_type_of_tag_is_two_links(pair):
    sides = [{"vlan": 100}, {"vlan": 100, "vlan_protocol": "802.1ad"}]
    for name, gateway, end in ("a", pair.a, dict), ("b", pair.b, mirror):
        gateway.links = [end(link(name=f"link {i}")) for i in range(2)]
        for table, tags in zip(gateway.links, sides, strict=True):
            table["clear"], table["secure"] = (
                {"iface": f"{name}-{p}"} | tags for p in ("lan", "wan")
            )
    frames = [numbered(0, tags=tag(100, 1, tpid)) for tpid in (0x8100, 0x88A8, 0x88A8)]
    pair.start().host_a.send(*frames)
    assert pair.host_b.receive(3) == frames
    wait_until(lambda: [pair.b.counters(i)["InPktsOK"] for i in range(2)] == [1, 2])


@pytest.mark.parametrize(
    ("vlan", "tags"),
    [
        (None, tag(0, 6)),
        (None, tag(0, 6, 0x88A8)),
        (100, tag(0, 6) + tag(100)),
        (100, tag(100) + tag(0, 6)),
        ([300, 100], tag(0, 6) + tag(300, 0, 0x88A8) + tag(100)),
    ],
)
def test_a_priority_tag_that_the_path_adds_is_taken_off(tmp_path, vlan, tags):
    table = link(secure={"vlan": vlan} if vlan else {}, bypass=["lldp"])
    frames = [numbered(0, tags=tag(0, 3)), numbered(1), numbered(2, ethertype=LLDP)]
    wire = [*sealed(table, frames[:2]), frames[2], numbered(3)]
    run = run_files(tmp_path, mirror(table), secure=[f[:12] + tags + f[12:] for f in wire])
    assert (run.clear, run.counters["InPktsNoTag"]) == (frames, 1)


def test_keys_are_agreed_across_a_path_that_adds_priority_tags(namespace, new_gateway):
    with Carrier(namespace, "ab") as carrier:
        deliver = carrier.deliver
        carrier.deliver = lambda sender, f: deliver(sender, f[:12] + tag(0, 7) + f[12:])
        gateways = []
        for name in "ab":
            ports = {"clear": {"pcap_out": "/dev/null"}, "secure": {"iface": f"{name}-wan"}}
            gateways.append(new_gateway(name, mka_link(**ports), namespace).start())
        await_state("secure", *gateways)


def test_links_share_ports_by_vlan_and_each_keeps_its_order(pair):
    vlans = [None, 10, 20, [10, 5]]
    for name, gateway, end in ("a", pair.a, dict), ("b", pair.b, mirror):
        gateway.links = [end(link(name=f"link {i}")) for i in range(len(vlans))]
        for table, vlan in zip(gateway.links, vlans, strict=True):
            for side, port in ("clear", "lan"), ("secure", "wan"):
                table[side] = {"iface": f"{name}-{port}"} | ({"vlan": vlan} if vlan else {})
    pair.start()
    tags = [b"", tag(10), tag(20, 6), tag(10, 1, 0x88A8) + tag(5, 2), tag(99)]
    frames = [numbered(i, 100, tags=tags[i % 5]) for i in range(400)]
    pair.host_a.send(*frames)
    arrived = pair.host_b.receive(len(frames))
    for tags_of_link in tags:
        head = numbered(0, tags=tags_of_link)[:16]
        assert [f for f in arrived if f.startswith(head)] == [
            f for f in frames if f.startswith(head)
        ]
    assert [pair.b.counters(i)["InPktsOK"] for i in range(4)] == [160, 80, 80, 80]


def test_only_what_bypass_names_crosses_in_the_clear(tmp_path):
    lldp, lacp = numbered(0, ethertype=LLDP), numbered(1, ethertype=LACP)
    hidden = numbered(2, ethertype=LLDP, tags=tag(5))
    frames = [lldp, lacp, hidden]
    run = run_files(tmp_path, link(bypass=["lldp"]), clear=frames, secure=frames)
    assert run.secure[0] == lldp
    assert [wire_pn(frame) for frame in run.secure[1:]] == [1, 2]
    assert run.clear == [lldp]
    assert (run.counters["OutPktsBypassed"], run.counters["InPktsBypassed"]) == (1, 1)


def test_bypass_is_limited_in_rate(tmp_path):
    flood = [numbered(i, ethertype=LLDP) for i in range(100_000)]
    run = run_files(tmp_path, link(bypass=["lldp"]), clear=flood, secure=flood)
    for direction, passed in ("Out", run.secure), ("In", run.clear):
        assert passed[:250] == flood[:250]
        assert run.counters[f"{direction}PktsBypassLimited"] == len(flood) - len(passed) > 50_000


def test_a_flood_of_one_bypassed_protocol_costs_another_nothing(tmp_path):
    flood = [numbered(i, ethertype=LLDP if i % 500 else LACP) for i in range(50_000)]
    run = run_files(tmp_path, link(bypass=["lldp", "lacp"]), clear=flood, secure=flood)
    for passed in run.secure, run.clear:
        assert [frame for frame in passed if frame[12:14] == b"\x88\x09"] == flood[::500]
        assert len(passed) < len(flood)


def has_carrier(pair, interface):
    return "LOWER_UP" in pair.namespace.ip(f"link show {interface}")


def wait_for_carrier(pair, interface, present):
    wait_until(lambda: has_carrier(pair, interface) == present, what=f"carrier {present}")


def wait_until_carrying(pair):
    def arrived():
        pair.host_a.send(numbered(0, ethertype=LACP))
        return numbered(0, ethertype=LACP) in pair.host_b.drain()

    wait_until(arrived)


def test_a_lost_secure_link_takes_both_clear_ports_down_and_up(pair):
    pair.configure(link(link_loss_forwarding=True)).start()
    pair.namespace.ip("link set a-wan down")
    wait_for_carrier(pair, "a-host", False), wait_for_carrier(pair, "b-host", False)
    pair.namespace.ip("link set a-wan up")
    wait_for_carrier(pair, "a-host", True), wait_for_carrier(pair, "b-host", True)
    pair.host_a.drain()
    wait_until_carrying(pair)


def test_exhaustion_takes_the_clear_port_down_until_a_new_key_comes(pair):
    table = link(link_loss_forwarding=True)
    table["tx"]["sa"][0]["pn"] = 2**32 - 3
    pair.configure(table).start().carry(3)
    wait_for_carrier(pair, "a-host", False)
    assert has_carrier(pair, "b-host")
    pair.b.link["rx"][0]["sa"].append(sa("new", an=1))
    pair.a.link["tx"]["sa"].append(sa("new", an=1))
    pair.b.reload(), pair.a.reload()
    wait_for_carrier(pair, "a-host", True)
    pair.host_a.drain()
    wait_until_carrying(pair)


@pytest.mark.parametrize("forwarding", [True, False])
def test_the_clear_port_stays_up_through_a_rekey_or_without_forwarding(pair, forwarding):
    table = link(link_loss_forwarding=forwarding)
    table["tx"]["sa"].append(sa("next", an=1))
    pair.configure(table).start()
    changes = pair.namespace.run("cat", "/sys/class/net/a-host/carrier_changes").stdout
    if forwarding:
        pair.a.ctl("rekey", "wan")
        pair.carry(10)
    else:
        pair.namespace.ip("link set b-wan down")
        wait_until(lambda: not pair.a.status()["secure"])
    assert pair.namespace.run("cat", "/sys/class/net/a-host/carrier_changes").stdout == changes
