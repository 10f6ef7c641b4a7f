"""Which of two rules loses less on the same cases, and whether that may be chance."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest
from numbers import Number

import numpy as np
from sklearn.base import BaseEstimator

from bayesrule.base import foreign
from bayesrule.data.cases import Cases
from bayesrule.data.costs import Costs, CostsLike
from bayesrule.data.display import Grid, html_table, text_table
from bayesrule.data.errors import InputError
from bayesrule.data.folds import FOLDS, Folds, make_splits
from bayesrule.data.inputs import as_rows
from bayesrule.data.names import find_names, listed
from bayesrule.data.table import Floats
from bayesrule.data.types import ColumnLike, TableLike
from bayesrule.decision.capacity import CapacityLike
from bayesrule.decision.loss import Loss, LossLike
from bayesrule.decision.priors import Priors
from bayesrule.validation.evaluation import Evaluation, plain
from bayesrule.validation.intervals import Estimate
from bayesrule.validation.means import Rows
from bayesrule.validation.outcomes import Outcomes
from bayesrule.validation.reach import drifts, reaching


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """`difference` is the loss per case of `a` less that of `b`, with what each spent measuring."""

    a: Evaluation
    b: Evaluation
    difference: Estimate

    @classmethod
    def of(
        cls, a: Outcomes, b: Outcomes, priors: Priors = None, capacity: CapacityLike | None = None
    ) -> "Comparison":
        """On the rows that both were tested on, in one class mix."""
        a, b = _paired(a, b)
        stated = b.priors if a.priors is None else a.priors
        first, a = Evaluation.judging(replace(a, priors=stated), priors, capacity)
        second, b = Evaluation.judging(replace(b, priors=None), first.priors, capacity)
        rows, reach = Rows.of(a, first.priors), max(_most_at_stake(a), _most_at_stake(b))
        inflation = max(first.inflation, second.inflation)
        found = rows.mean_difference(_costs(a) - _costs(b), reach, inflation)
        mine, theirs = (drifts(own, partial(_mean_cost, mix=first.class_mix)) for own in (a, b))
        moves = [own - other for own, other in zip_longest(mine, theirs, fillvalue=0.0)]
        return cls(first, second, reaching(found, moves, -reach, reach))

    @property
    def verdict(self) -> str:
        return self.verdict_for("a", "b")

    def verdict_for(self, a: str, b: str) -> str:
        if self.difference.low <= 0 <= self.difference.high:
            return f"The difference between {a} and {b} may be chance."
        return f"{a} loses less than {b}." if self.difference < 0 else f"{b} loses less than {a}."

    def as_dict(self) -> dict[str, object]:
        """Every figure, in types that JSON takes."""
        return {"a": self.a.as_dict(), "b": self.b.as_dict(), "difference": plain(self.difference)}

    def __repr__(self) -> str:
        return "\n".join([self.a.heading, text_table(self._grid), self.verdict])

    def _repr_html_(self) -> str:
        return html_table(self._grid, f"{self.a.heading}. {self.verdict}")

    @property
    def _grid(self) -> Grid:
        figures = {"a": self.a.cost, "b": self.b.cost, "a less b": self.difference}
        return [("", "loss per case"), *figures.items()]


def compare(
    a: BaseEstimator,
    b: BaseEstimator,
    X: TableLike,
    y: ColumnLike | None,
    *,
    folds: Folds | None = None,
    loss: LossLike | None = None,
    priors: Priors = None,
    sample_weight: ColumnLike | None = None,
    groups: ColumnLike | None = None,
    times: ColumnLike | None = None,
    costs: CostsLike | None = None,
    capacity: CapacityLike | None = None,
) -> Comparison:
    """Measure how much more one rule loses than another, on the same cases.

    Most cases cost both the same, so the interval of the difference is far narrower than their own
    intervals suggest. Two fitted models are tested on the rows that are new to both. Otherwise
    both are cross-validated, in the same folds.

    Parameters
    ----------
    a, b : classifier or rule
    X, y, folds, priors, sample_weight, groups, times, costs, capacity
        As for `evaluate`, with the rows in memory.
    loss : Loss, mapping, frame or array, optional
        Prices the decisions of both. By default, the loss of whichever has one.

    Returns
    -------
    Comparison
        `difference`, which is a's loss per case less b's, with `low` and `high`; and the
        evaluations `a` and `b`.

    Examples
    --------
    >>> import bayesrule as br
    >>> from sklearn.datasets import load_digits
    >>> linear, naive = br.Gaussian(shared=True), br.Gaussian("diagonal")
    >>> X, y = load_digits(return_X_y=True)
    >>> br.compare(br.BayesClassifier(linear), br.BayesClassifier(naive), X, y).verdict
    'a loses less than b.'
    """
    columns = y, sample_weight, groups, times
    found = outcomes_of([a, b], X, *columns, folds=folds, loss=loss, costs=costs)
    return Comparison.of(found[0], found[1], priors, capacity)


def outcomes_of(
    models: Sequence[BaseEstimator],
    X: TableLike,
    *columns: ColumnLike | None,
    folds: Folds | None = None,
    loss: LossLike | None = None,
    costs: CostsLike | None = None,
) -> list[Outcomes]:
    """Each model's, in the same folds."""
    X = X if isinstance(X, Cases) else as_rows(X)
    if folds is None and not all(map(foreign.is_fitted, models)):
        folds = FOLDS
    elif folds is not None and not isinstance(folds, Number | str):  # it may not repeat itself
        cases = Cases.of(X, *columns).spread()
        rows = np.arange(len(cases)) if cases.positions is None else cases.positions
        folds = [(rows[train], rows[test]) for train, test in make_splits(cases, folds)]
    return [Outcomes.of(own, X, *columns, loss=loss, folds=folds, costs=costs) for own in models]


def _paired(a: Outcomes, b: Outcomes) -> tuple[Outcomes, Outcomes]:
    """On the same rows, and priced by the loss of whichever has one."""
    if set(a.loss.classes.tolist()) != set(b.loss.classes.tolist()):
        raise InputError(
            f"The models have different classes: {listed(a.loss.classes)}, against "
            f"{listed(b.loss.classes)}."
        )
    if not np.array_equal(a.positions, b.positions):
        shared = np.intersect1d(a.positions, b.positions)
        if not len(shared):
            raise InputError("No row is new to both models.")
        a, b = (own.take(np.flatnonzero(np.isin(own.positions, shared))) for own in (a, b))
    if _prices(a, b):
        return a, _priced_as(b, a)
    if _prices(b, a):
        return _priced_as(a, b), b
    raise InputError(
        "The models have different losses or actions. Give the loss that prices both, with a "
        "column for each action of either."
    )


def _prices(own: Outcomes, other: Outcomes) -> bool:
    """Whether this loss has the other's actions, and their costs unless the other has no loss."""
    mine, theirs = own.formulas or own.loss, other.formulas or other.loss
    rows, places = (
        find_names(theirs.classes, mine.classes),
        find_names(theirs.actions, mine.actions),
    )
    is_plain = theirs == Loss.resolve(None, theirs.classes)
    return -1 not in places and (is_plain or (mine.cells[rows][:, places] == theirs.cells).all())


def _priced_as(own: Outcomes, other: Outcomes) -> Outcomes:
    """With the other's loss, and so with its order of the classes and the actions."""
    classes = np.array(find_names(own.loss.classes, other.loss.classes))
    actions, order = np.array(find_names(own.loss.actions, other.loss.actions)), classes.argsort()

    def moved(found: Outcomes, costs: Costs | None) -> Outcomes:
        return replace(
            found,
            loss=other.loss,
            formulas=other.formulas,
            costs=costs,
            truth=classes[found.truth],
            actions=actions[found.actions],
            posteriors=None if found.posteriors is None else found.posteriors[:, order],
            priors=None if found.priors is None else found.priors[order],
            decided_by=found.decided_by and Loss.resolve(found.decided_by, other.loss.classes),
        )

    def on_training_rows(found: Outcomes | None) -> Outcomes | None:
        """Formulas cannot price rows whose costs neither model read."""
        if found is None:
            return None
        like = other.in_sample
        is_alike = like is not None and np.array_equal(like.positions, found.positions)
        costs = like.costs if like and is_alike else found.costs
        return None if other.formulas and costs is None else moved(found, costs)

    in_sample, in_folds = map(on_training_rows, (own.in_sample, own.in_folds))
    return replace(moved(own, other.costs), in_sample=in_sample, in_folds=in_folds)


def _mean_cost(outcomes: Outcomes, mix: Floats) -> float:
    return float(Rows.of(outcomes, mix).shares @ _costs(outcomes))


def _true_costs(outcomes: Outcomes) -> Floats:
    """What each action would have cost each row."""
    losses = outcomes.case_losses
    return (
        outcomes.loss.matrix[outcomes.truth]
        if losses is None
        else losses.for_classes(outcomes.truth)
    )


def _costs(outcomes: Outcomes) -> Floats:
    lost = np.take_along_axis(_true_costs(outcomes), outcomes.actions[:, None], 1)[:, 0]
    return lost + _spent(outcomes)


def _spent(outcomes: Outcomes) -> Floats:
    is_counted = outcomes.spending is not None and outcomes.prices_are_losses
    return np.asarray(outcomes.spending if is_counted else 0.0)


def _most_at_stake(outcomes: Outcomes) -> float:
    return float(np.ptp(_true_costs(outcomes), axis=1).max() + _spent(outcomes).max())
