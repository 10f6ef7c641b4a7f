"""The errors that bad input raises, and the notices that say what was done about odd input."""

import contextlib
import contextvars
import sys
import warnings
from collections.abc import Iterator, Sequence
from itertools import takewhile
from traceback import walk_stack
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # --help needs this module, and not NumPy
    import numpy as np
    from numpy.typing import NDArray


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and, where there is one, the fix.

    It is a `ValueError`.

    Examples
    --------
    >>> import bayesrule as br
    >>> try:
    ...     br.posterior([0.2, 0.4], priors=[0.9, 0.3])
    ... except br.InputError as error:
    ...     print(error)
    The priors sum to 1.2. Make them sum to 1.
    """


class RowError(InputError):
    """A fault in one row, counted from 0."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(row, problem)
        self.row, self.problem = int(row), problem

    def __str__(self) -> str:
        return f"Row {self.row} (counting from 0): {self.problem}"


class PlacedRowError(RowError):
    """One whose number is that in the user's whole table already."""


@contextlib.contextmanager
def counting_from(first_row: int) -> Iterator[None]:
    """Renumbers a `RowError` raised about a block that starts at this row."""
    try:
        yield
    except RowError as error:
        raise RowError(first_row + error.row, error.problem) from None


@contextlib.contextmanager
def numbered_as(rows: "Sequence[int] | NDArray[np.intp] | None") -> Iterator[None]:
    """Gives a `RowError` about a selection of rows the row's number in the whole table."""
    try:
        yield
    except PlacedRowError:
        raise
    except RowError as error:
        raise RowError(error.row if rows is None else rows[error.row], error.problem) from None


@contextlib.contextmanager
def rows_named() -> Iterator[None]:
    """Settles the number in a `RowError`, so that nothing further out changes it."""
    try:
        yield
    except RowError as error:
        raise PlacedRowError(error.row, error.problem) from None


class Notice(UserWarning):
    """A warning that the result is sound, but rests on a choice that the user should know of.

    A fitted model also keeps those of its fit in `notices_`.

    Examples
    --------
    >>> import bayesrule as br
    >>> import warnings
    >>> with warnings.catch_warnings(action="ignore", category=br.Notice):
    ...     density = br.Gaussian().fit([[1, 7], [2, 7], [4, 7]])
    >>> density.notices_
    ('Dropped as constant: column 1.',)
    """


_collector: contextvars.ContextVar[list[str] | None] = contextvars.ContextVar(
    "notices", default=None
)
_PASSED_OVER = ("bayesrule.", "contextlib", "functools")


def notify(message: str) -> None:
    collected = _collector.get()
    if collected is None:
        # It is shown at the user's own line, which is the first outside this package.
        modules = (str(frame.f_globals.get("__name__")) for frame, _ in walk_stack(sys._getframe()))
        ours = list(takewhile(lambda name: name.startswith(_PASSED_OVER), modules))
        warnings.warn(message, Notice, stacklevel=len(ours) + 1)
    elif message not in collected:
        collected.append(message)


@contextlib.contextmanager
def collect_notices() -> Iterator[list[str]]:
    """Gathers notices instead of showing them. Unlike `catch_warnings`, it is safe in threads."""
    collected: list[str] = []
    token = _collector.set(collected)
    try:
        yield collected
    finally:
        _collector.reset(token)
