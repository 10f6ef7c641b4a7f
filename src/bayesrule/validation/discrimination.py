"""How well held-out scores put two classes in order."""

import numpy as np
from scipy.special import expit, logit, stdtrit

from bayesrule.base.held_out import HeldOut
from bayesrule.data.levels import Codes
from bayesrule.data.table import Floats
from bayesrule.data.types import Mask
from bayesrule.validation.intervals import CONFIDENCE, Estimate, inflation_for
from bayesrule.validation.reach import drifts, reaching


def area_under_curve(record: HeldOut) -> Estimate:
    area, influences = _of_record(record)
    inflation = inflation_for(2 * (1 - area)) if record.folds else 1
    found = area_interval(area, influences, record.codes, record.clusters, inflation)
    return reaching(found, drifts(record, lambda own: _of_record(own)[0]), 0, 1)


def area_and_influences(scores: Floats, is_sought: Mask, weights: Floats) -> tuple[float, Floats]:
    """The chance that a row that is sought outscores another, and each row's part in its error."""
    ranks = np.unique(scores, return_inverse=True)[1]
    shares = weights / np.where(is_sought, weights[is_sought].sum(), weights[~is_sought].sum())
    first, second = (np.bincount(ranks, shares * own) for own in (~is_sought, is_sought))
    beaten, beating = np.cumsum(first) - first / 2, 1 - np.cumsum(second) + second / 2
    area = float(np.clip(second @ beaten, 0, 1))
    return area, shares * (np.where(is_sought, beaten[ranks], beating[ranks]) - area)


def area_interval(
    area: float, influences: Floats, truth: Codes, clusters: Codes | None, inflation: float
) -> Estimate:
    """DeLong's on the logit scale, which counts clusters and heeds weights."""
    counts = np.bincount(truth)
    if clusters is not None:
        influences = np.bincount(clusters, influences).astype(float)
        counts = np.bincount(np.unique(clusters * len(counts) + truth) % len(counts))
    counts = counts[counts > 0]
    fewest = counts.min() * max(len(counts) - 1, 1)
    # One more row of the smaller class on the wrong side keeps a perfect order in doubt.
    centre = (area * fewest + 0.5) / (fewest + 1)
    variance = (influences @ influences + 0.25 / (fewest + 1) ** 2) * inflation
    reach = stdtrit(max(fewest - 1, 1), (1 + CONFIDENCE) / 2) * variance**0.5
    low, high = expit(logit(centre) + np.array([-reach, reach]) / (centre * (1 - centre)))
    return Estimate(area, min(low, area), max(high, area))


def _of_record(record: HeldOut) -> tuple[float, Floats]:
    with np.errstate(invalid="ignore"):
        scores = np.nan_to_num(record.log_posteriors @ [-1.0, 1.0], posinf=np.inf, neginf=-np.inf)
    return area_and_influences(scores, record.codes == 1, record.weights)
