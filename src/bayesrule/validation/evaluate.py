"""Evaluating a model on rows in memory, or on rows that arrive in blocks."""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.base import BaseEstimator

from bayesrule.base.decider import Decider
from bayesrule.base.foreign import is_fitted
from bayesrule.base.pricing import Pricing
from bayesrule.data.costs import CostsLike
from bayesrule.data.errors import InputError, numbered_as
from bayesrule.data.folds import Folds
from bayesrule.data.inputs import is_dask
from bayesrule.data.levels import Codes
from bayesrule.data.passes import merged
from bayesrule.data.types import ColumnLike, TableLike
from bayesrule.decision.capacity import CapacityLike
from bayesrule.decision.loss import LossLike
from bayesrule.decision.priors import Priors
from bayesrule.streaming.dask_input import dask_source
from bayesrule.streaming.sources import Block, Source, Subset, for_blocks
from bayesrule.validation.evaluation import Evaluation
from bayesrule.validation.outcomes import Outcomes, read_test_cases, require_case_by_case
from bayesrule.validation.overlap import Overlap, fingerprints_of, unseen
from bayesrule.validation.segments import Segments, separated

_STRIDE = 40_503  # odd, so that the clusters of different blocks seldom share a number


def evaluate(
    model: BaseEstimator,
    X: TableLike,
    y: ColumnLike | None,
    *,
    folds: Folds | None = None,
    loss: LossLike | None = None,
    priors: Priors = None,
    sample_weight: ColumnLike | None = None,
    groups: ColumnLike | None = None,
    times: ColumnLike | None = None,
    costs: CostsLike | None = None,
    capacity: CapacityLike | None = None,
    by: ColumnLike | str | None = None,
) -> Evaluation:
    """Measure how a classifier or a rule does on labelled rows that it has not seen.

    A fitted model is tested on the rows, less any that it was fitted to. An unfitted one, or any
    with `folds` given, is cross-validated, with the copies of a row in one fold.

    Parameters
    ----------
    model : classifier or rule
        Ours or scikit-learn's; it may be a pipeline or a search.
    X, y : table and column
        The rows and their true classes. A fitted model also takes Dask collections.
    folds : int or scikit-learn splitter, optional
        Five folds by default.
    loss : Loss, mapping, frame or array, optional
        Prices the decisions in place of the model's own loss.
    priors : mapping, sequence or "equal", optional
        The class mix to reweight the rows to. By default, any that the model was given.
    sample_weight : column, optional
        How much of the population each row stands for.
    groups : column, optional
        The subject of each row. A group stays in one fold, and intervals count groups.
    times : column, optional
        When each row was recorded. Each period is tested on a model from earlier ones.
    costs : frame or mapping, optional
        The columns that the loss's formulas read, where they are not in X.
    capacity : mapping, optional
        Limited places, as for a rule's `allocate`. They are shared among all the tested rows.
    by : column or str, optional
        Each row's site, month or group of people, or the name of that column of X. The figures are
        repeated for each value, in `segments`.

    Returns
    -------
    Evaluation
        The confusion matrix, the error, the loss, `auc`, `brier`, `log_loss`, `calibration_slope`
        and `predictive_values`, each with a 95% interval.

    Examples
    --------
    >>> import bayesrule as br
    >>> model = br.BayesClassifier.from_gaussians([0, 2], 1)
    >>> br.evaluate(model, [[-1], [0], [0.5], [3]], [0, 0, 1, 1]).error
    0.25 (0.006309 to 0.8059)
    """
    columns = y, sample_weight, groups, times
    if not is_dask(X):
        X, segments = separated(X, by, model if folds is None else None)
        outcomes = Outcomes.of(model, X, *columns, loss=loss, folds=folds, costs=costs)
        return Evaluation.judging(outcomes, priors, capacity, segments)[0]
    if folds is not None or not is_fitted(model):
        raise InputError(
            "Cross-validation needs its rows in memory, and X is a Dask collection. Fit the model "
            "on one part and evaluate it on another, or cross-validate on a sample."
        )
    if not isinstance(by, str | None):
        raise InputError("With a Dask collection, by must name a column of X.")
    source = dask_source(X, *columns, costs=costs, names=Pricing.to_test(model, loss).columns)
    return evaluate_source(model, source, loss, priors, capacity, by)


def evaluate_source(
    model: BaseEstimator,
    source: Source,
    loss: LossLike | None = None,
    priors: Priors = None,
    capacity: CapacityLike | None = None,
    by: str | None = None,
) -> Evaluation:
    """`evaluate` for a fitted model. If training rows turn up, a second pass leaves them out.

    For `capacity` or `by` it holds every row's posteriors, though none of its features.
    """
    require_case_by_case(model)
    source = Pricing.to_test(model, loss).source(source)
    models, fingerprints = for_blocks(model), fingerprints_of(Decider.of(model))

    def test(block: Block) -> _Tested:
        own = models(block.number)
        X, segments = separated(block.X, by, own)
        cases = read_test_cases(own, replace(block, X=X).cases())
        with numbered_as(cases.positions):
            outcomes = Outcomes.as_tested(own, cases.renumbered(), loss)
        if (clusters := outcomes.clusters) is not None:
            keys = block.group_keys
            if keys is not None and len(keys) == len(clusters) and block.times is None:
                clusters = keys[np.unique(clusters, return_index=True)[1]][_ranks(clusters)]
            else:
                clusters = clusters + block.number * _STRIDE
        outcomes = replace(outcomes, clusters=clusters)
        kept = (outcomes,) if capacity or by else ()
        segments = segments and segments.take(cases.positions).take(outcomes.rows)
        return _Tested(Evaluation.of(outcomes), Overlap.of(fingerprints, cases), kept, segments)

    tested = source.map_merge(test)
    if overlapping := tested.overlap.real(fingerprints):

        def new(block: Block) -> Codes:
            block = replace(block, X=separated(block.X, by, model)[0])
            cases = read_test_cases(model, block.cases())
            rows = np.flatnonzero(unseen(overlapping, cases))
            return rows if cases.positions is None else cases.positions[rows]

        tested = Subset(source, new).map_merge(test)
    if tested.outcomes:
        outcomes = Outcomes.joined(tested.outcomes)
        return Evaluation.judging(outcomes, priors, capacity, tested.segments)[0]
    return tested.evaluation.under(priors)


def _ranks(numbers: Codes) -> Codes:
    return np.unique(numbers, return_inverse=True)[1]


@dataclass(frozen=True, eq=False)
class _Tested:
    evaluation: Evaluation
    overlap: Overlap
    outcomes: tuple[Outcomes, ...]
    segments: Segments | None

    def merge(self, other: "_Tested") -> "_Tested":
        return _Tested(
            self.evaluation.merge(other.evaluation),
            self.overlap.merge(other.overlap),
            self.outcomes + other.outcomes,
            merged(self.segments, other.segments),
        )
