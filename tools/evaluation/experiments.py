"""The list of experiments, and a run through some of them."""

import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from testbed import Failure

from . import bench, machine, records
from .end_to_end import end_to_end, tunnels
from .footprint import footprint
from .plan import Plan, Unavailable
from .recorder import Recorder


@dataclass(frozen=True)
class Experiment:
    run: Callable[[Plan, Recorder], None]
    tables: tuple[str, ...]


# The short ones come first, so that an interrupted run has its ranking.
EXPERIMENTS = {
    "pipeline": Experiment(bench.pipeline, ("pipeline",)),
    "forward": Experiment(bench.forward, ("forward",)),
    "scaling": Experiment(bench.scaling, ("scaling",)),
    "peers": Experiment(bench.peers, ("peers",)),
    "no-aes-ni": Experiment(bench.no_aes_ni, ("no-aes-ni",)),
    "footprint": Experiment(footprint, ("footprint",)),
    "idle": Experiment(bench.idle, ("idle",)),
    "offload": Experiment(bench.offload, ("offload",)),
    "kernels": Experiment(bench.kernels, ("kernels",)),
    "load": Experiment(bench.load, ("load",)),
    "end-to-end": Experiment(end_to_end, ("throughput", "ping", "file")),
    "tunnels": Experiment(tunnels, ("tunnels",)),
}


def _set_aside(folder: Path, names: list[str]) -> None:
    """Moves the tables that this run will write into a new folder under previous/."""
    tables = ["machine", *(table for name in names for table in EXPERIMENTS[name].tables)]
    paths = [path for table in tables if (path := folder / f"{table}.csv").exists()]
    if paths:
        (folder / "previous").mkdir(exist_ok=True)
        prefix = time.strftime("%Y%m%d-%H%M%S-")
        shelf = Path(tempfile.mkdtemp(prefix=prefix, dir=folder / "previous"))
        for path in paths:
            path.rename(shelf / path.name)


def _outcome(experiment: Experiment, plan: Plan, out: Recorder) -> tuple[str, str]:
    try:
        experiment.run(plan, out)
    except Unavailable as error:
        out.say(f"cannot run: {error}")
        return "unavailable", str(error)
    except Failure as error:
        out.problem("stopped", error)
    return ("failed", "\n".join(out.problems)) if out.problems else ("done", "")


def run_experiments(plan: Plan, folder: Path, names: list[str]) -> bool:
    """Returns whether none failed. The last row for each in experiments.csv is its state."""

    def note(name: str, state: str, detail: str = "", seconds: int | None = None) -> None:
        row = {"name": name, "state": state, "quick": plan.quick, "seconds": seconds}
        records.append(folder / "experiments.csv", [*row, "detail"], [row | {"detail": detail}])

    facts = [{"item": item, "value": value} for item, value in machine.describe(plan).items()]
    _set_aside(folder, names)
    records.append(folder / "machine.csv", ["item", "value"], facts)
    for name in names:
        note(name, "not reached")
    began, states = time.monotonic(), []
    for number, name in enumerate(names, 1):
        note(name, "interrupted")  # Stands unless it ends, even if this process is killed.
        out, started = Recorder(folder, f"[{number}/{len(names)}] {name}", began), time.monotonic()
        state, detail = _outcome(EXPERIMENTS[name], plan, out)
        note(name, state, detail, round(time.monotonic() - started))
        states.append(state)
    return "failed" not in states
