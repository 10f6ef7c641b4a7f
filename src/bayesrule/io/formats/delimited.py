"""CSV and its kin, cut into byte ranges that each end with a row.

Polars reads a range whose rows are all regular. It would pad a short row without a word, so any
other range goes through the `csv` module, which also knows each row's line.
"""

import csv
import functools
import io
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
import polars as pl

from bayesrule.data.errors import InputError
from bayesrule.io.formats.batches import Batch, Types, reading

BATCH_BYTES = 2**23
LONGEST_ROW = 2**22
_CACHED = 2**18  # bytes that stay in the processor's cache
_LINE_END = re.compile(rb"\r\n|\r|\n")
_QUOTED = re.compile(rb'(?<![^\r\n\t;|, ])"[^"]*(?:""[^"]*)*"')


@dataclass(frozen=True, eq=False)
class TextPart:
    """`width` is the usual number of cells in a row, with any empty ones past the last column."""

    path: str
    name: str
    start: int
    stop: int
    separator: str
    columns: list[str]
    width: int

    def read(self, numbers: Types | None = None) -> Batch:
        data = self._bytes()
        separators = _count_separators(data, self.separator)
        # With a header, so that Polars cannot take the first bytes for a compressed file's.
        text = f"{self.separator.join(map(str, range(self.width)))}\n".encode() + data
        for parsed in [numbers, {}] if numbers else [{}]:
            cells = self._read_regular(text, separators, parsed) if separators else None
            if cells is not None:
                lines = None
                is_whole = self.width == len(self.columns) and b"\0" not in data
                if parsed and self.separator == "," and is_whole:
                    lines = functools.partial(_lines, text)
                return Batch(self, cells, lines, bool(parsed))
        rows = [cells for _, cells in self._rows(data)]
        columns = zip(*rows, strict=True) if rows else [()] * len(self.columns)
        series = (pl.Series(values, dtype=pl.String).replace("", None) for values in columns)
        return Batch(self, pl.DataFrame(dict(zip(self.columns, series, strict=True))))

    def where(self, row: int) -> str:
        data = self._bytes()
        line, _ = next(itertools.islice(self._rows(data), row, None))
        offset = self.start + sum(map(len, data.splitlines(keepends=True)[:line]))
        line, row = _position(self.path, offset)
        return f"{self.name}, row {row}" + ("" if line == row else f" (line {line})")

    def _bytes(self) -> bytes:
        with reading(self.name), open(self.path, "rb") as file:
            file.seek(self.start)
            return file.read(self.stop - self.start)

    def _read_regular(self, text: bytes, separators: int, numbers: Types) -> pl.DataFrame | None:
        kinds = [numbers.get(name, pl.String) for name in self.columns]
        kinds += [pl.String] * (self.width - len(kinds))
        schema = {str(j): kind for j, kind in enumerate(kinds)}
        try:
            cells = pl.read_csv(text, schema=schema, separator=self.separator)
        except pl.exceptions.PolarsError:
            return None
        extra = cells[:, len(self.columns) :]
        if separators != len(cells) * (self.width - 1) or any(column.count() for column in extra):
            return None
        if self.separator == " " and any(column.has_nulls() for column in cells):
            return None  # a run of spaces is one separator
        cells = cells[:, : len(self.columns)]
        cells.columns = self.columns
        return cells

    def _rows(self, data: bytes) -> Iterator[tuple[int, list[str]]]:
        """Each row, after the number of this part's lines above it.

        A row of empty cells is a case. So is a blank line, if the table has just one column.
        """
        text, count, above = utf8_text(data, self.path, self.name, self.start), len(self.columns), 0
        try:
            for end, cells in records(text, self.separator, strict=True):
                if "".join(cells).strip():
                    if len(cells) < count or "".join(cells[count:]).strip():
                        raise self._fault(above, _wrong_width(len(cells), count, self.separator))
                    yield above, cells[:count]
                elif count == 1 or (len(cells) > 1 and self.separator != " "):
                    yield above, [""] * count
                above = end
        except csv.Error as error:
            problem = 'a quoted cell does not end where it should. Write a " inside one as "".'
            if "limit" in str(error):
                problem = (
                    f"a cell has over {csv.field_size_limit():,} characters, or an open quote."
                )
            raise self._fault(above, problem) from None

    def _fault(self, above: int, problem: str) -> InputError:
        line = _position(self.path, self.start)[0] + above
        return InputError(f"{self.name}, line {line}: {problem}")


def _lines(text: bytes) -> pl.Series:
    lines = pl.read_csv(
        text, separator="\0", quote_char=None, infer_schema=False, truncate_ragged_lines=True
    )
    return lines.to_series()


def not_in_encoding(where: str, encoding: str) -> InputError:
    return InputError(
        f"{where} is not {encoding} text. Name its encoding with `encoding=`, such as gbk, cp1252 "
        "or utf-16."
    )


def _wrong_width(found: int, wanted: int, separator: str) -> str:
    fix = "Give it a cell for each column, or remove it."
    if found > wanted:
        fix = f"Name every column, even of row names, and quote any cell with {separator!r} in it."
    return f"the header has {wanted} cells but this row has {found}. {fix}"


def records(text: str, separator: str, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
    """Each row's cells, after the number of its last line."""
    text = re.sub(rf'"(?<=[^"\r\n{separator}]") +(?=[\r\n{separator}]|$)', '"', text)
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    return ((reader.line_num, cells) for cells in reader)


def ranges(file: BinaryIO, start: int, end: int, size: int, name: str) -> list[tuple[int, int]]:
    """Ranges of about `size` bytes that end at a line end outside quotes."""
    cuts = []
    while end - start > size:
        file.seek(start)
        marks = sum(
            _count_quotes(file.read(min(left, _CACHED))) for left in range(size, 0, -_CACHED)
        )
        rest, seen, first = file.read(min(LONGEST_ROW, end - start - size)), 0, None
        for line_end in _LINE_END.finditer(rest):
            marks += rest.count(b'"', seen, line_end.end())
            seen, first = line_end.end(), first or line_end.end()
            if marks % 2 == 0:
                break
        else:  # the odd mark is no quote, but inches or the like
            if first is None and len(rest) == LONGEST_ROW:
                raise InputError(f"{name} has a line of over {LONGEST_ROW >> 20} MB, the limit.")
            seen = first or len(rest)
        cuts.append((start, start + size + seen))
        start += size + seen
    return [*cuts, (start, end)] if start < end or not cuts else cuts


def _count_quotes(data: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == 34)) if b'"' in data else 0


def _count_separators(data: bytes, separator: str) -> int:
    """Those outside quotes; or 0 if a quote or a line end is irregular."""
    codes = np.frombuffer(data, np.uint8)
    if b"\r" in data and (codes.take(np.flatnonzero(codes == 13) + 1, mode="clip") != 10).any():
        return 0
    if b'"' not in data:
        return int(np.count_nonzero(codes == ord(separator)))
    codes = np.pad(codes, 1, constant_values=10)
    marks, places = np.flatnonzero(codes == 34), np.flatnonzero(codes == ord(separator))
    outside = np.concatenate([codes[marks[::2] - 1], codes[marks[1::2] + 1]])
    if len(marks) % 2 or not np.isin(outside, list(f'\r\n"{separator}'.encode())).all():
        return 0
    before = np.searchsorted(places, marks)
    return len(places) - int(before[1::2].sum() - before[::2].sum())


def utf8_text(data: bytes, path: str, name: str, start: int) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        line = _position(path, start + error.start)[0]
        raise not_in_encoding(f"{name}, line {line},", "UTF-8") from None


def _position(path: str, offset: int) -> tuple[int, int]:
    """A byte's line, and its row in a spreadsheet, which skips line breaks inside quotes."""
    lines = inside = 0
    with open(path, "rb") as file:
        for start, stop in ranges(file, 0, offset, BATCH_BYTES, path):
            file.seek(start)
            data = file.read(stop - start)
            lines += _count_lines(data)
            inside += _count_lines(b" ".join(_QUOTED.findall(data))) if b'"' in data else 0
    return lines + 1, lines - inside + 1


def _count_lines(data: bytes) -> int:
    return data.count(b"\n") + data.count(b"\r") - data.count(b"\r\n")
