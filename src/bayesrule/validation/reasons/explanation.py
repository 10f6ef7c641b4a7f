"""What `explain` returns."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from bayesrule.data.checks import require_whole
from bayesrule.data.display import Grid, html_table, text_table
from bayesrule.data.levels import Codes, is_missing
from bayesrule.data.table import Floats
from bayesrule.decision.priors import safe_log
from bayesrule.validation.reasons.attribution import Attribution

_NOTHING = 1e-9  # in log odds
_MOST_ROWS_SHOWN, _REASONS_SHOWN = 10, 3


class Reason(str):
    """A column's name, with the case's `value` in it and its `support` in log odds."""

    value: object
    support: float

    def __new__(cls, feature: str, value: object, support: float) -> Self:
        reason = super().__new__(cls, feature)
        reason.value, reason.support = value, support
        return reason

    def __reduce__(self) -> tuple[type, tuple[str, object, float]]:
        return Reason, (self.feature, self.value, self.support)

    @property
    def feature(self) -> str:
        return str(self)

    def __repr__(self) -> str:
        return in_words(self.feature, self.value)


def in_words(feature: str, value: object) -> str:
    if is_missing(value):
        return f"{feature} is missing"
    return f"{feature} = {value:.10g}" if isinstance(value, float) else f"{feature} = {value}"


@dataclass(frozen=True, eq=False)
class Choices:
    """Each row's action and the next best, as places among `actions`.

    savings: [class, row], what the action saves over the next best if that class is true.
    scales: the logarithm of each class's unit of saving.
    """

    actions: np.ndarray
    taken: Codes
    next_best: Codes
    savings: Floats
    scales: Floats


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """`baseline + contributions.sum(axis=1)` is each row's log posteriors.

    Attributes
    ----------
    features : tuple of str
        The columns' names, or x1, x2, ...
    classes : ndarray
    baseline : ndarray
        The log posteriors of an average case.
    contributions : ndarray
        Rows × features × classes.
    decisions, alternatives : ndarray
        Each row's action, and the next best.
    support : ndarray
        Rows × features: how far each column favours the action over the next best, in log odds.
    background : ndarray
        The rows whose values stand in for a column that is left out.
    """

    features: tuple[str, ...]
    classes: np.ndarray
    background: np.ndarray
    _attribution: Attribution
    _cells: np.ndarray
    _choose: Callable[[], Choices]

    def __len__(self) -> int:
        return len(self._cells)

    @property
    def baseline(self) -> Floats:
        return self._attribution.baseline

    @property
    def contributions(self) -> Floats:
        return self._attribution.parts.T

    @property
    def decisions(self) -> np.ndarray:
        return self._choices.actions[self._choices.taken]

    @property
    def alternatives(self) -> np.ndarray:
        return self._choices.actions[self._choices.next_best]

    @cached_property
    def support(self) -> Floats:
        """The odds are of what the action is expected to save against what it may lose."""
        savings, scales = self._choices.savings, self._choices.scales[:, None]
        is_open = (savings > 0).any(axis=0) & (savings < 0).any(axis=0)
        saved, lost = (np.where(is_open, side.clip(min=0), 1) for side in (savings, -savings))
        pooled = self._attribution.pooled
        return (pooled(safe_log(saved) + scales) - pooled(safe_log(lost) + scales)).T

    @property
    def importance(self) -> Floats:
        """Each column's mean effect on the log odds of the two classes that it parts most."""
        return np.asarray(np.ptp(self._attribution.parts, axis=0).mean(axis=1))

    def reasons(self, n: int = 3) -> list[list[Reason]]:
        """For each row, up to `n` columns that favour its action over the next best, in order.

        A reason is the column's name, and also has a `value` and a `support`.
        """
        require_whole(n, "n", 1)
        best = np.argsort(-self.support, axis=1, kind="stable")[:, :n]
        values, sizes = (
            np.take_along_axis(a, best, 1).tolist() for a in (self._cells, self.support)
        )
        return [
            [
                Reason(self.features[j], *rest)
                for j, *rest in zip(*row, strict=True)
                if rest[1] > _NOTHING
            ]
            for row in zip(best.tolist(), values, sizes, strict=True)
        ]

    def __repr__(self) -> str:
        return "\n".join(filter(None, [text_table(self._grid(), are_numbers=False), self._rest]))

    def _repr_html_(self) -> str:
        caption = f"The columns that most favour each action, with their log odds. {self._rest}"
        return html_table(self._grid(), caption, are_numbers=False)

    @cached_property
    def _choices(self) -> Choices:
        return self._choose()

    @property
    def _rest(self) -> str:
        is_cut = len(self) > _MOST_ROWS_SHOWN
        return f"These are the first {_MOST_ROWS_SHOWN} of {len(self):,} rows." * is_cut

    def _grid(self) -> Grid:
        shown = self.reasons(_REASONS_SHOWN)[:_MOST_ROWS_SHOWN]
        words = [", ".join(f"{r!r} ({r.support:+.2f})" for r in row) for row in shown]
        rows = zip(self.decisions, self.alternatives, words, strict=False)
        return [("decision", "next best", "reasons"), *rows]
