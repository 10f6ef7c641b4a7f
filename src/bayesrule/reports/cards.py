"""The figures at the top of the page: what the rule promised, and whether that held."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from bayesrule.base.decider import Decider
from bayesrule.base.foreign import Chain
from bayesrule.data.names import find_names
from bayesrule.reports.assessment import Assessment
from bayesrule.reports.formats import amount, named, percent
from bayesrule.reports.wording import counts_errors
from bayesrule.rules.least_favourable import worst_risk
from bayesrule.rules.likelihood_ratio import LikelihoodRatio
from bayesrule.rules.minimax import Minimax, worst_loss
from bayesrule.rules.neyman_pearson import NeymanPearson
from bayesrule.rules.sequential.sprt import SPRT
from bayesrule.validation.evaluation import Evaluation
from bayesrule.validation.intervals import Estimate
from bayesrule.validation.means import scaled

_MOST_LIMITS = 3


@dataclass(frozen=True)
class Card:
    title: str
    figure: str
    detail: str


def cards(
    assessment: Assessment, evaluation: Evaluation, watched: int, is_priced: bool
) -> list[Card]:
    """`is_priced` says that the report was given a loss, which a rule on errors lacks."""
    rule = Chain.of(assessment.model).final
    if isinstance(rule, SPRT):
        return _of_test(assessment, rule, evaluation, watched)
    if isinstance(rule, NeymanPearson | LikelihoodRatio):
        return _of_limits(rule, evaluation, watched) + [_loss(evaluation)] * is_priced
    if isinstance(rule, Minimax) and evaluation.tally.rows.all():
        return _of_minimax(rule, evaluation, is_priced)
    always = f"The best single action, always {named(evaluation.baseline_action)},"
    found = [
        _loss(evaluation),
        _saving(
            evaluation,
            evaluation.cost,
            "Against one action for all",
            evaluation.baseline_loss,
            always,
        ),
    ]
    if (spending := evaluation.spending) is not None:
        counted = "not counted" if evaluation.spent_and_lost is None else "counted"
        detail = f"{_likely(spending, amount)} It is {counted} in the other figures."
        found.append(Card("Spent on measuring", f"{amount(spending.value)} a case", detail))
    elif (ignoring := evaluation.loss_ignoring_costs) is not None:
        title = "Against ignoring the loss"
        if counts_errors(evaluation.loss) and ignoring == evaluation.cost:
            found.append(Card(title, "No saving", "Every mistake counts the same here."))
        else:
            rival = "Acting on the most probable class"
            found.append(_saving(evaluation, evaluation.cost, title, ignoring.value, rival))
    return found


def _of_test(
    assessment: Assessment, test: SPRT, evaluation: Evaluation, watched: int
) -> list[Card]:
    steps, undecided = [run.steps for run in assessment.runs], evaluation.reject_rate.value
    detail = f"The longest took {max(steps):,}." + f" {percent(undecided)} ended undecided." * bool(
        undecided
    )
    return [
        *(
            _kept(
                f"Errors on {named(evaluation.classes[k])}",
                _errors(evaluation, k),
                rate,
                "target",
            )
            for k, rate in ((1 - watched, test.alpha), (watched, test.beta))
        ),
        Card("Observations a test", amount(float(np.mean(steps))), detail),
    ]


def _of_limits(
    rule: NeymanPearson | LikelihoodRatio, evaluation: Evaluation, watched: int
) -> list[Card]:
    alpha, classes, sureness = None, evaluation.classes, "."
    if isinstance(rule, NeymanPearson):
        alpha, is_measured = rule.alpha, rule.decider_.basis == "fit"
        sureness = (
            f", with {percent(rule.confidence)} confidence."
            if is_measured
            else ", if the densities are right."
        )
    if isinstance(alpha, Mapping):
        limits = dict(zip(find_names(alpha, classes), alpha.values(), strict=True))
        nearest = sorted(limits, key=lambda k: -_errors(evaluation, k) / limits[k])[:_MOST_LIMITS]
        aside = evaluation.reject_rate
        return [
            *(
                _kept(
                    f"Errors on {named(classes[k])}",
                    _errors(evaluation, k),
                    limits[k],
                    "limit",
                    sureness,
                )
                for k in nearest
            ),
            Card("Set aside", percent(aside.value), _likely(aside, percent)),
        ]
    alarms, misses = _errors(evaluation, 1 - watched), _errors(evaluation, watched)
    found = Estimate(1 - misses, 1 - misses.high, 1 - misses.low)
    title = f"False alarms among {named(classes[1 - watched])}"
    first = Card(title, percent(alarms.value), _likely(alarms, percent))
    if alpha is not None:
        first = _kept(title, alarms, alpha, "limit", sureness)
    second = Card(
        f"{named(classes[watched])} cases found", percent(found.value), _likely(found, percent)
    )
    pair = zip((first, second), evaluation.tally.rows[[1 - watched, watched]], strict=True)
    return [
        card if rows else Card(card.title, "Not tested", "There were no such cases.")
        for card, rows in pair
    ]


def _of_minimax(rule: Minimax, evaluation: Evaluation, is_priced: bool) -> list[Card]:
    ranges = np.asarray(Decider.of(rule).prior_ranges)
    worst = worst_loss(evaluation, ranges)
    shown = percent if counts_errors(evaluation.loss) else amount
    detail = _likely(worst, shown)
    if not is_priced and evaluation.folds is None:  # folds would repeat its own measurement
        promised = float(rule.risk_)
        verdict = "The test shows more." if worst.low > promised else "The test agrees."
        detail = f"The rule itself states {shown(promised)}. {verdict} {detail}"
    constants = [worst_risk(costs, *ranges.T) for costs in evaluation.loss.matrix.T]
    rival = f"At its worst, always {named(evaluation.actions[np.argmin(constants)])}"
    return [
        Card("Loss under the worst mix", shown(worst.value), detail),
        _loss(evaluation),
        _saving(evaluation, worst, "Against one action for all", min(constants), rival),
    ]


def _errors(evaluation: Evaluation, k: int) -> Estimate:
    if not evaluation.tally.rows[k]:
        return Estimate(0, 0, 1)
    return evaluation.under(np.eye(len(evaluation.classes))[k]).error


def _kept(title: str, rate: Estimate, limit: float, kind: str, sureness: str = ".") -> Card:
    verdict = f"within the {kind}" if rate <= limit else f"above the {kind}"
    doubt = " The excess may be chance." * (rate.low <= limit < rate)
    detail = f"The {kind} is {percent(limit)}{sureness} {_likely(rate, percent)}{doubt}"
    return Card(title, f"{percent(rate.value)}, {verdict}", detail)


def _likely(estimate: Estimate, shown: Callable[[float], str]) -> str:
    return f"Likely between {shown(estimate.low)} and {shown(estimate.high)} (95% interval)."


def _is_error(evaluation: Evaluation) -> bool:
    is_plain = evaluation.spent_and_lost is None and evaluation.formulas is None
    return is_plain and counts_errors(evaluation.loss)


def _loss(evaluation: Evaluation) -> Card:
    own = scaled(evaluation.cost, -1 if evaluation.is_gain else 1)
    if _is_error(evaluation):
        return Card("Loss per case", f"{percent(own.value)} wrong", _likely(own, percent))
    title, detail = "Gain per case" if evaluation.is_gain else "Loss per case", _likely(own, amount)
    if evaluation.formulas is not None or (evaluation.loss.matrix < 0).any():
        detail += f" In all, {amount(own.value * evaluation.tally.sizes.sum())} on these cases."
    paid = ", with measuring" * (evaluation.spent_and_lost is not None)
    return Card(title + paid, amount(own.value), detail)


def _saving(evaluation: Evaluation, own: Estimate, title: str, other: float, rival: str) -> Card:
    is_error, gap = _is_error(evaluation), other - own.value
    cost = f"{'gains' if other < 0 else 'costs'} {amount(abs(other))} a case"
    cost = f"is wrong in {percent(other)} of cases" if is_error else cost
    if np.isclose(other, own.value, rtol=1e-9, atol=0):
        return Card(title, "No saving", f"{rival} {cost} too.")
    is_relative = other > 0 and own.value >= 0
    size = percent(abs(gap) / other) if is_relative else amount(abs(gap))
    words = ("more gain", "less gain") if own < 0 else ("less loss", "more loss")
    words = ("fewer errors", "more errors") if is_error else words
    in_units = f": {amount(abs(gap))} {'more' if gap > 0 else 'less'} than the rule"
    doubt = " The gap may be chance." * (own.low <= other <= own.high)
    detail = f"{rival} {cost}{in_units * (is_relative and not is_error)}.{doubt}"
    return Card(title, f"{size} {words[gap < 0]}", detail)
