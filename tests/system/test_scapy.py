"""The daemon against implementations that share no code with it: scapy, tshark and the model."""

import random
import subprocess

import pytest
from lab import SALT, SCI_A, SCI_B, link, numbered, pad, run_files
from model import secy
from model.suites import STANDARD, SUITES
from scapy.contrib.macsec import MACsecSA
from scapy.layers.l2 import Ether


def scapy_protect(frame, sci, sa, pn, encrypt=True, send_sci=True):
    extended = {}
    if "salt" in sa:
        extended = {"xpn_en": True, "ssci": sa["ssci"], "salt": bytes.fromhex(sa["salt"])}
    key = bytes.fromhex(sa["key"])
    peer = MACsecSA(bytes.fromhex(sci), sa["an"], pn, key, 16, encrypt, send_sci, **extended)
    return bytes(peer.encrypt(peer.encap(Ether(frame))))


def random_frames(rng, count, shortest=36):
    """From the shortest that the daemon does not pad, to jumbo."""
    lengths = [rng.randint(shortest, rng.choice([70, 200, 1514])) for _ in range(count - 2)]
    return [rng.randbytes(12) + b"\x88\xb5" + rng.randbytes(n - 14) for n in [*lengths, 1514, 9014]]


def link_from(cipher, pn, **settings):
    table = link(cipher, mtu=9000, **settings)
    ours, theirs = table["tx"]["sa"][0], table["rx"][0]["sa"][0]
    ours |= {"pn": pn, "an": 2}
    theirs |= {"pn": pn, "an": 3}
    return table, ours, theirs


@pytest.mark.parametrize("send_sci", [True, False])
@pytest.mark.parametrize("encrypt", [True, False])
@pytest.mark.parametrize("cipher", STANDARD)
def test_random_frames_match_scapy(tmp_path, cipher, encrypt, send_sci):
    frames = random_frames(random.Random(f"{cipher} {encrypt} {send_sci}"), 100)
    first = 2**32 - 50 if "xpn" in cipher else 65500
    table, ours, theirs = link_from(cipher, first, encrypt=encrypt, send_sci=send_sci)

    def by_scapy(sci, sa):
        return [
            scapy_protect(frame, sci, sa, pn, encrypt, send_sci)
            for pn, frame in enumerate(frames, first)
        ]

    run = run_files(tmp_path, table, clear=frames, secure=by_scapy(SCI_B, theirs))
    assert run.secure == by_scapy(SCI_A, ours)
    assert run.clear == [pad(frame) for frame in frames]


@pytest.mark.parametrize("cipher", SUITES)
def test_every_suite_matches_the_model(tmp_path, cipher):
    frames = random_frames(random.Random(cipher), 12)[:-1]
    suite = SUITES[cipher]
    first = 2**32 - 5 if suite.pn_bits == 64 else 250
    offset = 30 if suite.allows_offset else 0
    table, ours, theirs = link_from(cipher, first, offset=offset)

    def by_model(sci, sa):
        fixed = {
            "cipher": cipher,
            "key": bytes.fromhex(sa["key"]),
            "sci": bytes.fromhex(sci),
            "an": sa["an"],
            "ssci": sa.get("ssci", 0).to_bytes(4),
            "salt": bytes.fromhex(SALT),
            "encrypt": suite.can_encrypt,
            "offset": offset,
        }
        return [secy.protect(f, secy.Params(pn=pn, **fixed)) for pn, f in enumerate(frames, first)]

    run = run_files(tmp_path, table, clear=frames, secure=by_model(SCI_B, theirs))
    assert run.secure == by_model(SCI_A, ours)
    assert run.clear == [pad(frame) for frame in frames]


def test_scapy_makes_the_worked_frames_of_the_unit_tests():
    frame = bytes.fromhex("02000000000202000000000188b501020304")
    sa = {"an": 0, "key": bytes(range(16)).hex()}
    assert scapy_protect(frame, SCI_A, sa, 1).hex().endswith("519d9faf278d462568108610f071dddd")
    extended = scapy_protect(frame, SCI_A, sa | {"ssci": 1, "salt": SALT}, 2**32)
    assert extended.hex().endswith("2571a0c558c3a1fc0d0b889d43e101cf")


@pytest.mark.parametrize("send_sci, shortest", [(True, 28), (False, 36)])
def test_short_frames_are_padded_before_the_icv_and_accepted_padded_after_it(
    tmp_path, send_sci, shortest
):
    frames = [numbered(n, n) for n in range(14, 62)]
    table, ours, theirs = link_from("gcm-aes-128", 1, send_sci=send_sci)
    from_a_nic = [
        scapy_protect(frame, SCI_B, theirs, pn, True, send_sci).ljust(60, b"\xaa")
        for pn, frame in enumerate(frames, 1)
    ]
    run = run_files(tmp_path, table, clear=frames, secure=from_a_nic)
    assert run.clear == [pad(frame) for frame in frames]
    assert run.secure == [
        scapy_protect(frame.ljust(shortest, b"\0"), SCI_A, ours, pn, True, send_sci)
        for pn, frame in enumerate(frames, 1)
    ]


def test_malformed_frames_are_counted_and_the_next_good_one_passes(tmp_path):
    rng = random.Random(5)
    table, _, theirs = link_from("gcm-aes-xpn-256", 1)
    good = scapy_protect(numbered(0, 100), SCI_B, theirs, 1)
    bad = [good[:length] for length in range(len(good))]
    bad += [good[:14] + rng.randbytes(rng.randrange(200)) for _ in range(2000)]
    run = run_files(tmp_path, table, secure=[*bad, good], clear=[bytes(n) for n in range(14)])
    assert (run.clear, run.secure) == ([numbered(0, 100)], [])
    assert sum(n for name, n in run.counters.items() if name.startswith("InPkts")) == len(bad) + 1
    assert run.counters["OutPktsTooShort"] == 14


def test_tshark_dissects_the_output(tmp_path):
    table, _, _ = link_from("gcm-aes-xpn-256", 7)
    run_files(tmp_path, table, clear=[numbered(0, 42), numbered(1, 1514)])
    fields = ["TCI.E", "AN", "SL", "PN", "SCI.system_identifier", "SCI.port_identifier"]
    command = ["tshark", "-r", tmp_path / "secure-out.pcap", "-T", "fields"]
    command += [f"-emacsec.{field}" for field in fields] + ["-e_ws.expert", "-e_ws.malformed"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    output = output.replace("True", "1")  # as tshark 4.0 prints it
    assert [line.split() for line in output.splitlines()] == [
        ["1", "0x02", "30", "7", "02:00:00:00:00:01", "1"],
        ["1", "0x02", "0", "8", "02:00:00:00:00:01", "1"],
    ]
