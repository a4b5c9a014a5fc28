"""Scoring in place raises `_version`, which would make the engine refuse an external writer's next write."""

import pytest

from serendex_indexer.install import install
from serendex_indexer.reindex.job import reindex
from serendex_models.errors import ClusterError
from tests.support.corpus import surprise_model
from tests.support.jobs import create, hits, numbered, put, write


def versions(cluster, index):
    return {hit["_id"]: hit["_version"] for hit in hits(cluster, index)}


def retitle(cluster, index):
    write(cluster, index, {"update": {"_id": "1"}}, {"doc": {"title": "cappuccino chips"}})


@pytest.mark.parametrize("client_side", [False, True])
def test_external_versions_are_refused_in_place_and_kept_by_a_copy(cluster, index, client_side):
    create(cluster, index, shards=2)
    put(cluster, index, numbered(30), version=1_700_000_000, version_type="external")
    install(cluster, surprise_model(), index=index, client_side=client_side)

    with pytest.raises(ClusterError, match=r"external versions.* `to`"):
        reindex(cluster, index=index, model=surprise_model() if client_side else None)
    reindex(cluster, index=index, to=f"{index}-new")

    put(cluster, index, numbered(30), version=1_700_000_001, version_type="external")
    if not client_side:
        assert reindex(cluster, index=index).scored == 0, "with nothing to score there is nothing to refuse"
    install(cluster, surprise_model("paper"), index=index)
    with pytest.raises(ClusterError, match="external versions"):
        reindex(cluster, index=index)


@pytest.mark.parametrize("page", [100, 10_000])
def test_small_counters_are_recognised_by_their_sum(cluster, index, page):
    """No single version is above its sequence number. With a small page the job sees only a sample."""
    create(cluster, index, settings={"max_result_window": page})
    put(cluster, index, {f"first {number}": {} for number in range(5)})
    put(cluster, index, numbered(300), version=3, version_type="external")
    install(cluster, surprise_model(), index=index)
    with pytest.raises(ClusterError, match="external versions"):
        reindex(cluster, index=index)
    assert set(versions(cluster, index).values()) == {1, 3}

    assert reindex(cluster, index=index, allow=["new-versions"]).scored == 305


def test_the_engines_own_versions_pass_after_copies_and_rollbacks(cluster, index):
    create(cluster, index, shards=2)
    for _ in range(4):
        put(cluster, index, numbered(10))
    install(cluster, surprise_model(), index=index)
    assert reindex(cluster, index=index).scored == 10
    for options in ({"to": f"{index}-2"}, {"to": f"{index}-3"}, {"rollback": True}):
        for _ in range(30):
            put(cluster, index, {"1": {"title": "chips"}})
        reindex(cluster, index=index, **options)
        retitle(cluster, index)
        assert reindex(cluster, index=index).scored == 1


def test_the_versions_of_a_shrunk_index_pass(cluster, index):
    create(cluster, wide := f"{index}-wide", shards=4)
    put(cluster, wide, numbered(60))
    cluster.request("PUT", f"/{wide}/_block/write")
    settings = {"index.number_of_shards": 1, "index.number_of_replicas": 0, "index.blocks.write": None}
    cluster.request("POST", f"/{wide}/_shrink/{index}", body={"settings": settings})
    for model in (surprise_model(), surprise_model("paper")):
        install(cluster, model, index=index)
        assert reindex(cluster, index=index).scored == 60
