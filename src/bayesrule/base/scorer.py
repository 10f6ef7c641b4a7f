"""The one adapter round a fitted classifier, ours or anyone's."""

import copy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from bayesrule.base import foreign
from bayesrule.base.calibration import Calibration
from bayesrule.base.classifier import Classifier
from bayesrule.base.density import Density
from bayesrule.base.foreign import Chain
from bayesrule.data.cases import Cases
from bayesrule.data.errors import InputError
from bayesrule.data.fingerprint import Fingerprint
from bayesrule.data.inputs import as_rows, count_rows
from bayesrule.data.levels import Codes
from bayesrule.data.names import quoted, require_names
from bayesrule.data.table import Floats, Schema
from bayesrule.data.types import ColumnLike, Name, TableLike
from bayesrule.decision.policy import Writer, write_log_posteriors
from bayesrule.decision.priors import prior_shift, resolve_priors, safe_log

CALIBRATED = (
    "The classifier's probabilities were checked on held-out rows and have been calibrated to "
    "match them."
)


@dataclass(frozen=True, eq=False)
class Scorer:
    """Gives a fitted classifier's log posteriors, and says what lies behind them.

    classifier: it may be a pipeline or a search, but is never frozen.
    priors: the class mix that its posteriors assume, or None if that is unknown.
    fingerprint: of the rows that it learnt from, or None if those are unknown.
    transforms: steps that come before it, as when a pipeline ends in a rule.
    calibration: what corrects its posteriors, which then assume `priors`.
    """

    classifier: BaseEstimator
    priors: Floats | None
    fingerprint: Fingerprint | None = None
    transforms: tuple[BaseEstimator, ...] = ()
    calibration: Calibration | None = None

    @classmethod
    def of(cls, classifier: BaseEstimator) -> "Scorer":
        """A view of the caller's own object, for use at once."""
        classifier = foreign.unfrozen(classifier)
        check_is_fitted(classifier)
        transforms, final = Chain.of(classifier)
        fingerprint = None if transforms else vars(final).get("fingerprint_")
        return cls(classifier, foreign.told_priors(final), fingerprint)

    @classmethod
    def snapshot(cls, classifier: BaseEstimator) -> "Scorer":
        """One to keep: refitting or resetting the caller's object does not change it."""
        foreign.require_probabilities(classifier)
        message = "solve() needs a fitted classifier. Fit the %(name)s first, or call fit(X, y)."
        check_is_fitted(own := foreign.unfrozen(classifier), msg=message)
        return cls.of(own.snapshot() if isinstance(own, Classifier) else copy.deepcopy(own))

    @classmethod
    def fit(cls, classifier: BaseEstimator, cases: Cases) -> "Scorer":
        """Of a clone fitted to the cases. A frozen classifier is taken as it is."""
        foreign.require_probabilities(classifier)
        if foreign.is_frozen(classifier):
            return cls.snapshot(classifier).assuming(cases)
        return cls.of(foreign.refitted(classifier, cases)).assuming(cases)

    def assuming(self, cases: Cases) -> "Scorer":
        """If the classifier does not tell its class mix, it is taken to be that of these cases."""
        if self.priors is not None:
            return self
        counts = np.bincount(self.codes_of(cases), cases.weights, len(self.classes))
        return replace(self, priors=counts / counts.sum())

    @cached_property
    def classes(self) -> np.ndarray:
        return np.asarray(self.classifier.classes_)

    @property
    def final(self) -> BaseEstimator:
        """The classifier at the end of any pipelines and searches."""
        return self._chain.final

    @property
    def name(self) -> str:
        return type(self.final).__name__

    @cached_property
    def own(self) -> Classifier | None:
        """Our own classifier, if it reads the user's rows with no step before it."""
        is_plain = isinstance(self.final, Classifier) and not self._chain.transforms
        return self.final if is_plain else None

    @property
    def schema(self) -> Schema | None:
        return None if self.own is None else self.own.schema_

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        names = getattr((*self.transforms, self.classifier)[0], "feature_names_in_", None)
        return None if names is None else tuple(names)

    @property
    def feature_count(self) -> int | None:
        return getattr((*self.transforms, self.classifier)[0], "n_features_in_", None)

    @property
    def density(self) -> Density | None:
        """The class densities of the rows as they reach the final classifier, if it has any."""
        return self.final.class_densities() if isinstance(self.final, Classifier) else None

    def require_density(self) -> Density:
        if (density := self.density) is None:
            raise InputError(
                f"{self.name} has no class densities to work from. Use a BayesClassifier, or work "
                "from data: evaluate(model, X, y), or a rule's fit(X, y)."
            )
        if not (counts := self.final.class_counts_).all():
            name = self.classes[counts.argmin()]
            raise InputError(f"Class {quoted(name)} has no rows yet, and so no density.")
        return density

    @property
    def is_given(self) -> bool:
        """Whether the user gave its densities, so that it has seen no rows."""
        return self.own is not None and self.own.is_given()

    @property
    def stated_priors(self) -> Floats | None:
        """The class mix that the user told the classifier to expect, if any."""
        priors = vars(self.final).get("priors")
        return None if priors is None else resolve_priors(priors, self.classes)

    @property
    def class_order(self) -> tuple[Name, ...] | None:
        """The order that its training labels declared, if that is not the sorted one."""
        return vars(self.final).get("class_order_")

    @property
    def notices(self) -> tuple[str, ...]:
        own = self.final.notices_ if isinstance(self.final, Classifier) else ()
        return own if self.calibration is None else (*own, CALIBRATED)

    @property
    def has_probabilities(self) -> bool:
        return foreign.has_probabilities(self.classifier)

    @cached_property
    def uncalibrated(self) -> "Scorer":
        if self.calibration is None:
            return self
        return replace(self, calibration=None, priors=np.exp(-self.calibration.offsets))

    @property
    def to_likelihoods(self) -> Floats:
        """What to add to its log posteriors to take the class mix out of them."""
        return prior_shift(np.asarray(self.priors), np.ones(len(self.classes)), self.classes)

    def calibrated_likelihoods(self, log_likelihoods: Floats) -> Floats:
        """What the classifier's own log likelihoods become, up to a constant in each row."""
        if self.calibration is None:
            return log_likelihoods
        scores = self.calibration.apply(log_likelihoods - self.calibration.offsets)
        return scores - safe_log(self.priors)

    def raw_ratio(self, ratio: float, first: int = 1, second: int = 0) -> float:
        """The classifier's own log-likelihood ratio of two classes, for a calibrated one."""
        if self.calibration is None:
            return ratio
        log_priors = safe_log(self.priors)
        odds = ratio + log_priors[first] - log_priors[second]
        return self.calibration.ratio_for(odds, first, second)

    def codes_of(self, cases: Cases) -> Codes:
        """Each case's place among the classifier's classes."""
        places = require_names(cases.classes, self.classes, "class", "The model")
        return np.array(places, np.intp)[cases.codes]

    def log_posteriors(self, X: TableLike) -> Floats:
        """ln P(class | x), rows × classes."""
        if isinstance(self.final, Classifier) or self.calibration:
            zeros = np.zeros(len(self.classes))
            return self.map(X, write_log_posteriors, zeros, zeros.shape)
        if not count_rows(X := as_rows(X)):
            return np.empty((0, len(self.classes)))
        return foreign.log_posteriors(self.classifier, _through(self.transforms, X))

    def map(
        self,
        X: TableLike,
        write: Writer,
        shift: Floats,
        shape: tuple[int, ...],
        dtype: DTypeLike = np.float64,
    ) -> np.ndarray:
        """What `write` makes of the log posteriors plus `shift`, with `shape` for each row."""
        if (calibration := self.calibration) is not None:

            def calibrating(scores: Floats, offsets: Floats, out: np.ndarray) -> None:
                write(calibration.apply(scores + offsets), shift, out)

            return self.uncalibrated.map(X, calibrating, np.zeros(len(shift)), shape, dtype)
        if self.own is not None:
            return self.own.map_scores(X, write, shift, shape, dtype)
        if isinstance(self.final, Classifier) and count_rows(X := as_rows(X)):
            rows = _through(self._chain.transforms, X)
            return self.final.map_scores(rows, write, shift, shape, dtype)
        if not count_rows(X := as_rows(X)):
            return np.empty((0, *shape), dtype)
        scores = self.log_posteriors(X)
        out = np.empty((len(scores), *shape), dtype)
        write(scores, shift, out)
        return out

    def predict(self, X: TableLike) -> np.ndarray:
        """The classifier's own choice, which another library may make by a threshold of its own."""
        return np.asarray(self.classifier.predict(_through(self.transforms, X)))

    def precision(self, X: TableLike) -> float:
        """The rounding of its probabilities, which some libraries give in single precision."""
        if isinstance(self.final, Classifier):
            return float(np.finfo(np.float64).eps)
        posteriors = self.classifier.predict_proba(_through(self.transforms, X))
        return float(np.finfo(np.asarray(posteriors).dtype).eps)

    @cached_property
    def _chain(self) -> Chain:
        transforms, final = Chain.of(self.classifier)
        return Chain(self.transforms + transforms, final)


def read_cases(classifier: BaseEstimator, X: TableLike, *columns: ColumnLike | None) -> Cases:
    """Cases for a classifier: a table that is read once if it is ours, and else rows as given."""
    if isinstance(classifier, Classifier):
        return classifier.read_cases(X, *columns)
    return Cases.of(X, *columns)


def _through(transforms: tuple[BaseEstimator, ...], X: TableLike) -> TableLike:
    for step in transforms:
        X = step.transform(X)
    return X
