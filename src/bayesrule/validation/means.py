"""The mean of a value for each row, with an interval that heeds weights and groups."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from bayesrule.data.levels import Codes
from bayesrule.data.table import Floats
from bayesrule.validation.intervals import CONFIDENCE, Estimate, mean_of_cells
from bayesrule.validation.outcomes import Outcomes


@dataclass(frozen=True, eq=False)
class Rows:
    """`shares` are weights that sum to 1. If `is_stratified`, each class's total was fixed."""

    truth: Codes
    shares: Floats
    clusters: Codes | None
    is_stratified: bool
    is_cross_validated: bool

    @classmethod
    def of(cls, outcomes: Outcomes, priors: Floats | None) -> "Rows":
        truth, weights, clusters = outcomes.truth, outcomes.sizes, outcomes.clusters
        if priors is not None:
            weights = weights * priors[truth] / np.bincount(truth, weights)[truth]
        if clusters is not None:
            clusters = np.unique(clusters, return_inverse=True)[1]
        is_folded = outcomes.design.folds is not None
        return cls(truth, weights / weights.sum(), clusters, priors is not None, is_folded)

    @property
    def units(self) -> int:
        """How many independent pieces of evidence there are."""
        return len(self.truth) if self.clusters is None else int(self.clusters.max()) + 1

    def by_unit(self, values: Floats) -> Floats:
        return values if self.clusters is None else np.bincount(self.clusters, values).astype(float)

    def mean(self, values: Floats, least: float, most: float, inflation: float) -> Estimate:
        """As `Confusion.mean`: the limits allow for one more case at `least` or at `most`."""
        counts = np.append(self.shares * self._size(values, inflation), [0, 0])
        return mean_of_cells(counts, np.append(values, [least, most]), None)

    def mean_difference(self, values: Floats, reach: float, inflation: float) -> Estimate:
        """Wald's limits, with one more case at each of ±`reach` (Bonett and Price, 2012).

        Those of `mean` would be needlessly wide, since the two tails of a difference offset.
        """
        size, value = self._size(values, inflation), float(self.shares @ values)
        centre = value * size / (size + 2)
        spread = (size * float(self.shares @ values**2) + 2 * reach**2) / (size + 2) - centre**2
        margin = ndtri((1 + CONFIDENCE) / 2) * (max(spread, 0) / (size + 2)) ** 0.5
        return Estimate(value, min(centre - margin, value), max(centre + margin, value))

    def _size(self, values: Floats, inflation: float) -> float:
        """The count of independent rows whose mean would vary as much.

        `inflation` is that of the variance under cross-validation.
        """
        deviations = values - self.shares @ values
        spread = self.shares @ deviations**2
        if self.is_stratified:
            totals = np.bincount(self.truth, self.shares)
            means = np.bincount(self.truth, self.shares * values) / np.where(totals, totals, 1)
            deviations = values - means[self.truth]
        influences, weights = self.by_unit(self.shares * deviations), self.by_unit(self.shares)
        size = 1 / (weights @ weights)  # Kish's
        if (variance := influences @ influences) > 1e-9 * spread / size:
            size = min(spread / variance, size * len(values) / self.units)
        units = max(self.units, 2)
        tail = (1 + CONFIDENCE) / 2
        size *= (units - 1) / units * (ndtri(tail) / stdtrit(units - 1, tail)) ** 2
        return float(size / (inflation if self.is_cross_validated else 1))


def scaled(estimate: Estimate, factor: float) -> Estimate:
    low, high = sorted([factor * estimate.low + 0, factor * estimate.high + 0])
    return Estimate(factor * estimate.value + 0, low, high)
