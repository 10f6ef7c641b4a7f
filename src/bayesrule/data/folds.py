"""Every split of cases into training and test rows, and the one loop that fits across them.

scikit-learn's splitters refuse a class with fewer rows than folds, know nothing of copies, and are
slow to import, so they are used only when the user gives one.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from numbers import Number
from typing import NamedTuple, Protocol, TypeAlias, TypeVar

import numpy as np

from bayesrule.data.cases import Cases
from bayesrule.data.checks import require_whole
from bayesrule.data.errors import InputError, notify, numbered_as
from bayesrule.data.levels import Codes
from bayesrule.data.names import listed
from bayesrule.data.progress import progress
from bayesrule.data.table import Floats
from bayesrule.data.types import Mask
from bayesrule.kernels.threads import thread_map

FOLDS = 5
PERIODS = 20  # long enough to be nearly independent, and enough to show their spread
_SURE = 4  # standard errors
Fitted = TypeVar("Fitted")
Result = TypeVar("Result")


class Split(NamedTuple):
    train: Codes
    test: Codes


class Splitter(Protocol):
    """One of scikit-learn's, such as `GroupKFold`."""

    def split(self, X: object, y: object, groups: object) -> Iterable[tuple[Codes, Codes]]: ...


Folds: TypeAlias = int | Splitter | Iterable[tuple[Codes, Codes]]


def make_splits(
    cases: Cases, folds: Folds = FOLDS, seed: int = 0, order: Codes | None = None
) -> list[Split]:
    """Splits that never part a unit, and whose training rows have every class.

    Units are dealt to the folds class by class, at random or in the `order` of their rows. Rows
    with times are cut into periods instead.
    """
    if not isinstance(folds, Number | str):
        splits = _given(cases, folds)  # type: ignore[arg-type]
    elif cases.times is not None:
        splits = _by_period(cases, cases.times, require_whole(folds, "folds", 2))
    else:
        order = np.random.default_rng(seed).permutation(len(cases)) if order is None else order
        splits = _dealt(cases, require_whole(folds, "folds", 2), order)
    mended = (_with_every_class(cases, split) for split in splits if len(split.test))
    return [split for split in mended if len(split.test)]


def hashed_order(cases: Cases, seed: int) -> Codes | None:
    """A random order that depends neither on that of the rows nor on their copies. Natural repeats
    get none, since dealing equal rows in turn would make every fold a copy of the others.
    """
    if cases.repeats.are_natural:
        return None
    mixer = np.random.default_rng(seed).integers(2**62) * 2 + 1
    return np.argsort((cases.repeats.hashes + cases.codes) * mixer)


def enough_splits(splits: Iterable[Split], rows: float) -> list[Split]:
    """As many as it takes to test so many rows, the last first since it has the latest times."""
    chosen: list[Split] = []
    for split in reversed(list(splits)):
        if sum(len(test) for _, test in chosen) < rows:
            chosen.append(split)
    return chosen[::-1]


def record_splits(cases: Cases, most: int, seed: int, order: Codes | None) -> list[Split]:
    """Only as many folds, and as many of their test rows, as a record of about `most` needs."""
    splits = enough_splits(make_splits(cases, seed=seed, order=order), most)
    if not splits:
        raise InputError("There are too few rows to hold any out.")
    return [Split(train, test[thinned(cases, test, most, seed)]) for train, test in splits]


def own_rows(cases: Cases, splits: Sequence[Split], most: int, order: Codes | None) -> list[Codes]:
    """For each split as many training rows as it tests, up to about `most` in all. Each starts at
    another place in the `order`, so that they seldom share a row.
    """
    order = np.random.default_rng(0).permutation(len(cases)) if order is None else order
    turns, tested = np.empty(len(cases)), sum(len(test) for _, test in splits)
    turns[order] = np.arange(len(cases)) / len(cases)

    def chosen(split: Split, start: float) -> Codes:
        count = len(split.test) * min(most, tested) // tested + 1
        keys = (turns[split.train] - start) % 1
        return split.train[sample_rows(cases.codes[split.train], count, 0, keys)]

    return [chosen(split, place / len(splits)) for place, split in enumerate(splits)]


def also_testing(splits: Sequence[Split], rows: Sequence[Codes]) -> tuple[list[Split], Mask]:
    """The splits with these rows after their tests; and which of all their tests were added."""
    pairs = list(zip(splits, rows, strict=True))
    added = [np.repeat([False, True], [len(split.test), len(own)]) for split, own in pairs]
    return [Split(s.train, np.append(s.test, own)) for s, own in pairs], np.concatenate(added)


def cross_fit(
    splits: Sequence[Split],
    fit: Callable[[Codes], Fitted],
    test: Callable[[Fitted, Codes], Result],
    *,
    side_by_side: bool = False,
) -> list[Result]:
    """For each split, what `test` makes of its test rows and the model of its training rows."""

    def run(split: Split) -> Result:
        with numbered_as(split.train):
            fitted = fit(split.train)
        with numbered_as(split.test):
            result = test(fitted, split.test)
        advance(1)
        return result

    with progress("Cross-validating", len(splits)) as advance:
        return thread_map(run, splits) if side_by_side else list(map(run, splits))


def weights_on(rows: Codes, weights: Floats) -> Floats:
    """For a model that is fitted to some rows by giving the others no weight."""
    kept = np.zeros(len(weights))
    kept[rows] = weights[rows]
    return kept


def point_out_untested(cases: Cases, splits: Sequence[Split]) -> None:
    if not splits:
        together = "rows" if cases.units is None else "groups, or two distinct rows,"
        raise InputError(f"Cross-validation needs a class with two {together} or more.")
    tested = np.unique(np.concatenate([cases.codes[test] for _, test in splits]))
    if len(untested := np.delete(cases.classes, tested)):
        one = "one row" if cases.units is None else "one group or one distinct row"
        cause = f"has {one}" if cases.times is None else "has too few late rows"
        notify(f"Class {listed(untested)} {cause}, so it is never tested.")


def clusters_of(cases: Cases) -> Codes | None:
    """What an interval must count in place of rows: the units, or periods if those are fewer."""
    units = cases.units
    if cases.times is None or (units is not None and len(np.unique(units)) <= PERIODS):
        return units
    is_grouped = cases.groups is not None and not is_serial(cases)
    return units if is_grouped else periods(cases.times, PERIODS)


def is_serial(cases: Cases) -> bool:
    """Whether rows that are near in time, and of different units, tend to have the same class."""
    if cases.times is None:
        return False
    order = np.lexsort((np.random.default_rng(0).random(len(cases)), cases.times))
    apart = (
        np.ones(len(cases) - 1, bool) if cases.units is None else np.diff(cases.units[order]) != 0
    )
    same = (np.diff(cases.codes[order]) == 0)[apart]
    chance = np.sum((np.bincount(cases.codes) / len(cases)) ** 2)
    if not len(same) or chance == 1:
        return False
    return bool(same.mean() > chance + _SURE * np.sqrt(chance * (1 - chance) / len(same)))


def periods(times: Floats, count: int) -> Codes:
    """Each row's period, of `count` that have about as many rows. Equal times share one."""
    _, places, rows = np.unique(times, return_inverse=True, return_counts=True)
    middles = (np.cumsum(rows) - rows / 2) / len(times)
    return np.unique((middles * count).astype(np.intp), return_inverse=True)[1][places]


def sample_rows(codes: Codes, most: int, seed: int, keys: Floats | None = None) -> Codes:
    """About `most` rows, with more than their share from rare classes.

    They are drawn at random, or else are those with the lowest `keys`.
    """
    if len(codes) <= most:
        return np.arange(len(codes))
    generator, classes = np.random.default_rng(seed), int(codes.max()) + 1

    def chosen(rows: Codes | None, count: int) -> Codes:
        total = len(codes) if rows is None else len(rows)
        if keys is None:
            places = generator.choice(total, min(count, total), replace=False)
        else:
            places = np.argsort(keys if rows is None else keys[rows], kind="stable")[:count]
        return places if rows is None else rows[places]

    rows, least = chosen(None, most), most // (10 * classes) + 2
    for k in np.flatnonzero(np.bincount(codes[rows], minlength=classes) < least):
        rows = np.append(rows[codes[rows] != k], chosen(np.flatnonzero(codes == k), least))
    return np.sort(rows)


def thinned(cases: Cases, rows: Codes, most: int, seed: int) -> Codes:
    """The places of about `most` of these rows, in runs that stay whole: groups, or the latest."""
    keys = None
    if len(rows) > most and cases.groups is not None:
        keys = np.random.default_rng(seed).random(cases.groups.max() + 1)[cases.groups[rows]]
    elif len(rows) > most and cases.times is not None:
        keys = -cases.times[rows]
    return sample_rows(cases.codes[rows], most, seed, keys)


def unlearnt_share(splits: Sequence[Split], rows: int) -> float:
    """How much of its gap between held-out and training loss a model could close with all the rows.

    That gap shrinks as a power of the rows. The steepest that we measured, for nearest neighbours
    on the letter and pen-digit tables, is about the power 0.6.
    """
    return 1 - float(np.mean([len(train) for train, _ in splits]) / rows) ** 0.6


def stratified_sample(codes: Codes, sizes: Codes, seed: int = 0) -> Codes:
    """`sizes[k]` rows of each class k, in their original order."""
    counts = np.bincount(codes, minlength=len(sizes))
    order = _by_class(codes, np.random.default_rng(seed).permutation(len(codes)))
    rank_in_class = np.arange(len(codes)) - np.repeat(np.cumsum(counts) - counts, counts)
    return np.sort(order[rank_in_class < sizes[codes[order]]])


def _by_class(codes: Codes, order: Codes) -> Codes:
    narrow = codes.astype(np.min_scalar_type(codes.max(initial=0)))  # short keys sort by radix
    return order[np.argsort(narrow[order], kind="stable")]


def _split(train: Mask, test: Mask) -> Split:
    return Split(np.flatnonzero(train), np.flatnonzero(test))


def _dealt(cases: Cases, folds: int, order: Codes) -> Iterator[Split]:
    units = cases.units
    if units is None:
        fold_of = np.empty(len(cases), np.intp)
        fold_of[_by_class(cases.codes, order)] = np.arange(len(cases)) % folds
    else:  # a unit goes with its rarest class, which most needs spreading over the folds
        rarity = np.argsort(np.argsort(cases.counts, kind="stable"))
        order = _by_class(rarity[cases.codes], order)
        turns = order[np.sort(np.unique(units[order], return_index=True)[1])]
        fold_of_unit = np.empty(units.max() + 1, np.intp)
        fold_of_unit[units[turns]] = np.arange(len(turns)) % folds
        fold_of = fold_of_unit[units]
    return (_split(fold_of != fold, fold_of == fold) for fold in range(folds))


def _by_period(cases: Cases, times: Floats, folds: int) -> Iterator[Split]:
    """Units that span the cut are tested half at a time, on a model that knows the other half."""
    period, units = periods(times, folds + cases.forward), cases.units
    if not period.any():
        raise InputError("The rows have too few different times to be cut into periods.")
    for now in range(cases.forward, period.max() + 1):
        train, test = period < now if cases.forward else period != now, period == now
        if units is None or not (spans := np.isin(units, units[test]) & train).any():
            yield _split(train, test)
        elif spans.sum() < train.sum() / 10:
            yield _split(train & ~spans, test)
        else:
            odd = np.isin(units, np.unique(units[spans])[::2])
            yield from (_split(train & ~(spans & half), test & half) for half in (odd, ~odd))


def _given(cases: Cases, folds: Splitter | Iterable[tuple[Codes, Codes]]) -> Iterator[Split]:
    """The user's splits are of the user's rows, and may not part a group."""
    from sklearn.model_selection import check_cv
    from sklearn.utils.metadata_routing import get_routing_for_object

    try:
        splitter = check_cv(folds)
        takes_groups = get_routing_for_object(splitter).consumes("split", ["groups"])
        groups = cases.groups if takes_groups else None
        splits = [Split(*map(np.asarray, pair)) for pair in _of_rows(cases, splitter, groups)]
    except ValueError as error:
        raise InputError(f"folds cannot split these rows: {error}") from None
    for train, test in splits:
        if np.isin(test, train).any():
            raise InputError("folds tests rows that it also trains on.")
        if cases.groups is not None and np.isin(cases.groups[test], cases.groups[train]).any():
            raise InputError(
                "folds puts rows of one group on both sides of a split. Give a number of folds, "
                "or a splitter that heeds groups, such as GroupKFold."
            )
        if cases.units is not None:
            copied = np.isin(cases.units[train], cases.units[test])
            if copied.any():
                notify("Copies of a fold's test rows were left out of its training rows.")
            train = train[~copied]
        yield Split(train, test)


def _of_rows(
    cases: Cases, splitter: Splitter, groups: Codes | None
) -> Iterator[tuple[Codes, Codes]]:
    """Splits the user's own rows, of which some may have no weight or stand for several cases."""
    if cases.positions is None:
        yield from splitter.split(np.empty((len(cases), 0)), cases.codes, groups)
        return
    rows = np.zeros(cases.positions.max() + 1, np.intp)
    rows[cases.positions] = np.arange(len(cases))
    given = np.empty((len(rows), 0)), cases.codes[rows], None if groups is None else groups[rows]
    for train, test in splitter.split(*given):
        yield _split(np.isin(cases.positions, train), np.isin(cases.positions, test))


def _with_every_class(cases: Cases, split: Split) -> Split:
    """A class that the training rows lack gives them its first unit, which is then not tested."""
    absent = np.bincount(cases.codes[split.train], minlength=len(cases.classes)) == 0
    if not absent.any():
        return split
    lent = np.array([np.argmax(cases.codes == k) for k in np.flatnonzero(absent)])
    if cases.units is not None:
        lent = np.flatnonzero(np.isin(cases.units, cases.units[lent]))
    return Split(np.union1d(split.train, lent), np.setdiff1d(split.test, lent))
