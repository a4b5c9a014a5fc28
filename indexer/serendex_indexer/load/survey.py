"""The first pass over the rows: what kinds of value each field holds."""

import datetime
import decimal
import numbers
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from serendex_indexer.load import notation
from serendex_indexer.load.conversion import STRINGS
from serendex_indexer.load.doubts import Doubts
from serendex_indexer.load.notation import Readings
from serendex_models.numerals import DECIMAL_MARKS

_LONG = range(-(2**63), 2**63)
_VECTOR = 128  # Elasticsearch maps a list of this many numbers as a vector, so such lists are left to it.
_DEEPEST = 20  # The engines' default limit on nested objects.
_MOST_FIELDS = 10_000  # Ten times the engines' default limit. It bounds memory where keys are data.
_PENDING_VALUES = 50_000  # Values are classified in groups, where each distinct one is parsed once.
_ENOUGH_TEXT = 100  # A field with this many words, and fewer other values, is not parsed any further.
_KEPT = notation.LONGEST + 1  # Characters of each value: enough to tell that it is too long to parse.
_ONES = bytes.maketrans(b"23456789", b"11111111")
_NUMERIC = re.compile(rb"[-$]?[01,]+\.?[01]*").fullmatch
_NUMBERS = (int, float)


@dataclass
class Style:
    """The styles (decimal marks or date orders) in which all of a field's text is valid."""

    possible: set[str]
    ambiguous: str | None = None
    """A value whose reading depends on the style."""

    def add(self, text: str, readings: Readings) -> None:
        self.possible.intersection_update(readings)
        if self.ambiguous is None and len(set(readings.values())) > 1:
            self.ambiguous = text


@dataclass
class Column:
    """The values of one field, counted by kind: long, double, boolean, date, code, text, object or other."""

    kinds: Counter[str] = field(default_factory=Counter)
    examples: dict[str, Any] = field(default_factory=dict)
    typed: int = 0
    """How many values came as numbers or booleans, and not as text."""
    has_text: bool = False
    is_prose: bool = False
    """Its text is not parsed any further: it is mapped as text, or so much of it was words."""
    currencies: set[str] = field(default_factory=set)
    fractional_with: set[str] = field(default_factory=set)
    """The decimal marks with which some text has a fraction."""
    decimal: Style = field(default_factory=lambda: Style(set(DECIMAL_MARKS)))
    date_order: Style = field(default_factory=lambda: Style(set(notation.DATE_ORDERS)))
    doubts: Doubts = field(default_factory=Doubts)
    rounded: str | None = None
    """A value that may be a code that a spreadsheet rounded."""
    unsure_century: dict[str, str] = field(default_factory=dict)
    """For each date order, a value whose century is in doubt."""

    def add(self, values: list[Any]) -> None:
        texts = [value for value in values if isinstance(value, str)]
        if len(texts) < len(values):
            others = [value for value in values if not isinstance(value, str)]
            kinds = list(map(_kind, others))
            self.kinds.update(kinds)
            self.examples = dict(zip(kinds, others, strict=True)) | self.examples
            self.typed += len(others)
            self.doubts.shapes.update(digits=kinds.count("long"), number=kinds.count("double"))
        self.has_text |= bool(texts)
        # Numbers that differ only in their digits from 1 to 9 read alike, so one is parsed for all.
        shapes = [text.encode(errors="replace").translate(_ONES) for text in texts]
        samples = dict(zip(shapes, texts, strict=True))
        alike = {shape: text for shape, text in samples.items() if text.isascii() and _NUMERIC(shape)}
        for text, count in Counter(map(alike.get, shapes, texts)).items():
            if found := self._classify(text, count):
                self.kinds[found] += count
                self.examples.setdefault(found, text[: notation.LONGEST])

    def _classify(self, text: str, count: int) -> str | None:
        if len(text) > notation.LONGEST:
            return "text"
        if readings := notation.number_readings(text):
            self.decimal.add(text, readings)
            self.doubts.add(text, count)
            if notation.is_rounded(text):
                self.rounded = text
            self.fractional_with.update([mark for mark in readings if isinstance(readings[mark], float)])
            if sign := notation.currency(text):
                self.currencies.add(sign)
            if notation.is_code(text):
                return "code"
            # 1,234 counts as whole, until the decimal mark is known.
            return "long" if any(isinstance(number, int) for number in readings.values()) else "double"
        if readings := notation.date_readings(text):
            self.date_order.add(text, readings)
            if not text.startswith(readings.get("ymd", "-")[:4]):  # ISO dates are passed over quickly.
                self.unsure_century |= {
                    order: text for order, iso in readings.items() if notation.has_unsure_century(text, iso)
                }
            return "date"
        if text.strip().lower() in ("true", "false"):
            return "boolean"
        return None if notation.is_missing(text) or notation.is_fault(text) else "text"


def survey(rows: Iterable[Any], mapped_type: Callable[[str], str | None]) -> dict[str, Column]:
    """A column for each dotted field name.

    `mapped_type` gives a field's type in the index: None if it has none, and "" to leave the field out.
    """
    columns: dict[str, Column | None] = {}
    pending: defaultdict[str, list[Any]] = defaultdict(list)
    settled: set[str] = set()  # Fields whose text cannot change anything any more.

    def column(name: str) -> Column | None:
        if name not in columns and len(columns) < _MOST_FIELDS:
            kind = mapped_type(name)
            columns[name] = None if kind == "" else Column(is_prose=kind in STRINGS)
        return columns.get(name)

    def collect(name: str, value: Any, depth: int) -> None:
        if depth > _DEEPEST or value is None:
            return
        if isinstance(value, str):
            if name not in settled:
                pending[name].append(value[:_KEPT])
        elif isinstance(value, _NUMBERS):
            if value == value:  # pandas writes NaN for an empty cell of any type.
                pending[name].append(value)
        elif isinstance(value, Mapping):
            pending[name].append({})
            for key, item in value.items():
                collect(f"{name}.{key}", item, depth + 1)
        elif not isinstance(value, list | tuple):
            pending[name].append(value)
        elif len(value) >= _VECTOR and isinstance(value[0], _NUMBERS):
            pending[name].append(())
        else:
            for item in value:
                collect(name, item, depth + 1)

    def classify() -> None:
        for name, values in pending.items():
            if found := column(str(name)):
                found.add(values)
                if found.kinds["text"] >= max(_ENOUGH_TEXT, found.kinds.total() / 2):
                    found.is_prose |= mapped_type(str(name)) is None
            if found.is_prose if found else name in columns:
                settled.add(name)
        pending.clear()

    count, limit = 0, _ENOUGH_TEXT
    for row in rows:
        for name, value in row.items():
            if type(value) is not str:
                collect(name, value, 0)
            elif name not in settled:
                pending[name].append(value[:_KEPT])
        count += len(row)
        if count >= limit:
            classify()
            count, limit = 0, min(2 * limit, _PENDING_VALUES)
    classify()
    return {name: found for name, found in columns.items() if found}


def _kind(value: Any) -> str:
    match value:
        case bool():
            return "boolean"
        case int():
            return "long" if value in _LONG else "code"
        case float() | decimal.Decimal():
            return "double"
        case numbers.Real():  # numpy's
            return "long" if isinstance(value, numbers.Integral) else "double"
        case datetime.date():
            return "date"
    return "object" if isinstance(value, dict) else "other"
