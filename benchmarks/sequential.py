"""What sequential decisions save: observations for the test, and spending on priced features."""

import warnings

import numpy as np
import polars as pl

import bayesrule as br
from bayesrule.data.cases import Cases
from bayesrule.data.folds import make_splits
from benchmarks.harness import DATA, best_time, compare, header, normal_classes, row, shown

SEEDS, FOLDS = 5, 10
HEART_CATEGORIES = ["sex", "cp", "fbs", "restecg", "exang", "slope", "thal"]


def observations_saved():
    header("Classes", "Wald: errors", "steps", "Exact: errors", "steps", "Wald's extra", "Fixed")
    for shift, variance in [(0.25, 1), (0.5, 1), (1, 1), (1.5, 1), (0, 2), (1, 4)]:
        model = br.BayesClassifier.from_gaussians([0, shift], [1, variance])
        found = [br.SPRT(model, bounds=b).operating_characteristic() for b in ("wald", "exact")]
        steps = [np.mean(test.mean_steps) for test in found]
        errors = [f"{test.alpha:.4f}, {test.beta:.4f}" for test in found]
        cells = errors[0], f"{steps[0]:.2f}", errors[1], f"{steps[1]:.2f}"
        extra = f"{steps[0] / steps[1] - 1:.0%}"
        row(f"N(0, 1), N({shift}, {variance})", *cells, extra, found[0].fixed_sample_size)


def heart_rules(prices):
    """Wald's bounds at their default rates, and a range of costs for a wrong diagnosis."""
    rules = {"Wald's bounds, checked": {}, "Wald's bounds, trusted": {"is_trusted": True}}
    rules |= {f"an error costs {c}": {"loss": c * (1 - np.eye(2))} for c in (500, 1000, 2000, 4000)}
    return {name: {"feature_costs": prices, **settings} for name, settings in rules.items()}


def rule_for(classifier, X, y, is_trusted=False, **settings):
    rule = br.SequentialClassifier(classifier, **settings)
    return rule.solve(assume_densities=True) if is_trusted else rule.fit(X, y)


def cross_validated(classifier, X, y, rules, seeds=SEEDS):
    """Each rule's accuracy and mean spending, and the accuracy of measuring everything."""
    right, spent, everything = {name: [] for name in rules}, {name: [] for name in rules}, []
    for seed in range(seeds):
        for train, test in make_splits(Cases.of(X, y), FOLDS, seed):
            classifier.fit(X[train], y[train])
            everything.extend(classifier.predict(X[test]) == y[test])
            for name, settings in rules.items():
                result = rule_for(classifier, X[train], y[train], **settings).measure(X[test])
                right[name].extend(result.decisions == y[test])
                spent[name].extend(result.spending)
    return {name: (np.mean(right[name]), np.mean(spent[name])) for name in rules}, np.mean(
        everything
    )


def heart():
    table = pl.read_csv(DATA / "tables/heart_cleveland.csv", null_values="?")
    prices = pl.read_csv(DATA / "tables/heart_cleveland_costs.csv")
    X, y = table.drop("num"), (table["num"] > 0).to_numpy().astype(int)
    coded = X.with_columns(pl.col(HEART_CATEGORIES).cast(pl.String))
    # Measuring everything earns every discount: each group's set-up is paid for once.
    set_up = prices.group_by("group").agg((pl.col("cost") - pl.col("discounted_cost")).max())
    whole = prices["discounted_cost"].sum() + set_up["cost"].sum()
    header("Model", "Stops on", "Accuracy", "Everything", f"Spent of {whole:.2f}", "Target")
    for model, classifier, rows in [
        ("default", br.BayesClassifier(), X),
        ("default, codes as text", br.BayesClassifier(), coded),
        ("linear", br.BayesClassifier(br.Gaussian(shared=True)), X),
        ("naive, codes as text", br.BayesClassifier(br.Gaussian("diagonal")), coded),
    ]:
        results, everything = cross_validated(classifier, rows, y, heart_rules(prices))
        for name, (accuracy, spent) in results.items():
            holds = spent <= whole / 2 and accuracy >= everything - 0.02
            cells = f"{accuracy:.1%}", f"{everything:.1%}", f"{spent:.0f} ({spent / whole:.0%})"
            row(model, name, *cells, "holds" if holds else "MISSED")


def many_streams():
    test = br.SPRT(br.BayesClassifier.from_gaussians([0, 0.5], 1)).solve()
    X = np.random.default_rng(0).normal(size=(100_000, 200))

    def with_numpy():
        outside = np.abs(np.cumsum(0.5 * X - 0.125, axis=1)) >= test.bounds_[1]
        return np.where(outside.any(axis=1), outside.argmax(axis=1) + 1, X.shape[1])

    header()
    compare("100k streams × 200", lambda: test.run_many(X).steps, {"NumPy": with_numpy})


def many_cases():
    header("Cases × features", "Stops on", "Time")
    for features in (10, 30):
        X, y = normal_classes(5000, features, 2)
        for name, loss in (("Wald's bounds", None), ("prices", 100 * (1 - np.eye(2)))):
            rule = br.SequentialClassifier(br.BayesClassifier(), 1, loss).fit(X, y)
            row(f"5k × {features}", name, shown(best_time(lambda: rule.measure(X))[1]))  # noqa: B023


if __name__ == "__main__":
    warnings.simplefilter("ignore", br.Notice)
    for part in (observations_saved, heart, many_streams, many_cases):
        if part is heart and not DATA.exists():
            print("The heart disease table is not in ../shared/data.")
        else:
            part()
        print()
