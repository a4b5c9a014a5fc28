"""Rows from a grid of cells, such as a CSV file or a sheet: finds the header, and skips titles and totals."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from statistics import multimode
from typing import Any

from more_itertools import duplicates_everseen, peekable

from serendex.files.input_file import Entries, InputFile, normalised
from serendex_indexer.rows import Unreadable

HEAD_ROWS = 200  # The header is looked for among this many rows.
Line = tuple[int, Sequence[Any]]  # A row's line number and its cells.
Record = Line | Unreadable

_NUMERIC = re.compile(r"\W*\d[\d\W]*")  # A number or a date, in any spelling.
_TOTAL = re.compile(r"((grand |sub-?)?totals?|sum|summe|gesamt|totale|totaal|итого|合計|合计)\s?:?", re.I)
_USUAL_NAMES = {"id", "sku", "name", "title", "text", "term", "description", "category", "price"}
_HEADER_DOUBT = (
    "this may be the header or a row; pass --header-line {} if it names the columns, "
    "--header-line 0 if no line does, or --delimiter none if the file has one column"
)


def extent(cells: Sequence[Any]) -> int:
    """The number of cells up to the last that holds something."""
    count = len(cells)
    while count and not str(cells[count - 1]).strip():
        count -= 1
    return count


def names(cells: Sequence[Any]) -> list[str]:
    return [str(cell).strip() for cell in cells[: extent(cells)]]


def find_header(file: InputFile, head: Sequence[Line]) -> Line:
    """The first row that names the required columns or, failing that, the first that is not a title."""
    if file.settings.header_line == 0:
        return 0, [f"column_{place}" for place in range(1, max(len(cells) for _, cells in head) + 1)]
    if file.settings.header_line:
        return next((line for line in head if line[0] >= file.settings.header_line), head[-1])
    width, numbers = max(multimode(extent(cells) for _, cells in head)), {number for number, _ in head}

    def is_title(number: int, cells: Sequence[Any]) -> bool:
        sparse = sum(map(bool, names(cells))) <= max(1, width // 2)
        return extent(cells) < width and (sparse or number + 1 not in numbers)

    fitting = [line for line in head if not file.missing(names(line[1]))] or head
    return next((line for line in fitting if not is_title(*line)), fitting[0])


def table_rows(file: InputFile, grid: Iterable[Record], head_rows: int, *, is_sheet: bool) -> Entries:
    """The rows below the header, which is in the first `head_rows`. A sheet's rows may end early."""
    lines = peekable(grid)
    head = [line for line in lines[:head_rows] if not isinstance(line, Unreadable)]
    start, heading = find_header(file, head) if head else (0, [])
    header, width = names(heading), extent(heading)
    if file.settings.header_line is None and not file.columns and _may_be_data(start, header, head, is_sheet):
        raise file.error(start, _HEADER_DOUBT.format(start))
    keys = _keys(file, header) if head else ()
    unnamed = [key for key, name in zip(keys, header, strict=True) if not name]
    repeated = {
        key: [at for at, other in enumerate(keys) if other == key] for key in duplicates_everseen(keys)
    }
    for key, places in repeated.items():
        file.warn(f"{len(places)} columns are named {key!r}, so their values make a list")
    cure = "name every column" if is_sheet else "quote cells that hold the delimiter, or set --delimiter"
    for line in lines:
        if isinstance(line, Unreadable):
            yield line
            continue
        number, cells = line
        if number <= start or cells == heading:  # Files joined end to end repeat their header.
            if number != start:
                file.warn(f"line {number} is skipped as a {'title' if number < start else 'repeated header'}")
        elif number == start + 1 and cells[0] == "" and all(_labels_of_numbers(number, cells, head)):
            file.warn(f"line {number} is skipped as a row of units")
        elif _is_total(cells) and (not lines or "" in cells[:width]) and not file.settings.keep_totals:
            file.warn(f"line {number} is skipped as a row of totals; --keep-totals keeps it")
        elif len(cells) != width and (extent(cells) > width or (len(cells) < width and not is_sheet)):
            reason = f"line {number}: the header has {width} cells and this row {len(cells)}; {cure}"
            yield Unreadable(reason, " | ".join(map(str, cells)))
        else:
            padded = cells if len(cells) >= width else [*cells, *[""] * width]
            row = {key: None if cell == "" else cell for key, cell in zip(keys, padded, strict=False)}
            for key, places in repeated.items():
                row[key] = [padded[at] for at in places if padded[at] != ""] or None
            yield {k: v for k, v in row.items() if v is not None or k not in unnamed} if unnamed else row


def _keys(file: InputFile, header: list[str]) -> Sequence[str]:
    file.require([name for name in header if name])
    given = [name or f"column_{place}" for place, name in enumerate(header, 1)]
    distinct = list(dict.fromkeys(given))
    spelt = dict(zip(distinct, file.renamed(distinct), strict=True))
    return [spelt[name] for name in given]


def _may_be_data(start: int, header: list[str], head: Sequence[Line], is_sheet: bool) -> bool:
    """Whether a header holds numbers or directly follows a shorter line, with nothing else in its favour."""
    if any(_labels_of_numbers(start, header, head)) or _USUAL_NAMES & set(map(normalised, header)):
        return False
    above = None if is_sheet else dict(head).get(start - 1)
    return bool(above and above[-1] and len(above) < len(header)) or any(map(_NUMERIC.fullmatch, header))


def _labels_of_numbers(line: int, cells: Sequence[Any], head: Sequence[Line]) -> Iterator[bool]:
    """For each filled cell of a line, whether it is a word above a column of numbers."""
    for name, *below in zip_longest(names(cells), *(names(row) for at, row in head if at > line)):
        if name:
            numeric = [bool(_NUMERIC.fullmatch(cell)) for cell in (name, *below) if cell]
            yield not numeric[0] and set(numeric[1:]) == {True}


def _is_total(cells: Sequence[Any]) -> bool:
    if not _TOTAL.fullmatch(str(next(filter(None, cells), ""))):
        return False
    amounts = [name for name in names(cells) if name][1:]
    return bool(amounts) and all(map(_NUMERIC.fullmatch, amounts))
