"""report.html, drawn from the CSV files in a folder."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from testbed import Failure

from . import report_sizing as sizing
from . import report_suites as suites
from . import report_traffic as traffic
from .experiments import EXPERIMENTS
from .machine import OTHER_LOAD
from .page import Page
from .report_moongen import moongen

NOTICES = {
    "not reached": "Not measured: the run was interrupted before this experiment.",
    "interrupted": "Incomplete: the run was interrupted during this experiment.",
    "unavailable": "Not measured: ",
    "failed": "Incomplete: these steps failed.\n",
}


def _overview(page: Page) -> None:
    page.text(f"{page.fact('CPU')}, {page.fact('Date')}. The raw data is in the CSV files.")
    latest = [rows.rows[-1] for rows in page.read("experiments").by("name").values()]
    if quick := [row["name"] for row in latest if row["quick"] == "true"]:
        page.notice(f"Run with --quick, whose samples are short and rough: {', '.join(quick)}.")
    if (busy := page.fact(OTHER_LOAD)).isdigit() and int(busy) > 20:
        page.notice(f"The machine was {busy}% busy at the start: distrust loads and latencies.")
    if gaps := [f"{row['name']} ({row['state']})" for row in latest if row["state"] != "done"]:
        page.notice(f"Not complete: {', '.join(gaps)}.")


def _published(page: Page) -> None:
    page.text(
        "For scale only. The published figures are from other hardware and other software, and "
        "are quoted at second hand. Ours are the default kernel sealing whole frames, and the "
        "loss-free rate of chacha20-poly1305 without encryption, on in-memory ports with no NIC."
    )
    aegis = page.read("kernels").where(cipher="aegis-128l", encrypt=True, op="seal")
    default = aegis.where(kernel=aegis.rows[0]["kernel"]) if aegis else aegis
    poly = page.read("load").where(cipher="chacha20-poly1305", encrypt=False, test="loss-free")
    cycles = {size: default.where(size=size).mean("cycles_per_byte") for size in (9000, 1536)}
    gbps = {size: poly.where(size=size).mean("carried_mbps") / 1000 for size in (1500, 64)}
    switch = "a software switch on a Xeon E3-1230"
    page.table(
        ["Measure", "Unit", "This machine", "Published", "From other hardware"],
        [
            (
                "AEGIS-128L, long (9000 bytes here)",
                "cycles a byte",
                cycles[9000],
                "0.25",
                "Skylake",
            ),
            ("AEGIS-128L, 1536 bytes", "cycles a byte", cycles[1536], "0.34", "Skylake"),
            ("Poly1305, 1500 bytes", "Gb/s", gbps[1500], "8.5", switch),
            ("Poly1305, 64 bytes", "Gb/s", gbps[64], "2.0", switch),
        ],
    )


def _machine(page: Page) -> None:
    if facts := page.read("machine"):
        page.table(["Item", "Value"], [(row["item"], row["value"]) for row in facts])
    else:
        page.notice("Not described: there is no machine.csv.")


@dataclass(frozen=True)
class Section:
    heading: str
    draw: Callable[[Page], None]
    experiment: str = ""


SECTIONS = (
    Section("", _overview),
    Section("Recommendation", sizing.recommendation, "pipeline"),
    Section("Workers, encapsulation and trunks", sizing.scaling, "scaling"),
    Section("Beside other tunnels", traffic.tunnels, "tunnels"),
    Section("Beside the fastest library", suites.peers, "peers"),
    Section("Ranking", suites.ranking, "pipeline"),
    Section("Ranking without AES-NI", suites.no_aes_ni, "no-aes-ni"),
    Section("Offered against carried load", traffic.load, "load"),
    Section("End to end", traffic.end_to_end, "end-to-end"),
    Section("Energy", traffic.energy, "end-to-end"),
    Section("Cycles a byte", suites.kernels, "kernels"),
    Section("Footprint", suites.footprint, "footprint"),
    Section("Polling against sleeping", traffic.idle, "idle"),
    Section("Crypto offload", suites.offload, "offload"),
    Section("MoonGen", moongen),
    Section("Beside published results", _published),
    Section("The machine", _machine),
)


def _has_data(page: Page, experiment: str) -> bool:
    """Also says on the page why an experiment is missing or incomplete."""
    has_data = bool(page.read(EXPERIMENTS[experiment].tables[0]))
    last = page.read("experiments").where(name=experiment).rows[-1:]
    if last and last[0]["state"] in NOTICES:
        page.notice(NOTICES[last[0]["state"]] + last[0]["detail"])
    elif not has_data:
        page.notice(f"Not measured: run tools/evaluate --only {experiment}.")
    return has_data


def write_report(folder: Path) -> list[str]:
    """Returns what was wrong with the data. A bad file spoils only its own sections."""
    page, problems = Page(folder), []
    for section in SECTIONS:
        if section.heading:
            page.heading(section.heading)
        try:
            if not section.experiment or _has_data(page, section.experiment):
                section.draw(page)
        except (Failure, ValueError, LookupError, ArithmeticError) as error:
            problems.append(f'"{section.heading or "Overview"}" cannot be drawn: {error}')
            page.notice(problems[-1])
    page.save("macsecd evaluation")
    return problems
