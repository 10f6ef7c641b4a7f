"""Where a random walk from 0 leaves the band between two bounds, and how long it takes."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy
from scipy.linalg import solve_toeplitz
from scipy.special import logsumexp

from bayesrule.data.table import Floats
from bayesrule.kernels.paths import follow_paths
from bayesrule.theory.sequential.steps import Steps

# A sum that equals a bound on paper may fall this far short of it in doubles.
ROUNDING = 1e-9
_MOST_WORK = 4_000_000  # paths followed in one evaluation, some 20 ms
_NO_LIMIT = 2**62
_CELLS_A_STEP = 6
_MOST_CELLS = 1500
_OVERSHOOT = 0.5826  # Siegmund's mean overshoot of a normal walk, in standard deviations


class Exit(NamedTuple):
    """`above` is the chance of leaving by the upper bound, to within `tolerance`."""

    above: float
    mean_steps: float
    undecided: float
    tolerance: float


@dataclass(frozen=True, eq=False)
class PathWalk:
    """Exact: follows every path. For steps that take few values."""

    steps: Steps
    method = "enumeration"

    def is_quick(self, lower: float, upper: float) -> bool:
        return self._follow(lower, upper, None, _MOST_WORK)[0]

    def exit(self, lower: float, upper: float, cap: int | None = None) -> Exit:
        finished, above, length, walking, dropped, _ = self._follow(lower, upper, cap)
        if not finished:  # these bounds leave more positions than those that `is_quick` was given
            return GridWalk.of(self.steps, upper - lower, smooth=False).exit(lower, upper, cap)
        return Exit(above, length, walking, dropped)

    def risk(self, lower: float, upper: float) -> float:
        found = self.exit(lower, upper)
        return found.above + found.tolerance

    def lowest_exit(self, lower: float, upper: float) -> float:
        """The least sum that reaches `upper`, which is the same bound under a plainer name."""
        finished, *_, lowest = self._follow(lower, upper, None)
        return lowest if finished else upper

    def _follow(
        self, lower: float, upper: float, cap: int | None, work: int = _NO_LIMIT
    ) -> tuple[bool, float, float, float, float, float]:
        steps, negligible = self.steps, 1e-15 * math.exp(-max(upper, 0))
        if len(steps.values) != len(steps.chances):
            raise ValueError("Each step needs a chance.")
        band = lower + ROUNDING, upper - ROUNDING
        most_steps = min(cap or _NO_LIMIT, _NO_LIMIT)
        return follow_paths(steps.values, steps.chances, *band, negligible, most_steps, work)


@dataclass(frozen=True, eq=False)
class GridWalk:
    """Solves the walk's integral equation on two grids, and extrapolates to a spacing of 0.

    Steps too small for any grid are replaced by larger ones that each stand for `pace` of them,
    within bounds that are `inset` closer, to allow for their larger overshoot.
    """

    steps: Steps
    cells: int
    smooth: bool
    pace: float = 1.0
    inset: float = 0.0
    method = "integral equation"

    @classmethod
    def of(cls, steps: Steps, width: float, *, smooth: bool) -> "GridWalk":
        """For bounds about `width` apart. `smooth` steps have a density."""
        cells = math.ceil(_CELLS_A_STEP * width / max(steps.size(width), 1e-300))
        if cells <= _MOST_CELLS:
            return cls(steps, max(cells, 384 if smooth else 1024), smooth)
        stretch, values, chances = cells / _MOST_CELLS, steps.values, steps.chances
        # E exp(step) settles the error rates, so it is made that of stretch² real steps.
        growth = np.log1p(np.sum(chances * np.expm1(values.clip(max=100))))
        shift = stretch**2 * growth - logsumexp(stretch * values, b=chances)
        inset = _OVERSHOOT * (stretch - 1) * np.sum(chances * values.clip(-1, 1) ** 2) ** 0.5
        larger = Steps.of(stretch * values + shift, chances)
        return cls(larger, _MOST_CELLS, smooth, stretch**2, float(inset))

    def exit(self, lower: float, upper: float, cap: int | None = None) -> Exit:
        found = self._extrapolated(lower, upper, cap)
        if self.smooth:
            return found
        blur = self._extrapolated(*self._blurred(lower, upper), cap).above - found.above
        return found._replace(tolerance=found.tolerance + abs(blur))

    def risk(self, lower: float, upper: float) -> float:
        """The chance of leaving above, erring on the high side where it jumps with the bounds."""
        band = (lower, upper) if self.smooth else self._blurred(lower, upper)
        return self._extrapolated(*band, None).above

    def _blurred(self, lower: float, upper: float) -> tuple[float, float]:
        """Lowered by as much as the grid can move a likely position."""
        blur = 2 * (upper - lower) / self.cells + self.inset
        return lower - blur, upper - blur

    def _one_step(self, upper: float) -> Exit:
        steps = self.steps
        if not self.smooth:
            return Exit(float(steps.at_least(upper - ROUNDING)), 1.0, 0.0, 0.0)
        tails = steps.at_least(steps.values) - steps.chances / 2
        above, grain = (np.interp(upper, steps.values, y, right=0) for y in (tails, steps.chances))
        return Exit(float(above), 1.0, 0.0, float(grain))

    def _extrapolated(self, lower: float, upper: float, cap: int | None) -> Exit:
        lower, upper = lower + self.inset, upper - self.inset
        if upper - lower < 1e-6:
            return self._one_step(upper)
        rounds = None if cap is None else max(round(cap / self.pace), 1)
        coarse = _on_grid(self.steps, lower, upper, self.cells, rounds)
        fine = _on_grid(self.steps, lower, upper, 2 * self.cells, rounds)
        above, length, walking = np.maximum(fine + (fine - coarse) / 3, 0).tolist()
        tolerance = abs(above - fine[0]) + above * self.inset
        return Exit(above, min(length * self.pace, cap or math.inf), walking, float(tolerance))


def _on_grid(steps: Steps, lower: float, upper: float, cells: int, cap: int | None) -> Floats:
    """The first three fields of `Exit`, for the Markov chain on the centres of equal cells."""
    spacing = (upper - lower) / cells
    reach = steps.rounded_at_least(spacing * np.arange(1 - cells, cells + 1), spacing)
    moves, exits = -np.diff(reach), reach[: cells - 1 : -1]
    first = steps.rounded_at_least(lower + spacing * (np.arange(cells + 1) + 0.5), spacing)
    inside = -np.diff(first)
    if cap is None:
        itself = np.eye(1, cells)[0]
        diagonals = itself - moves[cells - 1 :], itself - moves[cells - 1 :: -1]
        visits, inside = solve_toeplitz(diagonals, inside), np.zeros(cells)
    else:
        visits, size = np.zeros(cells), scipy.fft.next_fast_len(2 * cells, real=True)
        spectrum = scipy.fft.rfft(moves, size)
        for _ in range(cap - 1):
            visits += inside
            inside = scipy.fft.irfft(scipy.fft.rfft(inside, size) * spectrum, size)[
                cells - 1 : 2 * cells - 1
            ]
            if inside.sum() < 1e-18:
                break
    return np.array([first[-1] + visits @ exits, 1 + visits.sum(), inside.sum()])


Walk = PathWalk | GridWalk


def walk_of(steps: Steps, lower: float, upper: float, *, smooth: bool) -> Walk:
    """The most exact method that is quick for bounds such as these."""
    if not smooth and len(steps.values) <= 256 and PathWalk(steps).is_quick(lower, upper):
        return PathWalk(steps)
    return GridWalk.of(steps, upper - lower, smooth=smooth)
