"""An operator's edits, made to real daemons. tests/unit/journal has every sequence of them."""

import copy
import shutil

import pytest
from lab import ROOT, SCI_A, link, mirror, numbered, run_files, sa, wait_until, wire_pn
from lab.gateway import diagnoses_of
from model.common import xor

XPN = "gcm-aes-xpn-256"


def apply(how, *gateways):
    for gateway in gateways:
        gateway.reload() if how == "reload" else (gateway.stop(), gateway.start())


def check_refused(gateway, wire, sink, frames):
    dropped = gateway.status()["totals"]["in"]["dropped"]
    wire.send(*frames)
    wait_until(lambda: gateway.status()["totals"]["in"]["dropped"] == dropped + len(frames))
    assert sink.drain() == []


@pytest.mark.parametrize("how", ["reload", "restart"])
@pytest.mark.parametrize("cipher", ["gcm-aes-128", XPN])
def test_files_swapped_and_swapped_back_repeat_no_nonce_and_no_frame(pair, cipher, how):
    seen, table = [], link(cipher)
    pair.configure(table).start()
    for _ in range(3):
        pair.carry(20), pair.carry(20, backwards=True)
        pair.b.stop()
        pair.host_a.send(*[numbered(0)] * 5)  # B never learns of these.
        own = pair.from_a.receive(25)
        seen += own + pair.from_b.receive(20)
        table = mirror(table)
        pair.configure(table)
        apply(how, pair.a)
        check_refused(pair.a, pair.from_a, pair.host_a, seen)
        pair.from_b.drain()
        pair.b.start()
        assert "key_shared" not in diagnoses_of(pair.a)
    nonces = [(frame[20:28], wire_pn(frame)) for frame in seen]
    assert len(set(nonces)) == len(nonces) == 135


@pytest.mark.parametrize("how", ["reload", "restart"])
def test_recorded_frames_without_an_sci_stay_refused_when_the_peers_sci_is_edited(pair, how):
    pair.configure(link(XPN, send_sci=False)).start().carry(20)
    pair.b.link["rx"][0]["sci"] = "0200000000770001"
    apply(how, pair.b)
    check_refused(pair.b, pair.from_b, pair.host_b, pair.from_a.receive(20))
    pair.carry(1)


def test_keys_that_move_to_another_link_keep_their_marks(pair):
    def place(*order):
        for name, gateway in ("a", pair.a), ("b", pair.b):
            gateway.links = []
            for vlan, keys in enumerate(order, 1):
                table = link(XPN, keys) if name == "a" else mirror(link(XPN, keys))
                ports = {side: {"iface": f"{name}-{port}", "vlan": vlan} for side, port in sides}
                gateway.links.append(table | ports | {"name": str(vlan)})

    sides = ("clear", "lan"), ("secure", "wan")
    place("red", "blue")
    pair.start().host_a.send(numbered(1, 64, tags=b"\x81\0\0\1"))
    pair.host_b.receive()
    [recorded] = pair.from_a.receive()
    place("blue", "red")
    pair.a.reload(), pair.b.reload()
    pair.send_to_b(recorded[:15] + b"\2" + recorded[16:])
    pair.b.wait_for("InPktsLate", index=1)
    pair.host_a.send(numbered(2, 64, tags=b"\x81\0\0\2"))
    assert [frame[15] for frame in pair.host_b.receive()] == [2]
    assert [wire_pn(frame[4:]) for frame in pair.from_a.receive(2)] == [1, 2]


def test_reset_rx_lowers_no_nonce_and_lets_in_none_of_our_own_frames(pair):
    pair.configure(link(XPN)).start()
    pair.carry(5), pair.carry(30, backwards=True)
    pair.b.stop()
    pair.a.ctl("reset-rx", "wan")
    pair.configure(mirror(link(XPN))).a.reload()
    pair.a.ctl("reset-rx", "wan")
    check_refused(pair.a, pair.from_a, pair.host_a, pair.from_a.receive(5))
    assert int(pair.a.status()["tx"][0]["next_pn"]) > 30


@pytest.mark.parametrize("how", ["reload", "restart"])
@pytest.mark.parametrize("mistake", [{"pn": 1 << 40}, {"salt": "ff" * 12}], ids=["pn", "salt"])
def test_a_mistake_that_carried_no_frame_is_cured_by_correcting_it(pair, mistake, how):
    pair.configure(link(XPN)).start()
    right = copy.deepcopy(pair.b.link)
    pair.b.link["tx"]["sa"][0] |= mistake
    pair.b.link["rx"][0]["sa"][0] |= mistake
    apply(how, pair.b)
    pair.host_a.send(numbered(0))
    wait_until(lambda: pair.b.status()["totals"]["in"]["dropped"] == 1)
    pair.b.links = [right]
    apply(how, pair.b)
    pair.carry(3), pair.carry(3, backwards=True)
    assert [wire_pn(frame) for frame in pair.from_b.receive(3)] == [1, 2, 3]


def test_a_new_ssci_does_not_undo_a_rekey(pair):
    table = link(XPN)
    table["tx"]["sa"].append(sa("next", XPN, an=1))
    pair.configure(table).start().a.ctl("rekey", "wan")
    for each in table["tx"]["sa"]:
        each["ssci"] = 7
    for how in "reload", "restart":
        apply(how, pair.a)
        assert [each["an"] for each in pair.a.status()["tx"] if each["active"]] == [1]


@pytest.mark.parametrize("edit", ["nothing", "sci", "an", "send_sci"])
def test_a_second_box_with_our_file_stops_the_key_for_good(pair, edit):
    ours = link(XPN, send_sci=edit != "send_sci")
    twins = copy.deepcopy(ours)
    twins["tx"]["sci"] = "0200000000770001" if edit == "sci" else SCI_A
    twins["tx"]["sa"][0]["an"] = 2 if edit == "an" else 0
    pair.configure(ours, twins).start()
    for count in 1, 2:
        pair.host_b.send(numbered(count))
        wait_until(lambda n=count: pair.a.status()["totals"]["in"]["dropped"] == n)
    wait_until(lambda: "another box sends with" in pair.a.log)
    pair.a.reload()
    pair.a.kill()
    pair.a.link["tx"]["sa"][0]["ssci"] = 9
    pair.a.start().ctl("reset-rx", "wan")
    assert "stopped for good" in diagnoses_of(pair.a)["key_shared"]
    pair.host_a.send(numbered(0))
    pair.a.wait_for("OutPktsPNExhausted")
    assert pair.from_a.drain() == []

    pair.configure(link(XPN, "new keys") | {"name": "wan"})
    pair.a.reload(), pair.b.reload()
    pair.carry(3)
    assert "key_shared" not in diagnoses_of(pair.a)


def test_a_reflection_stops_nothing_even_after_a_crash(pair):
    pair.configure(link(XPN)).start().carry(10)
    own = pair.from_a.receive(10)
    check_refused(pair.a, pair.from_a, pair.host_a, own)
    pair.a.kill()
    check_refused(pair.a.start(), pair.from_a, pair.host_a, own)
    pair.carry(1)
    assert "key_shared" not in diagnoses_of(pair.a)


def test_the_receive_marks_of_the_first_format_still_hold(pair):
    table = link(XPN)
    table["rx"][0]["sci"] = "02000000000b0001"
    table["rx"][0]["sa"][0] |= {"key": "22" * 32, "salt": bytes(range(12)).hex()}
    pair.configure(table).b.link["tx"]["sa"][0]["pn"] = 1000
    pair.a.state_dir.mkdir(parents=True)
    shutil.copy(ROOT / "tests/fixtures/journal-v1", pair.a.state_dir / "journal")
    pair.start()
    apply("restart", pair.a)
    pair.host_b.send(numbered(1000), numbered(1001))
    assert pair.host_a.receive() == [numbered(1001)]


@pytest.mark.parametrize(("cipher", "leaks"), [(XPN, True), ("gcm-siv-aes-256", False)])
def test_what_a_repeated_nonce_shows(tmp_path, cipher, leaks):
    """Two boxes that each begin with an empty journal stand for one that was restored."""
    same, first, second = numbered(0, 200), numbered(1, 200), numbered(2, 200)
    before = run_files(tmp_path / "before", link(cipher), clear=[same, first]).secure
    after = run_files(tmp_path / "after", link(cipher), clear=[same, second]).secure
    assert before[0] == after[0] and wire_pn(before[1]) == wire_pn(after[1])
    assert (xor(first, second)[12:] in xor(before[1], after[1])) == leaks
    assert (bytes(4) in xor(before[1], after[1])[28:]) == leaks
