"""Loss is named, and what carriers do every day is not mistaken for an attack."""

import random

import pytest
from lab import link, mirror, numbered, run_files, wait_until
from lab.carrier import sealed
from lab.gateway import diagnoses_of
from lab.mka import configure_mka
from lab.paths import await_diagnosis, await_links, through_hub

SWITCH = "001122334455"
SWITCHES_OWN = [
    bytes.fromhex(head).ljust(60, b"\0")
    for head in (
        f"0180c2000000 {SWITCH} 0027 424203",  # a BPDU
        f"0180c2000008 {SWITCH} 0027 424203",  # a provider's
        f"01000ccccccd {SWITCH} 0032 aaaa03",  # PVST+
        f"01000ccccccc {SWITCH} 0032 aaaa03",  # CDP
        f"0180c200000e {SWITCH} 88cc",
        f"0180c2000002 {SWITCH} 8809 03",  # link OAM
        f"0180c2000034 {SWITCH} 8902",  # the carrier's CFM
        f"{SWITCH} {SWITCH} 9000",  # a keepalive
    )
]


def receive(tmp_path, frames, **settings):
    run = run_files(tmp_path, mirror(link(**settings)), secure=frames)
    return run, {each["code"]: each for each in run.status["diagnoses"]}


def shuffled(count, depth, seed=1):
    chance = random.Random(seed)
    frames = sealed(link(), [numbered(i) for i in range(count)])
    order = [0, *sorted(range(1, count), key=lambda i: i + chance.uniform(0, depth))]
    return [frames[i] for i in order]


@pytest.mark.parametrize("secure", [{}, {"vlan": 7}], ids=["untagged", "trunk"])
def test_a_switchs_own_frames_are_counted_and_are_no_fault(tmp_path, secure):
    run, diagnoses = receive(tmp_path, SWITCHES_OWN, secure=secure)
    assert run.status["totals"]["in"]["dropped"] == len(SWITCHES_OWN)
    assert diagnoses == {} and run.clear == []


def test_other_clear_frames_among_them_are_named_with_their_sender(tmp_path):
    eapol = bytes.fromhex("0180c2000003 020000000099 888e").ljust(60, b"\0")
    _, diagnoses = receive(tmp_path, [numbered(1), eapol, *SWITCHES_OWN])
    assert diagnoses["peer_in_clear"]["frames"] == 2
    assert "02:00:00:00:00:99, with EtherType 0x888e" in diagnoses["peer_in_clear"]["text"]


@pytest.mark.parametrize(("depth", "window"), [(3, 0), (400, 0), (3000, 16)])
def test_reordering_of_any_depth_is_neither_replay_nor_loss(tmp_path, depth, window):
    frames = shuffled(4000, depth)
    run, diagnoses = receive(tmp_path / "narrow", frames, window=window)
    assert set(diagnoses) == {"window_too_small"} and run.status["lost_frames"] == 0

    run, diagnoses = receive(tmp_path / "wide", frames, window=depth + 1)
    assert diagnoses == {} and run.status["lost_frames"] == 0 and len(run.clear) == 4000


def test_a_replay_is_still_named_amid_reordering(tmp_path):
    frames = shuffled(2000, 300)
    _, diagnoses = receive(tmp_path, frames + frames[100:150])
    assert diagnoses["replayed"]["frames"] == 50


def test_loss_is_counted_exactly_and_named_with_its_share(pair, cleanup):
    count = iter(range(1, 10**6))
    through_hub(pair, cleanup).passes = lambda *_: next(count) % 10 != 5
    pair.start()
    pair.host_a.send(*(numbered(i) for i in range(500)))
    pair.host_b.receive(450)
    wait_until(lambda: pair.b.status()["lost_frames"] == 50)
    diagnosis = await_diagnosis(pair.b, "carrier_loss")
    assert diagnosis["frames"] == 50
    assert "lost on the way here: 50 frames" in pair.b.ctl("show").stdout
    assert diagnoses_of(pair.a) == {}


def test_the_share_is_named_and_a_rare_loss_is_only_counted(tmp_path):
    frames = sealed(link(), [numbered(i) for i in range(12000)])
    _, diagnoses = receive(tmp_path / "often", [f for i, f in enumerate(frames) if i % 10 != 5])
    assert "about 10% of the peer's frames" in diagnoses["carrier_loss"]["text"]
    run, diagnoses = receive(tmp_path / "once", frames[:50] + frames[51:])
    assert run.status["lost_frames"] == 1 and diagnoses == {}


def test_a_restart_of_either_end_is_not_loss(pair):
    pair.start().carry(10)
    for end in pair.a.kill, pair.a.stop:
        end()
        pair.a.start()
        pair.carry(10)
    assert pair.b.stop()["links"][0]["lost_frames"] == 0

    pair.host_a.send(*(numbered(i) for i in range(20)))
    pair.a.wait_for("OutPktsEncrypted", 30)
    pair.b.start()
    pair.carry(10)
    assert pair.b.stop()["links"][0]["lost_frames"] == 0


def test_a_members_request_for_a_key_is_not_loss(pair):
    await_links(configure_mka(pair, probe_ms=100).start())
    for _ in range(2):
        pair.carry(10, backwards=True)
        pair.b.ctl("rekey", "wan")
    pair.carry(10, backwards=True)
    assert pair.a.stop()["links"][0]["lost_frames"] == 0


@pytest.mark.parametrize("side", ["clear", "secure"])
def test_what_bypass_drops_is_named(tmp_path, side):
    flood = [numbered(i, ethertype=0x88F7) for i in range(20000)]
    run = run_files(tmp_path, link(bypass=["lldp", "ptp"]), **{side: flood})
    (diagnosis,) = run.status["diagnoses"]
    assert diagnosis["code"] == "bypass_limited" and "EtherType 0x88f7" in diagnosis["text"]
    assert diagnosis["frames"] == 20000 - len(run.clear + run.secure)
