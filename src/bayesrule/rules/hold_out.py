"""Choosing rows that are independent of each other and of the rows that are trained on."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bayesrule.data.cases import Cases, one_of_each
from bayesrule.data.columns import class_codes
from bayesrule.data.errors import notify, numbered_as
from bayesrule.data.inputs import comparable_table
from bayesrule.data.levels import Codes
from bayesrule.data.repeats import row_hashes
from bayesrule.data.table import Floats
from bayesrule.rules.training import Training
from bayesrule.streaming.sample import Sampling
from bayesrule.streaming.sources import Block, Subset

# For a class and its number of independent rows, how many of them to hold out.
SizeFor = Callable[[int, int], int]


@dataclass(frozen=True, eq=False)
class HoldOut:
    """The `held` rows and what is left to train on, each with how to name a faulty row."""

    held: Cases
    rest: Training
    naming_held: Callable[[], AbstractContextManager[None]]
    naming_rest: Callable[[], AbstractContextManager[None]]


def independent_rows(
    rows: Codes, weights: Floats | None, units: Codes | None, generator: np.random.Generator
) -> Codes:
    """Those of the rows that are independent draws from the weighted population, in their order.

    One row stands for each unit. Keeping a row with a chance in proportion to its weight turns a
    weighted sample into a plain one.
    """
    if units is not None:
        rows = one_of_each(rows, units, generator)
    if weights is not None and len(rows):
        rows = rows[generator.random(len(rows)) * weights[rows].max() < weights[rows]]
    return rows


def hold_out_in_memory(
    training: Training, cases: Cases, codes: Codes, limited: Sequence[int], size_for: SizeFor
) -> HoldOut:
    """`codes` has each case's class, or -1 for one that may not be held out."""
    rows = _chosen(cases, codes, limited, size_for, training.seed)
    withheld = np.zeros(len(cases), bool)
    withheld[rows] = True
    if cases.units is not None:
        withheld = np.isin(cases.units, cases.units[rows])
    if cases.times is not None:
        withheld |= cases.times >= cases.times[rows].min()
    kept = np.flatnonzero(~withheld | training.is_frozen)
    rest = replace(training, cases=cases.take(kept), survey=None)
    return HoldOut(cases.take(rows), rest, partial(numbered_as, rows), partial(numbered_as, kept))


def hold_out_of_source(
    training: Training, classes: np.ndarray, limited: Sequence[int], most: int, size_for: SizeFor
) -> HoldOut:
    """From a sample of `most` rows of the limited classes. The classifier learns from the rest."""
    assert training.survey is not None
    source, seed = training.survey.source, training.seed

    def limited_rows(block: Block) -> Codes:
        cases = block.cases()
        is_limited = np.isin(class_codes(cases.classes, classes), limited)[cases.codes]
        return (
            np.flatnonzero(is_limited) if cases.positions is None else cases.positions[is_limited]
        )

    subset = Subset(source, limited_rows)
    sample = Sampling(most, seed=seed % 2**32 + 1).of_source(subset)
    codes = class_codes(sample.cases.labels, classes)

    def size_in_sample(k: int, count: int) -> int:
        thinning = sample.counts[classes.item(k)] / max(int(np.sum(codes == k)), 1)
        return min(size_for(k, round(count * thinning)), count)

    chosen = _chosen(sample.cases, codes, limited, size_in_sample, seed)
    held = {name: values[chosen] for name, values in sample.columns.items()}
    repeats = sample.cases.repeats
    copies = repeats.hashes[chosen[:0] if repeats.are_natural else chosen]

    def other_rows(block: Block) -> Codes:
        withheld = np.isin(row_hashes(comparable_table(block.X)), copies)
        withheld[limited_rows(block)[held["rows"][held["blocks"] == block.number]]] = True
        if (keys := block.group_keys) is not None:
            withheld |= np.isin(keys, held["groups"])
        if (times := block.moments()) is not None:
            withheld |= times >= held["times"].min()
        return np.flatnonzero(~withheld)

    @contextmanager
    def naming_held() -> Iterator[None]:
        with sample.naming_rows(subset), numbered_as(chosen):
            yield

    rest = training
    if not training.is_frozen:
        rest = Training.of_source(training.classifier, Subset(source, other_rows), seed)
    notify(f"The threshold was set on a random sample of {len(chosen):,} held-out rows.")
    assert rest.survey is not None
    naming_rest = partial(rest.survey.sample.naming_rows, rest.survey.source)
    rest = replace(rest, fingerprint=training.fingerprint)
    return HoldOut(sample.cases.take(chosen), rest, naming_held, naming_rest)


def _chosen(
    cases: Cases, codes: Codes, limited: Sequence[int], size_for: SizeFor, seed: int
) -> Codes:
    """The latest rows, or random ones. Every class takes the units in the same order, so that as
    few as possible are lost to training.
    """
    generator, units = np.random.default_rng(seed), cases.units
    keys = generator.random(len(cases) if units is None else units.max() + 1)
    keys = cases.times if cases.times is not None else keys if units is None else keys[units]
    chosen = []
    for k in limited:
        rows = independent_rows(np.flatnonzero(codes == k), cases.weights, units, generator)
        rows = rows[np.argsort(keys[rows], kind="stable")]
        chosen.append(rows[len(rows) - size_for(k, len(rows)) :])
    return np.concatenate(chosen)
