"""Leaning a classifier's training towards the cases that have the most at stake."""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from bayesrule.base.decider import Decider
from bayesrule.base.held_out import HeldOut
from bayesrule.base.scorer import Scorer
from bayesrule.data.errors import collect_notices
from bayesrule.data.table import Floats
from bayesrule.decision.varying import CaseLosses
from bayesrule.rules.training import Training
from bayesrule.validation.calibration import Calibrate, calibrated

LEANT = "The stakes vary widely, and training that favours the costly cases validated better."
_WIDE = 0.75  # the stakes' standard deviation over their mean; below it, weights change little
_LIGHTEST, _HEAVIEST = 0.1, 0.99  # of the mean stake, and a quantile: no few rows decide the fit
_FEWEST_ROWS = 300
_SURE = 1.5  # standard errors; where leaning cannot help it only adds noise, and so loses


def leaning(
    training: Training, plain: Decider, calibrate: Calibrate
) -> tuple[Scorer, HeldOut] | None:
    """The classifier fitted with each case weighted by its stakes, and its record, if the stakes
    vary widely and it does better on the held-out rows.

    A case's weight does not depend on its class, so the posteriors keep their meaning.
    """
    cases, scorer, record = training.cases, training.scorer, plain.record
    if training.is_frozen or scorer.is_given or scorer.stated_priors is not None:
        return None
    if cases.costs is None or record is None or len(record) < _FEWEST_ROWS:
        return None
    stakes = CaseLosses(plain.loss, cases.costs).stakes()
    if cases.scale.are_counts or stakes.std() <= _WIDE * stakes.mean():
        return None
    limits = _LIGHTEST * stakes.mean(), max(np.quantile(stakes, _HEAVIEST), stakes.mean())
    factors = stakes.clip(*limits) / np.average(stakes.clip(*limits), weights=cases.sizes)
    own = replace(training, cases=cases.with_weights(cases.sizes * factors), survey=None)
    try:
        with collect_notices():  # the plain fit has given them
            leant, scores = calibrated(own.scorer, own.record(), calibrate)
    except (TypeError, ValueError):  # as from another library's classifier that takes no weights
        return None
    if record.costs is None or not np.array_equal(scores.codes, record.codes):
        return None
    losses = CaseLosses(plain.loss, record.costs)
    if not _is_better(scores, record, losses, losses.stakes().clip(*limits), plain):
        return None
    return replace(leant, priors=plain.scorer.priors), _rescored(record, scores)


def _is_better(
    scores: HeldOut, record: HeldOut, losses: CaseLosses, stakes: Floats, plain: Decider
) -> bool:
    """Surely so by the Brier score with each row weighted by its stakes, and no worse in loss.

    The loss alone rests on the few costly cases near a cut-off, and is too noisy to choose by.
    """
    rows, truth = np.arange(len(record)), np.eye(len(plain.classes))[record.codes]
    weights = record.weights * np.exp(plain.shift)[record.codes]
    costs = losses.for_classes(record.codes)

    def judged(own: HeldOut) -> Floats:
        posteriors = softmax(own.log_posteriors + plain.shift, axis=1)
        brier = stakes * np.sum((posteriors - truth) ** 2, axis=1)
        return weights * np.array([brier, costs[rows, losses.best(posteriors)]])

    gains, savings = judged(record) - judged(scores)
    clusters = rows if record.clusters is None else record.clusters
    error = np.linalg.norm(np.bincount(clusters, gains - gains.mean()))
    return bool(gains.sum() > _SURE * error and savings.sum() >= 0)


def _rescored(record: HeldOut, scores: HeldOut) -> HeldOut:
    """The same rows with their own weights, and the other model's scores."""
    own = record.in_sample and scores.in_sample and _rescored(record.in_sample, scores.in_sample)
    folds = record.in_folds and scores.in_folds and _rescored(record.in_folds, scores.in_folds)
    return replace(record, log_posteriors=scores.log_posteriors, in_sample=own, in_folds=folds)
