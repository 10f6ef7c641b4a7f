"""How many observations a test needs if their number is fixed beforehand."""

import math

import numpy as np
import scipy
from scipy.special import ndtri

from bayesrule.data.table import Floats
from bayesrule.theory.sequential.steps import Evidence

_CELLS_A_STEP = 48
_MOST_CELLS = 2**17
_MOST_DOUBLINGS = 45


def fixed_sample_size(evidence: Evidence, alpha: float, beta: float) -> int | None:
    """The fewest observations whose summed log ratio can keep both error rates, if any can.

    With discrete data the test may toss a coin on a tie, so no fixed test needs fewer.
    """
    first, second = evidence.steps
    reach = 20 - math.log(min(alpha, beta))  # a sum beyond this has no real chance of returning
    spacing = min(first.size(reach) / _CELLS_A_STEP, second.size(reach) / _CELLS_A_STEP, 0.005)
    if reach / spacing > _MOST_CELLS:
        return _by_central_limit(evidence, alpha, beta)
    half = math.ceil(reach / spacing)
    points = spacing * np.arange(1 - half, half + 1)
    tails = [steps.rounded_at_least(points, spacing) for steps in evidence.steps]
    powers = [-np.diff(tails, prepend=1, append=0)]
    while not _is_enough(powers[-1], alpha, beta):
        if len(powers) > _MOST_DOUBLINGS:
            return None
        powers.append(_summed(powers[-1], powers[-1]))
    too_few, sums = 0, None
    for exponent in reversed(range(len(powers) - 1)):
        more = powers[exponent] if sums is None else _summed(sums, powers[exponent])
        if not _is_enough(more, alpha, beta):
            too_few, sums = too_few + 2**exponent, more
    return too_few + 1


def _summed(one: Floats, other: Floats) -> Floats:
    """For each class the distribution of the sum, with its tails piled at the grid's ends."""
    cells = one.shape[1]
    size, half = scipy.fft.next_fast_len(2 * cells, real=True), cells // 2
    full = scipy.fft.irfft(scipy.fft.rfft(one, size) * scipy.fft.rfft(other, size), size)
    sums = full[:, half : half + cells].clip(0)
    sums[:, 0] += full[:, :half].sum(axis=1)
    sums[:, -1] += full[:, half + cells :].sum(axis=1)
    return sums


def _is_enough(sums: Floats, alpha: float, beta: float) -> bool:
    """Lowers the threshold until the first class's error is alpha, and reads the second's."""
    first_errors, second_errors = np.cumsum(sums[:, ::-1], axis=1)
    return bool(np.interp(alpha, first_errors[:-1], second_errors[-2::-1]) <= beta * (1 + 1e-6))


def _by_central_limit(evidence: Evidence, alpha: float, beta: float) -> int | None:
    """Steps too small for the grid are so many that their sum is normal."""
    gap, spread = 0.0, 0.0
    for steps, rate in zip(evidence.steps, (alpha, beta), strict=True):
        mean = np.sum(steps.chances * steps.values)
        gap -= mean
        spread -= ndtri(rate) * np.sum(steps.chances * (steps.values - mean) ** 2) ** 0.5
    return math.ceil((spread / gap) ** 2) if gap > 0 else None
