"""Finding classes, actions and columns by the names that users give them."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence

import numpy as np

from bayesrule.data.errors import InputError
from bayesrule.data.types import Name

_MOST_LISTED = 12


def quoted(name: object) -> str:
    return repr(name.item() if isinstance(name, np.generic) else name)


def listed(names: Iterable[object]) -> str:
    names = list(names)
    shown = ", ".join(map(quoted, names[:_MOST_LISTED]))
    return shown if len(names) <= _MOST_LISTED else f"{shown} and {len(names) - _MOST_LISTED} more"


def folded(name: object) -> str:
    """A name without regard to case, spacing, the form of its accents or a trailing '.0'."""
    text = "".join(unicodedata.normalize("NFKC", str(name)).casefold().split())
    return re.sub(r"^(-?\d+)\.0+$", r"\1", text) if "." in text else text


def find_names(wanted: Iterable[Name], known: Iterable[Name]) -> list[int]:
    """Each wanted name's place in `known`, or -1: exactly, else as text, else folded if unique."""
    wanted, known = list(wanted), list(known)
    places = [-1] * len(wanted)
    keys: tuple[Callable[[Name], Hashable], ...] = (lambda name: name, str, folded)
    for key in keys:
        if -1 not in places:
            break
        spelt = list(map(key, known))
        index = dict(zip(spelt, range(len(spelt)), strict=True))
        if len(index) < len(spelt):
            index |= {name: -1 for name, count in Counter(spelt).items() if count > 1}
        pairs = zip(wanted, places, strict=True)
        places = [index.get(key(name), -1) if place < 0 else place for name, place in pairs]
    return places


def suggestion(name: object, known: Iterable[Name]) -> str:
    by_text = {folded(candidate): candidate for candidate in known}
    close = difflib.get_close_matches(folded(name), by_text, n=1)
    return f" Did you mean {quoted(by_text[close[0]])}?" if close else ""


def require_names(
    wanted: Iterable[Name], known: Iterable[Name], kind: str, owner: str
) -> list[int]:
    """`find_names`, refusing a name that is absent or that shares its match with another."""
    wanted, known = list(wanted), list(known)
    places = find_names(wanted, known)
    claims = {place: name for name, place in zip(wanted, places, strict=True) if place >= 0}
    claims |= {
        p: name for name, p in zip(wanted, places, strict=True) if p >= 0 and known[p] == name
    }
    for name, place in zip(wanted, places, strict=True):
        if place < 0 or claims[place] != name:
            unclaimed = [other for i, other in enumerate(known) if i not in claims]
            raise InputError(
                f"{owner} has no {kind} {quoted(name)}.{suggestion(name, unclaimed)} "
                f"It has {listed(known)}."
            )
    return places


def require_choice(value: object, choices: Sequence[Name], parameter: str) -> None:
    if not isinstance(value, Hashable) or value not in choices:
        raise InputError(
            f"{parameter} must be one of {listed(choices)}, not {quoted(value)}."
            + suggestion(value, choices)
        )


def name_array(names: Iterable[Name]) -> np.ndarray:
    """An array that keeps each name's type: NumPy would turn [1, 'reject'] into text."""
    kinds = set(map(type, plain := list(names)))
    if any(issubclass(kind, np.generic) for kind in kinds):
        plain = [name.item() if isinstance(name, np.generic) else name for name in plain]
        kinds = set(map(type, plain))
    is_uniform = len(kinds) == 1 and isinstance(plain[0], str | int | float)
    if is_uniform and (array := np.array(plain)).tolist() == plain:  # it also drops a final NUL
        return array
    return np.fromiter(plain, dtype=object, count=len(plain))
