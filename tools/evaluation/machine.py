"""The description of the machine and the software under test."""

import contextlib
import os
import platform
import re
import time
from pathlib import Path

from testbed import BUILD, Failure, run

from .energy import EnergyMeter
from .plan import Plan

FEATURES = "ssse3 aes pclmulqdq avx avx2 bmi2 sha_ni vaes vpclmulqdq avx512f asimd pmull sha2"
OTHER_LOAD = "CPU use by other programs at the start, %"


def _field(path: str, pattern: str) -> str:
    with contextlib.suppress(OSError):
        if match := re.search(pattern, Path(path).read_text(), re.MULTILINE):
            return match[1].strip()
    return "unknown"


def _output(*command: str | Path) -> str:
    try:
        return run(*command).partition("\n")[0]
    except Failure:
        return "unknown"


def cpu_seconds() -> float:
    """For which any CPU has been busy since the machine started, summed over all of them."""
    user, nice, system, _, _, irq, softirq = map(int, _field("/proc/stat", "^cpu (.*)").split()[:7])
    return (user + nice + system + irq + softirq) / os.sysconf("SC_CLK_TCK")


def _busy_percent() -> float:
    """Measured now, since the load average still remembers the build."""
    before, seconds = cpu_seconds(), 0.3
    time.sleep(seconds)
    return 100 * (cpu_seconds() - before) / seconds / (os.cpu_count() or 1)


def describe(plan: Plan) -> dict[str, str]:
    flags = _field("/proc/cpuinfo", r"^(?:flags|Features)\s*:(.*)").split()
    cpu = (
        _field("/proc/cpuinfo", rf"^{key}\s*:(.*)") for key in ("model name", "cpu family", "model")
    )
    virtual = "yes" if "hypervisor" in flags else "no"
    memory = _field("/proc/meminfo", r"^MemTotal:\s*(\d+)")
    return {
        "Date": time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime()),
        "CPU": "{} (family {}, model {})".format(*cpu),
        "CPUs usable": str(len(os.sched_getaffinity(0))),
        "Instruction sets": " ".join(flag for flag in FEATURES.split() if flag in flags),
        "Virtual machine": virtual if platform.machine() == "x86_64" else "unknown",
        "Frequency governor": _field(
            "/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor", "(.+)"
        ),
        "Memory": f"{int(memory) / 2**20:.1f} GiB" if memory.isdigit() else memory,
        "RAPL": EnergyMeter().state,
        OTHER_LOAD: f"{_busy_percent():.0f}",
        "System": _field("/etc/os-release", r'^PRETTY_NAME="?([^"\n]*)'),
        "Linux": platform.release(),
        "Programs": _output(BUILD / "macsecd", "--version"),
        "Revision": _output("git", "-C", Path(__file__).parent, "describe", "--always", "--dirty"),
        "Compiler": _output("cc", "--version"),
        "DPDK": _output("pkg-config", "--modversion", "libdpdk"),
        "OpenSSL": _output("pkg-config", "--modversion", "libcrypto"),
        "libsodium": _output("pkg-config", "--modversion", "libsodium"),
        "Second libsodium, as a peer": Path(plan.sodium).resolve().name if plan.sodium else "none",
        "Second ipsec-mb, as a peer": (
            Path(plan.ipsec_mb).resolve().name if plan.ipsec_mb else "none"
        ),
    }
