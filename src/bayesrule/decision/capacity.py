"""Limited places: the assignment of least total risk, and what one more place is worth."""

import contextlib
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np

from bayesrule.data.errors import InputError
from bayesrule.data.levels import Codes
from bayesrule.data.names import listed, quoted, require_names
from bayesrule.data.table import Floats
from bayesrule.data.types import Name
from bayesrule.kernels.assignment import RUN, assign

# The keys are actions. A mapping's key type is invariant, so `Name` would refuse a dict of str.
CapacityLike: TypeAlias = Mapping[Any, int | float | str]
_STAND_INS = 200_000  # rows of equal weight, which keep a share to within five in a million


@dataclass(frozen=True, eq=False)
class Allocation:
    """The actions of least total risk that keep within the limits.

    decisions: each row's action, by name.
    risk: the total of their conditional risks, which is the model's forecast and is not measured.
    places, used: for each limited action, the places that it has and those that were filled.
    prices: for each limited action, how far one more place would lower `risk`.
    """

    decisions: np.ndarray
    risk: float
    places: dict[Name, int]
    used: dict[Name, int]
    prices: dict[Name, float]

    def __str__(self) -> str:
        sentences = place_sentences(self.places, self.used, self.prices)
        return "\n".join([total_sentence(self.risk, len(self.decisions)), *sentences])

    __repr__ = __str__


def total_sentence(risk: float, rows: int) -> str:
    kind, each = "gain" if risk < 0 else "loss", f", {abs(risk) / max(rows, 1):.4g} a case"
    forecast = f"the model forecasts a {kind} of {total_text(abs(risk))} in all{each}"
    return f"{rows:,} cases; {forecast}, which evaluate can check"


def place_sentences(
    places: Mapping[Name, int], used: Mapping[Name, int], prices: Mapping[Name, float]
) -> list[str]:
    return [
        f"{name}: {used[name]:,} of {count:,} places used; one more place is worth "
        + total_text(prices[name])
        for name, count in places.items()
    ]


def total_text(amount: float) -> str:
    return format(amount, ",.0f" if abs(amount) >= 1000 else ".4g")


@dataclass(frozen=True, eq=False)
class Capacity:
    """Checked limits. `limited` are places among the actions, and a float is a share."""

    actions: np.ndarray
    limited: Codes
    limits: tuple[int | float, ...]

    @classmethod
    def of(cls, capacity: CapacityLike, actions: np.ndarray) -> "Capacity":
        if not isinstance(capacity, Mapping):
            raise InputError("Write a capacity as {action: places}, such as {'refer': 200}.")
        limited = require_names(capacity, actions.tolist(), "action", "The rule")
        limits = tuple(_limit(name, limit) for name, limit in capacity.items())
        return cls(actions, np.array(limited, np.intp), limits)

    @property
    def free(self) -> Codes:
        return np.setdiff1d(np.arange(len(self.actions)), self.limited)

    def places(self, rows: int) -> Codes:
        """A share is rounded down, so that it is never exceeded."""
        places = [
            limit if isinstance(limit, int) else math.floor(limit * rows * (1 + 1e-12))
            for limit in self.limits
        ]
        if not len(self.free) and sum(places) < rows:
            raise InputError(
                f"The limits cannot be met: {listed(self.actions)} have {sum(places):,} places in "
                f"all, for {rows:,} cases. Raise a limit, or leave one action without any."
            )
        return np.array(places, np.intp)

    def as_shares(self, cases: float) -> "Capacity":
        """Counts become shares of so many cases."""
        limits = (min(n / cases, 1.0) if isinstance(n, int) else n for n in self.limits)
        return replace(self, limits=tuple(limits))

    def allocate(self, risks: Floats) -> tuple[Codes, "Assignment"]:
        """Each row's place among the actions, for its conditional risks."""
        assignment = Claims.of(self, risks).settle()
        return assignment.actions(risks), assignment

    def allocate_weighted(self, risks: Floats, weights: Floats) -> tuple[Codes, "Assignment"]:
        """For rows that each stand for `weights` cases, and so take up as many places.

        Rows of equal weight stand in for them. A row is never split, so part of a place may be
        left empty.
        """
        if np.allclose(weights, 1):
            return self.allocate(risks)
        total, count = float(weights.sum()), max(_STAND_INS, 4 * len(risks))
        ends = np.rint(np.cumsum(weights) * (count / total)).astype(np.intp)
        times = np.diff(ends, prepend=0)
        places, shares = self.places(round(total)), self.as_shares(total)
        spare = tuple(int(share * count) + 1 if share else 0 for share in shares.limits)
        taken, found = replace(self, limits=spare).allocate(risks.repeat(times, axis=0))
        prices = np.zeros(len(self.actions))
        prices[self.limited] = found.prices
        actions = (risks + prices).argmin(axis=1)
        actions[times > 0] = taken[(ends - (times + 1) // 2)[times > 0]]
        free, least = self.best_free(risks)
        for action, share in zip(
            self.limited, shares.limits if len(self.free) else (), strict=False
        ):
            rows = np.flatnonzero(actions == action)
            rows = rows[np.argsort(risks[rows, action] - least[rows], kind="stable")]
            over = rows[np.cumsum(weights[rows]) > share * total * (1 + 1e-12)]
            actions[over] = free[over]
        used = np.bincount(actions, weights, len(prices))[self.limited]
        used = np.minimum(np.rint(used).astype(np.intp), places)
        return actions, replace(found, places=places, used=used, risk=found.risk * total / count)

    def best_free(self, risks: Floats) -> tuple[Codes, Floats]:
        """Each row's best action that has no limit, and its risk."""
        first, *others = self.free if len(self.free) else [0]
        actions, least = np.full(len(risks), first), risks[:, first]
        for action in others:
            actions[risks[:, action] < least] = action
            least = np.minimum(least, risks[:, action])
        return actions, least


@dataclass(frozen=True, eq=False)
class Claims:
    """The rows that could get a limited place. Those of consecutive blocks merge.

    extras: each limited action's risk less that of the row's best action without a limit.
    total: the number of rows, those with no claim included.
    baseline: the total risk if every row took its best action without a limit.
    """

    capacity: Capacity
    rows: Codes
    extras: Floats
    total: int
    baseline: float

    @classmethod
    def of(cls, capacity: Capacity, risks: Floats) -> "Claims":
        least = capacity.best_free(risks)[1]
        extras = risks.T[capacity.limited] - least
        wanted = (extras < 0).any(axis=0) | (not len(capacity.free))
        rows = np.flatnonzero(wanted)
        return cls(capacity, rows, extras.take(rows, axis=1), len(risks), float(least.sum()))

    def merge(self, other: "Claims") -> "Claims":
        rows = np.append(self.rows, other.rows + self.total)
        extras, total = np.hstack([self.extras, other.extras]), self.total + other.total
        both = Claims(self.capacity, rows, extras, total, self.baseline + other.baseline)
        are_counts = all(isinstance(limit, int) for limit in self.capacity.limits)
        return both._strongest(int(sum(self.capacity.limits))) if are_counts else both

    def settle(self) -> "Assignment":
        capacity, places = self.capacity, self.capacity.places(self.total)
        room = np.minimum(places, self.total)
        claims, has_free = self._strongest(int(room.sum())), len(capacity.free) > 0
        count, width = len(claims.rows), len(places) + has_free
        costs = np.zeros((count, width))
        costs[:, : len(places)] = claims.extras.T
        room = np.append(room, count + 1)[:width]
        chosen, prices = costs.argmin(axis=1), np.zeros(width)
        counts = np.bincount(chosen, minlength=width)
        if (counts > room).any():
            leaves = 1 << (count // RUN).bit_length()
            trees = np.full((len(places) * width, 2 * leaves), np.inf)
            assign(costs, room, chosen, counts, prices, trees)
        placed, limited = chosen < len(places), slice(len(places))
        taken = capacity.limited[chosen[placed]]
        risk = self.baseline + float(np.take_along_axis(costs, chosen[:, None], axis=1).sum())
        rows = claims.rows[placed]
        return Assignment(capacity, rows, taken, places, counts[limited], prices[limited], risk)

    def _strongest(self, places: int) -> "Claims":
        """With so many places in all, a row behind that many others for an action never gets it.
        One more is kept, for the prices. Of rows that tie, the first are kept.
        """
        if len(self.rows) <= places + 1 or not len(self.capacity.free):
            return self
        keep = np.zeros(len(self.rows), bool)
        for extras in self.extras:
            cut = np.partition(extras, places)[places]
            keep |= (ahead := extras < cut)
            keep[np.flatnonzero(extras == cut)[: places + 1 - ahead.sum()]] = True
        kept = np.flatnonzero(keep)
        return replace(self, rows=self.rows[kept], extras=self.extras.take(kept, axis=1))


@dataclass(frozen=True, eq=False)
class Assignment:
    """The ascending `rows` that got a limited action, and those actions. The other arrays follow
    `capacity.limited`, and `risk` is the total over all rows.
    """

    capacity: Capacity
    rows: Codes
    taken: Codes
    places: Codes
    used: Codes
    prices: Floats
    risk: float

    def actions(self, risks: Floats, first_row: int = 0) -> Codes:
        """The actions of a block of rows, given their risks again."""
        actions = self.capacity.best_free(risks)[0]
        own = slice(*np.searchsorted(self.rows, [first_row, first_row + len(risks)]))
        actions[self.rows[own] - first_row] = self.taken[own]
        return actions

    def by_name(self) -> tuple[dict[Name, int], dict[Name, int], dict[Name, float]]:
        """The places, the places used and the prices."""
        names = self.capacity.actions[self.capacity.limited].tolist()
        places, used, prices = (
            dict(zip(names, values.tolist(), strict=True))
            for values in (self.places, self.used, self.prices)
        )
        return places, used, prices

    def sentences(self) -> list[str]:
        return place_sentences(*self.by_name())


def _limit(action: Name, limit: object) -> int | float:
    """A whole number of places, or else a share."""
    value, is_percent = limit, isinstance(limit, str) and limit.strip().endswith("%")
    if isinstance(limit, str):
        with contextlib.suppress(ValueError):
            text = limit.strip().removesuffix("%")
            value = (
                float(text) / 100 if is_percent else int(text) if text.isdigit() else float(text)
            )
    if isinstance(value, Real) and not isinstance(value, bool) and 0 <= float(value) < 2**62:
        if float(value) <= 1 and not isinstance(value, Integral):
            return float(value)
        if float(value).is_integer() and not is_percent:
            return int(float(value))
    raise InputError(
        f"The capacity of {quoted(action)} is {quoted(limit)}. Give a whole number of places, or "
        "a share of the cases such as 0.1 or '10%'."
    )
