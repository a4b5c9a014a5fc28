"""Choosing a type for each new field, and a converter for each field whose values need one."""

import functools
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from serendex_indexer.fields import PREFIX, PROPERTIES
from serendex_indexer.load import conversion
from serendex_indexer.load.conversion import DATES, FLOATS, INTEGERS, STRINGS, Convert
from serendex_indexer.load.notation import DATE_ORDERS
from serendex_indexer.load.survey import Column, Style
from serendex_indexer.load.target import Destination, Field
from serendex_models.errors import InputError
from serendex_models.numerals import DECIMAL_MARKS

CONVERTED = (*INTEGERS, *FLOATS, *DATES, "boolean")

_TEXT = {"type": "text", "fields": {"keyword": {"type": "keyword", "ignore_above": 256}}}  # The engines' own.
_CODE_NAME = re.compile(
    r"(\b|_)(zip|(zip|post|postal|bar)[ _-]?code|sku|ean|upc|gtin|isbn|phone|telephone|version)"
    r"([ _-]?(number|no))?$",
    re.I,
)
# Such a field gets fractions later, even if this file has none.
_AMOUNT_NAME = re.compile(r"(\b|_)(price|cost|amount)([ _]\(?(usd|eur|gbp|[$€£])\)?)?$", re.I)
_DATE_NAME = re.compile(r"(\b|_)(date|day|added|created|updated|modified|published)(\b|_)", re.I)
_SERIAL = re.compile(r"[345]\d{4}")  # A spreadsheet's number for a day from 1982 to 2064.
_ID_NAME = re.compile(r"(\b|_)(?i:id)$|[a-z]Id$")
_IDS_NAME = re.compile(r"(\b|_)(?i:ids?)$|[a-z]I[dD]s?$")
# From this share on, the other values in a column of amounts or dates are mistakes. Chosen by judgement.
_NEARLY_ALL = 0.9
_NUMERIC_KINDS = ("long", "double", "code")


@dataclass(frozen=True, kw_only=True)
class Hints:
    """The parameters of `load` that settle how values are read."""

    types: Mapping[str, str]
    decimal: str | None
    date_order: str | None
    cells: bool
    usual_decimal: str | None = None
    """The decimal mark that goes with the file's delimiter."""

    def __post_init__(self) -> None:
        if self.decimal not in (None, *DECIMAL_MARKS):
            raise InputError(f"`decimal` must be '.' or ',', not {self.decimal!r}")
        if self.date_order not in (None, *DATE_ORDERS):
            raise InputError(f"`date_order` must be dmy, mdy or ymd, not {self.date_order!r}")


@dataclass
class Schema:
    """The fields to add to the mapping, how to convert values, and what the user should know of both."""

    new_fields: dict[str, Field] = field(default_factory=dict)
    converters: dict[str, Convert] = field(default_factory=dict)
    numbers: list[str] = field(default_factory=list)
    dates: list[str] = field(default_factory=list)
    quoted: list[str] = field(default_factory=list)
    """The fields that index a decimal's digits, which the index's pipeline could respell."""
    notes: list[str] = field(default_factory=list)


def choose_schema(columns: Mapping[str, Column], target: Destination, hints: Hints) -> Schema:
    """Raises InputError where a value has two readings and nothing tells which is meant."""
    schema = Schema()
    if f"{PREFIX}.model" in columns and f"{PREFIX}.score" in columns and target.field(PREFIX) is None:
        # Rows that were scored already get the mapping that `install` would give them.
        schema.new_fields[PREFIX] = {"type": "object", "properties": PROPERTIES}
        columns = {name: column for name, column in columns.items() if name.split(".")[0] != PREFIX}
    for name, column in columns.items():
        if target.field(name) is None and name not in hints.types:
            kind = _type_of(name, column, hints, schema.notes)
            schema.new_fields |= {name: _field(kind)} if kind else {}
    for name, kind in hints.types.items():
        if not (mapped := target.field(name)):
            schema.new_fields[name] = _field(kind)
        elif (found := mapped.get("type")) != kind:
            raise InputError(f"{name} is already mapped as {found}; another type needs a new index")
    fields = {name: schema.new_fields.get(name) or target.field(name) or {} for name in columns}
    _add_converters(schema, {name: (column, fields[name]) for name, column in columns.items()}, hints)
    if target.has_pipeline:
        by_digits = [name for name in columns if fields[name].get("type") in (*STRINGS, *DATES)]
        schema.quoted = [name for name in by_digits if columns[name].kinds["double"]]
    return schema


def _field(kind: str) -> Field:
    return _TEXT if kind == "text" else {"type": kind}


def _type_of(name: str, column: Column, hints: Hints, notes: list[str]) -> str | None:
    """The narrowest type that holds a field's values, or None to leave the choice to the engine."""
    kinds, total = column.kinds, column.kinds.total()
    if not total or kinds["object"] or kinds["other"]:
        return None
    if column.is_prose:
        return "text"
    if column.rounded and (_CODE_NAME.search(name) or _IDS_NAME.search(name)):
        notes.append(f"{name} holds {column.rounded}, so a spreadsheet has rounded it; export it as text")
        return "text"
    is_amount = bool(_AMOUNT_NAME.search(name))
    number = "double" if kinds["double"] or is_amount else "long"
    numbers = 0 if _holds_codes(name, column, hints) else sum(kinds[kind] for kind in _NUMERIC_KINDS)
    counts = {number: numbers, "date": kinds["date"], "boolean": kinds["boolean"]}
    best = max(counts, key=counts.__getitem__)
    share = counts[best] / total
    # Whole numbers beside words are often codes (17, 18, A-19), so they get no such tolerance.
    rest_are_mistakes = best != "long" and (share > 1 / 2 if is_amount else share >= _NEARLY_ALL)
    typed_by_source = not hints.cells and counts[best] and column.typed > total / 2
    if share == 1 or rest_are_mistakes or typed_by_source:
        if _DATE_NAME.search(name) and _SERIAL.fullmatch(str(example := column.examples.get(best))):
            notes.append(f"{name} holds numbers such as {example}; if they are dates, format them as dates")
        return best
    if column.doubts.are_labels() and not (numbers or kinds["text"] or kinds["code"]):
        notes.append(_text_note(name, column.doubts.signed, number))
    elif share > 1 / 2:
        fitting = _NUMERIC_KINDS if best == number else (best,)
        odd = next(value for kind, value in column.examples.items() if kind not in fitting)
        notes.append(_text_note(name, odd, best))
    return "text"


def _text_note(name: str, value: object, kind: str) -> str:
    return f"{name} is text because of values such as {value!r}; `types` makes it {kind} in a new index"


def _holds_codes(name: str, column: Column, hints: Hints) -> bool:
    """Whether a field's digits must stay text."""
    # An id that JSON puts in quotes is meant as text.
    named_as_code = _CODE_NAME.search(name) or (not hints.cells and _ID_NAME.search(name))
    is_formatted_id = _ID_NAME.search(name) and column.doubts.shapes["short groups"]  # such as 1,234
    named_as_list = _IDS_NAME.search(name) and column.doubts.example and not is_formatted_id
    written_as_code = (column.kinds["code"] or column.doubts.are_labels()) and not _AMOUNT_NAME.search(name)
    return bool(
        written_as_code or named_as_list or (column.has_text and named_as_code) or len(column.currencies) > 1
    )


def _add_converters(schema: Schema, fields: Mapping[str, tuple[Column, Field]], hints: Hints) -> None:
    def styles(types: Collection[str], attribute: str) -> list[Style]:
        return [
            getattr(column, attribute) for column, mapped in fields.values() if mapped.get("type") in types
        ]

    marks, orders = styles((*INTEGERS, *FLOATS), "decimal"), styles(DATES, "date_order")
    for name, (column, mapped) in fields.items():
        kind = mapped.get("type", "")
        if kind in (*INTEGERS, *FLOATS):
            schema.numbers.append(name)
            _refuse_lists(name, column, fields, hints, is_new=name in schema.new_fields)
            if column.has_text or (kind in INTEGERS and column.kinds["double"]):
                schema.converters[name] = _number_converter(schema, name, column, kind, marks, hints)
        elif kind in DATES:
            schema.dates.append(name)
            order = hints.date_order
            if conversion.takes_iso_only(mapped):
                order = order or _settle(name, column.date_order, orders, "`date_order` to dmy, mdy or ymd")
                _refuse_unsure_century(name, column, order)
            schema.converters[name] = conversion.DateConverter(mapped, order)
        elif kind == "boolean" and (column.has_text or column.kinds["long"]):
            schema.converters[name] = functools.partial(conversion.to_boolean, cells=hints.cells)


def _refuse_lists(
    name: str, column: Column, fields: Mapping[str, tuple[Column, Field]], hints: Hints, *, is_new: bool
) -> None:
    doubts, kind = column.doubts, fields[name][1].get("type")
    if name in hints.types or _AMOUNT_NAME.search(name) or not doubts.example:
        return
    is_pair = re.fullmatch(r"\d+,\d+", doubts.example)
    if (not is_new and kind in FLOATS) or (is_pair and (hints.decimal or (doubts.has_pairs and not is_new))):
        return  # The mapping or the user has said what a comma is.
    shown = {
        next(iter(other.decimal.possible))
        for field_name, (other, mapped) in fields.items()
        if mapped.get("type") in (*INTEGERS, *FLOATS) and len(other.decimal.possible) == 1
        if other.doubts.shows_numbers or _AMOUNT_NAME.search(field_name)
    }
    if doubts.may_be_lists(shown.pop() if len(shown) == 1 else hints.usual_decimal):
        number = "double" if doubts.has_pairs else kind
        raise InputError(
            f"{doubts.example!r} in {name} may be one number or several; set `types` {name}={number} "
            f"if it is one, or {name}=text {'' if is_new else 'in a new index '}if not"
        )


def _refuse_unsure_century(name: str, column: Column, order: str | None) -> None:
    for each in [order] if order else sorted(column.date_order.possible):
        if text := column.unsure_century.get(each):
            raise InputError(
                f"{text!r} in {name} may be in the 1900s or the 2000s; write years with four digits "
                "(in a spreadsheet, format the column as 2024-03-04), or use `types` to make a new field text"
            )


def _number_converter(
    schema: Schema, name: str, column: Column, kind: str, marks: list[Style], hints: Hints
) -> Convert:
    style, mark = column.decimal, hints.decimal
    if not mark and not hints.cells and "." in style.possible and "." in (style.ambiguous or ""):
        mark = "."  # Outside a table, "1.234" is in JSON's notation unless its field shows otherwise.
    mark = mark or _settle(name, style, marks, "`decimal` to '.' or ','")
    if name in schema.new_fields and name not in hints.types and mark in column.fractional_with:
        kind = "double"
        schema.new_fields[name] = {"type": kind}
    if len(column.currencies) == 1:
        schema.notes.append(f"{name} is stored without its {next(iter(column.currencies))}")
    if style.possible == {","} and "," in column.fractional_with and not hints.decimal:
        schema.notes.append(f"{name} is read with decimal commas")
    return conversion.NumberConverter(
        whole=kind in INTEGERS, mark=mark, cells=hints.cells, one_currency=len(column.currencies) <= 1
    )


def _settle(name: str, style: Style, all_styles: list[Style], cure: str) -> str | None:
    """The style that a field's own values show or, failing that, those of all fields. None if any will do."""
    if style.ambiguous is None:
        return None
    for possible in (style.possible, style.possible.intersection(*(other.possible for other in all_styles))):
        if len(possible) == 1:
            return next(iter(possible))
    raise InputError(
        f"{style.ambiguous!r} in {name} has two readings, and the other rows do not tell which is meant; "
        f"set {cure}, or use `types` to make a new field text"
    )
