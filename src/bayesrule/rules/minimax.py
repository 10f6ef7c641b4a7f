"""The rule whose risk is least under the worst priors."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from sklearn.base import BaseEstimator

from bayesrule.base.classifier import require_two_classes
from bayesrule.base.decider import Decider
from bayesrule.base.held_out import HeldOut
from bayesrule.base.scorer import Scorer
from bayesrule.data.cases import Cases
from bayesrule.data.errors import InputError, notify
from bayesrule.data.inputs import take_rows
from bayesrule.data.names import listed, quoted, require_names
from bayesrule.data.table import Floats
from bayesrule.data.types import Name, Seed
from bayesrule.decision.loss import Loss, LossLike
from bayesrule.rules.base import Rule
from bayesrule.rules.least_favourable import Game, worst_risk
from bayesrule.rules.training import Training
from bayesrule.theory.laws import Law, law_of
from bayesrule.theory.points import Points
from bayesrule.validation.evaluation import Evaluation
from bayesrule.validation.figures import recorded_evaluation
from bayesrule.validation.intervals import Estimate

Ranges = Mapping[Name, tuple[float, float]]


class Minimax(Rule):
    """The rule for an unknown class mix: the Bayes rule for the least favourable priors.

    Parameters
    ----------
    classifier : classifier
        Ours, or any scikit-learn classifier or pipeline with `predict_proba`.
    loss : Loss, mapping, frame or array, optional
        By default each error costs 1.
    reject : float, optional
        The cost of one more action, "reject", whatever the class.
    prior_ranges : mapping, optional
        ``{class: (low, high)}``, for priors that are partly known.
    randomise : bool
        Draw lots between rules where that lowers the worst risk, as on discrete data.
    random_state : int, generator or None
        Seeds the folds, any sample and the lots.

    Attributes
    ----------
    priors_ : ndarray
        The least favourable class mix.
    risk_ : float
        The risk in the worst case; after `fit`, measured on held-out rows, with `low` and `high`.

    Examples
    --------
    >>> import bayesrule as br
    >>> model = br.BayesClassifier.from_gaussians([0, 2], 1)
    >>> round(br.Minimax(model, [[0, 1], [4, 0]]).solve().risk_, 4)
    0.2923
    """

    needs_class_mix = False  # each class's risk is measured on that class's own rows

    def __init__(
        self,
        classifier: BaseEstimator,
        loss: LossLike | None = None,
        reject: float | None = None,
        prior_ranges: Ranges | None = None,
        randomise: bool = False,
        random_state: Seed = 0,
    ) -> None:
        self.classifier = classifier
        self.loss = loss
        self.reject = reject
        self.prior_ranges = prior_ranges
        self.randomise = randomise
        self.random_state = random_state

    @property
    def risk_(self) -> float:
        with self._stating("risk_"):
            decider = self.decider_
            if decider.risk is not None:
                return decider.risk
            return worst_loss(recorded_evaluation(self), np.asarray(decider.prior_ranges))

    @property
    def needs_only_a_record(self) -> bool:
        return True

    def set_on_rows(self, training: Training) -> Decider:
        unset = replace(self._unset(training.scorer), fingerprint=training.rule_fingerprint)
        record = training.record()
        decider = self._on_points(unset, _points(record, training.scorer, training.cases))
        return replace(decider, record=record)

    def set_on_record(self, source: Decider, record: HeldOut) -> Decider:
        unset = replace(self._unset(source.scorer), fingerprint=source.fingerprint, record=record)
        return self.tuned_on(unset, record)

    def set_on_model(self, scorer: Scorer) -> Decider:
        return self._least_worst(self._unset(scorer), law_of(scorer, seed=self.random_state))

    def tuned_on(self, decider: Decider, record: HeldOut) -> Decider:
        return self._on_points(decider, Points.recorded(record, decider.classes))

    def _unset(self, scorer: Scorer) -> Decider:
        """With the loss and the priors' ranges, but not yet the policy for them."""
        require_two_classes(scorer.classes)
        decider = Decider.minimising(scorer, Loss.resolve(self.loss, scorer.classes, self.reject))
        ranges = _ranges(self.prior_ranges, scorer.classes)
        return replace(decider, is_worst_case=True, prior_ranges=ranges)

    def _on_points(self, decider: Decider, points: Points) -> Decider:
        """The risk on the points that chose the rule would flatter it, so it is not kept."""
        found = self._least_worst(decider, points.shifted(decider.scorer.to_likelihoods))
        return replace(found, risk=None, is_tuned=True)

    def _least_worst(self, decider: Decider, law: Law) -> Decider:
        loss, shift = decider.loss.matrix, decider.scorer.to_likelihoods
        best, priors, lottery, risk = Game(law, loss, *np.asarray(decider.prior_ranges).T).solve()
        if not self.randomise:
            lottery, risk = (), best.worst
        return replace(
            decider,
            priors=priors,
            shift=best.log_priors + shift,
            policy=best.policy.shifted(shift),
            lottery=tuple((chance, policy.shifted(shift)) for chance, policy in lottery),
            risk=float(risk + loss.min()),
        )


def worst_loss(evaluation: Evaluation, ranges: Floats) -> Estimate:
    """The loss under the worst class mix within each class's lowest and highest prior."""
    risks = [evaluation.under(alone).expected_loss for alone in np.eye(len(ranges))]
    figures = np.array([(risk.value, risk.low, risk.high) for risk in risks])
    return Estimate(*(worst_risk(column, *ranges.T) for column in figures.T))


def _points(record: HeldOut, scorer: Scorer, cases: Cases) -> Points:
    """A class that is too small to hold out still needs rows in the search, so it lends its own."""
    codes = scorer.codes_of(cases)
    rows = np.flatnonzero(record.counts[codes] == 0)
    if len(rows):
        names = listed(scorer.classes[np.unique(codes[rows])])
        notify(f"Class {names} has too few rows to hold any out, so its risk is not known.")
    scores = np.vstack([record.log_posteriors, scorer.log_posteriors(take_rows(cases.X, rows))])
    weights = np.append(record.weights, cases.sizes[rows])
    return Points.observed(scores, np.append(record.codes, codes[rows]), scorer.classes, weights)


def _ranges(given: Ranges | None, classes: np.ndarray) -> Floats:
    """Each class's lowest and highest prior."""
    ranges = np.tile([0.0, 1.0], (len(classes), 1))
    if given is None:
        return ranges
    if not isinstance(given, Mapping):
        raise InputError("Write prior_ranges as {class: (low, high), ...}.")
    for k, pair in zip(
        require_names(given, classes, "class", "The model"), given.values(), strict=True
    ):
        try:
            low, high = map(float, pair)
        except (TypeError, ValueError):
            low = high = np.nan
        if not 0 <= low <= high <= 1:
            raise InputError(
                f"The range for the prior of class {quoted(classes[k])} is {pair!r}. "
                "Give (low, high), with 0 ≤ low ≤ high ≤ 1."
            )
        ranges[k] = low, high
    least, most = ranges.sum(axis=0)
    if least > 1 + 1e-12 or most < 1 - 1e-12:
        raise InputError(
            f"No priors in these ranges sum to 1: their sum runs from {least:g} to {most:g}."
        )
    return ranges
