"""The state disk fails, fills or hangs, and the date jumps."""

import contextlib
import signal
import subprocess

import pytest
from lab import link, numbered, sa, wait_until, wire_pn
from lab.faults import preload

FIRST_LEASE = 1 << 18


class Disk:
    """The disk under a gateway's state_dir: a small tmpfs, with fault_shim.c in front of it."""

    def __init__(self, gateway, shim, cleanup):
        self.flags, self.mount = gateway.folder, gateway.state_dir
        preload(gateway, shim)
        self.mount.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64k", "none", self.mount], check=True)
        cleanup.callback(subprocess.run, ["umount", "--lazy", self.mount], check=True)

    def _remount(self, mode):
        command = ["mount", "-o", f"remount,{mode}", self.mount]
        wait_until(lambda: subprocess.run(command, check=False).returncode == 0)

    def spoil(self, fault):
        if fault == "read-only":
            self._remount("ro")
        elif fault == "full":
            with contextlib.suppress(OSError):
                (self.mount / "filler").write_bytes(bytes(1 << 17))
        else:
            (self.flags / fault).touch()

    def fix(self, fault):
        if fault == "read-only":
            self._remount("rw")
        else:
            (self.mount / "filler" if fault == "full" else self.flags / fault).unlink()


@pytest.fixture
def gateway(namespace, new_gateway):
    namespace.veth("host", "lan")
    namespace.veth("wan", "far", mtu=1540)
    return new_gateway("a", link(clear={"iface": "lan"}, secure={"iface": "wan"}), namespace)


@pytest.fixture
def disk(gateway, shim, cleanup):
    return Disk(gateway, shim, cleanup)


def faults_of(gateway):
    status = gateway.show()
    return {d["code"]: d["text"] for d in status["diagnoses"] + status["links"][0]["diagnoses"]}


def feed(gateway, host, count):
    """Sends frames, and waits until each is in a counter."""

    def entered():
        return sum(n for name, n in gateway.counters().items() if name.startswith("OutPkts"))

    target = entered() + count
    host.send(*[numbered(0)] * count)
    wait_until(lambda: entered() == target)


CAUSES = {
    "full": "No space left on device; free some space",
    "read-only": "Read-only file system; remount",
    "fsync-fails": "Input/output error",
    "folder-fsync-fails": "Input/output error",
    "fsync-stalls": "has not taken the journal",
}


@pytest.mark.parametrize("fault", CAUSES)
def test_sending_stops_with_the_lease_and_resumes_with_the_disk(namespace, gateway, disk, fault):
    host = namespace.wire("host")
    gateway.start()
    gateway.ctl("reload")  # returns once the journal has nothing more to write
    assert "is on tmpfs" in gateway.log
    disk.spoil(fault)
    while (left := FIRST_LEASE - gateway.counters()["OutPktsEncrypted"]) > 100:
        feed(gateway, host, min(left - 100, 30_000))

    far = namespace.wire("far")
    feed(gateway, host, 150)
    assert [wire_pn(f) for f in far.receive(100)] == list(range(FIRST_LEASE - 99, FIRST_LEASE + 1))
    assert gateway.counters()["OutPktsNoLease"] == 50
    wait_until(lambda: faults_of(gateway).keys() >= {"journal_failing", "link_down", "no_lease"})
    assert CAUSES[fault] in faults_of(gateway)["journal_failing"]

    gateway.link["tx"]["sa"] = [sa("a new key", an=1)]
    assert CAUSES[fault] in gateway.reload(check=False).stderr

    disk.fix(fault)
    wait_until(lambda: not faults_of(gateway).keys() & {"journal_failing", "link_down"})
    host.send(numbered(1))
    [frame] = far.receive()
    assert (frame[14] & 3, wire_pn(frame)) == (0, FIRST_LEASE + 1)


@pytest.mark.parametrize("fault", ["full", "read-only", "fsync-fails"])
def test_a_bad_disk_fails_the_stop_and_the_start_but_loses_nothing(namespace, gateway, disk, fault):
    host, far = namespace.wire("host"), namespace.wire("far")
    gateway.start()
    gateway.ctl("reload")
    feed(gateway, host, 10)
    disk.spoil(fault)
    before = (gateway.state_dir / "journal").read_bytes()
    gateway.process.terminate()
    assert gateway.wait() == 1
    assert gateway.launch().wait() == 1
    assert CAUSES[fault] in gateway.log
    assert (gateway.state_dir / "journal").read_bytes() == before

    disk.fix(fault)
    gateway.start()
    host.send(numbered(1))
    assert wire_pn(far.receive(11)[-1]) > FIRST_LEASE


def test_a_hung_disk_does_not_hold_up_a_stop(gateway, disk):
    gateway.start()
    disk.spoil("fsync-stalls")
    gateway.process.terminate()
    assert gateway.wait(30) == 1
    assert CAUSES["fsync-stalls"] in gateway.log


def test_a_crash_in_the_middle_of_a_reloads_write(namespace, gateway, disk):
    host, far = namespace.wire("host"), namespace.wire("far")
    gateway.start()
    gateway.ctl("reload")
    feed(gateway, host, 10)
    disk.spoil("fsync-stalls")
    gateway.link["tx"]["sa"].append(sa("a new key", an=1))
    gateway.write()
    gateway.process.send_signal(signal.SIGHUP)
    wait_until((gateway.folder / "stalled").exists)
    host.send(numbered(1))
    assert wire_pn(far.receive(11)[-1]) == 11
    gateway.kill()

    disk.fix("fsync-stalls")
    gateway.start()
    host.send(numbered(2))
    assert wire_pn(far.receive()[0]) > 11


def test_a_date_that_jumps_changes_nothing(namespace, gateway, disk):
    host = namespace.wire("host")
    gateway.start()
    disk.spoil("date-jumps")
    gateway.link["tx"]["sa"][0]["pn"] = 10 * FIRST_LEASE
    gateway.reload()
    feed(gateway, host, 100)
    assert faults_of(gateway) == {}
    status = gateway.stop()
    assert status["links"][0]["counters"]["OutPktsEncrypted"] == 100
    assert 0 < status["uptime_seconds"] < 600
