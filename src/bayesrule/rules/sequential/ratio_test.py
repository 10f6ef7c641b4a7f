"""What the tests that add up the log ratios of repeated observations share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator

from bayesrule.base.decider import Decider
from bayesrule.base.estimator import Model
from bayesrule.base.held_out import HeldOut
from bayesrule.base.scorer import Scorer, read_cases
from bayesrule.data.cases import Cases
from bayesrule.data.errors import InputError, numbered_as
from bayesrule.data.fingerprint import Fingerprint
from bayesrule.data.names import listed, require_names
from bayesrule.data.seeds import seed_of
from bayesrule.data.table import ALL_ROWS
from bayesrule.data.types import ColumnLike, Name, Seed, TableLike
from bayesrule.rules.base import Rule
from bayesrule.rules.sequential.held_out.draws import Draws
from bayesrule.rules.sequential.held_out.record import (
    evidence_in,
    ordered_for_runs,
    refuse_unnamed_series,
    without_priors,
)
from bayesrule.rules.sequential.held_out.runs import Runs
from bayesrule.rules.sequential.observations import Observations, can_be_sampled, one_row
from bayesrule.rules.training import Training
from bayesrule.theory.sequential import evidence
from bayesrule.theory.sequential.steps import Evidence
from bayesrule.validation.calibration import calibrated


class RatioTest(Model, ABC):
    """It finds out how the log ratio is distributed under each of two classes: from `ratios`,
    from densities that may be trusted, or else from calibrated held-out scores.
    """

    classifier: BaseEstimator | None
    ratios: Sequence[object] | None
    random_state: Seed
    null_class: Name | None
    assume_densities: bool

    scorer_: Scorer | None
    record_: HeldOut | None
    classes_: np.ndarray
    # What solving sets, the limits first, and whatever is derived from those.
    _solved: ClassVar[tuple[str, ...]]

    @abstractmethod
    def _check_parameters(self) -> None: ...

    @abstractmethod
    def _set_limits(self) -> None:
        """Sets the sums at which the test acts, from `_evidence`."""

    def fit(
        self,
        X: TableLike,
        y: ColumnLike | None,
        sample_weight: ColumnLike | None = None,
        *,
        groups: ColumnLike | None = None,
        times: ColumnLike | None = None,
    ) -> Self:
        """Fit a clone of the classifier, unless it is frozen, and set the test on held-out rows.

        `groups` names the case that each row is an observation of, and `times` puts the rows of a
        series in order. Where they show that observations depend on each other, the test is
        set on those real runs.
        """
        self._check_parameters()
        self.require_labels(X, y)
        classifier = self.classifier
        classifier = classifier.classifier if isinstance(classifier, Rule) else classifier
        given = read_cases(classifier, X, y, sample_weight, groups, times)
        fingerprint = None if isinstance(X, Cases) else Fingerprint.of(given).to_keep()
        cases = ordered_for_runs(given.renumbered())
        training = Training(classifier, cases.renumbered(), seed_of(self.random_state), fingerprint)
        with numbered_as(given.positions), numbered_as(cases.positions):
            scorer = _two_class(training.scorer)
            if self.ratios is not None or (self._trusts(scorer) and can_be_sampled(scorer)):
                return self._solve(scorer, None)
            refuse_unnamed_series(scorer, cases)
            return self._solve(*calibrated(scorer, training.record(), calibrate=True))

    def solve(self) -> Self:
        """Set the test for a fitted classifier. Its first use does this too.

        A rule that was fitted to rows gives its held-out record.
        """
        self._check_parameters()
        if self.classifier is None:
            return self._solve(None, None)
        scorer, record = Scorer.snapshot(self.classifier), None
        if isinstance(scorer.final, Rule):  # priors play no part, so it stands for its classifier
            decider = Decider.of(scorer.classifier)
            scorer, record = decider.scorer, decider.record
        if self.ratios is not None or self._trusts(_two_class(scorer)):
            return self._solve(_two_class(scorer).uncalibrated, None)
        if record is None:
            raise InputError(
                "This model was learnt from rows, and a sequential test adds up its error at every "
                "step. Call fit(X, y), which sets the test on held-out rows, or pass "
                "assume_densities=True."
            )
        return self._solve(*calibrated(scorer, record, calibrate=True))

    @property
    def classifier_(self) -> BaseEstimator | None:
        return None if self.scorer_ is None else self.scorer_.classifier

    def set_params(self, **params: object) -> Self:
        self._forget("_evidence", *self._solved)
        return super().set_params(**params)

    def __sklearn_is_fitted__(self) -> bool:
        return self._solved[0] in vars(self)

    def _trusts(self, scorer: Scorer) -> bool:
        return self.assume_densities or scorer.is_given

    @property
    def _null(self) -> int:
        name = self.classes_[0] if self.null_class is None else self.null_class
        return require_names([name], self.classes_, "class", "The model")[0]

    def _solve(self, scorer: Scorer | None, record: HeldOut | None) -> Self:
        self._forget("_evidence", *self._solved)
        self.scorer_ = scorer
        self.record_ = without_priors(scorer, record) if scorer and record else None
        self.classes_ = np.arange(2) if scorer is None else scorer.classes
        known = self._evidence
        if isinstance(known, Evidence) and all(np.abs(s.values).max() < 1e-12 for s in known.steps):
            raise InputError(
                f"The classes {listed(self.classes_)} have the same distribution, so the test "
                "would never end."
            )
        self._set_limits()
        return self

    def _ratio_of(self, x: object) -> float:
        """Of one observation, the second class over the first."""
        observation = Observations.of(self.scorer_, one_row(self.scorer_, x))
        if observation.count != 1:
            raise InputError("update takes one observation. Give several to run.")
        return float(observation.ratios(ALL_ROWS)[0])

    def _remedy(self) -> str:
        given = "Give the distribution of the log ratio under each class as ratios=(first, second)"
        return f"{given}." if self.classifier_ is None else f"{given}, or call fit(X, y)."

    def _forget(self, *names: str) -> None:
        for name in names:
            self.__dict__.pop(name, None)

    @cached_property
    def _evidence(self) -> Evidence | Draws | Runs | None:
        if self.ratios is not None:
            return evidence.as_given(self.ratios)
        if self.record_ is not None:
            return evidence_in(self.record_)
        if self.scorer_ is not None and self._trusts(self.scorer_) and can_be_sampled(self.scorer_):
            return evidence.of_model(self.scorer_, self.random_state)
        return None


def _two_class(scorer: Scorer) -> Scorer:
    if len(classes := scorer.classes) != 2:
        raise InputError(
            f"The test compares two classes, but the model has {len(classes)}: {listed(classes)}."
        )
    return scorer
