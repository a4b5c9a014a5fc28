"""CSV and TSV, whatever the separator. A cell stays the text that was typed, less the spaces around it."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from serendex.files.common import MAX_ROW, BrokenRow, Reading, Row
from serendex.files.table import HEAD, Line, extent, find_header, names, table_rows
from serendex_models.errors import InputError

_UNCLOSED = "unexpected end of data"
_DIALECTS: list[dict[str, Any]] = [
    *({"delimiter": separator} for separator in ",;\t|"),
    {"delimiter": "\t", "quoting": csv.QUOTE_NONE},
]


def read_delimited(reading: Reading) -> Iterator[Row]:
    csv.field_size_limit(MAX_ROW)
    with reading.open_text() as text:
        lines = reading.lines(text)
        head = list(islice(lines, HEAD))
        if head and "\0" in head[0]:
            raise InputError(
                f"{reading.path} is not text; save it as CSV in UTF-8, or give it its true ending"
            )
        _, header, dialect = max(
            (_trial(reading, head, dialect) for dialect in _DIALECTS), key=lambda t: t[0]
        )
        if header:
            yield from table_rows(
                reading, header, _records(reading, chain(head, lines), dialect), ragged=False
            )


def _trial(
    reading: Reading, head: Sequence[str], dialect: dict[str, Any]
) -> tuple[tuple[float, ...], Line | None, dict[str, Any]]:
    """How well a dialect reads the top of the file (greater is better), and the header that it finds."""
    broken: list[BrokenRow] = []
    records = list(_records(replace(reading, on_broken=broken.append), head, dialect))
    header = find_header(reading, records)
    if header is None:
        return (-1,), None, dialect
    start, heading = header
    width = extent(heading)
    below = [cells for number, cells in records if number >= start and extent(cells)]
    # The head may end inside a quoted cell, which is no fault of the dialect.
    faults = sum(_UNCLOSED not in row.reason for row in broken)
    agreeing = sum(extent(cells) <= width <= len(cells) for cells in below)
    # A separator that splits only a few odd rows has not found the table.
    splits = width > 1 and 2 * agreeing >= sum(bool(extent(cells)) for _, cells in records)
    merit = (
        not reading.lacking(names(heading)),
        splits,
        -start * splits,
        agreeing / (len(below) + faults),
        width,
    )
    return merit, header, dialect


def _records(reading: Reading, lines: Iterable[str], dialect: dict[str, Any]) -> Iterator[Line]:
    pending: list[str] = []

    def remembered() -> Iterator[str]:
        for line in lines:
            pending.append(line)
            yield line

    reader = csv.reader(remembered(), strict=True, skipinitialspace=True, **dialect)
    while True:
        number = reader.line_num + 1
        pending.clear()
        try:
            yield number, [cell.strip(" ") for cell in next(reader)]
        except StopIteration:
            return
        except csv.Error as error:
            reason = f"a quote is out of place ({error}); close it, and double any quote inside a quoted cell"
            reading.broken(number, reason, "".join(pending))
