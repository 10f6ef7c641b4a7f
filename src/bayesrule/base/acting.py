"""Deciding new rows, with the checks for those that are unlike the training rows."""

from dataclasses import dataclass

import numpy as np

from bayesrule.base.decider import Decider
from bayesrule.data.columns import class_codes
from bayesrule.data.costs import Costs, CostsLike
from bayesrule.data.errors import collect_notices
from bayesrule.data.inputs import as_rows, count_rows, take_rows
from bayesrule.data.levels import Codes
from bayesrule.data.table import Floats
from bayesrule.data.types import Mask, TableLike
from bayesrule.decision.overrule import leave_only, worst_outcomes
from bayesrule.decision.varying import CaseLosses

_TIE_BREAK = 1e-9


@dataclass(eq=False)
class Checked:
    """Rows for a decider, and which of them are `unusual` by its profile.

    For our own classifiers the marks are set while `rows` are scored, so read them afterwards.
    """

    decider: Decider
    X: TableLike
    costs: Costs | None
    rows: TableLike
    unusual: Mask

    @classmethod
    def of(cls, decider: Decider, X: TableLike, costs: CostsLike | None = None) -> "Checked":
        X, profile, own = as_rows(X), decider.profile, decider.scorer.own
        read = CaseLosses.of(decider.loss, X, costs).costs if decider.loss.varies else None
        if profile is None:
            return cls(decider, X, read, X, np.zeros(count_rows(X), bool))
        if own is None:
            return cls(decider, X, read, X, profile.unusual(decider.features(X)))
        return cls(decider, X, read, *profile.marking(own.read_rows(X)))

    def actions(self, generator: np.random.Generator | None = None) -> Codes:
        """Without a generator no lots are drawn."""
        if generator is None:
            return self._overruled(self.decider.choose(self.rows, None, self.costs))
        return self._overruled(self.decider.draw(self.rows, generator, self.costs))

    def actions_and_posteriors(
        self, shift: Floats, generator: np.random.Generator
    ) -> tuple[Codes, Floats]:
        found = self.decider.actions_and_posteriors(self.rows, shift, generator, self.costs)
        return self._overruled(found[0]), found[1]

    def action_probabilities(self) -> Floats:
        """Only a rule that draws no lots overrules its posteriors."""
        decider = self.decider
        if decider.lottery:
            return decider.action_probabilities(self.rows, self.costs)
        return np.eye(len(decider.loss.actions))[self.actions()]

    def classes(self) -> np.ndarray:
        """`Decider.predict`, on the safe side for an unusual row. Each class needs an action."""
        decider = self.decider
        found = decider.predict(self.rows, self.costs)
        if len(rows := self._cautious_rows):
            own = class_codes(found[rows], decider.classes)
            found[rows] = decider.scorer.classes[self._safest(rows, own, decider.loss.verdicts)]
        return found

    def risks_to_allocate(self, risks: Floats | None = None) -> Floats:
        """The conditional risks, but for the rows that `actions` would overrule. An unusual row
        has its worst outcomes, and an unknown one has more for every action but "unknown".
        """
        risks = self.decider.risks(self.rows, self.costs) if risks is None else risks.copy()
        if len(rows := self._cautious_rows):
            worst = self._worst(rows)
            is_level = np.ptp(worst, axis=1, keepdims=True) == 0
            risks[rows] = np.where(is_level, risks[rows], worst + _TIE_BREAK * risks[rows])
        if self.decider.detector is not None:
            leave_only(self.decider.unknown_action, risks, self.unknown())
        return risks

    def unknown(self) -> Mask:
        if (detector := self.decider.detector) is None:
            return np.zeros(len(self.unusual), bool)
        return detector.is_unknown(self.decider.features(self.X))

    def _overruled(self, actions: Codes) -> Codes:
        if len(rows := self._cautious_rows):
            among = np.arange(len(self.decider.loss.actions))
            actions[rows] = self._safest(rows, actions[rows], among)
        if self.decider.detector is not None:
            actions[self.unknown()] = self.decider.unknown_action
        return actions

    def _safest(self, rows: Codes, choices: Codes, among: Codes) -> Codes:
        """Of these actions, the one whose worst outcome costs least; on a tie, the model's choice.

        The choices and the answers are places among them.
        """
        worst = self._worst(rows)[:, among]
        is_safest = worst == worst.min(axis=1, keepdims=True)
        stands = is_safest[np.arange(len(rows)), choices]
        if (is_safest[~stands].sum(axis=1) == 1).all():
            return np.where(stands, choices, is_safest.argmax(axis=1))
        with collect_notices():  # these rows have been scored once
            risks = self.decider.risks(take_rows(self.X, rows), self._costs_of(rows))[:, among]
        return np.where(stands, choices, np.where(is_safest, risks, np.inf).argmin(axis=1))

    def _worst(self, rows: Codes) -> Floats:
        worst = worst_outcomes(self.decider.loss, self._costs_of(rows))
        return np.broadcast_to(worst, (len(rows), worst.shape[1]))

    def _costs_of(self, rows: Codes) -> Costs | None:
        return None if self.costs is None else self.costs.take(rows)

    @property
    def _cautious_rows(self) -> Codes:
        return (self.unusual if self.decider.is_cautious else self.unusual[:0]).nonzero()[0]


def unusual_notice(decider: Decider, count: int, rows: int, where: str) -> str:
    """`where` is what names the cells."""
    safest = " Each gets the safest action, or on a tie the model's choice."
    return (
        f"{count:,} of {rows:,} rows {'is' if count == 1 else 'are'} unusual, with a cell far "
        f"outside the training rows; see {where}. Their posteriors cannot be trusted."
        + safest
        * decider.is_cautious
    )
