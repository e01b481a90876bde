"""Results and records, made again from the plain data that `dataclasses.asdict` and JSON made of them."""

from dataclasses import is_dataclass
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from rlgames.stats import Estimate

Record = TypeVar("Record")


def from_plain(kind: type[Record], values: Any) -> Record:
    """A dataclass from a mapping, which may hold other keys too, and may lack those that have a default."""
    return kind(**{name: _field(hint, values[name]) for name, hint in get_type_hints(kind).items() if name in values})


def _field(hint: Any, value: Any) -> Any:
    origin, parts = get_origin(hint), get_args(hint)
    if origin is UnionType:  # of one type and None
        return None if value is None else _field(parts[0], value)
    if origin in (list, tuple):
        return origin(_field(parts[0], item) for item in value)
    if hint is Estimate:
        return Estimate.from_dict(value)
    return from_plain(hint, value) if isinstance(hint, type) and is_dataclass(hint) else value
