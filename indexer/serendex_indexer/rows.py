"""Rows as JSON, with every number kept as it was written. The file readers, `load` and `score` share this."""

import datetime
import decimal
import json
import math
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple, Self

import orjson


class Unreadable(NamedTuple):
    """Takes the place of a row that could not be read, so that `load` rejects it like any other."""

    reason: str
    text: str


class Rereadable(Iterable[Mapping[str, Any] | Unreadable]):
    """Rows that start from the first on each iteration, so that `load` needs no copy to read them twice."""

    @property
    def usual_decimal(self) -> str | None:
        """The decimal mark that goes with a table's delimiter. It is known once reading has begun."""
        return None


class Exported(dict[str, Any]):
    """A row from a hit or a bulk action, with what the engine's format says beside the document."""

    index: str | None = None
    verb: str = "index"
    version: Mapping[str, Any] = MappingProxyType({})
    """An external `version` with its `version_type`."""


class ExactNumber(float):
    """A number that is written back as it was read, such as 1.10, which a keyword field tells from 1.1."""

    text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number.text = text
        return number

    def __repr__(self) -> str:
        return self.text

    def __getnewargs__(self) -> tuple[str]:  # type: ignore[override]
        return (self.text,)


def exact_float(text: str) -> float:
    """A JSON number as a plain float, unless writing that float would give other digits."""
    number = float(text)
    return number if repr(number) == text and "e" not in text else ExactNumber(text)


def jsonable(value: Any) -> Any:
    """A value in the types that JSON has. NaN, which exporters write for an empty cell, becomes None."""
    if value is None or isinstance(value, (str, int, ExactNumber)):
        return value
    match value:
        case dict():
            return {str(key): jsonable(item) for key, item in value.items()}
        case float() | decimal.Decimal() if not math.isfinite(value):
            return None if math.isnan(value) else str(value)
        case float():
            return float(value)
        case decimal.Decimal():
            return int(value) if value.as_tuple().exponent == 0 else exact_float(str(value))
        case list() | tuple():
            return [jsonable(item) for item in value]
        case datetime.date() | datetime.time():
            return value.isoformat()
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def json_line(value: Any, *, sort_keys: bool = False) -> bytes:
    """Raises TypeError for a value that JSON cannot hold."""
    options = _SORTED if sort_keys else _OPTIONS
    try:
        return orjson.dumps(value, _number_text, options)
    except TypeError:
        return orjson.dumps(_with_fragments(value), _number_text, options)


_OPTIONS = orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY
_SORTED = _OPTIONS | orjson.OPT_SORT_KEYS


def _number_text(value: Any) -> orjson.Fragment:
    if isinstance(value, ExactNumber) or (isinstance(value, decimal.Decimal) and value.is_finite()):
        return orjson.Fragment(str(value))
    raise TypeError


def _with_fragments(value: Any) -> Any:
    """Writes what the engines take and orjson refuses: lone surrogates, and integers past 64 bits."""
    if isinstance(value, Mapping):
        return {
            str(key).encode(errors="backslashreplace").decode(): _with_fragments(value[key]) for key in value
        }
    if isinstance(value, list | tuple):
        return [_with_fragments(item) for item in value]
    return orjson.Fragment(json.dumps(value)) if isinstance(value, str | int) else value
