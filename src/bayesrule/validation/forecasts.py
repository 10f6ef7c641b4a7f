"""The probabilities that a model gave to rows it had not seen, and how good those were."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayesrule.data.levels import Codes
from bayesrule.data.table import Floats
from bayesrule.decision.priors import safe_log
from bayesrule.validation.discrimination import area_and_influences, area_interval
from bayesrule.validation.intervals import Estimate, inflation_for
from bayesrule.validation.means import Rows
from bayesrule.validation.outcomes import Outcomes
from bayesrule.validation.reach import drifts, reaching
from bayesrule.validation.slope import calibration_slope

_EPSILON = float(np.finfo(np.float64).eps)  # the least probability counted, as in scikit-learn


@dataclass(frozen=True, eq=False)
class Forecasts:
    """`in_sample` and `in_folds` are those for training rows, as in `HeldOut`."""

    rows: Rows
    posteriors: Floats
    in_sample: "Forecasts | None" = None
    in_folds: "Forecasts | None" = None
    unlearnt: float = 0.0

    @classmethod
    def of(cls, outcomes: Outcomes, priors: Floats | None = None) -> "Forecasts | None":
        """Reweighted to `priors`, if any. None if the model gives no probabilities."""
        if outcomes.posteriors is None:
            return None
        return cls(
            Rows.of(outcomes, priors),
            outcomes.posteriors,
            None if outcomes.in_sample is None else cls.of(outcomes.in_sample, priors),
            None if outcomes.in_folds is None else cls.of(outcomes.in_folds, priors),
            outcomes.unlearnt,
        )

    @cached_property
    def brier(self) -> Estimate:
        """The squared error of the probabilities: of one class of two, or summed over more."""
        worst = 1.0 if self.posteriors.shape[1] == 2 else 2.0
        return self._mean(lambda forecasts: forecasts._squared_errors, worst)

    @cached_property
    def log_loss(self) -> Estimate:
        """Among n rows that are calibrated, about one has a surprise of ln n."""
        worst = max(self._surprises.max(), np.log(len(self.posteriors) + 1))
        return self._mean(lambda forecasts: forecasts._surprises, worst)

    @cached_property
    def auc(self) -> Estimate | None:
        """With more than two classes, the mean of each class's area against the rest."""
        if (found := self._area) is None:
            return None
        area, rows = found[0], self.rows
        inflation = inflation_for(2 * (1 - area)) if rows.is_cross_validated else 1
        estimate = area_interval(*found, rows.truth, rows.clusters, inflation)
        return reaching(estimate, drifts(self, lambda own: (own._area or found)[0]), 0, 1)

    @cached_property
    def calibration_slope(self) -> Estimate | None:
        """1 if the log odds are right, below if too sure; None where the rows cannot tell."""
        found = calibration_slope(self.rows, np.log(self.posteriors.clip(_EPSILON)))
        own = None if self.in_sample is None else self.in_sample.calibration_slope
        if found is None or own is None:
            return found
        # A model that has memorised its rows has no limit to its slope on them.
        return reaching(found, [self.unlearnt * (min(own, max(found, 1)) - found)], -np.inf, np.inf)

    @cached_property
    def _squared_errors(self) -> Floats:
        errors = self.posteriors.copy()
        errors[np.arange(len(errors)), self.rows.truth] -= 1
        return np.asarray(
            np.einsum("nk,nk->n", errors, errors) / (2 if errors.shape[1] == 2 else 1)
        )

    @cached_property
    def _surprises(self) -> Floats:
        truth = self.rows.truth
        return -np.log(self.posteriors[np.arange(len(truth)), truth].clip(_EPSILON))

    @cached_property
    def _area(self) -> tuple[float, Floats] | None:
        truth, weights = self.rows.truth, self.rows.shares
        seen: Codes = np.flatnonzero(np.bincount(truth, weights))
        if len(seen) < 2:
            return None
        if self.posteriors.shape[1] == 2:  # odds keep the digits that a probability near 1 loses
            odds = safe_log(self.posteriors[:, 1]) - safe_log(self.posteriors[:, 0])
            return area_and_influences(odds, truth == 1, weights)
        area, influences = 0.0, np.zeros(len(truth))
        for k in seen:
            own = area_and_influences(self.posteriors[:, k], truth == k, weights)
            area, influences = area + own[0], influences + own[1]
        return area / len(seen), influences / len(seen)

    def _mean(self, losses_of: Callable[["Forecasts"], Floats], worst: float) -> Estimate:
        losses, rows = losses_of(self), self.rows
        mix = np.bincount(rows.truth, rows.shares, self.posteriors.shape[1])
        guessing = replace(self, posteriors=np.broadcast_to(mix, self.posteriors.shape))
        own_loss, constant = float(rows.shares @ losses), float(rows.shares @ losses_of(guessing))
        found = rows.mean(losses, 0, worst, inflation_for(own_loss / constant if constant else 1))
        return reaching(
            found, drifts(self, lambda own: float(own.rows.shares @ losses_of(own))), 0, worst
        )
