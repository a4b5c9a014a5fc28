import datetime

import numpy as np
import pytest

from serendex_indexer.load import load
from serendex_models.errors import ClusterError, InputError
from tests.support.dialect import answering
from tests.support.jobs import contents, create

# For each column: its cells, its type, and the values stored.
CELLS = {
    "whole": (["3", "-4", "１２"], "long", [3, -4, 12]),
    "late fraction": (["3", "4", "0.99"], "double", [3, 4, 0.99]),
    "price": (["3", "4", None], "double", [3, 4, None]),
    "decimal comma": (["1,5", "1.234,50", "2.000"], "double", [1.5, 1234.5, 2000]),
    "thousands": (["1,500", "1,234,567", "12"], "long", [1500, 1234567, 12]),
    "thousandths": (["1.500", "0.250", "12"], "double", [1.5, 0.25, 12]),
    "spaced": (["1\xa0234,5", "1'000", ",5"], "double", [1234.5, 1000, 0.5]),
    "negative": (["(4.5)", "3-", "−2"], "double", [-4.5, -3, -2]),
    "exponent": (["1.5e3", "2E-2", "1"], "double", [1500, 0.02, 1]),
    "dollars": (["$1.50", "-$2", "$1,200.00"], "double", [1.5, -2, 1200]),
    "euros": (["1,50 €", "2 €", "n/a"], "double", [1.5, 2, None]),
    "truth": (["TRUE", "false", "-"], "boolean", [True, False, None]),
    "iso": (
        ["2024-03-04", "2024-03-04 9:05", "2024/3/4"],
        "date",
        ["2024-03-04", "2024-03-04T09:05", "2024-03-04"],
    ),
    "day first": (
        ["01/02/2024", "31/01/2024", "1.2.2024"],
        "date",
        ["2024-02-01", "2024-01-31", "2024-02-01"],
    ),
    "month first": (["1/2/24", "1/31/24 12:30 AM", None], "date", ["2024-01-02", "2024-01-31T00:30", None]),
    "named month": (
        ["4 March 2024", "Sept 4, 2024", "04-Mar-99"],
        "date",
        ["2024-03-04", "2024-09-04", "1999-03-04"],
    ),
    "added": (["45355", "45356", "45400"], "long", [45355, 45356, 45400]),
    "leading zero": (["12", "13", "007"], "text", None),
    "long code": (["1", "2", "12345678901234567"], "text", None),
    "zip": (["90210", "10001", "60601"], "text", None),
    "phone_number": (["5551234567", "5551234568", "5551234569"], "text", None),
    "cost (EUR)": (["09.50", "010", "2"], "double", [9.5, 10, 2]),
    "cost centre": (["007", "010", "200"], "text", None),
    "dates and a number": (["2024-01-01", "2024-01-02", "5"], "text", None),
    "version": (["1.10", "1.1", "2"], "text", None),
    "late word": (["17", "18", "A-19"], "text", None),
    "two currencies": (["$1", "2 €", "3"], "text", None),
    "units": (["12 oz", "1 kg", "5%"], "text", None),
    "country": (["NO", "NA", "NO"], "text", None),
    "no such day": (["2024-02-30", "1.2.3", "2024-01-01"], "text", None),
}


@pytest.fixture(autouse=True)
def in_a_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def table(**columns):
    return [
        {"_id": number, **dict(zip(columns, cells, strict=True))}
        for number, cells in enumerate(zip(*columns.values(), strict=True))
    ]


def stored(cluster, index, name):
    return [row[name] for _, row in sorted(contents(cluster, index).items())]


def mapped(cluster, index):
    found = cluster.request("GET", f"/{index}/_field_caps", params={"fields": "*"})["fields"]
    return {name: next(iter(kinds)) for name, kinds in found.items()}


def test_a_table_gets_the_types_that_fit_its_columns(cluster, index):
    done = load(cluster, table(**{name: case[0] for name, case in CELLS.items()}), index=index, cells=True)
    assert done.types == {name: case[1] for name, case in CELLS.items()}
    assert done.types.items() <= mapped(cluster, index).items()
    for name, (cells, _, values) in CELLS.items():
        assert stored(cluster, index, name) == (values or cells), name
    assert "late word is text because of values such as 'A-19'" in str(done.notes)
    assert "added holds numbers such as 45" in str(done.notes)


def test_the_last_row_of_many_still_decides(cluster, index):
    rows = [{"size": "1", "part": "2", "tiny": "3"}] * 7000 + [{"size": "1.5", "part": "B", "tiny": "03"}]
    done = load(cluster, rows, index=index, cells=True)
    assert (done.types, done.rejected) == ({"size": "double", "part": "text", "tiny": "text"}, 0)


def test_numbers_after_many_words_are_text(cluster, index):
    done = load(cluster, table(a=[*["word"] * 500, *range(300)]), index=index)
    assert (done.types, done.rejected) == ({"a": "text"}, 0)


@pytest.mark.parametrize(
    ("name", "good", "slip"), [("a", 20, "about 2"), ("price", 2, "ask"), ("a", 1, "#DIV/0!")]
)
def test_a_slip_among_amounts_is_rejected_and_leaves_them_numbers(cluster, index, name, good, slip):
    done = load(cluster, table(**{name: [*["1.5"] * good, slip]}), index=index, cells=True)
    assert (done.types, done.loaded, done.rejected) == ({name: "double"}, good, 1)


def test_typed_rows_get_types_at_any_depth_and_keep_their_values(cluster, index):
    create(
        cluster, index, mappings={"properties": {"offers": {"type": "nested"}, "at": {"type": "geo_point"}}}
    )
    rows = table(
        offers=[[{"size": 3}], [{"size": 1}, {"size": 0.5}]],
        at=[{"lat": 1, "lon": 2}, None],
        quoted=["9.50", "1.250"],
        id=["1", "2"],
        big=[1, 2**70],
        note=["2024-01-01", "soon"],
    )
    done = load(cluster, rows, index=index)
    assert done.types == {
        "offers.size": "double",
        "quoted": "double",
        "id": "text",
        "big": "text",
        "note": "text",
    }
    assert [{"_id": int(id), **row} for id, row in sorted(contents(cluster, index).items())] == rows


def test_nan_is_an_empty_cell_of_any_type(cluster, index):
    done = load(cluster, table(brand=[float("nan"), float("nan"), "Acme"]), index=index)
    assert (done.types, stored(cluster, index, "brand")) == ({"brand": "text"}, [None, None, "Acme"])


def test_python_values_get_types(cluster, index):
    row = {
        "day": datetime.date(2024, 3, 4),
        "count": np.int64(3),
        "share": np.float32(0.5),
        "vector": [0.5] * 128,
    }
    assert load(cluster, [row], index=index).types == {"day": "date", "count": "long", "share": "double"}


@pytest.mark.parametrize(
    ("cell", "parameter", "given", "value"),
    [
        ("01/02/2024", "date_order", "dmy", "2024-02-01"),
        ("01/02/2024", "date_order", "mdy", "2024-01-02"),
        ("24/03/04", "date_order", "ymd", "2024-03-04"),
        ("1,234", "decimal", ".", 1234),
        ("1,234", "decimal", ",", 1.234),
        ("1.234", "decimal", ",", 1234),
        ("01/02/2024", "types", {"a": "text"}, "01/02/2024"),
    ],
)
def test_a_value_with_two_readings_is_not_guessed(cluster, index, cell, parameter, given, value):
    with pytest.raises(InputError, match=f"'{cell}' in a has two readings.*`{parameter}`"):
        load(cluster, table(a=[cell]), index=index, cells=True)
    assert cluster.request("HEAD", f"/{index}", missing_ok=True) is None
    load(cluster, table(a=[cell]), index=index, cells=True, **{parameter: given})
    assert stored(cluster, index, "a") == [value]


def test_another_column_may_show_the_style(cluster, index):
    load(cluster, table(a=["1.500"], b=["0,5"], c=["1/2/2024"], d=["13/2/2024"]), index=index, cells=True)
    assert contents(cluster, index) == {"0": {"a": 1500, "b": 0.5, "c": "2024-02-01", "d": "2024-02-13"}}


@pytest.mark.parametrize(
    ("field", "taken", "rejected"),
    [
        ({"type": "integer"}, {"007": 7, "12.0": 12, "1,200.00": 1200}, ["3.75", 0.99, "dear"]),
        ({"type": "float"}, {"1,5": 1.5, "N/A": None}, ["12 kg", "inf", "3D"]),
        ({"type": "boolean"}, {"Yes": True, "0": False}, ["maybe"]),
        (
            {"type": "date"},
            {"31.1.2024": "2024-01-31", "2024": "2024", 1700000000000: 1700000000000},
            ["45355", 45355.5, "20240304", 1700000000],
        ),
        ({"type": "date", "format": "epoch_second"}, {"1700000000.123": "1700000000.123"}, ["45355"]),
        ({"type": "date", "format": "date_optional_time"}, {"2024-3-4": "2024-03-04"}, ["45355"]),
        ({"type": "date", "format": "dd/MM/yyyy"}, {"01/02/2024": "01/02/2024"}, ["45355"]),
        ({"type": "date", "format": "yyyyMMdd||epoch_millis"}, {"20240304": "20240304"}, ["45355"]),
        ({"type": "keyword"}, {"1,50": "1,50", "n/a": "n/a"}, []),
    ],
    ids=str,
)
def test_into_a_mapped_field_a_value_is_converted_rightly_or_rejected(cluster, index, field, taken, rejected):
    create(cluster, index, mappings={"properties": {"a": field}})
    done = load(cluster, table(a=[*taken, *rejected]), index=index, cells=True)
    assert (stored(cluster, index, "a"), done.rejected) == (list(taken.values()), len(rejected))


def test_an_index_template_keeps_the_fields_that_it_names(cluster, index):
    template = {"mappings": {"properties": {"a": {"type": "keyword"}}}}
    cluster.request(
        "PUT", f"/_index_template/{index}", body={"index_patterns": [index], "template": template}
    )
    try:
        done = load(cluster, table(a=["1,5"], b=["1,5"]), index=index, cells=True)
    finally:
        cluster.request("DELETE", f"/_index_template/{index}")
    assert (done.types, contents(cluster, index)) == ({"b": "double"}, {"0": {"a": "1,5", "b": 1.5}})


@pytest.mark.parametrize("dynamic", [False, "strict"])
def test_an_index_that_adds_no_fields_gets_none(cluster, index, dynamic):
    create(cluster, index, mappings={"dynamic": dynamic})
    load(cluster, table(a=["1"]), index=index, cells=True)
    assert "a" not in mapped(cluster, index)


@pytest.mark.parametrize("why", ["dynamic templates", "privilege"])
def test_fractions_survive_where_the_engine_chooses_the_types(cluster, index, why):
    keywords = {"strings": {"match_mapping_type": "string", "mapping": {"type": "keyword"}}}
    create(cluster, index, mappings={"dynamic_templates": [keywords]} if why == "dynamic templates" else {})
    refusing = answering(cluster, "^PUT .*/_mapping", 403, {"error": {"type": "security_exception"}})
    done = load(refusing, table(a=[3, 0.5], b=["3", "0,5"]), index=index, cells=True)
    assert why in done.notes[-1]
    assert {"a": "float", "b": "float"}.items() <= mapped(cluster, index).items()


def test_a_type_that_cannot_be_given_is_an_error(cluster, index):
    load(cluster, table(a=[1]), index=index)
    with pytest.raises(InputError, match="already mapped as long"):
        load(cluster, table(a=[1]), index=index, types={"a": "double"})
    with pytest.raises(ClusterError, match="money"):
        load(cluster, table(b=[1]), index=index, types={"b": "money"})


def test_rows_that_were_scored_get_the_mapping_of_scores(cluster, index):
    load(cluster, [{"surprise": {"score": 0, "model": "123", "topics": {"7": 0.5}}}], index=index)
    found = mapped(cluster, index)
    assert (found["surprise.score"], found["surprise.topics"]) == ("float", "rank_features")
