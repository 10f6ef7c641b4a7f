"""Output as a folder of parts, each written by the thread or worker that made it."""

import os
import secrets
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from bayesrule.data.errors import InputError
from bayesrule.io.formats.batches import Batch
from bayesrule.io.formats.output import Output, Piece
from bayesrule.io.formats.parquet_sink import ZSTD_LEVEL

_SUFFIXES = (".csv", ".tsv", ".parquet")


def output_at(path: str | None) -> Output:
    """A name that ends in a slash is a new folder. Its parts are Parquet by default."""
    if path is None or not path.endswith(("/", os.sep)):
        return Output(path)
    folder = Path(path).resolve()
    suffix = folder.suffix.lower() if folder.suffix.lower() in _SUFFIXES else ".parquet"
    return _Parts(folder, folder.with_name(f".{secrets.token_hex(6)}.part"), suffix)


@dataclass(frozen=True)
class _Parts(Output):
    """The parts gather in `draft`, which takes the folder's name once all are there."""

    path: Path = Path()
    draft: Path = Path()
    suffix: str = ""

    def encode(
        self,
        added: pl.DataFrame,
        batch: Batch | None = None,
        numbers: Mapping[str, pl.Series] | None = None,
    ) -> Piece:
        """The piece is the name of its file, which is new each time: a task may be repeated."""
        name = secrets.token_hex(8) + self.suffix
        piece = (own := Output(self.draft / name)).encode(added, batch, numbers)
        if isinstance(piece, bytes):
            own.write([*(batch.cells.columns if batch else ()), *added.columns], [piece])
            return name.encode()
        with own.opened() as file:
            piece.write_parquet(file, compression_level=ZSTD_LEVEL)
        return name.encode()

    def write(self, columns: list[str], pieces: Iterable[Piece]) -> None:
        try:
            (ordered := self.draft / "ordered").mkdir(parents=True)
            for number, name in enumerate(pieces):
                assert isinstance(name, bytes)
                (self.draft / name.decode()).rename(ordered / f"part-{number:06}{self.suffix}")
            ordered.rename(self.path)
        except OSError as error:
            raise InputError(f"Cannot write {self.path}: {error.strerror or error}.") from None
        finally:
            shutil.rmtree(self.draft, ignore_errors=True)
