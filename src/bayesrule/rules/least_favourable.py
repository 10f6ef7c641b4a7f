"""The search for a minimax rule: a game between priors and the Bayes rules for them.

Each rule that is tried has one risk for each class. Raising the weight of the classes whose risk
is high finds the rule that levels them. A linear program over the rules tried so far then gives
the worst prior, whose own Bayes rule joins them, until it is no better than they are.
"""

from dataclasses import dataclass

import numpy as np
import scipy
from scipy.special import log_softmax, softmax

from bayesrule.data.table import Floats
from bayesrule.decision.policy import Lottery, Policy
from bayesrule.theory.laws import Law
from bayesrule.theory.points import Points

_MOST_STEPS = 400
_MOST_ROUNDS = 60
_LONGEST_STEP = 1e3
_TINY_PRIOR = 1e-12  # in place of 0, so that a class still gets the rows that no other can explain
_HUGE_RISK = 1e9


@dataclass(frozen=True, eq=False)
class Strategy:
    """A policy on log likelihoods, the log priors for which it is Bayes, and its class risks."""

    policy: Policy
    log_priors: Floats
    risks: Floats
    worst: float


def worst_risk(risks: Floats, low: Floats, high: Floats) -> float:
    """The risk under the worst prior, which gives all that it may to the riskiest classes."""
    order = np.argsort(-risks)
    given = np.minimum(np.cumsum((high - low)[order]), 1 - low.sum())
    return float(low @ risks + np.diff(given, prepend=0) @ risks[order])


class Game:
    """Priors lie between `low` and `high`. Risks are measured from the least entry of the loss."""

    def __init__(self, law: Law, loss: Floats, low: Floats, high: Floats) -> None:
        self.law, self.loss, self.low, self.high = law, loss - loss.min(), low, high
        self.precision = 1e-12 if law.is_exact else 1e-4
        self.strategies: list[Strategy] = []
        self._even = Policy.minimising(self.loss, np.zeros(len(loss)))

    def solve(self) -> tuple[Strategy, Floats, Lottery, float]:
        """The best single rule, the least favourable prior, and the best lottery with its risk."""
        classes = len(self.loss)
        self._level()
        for action, risks in enumerate(self.loss.T):
            self._record(Policy.constant(action, self.loss.shape), np.zeros(classes), risks)
        for _ in range(_MOST_ROUNDS):
            priors, chances = self._worst_prior()
            known = self._least_risk(priors)
            risks = self._try(np.log(np.maximum(priors, _TINY_PRIOR))).risks
            if priors @ risks >= known * (1 - self.precision):
                break
        lottery = [
            (c, strategy) for c, strategy in zip(chances, self.strategies, strict=False) if c > 0
        ]
        mixed = self._worst(np.sum([c * strategy.risks for c, strategy in lottery], axis=0))

        if self.law.method == "data":
            self._polish()
        if isinstance(self.law, Points) and classes == 2:
            self._scan(self.law)
        best = self._central(min(self.strategies, key=lambda strategy: strategy.worst))
        own = softmax(best.log_priors)
        allowed = ((self.low <= own) & (own <= self.high)).all()
        if allowed and self._least_risk(own) >= self._least_risk(priors) * (1 - self.precision):
            priors = own  # the peak is flat, so levelling places it better than the program does
        best = self._relaxed(best)
        if best.worst <= mixed * (1 + 1e-9):
            return best, priors, (), best.worst
        return best, priors, tuple((float(c), strategy.policy) for c, strategy in lottery), mixed

    def _try(self, log_priors: Floats) -> Strategy:
        log_priors = log_softmax(log_priors)
        policy = self._even.shifted(log_priors)
        return self._record(
            policy, log_priors, (self.law.confusion(policy) * self.loss).sum(axis=1)
        )

    def _record(self, policy: Policy, log_priors: Floats, risks: Floats) -> Strategy:
        self.strategies.append(Strategy(policy, log_priors, risks, self._worst(risks)))
        return self.strategies[-1]

    def _worst(self, risks: Floats) -> float:
        return worst_risk(risks, self.low, self.high)

    def _least_risk(self, priors: Floats) -> float:
        return min(float(priors @ strategy.risks) for strategy in self.strategies)

    def _level(self) -> None:
        """Steps by sign alone, longer while it holds, so the scale of the risks does not matter."""
        classes = len(self.loss)
        logs, steps, signs = np.zeros(classes), np.full(classes, 0.5), np.zeros(classes)
        for _ in range(_MOST_STEPS if self.law.is_exact else _MOST_STEPS // 4):
            risks = self._try(logs).risks
            before, signs = signs, np.sign((risks[:, None] - risks) @ softmax(logs).clip(1e-300))
            if not signs.any() or steps.max() < self.precision:
                return
            steps = np.minimum(steps * np.where(signs * before < 0, 0.5, 1.2), _LONGEST_STEP)
            logs = logs + steps * signs

    def _worst_prior(self) -> tuple[Floats, Floats]:
        """The prior with the highest least risk over the strategies, and the best mix of those."""
        scale = min(strategy.worst for strategy in self.strategies) or 1.0
        risks = np.array([np.minimum(t.risks, _HUGE_RISK * scale) / scale for t in self.strategies])
        count, classes = risks.shape
        result = scipy.optimize.linprog(
            np.append(np.zeros(classes), -1),
            A_ub=np.column_stack([-risks, np.ones(count)]),
            b_ub=np.zeros(count),
            A_eq=[np.append(np.ones(classes), 0)],
            b_eq=[1],
            bounds=[*zip(self.low, self.high, strict=True), (None, None)],
        )
        priors, chances = result.x[:-1].clip(self.low, self.high), -result.ineqlin.marginals
        chances = np.where(chances > 1e-12, chances, 0)
        return priors / priors.sum(), chances / chances.sum()

    def _polish(self) -> None:
        """A classifier may be miscalibrated, so on data the Bayes rules are only a start."""
        best = min(self.strategies, key=lambda strategy: strategy.worst)
        moves = np.concatenate([np.eye(len(self.loss)), -np.eye(len(self.loss))])
        for step in 2.0 ** np.arange(3, -5, -1):
            for move in moves:
                while (strategy := self._try(best.log_priors + step * move)).worst < best.worst:
                    best = strategy

    def _scan(self, points: Points) -> None:
        """Where one threshold makes the rule, every threshold between the points can be tried."""
        actions, even = self._even.regions()
        cuts, shares = points.cuts()
        if len(actions) == 2 and len(cuts) > 2:
            below, above = self.loss.T[actions]
            risks = below + shares.T[1:-1] * (above - below)
            first = np.clip([self.low[0], self.high[0]], 1 - self.high[1], 1 - self.low[1])
            worst = (risks @ [first, 1 - first]).max(axis=1)
            self._try(np.array([cuts[1 + worst.argmin()] - even[0], 0]))

    def _central(self, best: Strategy) -> Strategy:
        """Where a range of priors gives the same rule, one that is clear of the range's ends."""
        if not isinstance(self.law, Points):
            return best
        same = [t.log_priors for t in self.strategies if np.array_equal(t.risks, best.risks)]
        strategy = self._try(np.logaddexp.reduce(same))
        return strategy if strategy.worst <= best.worst else best

    def _relaxed(self, best: Strategy) -> Strategy:
        """Levelling spoils an easy class for no gain to the rest; this gives its weight back."""
        limit = best.worst * (1 + self.precision)
        for k in np.flatnonzero(softmax(best.log_priors) < 0.01):
            for kept in (0, 1 / 16, 1 / 4, 1 / 2):
                logs = best.log_priors - best.log_priors.max()
                logs[k] *= kept
                if (strategy := self._try(logs)).worst <= limit:
                    best = strategy
                    break
        return best
