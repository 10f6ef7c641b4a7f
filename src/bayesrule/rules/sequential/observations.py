"""Users' observations as log-likelihood ratios, the second class over the first."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np

from bayesrule.base.classifier import Classifier
from bayesrule.base.scorer import Scorer
from bayesrule.data.errors import InputError
from bayesrule.data.levels import Codes
from bayesrule.data.names import require_names
from bayesrule.data.table import ALL_ROWS, Floats, Table
from bayesrule.data.types import TableLike
from bayesrule.decision.priors import safe_log
from bayesrule.kernels.finite import all_finite

# Without a density, a posterior of 0 means an empty leaf or neighbourhood, which proves nothing.
_UNANIMOUS = math.log(19)


@dataclass(frozen=True)
class Observations:
    """`ratios(rows)` scores some of them, with NaN for one that is missing or impossible."""

    count: int
    ratios: Callable[[Codes | slice], Floats]

    @classmethod
    def of(cls, scorer: Scorer | None, X: TableLike) -> "Observations":
        """X holds rows for a classifier, or without one the log ratios themselves."""
        if scorer is None:
            values = _numbers(X)
        elif (own := scorer.own) is not None:
            cells = own.read_rows(_with_columns(scorer, X)).block(ALL_ROWS, checked=False)
            return cls(len(cells), lambda rows: _ratios(scorer, own, cells[rows]))
        else:
            values = from_posteriors(scorer, scorer.log_posteriors(_with_columns(scorer, X)))
        return cls(len(values), values.__getitem__)


def can_be_sampled(scorer: Scorer | None) -> bool:
    """Whether the model itself can show how its log ratios are distributed."""
    if scorer is None or scorer.density is None:
        return False
    try:
        scorer.density.draw(0, 1, np.random.default_rng(0))
    except InputError:
        return False
    return True


def one_row(scorer: Scorer | None, x: Any) -> TableLike:
    """One observation as a table: a number, a list, a mapping or series by column, or a table."""
    if nw.dependencies.is_into_dataframe(x):
        return x
    if isinstance(x, Mapping) or nw.dependencies.is_pandas_like_series(x):
        named, names = dict(x), scorer.feature_names if scorer else None
        x = list(named.values())
        if names is not None and any(isinstance(name, str) for name in named):
            x = [x[j] for j in require_names(names, named, "column", "The observation")]
    row = np.asarray(x)
    row = np.array(x, dtype=object) if row.dtype.kind == "U" else row
    return row if row.ndim == 2 else row.reshape(1, -1)


def _with_columns(scorer: Scorer, X: Any) -> Any:
    """A flat list is a column of observations if the model has one feature."""
    if nw.dependencies.is_into_dataframe(X) or isinstance(X, Table | nw.LazyFrame):
        return X
    features = scorer.feature_count or 1
    if np.ndim(X) == 1 and (features == 1 or not len(X)):
        return np.array(X, dtype=object if isinstance(X, list) else None).reshape(-1, features)
    return X


def _numbers(X: TableLike) -> Floats:
    try:
        values = np.asarray(X, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError("Without a classifier, each observation must be a number.") from None
    if values.ndim == 0 or values.size != len(values):
        raise InputError("Without a classifier, give one log ratio for each observation.")
    return values.reshape(-1)


def _ratios(scorer: Scorer, classifier: Classifier, block: Floats) -> Floats:
    def write(scores: Floats, offsets: Floats, out: Floats) -> None:
        if scorer.density is not None:  # its scores are free of the priors
            with np.errstate(invalid="ignore"):
                np.subtract(scores[:, 1], scores[:, 0], out=out)
            level = np.flatnonzero(out == 0)
            if scorer.calibration is not None:
                out[:] = scorer.calibrated_likelihoods(scores) @ [-1, 1]
            out[level[scores[level, 0] == 0]] = np.nan  # no cell was of a known level
        elif scorer.calibration is not None:
            out[:] = from_posteriors(scorer, scorer.calibration.apply(scores + offsets))
        else:
            out[:] = from_posteriors(scorer, scores + offsets)

    def scored(rows: Floats) -> Floats:
        return classifier.map_scores(Table(rows, classifier.schema_), write, shape=())

    if all_finite(block):
        return scored(block)
    usable = ~(np.isnan(block).all(axis=1) | np.isinf(block).any(axis=1))
    ratios = np.full(len(block), np.nan)
    ratios[usable] = scored(block[usable])
    return ratios


def from_posteriors(scorer: Scorer, log_posteriors: Floats) -> Floats:
    priors = scorer.priors
    if priors is None or not priors.all():
        raise InputError(
            f"{scorer.name} does not tell the class mix behind its posteriors, so "
            "they cannot be made likelihood ratios. Work out the log ratios and give those to "
            "the test, without the classifier."
        )
    scores = log_posteriors - safe_log(priors)
    with np.errstate(invalid="ignore"):
        ratios = scores[:, 1] - scores[:, 0]
    if scorer.density is not None:
        return ratios
    return np.nan_to_num(ratios, nan=np.nan, posinf=_UNANIMOUS, neginf=-_UNANIMOUS)
