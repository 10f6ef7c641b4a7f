"""bayesrule drift"""

from typing import Annotated

from typer import Argument

from bayesrule.cli import options
from bayesrule.cli.console import show


@options.grouped
def drift(
    trained: options.Trained,
    new: Annotated[str, Argument(metavar="NEW", help="A batch of cases, or - to pipe them.")],
    *,
    scheduler: options.Scheduler = None,
    training: options.Training,
    deciding: options.Deciding,
    formats: options.Formats,
) -> None:
    """Show how new cases differ from the training cases.

    The new cases need no labels.
    """
    from bayesrule.cli.inputs import Inputs
    from bayesrule.cli.job import Job
    from bayesrule.io.unlabelled import UnlabelledFile
    from bayesrule.validation.drift import drift_of_source

    inputs = Inputs(formats, [trained, new], [deciding.loss], [], scheduler)
    job = Job(trained, inputs, training, deciding)
    table = inputs.cases(new)
    job.fit(table)
    source = UnlabelledFile(table, job.features(table), job.costs(table))
    show(drift_of_source(job.rule, source))
