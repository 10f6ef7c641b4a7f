"""How far an interval must reach, since the folds' models are not the model of all the rows."""

from collections.abc import Callable, Iterable
from typing import Protocol, Self, TypeVar

import numpy as np

from bayesrule.data.table import Floats
from bayesrule.validation.intervals import Estimate


class CrossValidated(Protocol):
    """Held-out results, with those on training rows as in `HeldOut`."""

    @property
    def unlearnt(self) -> float: ...
    @property
    def in_sample(self) -> Self | None: ...
    @property
    def in_folds(self) -> Self | None: ...


Results = TypeVar("Results", bound=CrossValidated)
Figure = TypeVar("Figure", float, Floats)


def drifts(found: Results, figure: Callable[[Results], Figure]) -> list[Figure]:
    """What the model's figure may differ by: from the rows that each fold lacked, and then, if it
    was measured, from having settled on another answer than they did.
    """
    if found.in_sample is None:
        return []
    own = figure(found.in_sample)
    moves = [(own - figure(found)) * found.unlearnt]
    if found.in_folds is not None:
        moves.append(own - figure(found.in_folds))
    return moves


def reaching(estimate: Estimate, moves: Iterable[float], least: float, most: float) -> Estimate:
    """With each move added to the limit on its side, but kept between `least` and `most`."""
    low, high = estimate.low, estimate.high
    for move in moves:
        low, high = low + min(move, 0), high + max(move, 0)
    return Estimate(estimate, max(low, least), min(high, most))


def shares_reaching(limits: Floats, moves: Iterable[Floats]) -> Floats:
    """`reaching`, for a table of shares with (low, high) last."""
    for move in moves:
        limits = limits + np.stack([move.clip(max=0), move.clip(min=0)], axis=-1)
    return limits.clip(0, 1)
