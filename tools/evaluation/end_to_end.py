"""The experiments between two hosts, through two running gateways."""

import contextlib
import json
import os
import random
import re
import socket
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from testbed import ADDRESS_B, Failure, Settings, Testbed, open_testbed

from .energy import EnergyMeter
from .machine import cpu_seconds
from .plan import BASELINE, Plan, Unavailable, Variant
from .recorder import Recorder
from .tunnels import Tunnel, list_tunnels

SIZES = (128, 256, 512, 1024, 1400, 1514)
ETHERNET_HEADER_BYTES = 14
PING_HEADER_BYTES = ETHERNET_HEADER_BYTES + 20 + 8
TCP_HEADER_BYTES = ETHERNET_HEADER_BYTES + 20 + 32  # With the timestamp option.
THROUGHPUT_COLUMNS = (
    "cipher encrypt size mbps bytes seconds retransmits data_frames frames busy_seconds joules"
)


def _link(variant: Variant) -> Settings:
    if variant.cipher == BASELINE:
        return {"protect": False, "validate": "null", "allow_unprotected": True}
    return {"encrypt": variant.encrypt, "allow_weak_cipher": variant.kind == "research"}


@dataclass(frozen=True)
class Work:
    """What both gateways have done since they started."""

    busy_seconds: float
    data_frames: int  # From host A to host B.
    frames: int  # Both ways.

    @staticmethod
    def of(bed: Testbed) -> "Work":
        statuses = bed.a.show(), bed.b.show()
        to_a, to_b = (
            next(p["tx_frames"] for p in s["ports"] if p["name"] == s["links"][0]["clear_port"])
            for s in statuses
        )
        return Work(sum(status["busy_seconds"] for status in statuses), to_b, to_a + to_b)


def _limit_frames(bed: Testbed, size: int) -> None:
    """By the MTU, since Linux refuses an MSS as small as the shortest frames need."""
    for host in bed.host_a, bed.host_b:
        host.run("ip", "link", "set", "eth0", "mtu", str(size - ETHERNET_HEADER_BYTES))


def _iperf3(bed: Testbed, meter: EnergyMeter, byte_count: int) -> dict[str, object]:
    server = bed.start_iperf3_server()
    try:
        before, energy = Work.of(bed), meter.read()
        command = ("iperf3", "--client", ADDRESS_B, f"--bytes={byte_count}", "--json")
        report = json.loads(bed.host_a.run(*command))
        joules, after = meter.joules_since(energy), Work.of(bed)
    finally:
        server.kill()
        server.wait()
    if "error" in report:
        raise Failure(f"iperf3: {report['error']}")
    received = report["end"]["sum_received"]
    return {
        "mbps": received["bits_per_second"] / 1e6,
        "bytes": received["bytes"],
        "seconds": received["seconds"],
        "retransmits": report["end"]["sum_sent"]["retransmits"],
        "data_frames": after.data_frames - before.data_frames,
        "frames": after.frames - before.frames,
        "busy_seconds": after.busy_seconds - before.busy_seconds,
        "joules": joules,
    }


def _ping(bed: Testbed, size: int, count: int) -> list[float]:
    """Round trips in microseconds. The first is left out, as it may wait for ARP."""
    options = ("-n", "-c", str(count + 1), "-i", "0.002", "-s", str(size - PING_HEADER_BYTES))
    output = bed.host_a.run("env", "LC_ALL=C", "ping", *options, "-w", "20", ADDRESS_B)
    return [1000 * float(text) for text in re.findall(r"time=([\d.]+) ms", output)[1:]]


def _receive(connection: socket.socket, copy: bytearray) -> None:
    room = memoryview(copy)
    while room and (count := connection.recv_into(room)):
        room = room[count:]


def _move_file(bed: Testbed, source: Path, content: bytes) -> float:
    """Seconds from the first byte sent to the last received, into memory."""
    copy = bytearray(b"\1") * len(content)  # Written now, so that no page fault is timed.
    with (
        bed.host_b.socket(socket.AF_INET, socket.SOCK_STREAM) as listener,
        bed.host_a.socket(socket.AF_INET, socket.SOCK_STREAM) as sender,
        source.open("rb") as file,
    ):
        listener.bind((ADDRESS_B, 0))
        listener.listen()
        sender.settimeout(20)
        sender.connect(listener.getsockname())
        with ThreadPoolExecutor(1) as thread, listener.accept()[0] as receiver:
            receiver.settimeout(20)
            began = time.monotonic()
            sending = thread.submit(sender.sendfile, file)
            _receive(receiver, copy)
            seconds = time.monotonic() - began
            sending.result()
    if copy != content:
        raise Failure("the file arrived damaged")
    return seconds


def _measure_sizes(plan: Plan, out: Recorder, bed: Testbed, variant: Variant) -> None:
    meter = EnergyMeter()
    for size in SIZES:
        names = {"cipher": variant.cipher, "encrypt": variant.encrypt, "size": size}
        _limit_frames(bed, size)
        trips = _ping(bed, size, plan.choose(100, 10))
        out.write("ping", "cipher encrypt size rtt_us", [names | {"rtt_us": t} for t in trips])
        byte_count = plan.choose(50_000, 5_000) * (size - TCP_HEADER_BYTES)
        out.write("throughput", THROUGHPUT_COLUMNS, [names | _iperf3(bed, meter, byte_count)])


@contextlib.contextmanager
def _testbed() -> Iterator[Testbed]:
    if os.geteuid() != 0:
        raise Unavailable("network namespaces need root, and user namespaces are not allowed here")
    with contextlib.ExitStack() as stack:
        try:
            bed = stack.enter_context(open_testbed())
        except Failure as error:
            raise Unavailable(str(error)) from error
        yield bed


def _make_file(plan: Plan, bed: Testbed) -> tuple[Path, bytes]:
    source, content = bed.folder / "file", random.randbytes(10**6) * plan.choose(128, 16)
    source.write_bytes(content)
    return source, content


def end_to_end(plan: Plan, out: Recorder) -> None:
    with _testbed() as bed:
        # iperf3 ends at its last write, so little may wait unsent in the socket by then.
        bed.host_a.run("sh", "-c", "echo 32768 >/proc/sys/net/ipv4/tcp_notsent_lowat")
        source, content = _make_file(plan, bed)
        for variant in out.each(plan.variants):
            try:
                cipher = None if variant.cipher == BASELINE else variant.cipher
                bed.start(cipher, link=_link(variant))
                _measure_sizes(plan, out, bed, variant)
                row = vars(variant) | {"bytes": len(content)}
                row["seconds"] = _move_file(bed, source, content)
                out.write("file", "cipher encrypt bytes seconds", [row])
                bed.stop()
            except (Failure, OSError) as error:
                out.problem(variant, error)
                for gateway in bed.a, bed.b:
                    with contextlib.suppress(Failure):
                        gateway.stop()


def _measure_tunnel(plan: Plan, bed: Testbed, tunnel: Tunnel) -> dict[str, object]:
    bed.narrow_carrier(routed=True)
    tunnel.connect(bed, tunnel.find())
    bed.host_a.run("ping", "-c", "1", "-i", "0.1", "-w", "20", ADDRESS_B)
    trips = _ping(bed, 128, plan.choose(200, 20))
    before, seconds = cpu_seconds(), plan.choose(4, 1)
    mbps = bed.tcp(seconds).bits_per_second / 1e6
    cores = (cpu_seconds() - before) / seconds
    source, content = _make_file(plan, bed)
    return {
        "version": tunnel.version(),
        "mbps": mbps,
        "busy_cores": cores,
        "rtt_us": statistics.median(trips),
        "file_bytes": len(content),
        "file_seconds": _move_file(bed, source, content),
    }


def tunnels(plan: Plan, out: Recorder) -> None:
    """They take turns, each time in new namespaces of the same layout."""
    columns = "tunnel version mbps busy_cores rtt_us file_bytes file_seconds missing"
    by_name = {tunnel.name: tunnel for tunnel in list_tunnels(plan.wireguard_go)}
    for name in out.each(list(by_name) * plan.choose(5, 1)):
        with _testbed() as bed:
            try:
                row = _measure_tunnel(plan, bed, by_name[name])
            except Unavailable as error:
                row = {"missing": error}
            except (Failure, OSError) as error:
                out.problem(name, error)
                continue
        out.write("tunnels", columns, [row | {"tunnel": name}])
