"""bayesrule fit"""

from typing import Annotated

from typer import Argument, Option

from bayesrule.cli import options
from bayesrule.cli.console import say
from bayesrule.data.errors import InputError


@options.grouped
def fit(
    train: Annotated[str, Argument(metavar="TRAIN", help="Labelled cases.")],
    *,
    output: Annotated[str, Option("-o", "--output", metavar="MODEL", help="The file to write.")],
    report: options.Report = None,
    scheduler: options.Scheduler = None,
    training: options.Training,
    deciding: options.Deciding,
    formats: options.Formats,
) -> None:
    """Learn a rule from labelled cases, and save it."""
    from bayesrule.cli.inputs import Inputs
    from bayesrule.cli.job import Job
    from bayesrule.cli.models import describe_cutoffs
    from bayesrule.persistence.archive import save

    if output == "-":
        raise InputError("A model goes to a file. Name one after -o.")
    inputs = Inputs(formats, [train], [deciding.loss], [output, report], scheduler)
    job = Job(train, inputs, training, deciding)
    job.fit()
    describe_cutoffs(job.rule)
    page = job.report() if report else None
    save(job.rule, output, notes=vars(job.notes))
    if page and report:
        page.save(report)
    classes, features = len(job.rule.classes_), job.rule.n_features_in_
    say(f"Saved {output}: {classes} classes, {features} feature{'s' * (features > 1)}.")
