"""The report's sections on what to run, and on how many cores."""

import math
import statistics

from . import charts
from .charts import Category
from .page import Cell, Page
from .plan import SOUND_KINDS
from .records import Row, Table
from .report_suites import SIZES
from .spread import Spread, gbps

# Other vendors speak these. XPN is the same code, and never runs out of packet numbers.
WITH_XPN = ("gcm-aes-xpn-256", "gcm-aes-xpn-128")
WITHOUT_XPN = ("gcm-aes-256", "gcm-aes-128")
WORTH_A_CHANGE = 1.25
LINE_RATES = (1, 10, 25, 100)
MEAN_BYTES = {"60": 60, "imix": (7 * 60 + 4 * 590 + 1514) / 12, "1514": 1514}
WIRE_BYTES = 32 + 24  # SecTAG and ICV; then FCS, preamble and gap.
LOAD = 0.7


def _choose(rates: dict[str, Spread]) -> tuple[str, str]:
    """A suite, and why. The standard's is given up only for a gain that is large and certain."""
    if rates.keys() & set(WITH_XPN):
        rates = {cipher: rate for cipher, rate in rates.items() if cipher not in WITHOUT_XPN}
    fastest = max(rates, key=lambda cipher: rates[cipher].median)
    standard = [cipher for cipher in WITH_XPN + WITHOUT_XPN if cipher in rates]
    for cipher in standard:
        gain = rates[fastest].median / rates[cipher].median
        if gain < WORTH_A_CHANGE or not rates[fastest].beats(rates[cipher]):
            return cipher, (
                "It is an IEEE suite, and no sound suite that was measured is both a quarter "
                "faster on mixed traffic and clear of the noise."
            )
    if not standard:
        return fastest, "It is the fastest sound suite that was measured; no IEEE suite was."
    gain = rates[fastest].median / rates[standard[0]].median
    return fastest, (
        f"On mixed traffic it is {gain:.1f} times as fast as {standard[0]}. Both ends must be "
        f"macsecd: with other equipment, use {standard[0]}."
    )


def _cores(rows: Table, size: str, line_gbps: int) -> Cell:
    times = [rows.where(size=size, op=op).numbers("ns_per_frame") for op in ("seal", "open")]
    if not all(times):
        return "–"
    frames_per_ns = line_gbps / 8 / (MEAN_BYTES[size] + WIRE_BYTES)
    return math.ceil(frames_per_ns * sum(map(statistics.median, times)) / LOAD)


def recommendation(page: Page) -> None:
    sound = Table(r for r in page.read("pipeline").where(encrypt=True) if r["kind"] in SOUND_KINDS)
    rates = {cipher: gbps(rows, "imix") for cipher, rows in sound.by("cipher").items()}
    rates = {cipher: rate for cipher, rate in rates.items() if rate.rounds}
    if not rates:
        page.notice("No suite was measured that encrypts and has no known weakness.")
        return
    cipher, reason = _choose(rates)
    page.text(f"On this CPU, use {cipher}. {reason}")
    rows = page.read("forward").where(cipher=cipher)
    if not rows:
        page.notice("Not sized: run tools/evaluate --only forward.")
        return
    page.table(
        ["Worker cores for a full link of", *(f"{rate} Gb/s" for rate in LINE_RATES)],
        [
            (text, *(_cores(rows, size, rate) for rate in LINE_RATES))
            for size, text in SIZES.items()
        ],
    )
    page.text(
        "This assumes that the secure link is full in both directions at once, that each worker is "
        f"{LOAD:.0%} busy, and that one link has one peer. The times are the median round between "
        "DPDK's net_null devices, so a real NIC's driver costs more. It also assumes that cores "
        "add up, which holds if each has its own pair of ports, as members of a LAG. Workers on "
        "one port share a serial part: the next section shows what they gain here."
    )


def _case(row: Row) -> str:
    if row["links"] != "0":
        return f"{row['links']} VLAN{'s' * (row['links'] != '1')}"
    if row["encapsulate"] == "true":
        return "encapsulated"
    return f"{row['workers']} worker{'s' * (row['workers'] != '1')}"


def scaling(page: Page) -> None:
    table, cases = page.read("scaling"), dict[str, Table]()
    page.text(
        f"{table.rows[0]['cipher']} between DPDK's net_null devices, in one direction: from the "
        "mean time of sealing and opening. Where no number is given there is one worker and one "
        "link. Each VLAN is a link, and their frames come in random order. Encapsulation is for a "
        "carrier of MTU 1500. A bar is the median round, and its line spans all of them."
    )
    for row in table:
        cases.setdefault(_case(row), Table([])).rows.append(row)
    panels = {text: [gbps(rows, size) for rows in cases.values()] for size, text in SIZES.items()}
    bars = [Category(name, charts.BLUE) for name in cases]
    title = "Workers, encapsulation and trunks"
    page.plot("scaling", charts.bars(title, bars, panels, "Gb/s of clear frames", {}))
