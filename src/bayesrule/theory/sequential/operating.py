"""The error rates and lengths of a sequential test, and the bounds that give wanted rates."""

import functools
import math
from dataclasses import dataclass

import numpy as np
import scipy

from bayesrule.data.errors import InputError
from bayesrule.theory.sequential.fixed_size import fixed_sample_size
from bayesrule.theory.sequential.steps import CERTAIN, Evidence, Steps
from bayesrule.theory.sequential.walk import ROUNDING, GridWalk, PathWalk, Walk, walk_of

Pair = tuple[float, float]
_MOST_ROUNDS = 1000


@dataclass(frozen=True)
class OperatingCharacteristic:
    """What a sequential test does in the long run. Pairs have one value for each true class.

    alpha, beta: the chances of the wrong decision under the first and the second class.
    undecided: the chance of reaching the cap on the steps with no decision.
    fixed_sample_size: what a test of fixed length needs for the error rates that were asked for.
    tolerance: how far alpha and beta may be from the truth; three standard errors if sampled.
        Where they were measured on held-out rows, each has a 95% interval from `low` to `high`.
    """

    alpha: float
    beta: float
    mean_steps: Pair
    undecided: Pair
    fixed_sample_size: int | None
    method: str
    tolerance: float


def wald_bounds(alpha: float, beta: float) -> Pair:
    """Exact if the log ratio never overshot a bound."""
    return math.log(beta) - math.log1p(-alpha), math.log1p(-beta) - math.log(alpha)


def guaranteed_bounds(alpha: float, beta: float) -> Pair:
    """By Ville's inequality, true likelihood ratios never err more often than asked."""
    return math.log(beta), -math.log(alpha)


def operating_characteristic(
    evidence: Evidence, bounds: Pair, wanted: Pair, cap: int | None
) -> OperatingCharacteristic:
    bands = _bands(bounds)
    walks = _walks(evidence, bounds)
    first, second = (walk.exit(*band, cap) for walk, band in zip(walks, bands, strict=True))
    tolerance = max(first.tolerance, second.tolerance)
    method = " and ".join(dict.fromkeys(walk.method for walk in walks))
    if evidence.batches:
        rates = [error_rates(batch, bounds, cap) for batch in evidence.batches]
        tolerance += 3 * float(np.std(rates, axis=0, ddof=1).max()) / len(rates) ** 0.5
        method += " on sampled log ratios"
    return OperatingCharacteristic(
        first.above,
        second.above,
        (first.mean_steps, second.mean_steps),
        (first.undecided, second.undecided),
        fixed_sample_size(evidence, *wanted),
        method,
        tolerance,
    )


def error_rates(evidence: Evidence, bounds: Pair, cap: int | None = None) -> Pair:
    pairs = zip(_walks(evidence, bounds), _bands(bounds), strict=True)
    first, second = (walk.exit(*band, cap).above for walk, band in pairs)
    return first, second


def exact_bounds(evidence: Evidence, alpha: float, beta: float) -> Pair:
    """The narrowest bounds whose error rates are no more than asked.

    Moving one bound outwards lowers its own error rate and raises the other's. So from the bounds
    that one observation needs, each in turn is moved as far as it must, until neither has to.
    """
    rates, safe = (alpha, beta), guaranteed_bounds(alpha, beta)
    low, high = _quantile(evidence.steps[0], alpha), -_quantile(evidence.steps[1], beta)
    if high - low > 4 * ROUNDING:  # one observation is enough
        threshold = float(np.clip([low, high], *safe).mean())
        threshold = threshold if low < threshold < high else (low + high) / 2
        return threshold, threshold
    safe, walks = _safe_bounds(evidence, safe, rates)
    precision = 1e-10 if evidence.kind == "continuous" else 1e-5
    # Each class's own bound, in the direction of its wrong decision.
    reaches, farthest = [low, -high], [safe[1], -safe[0]]
    for _ in range(_MOST_ROUNDS):
        before = list(reaches)
        for k, walk in enumerate(walks):
            span = min(reaches[k], farthest[k]), farthest[k]
            reaches[k] = _least_safe(walk, -reaches[1 - k], span, rates[k], precision)
        if reaches == before:
            break
    else:
        return safe
    for k, walk in enumerate(walks):
        if isinstance(walk, PathWalk):
            lowest = walk.lowest_exit(-reaches[1 - k], reaches[k])
            reaches[k] = lowest if lowest < CERTAIN / 2 else farthest[k]
    return -reaches[1], reaches[0]


def _bands(bounds: Pair) -> tuple[Pair, Pair]:
    """The bounds as each class's steps meet them."""
    return bounds, (-bounds[1], -bounds[0])


def _walks(evidence: Evidence, bounds: Pair) -> list[Walk]:
    smooth = evidence.kind == "continuous"
    return [
        walk_of(steps, *band, smooth=smooth)
        for steps, band in zip(evidence.steps, _bands(bounds), strict=True)
    ]


def _quantile(steps: Steps, rate: float) -> float:
    """The value that steps exceed with at most this chance."""
    return float(steps.values[steps.at_least(steps.values) > rate * (1 + ROUNDING)][-1])


def _safe_bounds(evidence: Evidence, bounds: Pair, rates: Pair) -> tuple[Pair, list[Walk]]:
    """Overconfident scores, which are not true ratios, need more than the guaranteed bounds."""
    for widening in (1, 1.1, 1.5, 2, 4, 8):
        wider = widening * bounds[0], widening * bounds[1]
        walks = _walks(evidence, wider)
        if all(w.risk(*b) <= rate for w, b, rate in zip(walks, _bands(wider), rates, strict=True)):
            return wider, walks
    raise InputError(
        "No bounds give these error rates: the log ratios do not tell the classes apart, or are "
        "far too confident. They must be larger for the second class than for the first."
    )


def _least_safe(walk: Walk, lower: float, span: Pair, rate: float, precision: float) -> float:
    """The least upper bound within the span that keeps the rate, as the span's end does."""
    allowed = rate if isinstance(walk, GridWalk) else rate * (1 + ROUNDING)

    @functools.cache
    def surplus(bound: float) -> float:
        return math.log(max(walk.risk(lower, bound), 1e-300) / allowed)

    unsafe, safe = span
    if surplus(unsafe) <= 0:
        return unsafe
    move = 1.5 * surplus(unsafe)  # the rate falls about as exp(-bound)
    while surplus(bound := min(unsafe + move + precision, safe)) > 0:
        if bound == safe:
            return safe
        unsafe, move = bound, 4 * move
    # Where the rate jumps, the root may be reported on either side of the jump.
    return scipy.optimize.brentq(surplus, unsafe, bound, xtol=precision) + 2 * precision
