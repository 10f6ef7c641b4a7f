"""How one observation's log ratio is distributed: from a model's densities, or as given."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy
from scipy.special import ndtr

from bayesrule.base.scorer import Scorer
from bayesrule.data.errors import InputError, collect_notices
from bayesrule.data.seeds import generator_of
from bayesrule.data.table import Floats, Table
from bayesrule.data.types import Seed
from bayesrule.densities.normal.normals import Normals
from bayesrule.theory.laws import normals_of
from bayesrule.theory.quadratic_form import QuadraticForm, log_ratio
from bayesrule.theory.sampling import enumerate_outcomes
from bayesrule.theory.sequential.steps import Evidence, Steps

_POINTS = 2**18
_DRAWS = 50_000  # from each class
_MOST_CELLS = 2**22  # of rows that are drawn at once
FEWEST_RATIOS = 16


def of_model(scorer: Scorer, seed: Seed) -> Evidence:
    """By formula for normal classes, by listing the rows if they are few, and else by sampling."""
    if normals := normals_of(scorer):
        return _of_normals(normals)
    density = scorer.require_density()
    if points := enumerate_outcomes(density):
        ratios, chances = _differences(points.scores), points.weights
        return Evidence((Steps.of(ratios, chances[0]), Steps.of(-ratios, chances[1])), "discrete")
    generator = generator_of(seed)
    count = min(_DRAWS, max(_MOST_CELLS // len(density.schema_), 1))

    def sample(k: int) -> Floats:
        blocks = (density.draw(k, count, generator) for _ in range(_DRAWS // count))
        scores = [density.log_likelihood(Table(block, density.schema_)) for block in blocks]
        ratios = _differences(np.concatenate(scores))
        return ratios[~np.isnan(ratios)]

    with collect_notices():  # about rows that the user never saw
        return Evidence.of_samples(sample(0), sample(1))


def as_given(pair: Any) -> Evidence:
    """From two samples, two mappings {log ratio: chance} or two continuous SciPy distributions."""
    problem = (
        "ratios must describe the log ratio under the first class and under the second: two "
        f"samples of {FEWEST_RATIOS} or more numbers, two mappings {{log ratio: chance}} whose "
        "chances sum to 1, or two continuous SciPy distributions."
    )
    try:
        first, second = pair
        if all(hasattr(given, "pdf") for given in pair):
            return Evidence((_of_scipy(first), _of_scipy(second).mirrored()), "continuous")
        if all(isinstance(given, Mapping) for given in pair):
            return Evidence((_of_mapping(first), _of_mapping(second).mirrored()), "discrete")
        samples = [np.asarray(given, dtype=np.float64) for given in pair]
    except (TypeError, ValueError, AttributeError):
        raise InputError(problem) from None
    if any(s.ndim != 1 or len(s) < FEWEST_RATIOS or np.isnan(s).any() for s in samples):
        raise InputError(problem)
    return Evidence.of_samples(*samples)


def _of_normals(normals: Normals) -> Evidence:
    form, other = log_ratio(normals)
    if form.squares.any():
        return Evidence(_of_quadratic(form, max(form.deviation, other.deviation)), "continuous")
    steps = Steps.of_scores(lambda scores: form.mean + form.deviation * scores, _POINTS)
    return Evidence((steps, steps), "continuous")


def _of_quadratic(form: QuadraticForm, deviation: float) -> tuple[Steps, Steps]:
    """Inverts the transform of √(p₀ p₁), which has light tails however unequal the variances are.

    A density may have a pole, so a trace of normal evidence is added to smooth it on the grid.
    """
    reach = min(40, 40 * deviation)
    spacing = 4 * reach / _POINTS
    transform = np.zeros(_POINTS // 2 + 1, complex)
    for part in np.array_split(np.arange(len(transform)), 128):
        s = 0.5 - 0.5j * math.pi * part / reach
        transform[part] = np.exp(form.cumulant(s) + (2.5 * spacing) ** 2 * s * (s - 1) / 2)
        if abs(transform[part[-1]]) <= 1e-18 * abs(transform[0]):
            break
    places = np.arange(-_POINTS // 4, _POINTS // 4 + 1)
    values, middle = spacing * places, scipy.fft.irfft(transform, _POINTS)[places]
    middle[middle < 1e-14 * middle.max()] = 0

    def steps(chances: Floats) -> Steps:
        chances[0] += max(1 - chances.sum(), 0)  # all that is decisive beyond the grid's end
        return Steps.of(values, chances)

    return steps(middle * np.exp(-values / 2)), steps(middle[::-1] * np.exp(-values / 2))


def _differences(scores: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return scores[:, 1] - scores[:, 0]


def _of_scipy(distribution: Any) -> Steps:
    def value_at(scores: Floats) -> Floats:
        low, high = np.split(scores, 2)
        values = np.append(distribution.ppf(ndtr(low)), distribution.isf(ndtr(-high)))
        if np.isnan(values).any():
            raise ValueError
        return values

    return Steps.of_scores(value_at, _POINTS // 8)


def _of_mapping(chances: Mapping[float, float]) -> Steps:
    values, weights = np.array(list(chances.items()), dtype=np.float64).T
    if np.isnan(values).any() or (weights < 0).any() or not abs(weights.sum() - 1) < 1e-6:
        raise ValueError
    return Steps.of(values, weights)
