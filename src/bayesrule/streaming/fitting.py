"""Fitting a model to a source: from the summary of one pass if it can, and else in several."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol, Self, TypeVar, runtime_checkable

import numpy as np

from bayesrule.data.cases import Cases
from bayesrule.data.errors import collect_notices, numbered_as, rows_named
from bayesrule.data.fingerprint import Fingerprint
from bayesrule.data.inputs import conform_table, learn_table
from bayesrule.data.passes import Merged, Passes, merged
from bayesrule.data.summary import Summary
from bayesrule.data.table import Floats, Schema
from bayesrule.data.types import Mask
from bayesrule.data.weights import WeightScale
from bayesrule.streaming.sample import Sample, Sampling
from bayesrule.streaming.sources import Block, Source

Summarise = Callable[[Cases], Summary]


@runtime_checkable
class SeveralPasses(Protocol):
    def fit(self, X: Cases) -> Self: ...

    def read_cases(self, X: Cases) -> Cases: ...

    def fit_in_passes(self, passes: Passes) -> Self: ...


@runtime_checkable
class OnePass(Protocol):
    def summariser(self) -> Summarise | None:
        """What to apply to each block, if the model's settings allow a summary."""

    def fit_summary(self, summary: Summary) -> Self: ...


@runtime_checkable
class KeepsFingerprint(Protocol):
    def keep_fingerprint(self, fingerprint: Fingerprint) -> None: ...


Model = TypeVar("Model", bound=SeveralPasses)


def fit_source(model: Model, source: Source) -> Model:
    sampling = None if summariser_of(model) else Sampling.for_model(model)
    survey = Survey.of(source, model, sampling)
    with survey.sample.naming_rows(source) if sampling else contextlib.nullcontext():
        fitted = survey.fit(model)
    if isinstance(fitted, KeepsFingerprint) and (fingerprint := survey.fingerprint):
        fitted.keep_fingerprint(fingerprint)
    return fitted


def summariser_of(model: object) -> Summarise | None:
    return model.summariser() if isinstance(model, OnePass) else None


def summarise_source(source: Source, model: OnePass, like: Schema | None = None) -> Summary:
    return Survey.of(source, model, None, like).summary(model)


@dataclass(frozen=True, eq=False)
class Survey:
    """All that the first pass over a source finds."""

    source: Source
    found: "_FirstPass"

    @classmethod
    def of(
        cls, source: Source, model: object, sampling: Sampling | None, like: Schema | None = None
    ) -> "Survey":
        """With `sampling` it also draws a sample, and takes the rows' fingerprint."""
        summarise, is_ours = summariser_of(model), isinstance(model, SeveralPasses)

        def visit(block: Block) -> _FirstPass:
            cases = block.cases()
            with numbered_as(cases.positions):
                read = cases
                if isinstance(model, SeveralPasses):
                    X = cases.X if like else model.read_cases(cases).X
                    read = cases.with_table(learn_table(X, like))
                return _FirstPass(
                    _Columns.of(read) if is_ours else None,
                    summarise(read) if summarise else None,
                    sampling.of_block(block, cases) if sampling else None,
                    Fingerprint.of(read) if sampling else None,
                )

        found = source.map_merge(visit)
        sample, fingerprint = found.sample and found.sample.thinned(), found.fingerprint
        if sample and fingerprint and not fingerprint.are_natural and (fingerprint.times > 1).any():
            # A block may be too small to show that rows repeat by chance.
            with collect_notices():
                cases = sample.cases
                cases = model.read_cases(cases) if isinstance(model, SeveralPasses) else cases
            if cases.repeats.are_natural:
                fingerprint = replace(fingerprint, are_natural=True)
        return cls(source, replace(found, sample=sample, fingerprint=fingerprint))

    @cached_property
    def sample(self) -> Sample:
        return self.found.sample or Sampling().of_source(self.source)

    @property
    def fingerprint(self) -> Fingerprint | None:
        return self.found.fingerprint and self.found.fingerprint.to_keep()

    def sampled_cases(self) -> Cases:
        """In the class mix of all the rows, and with text numbered as among all the rows."""
        cases = self.sample.in_true_mix()
        return cases.with_table(conform_table(cases.X, self._schema))

    def summary(self, model: OnePass) -> Summary:
        """It takes a second pass if the blocks disagreed on which columns hold text."""
        summarise = model.summariser()
        assert summarise is not None
        return self.found.summary or self._run(summarise, None)

    def fit(self, model: Model) -> Model:
        """A faulty row of the sample is numbered as in the sample."""
        if isinstance(model, OnePass) and model.summariser():
            summary = self.summary(model)
            if summary.statistics.is_sufficient:
                return model.fit_summary(summary)
            return model.fit_in_passes(self._passes(summary.classes, summary.counts, summary.scale))
        sample = self.sample
        if sample.is_whole:
            return model.fit(sample.cases)
        passes = self._passes(sample.cases.classes, sample.class_counts, sample.scale)
        return model.fit_in_passes(passes)

    @property
    def _schema(self) -> Schema:
        assert self.found.columns is not None
        return self.found.columns.schema

    def _passes(self, classes: np.ndarray, counts: Floats, scale: WeightScale) -> Passes:
        def run(function: Callable[[Cases], Merged]) -> Merged:
            return self._run(function, scale)

        def sample() -> tuple[Cases, str]:
            return self.sampled_cases(), str(self.sample)

        return Passes(self._schema, classes, counts, run, sample)

    def _run(self, function: Callable[[Cases], Merged], scale: WeightScale | None) -> Merged:
        schema = self._schema

        def visit(block: Block) -> Merged:
            cases = block.cases()
            with numbered_as(cases.positions):
                cases = cases.with_table(conform_table(cases.X, schema))
                return function(cases if scale is None else cases.on_scale(scale))

        with rows_named():
            return self.source.map_merge(visit)


@dataclass(frozen=True, eq=False)
class _FirstPass:
    columns: "_Columns | None"
    summary: Summary | None
    sample: Sample | None
    fingerprint: Fingerprint | None

    def merge(self, other: "_FirstPass") -> "_FirstPass":
        mine, theirs = self.summary, other.summary
        agree = mine and theirs and mine.schema.text_columns == theirs.schema.text_columns
        return _FirstPass(
            merged(self.columns, other.columns),
            merged(mine, theirs) if agree else None,
            merged(self.sample, other.sample),
            merged(self.fingerprint, other.fingerprint),
        )


@dataclass(frozen=True, eq=False)
class _Columns:
    """A schema in which a column that is `blank` so far may yet turn out to be of either kind."""

    schema: Schema
    blank: Mask

    @classmethod
    def of(cls, cases: Cases) -> "_Columns":
        table = cases.table
        blank = np.isnan(table.block(slice(0, 1), checked=False)[0])
        if blank.any():
            blank = np.isnan(table.block(slice(0, None), checked=False)).all(axis=0)
        return cls(table.schema, blank)

    def merge(self, other: "_Columns") -> "_Columns":
        mine = self._with_levels_of(other, self.blank)
        theirs = other._with_levels_of(self, other.blank & ~self.blank)
        return _Columns(mine.merge(theirs), self.blank & other.blank)

    def _with_levels_of(self, other: "_Columns", where: Mask) -> Schema:
        choices = zip(self.schema.levels, other.schema.levels, where, strict=True)
        return replace(self.schema, levels=tuple(b if swap else a for a, b, swap in choices))
