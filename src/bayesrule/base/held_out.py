"""The record that a rule keeps of how its classifier scored cases that it had not seen."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import log_softmax

from bayesrule.base.calibration import Calibration
from bayesrule.data.costs import Costs
from bayesrule.data.errors import InputError
from bayesrule.data.levels import Codes
from bayesrule.data.table import Floats


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Out-of-fold log posteriors of a bounded number of rows. It holds no features.

    codes: each row's place among the classifier's classes.
    weights: they give the class mix of all the training rows.
    clusters: the same number for rows that are not independent; None if all are.
    folds: how many fold models scored the rows; 0 if the classifier itself had not seen them.
    is_series: whether the rows are in the order of time, so that the clusters are periods.
    unlearnt: the share of the gap to `in_sample` that a fold's missing rows may account for.
    in_sample: the classifier's scores for some of its own training rows.
    in_folds: those rows again, each scored by a fold's model that had trained on it. Where the two
        differ, so will the classifier and its record. None for a kind that hardly varies.
    costs: the columns that the formulas of the rule's loss read, if it has any.
    rows: each one's place among the training cases, where that is known.
    novelty: how odd each was to a detector that had not seen it, if the rule has one.
    """

    log_posteriors: Floats
    codes: Codes
    weights: Floats
    clusters: Codes | None
    folds: int
    is_series: bool = False
    unlearnt: float = 0.0
    in_sample: "HeldOut | None" = None
    costs: Costs | None = None
    rows: Codes | None = None
    novelty: Floats | None = None
    in_folds: "HeldOut | None" = None

    def __post_init__(self) -> None:
        rows = self.log_posteriors.shape[:1]
        given = self.codes, self.weights, self.clusters, self.rows, self.novelty
        columns = [column for column in given if column is not None]
        columns += () if self.costs is None else self.costs.columns
        if not (
            self.log_posteriors.ndim == 2
            and all(column.shape == rows for column in columns)
            and len(self.codes)
            and 0 <= self.codes.min() <= self.codes.max() < self.log_posteriors.shape[1]
            and (self.in_folds is None or _same_rows(self.in_folds, self.in_sample))
        ):
            raise InputError("The held-out record's arrays do not fit together.")

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def counts(self) -> Floats:
        """Each class's weight."""
        classes = self.log_posteriors.shape[1]
        return np.bincount(self.codes, self.weights, classes).astype(np.float64)

    def through(self, calibration: Calibration) -> "HeldOut":
        return replace(
            self,
            log_posteriors=log_softmax(calibration.apply(self.log_posteriors), axis=1),
            in_sample=self.in_sample and self.in_sample.through(calibration),
            in_folds=self.in_folds and self.in_folds.through(calibration),
        )

    def take(self, rows: Codes) -> "HeldOut":
        return replace(
            self,
            log_posteriors=self.log_posteriors[rows],
            codes=self.codes[rows],
            weights=self.weights[rows],
            costs=None if self.costs is None else self.costs.take(rows),
            clusters=None if self.clusters is None else self.clusters[rows],
            rows=None if self.rows is None else self.rows[rows],
            novelty=None if self.novelty is None else self.novelty[rows],
        )


def _same_rows(own: HeldOut, other: HeldOut | None) -> bool:
    return other is not None and np.array_equal(own.codes, other.codes)
