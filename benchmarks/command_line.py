"""The command line against a Polars and scikit-learn script that writes the same file.

`python -m benchmarks.command_line ROWS` sets the size of the large job.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import best_time, header, normal_classes, row, shape_name, shown

FEATURES, CLASSES = 16, 3
BAYESRULE = [sys.executable, "-m", "bayesrule"]
SCRIPT = """
import sys
import polars as pl
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

is_text = sys.argv[2].endswith(".csv")
train, new = pl.read_csv(sys.argv[1]), (pl.read_csv if is_text else pl.read_parquet)(sys.argv[2])
features = train.drop("class").columns
model = LinearDiscriminantAnalysis().fit(train[features].to_numpy(), train["class"])
posteriors = model.predict_proba(new[features].to_numpy())
new = new.with_columns(decision=pl.Series(model.classes_).gather(posteriors.argmax(axis=1)))
new = new.with_columns(**{f"p_{name}": p for name, p in zip(model.classes_, posteriors.T)})
(new.write_csv if is_text else new.write_parquet)(sys.argv[3])
"""


def write_cases(path, rows, labelled=True, seed=0):
    """Rows of six-decimal numbers. A long file repeats a block, which spares memory and time.

    The seeds 0 and 1 give different rows of one population.
    """
    X, y = (own[seed::2][:rows] for own in normal_classes(500_000, FEATURES, CLASSES))
    block = pl.DataFrame(X.round(6), schema=[f"x{j}" for j in range(FEATURES)])
    if labelled:
        block = block.with_columns(pl.Series("class", np.array(["a", "b", "c"])[y]))
    pieces = [block.lazy().head(rows - start) for start in range(0, rows, len(block))]
    (pl.concat(pieces).sink_parquet if path.suffix == ".parquet" else pl.concat(pieces).sink_csv)(
        path
    )
    return path


def run(*command, **variables):
    began = time.perf_counter()
    subprocess.run(
        list(map(str, command)), check=True, capture_output=True, env=os.environ | variables
    )
    return time.perf_counter() - began


def agree(ours, theirs):
    """The decisions and posteriors. Some scikit-learn versions divide by n, and we by n − K."""
    scan = pl.scan_csv if ours.suffix == ".csv" else pl.scan_parquet
    a, b = (scan(path).select("decision", "p_a").collect() for path in (ours, theirs))
    return (a["decision"] == b["decision"]).mean() > 0.999 and (
        a["p_a"] - b["p_a"]
    ).abs().max() < 1e-3


def main(rows):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        train = write_cases(folder / "train.csv", 10_000)
        ours, theirs = folder / "ours.csv", folder / "theirs.csv"

        def decide(new, model="linear", train=train, **variables):
            options = ["--label", "class", "--model", model, "-o", ours]
            return run(*BAYESRULE, "decide", train, new, *options, **variables)

        def script(new):
            return run(sys.executable, "-c", SCRIPT, train, new, theirs)

        def report(job, our_time, their_time, target):
            ratio = their_time / our_time
            verdict = f"{target:.3g}×" + ("" if ratio >= target else " MISSED")
            answers = "agree" if agree(ours, theirs) else "differ"
            row(
                job,
                shown(our_time),
                f"script {shown(their_time)}",
                f"{ratio:.3g}×",
                verdict,
                answers,
            )

        def within(job, seconds, limit):
            row(
                job,
                shown(seconds),
                "",
                "",
                shown(limit) + ("" if seconds <= limit else " MISSED"),
                "",
            )

        header()
        within("--help", best_time(lambda: run(*BAYESRULE, "--help"))[1], 0.3)
        small = write_cases(folder / "small.csv", 100, labelled=False, seed=1)
        warm = best_time(lambda: decide(small), 4)[1]
        report("decide, 100 rows", warm, best_time(lambda: script(small), 4)[1], 1.5)
        cold = decide(small, NUMBA_CACHE_DIR=str(folder / "empty"))
        within("First run, time added by compiling", cold - warm, 3)
        few = write_cases(folder / "few.csv", 500)
        warm = best_time(lambda: decide(small, "auto", few), 4)[1]
        row("decide, 100 rows, --model auto on 500", shown(warm), "", "", "", "")
        cold = decide(small, "auto", few, NUMBA_CACHE_DIR=str(folder / "also empty"))
        within("The same, time added by compiling", cold - warm, 3)
        for suffix, target in (".csv", 3), (".parquet", 2):
            ours, theirs = ours.with_suffix(suffix), theirs.with_suffix(suffix)
            large = write_cases(folder / f"large{suffix}", rows, labelled=False, seed=1)
            times = (min(job(large) for _ in range(2)) for job in (decide, script))
            report(f"decide, {shape_name(rows, FEATURES)}, {suffix}", *times, target)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 5_000_000)
