"""What each measurement costs, with a discount once another of its group has been paid for."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np

from bayesrule.data.errors import InputError
from bayesrule.data.levels import Codes
from bayesrule.data.names import find_names, folded, quoted, require_names
from bayesrule.data.table import Floats, Schema
from bayesrule.data.types import Mask, Name, TableLike

_FIELDS = {"cost": "cost", "price": "cost", "group": "group"} | dict.fromkeys(
    ("discountedcost", "discountedprice"), "discounted_cost"
)

PriceList = float | TableLike | Mapping[Name, float | Mapping[str, float | str]]


class Price(NamedTuple):
    cost: float
    discounted_cost: float
    group: str | None


@dataclass(frozen=True, eq=False)
class Prices:
    """By column. A column that is in no group has a group to itself."""

    full: Floats
    discounted: Floats
    groups: Codes

    @classmethod
    def resolve(cls, given: PriceList | None, schema: Schema, needed: Codes) -> "Prices":
        """From any form of price list, which must cover the `needed` columns; None is 1 each."""
        names = [schema.name(j) for j in range(len(schema))]
        listing = price_list(given)
        if listing is None:
            values = np.array(1 if given is None else given, dtype=object)
            if values.shape not in ((), (len(names),)):
                raise InputError(f"There are {values.size} prices for {len(names)} features.")
            found = list(map(_price, names, np.broadcast_to(values, len(names))))
        else:
            found, listed = [Price(0, 0, None)] * len(names), list(listing.values())
            places = require_names([names[j] for j in needed], listing, "feature", "The price list")
            chosen = dict(enumerate(find_names(names, listing))) | dict(
                zip(needed, places, strict=True)
            )
            for j, place in chosen.items():
                if place >= 0:
                    found[j] = listed[place]
        first_of: dict[str | int, int] = {}
        groups = [first_of.setdefault(price.group or j, j) for j, price in enumerate(found)]
        full, discounted = np.array([price[:2] for price in found], dtype=np.float64).T
        return cls(full, discounted, np.array(groups))

    def of_next(self, measured: Mask, columns: Codes) -> Floats:
        """What each case pays for its own one more column."""
        opened = (measured & (self.groups == self.groups[columns, None])).any(axis=-1)
        return np.where(opened, self.discounted[columns], self.full[columns])

    def of_all(self, measured: Mask, columns: Codes) -> float:
        """What one case pays for these columns, bought in this order."""
        opened, total = set(self.groups[measured].tolist()), 0.0
        for j, group in zip(columns.tolist(), self.groups[columns].tolist(), strict=True):
            total += self.discounted[j] if group in opened else self.full[j]
            opened.add(group)
        return float(total)


def price_list(given: PriceList | None) -> dict[Name, Price] | None:
    """Checked prices by feature, from a mapping, a series or a frame; None for any other form."""
    frame = nw.from_native(given, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        entries = _entries(frame)
    elif given is not None and hasattr(given, "items"):
        entries = list(given.items())
    else:
        return None
    listing = {}
    for name, entry in entries:
        if name in listing:
            raise InputError(f"The price list names {quoted(name)} twice. Keep one.")
        listing[name] = _price(name, entry)
    return listing


def price_columns(columns: Sequence[str]) -> dict[str, str]:
    """Which of a price list's columns, besides that of the features, holds each field."""
    fields = {field: name for name in reversed(columns) if (field := _field(name))}
    if len(columns) == 1:
        return {"cost": columns[0]}
    if "cost" not in fields:
        raise InputError(
            "A price list has the features in its first column, a column 'cost', and for "
            "discounts the columns 'group' and 'discounted_cost'."
        )
    if ("group" in fields) != ("discounted_cost" in fields):
        raise InputError("Discounts need both the columns 'group' and 'discounted_cost'.")
    return fields


def _entries(frame: nw.DataFrame[Any]) -> list[tuple[Name, object]]:
    """The features are in the first column, or in the index if that column holds prices."""
    columns, rows = frame.columns, frame.rows(named=True)
    names = nw.maybe_get_index(frame) if columns and _field(columns[0]) else None
    fields = price_columns(columns[1:] if names is None else columns)
    return [
        (name, {field: row[column] for field, column in fields.items()})
        for name, row in zip(frame[columns[0]] if names is None else names, rows, strict=True)
    ]


def _field(name: Name) -> str | None:
    return _FIELDS.get(folded(name).replace("_", "").replace("-", ""))


def _price(name: Name, entry: object) -> Price:
    fields: dict[str | None, object] = {"cost": entry}
    if isinstance(entry, Mapping):
        fields = {_field(key): value for key, value in entry.items()}
        if None in fields:
            raise InputError(
                f"The price of {quoted(name)} may have only 'cost', 'discounted_cost' and 'group'."
            )
    cost = _amount(name, "cost", fields.get("cost"))
    discounted, group = fields.get("discounted_cost"), fields.get("group")
    discounted = cost if _is_blank(discounted) else _amount(name, "discounted cost", discounted)
    if discounted > cost:
        raise InputError(f"The discounted cost of {quoted(name)} is above its cost.")
    if _is_blank(group) and discounted < cost:
        raise InputError(f"{quoted(name)} has a discounted cost but no group that earns it.")
    return Price(cost, discounted, None if _is_blank(group) else folded(group))


def _is_blank(cell: object) -> bool:
    return str(cell).strip() in ("", "None", "nan", "<NA>")


def _amount(name: Name, kind: str, cell: Any) -> float:
    try:
        amount = float(cell)
    except (TypeError, ValueError):
        amount = math.nan
    if not 0 <= amount < math.inf:
        shown = "missing" if _is_blank(cell) else quoted(cell)
        raise InputError(f"The {kind} of {quoted(name)} is {shown}. Give a number, 0 or more.")
    return amount
