"""Values that a file can hold in more than one sense, and files in other programs' dialects."""

import csv
import hashlib
import json
from pathlib import Path

import pytest

from serendex_indexer.load import load as load_rows
from tests.support.dialect import answering
from tests.support.jobs import contents, create


@pytest.fixture
def load(run, index, url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def from_text(text, *options, name="a.csv"):
        Path(name).write_text(text, encoding="utf-8")
        return run("load", name, "--index", index, "--url", url, *options)

    return from_text


@pytest.fixture
def load_column(load):
    def from_cells(name, cells, *options, delimiter=","):
        rows = "".join(f'{number}{delimiter}"{cell}"\n' for number, cell in enumerate(cells))
        return load(f"_id{delimiter}{name}\n{rows}", *options)

    return from_cells


@pytest.fixture
def stored(cluster, index):
    return lambda name: [row[name] for _, row in sorted(contents(cluster, index).items())]


def json_lines(*values):
    return "".join(json.dumps(value) + "\n" for value in values)


@pytest.mark.parametrize(
    "cells",
    [
        ["417,418,522", "9"],
        ["417,418", "9"],
        ["7,417,418", "417,418", "522,523"],
        ["64 128", "32"],
        ["110 120 140", "110"],
        ["36,38", "40"],
        ["3,7", "4"],
        ["36,38", "417,418,522"],
        ["172.116.254.101", "172.116.254.102"],
    ],
    ids=str,
)
def test_what_may_be_a_list_is_asked_about(cluster, index, load_column, stored, cells):
    asked = load_column("also", cells)
    assert asked.exit_code == 1
    assert "may be one number or several; set --type also=" in asked.stderr
    assert cluster.request("HEAD", f"/{index}", missing_ok=True) is None
    load_column("also", cells, "--type", "also=text")
    assert stored("also") == cells


@pytest.mark.parametrize(
    ("cells", "options", "values"),
    [
        (["417,418,522", "9"], ["--type", "views=long"], [417418522, 9]),
        (["417,418"], ["--decimal", "."], [417418]),
        (["36,38"], ["--decimal", ","], [36.38]),
    ],
)
def test_the_answer_may_be_that_it_is_one_number(load_column, stored, cells, options, values):
    load_column("views", cells, *options)
    assert stored("views") == values


def test_a_list_is_asked_about_in_a_mapped_field_too(cluster, index, load_column):
    create(cluster, index, mappings={"properties": {"also": {"type": "long"}}})
    assert "one number or several" in load_column("also", ["417,418,522"], "--decimal", ".").stderr


def test_other_columns_show_whether_a_comma_is_a_decimal_mark(load, stored):
    assert "'36,38' in sizes may be" in load("title;price;sizes\nShoe;59.90;36,38\n").stderr
    load('title,price,weight\nShoe,"59,90","36,38"\n')
    assert stored("weight") == [36.38]


@pytest.mark.parametrize(
    ("name", "cells", "values"),
    [
        ("views", ["417,418,522", "12,040"], [417418522, 12040]),
        ("views", ["1,418,522", "417,418", "52,115"], [1418522, 417418, 52115]),
        ("views", ["417\xa0418", "9"], [417418, 9]),
        ("price", ["417 418", "9"], [417418, 9]),
        ("weight", ["36,38", "0,5"], [36.38, 0.5]),
        ("category_ids", ["36,38", "4"], None),
        ("tagIds", ["4,417", "4"], None),
        ("mark", ["3-", "1", "2+"], None),
        ("mark", ["3-", "1"], None),
        ("year", ["(2019)", "(2021)"], None),
        ("dial", ["+44", "+351"], None),
        ("change", ["(4)", "+2", "7"], [-4, 2, 7]),
        ("balance", ["12.50-", "3-"], [-12.5, -3]),
        ("amount", ["3-", "1"], [-3, 1]),
        ("stock", ["'-8", "'+2", "5"], [-8, 2, 5]),
        ("margin", ["'-0.25", "1.5"], [-0.25, 1.5]),
        ("part", ["'007", "'-x"], None),
        ("shipping", ["49.00 NOK", "NOK 5"], [49, 5]),
        ("shipping", ["500 JPY", "1,200,000 JPY"], [500, 1200000]),
        ("shipping", ["PHP 99.50", "120 PHP"], [99.5, 120]),
        ("shipping", ["R$ 9,90", "R$ 12"], [9.9, 12]),
        ("price", ["12 KGS", "9.50 KGS"], [12, 9.5]),
        ("price", ["9.50 NOK", "9.50 DKK"], None),
        ("weight", ["12 KGS", "9.50 KGS"], None),
        ("chart", ["TOP 10", "TOP 40"], None),
        ("model", ["CRC32", "CRC64"], None),
        ("pack", ["12 PCS", "6 PCS"], None),
        ("gtin", ["5.01234E+12", "5012345678900"], None),
        ("order_id", ["5.01234E+12", "7"], None),
        ("mass", ["5.97E+24", "7"], [5.97e24, 7]),
        ("expires", ["12/31/29", "1/31/75"], ["2029-12-31", "1975-01-31"]),
        ("matures", ["12/31/2061"], ["2061-12-31"]),
    ],
    ids=str,
)
def test_a_column_shows_whether_it_holds_numbers(load_column, stored, name, cells, values):
    assert load_column(name, cells).exit_code == 0
    assert stored(name) == (values or cells)


def test_a_trailing_minus_that_stays_text_is_mentioned(load_column):
    assert "mark is text because of values such as '3-'; --type" in load_column("mark", ["3-", "1"]).stderr


def test_typed_numbers_show_that_brackets_are_a_sign(cluster, index, stored):
    load_rows(cluster, [{"_id": 1, "stock": 4}, {"_id": 2, "stock": "(3)"}], index=index, cells=True)
    assert stored("stock") == [4, -3]


def test_semicolons_go_with_decimal_commas(load_column, stored):
    load_column("weight", ["36,38", "4"], delimiter=";")
    assert stored("weight") == [36.38, 4]


@pytest.mark.parametrize("cell", ["7/14/66", "14.07.66", "14-Jul-66 9:30"])
def test_a_year_that_may_be_in_either_century_is_not_guessed(load_column, stored, cell):
    assert f"{cell!r} in joined may be in the 1900s" in load_column("joined", [cell]).stderr
    load_column("joined", [cell], "--type", "joined=keyword")
    assert stored("joined") == [cell]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "ean,title\n5012345678900,Cup\n5.01234E+12,Mug\n"),
        ("a.csv", "ean;title\n5,01234E+12;Mug\n"),
        ("a.csv", "ean,title\n5E+12,Mug\n"),
        ("a.jsonl", '{"ean": 5012345678901230.0}\n'),
    ],
)
def test_rounded_ids_load_nothing(cluster, index, load, name, text):
    assert "a spreadsheet has rounded the ids" in load(text, "--id", "ean", name=name).stderr
    assert cluster.request("HEAD", f"/{index}", missing_ok=True) is None


@pytest.mark.parametrize(
    "spellings",
    [
        ["2023-11-20 08:30:00", "11/20/2023 8:30", "2023-11-20T08:30:00.000Z", "2023-11-20T08:30:00+00:00"],
        ["2023-11-20T08:30:00.250Z", "2023-11-20 09:30:00.25+0100", "20 Nov 2023 8:30:00.250000 AM UTC"],
        ["2023-11-20 00:00:00", "2023-11-20", "20.11.2023 0:00"],
    ],
)
def test_a_time_in_any_spelling_is_the_same_row(load, stored, spellings):
    for spelling in spellings:
        assert load(f"title,at\nMug,{spelling}\n").exit_code == 0
    assert len(stored("at")) == 1


def test_times_that_differ_are_different_rows(load, stored):
    for time in ("08:30Z", "08:30+01:00", "08:30:00.001", "08:30:10"):
        load(f"title,at\nMug,2023-11-20T{time}\n")
    assert len(stored("at")) == 4


@pytest.mark.parametrize("may_read", [True, False])
def test_rows_keep_the_ids_that_version_0_2_made_from_their_times(cluster, index, load, may_read):
    create(cluster, index, mappings={"properties": {"at": {"type": "date"}}})
    times = ["2023-11-20T08:30", "2023-11-20T08:30", "2023-11-20T08:30:00", "2023-11-20T08:30:00Z"]
    for number, time in enumerate(times):
        digest = hashlib.blake2b(f'{{"at":"{time}"}}\n'.encode(), digest_size=12).hexdigest()
        cluster.request("PUT", f"/{index}/_doc/{digest}{'-2' * (number == 1)}", body={"at": time})
    cluster.request("POST", f"/{index}/_refresh")
    before = contents(cluster, index)
    if may_read:
        assert "4 replaced" in load("at\n" + "\n".join(reversed(times))).stdout
    else:
        writer = answering(cluster, "/_search", 403, {"error": {"type": "security_exception"}})
        assert load_rows(writer, [{"at": time} for time in times], index=index).replaced == 4
    assert contents(cluster, index) == before


def test_a_repeated_column_is_a_list(load, stored):
    load("_id\tImage\tsize\tImage\tsize\n1\ta.png\t3\tb.png\t4\n2\t\t5\tc.png\t\n3\t\t6\t\t7\n", name="a.tsv")
    assert stored("Image") == [["a.png", "b.png"], ["c.png"], None]
    assert stored("size") == [[3, 4], [5], [6, 7]]


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("before", [0, 300])
def test_a_quote_may_be_escaped_with_a_backslash(load, stored, delimiter, before):
    cells = {
        r'"A 9\" tin, round"': 'A 9" tin, round',
        r'"Pipe 2\""': 'Pipe 2"',
        r'"\"Best\", they say"': '"Best", they say',
        '"Two\nlines of 3\\" each"': 'Two\nlines of 3" each',
        r'"5\", in C:\temp\\"': '5", in C:\\temp\\',
        r'"Both 1\" and 2"""': 'Both 1" and 2"',
        r'"C:\temp\"': "C:\\temp\\",
        r'"{""a"": ""\""""}"': r'{"a": "\""}',
        r'"Last 4\""': 'Last 4"',
    }
    lines = ["plain"] * before + list(cells)
    text = "".join(f"{number:03}{delimiter}{cell}{delimiter}x\n" for number, cell in enumerate(lines))
    assert load(delimiter.join(["_id", "title", "kind\n"]) + text).exit_code == 0
    assert stored("title")[before:] == list(cells.values())


def test_what_pythons_writer_escapes_comes_back(load, stored, tmp_path):
    titles = ['"', 'a ""', '", "', 'ends in "\nand goes on']
    with (tmp_path / "escaped").open("w", newline="", encoding="utf-8") as file:
        dialect = {"doublequote": False, "escapechar": "\\", "quoting": csv.QUOTE_ALL}
        csv.writer(file, **dialect).writerows([("_id", "title"), *enumerate(titles)])
    load((tmp_path / "escaped").read_text(encoding="utf-8"))
    assert stored("title") == titles


@pytest.mark.parametrize(
    ("actions", "winner"),
    [
        ([("index", {"version": v, "version_type": "external"}) for v in (5, 7, 6)], 1),
        ([("index", {"version": v, "version_type": "external_gte"}) for v in ("5", "5", "4")], 1),
        ([("create", {}), ("create", {})], 0),
        ([("create", {}), ("index", {}), ("create", {})], 1),
    ],
)
def test_a_bulk_file_leaves_what_the_engine_would(cluster, index, load, stored, actions, winner):
    create(cluster, index, mappings={"properties": {"place": {"type": "long"}}})
    text = "".join(
        json_lines({verb: {"_id": "k", **about}}, {"Place": place})
        for place, (verb, about) in enumerate(actions)
    )
    assert "Skipped 1 row" in load(text, name="a.ndjson").stdout
    assert stored("place") == [winner]
    assert load(text, name="a.ndjson").exit_code == 0
    assert stored("place") == [winner]


@pytest.mark.parametrize(
    "about", [{"if_seq_no": 3, "if_primary_term": 1}, {"version": -1, "version_type": "external"}]
)
def test_a_condition_that_cannot_be_kept_rejects_only_its_row(load, stored, about):
    text = json_lines({"index": {"_id": "a", **about}}, {"n": 1}, {"index": {"_id": "b"}}, {"n": 2})
    assert "line 1: the action's condition" in load(text, name="a.ndjson").stderr
    assert stored("n") == [2]


@pytest.mark.parametrize("form", ["hits", "bulk"])
def test_documents_of_two_indices_that_share_an_id_are_both_kept(cluster, index, load, form):
    found = [("south", "1"), ("north", "1"), ("south", "2")]
    for order in (found, found[::-1]):
        pairs = [({"_index": name, "_id": key}, {"shop": name}) for name, key in order]
        lines = [
            json_lines({**about, "_source": source})
            if form == "hits"
            else json_lines({"index": about}, source)
            for about, source in pairs
        ]
        assert "share 1 of the ids" in load("".join(lines), name="a.ndjson").stderr
        shops = {key: row["shop"] for key, row in contents(cluster, index).items()}
        assert shops == {"1": "north", "south:1": "south", "2": "south"}
