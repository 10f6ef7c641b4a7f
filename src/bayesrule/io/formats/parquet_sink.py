"""One Parquet file from pieces that arrive in turn. Polars cannot add to a file, only draw on a
source, so it writes on a thread of its own. Errors and signals stay on the caller's.
"""

import contextlib
import itertools
import queue
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO

import polars as pl
from polars.io.plugins import register_io_source

ZSTD_LEVEL = 1  # three times as fast as the usual 3, for a file that is a tenth larger


def write_parquet(file: IO[bytes], pieces: Iterable[pl.DataFrame]) -> None:
    """A file has one type for a column, so where a later piece widens it, all is written again."""
    runs = itertools.groupby(pieces, lambda piece: piece.schema)
    _write_run(file, *next(runs))
    if (second := next(runs, None)) is None:
        return
    with tempfile.TemporaryDirectory(prefix="bayesrule-") as folder:
        paths = [Path(folder, "0")]
        with paths[0].open("wb") as first:
            file.seek(0)
            shutil.copyfileobj(file, first)
        for run in itertools.chain([second], runs):
            paths.append(Path(folder, str(len(paths))))
            _write_run(paths[-1], *run)
        scans = (pl.scan_parquet(path, glob=False, hive_partitioning=False) for path in paths)
        file.seek(0)
        file.truncate()
        _sink(file, pl.concat(scans, how="vertical_relaxed", parallel=False))


def _write_run(target: IO[bytes] | Path, schema: pl.Schema, pieces: Iterable[pl.DataFrame]) -> None:
    waiting: queue.Queue[pl.DataFrame | None] = queue.Queue(1)

    def arriving(*_: object) -> Iterator[pl.DataFrame]:
        while (piece := waiting.get()) is not None:
            yield piece

    def hand_over(piece: pl.DataFrame | None) -> bool:
        while not writing.done():
            with contextlib.suppress(queue.Full):
                waiting.put(piece, timeout=0.1)
                return True
        return False

    with ThreadPoolExecutor(1) as thread:
        writing = thread.submit(_sink, target, register_io_source(arriving, schema=schema))
        try:
            all(map(hand_over, pieces))
        finally:
            if not hand_over(None) and waiting.empty():  # a failed writer's source may still wait
                waiting.put(None)
        writing.result()


def _sink(target: IO[bytes] | Path, rows: pl.LazyFrame) -> None:
    try:
        rows.sink_parquet(target, compression_level=ZSTD_LEVEL)
    except pl.exceptions.ComputeError as error:  # as Polars reports a full disk
        raise OSError(str(error).partition("\n")[0]) from None
