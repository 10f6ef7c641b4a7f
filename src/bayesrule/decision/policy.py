"""The last step of every prediction: from a block of log scores to posteriors or actions.

A `Writer` takes scores[row, class], known only up to a constant in each row, adds an offset to
each class, and fills `out`.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NoReturn

import numpy as np

from bayesrule.data.errors import InputError, RowError
from bayesrule.data.levels import Codes
from bayesrule.data.table import Floats
from bayesrule.decision.loss import Loss, regrets_of
from bayesrule.kernels.posterior import least_risk, log_softmax, most_probable, softmax
from bayesrule.kernels.tiles import pack_panels

Writer = Callable[[Floats, Floats, np.ndarray], None]
_NEGLIGIBLE = -1e300  # finite, so that a row which only this class can explain is still decided


def _refusing(kernel: Callable[..., int]) -> Callable[..., None]:
    def write(scores: Floats, offsets: Floats, *rest: object) -> None:
        if scores.shape[1] != len(offsets):
            raise InputError(f"There are {scores.shape[1]} scores for {len(offsets)} classes.")
        row = kernel(scores, offsets, *rest)
        if row >= 0:
            raise RowError(
                row, "it is impossible under every class, or too far from all of them to compare."
            )

    return write


write_posteriors: Writer = _refusing(softmax)
write_log_posteriors: Writer = _refusing(log_softmax)
write_most_probable: Writer = _refusing(most_probable)
_write_least_risk = _refusing(least_risk)


@dataclass(frozen=True, eq=False)
class Policy:
    """A solved rule: take the action a with the least Σ_i regrets[i, a] exp(offsets[i]) P(i | x).

    P is the classifier's own posterior. Each class's regrets run from 0 to 1 and their size is in
    its offset, so a tiny posterior with a huge loss neither underflows nor overflows. A tie goes
    to the first action.
    """

    offsets: Floats
    regrets: Floats

    def __post_init__(self) -> None:
        if self.regrets.ndim != 2 or self.offsets.shape != self.regrets.shape[:1]:
            raise InputError("A policy needs an offset and a row of regrets for each class.")

    @classmethod
    def minimising(cls, loss: Floats, log_weights: Floats) -> "Policy":
        """The policy for loss[class, action], with each posterior times exp(log_weights)."""
        regrets = regrets_of(loss)
        sizes = regrets.max(axis=1)
        matters = sizes > 0
        sizes = np.where(matters, sizes, 1.0)
        offsets = log_weights + np.where(matters, np.log(sizes), _NEGLIGIBLE)
        return cls(offsets, regrets / sizes[:, None])

    @classmethod
    def constant(cls, action: int, shape: tuple[int, ...]) -> "Policy":
        """Always the same action, out of classes × actions."""
        regrets = np.ones(shape)
        regrets[:, action] = 0
        return cls(np.zeros(shape[0]), regrets)

    @classmethod
    def cutting(cls, cut: float, below: int, above: int) -> "Policy":
        """Two actions, either side of a cut in the log odds of the second class to the first."""
        if np.isinf(cut):
            return cls.constant(below if cut > 0 else above, (2, 2))
        return cls(np.array([0, -cut]), np.eye(2)[[above, below]])

    def shifted(self, log_weights: Floats) -> "Policy":
        """The policy for scores that lack these terms."""
        return Policy(self.offsets + log_weights, self.regrets)

    def regions(self) -> tuple[list[int], Floats]:
        """For two classes: the actions as the second's log odds rise, and the cuts between them."""
        matters = self.offsets > _NEGLIGIBLE / 2
        first, second = (self.regrets * matters[:, None]).tolist()
        gap = self.offsets[0] - self.offsets[1] if matters.all() else 0.0
        now = min(range(len(first)), key=lambda a: (first[a], second[a]))
        actions, cuts = [now], []
        while rivals := [
            (math.log(first[a] - first[now]) - math.log(second[now] - second[a]), second[a], a)
            for a in range(len(first))
            if second[a] < second[now] and first[a] > first[now]
        ]:
            cut, _, now = min(rivals)
            actions.append(now)
            cuts.append(cut + gap)
        return actions, np.array(cuts)

    def for_classes(self, loss: Loss, shift: Floats) -> tuple["Policy", np.ndarray]:
        """A policy whose actions are all classes, and those classes.

        It is this one without its other actions. Where that would lose a class, or leave nothing
        to choose by, it takes the most probable class after `shift`.
        """
        most_probable = Policy.minimising(1 - np.eye(len(shift)), shift), loss.classes
        if not loss.has_action_for_each_class:
            return most_probable
        own = np.sort(loss.verdicts)
        regrets = self.regrets[:, own]
        if not np.ptp(regrets, axis=1).any():
            return most_probable
        is_whole = len(own) == self.regrets.shape[1]
        policy = self if is_whole else Policy.minimising(regrets, self.offsets)
        return policy, loss.classes[np.argsort(loss.verdicts)]

    def write_actions(self, scores: Floats, offsets: Floats, out: Codes) -> None:
        """A `Writer`, for offsets that include this policy's."""
        if self._is_most_probable:
            write_most_probable(scores, offsets, out)
        else:
            _write_least_risk(scores, offsets, self._panels, self.regrets.shape[1], out)

    def choose(self, log_posteriors: Floats) -> Codes:
        """Each row's action, for log posteriors that are already in hand."""
        out = np.empty(len(log_posteriors), np.intp)
        self.write_actions(log_posteriors, self.offsets, out)
        return out

    @cached_property
    def _is_most_probable(self) -> bool:
        classes, actions = self.regrets.shape
        is_even = np.count_nonzero(self.regrets == 1) == classes * (classes - 1)
        return bool(classes == actions and is_even and not self.regrets.diagonal().any())

    @cached_property
    def _panels(self) -> Floats:
        return pack_panels(self.regrets.T)


@dataclass(frozen=True, eq=False)
class ByCase(Policy):
    """Stands in for the policy of a loss with formulas, under which each case has its own."""

    def shifted(self, log_weights: Floats) -> NoReturn:
        self._refuse()

    def regions(self) -> NoReturn:
        self._refuse()

    def write_actions(self, scores: Floats, offsets: Floats, out: Codes) -> NoReturn:
        self._refuse()

    def _refuse(self) -> NoReturn:
        raise InputError(
            "This needs a constant loss. Under formulas each case has cut-offs of its own."
        )


# A randomised rule: policies, each with the chance that a row is decided by it.
Lottery = tuple[tuple[float, Policy], ...]
