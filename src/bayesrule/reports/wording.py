"""A rule and its figures in plain words."""

from collections.abc import Mapping

import numpy as np
from scipy.special import expit

from bayesrule.base.decider import Decider
from bayesrule.base.foreign import Chain
from bayesrule.decision.loss import Loss
from bayesrule.reports.assessment import Assessment
from bayesrule.reports.formats import amount, named, percent
from bayesrule.rules.likelihood_ratio import LikelihoodRatio
from bayesrule.rules.minimax import Minimax
from bayesrule.rules.minimum_risk import MinimumRisk
from bayesrule.rules.neyman_pearson import NeymanPearson
from bayesrule.rules.sequential.classifier import SequentialClassifier
from bayesrule.rules.sequential.sprt import SPRT
from bayesrule.validation.evaluation import Evaluation

_MOST_NAMED = 5


def counts_errors(loss: Loss) -> bool:
    """Whether the loss per case is just the share of errors."""
    return not loss.abstentions.any() and np.array_equal(loss.matrix, loss.mistakes)


def rule_sentences(
    assessment: Assessment, evaluation: Evaluation, watched: int
) -> tuple[str, list[str]]:
    """What the rule does, and for two classes the action at each chance of the watched one."""
    rule, loss = Chain.of(assessment.model).final, evaluation.loss
    choices, best = _choices(loss.actions), "gain most" if evaluation.is_gain else "cost least"
    if isinstance(rule, SPRT):
        return (
            f"Keep observing a case until the evidence clearly favours {named(loss.classes[0])} "
            f"or {named(loss.classes[1])}.",
            [],
        )
    if isinstance(rule, SequentialClassifier):
        aim = (
            "Measure one feature at a time until no more is worth its price, then take the best "
            "action."
        )
        if rule.margins_ is not None:
            rates = rule.error_rate
            share = percent(rates) if isinstance(rates, float) else "a set share"
            aim = (
                "Measure one feature at a time until one class is clear, so that stopping early "
                f"misjudges at most {share} of a class. Then take the best action."
            )
        return aim, _thresholds(Decider.of(rule), watched)
    alpha = rule.alpha if isinstance(rule, NeymanPearson) else None
    if isinstance(alpha, Mapping):
        limits = ", ".join(f"{percent(rate)} of {named(k)}" for k, rate in alpha.items())
        aim = (
            f"Rule each class out for at most a set share of its cases: {limits}. Set a case aside "
            "unless just one class remains."
        )
    elif alpha is not None:
        aim = (
            f"Find as many {named(loss.classes[watched])} cases as possible while flagging at most "
            f"{percent(alpha)} of {named(loss.classes[1 - watched])} cases."
        )
    elif isinstance(rule, LikelihoodRatio):
        aim = (
            f"Decide {named(loss.classes[watched])} where a case's values are over "
            f"{amount(rule.threshold)} times as likely in that class as in "
            f"{named(loss.classes[1 - watched])}."
        )
    elif isinstance(rule, Minimax):
        aim = (
            "Keep the loss as low as possible under the worst mix of classes. "
            "The rule works out each case's chances as if that mix held."
        )
    elif assessment.outcomes.posteriors is None:
        return (
            f"For each case, decide the class that the model predicts{choices}",
            [],
        )
    elif isinstance(rule, MinimumRisk) and rule.tune:
        aim = "Use the threshold that cost least on past cases."
    elif evaluation.assignment is not None:
        aim = f"Share out the limited places so that the cases are expected to {best}{choices}"
    elif counts_errors(loss) and evaluation.formulas is None:
        return f"For each case, decide the class that is most probable{choices}", []
    else:
        aim = f"For each case, take the action that is expected to {best}{choices}"
    steps = _thresholds(Decider.of(assessment.model), watched)
    if evaluation.formulas is not None:
        aim += " The costs vary by case."
        steps = (
            [f"For a case with the mean costs: d{steps[0][1:]} {' '.join(steps[1:])}"]
            if steps
            else []
        )
    return aim, steps


def places(evaluation: Evaluation) -> list[str]:
    """Any limits, which the cut-offs and the pictures depend on."""
    if evaluation.assignment is None:
        return []
    limits, used, prices = evaluation.assignment.by_name()
    return [
        f"{named(action)} used {amount(used[action])} of {amount(limit)} places."
        + f" One more is worth {amount(prices[action])}." * bool(prices[action])
        for action, limit in limits.items()
    ]


def basis(evaluation: Evaluation) -> str:
    """Where the figures come from."""
    cases, design = evaluation.cases, evaluation.design
    if not design.is_verified:
        words = f"Measured on {cases}."
    elif design.folds is None:
        words = f"Measured on {cases} that were held out from training."
    else:
        words = (
            f"Measured on {cases} by {evaluation.method}: each was decided by a copy of the rule "
            "that had never seen it."
        )
    words = " ".join([words, *evaluation.remarks])
    if (other := evaluation.other_mix) is not None:
        mix = "In their own mix of classes" if other.priors is None else "Under the priors"
        kind = "gain" if other.is_gain else "loss"
        words += f" {mix} the {kind} per case is {amount(abs(other.cost))}."
    return words + " The classes are reweighted to the priors." * (evaluation.priors is not None)


def _choices(names: np.ndarray) -> str:
    """The end of a sentence, which lists them if they are few."""
    *others, last = map(named, names)
    return f": {', '.join(others)} or {last}." if 0 < len(others) < _MOST_NAMED else "."


def _thresholds(decider: Decider, watched: int) -> list[str]:
    if decider.basis == "predict" or len(decider.classes) != 2:
        return []
    if decider.lottery:
        return ["Cases at the threshold are decided by lot."]
    actions, cuts = decider.policy.shifted(-decider.shift).regions()
    if not watched:
        actions, cuts = actions[::-1], -cuts[::-1]
    names, marks = (
        [named(decider.loss.actions[a]) for a in actions],
        [*map(percent, expit(cuts).tolist())],
    )
    if not marks:
        return [f"Decide {names[0]} for every case."]
    chance = f"the chance of {named(decider.classes[watched])} is"
    between = zip(names[1:-1], marks, marks[1:], strict=False)
    return [
        f"Decide {names[0]} when {chance} below {marks[0]}.",
        *(f"Decide {name} between {low} and {high}." for name, low, high in between),
        f"Decide {names[-1]} above {marks[-1]}.",
    ]
