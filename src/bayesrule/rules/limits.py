"""Policies that keep limits on errors: from held-out scores, or from the classes' true laws."""

import math
from collections.abc import Mapping

import numpy as np

from bayesrule.base.held_out import HeldOut
from bayesrule.data.errors import InputError
from bayesrule.data.names import quoted
from bayesrule.data.table import Floats
from bayesrule.decision.policy import Lottery, Policy
from bayesrule.decision.rule_out import RuleOut, odds_against
from bayesrule.rules.hold_out import independent_rows
from bayesrule.rules.order_statistic import Limit, memory_of
from bayesrule.theory.laws import Law, NormalPair

ANY_FINITE = 1e300
REMEDY = "Add rows, allow more false alarms, or lower the confidence."
_ROUNDING = 1e-12

Limits = Mapping[int, Limit]


def from_record(
    record: HeldOut,
    limits: Limits,
    classes: np.ndarray,
    to_likelihoods: Floats,
    precision: float,
    generator: np.random.Generator,
    *,
    by_lot: bool,
) -> tuple[Policy, int]:
    """The policy, and the number of scores that set it. `precision` is that of the scores."""
    logs, cuts, used = record.log_posteriors, {}, 0

    def odds(own: Floats) -> Floats:
        return odds_against(own, to_likelihoods) if len(limits) > 1 else own[:, ::-1] - own

    against = odds(logs)
    for k, limit in limits.items():
        units = None if record.is_series else record.clusters
        rows = independent_rows(np.flatnonzero(record.codes == k), record.weights, units, generator)
        scores = against[rows, k]
        stride = memory_of(scores) if record.is_series and len(scores) else 1
        if len(scores := scores[::stride]) < limit.fewest_rows:
            why = f"in this series it takes {stride} rows to make one, so " * (stride > 1)
            raise InputError(
                f"{limit} needs {limit.fewest_rows} independent held-out rows of class "
                f"{quoted(classes[k])}, but {why}there are {len(scores)}. {REMEDY}"
            )
        cut = limit.cut(scores, generator.random() if by_lot else None)
        if record.in_sample and record.in_folds and (own := record.in_sample.codes == k).any():
            fitted, folds = (
                odds(r.log_posteriors[own])[:, k] for r in (record.in_sample, record.in_folds)
            )
            cut = limit.cut_after_refit(cut, scores, fitted, folds, record.in_sample.weights[own])
        # Just above the score, so that rounding cannot flag a row that ties with it.
        size = np.abs(np.append(logs[rows][against[rows, k] == cut], [1, cut]))
        margin = precision ** (2 / 3) * size[np.isfinite(size)].max()
        cuts[k], used = max(cut + margin, -ANY_FINITE), used + len(scores)
    if len(limits) > 1:
        return RuleOut.at(np.array(list(cuts.values())), to_likelihoods), used
    ((null, cut),) = cuts.items()
    return _flagging(cut, null), used


def from_law(
    law: Law, limits: Limits, to_likelihoods: Floats, *, randomise: bool
) -> tuple[Policy, Lottery]:
    if len(limits) > 1:
        cuts = [_quantile(law, k, limit.alpha) for k, limit in limits.items()]
        return RuleOut.at(np.array(cuts), to_likelihoods), ()
    ((null, limit),) = limits.items()
    if isinstance(law, NormalPair):
        return _exact(law, null, limit.alpha, to_likelihoods), ()
    cuts_down, shares = law.cuts(null)
    alarms = shares[null]
    last = int(np.sum(alarms[:-1] <= limit.alpha * (1 + _ROUNDING))) - 1
    policy, bolder = (_flagging(cut, null).shifted(to_likelihoods) for cut in cuts_down[last:][:2])
    chance = (limit.alpha - alarms[last]) / (alarms[last + 1] - alarms[last])
    lottery = ((1 - chance, policy), (chance, bolder))  # the bolder cut spends the rest
    return policy, lottery if randomise and chance > _ROUNDING else ()


def _exact(law: NormalPair, null: int, alpha: float, to_likelihoods: Floats) -> Policy:
    cut = law.against(null)[0].upper_quantile(alpha)
    # Near the top of a bounded ratio, the last digit of the cut can outweigh alpha.
    step = math.ulp(max(abs(cut), *np.abs(to_likelihoods)))
    while True:
        policy = _flagging(cut, null).shifted(to_likelihoods)
        if law.confusion(policy.shifted(-to_likelihoods))[null, 1 - null] <= alpha * (
            1 + _ROUNDING
        ):
            return policy
        cut, step = cut + step, 2 * step


def _quantile(law: Law, k: int, alpha: float) -> float:
    """The least cut that the odds against class k exceed with at most this chance."""
    if isinstance(law, NormalPair):
        return law.against(k)[0].upper_quantile(alpha)
    against = odds_against(law.scores, np.zeros(law.scores.shape[1]))[:, k]
    order = np.argsort(-against)
    above = np.searchsorted(np.cumsum(law.weights[k, order]), alpha * (1 + _ROUNDING), "right")
    cut = float(against[order[min(int(above), len(order) - 1)]])
    return cut + 1e-9 * max(abs(cut), 1) if math.isfinite(cut) else cut


def _flagging(cut: float, null: int) -> Policy:
    """Flags where the log ratio of the other class to the null is above the cut."""
    return Policy.cutting(-cut if null else cut, 0, 1)
