"""`rate` and `express` on live ports. Here the rate is only a ceiling; macsec-bench times it."""

import time

import pytest
from lab import link, numbered, run_files, sequence_of, wait_until, wire_pn
from lab.carrier import opened, tag
from lab.gateway import diagnoses_of
from lab.mka import await_state, configure_mka, mka_of
from lab.trunk import assert_carries, branch, reload_links, set_links, status_of

BPDU = bytes.fromhex("0180c2000000 020000000a0a 0026 424203").ljust(60, b"\0")
BULK = [numbered(i, 1514) for i in range(100)]
ENCAPSULATE = pytest.mark.parametrize("encapsulate", [False, True])


def settled_totals(gateway, offered):
    """The outbound totals, once they cover every frame."""

    def totals():
        out = gateway.status()["totals"]["out"]
        return out["forwarded"] + out["dropped"] == offered and out

    return wait_until(totals, what="every frame being counted")


@pytest.mark.parametrize(
    ("express", "first"),
    [(None, [4, 5, 6, 7]), ([1, 6], [1, 6]), ([], [])],
)
def test_what_goes_first(tmp_path, express, first):
    by_priority = [numbered(p, tags=tag(9, p)) for p in range(8)]
    control = [BPDU, *(numbered(0, ethertype=each) for each in (0x88F7, 0x8809, 0x88CC))]
    frames = [numbered(0), numbered(0, ethertype=0x88F7, tags=tag(9)), *by_priority, *control]
    table = link(rate="10M", express=express)
    wire = run_files(tmp_path, table, clear=frames).secure
    ahead = [by_priority[p] for p in first] + control
    assert opened(table, wire) == ahead + [frame for frame in frames if frame not in ahead]
    assert [wire_pn(frame) for frame in wire] == list(range(1, len(frames) + 1))


@ENCAPSULATE
@pytest.mark.parametrize("workers", [[0], [0, 1]])
def test_under_overload_express_frames_pass_and_a_strict_peer_drops_nothing(
    pair, encapsulate, workers
):
    pair.a.daemon["workers"] = workers
    pair.configure(link(rate="4M", encapsulate=encapsulate, window=0)).start()
    urgent = [numbered(i, 100, tags=tag(9, 4)) for i in range(50)]
    began = time.monotonic()
    for i, frame in enumerate(urgent):
        pair.host_a.send(*(numbered(10 * i + j, 1514) for j in range(10)), frame)
        time.sleep(0.01)
    totals = settled_totals(pair.a, 550)
    arrived, wire = pair.host_b.receive(totals["forwarded"]), pair.from_a.drain()
    assert 8 * sum(len(frame) + 24 for frame in wire[:-2]) <= 4e6 * (time.monotonic() - began)

    assert [frame for frame in arrived if len(frame) == 100] == urgent
    bulk = [sequence_of(frame) for frame in arrived if len(frame) == 1514]
    assert bulk == sorted(set(bulk))
    counters = pair.a.counters()
    assert (counters["OutPktsBulkDropped"], counters["OutPktsExpressDropped"]) == (
        500 - len(bulk),
        0,
    )
    assert len(bulk) < 500 and pair.b.status()["totals"]["in"]["dropped"] == 0
    assert diagnoses_of(pair.a) == {}


def test_too_much_express_traffic_is_counted_and_named(pair):
    pair.configure(link(rate="1M", express=[0])).start().host_a.send(*BULK)
    totals = settled_totals(pair.a, len(BULK))
    assert pair.a.counters()["OutPktsExpressDropped"] == totals["dropped"] > 0
    assert list(diagnoses_of(pair.a)) == ["express_over_rate"]


@ENCAPSULATE
def test_key_agreement_goes_on_under_a_flood_of_express_frames(pair, encapsulate):
    configure_mka(pair, rate="128k", express=[0], encapsulate=encapsulate).start()
    await_state("secure", pair.a, pair.b)
    before = mka_of(pair.b)
    for _ in range(70):  # Longer than a peer stays live unheard.
        pair.host_a.send(*BULK[:20])
        time.sleep(0.1)
    after = mka_of(pair.b)
    assert (after["state"], after["key_number"]) == ("secure", before["key_number"])
    assert pair.a.counters()["OutPktsExpressDropped"] > 1000


def test_a_link_with_a_backlog_holds_up_no_other_and_can_be_removed(pair):
    slow, other = branch("slow", 10, rate="64k"), branch("other", 20)
    set_links(pair, slow, other).start()
    pair.host_a.send(*[numbered(0, 1518, tags=tag(10))] * 3000)
    assert_carries(pair, 20)
    wait_until(lambda: status_of(pair.a, "slow")["counters"]["OutPktsBulkDropped"] > 2900)
    reload_links(pair, other)
    assert_carries(pair, 20)


@ENCAPSULATE
def test_frames_that_wait_are_counted_when_the_link_moves_or_the_daemon_stops(pair, encapsulate):
    pair.configure(link(rate="64k", encapsulate=encapsulate)).start()
    pair.host_a.send(*BULK)
    pair.a.wait_for("OutPktsBulkDropped", 90)
    pair.a.link["secure"]["vlan"] = 5
    pair.a.reload()
    dropped = settled_totals(pair.a, len(BULK))["dropped"]
    pair.host_a.send(*BULK)
    wait_until(lambda: pair.a.status()["totals"]["out"]["dropped"] >= dropped + 90)
    totals = pair.a.stop()["links"][0]["totals"]["out"]
    assert totals["forwarded"] + totals["dropped"] == 2 * len(BULK)


@pytest.mark.parametrize("kind", ["tap", "xdp", "memif"])
def test_other_kinds_of_port_keep_to_the_rate(pair, tmp_path, kind):
    pair.configure(link(rate="2M", encapsulate=True, carrier_mtu=1400))
    if kind == "memif":
        pair.a.link["secure"] = {"memif": str(tmp_path / "m"), "role": "server"}
        pair.b.link["secure"] = {"memif": str(tmp_path / "m")}
    else:
        pair.a.link["secure"] = {kind: "a-wan" if kind == "xdp" else "a-tap"}
    pair.start()
    if kind == "tap":
        pair.namespace.ip("link add name br0 up type bridge mcast_snooping 0")
        pair.namespace.ip("link set a-tap master br0", "link set a-wan master br0")
    wait_until(lambda: pair.host_a.send(BPDU) or pair.host_b.drain())
    began = time.monotonic()
    pair.host_a.send(*BULK[:8])
    arrived = []
    wait_until(lambda: arrived.extend(pair.host_b.drain()) or BULK[7] in arrived)
    assert [frame for frame in arrived if frame != BPDU] == BULK[:8]
    assert time.monotonic() - began >= 7 * 1514 * 8 / 2e6
