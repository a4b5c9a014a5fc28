"""Results on standard output: JSON for programs, tables for people."""

import io
import json
import shutil
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import click

from serendex_models.errors import saving

_GAP = "  "


def print_json(value: Any) -> None:
    # Always UTF-8, whatever the locale. A lone surrogate comes out as its JSON escape.
    text = json.dumps(value, indent=2, ensure_ascii=False)
    _print([text.encode(errors="backslashreplace") + b"\n"])


def print_json_lines(rows: Iterable[Any]) -> None:
    from serendex_indexer.rows import json_line

    _print(map(json_line, rows))


def _print(lines: Iterable[bytes]) -> None:
    for line in lines:  # An error in making a line is not one of writing it.
        try:
            sys.stdout.buffer.write(line)
        except OSError as error:
            _give_up_output(error)
    try:
        sys.stdout.buffer.flush()
    except OSError as error:
        _give_up_output(error)


def _give_up_output(error: OSError) -> None:
    sys.stdout = io.StringIO()  # Otherwise Python tries the buffer again on exit, and reports that too.
    with saving("standard output"):
        raise error


def save_report(out: Path, page: str) -> None:
    with saving(out):
        out.write_text(page, encoding="utf-8")


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Aligned columns. On a terminal the widest are cut to fit."""
    cells = [
        [plain(f"{cell:.2f}" if isinstance(cell, float) else cell) for cell in row] for row in (header, *rows)
    ]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    if sys.stdout.isatty():
        room = shutil.get_terminal_size().columns - len(_GAP) * (len(widths) - 1)
        while sum(widths) > room and max(widths) > 8:
            widths[widths.index(max(widths))] -= 1
    for number, row in enumerate(cells):
        line = _GAP.join(_fit(cell, width) for cell, width in zip(row, widths, strict=True))
        click.secho(line.rstrip(), bold=number == 0)


def plain(value: Any) -> str:
    """A user's text on one line, without the control characters that a terminal would obey."""
    return " ".join("".join(char if char.isprintable() else " " for char in str(value)).split())


def _width(text: str) -> int:
    return sum(
        2 if unicodedata.east_asian_width(char) in "WF" else 1 - bool(unicodedata.combining(char))
        for char in text
    )


def _fit(text: str, width: int) -> str:
    if _width(text) > width:
        text = text[:width]
        while _width(text) >= width:
            text = text[:-1]
        text += "…"
    return text + " " * (width - _width(text))


def count_of(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
