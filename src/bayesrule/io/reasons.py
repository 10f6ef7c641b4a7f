"""The reasons for each decision, as columns of a file."""

import polars as pl

from bayesrule.base.decider import Decider
from bayesrule.data.costs import CostsLike
from bayesrule.data.levels import Codes
from bayesrule.io.features import Features
from bayesrule.validation.reasons.explain import explain
from bayesrule.validation.reasons.explanation import in_words


def reason_names(count: int, features: Features) -> list[str]:
    return [f"reason_{n + 1}" for n in range(min(count, len(features.names)))]


def reason_columns(
    decider: Decider,
    X: pl.DataFrame,
    costs: CostsLike | None,
    taken: Codes,
    count: int,
    features: Features,
) -> list[pl.Series]:
    """Each cell is "column = value", or empty if no more columns favour the action."""
    found = explain(decider, X, None, costs, taken=taken)
    spelt = dict(zip(found.features, features.names.values(), strict=True))
    rows = [[in_words(spelt[r], r.value) for r in row] for row in found.reasons(count)]
    return [
        pl.Series([row[n] if n < len(row) else None for row in rows], dtype=pl.String)
        for n in range(min(count, len(spelt)))
    ]
