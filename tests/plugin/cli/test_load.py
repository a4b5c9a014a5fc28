import json

import pytest

from tests.support.jobs import contents, create


@pytest.fixture(autouse=True)
def in_a_folder(monkeypatch, tmp_path, url):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SERENDEX_URL", url)


@pytest.fixture
def shop(tmp_path):
    file = tmp_path / "shop.csv"
    file.write_text("id,Title,price\n007,potato chips,1\n008,espresso beans,2\n")
    return file


def test_load_spells_columns_as_the_index_does(cluster, index, run, shop):
    create(cluster, index, mappings={"properties": {"title": {"type": "text"}}})
    result = run("load", shop, "--index", index, "--id", "id")
    assert result.exit_code == 0
    assert result.stdout == f"Loaded 2 rows into {index}.\nNew fields: id (text), price (double).\n"
    assert contents(cluster, index)["007"]["title"] == "potato chips"


def test_a_file_that_a_spreadsheet_edited_and_saved_adds_only_its_new_row(cluster, index, run, shop):
    shop.write_text("title,price,added\ntea,1.50,2024-03-14\ntea,1.50,2024-03-14\nsoup,3.00,2024-01-31\n")
    run("load", shop, "--index", index)
    shop.write_text("Title;Price;Added\npie;2;1.5.2024\nsoup;3;31.1.2024\n" + "tea;1,5;14.3.2024\n" * 2)
    assert "3 replaced" in run("load", shop, "--index", index).stdout
    assert len(contents(cluster, index)) == 4


def test_correcting_a_rejected_row_adds_it_and_removes_the_rejects(cluster, index, run, shop, tmp_path):
    shop.write_text("id,title\n1,tea\n2,salt, pepper\n3,pie\n")
    assert "The first: line 3" in run("load", shop, "--index", index).stderr
    shop.write_text('id,title\n1,tea\n2,"salt, pepper"\n3,pie\n')
    assert run("load", shop, "--index", index).exit_code == 0
    assert (len(contents(cluster, index)), list(tmp_path.iterdir())) == (3, [shop])


def test_prices_are_searched_as_numbers(cluster, index, run, shop):
    shop.write_text("id,price\n" + "".join(f"{price},{price}\n" for price in (100, 10, 7, 250, 9.5)))
    run("load", shop, "--index", index, "--id", "id")
    body = {"query": {"range": {"price": {"lt": 50}}}, "sort": "price"}
    found = cluster.request("POST", f"/{index}/_search", body=body)["hits"]["hits"]
    assert [(hit["_id"], hit["_source"]["price"]) for hit in found] == [("7", 7), ("9.5", 9.5), ("10", 10)]


def test_the_options_reach_the_reader_and_the_types(cluster, index, run, shop):
    shop.write_bytes("café:01/02/2024:1.250:5\n".encode("cp1252"))
    reading = ["--encoding", "cp1252", "--delimiter", ":", "--header-line", "0"]
    assert "--date-order" in run("load", shop, "--index", index, *reading).stderr
    settling = ["--date-order", "dmy", "--decimal", ",", "--type", "column_4=keyword"]
    run("load", shop, "--index", index, *reading, *settling)
    assert [list(row.values()) for row in contents(cluster, index).values()] == [
        ["café", "2024-02-01", 1250, "5"]
    ]


@pytest.fixture
def pipeline(cluster, index):
    body = {"processors": [{"set": {"field": "seen", "value": True}}]}
    cluster.request("PUT", f"/_ingest/pipeline/{index}", body=body)
    yield index
    cluster.request("DELETE", f"/{index}", missing_ok=True)
    cluster.request("DELETE", f"/_ingest/pipeline/{index}")


@pytest.mark.parametrize("through_pipeline", [False, True])
def test_no_number_is_altered_on_the_way(cluster, index, run, tmp_path, pipeline, through_pipeline):
    keyword, seconds = {"type": "keyword"}, {"type": "date", "format": "epoch_second"}
    settings = {"default_pipeline": pipeline} if through_pipeline else {}
    create(
        cluster,
        index,
        settings=settings,
        mappings={"properties": {"v": keyword, "n": keyword, "ts": seconds}},
    )
    text = '{"v": 1.10, "n": 123456789012345678901234567890, "ts": 1700000000.123, "note": "\\ud800"}'
    (tmp_path / "a.ndjson").write_text(f'{{"index": {{"_id": "1"}}}}\n{text}\n')
    assert run("load", "a.ndjson", "--index", index).exit_code == 0
    wanted = {"_id": "1", "v": "1.10", "n": "123456789012345678901234567890", "ts": "1700000000.123"}
    query = {"bool": {"filter": [{"term": {name: value}} for name, value in wanted.items()]}}
    assert cluster.request("POST", f"/{index}/_count", body={"query": query})["count"] == 1


def test_broken_and_refused_rows_go_to_a_file_and_fail_the_command(cluster, index, run, tmp_path):
    (tmp_path / "rows.jsonl").write_text('{"price": 1}\n{"price": \n{"price": "dear"}\n{"price": 4}\n')

    result = run("load", "rows.jsonl", "--index", index)

    assert result.exit_code == 1
    assert "2 rows rejected; the reasons are in rows.jsonl.rejected.jsonl" in result.stderr
    broken, refused = map(json.loads, (tmp_path / "rows.jsonl.rejected.jsonl").read_text().splitlines())
    assert broken["reason"].startswith("line 2")
    assert refused["document"] == {"price": "dear"}
    assert len(contents(cluster, index)) == 2


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["absent.csv"], "does not exist"),
        (["shop.csv", "--id", "sku"], "price"),
        (["shop.csv", "--type", "cost=double"], "no column 'cost'"),
        (["shop.csv", "--encoding", "hex"], "not a text encoding"),
        (["shop.csv", "--delimiter", "::"], "one character"),
        (["shop.csv", "--rejects", "shop.csv"], "overwrite"),
    ],
)
def test_a_load_that_cannot_start_creates_nothing(cluster, index, run, shop, arguments, words):
    result = run("load", *arguments, "--index", index)
    assert result.exit_code
    assert words in result.stderr
    assert cluster.request("HEAD", f"/{index}", missing_ok=True) is None
