"""What an evaluation counts of its rows, in a form that merges."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bayesrule.data.levels import Codes
from bayesrule.data.names import find_names
from bayesrule.data.passes import merged
from bayesrule.data.table import Floats
from bayesrule.decision.capacity import Assignment
from bayesrule.decision.loss import Loss
from bayesrule.validation.amounts import Amounts
from bayesrule.validation.confusion import Confusion
from bayesrule.validation.design import Design
from bayesrule.validation.outcomes import Outcomes
from bayesrule.validation.reach import drifts
from bayesrule.validation.scored import Scored
from bayesrule.validation.unseen import Unseen


@dataclass(frozen=True, eq=False, repr=False)
class Counts:
    """Counts from which every figure follows. Those of two sets of rows merge.

    `tally` counts the rows by true class and action, and `tally_ignoring_loss` does so for acting
    as if the most probable class were certain. `predicted_sums` totals, for each true class, the
    conditional risk of the actions taken. `overruled` are priors that these rows contradict.

    The `drifts` of a cross-validated model are kept for the rates of each tally, and for each
    class's loss per case.

    Under `formulas`, `loss` has each cell's mean over the rows of its class, and the `amounts` have
    what the actions of each tally really cost.

    `by_action` is `tally` transposed, and `scored` keeps posteriors for the figures that judge
    those. `spent` is what was paid for measurements, and `spent_and_lost` adds the loss to that,
    where the two are in one unit.
    """

    loss: Loss
    priors: Floats | None
    design: Design
    tally: Confusion
    tally_ignoring_loss: Confusion | None
    predicted_sums: Floats | None
    by_action: Confusion
    rate_drifts: Sequence[Floats] = ()
    training_counts: Floats | None = None
    overruled: Floats | None = None
    formulas: Loss | None = None
    amounts: Amounts | None = None
    amounts_ignoring_loss: Amounts | None = None
    loss_drifts: Sequence[Floats] = ()
    drifts_ignoring_loss: Sequence[Floats] = ()
    assignment: Assignment | None = None
    unseen: Unseen = Unseen()  # noqa: RUF009  (it is never changed)
    scored: Scored | None = None
    spent: Amounts | None = None
    spent_and_lost: Amounts | None = None

    @classmethod
    def of(cls, outcomes: Outcomes) -> Self:
        loss, truth, posteriors = outcomes.loss, outcomes.truth, outcomes.posteriors
        losses, shape = outcomes.case_losses, loss.matrix.shape

        def counted(actions: Codes) -> Confusion:
            return Confusion.of(truth, actions, shape, outcomes.weights, outcomes.clusters)

        def priced(actions: Codes) -> Amounts | None:
            if losses is None:
                return None
            return Amounts.of(truth, losses.for_actions(actions), outcomes.sizes, outcomes.clusters)

        def drifts_of(tally: Confusion, taken: Callable[[Outcomes], Codes]) -> list[Floats]:
            def rates(own: Outcomes) -> Floats:
                if own is outcomes:
                    return tally.rates
                return Confusion.of(own.truth, taken(own), shape, own.weights).rates

            found = drifts(outcomes, rates)
            if outcomes.in_sample and outcomes.in_folds:  # an action never taken has no rate
                is_idle = np.bincount(taken(outcomes.in_sample), minlength=shape[1]) == 0
                found[1] = np.where(is_idle, -tally.rates, found[1])
            return found

        ignoring = predicted = None
        if posteriors is not None:
            if outcomes.assignment is None:  # it would not keep the limits
                ignoring = _as_if_certain(outcomes)
            taken = outcomes.actions
            costs = loss.matrix.T[taken] if losses is None else losses.for_actions(taken)
            risks = np.einsum("nk,nk->n", posteriors, costs)
            risks = risks if outcomes.weights is None else risks * outcomes.weights
            predicted = np.bincount(truth, risks, len(loss.classes)).astype(np.float64)
        spent = spent_and_lost = None
        if outcomes.spending is not None:
            paid = outcomes.spending[:, None].repeat(len(loss.classes), axis=1)
            spent = Amounts.of(truth, paid, outcomes.sizes, outcomes.clusters)
            if outcomes.prices_are_losses:
                spent_and_lost = Amounts.of(truth, paid + costs, outcomes.sizes, outcomes.clusters)
        tally, ignored = counted(outcomes.actions), None if ignoring is None else counted(ignoring)
        rate_drifts = drifts_of(tally, lambda own: own.actions)
        return cls(
            loss,
            outcomes.priors,
            outcomes.design,
            tally,
            ignored,
            predicted,
            Confusion.of(outcomes.actions, truth, shape[::-1], outcomes.weights, outcomes.clusters),
            rate_drifts,
            outcomes.training_counts,
            formulas=outcomes.formulas,
            amounts=priced(outcomes.actions),
            amounts_ignoring_loss=None if ignoring is None else priced(ignoring),
            loss_drifts=drifts(outcomes, _class_losses)
            if losses
            else [(drift * loss.matrix).sum(axis=1) for drift in rate_drifts],
            drifts_ignoring_loss=() if ignored is None else drifts_of(ignored, _as_if_certain),
            assignment=outcomes.assignment,
            unseen=outcomes.unseen,
            scored=Scored.of(outcomes),
            spent=spent,
            spent_and_lost=spent_and_lost,
        )

    def merge(self, other: Self) -> Self:
        mine, theirs = self.predicted_sums, other.predicted_sums
        return replace(
            self,
            tally=self.tally.merge(other.tally),
            tally_ignoring_loss=merged(self.tally_ignoring_loss, other.tally_ignoring_loss),
            predicted_sums=None if mine is None or theirs is None else mine + theirs,
            loss=self.loss if self.formulas is None else self._mean_loss_with(other),
            by_action=self.by_action.merge(other.by_action),
            scored=merged(self.scored, other.scored),
            spent=merged(self.spent, other.spent),
            spent_and_lost=merged(self.spent_and_lost, other.spent_and_lost),
            unseen=self.unseen.merge(other.unseen),
            amounts=merged(self.amounts, other.amounts),
            amounts_ignoring_loss=merged(self.amounts_ignoring_loss, other.amounts_ignoring_loss),
        )

    @property
    def classes(self) -> np.ndarray:
        return self.loss.classes

    @property
    def actions(self) -> np.ndarray:
        return self.loss.actions

    def _mean_loss_with(self, other: Self) -> Loss:
        sizes = np.array([self.tally.sizes, other.tally.sizes])
        sizes = np.where(sizes.sum(axis=0) > 0, sizes, sizes.sum(axis=1, keepdims=True))
        share = (sizes[1] / sizes.sum(axis=0))[:, None]
        means = self.loss.matrix + share * (other.loss.matrix - self.loss.matrix)
        return Loss(means, self.classes, self.actions)


def _class_losses(outcomes: Outcomes) -> Floats:
    losses = outcomes.case_losses
    assert losses is not None
    return Amounts.of(
        outcomes.truth, losses.for_actions(outcomes.actions), outcomes.sizes, None
    ).means


def _as_if_certain(outcomes: Outcomes) -> Codes:
    """The action that names each row's likeliest class, or else the one that costs it least."""
    codes = np.asarray(outcomes.posteriors).argmax(axis=1)
    if (losses := outcomes.case_losses) is None:
        return outcomes.loss.verdicts[codes]
    named = np.array(find_names(outcomes.loss.classes, outcomes.loss.actions))[codes]
    return np.where(named >= 0, named, losses.for_classes(codes).argmin(axis=1))
