"""Shapley values of any scores, from mixtures of a row and the rows of a background."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayesrule.data.errors import InputError
from bayesrule.data.levels import Codes
from bayesrule.data.table import Floats
from bayesrule.data.types import Mask
from bayesrule.validation.reasons.attribution import Attribution

WALKS = 64
_MOST_PLAYERS = 1000
_CELLS_AT_ONCE = 2**18
_ROUNDING = 1e-9
_RULED_OUT = -math.log(1e-9)

# A background row, the players that each mixture takes from the case, and its weight for each.
Round = tuple[Floats, Mask, Floats]


def _finite(scores: Floats) -> Floats:
    """A class that is ruled out is one in a billion, and all are level if none is possible."""
    if np.isfinite(scores).all():
        return scores
    best = np.fmax.reduce(scores, axis=1, keepdims=True)
    return np.where(np.isfinite(scores), scores, np.where(np.isfinite(best), best - _RULED_OUT, 0))


@dataclass(frozen=True, eq=False)
class Coalitions:
    """Each player is a column, or the several that `players` gives one number.

    Few players are enumerated. More join in random orders, each also walked backwards, which is
    exact unless three or more interact. Every row gets the same orders, whatever its batch.

    score: rows × classes for a block, up to a constant in each row.
    most_enumerated: the most coalitions to try with each background row, if above the usual.
    """

    score: Callable[[Floats], Floats]
    background: Floats
    players: Codes
    count: int
    walks: int = WALKS
    most_enumerated: int = 0

    def __call__(self, block: Floats) -> Attribution:
        if self._centres is None:
            return Attribution(self.baseline, self._played(block, self._rounds()))
        parts = self._singly(block) - self._centres
        found = Attribution(self.baseline, parts)
        if not (is_exact := _agree(found.totals, self._odds(block))).all():
            parts[..., ~is_exact] = self.for_gaps(block[~is_exact])
        return Attribution(self.baseline, parts)

    def for_gaps(self, block: Floats) -> Floats:
        """The parts of rows whose gaps alone keep the scores from being a sum of terms. For one
        gap, one walk from each background row is exact.
        """
        return self._played(block, replace(self, walks=min(self.walks, WALKS))._rounds())

    @cached_property
    def _active(self) -> Codes:
        if len(active := np.unique(self.players[self.players >= 0])) > _MOST_PLAYERS:
            raise InputError(
                f"This model is explained by trying its columns in turn, which takes at most "
                f"{_MOST_PLAYERS:,} of them, not {len(active):,}."
            )
        return active

    @cached_property
    def baseline(self) -> Floats:
        return self._odds(self.background).mean(axis=1)

    @cached_property
    def _centres(self) -> Floats | None:
        """If the scores are a sum of one term for each player, the mean of each term."""
        if len(self.background) < WALKS / 4:  # too few to show it
            return None
        singly = self._singly(self.background)
        sums = self._odds(self.background[:1]) + singly.sum(axis=1)
        is_additive = _agree(sums, self._odds(self.background)).all() and singly.any()
        return singly.mean(axis=2, keepdims=True) if is_additive else None

    def _singly(self, block: Floats) -> Floats:
        """What each player alone adds to the first background row."""
        alone = np.eye(len(self._active) + 1, len(self._active), dtype=np.bool_)
        weights = alone.astype(np.float64)
        weights[-1] = -1
        return self._played(block, iter([(self.background[0], alone, weights)]))

    def _rounds(self) -> Iterator[Round]:
        count, rows = len(self._active), len(self.background)
        repeats = -(-self.walks // rows)
        if 2**count <= max(4 * count * repeats, self.most_enumerated):
            masks, weights = _every_coalition(count)
            yield from ((row, masks, weights / rows) for row in self.background)
            return
        generator, steps = np.random.default_rng(0), np.arange(count + 1)[:, None]
        for row in self.background.repeat(repeats, axis=0):
            ranks = generator.permutation(count)
            forwards, gains = ranks < steps, (ranks == steps - 1) * 1.0 - (ranks == steps)
            weights = np.vstack([gains, -gains[1:-1]])
            weights[[0, count]] -= gains[[count, 0]]  # both walks have the same ends
            yield row, np.vstack([forwards, ~forwards[1:-1]]), weights / (2 * rows * repeats)

    def _played(self, block: Floats, rounds: Iterator[Round]) -> Floats:
        parts = np.zeros((len(self.baseline), self.count, len(block)))
        places, is_playing = np.searchsorted(self._active, self.players), self.players >= 0
        for other, coalitions, weights in rounds if len(self._active) else ():
            masks = (coalitions[:, places] & is_playing).T[..., None]
            step = max(_CELLS_AT_ONCE // masks.size, 1)
            for start in range(0, len(block), step):
                rows = slice(start, start + step)
                mixtures = np.empty((*masks.shape[:2], len(block[rows])))
                mixtures[:] = other[:, None, None]
                np.copyto(mixtures, np.ascontiguousarray(block[rows].T)[:, None], where=masks)
                odds = self._odds(mixtures.reshape(len(other), -1).T)
                parts[:, self._active, rows] += weights.T @ odds.reshape(
                    len(odds), len(weights), -1
                )
        return parts

    def _odds(self, block: Floats) -> Floats:
        """Classes × rows, against the first class, since each row's constant may be anything."""
        scores = _finite(self.score(block)).T
        return np.subtract(scores, scores[0], order="C")


def _agree(first: Floats, second: Floats) -> Mask:
    return np.asarray((np.abs(first - second) <= _ROUNDING * (1 + np.abs(second))).all(axis=0))


def _every_coalition(count: int) -> tuple[Mask, Floats]:
    masks = (np.arange(2**count)[:, None] >> np.arange(count) & 1).astype(np.bool_)
    chances = np.array([1 / (count * math.comb(count - 1, size)) for size in range(count)])
    return masks, np.where(masks, 1, -1) * chances[masks.sum(axis=1, keepdims=True) - masks]
