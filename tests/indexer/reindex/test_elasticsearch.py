"""Where Elasticsearch differs. Each test puts that behaviour in front of the real node."""

import json
from dataclasses import replace

import pytest

from serendex_indexer.cluster.connection import Engine
from serendex_indexer.install import install
from serendex_indexer.reindex.copy import mirror
from serendex_indexer.reindex.job import reindex
from serendex_indexer.reindex.state import records
from serendex_models.errors import ClusterError
from tests.support.corpus import surprise_model
from tests.support.dialect import editing, posing, without_sequence_numbers
from tests.support.jobs import (
    before,
    contents,
    create,
    intercepted,
    is_untouched,
    matches,
    numbered,
    put,
    write,
)

DESCRIPTION = r"^GET /[^/_][^/]* $"


@pytest.fixture
def shop(cluster, index):
    create(cluster, index, shards=3)
    put(cluster, index, numbered(90))
    install(cluster, surprise_model(), index=index)
    return index


def with_settings(cluster, edit):
    """`edit(name, settings)` changes the settings in each description of an index."""

    def edit_each(answer):
        for name, about in answer.items():
            edit(name, about.get("settings", {}))

    return editing(cluster, DESCRIPTION, edit_each)


@pytest.mark.parametrize("window", [10, 100_000])
def test_a_manual_slice_need_not_be_a_shard(cluster, shop, window, monkeypatch):
    monkeypatch.setattr(mirror, "WINDOW", window)

    def hook(request, send):
        if request.path == "/_reindex" and "slice" in (body := json.loads(request.body))["source"]:
            part = body["source"].pop("slice")
            ids = {"ids": {"values": list(numbered(90))[part["id"] :: part["max"]]}}
            body["source"]["query"] = {"bool": {"filter": [body["source"]["query"], ids]}}
            request = replace(request, body=json.dumps(body).encode())
        return send(request)

    assert reindex(intercepted(cluster, hook), index=shop, to=f"{shop}-2").copied == 90
    assert contents(cluster, shop) == numbered(90)


def test_the_clone_of_a_failed_last_pass_is_known_without_its_resize_settings(cluster, shop):
    forgetful = with_settings(cluster, lambda name, settings: settings.pop("index.resize.source.uuid", None))
    spoilt = before(forgetful, "/_clone/", lambda: put(cluster, f"{shop}-2", {"extra": {}}))

    def interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        reindex(before(forgetful, "POST /_aliases .*must_exist", interrupt), index=shop, to=f"{shop}-2")
    done = reindex(spoilt, index=shop, to=f"{shop}-2")
    assert contents(cluster, shop) == contents(cluster, done.kept) == numbered(90)


def test_an_index_of_the_clones_name_that_is_not_the_jobs_is_kept(cluster, shop):
    cluster.request("PUT", f"/{shop}/_block/write")
    cluster.request("POST", f"/{shop}/_clone/{shop}-before-{shop}-2")
    with pytest.raises(ClusterError, match="which exists"):
        reindex(cluster, index=shop, to=f"{shop}-2")
    assert contents(cluster, f"{shop}-before-{shop}-2") == numbered(90)


@pytest.mark.parametrize(
    ("version", "recomputes"), [((8, 17, 0), False), ((9, 1, 3), True), ((9, 2, 0), False)]
)
def test_embeddings_are_not_computed_again_unasked(cluster, shop, version, recomputes):
    def add_field(answer):
        for about in answer.values():
            about["mappings"]["properties"]["about"] = {"properties": {"meaning": {"type": "semantic_text"}}}

    semantic = editing(posing(cluster, Engine(opensearch=False, version=version)), DESCRIPTION, add_field)
    if not recomputes:
        assert reindex(semantic, index=shop).scored == 90
        return
    for options in ({}, {"to": f"{shop}-2"}, {"model": surprise_model()}):
        with pytest.raises(ClusterError, match=r"semantic_text field about\.meaning"):
            reindex(semantic, index=shop, **options)
    assert is_untouched(cluster, shop)
    assert reindex(semantic, index=shop, model=surprise_model(), allow=["new-versions"]).scored == 90
    write(cluster, shop, {"update": {"_id": "1"}}, {"doc": {"title": "edited"}})
    assert reindex(semantic, index=shop, allow=["new-embeddings"]).scored == 1


def test_without_sequence_numbers_only_a_job_in_place_can_run(cluster, shop):
    bare = without_sequence_numbers(cluster)
    for options in ({"to": f"{shop}-2"}, {"watch": True}, {"model": surprise_model()}):
        with pytest.raises(ClusterError, match="disable_sequence_numbers"):
            reindex(bare, index=shop, **options)
    with pytest.raises(ClusterError, match="could undo a writer's update"):
        reindex(bare, index=shop)
    assert is_untouched(cluster, shop)
    assert reindex(bare, index=shop, allow=["lost-updates"]).scored == 90

    write(cluster, shop, {"update": {"_id": "1"}}, {"doc": {"title": "edited"}})
    series = with_settings(bare, lambda name, settings: settings.update({"index.mode": "time_series"}))
    assert reindex(series, index=shop).scored == 1


def test_private_logsdb_settings_are_not_given_to_the_copy(cluster, shop):
    """The real node refuses them too, as unknown."""
    private = {"index.logsdb.add_host_name_field": "true", "index.logsdb.sort_on_host_name": "true"}
    logsdb = with_settings(cluster, lambda name, settings: name == shop and settings.update(private))
    assert reindex(logsdb, index=shop, to=f"{shop}-2").documents == 90


def test_a_mounted_snapshot_that_sorts_last_does_not_stop_a_job(cluster, index):
    """ILM puts `partial-` or `restored-` before the name of an older index, and blocks writes to it."""
    live, mounted = f"{index}-000002", f"partial-{index}-000001"
    create(cluster, live, aliases={index: {"is_write_index": True}})
    create(cluster, mounted, aliases={index: {}}, mappings={"_source": {"excludes": ["body"]}})
    try:
        for name in (live, mounted):
            put(cluster, name, numbered(5))
        install(cluster, surprise_model(), index=index)
        cluster.request("PUT", f"/{mounted}/_block/write")
        done = reindex(cluster, index=index)
    finally:
        cluster.request("DELETE", f"/{mounted}")
    assert (done.scored, list(done.skipped)) == (5, [mounted])


@pytest.mark.parametrize("refused", ['"0-1"', "auto_expand_replicas"])
def test_the_records_index_takes_the_replicas_that_the_cluster_allows(cluster, shop, refused, monkeypatch):
    monkeypatch.setattr(records, "INDEX", f"{shop}-jobs")
    reason = "expected max cap on auto expand to be a multiple of total awareness attributes [3]"

    def hook(request, send):
        if matches(request, f"^PUT /{shop}-jobs .*{refused}"):
            return 400, {"error": {"type": "illegal_argument_exception", "reason": reason}}
        return send(request)

    assert reindex(intercepted(cluster, hook), index=shop).scored == 90
