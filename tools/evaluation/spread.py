"""What several rounds of one measurement show, and when two of them really differ."""

import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from .records import Table

FEWEST_ROUNDS = 3
# What a shared machine's speed may move by, for when too few rounds were run to tell.
ASSUMED_NOISE = 1.25


@dataclass(frozen=True)
class Spread:
    median: float
    low: float
    high: float
    rounds: int

    @staticmethod
    def of(values: Sequence[float]) -> "Spread":
        if not values:
            return Spread(math.nan, math.nan, math.nan, 0)
        return Spread(statistics.median(values), min(values), max(values), len(values))

    def _margin(self) -> float:
        return 1 if self.rounds >= FEWEST_ROUNDS else ASSUMED_NOISE

    def beats(self, other: "Spread") -> bool:
        """Whether its worst round was higher than the other's best."""
        return self.low / self._margin() > other.high * other._margin()

    def place_among(self, others: Iterable["Spread"]) -> int:
        return 1 + sum(other.beats(self) for other in others)


def gbps(rows: Table, size: str) -> Spread:
    """A round's rate is from the mean time of its sealing and its opening."""
    by_op = [own.numbers("gbps") for own in rows.where(size=size).by("op").values()]
    return Spread.of([statistics.harmonic_mean(rates) for rates in zip(*by_op, strict=False)])
