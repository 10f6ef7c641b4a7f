"""Writing a table batch by batch, whole or not at all, in the format that its name gives."""

import contextlib
import gzip
import io
import os
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal

import polars as pl

from bayesrule.data.atomic import replacing
from bayesrule.data.errors import InputError
from bayesrule.data.names import quoted
from bayesrule.io.columns.numbers import shown
from bayesrule.io.formats.batches import Batch
from bayesrule.io.formats.parquet_sink import write_parquet

Piece = bytes | pl.DataFrame  # text, or for a typed format its values
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_LENGTH = 1_048_575, 16_384, 32_767
_FORMULA = r"^\s*[=@+-]"
_HARMLESS = r"(?i)^\s*([-+/]+|[=@]|[-+]\p{Sc}?[\d.,' ]+(e[-+]?\d+)? ?[%\p{Sc}]?|[-+]\p{L}+)\s*$"
_CONTROL = re.compile(rb"[\x00-\x08\x0b-\x1f\x7f]|\xc2[\x80-\x9f]")
_NOT_WRITTEN = {".xls", ".xlsm", ".xlsb", ".ods", ".json", ".html", ".feather", ".zip"}


@dataclass(frozen=True)
class Output:
    """A file, or standard output if `path` is None or '-'.

    `encode` turns a batch into a piece, in any thread or process; `write` joins the pieces.
    """

    path: str | os.PathLike[str] | None = None

    def __post_init__(self) -> None:
        if self._suffix in _NOT_WRITTEN:
            raise InputError(f"Cannot write {self.path}. Choose .csv, .tsv, .xlsx or .parquet.")

    def encode(
        self,
        added: pl.DataFrame,
        batch: Batch | None = None,
        numbers: Mapping[str, pl.Series] | None = None,
    ) -> Piece:
        """The batch's columns as typed, then `added`.

        A workbook or Parquet file holds the columns of `numbers` in place of their text.
        """
        if self._is_typed:
            if batch is None:
                return added
            parsed = numbers or {}
            cells = {
                c.name: parsed.get(c.name, c) if c.dtype == pl.String else c for c in batch.cells
            }
            return pl.DataFrame(cells | added.to_dict())
        if batch is None:
            return self._text(added)
        texts = (column.alias("") for column in batch.cells if column.dtype == pl.String)
        fits = self._separator == "," and not any(map(_has_formula, texts))
        if fits and batch.lines and len(lines := batch.lines()) == len(added):
            # Passing the rows' own text through spares formatting their numbers again.
            tail = [c if c.dtype.is_numeric() else _as_cells(c) for c in _by_place(added)]
            return self._csv(pl.DataFrame([lines, *tail]), "never")
        return self._text((batch.part.read() if batch.parsed else batch).cells.hstack(added))

    def write(self, columns: list[str], pieces: Iterable[Piece]) -> None:
        frames = (piece for piece in pieces if isinstance(piece, pl.DataFrame))
        with self.opened() as file:
            if self._suffix == ".xlsx":
                _write_workbook(file, columns, frames)
            elif self._is_typed:
                write_parquet(file, frames)
            else:
                header = self._text(
                    pl.DataFrame([columns], orient="row").select(pl.all().replace("", None))
                )
                zipped = str(self.path).lower().endswith(".gz")
                with gzip.open(file, "wb", 3) if zipped else contextlib.nullcontext(file) as text:
                    text.write(header)
                    text.writelines(piece for piece in pieces if isinstance(piece, bytes))

    @property
    def _suffix(self) -> str:
        return Path(str(self.path).lower().removesuffix(".gz")).suffix

    @property
    def _is_typed(self) -> bool:
        return self._suffix in (".xlsx", ".parquet", ".pq")

    @property
    def _separator(self) -> str:
        return "\t" if self._suffix == ".tsv" else ","

    def _text(self, table: pl.DataFrame) -> bytes:
        columns = [c if c.dtype.is_numeric() else _inert(shown(c)) for c in _by_place(table)]
        return self._csv(pl.DataFrame(columns))

    def _csv(
        self, table: pl.DataFrame, quoting: Literal["necessary", "never"] = "necessary"
    ) -> bytes:
        text = io.BytesIO()
        table.write_csv(text, include_header=False, separator=self._separator, quote_style=quoting)
        return text.getvalue()

    @contextlib.contextmanager
    def opened(self) -> Iterator[IO[bytes]]:
        """A stream cannot be replaced, so it gets nothing until all is ready."""
        path = None if self.path in (None, "-") else self.path
        if path is not None and (os.path.isfile(path) or not os.path.exists(path)):
            with replacing(path) as file:
                yield file
            return
        try:
            with tempfile.SpooledTemporaryFile(2**24) as draft:
                yield draft
                draft.seek(0)
                with replacing(path) if path else contextlib.nullcontext(sys.stdout.buffer) as file:
                    if file.isatty():  # a terminal would obey the control characters in a cell
                        file.writelines(_CONTROL.sub(_escaped, line) for line in draft)
                    file.writelines(iter(lambda: draft.read(2**20), b""))
                    file.flush()
        except BrokenPipeError:
            raise
        except OSError as error:
            raise InputError(f"Cannot write the output: {error.strerror or error}.") from None


def output_columns(own: list[str], added: list[str], owner: str) -> list[str]:
    """The input's columns and then the added ones, which must have other names."""
    if taken := [name for name in added if name in own]:
        raise InputError(
            f"{owner} has a column {quoted(taken[0])}, and the output needs that name. Rename it."
        )
    return [*own, *added]


def _escaped(control: re.Match[bytes]) -> bytes:
    return control[0].decode().encode("unicode_escape")


def _by_place(table: pl.DataFrame) -> list[pl.Series]:
    return [column.alias(str(j)) for j, column in enumerate(table)]


def _formulas(text: pl.Series) -> pl.Series:
    return text.str.contains(_FORMULA) & ~text.str.contains(_HARMLESS)


def _has_formula(text: pl.Series) -> bool:
    return bool(_formulas(text.filter(text.str.contains(_FORMULA))).any())


def _inert(text: pl.Series) -> pl.Series:
    """A spreadsheet shows a cell that starts with an apostrophe, and does not run it."""
    if not _has_formula(text):
        return text
    return ("'" + text).zip_with(_formulas(text).fill_null(False), text).alias(text.name)


def _as_cells(names: pl.Series) -> pl.Series:
    """A column of text, mostly of a few names, as a comma-separated file would hold it."""
    distinct = names.drop_nulls().unique().cast(pl.String)
    cells = _inert(distinct)
    in_quotes = '"' + cells.str.replace_all('"', '""', literal=True) + '"'
    cells = in_quotes.zip_with(cells.str.contains(r'[,"\r\n]'), cells)
    return names if cells.equals(distinct) else names.replace(distinct, cells)


def _write_workbook(file: IO[bytes], columns: list[str], pieces: Iterable[pl.DataFrame]) -> None:
    import xlsxwriter

    tables, rows = [], 0
    for piece in pieces:
        tables.append(piece)
        rows += len(piece)
        if rows > _SHEET_ROWS or len(columns) > _SHEET_COLUMNS:
            raise InputError(
                f"A sheet holds at most {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns. "
                "Write CSV or Parquet."
            )
    table = pl.DataFrame(map(_for_sheet, _by_place(pl.concat(tables, how="vertical_relaxed"))))
    options = {"constant_memory": True, "nan_inf_to_errors": True, "remove_timezone": True}
    # The zip is made in memory, since one that fails on disk complains again when it is collected.
    with tempfile.TemporaryDirectory(prefix="bayesrule-") as folder:
        book = xlsxwriter.Workbook(packed := io.BytesIO(), options | {"tmpdir": folder})
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        bold = book.add_format({"bold": True})
        looks = {pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss", pl.Time: "hh:mm:ss"}
        styles = {kind: book.add_format({"num_format": look}) for kind, look in looks.items()}
        for j, name in enumerate(columns):
            sheet.set_column(j, j, min(max(len(name) + 2, 12), 40))
            sheet.write_string(0, j, name, bold)
        formats = [styles.get(kind.base_type()) for kind in table.dtypes]
        for i, row in enumerate(table.iter_rows(), 1):
            for j, cell in enumerate(row):
                if isinstance(cell, str):  # `write` would make formulas and links of some
                    sheet.write_string(i, j, cell)
                elif cell is not None:
                    sheet.write(i, j, cell, formats[j])
        try:
            book.close()
        except xlsxwriter.exceptions.XlsxFileError as error:
            raise OSError(str(error)) from None
    file.write(packed.getbuffer())


def _for_sheet(column: pl.Series) -> pl.Series:
    """Text becomes numbers only where a sheet would show each just as it was typed."""
    if column.dtype.is_float():
        return column.fill_nan(None)
    if column.dtype in (pl.Boolean, pl.Date, pl.Datetime, pl.Time):
        return column
    text = shown(column)
    if (text.str.len_chars() > _CELL_LENGTH).any():
        raise InputError(f"A sheet's cell holds at most {_CELL_LENGTH:,} characters. Write CSV.")
    plain = text.str.contains(r"^-?(0|[1-9][0-9]*)(\.[0-9]*[1-9])?$") & (text.str.len_chars() < 16)
    return text.cast(pl.Float64) if plain.all() else text
