"""Making the held-out record of a classifier, as cheaply as its kind allows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np
from sklearn.base import BaseEstimator, clone

from bayesrule.base.classifier import Classifier
from bayesrule.base.foreign import Chain, is_frozen
from bayesrule.base.held_out import HeldOut
from bayesrule.base.scorer import Scorer
from bayesrule.base.summarised import Summarised
from bayesrule.data.cases import Cases
from bayesrule.data.errors import InputError, collect_notices, numbered_as
from bayesrule.data.folds import (
    FOLDS,
    PERIODS,
    Split,
    also_testing,
    clusters_of,
    cross_fit,
    hashed_order,
    own_rows,
    record_splits,
    sample_rows,
    thinned,
    unlearnt_share,
)
from bayesrule.data.inputs import take_rows
from bayesrule.data.levels import Codes
from bayesrule.data.summary import Summary
from bayesrule.data.table import Floats
from bayesrule.decision.loss import require_few_classes
from bayesrule.validation.overlap import new_rows

MOST_RECORDED = 10_000  # rows: they fix a rate to within a point, and keep a model file small
MOST_IN_SAMPLE = 500
NO_ROWS = np.empty(0, np.intp)
_MOST_SCORES = 400_000
_FEWEST_TO_SHARE = 2000
_UNLEARNT_IN_FIVE_FOLDS = 0.125
_ROWS_A_PARAMETER = 20  # with so many, more rows hardly change a summarised model
_MOST_ROWS_SIDE_BY_SIDE = 50_000  # above this one fit keeps every thread busy


def held_out_record(classifier: BaseEstimator, scorer: Scorer, cases: Cases, seed: int) -> HeldOut:
    """How `scorer`, which is the classifier fitted to the cases, scores rows that are new to it."""
    most = _most_recorded(scorer)
    own = scorer.own.own_held_out() if scorer.own and not is_frozen(classifier) else None
    if own is not None and not cases.scale.are_counts:
        record = _recorded(scorer, cases, *own, FOLDS, most, seed)
        return _with_in_sample(record, scorer, cases, _UNLEARNT_IN_FIVE_FOLDS)
    spread = cases.spread(most)
    with collect_notices(), numbered_as(spread.positions):
        record = _of_spread(classifier, scorer, spread, most, seed)
    return record if spread is cases else _among(record, spread.positions)


def _of_spread(
    classifier: BaseEstimator, scorer: Scorer, cases: Cases, most: int, seed: int
) -> HeldOut:
    if is_frozen(classifier):
        return _of_frozen(scorer, cases, seed)
    if not _is_summarised(classifier):
        return _cross_fitted(classifier, scorer, cases, most, seed)
    rows = thinned(cases, np.arange(len(cases)), max(most, _ample_rows(cases)), seed)
    if len(rows) < len(cases):
        cases = cases.take(rows).in_mix(cases.counts)
    with numbered_as(rows):
        return _among(_cross_fitted(classifier, scorer, cases, most, seed), rows)


def _among(record: HeldOut, origins: Codes | None) -> HeldOut:
    """With its rows numbered as among the cases that they were taken from."""
    return record if origins is None else replace(record, rows=origins[record.rows])


def joined(held: HeldOut, others: HeldOut | None, counts: Floats) -> HeldOut:
    """Rows that the scorer itself had not seen, with the record of the classes that they lack.

    `counts` are the classes' weights among all the rows.
    """
    parts = [
        held.take(sample_rows(held.codes, MOST_RECORDED, 0, -np.arange(len(held), dtype=float)))
    ]
    if others is not None and len(rows := np.flatnonzero(held.counts[others.codes] == 0)):
        parts.append(others.take(rows))
    codes = np.concatenate([part.codes for part in parts])
    weights = np.concatenate([part.weights for part in parts])
    factors = counts[codes] / np.bincount(codes, weights)[codes]
    clusters = None
    if any(part.clusters is not None for part in parts):
        each = [np.arange(len(p)) if p.clusters is None else p.clusters for p in parts]
        clusters = np.concatenate([2 * numbers + i for i, numbers in enumerate(each)])
    own, in_folds = parts[-1].in_sample, parts[-1].in_folds
    if own is not None and in_folds is not None:  # no fold's model stands in for a held class
        logs = np.where(held.counts[own.codes, None], own.log_posteriors, in_folds.log_posteriors)
        in_folds = replace(in_folds, log_posteriors=logs)
    return replace(
        parts[-1],
        in_folds=in_folds,
        log_posteriors=np.concatenate([part.log_posteriors for part in parts]),
        codes=codes,
        weights=weights * factors / factors.min(),
        clusters=clusters,
        costs=None,
        rows=None,
    )


def _of_frozen(scorer: Scorer, cases: Cases, seed: int) -> HeldOut:
    rows = np.flatnonzero(new_rows(scorer, cases))
    rows = rows[thinned(cases, rows, _MOST_SCORES // len(scorer.classes), seed)]
    with numbered_as(rows):
        logs = scorer.log_posteriors(take_rows(cases.X, rows))
    return _recorded(scorer, cases, rows, logs, 0, len(rows), seed)


def _cross_fitted(
    classifier: BaseEstimator, scorer: Scorer, cases: Cases, most: int, seed: int
) -> HeldOut:
    order = hashed_order(cases, seed)
    splits = record_splits(cases, most, seed, order)

    def fit(train: Codes) -> Scorer:
        return Scorer.fit(classifier, cases.take(train))

    def test(fitted: Scorer, rows: Codes) -> Floats:
        return fitted.log_posteriors(take_rows(cases.X, rows))

    merging = _from_summaries(classifier, cases, splits)
    together = fits_side_by_side(classifier, cases) and not merging
    own = [NO_ROWS] * len(splits) if is_steady(classifier) else own_rows(cases, splits, most, order)
    asked, is_own = also_testing(splits, own)
    logs = np.concatenate(cross_fit(asked, merging or fit, test, side_by_side=together))
    rows, unlearnt = (
        np.concatenate([s.test for s in asked]),
        unlearnt_by(classifier, splits, len(cases)),
    )
    record = _recorded(scorer, cases, rows[~is_own], logs[~is_own], FOLDS, most, seed)
    if not is_own.any():
        return _with_in_sample(record, scorer, cases, unlearnt)
    in_sample = _in_sample(scorer, cases, rows[is_own])
    in_folds = replace(in_sample, log_posteriors=logs[is_own])
    return replace(record, unlearnt=unlearnt, in_sample=in_sample, in_folds=in_folds)


def is_steady(classifier: BaseEstimator) -> bool:
    """Whether it is known to act as its folds' models do. A tree, a mixture or a neural network may
    settle on another answer, and trade one class's errors for another's.
    """
    return is_frozen(classifier) or _is_summarised(classifier) or _finds_held_out(classifier)


def is_dear(classifier: BaseEstimator, cases: Cases) -> bool:
    """Whether its record takes a fit for each fold, on so many rows that the few numbers of a rule
    cannot flatter it.
    """
    is_cheap = is_frozen(classifier) or _is_summarised(classifier)
    return not is_cheap and len(cases) >= _FEWEST_TO_SHARE


def shared_folds(
    classifier: BaseEstimator, cases: Cases, splits: Sequence[Split], seed: int
) -> list[tuple[Scorer, HeldOut]] | None:
    """Each split's scorer, with the other splits' tests as its record, which spares the folds
    within folds. None where that saves little, or where later rows would inform earlier ones.
    """
    if _finds_held_out(classifier) or cases.times is not None or not is_dear(classifier, cases):
        return None
    if not _is_partition(splits, len(cases)):
        return None
    logs = np.empty((len(cases), len(cases.classes)))

    def test(scorer: Scorer, rows: Codes) -> Scorer:
        logs[rows] = scorer.log_posteriors(take_rows(cases.X, rows))
        return scorer

    def fit(train: Codes) -> Scorer:
        return Scorer.fit(classifier, cases.take(train))

    def record(scorer: Scorer, train: Codes) -> HeldOut:
        own, most = cases.take(train), _most_recorded(scorer)
        return _recorded(scorer, own, np.arange(len(own)), logs[train], len(splits), most, seed)

    scorers = cross_fit(splits, fit, test, side_by_side=fits_side_by_side(classifier, cases))
    return [(own, record(own, train)) for own, (train, _) in zip(scorers, splits, strict=True)]


def fits_side_by_side(classifier: BaseEstimator, cases: Cases) -> bool:
    """Another library's estimator may have its own threads, or not be safe beside others."""
    return isinstance(classifier, Classifier) and len(cases) <= _MOST_ROWS_SIDE_BY_SIDE


def _most_recorded(scorer: Scorer) -> int:
    require_few_classes(scorer.classes)
    return min(MOST_RECORDED, _MOST_SCORES // len(scorer.classes))


def unlearnt_by(classifier: BaseEstimator, splits: Sequence[Split], rows: int) -> float:
    """A row has only one vote among its own neighbours, so their training loss shows about half of
    the gap. That goes by the name, to hold for scikit-learn's too.
    """
    is_vote = type(Chain.of(classifier).final).__name__.endswith("NeighborsClassifier")
    return unlearnt_share(splits, rows) * (2 if is_vote else 1)


def _with_in_sample(record: HeldOut, scorer: Scorer, cases: Cases, unlearnt: float) -> HeldOut:
    in_sample = _in_sample(scorer, cases, sample_rows(cases.codes, MOST_IN_SAMPLE, 0))
    return replace(record, unlearnt=unlearnt, in_sample=in_sample)


def _in_sample(scorer: Scorer, cases: Cases, rows: Codes) -> HeldOut:
    with numbered_as(rows):
        logs = scorer.log_posteriors(take_rows(cases.X, rows))
    costs = None if cases.costs is None else cases.costs.take(rows)
    return HeldOut(logs, scorer.codes_of(cases)[rows], cases.sizes[rows], None, 0, costs=costs)


def _from_summaries(
    classifier: BaseEstimator, cases: Cases, splits: Sequence[Split]
) -> Callable[[Codes], Scorer] | None:
    """Where each fold trains on all the other folds, their summaries merge into its model."""
    if not (_is_partition(splits, len(cases)) and _is_summarised(classifier)):
        return None
    parts = {int(test[0]): classifier.summary_of(cases.take(test)) for _, test in splits}

    def fit(train: Codes) -> Scorer:
        firsts = np.array(list(parts))
        held = train.take(np.searchsorted(train, firsts), mode="clip") == firsts
        summary = reduce(Summary.merge, (parts[first] for first in firsts[held].tolist()))
        return Scorer.of(clone(classifier).fit_summary(summary))

    return fit


def _is_partition(splits: Sequence[Split], rows: int) -> bool:
    """Whether each row is tested once, by a model of all the other folds."""
    tested = np.sort(np.concatenate([test for _, test in splits]))
    is_whole = all(len(train) + len(test) == rows for train, test in splits)
    return is_whole and np.array_equal(tested, np.arange(rows))


def _finds_held_out(classifier: BaseEstimator) -> bool:
    return isinstance(classifier, Classifier) and classifier.finds_held_out


def _is_summarised(classifier: BaseEstimator) -> bool:
    return isinstance(classifier, Summarised) and classifier.is_summarised()


def _ample_rows(cases: Cases) -> int:
    """For a normal density in each class, with a parameter for each level of text besides."""
    levels = cases.table.schema.levels
    numbers = sum(names is None for names in levels)
    each = numbers * (numbers + 3) // 2 + sum(len(names) for names in levels if names is not None)
    return _ROWS_A_PARAMETER * each * len(cases.classes)


def _recorded(
    scorer: Scorer, cases: Cases, rows: Codes, logs: Floats, folds: int, most: int, seed: int
) -> HeldOut:
    """At most about `most` of the rows, in the order of time, weighted to the cases' class mix."""
    if not len(rows):
        raise InputError("There are too few rows to hold any out.")
    kept = thinned(cases, rows, most, seed)
    kept = kept[np.argsort(rows[kept])]
    if cases.times is not None:
        kept = kept[np.argsort(cases.times[rows[kept]], kind="stable")]
    rows, clusters = rows[kept], clusters_of(cases)
    codes, weights = cases.codes[rows], cases.sizes[rows]
    if len(rows) < len(cases):
        factors = cases.counts[codes] / np.bincount(codes, weights)[codes]
        weights = weights * factors / factors.max()
    is_series = cases.times is not None and clusters is not cases.units
    if is_series:
        clusters = np.arange(len(rows)) * PERIODS // len(rows)
    elif clusters is not None:  # numbered anew, so that nothing of the groups' names is kept
        clusters = np.unique(clusters[rows], return_inverse=True)[1]
    codes, costs = scorer.codes_of(cases)[rows], cases.costs and cases.costs.take(rows)
    return HeldOut(logs[kept], codes, weights, clusters, folds, is_series, costs=costs, rows=rows)
