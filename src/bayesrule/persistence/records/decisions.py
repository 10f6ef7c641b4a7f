"""The records of losses, deciders and rules."""

from bayesrule.persistence import agreement, derived
from bayesrule.persistence.arguments import as_prices
from bayesrule.persistence.kinds import (
    ARGUMENT,
    FLAG,
    NUMBER,
    TEXT,
    WHOLE,
    amounts,
    argument,
    cells,
    choice,
    floats,
    integers,
    names,
    optional,
    pair,
    places,
    record,
    sequence,
)
from bayesrule.persistence.records.record import (
    CLASSIFIERS,
    DENSITIES,
    FINGERPRINT,
    GIVEN_CLASSIFIER,
    LOSS,
    PRIORS,
    RULES,
    Record,
    arguments,
)

_POLICY = record("ByCase Policy RuleOut", "classes actions")
_RULE_ARGUMENTS = {"classifier": GIVEN_CLASSIFIER, "random_state": ARGUMENT}
_RULE = {"decider": record("Decider")}
_CALIBRATE = {"calibrate": ARGUMENT.added("auto")}

RECORDS = {
    "Loss": Record(
        ".decision.loss.Loss",
        {
            "costs": cells("classes actions").at("table", lambda loss: loss.cells),
            "classes": optional(names("classes")).at(
                "classes", lambda loss: loss.classes if loss.names_classes else None
            ),
            "actions": optional(names("actions")).at(
                "actions", lambda loss: loss.actions if loss.names_actions else None
            ),
        },
    ),
    "Policy": Record(
        ".decision.policy.Policy",
        {"log_weights": floats("classes").at("offsets"), "regrets": floats("classes actions")},
    ),
    "ByCase": Record(
        ".decision.policy.ByCase",
        {"log_weights": floats("classes").at("offsets"), "regrets": floats("classes actions")},
    ),
    "Costs": Record(
        ".data.costs.Costs",
        {"names": sequence(TEXT, "columns"), "columns": sequence(floats("rows"), "columns")},
        agrees=lambda costs: len(costs.names) > 0,
    ),
    "RuleOut": Record(
        ".decision.rule_out.RuleOut",
        {
            "log_weights": floats("classes").at("offsets"),
            "regrets": floats("classes actions"),
            "cuts": floats("classes"),
        },
    ),
    "Calibration": Record(
        ".base.calibration.Calibration",
        {
            "offsets": floats("classes"),
            "slope": NUMBER,
            "compression_scale": NUMBER.at("knee"),
            "ceiling": NUMBER,
            "intercepts": floats("classes").at("biases"),
        },
    ),
    "Scorer": Record(
        ".base.scorer.Scorer",
        {
            "classifier": record(f"{CLASSIFIERS} {RULES} Measurer"),
            "priors": optional(amounts("classes")),
            "fingerprint": optional(FINGERPRINT).added(None),
            "transforms": sequence(ARGUMENT, "0").added({"tuple": []}),  # never of our own
            "calibration": optional(record("Calibration", "classes")).added(None),
        },
        agrees=lambda scorer: scorer.priors is None or len(scorer.priors) == len(scorer.classes),
        complete=derived.scorer,
    ),
    "HeldOut": Record(
        ".base.held_out.HeldOut",
        {
            "log_posteriors": floats("rows classes"),
            "labels": places("rows", among="classes").at("codes"),
            "weights": amounts("rows"),
            "clusters": optional(integers("rows")),
            "folds": WHOLE,
            "is_series": FLAG,
            "unlearnt_share": NUMBER.at("unlearnt"),
            "in_sample": optional(record("HeldOut", "classes")),
            "in_folds": optional(record("HeldOut", "classes")).added(None),
            "costs": optional(record("Costs", "rows")).added(None),
            "row_numbers": optional(integers("rows")).at("rows").added(None),
            "novelty_scores": optional(floats("rows")).at("novelty").added(None),
        },
    ),
    "Background": Record(
        ".data.background.Background",
        {"schema": record("Schema", "columns"), "rows": floats("any columns")},
    ),
    "Decider": Record(
        ".base.decider.Decider",
        {
            "scorer": record("Scorer"),
            "loss": record("Loss", "classes actions"),
            "priors": optional(amounts("classes")),
            "prior_shift": floats("classes").at("shift"),
            "policy": _POLICY,
            "lottery": sequence(pair(NUMBER, _POLICY)),
            "basis": choice("solve", "fit"),
            "expected_priors": optional(amounts("classes")),
            "is_worst_case": FLAG,
            "null_class": optional(WHOLE).at("null"),
            "risk": optional(NUMBER),
            "held_out": optional(record("HeldOut", "classes")).at("record").added(None),
            "fingerprint": optional(FINGERPRINT).added(None),
            "is_tuned": FLAG.added(False),
            "prior_ranges": optional(amounts("classes 2")).added(None),
            "assumes_densities": FLAG.added(False),
            "background": optional(record("Background")).added(None),
            "profile": optional(record("Profile")).added(None),
            "is_cautious": FLAG.added(False),
            "detector": optional(record("NoveltyDetector")).added(None),
        },
        agrees=agreement.decider,
    ),
    "MinimumRisk": Record(
        ".rules.minimum_risk.MinimumRisk",
        _RULE_ARGUMENTS
        | {"loss": LOSS, "priors": PRIORS}
        | arguments("reject tune")
        | {"cautious": ARGUMENT.added(True), "novelty": ARGUMENT.added(None)}
        | _CALIBRATE,
        _RULE,
    ),
    "Minimax": Record(
        ".rules.minimax.Minimax",
        _RULE_ARGUMENTS | {"loss": LOSS} | arguments("reject prior_ranges randomise"),
        _RULE,
    ),
    "LikelihoodRatio": Record(
        ".rules.likelihood_ratio.LikelihoodRatio",
        _RULE_ARGUMENTS | arguments("threshold null_class"),
        _RULE,
    ),
    "NeymanPearson": Record(
        ".rules.neyman_pearson.NeymanPearson",
        _RULE_ARGUMENTS | arguments("alpha null_class confidence randomise"),
        _RULE | {"held_out_count": WHOLE.at("held_out_")},
    ),
    "SequentialClassifier": Record(
        ".rules.sequential.classifier.SequentialClassifier",
        _RULE_ARGUMENTS
        | {"feature_costs": argument(as_prices), "loss": LOSS, "priors": PRIORS}
        | arguments("order error_rate reject")
        | _CALIBRATE,
        _RULE,
        lambda rule: type(rule.decider_.scorer.classifier).__name__ == "Measurer",
    ),
    "Measurer": Record(
        ".rules.sequential.measurer.Measurer",
        {
            "decider": record("Decider", "classes").at("base"),
            "prices": record("Prices", "columns"),
            "orders": places("any any", among="columns").at("rankings"),
            "stopping_ratios": optional(floats("classes classes")).at("margins"),
            "simulated_rows": floats("classes any columns").at("drawn"),
        },
        agrees=agreement.measurer,
    ),
    "Prices": Record(
        ".rules.sequential.prices.Prices",
        {
            "full": amounts("columns"),
            "discounted": amounts("columns"),
            "groups": places("columns", among="columns"),
        },
    ),
    "SPRT": Record(
        ".rules.sequential.sprt.SPRT",
        {"classifier": optional(GIVEN_CLASSIFIER), "alpha": NUMBER, "beta": NUMBER}
        | {"max_steps": optional(WHOLE)}
        | arguments("bounds ratios random_state")
        | {"null_class": ARGUMENT.added(None), "assume_densities": ARGUMENT.added(False)},
        {
            "scorer": optional(record("Scorer")),
            "bounds": pair(NUMBER, NUMBER),
            "max_steps": optional(WHOLE),
            "held_out": optional(record("HeldOut")).at("record_"),
        },
        agreement.sprt,
        derived.ratio_test,
    ),
    "CUSUM": Record(
        ".rules.sequential.cusum.CUSUM",
        {"classifier": optional(GIVEN_CLASSIFIER), "mean_run_length": NUMBER}
        | arguments("null_class ratios random_state assume_densities"),
        {
            "scorer": optional(record("Scorer")),
            "threshold": NUMBER,
            "held_out": optional(record("HeldOut")).at("record_"),
        },
        lambda test: test.threshold_ > 0 and agreement.has_two_classes(test),
        derived.ratio_test,
    ),
    "NoveltyDetector": Record(
        ".rules.novelty.NoveltyDetector",
        {"density": optional(record(DENSITIES, fitted=False))}
        | arguments("alpha confidence random_state"),
        {
            "schema": record("Schema", "columns"),
            "model": record(f"{DENSITIES} Remoteness", "columns"),
            "held_out_scores": floats("any"),
            "threshold": NUMBER,
        },
    ),
    "Remoteness": Record(
        ".densities.nearby.remoteness.Remoteness",
        {"neighborhood": record("Neighborhood", "rows columns"), "spacings": amounts("rows")},
        agrees=lambda own: own.spacings.all(),
    ),
}
