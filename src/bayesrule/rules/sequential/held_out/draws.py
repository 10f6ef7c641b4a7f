"""A sequential test's limits and rates, where observations are independent."""

import contextlib
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from bayesrule.data.errors import InputError
from bayesrule.data.levels import Codes
from bayesrule.data.names import quoted
from bayesrule.data.table import Floats
from bayesrule.rules.sequential.held_out.stated import LEAST_CAUTION, estimate, within
from bayesrule.theory.sequential import operating, watching
from bayesrule.theory.sequential.operating import OperatingCharacteristic, Pair
from bayesrule.theory.sequential.steps import Evidence, Steps
from bayesrule.theory.sequential.watching import RunLengths

_REACH = 2.8  # a 95% interval, in standard errors, when the folds' errors are correlated
_TAIL_REACH = 2.1  # the same for rare leaps, which the folds hardly share
_MOST_UNSEEN = 3  # rows: by the rule of three, an event so frequent may not have happened yet
_TRIFLE = 0.1  # of a held-out rate: on rows that were memorised, rates far below it tell nothing

Rates = Callable[[Evidence], Pair]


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
        aims = [
            f"an error rate of {rate:g} on class {quoted(classes[k])}"
            for k, rate in enumerate(rates)
        ]
        first, second = map(self._leaning, (0, 1), rates, aims)
        evidence, rows = self._evidence(first, second), [len(steps) for steps, _ in self.samples]
        scarce = int(np.argmin(np.multiply(rates, rows)))
        with _lacking_rows(aims[scarce], rows[scarce]):
            bounds = operating.exact_bounds(evidence, *rates)
            worse = self._factors(partial(operating.error_rates, bounds=bounds)).clip(min=1)
            return operating.exact_bounds(evidence, *(rates / worse)) if worse.max() > 1 else bounds

    def threshold(self, run_length: float, null: int, classes: np.ndarray) -> float:
        aim = f"{run_length:g} observations of class {quoted(classes[null])} between false alarms"
        leaning = self._leaning(null, 1 / run_length, aim)
        threshold_for = partial(watching.threshold_for, self._evidence(leaning, leaning), null)
        with _lacking_rows(aim, len(self.samples[null][0])):
            threshold = threshold_for(run_length)
            worse = self._factors(partial(_alarm_rates, threshold, null))[0]
            return threshold_for(run_length * worse) if worse > 1 else threshold

    def run_lengths(self, threshold: float, null: int) -> RunLengths:
        rates_of = partial(_alarm_rates, threshold, null)
        low, high = self._limits(rates_of, (threshold, threshold))
        with np.errstate(divide="ignore"):
            lengths = 1 / np.array([rates_of(self._as_found), high, low])
        runs, delay = map(estimate, *lengths)
        return RunLengths(runs, delay, "held-out log ratios")

    def characteristic(self, bounds: Pair, rates: Pair, cap: int | None) -> OperatingCharacteristic:
        found = operating.operating_characteristic(self._as_found, bounds, rates, cap)
        rates_of = partial(operating.error_rates, bounds=bounds, cap=cap)
        limits = self._limits(rates_of, (bounds[1], -bounds[0]))
        return within(replace(found, method="held-out log ratios"), *limits)

    def _limits(self, rates_of: Rates, walls: Pair) -> tuple[Floats, Floats]:
        """Of 95% intervals, which reach on as far as the model differs from its folds'.

        A sum may creep to its wall or get there by a few rare leaps, so both are put in doubt, as
        are leaps that no row has shown.
        """
        noise, doubts = np.hypot(1, self._unsteadiness), [self._evidence(0, 0, strays=_MOST_UNSEEN)]
        for (first, second), leaps in (_REACH * noise, None), (_TAIL_REACH * noise, walls):
            doubts += [
                self._evidence(first, second, leaps),
                self._evidence(-first, -second, leaps, 0),
            ]
        rates, factors = np.array([*map(rates_of, doubts)]), self._factors(rates_of)
        low, high = rates.min(axis=0) * factors.clip(max=1), rates.max(axis=0) * factors.clip(min=1)
        return low, high.clip(max=1)

    def _factors(self, rates_of: Rates) -> Floats:
        """The model's rates over its folds', on the same training rows."""
        if self.refit is None:
            return np.ones(2)
        found, own, folds = (rates_of(draws._as_found) for draws in (self, *self.refit))
        trifle = _TRIFLE * np.array(found) + 1e-300
        return (own + trifle) / (folds + trifle)

    @property
    def _unsteadiness(self) -> Floats:
        """The noise in that comparison, over the noise of the held-out rows."""
        if self.refit is None:
            return np.zeros(2)
        pairs = zip(*(draws.samples for draws in self.refit), strict=True)
        gaps = [_mean_and_error(own - folds, weights)[1] for (own, weights), (folds, _) in pairs]
        errors = [_mean_and_error(*own)[1] or math.inf for own in self.samples]
        return np.divide(gaps, errors).clip(max=2)  # unrelated models would give √2

    def _leaning(self, k: int, rate: float, aim: str) -> float:
        """How far a class's steps must lean the wrong way, for what the rows leave in doubt.

        The error falls as exp(−drift × bound), so its mean over that doubt is the error at a drift
        that is lower by half of ln(1 / rate) times the drift's relative variance.
        """
        mean, error = _mean_and_error(*self.samples[k])
        sureness = -mean / error if error else math.inf * (mean < 0)
        leaning = max(LEAST_CAUTION, -math.log(rate) / max(sureness, 1e-9))
        if not leaning < 0.6 * sureness:
            raise InputError(
                f"These rows cannot support {aim}: on held-out rows, the evidence does not clearly "
                "favour the right class. Add rows, try another model, or allow more errors."
            )
        return leaning

    @cached_property
    def _as_found(self) -> Evidence:
        return self._evidence(0, 0)

    def _evidence(
        self, first: float, second: float, walls: Pair | None = None, strays: float = 0.5
    ) -> Evidence:
        """Tilted by so many standard errors: of the mean step, or with `walls` of the mean
        likelihood ratio up to those. Each class also gets half a row like the other's, since a few
        rows may not show how far it can stray.
        """

        def of_class(k: int, leaning: float) -> Steps:
            (steps, weights), (others, other_weights) = self.samples[k], self.samples[1 - k]
            sizes = steps if walls is None else np.exp((steps - walls[k]).clip(max=0))
            mean, error = _mean_and_error(sizes, weights)
            shares = weights / weights.sum()
            tilts = leaning * shares * (sizes - mean) / (error or 1)
            shares = shares * np.exp(tilts)
            stray = strays * (shares @ shares) / shares.sum() * other_weights / other_weights.sum()
            return Steps.of(np.append(steps, -others), np.append(shares, stray))

        return Evidence((of_class(0, first), of_class(1, second)), "sampled")


@contextlib.contextmanager
def _lacking_rows(aim: str, rows: int) -> Iterator[None]:
    """The rows favour the right class, so where no limit will do, it is for what they may hide."""
    try:
        yield
    except InputError:
        raise InputError(
            f"These rows cannot support {aim}: the model is so sure that one odd case would settle "
            f"the test, and {rows:,} held-out rows cannot show how rare those are. Add rows, or "
            "allow more errors."
        ) from None


def _alarm_rates(threshold: float, null: int, evidence: Evidence) -> Pair:
    """Alarms per observation, before a change and after it."""
    found = watching.run_lengths(evidence, null, threshold)
    return 1 / found.mean_run_length, 1 / found.mean_delay


def _mean_and_error(steps: Floats, weights: Floats) -> tuple[float, float]:
    shares = weights / weights.sum()
    mean = float(shares @ steps)
    return mean, float(np.linalg.norm(shares * (steps - mean)))
