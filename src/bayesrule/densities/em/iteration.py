"""EM for one class's mixture: the maximisation step, its floors, and when to stop."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import lapack

from bayesrule.data.table import Floats
from bayesrule.data.types import Mask
from bayesrule.densities.em.components import Components, Expectation
from bayesrule.densities.normal.moments import Moments, quotient
from bayesrule.densities.normal.normals import Normals

# Shares of a column's variance in the class: the least floor, and that of a collapsed component.
_LEAST_FLOOR, _RAISED_FLOOR = 1e-12, 1e-2


@dataclass(frozen=True, eq=False)
class Floors:
    """The least variance of a component in each column, before and after it has collapsed."""

    usual: Floats
    raised: Floats

    @classmethod
    def of(cls, block: Floats, single: Normals) -> "Floors":
        """For a class's rows and its one normal.

        A column recorded in steps of h gets h² / 2π. With that variance a component's peak
        density is 1 / h, so it gains nothing by collapsing onto a rounded value.
        """
        covariance, precision = single.covariances[0], single.precisions[0]
        if not single.is_diagonal:
            covariance, precision = np.diag(covariance), np.diag(precision)
        steps = np.diff(np.sort(block.T[single.columns]))
        least = _LEAST_FLOOR * covariance
        rounding = np.min(steps, axis=1, where=steps**2 > least[:, None] * 1e-6, initial=np.inf)
        usual = np.minimum(np.maximum(rounding**2 / (2 * math.pi), least), 1 / precision)
        return cls(usual, np.maximum(usual, _RAISED_FLOOR / precision))


@dataclass(frozen=True, eq=False)
class EMState:
    """A mixture's parameters after some steps of EM, and how far it has converged.

    `held` marks, by covariance and column, the variances that have met their floor.
    `log_likelihood` is the last one measured: that of `components` once the state is `finished`.
    `gain` is its last rise for each row.
    """

    form: str
    floors: Floors
    components: Components
    held: Mask
    log_likelihood: float = -math.inf
    gain: float = math.inf
    steps: int = 0
    converged: bool = False
    finished: bool = False

    @property
    def has_spike(self) -> bool:
        """Whether a component has collapsed further than the rounding of a column explains."""
        return bool((self.held & (self.floors.raised > self.floors.usual)).any())

    def restarted(self) -> "EMState":
        return EMState(self.form, self.floors, self.components, self.held)

    def advanced(self, expectation: Expectation, tol: float, most_steps: int) -> "EMState":
        """The next parameters, or these again as finished, given their merged expectation."""
        likelihood, weight = expectation.log_likelihood, expectation.moments.weights.sum()
        if len(self.components) == 1:  # fitted already, with the repairs of a plain Gaussian
            return replace(self, log_likelihood=likelihood, steps=1, converged=True, finished=True)
        gain = abs(likelihood - self.log_likelihood) / weight
        # Slow progress is not convergence: Aitken's sum of all the gains to come must be small.
        slowing = 1 - gain / self.gain if 0 < self.gain < math.inf else 0
        converged = bool(gain < tol * max(slowing, 1e-6))
        measured = replace(self, log_likelihood=likelihood, gain=gain, converged=converged)
        if converged or self.steps >= most_steps:
            return replace(measured, finished=True)
        return replace(measured.maximised(expectation.moments), steps=self.steps + 1)

    def maximised(self, moments: Moments) -> "EMState":
        """With the likeliest parameters, above the floors, for moments by component."""
        columns = self.components.normals.columns
        weights, scatter = moments.weights, moments.scatter
        if self.form == "tied":
            covariances = moments.within[None] / weights.sum()
        else:
            covariances = quotient(scatter.T, weights).T
        if len(columns) < moments.means.shape[1]:
            covariances = covariances[:, *np.ix_(*[columns] * (covariances.ndim - 1))]
        held = np.broadcast_to(self.held, covariances.shape[:2])
        floored, met = self._floored(covariances, held)
        if (met & ~held).any():
            held = held | met
            floored, _ = self._floored(covariances, held)
        normals = Normals(moments.means, np.ascontiguousarray(floored), columns)
        return replace(self, components=Components(weights / weights.sum(), normals), held=held)

    def _floored(self, covariances: Floats, held: Mask) -> tuple[Floats, Mask]:
        """The likeliest covariances that are at least their floors, and where that binds."""
        floors = np.where(held, self.floors.raised, self.floors.usual)
        if self.form == "spherical":
            covariances, floors = (
                np.broadcast_to(a.mean(axis=1, keepdims=True), a.shape)
                for a in (covariances, floors)
            )
        if covariances.ndim == 2:
            return np.maximum(covariances, floors), covariances < floors
        lifted, met = zip(*map(_lifted, covariances, floors), strict=True)
        return np.array(lifted), np.array(met)


def _lifted(covariance: Floats, floors: Floats) -> tuple[Floats, Mask]:
    """Raised to the floors in each direction that is below them; and the columns of those."""
    roots = np.sqrt(floors)[:, None]
    scaled = covariance / roots / roots.T
    if not lapack.dpotrf(scaled - np.eye(len(floors)))[1]:
        return covariance, np.zeros(len(floors), bool)
    values, vectors = np.linalg.eigh(scaled)
    values, vectors = values[values < 1], vectors[:, values < 1]
    lifts = vectors * np.sqrt(1 - values) * roots
    return covariance + lifts @ lifts.T, (vectors**2).sum(axis=1) >= 0.5 / len(floors)
