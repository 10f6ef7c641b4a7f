"""What a model did with labelled rows that it was not trained on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator

from bayesrule.base import foreign
from bayesrule.base.acting import Checked
from bayesrule.base.decider import NO_ALLOCATION, Decider
from bayesrule.base.deciding import Deciding
from bayesrule.base.estimator import Model
from bayesrule.base.held_out import HeldOut
from bayesrule.base.pricing import Pricing
from bayesrule.base.scorer import read_cases
from bayesrule.data.cases import Cases
from bayesrule.data.costs import Costs, CostsLike
from bayesrule.data.errors import InputError, collect_notices, notify, numbered_as
from bayesrule.data.folds import (
    FOLDS,
    Folds,
    also_testing,
    clusters_of,
    cross_fit,
    make_splits,
    own_rows,
    point_out_untested,
    sample_rows,
)
from bayesrule.data.levels import Codes
from bayesrule.data.names import find_names, listed, require_names
from bayesrule.data.table import Floats
from bayesrule.data.types import ColumnLike, TableLike
from bayesrule.decision.capacity import Assignment, Capacity, CapacityLike
from bayesrule.decision.loss import Loss, LossLike
from bayesrule.decision.overrule import UNKNOWN, leave_only, with_unknown
from bayesrule.decision.varying import CaseLosses
from bayesrule.validation.cross_fitting import (
    MOST_IN_SAMPLE,
    MOST_RECORDED,
    NO_ROWS,
    fits_side_by_side,
    is_steady,
    unlearnt_by,
)
from bayesrule.validation.design import Design
from bayesrule.validation.overlap import knows_its_rows, new_rows
from bayesrule.validation.spending import Buyer
from bayesrule.validation.unseen import Unseen, split_unseen


@dataclass(frozen=True, eq=False)
class Outcomes:
    """For each row its true class, the action taken and the posteriors, if the model gives any.

    Classes and actions are places in `loss`. `priors` is the class mix that the model was told to
    expect, if any. Rows with the same number in `clusters` are not independent.
    `in_sample` is what a cross-validated model did with some of its own training rows, and
    `in_folds` what the folds' models did with the same, as in `HeldOut`.
    `training_counts` is the weight of each class that a fitted model learnt from, if known.
    `decided_by` is the loss that the model minimises, or None if it keeps a limit on errors.
    Where the rows are priced by `formulas`, which read `costs`, `loss` has their means.
    `assignment` tells how any limited places were shared out.
    `unseen` has the test rows that were left out, since the model lacks their class.
    `rows` are the rows' numbers in the user's table, if they are not 0, 1, 2, ...
    `spending` is what each row paid for its measurements, if the model buys them.
    """

    loss: Loss
    priors: Floats | None
    truth: Codes
    actions: Codes
    posteriors: Floats | None
    weights: Floats | None = None
    clusters: Codes | None = None
    design: Design = Design()  # noqa: RUF009  (it is immutable)
    in_sample: "Outcomes | None" = None
    training_counts: Floats | None = None
    decided_by: Loss | None = None
    formulas: Loss | None = None
    costs: Costs | None = None
    assignment: Assignment | None = None
    unseen: Unseen = Unseen()  # noqa: RUF009  (it is never changed)
    rows: Codes | None = None
    spending: Floats | None = None
    prices_are_losses: bool = False
    has_detector: bool = False
    in_folds: "Outcomes | None" = None

    @classmethod
    def of(
        cls,
        model: BaseEstimator,
        X: TableLike,
        *columns: ColumnLike | None,
        loss: LossLike | None = None,
        folds: Folds | None = None,
        costs: CostsLike | None = None,
    ) -> "Outcomes":
        """Tests a fitted model on the rows; with `folds`, or if it is unfitted, cross-validates.

        `columns` are the labels, weights, groups and times.
        """
        require_case_by_case(model)
        if folds is None and foreign.is_fitted(model):
            cases = read_test_cases(model, X, *columns)
            return cls.on_new_rows(model, Pricing.to_test(model, loss).cases(cases, X, costs), loss)
        cases = read_cases(foreign.learner_in(model), X, *columns)
        cases = Pricing.to_fit(model, loss).cases(cases, X, costs)
        return cls.cross_validated(model, cases, loss, FOLDS if folds is None else folds)

    @classmethod
    def on_new_rows(cls, model: BaseEstimator, cases: Cases, loss: LossLike | None) -> "Outcomes":
        """Any of the model's own training rows are left out."""
        decider = Decider.of(model)
        with numbered_as(cases.positions):
            rows = np.flatnonzero(new_rows(decider, cases))
            with numbered_as(rows):
                new = cases if len(rows) == len(cases) else cases.take(rows)
                found = cls.as_tested(model, new.renumbered(), loss)
        rows = rows[found.positions]
        return replace(found, rows=rows if cases.positions is None else cases.positions[rows])

    @classmethod
    def as_tested(cls, model: BaseEstimator, cases: Cases, loss: LossLike | None) -> "Outcomes":
        """On rows that have been checked against the model's fingerprint."""
        cases, unseen = split_unseen(Decider.of(model), cases.spread())
        with numbered_as(cases.positions):
            outcomes = replace(cls.scored(model, cases, loss), unseen=unseen)
        decider = Decider.of(model)
        design = Design.of(cases, None, is_verified=knows_its_rows(decider.scorer))
        outcomes, counts = replace(outcomes, rows=cases.positions), _training_counts(decider)
        return replace(outcomes, clusters=clusters_of(cases), design=design, training_counts=counts)

    @classmethod
    def scored(cls, model: BaseEstimator, cases: Cases, loss: LossLike | None) -> "Outcomes":
        """With no claim that the rows are new or independent."""
        decider, final = Decider.of(model), foreign.Chain.of(model).final
        draws = final.draws if isinstance(final, Deciding) else np.random.default_rng(0)
        X, spending, buyer = cases.X, None, decider.scorer.own
        if isinstance(buyer, Buyer):
            (X, spending), decider = buyer.buy(X), buyer.base
        checked, posteriors = Checked.of(decider, X, cases.costs), None
        if decider.scorer.has_probabilities:
            taken, posteriors = checked.actions_and_posteriors(decider.expected_shift, draws)
        else:
            taken = checked.actions()
        loss = Loss.in_order(loss, cases.order)
        prices = decider.loss if loss is None else Loss.resolve(loss, decider.classes)
        prices = prices if decider.detector is None else with_unknown(prices)
        actions = _places(taken, decider.loss, prices)
        truth = decider.scorer.codes_of(cases)
        found = cls(
            prices, decider.expected_priors, truth, actions, posteriors, cases.given_weights
        )
        if isinstance(buyer, Buyer):
            found = replace(found, spending=spending, prices_are_losses=buyer.prices_are_losses)
        return found._priced(decider, cases.costs)

    @classmethod
    def joined(cls, parts: Sequence["Outcomes"]) -> "Outcomes":
        """The rows of each part in turn. All else is the last part's."""
        last = parts[-1]
        is_weighted = any(part.weights is not None for part in parts)
        posteriors = [part.posteriors for part in parts if part.posteriors is not None]
        spending = [part.spending for part in parts if part.spending is not None]
        return replace(
            last,
            rows=None,
            spending=np.concatenate(spending) if spending else None,
            truth=np.concatenate([part.truth for part in parts]),
            actions=np.concatenate([part.actions for part in parts]),
            posteriors=np.concatenate(posteriors) if posteriors else None,
            weights=np.concatenate([part.sizes for part in parts]) if is_weighted else None,
            clusters=_joined_clusters(parts),
            unseen=reduce(Unseen.merge, (part.unseen for part in parts)),
            costs=Costs.joined([part.costs for part in parts]),
        )._with_means()

    @classmethod
    def cross_validated(
        cls,
        model: BaseEstimator,
        cases: Cases,
        loss: LossLike | None,
        folds: Folds,
        whole: BaseEstimator | None = None,
    ) -> "Outcomes":
        """`whole` is the model as fitted to all the cases, where the caller has that already."""
        if foreign.is_frozen(model):
            raise InputError(
                "A frozen model cannot be fitted again, so it cannot be cross-validated. Test it "
                "on new rows, without folds."
            )
        learner, given, cases = foreign.learner_in(model), cases, cases.spread()
        splits = make_splits(cases, folds)
        point_out_untested(cases, splits)
        if steady := is_steady(learner) and not (isinstance(model, Model) and model.picks_a_cut):
            last = splits[-1].train
            own = [NO_ROWS] * (len(splits) - 1) + [
                last[sample_rows(cases.codes[last], MOST_IN_SAMPLE, 0)]
            ]
        else:
            own = own_rows(cases, splits, MOST_RECORDED, None)
        asked, is_own = also_testing(splits, own)

        def test(fitted: BaseEstimator, rows: Codes) -> Outcomes:
            return cls.scored(fitted, cases.take(rows), loss)

        with numbered_as(cases.positions), collect_notices() as notices:
            fitter = foreign.fold_fitter(model, cases, splits)
            parts = cross_fit(asked, fitter, test, side_by_side=fits_side_by_side(learner, cases))
        for notice in sorted(notices):
            notify(notice)
        found = cls.joined(parts)
        in_sample, in_folds = found.take(np.flatnonzero(is_own)), None
        if not steady:
            with collect_notices():  # the folds have given them
                with numbered_as(given.positions):
                    whole = foreign.refitted(model, given.renumbered()) if whole is None else whole
                in_sample, in_folds = test(whole, np.concatenate(own)), in_sample
        rows, clusters = np.concatenate([test for _, test in splits]), clusters_of(cases)
        order = np.argsort(rows, kind="stable")
        if clusters is None and (np.diff(rows[order]) == 0).any():  # a splitter repeats its tests
            clusters = np.arange(len(cases))
        weights = cases.given_weights
        design = Design.of(cases, len(splits), is_verified=_is_unseen(learner, cases))
        return replace(
            found.take(np.flatnonzero(~is_own)[order]),
            in_sample=in_sample,
            in_folds=in_folds,
            rows=rows[order] if cases.positions is None else cases.positions[rows[order]],
            weights=None if weights is None else weights[rows[order]],
            clusters=None if clusters is None else clusters[rows[order]],
            design=replace(design, unlearnt=unlearnt_by(learner, splits, len(cases))),
        )

    @classmethod
    def recorded(cls, decider: Decider, record: HeldOut) -> "Outcomes":
        """What a decider makes of held-out scores."""
        kept = () if record.costs is None else record.costs.names
        if absent := [name for name in decider.loss.columns if name not in kept]:
            raise InputError(
                f"The rule was fitted without column {listed(absent)}, which its loss reads. Fit "
                "it with costs=, or evaluate it on new rows."
            )
        return cls(
            decider.loss,
            decider.expected_priors,
            record.codes,
            decider.actions_on(record, np.random.default_rng(0)),
            softmax(record.log_posteriors + decider.expected_shift, axis=1),
            None if (record.weights == 1).all() else record.weights,
            record.clusters,
            Design(record.folds or None, unlearnt=record.unlearnt),
            None if record.in_sample is None else cls.recorded(decider, record.in_sample),
            in_folds=None if record.in_folds is None else cls.recorded(decider, record.in_folds),
        )._priced(decider, record.costs)

    @property
    def unlearnt(self) -> float:
        return self.design.unlearnt

    @property
    def sizes(self) -> Floats:
        """The weights, or ones."""
        return np.ones(len(self.truth)) if self.weights is None else self.weights

    @property
    def positions(self) -> Codes:
        """`rows`, or 0, 1, 2, ..."""
        return np.arange(len(self.truth)) if self.rows is None else self.rows

    def take(self, rows: Codes) -> "Outcomes":
        return replace(
            self,
            rows=self.positions[rows],
            truth=self.truth[rows],
            actions=self.actions[rows],
            posteriors=None if self.posteriors is None else self.posteriors[rows],
            weights=None if self.weights is None else self.weights[rows],
            clusters=None if self.clusters is None else self.clusters[rows],
            costs=None if self.costs is None else self.costs.take(rows),
            spending=None if self.spending is None else self.spending[rows],
        )._with_means()

    @property
    def case_losses(self) -> CaseLosses | None:
        """Each row's own table, where the rows are priced by formulas."""
        if self.formulas is None or self.costs is None:
            return None
        return CaseLosses(self.formulas, self.costs)

    def within(self, capacity: CapacityLike, mix: Floats | None) -> "Outcomes":
        """With the actions of least total risk that keep the limits, for rows in this class mix."""
        own, weights = self.decided_by, self.sizes
        if own is None or self.posteriors is None:
            raise InputError(NO_ALLOCATION)
        limits = Capacity.of(capacity, own.actions)
        if own.varies:
            risks = CaseLosses.of(own, self.posteriors, self.costs).risks(self.posteriors)
        else:
            risks = own.risk(self.posteriors)
        if self.has_detector:
            taken_as, unknown = (find_names([UNKNOWN], t.actions)[0] for t in (self.loss, own))
            leave_only(unknown, risks, self.actions == taken_as)
        if mix is not None:
            sizes = np.bincount(self.truth, weights, len(mix))
            weights = weights * mix[self.truth] * sizes.sum() / sizes[self.truth]
        taken, assignment = limits.allocate_weighted(risks, weights)

        def alike(rows: Outcomes | None) -> Outcomes | None:
            if rows is None:
                return None
            shares = np.minimum((assignment.places + 1) / weights.sum() + 1 / len(rows.truth), 1)
            return rows.within(dict(zip(capacity, shares.tolist(), strict=True)), mix)

        found = replace(self, actions=_places(taken, own, self.loss), assignment=assignment)
        return replace(found, in_sample=alike(self.in_sample), in_folds=alike(self.in_folds))

    def _priced(self, decider: Decider, costs: Costs | None) -> "Outcomes":
        decided_by = decider.loss if decider.can_allocate else None
        formulas = self.loss if self.loss.varies else None
        priced = replace(self, decided_by=decided_by, formulas=formulas, costs=costs)
        return replace(priced, has_detector=decider.detector is not None)._with_means()

    def _with_means(self) -> "Outcomes":
        if self.formulas is None:
            return self
        losses = CaseLosses.of(self.formulas, self.truth, self.costs)
        return replace(self, loss=losses.mean(self.truth, self.sizes))


def _joined_clusters(parts: Sequence[Outcomes]) -> Codes | None:
    """A row of a part that has no clusters is one by itself."""
    if all(part.clusters is None for part in parts):
        return None
    starts = np.cumsum([0, *(len(part.truth) for part in parts)])
    return np.concatenate(
        [
            -1 - start - np.arange(len(part.truth)) if part.clusters is None else part.clusters
            for start, part in zip(starts, parts, strict=False)
        ]
    )


def read_test_cases(model: BaseEstimator, X: TableLike, *columns: ColumnLike | None) -> Cases:
    own = Decider.of(model).scorer.own
    if isinstance(X, Cases):
        return X if own is None else X.with_table(own.read_rows(X.X))
    if columns[0] is None:
        raise InputError("Give y, the true class of each row.")
    return Cases.of(X if own is None else own.read_rows(X), *columns)


def require_case_by_case(model: BaseEstimator) -> None:
    if not hasattr(model, "predict"):
        raise InputError(
            f"{type(model).__name__} does not decide each row by itself. An SPRT and a CUSUM have "
            "operating_characteristic(), and report(test, X, y) tests an SPRT on rows."
        )


def _training_counts(decider: Decider) -> Floats | None:
    if decider.record is not None:
        return decider.record.counts
    own = decider.scorer.own
    return None if own is None or own.is_given() else own.class_counts_


def _is_unseen(learner: BaseEstimator, cases: Cases) -> bool:
    """The folds are new to a classifier that is fitted to each; a frozen one must show it."""
    if not foreign.is_frozen(learner):
        return True
    decider = Decider.of(learner)
    return knows_its_rows(decider.scorer) and bool(new_rows(decider.scorer, cases).all())


def _places(taken: Codes, own: Loss, prices: Loss) -> Codes:
    """Actions of the model's own loss, among those of the loss that prices them."""
    if prices is own:
        return taken
    used = np.flatnonzero(np.bincount(taken))
    require_names(own.actions[used], prices.actions, "action", "The loss")
    return np.array(find_names(own.actions, prices.actions), np.intp)[taken]
