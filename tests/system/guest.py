"""A QEMU guest with Debian's kernel, whose shell serves any number of tests."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

LAUNCHER = Path(__file__).resolve().parents[1] / "linux-peer" / "linux-peer"
NEEDS = ["qemu-system-x86_64", "busybox", "cpio", "depmod"]
STATUS = "guest-status="


def require_guest(*programs):
    """Skips the test unless a guest can boot and run `programs`."""
    if os.geteuid() != 0:
        pytest.skip("a guest's taps need root")
    missing = [name for name in (*NEEDS, *programs) if not shutil.which(name)]
    if missing:
        pytest.skip(f"a Linux guest needs {', '.join(missing)}: run tools/setup")
    fetch = subprocess.run([LAUNCHER, "-p"], capture_output=True, text=True)
    if fetch.returncode:
        pytest.skip(f"no guest kernel: run {LAUNCHER} -p with a network ({fetch.stderr.strip()})")


class Guest:
    """Use it in a `with`. Each of `nics` is "TAP[:MODEL[:QUEUES]]", an existing tap.

    NIC n (from 0) is eth<n>, with the address Guest.mac(n), at the PCI address Guest.pci(n).
    `prefix` runs QEMU elsewhere, as ["ip", "netns", "exec", NAME] does. The guest is ended
    `seconds` after its boot began, so no call waits for ever.
    """

    def __init__(self, nics, *, prefix=(), writable=(), cpus=1, mib=512, iommu=False, seconds=600):
        require_guest()
        command = [*prefix, LAUNCHER, "-t", seconds, "-c", cpus, "-m", mib, *["-i"] * iommu]
        self.folder = tempfile.TemporaryDirectory()
        self.qmp = f"{self.folder.name}/qmp"
        command += ["-q", self.qmp]
        for nic in nics:
            command += ["-n", nic]
        for folder in writable:
            command += ["-w", folder]
        self.process = subprocess.Popen(
            [*map(str, command), "bash"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            errors="replace",
        )

    @staticmethod
    def mac(nic):
        return f"02:00:00:00:00:{nic + 1:02x}"

    @staticmethod
    def pci(nic):
        return f"0000:00:{nic + 16:02x}.0"

    def set_cable(self, nic, plugged):
        """Pulls the NIC's cable, or plugs it in again."""
        set_link = {"execute": "set_link", "arguments": {"name": f"net{nic}", "up": plugged}}
        with socket.socket(socket.AF_UNIX) as qmp:
            qmp.connect(self.qmp)
            with qmp.makefile() as lines:
                replies = (reply for reply in map(json.loads, lines) if "event" not in reply)
                assert "QMP" in next(replies)
                for request in {"execute": "qmp_capabilities"}, set_link:
                    qmp.sendall(json.dumps(request).encode())
                    assert next(replies) == {"return": {}}

    def attempt(self, script):
        """Runs `script` under `set -e`. Returns its status, and its output and errors together.

        A background job must redirect its output, or that will turn up in a later result.
        """
        self.process.stdin.write(f"(set -e\n{script}\n) </dev/null; echo {STATUS}$?\n")
        self.process.stdin.flush()
        output = ""
        for line in self.process.stdout:
            text, marker, status = line.partition(STATUS)
            output += text
            if marker:
                return int(status), output
        raise AssertionError(f"the guest ended while running:\n{script}\n{output}")

    def run(self, script):
        """As attempt(), but the script must succeed. Returns its output."""
        status, output = self.attempt(script)
        assert status == 0, f"the guest gave status {status} for:\n{script}\n{output}"
        return output

    def keep_few_drivers(self):
        """DPDK loads every driver that is installed, which takes an emulated CPU many seconds."""
        kept = "mempool_(ring|stack)|bus_(pci|vdev)|net_(e1000|virtio)"
        self.run(f"""
            find /usr/lib/*/dpdk/pmds-*/ -name 'librte_*' -regextype posix-extended \\
                ! -regex '.*/librte_({kept})[.].*' -delete""")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.communicate()
        self.folder.cleanup()
