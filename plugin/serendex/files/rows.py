"""Stream the rows of CSV, TSV, JSON and JSON Lines (each also gzipped), Parquet and xlsx files."""

import functools
import gzip
import os
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from serendex.files.common import BrokenRow, Reading, Row
from serendex.files.delimited import read_delimited
from serendex.files.json_rows import read_json
from serendex.files.typed import read_parquet, read_workbook
from serendex_indexer.fields import value_of
from serendex_models.errors import InputError

Reader = Callable[[Reading], Iterator[Row]]


@dataclass(frozen=True)
class FileReader:
    """Reads files with the settings that a user gave."""

    encoding: str = "utf-8"
    delimiter: str | None = None
    quotes: bool | None = None
    header_line: int | None = None
    rows_in: str | None = None

    def rows(self, path: Path, columns: Sequence[str] = (), *, optional: Sequence[str] = ()) -> Iterator[Row]:
        """Each row, whole. The file must have every one of `columns`."""
        return read_rows(path, columns, optional=optional)

    def columns(self, path: Path, columns: Sequence[str]) -> Iterator[Row]:
        """Just these columns of each row, None where a row has no value."""
        return read_columns(path, columns)

    def lines(self, path: Path) -> list[str]:
        """The entries of a list that has one on each line."""
        text = path.read_text(self.encoding).removeprefix("\ufeff")
        return [line.strip() for line in text.splitlines() if line.strip()]


def read_rows(
    path: str | os.PathLike[str],
    columns: Sequence[str] = (),
    *,
    optional: Sequence[str] = (),
    on_broken: Callable[[BrokenRow], None] | None = None,
) -> Iterator[Row]:
    """Each row, whole. The file must have every one of `columns`.

    A column that differs from one of `columns` or `optional` only in letter case or spacing takes that
    spelling. A broken row raises InputError with its line, unless `on_broken` takes it.
    """
    reading = Reading(Path(path), columns, optional, on_broken)
    if not reading.path.is_file():
        state = "is not a regular file" if reading.path.exists() else "does not exist"
        raise InputError(f"{path} {state}; give the path of a file of rows")
    ending = Path(reading.path.name.lower().removesuffix(".gz")).suffix
    if ending not in _READERS or (ending in (".parquet", ".xlsx") and reading.path.suffix.lower() == ".gz"):
        raise InputError(
            f"cannot tell the format of {path} from its ending; use one of {', '.join(_READERS)} "
            "(the text formats may add .gz)"
        )
    return _explained(reading, _READERS[ending](reading))


def read_columns(path: str | os.PathLike[str], columns: Sequence[str]) -> Iterator[Row]:
    """Just these columns of each row, None where a row has no value. A dotted name reaches into objects."""
    return ({column: value_of(row, column) for column in columns} for row in read_rows(path, columns))


def _objects(read: Reader, reading: Reading) -> Iterator[Row]:
    """Rows that each name their own keys, so that a column is missing only if no row has it."""
    if reading.columns:
        seen: dict[str, None] = {}
        quiet = replace(reading, on_broken=reading.on_broken and (lambda _: None))
        for row in read(quiet):
            seen.update(dict.fromkeys(_paths(row)))
            if not reading.lacking(seen):
                break
        if seen:
            reading.require(list(seen))
    renamed = functools.lru_cache(maxsize=256)(lambda keys: tuple(reading.renamed(keys)))
    for row in read(reading):
        keys = tuple(row)
        spelt = renamed(keys)
        yield row if spelt == keys else dict(zip(spelt, row.values(), strict=True))


_READERS: dict[str, Reader] = {
    **dict.fromkeys((".csv", ".tsv", ".txt"), read_delimited),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), functools.partial(_objects, read_json)),
    ".parquet": functools.partial(_objects, read_parquet),
    ".xlsx": read_workbook,
}


def _explained(reading: Reading, rows: Iterator[Row]) -> Iterator[Row]:
    try:
        yield from rows
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(
            f"{reading.path} is damaged or cut short ({error}); copy or compress it again"
        ) from None
    except UnicodeError as error:
        raise InputError(f"{reading.path} is not in one known encoding ({error}); save it as UTF-8") from None


def _paths(value: Any, prefix: str = "") -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _paths(item, prefix)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield prefix + key
            yield from _paths(item, f"{prefix}{key}.")
