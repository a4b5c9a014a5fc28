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
    assert (result.exit_code, result.stdout) == (0, f"Loaded 2 rows into {index}.\n")
    assert contents(cluster, index)["007"]["title"] == "potato chips"


def test_the_same_file_again_adds_nothing_and_another_does(cluster, index, run, shop):
    run("load", shop, "--index", index)
    assert "2 replaced" in run("load", shop, "--index", index).stdout
    shop.write_text(shop.read_text() + "009,lipstick,3\n")
    run("load", shop, "--index", index)
    assert len(contents(cluster, index)) == 5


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
        (["shop.csv", "--rejects", "shop.csv"], "overwrite"),
    ],
)
def test_a_load_that_cannot_start_creates_nothing(cluster, index, run, shop, arguments, words):
    result = run("load", *arguments, "--index", index)
    assert result.exit_code
    assert words in result.stderr
    assert cluster.request("HEAD", f"/{index}", missing_ok=True) is None
