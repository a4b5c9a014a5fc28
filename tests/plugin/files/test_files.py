import csv
import datetime
import decimal
import gzip
import io
import json

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from serendex.files import common
from serendex.files.rows import read_columns, read_rows
from serendex_models.errors import InputError

ROWS = [
    {"id": "007", "title": "Crème brûlée chips", "category": "Snacks"},
    {"id": "008", "title": 'Salt, vinegar; "extra" crisps', "category": None},
    {"id": "1e3", "title": "Müller’s yogurt\ntwin pack", "category": "Dairy"},
]
HEADER = list(ROWS[0])


def grid(header=HEADER):
    return [header, *(list(row.values()) for row in ROWS)]


def delimited(lines, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(lines)
    return text.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, lines in sheets.items():
        sheet = book.create_sheet(name)
        for line in lines:
            sheet.append(line)
    return book


def saved(book):
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def parquet(rows):
    file = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), file)
    return file.getvalue()


@pytest.fixture
def write(tmp_path):
    def to_file(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return to_file


CSV = delimited(grid())
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
SAME = {
    "clean.csv": CSV,
    "semicolons.csv": delimited(grid(), delimiter=";"),
    "pipes.txt": delimited(grid(), delimiter="|"),
    "tabs.tsv": delimited(grid(), delimiter="\t"),
    "crlf.CSV": delimited(grid(), lineterminator="\r\n"),
    "mark.csv": CSV.encode("utf-8-sig"),
    "utf16.csv": CSV.encode("utf-16"),
    "windows.csv": CSV.encode("cp1252"),
    "blank.csv": delimited([[], *grid()[:2], [], ["", "", ""], *grid()[2:], []]),
    "titled.csv": delimited([["Products, spring"], ["Exported", "2026-01-02"], [], *grid()]),
    "padded-title.csv": delimited([["Title", "", ""], *grid()], delimiter=";"),
    "hint.csv": "sep=;\n" + delimited(grid(), delimiter=";"),
    "margins.csv": delimited([["", *line, ""] for line in grid()]),
    "joined.csv": delimited([*grid()[:2], HEADER, *grid()[2:]]),
    "zipped.csv.gz": gzip.compress(CSV.encode("utf-16")),
    "lines.jsonl": LINES,
    "blank.ndjson": "\n" + LINES.replace("}\n", "}\r\n\r\n"),
    "lines.json": LINES,
    "zipped.jsonl.gz": gzip.compress(LINES.encode()),
    "list.json": json.dumps(ROWS, indent=1).encode("utf-16"),
    "list.jsonl": json.dumps(ROWS),
    "wrapped.json.gz": gzip.compress(json.dumps({"count": 3, "data": {"rows": ROWS}}, indent=1).encode()),
    "table.parquet": parquet(ROWS),
    "book.xlsx": saved(workbook(notes=[["Read me"]], rows=[["Products"], [], *grid()])),
}


@pytest.mark.parametrize("columns", [[], ["title"]])
@pytest.mark.parametrize("name", SAME)
def test_a_file_as_people_save_it_reads_like_a_clean_one(write, name, columns):
    assert list(read_rows(write(name, SAME[name]), columns)) == ROWS


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", delimited(grid(["ID", " Title ", "category"]))),
        ("a.jsonl", LINES.replace('"title"', '"Title"', 2).replace('"id"', '"ID"')),
    ],
)
def test_columns_take_the_spelling_asked_for(write, name, content):
    assert list(read_rows(write(name, content), ["title"], optional=["id", "price"])) == ROWS


def test_two_loose_matches_are_not_guessed_between(write):
    file = write("a.csv", "Title,TITLE\na,b\n")
    assert list(read_columns(file, ["TITLE"])) == [{"TITLE": "b"}]
    with pytest.raises(InputError, match="both 'Title' and 'TITLE'"):
        list(read_rows(file, ["title"]))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("café au lait", "cp1252"), ("JALAPEÑO", "cp1252"), ("抹茶チップス", "cp932"), ("чёрный чай", "cp1251")],
)
def test_an_encoding_may_first_show_deep_in_the_file(write, text, encoding):
    file = write("a.csv", ("id,title\n" + "1,plain\n" * 40_000 + f"2,{text}\n").encode(encoding))
    assert list(read_rows(file))[-1]["title"] == text


@pytest.mark.parametrize(
    "name", ["clean.csv", "titled.csv", "lines.jsonl", "list.json", "table.parquet", "book.xlsx"]
)
def test_a_missing_column_lists_those_found(write, name):
    with pytest.raises(InputError, match=r"no column 'name'.*'id', 'title', 'category'"):
        list(read_rows(write(name, SAME[name]), ["name"]))


@pytest.mark.parametrize(
    ("name", "content", "line"),
    [
        ("long.csv", 'id,title\n1,"two\nlines"\n2,salt, pepper\n3,c\n', 4),
        ("short.csv", "id,title\n1,a\n\n2\n3,c\n", 4),
        ("quote.csv", 'id,title\n1,a\n2,"best" chips\n3,c\n', 3),
        ("cut.jsonl", '{"id": "1", "title": "a"}\n{"id": "2", "ti\n{"id": "3", "title": "c"}\n', 2),
        ("scalar.json", '[\n{"id": "1", "title": "a"},\n"b",\n{"id": "3", "title": "c"}]', 3),
    ],
)
def test_a_broken_row_is_named_by_line_or_handed_over(write, name, content, line):
    file = write(name, content)
    with pytest.raises(InputError, match=f"line {line}:"):
        list(read_rows(file, ["title"]))
    broken = []
    assert [row["id"] for row in read_rows(file, ["title"], on_broken=broken.append)] == ["1", "3"]
    assert [row.line for row in broken] == [line]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", '[\n{"a": 1},\n{"a": }\n]', "line 3: not JSON"),
        ("a.csv", 'id,title\n1,"open\n2,b\n', "line 2: a quote is out of place"),
        ("a.csv", "a,b,a\n1,2,3\n", "2 columns are named 'a'"),
        ("a.csv.gz", gzip.compress(CSV.encode())[:-12], "damaged or cut short"),
        ("a.csv", SAME["book.xlsx"], "not text|encoding"),
        ("a.csv", b"title\n" + "é\n".encode() * 5000 + b"\xe9\n", "save it as UTF-8"),
        ("a.xlsx", CSV, "not a readable workbook"),
        ("a.parquet", CSV, "not readable Parquet"),
        ("a.xls", CSV, "cannot tell the format"),
    ],
    ids=range(9),
)
def test_an_unreadable_file_names_the_cause(write, name, content, message):
    with pytest.raises(InputError, match=message):
        list(read_rows(write(name, content)))


def test_a_line_past_the_limit_is_refused(write, monkeypatch):
    monkeypatch.setattr(common, "MAX_ROW", 100)
    with pytest.raises(InputError, match="line 2: over 100 characters"):
        list(read_rows(write("a.csv", "title\n" + "x" * 200)))


@pytest.mark.parametrize("columns", [[], ["title"]])
def test_one_column_keeps_its_commas(write, columns):
    file = write("a.csv", 'title\nsalt, pepper\nchips\n"a ""b"""\nnuts; bolts\n')
    assert [row["title"] for row in read_rows(file, columns)] == [
        "salt, pepper",
        "chips",
        'a "b"',
        "nuts; bolts",
    ]


def test_tabs_without_quoting_keep_their_quotes(write):
    file = write("a.tsv", 'id\ttitle\n1\t"Best" chips\n2\t12" pizza\n')
    assert [row["title"] for row in read_rows(file)] == ['"Best" chips', '12" pizza']


def test_a_column_that_only_later_rows_have_is_found(write):
    file = write("a.jsonl", '{"id": 1}\n' * 5000 + '{"a": {"b": "x"}}\n{"a": [{"b": "y"}, {}, {"b": "z"}]}\n')
    assert [row["a.b"] for row in read_columns(file, ["a.b"])][-3:] == [None, "x", ["y", "z"]]


def test_typed_cells_become_json(write):
    row = {"day": datetime.date(2026, 1, 2), "price": decimal.Decimal("1.50"), "gap": float("nan")}
    assert list(read_rows(write("a.parquet", parquet([row])))) == [
        {"day": "2026-01-02", "price": 1.5, "gap": None}
    ]
    book = workbook(rows=[["id", "day"], [7, row["day"]]])
    book["rows"]["A2"].number_format = "000"
    assert list(read_rows(write("a.xlsx", saved(book)))) == [{"id": "007", "day": "2026-01-02"}]
    assert list(read_rows(write("a.json", f'[{{"id": {10**30}, "x": 0.5}}]'))) == [{"id": 10**30, "x": 0.5}]


cells = st.text('ab ,;|\t"\né0', min_size=1, max_size=8).filter(lambda cell: cell == cell.strip())


@settings(max_examples=150)
@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=6), st.sampled_from(",;\t|"), st.booleans())
def test_whatever_a_csv_writer_writes_comes_back(tmp_path, rows, separator, named):
    file = tmp_path / "a.csv"
    file.write_bytes(delimited([["id", "title"], *rows], delimiter=separator).encode())
    assert [(row["id"], row["title"]) for row in read_rows(file, ["title"] if named else [])] == rows
