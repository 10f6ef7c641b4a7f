"""bayesrule inspect"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from bayesrule.cli import options
from bayesrule.cli.console import show, with_flags
from bayesrule.data.errors import InputError, collect_notices

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

    from bayesrule.io.description import Description

_MARKS = {".": "decimal point", ",": "decimal comma"}
_BASES = {
    "fit": "on labelled cases",
    "solve": "from the classifier alone",
    "predict": "by the classifier's own predict",
}


@options.grouped
def inspect(
    path: Annotated[str, Argument(metavar="TABLE|MODEL", help="A table, or a saved model.")],
    *,
    training: options.Training,
    formats: options.Formats,
) -> None:
    """Show how a table is read, or what a model holds."""
    from bayesrule.cli.inputs import Inputs
    from bayesrule.cli.job import describe
    from bayesrule.persistence.archive import is_model_file

    is_model = is_model_file(path)
    unused = options.given(training) + options.given(formats)
    if unused := [flag for flag in unused if is_model or flag == "--model"]:
        raise InputError(f"{unused[0]} has no bearing on what {path} holds. Leave it out.")
    if is_model:
        show(_model(path))
    else:
        table = Inputs(formats, [path]).cases(path)
        with collect_notices():  # the description says the same
            description = describe(table, training)
        show(with_flags(_table(description)))


def _table(description: "Description") -> str:
    from bayesrule.io.formats.layout import SEPARATORS

    table, layout = description.table, description.table.layout
    rows = f"{len(table.sample.cells):,}"
    facts = [
        ("Table", table.name),
        ("Format", layout.format),
        ("Sheet", layout.sheet),
        ("Encoding", layout.encoding),
        (
            "Separator",
            {mark: name for name, mark in SEPARATORS.items()}.get(layout.separator or ""),
        ),
        ("Header", f"row {layout.header}" if layout.header else "none" * (layout.header == 0)),
        ("Rows", f"the first {rows} are described" if table.is_sampled else rows),
    ]
    columns = [
        (name, _use(description, name), verdict.kind.value, _reason(description, name))
        for name, verdict in description.verdicts.items()
    ]
    stated = _aligned([(name, fact) for name, fact in facts if fact])
    return f"{stated}\n\n{_aligned([('Column', 'Use', 'Holds', 'Why'), *columns])}"


def _use(description: "Description", name: str) -> str:
    roles = description.roles
    named = {"label": description.label, "weight": roles.weight, "group": roles.group}
    named["time" if roles.forward else "series"] = roles.time
    uses = [role for role, column in named.items() if column == name]
    if description.is_used(name):
        uses.insert(0, "feature")
    return " and ".join(uses) or ("left out" if name in description.offered else "ignored")


def _reason(description: "Description", name: str) -> str:
    """For numbers, also their decimal mark and any cell that would be refused."""
    from bayesrule.data.names import quoted
    from bayesrule.io.columns.kinds import Kind
    from bayesrule.io.columns.numbers import parse_numbers

    (kind, reason), table = description.verdicts[name], description.table
    if kind is not Kind.NUMBER:
        return reason
    try:
        mark = table.marks.of(name)
    except InputError:
        return "its decimal mark is in doubt, and needs `decimal=`"
    cells = table.sample.column(name)
    faulty = cells.filter(parse_numbers(cells, mark or ".")[1])
    reason = f"written with a {_MARKS[mark]}" if mark else reason
    return f"{reason}, but {quoted(faulty[0])} is no number" if len(faulty) else reason


def _model(path: str) -> str:
    from bayesrule.base.classifier import Classifier
    from bayesrule.base.decider import Decider, HasDecider
    from bayesrule.cli.job import Notes
    from bayesrule.persistence.archive import load_with_notes

    model, saved = load_with_notes(path)
    facts = [("Model", path), ("Holds", " ".join(repr(model).split()))]
    if not isinstance(model, Classifier | HasDecider):
        return _aligned(facts)
    decider, notes = Decider.of(model), Notes.of(saved)
    scorer, classes = decider.scorer, [str(name) for name in decider.classes]
    if decider.priors is not None:
        classes = [
            f"{name} {share:.1%}" for name, share in zip(classes, decider.priors, strict=True)
        ]
    costs = decider.loss.sentences()
    knows_rows = scorer.fingerprint is not None or decider.fingerprint is not None
    facts += [
        *([("Label", notes.label)] if notes.label else []),
        ("Classes", ", ".join(classes)),
        ("Actions", ", ".join(map(str, decider.loss.actions))),
        *(("" if i else "Loss", cost) for i, cost in enumerate(costs)),
        ("Rule set", _BASES[decider.basis]),
        ("Training rows", "known by fingerprint" if knows_rows else "not known"),
    ]
    features = [("Feature", "Holds")]
    for j, levels in enumerate(scorer.schema.levels if scorer.schema else ()):
        name = str(j if scorer.feature_names is None else scorer.feature_names[j])
        mark = f", written with a {_MARKS[notes.marks[name]]}" if name in notes.marks else ""
        features.append((name, f"numbers{mark}" if levels is None else f"{len(levels)} categories"))
    return "\n\n".join([_aligned(facts), _aligned(features), _validation(model)])


def _validation(model: "BaseEstimator") -> str:
    from bayesrule.base.decider import Decider
    from bayesrule.validation.figures import recorded_evaluation

    if Decider.of(model).record is None:
        return "The file has no held-out figures. Measure them with 'bayesrule evaluate'."
    return (
        "These cases were new to the classifier, but may have helped to set the rule. "
        f"'bayesrule evaluate' tests both.\n{recorded_evaluation(model)}"
    )


def _aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
