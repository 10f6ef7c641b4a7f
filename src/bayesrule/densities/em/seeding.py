"""Where EM starts for one class, and how many components it gets.

Nothing here depends on the columns' units, nor on the order of the rows.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayesrule.data.levels import Codes
from bayesrule.data.table import Floats, Schema, Table
from bayesrule.densities.em.components import Components
from bayesrule.densities.em.iteration import EMState, Floors
from bayesrule.densities.normal.covariance import variances
from bayesrule.densities.normal.moments import Moments, quotient
from bayesrule.densities.normal.normals import Normals

_START_ROWS = 2000  # starts are compared on about this many
_START_WORK = 1e10  # rows × components × features²; from about 250 features it allows fewer starts
_START_STEPS, _LLOYD_STEPS = 3, 4
_SEARCH_STEPS, _SEARCH_TOL = 25, 1e-3  # enough to compare numbers of components
_MOST_COMPONENTS, _PATIENCE = 12, 2


@dataclass(frozen=True, eq=False)
class Seeder:
    """A class's rows, their weights as counts, and the class as a single normal."""

    block: Floats
    weights: Floats
    single: EMState
    seed: int

    @classmethod
    def of(cls, block: Floats, weights: Floats, normal: Normals, form: str, seed: int) -> "Seeder":
        """Sorts the rows along a random direction, so that their given order does not matter."""
        held = np.zeros((1, len(normal.columns)), bool)
        single = EMState(form, Floors.of(block, normal), Components(np.ones(1), normal), held)
        given = cls(block, weights, single, seed)
        direction = np.random.default_rng(seed).normal(size=len(normal.columns))
        return given._take(np.argsort(given._standardised @ direction))

    def start(self, count: int) -> EMState:
        """The best of several starts, with as many of `count` components as the rows allow."""
        count = min(count, int(self.weights.sum() / self._fewest_rows))
        if count < 2 or not self._features:
            return self.single
        subset = self._thinned(max(_START_ROWS, 10 * count * self._fewest_rows))
        work = len(subset.block) * count * self._features * self._fewest_rows
        groupings = itertools.islice(subset._groupings(count), max(int(_START_WORK / work), 1))
        states = list(map(subset._from_groups, groupings))
        if len(states) == 1:
            return states[0]
        states = [subset._iterated(state, _START_STEPS) for state in states]
        # Rounded, so that starts which reach the same place are not ranked by rounding error.
        gains = [round(state.log_likelihood - states[0].log_likelihood, 6) for state in states]
        ranks = [
            (len(state.components), not state.has_spike, gain)
            for state, gain in zip(states, gains, strict=True)
        ]
        return states[ranks.index(max(ranks))].restarted()

    def choose(self) -> EMState:
        """The start whose number of components has the best Bayesian information criterion."""
        rows = self.weights.sum()
        penalty = self._parameters_of_a_component * math.log(rows) / 2
        best = self._iterated(self.single, 0)
        for count in range(2, _MOST_COMPONENTS + 1):
            added = count - len(best.components)
            # The likelihood has spurious peaks, where a component fits a few rows closely.
            fewest = max(3 * self._fewest_rows - 3.5, min(5 * self._fewest_rows, rows / count / 2))
            if added > _PATIENCE or count * fewest > rows:
                break
            if len((start := self.start(count)).components) < count:
                break
            needed = best.log_likelihood + added * penalty
            state = self._iterated(start, _SEARCH_STEPS, needed)
            sound = not state.has_spike and state.components.weights.min() * rows >= fewest
            if sound and state.log_likelihood > needed:
                best = state
        return best.restarted()

    @property
    def _normal(self) -> Normals:
        return self.single.components.normals

    @property
    def _features(self) -> int:
        return len(self._normal.columns)

    @property
    def _fewest_rows(self) -> int:
        """For a component to have a covariance."""
        return self._features + 1 if self.single.form == "full" else 2

    @property
    def _parameters_of_a_component(self) -> int:
        d = self._features
        spreads = {"full": d * (d + 1) // 2, "diagonal": d, "spherical": 1, "tied": 0}
        return 1 + d + spreads[self.single.form]

    @cached_property
    def _filled(self) -> Floats:
        return np.where(np.isnan(self.block), self._normal.means, self.block)

    @cached_property
    def _deviations(self) -> Floats:
        return (self._filled - self._normal.means).take(self._normal.columns, axis=1)

    @cached_property
    def _standardised(self) -> Floats:
        return self._deviations / np.sqrt(variances(self._normal.covariances[0]))

    def _take(self, rows: Codes) -> "Seeder":
        return replace(self, block=self.block[rows], weights=self.weights[rows])

    def _thinned(self, rows: int) -> "Seeder":
        if len(self.block) <= rows:
            return self
        return self._take(np.arange(rows) * len(self.block) // rows)

    def _iterated(self, state: EMState, steps: int, needed: float = -math.inf) -> EMState:
        """Gives up when even the present pace would not reach the `needed` log likelihood."""
        while not state.finished:
            expectation = state.components.expect(self.block, self.weights)
            state = state.advanced(expectation, _SEARCH_TOL, steps)
            pace = state.gain * self.weights.sum()
            if (
                not state.finished
                and state.log_likelihood + pace * (steps + 1 - state.steps) < needed
            ):
                break
        return state

    def _groupings(self, count: int) -> Iterator[Codes]:
        """Clusters in two metrics and along the column of least kurtosis, which is the likeliest
        to have two modes; and shells, for components that differ only in spread.
        """
        generator, normal = np.random.default_rng([self.seed, count]), self._normal
        white = (
            self._standardised if normal.is_diagonal else self._deviations @ normal.whiteners[0].T
        )
        squares = self._standardised**2
        flattest = np.argmin(np.round(self.weights @ squares**2 / self.weights.sum(), 6))
        for points in (
            self._standardised,
            self._standardised,
            white,
            self._standardised[:, [flattest]],
        ):
            yield _k_means(points, self.weights, count, generator)
        radii = np.einsum("ij,ij->i", white, white)
        order = np.argsort(radii)
        levels = (np.arange(1, count) / count + 1e-9) * self.weights.sum()
        bounds = radii[order[np.searchsorted(np.cumsum(self.weights[order]), levels)]]
        yield np.searchsorted(bounds, radii * (1 + 1e-9))

    def _from_groups(self, groups: Codes) -> EMState:
        present = np.bincount(groups) > 0
        if present.sum() < 2:
            return self.single
        table = Table(self._filled, Schema.numeric(self.block.shape[1]))
        codes, layout = (np.cumsum(present) - 1)[groups], self.single.components.layout
        return self.single.maximised(Moments.of(table, codes, present.sum(), self.weights, layout))


def _k_means(points: Floats, weights: Floats, count: int, generator: np.random.Generator) -> Codes:
    """Greedy k-means++ (Arthur and Vassilvitskii, 2007), then a few of Lloyd's steps."""
    norms = np.einsum("ij,ij->i", points, points)

    def distances(centres: Floats) -> Floats:
        squares = np.einsum("ij,ij->i", centres, centres)[:, None]
        return np.maximum(norms + squares - 2 * centres @ points.T, 0)

    def draw(chances: Floats, size: int) -> Codes:
        totals = np.cumsum(chances)
        return np.searchsorted(totals, generator.random(size) * totals[-1])

    chosen = [*draw(weights, 1)]
    nearest = distances(points[chosen])[0]
    for _ in range(count - 1):
        candidates = draw(weights * nearest, 2 + int(math.log(count)))
        options = np.minimum(nearest, distances(points[candidates]))
        best = np.round(options @ weights, 6).argmin()
        chosen.append(candidates[best])
        nearest = options[best]
    centres = points[chosen]
    for _ in range(_LLOYD_STEPS):
        members = (distances(centres).argmin(axis=0) == np.arange(count)[:, None]) * weights
        centres = quotient(members @ points, members.sum(axis=1, keepdims=True))
    return distances(centres).argmin(axis=0)
