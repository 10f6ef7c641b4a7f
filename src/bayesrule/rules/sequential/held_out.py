"""What held-out log ratios show of how a learnt model's sequential test will fare."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import gammaincinv, log_softmax

from bayesrule.base.held_out import HeldOut
from bayesrule.base.scorer import Scorer
from bayesrule.data.cases import Cases
from bayesrule.data.errors import InputError
from bayesrule.data.inputs import take_rows
from bayesrule.data.levels import Codes
from bayesrule.data.names import quoted
from bayesrule.data.table import Floats
from bayesrule.decision.priors import safe_log
from bayesrule.rules.order_statistic import autocorrelations, memory_of
from bayesrule.theory.sequential import operating, watching
from bayesrule.theory.sequential.evidence import FEWEST_RATIOS
from bayesrule.theory.sequential.operating import OperatingCharacteristic, Pair
from bayesrule.theory.sequential.steps import Evidence, Steps
from bayesrule.theory.sequential.watching import RunLengths
from bayesrule.validation.intervals import Estimate, rate_limits

_PLAINLY = 0.2  # a lag-one correlation that raises a test's errors by half
_SURE = 4  # standard errors
_LEAST_CAUTION = 0.8  # standard errors by which the bounds allow for the rows having been lucky
_REACH = 2.8  # a 95% interval, in standard errors, when the folds' errors are correlated
_TRIFLE = 0.1  # of a held-out rate: on rows that were memorised, rates far below it tell nothing
_MOST_CELLS, _MOST_CHECKED = 2**21, 5000

Rates = Callable[[Evidence], Pair]


def ordered_for_runs(cases: Cases) -> Cases:
    """Each case's observations in their order. A class may lie in long stretches of a series, so
    its time is counted within the class, and every stretch is held out in turn.
    """
    if cases.times is None:
        return cases
    order = np.lexsort((cases.times, cases.codes))
    ordered = replace(cases.take(order), positions=order, times=None)
    if cases.groups is not None:
        return ordered
    rows = np.bincount(ordered.codes)
    ranks = np.arange(len(cases)) - np.repeat(np.cumsum(rows) - rows, rows)
    return replace(ordered, times=ranks / rows[ordered.codes], forward=False)


def refuse_unnamed_series(scorer: Scorer, cases: Cases) -> None:
    """Consecutive rows that are alike would count the same evidence twice."""
    if cases.groups is not None or cases.times is not None or cases.repeats.are_natural:
        return
    firsts = cases.distinct[0]
    for k, name in enumerate(cases.classes):
        rows = firsts[cases.codes[firsts] == k][:_MOST_CHECKED]
        ratios = _ratios(scorer, scorer.log_posteriors(take_rows(cases.X, rows)))
        if len(rows) > 2 and (lag := autocorrelations(ratios)[1]) > max(
            _PLAINLY, _SURE / len(rows) ** 0.5
        ):
            raise InputError(
                f"The rows of class {quoted(name)} are not independent: each is like the one "
                f"before (correlation {lag:.2f}), so bounds for independent observations would not "
                "hold. Give groups for each case's observations, or times for a series. If the "
                "rows are merely sorted, shuffle them."
            )


def without_priors(scorer: Scorer, record: HeldOut) -> HeldOut:
    logs = log_softmax(record.log_posteriors + scorer.to_likelihoods, axis=1)
    own, folds = None, None
    if record.in_sample and record.in_folds:
        own, folds = (without_priors(scorer, rows) for rows in (record.in_sample, record.in_folds))
    return replace(record, log_posteriors=logs, in_sample=own, in_folds=folds)


def evidence_in(record: HeldOut) -> "Draws | Runs":
    """For a record `without_priors`."""
    steps = _steps(record)
    members = _members(record, steps)
    if min(map(len, members)) < FEWEST_RATIOS:
        raise InputError(
            f"A model that is learnt needs {FEWEST_RATIOS} rows of each class to show how often it "
            "errs."
        )
    if record.is_series:
        if max(memory_of(steps[rows]) for rows in members) > 1:
            first, second = (_Paths.of_series(steps[rows]) for rows in members)
            return Runs((first, second), None)
    elif (groups := record.clusters) is not None and any(
        _are_alike(steps[rows], groups[rows]) for rows in members
    ):
        cap = int(np.quantile(np.unique(groups * 2 + record.codes, return_counts=True)[1], 0.9))
        first, second = (_Paths.of_groups(steps[rows], groups[rows], cap) for rows in members)
        return Runs((first, second), cap)
    draws = Draws.of(steps, record.weights, members)
    if record.in_sample is None or record.in_folds is None:
        return draws
    own, folds = _steps(record.in_sample), _steps(record.in_folds)
    seen = _members(record.in_sample, own + folds)
    refit = (
        Draws.of(own, record.in_sample.weights, seen),
        Draws.of(folds, record.in_sample.weights, seen),
    )
    return replace(draws, refit=refit)


def _steps(record: HeldOut) -> Floats:
    """Up is towards the wrong decision."""
    return np.clip(np.diff(record.log_posteriors)[:, 0] * (1 - 2 * record.codes), -1e3, 1e3)


def _members(record: HeldOut, steps: Floats) -> list[Codes]:
    return [np.flatnonzero((record.codes == k) & ~np.isnan(steps)) for k in (0, 1)]


@dataclass(frozen=True, eq=False)
class Draws:
    """Each class's steps and their weights, as independent draws.

    refit: the steps of some training rows under the model, and under its folds' models.
    """

    samples: tuple[tuple[Floats, Floats], tuple[Floats, Floats]]
    refit: "tuple[Draws, Draws] | None" = None
    cap = None

    @classmethod
    def of(cls, steps: Floats, weights: Floats, members: list[Codes]) -> "Draws":
        first, second = ((steps[rows], weights[rows]) for rows in members)
        return cls((first, second))

    def bounds(self, rates: Pair, classes: np.ndarray) -> Pair:
        leanings = [
            self._leaning(k, rate, f"an error rate of {rate:g} on class {quoted(classes[k])}")
            for k, rate in enumerate(rates)
        ]
        evidence = self._evidence(*leanings)
        bounds = operating.exact_bounds(evidence, *rates)
        worse = self._factors(partial(operating.error_rates, bounds=bounds)).clip(min=1)
        return operating.exact_bounds(evidence, *(rates / worse)) if worse.max() > 1 else bounds

    def threshold(self, run_length: float, null: int, classes: np.ndarray) -> float:
        aim = f"{run_length:g} observations of class {quoted(classes[null])} between false alarms"
        leaning = self._leaning(null, 1 / run_length, aim)
        threshold_for = partial(watching.threshold_for, self._evidence(leaning, leaning), null)
        threshold = threshold_for(run_length)
        worse = self._factors(partial(_alarm_rates, threshold, null))[0]
        return threshold_for(run_length * worse) if worse > 1 else threshold

    def run_lengths(self, threshold: float, null: int) -> RunLengths:
        rates_of = partial(_alarm_rates, threshold, null)
        low, high = self._limits(rates_of)
        with np.errstate(divide="ignore"):
            lengths = 1 / np.array([rates_of(self._evidence(0, 0)), high, low])
        runs, delay = map(_estimate, *lengths)
        return RunLengths(runs, delay, "held-out log ratios")

    def characteristic(self, bounds: Pair, rates: Pair, cap: int | None) -> OperatingCharacteristic:
        found = operating.operating_characteristic(self._evidence(0, 0), bounds, rates, cap)
        limits = self._limits(partial(operating.error_rates, bounds=bounds, cap=cap))
        return _within(replace(found, method="held-out log ratios"), *limits)

    def _limits(self, rates_of: Rates) -> tuple[Floats, Floats]:
        """Of 95% intervals, which reach on as far as the model differs from its folds'."""
        first, second = _REACH * np.hypot(1, self._unsteadiness)
        doubts = self._evidence(first, second), self._evidence(-first, -second, strays=0)
        (low, high), factors = np.sort([*map(rates_of, doubts)], axis=0), self._factors(rates_of)
        return low * factors.clip(max=1), (high * factors.clip(min=1)).clip(max=1)

    def _factors(self, rates_of: Rates) -> Floats:
        """The model's rates over its folds', on the same training rows."""
        if self.refit is None:
            return np.ones(2)
        found, own, folds = (rates_of(draws._evidence(0, 0)) for draws in (self, *self.refit))
        trifle = _TRIFLE * np.array(found) + 1e-300
        return (own + trifle) / (folds + trifle)

    @property
    def _unsteadiness(self) -> Floats:
        """The noise in that comparison, over the noise of the held-out rows."""
        if self.refit is None:
            return np.zeros(2)
        pairs = zip(*(draws.samples for draws in self.refit), strict=True)
        gaps = [_mean_and_error(own - folds, weights)[1] for (own, weights), (folds, _) in pairs]
        return np.divide(gaps, [_mean_and_error(*own)[1] or math.inf for own in self.samples])

    def _leaning(self, k: int, rate: float, aim: str) -> float:
        """How far a class's steps must lean the wrong way, for what the rows leave in doubt.

        The error falls as exp(−drift × bound), so its mean over that doubt is the error at a drift
        that is lower by half of ln(1 / rate) times the drift's relative variance.
        """
        mean, error = _mean_and_error(*self.samples[k])
        sureness = -mean / error if error else math.inf * (mean < 0)
        leaning = max(_LEAST_CAUTION, -math.log(rate) / max(sureness, 1e-9))
        if not leaning < 0.6 * sureness:
            raise InputError(
                f"These rows cannot support {aim}: on held-out rows, the evidence does not clearly "
                "favour the right class. Add rows, try another model, or allow more errors."
            )
        return leaning

    def _evidence(self, first: float, second: float, strays: float = 0.5) -> Evidence:
        """Tilted by so many standard errors. Each class also gets half a row like the other's,
        since a few rows may not show how far it can stray.
        """

        def of_class(k: int, leaning: float) -> Steps:
            (steps, weights), (others, other_weights) = self.samples[k], self.samples[1 - k]
            mean, error = _mean_and_error(steps, weights)
            shares = weights / weights.sum()
            tilts = leaning * shares * (steps - mean) / (error or 1)
            shares = shares * np.exp(tilts)
            stray = strays * (shares @ shares) / shares.sum() * other_weights / other_weights.sum()
            return Steps.of(np.append(steps, -others), np.append(shares, stray))

        return Evidence((of_class(0, first), of_class(1, second)), "sampled")


@dataclass(frozen=True, eq=False)
class _Paths:
    """The running sums of real runs, of which `count` are as good as independent.

    stream: all the steps, one run after another.
    """

    sums: Floats
    count: float
    stream: Floats

    @classmethod
    def of_groups(cls, steps: Floats, groups: np.ndarray, length: int) -> "_Paths":
        """A short run is repeated, which can only overstate how alike its observations are."""
        order, sizes = np.argsort(groups, kind="stable"), np.unique(groups, return_counts=True)[1]
        places = (np.cumsum(sizes) - sizes)[:, None] + np.arange(length) % sizes[:, None]
        return cls(steps[order][places].cumsum(axis=1), len(sizes), steps[order])

    @classmethod
    def of_series(cls, steps: Floats) -> "_Paths":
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

    paths: tuple[_Paths, _Paths]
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
        return _within(found, low, high)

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
        allowed = max(expected - 1 - _LEAST_CAUTION * math.sqrt(2 * expected), 0)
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
        runs, delay = map(_estimate, rows / alarms, rows / alarms / high, rows / alarms / low)
        return RunLengths(runs, delay, "held-out runs")


def _estimate(value: float, low: float, high: float) -> Estimate:
    return Estimate(value, min(low, value), max(high, value))


def _alarm_rates(threshold: float, null: int, evidence: Evidence) -> Pair:
    """Alarms per observation, before a change and after it."""
    found = watching.run_lengths(evidence, null, threshold)
    return 1 / found.mean_run_length, 1 / found.mean_delay


def _within(found: OperatingCharacteristic, low: Floats, high: Floats) -> OperatingCharacteristic:
    alpha, beta = map(_estimate, (found.alpha, found.beta), low, high)
    tolerance = max(max(rate - rate.low, rate.high - rate) for rate in (alpha, beta))
    return replace(found, alpha=alpha, beta=beta, tolerance=tolerance)


def _ratios(scorer: Scorer, log_posteriors: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        scores = log_posteriors - safe_log(scorer.priors)
        return scores[:, 1] - scores[:, 0]


def _mean_and_error(steps: Floats, weights: Floats) -> tuple[float, float]:
    shares = weights / weights.sum()
    mean = float(shares @ steps)
    return mean, float(np.linalg.norm(shares * (steps - mean)))


def _are_alike(steps: Floats, groups: np.ndarray) -> bool:
    """Whether the steps of one group are correlated. A false alarm here costs little."""
    centred, sizes = steps - steps.mean(), np.bincount(groups)
    pairs = np.sum(sizes * (sizes - 1)) / 2
    products = (np.sum(np.bincount(groups, centred) ** 2) - centred @ centred) / 2
    return bool(pairs and products > 2 * centred.var() * math.sqrt(pairs))
