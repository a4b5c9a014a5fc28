"""What the readers of all formats share: the user's settings, lines of text, and matching column names."""

import functools
import gzip
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from serendex_indexer.rows import Unreadable
from serendex_models.errors import InputError
from serendex_models.progress import log

Row = dict[str, Any]
Entries = Iterator[Row | Unreadable]

MAX_LINE = 20_000_000  # Characters: far above any real row, and small enough to hold in memory.
_ENCODING_CURE = (
    "correct the line, or name the file's encoding with --encoding, such as cp1252 (Western European), "
    "cp1250 or iso-8859-2 (Central European), cp1251 (Cyrillic), cp932 (Japanese) or utf-16"
)


@dataclass(frozen=True, kw_only=True)
class FileSettings:
    """The options that settle how to read a file. None leaves the choice to the file's content."""

    encoding: str = "utf-8"
    delimiter: str | None = None
    quotes: bool | None = None
    header_line: int | None = None
    rows_in: str | None = None
    keep_totals: bool = False


@dataclass
class InputFile:
    """A file, with the columns that it must have and those that it may have."""

    path: Path
    settings: FileSettings
    columns: Sequence[str] = ()
    optional: Sequence[str] = ()
    quiet: bool = False  # Set after the first pass, so that each warning is given once.
    delimiter: str | None = None  # The one that was found.

    def error(self, line: int, reason: str) -> InputError:
        return InputError(f"{self.path}, line {line}: {reason}")

    def warn(self, message: str) -> None:
        if not self.quiet:
            log.warning("%s: %s", self.path, message)

    def pieces(self, size: int) -> Iterator[tuple[int, str]]:
        """Each line with its number. A line longer than `size` comes in several pieces."""
        opener: Any = gzip.open if self.path.suffix.lower() == ".gz" else open
        encoding, number = self.settings.encoding, 1
        with opener(self.path, "rt", encoding=encoding, newline="") as text:
            try:
                while piece := text.readline(size):
                    yield number, piece.removeprefix("\ufeff")  # a byte-order mark
                    number += piece[-1] in "\r\n"
            except UnicodeError as error:
                # Text is decoded a block at a time, and the bad byte may be some lines into the block.
                before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
                number += len(re.findall(r"\r\n?|\n", before.decode(encoding, "ignore")))
                raise self.error(number, f"not valid {encoding}; {_ENCODING_CURE}") from None

    def lines(self) -> Iterator[str]:
        for number, line in self.pieces(MAX_LINE + 1):
            if len(line) > MAX_LINE:
                raise self.error(number, f"over {MAX_LINE:,} characters; put one row on each line")
            if number == 1 and "\0" in line:
                raise self.error(1, "not text; give the file its true ending, or try --encoding utf-16-le")
            yield line or "\n"  # The file may end with a byte-order mark.

    def missing(self, names: Iterable[str]) -> list[str]:
        """The required columns that are not among `names`."""
        present = set(map(normalised, names))
        return [column for column in self.columns if normalised(column) not in present]

    def require(self, names: Sequence[str]) -> None:
        if missing := self.missing(names):
            found = ", ".join(repr(name[:40]) for name in names[:40]) or "none"
            raise InputError(f"{self.path} has no column {missing[0]!r}; name one of its columns: {found}")

    def choose(self, kind: str, places: Mapping[str, Iterable[str]], likely: Sequence[str]) -> str:
        """The one sheet or list that holds the rows, given the column names in each of `places`."""
        if (given := self.settings.rows_in) in places:
            return str(given)
        fitting = [name for name in likely if not self.missing(places[name])] or likely[-1:]
        choices = ", ".join("'.' (the whole object as one row)" if n == "." else repr(n) for n in places)
        if given or len(fitting) > 1:
            problem = f"has no {kind} {given!r}" if given else f"may have its rows in more than one {kind}"
            raise InputError(f"{self.path} {problem}; choose with --rows-in from {choices}")
        if len(places) > 1:
            self.warn(f"reading {fitting[0]!r}; --rows-in chooses from {choices}")
        return fitting[0]

    def renamed(self, names: Sequence[str]) -> tuple[str, ...]:
        """`names`, with each one that matches a wanted column spelt as that column is."""
        result, wanted = list(names), [*self.columns, *self.optional]
        for column in (column for column in wanted if column not in result):
            same = [name for name in result if name not in wanted and normalised(name) == normalised(column)]
            if len(same) > 1:
                raise InputError(f"{self.path} has both {same[0]!r} and {same[1]!r}; name one exactly")
            if same:
                result[result.index(same[0])] = column
        return tuple(result)


@functools.lru_cache(maxsize=4096)
def normalised(name: str) -> str:
    """A column's name without differences of letter case and spacing. `_id` stays apart from `id`."""
    return re.sub(r"(?<=.)[\s_-]+", " ", name.casefold().strip())
