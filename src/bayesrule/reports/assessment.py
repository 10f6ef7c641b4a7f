"""Choosing how to test a model for its report, so that no figure comes from rows it learnt from."""

import contextlib
import copy
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from bayesrule.base import foreign
from bayesrule.base.decider import Decider, HasDecider
from bayesrule.base.scorer import Scorer, read_cases
from bayesrule.classifiers.auto import AutoClassifier
from bayesrule.data.cases import Cases
from bayesrule.data.errors import collect_notices, notify, numbered_as
from bayesrule.data.fingerprint import Fingerprint
from bayesrule.data.folds import FOLDS, Folds
from bayesrule.decision.loss import LossLike
from bayesrule.decision.policy import Policy
from bayesrule.decision.varying import CaseLosses
from bayesrule.rules.base import Rule
from bayesrule.rules.minimum_risk import MinimumRisk
from bayesrule.rules.sequential.runs import run_tests
from bayesrule.rules.sequential.sprt import SPRT
from bayesrule.rules.sequential.streams import SPRTResult
from bayesrule.validation.cross_fitting import MOST_RECORDED, held_out_record, is_dear
from bayesrule.validation.design import Design
from bayesrule.validation.outcomes import Outcomes, read_test_cases


@dataclass(frozen=True, eq=False)
class Assessment:
    """`model` is the fitted one that the page describes. An SPRT's cases are its `runs`."""

    model: BaseEstimator
    outcomes: Outcomes
    runs: tuple[SPRTResult, ...] = ()

    @classmethod
    def of(
        cls,
        model: BaseEstimator,
        cases: Cases,
        held_out: bool,
        folds: Folds,
        loss: LossLike | None,
        *,
        every_row: bool,
    ) -> "Assessment":
        """Unless `every_row` is needed, the rows that were held out in fitting may serve."""
        learner = foreign.learner_in(model)
        held_out, model = held_out or foreign.is_frozen(model), foreign.unfrozen(model)
        is_ready = held_out or _learns_nothing(learner)
        if is_ready and not foreign.is_fitted(model) and _can_solve(model):
            model = copy.copy(model).solve()
        was_set_on_rows = isinstance(model, Rule) and (
            not foreign.is_fitted(model) or model.decider_.basis == "fit"
        )
        if held_out or (is_ready and not was_set_on_rows):
            found = cls._held_out(model, cases, loss)
        else:
            is_spared = not every_row and loss is None and _has_own_folds(model, cases, folds)
            found = cls._cross_validated(model, read_cases(learner, cases), folds, loss, is_spared)
        if not found.outcomes.design.is_verified and foreign.is_frozen(learner):
            notify(
                "The classifier is frozen, so it was not trained again. The figures hold only if "
                "it has never seen these cases."
            )
        return found

    @property
    def scorer(self) -> Scorer | None:
        return self.model.scorer_ if isinstance(self.model, SPRT) else Decider.of(self.model).scorer

    def for_typical_case(self) -> "Assessment":
        """With a model to describe and draw: one that decides as this one did for a case with the
        mean costs, and that pays the price of any limited place.
        """
        outcomes, loss = self.outcomes, self.outcomes.decided_by
        if loss is None or not (loss.varies or outcomes.assignment):
            return self
        if loss.varies:
            losses = CaseLosses.of(loss, outcomes.truth, outcomes.costs)
            loss = losses.mean(outcomes.truth, outcomes.sizes)
        model = copy.deepcopy(self.model)
        final = foreign.Chain.of(model).final
        if not isinstance(final, HasDecider):
            return self
        prices = {} if outcomes.assignment is None else outcomes.assignment.by_name()[2]
        priced = loss.matrix + [prices.get(action, 0) for action in loss.actions.tolist()]
        policy = Policy.minimising(priced, final.decider_.shift)
        final.decider_ = replace(final.decider_, loss=loss, policy=policy, lottery=())
        return replace(self, model=model)

    @classmethod
    def _held_out(cls, model: BaseEstimator, cases: Cases, loss: LossLike | None) -> "Assessment":
        check_is_fitted(model, msg="held_out=True tests a fitted model. Fit the %(name)s first.")
        if isinstance(model, SPRT):
            return cls(model, *run_tests(model, cases, None))
        return cls(model, Outcomes.on_new_rows(model, read_test_cases(model, cases), loss))

    @classmethod
    def _cross_validated(
        cls,
        model: BaseEstimator,
        cases: Cases,
        folds: Folds,
        loss: LossLike | None,
        is_spared: bool,
    ) -> "Assessment":
        def refitted() -> BaseEstimator:
            with numbered_as(cases.positions):
                return foreign.refitted(model, cases.renumbered())

        shown = model if foreign.is_fitted(model) else refitted()
        if isinstance(model, SPRT):
            with _in_folds(shown.scorer_):
                return cls(shown, *run_tests(model, cases, folds))
        if is_spared:
            is_current = shown is not model or _was_fitted_to(model, cases)
            decider = Decider.of(shown if is_current else refitted())
            scorer = decider.scorer
            record = decider.record or held_out_record(scorer.classifier, scorer, cases, 0)
            if len(record) < len(cases):
                notify(
                    f"The figures are from the {len(record):,} of the {len(cases):,} rows that "
                    "were held out in fitting. `evaluate` takes longer, and may test more."
                )
            design = replace(Design.of(cases, FOLDS), unlearnt=record.unlearnt)
            return cls(shown, replace(Outcomes.recorded(decider, record), design=design))
        with _in_folds(Decider.of(shown).scorer):
            whole = None if shown is model else shown
            return cls(shown, Outcomes.cross_validated(model, cases, loss, folds, whole))


@contextlib.contextmanager
def _in_folds(shown: Scorer | None) -> Iterator[None]:
    """Marks the notices that are not true of the model on the page."""
    with collect_notices() as raised:
        yield
    for notice in raised:
        if shown is None or notice not in shown.notices:
            notify(f"In cross-validation only: {notice}")


def _has_own_folds(model: BaseEstimator, cases: Cases, folds: Folds) -> bool:
    """The automatic model and a rule cross-validate while they fit, which spares five more fits.
    Only a rule that chooses next to nothing on those folds can be judged on them.
    """
    is_plain = isinstance(model, MinimumRisk) and not model.tune and not _was_solved(model)
    classifier = model.classifier if is_plain else model
    is_all_recorded = is_plain and len(cases) <= MOST_RECORDED
    is_usual = isinstance(folds, int) and folds == FOLDS and cases.weights is None
    has_folds = isinstance(classifier, AutoClassifier) or is_all_recorded
    return has_folds and is_usual and is_dear(classifier, cases)


def _was_solved(rule: Rule) -> bool:
    return foreign.is_fitted(rule) and rule.decider_.basis == "solve"


def _was_fitted_to(model: BaseEstimator, cases: Cases) -> bool:
    """Its fingerprint knows the rows, though not their groups and times."""
    scorer = Decider.of(model).scorer
    if scorer.own is None or scorer.fingerprint is None:
        return False
    is_plain = cases.groups is None and cases.times is None
    is_weighed_alike = np.array_equal(scorer.own.class_counts_, cases.counts)
    return (
        is_plain and is_weighed_alike and scorer.fingerprint.digest == Fingerprint.of(cases).digest
    )


def _learns_nothing(classifier: BaseEstimator | None) -> bool:
    """True of a network from a file, of given Gaussians, and of an SPRT's own log ratios."""
    if classifier is None:
        return True
    is_plain = not foreign.is_frozen(classifier) and foreign.is_fitted(classifier)
    return is_plain and Scorer.of(classifier).is_given


def _can_solve(model: BaseEstimator) -> bool:
    return isinstance(model, Rule | SPRT) and not (isinstance(model, MinimumRisk) and model.tune)
