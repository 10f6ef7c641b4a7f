"""Options that several commands share, in groups."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

from typer import Argument, Option


def option_of(metavar: str, text: str, *names: str) -> object:
    return Option(*names, metavar=metavar, help=text, show_default=False)


Trained = Annotated[
    str, Argument(metavar="TRAIN|MODEL", help="Labelled cases, or a model saved by 'fit'.")
]
LossFile = Annotated[
    str | None, option_of("FILE", "Costs or formulas: true classes down the side, actions on top.")
]
RejectCost = Annotated[float | None, option_of("COST", "Allow the decision 'reject' at this cost.")]
PriorsText = Annotated[
    str | None, option_of("a=.9,b=.1", "The class mix among the new cases, or 'equal'.")
]
Output = Annotated[
    str | None,
    option_of(
        "OUT", "Write a .csv, .tsv, .xlsx or .parquet file, not standard output.", "-o", "--output"
    ),
]
Scheduler = Annotated[
    str | None,
    option_of("ADDRESS", "A Dask scheduler whose workers read the cases, as tcp://HOST:PORT."),
]
Capacity = Annotated[
    list[str] | None,
    option_of("ACTION=N|P%", "Limit an action to so many of the cases. It may be repeated."),
]
Report = Annotated[str | None, option_of("FILE.html", "Also write a page on how the rule does.")]


@dataclass(frozen=True)
class Training:
    """Which columns to learn from, and with what."""

    label: Annotated[str | None, option_of("COL", "The column of each case's class.")] = None
    features: Annotated[list[str] | None, option_of("A,B", "Use just these columns.")] = None
    ignore: Annotated[list[str] | None, option_of("A,B", "Leave these columns out.")] = None
    categorical: Annotated[
        list[str] | None, option_of("A,B", "Take these columns as categories.")
    ] = None
    keep_spellings: Annotated[
        bool, Option("--keep-spellings", help="Do not merge a stray spelling with the usual one.")
    ] = False
    weight: Annotated[
        str | None, option_of("COL", "How many cases, or how much of them, each row stands for.")
    ] = None
    group: Annotated[
        str | None,
        option_of(
            "COL", "The subject of each row, or none. By default, an identifier that repeats."
        ),
    ] = None
    time: Annotated[
        str | None, option_of("COL", "Test each period on a model from earlier ones; or none.")
    ] = None
    model: Annotated[
        str | None,
        option_of(
            "NAME",
            "auto, linear, quadratic, naive, mixture, parzen, neighbors, tree or network. The "
            "default is auto, or quadratic for 'sequential'.",
        ),
    ] = None
    score: Annotated[
        list[str] | None,
        option_of("CLASS=COL", "In place of a model, a column that already ranks this class."),
    ] = None
    calibrate: Annotated[
        str | None,
        option_of("WHEN", "Calibrate the probabilities: auto (if clearly off), yes or no."),
    ] = None


@dataclass(frozen=True)
class Deciding:
    """What mistakes cost, or what limits them."""

    loss: LossFile = None
    reject: RejectCost = None
    priors: PriorsText = None
    novelty: Annotated[
        float | None,
        option_of("RATE", "Allow the decision 'unknown', for at most this share of known cases."),
    ] = None
    max_false_alarm: Annotated[
        str | None,
        option_of(
            "RATE", "Flag at most this share of the null class. Or limit every class: a=.02,b=.1."
        ),
    ] = None
    confidence: Annotated[
        float | None, option_of("P", "The chance that --max-false-alarm holds: 0.95.")
    ] = None
    null_class: Annotated[
        str | None, option_of("C", "The class that --max-false-alarm protects.")
    ] = None
    minimax: Annotated[
        bool, Option("--minimax", help="Keep the loss least under the worst class mix.")
    ] = False


@dataclass(frozen=True)
class Formats:
    """How the input files were saved. FILE= limits a value to one file."""

    sheet: Annotated[str | None, option_of("NAME", "The sheet to read from a workbook.")] = None
    encoding: Annotated[
        list[str] | None, option_of("[FILE=]NAME", "That of text, if not UTF-8: gbk, cp1252, ...")
    ] = None
    separator: Annotated[
        list[str] | None, option_of("[FILE=]NAME", "comma, semicolon, tab, bar, space or colon.")
    ] = None
    header: Annotated[
        list[str] | None, option_of("[FILE=]ROW|none", "The row of column names, counted from 1.")
    ] = None
    decimal: Annotated[
        list[str] | None, option_of("[FILE=]MARK", "The decimal mark, '.' or ','.")
    ] = None
    keep_totals: Annotated[
        bool, Option("--keep-totals", help="Take a last row called Total as a case.")
    ] = False


def given(group: object) -> list[str]:
    """The options of a group that the user typed, as typed."""
    values = vars(group).items()
    return [f"--{k.replace('_', '-')}" for k, v in values if v is not None and v is not False]


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Lets a command take a group as one parameter, while Typer sees each of its options.

    In the help they stand under the first sentence of the group's docstring.
    """
    groups = {}
    spread: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command).parameters.items():
        if isinstance(group := parameter.annotation, type) and dataclasses.is_dataclass(group):
            groups[name] = group
            for own in inspect.signature(group).parameters.values():
                own.annotation.__metadata__[0].rich_help_panel = str(group.__doc__).split(".")[0]
                spread.append(own)
        else:
            spread.append(parameter)

    @functools.wraps(command)
    def run(**values: object) -> None:
        for name, group in groups.items():
            values[name] = group(*(values.pop(field.name) for field in dataclasses.fields(group)))
        command(**values)

    keywords = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in spread]
    run.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in spread}
    return run
