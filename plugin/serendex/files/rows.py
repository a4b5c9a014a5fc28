"""Stream the rows of CSV, TSV, JSON and JSON Lines (each also gzipped), Parquet and xlsx files."""

import functools
import zlib
from collections.abc import Iterator, Sequence
from gzip import BadGzipFile
from pathlib import Path

from serendex.files.delimited import read_delimited
from serendex.files.input_file import Entries, FileSettings, InputFile, Row
from serendex.files.json_rows import read_json
from serendex.files.typed import read_parquet, read_workbook
from serendex_indexer.fields import value_of, values_of
from serendex_indexer.rows import Rereadable, Unreadable
from serendex_models.errors import InputError, SerendexError

_TABLES = {**dict.fromkeys((".csv", ".tsv", ".txt"), read_delimited), ".xlsx": read_workbook}
_READERS = {**_TABLES, **dict.fromkeys((".json", ".jsonl", ".ndjson"), read_json), ".parquet": read_parquet}
_TEXT_DAMAGE = (BadGzipFile, EOFError, zlib.error, RecursionError)


class FileRows(Rereadable):
    """A file's rows, with `Unreadable` in place of each broken one."""

    def __init__(self, file: InputFile) -> None:
        self._file, self._ending = file, Path(file.path.name.lower().removesuffix(".gz")).suffix
        self.is_table = self._ending in _TABLES
        if not file.path.is_file():
            raise InputError(f"{file.path} does not exist or is no regular file; name a file of rows")
        if self._ending not in _READERS:
            raise InputError(f"cannot tell the format of {file.path}; end its name in {', '.join(_READERS)}")

    @property
    def usual_decimal(self) -> str | None:
        return {",": ".", ";": ","}.get(self._file.delimiter or "")

    def __iter__(self) -> Entries:
        # openpyxl and pyarrow raise errors of many kinds on a damaged file.
        damage = Exception if self._ending in (".xlsx", ".parquet") else _TEXT_DAMAGE
        try:
            yield from _READERS[self._ending](self._file) if self.is_table else self._objects()
        except (SerendexError, PermissionError):
            raise
        except damage as error:
            raise InputError(f"{self._file.path} is damaged or cut short ({error}); save it again") from None
        self._file.quiet = True

    def unbroken(self) -> Iterator[Row]:
        for entry in self:
            if isinstance(entry, Unreadable):
                raise InputError(f"{self._file.path}, {entry.reason}")
            yield entry

    def _objects(self) -> Entries:
        """Rows that each name their own keys, so that a column is missing only if no row has it."""
        file, read = self._file, _READERS[self._ending]
        seen: dict[str, None] = {}
        for row in (row for row in read(file) if isinstance(row, dict)) if file.columns else ():
            seen |= dict.fromkeys([*row, *(name for name in file.columns if values_of(row, name))])
            file.quiet = True
            if not file.missing(seen):
                break
        if seen:
            file.require(list(seen))
        renamed = functools.lru_cache(maxsize=256)(file.renamed)
        for entry in read(file):
            if isinstance(entry, dict) and (spelt := renamed(keys := tuple(entry))) != keys:
                values = list(entry.values())
                entry.clear()  # In place, so that an exported row keeps its index and version.
                entry.update(zip(spelt, values, strict=True))
            yield entry


class FileReader(FileSettings):
    """Reads files with the user's settings."""

    def rows(self, path: Path, columns: Sequence[str] = (), *, optional: Sequence[str] = ()) -> Iterator[Row]:
        """Whole rows, with `columns` and `optional` spelt as given. A broken row raises InputError."""
        return FileRows(InputFile(Path(path), self, columns, optional)).unbroken()

    def columns(self, path: Path, columns: Sequence[str]) -> Iterator[Row]:
        """Only these columns, None where a row has no value. A dotted name reaches into objects."""
        return ({column: value_of(row, column) for column in columns} for row in self.rows(path, columns))

    def lines(self, path: Path) -> list[str]:
        """The entries of a list that has one on each line."""
        return list(filter(None, map(str.strip, InputFile(path, self).lines())))


read_rows = FileReader().rows
