"""A table of costs as people lay it out, in a file, a frame or a mapping."""

import re
from collections.abc import Iterable, Mapping, Sequence
from numbers import Number
from typing import NamedTuple

import narwhals as nw
import numpy as np
from narwhals.typing import IntoDataFrame

from bayesrule.data.errors import InputError, RowError, notify
from bayesrule.data.names import find_names, listed, quoted, suggestion
from bayesrule.data.types import Name
from bayesrule.decision.formula import Formula


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?i)(?<![a-z])(?:{pattern})(?![a-z])")


_TRUTH = _words("true|truth|actual|observed|real|reference")
_ACTION = _words("pred|predict(?:ed|ions?)?|estimated?|actions?|decisions?|decided?")
_GAIN = _words("gains?|profits?|benefits?|utility|payoffs?|rewards?")
_COST = _words("costs?|loss(?:es)?|penalty")
_CLASS_COLUMN = re.compile(r"(?i)((true|actual)[ _.]?)?(class|label)|true|truth|actual")
_TRUTH_PREFIX = re.compile(rf"{_TRUTH.pattern}[\s_:.=-]+(?=\S)")
_REMARKS = _words("notes?|remarks?|comments?|descriptions?|explanations?|reasons?|why")
_ARITHMETIC = re.compile(r"^[-−=]|[*×+/(`]")


Names = Iterable[Name] | None


class Cell(NamedTuple):
    """A cost as it was written, and where in the table that was."""

    value: object
    row: int
    column: int


class LossTable(NamedTuple):
    """Cells by true class and action, whatever the layout was."""

    cells: list[list[Cell]]
    classes: Sequence[Name] | None
    actions: Sequence[Name] | None
    holds_gains: bool = False

    @classmethod
    def read(
        cls,
        header: Sequence[Name],
        rows: Sequence[Sequence[object]],
        *,
        key: int | None = None,
        spelling: Sequence[Sequence[object]] | None = None,
        title: str = "The loss",
    ) -> "LossTable":
        """`key` is the column that names the rows: -1 for none, and None to find it.

        `spelling` has the columns as typed, for names that look like numbers.
        """
        if not rows or not header:
            raise InputError(
                f"{title} needs a row for each true class and a column for each action."
            )
        columns = [[row[j] for row in rows] for j in range(len(header))]
        if long := _long_form(header, columns):
            return _from_pairs(header, columns, spelling or columns, title, *long)
        key = _key_column(header, columns) if key is None else key
        others = [j for j, name in enumerate(header) if j != key and name != ""]
        if remarks := [j for j in others if _is_remarks(header[j], columns[j])]:
            names = listed(header[j] for j in remarks)
            notify(f"{title} has no costs under {names}, so that is not an action.")
        places = [j for j in others if j not in remarks]
        cells = [[Cell(row[j], i, j) for j in places] for i, row in enumerate(rows)]
        across = [header[j] for j in places]
        down = None if key < 0 else _names(header[key], (spelling or columns)[key])
        corner = "" if key < 0 else str(header[key])
        if _has_actions_down(corner, down or [], across):
            cells, down, across = [list(row) for row in zip(*cells, strict=True)], across, down
        return cls(cells, down and _without_prefix(down), across, _holds_gains(corner))

    def costs(self) -> list[list[object]]:
        values = [[cell.value for cell in row] for row in self.cells]
        if not self.holds_gains:
            return values
        notify("The table is headed as gains, so each is taken as a negative cost.")
        return [[_negated(value) for value in row] for row in values]


def unpack(table: object) -> tuple[np.ndarray, Names, Names]:
    """The rows of cells, then the classes and the actions where the table names them."""
    frame = nw.from_native(table, eager_only=True, pass_through=True)
    rows: object
    classes: Names
    actions: Names
    if isinstance(table, Mapping):
        rows, classes, actions = _unpack_mapping(table)
    elif isinstance(frame, nw.DataFrame):
        rows, classes, actions = _unpack_frame(frame)
    else:
        rows, classes, actions = table, None, None
    cells = np.asarray(rows, dtype=None if isinstance(rows, np.ndarray) else object)
    if cells.ndim != 2 or not cells.size:
        raise InputError("A loss needs a row for each true class and a column for each action.")
    return cells, classes, actions


def _unpack_mapping(
    table: Mapping[Name, Mapping[Name, float | str]],
) -> tuple[object, Names, Names]:
    if not all(isinstance(row, Mapping) for row in table.values()):
        raise InputError("Write a loss as {true class: {action: cost, ...}, ...}.")
    actions = list(dict.fromkeys(action for row in table.values() for action in row))
    for name, row in table.items():
        for action in actions:
            if action not in row:
                raise InputError(
                    f"The loss gives class {quoted(name)} no cost for action {quoted(action)}."
                    + suggestion(action, row)
                )
    return [[row[action] for action in actions] for row in table.values()], table, actions


def _unpack_frame(frame: nw.DataFrame[IntoDataFrame]) -> tuple[object, Names, Names]:
    """A pandas index names the rows, unless it merely numbers them."""
    rows, header, index = frame.rows(), list[Name](frame.columns), nw.maybe_get_index(frame)
    key = None
    if index is not None and (index.name is not None or list(index) != list(range(len(rows)))):
        across = frame.to_native().columns.name
        corner = f"{index.name or ''} \\ {across}" if across else index.name or ""
        header, key = [corner, *header], 0
        rows = [(name, *row) for name, row in zip(index, rows, strict=True)]
    elif index is not None and rows and header:
        if not isinstance(header[0], str):
            return rows, None, None
        key = _key_column(header, list(zip(*rows, strict=True)), otherwise=-1)
    table = LossTable.read(header, rows, key=key)
    return table.costs(), table.classes, table.actions


def _key_column(
    header: Sequence[Name], columns: Sequence[Sequence[object]], otherwise: int = 0
) -> int:
    """The column that names the rows, or -1. `otherwise` is the answer where nothing tells."""
    titles = [str(name) for name in header]
    if named := [j for j, title in enumerate(titles) if _CLASS_COLUMN.fullmatch(title)]:
        return 0 if _are_names(columns[0]) and len(named) > 1 else named[0]
    if _are_names(columns[0]) or _name_the_others(columns[0], header[1:]):
        return 0
    if all(_ACTION.search(title) for title in titles) or len(header) == len(columns[0]) == 2:
        return -1
    if any(isinstance(cell, str) for cell in columns[0]) and otherwise == 0:
        return 0
    is_headed = [
        bool(re.search("(?i)class|true|label|^(y|target|outcome)$", title)) for title in titles
    ]
    if is_headed[0] and not any(is_headed[1:]):
        return 0
    words = [j for j, cells in enumerate(columns) if _are_names(cells)]
    return next((j for j in words if not _REMARKS.search(titles[j])), otherwise)


def _long_form(
    header: Sequence[Name], columns: Sequence[Sequence[object]]
) -> tuple[int, int, int] | None:
    """The columns of the class, the action and the cost, if there is a row for each pair."""
    titles = {j: str(name) for j, name in enumerate(header) if name != ""}
    titles = {j: title for j, title in titles.items() if not _REMARKS.search(title)}
    if len(titles) != 3:
        return None
    priced = [j for j, title in titles.items() if _COST.search(title) or _GAIN.search(title)]
    value = priced[0] if len(priced) == 1 else max(titles)
    first, second = (j for j in titles if j != value)
    if _ACTION.search(titles[first]) or _is_truth(titles[second]):
        first, second = second, first
    is_headed = _is_truth(titles[first]) and bool(_ACTION.fullmatch(titles[second]))
    is_headed = is_headed and not (_ACTION.search(titles[value]) or _is_truth(titles[value]))
    is_priced = bool(_COST.fullmatch(titles[value]) or _GAIN.fullmatch(titles[value]))
    is_priced = is_priced and len(priced) == 1 and value == max(titles)
    is_priced = is_priced and bool(_ACTION.search(titles[second]) or _are_names(columns[second]))
    repeats = len(set(columns[first])) < len(columns[first])
    are_pairs = _are_names(columns[second]) and _are_names(columns[first])
    are_pairs = are_pairs and (repeats or -1 not in find_names(columns[second], columns[first]))
    return (first, second, value) if is_headed or is_priced or are_pairs else None


def _from_pairs(
    header: Sequence[Name],
    columns: Sequence[Sequence[object]],
    spelling: Sequence[Sequence[object]],
    title: str,
    truth: int,
    taken: int,
    value: int,
) -> LossTable:
    """Only the cost of deciding a class for a case of that class may be left out. It is 0."""
    down, across = (_names(header[j], spelling[j]) for j in (truth, taken))
    classes = list(dict.fromkeys(down))
    places = find_names(across, classes)
    across = [name if k < 0 else classes[k] for name, k in zip(across, places, strict=True)]
    actions = list(dict.fromkeys([*(classes if max(places) >= 0 else []), *across]))
    found: dict[tuple[Name, Name], Cell] = {}
    for row, pair in enumerate(zip(down, across, strict=True)):
        if pair in found:
            raise InputError(
                f"{title} gives class {quoted(pair[0])} two costs for action {quoted(pair[1])}."
            )
        found[pair] = Cell(columns[value][row], row, value)
    found = {(name, name): Cell(0, 0, value) for name in classes} | found
    if absent := next(((k, a) for k in classes for a in actions if (k, a) not in found), None):
        raise InputError(
            f"{title} gives class {quoted(absent[0])} no cost for action {quoted(absent[1])}."
        )
    cells = [[found[name, action] for action in actions] for name in classes]
    return LossTable(cells, classes, actions, _holds_gains(str(header[value])))


def _has_actions_down(corner: str, down: Sequence[Name], across: Sequence[Name]) -> bool:
    """A corner such as "predicted \\ actual" names the rows first."""

    def all_say(words: re.Pattern[str], names: Sequence[Name]) -> bool:
        return len(names) > 1 and all(words.match(str(name)) for name in names)

    of_rows, *of_columns = re.split(r"[\\/|]|\bvs\b", corner, maxsplit=1)
    truth, action = _TRUTH.search(of_rows), _ACTION.search(of_rows)
    says_actions = bool(action and (not truth or action.start() < truth.start()))
    says_actions = says_actions or (not truth and any(map(_TRUTH.search, of_columns)))
    is_turned = says_actions or all_say(_ACTION, down) or all_say(_TRUTH_PREFIX, across)
    is_upright = bool(truth and not says_actions)
    is_upright = is_upright or all_say(_TRUTH_PREFIX, down) or all_say(_ACTION, across)
    if is_turned and is_upright:
        raise InputError(
            "The loss's headings disagree on whether its rows are the true classes or the "
            "actions. Head the first column 'true class', and the others with the actions."
        )
    return is_turned


def _name_the_others(cells: Sequence[object], titles: Sequence[Name]) -> bool:
    return len(set(cells)) == len(cells) and -1 not in find_names(cells, titles)


def _is_truth(title: str) -> bool:
    return bool(_TRUTH.search(title) or _CLASS_COLUMN.fullmatch(title))


def _holds_gains(title: str) -> bool:
    return bool(_GAIN.search(title)) and not _COST.search(title)


def _negated(value: object) -> object:
    if isinstance(value, str):
        return f"-({value.strip().removeprefix('=')})"
    return 0 - value if isinstance(value, Number) else value  # type: ignore[operator]


def _without_prefix(classes: Sequence[Name]) -> Sequence[Name]:
    """The heading "actual good" stands for the class "good"."""
    if not all(_TRUTH_PREFIX.match(str(name)) for name in classes):
        return classes
    return [_TRUTH_PREFIX.sub("", str(name), count=1) for name in classes]


def _names(title: Name, cells: Sequence[object]) -> list[Name]:
    if gaps := [row for row, cell in enumerate(cells) if _is_gap(cell)]:
        raise RowError(gaps[0], f"a name is missing from column {quoted(title)}.")
    return list(cells)


def _is_gap(cell: object) -> bool:
    return cell is None or cell != cell


def _are_names(cells: Sequence[object]) -> bool:
    filled = [cell for cell in cells if not _is_gap(cell)]
    are_words = all(isinstance(cell, str | bool) for cell in filled)
    return bool(filled) and are_words and not any(_is_arithmetic(str(cell)) for cell in filled)


def _is_arithmetic(text: str) -> bool:
    return bool(_ARITHMETIC.search(text)) and _parses(text)


def _is_remarks(title: Name, cells: Sequence[object]) -> bool:
    """Text alone, with nothing in it that could be a mistyped cost."""
    filled = [cell for cell in cells if not _is_gap(cell)]
    texts = [cell for cell in filled if isinstance(cell, str) and not re.match(r"\W*\d", cell)]
    if not filled or len(texts) < len(filled):
        return False
    return bool(_REMARKS.search(str(title))) or not any("*" in t or _parses(t) for t in texts)


def _parses(text: str) -> bool:
    try:
        Formula.parse(text)
    except InputError:
        return False
    return True
