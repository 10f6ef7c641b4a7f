"""Time and peak memory of each command with one worker and with two, and the size of a summary.

`python -m benchmarks.cluster ROWS` sets the smaller size. The default needs 10 GB of disk.
"""

import os
import pickle
import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
from distributed import Client, LocalCluster

import bayesrule as br
from benchmarks.command_line import CLASSES, FEATURES, write_cases
from benchmarks.harness import header, normal_classes, row, shape_name, shown
from benchmarks.streaming import measure


def peak_megabytes():
    """This process's own peak. `ru_maxrss` would start from its parent's."""
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1e3


def written(folder, name, rows):
    """Training cases, and beside them as many new ones."""
    write_cases(Path(folder, f"{name}.new.csv"), rows, seed=1)
    return write_cases(Path(folder, f"{name}.csv"), rows)


def commands(cases, model):
    new = cases.with_suffix(".new.csv")
    return {
        "fit": ("fit", cases, "--label", "class", "--model", "quadratic", "-o", model),
        "decide": ("decide", model, new, "-o", cases.with_name("out.csv")),
        "evaluate": ("evaluate", model, new),
    }


def on_cluster(workers, warm_up, cases, model):
    """For each command its time, its own peak, and the highest peak of a worker so far."""
    loopback = {"host": "127.0.0.1", "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with mock.patch.dict(os.environ):  # starting a worker sets OMP_NUM_THREADS=1 here too
        cluster = LocalCluster(
            n_workers=workers, threads_per_worker=1, dashboard_address=None, **loopback
        )
    with cluster, Client(cluster) as client:
        there, cells = ("--scheduler", cluster.scheduler_address), {}
        for command in commands(warm_up, model).values():  # the workers load their libraries
            measure(*command, *there)
        for job, command in commands(cases, model).items():
            seconds, own = measure(*command, *there)
            worker = max(client.run(peak_megabytes).values())
            cells[job] = f"{shown(seconds)}, client {own:.0f} MB, worker {worker:.0f} MB"
        return cells


def agree(ours, theirs):
    a, b = (br.load(path).classifier_.density_ for path in (ours, theirs))
    return np.allclose(a.covariances_, b.covariances_, rtol=1e-9, atol=1e-12)


def main(rows):
    header("Job", "Without Dask", "One worker", "Two workers", "Fits")
    with tempfile.TemporaryDirectory() as name:
        alone, spread = Path(name, "alone"), Path(name, "spread")
        warm_up = written(name, "warm", 200_000)
        for command in commands(warm_up, alone).values():  # compiles the kernels
            measure(*command)
        for size in (rows, 10 * rows):
            cases = written(name, "cases", size)
            here = {job: measure(*command) for job, command in commands(cases, alone).items()}
            one, two = (on_cluster(workers, warm_up, cases, spread) for workers in (1, 2))
            verdict = "agree" if agree(alone, spread) else "DIFFER"
            for job, (seconds, peak) in here.items():
                title = f"{job}, {shape_name(size, FEATURES)}"
                row(title, f"{shown(seconds)}, {peak:.0f} MB", one[job], two[job], verdict)
    summary = br.Gaussian().summarise(*normal_classes(1000, FEATURES, CLASSES))
    print(f"\nA summary of {CLASSES} classes takes {len(pickle.dumps(summary)):,} bytes.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2_000_000)
