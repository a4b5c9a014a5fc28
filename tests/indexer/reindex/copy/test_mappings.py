"""A rollback carries new fields back with their types."""

import pytest

from serendex_indexer.reindex.job import reindex
from serendex_indexer.reindex.state import lock
from serendex_models.errors import ClusterError
from tests.support.jobs import before, behind, create, described, dying_after, found_ids, put


def add_fields(cluster, index, **fields):
    cluster.request("PUT", f"/{index}/_mapping", body={"properties": fields})


@pytest.mark.parametrize("dynamic", [True, False, "strict"])
def test_fields_mapped_since_the_swap_come_back(cluster, index, new, dynamic):
    fields = {"title": {"type": "text"}, "parts": {"type": "nested", "properties": {"n": {"type": "long"}}}}
    limit = "mapping.total_fields.limit"
    create(cluster, index, settings={limit: 3}, mappings={"dynamic": dynamic, "properties": fields})
    reindex(cluster, index=index, to=new)
    cluster.request("PUT", f"/{index}/_settings", body={limit: 20})
    add_fields(
        cluster,
        index,
        sku={"type": "keyword"},
        weight={"type": "float"},
        title={"type": "text", "fields": {"exact": {"type": "keyword"}}},
        parts={"type": "nested", "properties": {"size": {"type": "half_float"}}},
    )
    put(
        cluster,
        index,
        {"a": {"title": "Tea", "sku": "A-1", "weight": 2}, "b": {"weight": 2.5, "parts": {"size": 1}}},
    )

    def change():
        add_fields(cluster, index, place={"type": "geo_point"})
        put(cluster, index, {"c": {"place": "52,4"}})

    reindex(before(cluster, "/_block/write", change), index=index, rollback=True)

    assert behind(cluster, index) != [new]
    assert described(cluster, index)["mappings"] == described(cluster, new)["mappings"]
    assert found_ids(cluster, index, {"term": {"sku": "A-1"}}) == ["a"]
    assert found_ids(cluster, index, {"term": {"title.exact": "Tea"}}) == ["a"]
    assert found_ids(cluster, index, {"range": {"weight": {"gt": 2.2}}}) == ["b"]


@pytest.mark.parametrize("killed", [False, True])
def test_a_new_field_brings_its_analyser_and_the_old_fields_stay(
    cluster, index, old, new, killed, monkeypatch
):
    analysis = {"analyzer": {name: {"type": "keyword"} for name in ("whole", "default")}}
    fields = {"title": {"type": "keyword"}, "code": {"type": "text", "analyzer": "whole"}}
    create(cluster, new, settings={"analysis": analysis}, mappings={"properties": fields})
    reindex(cluster, index=index, to=new)
    put(cluster, index, {"a": {"title": "Chips", "code": "A 1"}})
    if killed:
        monkeypatch.setattr(lock, "_is_running", lambda pid: False)
        with pytest.raises(ClusterError, match="killed"):
            reindex(dying_after(cluster, "/_close"), index=index, rollback=True)

    reindex(cluster, index=index, rollback=True)

    assert behind(cluster, index) == [old]
    assert found_ids(cluster, index, {"term": {"code": "A 1"}}) == ["a"]
    assert len(found_ids(cluster, index, {"match": {"title": "CHIPS"}})) == 301


def test_a_field_that_the_old_index_cannot_take_stops_the_rollback(cluster, index, old, new):
    title = {"type": "keyword", "fields": {"raw": {"type": "keyword"}}}
    fields = {"title": title, "name": {"type": "alias", "path": "title.raw"}}
    create(cluster, new, mappings={"properties": fields})
    reindex(cluster, index=index, to=new)
    with pytest.raises(ClusterError, match=f"{old} cannot take the fields.*map them"):
        reindex(cluster, index=index, rollback=True)
    assert behind(cluster, index) == [new]
    add_fields(cluster, old, name={"type": "alias", "path": "title"})
    assert reindex(cluster, index=index, rollback=True).documents == 300
