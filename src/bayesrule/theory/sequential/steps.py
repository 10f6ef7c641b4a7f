"""The distribution of one observation's log-likelihood ratio, as the steps of a random walk."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import expit

from bayesrule.data.table import Floats

CERTAIN = 1000.0  # stands for an infinite ratio: it crosses any bound
_BATCHES = 8
_LARGE_SAMPLE = 10_000


@dataclass(frozen=True, eq=False)
class Steps:
    """Ascending values and their chances. A continuous distribution is a fine quadrature."""

    values: Floats
    chances: Floats

    @classmethod
    def of(cls, values: np.ndarray, weights: Floats | None = None) -> "Steps":
        """From values in any order. Those that agree to 13 places are one value."""
        clipped = np.clip(values, -CERTAIN, CERTAIN)
        _, first, places = np.unique(clipped.round(13), return_index=True, return_inverse=True)
        totals = np.bincount(places, weights)
        return cls(clipped[first][totals > 0], totals[totals > 0] / totals.sum())

    @classmethod
    def of_scores(cls, value_at: Callable[[Floats], Floats], points: int) -> "Steps":
        """An increasing function of a standard normal score."""
        scores = np.linspace(-12, 12, points)
        return cls.of(value_at(scores), np.exp(-(scores**2) / 2))

    def mirrored(self) -> "Steps":
        return Steps(-self.values[::-1], self.chances[::-1].copy())

    def size(self, most: float) -> float:
        """E z² / E |z|, the size of the steps that move the walk, however rare they are."""
        sizes = np.minimum(np.abs(self.values), most)
        return float(np.sum(self.chances * sizes**2) / max(np.sum(self.chances * sizes), 1e-300))

    def at_least(self, points: float | Floats) -> Floats:
        """P(step ≥ point)."""
        return self._tails[np.searchsorted(self.values, points)]

    def rounded_at_least(self, points: np.ndarray, spacing: float) -> Floats:
        """`at_least` on a grid, with each step shared between the two points beside it.

        Sharing keeps the mean exact, which a long walk depends on.
        """
        return -np.diff(self._excess(np.append(points[0] - spacing, points))) / spacing

    def _excess(self, points: Floats) -> Floats:
        """E max(step − point, 0)."""
        above = np.searchsorted(self.values, points).clip(max=len(self.values) - 1)
        return self._excesses[above] + self._tails[above] * (self.values[above] - points).clip(0)

    @cached_property
    def _tails(self) -> Floats:
        return _sums_from_the_right(self.chances)

    @cached_property
    def _excesses(self) -> Floats:
        return _sums_from_the_right(self._tails[1:-1] * np.diff(self.values))


@dataclass(frozen=True, eq=False)
class Evidence:
    """The steps under each of two classes, signed so that up leads towards the wrong decision.

    The log ratio is the second class over the first, so the second class's steps are mirrored.
    `batches` holds the same from parts of a sample, whose spread gives the sampling error.
    """

    steps: tuple[Steps, Steps]
    kind: Literal["continuous", "discrete", "sampled"]
    batches: tuple["Evidence", ...] = ()

    @classmethod
    def of_samples(cls, first: Floats, second: Floats) -> "Evidence":
        """From log ratios drawn under each class."""
        count = min(len(first), len(second))
        estimate = _separately
        if count >= _LARGE_SAMPLE:
            gaps = map(_largest_gap, _separately(first, second), _together(first, second))
            if max(gaps) < 2.5 / count**0.5:  # else they are not true likelihood ratios
                estimate = _together
        parts = [estimate(first[i::_BATCHES], second[i::_BATCHES]) for i in range(_BATCHES)]
        return cls(estimate(first, second), "sampled", tuple(cls(p, "sampled") for p in parts))


def _separately(first: Floats, second: Floats) -> tuple[Steps, Steps]:
    return Steps.of(first), Steps.of(-second)


def _together(first: Floats, second: Floats) -> tuple[Steps, Steps]:
    """Both samples inform both classes, since a true ratio z is exp(z) times likelier in one.

    The ratios are shifted so that this holds of the estimate too. That removes the noise in the
    walk's drift, which would otherwise be multiplied by its length.
    """
    from scipy.optimize import brentq

    pooled = np.clip(np.concatenate([first, second]), -CERTAIN, CERTAIN)
    odds = np.log(len(second) / len(first))

    def surplus(shift: float) -> float:
        return expit(pooled + shift + odds).sum() - len(second)

    if surplus(-1) < 0 < surplus(1):
        pooled += brentq(surplus, -1, 1) * (np.abs(pooled) < CERTAIN)
    return Steps.of(pooled, expit(-pooled - odds)), Steps.of(-pooled, expit(pooled + odds))


def _largest_gap(one: Steps, other: Steps) -> float:
    """The Kolmogorov distance, taken between the values, which a small shift leaves alone."""
    middles = (one.values[1:] + one.values[:-1]) / 2
    return float(np.abs(one.at_least(middles) - other.at_least(middles)).max(initial=0))


def _sums_from_the_right(terms: Floats) -> Floats:
    return np.append(np.cumsum(terms[::-1])[::-1], 0)
