"""The report's sections on traffic through two gateways."""

import math
from collections.abc import Callable

from . import charts
from .charts import Axis, Category, Line
from .page import MODES, Page, categories, mode
from .plan import BASELINE, Variant
from .records import Row, Table
from .spread import Spread

FRAME = Axis("frame, bytes", ticks=(128, 512, 1024, 1514))


def _by_size(page: Page, name: str, title: str, unit: str, value: Callable[[Row], float]) -> None:
    """A panel for each suite from throughput.csv, with both its modes and the baseline."""
    lines: dict[str, list[Line]] = {}
    for variant, rows in page.read("throughput").by_variant().items():
        points = sorted((row.number("size"), value(row)) for row in rows)
        line = Line(mode(variant), points, MODES[mode(variant)], variant.cipher == BASELINE)
        lines.setdefault(variant.cipher, []).append(line)
    baseline = lines.pop(BASELINE, [])
    panels = {cipher: baseline + own for cipher, own in lines.items()} or {"": baseline}
    page.plot(name, charts.lines(title, panels, FRAME, Axis(unit)))


def end_to_end(page: Page) -> None:
    page.text(
        "Two hosts and two running gateways, in network namespaces joined by veth pairs, with one "
        "sleeping worker in each gateway. All share this machine's CPUs, and Linux's cost for each "
        "frame usually outweighs the cipher's: expect suites to differ less than in the ranking, "
        "and do not read much into small differences. Each point is one TCP stream of iperf3."
    )
    title, unit = "TCP throughput, end to end", "Gb/s of TCP payload"
    _by_size(page, "throughput", title, unit, lambda row: row.number("mbps") / 1000)
    page.text(
        "CPU use counts the cycles in which a worker had frames, not those in which it polled or "
        "slept. They include the system calls of its ports, and any time for which Linux took the "
        "core away meanwhile."
    )
    # busy_seconds is the sum for both gateways, so these two plots halve it.
    title, unit = "Busy cycles of a gateway under iperf3", "% of one core"
    _by_size(
        page, "cpu", title, unit, lambda r: 50 * r.number("busy_seconds") / r.number("seconds")
    )
    title, unit = "Busy time of a gateway for each frame", "µs a frame, either way"
    _by_size(
        page,
        "cpu-per-frame",
        title,
        unit,
        lambda r: 5e5 * r.number("busy_seconds") / r.number("frames"),
    )
    _ping(page, page.read("ping"))
    _file(page, page.read("file"))


def _ping(page: Page, table: Table) -> None:
    if not table:
        return
    page.text("Boxes span the quartiles, and whiskers the 5th to the 95th percentile.")
    groups = table.by_variant()
    panels = {
        f"{size} bytes": [rows.where(size=size).numbers("rtt_us") for rows in groups.values()]
        for size in table.by("size")
    }
    axis = Axis("round trip, µs", log=True)
    page.plot("ping", charts.boxes("Ping round trips", categories(groups), panels, axis, MODES))


def _file(page: Page, table: Table) -> None:
    if not table:
        return
    seconds = {variant: rows.mean("seconds") for variant, rows in table.by_variant().items()}
    title = f"Time to move a {table.mean('bytes') / 1e6:.0f} MB file over TCP"
    panels = {"One transfer each, in full-size frames: too few to rank": list(seconds.values())}
    page.plot("file", charts.bars(title, categories(seconds), panels, "seconds", MODES))


def tunnels(page: Page) -> None:
    page.text(
        "One TCP stream between two hosts, through two gateways whose carrier routes IP at MTU "
        "1500. All four share this machine's CPUs, and CPU time is that of the whole machine. "
        "macsecd has udp ports, encapsulate, gro and one sleeping worker, and carries Ethernet; "
        "the others carry IP. All use AES-256-GCM, except that WireGuard has only "
        "ChaCha20-Poly1305. Tunnels inside the kernel were not measured. A bar is the median "
        "round, and its line spans all of them."
    )
    table = page.read("tunnels")
    for name, rows in table.by("tunnel").items():
        if rows.rows[-1]["missing"]:
            page.notice(f"{name} was not measured: {rows.rows[-1]['missing']}.")
    measured = table.where(missing="")
    if not measured:
        return
    measures: dict[str, Callable[[Row], float]] = {
        "TCP, Gb/s": lambda row: row.number("mbps") / 1000,
        "CPU seconds a GB": lambda row: 8000 * row.number("busy_cores") / row.number("mbps"),
        "Ping, µs": lambda row: row.number("rtt_us"),
        f"{measured.mean('file_bytes') / 1e6:.0f} MB file, s": lambda r: r.number("file_seconds"),
    }
    groups = measured.by("tunnel")
    names = [f"{name} {rows.rows[0]['version']}" for name, rows in groups.items()]
    bars = [Category(name, charts.BLUE if "macsecd" in name else charts.GREY) for name in names]
    panels = {
        heading: [Spread.of([measure(row) for row in rows]) for rows in groups.values()]
        for heading, measure in measures.items()
    }
    page.plot("tunnels", charts.bars("Beside other tunnels", bars, panels, "", {}))
    medians = ([spread.median for spread in panel] for panel in panels.values())
    page.table(["Tunnel", *panels], list(zip(names, *medians, strict=True)))


def energy(page: Page) -> None:
    if not page.read("throughput").numbers("joules"):
        page.notice(f"Not measured. RAPL on this machine: {page.fact('RAPL')}.")
        return
    page.text(
        "The energy of the CPU packages during the iperf3 runs, for each frame carried either way. "
        "It covers both gateways and both hosts, so a suite costs its distance from the baseline."
    )
    title, unit = "Energy for each frame, end to end", "µJ a frame"
    _by_size(page, "energy", title, unit, lambda r: 1e6 * r.number("joules") / r.number("frames"))


def _load_name(variant: Variant) -> str:
    macs = {"gcm-aes-128": "GMAC", "chacha20-poly1305": "Poly1305"}
    if variant.encrypt or variant.cipher == BASELINE:
        return str(variant)
    return (
        f"{macs[variant.cipher]} ({variant.cipher})" if variant.cipher in macs else variant.cipher
    )


def _load_curves(page: Page, name: str, title: str, groups: dict[Variant, Table]) -> None:
    panels = {
        _load_name(variant): [
            Line(f"{size} bytes", own.curve("offered_mbps", "carried_mbps"), colour)
            for (size, own), colour in zip(rows.by("size").items(), charts.PALETTE, strict=False)
        ]
        for variant, rows in groups.items()
    }
    ticks = (50, 250, 1000, 10000)
    x, y = Axis("offered, Mb/s", True, ticks), Axis("carried, Mb/s", True, ticks)
    ideal = Line("no loss", [(rate, rate) for rate in ticks], charts.GREY, True, marked=False)
    panels = {suite: [ideal, *lines] for suite, lines in panels.items()}
    page.plot(name, charts.lines(title, panels, x, y))


def load(page: Page) -> None:
    table = page.read("load")
    cores = "share one core" if table.where(shared_workers=True) else "have a core each"
    page.text(
        f"Two gateways on in-memory ports, with no NIC; they {cores}. Their workers also write "
        "and check every frame, which the baseline shows the cost of. A line leaves the diagonal "
        "where the gateways fall behind; on it, the lines hide one another. Rates count clear "
        "frames without FCS."
    )
    offered = table.where(test="offered").by_variant()
    for name, title, encrypt in (
        ("load-macs", "per-frame MACs", False),
        ("load-aeads", "AEADs", True),
    ):
        chosen = {v: t for v, t in offered.items() if v.encrypt == encrypt or v.cipher == BASELINE}
        if any(variant.cipher != BASELINE for variant in chosen):
            _load_curves(page, name, f"Offered against carried load: {title}", chosen)
    page.text(
        "The loss-free rate is found by binary search as in RFC 2544, but with trials of "
        f"{table.mean('trial_ms'):.0f} ms rather than 60 s, and up to three tries at each rate. "
        "A queue of 1024 frames hides a slight overload in so short a trial, and one stall of the "
        "machine fails it, so single bars can be far too short and are no ranking."
    )
    _loss_free(page, table.where(test="loss-free"))


def _loss_free(page: Page, table: Table) -> None:
    if not table:
        return
    groups, sizes = table.by_variant(), list(table.by("size"))

    def gbps(variant: Variant, size: str) -> float:
        return groups[variant].where(size=size).mean("carried_mbps") / 1000

    rows = [Category(_load_name(v), MODES[mode(v)], v.cipher == BASELINE) for v in groups]
    panels: dict[str, list[float | str]] = {
        f"{size} bytes": [
            "none found" if math.isnan(rate := gbps(v, size)) else rate for v in groups
        ]
        for size in sizes
    }
    page.plot("loss-free", charts.bars("Highest loss-free rate", rows, panels, "Gb/s", MODES))


def idle(page: Page) -> None:
    page.text(
        "The one-way delay of 512-byte frames through two gateways on in-memory ports, whose idle "
        "workers poll or sleep. CPU is what Linux charges a worker; busy is the part of its time "
        "in which it had frames. Lower is better throughout."
    )
    table = page.read("idle")
    rows = sorted(table, key=lambda row: row.number("offered_mbps"))
    key = {"poll": charts.BLUE, "sleep": charts.ORANGE}
    labels = [
        Category(f"{r.number('offered_mbps'):.0f} Mb/s, {r.variant}, {r['idle']}", key[r["idle"]])
        for r in rows
    ]
    panels = {
        "Median delay, µs": [row.number("p50_ns") / 1000 for row in rows],
        "99th percentile, µs": [row.number("p99_ns") / 1000 for row in rows],
        "CPU, % of a core": [row.number("cpu_percent") for row in rows],
        "Busy, % of a core": [row.number("busy_percent") for row in rows],
    }
    page.plot("idle", charts.bars("Polling against sleeping", labels, panels, "", key))
