"""The report: one self-contained page on what a rule does and how well."""

import functools
import html
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import jinja2
from sklearn.base import BaseEstimator

import bayesrule
from bayesrule.base.decider import HasDecider
from bayesrule.base.foreign import Chain, is_fitted
from bayesrule.base.pricing import Pricing
from bayesrule.data.atomic import replacing
from bayesrule.data.cases import Cases
from bayesrule.data.costs import CostsLike
from bayesrule.data.errors import InputError, collect_notices, notify
from bayesrule.data.folds import FOLDS, Folds
from bayesrule.data.types import ColumnLike, TableLike
from bayesrule.decision.capacity import CapacityLike
from bayesrule.decision.loss import LossLike
from bayesrule.decision.priors import Priors
from bayesrule.reports import gallery, tables, wording
from bayesrule.reports.assessment import Assessment
from bayesrule.reports.cards import cards
from bayesrule.reports.formats import percent
from bayesrule.reports.watched import null_of, watched_class
from bayesrule.rules.sequential.sprt import SPRT
from bayesrule.validation.evaluation import Evaluation
from bayesrule.validation.outcomes import require_case_by_case
from bayesrule.validation.segments import separated
from bayesrule.validation.sensitivity import NEAR, Sensitivity

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # a terminal that shows the page obeys them
_MOST_NOTICES = 20
_FEW_ERRORS = 30


@dataclass(frozen=True, eq=False)
class Report:
    """The page as `html`, and the `evaluation` that its figures come from."""

    html: str = field(repr=False)
    evaluation: Evaluation

    def save(self, path: str | os.PathLike[str]) -> None:
        with replacing(path) as file:
            file.write(self.html.encode(errors="backslashreplace"))

    def _repr_html_(self) -> str:
        """A frame keeps the page's styles and the notebook's apart."""
        look = "width: 100%; height: 720px; border: 0; resize: vertical"
        page = html.escape(self.html)
        return f'<iframe title="Report" sandbox style="{look}" srcdoc="{page}"></iframe>'


def report(
    model: BaseEstimator,
    X: TableLike,
    y: ColumnLike | None,
    *,
    held_out: bool = False,
    folds: Folds = FOLDS,
    loss: LossLike | None = None,
    priors: Priors = None,
    sample_weight: ColumnLike | None = None,
    groups: ColumnLike | None = None,
    times: ColumnLike | None = None,
    costs: CostsLike | None = None,
    capacity: CapacityLike | None = None,
    by: ColumnLike | str | None = None,
    title: str = "Decision report",
    notices: Iterable[str] = (),
) -> Report:
    """Write a page on a classifier or a rule, to `save` or to show in a notebook.

    Its figures are cross-validated on the rows, even if the model is fitted, since it may have seen
    them.

    Parameters
    ----------
    model, X, y, folds, loss, priors, sample_weight, groups, times, costs, capacity, by
        As for `evaluate`.
    held_out : bool
        Whether the rows are a test set for the fitted model.
    title : str
        The page's heading.
    notices : iterable of str
        Shown with those of the model.

    Returns
    -------
    Report
        The page as `html`, and the `evaluation` that its figures come from.

    Examples
    --------
    >>> import bayesrule as br
    >>> from sklearn.datasets import load_wine
    >>> page = br.report(br.BayesClassifier(), *load_wine(return_X_y=True))
    >>> page.evaluation.method
    '5-fold cross-validation'
    """
    if not isinstance(model, SPRT):
        require_case_by_case(model)
    elif by is not None:
        raise InputError("An SPRT's cases are runs of several rows, which `by` cannot split.")
    X, segments = separated(X, by, model if held_out else None)
    is_test = held_out and is_fitted(model) and isinstance(Chain.of(model).final, HasDecider)
    pricing = Pricing.to_test(model, loss) if is_test else Pricing.to_fit(model, loss)
    cases = pricing.cases(Cases.of(X, y, sample_weight, groups, times), X, costs)
    with collect_notices() as raised:
        every_row = by is not None or bool(capacity)
        assessment = Assessment.of(model, cases, held_out, folds, loss, every_row=every_row)
    for notice in raised:
        notify(notice)
    evaluation, outcomes = Evaluation.judging(assessment.outcomes, priors, capacity, segments)
    scorer = assessment.scorer
    assessment = replace(assessment, outcomes=outcomes).for_typical_case()
    told = list(dict.fromkeys([*notices, *(scorer.notices if scorer else ()), *raised]))
    null = null_of(assessment.model, evaluation.classes)
    watched = watched_class(evaluation.loss, evaluation.class_mix, null)
    aim, steps = wording.rule_sentences(assessment, evaluation, watched)
    has_loss = loss is not None or outcomes.decided_by is not None
    page = _template().render(
        title=title,
        aim=aim,
        steps=[*wording.places(evaluation), *steps],
        cards=cards(assessment, evaluation, watched, loss is not None),
        basis=wording.basis(evaluation),
        evaluation=evaluation,
        confusion=tables.confusion_rows(evaluation),
        predictive_values=tables.predictive_values(evaluation),
        evidence=tables.evidence(evaluation),
        segments=tables.segments(evaluation, watched),
        formulas=tables.formulas(evaluation),
        costliest=tables.costliest_rows(evaluation),
        pictures=gallery.pictures(assessment, cases.X, cases.labels, watched),
        ranges=_ranges(assessment, evaluation, watched) if has_loss else [],
        near=NEAR,
        is_rough=evaluation.tally.rows @ (evaluation.rates * evaluation.loss.mistakes).sum(axis=1)
        < _FEW_ERRORS,
        notices=told[:_MOST_NOTICES],
        more_notices=len(told[_MOST_NOTICES:]),
        model=repr(assessment.model),
        columns=(scorer and scorer.feature_names) or (),
        version=bayesrule.__version__,
    )
    return Report(_CONTROL.sub(lambda found: ascii(found[0])[1:-1], page), evaluation)


def _ranges(
    assessment: Assessment, evaluation: Evaluation, watched: int
) -> list[tuple[str, str, str]]:
    outcomes = assessment.outcomes
    if outcomes.posteriors is None or outcomes.assignment is not None:
        return []
    scorer = None if evaluation.folds else assessment.scorer
    sensitivity = Sensitivity(outcomes, scorer.priors if scorer else None, evaluation.priors)
    found = sensitivity.prior_ranges(watched) + sensitivity.cost_ranges()
    return [tables.range_row(each, outcomes.loss) for each in found]


@functools.cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bayesrule.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["percent"] = percent
    return environment.get_template("page.html")
