"""The loss table: what each action costs for each true class."""

import contextlib
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from bayesrule.data.display import html_table
from bayesrule.data.errors import InputError, notify
from bayesrule.data.levels import Codes
from bayesrule.data.names import find_names, listed, name_array, quoted, require_names
from bayesrule.data.table import Floats
from bayesrule.data.types import Mask, Name, TableLike
from bayesrule.decision.formula import Formula
from bayesrule.decision.loss_table import Names, unpack

_MOST_CLASSES = 5000  # their loss takes 200 MB, and deciding keeps several copies
REJECT = "reject"
_WIDEST_RATIO = 1e4  # a class with still less at stake would be lost in rounding
_MOST_SENTENCES, _MOST_QUOTED, _MOST_SHOWN = 20, 80, 30


class Loss:
    """What each action costs for each true class.

    Rows are the true class and columns the action, as in a confusion matrix. The conditional risk
    of action a is R(a | x) = Σ_i loss[i, a] P(i | x). A negative cost is a gain. A cost that
    varies by case is a formula of columns, such as "0.75 * amount - fee".

    Parameters
    ----------
    table : mapping, frame or array
        A mapping is {class: {action: cost}}. A frame's index or first column holds the classes.
    classes : sequence, optional
        The names of the rows. An array's rows otherwise follow the model's sorted classes.
    actions : sequence, optional
        The names of the columns. An array's first columns otherwise mean "decide that class".

    Attributes
    ----------
    matrix : ndarray
        The costs, classes × actions. It is read-only, and a loss with formulas has none.
    classes, actions : ndarray
        The names of its rows and columns, or their numbers if they have none.
    columns : tuple of str
        The columns that its formulas read.

    Examples
    --------
    >>> import bayesrule as br
    >>> loss = br.Loss({"well": {"pass": 0, "treat": 1}, "ill": {"pass": 10, "treat": 0}})
    >>> loss.risk({"well": 0.8, "ill": 0.2})
    array([2. , 0.8])
    >>> br.Loss({"bad": {"lend": "amount", "refuse": 0}, "good": {"lend": -9, "refuse": 0}}).columns
    ('amount',)
    """

    def __init__(
        self,
        table: "LossLike",
        classes: Iterable[Name] | None = None,
        actions: Iterable[Name] | None = None,
    ) -> None:
        rows, own_classes, own_actions = (
            table._parts() if isinstance(table, Loss) else unpack(table)
        )
        classes = own_classes if classes is None else classes
        actions = own_actions if actions is None else actions
        self.names_classes, self.names_actions = classes is not None, actions is not None
        self.classes = _distinct(classes, len(rows), "class")
        self.actions = _distinct(actions, len(rows[0]), "action")
        self.formulas: dict[tuple[int, int], Formula] = {}
        if rows.dtype != np.float64 or not np.isfinite(rows).all():
            costs = [self._cost(cell, i, a) for (i, a), cell in np.ndenumerate(rows)]
            rows = np.reshape(costs, rows.shape)
        self.constants: Floats = np.array(rows, order="C")  # with 0 in place of each formula
        self.constants.setflags(write=False)
        self.varies = bool(self.formulas)

    @classmethod
    def of(cls, loss: "LossLike") -> "Loss":
        return loss if isinstance(loss, Loss) else cls(loss)

    @cached_property
    def matrix(self) -> Floats:
        self.require_constant("This")
        return self.constants

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for f in self.formulas.values() for name in f.columns))

    @property
    def cells(self) -> np.ndarray:
        """Classes × actions: numbers, and the text of any formulas."""
        cells = self.constants.astype(object) if self.varies else self.constants
        for place, formula in self.formulas.items():
            cells[place] = formula.text
        return cells

    def require_constant(self, subject: str) -> None:
        if self.varies:
            raise InputError(
                f"{subject} needs a constant loss, the same for every case. "
                f"{self.describe(*next(iter(self.formulas)))}."
            )

    def describe(self, row: int, column: int) -> str:
        """A formula and its place, to start a message with."""
        return self._described(row, column, self.formulas[row, column].text)

    def reader_of(self, column: str) -> str:
        """`describe`, of the first formula that reads the column."""
        return self.describe(
            *next(at for at, own in self.formulas.items() if column in own.columns)
        )

    @classmethod
    def in_order(cls, loss: "LossLike | None", order: Sequence[Name] | None) -> "LossLike | None":
        """Rows with no names follow the order that the labels declare, if they declare one."""
        if loss is None or order is None:
            return loss
        given = cls.of(loss)
        if given.names_classes or len(given.classes) != len(order):
            return given
        notify(f"The loss names no classes, so its rows follow the labels' order: {listed(order)}.")
        return cls(given, order)

    @classmethod
    def resolve(
        cls, loss: "LossLike | None", classes: np.ndarray, reject: float | None = None
    ) -> "Loss":
        """Any form of loss, or None for 0-1, with its rows in the order of a model's classes.

        An action that names a class takes that class's own spelling and type.
        """
        require_few_classes(classes)
        given = cls.of(1 - np.eye(len(classes)) if loss is None else loss)
        matrix = given.cells[given._rows_of(classes)]
        if given.names_actions:
            places = find_names(given.actions, classes)
            actions = [
                a if k < 0 else classes[k] for a, k in zip(given.actions, places, strict=True)
            ]
        elif matrix.shape[1] >= len(given.classes):
            rows = given.classes if given.names_classes else classes
            extra = [f"action {a}" for a in range(len(rows), matrix.shape[1])]
            return cls.resolve(cls(given.cells, rows, [*rows, *extra]), classes, reject)
        else:
            raise InputError(
                "The loss has fewer actions than classes, so name them: actions=[...]."
            )
        if reject is not None:
            if not isinstance(reject, Real) or not math.isfinite(reject):
                raise InputError(f"The reject cost must be a finite number, not {reject!r}.")
            if find_names([REJECT], actions) != [-1]:
                raise InputError(
                    "'reject' is already an action or a class. Drop the reject cost, or give "
                    "that action another name in the loss."
                )
            matrix = np.column_stack([matrix, np.full(len(classes), reject)])
            actions.append(REJECT)
        return cls(matrix, classes, actions)

    def risk(self, posteriors: ArrayLike | Mapping[Any, float]) -> Floats:
        """The conditional risk of each action, for one case's posteriors or a row for each case."""
        if isinstance(posteriors, Mapping):
            rows = self._rows_of(name_array(posteriors))
            return np.array(list(posteriors.values()), dtype=np.float64) @ self.matrix[rows]
        values = np.asarray(posteriors, dtype=np.float64)
        if values.shape[-1:] != (len(self.matrix),):
            raise InputError(f"Give a posterior for each of the loss's {len(self.matrix)} classes.")
        return values @ self.matrix

    @cached_property
    def verdicts(self) -> Codes:
        """Each class's own action: the one that names it, or else the one that costs it least.

        On a tie, an action that costs every class the same gives way.
        """
        named = np.array(find_names(self.classes, self.actions))
        if (named >= 0).all():
            return named
        is_flat = np.ptp(self.matrix, axis=0) == 0
        return np.where(named >= 0, named, np.where(self.regrets > 0, 2, is_flat).argmin(axis=1))

    @cached_property
    def has_action_for_each_class(self) -> bool:
        if -1 in find_names(self.classes, self.actions):
            return False
        return self.actions[self.verdicts].tolist() == self.classes.tolist()

    @property
    def abstentions(self) -> Mask:
        """Which actions stand for no class, as "reject" and "refer" do."""
        return np.bincount(self.verdicts, minlength=len(self.actions)) == 0

    @property
    def mistakes(self) -> Mask:
        """Classes × actions: where a case gets another class's action."""
        return (np.arange(len(self.actions)) != self.verdicts[:, None]) & ~self.abstentions

    @cached_property
    def regrets(self) -> Floats:
        """What each action costs a class beyond that class's best action."""
        return regrets_of(self.matrix)

    @cached_property
    def confusions(self) -> Floats:
        """Classes × classes: the regret of getting another's best action, scaled to at most 1."""
        return self.regrets[:, self.regrets.argmin(axis=1)] / (self.regrets.max() or 1)

    @cached_property
    def stakes(self) -> Floats:
        """Each class's worst confusion, as a positive weight of at most 1."""
        worst = self.confusions.max(axis=1)
        worst = np.where(worst > 0, worst, worst[worst > 0].min(initial=1))
        return np.maximum(worst / worst.max(), 1 / _WIDEST_RATIO)

    def sentences(self) -> list[str]:
        """Each cost other than 0 in words, which shows a transposed table for what it is.

        Of a long list it gives the formulas, the largest costs, and the range of the rest.
        """
        costs, cells = self.constants, self.cells
        sizes = np.abs(costs)
        for place in self.formulas:
            sizes[place] = np.inf
        places = np.flatnonzero(sizes)
        rest = places[:0]
        if len(places) > _MOST_SENTENCES:
            ranked = places[np.argsort(-sizes.flat[places], kind="stable")]
            count = min(max(len(self.formulas), _MOST_SENTENCES // 4), 5 * _MOST_SENTENCES)
            places, rest = np.sort(ranked[:count]), ranked[count:]
        lines = [
            f"deciding {self.actions[a]} for {_with_article(self.classes[i])} case "
            + _price_in_words(cells[i, a])
            for i, a in zip(*np.unravel_index(places, costs.shape), strict=True)
        ]
        if len(rest):
            low, high = costs.flat[rest].min(), costs.flat[rest].max()
            span = f"of {low:.12g}" if low == high else f"from {low:.12g} to {high:.12g}"
            span = "" if np.isinf(sizes.flat[rest[0]]) else f" {span}"
            lines.append(
                f"and {len(rest):,} more costs{span}, among {len(self.classes):,} classes and "
                f"{len(self.actions):,} actions"
            )
        return lines

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Loss) and self._as_dict() == other._as_dict()

    def __hash__(self) -> int:
        return hash(self.constants.shape)

    def __repr__(self) -> str:
        named = self.names_classes or self.names_actions
        return f"Loss({self._as_dict() if named else self.cells.tolist()})"

    def _repr_html_(self) -> str:
        rows = (
            [name, *(cost if isinstance(cost, str) else f"{cost:.12g}" for cost in costs)]
            for name, costs in zip(
                self.classes[:_MOST_SHOWN], self.cells[:, :_MOST_SHOWN], strict=False
            )
        )
        cut = f" At most {_MOST_SHOWN} of each are shown." * (max(self.cells.shape) > _MOST_SHOWN)
        caption = f"The cost of each action, by true class.{cut}"
        return html_table([["true \\ action", *self.actions[:_MOST_SHOWN]], *rows], caption)

    def _parts(self) -> tuple[np.ndarray, Names, Names]:
        classes = self.classes if self.names_classes else None
        return self.cells, classes, self.actions if self.names_actions else None

    def _as_dict(self) -> dict[Name, dict[Name, float | str]]:
        rows = (dict(zip(self.actions.tolist(), row, strict=True)) for row in self.cells.tolist())
        return dict(zip(self.classes.tolist(), rows, strict=True))

    def _cost(self, cell: object, row: int, column: int) -> float:
        try:
            cost = read_cost(cell)
        except InputError as error:
            raise InputError(f"{self._described(row, column, cell)}. {error}") from None
        if isinstance(cost, Formula):
            self.formulas[row, column] = cost
            return 0.0
        return cost

    def _described(self, row: int, column: int, cell: object) -> str:
        if isinstance(cell, str) and len(cell) > _MOST_QUOTED:
            cell = cell[:_MOST_QUOTED] + "..."
        return (
            f"The loss for action {quoted(self.actions[column])} and class "
            f"{quoted(self.classes[row])} is {'missing' if cell is None else quoted(cell)}"
        )

    def _rows_of(self, classes: np.ndarray) -> list[int]:
        if not self.names_classes:
            if len(self.classes) != len(classes):
                raise InputError(
                    f"The loss has {len(self.classes)} rows for the {len(classes)} classes "
                    f"{listed(classes)}. Rows are the true classes and columns the actions."
                )
            return list(range(len(classes)))
        in_header = self.names_actions and -1 not in find_names(classes, self.actions)
        if in_header and set(find_names(classes, self.classes)) == {-1}:
            raise InputError(
                f"The loss looks transposed: its rows are {listed(self.classes)}, but the classes "
                f"are {listed(classes)}. Rows are the true classes and columns the actions."
            )
        return require_names(classes, self.classes, "row for class", "The loss")


LossLike: TypeAlias = Loss | Mapping[Name, Mapping[Name, float | str]] | TableLike


def read_cost(cell: object) -> float | Formula:
    """A finite number, or a formula that reads some column."""
    cost: float | None = None
    with contextlib.suppress(TypeError, ValueError):
        cost = float(cell)  # type: ignore[arg-type]
    if cost is None and isinstance(cell, str):
        formula = Formula.parse(cell)
        if formula.columns:
            return formula
        cost = float(formula({}))
    if cost is None or not math.isfinite(cost):
        raise InputError("Give a finite number.")
    return cost


def require_few_classes(classes: np.ndarray) -> None:
    if len(classes) > _MOST_CLASSES:
        raise InputError(
            f"There are {len(classes):,} classes. A loss has a cost for each pair, and takes at "
            f"most {_MOST_CLASSES:,}. Check the label column, or use a classifier's predict."
        )


def regrets_of(costs: Floats) -> Floats:
    return costs - costs.min(axis=1, keepdims=True)


def _price_in_words(cost: float | str) -> str:
    if isinstance(cost, str):
        return f"costs {cost}"
    return f"costs {cost:.12g}" if cost > 0 else f"gains {-cost:.12g}"


def _with_article(name: Name) -> str:
    return f"{'an' if str(name)[:1].lower() in tuple('aeiou') else 'a'} {name}"


def _distinct(names: Iterable[Name] | None, count: int, kind: str) -> np.ndarray:
    array = name_array(range(count) if names is None else names)
    if len(array) != count:
        raise InputError(f"The loss needs {count} {kind} names, but has {len(array)}.")
    for name, times in Counter(array.tolist()).items():
        if times > 1:
            raise InputError(f"The loss names {kind} {quoted(name)} {times} times. Keep one.")
    return array
