"""The records of classifiers."""

import numpy as np

from bayesrule.persistence import agreement, derived
from bayesrule.persistence.kinds import (
    ARGUMENT,
    NUMBER,
    TEXT,
    amounts,
    exactly,
    floats,
    if_set,
    integers,
    optional,
    places,
    record,
    sequence,
    table,
)
from bayesrule.persistence.records.record import (
    CLASSIFIERS,
    DENSITIES,
    ESTIMATOR,
    FINGERPRINT,
    GIVEN_CLASSIFIER,
    LOSS,
    PRIORS,
    Record,
    arguments,
)

_CLASSIFIER = ESTIMATOR | {"fingerprint": if_set(FINGERPRINT).added(None)}
_DECIDING = _CLASSIFIER | {
    "loss": record("Loss", "classes"),
    "background": if_set(optional(record("Background"))).added(None),
    "mean_loss": if_set(record("Loss", "classes")).added(None),
}
_ENSEMBLE = _CLASSIFIER | {
    "trees": record("Tree", "nodes columns").at("nodes_"),
    "roots": places("any", among="nodes"),
    "node_values": floats("nodes classes"),
}

RECORDS = {
    "BayesClassifier": Record(
        ".classifiers.bayes.BayesClassifier",
        {"density": optional(record(DENSITIES, fitted=False)), "priors": PRIORS},
        _CLASSIFIER | {"density": record(f"{DENSITIES} Indicators", "columns")},
        agreement.bayes_classifier,
        derived.bayes_classifier,
    ),
    "NetworkClassifier": Record(
        ".classifiers.network.NetworkClassifier",
        {"network": record("BayesianNetwork")} | arguments("target features"),
        agrees=lambda own: len(own.classes_) > 0,  # which looks its variables up in the network
    ),
    "NeighborsClassifier": Record(
        ".classifiers.neighbors.NeighborsClassifier",
        arguments("k metric weights missing"),
        _CLASSIFIER
        | {
            "neighborhood": record("Neighborhood", "rows classes columns"),
            "row_numbers": optional(integers("rows")).at("positions_"),
            "left_out_weights": amounts("rows").at("own_masses_"),
        },
        lambda own: agreement.has_every_class(own.neighborhood_, own),
    ),
    "ScoreClassifier": Record(
        ".classifiers.score.ScoreClassifier",
        arguments("columns"),
        _CLASSIFIER
        | {
            "scored_classes": places("scores", among="classes").at("scored_"),
            "score_columns": places("scores", among="columns").at("places_"),
            "curves": sequence(record("ScoreCurve")),
            "given_priors": optional(amounts("classes")),
        },
        lambda own: (
            len(own.curves_) in (0, len(own.scored_))
            and len(set(own.scored_)) == len(own.scored_) > 0
            and len(own.classes_) in (2, len(own.scored_))
        ),
    ),
    "ScoreCurve": Record(
        ".classifiers.score_curve.ScoreCurve",
        {
            "points": floats("points"),
            "log_odds": floats("points"),
            "margin": optional(NUMBER),
            "missing": NUMBER,
        },
    ),
    "CostTree": Record(
        ".classifiers.tree.CostTree",
        {"loss": LOSS} | arguments("max_depth splits prune criterion alpha min_samples_leaf"),
        _DECIDING
        | {
            "tree": record("Tree", "nodes columns").at("nodes_"),
            "node_counts": amounts("nodes classes"),
            "node_log_posteriors": floats("nodes classes").at("node_scores_"),
            "has_missing": exactly(bool, "columns").at("has_gaps_"),
        },
        agreement.trees,
    ),
    "Forest": Record(
        ".classifiers.tree.ensembles.Forest",
        arguments("trees random_state"),
        _ENSEMBLE,
        agreement.ensemble,
    ),
    "BoostedTrees": Record(
        ".classifiers.tree.ensembles.BoostedTrees",
        arguments("rounds max_depth rate random_state"),
        _ENSEMBLE,
        agreement.ensemble,
    ),
    "SymmetricTrees": Record(
        ".classifiers.boosting.classifier.SymmetricTrees",
        arguments("rounds rate random_state by_class"),
        _CLASSIFIER
        | {
            "binning": record("Binning", "columns").at("features_"),
            "depths": integers("trees"),
            "level_features": places("levels", among="features"),
            "level_cuts": integers("levels"),
            "leaf_values": floats("any leaves"),
        },
        agreement.symmetric_trees,
    ),
    "Binning": Record(
        ".classifiers.boosting.features.Features",
        {
            "numeric_columns": places("numeric", among="columns").at("columns"),
            "edges": floats("numeric 256"),
            "missing_bins": exactly(np.uint8, "numeric").at("gap_bins"),
            "encodings": sequence(record("TargetEncoding", "columns")),
        },
    ),
    "TargetEncoding": Record(
        ".classifiers.boosting.features.Encoding",
        {
            "columns": places("crossed", among="columns"),
            "values": sequence(floats("any"), "crossed"),
            "bins": exactly(np.uint8, "any cells").at("table"),
        },
    ),
    "Tree": Record(
        ".classifiers.tree.nodes.Nodes",
        {
            "children": places("nodes", among="nodes"),
            "features": integers("nodes").at("columns"),
            "thresholds": floats("nodes"),
            "missing_branches": integers("nodes").at("gap_sides"),
            "level_sets": exactly(np.uint8, "nodes any").at("members"),
            "levels": sequence(optional(integers("any")), "columns"),
            "linear_columns": places("sums terms", among="columns").at("term_columns"),
            "linear_weights": floats("sums terms").at("term_weights"),
        },
    ),
    "AutoClassifier": Record(
        ".classifiers.auto.AutoClassifier",
        {"loss": LOSS, "random_state": ARGUMENT},
        _DECIDING
        | {
            "members": sequence(record(CLASSIFIERS, "classes"), "members"),
            "feature_maps": sequence(record("FeatureMap", "columns"), "members").at("views_"),
            "weights": floats("members"),
            "intercepts": floats("classes").at("biases_"),
            "compression_scale": NUMBER.at("knee_"),
            "widest_agreed_gap": NUMBER.at("most_agreed_").added(0.0),
            "candidates": table(name=TEXT, loss=NUMBER, log_loss=NUMBER, weight=optional(NUMBER)),
            "held_out_rows": integers("rows"),
            "held_out_log_posteriors": floats("rows classes"),
        },
        agreement.auto_classifier,
    ),
    "KernelDiscriminant": Record(
        ".classifiers.auto.kernel_discriminant.KernelDiscriminant",
        arguments("random_state"),
        _CLASSIFIER
        | {
            "means": floats("columns"),
            "scales": amounts("columns"),
            "sharpness": NUMBER,
            "centres": floats("centres columns"),
            "heights": floats("centres classes"),
            "intercepts": floats("classes"),
        },
    ),
    "FeatureMap": Record(
        ".classifiers.auto.views.View",
        {
            "columns": places("features", among="columns").at("sources"),
            "curves": sequence(optional(floats("2 any")), "features"),
            "indicated_levels": integers("features").at("levels"),
        },
        agrees=lambda view: all(curve is None or curve.size for curve in view.curves),
    ),
    "FrozenEstimator": Record("sklearn.frozen.FrozenEstimator", {"estimator": GIVEN_CLASSIFIER}),
}
