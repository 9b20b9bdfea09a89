"""macsecctl capture."""

import json
import re
import socket
import subprocess

import pytest
from lab import link, numbered, read_pcap, wait_until, wire_pn
from lab.capture import Capture
from lab.mka import configure_mka, is_mkpdu
from lab.paths import await_links
from lab.ports import wait_for_log
from lab.trunk import Vlan, branch, set_links, tag


@pytest.mark.parametrize(
    "settings", [{}, {"encapsulate": True}, {"rate": "100M"}], ids=["plain", "encapsulated", "rate"]
)
def test_each_side_is_captured_in_both_directions_as_its_wire_has_it(pair, settings):
    pair.configure(link(**settings)).start()
    if settings:  # An older file, which anyone can read.
        (pair.a.folder / "clear.pcap").touch(0o644)
    with Capture(pair.a, "clear") as clear, Capture(pair.a, "secure", to_pipe=True) as secure:
        for _ in range(3):
            pair.carry(1, 1514), pair.carry(1, backwards=True)
        clear_file, secure_file = clear.interrupt(), secure.interrupt()
    assert read_pcap(clear_file) == [numbered(i, 60 if i % 2 else 1514) for i in range(6)]
    assert sorted(read_pcap(secure_file)) == sorted(pair.from_a.drain() + pair.from_b.drain())
    assert "6 frames captured, 0 missed" in clear.report
    assert clear_file.stat().st_mode & 0o777 == 0o600

    fields = ["-T", "fields", "-e", "macsec.PN", "-e", "frame.time_epoch"]
    rows = subprocess.check_output(["tshark", "-r", secure_file, *fields], text=True).splitlines()
    assert [int(row.split()[0]) for row in rows] == list(map(wire_pn, read_pcap(secure_file)))
    assert abs(float(rows[0].split()[1]) - secure_file.stat().st_mtime) < 600
    assert re.search(
        r"audit: uid 0 pid \d+: link wan: began to capture on the clear side", pair.a.log
    )
    wait_for_log(pair.a, "stopped capturing on the clear side, after 6 frames and 0 missed")


def test_the_secure_side_has_key_agreement_and_what_is_dropped(pair):
    await_links(configure_mka(pair).start())
    with Capture(pair.a, "secure") as capture:
        pair.a.ctl("rekey", "wan")
        pair.from_a.send(numbered(1))
        pair.a.wait_for("InPktsNoTag")
        frames = read_pcap(capture.interrupt())
    assert numbered(1) in frames
    assert len({frame[6:12] for frame in frames if is_mkpdu(frame)}) == 2


def test_a_filter_and_a_count_choose_among_the_frames_of_one_link(pair):
    set_links(pair, branch("one", 10), branch("two", 20)).start()
    words = ["--count", "2", "vlan 10", "and", "greater", "100"]
    with Capture(pair.a, "clear", *words, link="one") as capture:
        for vlan in 20, 10:
            Vlan(pair.host_a, vlan).send(*(numbered(i, 60 + 100 * (i % 2)) for i in range(8)))
        frames = read_pcap(capture.finish())
    assert frames == [numbered(i, 160)[:12] + tag(10) + numbered(i, 160)[12:] for i in (1, 3)]


def test_a_reader_that_stalls_costs_no_frame_and_is_told_what_it_missed(pair):
    pair.start()
    with Capture(pair.a, "clear", to_pipe=True) as capture:
        pair.carry(8000, 1514)
        frames = read_pcap(capture.interrupt())
    captured, missed = map(int, re.search(r"(\d+) frames captured, (\d+)", capture.report).groups())
    assert missed > 0 and captured == len(frames) and captured + missed == 8000


def test_a_capture_ends_with_its_reader_its_link_or_the_daemon(pair):
    set_links(pair, branch("one", 10), branch("two", 20)).start()
    with Capture(pair.a, "clear", link="one") as killed:
        second = pair.a.ctl("capture", "one", "--side=clear", "-w", killed.path, check=False)
        assert (
            second.returncode == 1 and f"process {killed.process.pid} is capturing" in second.stderr
        )
    wait_for_log(pair.a, "stopped capturing")

    with Capture(pair.a, "clear", link="one") as one, Capture(pair.a, "secure", link="two") as two:
        del pair.a.links[0]
        pair.a.reload()
        one.finish(status=1)
        assert "removed the link" in one.report
        Vlan(pair.host_a, 20).send(numbered(1))
        wait_until(lambda: two.path.stat().st_size > 24)
        pair.a.stop()
        assert len(read_pcap(two.finish(status=1))) == 1 and "has stopped" in two.report


def test_a_refusal_names_its_cause_and_keeps_the_file(pair):
    pair.a.start()
    path = pair.a.folder / "earlier.pcap"
    path.write_text("earlier")
    long_filter = " or ".join(f"ether host 02:00:00:00:01:{i:02x}" for i in range(0, 250, 2))
    for words, status, cause in [
        (["wan", "-w", path], 2, "--side is missing"),
        (["wan", "--side", "clear"], 2, "--write is missing"),
        (["wan", "--side", "clear", "-w"], 2, "--write needs a value"),
        (["wan", "--side", "left", "-w", path], 2, "clear or secure"),
        (["nowhere", "--side", "clear", "-w", path], 2, "no link called nowhere"),
        (["wan", "--side", "clear", "-w", path, "tcp and and"], 2, "the filter is not valid"),
        (["wan", "--side", "clear", "-w", path, long_filter], 2, "too long"),
        (["wan", "--side", "clear", "-w", path, "ip6 protochain 6"], 1, "loops"),
        (["wan", "--side", "clear", "-w", path / "below"], 1, "cannot write"),
    ]:
        refused = pair.a.ctl("capture", *words, check=False)
        assert refused.returncode == status and cause in refused.stderr
    assert path.read_text() == "earlier"


@pytest.mark.parametrize(
    "program", [None, [], [5, 0, 0, -1, 6, 0, 0, 1], [0x34, 0, 0, 0, 6, 0, 0, 1]]
)
def test_the_daemon_refuses_a_filter_that_is_empty_loops_or_divides_by_zero(pair, program):
    pair.a.start()
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(str(pair.a.socket))
        client.sendall(
            json.dumps({"command": "capture", "link": "wan", "filter": program}).encode()
        )
        client.sendall(b"\n")
        assert "not valid" in json.loads(client.makefile().readline())["err"]
