"""Workbooks and Parquet, whose cells have types."""

import datetime
import warnings
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from more_itertools import take

from serendex.files.input_file import Entries, InputFile
from serendex.files.table import HEAD_ROWS, Line, extent, find_header, names, table_rows
from serendex_indexer.rows import jsonable
from serendex_models.extras import require

_PARQUET_ROWS = 128  # Few enough for long cells. More are no faster.


def read_workbook(file: InputFile) -> Entries:
    import openpyxl

    with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which hold no data
        workbook = openpyxl.load_workbook(file.path, read_only=True, data_only=True)
    with closing(workbook):
        heads = {sheet.title: take(HEAD_ROWS, _lines(sheet)) for sheet in workbook.worksheets}
        headers = {title: names(find_header(file, head)[1]) for title, head in heads.items() if head}
        # A sheet of one column beside a wider one holds notes.
        tables = [title for title in headers if file.columns or len(headers[title]) > 1] or list(headers)
        if tables:
            title = file.choose("sheet", headers, tables)
            yield from table_rows(file, _lines(workbook[title]), HEAD_ROWS, is_sheet=True)


def read_parquet(file: InputFile) -> Entries:
    require("parquet", f"reading {file.path}")
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(file.path, buffer_size=1 << 20, pre_buffer=False) as table:
        for batch in table.iter_batches(batch_size=_PARQUET_ROWS):
            yield from map(jsonable, batch.to_pylist(maps_as_pydicts="strict"))


def _lines(sheet: Any) -> Iterator[Line]:
    sheet.reset_dimensions()  # Some writers state a smaller size than the sheet has, which would lose rows.
    rows = enumerate(([_value(cell) for cell in cells] for cells in sheet.iter_rows()), 1)
    return ((number, cells) for number, cells in rows if extent(cells))


def _value(cell: Any) -> Any:
    value = cell.value
    if type(value) is int and len(cell.number_format) > 1 and not cell.number_format.strip("0"):
        return str(value).zfill(len(cell.number_format))  # 7 shown as 007
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return "" if value is None else value.strip(" ") if isinstance(value, str) else jsonable(value)
