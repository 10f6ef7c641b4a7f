"""The automatic model's log loss and time beside bagged AutoGluon, on tables of up to 12,000 rows.

AutoGluon needs an environment of its own. There, run this file itself, which needs only Polars and
scikit-learn besides; the benchmark then finds the figures that it leaves in build/.
"""

import json
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from scipy.stats import gmean
from sklearn import datasets
from sklearn.metrics import log_loss

BUILD = Path(__file__).resolve().parents[1] / "build" / "small_tables"


def splits():
    """Halves of each table, marked by whether it helped to choose the model's constants."""
    from benchmarks.decision_quality import DATA, other_tables, public_tables

    def read(name, label, **options):
        table = pl.read_csv(DATA / "tables" / f"{name}.csv", infer_schema_length=None, **options)
        return name, table.drop(label), table[label]

    wine = read("winequality_red", "quality", separator=";")
    waves, heights = datasets.make_friedman1(3000, noise=1, random_state=0)
    fresh = [
        (*wine[:2], wine[2].clip(5, 7)),
        read("vowel_train", "y"),
        read("penguins", "species", null_values="NA"),
        ("Hastie's sphere", *datasets.make_hastie_10_2(4000, random_state=0)),
        ("Guyon's clusters", *datasets.make_classification(4000, n_informative=8, random_state=0)),
        ("Friedman's first", waves, heights > 14),
    ]
    for is_tuned, tables in (True, [*public_tables(), *other_tables()]), (False, fresh):
        for name, X, y in tables:
            labels = np.unique(y, return_inverse=True)[1].ravel()
            table = (
                pl.DataFrame(X).with_columns(truth=labels).sample(fraction=1, shuffle=True, seed=1)
            )
            half = min(len(table) // 2, 6000)
            yield name, is_tuned, table[:half], table[half:]


def measured(fitted, train, test):
    start = time.process_time()
    posteriors = fitted(train)
    seconds = time.process_time() - start
    return log_loss(test["truth"], posteriors(test.drop("truth"))), seconds


def autogluon(train):
    from autogluon.tabular import TabularPredictor

    models = {name: {} for name in ("GBM", "CAT", "XGB", "RF", "XT", "LR")}
    predictor = TabularPredictor(
        "truth", eval_metric="log_loss", path=tempfile.mkdtemp(), verbosity=0
    )
    in_turn = {"fold_fitting_strategy": "sequential_local"}
    predictor.fit(
        train.to_pandas(),
        hyperparameters=models,
        num_bag_folds=5,
        ag_args_ensemble=in_turn,
        num_cpus=1,
    )
    return lambda X: predictor.predict_proba(X.to_pandas())


def compare():
    import bayesrule as br
    from benchmarks.harness import header, row

    def ours(train):
        return br.AutoClassifier().fit(train.drop("truth"), train["truth"]).predict_proba

    BUILD.mkdir(parents=True, exist_ok=True)
    header("Table", "Tuned on", "Log loss", "Over AutoGluon's", "CPU time over AutoGluon's")
    ratios = {True: [], False: []}
    for number, (name, is_tuned, train, test) in enumerate(splits()):
        train.write_parquet(BUILD / f"{number}.train"), test.write_parquet(BUILD / f"{number}.test")
        own, theirs = measured(ours, train, test), BUILD / f"{number}.json"
        ratio = np.divide(own, json.loads(theirs.read_text()) if theirs.exists() else np.nan)
        ratios[is_tuned].append(ratio)
        row(name, "yes" if is_tuned else "no", f"{own[0]:.4f}", *(f"{r:.3f}" for r in ratio))
    for is_tuned, found in ratios.items():
        row("Geometric mean", "yes" if is_tuned else "no", "", *(f"{r:.3f}" for r in gmean(found)))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if sys.argv[1:] != ["autogluon"]:
        sys.exit(compare())
    for path in sorted(BUILD.glob("*.train")):
        tables = pl.read_parquet(path), pl.read_parquet(path.with_suffix(".test"))
        if not (figures := path.with_suffix(".json")).exists():
            figures.write_text(json.dumps(measured(autogluon, *tables)))
