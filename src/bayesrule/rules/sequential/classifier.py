"""Sequential classification: measure a feature, then decide or measure again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Real

import narwhals as nw
import numpy as np
from sklearn.base import BaseEstimator

from bayesrule.base.decider import Decider
from bayesrule.base.held_out import HeldOut
from bayesrule.base.scorer import Scorer
from bayesrule.data.errors import InputError, RowError
from bayesrule.data.levels import Codes
from bayesrule.data.names import listed, name_array, require_choice, require_names
from bayesrule.data.table import Floats, Schema, Table
from bayesrule.data.types import Name, Seed, TableLike
from bayesrule.decision.loss import Loss, LossLike
from bayesrule.decision.priors import Priors, resolve_priors
from bayesrule.rules.base import Rule
from bayesrule.rules.sequential.advice import Advice
from bayesrule.rules.sequential.measurer import Measurer
from bayesrule.rules.sequential.observations import one_row
from bayesrule.rules.sequential.planner import STOP
from bayesrule.rules.sequential.prices import PriceList, Prices
from bayesrule.rules.sequential.rehearsal import Rehearsal
from bayesrule.rules.sequential.simulation import Simulation, draw_rows
from bayesrule.rules.sequential.worth import expected_savings
from bayesrule.rules.training import Training
from bayesrule.validation.calibration import Calibrate, calibrated

Rates = float | Sequence[float] | Mapping[Name, float]


@dataclass(frozen=True, eq=False)
class Measurements:
    """For each case: the action, the posteriors at the stop, and what was measured and paid."""

    decisions: np.ndarray
    posteriors: Floats = field(repr=False)
    paths: list[tuple[Name, ...]]
    steps: Codes = field(repr=False)
    spending: Floats


class SequentialClassifier(Rule):
    """Buy a case's features one at a time, then take the best action given those alone.

    With both `feature_costs` and `loss`, in the same units, it stops when no further measuring is
    worth its price. Otherwise it stops at Wald's bounds for `error_rate`, which `fit` widens as far
    as held-out rows show that it must.

    Parameters
    ----------
    classifier : BayesClassifier
        Its densities give the joint marginal of what is measured.
    feature_costs : number, sequence, mapping or frame, optional
        A price for each feature, 1 by default. For group discounts, a table with the columns
        feature, cost, discounted_cost and group, or a mapping from each feature to the last three.
    loss, priors, reject, calibrate
        As for `MinimumRisk`.
    order : sequence of names, optional
        The features to measure, first to last. By default they are chosen case by case.
    error_rate : float, sequence or mapping
        The share of each class that may be misjudged by stopping early.
    random_state : int, generator or None
        Seeds the folds, and the simulated cases on which it looks ahead.

    Examples
    --------
    >>> import bayesrule as br
    >>> model = br.BayesClassifier.from_gaussians([[0, 0], [3, 1]], 1)
    >>> br.SequentialClassifier(model).solve().measure([[4, 0], [1.5, 2]]).paths
    [(0,), (0, 1)]
    """

    def __init__(
        self,
        classifier: BaseEstimator,
        feature_costs: PriceList | None = None,
        loss: LossLike | None = None,
        order: Sequence[Name] | None = None,
        error_rate: Rates = 0.05,
        priors: Priors = None,
        reject: float | None = None,
        random_state: Seed = 0,
        calibrate: Calibrate = "auto",
    ) -> None:
        self.classifier = classifier
        self.feature_costs = feature_costs
        self.loss = loss
        self.order = order
        self.error_rate = error_rate
        self.priors = priors
        self.reject = reject
        self.random_state = random_state
        self.calibrate = calibrate

    @property
    def needs_densities(self) -> bool:
        """Stopping by the loss promises no rate."""
        return self.feature_costs is None or self.loss is None

    def set_on_rows(self, training: Training) -> Decider:
        require_choice(self.calibrate, ("auto", True, False), "calibrate")
        scorer = training.scorer
        plain = self._measurer(scorer)
        if scorer.is_given:
            return _deciding(plain)
        rates = _error_rates(self.error_rate, scorer.classes) if self.needs_densities else None
        try:
            rehearsal = Rehearsal.of(training, scorer)
        except InputError:  # too few rows for a fold to be fitted, or to vouch for an early stop
            never = None if rates is None else np.where(np.eye(len(rates)), 0, np.inf)
            return _deciding(plain.with_terms(plain.base, never))
        scorer = calibrated(scorer, rehearsal.part_measured(plain.rankings[0]), self.calibrate)[0]
        base = self._base(scorer)
        margins, record = rehearsal.played(plain.with_terms(base, plain.margins), rates)
        measurer = plain.with_terms(base, margins)
        record = rehearsal.with_in_sample(measurer, record)
        return replace(_deciding(measurer), record=record, fingerprint=training.rule_fingerprint)

    def set_on_record(self, source: Decider, record: HeldOut) -> Decider:
        if self.needs_densities:
            raise InputError(
                "Stopping early at a stated error rate must be checked on the rows themselves. "
                "Call fit(X, y), or pass assume_densities=True."
            )
        return self.set_on_model(source.scorer)

    def set_on_model(self, scorer: Scorer) -> Decider:
        is_rule = isinstance(scorer.final, Rule)
        return _deciding(
            self._measurer(Decider.of(scorer.classifier).scorer if is_rule else scorer)
        )

    def _base(self, scorer: Scorer) -> Decider:
        classes = scorer.classes
        priors = None if self.priors is None else resolve_priors(self.priors, classes)
        return Decider.minimising(scorer, Loss.resolve(self.loss, classes, self.reject), priors)

    def _measurer(self, scorer: Scorer) -> Measurer:
        if scorer.own is None or scorer.density is None:
            raise InputError(
                f"{type(scorer.classifier).__name__} has no class densities over the features, so "
                "it cannot marginalise those that are not measured yet. Use a BayesClassifier."
            )
        schema, base = scorer.own.schema_, self._base(scorer)
        order = np.arange(len(schema))
        if self.order is not None:
            order = _places(self.order, _names(schema))
            if not 0 < len(order) == len(set(order.tolist())):
                raise InputError("order must name one feature or more, each once.")
        prices = Prices.resolve(self.feature_costs, schema, order)
        margins = wald_margins(self.error_rate, scorer.classes) if self.needs_densities else None
        drawn, simulation = _simulated(scorer, order[0], self.random_state)
        rankings = simulation.rankings(prices) if self.order is None else order[None]
        return Measurer(base, prices, rankings, margins, drawn)

    def measure(self, X: TableLike) -> Measurements:
        """Play each case through, reading a cell only once it is bought. A gap is not for sale."""
        seen, bought, spending = self.measurer_.play(X)
        names, steps = self.features_.tolist(), np.count_nonzero(bought != STOP, axis=1)
        paths = [tuple(names[j] for j in row if j != STOP) for row in bought.tolist()]
        return Measurements(*self._given(seen), paths, steps, spending)

    def next_measurement(self, X: TableLike, unavailable: Sequence[Name] = ()) -> Advice:
        """What to measure next for part-filled rows, or for one mapping of what is known so far.

        Here a gap is a feature not measured yet. Those in `unavailable` are never advised. The
        advice also has what each candidate is expected to save, beside its price.
        """
        names, measurer = self.features_, self.measurer_
        if isinstance(X, Mapping) or nw.dependencies.is_pandas_like_series(X):
            known = dict(X)  # type: ignore[call-overload]
            X = np.full((1, len(names)), np.nan, dtype=object)
            X[0, require_names(known, names, "feature", "The model")] = list(known.values())
        elif isinstance(X, list | tuple | np.ndarray):
            X = one_row(measurer.base.scorer, X)
        cells, measured = measurer.read(X)
        offered = ~measured & np.isin(np.arange(len(names)), measurer.rankings)
        offered[:, _places(unavailable, names)] = False
        columns = measurer.next_columns(measurer.planner(), cells, measured, offered)
        prices = np.where(columns == STOP, 0, measurer.prices.of_next(measured, columns))
        features = np.append(names.astype(object), [None])[columns]
        each = [
            measurer.prices.of_next(measured, np.full(len(cells), j)) for j in range(len(names))
        ]
        listing = names, np.where(offered, np.transpose(each), np.nan)
        savings = partial(expected_savings, measurer, cells.copy(), offered)
        return Advice(features, prices, *self._given(measurer.as_table(cells)), *listing, savings)

    @property
    def measurer_(self) -> Measurer:
        self.require_fitted()
        return self.decider_.scorer.classifier

    @property
    def classifier_(self) -> BaseEstimator:
        return self.measurer_.base.scorer.classifier

    @property
    def features_(self) -> np.ndarray:
        """The features' names, or their positions."""
        return _names(self.measurer_.schema_)

    @property
    def prices_(self) -> Prices:
        return self.measurer_.prices

    @property
    def rankings_(self) -> Codes:
        return self.measurer_.rankings

    @property
    def margins_(self) -> Floats | None:
        return self.measurer_.margins

    def _given(self, seen: Table) -> tuple[np.ndarray, Floats]:
        """The actions and the posteriors, for cells that have been bought."""
        base = self.measurer_.base
        actions, posteriors = base.actions_and_posteriors(seen, base.shift, self.draws)
        return self.actions_.take(actions), posteriors


def _deciding(measurer: Measurer) -> Decider:
    """The measurer calibrates its own scores, so the scorer round it does not."""
    base = measurer.base
    return replace(base, scorer=replace(base.scorer, classifier=measurer, calibration=None))


def _simulated(scorer: Scorer, column: int, seed: Seed) -> tuple[Floats, Simulation]:
    """Rows drawn from the densities, which must be able to score them on one column alone."""
    density = scorer.require_density()
    try:
        drawn = draw_rows(density, seed)
    except InputError as error:
        raise InputError(f"Looking ahead needs rows drawn from the model. {error}") from None
    simulation = Simulation(scorer, drawn)
    try:
        simulation.likelihoods(np.arange(len(density.schema_)) == column)
    except RowError as error:
        raise InputError(
            f"{type(density).__name__} cannot marginalise the features that are not measured "
            f"yet. It refuses a row in which {error.problem}"
        ) from None
    return drawn, simulation


def wald_margins(error_rate: Rates, classes: np.ndarray) -> Floats:
    """[k, j] is the log ratio over class j that decides k. Each j's rate is shared by the rest."""
    rates = _error_rates(error_rate, classes)
    margins = np.log1p(-rates)[:, None] - np.log(rates / (len(classes) - 1))
    np.fill_diagonal(margins, 0)
    if np.count_nonzero(margins <= 0) > len(classes):
        raise InputError("The error rates are so high that guessing does as well. Lower them.")
    return margins


def _error_rates(error_rate: Rates, classes: np.ndarray) -> Floats:
    given = error_rate
    if isinstance(given, Mapping):
        values = list(given.values())
        given = [values[i] for i in require_names(classes, given, "class", "error_rate")]
    rates = np.array([given] * len(classes) if np.ndim(given) == 0 else given, dtype=object)
    if rates.shape != classes.shape or not all(
        isinstance(r, Real) and 0 < float(r) < 1 for r in rates
    ):
        raise InputError(
            f"error_rate must be a number above 0 and below 1, or one for each of "
            f"{listed(classes)}, not {error_rate!r}."
        )
    return rates.astype(np.float64)


def _names(schema: Schema) -> np.ndarray:
    return name_array(map(schema.name, range(len(schema))))


def _places(wanted: Sequence[Name], names: np.ndarray) -> Codes:
    wanted = [wanted] if isinstance(wanted, str) else wanted
    return np.array(require_names(wanted, names, "feature", "The model"), dtype=np.intp)
