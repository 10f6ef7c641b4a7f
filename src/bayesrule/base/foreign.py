"""All that we ask of scikit-learn's models and wrappers. Nothing else looks inside them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit
from sklearn import get_config
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from bayesrule.base.estimator import Estimator, Model
from bayesrule.data.cases import Cases
from bayesrule.data.errors import InputError
from bayesrule.data.folds import Split
from bayesrule.data.levels import Codes
from bayesrule.data.table import Floats
from bayesrule.data.types import TableLike
from bayesrule.decision.priors import safe_log

_NEARLY_SATURATED = 1e-3


class Chain(NamedTuple):
    """A model without its wrappers: the steps that change the rows, and the one that answers."""

    transforms: tuple[BaseEstimator, ...]
    final: BaseEstimator

    @classmethod
    def of(cls, model: BaseEstimator) -> "Chain":
        """Through frozen wrappers, pipelines and searches that are fitted."""
        model = unfrozen(model)
        if "best_estimator_" in vars(model):
            return cls.of(model.best_estimator_)
        if "steps" not in vars(model):
            return cls((), model)
        *first, last = (step for _, step in model.steps)
        own = tuple(step for step in first if hasattr(step, "transform"))  # resamplers have none
        rest = cls.of(last)
        return cls(own + rest.transforms, rest.final)


def is_frozen(model: object) -> bool:
    """Whether fitting leaves it as it is, though it once learnt from rows."""
    return unfrozen(model) is not model or (isinstance(model, Estimator) and model.is_frozen())


def unfrozen(model: BaseEstimator) -> BaseEstimator:
    # By name, since importing scikit-learn's wrappers would slow every start.
    while type(model).__name__ == "FrozenEstimator":
        model = model.estimator
    return model


def learner_in(model: BaseEstimator) -> BaseEstimator:
    """The classifier that a rule of ours was given, or any other model itself."""
    return vars(model).get("classifier", model) if isinstance(model, Model) else model


def is_fitted(model: BaseEstimator) -> bool:
    try:
        check_is_fitted(unfrozen(model))
    except NotFittedError:
        return False
    return True


def has_probabilities(classifier: BaseEstimator) -> bool:
    return hasattr(classifier, "predict_proba")


def require_probabilities(classifier: BaseEstimator) -> None:
    if not has_probabilities(classifier):
        raise InputError(
            f"{type(classifier).__name__} gives no probabilities (predict_proba). "
            "Wrap it in scikit-learn's CalibratedClassifierCV."
        )


def told_priors(classifier: BaseEstimator) -> Floats | None:
    """The class mix behind a fitted classifier's posteriors, where it tells."""
    if hasattr(classifier, "class_log_prior_"):
        return np.asarray(np.exp(classifier.class_log_prior_), dtype=np.float64)
    priors = getattr(classifier, "priors_", getattr(classifier, "class_prior_", None))
    return None if priors is None else np.asarray(priors, dtype=np.float64)


def refitted(model: BaseEstimator, cases: Cases) -> BaseEstimator:
    """A fitted clone of any model, which is given as much of the cases as it takes."""
    if isinstance(model, Model):
        return model.refitted(cases)
    arguments: dict[str, np.ndarray] = {}
    if (weights := cases.given_weights) is not None:
        if not (names := _fit_arguments(model, "sample_weight")):
            raise InputError(f"{type(Chain.of(model).final).__name__} takes no sample weights.")
        arguments[names[0]] = weights
    for name, values in (("groups", cases.groups), ("times", cases.times)):
        if values is not None:
            arguments |= dict.fromkeys(_fit_arguments(model, name), values)
    return clone(model).fit(cases.X, cases.labels, **arguments)


def fold_fitter(
    model: BaseEstimator, cases: Cases, splits: Sequence[Split]
) -> Callable[[Codes], BaseEstimator]:
    if isinstance(model, Model):
        return model.fold_fitter(cases, splits)
    return lambda train: refitted(model, cases.take(train))


def _fit_arguments(model: BaseEstimator, name: str) -> list[str]:
    """What a model's `fit` calls the weights, the groups or the times, if it takes them."""
    from sklearn.utils.metadata_routing import get_routing_for_object

    def consumes(part: object, method: str) -> bool:
        return bool(get_routing_for_object(part).consumes(method, [name]))

    if get_config()["enable_metadata_routing"]:  # it says itself if weights were not asked for
        return [name] * (name == "sample_weight" or consumes(model, "fit"))
    if "steps" in vars(model):
        step, last = model.steps[-1]
        return [f"{step}__{inner}" for inner in _fit_arguments(last, name)]
    if has_fit_parameter(model, name):
        return [name]
    if name == "groups" and "cv" in vars(model):  # a search hands these to its splitter alone
        if consumes(model.cv, "split") and type(model).__name__ == "CalibratedClassifierCV":
            raise InputError(
                "CalibratedClassifierCV hands groups to its splitter only after "
                "sklearn.set_config(enable_metadata_routing=True). Call that first."
            )
        return [name] * consumes(model.cv, "split")
    # Searches hand any argument on to their estimator. Ensembles refuse all but weights.
    hands_on = "estimator" in vars(model) and (name == "sample_weight" or "cv" in vars(model))
    return _fit_arguments(model.estimator, name) if hands_on else []


def log_posteriors(classifier: BaseEstimator, X: TableLike) -> Floats:
    """ln P(class | x), rows × classes, with as many digits in the tails as the classifier has."""
    if hasattr(classifier, "decision_function") and len(classifier.classes_) == 2:
        return _unsaturated(classifier, X)
    if not hasattr(classifier, "predict_log_proba"):
        return safe_log(classifier.predict_proba(X))
    with np.errstate(divide="ignore"):
        return np.asarray(classifier.predict_log_proba(X), dtype=np.float64)


def _unsaturated(classifier: BaseEstimator, X: TableLike) -> Floats:
    """Two classes' log posteriors, restored from the decision function where rounding ate them.

    Where that function is the log odds the result is exact; otherwise it keeps the rows in order.
    """
    posteriors = np.asarray(classifier.predict_proba(X))
    logs = safe_log(posteriors)
    if not (posteriors < _NEARLY_SATURATED).any():
        return logs
    scores = np.asarray(classifier.decision_function(X), dtype=np.float64)
    if scores.ndim != 1:
        return logs
    limits, first, second = np.finfo(posteriors.dtype), posteriors[:, 0], posteriors[:, 1]
    agrees = np.abs(expit(-scores) - first) <= 2 * limits.eps
    coarse = (limits.epsneg <= first) & (first < _NEARLY_SATURATED) & agrees
    high, low = first == 0, second < limits.tiny
    top, bottom = -float(np.log(limits.epsneg)), -float(np.log(limits.tiny))
    odds = np.select([high, low], [_past(scores, top), -_past(-scores, bottom)], scores)
    lost = coarse | high | low
    logs[lost] = log_expit(odds[lost, None] * [-1, 1])
    return logs


def _past(scores: Floats, limit: float) -> Floats:
    """Scores from `limit` up as they are, and the others squeezed, in order, to just under it."""
    shortfall = np.maximum(limit - scores, 0)
    return np.maximum(scores, limit) - 1e-3 * shortfall / (1 + shortfall)
