"""Two daemons agree keys, and change them without loss."""

import json
import subprocess
import time
from datetime import UTC, datetime, timedelta

import pytest
from lab import SCI_A, SCI_B, numbered, wait_until, write_pcap
from lab.mka import (
    Traffic,
    await_state,
    cak,
    configure_mka,
    distributed_sak,
    is_mkpdu,
    mka_link,
    mka_of,
)
from model import secy
from model.suites import SUITES


def start_secure(pair, **settings):
    configure_mka(pair, **settings).start()
    await_state("secure", pair.a, pair.b)


def test_two_daemons_are_secure_within_a_second_of_both_starting(pair):
    def seconds_to_secure():
        pair.close()
        configure_mka(pair).start()
        started = time.monotonic()
        await_state("secure", pair.a, pair.b)
        return time.monotonic() - started

    assert any(seconds_to_secure() < 1 for _ in range(3))  # the machine may stall us once


def test_nothing_passes_until_a_key_is_agreed_and_then_everything(pair):
    configure_mka(pair)
    pair.a.start()
    pair.host_a.send(numbered(0))
    pair.a.wait_for("OutPktsNoSA")
    pair.b.start()
    await_state("secure", pair.a, pair.b)
    assert all(map(is_mkpdu, pair.from_a.drain()))

    pair.carry(200, 1514)
    pair.carry(200, backwards=True)
    a, b = mka_of(pair.a), mka_of(pair.b)
    assert (a["is_key_server"], b["is_key_server"]) == (True, False)
    assert a["key_server"] == b["key_server"] == b["peers"][0]["sci"]
    assert (b["key_number"], b["an"], b["live_peers"], b["reason"]) == (1, 0, 1, None)
    assert b["ckn"] == cak()["ckn"] and b["peers"][0]["member_id"] == a["member_id"]
    assert f"key server {a['key_server']}" in pair.b.log and "key number 1" in pair.b.log
    assert cak()["cak"] not in pair.a.log + json.dumps(pair.a.show())
    assert pair.host_a.drain() == pair.host_b.drain() == []  # no MKPDU reached a LAN


def test_every_suite_carries_the_frames_that_the_model_expects(pair):
    key = cak("long", 256)
    pair.configure(mka_link(1, tx={"sci": SCI_A}), mka_link(2, tx={"sci": SCI_B})).start()
    ieee = {
        "gcm-aes-128": "",
        "gcm-aes-256": "02",
        "gcm-aes-xpn-128": "03",
        "gcm-aes-xpn-256": "04",
    }
    for cipher, suite in reversed(SUITES.items()):
        for gateway in pair.a, pair.b:
            gateway.link.update(cipher=cipher, encrypt=suite.can_encrypt, allow_weak_cipher=True)
            gateway.link["mka"]["key"] = [key]
            gateway.reload()
        await_state("secure", pair.a, pair.b)
        pair.carry(backwards=True)
        pair.carry()
        frames = pair.from_a.drain()
        mi, number, identifier, sak = distributed_sak(frames, key)
        assert identifier[-2:] == ieee.get(cipher, identifier[-2:])
        mask = number[2:] + number[:2] + bytes(8)
        salt = bytes(x ^ y for x, y in zip(mi, mask, strict=True))
        sent = [frame for frame in frames if not is_mkpdu(frame)]
        params = secy.Params(
            cipher,
            sak,
            bytes.fromhex(SCI_A),
            an=mka_of(pair.a)["an"],
            ssci=(2).to_bytes(4),  # B has the greater SCI
            salt=salt,
            encrypt=suite.can_encrypt,
        )
        assert sent == [secy.protect(numbered(pair.sent - 1), params)], cipher


@pytest.mark.parametrize("cipher", ["gcm-aes-128", "gcm-aes-xpn-256"])
def test_rekey_from_either_end_is_in_force_on_return_and_loses_nothing(pair, cipher):
    start_secure(pair, cipher=cipher, mka={"delay_protect": True}, link_loss_forwarding=True)
    wait_until(
        lambda: all("brings it up" in g.log or "takes it" not in g.log for g in (pair.a, pair.b))
    )
    pair.carry()
    logs = [len(pair.a.log), len(pair.b.log)]
    with Traffic(pair.host_a, pair.host_b):
        for number in range(2, 11):
            gateway = (pair.a, pair.b)[number % 2]
            assert f"AN {(number - 1) % 4}" in gateway.ctl("rekey", "wan").stdout
            assert mka_of(gateway)["key_number"] == number
    assert "down" not in pair.a.log[logs[0] :] + pair.b.log[logs[1] :]
    status = pair.b.status()
    assert status["rx_scs"][0]["counters"]["InPktsOK"] == status["counters"]["InPktsOK"]


def test_rekey_after(pair):
    start_secure(pair)
    pair.b.link["mka"]["rekey_after"] = 1
    with Traffic(pair.host_a, pair.host_b):
        pair.b.reload()
        wait_until(lambda: mka_of(pair.a)["key_number"] >= 4)


def test_rekey_without_a_peer_says_why_not(pair):
    configure_mka(pair).a.start()
    result = pair.a.ctl("rekey", "wan", check=False)
    assert result.returncode == 1 and "no peer heard" in result.stderr


@pytest.mark.parametrize("restarted", ["a", "b"])
def test_a_crashed_daemon_gets_a_new_key(pair, restarted):
    start_secure(pair)
    pair.carry()
    first = [frame for frame in pair.from_a.drain() if not is_mkpdu(frame)]
    getattr(pair, restarted).kill()
    getattr(pair, restarted).start()
    await_state("secure", pair.a, pair.b)
    wait_until(lambda: mka_of(pair.a)["an"] == mka_of(pair.b)["an"] != 0)
    pair.send_to_b(*first)
    pair.carry(10)  # and not the replayed frame
    pair.carry(10, backwards=True)


def test_the_cak_changes_by_reload_without_loss(pair):
    start_secure(pair)
    with Traffic(pair.host_a, pair.host_b):
        for name, order in ("two", (pair.a, pair.b)), ("three", (pair.b, pair.a)):
            number = mka_of(pair.a)["counters"]["saks_generated"]
            for gateway in order:
                gateway.link["mka"]["key"] = [cak(name, 256)]
            order[0].reload()
            assert [key["state"] for key in mka_of(order[0])["keys"]] == ["standby", "retiring"]
            assert "has ended or been removed" in order[0].log
            order[1].reload()
            wait_until(lambda n=number: mka_of(pair.b)["counters"]["saks_accepted"] > n)
            wait_until(lambda: len(mka_of(pair.a)["keys"] + mka_of(pair.b)["keys"]) == 2)
            assert mka_of(pair.a)["ckn"] == mka_of(pair.b)["ckn"] == cak(name)["ckn"]


def test_a_key_chain_moves_on_by_the_clock_and_ends_in_the_fallback(pair):
    start_secure(pair)
    now = datetime.now(UTC).replace(microsecond=0)
    change, end = now + timedelta(seconds=3), now + timedelta(seconds=6)
    chain = [cak(end=change), cak("two", start=change, end=end), cak("spare", fallback=True)]
    with Traffic(pair.host_a, pair.host_b):
        for gateway in pair.a, pair.b:
            gateway.link["mka"]["key"] = chain
            gateway.reload()
        for key, moment in (chain[1], change), (chain[2], end):
            wait_until(lambda key=key: f"under CKN {key['ckn']}" in pair.b.log)
            assert datetime.now(UTC) >= moment
        wait_until(lambda: mka_of(pair.b)["counters"]["saks_accepted"] == 3)
    assert [key["state"] for key in mka_of(pair.b)["keys"]] == ["expired", "expired", "active"]


@pytest.mark.parametrize(
    ("settings", "state", "words"),
    [
        ({"mka": {"key": [cak("other")]}}, "unknown_ckn", f"CKN: a peer uses {cak()['ckn']}"),
        ({"mka": {"key": [cak(cak="5a" * 15 + "01")]}}, "wrong_cak", "wrong CAK"),
        ({"cipher": "aegis-128l"}, "cipher_mismatch", "the key server offers gcm-aes-128"),
        ({"encrypt": False}, "confidentiality_mismatch", "offers encrypt = true"),
        ({"offset": 30}, "confidentiality_mismatch", "offset = 0"),
        ({"tx": {"sci": SCI_A}}, "duplicate_sci", "has our SCI"),
    ],
)
def test_a_mismatch_passes_nothing_and_is_named(pair, settings, state, words):
    pair.configure(mka_link(1, tx={"sci": SCI_A}), mka_link(2, **settings)).start()
    await_state(state, pair.b)
    assert words in mka_of(pair.b)["reason"] and words in pair.b.ctl("show").stdout
    wait_until(lambda: words in pair.b.log)
    for host, gateway in (pair.host_a, pair.a), (pair.host_b, pair.b):
        host.send(numbered(0))
        gateway.wait_for("OutPktsNoSA")
    assert all(map(is_mkpdu, pair.from_a.drain() + pair.from_b.drain()))


def test_tshark_dissects_every_kind_of_mkpdu(pair, tmp_path):
    start_secure(pair)
    for cipher, name in ("gcm-aes-xpn-256", "x"), ("aegis-128l", "y" * 32):
        for gateway in pair.a, pair.b:
            gateway.link["cipher"] = cipher
            gateway.link["mka"] |= {"key": [cak(name, 256)], "delay_protect": True}
            gateway.reload()
        await_state("secure", pair.a, pair.b)
        pair.b.ctl("rekey", "wan")
    frames = pair.from_a.drain() + pair.from_b.drain()
    write_pcap(tmp_path / "mka.pcap", frames)
    command = ["tshark", "-n", "-r", tmp_path / "mka.pcap", "-V"]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert text.count("\nMACsec Key Agreement") == len(frames)
    assert "Expert Info" not in text and "Malformed" not in text
    for words in "Live Peer", "Potential Peer", "SAK Use", "Distributed SAK", "GCM-AES-XPN-256":
        assert words in text
