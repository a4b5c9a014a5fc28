import json
import signal

import pytest

from serendex_indexer.install import install
from tests.support.corpus import surprise_model
from tests.support.jobs import behind, create, hits, numbered, put


@pytest.fixture(autouse=True)
def shop(cluster, index, url, monkeypatch):
    monkeypatch.setenv("SERENDEX_URL", url)
    create(cluster, index)
    put(cluster, index, numbered(2))


def test_reindex_in_place_to_a_copy_and_back(cluster, index, run):
    install(cluster, surprise_model(), index=index)

    assert run("reindex", "--index", index).stdout.startswith("Scored 2 documents")
    assert json.loads(run("reindex", "--index", index, "--json").stdout)["scored"] == 0
    moved = run("reindex", "--index", index, "--to", f"{index}-2").stdout
    assert f"{index} now leads to {index}-2, with 2 documents" in moved
    assert f"serendex reindex --index {index} --rollback" in moved
    assert run("reindex", "--index", index, "--rollback").exit_code == 0
    assert behind(cluster, index) == [f"{index}-before-{index}-2"]


@pytest.mark.parametrize(("options", "version"), [([], 1000), (["--allow", "new-versions"], 1001)])
def test_versions_are_kept_unless_new_ones_are_allowed(cluster, index, run, options, version):
    put(cluster, index, numbered(2), version=1000, version_type="external")
    install(cluster, surprise_model(), index=index)
    assert run("reindex", "--index", index, *options).stdout.startswith("Scored 2")
    assert [hit["_version"] for hit in hits(cluster, index)] == [version] * 2


def test_it_runs_where_there_is_no_sighup(cluster, index, run, monkeypatch):
    monkeypatch.delattr(signal, "SIGHUP", raising=False)
    install(cluster, surprise_model(), index=index)
    assert run("reindex", "--index", index).stdout.startswith("Scored 2")


@pytest.mark.parametrize(
    "options",
    [["--rate", "0"], ["--max-block", "nan"], ["--to", "x", "--rollback"], ["--watch", "--rollback"]],
)
def test_impossible_options_get_one_line(index, run, options):
    result = run("reindex", "--index", index, *options)
    assert result.exit_code == 1
    assert result.stderr.count("\n") == 1
    assert options[0] in result.stderr
