"""bayesrule decide"""

from typing import Annotated

from typer import Argument

from bayesrule.cli import options
from bayesrule.data.checks import require_whole
from bayesrule.data.errors import InputError, notify


@options.grouped
def decide(
    trained: options.Trained,
    new: Annotated[
        str | None,
        Argument(
            metavar="NEW",
            help="The cases to decide, or - to pipe them. It may stand alone with --score.",
            show_default=False,
        ),
    ] = None,
    *,
    output: options.Output = None,
    reasons: Annotated[
        int | None, options.option_of("N", "Add the N columns that most favour each decision.")
    ] = None,
    capacity: options.Capacity = None,
    report: options.Report = None,
    scheduler: options.Scheduler = None,
    training: options.Training,
    deciding: options.Deciding,
    formats: options.Formats,
) -> None:
    """Give each new case the decision that costs least.

    The output has the cases' own columns, then the decision, the posteriors and the risks.
    """
    from bayesrule.cli.console import say
    from bayesrule.cli.inputs import Inputs
    from bayesrule.cli.job import Job
    from bayesrule.cli.models import describe_cutoffs, has_loss
    from bayesrule.data.names import find_names
    from bayesrule.decision.capacity import total_sentence
    from bayesrule.io.decisions import share_places, write_decisions
    from bayesrule.io.formats.parts import output_at

    if new is None and (training.label or not training.score):
        raise InputError("Name the cases to decide, NEW, after the training file or the model.")
    count = 0 if reasons is None else require_whole(reasons, "--reasons", 1)
    inputs = Inputs(formats, [trained, new], [deciding.loss], [output, report], scheduler)
    destination = output_at(output)
    job = Job(trained, inputs, training, deciding, capacity)
    table = inputs.cases(new or trained)
    test = None
    if report and job.source is None:
        if find_names([job.label], table.columns) == [-1]:
            raise InputError(
                "A report needs labelled cases. Give the training file in place of the model, or "
                "new cases that have a label."
            )
        test = job.test_cases(table)
    elif training.label and job.source is None and job.classifier.schema_.names:
        notify("--label has no effect, since a saved model knows its columns.")
    job.fit(table)
    limits, features, costs = job.limits(), job.features(table), job.costs(table)
    page = job.report(test) if report else None
    places = share_places(job.rule, table, features, costs, limits) if limits else None
    describe_cutoffs(job.rule, places.assignment.by_name()[2] if places else None)
    write_decisions(
        job.rule,
        table,
        features,
        destination,
        with_risks=has_loss(job.rule),
        costs=costs,
        places=places,
        reasons=count,
    )
    if places is not None:
        say(total_sentence(places.assignment.risk, places.rows))
        say("\n".join(places.assignment.sentences()))
    if page and report:
        page.save(report)
