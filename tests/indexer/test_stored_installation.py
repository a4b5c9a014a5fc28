"""An installation that a release made keeps working, and can be upgraded and removed."""

from contextlib import suppress

import pytest

import serendex
from serendex_indexer.fields import FORMAT, installation
from serendex_indexer.pipeline.inventory import Inventory
from serendex_indexer.pipeline.pipelines import is_table
from tests.support.ingest import ODD, PLAIN, Site, assert_alike, frozen, private_model
from tests.support.stored import STORED, restored_installation

FOLDERS = sorted(found.parent.name for found in STORED.glob("*/installation.json"))
DAILY = "pinned-daily-*"


@pytest.fixture(params=FOLDERS)
def pinned(request, cluster):
    with restored_installation(cluster, request.param) as content:
        yield content
    for target in ("pinned", DAILY):  # What a test has installed.
        with suppress(serendex.SerendexError):
            serendex.uninstall(cluster, index=target)


def write(cluster, index, id, document):
    site = Site(cluster, index)
    return site.stored(site.bulk({"index": {"_id": id}}, document))[0]


def test_it_scores_new_writes_as_it_did(cluster, pinned):
    stored = {
        name: about["documents"]["0"]
        for name, about in pinned["indices"].items()
        if "0" in about["documents"]
    }
    source = write(cluster, "pinned", "new", {"title": stored["pinned-2"]["title"]})
    assert source["passes"] == ["own"]
    assert_alike(source["surprise"], stored["pinned-2"]["surprise"])
    tomorrow = write(cluster, "pinned-daily-2", "new", {"title": stored["pinned-daily-1"]["title"]})
    assert_alike(tomorrow["odd"], stored["pinned-daily-1"]["odd"])
    for index, documents in [("pinned", 13), (DAILY, 4)]:
        found = serendex.status(cluster, index=index)
        assert (found.current, found.stale, found.problems) == (documents, 0, [])


def test_it_is_searched_by_the_library_and_by_its_own_template(cluster, pinned):
    assert (
        serendex.search(cluster, "cappuccino potato", index="pinned", fields=["title"]).hits[0].surprise > 0.9
    )
    body = {"id": "serendex-pinned", "params": {"text": "cappuccino potato"}}
    assert cluster.request("POST", "/pinned/_search/template", body=body)["hits"]["hits"][0]["_id"] == "0"


def test_a_job_repairs_its_stale_documents_and_no_others(cluster, pinned):
    site = Site(cluster, "pinned")
    site.update(0, doc={"title": PLAIN})
    assert serendex.reindex(cluster, index="pinned").scored == 1
    repaired, same_text = site.stored([{"_index": "pinned", "_id": id} for id in "01"])
    assert_alike(repaired["surprise"], same_text["surprise"])
    assert repaired["passes"] == ["own"]


def test_a_new_model_is_installed_over_it(cluster, pinned):
    model = private_model(1)
    serendex.install(cluster, model, index="pinned")
    serendex.install(cluster, model, index=DAILY, prefix="odd")
    assert installation(cluster, "pinned").format == FORMAT
    source = write(cluster, "pinned", "new", {"title": ODD})
    assert (source["surprise"]["model"], source["passes"]) == (model.id, ["own"])
    assert write(cluster, "pinned-daily-2", "new", {"title": ODD})["odd"]["model"] == model.id
    assert serendex.reindex(cluster, index="pinned").scored == 12
    assert serendex.status(cluster, index="pinned").current == 13


def test_it_is_uninstalled(cluster, pinned):
    for target in ("pinned-1", "pinned", DAILY):
        serendex.uninstall(cluster, index=target)
    assert write(cluster, "pinned", "new", {"title": ODD}) == {"title": ODD, "passes": ["own"]}
    assert write(cluster, "pinned-daily-2", "new", {"title": ODD}) == {"title": ODD}
    assert cluster.request("GET", "/pinned/_mapping")["pinned-2"]["mappings"]["_meta"] == {"team": "search"}
    left = Inventory.fetch(cluster).calls.keys() & pinned["pipelines"].keys()
    assert all(map(is_table, left))  # Other tests' indices may share the tables.


def test_a_killed_jobs_block_is_reported_by_status_and_lifted_by_install(cluster, monkeypatch):
    monkeypatch.setattr("serendex_indexer.reindex.state.lock.LEASE", 1.0)
    with restored_installation(cluster, jobs=True):
        serendex.install(frozen(cluster), private_model(1), index="pinned", dry_run=True)
        serendex.uninstall(frozen(cluster), index="pinned", dry_run=True)
        assert "has blocked writes" in serendex.status(frozen(cluster), index="pinned").problems[0]
        serendex.install(cluster, private_model(1), index="pinned")
        assert write(cluster, "pinned", "new", {"title": ODD})["surprise"]["model"] == private_model(1).id
        assert serendex.status(cluster, index="pinned").problems == []
        serendex.uninstall(cluster, index="pinned")


def test_a_job_does_not_lose_dates_through_a_pipeline_of_format_1(cluster):
    with restored_installation(cluster):
        date = {"type": "date", "format": "epoch_second", "ignore_malformed": True}
        cluster.request("PUT", "/pinned/_mapping", body={"properties": {"ts": date}})
        site, attached = Site(cluster, "pinned"), installation(cluster, "pinned").final_pipeline
        cluster.request("PUT", "/pinned/_settings", body={"index.final_pipeline": None})
        site.write({"title": ODD, "ts": 1700000000.123})
        cluster.request("PUT", "/pinned/_settings", body={"index.final_pipeline": attached})
        with pytest.raises(serendex.SerendexError, match="serendex install DIR"):
            serendex.reindex(cluster, index="pinned")
        serendex.install(cluster, serendex.SurpriseModel.load(STORED / "format-1/surprise"), index="pinned")
        assert serendex.reindex(cluster, index="pinned").scored == 1
        assert site.ids({"term": {"ts": "1700000000.123"}}) == ["0"]
        serendex.uninstall(cluster, index="pinned")
