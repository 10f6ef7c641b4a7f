"""The parameter record of each type that a model file may hold.

The names of records and fields are the file's own, and stay when the code changes. A field lives in
the attribute of its name, with an underscore added if it is fitted, unless `.at(...)` says
otherwise. A new field takes `.added(value)`, which is what it holds in files of version 1.
"""

from bayesrule.persistence.records import classifiers, data, decisions, densities
from bayesrule.persistence.records.record import MODELS

__all__ = ["MODELS", "RECORDS", "record_name"]

RECORDS = data.RECORDS | densities.RECORDS | classifiers.RECORDS | decisions.RECORDS
_BY_CLASS = {record.path.rpartition(".")[2]: name for name, record in RECORDS.items()}


def record_name(value: object) -> str:
    """Empty for any other type, a subclass or a namesake included."""
    name = _BY_CLASS.get(type(value).__name__, "")
    return name if name and RECORDS[name].python_type() is type(value) else ""
