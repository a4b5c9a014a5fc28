"""What the readers of all formats share: opening text, matching column names, and reporting a broken row."""

import datetime
import decimal
import gzip
import io
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, Any

import chardet

from serendex_models.errors import InputError

Row = dict[str, Any]

MAX_ROW = 20_000_000
"""Characters in one line or cell."""

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252", "cp1251", "cp932")


@dataclass(frozen=True)
class BrokenRow:
    line: int
    reason: str
    text: str


@dataclass(frozen=True)
class Reading:
    """A file, the columns that it must and may have, and who hears of its broken rows."""

    path: Path
    columns: Sequence[str]
    optional: Sequence[str]
    on_broken: Callable[[BrokenRow], None] | None

    def broken(self, line: int, reason: str, text: str) -> None:
        if self.on_broken is None:
            raise InputError(f"{self.path}, line {line}: {reason}")
        self.on_broken(BrokenRow(line, reason, text))

    def lacking(self, names: Iterable[str]) -> list[str]:
        """The needed columns that are not among `names`."""
        present = {loose(name) for name in names}
        return [column for column in self.columns if loose(column) not in present]

    def require(self, names: Sequence[str]) -> None:
        if lacking := self.lacking(names):
            found = ", ".join(repr(name[:40]) for name in names[:40]) or "none"
            raise InputError(f"{self.path} has no column {lacking[0]!r}; name one of its columns: {found}")

    def renamed(self, names: Sequence[str]) -> list[str]:
        """`names`, with each one that loosely matches a wanted column spelt as that column is."""
        result = list(names)
        wanted = [*self.columns, *self.optional]
        for column in wanted:
            if column in result:
                continue
            matches = [name for name in result if name not in wanted and loose(name) == loose(column)]
            if len(matches) > 1:
                raise InputError(
                    f"{self.path} has both {matches[0]!r} and {matches[1]!r}; name the one you mean exactly"
                )
            if matches:
                result[result.index(matches[0])] = column
        return result

    def open_bytes(self) -> io.BufferedIOBase:
        return gzip.open(self.path) if self.path.suffix.lower() == ".gz" else self.path.open("rb")

    def open_text(self) -> IO[str]:
        with self.open_bytes() as file:
            telling = b"".join(islice((line for line in _pieces(file) if not line.isascii()), 50))
        encoding = chardet.detect(telling, include_encodings=_ENCODINGS, no_match_encoding="utf-8")[
            "encoding"
        ]
        return io.TextIOWrapper(self.open_bytes(), encoding, newline="")  # type: ignore[type-var]

    def lines(self, text: IO[str]) -> Iterator[str]:
        for number, line in enumerate(iter(lambda: text.readline(MAX_ROW), ""), 1):
            if len(line) == MAX_ROW:
                raise InputError(
                    f"{self.path}, line {number}: over {MAX_ROW:,} characters; put one row on a line"
                )
            yield line


def loose(name: str) -> str:
    """A column's name without the differences that people do not see as differences."""
    return " ".join(name.casefold().replace("_", " ").replace("-", " ").split())


def jsonable(value: Any) -> Any:
    """A typed cell as JSON can carry it."""
    match value:
        case str() | int() | None:
            return value
        case float():
            return value if math.isfinite(value) else None
        case dict():
            return {str(key): jsonable(item) for key, item in value.items()}
        case list() | tuple():
            return [jsonable(item) for item in value]
        case datetime.date() | datetime.time():
            return value.isoformat()
        case decimal.Decimal():
            return int(value) if value.as_tuple().exponent == 0 else float(value)
        case bytes():
            return value.decode(errors="backslashreplace")
    return str(value)


def _pieces(file: io.BufferedIOBase) -> Iterator[bytes]:
    return iter(lambda: file.readline(MAX_ROW), b"")
