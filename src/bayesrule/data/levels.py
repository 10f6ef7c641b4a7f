"""Turning a column of labels or categories into its distinct values and integer codes."""

from collections.abc import Iterable, Sequence
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from bayesrule.data.forks import lacks_threads
from bayesrule.data.names import name_array
from bayesrule.data.types import ColumnLike, Name

Codes = NDArray[np.intp]
_SAMPLE = 1024
_SHORT = 4000  # Python encodes fewer rows in less time than a frame's engine takes to start


def factorize(
    column: ColumnLike,
) -> tuple[np.ndarray, Codes]:
    """The sorted distinct values of an array or series, and each row's place among them.

    A missing value has the code -1. A long column of few values is never sorted.
    """
    if isinstance(column, np.ndarray):
        is_plain = column.dtype.kind not in "OT"
        return _of_plain_values(column) if is_plain else _of_objects(column.tolist())
    series: nw.Series[Any] = nw.from_native(column, series_only=True)
    if series.dtype.is_numeric() and not series.null_count():
        return factorize(series.to_numpy())
    if series.implementation.is_pandas_like():
        codes, levels = series.to_native().factorize()
        return _in_order(list(levels), codes)
    if len(series) < _SHORT or lacks_threads(series.implementation):
        return _of_objects(series.to_list())
    distinct = series.drop_nulls().unique()
    if len(distinct) > _SAMPLE and series.dtype == nw.String:  # such as identifiers
        ranks = series.rank("dense").fill_null(0).to_numpy().astype(np.intp)
        return name_array(distinct.sort().to_list()), ranks - 1
    levels = distinct.to_list()
    places = series.replace_strict(levels, range(len(levels)), default=-1, return_dtype=nw.Int64)
    return _in_order(levels, places.to_numpy())


def class_members(codes: Codes, classes: int = 0) -> list[Codes]:
    """The rows of each class, in order."""
    ends = np.cumsum(np.bincount(codes, minlength=classes))
    short = codes.astype(np.min_scalar_type(len(ends)))  # which NumPy sorts in linear time
    return np.split(np.argsort(short, kind="stable"), ends[:-1])


def sorted_levels(levels: Iterable[Name]) -> np.ndarray:
    """Numbers in order, then text in order."""
    levels = list(levels)
    if set(map(type, levels)) == {str}:
        return name_array(sorted(map(str, levels)))
    try:
        return name_array(sorted(levels, key=lambda level: (isinstance(level, str), level)))
    except TypeError:  # such as a date among numbers
        return name_array(sorted(levels, key=str))


def is_missing(value: object) -> bool:
    equal = value == value
    return value is None or not (isinstance(equal, bool | np.bool_) and equal)


def _in_order(levels: Sequence[Name], codes: Codes) -> tuple[np.ndarray, Codes]:
    ordered = sorted_levels(level for level in levels if not is_missing(level))
    places = {level: place for place, level in enumerate(ordered.tolist())}
    renumbered = np.array([*(places.get(level, -1) for level in levels), -1], dtype=np.intp)
    return ordered, renumbered[codes]


def _of_objects(values: Sequence[Name]) -> tuple[np.ndarray, Codes]:
    places = {level: place for place, level in enumerate(dict.fromkeys(values))}
    return _in_order(list(places), np.fromiter(map(places.__getitem__, values), np.intp))


def _of_plain_values(column: np.ndarray) -> tuple[np.ndarray, Codes]:
    if column.dtype.kind in "iub" and len(column):
        low, high = int(column.min()), int(column.max())
        if low >= 0 and high <= max(len(column), _SAMPLE):
            values = np.ascontiguousarray(column, dtype=np.intp)
            present = np.zeros(high + 1, dtype=bool)
            present[values] = True
            codes = values if present.all() else (np.cumsum(present) - 1)[values]
            return np.flatnonzero(present).astype(column.dtype), codes
    # A sample usually holds every level; the rows that it fails to explain supply the rest.
    levels = np.unique(column[:: len(column) // _SAMPLE + 1])
    codes = np.searchsorted(levels, column)
    unexplained = levels.take(codes, mode="clip") != column
    if unexplained.any():
        levels = np.union1d(levels, column[unexplained])
        levels = levels[levels == levels]
        codes = np.searchsorted(levels, column)
        codes[codes == len(levels)] = -1
    return levels, codes
