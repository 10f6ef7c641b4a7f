"""Comparing a batch of new cases with the profile of the training cases."""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.base import BaseEstimator

from bayesrule.base.acting import Checked
from bayesrule.base.decider import Decider
from bayesrule.base.pricing import Pricing
from bayesrule.data.costs import CostsLike
from bayesrule.data.display import text_table
from bayesrule.data.errors import InputError, collect_notices
from bayesrule.data.inputs import as_rows, count_rows, is_dask, take_rows
from bayesrule.data.names import find_names, listed
from bayesrule.data.profile.histograms import GAP, NEW
from bayesrule.data.profile.profile import FEWEST_CASES, Profile
from bayesrule.data.types import Name, TableLike
from bayesrule.streaming.dask_input import dask_source
from bayesrule.streaming.sample import Sampling
from bayesrule.streaming.sources import Source
from bayesrule.validation.evaluation import Evaluation
from bayesrule.validation.intervals import Estimate
from bayesrule.validation.outcomes import Outcomes
from bayesrule.validation.prevalence import estimate_priors

_MOST_SHOWN = 40


@dataclass(frozen=True)
class ColumnDrift:
    """stability: the population stability index. Under 0.1 is commonly read as slight.
    gaps: the share of empty cells, in training and now.
    new_share: that of the cells whose category the profile lacks.
    """

    stability: float
    has_changed: bool
    gaps: tuple[float, float]
    new_share: float
    new_categories: tuple[Name, ...]


@dataclass(frozen=True, repr=False)
class Drift:
    """How a batch differs from training. The mixes are empty if the rule has no held-out record.

    unusual: the share of rows that have a cell far outside the training rows.
    actions: each one's share of the held-out training rows, and of these.
    rule_priors, priors: the class mix that the rule is set for, and the one estimated here.
    saving: by how much the loss per case would fall if the rule were set for `priors`. It is None
        unless they clearly differ from the rule's.
    """

    rows: int
    columns: dict[Name, ColumnDrift]
    unusual: float
    actions: dict[Name, tuple[float, float]]
    rule_priors: dict[Name, float]
    priors: dict[Name, Estimate]
    saving: float | None

    @property
    def changed(self) -> tuple[Name, ...]:
        """The columns that have changed, in their order."""
        return tuple(name for name, column in self.columns.items() if column.has_changed)

    def __repr__(self) -> str:
        count = f"{len(self.changed):,} of {len(self.columns):,} columns changed"
        lines = [f"{self.rows:,} cases: {count}, and {self.unusual:.1%} of rows are unusual.", ""]
        lines += self._column_lines()
        if self.actions:
            rows = [[a, f"{was:.1%}", f"{now:.1%}"] for a, (was, now) in self.actions.items()]
            lines += ["", text_table([["action", "in training", "now"], *rows])]
        if self.priors:
            rows = [[k, f"{self.rule_priors[k]:.1%}", f"{p:.1%}"] for k, p in self.priors.items()]
            lines += ["", text_table([["class", "set for", "estimated"], *rows])]
            lines.append("The estimate holds only if the classes themselves have not changed.")
        if self.saving is not None:
            lines.append(f"Resetting the priors to it would save {self.saving:.3g} per case.")
        return "\n".join(lines)

    def _column_lines(self) -> list[str]:
        """The most changed first."""
        ranked = sorted(self.columns.items(), key=lambda c: (not c[1].has_changed, -c[1].stability))
        rows: list[list[Name]] = [["column", "stability", "gaps in training", "now", "", ""]]
        for name, column in ranked[:_MOST_SHOWN]:
            new = f"new: {listed(column.new_categories)}" * bool(column.new_categories)
            gaps = (f"{share:.1%}" for share in column.gaps)
            rows.append(
                [name, f"{column.stability:.3f}", *gaps, "changed" * column.has_changed, new]
            )
        rest = len(ranked) - _MOST_SHOWN
        lines = text_table([row[:-1] for row in rows]).split("\n", len(rows) - 1)
        lines = [f"{line}  {row[-1]}".rstrip() for line, row in zip(lines, rows, strict=True)]
        return lines + [f"and {rest:,} more columns"] * (rest > 0)


def drift(rule: BaseEstimator, X: TableLike, costs: CostsLike | None = None) -> Drift:
    """Compare a batch of new cases, which need no labels, with a rule's training cases.

    A column has changed if it differs by more than chance allows, and by a stability index of 0.05
    or more. On unchanged data, at most 5% of batches have any column flagged.

    Parameters
    ----------
    rule : rule
        One that was fitted to rows.
    X : table
        The batch. Of a Dask collection, a sample of 200,000 rows is taken.
    costs : frame or mapping, optional
        The columns that the loss's formulas read, where they are not in X.

    Returns
    -------
    Drift
        `changed` names the columns. It prints each column's figures, the mix of actions, and the
        estimated class mix with what resetting the priors would save.

    Examples
    --------
    >>> import numpy as np
    >>> import bayesrule as br
    >>> X, new = np.random.default_rng(0).normal(size=(2, 500, 3))
    >>> rule = br.MinimumRisk(br.BayesClassifier()).fit(X, X[:, 0] > 0)
    >>> br.drift(rule, new).changed, br.drift(rule, new * [1, 1, 10]).changed
    ((), (2,))
    """
    decider = Decider.of(rule)
    if is_dask(X):
        return drift_of_source(rule, dask_source(X, costs=costs, names=decider.loss.columns))
    return _compared(decider, X := as_rows(X), costs, count_rows(X))


def drift_of_source(rule: BaseEstimator, source: Source) -> Drift:
    """`drift`, on a sample of rows that arrive in blocks."""
    _require_profile(decider := Decider.of(rule))
    sample = Sampling(even=True).of_source(Pricing.to_test(rule).source(source))
    with sample.naming_rows(source):
        return _compared(decider, sample.X, sample.costs, sample.counts.total())


def _require_profile(decider: Decider) -> Profile:
    if decider.profile is None:
        raise InputError(
            "The model keeps no profile of its training columns to compare with. Fit a rule, such "
            f"as MinimumRisk, to a table of {FEWEST_CASES} or more different rows."
        )
    return decider.profile


def _compared(decider: Decider, X: TableLike, costs: CostsLike | None, rows: int) -> Drift:
    profile = _require_profile(decider)
    if not rows:
        raise InputError("There are no rows to compare with the training rows.")
    with collect_notices():  # of new categories, which are shown with their columns
        checked = Checked.of(decider, X, costs)
        taken, columns = checked.actions(np.random.default_rng(0)), _columns(decider, profile, X)
        unusual, before = float(checked.unusual.mean()), _recorded(decider)
        if before is None or decider.priors is None:
            return Drift(rows, columns, unusual, {}, {}, {}, None)
        is_trusted = ~(checked.unusual | checked.unknown())
        trusted = take_rows(X, np.flatnonzero(is_trusted))
        priors = estimate_priors(decider, trusted) if is_trusted.mean() > 0.5 else {}
    names, was = decider.loss.actions.tolist(), before.tally.sizes @ before.refitted_rates
    now = np.bincount(taken, minlength=len(names))
    shares = zip((was / was.sum()).tolist(), (now / now.sum()).tolist(), strict=True)
    actions = dict(zip(names, shares, strict=True))
    set_for = dict(zip(decider.classes.tolist(), decider.priors.tolist(), strict=True))
    return Drift(rows, columns, unusual, actions, set_for, priors, _saving(decider, before, priors))


def _columns(decider: Decider, profile: Profile, X: TableLike) -> dict[Name, ColumnDrift]:
    X, histograms, schema = decider.features(X), profile.histograms, decider.scorer.schema
    tally, levels = profile.tally(X), profile.new_levels(X)
    for j, known in enumerate(schema.levels if schema else ()):
        if known is not None and levels[j]:  # the profile saw only a sample of the training rows
            places = find_names(levels[j], known.tolist())
            levels[j] = [name for name, place in zip(levels[j], places, strict=True) if place < 0]
    stability, changed = histograms.stability(tally).tolist(), histograms.changed(tally).tolist()
    was, now = histograms.shares.tolist(), tally.shares.tolist()
    return {
        profile.schema.name(j): ColumnDrift(
            stability[j], changed[j], (was[j][GAP], now[j][GAP]), now[j][NEW], tuple(levels[j])
        )
        for j in range(len(profile.schema))
    }


def _recorded(decider: Decider) -> Evaluation | None:
    record = decider.record
    if record is None or (decider.loss.varies and record.costs is None):
        return None
    return Evaluation.of(Outcomes.recorded(decider, record))


def _saving(decider: Decider, before: Evaluation, priors: dict[Name, Estimate]) -> float | None:
    """Measured on the held-out record, reweighted to the estimated mix."""
    mix = np.array(list(priors.values()))
    if not (priors and decider.can_allocate and before.tally.rows.all()):
        return None
    pairs = zip(priors.values(), np.asarray(decider.priors), strict=True)
    if all(found.low <= set_for <= found.high for found, set_for in pairs):
        return None
    reset = Decider.minimising(decider.scorer, decider.loss, mix)
    after = _recorded(replace(reset, record=decider.record, detector=decider.detector))
    assert after is not None
    return max(before.under(mix).expected_loss - after.under(mix).expected_loss, 0.0)
