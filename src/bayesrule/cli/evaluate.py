"""bayesrule evaluate"""

import copy
import json
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from bayesrule.cli import options
from bayesrule.cli.console import show, told
from bayesrule.data.errors import InputError

if TYPE_CHECKING:
    from bayesrule.cli.job import Job
    from bayesrule.data.cases import Cases
    from bayesrule.data.types import ColumnLike
    from bayesrule.decision.capacity import CapacityLike
    from bayesrule.io.labelled import LabelledFile
    from bayesrule.reports.page import Report


@options.grouped
def evaluate(
    trained: options.Trained,
    test: Annotated[
        str | None,
        Argument(metavar="[TEST]", help="Other labelled cases. Without them, cross-validate."),
    ] = None,
    *,
    as_json: Annotated[bool, Option("--json", help="Print the figures as JSON.")] = False,
    by: Annotated[
        str | None, options.option_of("COL", "Repeat the figures for each value of this column.")
    ] = None,
    against: Annotated[
        list[str] | None, options.option_of("MODEL", "Compare with this saved model, on TEST.")
    ] = None,
    capacity: options.Capacity = None,
    report: options.Report = None,
    scheduler: options.Scheduler = None,
    training: options.Training,
    deciding: options.Deciding,
    formats: options.Formats,
) -> None:
    """Measure a rule's errors and their cost on new cases.

    To compare models, name several, as in --model linear,tree.
    """
    import bayesrule as br
    from bayesrule.cli.comparing import compared
    from bayesrule.cli.inputs import Inputs
    from bayesrule.cli.job import Job
    from bayesrule.cli.models import describe_cutoffs, describe_loss, parse_names
    from bayesrule.io.segmented import SEGMENT, segmented
    from bayesrule.validation.evaluate import evaluate_source

    inputs = Inputs(
        formats, [trained, test], [deciding.loss, *(against or ())], [report], scheduler
    )
    kinds = [*parse_names([training.model or ""], [])] or [""]
    jobs = {
        kind or trained: Job(
            trained, inputs, replace(training, model=kind or None), deciding, capacity
        )
        for kind in kinds
    }
    job = next(iter(jobs.values()))
    roles = options.Training(
        job.label, weight=training.weight, group=training.group, time=training.time
    )
    for path in against or ():
        jobs[path] = Job(_model_file(path), inputs, roles, deciding, capacity)
    if len(jobs) > 1:
        if by or report:
            raise InputError(f"{'--by' if by else '--report'} is for one model at a time.")
        show(compared(jobs, None if test is None else inputs.cases(test), as_json))
        return
    if test is not None:
        table = inputs.cases(test)
        table.find([by] if by else [])
        job.fit(table)
        cases = job.test_cases(table)
        source = segmented(cases, by) if by else cases
        figures = evaluate_source(job.rule, source, capacity=job.capacity, by=by and SEGMENT)
        describe_cutoffs(job.rule, figures.prices)
        page = _report(job, cases, by) if report else None
    elif job.source is not None:
        if page := _report(job, job.source, by) if report else None:
            figures = page.evaluation
        else:
            rows, limits, segments = _in_memory(job, job.source, "Cross-validation", by)
            figures = br.evaluate(job.rule, rows, None, capacity=limits, by=segments)
        describe_loss(job.rule, figures.formulas or figures.loss)
        if training.score:
            describe_cutoffs(job.rule.fit_source(job.source), figures.prices)
    elif training.score:
        raise InputError("Name the column of classes with --label.")
    else:
        raise InputError("A saved model needs labelled cases to be tested on. Name them after it.")
    if page and report:
        page.save(report)
    show(json.dumps(figures.as_dict(), indent=2) if as_json else figures)


def _model_file(path: str) -> str:
    from bayesrule.persistence.archive import is_model_file

    if not is_model_file(path):
        raise InputError(
            f"--against takes a model saved by 'fit', which {path} is not. To compare kinds of "
            "model, name several, as in --model linear,tree."
        )
    return path


def _in_memory(
    job: "Job", cases: "LabelledFile", purpose: str, by: str | None
) -> "tuple[Cases, CapacityLike | None, ColumnLike | None]":
    from bayesrule.io.segmented import segmented, split_off

    if by is None:
        return *job.rows_in_memory(cases, purpose), None
    own, wider = copy.copy(job), segmented(cases, by)
    own.source = wider if cases is job.source else job.source
    rows, limits = own.rows_in_memory(wider, purpose)
    rows, segments = split_off(rows)
    return rows, limits, segments


def _report(job: "Job", cases: "LabelledFile", by: str | None) -> "Report":
    import bayesrule as br

    rows, limits, segments = _in_memory(job, cases, "The report", by)
    is_test = cases is not job.source
    return br.report(
        job.rule, rows, None, held_out=is_test, capacity=limits, by=segments, notices=list(told)
    )
