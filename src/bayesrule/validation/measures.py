"""Error, loss and reject rate on data, each with its interval."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import chdtrc

from bayesrule.data.errors import InputError
from bayesrule.data.names import listed, require_names
from bayesrule.data.table import Floats
from bayesrule.data.types import Name
from bayesrule.decision.priors import Priors, resolve_priors
from bayesrule.validation.amounts import Amounts
from bayesrule.validation.confusion import MOST_CLUSTERS, Confusion
from bayesrule.validation.counts import Counts
from bayesrule.validation.forecasts import Forecasts
from bayesrule.validation.intervals import Estimate, inflation_for
from bayesrule.validation.means import scaled
from bayesrule.validation.predictive import intervals_under
from bayesrule.validation.reach import reaching, shares_reaching

_CHANGED = 0.01  # the significance at which a class mix is taken to differ
_UNSTEADY = (
    "The model of all the rows acts unlike those of the folds, so the intervals are wide. A test "
    "on new cases would narrow them."
)


@dataclass(frozen=True, eq=False, repr=False)
class Measures(Counts):
    """The figures that follow from the counts."""

    def under(self, priors: Priors = None) -> Self:
        """The same rows reweighted to another class mix; checked to have the rows for it.

        Without `priors` that is the model's own, unless the rows show that the mix has changed.
        """
        shares = self.priors if priors is None else resolve_priors(priors, self.classes)
        if not self.rows:
            require_names(self.unseen_classes, self.classes, "class", "The model")
            raise InputError("There are no rows to evaluate.")
        if priors is None and shares is not None and self._shows_another_mix(shares):
            return replace(self, priors=None, overruled=shares)
        if shares is not None and (absent := (shares > 0) & (self.tally.rows == 0)).any():
            raise InputError(
                f"Reweighting to the priors needs rows of class {listed(self.classes[absent])}."
            )
        return replace(self, priors=shares, overruled=self.overruled if priors is None else None)

    @property
    def other_mix(self) -> Self | None:
        """A test set's figures as observed if these are reweighted, and the other way about."""
        if self.assignment is not None:  # the places were shared out for this mix
            return None
        if self.priors is not None and self.folds is None:
            return replace(self, priors=None)
        is_possible = self.overruled is not None and self.tally.rows[self.overruled > 0].all()
        return replace(self, priors=self.overruled, overruled=None) if is_possible else None

    @property
    def remarks(self) -> list[str]:
        changed = "The mix of classes is neither that of the priors nor that of training."
        sampled = "The AUC, Brier score, log loss and slope are from a random sample of the rows."
        is_sample = self.scored is not None and self.scored.is_sample
        remarks = self.design.remarks + [_UNSTEADY] * self.is_unsteady
        remarks += self.unseen.sentences(self.classes)
        return remarks + [changed] * (self.overruled is not None) + [sampled] * is_sample

    @property
    def unseen_classes(self) -> dict[Name, dict[Name, int]]:
        """For each test class that training lacked, how many of its rows got each action."""
        return self.unseen.by_class()

    @property
    def confusion(self) -> np.ndarray:
        """The rows, or their weight, by true class and action."""
        return self.tally.totals

    @property
    def confusion_ignoring_loss(self) -> np.ndarray | None:
        return None if self.tally_ignoring_loss is None else self.tally_ignoring_loss.totals

    @property
    def rows(self) -> int:
        return int(self.tally.rows.sum())

    @property
    def groups(self) -> int | None:
        """How many groups the intervals count, if the rows have groups and they are not many."""
        is_counted = self.design.together == "groups" and self.tally.clusters < MOST_CLUSTERS / 8
        return self.tally.clusters if is_counted and not self.design.time else None

    @property
    def folds(self) -> int | None:
        return self.design.folds

    @property
    def class_mix(self) -> Floats:
        """The priors, or else the classes' shares of the rows."""
        return self.tally.sizes / self.tally.sizes.sum() if self.priors is None else self.priors

    @property
    def rates(self) -> Floats:
        """The share of each true class that got each action; 0 for a class with no rows."""
        return self.tally.rates

    @cached_property
    def rate_intervals(self) -> Floats:
        """Classes × actions × (low, high)."""
        return shares_reaching(self.tally.rate_intervals(self.inflation), self.rate_drifts)

    @property
    def refitted_rates(self) -> Floats:
        """`rates`, moved by as much as the model of all the rows differs from its folds'."""
        return (self.rates + sum(self.rate_drifts[1:])).clip(0, 1)

    @property
    def error(self) -> Estimate:
        """The share of cases that got another class's action. A rejected case is no error."""
        return self._mean(self.loss.mistakes.astype(float))

    @property
    def reject_rate(self) -> Estimate:
        """The share of cases that got an action which stands for no class."""
        rejected = np.broadcast_to(self.loss.abstentions.astype(float), self.confusion.shape)
        return self._mean(rejected)

    @property
    def expected_loss(self) -> Estimate:
        return self._loss(self.tally, self.amounts, self.loss_drifts)

    @property
    def total_loss(self) -> Estimate:
        """The loss per case times the number of cases, or their weight."""
        return scaled(self.expected_loss, float(self.tally.sizes.sum()))

    @property
    def spending(self) -> Estimate | None:
        """What a case paid for its measurements, if the model buys them."""
        inflation = 1 if self.folds is None else inflation_for(1)
        return None if self.spent is None else self.spent.mean(self.tally, self.priors, inflation)

    @property
    def cost(self) -> Estimate:
        """The loss per case, plus any spending that is in the same unit."""
        if self.spent_and_lost is None:
            return self.expected_loss
        found = self.spent_and_lost.mean(self.tally, self.priors, self.inflation)
        return reaching(found, self._in_mix(self.loss_drifts), -np.inf, np.inf)

    @cached_property
    def forecasts(self) -> Forecasts | None:
        return None if self.scored is None else Forecasts.of(self.scored.weighted(), self.priors)

    @property
    def auc(self) -> Estimate | None:
        """The area under the ROC curve; with more than two classes, their mean against the rest."""
        return None if self.forecasts is None else self.forecasts.auc

    @property
    def brier(self) -> Estimate | None:
        return None if self.forecasts is None else self.forecasts.brier

    @property
    def log_loss(self) -> Estimate | None:
        return None if self.forecasts is None else self.forecasts.log_loss

    @property
    def calibration_slope(self) -> Estimate | None:
        """1 if the log odds are right, and less if they are too sure."""
        return None if self.forecasts is None else self.forecasts.calibration_slope

    @property
    def predictive_values(self) -> Floats:
        """Classes × actions: each class's share of an action's cases; 0 if it has none."""
        return _predictive(self.class_mix, self.rates)

    @cached_property
    def predictive_intervals(self) -> Floats:
        """Classes × actions × (low, high)."""
        if self.priors is not None:
            return intervals_under(self.priors, self.rates, self.rate_intervals)
        limits = self.by_action.rate_intervals(self.inflation).swapaxes(0, 1)
        refitted = _predictive(self.class_mix, self.refitted_rates)
        return shares_reaching(limits, [refitted - self.predictive_values])

    @property
    def action_order(self) -> list[int]:
        """For display: each class's own action in the classes' order, and then the others."""
        return list(dict.fromkeys([*self.loss.verdicts.tolist(), *range(len(self.actions))]))

    @property
    def prices(self) -> dict[Name, float]:
        """For each action with limited places, what the model expects one more to be worth."""
        return {} if self.assignment is None else self.assignment.by_name()[2]

    @property
    def predicted_loss(self) -> float | None:
        """The loss per case that the model's own posteriors foretold."""
        if self.predicted_sums is None:
            return None
        sizes = np.where(self.tally.sizes > 0, self.tally.sizes, 1)
        return float(self.class_mix @ (self.predicted_sums / sizes))

    @property
    def loss_ignoring_costs(self) -> Estimate | None:
        if (tally := self.tally_ignoring_loss) is None:
            return None
        moves = [(drift * self.loss.matrix).sum(axis=1) for drift in self.drifts_ignoring_loss]
        return self._loss(tally, self.amounts_ignoring_loss, moves)

    @property
    def baseline_action(self) -> Name:
        """The best action to take for every case alike, of those that have room for all."""
        return self.actions.item(self._baseline)

    @property
    def baseline_loss(self) -> float:
        return float(self.loss.risk(self.class_mix)[self._baseline])

    @property
    def method(self) -> str:
        return self.design.method

    def _mean(self, values: Floats) -> Estimate:
        found = self.tally.mean(values, self.priors, self.inflation)
        moves = self._in_mix([(drift * values).sum(axis=1) for drift in self.rate_drifts])
        return reaching(found, moves, values.min(), values.max())

    def _in_mix(self, by_class: Sequence[Floats]) -> list[float]:
        return [float(self.class_mix @ figures) for figures in by_class]

    @property
    def is_unsteady(self) -> bool:
        """Whether `refitted_rates` lie outside the intervals that sampling would give `rates`."""
        if len(self.rate_drifts) < 2:
            return False
        low, high = np.moveaxis(self.tally.rate_intervals(self.inflation), -1, 0)
        return bool(((self.refitted_rates < low) | (self.refitted_rates > high)).any())

    def _loss(self, tally: Confusion, amounts: Amounts | None, moves: Sequence[Floats]) -> Estimate:
        if amounts is None:
            found = tally.mean(values := self.loss.matrix, self.priors, self.inflation)
            return reaching(found, self._in_mix(moves), values.min(), values.max())
        found = amounts.mean(tally, self.priors, self.inflation)
        return reaching(found, self._in_mix(moves), -np.inf, np.inf)

    @property
    def _baseline(self) -> int:
        risks = self.loss.risk(self.class_mix)
        if self.assignment is not None:
            places, cases = self.assignment.by_name()[0], self.tally.sizes.sum()
            is_short = np.array([places.get(name, cases) < cases for name in self.actions.tolist()])
            risks = risks if is_short.all() else np.where(is_short, np.inf, risks)
        return int(risks.argmin())

    @cached_property
    def inflation(self) -> float:
        """How much more its figures vary than those from as many new rows."""
        if self.folds is None:
            return 1.0
        regrets = self.loss.regrets
        own, constant = (self.rates * regrets).sum(axis=1), (self.class_mix @ regrets).min()
        if self.amounts is not None:
            own = np.maximum(self.amounts.means - self.loss.matrix.min(axis=1), 0)
        return inflation_for(self.class_mix @ own / constant if constant else 1)

    def _shows_another_mix(self, priors: Floats) -> bool:
        """A test set in the training mix was sampled alike, and says nothing of the priors."""
        if self.training_counts is None:
            return False
        trained, rows = self.training_counts.sum(), self.tally.clusters
        found = self.tally.sizes / self.tally.sizes.sum()

        def differs(mix: Floats, size: float) -> bool:
            distance = np.sum((found - mix) ** 2 / np.maximum((found + mix) / 2, 1e-300))
            return bool(chdtrc(len(mix) - 1, size * distance) < _CHANGED)

        both = rows * trained / (rows + trained)
        return differs(priors, rows) and differs(self.training_counts / trained, both)


def _predictive(mix: Floats, rates: Floats) -> Floats:
    shares = mix[:, None] * rates
    return shares / np.where(shares.any(axis=0), shares.sum(axis=0), 1)
