"""From a held-out record to its evidence: independent draws, or real runs."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import log_softmax

from bayesrule.base.held_out import HeldOut
from bayesrule.base.scorer import Scorer
from bayesrule.data.cases import Cases
from bayesrule.data.errors import InputError
from bayesrule.data.inputs import take_rows
from bayesrule.data.levels import Codes
from bayesrule.data.names import quoted
from bayesrule.data.table import Floats
from bayesrule.decision.priors import safe_log
from bayesrule.rules.order_statistic import autocorrelations, memory_of
from bayesrule.rules.sequential.held_out.draws import Draws
from bayesrule.rules.sequential.held_out.runs import Paths, Runs
from bayesrule.theory.sequential.evidence import FEWEST_RATIOS

_PLAINLY = 0.2  # a lag-one correlation that raises a test's errors by half
_SURE = 4  # standard errors
_MOST_CHECKED = 5000


def ordered_for_runs(cases: Cases) -> Cases:
    """Each case's observations in their order. A class may lie in long stretches of a series, so
    its time is counted within the class, and every stretch is held out in turn.
    """
    if cases.times is None:
        return cases
    order = np.lexsort((cases.times, cases.codes))
    ordered = replace(cases.take(order), positions=order, times=None)
    if cases.groups is not None:
        return ordered
    rows = np.bincount(ordered.codes)
    ranks = np.arange(len(cases)) - np.repeat(np.cumsum(rows) - rows, rows)
    return replace(ordered, times=ranks / rows[ordered.codes], forward=False)


def refuse_unnamed_series(scorer: Scorer, cases: Cases) -> None:
    """Consecutive rows that are alike would count the same evidence twice."""
    if cases.groups is not None or cases.times is not None or cases.repeats.are_natural:
        return
    firsts = cases.distinct[0]
    for k, name in enumerate(cases.classes):
        rows = firsts[cases.codes[firsts] == k][:_MOST_CHECKED]
        ratios = _ratios(scorer, scorer.log_posteriors(take_rows(cases.X, rows)))
        if len(rows) > 2 and (lag := autocorrelations(ratios)[1]) > max(
            _PLAINLY, _SURE / len(rows) ** 0.5
        ):
            raise InputError(
                f"The rows of class {quoted(name)} are not independent: each is like the one "
                f"before (correlation {lag:.2f}), so bounds for independent observations would not "
                "hold. Give groups for each case's observations, or times for a series. If the "
                "rows are merely sorted, shuffle them."
            )


def without_priors(scorer: Scorer, record: HeldOut) -> HeldOut:
    logs = log_softmax(record.log_posteriors + scorer.to_likelihoods, axis=1)
    own, folds = None, None
    if record.in_sample and record.in_folds:
        own, folds = (without_priors(scorer, rows) for rows in (record.in_sample, record.in_folds))
    return replace(record, log_posteriors=logs, in_sample=own, in_folds=folds)


def evidence_in(record: HeldOut) -> "Draws | Runs":
    """For a record `without_priors`."""
    steps = _steps(record)
    members = _members(record, steps)
    if min(map(len, members)) < FEWEST_RATIOS:
        raise InputError(
            f"A model that is learnt needs {FEWEST_RATIOS} rows of each class to show how often it "
            "errs."
        )
    if record.is_series:
        if max(memory_of(steps[rows]) for rows in members) > 1:
            first, second = (Paths.of_series(steps[rows]) for rows in members)
            return Runs((first, second), None)
    elif (groups := record.clusters) is not None and any(
        _are_alike(steps[rows], groups[rows]) for rows in members
    ):
        cap = int(np.quantile(np.unique(groups * 2 + record.codes, return_counts=True)[1], 0.9))
        first, second = (Paths.of_groups(steps[rows], groups[rows], cap) for rows in members)
        return Runs((first, second), cap)
    draws = Draws.of(steps, record.weights, members)
    if record.in_sample is None or record.in_folds is None:
        return draws
    own, folds = _steps(record.in_sample), _steps(record.in_folds)
    seen = _members(record.in_sample, own + folds)
    refit = (
        Draws.of(own, record.in_sample.weights, seen),
        Draws.of(folds, record.in_sample.weights, seen),
    )
    return replace(draws, refit=refit)


def _steps(record: HeldOut) -> Floats:
    """Up is towards the wrong decision."""
    return np.clip(np.diff(record.log_posteriors)[:, 0] * (1 - 2 * record.codes), -1e3, 1e3)


def _members(record: HeldOut, steps: Floats) -> list[Codes]:
    return [np.flatnonzero((record.codes == k) & ~np.isnan(steps)) for k in (0, 1)]


def _ratios(scorer: Scorer, log_posteriors: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        scores = log_posteriors - safe_log(scorer.priors)
        return scores[:, 1] - scores[:, 0]


def _are_alike(steps: Floats, groups: np.ndarray) -> bool:
    """Whether the steps of one group are correlated. A false alarm here costs little."""
    centred, sizes = steps - steps.mean(), np.bincount(groups)
    pairs = np.sum(sizes * (sizes - 1)) / 2
    products = (np.sum(np.bincount(groups, centred) ** 2) - centred @ centred) / 2
    return bool(pairs and products > 2 * centred.var() * math.sqrt(pairs))
