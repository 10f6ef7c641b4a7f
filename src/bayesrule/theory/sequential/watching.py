"""How long Page's CUSUM runs before an alarm, and the threshold that gives a wanted run.

The sum starts again whenever it falls to 0, so a run is a string of sequential tests between 0 and
the threshold. Its mean length is that of one test over the chance that a test ends above.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy

from bayesrule.data.errors import InputError, RowError
from bayesrule.data.levels import Codes
from bayesrule.data.table import Floats
from bayesrule.kernels.cusum import accumulate
from bayesrule.theory.sequential.steps import CERTAIN, Evidence, Steps
from bayesrule.theory.sequential.walk import ROUNDING, PathWalk, Walk, walk_of

_LEAST = 1e-5  # a threshold at which any step up raises an alarm
_PRECISION = 1e-7


@dataclass(frozen=True)
class RunLengths:
    """The mean number of observations up to an alarm, from a sum of 0.

    mean_run_length: while nothing has changed, so that the alarm is false.
    mean_delay: after a change.
    Where they were measured on held-out rows, each has a 95% interval from `low` to `high`.
    """

    mean_run_length: float
    mean_delay: float
    method: str


def watch(steps: Floats, threshold: float, sign: float = 1.0) -> tuple[Floats, Codes]:
    """The sum after each step, and the steps at which it raises an alarm and starts again."""
    sums, alarms = np.empty(len(steps)), np.empty(len(steps), np.intp)
    count = accumulate(np.ascontiguousarray(steps), sign, threshold - ROUNDING, sums, alarms)
    if count < 0:
        raise RowError(-1 - count, "its log ratio is not a number.")
    return sums, alarms[:count].copy()


def run_lengths(evidence: Evidence, null: int, threshold: float) -> RunLengths:
    both = evidence.steps[null], evidence.steps[1 - null].mirrored()
    walks = [_walk(steps, threshold, evidence) for steps in both]
    exits = [walk.exit(0, threshold) for walk in walks]
    before, after = (found.mean_steps / found.above if found.above else math.inf for found in exits)
    method = " and ".join(dict.fromkeys(walk.method for walk in walks))
    return RunLengths(before, after, method + " on sampled log ratios" * bool(evidence.batches))


def threshold_for(evidence: Evidence, null: int, run_length: float) -> float:
    """The least threshold whose mean run between false alarms is no shorter than asked."""
    steps = evidence.steps[null]

    def surplus(threshold: float, walk: Walk) -> float:
        found = walk.exit(0, threshold)
        return math.log(found.mean_steps / max(found.above, 1e-300) / run_length) + ROUNDING

    # True likelihood ratios need no more than ln(run length); overconfident scores do.
    safe = math.log(run_length)
    while surplus(safe, walk := _walk(steps, safe, evidence)) < 0:
        if (safe := 2 * safe) > CERTAIN / 2:
            raise InputError(
                "No threshold gives so long a run: the log ratios do not tell the classes apart, "
                "or are far too confident. They must be larger for the second class than the first."
            )
    if surplus(_LEAST, walk) >= 0:
        return _LEAST
    threshold = scipy.optimize.brentq(surplus, _LEAST, safe, args=(walk,), xtol=_PRECISION)
    if isinstance(walk, PathWalk):
        threshold += 2 * _PRECISION
        return min(walk.lowest_exit(0, threshold), max(safe, threshold))
    if walk.smooth:
        return float(threshold)
    # The grid blurs the sums by a cell or two, and a likely sum may lie just at the threshold.
    return float(threshold * (1 + 2 / walk.cells))


def least_threshold(is_safe: Callable[[float], bool], safe: float) -> float:
    """By bisection, below one that is known to be safe."""
    unsafe = 0.0
    while safe - unsafe > _PRECISION * max(safe, 1):
        middle = (safe + unsafe) / 2
        unsafe, safe = (unsafe, middle) if is_safe(middle) else (middle, safe)
    return float(safe)


def _walk(steps: Steps, threshold: float, evidence: Evidence) -> Walk:
    return walk_of(steps, 0, threshold, smooth=evidence.kind == "continuous")
