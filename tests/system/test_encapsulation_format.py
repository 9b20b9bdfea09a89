"""MPPDUs between the daemon and the model, through files."""

import random

import pytest
from lab import link, mirror, numbered, run_files, sa
from lab.carrier import (
    A_TO_B,
    BROADCAST,
    opened,
    privacy_counters,
    sealed,
    seeded_frames,
    tag,
)
from model.privacy import (
    FINAL,
    FRAGMENT,
    FRAME,
    INITIAL,
    UNASSIGNED,
    Receiver,
    component,
    components_of,
    fragment,
    mppdu,
    pack_freely,
)
from model.suites import SUITES

ONE, TWO, LONG = numbered(1), numbered(2), numbered(3, 1000)


def packing(*cipher, **settings):
    return link(*cipher, **{"encapsulate": True, "carrier_mtu": 1500} | settings)


def deliver(folder, mppdus, table=None):
    table = table or packing()
    return run_files(folder, mirror(table), secure=sealed(table, mppdus))


@pytest.mark.parametrize("privacy", ["none", "pad", "constant"])
@pytest.mark.parametrize(("mtu", "carrier_mtu"), [(1500, 1500), (9000, 576), (9000, 9216)])
def test_the_model_unpacks_what_the_daemon_packs(tmp_path, mtu, carrier_mtu, privacy):
    rate = "200M" if privacy == "constant" else None
    table = packing(mtu=mtu, carrier_mtu=carrier_mtu, privacy=privacy, rate=rate)
    frames = seeded_frames(mtu + carrier_mtu, 200, mtu)
    run = run_files(tmp_path, table, clear=frames)
    mppdus, receiver = opened(table, run.secure), Receiver()
    assert receiver.unpack(*mppdus) == frames
    assert {each[:12] for each in mppdus} == {A_TO_B}
    assert max(map(len, run.secure)) <= 14 + carrier_mtu
    pieces = [body for each in mppdus for kind, body in components_of(each) if kind == FRAGMENT]
    assert all(len(body) - 4 >= 64 for body in pieces)
    if privacy == "pad":
        assert {(len(each) - 16) % 64 for each in mppdus} == {0}
    if privacy == "constant":
        assert len(set(map(len, mppdus))) == 1

    seen = receiver.counters
    assert (
        run.status["encapsulation"]["counters"].items()
        >= {
            "out-mppdus": seen["in-mppdus"],
            "out-ch-user-frames": 200,
            "out-ch-user-octets": sum(map(len, frames)),
            "out-ch-pad-octets": seen["in-pad-octets"],
            "out-encapsulated-frames": seen["in-encapsulated-frames"],
            "out-express-fragments": seen["in-user-express-fragments"],
            "out-preempt-fragments": seen["in-user-preemptable-fragments"],
        }.items()
    )
    assert run.counters["OutPktsEncrypted"] == len(mppdus)
    assert run.status["totals"]["out"].items() >= {"forwarded": 200, "dropped": 0}.items()


@pytest.mark.parametrize("workers", [[0], [0, 1]])
@pytest.mark.parametrize("seed", range(3))
def test_the_daemon_unpacks_what_the_model_packs(tmp_path, seed, workers):
    table, frames = packing(mtu=9000), seeded_frames(seed, 150, 9000)
    mppdus, receiver = pack_freely(frames, A_TO_B, random.Random(seed)), Receiver()
    run = run_files(tmp_path, mirror(table), secure=sealed(table, mppdus), workers=workers)
    assert run.clear == receiver.unpack(*mppdus) == frames
    assert privacy_counters(run.status) == +receiver.counters


@pytest.mark.parametrize("seed", range(3))
def test_under_loss_the_daemon_delivers_just_what_the_model_does(tmp_path, seed):
    rng, table, frames = random.Random(seed), packing(mtu=9000), seeded_frames(seed, 150, 4000)
    wire = run_files(tmp_path / "a", table, clear=frames).secure
    kept = [frame for frame in wire if rng.random() < 0.9]
    run, receiver = run_files(tmp_path / "b", mirror(table), secure=kept), Receiver()
    assert run.clear == receiver.unpack(*opened(table, kept))
    assert set(run.clear) < set(frames)
    assert privacy_counters(run.status) == +receiver.counters


@pytest.mark.parametrize("cipher", SUITES)
def test_every_suite_carries_mppdus(tmp_path, cipher):
    table, frames = packing(cipher), [ONE, numbered(2, 1514), TWO]
    wire = run_files(tmp_path / "a", table, clear=frames).secure
    assert Receiver().unpack(*opened(table, wire)) == frames
    assert run_files(tmp_path / "b", mirror(table), secure=wire).clear == frames


def test_short_frames_cost_the_carrier_less_than_unprotected(tmp_path):
    frames = [numbered(i) for i in range(3200)]
    wire = run_files(tmp_path, packing(), clear=frames).secure
    assert sum(len(each) + 24 for each in wire) < 0.85 * sum(len(each) + 24 for each in frames)


def test_a_frame_that_fits_is_not_cut_for_nothing(tmp_path):
    wire = run_files(tmp_path, packing(), clear=[LONG, LONG]).secure
    assert [components_of(each) for each in opened(packing(), wire)] == [[(FRAME, LONG)]] * 2


def test_one_mppdu_may_hold_more_frames_than_a_port_has_buffers(tmp_path):
    frames = [numbered(i, 22) for i in range(370 * 32)]
    row = [component(FRAME, frame) for frame in frames]
    mppdus = [mppdu(A_TO_B, *row[i : i + 370]) for i in range(0, len(row), 370)]
    assert deliver(tmp_path, mppdus).clear == [frame.ljust(60, b"\0") for frame in frames]


@pytest.mark.parametrize(
    ("middle", "delivered", "counter"),
    [
        (component(UNASSIGNED, b"abc"), [ONE, TWO], "in-unknown-mppcis"),
        (fragment(0x80 | INITIAL | FINAL, 0, LONG), [ONE, TWO], "in-unknown-mppcis"),
        (component(FRAME, bytes(13)), [ONE], "in-errored-mppdus"),
        (component(FRAGMENT, bytes(3)), [ONE], "in-errored-mppdus"),
        (b"\x3f\xff", [ONE], "in-errored-mppdus"),
        (b"\xbf\xff", [ONE], "in-errored-mppdus"),
        (fragment(FINAL, 5, LONG), [ONE, TWO], "in-preemptable-discard-fragments"),
        (fragment(INITIAL | FINAL, 5, bytes(13)), [ONE, TWO], "in-preemptable-discard-fragments"),
    ],
)
def test_a_malformed_mppdu_is_counted_and_stops_nothing(tmp_path, middle, delivered, counter):
    bad = mppdu(A_TO_B, component(FRAME, ONE), middle, component(FRAME, TWO))
    run = deliver(tmp_path, [bad, mppdu(A_TO_B, component(FRAME, LONG))])
    assert run.clear == [*delivered, LONG]
    assert privacy_counters(run.status)[counter] == 1


def test_a_frame_is_put_together_only_up_to_the_mtu(tmp_path):
    frames = [numbered(0, 1523), numbered(1, 1522)]
    pieces = [
        mppdu(A_TO_B, fragment(flags, 3 * i + j, frame[800 * j : 800 * (j + 1)]))
        for i, frame in enumerate(frames)
        for j, flags in enumerate((INITIAL, 0, FINAL))
    ]
    run = deliver(tmp_path, pieces)
    assert run.clear == frames[1:]
    assert run.status["totals"]["in"].items() >= {"forwarded": 1, "dropped": 1}.items()
    assert [each["code"] for each in run.status["diagnoses"]] == ["clear_mtu_too_small"]


def test_the_lans_frames_that_are_too_long_are_counted(tmp_path):
    frames = [numbered(0, 1515), numbered(1, 1522, tags=tag(1) * 2), ONE[:13]]
    run = run_files(tmp_path, packing(), clear=frames)
    assert Receiver().unpack(*opened(packing(), run.secure)) == frames[1:2]
    assert (run.counters["OutPktsTooLong"], run.counters["OutPktsTooShort"]) == (1, 1)
    assert run.status["totals"]["out"].items() >= {"forwarded": 1, "dropped": 2}.items()
    assert "the link's mtu is 1500" in run.status["diagnoses"][0]["text"]


def test_other_verified_frames_pass_as_they_are_and_in_order(tmp_path):
    for_another = mppdu(bytes.fromhex("02000000ffff") + A_TO_B[6:], component(FRAME, LONG))
    for_all = mppdu(BROADCAST + A_TO_B[6:], component(FRAME, TWO))
    run = deliver(tmp_path, [ONE, for_all, for_another])
    assert run.clear == [ONE, TWO, for_another]
    assert privacy_counters(run.status)["in-user-unprotected-frames"] == 2
    assert [each["code"] for each in run.status["diagnoses"]] == ["peer_does_not_encapsulate"]


@pytest.mark.parametrize("validate", ["check", "disabled"])
def test_an_mppdu_that_is_not_verified_is_not_unpacked(tmp_path, validate):
    table = packing(encrypt=False, validate=validate, allow_unprotected=True, replay=False)
    packed = mppdu(A_TO_B, component(FRAME, ONE))
    forged = sealed(table, [packed])[0][:-1] + b"!"
    assert run_files(tmp_path, mirror(table), secure=[packed, forged]).clear == [packed] * 2


def test_a_one_sided_setting_is_named_and_leaks_no_mppdu(tmp_path):
    between_hosts = mppdu(ONE[:12], component(FRAME, TWO))
    run = deliver(tmp_path, [between_hosts, mppdu(A_TO_B, component(FRAME, ONE))], link())
    assert (run.clear, run.counters["InPktsUnexpectedMPPDU"]) == ([between_hosts], 1)
    assert [each["code"] for each in run.status["diagnoses"]] == ["peer_encapsulates"]


def test_a_narrow_carrier_is_pointed_to_encapsulation(tmp_path):
    run = run_files(tmp_path, link(carrier_mtu=1500), clear=[numbered(0, 1482), numbered(1, 1514)])
    [diagnosis] = run.status["diagnoses"]
    assert (list(map(len, run.secure)), diagnosis["code"]) == ([1514], "mtu_too_small")
    assert "raise carrier_mtu by 32" in diagnosis["text"]
    assert "encapsulate = true" in diagnosis["text"]


def test_a_frame_is_cut_across_a_change_of_key(tmp_path):
    table, frames = packing(mtu=9000), [numbered(i, 9014) for i in range(3)]
    table["tx"]["sa"][0]["pn"] = 2**32 - 3
    table["tx"]["sa"].append(sa("next", an=1))
    wire = run_files(tmp_path / "a", table, clear=frames).secure
    assert [each[14] & 3 for each in wire[:4]] == [0, 0, 0, 1]
    assert run_files(tmp_path / "b", mirror(table), secure=wire).clear == frames


def test_each_member_of_a_group_is_reassembled_apart(tmp_path):
    members = [packing(name=f"member {i}") for i in range(100)]
    for i, member in enumerate(members):
        member["tx"]["sci"] = f"0200000001{i:02x}0001"
    frames = [numbered(i, 1000) for i in range(100)]
    halves = [
        sealed(
            member,
            [
                mppdu(BROADCAST + bytes.fromhex(member["tx"]["sci"][:12]), piece)
                for piece in (fragment(INITIAL, 7, frame[:500]), fragment(FINAL, 8, frame[500:]))
            ],
        )
        for member, frame in zip(members, frames, strict=True)
    ]
    hub = packing(rx=[member["tx"] for member in members])
    run = run_files(tmp_path, hub, clear=[ONE], secure=[h[i] for i in (0, 1) for h in halves])
    assert run.clear == frames
    assert run.secure[0][:6] == BROADCAST


def test_peer_address_is_the_destination(tmp_path):
    table = packing(peer_address="01:80:c2:00:00:03")
    [wire] = run_files(tmp_path / "a", table, clear=[ONE]).secure
    assert wire[:12] == bytes.fromhex("0180c2000003") + A_TO_B[6:]
    assert run_files(tmp_path / "b", mirror(table), secure=[wire]).clear == [ONE]


def test_bypass_still_crosses_in_the_clear_and_in_order(tmp_path):
    table, frames = packing(bypass=["lldp"]), [ONE, numbered(0, ethertype=0x88CC), TWO]
    wire = run_files(tmp_path / "a", table, clear=frames).secure
    assert len(wire) == 3 and wire[1] == frames[1]
    assert run_files(tmp_path / "b", mirror(table), secure=wire).clear == frames


def test_an_mppdu_shows_the_priority_of_its_frames_unless_the_channel_is_constant(tmp_path):
    frames = [numbered(i, tags=tag(9, priority)) for i, priority in enumerate((1, 1, 3, 1))]
    table = packing(secure={"vlan": 100})
    wire = run_files(tmp_path / "a", table, clear=frames).secure
    assert [each[12:16] for each in wire] == [tag(100, 1), tag(100, 3), tag(100, 1)]
    wire = run_files(tmp_path / "b", table | {"privacy": "constant", "rate": "1M"}, frames).secure
    assert {each[12:16] for each in wire} == {tag(100)}


def test_unpacked_frames_stay_out_of_another_links_vlan(pair):
    for name, gateway, end in ("a", pair.a, dict), ("b", pair.b, mirror):
        ports = {"clear": {"iface": f"{name}-lan"}, "secure": {"iface": f"{name}-wan"}}
        gateway.links = [end(packing()) | ports]
    tagged = {side: pair.b.link[side] | {"vlan": 7} for side in ("clear", "secure")}
    pair.b.links.append(link(name="other") | tagged)
    pair.start().host_a.send(numbered(0, 64, tags=tag(7)), ONE)
    assert pair.host_b.receive(1) == [ONE]
    assert pair.b.wait_for("InPktsWrongVlan")["InPktsWrongVlan"] == 1
