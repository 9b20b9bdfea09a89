"""File ports keep timestamps, and report whatever they cannot read or write whole."""

import contextlib
import fcntl
import json
import os
import struct
import subprocess
import time

import pytest
from captures import pcap, pcapng
from lab import link, mirror, numbered, read_pcap, wait_until, write_pcap

FRAMES = [numbered(i, 60 + i) for i in range(3)]
TIMES = [1_700_000_000_123_456_000, 5_000, 4_000_000_000_999_999_000]


def whole(frames=FRAMES, times=TIMES):
    return [(when, frame, len(frame)) for when, frame in zip(times, frames, strict=True)]


def times_of(path):
    data, times, at = path.read_bytes(), [], 24
    assert data[:4] == struct.pack("<I", 0xA1B23C4D)
    while at < len(data):
        seconds, nanoseconds, length, _ = struct.unpack_from("<4I", data, at)
        times.append(seconds * 10**9 + nanoseconds)
        at += 16 + length
    return times


@pytest.fixture
def gateway(new_gateway):
    """Protects in.pcap into out.pcap."""
    return new_gateway("a", link(clear={"pcap_in": "in.pcap"}, secure={"pcap_out": "out.pcap"}))


def run(gateway, data):
    (gateway.folder / "in.pcap").write_bytes(data)
    return gateway.launch().wait()


def ports(gateway):
    return json.loads(gateway.summary_file.read_text())["ports"]


def written(gateway):
    return read_pcap(gateway.folder / "out.pcap")


@pytest.mark.parametrize(
    "form, extra",
    [
        (pcap, 0),
        (lambda records: pcap(records, order=">"), 0),
        (lambda records: pcap(records, per_second=10**9), 789),
        (pcapng, 789),
    ],
    ids=["microseconds", "big-endian", "nanoseconds", "pcapng"],
)
def test_frames_and_timestamps_survive_both_gateways(gateway, new_gateway, form, extra):
    times = [when + extra for when in TIMES]
    assert run(gateway, form(whole(times=times))) == 0, gateway.log
    ends = {"secure": {"pcap_in": "../a/out.pcap"}, "clear": {"pcap_out": "out.pcap"}}
    far = new_gateway("b", mirror(link()) | ends)
    assert far.launch().wait() == 0, far.log
    assert written(far) == FRAMES
    assert times_of(gateway.folder / "out.pcap") == times_of(far.folder / "out.pcap") == times


def test_live_frames_get_the_time_of_writing(pair):
    pair.a.link["secure"] = {"pcap_out": "out.pcap"}
    pair.a.start()
    before = time.time_ns()
    pair.host_a.send(numbered(0))
    pair.a.wait_for("OutPktsEncrypted")
    pair.a.stop()
    [when] = times_of(pair.a.folder / "out.pcap")
    assert before <= when <= time.time_ns()


def test_a_truncated_packet_is_skipped_and_fails_the_run(gateway):
    assert run(gateway, pcap([(0, FRAMES[0], 1514), *whole()])) == 1
    assert "in.pcap holds truncated packets" in gateway.log
    assert len(written(gateway)) == 3
    assert ports(gateway)[0]["rx_errors"] == 1


def test_a_cut_file_is_read_to_the_cut_and_fails_the_run(gateway):
    assert run(gateway, pcap(whole())[:-1]) == 1
    assert "in.pcap after packet 2" in gateway.log
    assert len(written(gateway)) == 2


def test_frames_of_any_length_are_counted(gateway):
    frames = [b"", bytes(13), numbered(0, 9100), numbered(0, 65000), FRAMES[0]]
    assert run(gateway, pcap(whole(frames, range(5)))) == 0
    assert "in.pcap holds packets longer than" in gateway.log
    assert (ports(gateway)[0]["rx_frames"], ports(gateway)[0]["rx_errors"]) == (4, 1)
    assert [len(frame) for frame in written(gateway)] == [92]


@pytest.mark.parametrize(
    "data, message",
    [
        (pcap(whole(), link_type=113), "link type Linux cooked v1, not Ethernet"),
        (b"[[link]]\n" * 9, "not a pcap or pcapng file"),
        (b"", "not a pcap or pcapng file"),
        (None, "in.pcap"),
    ],
    ids=["link type", "text", "empty", "absent"],
)
def test_a_bad_input_leaves_the_outputs_alone(gateway, data, message):
    gateway.link["clear"] = {"pcap_out": "first.pcap"}  # opened ahead of the input
    gateway.link["secure"] = {"pcap_in": "in.pcap", "pcap_out": "out.pcap"}
    outputs = [gateway.folder / name for name in ("first.pcap", "out.pcap")]
    for path in outputs:
        path.write_text("precious")
    assert (gateway.launch().wait() if data is None else run(gateway, data)) != 0
    assert message in gateway.log
    assert [path.read_text() for path in outputs] == ["precious"] * 2


def test_an_input_is_not_emptied_under_another_name(gateway):
    write_pcap(gateway.folder / "in.pcap", FRAMES)
    os.link(gateway.folder / "in.pcap", gateway.folder / "out.pcap")
    assert gateway.launch().wait() != 0
    assert written(gateway) == FRAMES


def test_an_empty_run_replaces_the_old_output(gateway):
    write_pcap(gateway.folder / "out.pcap", FRAMES)
    assert run(gateway, pcap([])) == 0
    assert times_of(gateway.folder / "out.pcap") == []


def test_a_port_without_an_output_discards(gateway):
    write_pcap(gateway.folder / "none.pcap", [])
    gateway.link["secure"] = {"pcap_in": "none.pcap"}
    assert run(gateway, pcap(whole())) == 0
    assert ports(gateway)[1]["tx_frames"] == 3


def test_a_full_disk_fails_the_run(gateway):
    gateway.link["secure"] = {"pcap_out": "/dev/full"}
    assert run(gateway, pcap(whole())) == 1
    assert "cannot write /dev/full: No space left on device" in gateway.log
    assert ports(gateway)[1]["tx_frames"] == 0


def test_a_write_error_in_mid_run_is_counted(gateway):
    os.mkfifo(gateway.folder / "out.pcap")
    reader = ["head", "-c", "100000", gateway.folder / "out.pcap"]
    with subprocess.Popen(reader, stdout=subprocess.DEVNULL) as head:
        status = run(gateway, pcap(whole([numbered(0, 1000)] * 1000, range(1000))))
        head.kill()
    assert status == 1
    assert "out.pcap: Broken pipe" in gateway.log
    secure = ports(gateway)[1]
    assert secure["tx_frames"] > 0 and secure["tx_errors"] > 0
    assert secure["tx_frames"] + secure["tx_errors"] == ports(gateway)[0]["rx_frames"]


def test_a_pipe_that_nobody_opens_cannot_keep_the_daemon_from_stopping(gateway):
    os.mkfifo(gateway.folder / "in.pcap")
    gateway.launch()
    wait_until(gateway.socket.exists)
    gateway.process.terminate()
    assert gateway.wait() == 1
    assert "still waiting for a pipe" in gateway.log


def test_links_on_files_stay_small(new_gateway):
    ports = [(f"{i}-clear.pcap", f"{i}-secure.pcap") for i in range(8)]
    links = [link(name=a, clear={"pcap_out": a}, secure={"pcap_out": b}) for a, b in ports]
    links[0]["clear"] = {"vdev": "net_null0,no-rx=1"}  # so that it keeps running
    assert new_gateway("a", links).start().resident_kib() < 200_000


@contextlib.contextmanager
def pipe_at(path):
    """Open at both ends, so that the daemon neither waits to open it nor sees it end."""
    os.mkfifo(path)
    with open(path, "r+b", buffering=0) as pipe:
        yield pipe


@pytest.mark.parametrize("form", [pcap, pcapng])
def test_frames_from_a_pipe_cross_as_they_come(gateway, form):
    with pipe_at(gateway.folder / "in.pcap") as pipe:
        first = form(whole()[:2])
        pipe.write(first)
        gateway.start()
        wait_until(lambda: len(written(gateway)) == 2)
        pipe.write(form(whole())[len(first) :])
        wait_until(lambda: len(written(gateway)) == 3)
    assert gateway.wait() == 0


@pytest.mark.parametrize("begun", [0, 30])
def test_a_silent_pipe_does_not_hold_up_a_stop(gateway, begun):
    with pipe_at(gateway.folder / "in.pcap") as pipe:
        pipe.write(pcap(whole())[: len(pcap(whole()[:2])) + begun])
        gateway.start()
        gateway.stop()
    assert len(written(gateway)) == ports(gateway)[0]["rx_frames"]


def read_waiting(pipe):
    os.set_blocking(pipe.fileno(), False)
    return pipe.read() or b""


def frames_in(data):
    """Fails unless the capture ends with a whole packet."""
    assert data[:4] == struct.pack("<I", 0xA1B23C4D)
    frames, at = [], 24
    while at < len(data):
        length = struct.unpack_from("<4I", data, at)[2]
        frames.append(data[at + 16 : at + 16 + length])
        at += 16 + length
    assert at == len(data)
    return frames


@pytest.mark.parametrize("length", [1000, 9000])
def test_a_full_pipe_does_not_hold_up_a_stop(gateway, length):
    write_pcap(gateway.folder / "in.pcap", [numbered(0, length)] * 1000)
    gateway.link["mtu"] = 9000
    with pipe_at(gateway.folder / "out.pcap") as pipe:
        gateway.start()
        wait_until(lambda: gateway.show()["ports"][1]["tx_frames"] > 0)
        wait_until(lambda: gateway.show()["ports"] == gateway.show()["ports"])
        gateway.process.terminate()
        assert gateway.wait() == 1
        frames = frames_in(read_waiting(pipe))
    assert "out.pcap: Connection timed out" in gateway.log
    clear, secure = ports(gateway)
    assert secure["tx_frames"] == len(frames)
    assert secure["tx_errors"] == clear["rx_frames"] - len(frames) > 0


@pytest.mark.parametrize("pipe_bytes", [4096, 65536])
def test_a_file_crosses_whole_from_pipe_to_slow_pipe(gateway, new_gateway, pipe_bytes):
    frames = [numbered(i, 60 + i * 997 % 8900) for i in range(300)]
    gateway.link["mtu"] = 9000
    for name in "in.pcap", "out.pcap":
        os.mkfifo(gateway.folder / name)
    (gateway.folder / "source").write_bytes(pcap(whole(frames, range(300))))
    gateway.launch()
    writer = ["dd", "if=source", "of=in.pcap", "bs=777", "status=none"]
    with (
        subprocess.Popen(writer, cwd=gateway.folder),
        open(gateway.folder / "out.pcap", "rb") as out,
    ):
        with contextlib.suppress(OSError):  # if it holds too much already
            fcntl.fcntl(out, fcntl.F_SETPIPE_SZ, pipe_bytes)
        data = b"".join(iter(lambda: time.sleep(0.001) or out.read1(3000), b""))
    assert gateway.wait() == 0, gateway.log
    ends = {"secure": {"pcap_in": "in.pcap"}, "clear": {"pcap_out": "out.pcap"}}
    far = new_gateway("b", mirror(link(mtu=9000)) | ends)
    assert run(far, data) == 0, far.log
    assert written(far) == frames


def test_a_pipe_reports_its_faults_as_a_file_does(gateway):
    frames = [numbered(0, 65000), *FRAMES]
    os.mkfifo(gateway.folder / "in.pcap")
    gateway.launch()
    (gateway.folder / "in.pcap").write_bytes(pcap(whole(frames, range(4)))[:-1])
    assert gateway.wait() == 1
    assert "in.pcap holds packets longer than" in gateway.log
    assert "in.pcap after packet 3" in gateway.log
    assert len(written(gateway)) == 2


def test_half_a_packet_in_a_pipe_holds_up_no_other_link(pair):
    ends = {"clear": {"pcap_in": "in.pcap"}, "secure": {"pcap_out": "out.pcap"}}
    pair.a.links.append(link(name="piped", **ends))
    data = pcap(whole())
    with pipe_at(pair.a.folder / "in.pcap") as pipe:
        pipe.write(data[:-30])
        pair.start()
        wait_until(lambda: len(written(pair.a)) == 2)
        pair.carry(100)
        pipe.write(data[-30:])
        wait_until(lambda: len(written(pair.a)) == 3)


def test_a_full_pipe_holds_up_no_other_link(pair):
    pair.namespace.veth("busy-host", "busy-lan")
    ends = {"clear": {"iface": "busy-lan"}, "secure": {"pcap_out": "out.pcap"}}
    pair.a.links.append(link(name="piped", **ends))
    with pipe_at(pair.a.folder / "out.pcap") as pipe:
        pair.start()
        host = pair.namespace.wire("busy-host")
        host.send(*[numbered(i, 1400) for i in range(200)])
        pair.a.wait_for("OutPktsQueueFull", index=1)
        pair.carry(100)
        data = read_waiting(pipe)
        assert 0 < len(frames_in(data)) < 200

        def last_frame_came():
            nonlocal data
            host.send(numbered(0, 100))
            data += read_waiting(pipe)
            return len(frames_in(data)[-1]) == 132

        wait_until(last_frame_came)
