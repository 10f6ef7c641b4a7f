"""Data and helpers that tests share."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

ROOT = Path(__file__).resolve().parents[1]

G = np.array(
    [
        (0, 0),
        (2, 1),
        (1, 3),
        (3, 2),
        (4, 4),
        (3, 0),
        (5, 3),
        (6, 1),
        (8, 4),
        (4, 1),
        (7, 6),
        (9, 2),
    ],
    dtype=float,
)
G_LABELS = np.array(list("AAAAABBBBBBB"))


def assert_close(actual, expected, rel=1e-9, abs=0.0):
    np.testing.assert_allclose(actual, expected, rtol=rel, atol=abs, equal_nan=False)


def public_file(name):
    """A file of the public data, which is not part of the project; skips where it is absent."""
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"the public data file {name} is not in ../shared/data")
    return path


def public_table(name, label):
    table = pl.read_csv(
        public_file(f"tables/{name}.csv"), null_values=["?", "NA"], infer_schema_length=None
    )
    return table.drop(label), table[label].to_numpy()


def textbook(name):
    table = pl.read_csv(ROOT / "examples" / "textbook" / f"{name}.csv")
    return table.drop("class"), table["class"].to_numpy()


def blobs(rows=120, features=3, classes=3, seed=0):
    """Overlapping correlated classes, each with the same number of rows."""
    rng = np.random.default_rng(seed)
    y = np.arange(rows) % classes
    mixing = np.eye(features) + 0.3 * rng.normal(size=(classes, features, features)) / features**0.5
    X = np.einsum("nij,nj->ni", mixing[y], rng.normal(size=(rows, features)))
    return X + 1.5 * rng.normal(size=(classes, features))[y], y


def run_python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)


def need_column_transformer_on_polars():
    pytest.importorskip("sklearn", "1.9", "Its ColumnTransformer fails on Polars 2's frames.")
