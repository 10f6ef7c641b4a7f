"""The distribution of the log-likelihood ratio of two normal classes, under either of them."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy
from numpy.typing import ArrayLike

from bayesrule.data.errors import InputError
from bayesrule.data.table import Floats
from bayesrule.densities.normal.normals import Normals
from bayesrule.kernels.quadratic_form import log_upper_tail

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(12)
_RULE = np.column_stack([(_NODES + 1) / 2, _WEIGHTS / 2])
_FAR = 1e100  # standard deviations; the logarithm of a tail beyond this could overflow
_WIDEST_SPECTRUM = 1e3


@dataclass(frozen=True, eq=False)
class QuadraticForm:
    """Q = constant + Σ (squares z² + slopes z - sign gaps), for independent standard normal z.

    `sign` is 1 or -1, and slopes² = 2 gaps (1 - 2 sign squares), as holds for any ratio of normal
    densities. Keeping the gaps out of the constant lets their large parts cancel on paper.
    """

    squares: Floats
    slopes: Floats
    gaps: Floats
    sign: float
    constant: float

    def __post_init__(self) -> None:
        if not self.squares.shape == self.slopes.shape == self.gaps.shape:
            raise InputError("The terms of the quadratic form differ in number.")

    def __neg__(self) -> "QuadraticForm":
        return QuadraticForm(-self.squares, self.slopes, self.gaps, -self.sign, -self.constant)

    def plus(self, other: "QuadraticForm") -> "QuadraticForm":
        """The sum with an independent form of the same `sign`."""
        return QuadraticForm(
            np.append(self.squares, other.squares),
            np.append(self.slopes, other.slopes),
            np.append(self.gaps, other.gaps),
            self.sign,
            self.constant + other.constant,
        )

    @cached_property
    def mean(self) -> float:
        return self.constant + float((self.squares - self.sign * self.gaps).sum())

    @cached_property
    def deviation(self) -> float:
        """The standard deviation, which is 0 only for identical classes."""
        return math.sqrt(2 * (self.squares @ self.squares) + self.slopes @ self.slopes)

    @cached_property
    def highest(self) -> float:
        """The top of Q's range."""
        falling = self.squares < 0
        if self.squares[~falling].any() or self.gaps[~falling].any():
            return math.inf
        return self.constant - float((self.gaps[falling] / self.squares[falling]).sum()) / 2

    def cumulant(self, s: ArrayLike) -> np.ndarray:
        """ln E exp(s Q), for real or complex s of any shape, where that is finite."""
        s = np.asarray(s)
        each = s[..., None]
        w = 1 - 2 * self.squares * each
        terms = self.gaps * each * (each - self.sign) / w - np.log(w) / 2
        return self.constant * s + terms.sum(axis=-1)

    def characteristic(self, frequencies: ArrayLike) -> np.ndarray:
        """E exp(i t Q) for each frequency t."""
        return np.exp(self.cumulant(1j * np.asarray(frequencies)))

    def log_tails(self, threshold: float) -> tuple[float, float]:
        """ln P(Q ≤ threshold) and ln P(Q > threshold); each probability is within about 1e-12."""
        if threshold >= self.mean:
            above = self._log_far_tail(threshold)
            return math.log1p(-math.exp(above)), above
        below = (-self)._log_far_tail(-threshold)
        return below, math.log1p(-math.exp(below))

    def upper_quantile(self, chance: float) -> float:
        """The threshold that Q exceeds with this chance."""
        if not self.deviation:
            return self.mean
        target = math.log(chance)

        def excess(threshold: float) -> float:
            return max(self.log_tails(threshold)[1] - target, -1e3)

        reach = self.deviation
        while excess(self.mean + reach) > 0 or excess(self.mean - reach) < 0:
            reach *= 4
        precision = 1e-15 * min(self.deviation, 1)
        return float(
            scipy.optimize.brentq(
                excess, self.mean - reach, self.mean + reach, xtol=precision, maxiter=500
            )
        )

    def chernoff(self, threshold: float) -> tuple[float, float]:
        """The s in [0, 1] with the least bound on ln P(Q > threshold), and that bound.

        This is for a ratio under the class of its denominator, whose cumulant is finite there.
        """
        best = scipy.optimize.minimize_scalar(
            lambda s: self.cumulant(s) - s * threshold, bounds=(0, 1), options={"xatol": 1e-10}
        )
        bound, s = min((float(best.fun), float(best.x)), (0.0, 0.0), (-threshold, 1.0))
        return s, bound

    def _log_far_tail(self, threshold: float) -> float:
        if threshold >= self.highest or threshold > self.mean + _FAR * self.deviation:
            return -math.inf
        centred = self.constant - threshold
        return log_upper_tail(self.squares, self.slopes, self.gaps, self.sign, centred, _RULE)


def log_ratio(normals: Normals, a: int = 0, b: int = 1) -> tuple[QuadraticForm, QuadraticForm]:
    """The distribution of ln p(x | b) - ln p(x | a), when x is of class a and when of class b."""
    means, variances, excess = canonical_pair(normals, a, b)
    logs = np.where(excess > -0.5, np.log1p(np.maximum(excess, -0.5)), np.log(variances))
    constant, gaps = -float(logs.sum()) / 2, means**2 / 2
    return (
        QuadraticForm(excess / variances / 2, means / variances, gaps / variances, 1.0, constant),
        QuadraticForm(excess / 2, means * np.sqrt(variances), gaps, -1.0, constant),
    )


def canonical_pair(normals: Normals, a: int, b: int) -> tuple[Floats, Floats, Floats]:
    """Class b's means, variances and variances less 1, along independent axes where a is N(0, I).

    With a shared covariance one axis is enough.
    """
    gap = (normals.means[b] - normals.means[a])[normals.columns]
    whiten = normals.whiteners[0 if normals.is_shared else a]
    gap = whiten * gap if normals.is_diagonal else whiten @ gap
    if normals.is_shared or not len(gap):
        return np.array([math.sqrt(gap @ gap)]), np.ones(1), np.zeros(1)
    first, second = normals.covariances[a], normals.covariances[b]
    if normals.is_diagonal:
        return gap, second / first, (second - first) / first
    # The difference keeps the digits of variances near 1, and the factors those of small ones.
    excess, axes = np.linalg.eigh(whiten @ (second - first) @ whiten.T)
    if (1 + excess[0]) * _WIDEST_SPECTRUM > max(excess[-1], 1):
        return gap @ axes, 1 + excess, excess
    axes, deviations, _ = np.linalg.svd(whiten @ np.linalg.cholesky(second))
    return gap @ axes, deviations**2, deviations**2 - 1
