"""Blending and calibrating at once: a weighted sum of log posteriors, fitted on held-out rows."""

import math
from dataclasses import dataclass, replace

import numpy as np
import scipy

from bayesrule.base.calibration import compressed
from bayesrule.data.levels import Codes
from bayesrule.data.table import Floats
from bayesrule.decision.policy import write_posteriors

KNEE, MOST_AGREED = 3.0, 30.0
_WIDEST_GAP = 1e4
# As in Platt scaling, or perfect scores would grow for ever. His whole row flattens true tails.
_DOUBTED_ROWS = 0.2
# Prior precisions: the weights are alike, they sum to 1, and the biases are 0.
_ALIKE, _SUM_TO_ONE, _UNBIASED = 10.0, 1.0, 2.0
_LEAST_WEIGHT, _NEAR = 0.03, 1.002


def compressed_scores(
    scores: Floats, knee: float = KNEE, most_agreed: float = MOST_AGREED
) -> Floats:
    """scores[model, row, class] less each row's largest, growing only as a logarithm past the knee.

    So a model that is absurdly sure of itself cannot overrule the others. What the median model
    would lose by that is given back, which keeps the tails that they agree on. A model that can
    make nothing of a row has no opinion on it.
    """
    with np.errstate(invalid="ignore"):
        gaps = np.minimum(scores.max(axis=-1, keepdims=True) - scores, _WIDEST_GAP)
    gaps[np.isnan(gaps)] = 0
    if math.isinf(knee):
        return -gaps
    ordered, middle = np.sort(gaps, axis=0), len(gaps) // 2
    agreed = np.minimum((ordered[middle] + ordered[~middle]) / 2, most_agreed)
    return -np.minimum(gaps, compressed(gaps, knee) + (agreed - compressed(agreed, knee)))


@dataclass(frozen=True, eq=False)
class Stack:
    """The scores Σ_m weights[m] × compressed[m] + biases. `misfit` is what fitting made least."""

    weights: Floats
    biases: Floats
    misfit: float

    def scores(self, inputs: Floats) -> Floats:
        return np.tensordot(self.weights, inputs, 1) + self.biases


@dataclass(frozen=True, eq=False)
class Stacker:
    """Held-out rows. The log loss leans towards the classes with a greater `emphasis`.

    It is that of the posteriors under the same emphasis, so the result is still calibrated.
    """

    codes: Codes
    sizes: Floats
    emphasis: Floats

    def choose(self, scores: Floats, *, is_frugal: bool) -> Codes:
        """The candidates worth keeping, for scores[candidate, row, class].

        A frugal blend, for many rows, has only as many as it takes to come near the whole.
        """
        whole = self.fit(compressed_scores(scores))
        ranked = np.argsort(-whole.weights, kind="stable")
        kept = ranked[: max(int(np.sum(whole.weights >= _LEAST_WEIGHT)), 1)]
        for count in range(1, len(kept) if is_frugal else 0):
            if self.fit(compressed_scores(scores[kept[:count]])).misfit < _NEAR * whole.misfit:
                return np.sort(kept[:count])
        return np.sort(kept)

    def fit(self, inputs: Floats) -> Stack:
        """The best stack for compressed[candidate, row, class]."""
        count, rows, classes = inputs.shape
        flat, offsets = inputs.reshape(count, -1), np.log(self.emphasis)
        sizes = self.sizes * self.emphasis[self.codes]
        sizes *= rows / (sizes.sum() or 1)
        doubts = _DOUBTED_ROWS / (np.bincount(self.codes)[self.codes] + 2)
        targets = np.eye(classes)[self.codes] * (1 - doubts[:, None]) + doubts[:, None] / classes
        targets *= sizes[:, None]
        posteriors = np.empty((rows, classes))

        def misfit(point: Floats) -> tuple[float, Floats]:
            weights, biases = point[:count], point[count:]
            write_posteriors((weights @ flat).reshape(rows, classes), biases + offsets, posteriors)
            residuals = posteriors * sizes[:, None] - targets
            spread, excess = weights - weights.mean(), weights.sum() - 1
            pull = np.append(_ALIKE * spread + _SUM_TO_ONE * excess, _UNBIASED * biases)
            prior = _ALIKE * spread @ spread + _SUM_TO_ONE * excess**2 + _UNBIASED * biases @ biases
            value = prior / 2 - (targets * np.log(posteriors + 1e-300)).sum()
            return value, np.append(flat @ residuals.ravel(), residuals.sum(axis=0)) + pull

        start = np.append(np.full(count, 1 / count), np.zeros(classes))
        bounds = [(0, None)] * count + [(None, None)] * classes
        options = {"ftol": 1e-7, "maxiter": 100}
        best = scipy.optimize.minimize(
            misfit, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options
        )
        return Stack(best.x[:count], best.x[count:], best.fun)

    def cross_fitted(self, inputs: Floats, folds: Codes) -> Floats:
        """Each row's blended scores, from a stack that was fitted to the rows of other folds."""
        scores = np.empty(inputs.shape[1:])
        for fold in np.unique(folds):
            rest = folds != fold
            others = replace(self, codes=self.codes[rest], sizes=self.sizes[rest])
            scores[~rest] = others.fit(inputs[:, rest]).scores(inputs[:, ~rest])
        return scores
