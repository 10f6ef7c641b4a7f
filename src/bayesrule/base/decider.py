"""The immutable value that decides. Rules, trees, analysis, reports and commands all use it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Protocol

import narwhals as nw
import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from bayesrule.base import foreign
from bayesrule.base.classifier import Classifier
from bayesrule.base.held_out import HeldOut
from bayesrule.base.scorer import Scorer
from bayesrule.data.background import Background
from bayesrule.data.columns import class_codes
from bayesrule.data.costs import CostsLike
from bayesrule.data.errors import InputError
from bayesrule.data.fingerprint import Fingerprint
from bayesrule.data.inputs import as_rows
from bayesrule.data.levels import Codes
from bayesrule.data.names import find_names
from bayesrule.data.profile.profile import Profile
from bayesrule.data.table import Floats
from bayesrule.data.types import Mask, TableLike
from bayesrule.decision.loss import Loss, LossLike
from bayesrule.decision.overrule import UNKNOWN
from bayesrule.decision.policy import (
    ByCase,
    Lottery,
    Policy,
    write_log_posteriors,
    write_posteriors,
)
from bayesrule.decision.priors import prior_shift, safe_log
from bayesrule.decision.rule_out import RuleOut
from bayesrule.decision.varying import CaseLosses

Basis = Literal["predict", "solve", "fit"]
NO_ALLOCATION = (
    "Limited places go to the cases with the most at stake, which takes probabilities and a loss, "
    "and would break a limit on errors. Use MinimumRisk."
)


class Detector(Protocol):
    threshold_: float

    def is_unknown(self, X: TableLike) -> Mask: ...


@dataclass(frozen=True, eq=False)
class Decider:
    """A scorer, a loss, and the policy that turns the scorer's log posteriors into actions.

    Under a loss with formulas, the methods take their columns from `costs`, or else from X. They go
    by the posteriors alone; `Checked` adds what the last three fields have to say.

    priors: the class mix that it is set for, if known. `shift` moves the posteriors to that mix.
    lottery: a rule that randomises draws from this in place of `policy`.
    basis: how it was set: by `fit` on rows, by `solve` from the classifier alone, or not at all,
        so that it takes whatever another library's `predict` says.
    expected_priors: the class mix that the user said new cases have, if any.
    is_worst_case: whether `priors` is a mix that is feared, and not one that is expected.
    null: the class whose errors it limits, if any.
    risk: its worst risk, if that was found from the densities.
    record: how the scorer did on rows that it had not seen.
    fingerprint: of rows that helped to set it, other than those that the scorer learnt from.
    is_tuned: whether the policy was chosen on the record.
    prior_ranges: each class's lowest and highest prior, if it guards against the worst of those.
    assumes_densities: whether the user took learnt densities for the truth in setting it.
    background: made-up rows like the training rows, against which a case is explained.
    profile: of the columns that it was fitted to.
    is_cautious: whether a row far outside the profile gets the safest action.
    detector: what tells the rows that get the action "unknown".
    """

    scorer: Scorer
    loss: Loss
    priors: Floats | None
    shift: Floats
    policy: Policy
    lottery: Lottery = ()
    basis: Basis = "solve"
    expected_priors: Floats | None = None
    is_worst_case: bool = False
    null: int | None = None
    risk: float | None = None
    record: HeldOut | None = None
    fingerprint: Fingerprint | None = None
    is_tuned: bool = False
    prior_ranges: Floats | None = None
    assumes_densities: bool = False
    background: Background | None = None
    profile: Profile | None = None
    is_cautious: bool = False
    detector: Detector | None = None

    @classmethod
    def minimising(cls, scorer: Scorer, loss: Loss, priors: Floats | None = None) -> "Decider":
        """The Bayes rule for a loss, under the scorer's own class mix or under `priors`."""
        shift, expected = np.zeros(len(loss.classes)), scorer.stated_priors
        if priors is None and scorer.calibration is not None:
            priors = expected  # calibration moved the posteriors to the training mix
        if priors is not None:
            if scorer.priors is None:
                raise InputError(
                    f"{scorer.name} does not tell the class mix that it was trained on, which new "
                    "priors need. Wrap it in FrozenEstimator and fit that on the same data."
                )
            shift, expected = prior_shift(scorer.priors, priors, loss.classes), priors
        if loss.varies:
            policy: Policy = ByCase(shift, np.zeros(loss.constants.shape))
        else:
            policy = Policy.minimising(loss.matrix, shift)
        mix = scorer.priors if priors is None else priors
        return cls(scorer, loss, mix, shift, policy, expected_priors=expected)

    @classmethod
    def of(cls, model: "BaseEstimator | Decider") -> "Decider":
        """That of any fitted model. One with no loss of its own decides classes, at 1 an error."""
        if isinstance(model, Decider):
            return model
        check_is_fitted(foreign.unfrozen(model))
        transforms, final = foreign.Chain.of(model)
        if isinstance(final, HasDecider):
            decider = final.decider_
            if not transforms:
                return decider
            scorer = replace(decider.scorer, transforms=transforms, fingerprint=None)
            return replace(decider, scorer=scorer, fingerprint=None)
        scorer = Scorer.of(model)
        decider = cls.minimising(scorer, Loss.resolve(None, scorer.classes))
        return decider if isinstance(final, Classifier) else replace(decider, basis="predict")

    @property
    def classes(self) -> np.ndarray:
        return self.loss.classes

    @property
    def policies(self) -> Lottery:
        """Each policy that `decide` may follow, with its chance."""
        return self.lottery or ((1.0, self.policy),)

    def policies_on_likelihoods(self) -> Lottery:
        """`policies`, for log likelihoods in place of the scorer's log posteriors."""
        log_priors = safe_log(self.scorer.priors)
        return tuple((chance, policy.shifted(log_priors)) for chance, policy in self.policies)

    @property
    def expected_shift(self) -> Floats:
        """To the class mix that new rows are expected to have, for judging the posteriors."""
        return np.zeros_like(self.shift) if self.is_worst_case else self.shift

    @property
    def can_allocate(self) -> bool:
        """Whether its loss is what it goes by, and not a limit on errors."""
        return self.null is None and not isinstance(self.policy, RuleOut)

    @property
    def unknown_action(self) -> int:
        return find_names([UNKNOWN], self.loss.actions)[0]

    def choose(
        self, X: TableLike, policy: Policy | None = None, costs: CostsLike | None = None
    ) -> Codes:
        """Each row's place among the actions, with no lots drawn."""
        if self.basis == "predict":
            return class_codes(self.scorer.predict(X), self.classes)
        policy = policy or self.policy
        if isinstance(policy, ByCase):
            return CaseLosses.of(self.loss, X, costs).best(self.posteriors(X))
        return self.scorer.map(self._features(X), policy.write_actions, policy.offsets, (), np.intp)

    def draw(
        self, X: TableLike, generator: np.random.Generator, costs: CostsLike | None = None
    ) -> Codes:
        """As `choose`, with one draw for each row if there is a lottery."""
        if not self.lottery:
            return self.choose(X, costs=costs)
        return self._drawn([self.choose(X, policy) for _, policy in self.lottery], generator)

    def actions_on(self, record: HeldOut, generator: np.random.Generator) -> Codes:
        """What it would have done with the held-out rows."""
        logs = record.log_posteriors
        if self.loss.varies:
            losses = CaseLosses.of(self.loss, logs, record.costs)
            actions = losses.best(softmax(logs + self.shift, axis=1))
        else:
            actions = self._drawn([policy.choose(logs) for _, policy in self.policies], generator)
        if self.detector is not None and record.novelty is not None:
            actions[record.novelty > self.detector.threshold_] = self.unknown_action
        return actions

    def predict(self, X: TableLike, costs: CostsLike | None = None) -> np.ndarray:
        """Each row's class: the best of the actions that name one, or else the most probable."""
        if self.loss.varies and self.loss.has_action_for_each_class:
            order = np.argsort(self.loss.verdicts)
            risks = self.risks(X, costs)[:, self.loss.verdicts[order]]
            return self.scorer.classes[order].take(risks.argmin(axis=1))
        policy, classes = self._for_classes
        return classes.take(self.choose(X, policy))

    def action_probabilities(self, X: TableLike, costs: CostsLike | None = None) -> Floats:
        each = np.eye(len(self.loss.actions))
        return np.sum([c * each[self.choose(X, own, costs)] for c, own in self.policies], axis=0)

    def posteriors(self, X: TableLike) -> Floats:
        return self.scorer.map(self._features(X), write_posteriors, self.shift, self.shift.shape)

    def log_posteriors(self, X: TableLike) -> Floats:
        return self.scorer.map(
            self._features(X), write_log_posteriors, self.shift, self.shift.shape
        )

    def risks(self, X: TableLike, costs: CostsLike | None = None) -> Floats:
        """The conditional risk of each action, rows × actions."""
        if self.loss.varies:
            return CaseLosses.of(self.loss, X, costs).risks(self.posteriors(X))

        def write(scores: Floats, offsets: Floats, out: Floats) -> None:
            posteriors = np.empty(scores.shape)
            write_posteriors(scores, offsets, posteriors)
            out[:] = self.loss.risk(posteriors)

        return self.scorer.map(X, write, self.shift, self.loss.actions.shape)

    def actions_and_posteriors(
        self,
        X: TableLike,
        shift: Floats,
        generator: np.random.Generator,
        costs: CostsLike | None = None,
    ) -> tuple[Codes, Floats]:
        """`draw`, and the posteriors after `shift`, from one scoring of the rows."""
        if self.loss.varies:  # it is never set for the worst case, so `shift` is its own
            losses, posteriors = CaseLosses.of(self.loss, X, costs), self.posteriors(X)
            return losses.best(posteriors), posteriors

        def write(scores: Floats, offsets: Floats, out: Floats) -> None:
            actions, posteriors = np.empty(len(scores), np.intp), np.empty(scores.shape)
            self.policy.write_actions(scores, offsets + self.policy.offsets, actions)
            write_posteriors(scores, offsets + shift, posteriors)
            out[:, 0], out[:, 1:] = actions, posteriors

        both = self.scorer.map(X, write, np.zeros(len(shift)), (1 + len(shift),))
        is_plain = not self.lottery and self.basis != "predict"
        actions = both[:, 0].astype(np.intp) if is_plain else self.draw(X, generator)
        return actions, np.ascontiguousarray(both[:, 1:])

    def features(self, X: TableLike) -> TableLike:
        """The rows as they reach the rule, which may be at the end of a pipeline."""
        X = self._features(X)
        for step in self.scorer.transforms:
            X = step.transform(X)
        return X

    def _features(self, X: TableLike) -> TableLike:
        """Another library's model would refuse a cost column that is not one of its features."""
        if not self.loss.varies or self.scorer.own is not None:
            return X
        frame = nw.from_native(as_rows(X), eager_only=True, pass_through=True)
        if not isinstance(frame, nw.DataFrame) or (names := self.scorer.feature_names) is None:
            return X
        return frame.drop(set(self.loss.columns) - set(names), strict=False).to_native()

    def _drawn(self, choices: list[Codes], generator: np.random.Generator) -> Codes:
        edges, rows = np.cumsum([chance for chance, _ in self.policies])[:-1], len(choices[0])
        return np.array(choices)[np.digitize(generator.random(rows), edges), np.arange(rows)]

    @cached_property
    def _for_classes(self) -> tuple[Policy, np.ndarray]:
        policy, classes = self.policy.for_classes(self.loss, self.shift)
        return policy, classes.astype(self.scorer.classes.dtype)


class HasDecider:
    """A model whose fit ends in a `Decider`."""

    decider_: Decider
    loss: LossLike | None = None

    def tuned_on(self, decider: Decider, record: HeldOut) -> Decider:
        """The decider with its policy chosen on this record, if this model chooses one."""
        return decider
