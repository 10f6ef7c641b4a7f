"""The records of densities and networks."""

from bayesrule.persistence import agreement, derived
from bayesrule.persistence.kinds import (
    ARGUMENT,
    FLAG,
    NUMBER,
    TEXT,
    WHOLE,
    amounts,
    choice,
    exactly,
    floats,
    if_set,
    integers,
    names,
    optional,
    places,
    record,
    sequence,
)
from bayesrule.persistence.records.record import (
    DENSITIES,
    ESTIMATOR,
    STATISTICS,
    Record,
    arguments,
)

_LAYOUT = choice("full", "pooled", "diagonal")
_SUMMARISED = ESTIMATOR | {"summary": if_set(record("Summary", "columns"))}
_STORED_ROWS = {
    "rows": floats("rows columns"),
    "labels": places("rows", among="classes").at("codes"),
    "weights": amounts("rows").at("masses"),
}

RECORDS = {
    "Gaussian": Record(
        ".densities.gaussian.Gaussian",
        arguments("covariance shared estimate shrinkage prior"),
        _SUMMARISED
        | {
            "normals": if_set(record("LowRankNormals Normals", "distributions=classes columns")),
            "students": if_set(record("Students", "distributions=classes columns")),
        },
        agreement.gaussian,
    ),
    "ConjugatePrior": Record(
        ".densities.normal.conjugate.ConjugatePrior",
        arguments("mean mean_weight scale degrees_of_freedom"),
    ),
    "Normals": Record(
        ".densities.normal.normals.Normals",
        {
            "means": floats("distributions columns"),
            "covariances": floats(None),
            "columns": places("used", among="columns"),
        },
    ),
    "LowRankNormals": Record(
        ".densities.normal.wide.LowRankNormals",
        {
            "means": floats("distributions columns"),
            "diagonals": amounts("covariances used"),
            "deviations": floats("rows used"),
            "loadings": amounts("covariances rows"),
            "columns": places("used", among="columns"),
        },
        agrees=lambda own: len(own.diagonals) in (1, len(own.means)) and own.diagonals.all(),
    ),
    "FewRows": Record(
        ".densities.normal.wide.FewRows",
        {
            "layout": _LAYOUT,
            "class_count": WHOLE.at("classes"),
            "rows": floats("rows columns").at("cells"),
            "labels": places("rows", among="classes").at("codes"),
            "weights": amounts("rows"),
        },
        agrees=lambda own: (own.codes < own.classes).all(),
    ),
    "Students": Record(
        ".densities.normal.students.Students",
        {
            "locations_and_scales": record("Normals", "distributions columns").at("shapes"),
            "degrees_of_freedom": amounts("distributions any").at("freedom"),
            "is_multivariate": FLAG.at("joint"),
        },
    ),
    "Moments": Record(
        ".densities.normal.moments.Moments",
        {
            "layout": _LAYOUT,
            "rows": amounts("classes"),
            "weights": amounts("classes"),
            "means": floats("classes columns"),
            "scatter": floats(None),
        },
        agrees=agreement.moments,
    ),
    "PairMoments": Record(
        ".densities.normal.pairs.PairMoments",
        {
            "layout": _LAYOUT,
            "rows": amounts("classes"),
            "weights": amounts("classes"),
            "value_counts": amounts("classes columns").at("cells"),
            "pair_weights": floats("classes columns partners").at("joint"),
            "means": floats("classes columns partners"),
            "squares": floats("classes columns partners"),
            "products": floats("classes columns partners"),
        },
        agrees=agreement.pair_moments,
    ),
    "Mixture": Record(
        ".densities.mixture.Mixture",
        arguments("components covariance max_iter tol random_state"),
        ESTIMATOR
        | {
            "components": sequence(record("Components", "columns"), "classes"),
            "log_likelihood": floats("classes"),
            "iterations": integers("classes").at("n_iter_"),
            "converged": exactly(bool, "classes"),
            "collapsed": exactly(bool, "classes"),
        },
    ),
    "Components": Record(
        ".densities.em.components.Components",
        {
            "weights": amounts("components"),
            "normals": record("Normals", "distributions=components columns"),
        },
    ),
    "Categorical": Record(
        ".densities.categorical.Categorical",
        arguments("smoothing"),
        _SUMMARISED | {"table": record("LevelTable", "classes")},
        agreement.categorical,
        derived.categorical,
    ),
    "LevelCounts": Record(
        ".densities.categorical.LevelCounts",
        {
            "levels": sequence(names("any"), "columns"),
            "counts": sequence(amounts("classes any"), "columns"),
        },
        agrees=lambda own: list(map(len, own.levels)) == [c.shape[1] for c in own.counts],
    ),
    "LevelTable": Record(
        ".densities.categorical.LevelTable",
        {
            "values": floats("levels"),
            "starts": integers("any"),
            "log_probabilities": floats("levels classes"),
        },
    ),
    "Independent": Record(
        ".densities.independent.Independent",
        arguments("parts"),
        _SUMMARISED
        | {
            "densities": sequence(record(DENSITIES, "classes"), "parts"),
            "columns": sequence(places("any", among="columns"), "parts"),
        },
        agreement.independent,
    ),
    "PartStatistics": Record(
        ".densities.independent.PartStatistics", {"parts": sequence(record(STATISTICS, "classes"))}
    ),
    "Indicators": Record(
        ".densities.indicators.Indicators",
        {"gaussian": record("Gaussian", fitted=False)},
        _SUMMARISED
        | {
            "coding": record("Coding", "columns"),
            "gaussian": record("Gaussian", "classes"),
            "categorical": record("Categorical", "classes"),
        },
        agreement.indicators,
    ),
    "Coding": Record(
        ".densities.indicators.Coding",
        {"columns": places("coded", among="columns").at("sources"), "levels": integers("coded")},
    ),
    "IndicatorMoments": Record(
        ".densities.indicators.IndicatorMoments",
        {
            "counts": record("LevelCounts", "classes"),
            "moments": record("FewRows Moments PairMoments", "classes"),
        },
        agrees=lambda own: own.starts[0] >= 0 and own.moments.layout != "diagonal",
    ),
    "MaxEntropy": Record(
        ".densities.max_entropy.MaxEntropy",
        arguments("moments support"),
        ESTIMATOR
        | {
            "columns": places("used", among="columns"),
            "factors": sequence(sequence(record("ExponentialPolynomial"), "used"), "classes"),
        },
    ),
    "ExponentialPolynomial": Record(
        ".densities.exponential_family.ExponentialPolynomial",
        dict.fromkeys(("low", "high", "centre", "scale"), NUMBER)
        | {"half_width": NUMBER.at("reach"), "coefficients": floats("any")},
        agrees=lambda own: own.low < own.high and own.scale > 0 and len(own.coefficients) > 0,
    ),
    "Parzen": Record(
        ".densities.parzen.Parzen",
        arguments("bandwidth kernel"),
        ESTIMATOR | {"kernels": record("Kernels", "classes columns").at("windowed_")},
        lambda own: agreement.has_every_class(own.windowed_, own),
    ),
    "Kernels": Record(
        ".densities.parzen.WindowedRows",
        _STORED_ROWS | {"bandwidths": amounts("columns").at("widths"), "kernel": TEXT},
    ),
    "NeighborDensity": Record(
        ".densities.neighbors.NeighborDensity",
        arguments("k metric"),
        ESTIMATOR
        | {
            "k": sequence(WHOLE, "classes"),
            "neighborhoods": sequence(record("Neighborhood", "columns"), "classes"),
        },
        agreement.neighbor_density,
    ),
    "Neighborhood": Record(
        ".densities.nearby.neighborhood.Neighborhood",
        _STORED_ROWS | {"metric": record("Metric", "columns")},
    ),
    "Metric": Record(
        ".densities.nearby.metric.Metric",
        {
            "means": floats("columns"),
            "deviations": floats("columns"),
            "scales": floats("columns"),
            "is_text": exactly(bool, "columns").at("text"),
            "unit": NUMBER,
            "correlations": optional(floats("numeric numeric")),
        },
        agrees=lambda metric: metric.unit > 0,
    ),
    "NetworkDensity": Record(
        ".densities.network.NetworkDensity",
        arguments("structure smoothing bins")
        | dict.fromkeys(["max_parents", "required", "forbidden"], ARGUMENT.added(None))
        | {"random_state": ARGUMENT.added(0)},
        _SUMMARISED
        | {
            "bins": sequence(optional(record("Bins")), "columns"),
            "network": record("BayesianNetwork"),
        },
        agreement.network_density,
    ),
    "Bins": Record(
        ".densities.discrete.bins.Bins", {"edges": floats("any"), "tail_scale": NUMBER.at("tail")}
    ),
    "FamilyTallies": Record(
        ".densities.discrete.tallies.FamilyTallies",
        {"schema": record("Schema", "columns"), "tallies": sequence(record("Tally", "classes"))},
        agrees=agreement.family_tallies,
    ),
    "Tally": Record(
        ".densities.discrete.tallies.Tally",
        {
            "columns": sequence(WHOLE, "family"),
            "labels": places("rows", among="classes").at("classes"),
            "rows": floats("rows family"),
            "weights": amounts("rows"),
        },
    ),
    "BayesianNetwork": Record(
        ".networks.network.BayesianNetwork",
        {"variables": sequence(record("Variable"))}
        | arguments("name memory_limit")
        | {"is_learnt": FLAG.added(False)},
    ),
    "Variable": Record(
        ".networks.variables.Variable",
        {"name": TEXT, "states": sequence(TEXT), "parents": sequence(TEXT), "table": floats(None)},
    ),
}
