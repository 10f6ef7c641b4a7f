"""The rule abstraction: a classifier, and a way to turn it into a `Decider`."""

import contextlib
import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, get_tags

from bayesrule.base.decider import Decider
from bayesrule.base.deciding import Deciding
from bayesrule.base.estimator import Model
from bayesrule.base.foreign import Chain, is_fitted, require_probabilities
from bayesrule.base.held_out import HeldOut
from bayesrule.base.pricing import Pricing
from bayesrule.base.scorer import Scorer, read_cases
from bayesrule.classifiers.score import ScoreClassifier
from bayesrule.data.cases import Cases
from bayesrule.data.costs import CostsLike
from bayesrule.data.errors import InputError, numbered_as
from bayesrule.data.fingerprint import Fingerprint
from bayesrule.data.folds import Split
from bayesrule.data.inputs import as_rows, count_rows, is_dask
from bayesrule.data.levels import Codes, sorted_levels
from bayesrule.data.seeds import generator_of, seed_of
from bayesrule.data.table import Floats
from bayesrule.data.types import ColumnLike, Name, Seed, TableLike
from bayesrule.decision.loss import Loss
from bayesrule.decision.policy import Policy
from bayesrule.decision.priors import safe_log
from bayesrule.rules.cutoffs import Cutoffs
from bayesrule.rules.training import Training
from bayesrule.streaming.dask_input import dask_source, row_by_row
from bayesrule.streaming.sources import Source
from bayesrule.theory.laws import require_true_densities
from bayesrule.validation.cross_fitting import shared_folds
from bayesrule.validation.figures import error_rates, recorded_evaluation


class Rule(Deciding, ClassifierMixin, MetaEstimatorMixin, Model, ABC):
    """A rule defines `set_on_rows` and `set_on_model`. All its fitted state is `decider_`."""

    classifier: BaseEstimator
    random_state: Seed
    needs_class_mix: ClassVar[bool] = True
    takes_formulas: ClassVar[bool] = False

    @abstractmethod
    def set_on_rows(self, training: Training) -> Decider:
        """For `fit`."""

    @abstractmethod
    def set_on_model(self, scorer: Scorer) -> Decider:
        """For `solve`, which has a fitted classifier and no rows."""

    def set_on_record(self, source: Decider, record: HeldOut) -> Decider:
        """For `solve`, with the scorer and the held-out record of a rule that was fitted."""
        raise InputError(f"{type(self).__name__} needs the rows themselves, so call fit(X, y).")

    @property
    def needs_densities(self) -> bool:
        """Whether `set_on_model` promises something that only true densities can keep."""
        return True

    @property
    def needs_only_a_record(self) -> bool:
        """Whether `set_on_rows` fits the classifier to all the rows, and in no other way."""
        return False

    def fit(
        self,
        X: TableLike,
        y: ColumnLike | None,
        sample_weight: ColumnLike | None = None,
        *,
        groups: ColumnLike | None = None,
        times: ColumnLike | None = None,
        costs: CostsLike | None = None,
    ) -> Self:
        """Fit a clone of the classifier, unless it is frozen, and set the rule on the rows.

        Parameters
        ----------
        X, y : table and column
            The rows and their classes, in memory or as Dask collections.
        sample_weight : column, optional
            How much of the population each row stands for.
        groups : column, optional
            The subject of each row. No group is on both sides of a split.
        times : column, optional
            When each row was recorded. Rows are held out from a model of earlier ones.
        costs : frame or mapping, optional
            The columns that the loss's formulas read, where they are not in X.
        """
        self.require_labels(X, y)
        require_probabilities(self.classifier)
        self._check_loss()
        pricing, columns = Pricing.to_fit(self, optional=True), (y, sample_weight, groups, times)
        if is_dask(X):
            return self.fit_source(dask_source(X, *columns, costs=costs, names=pricing.columns))
        cases = pricing.cases(read_cases(self.classifier, X, *columns), X, costs)
        # Whoever made `Cases` keeps track of them, as cross-validation does.
        fingerprint = None if isinstance(X, Cases) else Fingerprint.of(cases).to_keep()
        seed = seed_of(self.random_state)
        with numbered_as(cases.positions):
            return self._fit(Training(self.classifier, cases.renumbered(), seed, fingerprint))

    def fit_source(self, source: Source) -> Self:
        """`fit`, for rows that arrive in blocks."""
        self._check_loss()
        seed, source = (
            seed_of(self.random_state),
            Pricing.to_fit(self, optional=True).source(source),
        )
        training = Training.of_source(self.classifier, source, seed, needs_mix=self.needs_class_mix)
        assert training.survey is not None
        with training.survey.sample.naming_rows(source):
            return self._fit(training)

    def solve(self, *, assume_densities: bool = False) -> Self:
        """Set the rule for a classifier that is already fitted, with no rows.

        Where the classifier is itself a rule that was fitted to rows, its held-out record is used.

        Parameters
        ----------
        assume_densities : bool
            Take densities that were learnt from rows for the truth, to keep a limit or to state a
            rate. `fit` needs no such trust.
        """
        self._check_loss()
        final = Chain.of(self.classifier).final
        if isinstance(final, Rule) and is_fitted(final) and not assume_densities:
            source = Decider.of(self.classifier)
            if source.record is not None:
                setter = self._for_order(source.scorer.class_order)
                decider = setter.set_on_record(source, source.record)
                decider = replace(decider, profile=source.profile, background=source.background)
                return self._keep(replace(decider, basis="fit"))
        scorer = Scorer.snapshot(self._ready_classifier())
        if isinstance(final, Rule) and self.needs_densities:
            scorer = Decider.of(scorer.classifier).scorer.uncalibrated
        return self._solve(scorer, assume_densities)

    def refitted(self, cases: Cases) -> Self:
        """A rule that was solved is solved again, for its classifier fitted to the cases."""
        if self.__sklearn_is_fitted__() and self.decider_.basis == "solve":
            scorer = Scorer.fit(self.classifier, cases)
            return clone(self)._solve(
                scorer, self.needs_densities or self.decider_.assumes_densities
            )
        return super().refitted(cases)

    def fold_fitter(self, cases: Cases, splits: Sequence[Split]) -> Callable[[Codes], Self]:
        seed = seed_of(self.random_state)
        is_solved = self.__sklearn_is_fitted__() and self.decider_.basis == "solve"
        require_probabilities(self.classifier)
        self._check_loss()
        is_shared = self.needs_only_a_record and not is_solved
        if not (is_shared and (shared := shared_folds(self.classifier, cases, splits, seed))):
            return super().fold_fitter(cases, splits)
        ready = {id(train): own for (train, _), own in zip(splits, shared, strict=True)}
        return lambda train: clone(self)._fit(
            Training(self.classifier, cases.take(train), seed, ready=ready[id(train)])
        )

    @property
    def classifier_(self) -> BaseEstimator:
        return self.decider_.scorer.classifier

    @property
    def classes_(self) -> np.ndarray:
        return self.decider_.scorer.classes

    @property
    def loss_(self) -> Loss:
        return self.decider_.loss

    @property
    def priors_(self) -> Floats | None:
        """The class mix that the rule is for; None if neither the user nor the classifier tells."""
        return self.decider_.priors

    @property
    def policy_(self) -> Policy:
        return self.decider_.policy

    @property
    def n_features_in_(self) -> int:
        return int(self.classifier_.n_features_in_)

    @property
    def feature_names_in_(self) -> np.ndarray:
        return np.asarray(self.classifier_.feature_names_in_)

    @property
    def threshold_(self) -> float | Floats:
        """For two classes, the classifier's own log-likelihood ratio of the second to the first at
        which the action changes. Several cuts, as with a reject option, make an ascending array.
        """
        self.require_fitted()
        trained = self.decider_.scorer.priors
        if len(self.classes_) != 2 or trained is None:
            raise AttributeError("threshold_ needs two classes, and the mix they were trained in.")
        with self._stating("threshold_"):
            actions, cuts = self.policy_.shifted(safe_log(trained)).regions()
        if not len(cuts):
            return -math.inf if self.actions_[actions[0]] == self.classes_[1] else math.inf
        cuts = np.array([self.decider_.scorer.raw_ratio(cut) for cut in cuts.tolist()])
        return float(cuts[0]) if len(cuts) == 1 else cuts

    def cutoffs(
        self,
        label: Name | None = None,
        *,
        costs: CostsLike | None = None,
        prices: Mapping[Any, float] | None = None,
    ) -> Cutoffs:
        """For two classes, the probabilities at which the action changes.

        Parameters
        ----------
        label : name, optional
            The class whose probability is meant: by default the one that is flagged or scored, or
            else the second.
        costs : mapping, optional
            Under formulas, the value of each of their columns for one case.
        prices : mapping, optional
            The price of each limited place, as `allocate` found it.

        Returns
        -------
        Cutoffs
            `actions` and the `probabilities` between them, on the scale of `predict_proba`. On a
            `ScoreClassifier`, `scores` has them in the score's own units.

        Examples
        --------
        >>> import bayesrule as br
        >>> model = br.BayesClassifier.from_gaussians([0, 2], 1, classes=["well", "ill"])
        >>> br.MinimumRisk(model, reject=0.2).solve().cutoffs("ill")
        well: P(ill) below 20%
        reject: P(ill) from 20% to 80%
        ill: P(ill) above 80%
        """
        self.require_fitted()
        return Cutoffs.of(self.decider_, label, costs, prices)

    def __str__(self) -> str:
        """A rule on a score shows its cut-offs."""
        if not self.__sklearn_is_fitted__() or len(self.classes_) != 2 or self.loss_.varies:
            return repr(self)
        is_score = isinstance(self.decider_.scorer.own, ScoreClassifier)
        return f"{self!r}\n{self.cutoffs()}" if is_score else repr(self)

    @property
    def risk_(self) -> float:
        """The loss per case: measured on held-out rows, with an interval, if the rule was fitted
        to rows; and else that under the densities.
        """
        with self._stating("risk_"):
            if self.decider_.record is not None:
                return recorded_evaluation(self).expected_loss
            return error_rates(self).risk

    @row_by_row
    def predict_proba(self, X: TableLike) -> Floats:
        """The posteriors under `priors_`."""
        self.require_fitted()
        return self.decider_.posteriors(X)

    @row_by_row
    def predict_log_proba(self, X: TableLike) -> Floats:
        self.require_fitted()
        return self.decider_.log_posteriors(X)

    @row_by_row
    def unusual(self, X: TableLike) -> np.ndarray:
        """For each row "", or which of its cells lie far outside the training rows.

        A rule that was not fitted to a table, or to too few rows to tell, marks none.

        Examples
        --------
        >>> import bayesrule as br
        >>> ages = [[age] for age in range(20, 80)]
        >>> rule = br.MinimumRisk(br.BayesClassifier()).fit(ages, [0] * 30 + [1] * 30)
        >>> rule.unusual([[85], [-999]]).tolist()
        ['', 'column 0 is -999 (training had 20 to 79)']
        """
        self.require_fitted()
        if (profile := self.decider_.profile) is None:
            return np.full(count_rows(as_rows(X)), "", object)
        X = self.decider_.features(as_rows(X))
        return profile.faults(X, profile.unusual(X))

    @cached_property
    def draws(self) -> np.random.Generator:
        """One stream for all calls, or rows decided one at a time would all get the same draw."""
        return generator_of(self.random_state)

    def for_blocks(self) -> Callable[[int], "Rule"]:
        """The rule for each block of a source, by number, with draws of its own."""
        if not self.decider_.lottery:
            return lambda _: self
        seed = int(self.draws.integers(2**63))

        def with_own_draws(number: int) -> Rule:
            own = copy.copy(self)
            own.draws = np.random.default_rng([seed, number])
            return own

        return with_own_draws

    def require_fitted(self) -> None:
        if "decider_" not in self.__dict__:
            raise NotFittedError(f"This {type(self).__name__} is not fitted. Call fit or solve.")

    def __sklearn_is_fitted__(self) -> bool:
        return "decider_" in self.__dict__

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self.classifier).input_tags
        return tags

    def _fit(self, training: Training) -> Self:
        setter = self._for_order(training.cases.order)
        decider = setter.set_on_rows(training)
        profile, background = training.profile(decider), training.background(decider)
        return self._keep(replace(decider, basis="fit", profile=profile, background=background))

    def _for_order(self, order: Sequence[Name] | None) -> Self:
        """A loss that names no classes follows the order that the labels declared."""
        if self.loss is None or order is None:
            return self
        setter = copy.copy(self)
        setter.loss = Loss.in_order(self.loss, order)
        return setter

    def _ready_classifier(self) -> BaseEstimator:
        """A score that was never calibrated is taken for a probability of the loss's classes."""
        score = self.classifier
        if not isinstance(score, ScoreClassifier) or is_fitted(score):
            return score
        if self.loss is None or not (loss := Loss.of(self.loss)).names_classes:
            raise InputError(
                "To decide a column of probabilities as it stands, give a loss that names the "
                "classes. To calibrate a score, call fit(X, y)."
            )
        return ScoreClassifier.from_probabilities(
            score.columns, sorted_levels(loss.classes.tolist())
        )

    def _check_loss(self) -> None:
        if self.loss is not None and not self.takes_formulas:
            Loss.of(self.loss).require_constant(type(self).__name__)

    def _keep(self, decider: Decider) -> Self:
        self.decider_ = decider
        self.__dict__.pop("draws", None)
        return self

    def _solve(self, scorer: Scorer, is_assumed: bool) -> Self:
        if self.needs_densities:
            require_true_densities(scorer, is_assumed, f"What {type(self).__name__} promises")
        decider = self._for_order(scorer.class_order).set_on_model(scorer)
        return self._keep(replace(decider, basis="solve", assumes_densities=is_assumed))

    @contextlib.contextmanager
    def _stating(self, attribute: str) -> Iterator[None]:
        self.require_fitted()
        try:
            yield
        except InputError as error:
            raise AttributeError(f"There is no {attribute}. {error}") from None
