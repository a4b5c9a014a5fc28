"""CSV and TSV, whatever the delimiter. A cell stays the text that was typed, less the spaces around it."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from more_itertools import constrained_batches, first, side_effect

from serendex.files.input_file import MAX_LINE, Entries, InputFile
from serendex.files.table import HEAD_ROWS, Record, extent, find_header, names, table_rows
from serendex_indexer.rows import Unreadable
from serendex_models.errors import InputError

_HEAD_CHARACTERS = 2_000_000  # Bounds the memory that choosing a delimiter takes where cells are long.
_QUOTE_CURE = 'close it and double any " inside the cell, or pass --no-quotes if quotes are ordinary text'


def read_delimited(file: InputFile) -> Entries:
    csv.field_size_limit(MAX_LINE)
    head = first(constrained_batches(file.lines(), _HEAD_CHARACTERS, HEAD_ROWS, strict=False), ())
    delimiter, quotes = file.settings.delimiter, file.settings.quotes
    delimiters = ["", *",;\t|"] if delimiter is None else [delimiter]  # "" stands for one column.
    dialects = [(each, quotes is not False) for each in delimiters]
    if quotes is None and "\t" in delimiters:  # Many programs write TSV without quoting.
        dialects.append(("\t", False))
    dialect = max(dialects, key=lambda dialect: _fit(file, head, *dialect))
    return table_rows(file, _records(file, file.lines(), *dialect), len(head), is_sheet=False)


def _fit(file: InputFile, head: Sequence[str], delimiter: str, quotes: bool) -> tuple[float, ...]:
    """How well a dialect reads the top of the file. Greater is better."""
    records: list[Record] = []
    with suppress(InputError):  # The head may end inside a quoted cell.
        records.extend(_records(file, head, delimiter, quotes))
    lines = [line for line in records if not isinstance(line, Unreadable)]
    if not lines:
        return ()
    start, heading = find_header(file, lines)
    width = extent(heading)
    agreeing = sum(extent(cells) <= width <= len(cells) for number, cells in lines if number >= start)
    # A delimiter that splits only a few odd rows has not found the table.
    splits = width > 1 and 2 * agreeing >= len(lines)
    splits_first = width > 1 and start == lines[0][0]
    return not file.missing(names(heading)), splits, -start * splits, splits_first, agreeing / len(records)


def _records(file: InputFile, lines: Iterable[str], delimiter: str, quotes: bool) -> Iterator[Record]:
    """The rows that are not blank."""
    raw: list[str] = []
    reader = csv.reader(
        side_effect(raw.append, lines),
        delimiter=delimiter or "\uffff",  # a code point that is no character
        quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    while True:
        number = reader.line_num + 1
        raw.clear()
        try:
            cells = [cell.strip(" ") for cell in next(reader)]
        except StopIteration:
            return
        except csv.Error as error:
            reason = f"a quote is out of place ({error}); {_QUOTE_CURE}"
            if len(raw) > 1:  # It took the following lines with it.
                raise file.error(number, reason) from None
            yield Unreadable(f"line {number}: {reason}", raw[0])
            continue
        if len(raw) > 1 and file.settings.quotes is None and _are_rows(raw, delimiter, len(cells)):
            cure = "pass --no-quotes if they are rows, or --quotes if they are one"
            raise file.error(number, f"a quote joins {len(raw):,} lines that each look like a row; {cure}")
        if extent(cells):
            yield number, cells


def _are_rows(lines: Sequence[str], delimiter: str, width: int) -> bool:
    """Whether the lines of one record would also be whole rows, were its quotes ordinary characters."""
    if width == 1:
        return bool(re.search(r'\d"\s*$', lines[-1]))  # an inch mark
    between_cells = re.compile(f"{re.escape(delimiter)}(?! )")  # In prose, a space follows a comma.
    whole = [len(between_cells.findall(line)) == width - 1 for line in lines if line.strip()]
    return whole[0] and whole[-1] and 2 * sum(whole) > len(whole)
