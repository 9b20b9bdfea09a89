"""Faults in the frame path. After each: nothing readable or repeated on the link, every loss
counted, and recovery once the fault is gone."""

import contextlib
import ctypes
import os
import signal
import socket
import time
from pathlib import Path

import pytest
from lab import BUILD, link, numbered, sequence_of, wait_until, wire_pn
from lab.faults import preload

PTRACE_DETACH, PTRACE_SEIZE, PTRACE_INTERRUPT, WAIT_FOR_THREADS = 17, 0x4206, 0x4207, 0x40000000


def frames_counted(gateway, direction):
    return sum(n for name, n in gateway.counters().items() if name.startswith(f"{direction}Pkts"))


def assert_link_was_safe(frames):
    assert frames and not any(b"MARKER" in frame for frame in frames)
    pns = [wire_pn(frame) for frame in frames]
    assert pns == sorted(set(pns))


def assert_all_accounted_for(pair, sent):
    """Each frame that entered A arrived, in order, or is in one drop counter of A or B."""
    wait_until(lambda: frames_counted(pair.a, "Out") == sent, what="A counting every frame")
    left_a = pair.a.counters()["OutPktsEncrypted"]
    wait_until(lambda: frames_counted(pair.b, "In") == left_a, what="B counting every frame")
    counters = pair.b.counters()
    assert counters["InPktsLate"] == counters["InPktsNotValid"] == 0
    numbers = [sequence_of(frame) for frame in pair.host_b.receive(counters["InPktsOK"])]
    assert numbers == sorted(set(numbers))
    return len(numbers)


def codes(status):
    return [diagnosis["code"] for diagnosis in status["diagnoses"]]


def flood(pair, count):
    pair.host_a.send(*(numbered(i) for i in range(count)))
    return count


def test_an_empty_pool(pair):
    trigger = pair.a.folder / "hoard"
    pair.a.env = {"LD_PRELOAD": str(BUILD / "tests/hoard_mbufs.so"), "HOARD_FILE": str(trigger)}
    pair.start()
    trigger.touch()
    wait_until(lambda: "hoarding" in pair.a.log)
    sent = flood(pair, 20_000)
    wait_until(lambda: pair.a.show()["ports"][0]["rx_no_buffer"] > 0)
    assert pair.from_a.drain() == []
    trigger.unlink()
    assert assert_all_accounted_for(pair, sent) < sent
    pair.carry(100)
    assert_link_was_safe(pair.from_a.drain())


def test_a_transmit_queue_that_stops(pair):
    for gateway, role in (pair.a, "server"), (pair.b, "client"):
        gateway.link["secure"] = {"memif": "../link.sock", "role": role}
    pair.start()
    wait_until(lambda: pair.a.status()["secure"] and pair.b.status()["secure"])
    pair.b.process.send_signal(signal.SIGSTOP)
    sent = flood(pair, 20_000)
    pair.a.wait_for("OutPktsQueueFull")
    pair.a.reload()
    pair.b.process.send_signal(signal.SIGCONT)
    assert assert_all_accounted_for(pair, sent) < sent
    pair.carry(100)


def test_a_cipher_library_that_fails(pair, shim):
    fault = pair.a.folder / "openssl-fails"
    pair.a.link["kernel"] = "openssl"
    preload(pair.a, shim)
    pair.start()
    fault.touch()
    sent = flood(pair, 10)
    pair.a.wait_for("OutPktsCipherFailed", sent)
    assert codes(pair.a.status()) == ["cipher_failed"]
    assert pair.from_a.drain() == []
    fault.unlink()
    assert assert_all_accounted_for(pair, sent) == 0
    pair.carry(100)
    assert_link_was_safe(pair.from_a.drain())


def test_overload_without_end(pair):
    """DPDK's null port offers frames many times as fast as a veth takes them."""
    pair.a.link["clear"] = {"vdev": "net_null0,size=200"}
    for wire in pair.host_b, pair.from_b:
        wire.socket.close()
    pair.b.start(), pair.a.start()  # in this order, since A floods from its first moment
    pair.a.wait_for("OutPktsEncrypted", 100_000)
    pair.a.reload()
    assert_link_was_safe(pair.from_a.receive(20_000))
    summary = pair.a.stop()
    counters = summary["links"][0]["counters"]
    entered = sum(n for name, n in counters.items() if name.startswith("OutPkts"))
    assert entered == summary["ports"][0]["rx_frames"]
    wait_until(lambda: frames_counted(pair.b, "In") == counters["OutPktsEncrypted"])
    assert pair.b.counters()["InPktsLate"] == pair.b.counters()["InPktsNotValid"] == 0


@contextlib.contextmanager
def frozen(gateway, thread_name):
    tasks = Path(f"/proc/{gateway.process.pid}/task")
    [thread] = [
        int(t.name) for t in tasks.iterdir() if (t / "comm").read_text() == thread_name + "\n"
    ]
    ptrace = ctypes.CDLL(None).ptrace
    assert ptrace(PTRACE_SEIZE, thread, None, None) == 0
    assert ptrace(PTRACE_INTERRUPT, thread, None, None) == 0
    os.waitpid(thread, WAIT_FOR_THREADS)
    try:
        yield
    finally:
        ptrace(PTRACE_DETACH, thread, None, None)


@pytest.mark.parametrize("workers", [1, 2])
def test_a_stalled_worker(pair, workers):
    pair.a.daemon |= {"workers": sorted(os.sched_getaffinity(0))[:workers], "idle": "poll"}
    pair.start()
    with frozen(pair.a, "worker-0"):
        sent = flood(pair, 20_000)
        assert "is stalled" in pair.a.reload().stderr
        wait_until(lambda: "a worker has not run" in pair.a.log)
        assert codes(pair.a.show()) == ["worker_stalled"]
    wait_until(lambda: codes(pair.a.show()) == [])
    assert_all_accounted_for(pair, sent)
    pair.carry(100)
    assert_link_was_safe(pair.from_a.drain())
    assert "is stalled" not in pair.a.reload().stderr


def test_systemd_hears_of_readiness_reloads_and_a_stall(new_gateway):
    ports = {"clear": {"vdev": "net_null0,no-rx=1"}, "secure": {"vdev": "net_null1,no-rx=1"}}
    gateway = new_gateway("a", link(**ports))
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"\0macsecd-test-{os.getpid()}")
        manager.settimeout(20)
        gateway.env = {"NOTIFY_SOCKET": f"@macsecd-test-{os.getpid()}"}

        def hear(message):
            while manager.recv(100) != message:
                pass

        gateway.launch()
        assert manager.recv(100) == b"READY=1"
        hear(b"WATCHDOG=1")
        gateway.reload()
        hear(b"RELOADING=1"), hear(b"READY=1")
        with frozen(gateway, "worker-0"):
            wait_until(lambda: "a worker has not run" in gateway.log)
            manager.setblocking(False)
            with contextlib.suppress(BlockingIOError):
                hear(b"")
            time.sleep(1.2)  # two periods of the watchdog, in which nothing may come
            with pytest.raises(BlockingIOError):
                manager.recv(100)
        manager.settimeout(20)
        hear(b"WATCHDOG=1")
        gateway.stop()
        hear(b"STOPPING=1")
