"""Telling cases like the training cases from those that are none of the above."""

import copy
from dataclasses import replace
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from bayesrule.base.density import Density
from bayesrule.base.estimator import Model
from bayesrule.data.cases import Cases
from bayesrule.data.checks import require_rate
from bayesrule.data.errors import InputError, collect_notices, numbered_as
from bayesrule.data.folds import Split, cross_fit, enough_splits, make_splits, sample_rows
from bayesrule.data.inputs import conform_table, is_dask, learn_table
from bayesrule.data.levels import Codes
from bayesrule.data.seeds import seed_of
from bayesrule.data.table import Floats, Schema, Table
from bayesrule.data.types import ColumnLike, Mask, Seed, TableLike
from bayesrule.densities.nearby.remoteness import Remoteness
from bayesrule.rules.hold_out import hold_out_in_memory, independent_rows
from bayesrule.rules.order_statistic import Limit, memory_of
from bayesrule.rules.training import Training
from bayesrule.streaming.dask_input import dask_source, row_by_row
from bayesrule.streaming.sample import Sampling

_ANSWERS = np.array(["known", "unknown"])
_MOST_STORED = 20_000  # rows; the time to decide grows with them
_AMPLE = 30  # times the fewest held-out rows, which brings the rate within a fifth of alpha
_FEWEST_TO_TRAIN = 10


class NoveltyDetector(Model):
    """Learn from normal cases alone, and call a case "unknown" if it is too unlike them.

    The threshold is an order statistic of held-out scores, as for `NeymanPearson`. So at most
    `alpha` of new normal cases are flagged, whatever their distribution and however poor the
    density.

    Parameters
    ----------
    density : Density or estimator with `score_samples`, optional
        Cases of low density are flagged. It is fitted to the rows that are not held out. By
        default the score is the distance to the nearest training row, for how closely the rows lie
        there; that takes text and gaps, and every row is both stored and held out in its turn.
    alpha : float
        The most false alarms, as a share of normal cases.
    confidence : float
        The chance, over training sets, that the limit holds.
    random_state : int, generator or None
        Seeds the choice of held-out rows.

    Attributes
    ----------
    threshold_ : float
        The score above which a case is unknown; for a density, the score is −ln p(x).
    held_out_scores_ : ndarray
        Those of independent normal cases, in ascending order.

    Examples
    --------
    >>> import numpy as np
    >>> import bayesrule as br
    >>> normal = np.random.default_rng(0).normal(size=(999, 2))
    >>> detector = br.NoveltyDetector(alpha=0.01).fit(normal)
    >>> detector.decide([[0.5, -1], [6, 6]]).tolist()
    ['known', 'unknown']
    >>> detector.p_values([[6, 6]])
    array([0.001])
    """

    schema_: Schema
    model_: Remoteness | BaseEstimator
    held_out_scores_: Floats
    threshold_: float

    def __init__(
        self,
        density: BaseEstimator | None = None,
        alpha: float = 0.01,
        confidence: float = 0.95,
        random_state: Seed = 0,
    ) -> None:
        self.density = density
        self.alpha = alpha
        self.confidence = confidence
        self.random_state = random_state

    def fit(
        self,
        X: TableLike,
        y: ColumnLike | None = None,
        sample_weight: ColumnLike | None = None,
        *,
        groups: ColumnLike | None = None,
        times: ColumnLike | None = None,
    ) -> Self:
        """Learn from normal cases.

        Parameters
        ----------
        X : table
            In memory, or a Dask collection, of which a sample is taken.
        y : column, optional
            The kind of each normal case. One of our densities then learns each kind apart.
        sample_weight, groups, times : column, optional
            As for a rule. The limit then holds for new groups and for later rows.
        """
        limit, seed = self._limit, seed_of(self.random_state)
        if not (self.density is None or hasattr(self.density, "score_samples")):
            raise InputError(f"density must have score_samples, unlike {self.density!r}.")
        if is_dask(X):
            source = dask_source(X, y, sample_weight, groups, times)
            X = Sampling(even=True).of_source(source).cases
        if not isinstance(X, Cases):
            X = Cases.of(learn_table(X), y, sample_weight, groups, times)
        cases = X.with_table(X.table).spread(_MOST_STORED)
        with numbered_as(cases.positions):
            learn = _by_distance if self.density is None else self._by_density
            model, scores = learn(cases.renumbered(), limit, seed)
        if cases.times is not None and len(scores):
            scores = scores[:: memory_of(scores)]
        _require_cases(limit, len(scores), 0)
        self.schema_, self.model_ = cases.table.schema, model
        self.held_out_scores_, self.threshold_ = np.sort(scores), limit.cut(scores)
        return self

    @property
    def n_features_in_(self) -> int:
        return len(self.schema_)

    @row_by_row
    def decide(self, X: TableLike) -> np.ndarray:
        """For each row, "known" or "unknown"."""
        return _ANSWERS.take(self.is_unknown(X))

    @row_by_row
    def p_values(self, X: TableLike) -> Floats:
        """The share of normal cases that are at least as odd as each row, counting the row itself.

        For new normal cases, the chance of a value of p or less is at most p.
        """
        scores, count = self.scores(X), len(self.held_out_scores_) + 1
        return (count - np.searchsorted(self.held_out_scores_, scores)) / count

    @row_by_row
    def scores(self, X: TableLike) -> Floats:
        """How odd each row is, on the scale of `threshold_`."""
        self.require_fitted()
        if not isinstance(self.model_, Remoteness):
            return _scores_of(self.model_, conform_table(X, self.schema_, "NoveltyDetector"))
        with collect_notices():  # an unseen category is not left out here
            table = conform_table(X, self.schema_, "NoveltyDetector")
        return self.model_.scores(table)

    def is_unknown(self, X: TableLike) -> Mask:
        return self.scores(X) > self.threshold_

    def out_of_fold_scores(self, cases: Cases, rows: Codes) -> Floats:
        """For some of the training cases, each by a model like this one that lacks its fold."""
        seed, scores = seed_of(self.random_state), np.full(len(cases), -np.inf)
        alike = replace(Cases.of(cases.table, None, None, cases.units, cases.times), forward=False)
        splits = [
            Split(train[sample_rows(cases.codes[train], _MOST_STORED, seed)], wanted)
            for train, test in make_splits(alike, seed=seed)
            if len(wanted := np.intersect1d(test, rows))
        ]

        def test(model: Remoteness | BaseEstimator, wanted: Codes) -> None:
            scores[wanted] = _scores_of(model, cases.table.take(wanted))

        with collect_notices():  # the fit has given them
            cross_fit(splits, lambda train: self._model_of(cases.take(train)), test)
        return scores[rows]

    def with_limit_of(self, other: "NoveltyDetector") -> Self:
        """This fitted detector, with the other's `alpha` and `confidence`."""
        own = copy.copy(self).set_params(alpha=other.alpha, confidence=other.confidence)
        _require_cases(own._limit, len(own.held_out_scores_), 0)
        own.threshold_ = own._limit.cut(own.held_out_scores_)
        return own

    def require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError("This NoveltyDetector is not fitted yet. Call fit.")

    def __sklearn_is_fitted__(self) -> bool:
        return "threshold_" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = self.density is None
        return tags

    @property
    def _limit(self) -> Limit:
        return Limit(require_rate(self.alpha, "alpha"), require_rate(self.confidence, "confidence"))

    def _model_of(self, cases: Cases) -> Remoteness | BaseEstimator:
        if self.density is None:
            return Remoteness.of(cases.table)
        is_ours = isinstance(self.density, Density)
        return clone(self.density).fit(cases if is_ours else _as_given(cases.table))

    def _by_density(self, cases: Cases, limit: Limit, seed: int) -> tuple[BaseEstimator, Floats]:
        """A density may change its scale with more rows, so it is not refitted to them all."""

        def size_for(_: int, count: int) -> int:
            _require_cases(limit, count, _FEWEST_TO_TRAIN)
            if cases.times is not None:  # only some of these will count as independent
                return max(limit.fewest_rows, count // 2)
            return max(limit.fewest_rows, min(count // 3, _AMPLE * limit.fewest_rows))

        training, one_class = Training(self.density, cases, seed), np.zeros_like(cases.codes)
        split = hold_out_in_memory(training, cases, one_class, [0], size_for)
        with split.naming_rest():
            density = self._model_of(split.rest.cases)
        with split.naming_held():
            return density, _scores_of(density, split.held.table)


def _by_distance(cases: Cases, limit: Limit, seed: int) -> tuple[Remoteness, Floats]:
    """More stored rows bring a new one nearer, so the folds' scores err on the safe side."""
    cases.table.matrix()  # refuses an infinite cell by its own number
    most = max(_MOST_STORED, 2 * limit.fewest_rows)
    if len(cases) > most:
        cases = cases.take(sample_rows(cases.codes, most, seed)).in_mix(cases.counts)
    # A kind with one row would never be held out, though new cases may be as lonely.
    alike = Cases.of(cases.table, None, None, cases.units, cases.times)
    table, splits = cases.table, make_splits(alike, seed=seed)
    if cases.units is None and cases.weights is None and cases.times is None:
        splits = enough_splits(splits, _AMPLE * limit.fewest_rows)
    _require_cases(limit, sum(len(test) for _, test in splits), 0)

    def test(fitted: Remoteness, rows: Codes) -> Floats:
        return fitted.scores(table.take(rows))

    parts = cross_fit(splits, lambda rows: Remoteness.of(table.take(rows)), test)
    rows, scores = np.concatenate([test for _, test in splits]), np.empty(len(cases))
    scores[rows] = np.concatenate(parts)
    rows = independent_rows(rows, cases.weights, cases.units, np.random.default_rng(seed))
    if cases.times is not None:
        rows = rows[np.argsort(cases.times[rows], kind="stable")]
    return Remoteness.of(table), scores[rows]


def _require_cases(limit: Limit, count: int, more: int) -> None:
    if count < limit.fewest_rows + more:
        raise InputError(
            f"{limit} needs {limit.fewest_rows + more:,} independent cases to tell unknown ones "
            f"from, and these samples amount to {count:,}. Add rows, or allow more false alarms."
        )


def _scores_of(density: Remoteness | BaseEstimator, table: Table) -> Floats:
    if isinstance(density, Remoteness):
        return density.scores(table)
    if isinstance(density, Density):
        return -density.score_samples(table)
    return -np.asarray(density.score_samples(_as_given(table))) if len(table) else np.empty(0)


def _as_given(table: Table) -> np.ndarray:
    return table.schema.decode(table.matrix())
