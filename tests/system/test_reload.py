"""Reloading and rekeying under traffic."""

import os
import signal
import subprocess
import time

import pytest
from lab import BUILD, link, numbered, sa, wait_until, wire_pn
from lab.traffic import Traffic

CIPHER = "gcm-aes-xpn-256"


def change_key(pair, generation):
    """B learns the next key and forgets the one before last; then A moves, and drops its old."""
    new = sa(f"generation {generation}", CIPHER, an=generation % 4)
    known = pair.b.link["rx"][0]["sa"]
    known[:] = [*known[-2:], new]
    pair.b.reload()
    pair.a.link["tx"]["sa"] = [new]
    pair.a.reload()


def change_keys_under_traffic(pair, goes_on):
    """Returns the number of changes, and each daemon's memory in KiB after 100 and at the end."""
    pair.configure(link(CIPHER))
    pair.a.daemon["workers"] = sorted(os.sched_getaffinity(0))[:2]
    pair.start()
    pair.from_a.socket.close()
    changes = 0
    with Traffic(pair.host_a, pair.host_b, in_flight=16) as traffic:
        while goes_on(changes):
            changes += 1
            change_key(pair, changes)
            # What was sent under one key has arrived before B forgets it, two changes later.
            sent = traffic.sent
            wait_until(lambda sent=sent: traffic.arrived >= sent)
            if changes == 100:
                early = pair.a.resident_kib(), pair.b.resident_kib()
    late = pair.a.resident_kib(), pair.b.resident_kib()
    a, b = pair.a.stop()["links"][0], pair.b.stop()["links"][0]
    assert a["counters"]["OutPktsEncrypted"] == b["counters"]["InPktsOK"] == traffic.sent
    assert b["rx_scs"][0]["counters"]["InPktsOK"] == traffic.sent
    print(f"{changes} changes, {traffic.sent} frames, {early} KiB then {late}")
    return changes, early, late


def assert_memory_is_flat(changes, early, late):
    """The journal remembers every key for good, which takes under 1 KiB each."""
    if (
        "libasan"
        not in subprocess.run(["ldd", BUILD / "macsecd"], capture_output=True, text=True).stdout
    ):
        for before, after in zip(early, late, strict=True):
            assert after - before < 1024 + changes


def test_a_thousand_key_changes_lose_nothing(pair):
    assert_memory_is_flat(*change_keys_under_traffic(pair, lambda changes: changes < 1000))


@pytest.mark.skipif("MACSECD_SOAK_SECONDS" not in os.environ, reason="set MACSECD_SOAK_SECONDS")
def test_soak(pair):
    end = time.monotonic() + int(os.environ["MACSECD_SOAK_SECONDS"])

    def goes_on(changes):
        time.sleep(0.5 if changes >= 100 else 0)
        return changes < 100 or time.monotonic() < end

    assert_memory_is_flat(*change_keys_under_traffic(pair, goes_on))


def test_a_removed_sa_comes_back_with_its_pn(pair):
    pair.start().carry(500)
    recorded = pair.from_a.receive(500)
    for gateway, sc in (pair.a, pair.a.link["tx"]), (pair.b, pair.b.link["rx"][0]):
        kept, sc["sa"] = sc["sa"], None
        gateway.reload()
        sc["sa"] = kept
        gateway.reload(), gateway.reload()
    pair.send_to_b(recorded[-1])
    pair.b.wait_for("InPktsLate")
    pair.carry()
    assert wire_pn(pair.from_a.drain()[-1]) > 500


def test_editing_names_resets_nothing(pair):
    pair.start().carry(20)
    for sc in pair.a.link["tx"], pair.b.link["rx"][0]:
        sc["sa"][0]["an"] = 2
    pair.b.reload(), pair.a.reload()
    recorded = bytearray(pair.from_a.receive(20)[-1])
    recorded[14] |= 2
    pair.send_to_b(recorded)
    pair.b.wait_for("InPktsLate")
    for sc in pair.a.link["tx"], pair.b.link["rx"][0]:
        sc["sci"] = "0200000000990001"
    pair.b.reload(), pair.a.reload()
    pair.carry()
    assert wire_pn(pair.from_a.drain()[-1]) == 21


def hold_back_one_frame(pair):
    """Returns a frame that A protected and B has not accepted, as it knew no such SC then."""
    pair.from_a.drain()
    pair.b.link["rx"][0]["sci"], right = "02000000ffff0001", pair.b.link["rx"][0]["sci"]
    pair.b.reload()
    refused = pair.b.counters()["InPktsNoSAError"]
    pair.host_a.send(numbered(0))
    pair.b.wait_for("InPktsNoSAError", refused + 1)
    pair.b.link["rx"][0]["sci"] = right
    pair.b.reload()
    return pair.from_a.receive()[0]


def test_the_old_key_works_until_it_is_removed(pair):
    pair.start()
    for generation in range(1, 6):
        delayed = [hold_back_one_frame(pair), hold_back_one_frame(pair)]
        new = sa(generation, an=generation % 4)
        pair.b.link["rx"][0]["sa"].append(new)
        pair.a.link["tx"]["sa"].append(new)
        pair.b.reload(), pair.a.reload()
        pair.a.ctl("rekey", "wan")
        pair.carry(20)
        assert {frame[14] & 3 for frame in pair.from_a.receive(20)} == {new["an"]}

        pair.send_to_b(delayed[0])
        assert pair.host_b.receive() == [numbered(0)]
        pair.a.link["tx"]["sa"] = [new]
        pair.b.link["rx"][0]["sa"] = [new]
        pair.a.reload(), pair.b.reload()
        refused = pair.b.counters()["InPktsNoSAError"]
        pair.send_to_b(delayed[1])
        pair.b.wait_for("InPktsNoSAError", refused + 1)
        pair.carry(20)


def with_two_keys(pair, **tx):
    table = link()
    table["tx"]["sa"].append(sa("next", an=1))
    table["tx"] |= tx
    return pair.configure(table).start()


def an_in_use(gateway):
    return next(entry["an"] for entry in gateway.status()["tx"] if entry["active"])


def test_counters_survive_a_rekey(pair):
    with_two_keys(pair).carry(1000, 100)
    pair.a.ctl("rekey", "wan")
    del pair.b.link["rx"][0]["sa"][0]
    pair.b.reload()
    pair.carry(500, 100)
    status = pair.b.stop()["links"][0]
    for counters in status["counters"], status["rx_scs"][0]["counters"]:
        assert (counters["InPktsOK"], counters["InOctetsDecrypted"]) == (1500, 132000)


def test_a_rekey_outlasts_a_reload_and_a_crash(pair):
    with_two_keys(pair).a.ctl("rekey", "wan")
    pair.a.reload()
    assert an_in_use(pair.a) == 1
    pair.a.kill()
    assert an_in_use(pair.a.start()) == 1
    pair.carry()


def test_encoding_an_is_obeyed_when_it_is_edited(pair):
    with_two_keys(pair, encoding_an=1)
    assert an_in_use(pair.a) == 1
    pair.a.link["tx"]["encoding_an"] = 0
    pair.a.reload()
    assert an_in_use(pair.a) == 0
    pair.carry()


def test_a_rekey_needs_a_link_and_another_key(pair):
    pair.start()
    assert "no other transmit SA" in pair.a.ctl("rekey", "wan", check=False).stderr
    assert "no link called lan" in pair.a.ctl("rekey", "lan", check=False).stderr
    pair.carry()


def test_settings_and_cipher_change_under_traffic(pair):
    pair.start()
    with Traffic(pair.host_a, pair.host_b):
        for edit in (
            {"encrypt": False},
            {"send_sci": False},
            {"window": 5000},
            {"kernel": "openssl"},
        ):
            for gateway in pair.b, pair.a:
                gateway.link.update(edit)
                gateway.reload()
    assert pair.b.counters()["InOctetsValidated"] > 0
    assert pair.b.status()["kernel"] == "openssl"
    pair.configure(link("aegis-128l", name="other keys") | {"name": "wan"})
    pair.a.reload(), pair.b.reload()
    pair.carry(10)
    assert pair.b.status()["cipher"] == "aegis-128l"


def test_a_bad_file_changes_nothing_and_reads_as_check_does(pair):
    pair.start()
    pair.a.link.update(encrypt=False, windw=3)
    refusal = pair.a.reload(check=False)
    check = [BUILD / "macsecd", "-c", pair.a.site, "--check"]
    assert refusal.returncode == 2
    assert refusal.stderr == subprocess.run(check, capture_output=True, text=True).stderr
    pair.carry()
    assert b"MARKER" not in pair.from_a.receive()[0]


def test_a_change_that_needs_a_restart_is_named(pair):
    pair.start()
    pair.a.link.update(encrypt=False, clear={"vdev": "net_null0"})
    refusal = pair.a.reload(check=False)
    assert refusal.returncode == 2
    assert "restart" in refusal.stderr and "net_null0" in refusal.stderr
    assert pair.a.status()["encrypt"]


def test_a_known_key_under_another_salt_is_refused(pair):
    pair.configure(link(CIPHER)).start().carry()
    pair.a.link["tx"]["sa"][0]["salt"] = "00" * 12
    refusal = pair.a.reload(check=False)
    assert (refusal.returncode != 0, "salt" in refusal.stderr) == (True, True)
    pair.carry()


def test_sighup_reloads(pair):
    pair.start()
    pair.a.link["window"] = 77
    pair.a.write()
    pair.a.process.send_signal(signal.SIGHUP)
    wait_until(lambda: pair.a.status()["window"] == 77)


def test_reset_rx_accepts_a_peer_that_restarted_its_pn(pair):
    pair.start().carry(100)
    pair.a.stop()
    pair.a.daemon["state_dir"] = pair.a.folder / "forgotten"
    pair.a.start()
    pair.host_a.send(numbered(0))
    pair.b.wait_for("InPktsLate")
    assert "replayed" in pair.b.ctl("reset-rx", "wan").stderr
    pair.carry(10)
    pair.b.stop()
    pair.b.start()
    pair.carry(10)
