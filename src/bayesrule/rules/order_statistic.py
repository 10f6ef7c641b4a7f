"""Thresholds that limit false alarms for any distribution of scores.

A threshold with r of n held-out null scores above it has a false-alarm rate over alpha with a
chance of at most P(Binomial(n, alpha) ≤ r).
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincc, ndtri

from bayesrule.data.levels import Codes
from bayesrule.data.table import Floats

FEWEST_TO_TRAIN = 2
# A flexible classifier gains more from rows than `held_out_size` assumes; a linear one does not.
_MOST_HELD_OUT, _MOST_FOR_A_LINE = 0.7, 0.9
_RISK_SPENT = 0.9  # of 1 - confidence, by lot; the rest allows for rounding and slight dependence
_MOST_SIZES = 512
_SEPARATION = 2.0
_ROUNDING = 1e-12
_FADED = 0.05  # the autocorrelation at which rows are as good as independent


@dataclass(frozen=True)
class Limit:
    """An error rate of at most `alpha`, with this `confidence`."""

    alpha: float
    confidence: float

    def __str__(self) -> str:
        return f"A false-alarm rate of at most {self.alpha:g} with confidence {self.confidence:g}"

    @property
    def fewest_rows(self) -> int:
        """The rows needed when the threshold is their highest score."""
        rows = math.ceil(min(math.log1p(-self.confidence) / math.log1p(-self.alpha), 1e300))
        return rows + int(self._risk(0, float(rows)) > 1 - self.confidence)

    def alarms_allowed(self, rows: Codes | int) -> Codes:
        """The most of these held-out scores that may lie above the threshold, or -1."""
        low, high = np.full(np.shape(rows), -1), np.asarray(rows)
        while (high - low > 1).any():
            middle = (low + high) // 2
            safe = (middle < 0) | (self._risk(middle, rows) <= 1 - self.confidence)
            low, high = np.where(safe, middle, low), np.where(safe, high, middle)
        return low

    def mean_alarms(self, rows: Codes | int) -> Floats:
        """`alarms_allowed`, plus the chance of one more that spends what is left of the risk."""
        alarms = self.alarms_allowed(rows)
        now, then = self._risk(alarms, rows), self._risk(np.minimum(alarms + 1, rows - 1), rows)
        spare = _RISK_SPENT * (1 - self.confidence) - now
        return spare.clip(0) / np.where(then > now, then - now, np.inf) + alarms

    def cut(self, scores: Floats, lot: float | None = None) -> float:
        """The order statistic. With a uniform `lot` it is sometimes the next lower one."""
        rows = len(scores)
        alarms = (
            self.alarms_allowed(rows) if lot is None else np.floor(self.mean_alarms(rows) + lot)
        )
        rank = rows - 1 - int(alarms)
        return float(np.partition(scores, rank)[rank])

    def cut_after_refit(
        self, cut: float, scores: Floats, fitted: Floats, folds: Floats, weights: Floats
    ) -> float:
        """The `cut` of the folds' held-out `scores`, raised to suit the model of all the rows.

        On the same training rows it gave the scores `fitted` where they gave `folds`. Its alarms on
        new rows should exceed theirs by as much as on those, to within the noise of the rows on
        which they disagree.
        """
        cuts = np.unique(np.concatenate([scores, fitted, folds]))
        cuts = cuts[cuts >= cut]

        def above(values: Floats, sizes: Floats) -> Floats:
            found = np.bincount(np.searchsorted(cuts, values), sizes, len(cuts) + 1)
            return np.cumsum(found[::-1])[::-1][1:] / sizes.sum()

        excess = above(fitted, weights) - above(folds, weights)
        disputed = above(np.maximum(fitted, folds), weights) - above(
            np.minimum(fitted, folds), weights
        )
        spare = self.alpha - int(self.alarms_allowed(len(scores))) / len(scores)
        noise = ndtri(self.confidence) * np.sqrt(disputed.clip(0) / min(len(scores), len(fitted)))
        highest = above(scores, np.ones(len(scores))) + excess + np.hypot(spare, noise)
        unsafe = np.flatnonzero(highest > self.alpha + _ROUNDING)
        return float(cuts[unsafe[-1] + 1]) if len(unsafe) else cut

    def held_out_size(self, nulls: int, others: float, features: int, *, is_linear: bool) -> int:
        """How many null rows to hold out, chosen from the counts alone so that the promise stands.

        More rows let the threshold come nearer to alpha, and leave fewer to train on. The two are
        weighed by the power on normal classes, for a line's or a quadratic's number of parameters.
        """
        fewest, share = self.fewest_rows, _MOST_FOR_A_LINE if is_linear else _MOST_HELD_OUT
        most = max(min(int(nulls * share), nulls - FEWEST_TO_TRAIN), fewest)
        sizes = np.arange(fewest, most + 1, (most - fewest) // _MOST_SIZES + 1)
        rates = (self.mean_alarms(sizes) + 1) / (sizes + 1)
        parameters = features if is_linear else features * (features + 3) / 2
        noise = min(parameters, nulls) * (1 / (nulls - sizes) + 1 / others)
        separation = _SEPARATION**2 / np.sqrt(_SEPARATION**2 + noise)
        return int(sizes[np.argmax(separation + ndtri(rates))])

    def _risk(self, alarms: Codes | int, rows: Codes | float) -> Floats:
        return betaincc(alarms + 1, rows - alarms, self.alpha)


def autocorrelations(scores: Floats) -> Floats:
    """At lags 0, 1, 2, ..., with the tails pulled in so that no few scores hide them.

    Ranks would find dependence in a tree's tied scores, whose values shift from fold to fold.
    """
    values = np.nan_to_num(scores).clip(-1e100, 1e100)
    low, high = np.quantile(values, [0.05, 0.95])
    values = values.clip(low, high) if low < high else values
    values -= values.mean()
    products = np.fft.irfft(np.abs(np.fft.rfft(values, 2 * len(values))) ** 2)[: len(values)]
    return products / products[0] if np.ptp(values) > 0 else np.eye(1, len(values))[0]


def memory_of(scores: Floats) -> int:
    """How many steps apart the scores of a series must be to count as independent."""
    noise = 2.5 / math.sqrt(len(scores))
    return max(int(np.argmax(autocorrelations(scores) <= max(_FADED, noise))), 1)
