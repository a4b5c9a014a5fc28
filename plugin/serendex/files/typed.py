"""Workbooks and Parquet, whose cells have types."""

import datetime
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from typing import Any

from serendex.files.common import Reading, Row, jsonable
from serendex.files.table import HEAD, Line, find_header, names, table_rows
from serendex_models.errors import InputError
from serendex_models.progress import log


def read_workbook(reading: Reading) -> Iterator[Row]:
    """The first sheet that has the wanted columns."""
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which hold no data
            workbook = openpyxl.load_workbook(reading.path, read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError, SyntaxError) as error:
        raise InputError(
            f"{reading.path} is not a readable workbook ({error}); save it again as .xlsx"
        ) from None
    with closing(workbook):
        tables = [
            (sheet, header)
            for sheet in workbook.worksheets
            if (header := find_header(reading, list(islice(_lines(sheet), HEAD))))
        ]
        if not tables:
            return
        # With nothing to tell the sheets apart, a cover sheet of one column is the least likely.
        sheet, header = min(
            tables, key=lambda t: (bool(reading.lacking(names(t[1][1]))), len(names(t[1][1])) < 2)
        )
        if others := [repr(other.title) for other, _ in tables if other is not sheet]:
            log.warning("%s: reading sheet %r, not %s", reading.path, sheet.title, ", ".join(others))
        yield from table_rows(reading, header, _lines(sheet), ragged=True)


def read_parquet(reading: Reading) -> Iterator[Row]:
    import pyarrow
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(reading.path) as file:
            for batch in file.iter_batches(batch_size=4096):
                yield from map(jsonable, batch.to_pylist(maps_as_pydicts="strict"))
    except pyarrow.ArrowException as error:
        raise InputError(f"{reading.path} is not readable Parquet ({error}); export it again") from None


def _lines(sheet: Any) -> Iterator[Line]:
    sheet.reset_dimensions()  # Some writers state a smaller size than the sheet has, which would lose rows.
    for number, cells in enumerate(sheet.iter_rows(), 1):
        yield number, [_value(cell) for cell in cells]


def _value(cell: Any) -> Any:
    value = cell.value
    if type(value) is int and len(cell.number_format) > 1 and not cell.number_format.strip("0"):
        return str(value).zfill(len(cell.number_format))  # 7 shown as 007
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return jsonable(value)
