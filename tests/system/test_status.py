"""What `macsecctl show` and `watch` say, and each diagnosis provoked."""

import hashlib
import json
import re
import signal
import subprocess
import time

import pytest
from lab import BUILD, SCI_A, SCI_B, key_for, link, numbered, run_files, sa, wait_until
from model.secy import Params, protect


def from_b(pn, label="wan b", sci=SCI_B, length=60, **more):
    key = bytes.fromhex(key_for(label))
    params = Params("gcm-aes-128", key, bytes.fromhex(sci), pn=pn, **more)
    return protect(numbered(pn, length), params)


def fingerprint(label):
    key = bytes.fromhex(key_for(label))
    return hashlib.blake2b(key, digest_size=16, person=b"macsecd key name").hexdigest()[:16]


def words(status):
    return {d["code"]: d["text"] for d in status["diagnoses"]}


def with_bad_version(frame):
    return frame[:14] + bytes([frame[14] | 0x80]) + frame[15:]


# Each row: the code, words of its text, the frames from the peer, and how many are at fault.
INBOUND = [
    (
        "wrong_key",
        f"from 02:00:00:00:00:02/1 with AN 0 .* fingerprint {fingerprint('wan b')}",
        [from_b(pn, label="another") for pn in (1, 2, 3)],
        3,
    ),
    ("wrong_key", "altered on the way", [from_b(1)[:-16] + bytes(16), from_b(2)], 1),
    (
        "unknown_sci",
        "02:00:00:00:00:77/9, the last seen",
        [from_b(1, sci="0200000000660001"), from_b(1, sci="0200000000770009")],
        2,
    ),
    ("unknown_sci", "our own", [from_b(1, sci=SCI_A)], 1),
    ("unknown_an", "02:00:00:00:00:02/1 sends with AN 2", [from_b(1, an=2)], 1),
    ("peer_in_clear", "sends in the clear", [numbered(1)], 1),
    ("bad_tag", "malformed SecTAG", [with_bad_version(from_b(1))], 1),
    ("replayed", "restarted its PN.*new keys", [from_b(pn) for pn in (1, 2, 3, 1, 2)], 2),
    ("window_too_small", "by 4: .*window = 4", [from_b(pn) for pn in (1, 3, 4, 5, 2)], 1),
    ("receive_errors", "too long", [from_b(1, length=12000)], 1),
    ("unknown_vlan", "VLAN tag", [numbered(1, tags=b"\x81\x00\x00\x07")], 1),
]


@pytest.mark.parametrize(("code", "text", "frames", "count"), INBOUND, ids=[r[0] for r in INBOUND])
def test_a_fault_of_the_peer_is_named(tmp_path, code, text, frames, count):
    table = link(secure={"vlan": 5}) if code == "unknown_vlan" else link()
    status = run_files(tmp_path, table, secure=frames).status
    [diagnosis] = status["diagnoses"]
    assert (diagnosis["code"], diagnosis["frames"]) == (code, count)
    assert re.search(text, diagnosis["text"]), diagnosis["text"]
    assert status["totals"]["in"]["dropped"] == count
    assert status["totals"]["in"]["forwarded"] == len(frames) - count


def test_the_advised_window_is_enough(tmp_path):
    run = run_files(tmp_path, link(window=4), secure=[from_b(pn) for pn in (1, 3, 4, 5, 2)])
    assert (len(run.clear), run.status["diagnoses"]) == (5, [])


@pytest.mark.parametrize(
    ("code", "settings"),
    [
        ("no_transmit_sa", {"tx": None}),
        ("wrong_source", {"send_sci": False, "end_station": True}),
        ("pn_running_out", {"tx": {"sci": SCI_A, "sa": [sa("a", pn=0xFFFF0000)]}}),
        ("link_down", {"tx": {"sci": SCI_A, "sa": [sa("a", pn=0xFFFFFFFF)]}}),
    ],
)
def test_a_fault_in_sending_is_named(tmp_path, code, settings):
    run = run_files(tmp_path, link(**settings), clear=[numbered(1), numbered(2)])
    assert list(words(run.status)) == [code]


def test_a_small_mtu_is_named_until_it_is_raised(pair):
    pair.namespace.ip("link set a-wan mtu 1500")
    pair.start()
    pair.host_a.send(numbered(0, 1514))
    pair.a.wait_for("OutPktsTooLong")
    assert "usable MTU is 1468; raise the MTU of iface a-wan by 32" in pair.a.ctl("show").stdout
    pair.namespace.ip("link set a-wan mtu 1532")
    wait_until(lambda: words(pair.a.status()) == {})
    pair.carry(1, 1514)


def test_faults_of_the_ports_are_named(pair):
    pair.namespace.ip("link set b-lan mtu 1000")
    pair.start()
    pair.host_a.send(numbered(0, 1200))
    wait_until(lambda: "clear_mtu_too_small" in words(pair.b.status()))
    pair.namespace.ip("link set b-host down")
    wait_until(lambda: "clear_port_down" in words(pair.b.status()))
    pair.namespace.ip("link set a-wan down")
    wait_until(lambda: "no carrier" in words(pair.b.status()).get("link_down", ""))


def test_overflowing_queues_are_named_and_counted(pair):
    pair.a.start()
    pair.a.process.send_signal(signal.SIGSTOP)
    pair.host_a.send(*[numbered(0, 1514)] * 30_000)
    pair.from_a.send(*[from_b(1, length=1514)] * 30_000)
    pair.a.process.send_signal(signal.SIGCONT)

    def entered(direction):
        totals = pair.a.status()["totals"][direction]
        return totals["forwarded"] + totals["dropped"]

    wait_until(lambda: entered("out") == entered("in") == 30_000)
    assert words(pair.a.status()).keys() >= {"overload_in", "overload_out"}
    assert all(port["rx_missed"] > 0 for port in pair.a.show()["ports"])


def test_a_fixed_key_is_no_longer_reported(pair):
    right = pair.b.link["rx"][0]["sa"]
    pair.b.link["rx"][0]["sa"] = [sa("a mistake")]
    pair.start()
    pair.host_a.send(numbered(0))
    pair.b.wait_for("InPktsNotValid")
    assert "problem: wrong key" in pair.b.ctl("show").stdout
    pair.b.link["rx"][0]["sa"] = right
    pair.b.reload()
    assert words(pair.b.status()) == {}
    assert pair.b.counters()["InPktsNotValid"] == 1


def test_a_fault_that_has_passed_is_no_longer_reported(pair):
    pair.start()
    pair.send_to_b(numbered(0))
    wait_until(lambda: "peer_in_clear" in words(pair.b.status()))
    wait_until(lambda: pair.carry(1) or words(pair.b.status()) == {}, 60)


def test_show_gives_what_two_sites_compare_and_no_key(pair):
    pair.a.link["name"] = 'Zürich "1"'
    pair.a.link["tx"]["sa"].append(sa("standby", an=1))
    pair.start()
    pair.carry(7)
    pair.carry(3, backwards=True)
    pair.a.wait_for("InPktsOK", 3)
    text, status = pair.a.ctl("show").stdout, pair.a.status()
    for line in (
        r'Zürich "1": up, iface a-lan to iface a-wan',
        r" +protect on encrypt on send_sci on end_station off scb off replay on window 0 .*",
        rf" +cipher suite: gcm-aes-128, kernel {status['kernel']}, .*",
        r" +TXSC: 02:00:00:00:00:01/1 on SA 0, PN exhaustion in \d+ \w+",
        rf" +0: PN 8, state on, key fingerprint {fingerprint('wan a')}, .*",
        rf" +1: PN 1, state standby, key fingerprint {fingerprint('standby')}",
        r" +RXSC: 02:00:00:00:00:02/1\n +stats: InPktsOK .*\n +3 .*",
        r"iface a-lan: carrier on\n +stats: rx_frames rx_missed .*\n +7 +0 .*",
    ):
        assert re.search(f"^{line}$", text, re.MULTILINE), text
    assert "problem" not in text
    assert fingerprint("wan a") in pair.b.ctl("show").stdout
    assert key_for("wan a") not in text + json.dumps(status) + pair.a.log


def test_the_time_to_exhaustion_follows_the_rate(pair):
    pair.start()
    began = time.monotonic()
    assert pair.a.status()["pn_exhaustion_seconds"] is None
    pair.carry(1000)
    time.sleep(0.5)
    pair.a.wait_for("OutPktsEncrypted", 1000)
    least = time.monotonic() - began
    status = pair.a.show()
    assert status["links"][0]["tx"][0]["pns_left"] == str(2**32 - 1 - 1000)
    # The rate counts from the link's start, which lies between the daemon's and this test's.
    seconds = status["links"][0]["pn_exhaustion_seconds"] * 1000 / 2**32
    assert 0.8 * least < seconds < 1.2 * status["uptime_seconds"]


def test_watch_shows_rates_and_ends_with_the_daemon(pair, cleanup):
    pair.start()
    assert pair.a.ctl("watch", "--count", "2", "--interval", "0.1").stdout.count(" wan\n") == 2
    command = [BUILD / "macsecctl", "-s", pair.a.socket, "watch", "--interval", "0.1"]
    watch = cleanup.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
    cleanup.callback(watch.kill)

    def rates():
        pair.carry(100, 1250)
        row = next(line for line in watch.stdout if line.endswith(" wan\n"))
        numbers = [float(number) for number in row.split()[:6]]
        return numbers if numbers[0] > 10 else None

    frames, megabits, *rest = wait_until(rates)
    assert megabits == pytest.approx(frames / 100, rel=0.1)
    assert rest == [0, 0, 0, 0]
    pair.a.stop()
    assert watch.wait(20) == 1
