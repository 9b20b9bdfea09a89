"""Two hosts and two gateways, each in a network namespace of its own:

    host A  eth0 === lan0 [gateway A] wan0 === wan0 [gateway B] lan0 === eth0  host B

The namespaces have no names and the programs die with their parent, so nothing is left running
however this process ends. It needs root, if only in a user namespace.
"""

import contextlib
import ctypes
import json
import os
import re
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import FrameType
from typing import Any

BUILD = Path(os.environ.get("MACSECD_BUILD") or Path(__file__).parents[1] / "build").resolve()
ADDRESS_A, ADDRESS_B = "192.0.2.1", "192.0.2.2"
SECURE_MTU = 1540
UDP_ADDRESS_A, UDP_ADDRESS_B = "198.51.100.1", "198.51.100.2"
_CLONE_NEWNET = 0x40000000
_ETH_P_ALL = 3
_SOL_PACKET, _PACKET_IGNORE_OUTGOING = 263, 23
_ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_libc = ctypes.CDLL(None, use_errno=True)

Word = str | Path
Settings = Mapping[str, "str | int | bool | list[int] | Settings"]


class Failure(Exception):
    """Something did not work; the text is for the user."""


def run(*command: Word, seconds: float = 60) -> str:
    """Runs a command that must succeed, and returns its output."""
    words = " ".join(map(str, command))
    try:
        result = subprocess.run(command, capture_output=True, text=True, timeout=seconds)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Failure(f"{words}: {error}") from error
    if result.returncode != 0:
        raise Failure(f"{words} failed:\n{result.stdout}{result.stderr}".rstrip())
    return result.stdout


def wait_until(condition: Callable[[], object], what: str, seconds: float = 30) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise Failure(f"gave up waiting for {what}")
        time.sleep(0.02)


def _check(result: int) -> None:
    if result != 0:
        raise Failure(f"cannot use network namespaces: {os.strerror(ctypes.get_errno())}")


@contextlib.contextmanager
def _returning_home() -> Iterator[None]:
    with open("/proc/thread-self/ns/net") as home:
        try:
            yield
        finally:
            _check(_libc.setns(home.fileno(), _CLONE_NEWNET))


def _end(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    try:
        process.wait(10)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


class Namespace:
    """Without IPv6, so that its kernel sends nothing unasked. It lasts as long as `stack`."""

    def __init__(self, stack: contextlib.ExitStack) -> None:
        self._stack = stack
        with _returning_home():
            _check(_libc.unshare(_CLONE_NEWNET))
            self._fd = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
            stack.callback(os.close, self._fd)
            with contextlib.suppress(FileNotFoundError):
                Path("/proc/sys/net/ipv6/conf/default/disable_ipv6").write_text("1")
        self.path = f"/proc/{os.getpid()}/fd/{self._fd}"
        self.prefix = ("setpriv", "--pdeathsig", "KILL", "nsenter", f"--net={self.path}")

    def run(self, *command: Word, seconds: float = 60) -> str:
        return run(*self.prefix, *command, seconds=seconds)

    def start(self, *command: Word, log: Path) -> subprocess.Popen[bytes]:
        """Starts a program out of reach of Ctrl-C, so that it is ended in good order."""
        with log.open("wb") as output:
            process = subprocess.Popen(
                [*self.prefix, *command],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                env=os.environ | {"RUNTIME_DIRECTORY": str(log.parent)},
            )
        self._stack.callback(_end, process)
        return process

    def socket(self, family: int, kind: int) -> socket.socket:
        with _returning_home():
            _check(_libc.setns(self._fd, _CLONE_NEWNET))
            return socket.socket(family, kind)

    def cable(self, name: str, far: "Namespace", far_name: str, mtu: int = 1500) -> None:
        peer = ("peer", "name", far_name, "mtu", str(mtu), "netns", far.path)
        self.run("ip", "link", "add", name, "up", "mtu", str(mtu), "type", "veth", *peer)
        far.run("ip", "link", "set", far_name, "up")


def _value(value: object) -> str:
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{key} = {_value(each)}" for key, each in value.items()) + " }"
    return json.dumps(value)


def _toml(settings: Settings) -> str:
    return "".join(f"{key} = {_value(value)}\n" for key, value in settings.items())


class Gateway:
    def __init__(self, name: str, folder: Path, stack: contextlib.ExitStack) -> None:
        self.name = name
        self.namespace = Namespace(stack)
        self.control = folder / f"{name}.sock"
        self.log = folder / f"{name}.log"
        self.process: subprocess.Popen[bytes] | None = None

    def start(self, folder: Path, link: Settings, daemon: Settings) -> None:
        """Starts on the site file that `macsecctl init` wrote in `folder`, with these changes."""
        site = folder / f"site-{self.name}.toml"
        text = site.read_text()
        for key in link:
            text = re.sub(rf"(?m)^{key} = .*\n", "", text)
        text = text.replace("[[link]]\n", f"[[link]]\n{_toml(link)}")
        paths = {"state_dir": f"{self.name}-state", "control": str(self.control)}
        site.write_text(f"{text}\n[daemon]\n{_toml({**paths, **daemon})}")
        self.process = self.namespace.start(BUILD / "macsecd", "-c", site, log=self.log)

    def restart(self) -> None:
        """Waits for the daemon to end, and starts it as before."""
        assert self.process and isinstance(self.process.args, list)
        self.process.wait()
        command = self.process.args[len(self.namespace.prefix) :]
        self.process = self.namespace.start(*command, log=self.log)

    def _failure(self) -> Failure:
        return Failure(f"gateway {self.name.upper()} failed:\n{self.log.read_text().rstrip()}")

    def is_secure(self) -> bool:
        if not self.process or self.process.poll() is not None:
            raise self._failure()
        return " is running" in self.log.read_text() and bool(self.link()["secure"])

    def show(self) -> dict[str, Any]:
        """What `macsecctl show --json` says."""
        return dict(json.loads(run(BUILD / "macsecctl", "-s", self.control, "show", "--json")))

    def link(self) -> dict[str, Any]:
        return dict(self.show()["links"][0])

    def stop(self) -> None:
        if self.process:
            _end(self.process)
            if self.process.returncode != 0:
                raise self._failure()


@dataclass(frozen=True)
class Transfer:
    bits_per_second: float
    retransmits: int


class Testbed:
    """Get one from open_testbed()."""

    def __init__(self, stack: contextlib.ExitStack) -> None:
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="macsecd-")))
        self.host_a, self.host_b = Namespace(stack), Namespace(stack)
        self.a, self.b = Gateway("a", self.folder, stack), Gateway("b", self.folder, stack)
        self.a.namespace.cable("wan0", self.b.namespace, "wan0", SECURE_MTU)
        for host, gateway, address in (
            (self.host_a, self.a, ADDRESS_A),
            (self.host_b, self.b, ADDRESS_B),
        ):
            host.cable("eth0", gateway.namespace, "lan0")
            host.run("ip", "address", "add", f"{address}/24", "dev", "eth0")

    def narrow_carrier(self, routed: bool) -> None:
        """Leaves the wire between the gateways no spare bytes, and if `routed` gives it IP."""
        for gateway, address in (self.a, UDP_ADDRESS_A), (self.b, UDP_ADDRESS_B):
            gateway.namespace.run("ip", "link", "set", "wan0", "mtu", "1500")
            if routed:
                gateway.namespace.run("ip", "address", "add", f"{address}/24", "dev", "wan0")

    def start(
        self,
        cipher: str | None = None,
        *,
        mka: bool = False,
        options: Sequence[str] = (),
        link: Settings | None = None,
        daemon_a: Settings | None = None,
        daemon_b: Settings | None = None,
    ) -> None:
        """Starts both gateways with fresh keys, and waits until their link is secure.

        The options are for `macsecctl init`. The settings go in [[link]] at both ends, and in each
        [daemon]. Call it again after stop().
        """
        sites = Path(tempfile.mkdtemp(dir=self.folder))
        choices = (["--cipher", cipher] if cipher else []) + (["--mka"] if mka else [])
        run(BUILD / "macsecctl", "init", *choices, *options, sites)
        self.a.start(sites, link or {}, daemon_a or {})
        self.b.start(sites, link or {}, daemon_b or {})
        wait_until(lambda: self.a.is_secure() and self.b.is_secure(), "a secure link")

    def stop(self) -> None:
        """Fails unless both gateways end cleanly."""
        self.a.stop()
        self.b.stop()

    def ping(self, count: int = 5) -> str:
        """Waits for `count` replies to full-size pings. Returns ping's two lines of totals."""
        options = ("-q", "-c", str(count), "-i", "0.05", "-s", "1472", "-w", "20")
        return "\n".join(self.host_a.run("ping", *options, ADDRESS_B).strip().splitlines()[-2:])

    def start_iperf3_server(self) -> subprocess.Popen[bytes]:
        """On host B, for one client. It is listening when this returns."""
        log = self.folder / "iperf3.log"
        server = self.host_b.start("iperf3", "--server", "--one-off", "--forceflush", log=log)
        wait_until(lambda: "listening" in log.read_text(), "iperf3 to listen")
        return server

    def tcp(self, seconds: int) -> Transfer:
        """One iperf3 stream from host A to host B."""
        self.start_iperf3_server()
        command = ("iperf3", "--client", ADDRESS_B, "--time", str(seconds), "--json")
        report = json.loads(self.host_a.run(*command, seconds=seconds + 30))
        if "error" in report:
            raise Failure(f"iperf3: {report['error']}")
        end = report["end"]
        return Transfer(end["sum_received"]["bits_per_second"], end["sum_sent"]["retransmits"])

    def trace(self, payload: bytes) -> tuple[bytes, bytes]:
        """Sends one datagram on a quiet link. Returns it as host B's LAN and the wire saw it."""
        with (
            self.host_b.socket(socket.AF_PACKET, socket.SOCK_RAW) as lan,
            self.b.namespace.socket(socket.AF_PACKET, socket.SOCK_RAW) as wire,
            self.host_a.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender,
        ):
            lan.bind(("eth0", _ETH_P_ALL))
            wire.setsockopt(_SOL_PACKET, _PACKET_IGNORE_OUTGOING, 1)
            wire.bind(("wan0", _ETH_P_ALL))
            sender.sendto(payload, (ADDRESS_B, 9))
            clear = _capture(lan, lambda frame: frame.endswith(payload))
            protected = _capture(wire, lambda frame: _protected_bytes(frame) > len(clear))
        return clear, protected


def _protected_bytes(frame: bytes) -> int:
    """The length of the MACsec frame that this is or, as VXLAN over IPv4, holds; or 0."""
    inner = frame[50:] if frame[12:14] == b"\x08\x00" else frame
    return len(inner) if inner[12:14] == b"\x88\xe5" else 0


def _capture(tap: socket.socket, is_wanted: Callable[[bytes], bool]) -> bytes:
    tap.settimeout(10)
    try:
        while not is_wanted(frame := tap.recv(65536)):
            pass
    except TimeoutError as error:
        raise Failure("a frame did not cross the link") from error
    return frame


def _handle_signals(handler: Callable[[int, FrameType | None], None] | signal.Handlers) -> None:
    for number in _ENDING_SIGNALS:
        signal.signal(number, handler)


def _unwind(number: int, _frame: FrameType | None) -> None:
    _handle_signals(signal.SIG_IGN)  # A second Ctrl-C must not cut the clean-up short.
    raise SystemExit(128 + number)


@contextlib.contextmanager
def open_testbed() -> Iterator[Testbed]:
    """Meanwhile SIGINT, SIGTERM and SIGHUP raise SystemExit, so that files are removed too."""
    with contextlib.ExitStack() as stack:
        for number in _ENDING_SIGNALS:
            stack.callback(signal.signal, number, signal.getsignal(number))
        _handle_signals(_unwind)
        yield Testbed(stack)
