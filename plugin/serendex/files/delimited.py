"""CSV and TSV, whatever the delimiter. A cell stays the text that was typed, less the spaces around it."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from more_itertools import constrained_batches, first

from serendex.files.input_file import MAX_LINE, Entries, InputFile
from serendex.files.table import HEAD_ROWS, Record, extent, find_header, names, table_rows
from serendex_indexer.rows import Unreadable
from serendex_models.errors import InputError

_HEAD_CHARACTERS = 2_000_000  # Bounds the memory that choosing a delimiter takes where cells are long.
_QUOTE_CURE = 'close it and double any " inside the cell, or pass --no-quotes if quotes are ordinary text'
_BACKSLASH = re.compile(r'\\(["\\])?')  # Before anything else it is no escape, and stays.
_Read = tuple[list[str] | csv.Error, list[str]]  # A record's cells, or why it has none, and its lines.


def read_delimited(file: InputFile) -> Entries:
    csv.field_size_limit(MAX_LINE)
    head = first(constrained_batches(file.lines(), _HEAD_CHARACTERS, HEAD_ROWS, strict=False), ())
    delimiter, quotes = file.settings.delimiter, file.settings.quotes
    delimiters = ["", *",;\t|"] if delimiter is None else [delimiter]  # "" stands for one column.
    dialects = [(each, quotes is not False) for each in delimiters]
    if quotes is None and "\t" in delimiters:  # Many programs write TSV without quoting.
        dialects.append(("\t", False))
    dialect = max(dialects, key=lambda dialect: _fit(file, head, *dialect))
    file.delimiter = dialect[0]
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
    reader, number, width = _Reader(lines, delimiter, quotes), 1, 0
    while found := reader.read(width):
        cells, raw = found
        number, start = number + len(raw), number
        if isinstance(cells, csv.Error):
            reason = f"a quote is out of place ({cells}); {_QUOTE_CURE}"
            if len(raw) > 1:  # It took the following lines with it.
                raise file.error(start, reason)
            yield Unreadable(f"line {start}: {reason}", raw[0])
            continue
        if len(raw) > 1 and file.settings.quotes is None and _are_rows(raw, delimiter, len(cells)):
            cure = "pass --no-quotes if they are rows, or --quotes if they are one"
            raise file.error(start, f"a quote joins {len(raw):,} lines that each look like a row; {cure}")
        if extent(cells):
            width = len(cells)
            yield start, cells


class _Reader:
    """Reads records. MySQL and PHP write a quote in a cell as \\", so one that fails is tried that way too.

    It is not tried first, because "C:\\" is a whole cell in standard CSV.
    """

    def __init__(self, lines: Iterable[str], delimiter: str, quotes: bool) -> None:
        self._lines, self._quotes, self._has_escapes = iter(lines), quotes, False
        self._again: deque[str] = deque()
        self._raw: list[str] = []
        self._dialect: dict[str, Any] = {
            "delimiter": delimiter or "\uffff",  # a code point that is no character
            "quoting": csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE,
            "skipinitialspace": True,
            "strict": True,
        }
        self._standard = csv.reader(iter(self._next_line, ""), **self._dialect)

    def read(self, width: int) -> _Read | None:
        """The next record, given the number of cells in the last. None at the end of the file."""
        found = self._record(self._standard)
        if not (found and self._quotes and '\\"' in "".join(found[1])):
            return found
        self._again.extendleft(reversed(found[1]))
        lines = (
            _BACKSLASH.sub(lambda m: m[0] if m[1] else r"\\", line) for line in iter(self._next_line, "")
        )
        escaped = self._record(csv.reader(lines, escapechar="\\", **self._dialect)) or found
        self._again.extendleft(reversed(escaped[1]))

        def fit(read: _Read) -> tuple[bool, bool]:
            cells, raw = read
            is_whole = isinstance(cells, list) and len(cells) == width
            return is_whole, is_whole or (isinstance(cells, list) and len(raw) == 1)

        # Where both fit but end on different lines, the earlier records decide.
        escapes_first = self._has_escapes and len(found[1]) != len(escaped[1])
        best = max([escaped, found] if escapes_first else [found, escaped], key=fit)
        self._has_escapes |= fit(escaped) > fit(found)
        for _ in best[1]:
            self._again.popleft()
        self._standard = csv.reader(iter(self._next_line, ""), **self._dialect)  # It may have met the end.
        return best

    def _record(self, reader: Iterator[list[str]]) -> _Read | None:
        self._raw = []
        try:
            return [cell.strip(" ") for cell in next(reader)], self._raw
        except StopIteration:
            return None
        except csv.Error as error:
            return error, self._raw

    def _next_line(self) -> str:
        if line := self._again.popleft() if self._again else next(self._lines, ""):
            self._raw.append(line)
        return line


def _are_rows(lines: Sequence[str], delimiter: str, width: int) -> bool:
    """Whether the lines of one record would also be whole rows, were its quotes ordinary characters."""
    if width == 1:
        return bool(re.search(r'\d"\s*$', lines[-1]))  # an inch mark
    between_cells = re.compile(f"{re.escape(delimiter)}(?! )")  # In prose, a space follows a comma.
    whole = [len(between_cells.findall(line)) == width - 1 for line in lines if line.strip()]
    return whole[0] and whole[-1] and 2 * sum(whole) > len(whole)
