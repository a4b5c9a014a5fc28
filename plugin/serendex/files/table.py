"""Rows from a grid of cells, such as a CSV file or a sheet: finds the header under any title."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from serendex.files.common import Reading, Row
from serendex_models.errors import InputError
from serendex_models.progress import log

HEAD = 200
"""The header is looked for among this many rows."""

# A row's line number and its cells.
Line = tuple[int, Sequence[Any]]


def extent(cells: Sequence[Any]) -> int:
    """The number of cells up to the last that holds something."""
    count = len(cells)
    while count and not _text(cells[count - 1]):
        count -= 1
    return count


def names(cells: Sequence[Any]) -> list[str]:
    return [_text(cell) for cell in cells[: extent(cells)]]


def find_header(reading: Reading, head: Sequence[Line]) -> Line | None:
    """The first row that names the wanted columns or, failing that, the first that is not a title."""
    filled = [line for line in head if extent(line[1])]
    if not filled:
        return None
    widths = Counter(extent(cells) for _, cells in filled)
    width = max(widths, key=lambda size: (widths[size], size))
    numbers = {number for number, _ in filled}

    def is_title(line: Line) -> bool:
        number, cells = line
        set_apart = number + 1 not in numbers
        return extent(cells) < width and (set_apart or sum(map(bool, names(cells))) <= max(1, width // 2))

    fitting = [line for line in filled if not reading.lacking(names(line[1]))] or filled
    return next((line for line in fitting if not is_title(line)), fitting[0])


def table_rows(reading: Reading, header: Line, lines: Iterable[Line], *, ragged: bool) -> Iterator[Row]:
    """The rows below `header`. Only a `ragged` grid may leave out a row's last cells."""
    start, heading = header
    keys = _keys(reading, start, names(heading))
    width = len(keys)
    for number, cells in lines:
        if not extent(cells) or cells == heading:  # files joined end to end repeat their header
            continue
        if number < start:
            log.info("%s, line %d: taken as a title above the header", reading.path, number)
        elif (len(cells) > width and extent(cells) > width) or (len(cells) < width and not ragged):
            cure = (
                "name every column"
                if ragged
                else "put quotes around a cell that holds a separator or line break"
            )
            reason = f"{len(cells)} cells where the header has {width}; {cure}, or mend the row"
            reading.broken(number, reason, " | ".join(map(_text, cells)))
        else:
            padded = cells if len(cells) >= width else [*cells, *[None] * width]
            row = {key: None if cell == "" else cell for key, cell in zip(keys, padded, strict=False)}
            yield row if all(heading[:width]) else _without_margins(row, keys, heading)


def _keys(reading: Reading, line: int, header: list[str]) -> list[str]:
    reading.require([name for name in header if name])
    keys = reading.renamed([name or f"column_{place}" for place, name in enumerate(header, 1)])
    name, count = Counter(keys).most_common(1)[0]
    if count > 1:
        raise InputError(
            f"{reading.path}, line {line}: {count} columns are named {name!r}; give each its own name"
        )
    return keys


def _without_margins(row: Row, keys: Sequence[str], heading: Sequence[Any]) -> Row:
    """A column with no name is kept only where it holds something."""
    return {key: row[key] for key, name in zip(keys, heading, strict=False) if name or row[key] is not None}


def _text(cell: Any) -> str:
    return "" if cell is None else str(cell).strip()
