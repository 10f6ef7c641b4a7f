"""One of every classifier and rule, and a table with text and gaps that all of them take."""

import numpy as np
import polars as pl

import bayesrule as br

LOSS = {"bad": {"pass": 5, "scrap": 0, "check": 0.4}, "good": {"pass": 0, "scrap": 1, "check": 0.4}}
FORMULAS = {"bad": {"pass": "2 + max(width, 0)", "scrap": 0}, "good": {"pass": 0, "scrap": 1}}
DENSITIES = {
    "quadratic": br.Gaussian(),
    "linear": br.Gaussian(shared=True),
    "map": br.Gaussian("diagonal", estimate="map"),
    "student": br.Gaussian(estimate="bayes", prior=br.ConjugatePrior(mean_weight=2)),
    "mixture": br.Mixture(2),
    "parzen": br.Parzen(),
    "neighbor density": br.NeighborDensity(9),
    "max entropy": br.MaxEntropy(),
    "network": br.NetworkDensity(),
    "independent": br.Independent(
        [(br.Gaussian(), ["width", "depth"]), (br.NetworkDensity({}), ["line"])]
    ),
}
CLASSIFIERS = {name: br.BayesClassifier(density) for name, density in DENSITIES.items()} | {
    "neighbors": br.NeighborsClassifier(15, missing="marginalise"),
    "tree": br.CostTree(),
    "auto": br.AutoClassifier(),
}
RULES = {
    "alone": lambda classifier: classifier,
    "minimum risk": lambda classifier: br.MinimumRisk(classifier, LOSS, {"bad": 0.3, "good": 0.7}),
    "calibrated": lambda classifier: br.MinimumRisk(classifier, calibrate=True, tune=True),
    "formulas": lambda classifier: br.MinimumRisk(classifier, FORMULAS),
    "novelty": lambda classifier: br.MinimumRisk(classifier, LOSS, novelty=0.2),
    "ratio": lambda classifier: br.LikelihoodRatio(classifier, 1.5),
    "two limits": lambda classifier: br.NeymanPearson(classifier, {"bad": 0.4, "good": 0.4}),
    "neyman-pearson": lambda classifier: br.NeymanPearson(classifier, 0.35, "good"),
    "minimax": lambda classifier: br.Minimax(classifier, [[0, 2], [1, 0]]),
    "sequential": lambda classifier: br.SequentialClassifier(classifier, [0.02, 0.05, 0.01], LOSS),
    "sprt": lambda classifier: br.SPRT(classifier, 0.01, 0.01),
    "cusum": lambda classifier: br.CUSUM(classifier, 30, "good"),
}


def mixed_table(rows):
    rng = np.random.default_rng(0)
    bad = rng.random(rows) < 0.45
    width, depth = rng.normal(size=(2, rows)) * (1 + 0.3 * bad) + 1.6 * bad
    return pl.DataFrame(
        {
            "width": width.round(3),
            "depth": pl.Series(depth.round(3)).scatter(range(0, rows, 17), None),
            "line": np.array(list("abc"))[rng.binomial(2, 0.3 + 0.4 * bad)],
            "class": np.where(bad, "bad", "good"),
        }
    )


def answers(model, X):
    """Whatever this kind of model says of the rows, as plain lists."""
    if isinstance(model, br.SPRT | br.CUSUM):
        return {"log ratios": model.run(X).log_ratios.tolist()}
    if isinstance(model, br.BayesianNetwork):
        return {"query": model.query_table("class", X.select("line")).tolist()}
    verbs = ("predict_proba", "decide", "log_likelihood")
    return {verb: getattr(model, verb)(X).tolist() for verb in verbs if hasattr(model, verb)}
