"""The class mix of rows that have no labels."""

import numpy as np
import scipy
from scipy.special import ndtri
from sklearn.base import BaseEstimator

from bayesrule.base.decider import Decider
from bayesrule.base.held_out import HeldOut
from bayesrule.base.scorer import Scorer
from bayesrule.data.errors import InputError, notify
from bayesrule.data.table import Floats
from bayesrule.data.types import Name, TableLike
from bayesrule.decision.policy import write_posteriors
from bayesrule.decision.priors import safe_log
from bayesrule.validation.intervals import CONFIDENCE, Estimate, inflation_for
from bayesrule.validation.reach import drifts

_MOST_ROUNDS = 2000
_GAP = 1e-10  # how far the mean log likelihood may end below its maximum


def estimate_priors(
    model: BaseEstimator, X: TableLike, *, assume_densities: bool = False
) -> dict[Name, Estimate]:
    """Estimate the class mix of rows that have no labels.

    It assumes that only the mix has changed since training, and not the classes themselves. For a
    rule that was fitted to rows, it is the mix of the held-out classes whose scores match these,
    which needs no calibration. For given densities it is the likeliest mix, found by EM.

    Parameters
    ----------
    model : rule or classifier
    X : table
        The rows.
    assume_densities : bool
        Take the posteriors of a model that was learnt from rows for the truth.

    Returns
    -------
    dict
        Each class's share, with a 95% interval from `low` to `high`. It can be given as `priors`.

    Examples
    --------
    >>> import bayesrule as br
    >>> model = br.BayesClassifier.from_gaussians([0, 20], 1, classes=["low", "high"])
    >>> round(br.estimate_priors(model, [[0], [1], [-1], [19]])["high"], 6)
    0.25
    """
    decider = Decider.of(model)
    scorer, record = decider.scorer, None if assume_densities else decider.record
    if scorer.priors is None:
        raise InputError(
            f"{scorer.name} does not tell the class mix that it was trained on. Fit it inside "
            "MinimumRisk, and pass that."
        )
    if record is None and not (assume_densities or decider.assumes_densities or scorer.is_given):
        raise InputError(
            "This model was learnt from rows, and the estimate would be right only if its "
            "posteriors were. Fit it inside MinimumRisk, which measures them on held-out rows, or "
            "pass assume_densities=True."
        )
    scores = scorer.log_posteriors(X)
    if not len(scores):
        raise InputError("There are no rows to estimate the priors from.")
    likeliest = _likeliest_mix(_reweighted(scores, scorer, scorer.priors > 0), scorer.priors)
    # Posteriors near the likeliest mix make the most precise comparison, if none is ruled out.
    near = (0.9 * likeliest + 0.1 / len(likeliest)) * (scorer.priors > 0)
    found = _reweighted(scores, scorer, near)
    if record is None:
        ratios = _reweighted(scores, scorer, likeliest + 1e-9) / (likeliest + 1e-9)
        shares, reach = likeliest, _reach(found.T @ ratios / len(found), _covariance(found))
    else:
        shares, reach = _matched(found, record, scorer, near)
    estimates = map(Estimate, shares, (shares - reach).clip(0), (shares + reach).clip(max=1))
    return dict(zip(decider.classes.tolist(), estimates, strict=True))


def _reweighted(scores: Floats, scorer: Scorer, mix: np.ndarray) -> Floats:
    """The posteriors under another mix."""
    priors, out = np.asarray(scorer.priors), np.empty(scores.shape)
    write_posteriors(scores, safe_log(mix) - np.log(np.where(priors > 0, priors, 1)), out)
    return out


def _matched(found: Floats, record: HeldOut, scorer: Scorer, near: Floats) -> tuple[Floats, Floats]:
    """The mix of the recorded classes whose mean posteriors are those found, and its half-width."""

    def by_class(own: HeldOut) -> list[tuple[Floats, Floats]]:
        posteriors = _reweighted(own.log_posteriors, scorer, near)
        members = (own.codes == k for k in range(len(near)))
        return [
            (
                np.average(posteriors[rows], axis=0, weights=own.weights[rows]),
                _covariance(posteriors[rows], own.weights[rows], _taken(own.clusters, rows)),
            )
            if rows.any()
            else (np.eye(len(near))[k], np.eye(len(near)))  # nothing is known of its scores
            for k, rows in enumerate(members)
        ]

    def solved(means: Floats) -> Floats:
        shares = scipy.optimize.nnls(means, found.mean(axis=0))[0]
        return shares / shares.sum()

    means, noises = map(np.array, zip(*by_class(record), strict=True))
    shares, means = solved(means.T), means.T
    noise = np.tensordot(shares**2, noises, 1) * (inflation_for(1) if record.folds else 1)
    reach = _reach(means, _covariance(found) + noise)
    for drift in drifts(record, lambda own: np.transpose([mean for mean, _ in by_class(own)])):
        reach += np.abs(solved(means + drift) - shares)
    return shares, reach


def _taken(clusters: np.ndarray | None, rows: np.ndarray) -> np.ndarray | None:
    return None if clusters is None else clusters[rows]


def _covariance(
    values: Floats, weights: Floats | None = None, clusters: np.ndarray | None = None
) -> Floats:
    """That of the mean, with one more row in doubt so that equal rows do not look certain."""
    shares = np.full(len(values), 1 / len(values)) if weights is None else weights / weights.sum()
    parts = (values - shares @ values) * shares[:, None]
    if clusters is not None:
        parts = np.transpose([np.bincount(clusters, column) for column in parts.T])
    classes = values.shape[1]
    return parts.T @ parts + (np.eye(classes) - 1 / classes) / (len(values) + 1) ** 2


def _reach(means: Floats, covariance: Floats) -> Floats:
    """Half of each share's interval, when means[:, class] are mixed to match a noisy mean."""
    inverse = np.linalg.inv(means + 1e-9 * np.eye(len(means)))
    variances = np.einsum("ij,jk,ik->i", inverse, covariance, inverse)
    return ndtri((1 + CONFIDENCE) / 2) * np.sqrt(variances.clip(0))


def _likeliest_mix(likelihoods: Floats, shares: Floats) -> Floats:
    """EM crawls where classes overlap, so each two steps are extrapolated (SQUAREM)."""

    def gains(shares: Floats) -> Floats:
        return 1 / (likelihoods @ shares) @ likelihoods / len(likelihoods)

    def fit(shares: Floats) -> float:
        return float(safe_log(likelihoods @ shares).sum())

    for _ in range(_MOST_ROUNDS):
        gain = gains(shares)
        if gain.max() - 1 <= _GAP:
            break
        once = shares * gain
        twice = once * gains(once)
        step, bend = once - shares, twice - 2 * once + shares
        length = np.linalg.norm(step) / (np.linalg.norm(bend) + 1e-30)
        reached = fit(twice)
        while length > 1:
            leap = shares + 2 * length * step + length**2 * bend
            if (leap[twice > 0] > 0).all() and fit(
                leap := leap.clip(0) / leap.clip(0).sum()
            ) >= reached:
                twice = leap
                break
            length /= 2
        shares = twice
    else:
        notify("The classes overlap so much that the estimate of the priors had not settled.")
    return shares / shares.sum()
