"""The experiments that macsec-bench runs, on in-memory ports."""

import json
import os
import platform
from collections.abc import Callable, Sequence
from typing import Any

from testbed import BUILD, Failure, run

from .plan import BASELINE, UNPROTECTED, Plan, Unavailable, Variant
from .recorder import Recorder

Rows = list[dict[str, Any]]

SPEED = "cipher encrypt kernel op size ns_per_frame cycles_per_byte gbps"
TRIAL = "cipher encrypt kernel size test offered_mbps carried_mbps loss_percent busy_percent"
PIPELINE_SIZES = "60,imix,1514"
RANKING_MS = 20
GCM = Variant("gcm-aes-xpn-256", encrypt=True, kind="ieee")
# OpenSSL's kernels run on any CPU, but use AES-NI, PCLMULQDQ and their wide forms if it has them.
WITHOUT_AES_NI = ("env", "OPENSSL_ia32cap=~0x200000200000000:~0x60000000000")


def _bench(
    plan: Plan, command: str, variant: Variant, prefix: Sequence[str] = (), **options: object
) -> Rows:
    options |= {"cipher": variant.cipher, "mode": "encrypt" if variant.encrypt else "integrity"}
    if plan.sodium:
        options["sodium"] = plan.sodium
    if plan.ipsec_mb:
        options["ipsec-mb"] = plan.ipsec_mb
    words = [
        f"--{name}" if value is True else f"--{name}={value}" for name, value in options.items()
    ]
    output = run(*prefix, BUILD / "macsec-bench", command, "--json", *words, seconds=300)
    return [row | {"kind": variant.kind} for row in json.loads(output)]


def _record(
    out: Recorder,
    name: str,
    columns: str,
    variants: list[Variant],
    measure: Callable[[Variant], Rows],
) -> None:
    for variant in out.each(variants):
        try:
            out.write(name, columns, measure(variant))
        except Failure as error:
            out.problem(variant, error)


def list_kernels(plan: Plan, variant: Variant) -> Rows:
    """A row for each kernel of a suite, in the daemon's order of preference."""
    rows = _bench(plan, "kernels", variant, kernel="all", size=60, time=1)
    return [row for row in rows if row["op"] == "seal"]


def _in_rounds(plan: Plan, variants: list[Variant]) -> list[Variant]:
    """Suites that are to be ranked take turns, so that a slow spell of the machine spares none."""
    return variants * plan.choose(7, 3)


def pipeline(plan: Plan, out: Recorder) -> None:
    def measure(variant: Variant) -> Rows:
        return _bench(plan, "pipeline", variant, size=PIPELINE_SIZES, time=RANKING_MS)

    columns = f"{SPEED} kind peer peer_ns_per_frame"
    _record(out, "pipeline", columns, _in_rounds(plan, plan.variants), measure)


def forward(plan: Plan, out: Recorder) -> None:
    """What the report sizes a gateway by, so only for the suites that it may recommend."""

    def measure(variant: Variant) -> Rows:
        return _bench(plan, "forward", variant, size=PIPELINE_SIZES, time=plan.choose(100, 20))

    _record(out, "forward", SPEED, plan.sound * plan.choose(5, 1), measure)


def scaling(plan: Plan, out: Recorder) -> None:
    counts = [count for count in (1, 2, 4, 8) if count <= len(os.sched_getaffinity(0))]
    cases: dict[str, dict[str, object]] = {
        f"workers={count}": {"workers": count} for count in counts
    }
    cases |= {"encapsulate": {"encapsulate": True}, "trunk": {"links": "1,16,200"}}
    for name in out.each(list(cases) * plan.choose(5, 1)):
        options = cases[name] | {"size": PIPELINE_SIZES, "time": plan.choose(100, 20)}
        try:
            rows = _bench(plan, "forward", GCM, (), **options)
            out.write("scaling", f"{SPEED} workers links encapsulate", rows)
        except Failure as error:
            out.problem(name, error)


def peers(plan: Plan, out: Recorder) -> None:
    """The SecY beside the libraries' bare calls. macsec-bench calls such a library a peer."""

    def measure(variant: Variant) -> Rows:
        options = {"size": "60,252,508,1020,1514,imix", "time": plan.choose(500, 30)}
        return _bench(plan, "secy", variant, (), scs="1,16,1000", **options)

    _record(out, "peers", f"{SPEED} scs peer peer_version median_ratio", [GCM], measure)


def no_aes_ni(plan: Plan, out: Recorder) -> None:
    """The pipeline, with the kernel that a CPU without AES-NI would pick."""
    if platform.machine() != "x86_64":
        raise Unavailable("this experiment can hide only x86-64's AES instructions from OpenSSL")

    def measure(variant: Variant) -> Rows:
        kernel = "auto"
        if variant.cipher != BASELINE:
            usable = [row for row in list_kernels(plan, variant) if not row["needs_aes_ni"]]
            if not usable:
                return [{"cipher": variant.cipher, "encrypt": variant.encrypt}]
            kernel = usable[0]["kernel"]
            if kernel == "libgcrypt":  # Nothing in the environment keeps it from AES-NI.
                return []
        options = {"kernel": kernel, "size": PIPELINE_SIZES, "time": RANKING_MS}
        return _bench(plan, "pipeline", variant, WITHOUT_AES_NI, **options)

    _record(out, "no-aes-ni", f"{SPEED} kind", _in_rounds(plan, plan.defaults), measure)


def kernels(plan: Plan, out: Recorder) -> None:
    sizes = plan.choose("60,124,252,508,1020,1536,4096,9000", "60,252,1536,9000")

    def measure(variant: Variant) -> Rows:
        return _bench(plan, "kernels", variant, kernel="all", size=sizes, time=plan.choose(150, 20))

    _record(out, "kernels", f"{SPEED} peer peer_ns_per_frame", plan.protected, measure)


def load(plan: Plan, out: Recorder) -> None:
    # Besides the suites that only authenticate, the per-frame MACs are GMAC and Poly1305.
    macs = [v for v in plan.protected if v.cipher in ("gcm-aes-128", "chacha20-poly1305")]
    variants = [v for v in plan.variants if v in plan.defaults or v in macs]
    rates = plan.choose("50,100,250,500,1000,2500,5000,10000", "50,500,2500,10000")
    milliseconds = plan.choose(100, 10)

    def measure(variant: Variant) -> Rows:
        rows = _bench(plan, "load", variant, size="64,512,1500", rate=rates, time=milliseconds)
        return [row | {"trial_ms": milliseconds} for row in rows]

    _record(out, "load", f"{TRIAL} shared_workers trial_ms", variants, measure)


def idle(plan: Plan, out: Recorder) -> None:
    def measure(variant: Variant) -> Rows:
        options = {"size": 512, "rate": "100,1000", "time": plan.choose(1000, 150)}
        return [
            row
            for mode in ("poll", "sleep")
            for row in _bench(plan, "latency", variant, (), idle=mode, **options)
        ]

    columns = f"{TRIAL} idle p50_ns p99_ns p999_ns cpu_percent"
    _record(out, "idle", columns, plan.variants[:2], measure)


def offload(plan: Plan, out: Recorder) -> None:
    gcm = Variant("gcm-aes-128", encrypt=True)
    sizes = plan.choose("60,124,252,508,1020,1514,4096,9000", "60,508,1514,9000")
    for device in out.each([BASELINE, "cpu", *plan.offload_devices]):
        options: dict[str, object] = {"size": sizes, "time": plan.choose(250, 30)}
        if device in plan.offload_devices:
            options["offload"] = device
        try:
            rows = _bench(
                plan, "pipeline", UNPROTECTED if device == BASELINE else gcm, (), **options
            )
            out.write("offload", f"device {SPEED}", [row | {"device": device} for row in rows])
        except Failure as error:
            out.problem(device, error)
