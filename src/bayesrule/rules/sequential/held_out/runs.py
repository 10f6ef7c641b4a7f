"""A sequential test's limits and rates, where observations depend on each other."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaincinv

from bayesrule.data.errors import InputError
from bayesrule.data.names import quoted
from bayesrule.data.table import Floats
from bayesrule.rules.order_statistic import memory_of
from bayesrule.rules.sequential.held_out.stated import LEAST_CAUTION, estimate, within
from bayesrule.theory.sequential import watching
from bayesrule.theory.sequential.operating import OperatingCharacteristic, Pair
from bayesrule.theory.sequential.watching import RunLengths
from bayesrule.validation.intervals import rate_limits

_MOST_CELLS = 2**21


@dataclass(frozen=True, eq=False)
class Paths:
    """The running sums of real runs, of which `count` are as good as independent.

    stream: all the steps, one run after another.
    """

    sums: Floats
    count: float
    stream: Floats

    @classmethod
    def of_groups(cls, steps: Floats, groups: np.ndarray, length: int) -> "Paths":
        """A short run is repeated, which can only overstate how alike its observations are."""
        order, sizes = np.argsort(groups, kind="stable"), np.unique(groups, return_counts=True)[1]
        places = (np.cumsum(sizes) - sizes)[:, None] + np.arange(length) % sizes[:, None]
        return cls(steps[order][places].cumsum(axis=1), len(sizes), steps[order])

    @classmethod
    def of_series(cls, steps: Floats) -> "Paths":
        memory = memory_of(steps)
        length = min(len(steps), max(50 * memory, 500))
        starts = np.arange(0, len(steps), len(steps) * length // _MOST_CELLS + 1)
        sums = steps[(starts[:, None] + np.arange(length)) % len(steps)].cumsum(axis=1)
        return cls(sums, len(steps) / memory, steps)

    def peaks(self, lower: float) -> Floats:
        """How high each run goes before it falls to the lower bound."""
        is_over = np.logical_or.accumulate(self.sums <= lower, axis=1)
        return np.where(is_over, -np.inf, self.sums).max(axis=1)

    def exits(self, lower: float, upper: float, cap: int | None) -> tuple[float, float, float]:
        """The shares that end above and undecided, and the mean steps."""
        sums = self.sums[:, :cap]
        outside = (sums <= lower) | (sums >= upper)
        ends = np.where(outside.any(axis=1), outside.argmax(axis=1), sums.shape[1] - 1)
        last = sums[np.arange(len(sums)), ends]
        above, undecided, steps = np.mean([last >= upper, ~outside.any(axis=1), ends + 1], axis=1)
        return above, undecided, steps


@dataclass(frozen=True, eq=False)
class Runs:
    """Observations that depend on each other. Nothing is known past `cap` steps of a group."""

    paths: tuple[Paths, Paths]
    cap: int | None

    def bounds(self, rates: Pair, classes: np.ndarray) -> Pair:
        """Each in turn is moved out until few enough runs pass it, counting one more that does."""
        allowed = [
            rate - 1 / (paths.count + 1) for paths, rate in zip(self.paths, rates, strict=True)
        ]
        if allowed[k := int(np.argmin(allowed))] < 0:
            raise InputError(
                f"The observations of a case depend on each other, so an error rate of "
                f"{rates[k]:g} needs {math.ceil(1 / rates[k])} independent runs of class "
                f"{quoted(classes[k])}. These rows amount to {self.paths[k].count:.0f}. Add rows, "
                "or allow more errors."
            )
        reaches, before = [1e-6, 1e-6], None
        while reaches != before:
            before = list(reaches)
            for k, paths in enumerate(self.paths):
                peaks = np.sort(paths.peaks(-reaches[1 - k]))[::-1]
                reaches[k] = max(reaches[k], peaks[int(allowed[k] * len(peaks))] + 1e-6)
        return -float(reaches[1]), float(reaches[0])

    def characteristic(self, bounds: Pair, rates: Pair, cap: int | None) -> OperatingCharacteristic:
        bands = bounds, (-bounds[1], -bounds[0])
        exits = [paths.exits(*band, cap) for paths, band in zip(self.paths, bands, strict=True)]
        wrong, undecided, steps = np.transpose(exits).tolist()
        counts = np.array([paths.count for paths in self.paths])
        if self.cap is None:  # the runs of a series overlap for as long as they last
            counts = 1 / (1 / counts + np.array(steps) / [len(paths.sums) for paths in self.paths])
        low, high = rate_limits(np.multiply(wrong, counts), counts)
        found = OperatingCharacteristic(
            wrong[0], wrong[1], tuple(steps), tuple(undecided), None, "held-out runs", 0
        )
        return within(found, low, high)

    def threshold(self, run_length: float, null: int, classes: np.ndarray) -> float:
        """The least that raises few enough alarms on the real stream, counting one more, and
        allowing for its luck. Alarms come in bursts, which about doubles the count's variance.
        """
        stream = self.paths[null].stream
        if (expected := len(stream) / run_length) < 1:
            raise InputError(
                f"The observations depend on each other, so a mean run of {run_length:g} between "
                f"false alarms needs {math.ceil(run_length):,} held-out rows of "
                f"class {quoted(classes[null])}. There are {len(stream):,}. Add rows, or allow "
                "more false alarms."
            )
        allowed = max(expected - 1 - LEAST_CAUTION * math.sqrt(2 * expected), 0)
        peak = max(watching.watch(stream, math.inf)[0].max(), 1e-6)
        return watching.least_threshold(
            lambda threshold: len(watching.watch(stream, threshold)[1]) <= allowed, 2 * peak
        )

    def run_lengths(self, threshold: float, null: int) -> RunLengths:
        """The false alarms are counted with the one more that the threshold allowed for."""
        streams = self.paths[null].stream, -self.paths[1 - null].stream
        alarms = np.array([len(watching.watch(stream, threshold)[1]) for stream in streams])
        alarms, rows = np.maximum(alarms + np.array([1, 0]), 1), np.array([*map(len, streams)])
        # Each independent stretch of a stream adds one piece of evidence at most.
        shares = np.array([self.paths[k].count for k in (null, 1 - null)]) / rows
        seen = alarms / (1 + alarms / (rows * shares) + (1 - shares))
        low, high = (gammaincinv(seen + k, tail) / seen for k, tail in enumerate((0.025, 0.975)))
        runs, delay = map(estimate, rows / alarms, rows / alarms / high, rows / alarms / low)
        return RunLengths(runs, delay, "held-out runs")
