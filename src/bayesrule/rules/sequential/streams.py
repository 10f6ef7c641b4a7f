"""Sums the log ratios of many streams of observations at once, until each reaches a bound."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from bayesrule.data.errors import RowError
from bayesrule.data.levels import Codes
from bayesrule.data.table import Floats
from bayesrule.data.types import Name
from bayesrule.rules.sequential.observations import Observations
from bayesrule.theory.sequential.walk import ROUNDING

UNDECIDED = -1
_FEWEST_CELLS = 256  # a round costs as much as scoring this many observations
_MOST_CELLS = 2**20


@dataclass(frozen=True)
class Stopping:
    """The second class is decided at `upper` or above, and the first at `lower` or below."""

    classes: np.ndarray
    lower: float
    upper: float
    cap: int | None

    def verdicts(self, sums: float | Floats) -> int | Codes:
        """The place of the class that each sum decides, or `UNDECIDED`."""
        second = sums >= self.upper - ROUNDING
        return (second | (sums <= self.lower + ROUNDING)) * 1 + second - 1

    def decision(self, verdict: int) -> Name | None:
        return None if verdict == UNDECIDED else self.classes.tolist()[verdict]


@dataclass(frozen=True, eq=False)
class SPRTResult:
    """Where one test stands.

    decision: a class, or None while it is undecided.
    log_ratios: the running sum after each observation used, the second class over the first.
    bounds: (lower, upper), which decide `classes[0]` and `classes[1]`.
    capped: whether the test has ended at its cap on the steps, with no decision.
    """

    decision: Name | None
    steps: int = field(init=False)
    log_ratios: Floats = field(repr=False)
    bounds: tuple[float, float] = field(repr=False)
    classes: np.ndarray = field(repr=False)
    capped: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "steps", len(self.log_ratios))

    @classmethod
    def of(cls, sums: Floats, rule: Stopping) -> "SPRTResult":
        verdict = int(rule.verdicts(sums[-1])) if len(sums) else UNDECIDED
        capped = verdict == UNDECIDED and len(sums) == rule.cap
        return cls(rule.decision(verdict), sums, (rule.lower, rule.upper), rule.classes, capped)

    @property
    def finished(self) -> bool:
        return self.capped or self.decision is not None

    @property
    def log_ratio(self) -> float:
        """The sum so far, whose sign shows which way an undecided test leans."""
        return float(self.log_ratios[-1]) if self.steps else 0.0


@dataclass(frozen=True, eq=False)
class SPRTResults:
    """Many tests. `results[i]` is the `SPRTResult` of the stream `streams[i]`."""

    streams: np.ndarray
    steps: Codes
    _starts: Codes = field(repr=False)
    _sums: Floats = field(repr=False)
    _rule: Stopping = field(repr=False)

    @cached_property
    def log_ratio(self) -> Floats:
        """Each stream's last sum."""
        last = np.zeros(len(self))
        last[self.steps > 0] = self._sums[(self._starts + self.steps - 1)[self.steps > 0]]
        return last

    @cached_property
    def decisions(self) -> np.ndarray:
        """Each stream's class, or None."""
        names = np.array([*self._rule.classes.tolist(), None], dtype=object)
        return names[np.where(self.steps > 0, self._rule.verdicts(self.log_ratio), UNDECIDED)]

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, stream: int) -> SPRTResult:
        sums = self._sums[self._starts[stream] :][: self.steps[stream]]
        return SPRTResult.of(sums.copy(), self._rule)


def run_streams(
    observations: Observations,
    streams: np.ndarray,
    lengths: Codes,
    rule: Stopping,
    rows: Codes | None = None,
) -> SPRTResults:
    """The streams lie one after another among the observations, or among `rows` of them.

    Rounds grow with the steps taken, so the work follows what is used and not what is given.
    """
    starts = np.cumsum(lengths) - lengths
    lengths = np.minimum(lengths, min(rule.cap or observations.count, observations.count))
    sums, steps = np.empty(observations.count), np.zeros(len(lengths), np.intp)
    live, taken = np.flatnonzero(lengths), 0
    carried = np.zeros(len(live))
    while len(live):
        size = max(min(taken // 2 + 4, _MOST_CELLS // len(live)), _FEWEST_CELLS // len(live), 1)
        left = lengths[live] - taken
        ahead = np.arange(min(size, left.max()))
        # A stream that runs out repeats its last observation, which is never counted.
        places = (starts[live] + taken)[:, None] + np.minimum(ahead, left[:, None] - 1)
        sources = places if rows is None else rows[places]
        running = observations.ratios(sources.ravel()).reshape(places.shape)
        with np.errstate(invalid="ignore"):
            running[:, 0] += carried
            np.cumsum(running, axis=1, out=running)
        inside = (running > rule.lower + ROUNDING) & (running < rule.upper - ROUNDING)
        first_out = np.where(inside.all(axis=1), len(ahead), inside.argmin(axis=1))
        last = np.minimum(first_out, np.minimum(left, len(ahead)) - 1)
        carried = running[np.arange(len(live)), last]
        if np.isnan(carried).any():
            stream = np.isnan(carried).argmax()
            raise unusable(sources[stream, last[stream]])
        used = ahead <= last[:, None]
        sums[places[used]] = running[used]
        steps[live] = taken + last + 1
        going = (first_out == len(ahead)) & (left > len(ahead))
        live, carried, taken = live[going], carried[going], taken + len(ahead)
    return SPRTResults(streams, steps, starts, sums, rule)


def unusable(row: int) -> RowError:
    return RowError(
        row,
        "the observation has no likelihood ratio: it is missing, infinite, never seen in training "
        "or impossible under both classes. Correct it or leave it out.",
    )
