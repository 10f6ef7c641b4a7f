"""bayesrule sequential"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, TypeVar

from typer import Argument, Option

from bayesrule.cli import options
from bayesrule.cli.console import say, show
from bayesrule.cli.options import given, option_of
from bayesrule.data.errors import InputError

if TYPE_CHECKING:
    import polars as pl

    from bayesrule.cli.inputs import Inputs
    from bayesrule.cli.job import Job
    from bayesrule.io.formats.output import Output
    from bayesrule.rules.sequential.ratio_test import RatioTest

State = TypeVar("State")
_FOR_WATCHING = ("--watch", "--mean-run-length", "--null-class", "--assume-densities")


@dataclass(frozen=True)
class Rates:
    """The error rates that the bounds are set for."""

    alpha: Annotated[
        float | None,
        option_of("RATE", "The error rate on the null class, or on each of three or more: 0.05."),
    ] = None
    beta: Annotated[
        float | None, option_of("RATE", "The error rate on the other of two classes: 0.05.")
    ] = None
    null_class: Annotated[
        str | None, option_of("C", "The class for --alpha, or before a change: the first by name.")
    ] = None
    assume_densities: Annotated[
        bool, Option("--assume-densities", help="Trust the learnt densities, and check nothing.")
    ] = False

    @property
    def pair(self) -> list[float]:
        for name, rate in ("alpha", self.alpha), ("beta", self.beta):
            if rate is not None and not 0 < rate < 1:
                raise InputError(f"--{name} is a rate between 0 and 1, not {rate:g}.")
        return [self.alpha or 0.05, self.beta or 0.05]


@dataclass(frozen=True)
class ForCases:
    """How features are bought, for a file of cases."""

    prices: Annotated[
        str | None,
        option_of("FILE", "Columns: feature, cost, and for discounts discounted_cost and group."),
    ] = None
    order: Annotated[
        list[str] | None, option_of("A,B", "Measure these in turn, not as each case needs.")
    ] = None
    next: Annotated[
        bool, Option("--next", help="Take an empty cell as not measured yet, and advise.")
    ] = False
    loss: options.LossFile = None
    reject: options.RejectCost = None
    priors: options.PriorsText = None


@dataclass(frozen=True)
class ForObservations:
    """The test on piped observations."""

    bounds: Annotated[str | None, option_of("KIND", "exact (the default) or wald.")] = None
    max_steps: Annotated[
        int | None, option_of("N", "End undecided after this many observations.")
    ] = None
    watch: Annotated[
        bool, Option("--watch", help="Never stop, and print an alarm at each change of class.")
    ] = False
    mean_run_length: Annotated[
        float | None, option_of("N", "With --watch, the observations between false alarms: 1000.")
    ] = None


@options.grouped
def sequential(
    trained: options.Trained,
    new: Annotated[
        str,
        Argument(metavar="[NEW]", help="A file of cases. With none, or -, observations are piped."),
    ] = "-",
    *,
    output: options.Output = None,
    rates: Rates,
    cases: ForCases,
    observations: ForObservations,
    training: options.Training,
    formats: options.Formats,
) -> None:
    """Measure no more than is needed, or watch a stream.

    With a file, each row is a case whose features are bought one at a time. Without, each line of
    standard input is an observation of one case, and the answer is printed as soon as
    it is reached; --watch goes on, and prints each alarm. The default model here is quadratic.
    """
    from bayesrule.cli.inputs import Inputs
    from bayesrule.cli.job import Job
    from bayesrule.io.formats.output import Output
    from bayesrule.persistence.archive import is_model_file

    if training.score:
        raise InputError(
            "A sequential test has no use for --score. Name that column in --features."
        )
    is_piped = new == "-"
    if stray := given(cases if is_piped else observations):
        meant = "a file of cases" if is_piped else "piped observations"
        raise InputError(f"{stray[0]} is for {meant}. Leave it out, or give {meant}.")
    _refuse_unused(rates, observations, output)
    inputs = Inputs(formats, [trained, new], [cases.prices, cases.loss], [output])
    destination = Output(output)
    if training.model is None and not is_model_file(trained):
        training = replace(training, model="quadratic")
    job = Job(trained, inputs, training, options.Deciding(cases.loss, cases.reject, cases.priors))
    if observations.watch:
        _watch(job, rates, observations, inputs)
    elif is_piped:
        answer = _test_observations(job, rates, observations, inputs)
        destination.write(answer.columns, [destination.encode(answer)])
    else:
        _measure_cases(job, inputs, new, destination, rates, cases)


def _refuse_unused(rates: Rates, limits: ForObservations, output: str | None) -> None:
    typed = [*given(rates), *given(limits), *["--output"] * (output not in (None, "-"))]
    if limits.watch and (unused := [option for option in typed if option not in _FOR_WATCHING]):
        raise InputError(f"--watch has no use for {unused[0]}. Leave one of the two out.")
    if limits.mean_run_length is not None and not limits.watch:
        raise InputError("--mean-run-length is for --watch. Add that, or leave it out.")


def _measure_cases(
    job: "Job", inputs: "Inputs", new: str, destination: "Output", rates: Rates, cases: ForCases
) -> None:
    from bayesrule.cli.models import parse_names
    from bayesrule.data.names import require_names
    from bayesrule.io.costs import read_prices
    from bayesrule.io.decisions import write_measurements
    from bayesrule.rules.sequential.classifier import SequentialClassifier

    prices = None if cases.prices is None else read_prices(inputs.table(cases.prices))
    table, pair = inputs.cases(new), rates.pair
    loss, priors, reject = map(job.rule.get_params(deep=False).get, ("loss", "priors", "reject"))
    if prices is not None and loss is not None and (stray := given(rates)):
        raise InputError(f"With prices and a loss, those decide when to stop. Drop {stray[0]}.")
    job.fit(table)
    if len(job.rule.classes_) > 2 and (rates.beta, rates.null_class) != (None, None):
        raise InputError(
            "--beta and --null-class are for two classes. With more, --alpha is the rate on each."
        )
    features = job.features(table)
    names = list(features.names)
    order = require_names(parse_names(cases.order, names), names, "feature", "The model")
    if job.classifier.schema_.names is None:  # its features go by position
        if prices is not None:
            listed = list(prices.values())
            places = require_names(names, prices, "feature", "The price list")
            prices = {j: listed[place] for j, place in enumerate(places)}
    else:
        order = [names[j] for j in order]  # type: ignore[misc]
    classes = job.rule.classes_
    if (
        rates.null_class is not None
        and require_names([rates.null_class], classes, "class", "The model")[0]
    ):
        pair = pair[::-1]
    error_rate = pair if len(classes) == 2 else pair[0]
    rule = SequentialClassifier(job.rule, prices, loss, order or None, error_rate, priors, reject)
    if job.source is not None and not rates.assume_densities:
        rule.set_params(classifier=job.rule.classifier, calibrate=job.rule.calibrate)
        rule.fit_source(job.source)
    else:
        if rule.needs_densities:
            _require_trust(job, rates)
        rule.solve(assume_densities=rates.assume_densities)
    write_measurements(rule, table, features, destination, cases.next)


def _require_trust(job: "Job", rates: Rates) -> None:
    if not (rates.assume_densities or job.rule.decider_.scorer.is_given):
        raise InputError(
            "The saved model cannot show that these error rates would hold. Give the training file "
            "in its place, or trust its densities with --assume-densities."
        )


def _test_observations(
    job: "Job", rates: Rates, limits: ForObservations, inputs: "Inputs"
) -> "pl.DataFrame":
    import polars as pl

    from bayesrule.rules.sequential.sprt import SPRT

    alpha, beta = rates.pair
    test = SPRT(None, alpha, beta, limits.bounds or "exact", limits.max_steps)
    _set(test, job, rates)
    (lower, upper), (first, second) = test.bounds_, test.classes_.tolist()
    say(f"Deciding {first} at a log ratio of {lower:.4g} and {second} at {upper:.4g}.")
    result = test.reset()
    for result in _updates(test.update, job, inputs):
        if result.finished:
            break
    decision = "undecided" if result.decision is None else str(result.decision)
    return pl.DataFrame(
        {"decision": decision, "steps": result.steps, "log_ratio": result.log_ratio}
    )


def _watch(job: "Job", rates: Rates, limits: ForObservations, inputs: "Inputs") -> None:
    from bayesrule.rules.sequential.cusum import CUSUM

    test = CUSUM(None, 1000 if limits.mean_run_length is None else limits.mean_run_length)
    _set(test, job, rates)
    null, changed = test.run([]).classes.tolist()
    delay = test.operating_characteristic().mean_delay
    say(
        f"Watching for a change from {null} to {changed}, at a log ratio of {test.threshold_:.4g}. "
        f"It takes {delay:.3g} observations on average to show."
    )
    for state in _updates(test.update, job, inputs):
        if state.alarm:
            show(f"alarm at observation {state.steps}: {changed}, log ratio {state.log_ratio:.4g}")


def _set(test: "RatioTest", job: "Job", rates: Rates) -> None:
    job.fit()
    test.set_params(null_class=rates.null_class, assume_densities=rates.assume_densities)
    if job.source is None:
        if job.rule.decider_.record is None:
            _require_trust(job, rates)
        test.set_params(classifier=job.rule).solve()
    else:
        rows = job.source.rows_in_memory("The test")
        test.set_params(classifier=job.rule.classifier).fit(rows, None)


def _updates(update: Callable[[object], State], job: "Job", inputs: "Inputs") -> Iterator[State]:
    """What each line of standard input makes of the test, as soon as it arrives."""
    from bayesrule.cli.models import parse_names
    from bayesrule.data.errors import RowError
    from bayesrule.io.formats.batches import naming_rows
    from bayesrule.io.formats.lines import one_row_tables

    schema = job.classifier.schema_
    columns = schema.names or parse_names(job.training.features, [])
    columns = columns or [f"x{j + 1}" for j in range(len(schema))]
    for table in one_row_tables(sys.stdin.buffer, columns, inputs.layout("-")):
        with naming_rows(table.head.part):
            row = job.features(table).frame(table.head)
            try:
                state = update(row)
            except RowError as error:  # counted among all the observations
                raise RowError(0, error.problem) from None
        yield state
