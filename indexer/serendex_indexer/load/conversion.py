"""Values into the form that their field's type takes.

A value that cannot be parsed is left as it is, for an ingest pipeline to convert or the engine to refuse.
ValueError is raised for one that the engine would accept and index wrongly.
"""

import datetime
import decimal
import functools
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from serendex_indexer.load import notation
from serendex_indexer.load.notation import Readings
from serendex_indexer.rewriting import rewritten

Convert = Callable[[Any], Any]

INTEGERS = ("long", "integer", "short", "byte", "unsigned_long")
FLOATS = ("double", "float", "half_float", "scaled_float")
DATES = ("date", "date_nanos")
STRINGS = ("keyword", "text", "match_only_text", "wildcard")

_JAVA_LITERAL = re.compile(r"\s*[-+]?[\d.]+[dDfF]\s*")  # such as 3D
_FRACTIONAL = (float, decimal.Decimal)
_ISO_FORMATS = {"strict_date_optional_time", "date_optional_time", "strict_date_optional_time_nanos"}
_DEFAULT_FORMAT = "strict_date_optional_time||epoch_millis"
_YEAR = datetime.timedelta(days=365).total_seconds()
_END_OF_1970 = {"epoch_second": _YEAR, "epoch_millis": 1000 * _YEAR}
_LAST_SERIAL = 100_000  # A spreadsheet's number for a day in the year 2173.
_CACHED = 65_536  # Prices and dates repeat. This many take about 20 MB.


@dataclass(frozen=True, kw_only=True)
class NumberConverter:
    """`mark` is None where no value depends on it. With `cells`, all text is stored as numbers."""

    whole: bool
    mark: str | None
    cells: bool
    one_currency: bool

    def __call__(self, value: Any) -> Any:
        number = value
        if isinstance(value, str):
            if not self.one_currency and notation.currency(value):
                return value
            number = _parse(value, notation.number_readings, self.mark)
            if isinstance(number, str) and _JAVA_LITERAL.fullmatch(number):
                raise ValueError(f"{value!r} is not a number, though the engine would take it for one")
        if self.whole and isinstance(number, _FRACTIONAL) and math.isfinite(number):
            if number % 1:
                raise ValueError(f"{value} has a fraction, which its field of whole numbers would drop")
            number = int(decimal.Decimal(str(number))) if self.cells else number
        return number if self.cells or str(number) != value else value


class DateConverter:
    """`order` is None where no value depends on it."""

    def __init__(self, field: Mapping[str, Any], order: str | None) -> None:
        formats = set(field.get("format", _DEFAULT_FORMAT).split("||"))
        self._order, self._takes_iso = order, takes_iso_only(field)
        self._takes_years = bool(formats & _ISO_FORMATS)
        ends = [_END_OF_1970[name] for name in formats & _END_OF_1970.keys()]
        # Beside a pattern such as yyyyMMdd, only a spreadsheet's serial is sure to be a mistake.
        has_pattern = formats - _ISO_FORMATS - _END_OF_1970.keys()
        if ends and not has_pattern:
            self._too_small = min(ends)
        else:
            self._too_small = _LAST_SERIAL if ends or self._takes_years else 0

    def __call__(self, value: Any) -> Any:
        try:
            number = float(value)
        except (TypeError, ValueError, OverflowError):
            number = 0
        is_year = self._takes_years and len(str(value)) == 4 and str(value).isdigit()
        if 0 < number < self._too_small and not is_year:
            raise ValueError(
                f"{value} would be indexed as a wrong date, such as in 1970; write it like 2024-03-04 "
                "(in a spreadsheet, format the column as dates)"
            )
        if not isinstance(value, str):
            return value
        return _parse(value, notation.date_readings if self._takes_iso else lambda _: {}, self._order)


def takes_iso_only(field: Mapping[str, Any]) -> bool:
    """Whether dates in other spellings need converting. A field with its own pattern parses them."""
    formats = set(field.get("format", _DEFAULT_FORMAT).split("||")) - _END_OF_1970.keys()
    return bool(formats) and formats <= _ISO_FORMATS


def to_boolean(value: Any, *, cells: bool) -> Any:
    if value in ("true", "false") and not cells:
        return value
    truth = notation.boolean(str(value))
    return truth if truth is not None else None if notation.is_missing(str(value)) else value


def quoted_if_rewritten(value: Any) -> Any:
    """A decimal as text, if a pipeline would respell it: 1.10 as 1.1, or 1700000000.123 with an exponent."""
    at_risk = isinstance(value, _FRACTIONAL) and math.isfinite(value)
    return str(value) if at_risk and rewritten(str(value), restored=False) != str(value) else value


def widened(convert: Convert) -> Convert:
    """Where the engine chooses the type from the first value, 3 is sent as 3.0."""
    return lambda value: float(number) if type(number := convert(value)) is int else number


def _parse(text: str, parser: Callable[[str], Readings], style: str | None) -> Any:
    readings = parser(text) if len(text) <= notation.LONGEST else {}
    if not readings:
        return None if notation.is_missing(text) else text
    if style is None:
        return next(iter(readings.values()))
    if style not in readings:
        raise ValueError(f"{text!r} is not written in the style of the other rows ({style!r})")
    return readings[style]


class RowConverter:
    """Applies each field's converter at any depth. The row that it is given stays unchanged."""

    def __init__(self, converters: Mapping[str, Convert]) -> None:
        self._converters = converters
        self._names = {name.rsplit(".", cut)[0] for name in converters for cut in range(name.count(".") + 1)}
        self._short_text = functools.lru_cache(_CACHED)(self._value)

    def __call__(self, row: Mapping[str, Any]) -> dict[str, Any]:
        result = dict(row)
        for name in self._names:
            value = result.get(name)
            if type(value) is str and len(value) <= notation.LONGEST:
                result[name] = self._short_text(name, value)
            elif value is not None:
                result[name] = self._value(name, value)
        return result

    def _value(self, name: str, value: Any) -> Any:
        if not isinstance(value, str):
            if value is None or name not in self._names:
                return value
            if isinstance(value, list | tuple):
                return [self._value(name, item) for item in value]
            if isinstance(value, Mapping):
                return {key: self._value(f"{name}.{key}", item) for key, item in value.items()}
        try:
            return self._converters[name](value) if name in self._converters else value
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
