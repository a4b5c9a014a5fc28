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

from serendex.files import input_file, json_rows
from serendex.files.input_file import InputFile
from serendex.files.rows import FileReader, FileRows, read_rows
from serendex_indexer.rows import Unreadable, json_line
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


def entries(file, **settings):
    return list(FileRows(InputFile(file, FileReader(**settings))))


CSV = delimited(grid())
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
SAME = {
    "clean.csv": CSV,
    "semicolons.csv": delimited(grid(), delimiter=";"),
    "pipes.txt": delimited(grid(), delimiter="|"),
    "tabs.tsv": delimited(grid(), delimiter="\t"),
    "crlf.CSV": delimited(grid(), lineterminator="\r\n"),
    "mark.csv": CSV.encode("utf-8-sig"),
    "bare-title.csv": delimited([["Products"], *grid()]),
    "totals.csv": delimited([*grid(), ["Total", "", "3"]]),
    "blank.csv": delimited([[], *grid()[:2], [], ["", "", ""], *grid()[2:], []]),
    "titled.csv": delimited([["Products, spring"], ["Exported", "2026-01-02"], [], *grid()]),
    "padded-title.csv": delimited([["Title", "", ""], *grid()], delimiter=";"),
    "hint.csv": "sep=;\n" + delimited(grid(), delimiter=";"),
    "margins.csv": delimited([["", *line, ""] for line in grid()]),
    "joined.csv": delimited([*grid()[:2], HEADER, *grid()[2:]]),
    "zipped.csv.gz": gzip.compress(CSV.encode()),
    "lines.jsonl": LINES,
    "blank.ndjson": "\n" + LINES.replace("}\n", "}\r\n\r\n"),
    "lines.json": LINES,
    "zipped.jsonl.gz": gzip.compress(LINES.encode()),
    "list.json": json.dumps(ROWS, indent=1).encode("utf-8-sig"),
    "pretty-objects.json": "\n".join(json.dumps(row, indent=1) for row in ROWS),
    "status.JSON": json.dumps({"status": "ok", "results": ROWS}),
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
    assert list(FileReader().columns(file, ["TITLE"])) == [{"TITLE": "b"}]
    with pytest.raises(InputError, match="both 'Title' and 'TITLE'"):
        list(read_rows(file, ["title"]))


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.json"])
@pytest.mark.parametrize(
    ("text", "encoding"), [("JALAPEÑO", "cp1252"), ("抹茶チップス", "cp932"), ("чёрный чай", "cp1251")]
)
def test_another_encoding_is_refused_at_its_line_until_it_is_named(write, name, text, encoding):
    template = "1,{}\r\n" if name == "a.csv" else '{{"title": "{}"}}\n'
    lines = [template.format(title) for title in [*["plain"] * 3000, text]]
    lines[0] = "id,title\r\n" if name == "a.csv" else lines[0]
    file = write(name, (f"[{','.join(lines)}]" if name == "a.json" else "".join(lines)).encode(encoding))
    with pytest.raises(InputError, match=f"line 3001: not valid utf-8.*--encoding.*{encoding}"):
        entries(file)
    assert entries(file, encoding=encoding)[-1]["title"] == text


def test_utf_16_needs_its_name(write):
    file = write("a.txt", delimited(grid(), delimiter="\t").encode("utf-16"))
    with pytest.raises(InputError, match=r"line 1: .*utf-16"):
        entries(file)
    assert entries(file, encoding="utf-16") == ROWS


def test_a_list_of_lines_follows_the_encoding(write):
    file = write("a.txt", "café\r\n\r\n tea \r\n".encode("cp1252"))
    assert FileReader(encoding="cp1252").lines(file) == ["café", "tea"]


STRAY = "id\ttitle\n" + "1\tplain\n" * 300 + '2\t"Big pie\n3\tsmall pie\n4\ttin 9"\n'
SHEETS = saved(workbook(spring=[["id", "title"], [1, "a"]], autumn=[["id", "title"], [2, "b"], [3, "c"]]))
LISTS = json.dumps({"sweet": [{"title": "a"}], "salty": [{"title": "b"}, {"title": "c"}]})
PRODUCT = json.dumps({"title": "tea", "reviews": [{"text": "good"}, {"text": "bad"}]})


@pytest.mark.parametrize(
    ("name", "content", "message", "settings", "count"),
    [
        ("a.csv", "dish\nSOUP, HOT\nPIE, COLD\n", "line 2.*--delimiter none", {"delimiter": ""}, 2),
        ("a.csv", "Menu\ndish,taste\npie,sweet\n", "--header-line 2", {"header_line": 2}, 1),
        ("a.csv", "1,pie,2.5\n2,soup,3\n", "line 1.*--header-line 0", {"header_line": 0}, 2),
        ("a.csv", "1;pie\n2;soup\n3;tea\n", "--header-line 0", {"header_line": 0}, 3),
        ("a.tsv", STRAY, "line 302.*--no-quotes", {"quotes": False}, 303),
        ("a.tsv", STRAY, "line 302.*--quotes", {"quotes": True}, 301),
        ("a.csv", STRAY.replace("\t", ","), "line 302.*--no-quotes", {"quotes": False}, 303),
        ("a.csv", 'id,title\n1,"open\n2,b\n3,c\n', "line 2.*--no-quotes", {"quotes": False}, 3),
        ("a.csv", 'title\n"Big pie\ntea\ntin 9"\n', "line 2.*--no-quotes", {"quotes": False}, 3),
        ("a.xlsx", SHEETS, "--rows-in from 'spring', 'autumn'", {"rows_in": "autumn"}, 2),
        ("a.json", LISTS, "--rows-in.*'sweet', 'salty'", {"rows_in": "salty"}, 2),
        ("a.json", '{"id": {"0": 1}, "title": {"0": "a"}}', "by column.*--rows-in", {"rows_in": "."}, 1),
        ("a.json", PRODUCT, "--rows-in.*'reviews'", {"rows_in": "."}, 1),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_file_with_two_readings_names_the_option_that_settles_it(
    write, name, content, message, settings, count
):
    file = write(name, content)
    with pytest.raises(InputError, match=message):
        entries(file)
    assert [type(row) for row in entries(file, **settings)] == [dict] * count


def test_the_columns_asked_for_settle_a_file_with_two_readings(write):
    assert len(list(read_rows(write("a.csv", "dish\nSOUP, HOT\nPIE, COLD\n"), ["dish"]))) == 2
    assert len(list(read_rows(write("a.json", PRODUCT), ["text"]))) == 2
    assert list(read_rows(write("a.json", PRODUCT), ["title"])) == [json.loads(PRODUCT)]


def test_an_object_whose_list_has_no_text_is_one_row(write):
    product = {"name": "tea", "sizes": [{"grams": 50}, {"grams": 100}]}
    assert entries(write("a.json", json.dumps(product))) == [product]


def test_a_header_is_not_taken_for_one_column_when_every_row_is_broken(write):
    assert [type(row) for row in entries(write("a.csv", "id,title\n" + "1,a,b\n2\n3\n" * 2))] == [
        Unreadable
    ] * 6
    with pytest.raises(InputError, match="--header-line"):
        entries(write("a.csv", "id,title\n" + "1,a,b,c\n" * 4))


def test_each_skipped_line_is_named_once(write, monkeypatch):
    said = []
    monkeypatch.setattr(input_file.log, "warning", lambda _, path, message: said.append(message))
    file = write(
        "a.csv", "Stock\nname,kind,price\nTotal,cereal,3\nSubtotal,,3\nname,kind,price\ntea,,2\nTOTAL:,2,5\n"
    )
    rows = FileRows(InputFile(file, FileReader()))
    assert [row["name"] for row in (*rows, *rows)] == ["Total", "tea"] * 2
    assert [message.split()[1] for message in said] == ["1", "4", "5", "7"]
    assert len(entries(file, keep_totals=True)) == 4


def test_a_row_of_units_is_skipped(write):
    rows = entries(write("a.csv", "title,price,weight\n,EUR,kg\ntea,2,0.1\n"))
    assert rows == [{"title": "tea", "price": "2", "weight": "0.1"}]
    assert len(entries(write("a.csv", "id,title,price\n,tea,free\n2,pie,3\n"))) == 2


HITS = [{"_index": "old", "_id": row["id"], "_source": {"title": row["title"]}} for row in ROWS]


@pytest.mark.parametrize("columns", [[], ["title"]])
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("a.ndjson", [line for hit in HITS for line in ({"create": {"_id": hit["_id"]}}, hit["_source"])]),
        ("a.json", [line for hit in HITS for line in ({"index": {"_id": hit["_id"]}}, hit["_source"])]),
        ("a.json", HITS),
        ("a.json", [HITS]),
        ("a.json", [{"hits": {"hits": HITS}, "aggregations": {"a": {"buckets": [{"key": "x"}]}}}]),
    ],
)
def test_the_engines_own_files_give_their_documents(write, name, values, columns):
    rows = read_rows(write(name, b"".join(map(json_line, values))), columns)
    assert list(rows) == [{"_id": row["id"], "title": row["title"]} for row in ROWS]


def test_a_search_response_without_hits_has_no_rows(write):
    assert entries(write("a.json", '{"took": 1, "hits": {"hits": []}}')) == []


def test_bulk_actions_that_add_no_document_are_broken_rows(write):
    lines = [
        {"delete": {"_id": "1"}},
        {"update": {"_id": "2"}},
        {"doc": {}},
        {"index": {}},
        {"index": {"routing": "r"}},
    ]
    *broken, row = entries(write("a.ndjson", b"".join(map(json_line, [*lines, {"title": "a"}]))))
    assert [entry.reason[:6] for entry in broken] == ["line 1", "line 2", "line 4"]
    assert row == {"_routing": "r", "title": "a"}


@pytest.mark.parametrize("template", ["%s\n", "[%s]"])
def test_numbers_keep_their_digits(write, template):
    text = '{"a":1.10,"b":[123456789012345678901234567890,0.12345678901234567890],"c":1700000000.123}'
    assert json_line(*entries(write("a.jsonl", template % text))) == f"{text}\n".encode()


@pytest.mark.parametrize("name", ["book.xlsx", "table.parquet", "zipped.csv.gz", "list.json"])
def test_damage_anywhere_gives_rows_or_a_message(write, name):
    whole = SAME[name]
    refused = 0
    for place in range(4, len(whole), len(whole) // 25):
        for content in (whole[:place], whole[:place] + b"\xff\0\xff" + whole[place + 3 :]):
            try:
                entries(write(name, content))
            except InputError:
                refused += 1
    assert refused >= 25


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
    first, broken, last = entries(file)
    assert (first["id"], last["id"]) == ("1", "3")
    assert broken.reason.startswith(f"line {line}:")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", '[\n{"a": 1},\n{"a": }\n]', "line 3: not JSON"),
        ("a.csv", 'id,title\n1,"open\n2,b\n', "line 2: a quote is out of place"),
        ("a.csv.gz", gzip.compress(CSV.encode())[:-12], "damaged or cut short"),
        ("a.csv", SAME["book.xlsx"], "--encoding"),
        ("a.csv", "id,title\n1,a\n".encode("utf-16-le"), "not text"),
        ("a.json", f'[{{"n": {"9" * 5000}}}]', "line 1: 2,000 digits"),
        ("a.json", '[{"n": 1e99999999999999999999}]', "line 1: not JSON"),
        ("a.json", '[{"n":' + "[" * 1500 + "]" * 1500 + "}]", "damaged"),
        ("a.json", '{"n":' + "[" * 100_000, "brackets"),
        ("a.xlsx", CSV, "damaged"),
        ("a.parquet", CSV, "damaged"),
        ("a.xls", CSV, "cannot tell the format"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_an_unreadable_file_names_the_cause(write, name, content, message):
    with pytest.raises(InputError, match=message):
        list(read_rows(write(name, content)))


def test_a_line_past_the_limit_is_refused(write, monkeypatch):
    monkeypatch.setattr(input_file, "MAX_LINE", 100)
    with pytest.raises(InputError, match="line 2: over 100 characters"):
        list(read_rows(write("a.csv", "title\n" + "x" * 200)))


@pytest.mark.parametrize("unit", ["x", '"', "\\", 'é\\"'])
@pytest.mark.parametrize("wrapper", ["%s", '{"rows": %s}'])
def test_a_long_json_string_is_parsed_once_and_has_the_limit_of_a_line(write, monkeypatch, unit, wrapper):
    rows = [{"title": unit * 400_000}, {"title": "x" + unit * 400_000}]
    file, reads, read = write("a.json", wrapper % json.dumps(rows)), [], json_rows._Parser.read
    monkeypatch.setattr(json_rows._Parser, "read", lambda *given: reads.append(read(*given)) or reads[-1])
    assert entries(file) == rows
    assert sum(map(bool, reads)) <= 6  # Each read makes the parser scan an unfinished string again.
    monkeypatch.setattr(json_rows, "MAX_LINE", 200_000)
    with pytest.raises(InputError, match="line 1: a value has over 200,000 characters"):
        entries(file)


def test_the_limit_is_on_a_json_string_and_not_on_the_list(write, monkeypatch):
    monkeypatch.setattr(json_rows, "MAX_LINE", 200_000)
    assert len(entries(write("a.json", json.dumps([{"title": "tea"}] * 50_000)))) == 50_000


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
    assert [row["a.b"] for row in FileReader().columns(file, ["a.b"])][-3:] == [None, "x", ["y", "z"]]


def test_typed_cells_become_json(write):
    row = {"day": datetime.date(2026, 1, 2), "price": decimal.Decimal("1.50"), "gap": float("nan")}
    assert list(read_rows(write("a.parquet", parquet([row])))) == [
        {"day": "2026-01-02", "price": 1.5, "gap": None}
    ]
    book = workbook(rows=[["id", "day"], [7, row["day"]]])
    book["rows"]["A2"].number_format = "000"
    assert list(read_rows(write("a.xlsx", saved(book)))) == [{"id": "007", "day": "2026-01-02"}]
    assert list(read_rows(write("a.json", f'[{{"id": {10**30}, "x": 0.5}}]'))) == [{"id": 10**30, "x": 0.5}]


cells = st.text('ab ,;|\t"\né0\\', min_size=1, max_size=8).filter(lambda cell: cell == cell.strip())


@settings(max_examples=150)
@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=6), st.sampled_from(",;\t|"), st.booleans())
def test_whatever_a_csv_writer_writes_comes_back(tmp_path, rows, separator, named):
    file = tmp_path / "a.csv"
    file.write_bytes(delimited([["id", "title"], *rows], delimiter=separator).encode())
    read = FileReader(quotes=True).rows(file, ["title"] if named else [])
    assert [(row["id"], row["title"]) for row in read] == rows
