import json

import pytest

from serendex_indexer.install import install
from tests.support.corpus import surprise_model
from tests.support.jobs import behind, create


@pytest.fixture(autouse=True)
def in_a_folder(monkeypatch, tmp_path, url):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SERENDEX_URL", url)


@pytest.fixture
def shop(tmp_path):
    file = tmp_path / "shop.csv"
    file.write_text("id,Title,price\n007,potato chips,1\n008,espresso beans,2\n")
    return file


def test_reindex_in_place_to_a_copy_and_back(cluster, index, run, shop):
    create(cluster, index, mappings={"properties": {"title": {"type": "text"}}})
    run("load", shop, "--index", index)
    install(cluster, surprise_model(), index=index)

    assert run("reindex", "--index", index).stdout.startswith("Scored 2 documents")
    assert json.loads(run("reindex", "--index", index, "--json").stdout)["scored"] == 0
    moved = run("reindex", "--index", index, "--to", f"{index}-2").stdout
    assert f"{index} now leads to {index}-2, with 2 documents" in moved
    assert f"serendex reindex --index {index} --rollback" in moved
    assert run("reindex", "--index", index, "--rollback").exit_code == 0
    assert behind(cluster, index) == [f"{index}-before-{index}-2"]


@pytest.mark.parametrize("options", [["--rate", "0"], ["--max-block", "nan"], ["--to", "x", "--rollback"]])
def test_impossible_options_get_one_line(index, run, options):
    result = run("reindex", "--index", index, *options)
    assert result.exit_code == 1
    assert result.stderr.count("\n") == 1
    assert options[0] in result.stderr
