"""The same jobs through arrays, frames and the command line, at three sizes.

There is no peer: it shows a job that grows faster than its rows, or an interface that lags. Frames
and files have text labels, a text column and gaps. A command's time includes starting Python.
`python -m benchmarks.interfaces WORD ...` runs the jobs whose names contain one of those words.
"""

import contextlib
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import polars as pl

import bayesrule as br
from benchmarks.command_line import BAYESRULE, run
from benchmarks.harness import header, normal_classes, row, shown
from benchmarks.sweep import least_time

SIZES = 100, 30_000, 300_000
LOSS = {
    "bad": {"lend": 5, "refer": 0.4, "refuse": 0},
    "good": {"lend": 0, "refer": 0.4, "refuse": 1},
}
FORMULAS = LOSS | {"bad": LOSS["bad"] | {"lend": "2 * amount"}}
LINEAR = br.BayesClassifier(br.Gaussian(shared=True))


def table(rows, seed):
    X, y = (own[seed::2] for own in normal_classes(2 * max(SIZES), 9, 2, seed=5))
    rng = np.random.default_rng(seed)
    X[rng.random(len(X)) < 0.02, 3] = np.nan
    return pl.DataFrame(X.round(5), nan_to_null=True).with_columns(
        region=np.array(list("NESW"))[rng.integers(4, size=len(X))],
        amount=rng.lognormal(0, 0.5, len(X)).round(3),
        client=rng.permutation(len(X)) % (rows // 2),
        day=np.arange(len(X)) // 5,
        outcome=np.array(["bad", "good"])[y],
    )[:rows]


class Data:
    """Old and new cases in one form, and rules that were fitted to the old ones."""

    def __init__(self, old, new, form):
        self.X, self.new = (form(t.drop("amount", "client", "day", "outcome")) for t in (old, new))
        labels = (
            t["outcome"].to_numpy() if form is array else form(t)["outcome"] for t in (old, new)
        )
        self.y, self.truth = labels
        self.groups, self.times = old["client"].to_numpy(), old["day"].to_numpy()
        self.costs, self.region = new.select("amount"), new["region"]
        self.rule = br.MinimumRisk(LINEAR, LOSS).fit(self.X, self.y)
        self.priced = br.MinimumRisk(self.rule, FORMULAS).solve()
        self.wary = br.MinimumRisk(LINEAR, LOSS, novelty=0.2).fit(self.X, self.y)
        self.score = br.ScoreClassifier({"bad": 0 if form is array else "column_0"})


def array(frame):
    return frame.drop("region").to_numpy()


def fit(data, classifier=LINEAR, **columns):
    return br.MinimumRisk(classifier, LOSS).fit(data.X, data.y, **columns)


FIT = "fit old.csv -o out.model --label outcome --loss loss.csv --ignore amount"
PLAIN = f"{FIT},client,day --group none"
DECIDE = "decide plain.model new.csv -o out.csv"
# In Python, and on the command line.
JOBS = {
    "fit": (fit, f"{PLAIN} --model linear"),
    "fit, groups": (lambda d: fit(d, groups=d.groups), f"{FIT},day --model linear --group client"),
    "fit, times": (
        lambda d: fit(d, times=d.times),
        f"{FIT},client --model linear --group none --time day",
    ),
    "fit, a score": (lambda d: fit(d, d.score), f"{PLAIN} --score bad=column_0"),
    "fit, novelty": (
        lambda d: br.MinimumRisk(LINEAR, LOSS, novelty=0.2).fit(d.X, d.y),
        f"{PLAIN} --model linear --novelty 0.2",
    ),
    "decide": (lambda d: d.rule.decide(d.new), DECIDE),
    "decide, formulas": (
        lambda d: d.priced.decide(d.new, d.costs),
        f"{DECIDE} --loss formulas.csv",
    ),
    "decide, novelty": (lambda d: d.wary.decide(d.new), DECIDE.replace("plain", "wary")),
    "allocate": (
        lambda d: d.rule.allocate(d.new, {"refer": 0.1}),
        f"{DECIDE} --capacity refer=10%",
    ),
    "reasons": (lambda d: d.rule.explain(d.new).reasons(3), f"{DECIDE} --reasons 3"),
    "drift": (lambda d: br.drift(d.rule, d.new), "drift plain.model new.csv"),
    "evaluate": (
        lambda d: str(br.evaluate(d.rule, d.new, d.truth)),
        "evaluate plain.model new.csv",
    ),
    "evaluate, by": (
        lambda d: str(br.evaluate(d.rule, d.new, d.truth, by=d.region)),
        "evaluate plain.model new.csv --by region",
    ),
    "compare": (
        lambda d: str(br.compare(d.rule, d.priced, d.new, d.truth, loss=LOSS, costs=d.costs)),
        "evaluate plain.model new.csv --against other.model",
    ),
}


def command(words):
    return run(*BAYESRULE, *words.split())


def times(rows, jobs):
    old, new = table(rows, 0), table(rows, 1)
    old.write_csv("old.csv"), new.write_csv("new.csv")
    command(JOBS["fit"][1].replace("out.model", "plain.model"))
    command(JOBS["fit, novelty"][1].replace("out.model", "wary.model"))
    command(JOBS["fit, groups"][1].replace("out.model", "other.model"))
    forms = [Data(old, new, form) for form in (array, pl.DataFrame, pl.DataFrame.to_pandas)]
    for job, words in jobs.values():
        seconds = [least_time(lambda data=data, job=job: job(data)) for data in forms]
        yield " / ".join(map(shown, [*seconds, command(words)]))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    chosen = {n: job for n, job in JOBS.items() if any(w in n for w in sys.argv[1:] or [""])}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name, loss in ("loss", LOSS), ("formulas", FORMULAS):
            lines = [["true class", *loss["bad"]], *([k, *row.values()] for k, row in loss.items())]
            Path(f"{name}.csv").write_text("\n".join(",".join(map(str, own)) for own in lines))
        columns = [list(times(rows, chosen)) for rows in SIZES]
    header("Array / Polars / pandas / command", *(f"{rows:,} rows" for rows in SIZES))
    for name, *cells in zip(chosen, *columns, strict=True):
        row(name, *cells)
