"""Pictures of how well a model does.

Given rows, they follow `evaluate`: a fitted model is tested on them, so they must be new to it, and
an unfitted one is cross-validated. Without rows they use a fitted rule's held-out record, or
else the model's densities, and say so if those were learnt.
"""

from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from sklearn.base import BaseEstimator

from bayesrule.base.decider import Decider
from bayesrule.data.cases import Cases
from bayesrule.data.errors import InputError
from bayesrule.data.names import listed, require_names
from bayesrule.data.table import Floats
from bayesrule.data.types import ColumnLike, Name, TableLike
from bayesrule.decision.priors import safe_log
from bayesrule.reports.formats import named, percent
from bayesrule.reports.plot import style
from bayesrule.reports.watched import null_of, watched_class
from bayesrule.theory.points import Points
from bayesrule.validation.confusion import Confusion
from bayesrule.validation.evaluation import Evaluation
from bayesrule.validation.figures import error_rates, risk_curve, roc_curve
from bayesrule.validation.means import Rows
from bayesrule.validation.net_benefit import net_benefit as benefits
from bayesrule.validation.outcomes import Outcomes
from bayesrule.validation.recorded import recorded_outcomes
from bayesrule.validation.sensitivity import Sensitivity

_DRAWS = 100_000
_THRESHOLDS = np.arange(100) / 100
_GUIDE: style.Look = {"color": style.GREY, "linestyle": ":", "linewidth": 1.2}


def roc(
    model: BaseEstimator | Outcomes,
    X: TableLike | None = None,
    y: ColumnLike | None = None,
    *,
    null_class: Name | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw detections against false alarms over all thresholds, and the model's own point.

    Parameters
    ----------
    model : classifier or rule
    X, y : table and column, optional
        Rows to test a fitted model on, or to cross-validate an unfitted one on.
    null_class : name, optional
        A rule's own by default, or else the class that is cheaper to miss, or else the commoner.
    ax : matplotlib Axes, optional
        Where to draw; a new figure by default.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import bayesrule as br
    >>> model = br.BayesClassifier.from_gaussians([0, 2], 1, classes=["well", "ill"])
    >>> br.plot.roc(model, null_class="well").get_ylabel()
    '“ill” cases found'
    """
    outcomes = _tested(model, X, y)
    loss = Decider.of(model).loss if outcomes is None else outcomes.loss
    if len(loss.classes) != 2:
        raise InputError(f"A ROC curve is for two classes, not {listed(loss.classes)}.")
    null = _place(null_class, loss.classes, 1 - _watched(model, outcomes))
    if outcomes is None:
        curve = roc_curve(model, loss.classes[null], assume_densities=True)
        rates = error_rates(model, assume_densities=True).confusion
        alarms, power, area = curve.false_alarm, curve.power, curve.auc
    else:
        points = Points.observed(
            safe_log(outcomes.posteriors), outcomes.truth, loss.classes, outcomes.weights
        )
        alarms, power = points.cuts(null)[1][[null, 1 - null]]
        area, rates = float(np.trapezoid(power, alarms)), Evaluation.of(outcomes).rates
    point = rates[[null, 1 - null], loss.verdicts[1 - null]]
    ax = _axes(ax, model, outcomes)
    entries: style.Legend = [
        (ax.plot(alarms, power, **style.stroke(0))[0], f"every threshold (area {area:.3f})"),
        (
            _point(ax, *point),
            f"this rule: {percent(point[1])} found, {percent(point[0])} false alarms",
        ),
        (ax.plot([0, 1], [0, 1], **_GUIDE)[0], "guessing"),
    ]
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    quiet, sought = map(named, loss.classes[[null, 1 - null]])
    return _finish(ax, f"false alarms among {quiet} cases", f"{sought} cases found", "xy", entries)


def risk(
    model: BaseEstimator | Outcomes,
    X: TableLike | None = None,
    y: ColumnLike | None = None,
    *,
    label: Name | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the least risk at each prior of a class, the model's own line, and the minimax line.

    Parameters
    ----------
    model : classifier or rule
    X, y : table and column, optional
        Rows to test a fitted model on, or to cross-validate an unfitted one on.
    label : name, optional
        The class to look out for: by default the dearest to miss, or else the rarest.
    ax : matplotlib Axes, optional
        Where to draw; a new figure by default.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import bayesrule as br
    >>> model = br.BayesClassifier.from_gaussians([0, 2], 1, classes=["well", "ill"])
    >>> br.plot.risk(model, label="ill").get_xlabel()
    'share of “ill” (prior)'
    """
    outcomes = _tested(model, X, y)
    classes = (outcomes.loss if outcomes else Decider.of(model)).classes
    k = _place(label, classes, _watched(model, outcomes))
    if outcomes is None:
        curve = risk_curve(model, label=classes[k], assume_densities=True)
        now = np.asarray(Decider.of(model).priors)[k]
    else:
        sensitivity = Sensitivity(outcomes)
        curve, now = sensitivity.curve(k), sensitivity.mix[k]
    least, peak = curve.bayes_risk.min(), curve.bayes_risk.max()
    own, ax = np.interp(now, curve.priors, curve.rule_risk), _axes(ax, model, outcomes)
    entries: style.Legend = [
        (ax.plot(curve.priors, curve.bayes_risk, **style.stroke(0))[0], "best for each share"),
        (ax.plot(curve.priors, curve.rule_risk, **style.stroke(1))[0], "this rule"),
        (ax.axhline(peak, **style.stroke(2) | {"linewidth": 1.2}), f"minimax, {peak:.3g}"),
        (_point(ax, now, own), f"now, {own:.3g}"),
    ]
    ax.set(xlim=(0, 1), ylim=(least, least + (1.6 * (max(peak, own) - least) or 1)))
    height = "loss per case" + " (below 0, a gain)" * bool(least < 0)
    return _finish(ax, f"share of {named(curve.label)} (prior)", height, "x", entries)


def reject(
    model: BaseEstimator | Outcomes,
    X: TableLike | None = None,
    y: ColumnLike | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Draw the error as more cases are rejected, the riskiest first. Both are shares of all.

    Parameters
    ----------
    model : classifier or rule
    X, y : table and column, optional
        Rows to test a fitted model on, or to cross-validate an unfitted one on.
    ax : matplotlib Axes, optional
        Where to draw; a new figure by default.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import bayesrule as br
    >>> model = br.BayesClassifier.from_gaussians([0, 2], 1, classes=["well", "ill"])
    >>> br.plot.reject(model).get_ylabel()
    'cases decided wrongly'
    """
    tested = _tested(model, X, y)
    outcomes = tested or _simulated(model)
    evaluation, loss, truth = Evaluation.of(outcomes).under(), outcomes.loss, outcomes.truth
    risks = loss.risk(np.asarray(outcomes.posteriors))
    deciding = np.where(loss.abstentions, np.inf, risks)
    worry = deciding.min(axis=1)
    if loss.abstentions.any():
        worry = worry - risks[:, loss.abstentions].min(axis=1)
    taken = np.where(loss.abstentions[outcomes.actions], deciding.argmin(axis=1), outcomes.actions)
    weights = outcomes.sizes * evaluation.class_mix[truth] / evaluation.tally.sizes[truth]
    _, ties = np.unique(-worry, return_inverse=True)  # cases that tie are rejected together
    rejected = np.append(0, np.bincount(ties, weights).cumsum())
    spared = np.append(0, np.bincount(ties, weights * loss.mistakes[truth, taken]).cumsum())
    now, ax = (evaluation.reject_rate.value, evaluation.error.value), _axes(ax, model, tested)
    entries: style.Legend = [
        (ax.plot(rejected, spared[-1] - spared, **style.stroke(0))[0], "riskiest cases first"),
        (_point(ax, *now), f"this rule: {percent(now[0])} set aside, {percent(now[1])} wrong"),
    ]
    ax.set(xlim=(0, 1), ylim=(0, 1.1 * spared[-1] or 0.01))
    return _finish(ax, "cases set aside (reject rate)", "cases decided wrongly", "xy", entries)


def calibration(
    model: BaseEstimator | Outcomes,
    X: TableLike | None = None,
    y: ColumnLike | None = None,
    *,
    label: Name | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw how often a class is true, with a 95% interval, against the probability given to it.

    Parameters
    ----------
    model : classifier or rule
    X, y : table and column, optional
        Rows to test a fitted model on, or to cross-validate an unfitted one on.
    label : name, optional
        Of two classes, by default the dearest to miss, or else the rarest. Of more, each row's
        most probable one.
    ax : matplotlib Axes, optional
        Where to draw; a new figure by default.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import bayesrule as br
    >>> model = br.BayesClassifier.from_gaussians([0, 2], 1, classes=["well", "ill"])
    >>> br.plot.calibration(model, [[0], [1], [3]], ["well", "well", "ill"]).get_xlabel()
    'probability given to “ill”'
    """
    outcomes = _tested(model, X, y)
    if outcomes is None:
        raise InputError("Calibration is measured on labelled rows. Give X and y.")
    classes, truth = outcomes.loss.classes, outcomes.truth
    chances = np.asarray(outcomes.posteriors)
    if outcomes.priors is not None:  # back to the mix that these rows have
        counts = np.bincount(truth, outcomes.weights, len(classes))
        chances = chances * counts / np.where(outcomes.priors > 0, outcomes.priors, np.inf)
        chances /= chances.sum(axis=1, keepdims=True)
    if label is None and len(classes) > 2:
        k, subject = chances.argmax(axis=1), "the likeliest class"
    else:
        k = np.full(len(truth), _place(label, classes, _watched(model, outcomes)))
        subject = named(classes[k[0]])
    said, count = chances[np.arange(len(truth)), k], 10 if len(truth) >= 1000 else 5
    bins = np.unique(np.minimum(said * count, count - 1).astype(int), return_inverse=True)[1]
    shape, is_true = (bins.max() + 1, 2), (truth == k).astype(np.intp)
    tally = Confusion.of(bins, is_true, shape, outcomes.weights, outcomes.clusters)
    means, found = np.bincount(bins, said * outcomes.sizes) / tally.sizes, tally.rates[:, 1]
    reach = np.abs(tally.rate_intervals()[:, 1].T - found)
    ax = style.axes(ax)
    look: style.Look = {"color": style.BLUE, "marker": "o", "elinewidth": 1, "capsize": 2}
    entries: style.Legend = [
        (ax.errorbar(means, found, reach, **look), "observed"),
        (ax.plot([0, 1], [0, 1], **_GUIDE)[0], "perfect"),
    ]
    ax.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    return _finish(ax, f"probability given to {subject}", "how often it was true", "xy", entries)


def net_benefit(
    model: BaseEstimator | Outcomes,
    X: TableLike | None = None,
    y: ColumnLike | None = None,
    *,
    label: Name | None = None,
    name: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the decision curve: the net benefit of treating cases above each threshold.

    At a threshold t it is (true positives − false positives × t / (1 − t)) / cases. A model is of
    use where it beats treating all and treating none. Several models may share one axes.

    Parameters
    ----------
    model : classifier or rule
    X, y : table and column, optional
        Rows to test a fitted model on, or to cross-validate an unfitted one on.
    label : name, optional
        The class to look out for: by default the dearest to miss, or else the rarest.
    name : str, optional
        What the legend calls this model.
    ax : matplotlib Axes, optional
        Where to draw; a new figure by default.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import bayesrule as br
    >>> model = br.BayesClassifier.from_gaussians([0, 2], 1, classes=["well", "ill"])
    >>> br.plot.net_benefit(model, label="ill").get_ylabel()
    'net benefit'
    """
    tested = _tested(model, X, y)
    outcomes = tested or _simulated(model)
    classes, mix = outcomes.loss.classes, Evaluation.of(outcomes).under().priors
    k = _place(label, classes, _watched(model, tested))
    cases = outcomes.truth == k, Rows.of(outcomes, mix).shares, _THRESHOLDS
    own = benefits(np.asarray(outcomes.posteriors)[:, k], *cases)
    ax = _axes(ax, model, tested)
    earlier = sum(line.get_gid() == "net benefit" for line in ax.lines)
    (line,) = ax.plot(_THRESHOLDS, own, gid="net benefit", **style.stroke(earlier))
    entries = style.legend_so_far(ax) if earlier else []
    entries.insert(earlier, (line, name or (f"model {earlier + 1}" if earlier else "this model")))
    if not earlier:
        everyone = benefits(np.ones(len(outcomes.truth)), *cases)
        entries += [
            (ax.plot(_THRESHOLDS, everyone, color=style.GREY, linewidth=1.2)[0], "treat all"),
            (ax.plot(_THRESHOLDS, 0 * everyone, **_GUIDE)[0], "treat none"),
        ]
        top = everyone[0] or 0.01
        ax.set(xlim=(0, 1), ylim=(-0.2 * top, 1.1 * top))
    return _finish(
        ax, f"threshold on the chance of {named(classes[k])}", "net benefit", "x", entries
    )


def _watched(model: BaseEstimator | Outcomes, tested: Outcomes | None) -> int:
    if tested is None:
        decider = Decider.of(model)
        return watched_class(decider.loss, np.asarray(decider.priors), decider.null)
    null = None if tested is model else null_of(model, tested.loss.classes)
    return watched_class(tested.loss, Evaluation.of(tested).under().class_mix, null)


def _tested(
    model: BaseEstimator | Outcomes, X: TableLike | None, y: ColumnLike | None
) -> Outcomes | None:
    """None with neither rows nor a record. The report passes its `Outcomes` as the model."""
    if (X is None) != (y is None):
        raise InputError("Give both X and y, or neither.")
    if X is not None:
        outcomes = Outcomes.of(model, X, y)
    elif isinstance(model, Outcomes):
        outcomes = model
    elif Decider.of(model).record is not None:
        outcomes = recorded_outcomes(model)
    else:
        return None
    if outcomes.posteriors is None:
        raise InputError("This picture needs a model that gives probabilities (predict_proba).")
    return outcomes


def _axes(ax: Axes | None, model: BaseEstimator, tested: Outcomes | None) -> Axes:
    ax = style.axes(ax)
    if tested is None and not Decider.of(model).scorer.is_given:
        style.note_learnt(ax)
    return ax


def _simulated(model: BaseEstimator) -> Outcomes:
    decider = Decider.of(model)
    density, each = decider.scorer.require_density(), _DRAWS // len(decider.classes)
    draws = [density.sample(each, k, label=name) for k, name in enumerate(decider.classes)]
    X, y = np.concatenate(draws), np.repeat(decider.classes, each)
    outcomes = Outcomes.scored(model, Cases.of(X, y), None)
    return replace(outcomes, priors=decider.priors, posteriors=model.predict_proba(X))


def _place(name: Name | None, classes: np.ndarray, default: int) -> int:
    return default if name is None else require_names([name], classes, "class", "The model")[0]


def _point(ax: Axes, x: float | Floats, y: float | Floats) -> Line2D:
    return ax.plot(x, y, clip_on=False, zorder=5, **style.POINT)[0]


def _finish(ax: Axes, x: str, y: str, shares: str, entries: style.Legend) -> Axes:
    style.label_axes(ax, x, y, shares)
    style.legend(ax, entries)
    return ax
