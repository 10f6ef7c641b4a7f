"""The records of tables and what is kept of them."""

import numpy as np

from bayesrule.persistence.kinds import (
    FLAG,
    NUMBER,
    TEXT,
    WHOLE,
    amounts,
    exactly,
    floats,
    names,
    optional,
    record,
    sequence,
)
from bayesrule.persistence.records.record import (
    STATISTICS,
    Record,
)

RECORDS = {
    "Schema": Record(
        ".data.table.Schema",
        {
            "names": optional(sequence(TEXT, "columns")),
            "levels": sequence(optional(names("any")), "columns"),
        },
        agrees=lambda schema: schema.names is None or len(set(schema.names)) == len(schema),
    ),
    "Summary": Record(
        ".data.summary.Summary",
        {
            "schema": record("Schema", "columns"),
            "classes": names("classes"),
            "class_counts": amounts("classes").at("counts"),
            "statistics": record(STATISTICS, "classes columns"),
            "weight_scale": record("WeightScale").at("scale"),
        },
    ),
    "WeightScale": Record(
        ".data.weights.WeightScale",
        {"rows": WHOLE, "total": NUMBER, "least": NUMBER, "step": NUMBER, "could_be_counts": FLAG},
        agrees=lambda scale: min(scale.rows, scale.total, scale.least) > 0,
    ),
    "Profile": Record(
        ".data.profile.profile.Profile",
        {
            "schema": record("Schema", "columns"),
            "fences": record("Fences", "columns"),
            "histograms": record("Histograms", "columns"),
        },
    ),
    "Fences": Record(
        ".data.profile.fences.Fences",
        dict.fromkeys(("least", "most", "lows", "highs"), floats("columns")),
    ),
    "Histograms": Record(
        ".data.profile.histograms.Histograms",
        {
            "cuts": floats("columns 9"),
            "shares": amounts("columns 12"),
            "rows": NUMBER,
            "design_effects": amounts("columns"),
        },
        agrees=lambda own: own.rows > 0 and own.design_effects.all(),
    ),
    "Fingerprint": Record(
        ".data.fingerprint.Fingerprint",
        {
            "columns": optional(sequence(TEXT)).at("names"),
            "hashes": exactly(np.uint32, "hashes"),
            "counts": exactly(np.uint8, "hashes").at("times"),
            "limit": WHOLE,
            "digest": WHOLE,
            "repeats_naturally": FLAG.at("are_natural"),
        },
    ),
}
