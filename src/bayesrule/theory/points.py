"""Finitely many rows that stand for the classes: every outcome, a weighted sample, or real data."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import logsumexp

from bayesrule.base.held_out import HeldOut
from bayesrule.base.scorer import Scorer
from bayesrule.data.errors import InputError
from bayesrule.data.levels import Codes
from bayesrule.data.names import quoted
from bayesrule.data.table import Floats
from bayesrule.decision.policy import Policy
from bayesrule.decision.priors import safe_log

Method = Literal["enumeration", "quasi-Monte Carlo", "Monte Carlo", "data"]
_TIE = 1e-11


@dataclass(frozen=True, eq=False)
class Points:
    """`scores[point, class]` are log likelihoods, and `log_weights` each point's share of a class.

    A sample is `REPLICATES` equal runs of points, with `draws` from each class itself in all.
    """

    scores: Floats
    log_weights: Floats
    method: Method
    draws: int = 0

    @classmethod
    def of(cls, scores: Floats, log_masses: Floats, method: Method, draws: int = 0) -> "Points":
        return cls(scores, log_masses - logsumexp(log_masses, axis=0), method, draws)

    @classmethod
    def observed(
        cls, scores: Floats, codes: Codes, classes: np.ndarray, weights: Floats | None = None
    ) -> "Points":
        """Labelled rows, each of which counts for its own class alone."""
        if len(codes) != len(scores):
            raise InputError(f"X has {len(scores)} rows but y has {len(codes)} labels.")
        masses = np.zeros(scores.shape)
        masses[np.arange(len(codes)), codes] = 1 if weights is None else weights
        if not (present := masses.any(axis=0)).all():
            name = classes[present.argmin()]
            raise InputError(f"There are no rows of class {quoted(name)}. Give some of each class.")
        return cls.of(scores, safe_log(masses), "data")

    @classmethod
    def recorded(cls, record: HeldOut, classes: np.ndarray) -> "Points":
        if not record.counts.all():
            name = classes[record.counts.argmin()]
            raise InputError(
                f"No row of class {quoted(name)} could be held out. It needs two distinct rows, or "
                "two groups, or more."
            )
        return cls.observed(record.log_posteriors, record.codes, classes, record.weights)

    def through(self, scorer: Scorer) -> "Points":
        """As a scorer that may be calibrated sees them."""
        return replace(self, scores=scorer.calibrated_likelihoods(self.scores))

    def shifted(self, terms: Floats) -> "Points":
        return replace(self, scores=self.scores + terms)

    @property
    def is_exact(self) -> bool:
        return self.method == "enumeration"

    @cached_property
    def weights(self) -> Floats:
        """Classes × points."""
        return np.exp(np.ascontiguousarray(self.log_weights.T))

    @cached_property
    def _owners(self) -> tuple[Codes, Floats]:
        """The one class that each observed row counts for, and its share of that class."""
        return self.log_weights.argmax(axis=1), np.exp(self.log_weights.max(axis=1))

    def confusion(self, policy: Policy) -> Floats:
        """P(action | class), for a policy on log likelihoods."""
        taken, actions = policy.choose(self.scores), policy.regrets.shape[1]
        if self.method == "data":
            owners, shares = self._owners
            cells = np.bincount(owners * actions + taken, shares, policy.regrets.size)
            return cells.astype(np.float64).reshape(-1, actions)
        return np.array([np.bincount(taken, shares, actions) for shares in self.weights])

    def log_confusion(self, policy: Policy) -> Floats:
        taken = policy.choose(self.scores)
        out = np.full(policy.regrets.shape, -np.inf)
        for action in np.unique(taken):
            out[:, action] = logsumexp(self.log_weights[taken == action], axis=0)
        return np.minimum(out, 0)

    def cuts(self, null: int = 0) -> tuple[Floats, Floats]:
        """Every distinct threshold on the log ratio of the other class to `null`, from inf down to
        -inf, and each of the two classes' share above it. None lies within rounding of a point.
        """
        ratios = self.scores[:, 1 - null] - self.scores[:, null]
        order = np.argsort(-ratios)
        reach = np.abs(ratios[np.isfinite(ratios)]).max(initial=0) * 2 + 2
        ratios = ratios[order].clip(-reach, reach)
        ends = np.flatnonzero(~np.isclose(ratios[1:], ratios[:-1], rtol=_TIE, atol=_TIE))
        cuts = np.concatenate([[np.inf], (ratios[ends] + ratios[ends + 1]) / 2, [-np.inf]])
        above = np.cumsum(self.weights[:, order], axis=1)[:, ends].clip(0, 1)
        return cuts, np.column_stack([np.zeros(2), above, np.ones(2)])
