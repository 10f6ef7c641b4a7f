"""Time and peak memory of each command on a large file, and on one ten times as large.

`python -m benchmarks.streaming ROWS` sets the smaller size. The default needs 10 GB of disk.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.command_line import BAYESRULE, FEATURES, write_cases
from benchmarks.harness import header, row, shape_name, shown

MOST_MEGABYTES, MOST_GROWTH = 1000, 1.5
# A child's peak memory starts from its parent's, so a small process starts the command.
LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def measure(*arguments):
    """Seconds and peak megabytes."""
    began = time.perf_counter()
    peak = subprocess.check_output(
        [sys.executable, "-c", LAUNCHER, *BAYESRULE, *map(str, arguments)]
    )
    return time.perf_counter() - began, int(peak) / (1e6 if sys.platform == "darwin" else 1e3)


def measure_commands(folder, suffix, rows):
    cases = write_cases(folder / f"cases{suffix}", rows)
    new = write_cases(folder / f"new{suffix}", rows, seed=1)
    model, out = folder / "model", folder / f"out{suffix}"
    results = {
        "fit": measure("fit", cases, "--label", "class", "--model", "quadratic", "-o", model),
        "decide": measure("decide", model, new, "-o", out),
        "evaluate": measure("evaluate", model, new),
    }
    for path in (cases, new, out):
        os.remove(path)
    return results


def main(rows):
    header("Job", shape_name(rows, FEATURES), shape_name(10 * rows, FEATURES), "Growth", "Limits")
    with tempfile.TemporaryDirectory() as name:
        measure_commands(Path(name), ".csv", 1000)  # compiles the kernels
        for suffix in (".csv", ".parquet"):
            small, large = (measure_commands(Path(name), suffix, n) for n in (rows, 10 * rows))
            for job in small:
                growth = large[job][1] / small[job][1]
                held = large[job][1] < MOST_MEGABYTES and growth < MOST_GROWTH
                cells = (f"{shown(time)}, {peak:.0f} MB" for time, peak in (small[job], large[job]))
                row(f"{job}, {suffix[1:]}", *cells, f"{growth:.2f}×", "held" if held else "MISSED")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2_000_000)
