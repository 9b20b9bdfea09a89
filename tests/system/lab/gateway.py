"""One macsecd, run as a user would run it."""

import json
import os
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from .frames import read_pcap, write_pcap
from .site import to_toml

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("MACSECD_BUILD", ROOT / "build")).resolve()
SHARED = ROOT.parent / "shared"


def wait_until(condition, seconds=20, what="the condition"):
    """Returns the first true value of condition()."""
    deadline, nap = time.monotonic() + seconds, 0.002
    while not (value := condition()):
        assert time.monotonic() < deadline, f"{what} did not hold within {seconds} s"
        time.sleep(nap)
        nap = min(nap * 1.5, 0.1)
    return value


def diagnoses_of(gateway, index=0):
    """The text of each of a link's diagnoses, by its code."""
    return {each["code"]: each["text"] for each in gateway.status(index)["diagnoses"]}


class Gateway:
    """Edit `links` and `daemon` in place: start() and reload() write them out."""

    def __init__(self, folder, links, namespace=None, **daemon):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.links = links if isinstance(links, list) else [links]
        self.site = self.folder / "site.toml"
        self.state_dir = self.folder / "state"
        self.socket = self.folder / "control.sock"
        self.summary_file = self.folder / "summary.json"
        self.daemon = {"state_dir": self.state_dir, "control": self.socket} | daemon
        self.namespace = namespace
        self.program = BUILD / "macsecd"
        self.emulator = []
        self.env = {}
        self.process = None

    @property
    def link(self):
        return self.links[0]

    @property
    def log(self):
        """Standard error of the latest run."""
        return (self.folder / "log").read_text(errors="replace")

    def write(self):
        self.site.touch(0o600)
        self.site.write_text(to_toml({"daemon": self.daemon, "link": self.links}))

    def launch(self):
        """Starts the process without waiting for it."""
        self.write()
        prefix = [*(self.namespace.prefix if self.namespace else []), *self.emulator]
        with open(self.folder / "log", "wb") as log:
            self.process = subprocess.Popen(
                [*prefix, self.program, "-c", self.site, "--summary", self.summary_file],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=os.environ | {"RUNTIME_DIRECTORY": str(self.folder)} | self.env,
            )
        return self

    def ready(self):
        def running():
            assert self.process.poll() is None, self.log
            return " is running" in self.log

        wait_until(running, 60, "start-up")
        return self

    def start(self):
        return self.launch().ready()

    def wait(self, seconds=60):
        return self.process.wait(seconds)

    def stop(self):
        """Stops it cleanly, and returns its summary."""
        self.process.terminate()
        assert self.wait() == 0, self.log
        return json.loads(self.summary_file.read_text())

    def kill(self):
        if self.process and self.process.poll() is None:
            self.process.send_signal(signal.SIGKILL)
            self.process.wait()

    def ctl(self, *arguments, check=True):
        command = [BUILD / "macsecctl", "-s", self.socket, *arguments]
        result = subprocess.run(command, capture_output=True, text=True, timeout=60)
        assert not check or result.returncode == 0, result.stderr + self.log
        return result

    def reload(self, check=True):
        self.write()
        return self.ctl("reload", check=check)

    def show(self):
        return json.loads(self.ctl("show", "--json").stdout)

    def status(self, index=0):
        return self.show()["links"][index]

    def counters(self, index=0):
        return self.status(index)["counters"]

    def wait_for(self, counter, least=1, index=0):
        """Waits until a counter reaches a value, and returns them all."""
        wait_until(lambda: self.counters(index)[counter] >= least, what=f"{counter} >= {least}")
        return self.counters(index)

    def resident_kib(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmRSS:")[1].split()[0])


@dataclass
class FileRun:
    secure: list  # the frames that left by the secure port
    clear: list
    status: dict  # the first link's part of the summary
    log: str

    @property
    def counters(self):
        """Those that are not zero."""
        return {name: count for name, count in self.status["counters"].items() if count}


def run_files(folder, link, clear=(), secure=(), kind=Gateway, **daemon):
    """Feeds frames to the clear and the secure port of a link, through pcap files."""
    gateway = kind(folder, dict(link), **daemon)
    for side, frames in ("clear", clear), ("secure", secure):
        write_pcap(gateway.folder / f"{side}-in.pcap", frames)
        files = {"pcap_in": f"{side}-in.pcap", "pcap_out": f"{side}-out.pcap"}
        gateway.link[side] = files | link.get(side, {})
    try:
        assert gateway.launch().wait(120) == 0, gateway.log
    finally:
        gateway.kill()
    return FileRun(
        read_pcap(gateway.folder / "secure-out.pcap"),
        read_pcap(gateway.folder / "clear-out.pcap"),
        json.loads(gateway.summary_file.read_text())["links"][0],
        gateway.log,
    )
