"""Key agreement beside its neighbours: farewells, links that share a CAK, and a peer's timers."""

import signal

import pytest
from lab import numbered, wait_until
from lab.gateway import diagnoses_of
from lab.mka import Carrier, await_state, configure_mka, is_mkpdu, mka_link, mka_of

FOREVER = {"hello_time": 30, "life_time": 120}  # No test waits so long, so no timer can help it.


@pytest.mark.parametrize("how", ["stop", "reload"])
@pytest.mark.parametrize("leaver", ["a", "b"])
def test_a_peer_that_leaves_cleanly_is_missed_at_once(pair, leaver, how):
    configure_mka(pair, mka=FOREVER).start()
    await_state("secure", pair.a, pair.b)
    leaves, stays = (pair.a, pair.b) if leaver == "a" else (pair.b, pair.a)
    links = leaves.links
    if how == "stop":
        leaves.stop()
    else:
        pair.namespace.veth("other-lan", "other-wan")
        ports = {"clear": {"iface": "other-lan"}, "secure": {"iface": "other-wan"}}
        leaves.links = [mka_link(name="other", **ports)]
        leaves.reload()
    await_state("no_peer", stays)
    assert not stays.status()["secure"] and mka_of(stays)["peers"] == []
    leaves.links = links
    leaves.start() if how == "stop" else leaves.reload()
    await_state("secure", pair.a, pair.b)
    pair.carry(3), pair.carry(3, backwards=True)


@pytest.mark.parametrize(
    ("times", "words"),
    [
        ({"hello_time": 0}, "from 1 to 30"),
        ({"life_time": 121}, "from 3 to 120"),
        ({"hello_time": 5, "life_time": 14}, "write 15 or more"),
    ],
)
def test_times_that_cannot_work_are_refused(pair, times, words):
    assert configure_mka(pair, mka=times).a.launch().wait() == 2 and words in pair.a.log


def test_the_icv_indicator_is_sent_if_asked_and_needs_no_match(pair):
    pair.configure(mka_link(1, mka={"icv_indicator": True}), mka_link(2)).start()
    await_state("secure", pair.a, pair.b)
    assert {frame[-20:-16] for frame in pair.from_a.drain()} == {b"\xff\x00\x00\x10"}
    assert b"\xff\x00\x00\x10" not in {frame[-20:-16] for frame in pair.from_b.drain()}


def test_a_peer_whose_hellos_outlast_our_life_time_is_named(pair):
    brief = {"hello_time": 1, "life_time": 3}
    pair.configure(mka_link(1, mka=brief), mka_link(2, mka=FOREVER)).start()
    await_state("secure", pair.a, pair.b)
    pair.b.process.send_signal(signal.SIGSTOP)  # A switch does not answer between its hellos.
    await_state("no_peer", pair.a)
    pair.b.process.send_signal(signal.SIGCONT)
    assert "set life_time" in wait_until(lambda: diagnoses_of(pair.a).get("peer_slow_hello"))


def test_links_that_share_a_cak_are_safe_however_their_wires_run(namespace, new_gateway, cleanup):
    names = "a1", "a2", "b1", "b2"
    carrier = cleanup.enter_context(Carrier(namespace, names))
    for name in names:
        namespace.veth(f"{name}-host", f"{name}-lan")
    hosts = {name: namespace.wire(f"{name}-host") for name in names}

    def member(name):
        ports = {"clear": {"iface": f"{name}-lan"}, "secure": {"iface": f"{name}-wan"}}
        brief = {"hello_time": 1, "life_time": 3}
        return mka_link(cipher="gcm-aes-xpn-128", mka=brief, name=name, **ports)

    def wire(*groups):
        def deliver(sender, frame):
            group = next(group for group in groups if sender in group)
            for name in set(group) - {sender}:
                carrier.wires[name].send(frame)

        carrier.deliver = deliver

    def links():
        return {link["name"]: link for gateway in gateways for link in gateway.show()["links"]}

    def check_pairs(*pairs):
        def settled():
            now = links()
            return all(
                now[one]["secure"]
                and [sc["sci"] for sc in now[one]["rx_scs"]] == [now[other]["sci"]]
                for pair in pairs
                for one, other in (pair, pair[::-1])
            )

        wire(*pairs)
        wait_until(settled, 40)
        for one, other in (*pairs, *(pair[::-1] for pair in pairs)):
            hosts[one].send(numbered(0))
            assert hosts[other].receive() == [numbered(0)]
        assert all(host.drain() == [] for host in hosts.values())

    wire(("a1", "b1"), ("a2", "b2"))
    gateways = [new_gateway(g, [member(f"{g}1"), member(f"{g}2")], namespace).start() for g in "ab"]
    check_pairs(("a1", "b1"), ("a2", "b2"))
    check_pairs(("a1", "b2"), ("a2", "b1"))
    wire(names)
    wait_until(lambda: {link["mka"]["state"] for link in links().values()} == {"looped"})
    hosts["a1"].send(numbered(0))
    gateways[0].wait_for("OutPktsNoSA")
    assert "their wires are joined" in diagnoses_of(gateways[0])["no_agreement"]
    check_pairs(("a1", "b1"), ("a2", "b2"))

    # Every frame had the same text, so one key and nonce used twice would show as equal bytes.
    protected = [frame[28:-16] for _, frame in carrier.seen if not is_mkpdu(frame)]
    assert len(set(protected)) == len(protected) == 12
