"""The report's sections on the suites themselves: rankings, kernels, footprint and offload."""

from . import charts
from .charts import Axis, Category, Line
from .page import Cell, Page, ranked
from .plan import BASELINE, Variant
from .records import Table
from .spread import gbps

SIZES = {"60": "60 bytes", "imix": "IMIX", "1514": "1514 bytes"}
KINDS = {
    "ieee": ("IEEE 802.1AE", charts.BLUE),
    "extended": ("extended", charts.GREEN),
    "integrity-only": ("integrity-only suite", charts.ORANGE),
    "research": ("research: known weaknesses", charts.PINK),
    "": ("baseline", charts.GREY),
}
LENGTH = Axis("frame, bytes", log=True, ticks=(60, 250, 1500, 9000))


def _rank(page: Page, name: str, title: str, groups: dict[Variant, Table], by_mode: bool) -> None:
    imix = {variant: gbps(rows, "imix") for variant, rows in groups.items()}
    order = ranked({variant: spread.median for variant, spread in imix.items()})
    suites = [variant for variant in order if variant.cipher != BASELINE]
    if not suites:
        return
    bars, table = [], []
    for variant in order:
        first, is_baseline = groups[variant].rows[0], variant.cipher == BASELINE
        label = str(variant) if by_mode or is_baseline else variant.cipher
        kind, colour = KINDS.get(first["kind"], (first["kind"], charts.SKY))
        bars.append(Category(label, colour, is_baseline))
        place: Cell = "" if is_baseline else imix[variant].place_among(imix[v] for v in suites)
        rates = [gbps(groups[variant], size).median for size in SIZES]
        rounds = f"{charts.short(imix[variant].low)} to {charts.short(imix[variant].high)}"
        table.append((place, label, kind, first["kernel"], *rates, rounds))
    panels = {text: [gbps(groups[v], size) for v in order] for size, text in SIZES.items()}
    title += ", ranked by IMIX"
    page.plot(name, charts.bars(title, bars, panels, "Gb/s on one core", dict(KINDS.values())))
    rate_headings = (f"{size}, Gb/s" for size in SIZES.values())
    page.table(["Rank", "Suite", "Kind", "Kernel", *rate_headings, "IMIX, all rounds"], table)


def ranking(page: Page) -> None:
    page.text(
        "One gateway's worker on one core, from port to port in memory, with no NIC. The rate is "
        "from the mean time of sealing and opening. The suites took turns in rounds: a bar is the "
        "median round, and its line spans all of them. They are ranked by IMIX, a 7:4:1 mix of 60, "
        "590 and 1514 bytes. A suite's rank counts only the suites whose slowest round beat its "
        "fastest, so those that differ by less than the noise share one. The unprotected baseline "
        "never reads a frame's payload."
    )
    groups = page.read("pipeline").by_variant()
    for name, title, encrypt in (
        ("ranking", "Suites with encryption", True),
        ("ranking-integrity", "Suites without encryption (integrity only)", False),
    ):
        chosen = {v: t for v, t in groups.items() if v.encrypt == encrypt or v.cipher == BASELINE}
        _rank(page, name, title, chosen, by_mode=False)


def no_aes_ni(page: Page) -> None:
    page.text(
        "The same, with the kernel that each suite would get on a CPU without AES-NI, and with "
        "OpenSSL told not to use AES or carry-less multiply instructions. This CPU's other vector "
        "instructions stay in use, so an industrial CPU that lacks those too will differ. "
        "GCM-SIV and OCB are left out, since libgcrypt cannot be told the same."
    )
    groups = page.read("no-aes-ni").by_variant()
    usable = {variant: rows for variant, rows in groups.items() if rows.numbers("gbps")}
    _rank(page, "no-aes-ni", "Suites without AES-NI", usable, by_mode=True)
    if missing := [variant.cipher for variant in groups if variant not in usable]:
        page.text(f"These have no kernel that runs without AES-NI: {', '.join(missing)}.")


def kernels(page: Page) -> None:
    page.text(
        "Every kernel alone, on bursts of 32 frames: the mean of sealing and opening, in core "
        "cycles for each byte of the clear frame. Lower is better. The first kernel of a suite is "
        "its default. The dashed line is the fastest library's bare call, where there is one."
    )
    table = page.read("kernels")
    for name, title, encrypt in (
        ("kernels", "Kernels with encryption", True),
        ("kernels-integrity", "Kernels without encryption", False),
    ):
        suites = table.where(encrypt=encrypt).by("cipher")
        if panels := {cipher: _kernel_lines(rows) for cipher, rows in suites.items()}:
            y = Axis("cycles a byte", log=True)
            page.plot(name, charts.lines(title, panels, LENGTH, y, local_keys=True))


def _kernel_lines(rows: Table) -> list[Line]:
    lines = [
        Line(kernel, own.curve("size", "cycles_per_byte"), charts.PALETTE[i % len(charts.PALETTE)])
        for i, (kernel, own) in enumerate(rows.by("kernel").items())
    ]
    own = next(iter(rows.by("kernel").values()))
    our_ns, cycles = dict(own.curve("size", "ns_per_frame")), dict(lines[0].points)
    peer = [(at, cycles[at] * ns / our_ns[at]) for at, ns in own.curve("size", "peer_ns_per_frame")]
    return [*lines, Line("best library", peer, charts.GREY, dashed=True)]


def peers(page: Page) -> None:
    table = page.read("peers")
    names = sorted({f"{row['peer'].partition('/')[0]} ({row['peer_version']})" for row in table})
    page.text(
        f"{table.rows[0]['cipher']} through macsec_protect and macsec_verify, with SecTAG, replay "
        "check and counters, beside the fastest library's bare call, which does none of that. "
        "Above 1, macsecd is faster. Several SCs send in random order. The fastest libraries were "
        f"{', '.join(names)}. tools/evaluate --ipsec-mb loads a newer one than the system's."
    )
    cases = {
        f"{op}, {scs} {'SC' if scs == '1' else 'SCs'}": own
        for op, rows in table.by("op").items()
        for scs, own in rows.by("scs").items()
    }
    sizes = list(table.by("size"))
    page.table(
        ["The library's time over ours", *(SIZES.get(size, f"{size} bytes") for size in sizes)],
        [
            (name, *(rows.where(size=size).mean("median_ratio") for size in sizes))
            for name, rows in cases.items()
        ],
    )


def footprint(page: Page) -> None:
    page.text(
        "Code is the machine code that a kernel's key set-up, seal and open can reach in "
        "libmacsec, without tables. A kernel that wraps a shared library has no figure. Bytes per "
        "SA are the expanded key, without the SA's counters and replay window."
    )
    table = page.read("footprint")
    key = {"macsecd's own code": charts.BLUE, "a library's code": charts.GREY}
    rows = [
        Category(f"{r['cipher']}: {r['kernel']}", charts.BLUE if r["code_bytes"] else charts.GREY)
        for r in table
    ]
    panels: dict[str, list[Cell]] = {
        "Code": [int(row["code_bytes"]) if row["code_bytes"] else "in a library" for row in table],
        "Each SA": [int(row["state_bytes"]) for row in table],
    }
    page.plot("footprint", charts.bars("Code size and bytes per SA", rows, panels, "bytes", key))


def _break_even(device: Table, cpu: Table) -> str:
    cpu_ns = dict(cpu.curve("size", "ns_per_frame"))
    wins = {at: ns < cpu_ns[at] for at, ns in device.curve("size", "ns_per_frame") if at in cpu_ns}
    if not wins:
        return "unknown: there is no CPU figure to compare with"
    last_loss = max((size for size, won in wins.items() if not won), default=0)
    if later := [size for size in wins if size > last_loss]:
        return f"the device is faster from {later[0]:.0f} bytes on"
    return f"none: the CPU is faster even at {last_loss:.0f} bytes, the longest frame measured"


def offload(page: Page) -> None:
    page.text(
        "gcm-aes-128 through one gateway's worker, with every frame given to a crypto device, "
        "beside the CPU's own kernel. DPDK's crypto_aesni_gcm and crypto_openssl are software on "
        "the same core: they show what the hand-over costs, not what an accelerator gains."
    )
    table = page.read("offload")
    devices = [name for name in table.by("device") if name not in (BASELINE, "cpu")]
    looks = [("cpu", "CPU", charts.BLUE), (BASELINE, "unprotected", charts.GREY)]
    looks += [(name, name, charts.PALETTE[1 + i % 6]) for i, name in enumerate(devices)]
    panels = {
        op: [
            Line(label, rows.where(device=d).curve("size", "ns_per_frame"), colour, d == BASELINE)
            for d, label, colour in looks
        ]
        for op, rows in table.by("op").items()
    }
    y = Axis("ns a frame (lower is better)", log=True)
    page.plot("offload", charts.lines("Crypto device against CPU", panels, LENGTH, y))
    cpu = table.where(device="cpu")
    if verdicts := [(name, _break_even(table.where(device=name), cpu)) for name in devices]:
        page.table(["Device", "Break-even, over seal and open"], verdicts)
