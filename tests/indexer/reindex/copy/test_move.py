"""`--to` and `--rollback`: what is copied, what is caught up, and what is refused."""

import time

import pytest

from serendex_indexer.reindex.copy import mirror
from serendex_indexer.reindex.job import reindex
from serendex_models.errors import ClusterError, InputError
from tests.support.jobs import (
    before,
    behind,
    contents,
    create,
    described,
    hits,
    intercepted,
    matches,
    numbered,
    put,
    write,
)

BLOCK = "/_block/write"


def test_the_copy_has_the_settings_mappings_routing_versions_and_aliases(cluster, index, new):
    aliases = {
        index: {"is_write_index": True},
        f"{index}-cheap": {"filter": {"term": {"title": "cheap"}}, "routing": "a"},
    }
    analysis = {"analyzer": {"plain": {"type": "custom", "tokenizer": "whitespace"}}}
    mappings = {
        "dynamic": "strict",
        "_routing": {"required": True},
        "_meta": {"owner": "shop"},
        "properties": {
            "title": {"type": "text", "analyzer": "plain"},
            "parts": {"type": "nested", "properties": {"n": {"type": "long"}}},
        },
    }
    settings = {"analysis": analysis, "gc_deletes": "5m", "max_result_window": 100, "refresh_interval": -1}
    create(cluster, f"{index}-1", shards=3, settings=settings, mappings=mappings, aliases=aliases)
    for key in "abcd":
        documents = {
            f"{key}{n}": {"title": "cheap", "parts": [{"n": 2**60 + n}, {"n": 1}]} for n in range(150)
        }
        put(cluster, index, documents, routing=key, version=41, version_type="external")

    def held():
        return sorted(
            (hit["_id"], hit["_routing"], hit["_version"], hit["_source"]) for hit in hits(cluster, index)
        )

    was, documents = described(cluster, index), held()
    done = reindex(cluster, index=f"{index}-cheap", to=new)

    assert behind(cluster, index) == [new]
    assert described(cluster, index) == was
    assert held() == documents
    assert (done.documents, done.copied, done.kept) == (600, 600, f"{index}-1")
    assert described(cluster, done.kept)["aliases"] == {}


@pytest.mark.parametrize("moment", ["POST /_reindex", "GET /_tasks/", BLOCK])
def test_writes_made_meanwhile_are_caught_up(cluster, index, old, new, moment):
    put(cluster, index, {"7": {"title": "at version 50"}}, version=50, version_type="external")
    cluster.request("PUT", f"/{old}/_settings", body={"gc_deletes": "-1"})

    def change():
        put(cluster, index, {"fresh": {"title": "new"}, "1": {"title": "replaced"}, "brief": {"title": "x"}})
        write(
            cluster,
            index,
            *({"delete": {"_id": id}} for id in ("2", "7", "brief", *map(str, range(100, 200)))),
        )
        write(cluster, index, {"update": {"_id": "3"}}, {"doc": {"price": 3}})
        put(cluster, index, {"7": {"title": "again, at version 1"}})
        write(
            cluster,
            index,
            {"delete": {"_id": "8"}},
            {"index": {"_id": "8", "routing": "moved"}},
            {"title": "moved"},
        )

    done = reindex(before(cluster, moment, change), index=index, to=new)

    found = contents(cluster, index)
    assert found == contents(cluster, old)
    assert found["7"] == {"title": "again, at version 1"}
    assert done.documents == len(found) == 200
    assert done.copied <= 305, "only what changed is copied again"


def test_the_last_pass_reads_only_what_changed(cluster, index, old, new):
    put(cluster, index, numbered(6000))
    blocked, seen = [], []

    def hook(request, send):
        if matches(request, BLOCK):
            write(cluster, index, {"delete": {"_id": "4321"}})
            blocked.append(True)
        status, answer = send(request)
        if blocked and "hits" in answer:
            seen.extend(
                answer["hits"]["hits"] + answer.get("aggregations", {}).get("runs", {}).get("buckets", [])
            )
        return status, answer

    assert reindex(intercepted(cluster, hook), index=index, to=new).documents == 5999
    assert 0 < len(seen) < 100


def test_fields_and_settings_changed_meanwhile_are_followed(cluster, index, old, new):
    cluster.request("PUT", f"/{old}/_settings", body={"mapping.total_fields.limit": 2})

    def change():
        cluster.request("PUT", f"/{old}/_settings", body={"mapping.total_fields.limit": 3})
        cluster.request("PUT", f"/{old}/_mapping", body={"properties": {"place": {"type": "geo_point"}}})
        cluster.request("PUT", f"/{old}/_settings", body={"refresh_interval": "7s"})
        cluster.request("PUT", f"/{old}/_alias/{index}-late")
        put(cluster, index, {"shop": {"place": "52,4"}})

    reindex(before(cluster, BLOCK, change), index=index, to=new)

    about = described(cluster, new)
    assert about["mappings"]["properties"]["place"] == {"type": "geo_point"}
    assert about["settings"]["index.refresh_interval"] == "7s"
    assert f"{index}-late" in about["aliases"]


def test_a_concrete_index_is_cloned_before_its_name_becomes_an_alias(cluster, index, new):
    create(cluster, index, shards=2, aliases={f"{index}-other": {}})
    put(cluster, index, numbered(50))

    done = reindex(cluster, index=index, to=new)

    assert behind(cluster, index) == behind(cluster, f"{index}-other") == [new]
    assert contents(cluster, done.kept) == contents(cluster, index) == numbered(50)
    assert reindex(cluster, index=index, to=new).kept is None


def test_an_empty_index_is_taken_as_the_user_made_it(cluster, index, old, new):
    create(cluster, new, shards=2, mappings={"properties": {"title": {"type": "keyword"}}})
    made = described(cluster, new)

    reindex(cluster, index=index, to=new)

    assert described(cluster, new) == made | {"aliases": {index: {}}}
    assert contents(cluster, index) == numbered(300)


def test_a_document_that_the_new_mapping_refuses_stops_the_job(cluster, index, old, new):
    create(cluster, new, mappings={"properties": {"title": {"type": "long"}}})
    with pytest.raises(ClusterError, match=r"refuses the document \d+.*nothing was swapped"):
        reindex(cluster, index=index, to=new)
    assert behind(cluster, index) == [old]


@pytest.mark.parametrize("concrete", [False, True])
def test_rollback_carries_later_writes_back(cluster, index, new, concrete):
    create(cluster, index if concrete else f"{index}-1", shards=2, aliases={} if concrete else {index: {}})
    put(cluster, index, numbered(200))
    kept = reindex(cluster, index=index, to=new).kept
    put(cluster, index, {"later": {"title": "after the swap"}, "1": {"title": "changed"}})
    write(cluster, index, {"delete": {"_id": "2"}})
    expected = contents(cluster, index)

    done = reindex(cluster, index=index, rollback=True)

    assert behind(cluster, index) == [kept]
    assert contents(cluster, index) == expected
    assert (done.copied, done.kept) == (2, new)
    put(cluster, index, {"open": {"title": "writes work"}})
    with pytest.raises(ClusterError, match="nothing to roll back"):
        reindex(cluster, index=index, rollback=True)
    assert reindex(cluster, index=index, to=f"{index}-3").documents == len(expected) + 1


def test_the_old_index_refuses_writes_and_rollback_will_not_discard_any(cluster, index, old, new):
    reindex(cluster, index=index, to=new)
    with pytest.raises(ClusterError, match="blocked"):
        cluster.request("PUT", f"/{old}/_doc/lost", body={})
    cluster.request("PUT", f"/{old}/_settings", body={"blocks.write": False})
    put(cluster, old, {"only here": {}})

    with pytest.raises(ClusterError, match="written to since the swap"):
        reindex(cluster, index=index, rollback=True)
    cluster.request("DELETE", f"/{old}")
    with pytest.raises(ClusterError, match="has been deleted"):
        reindex(cluster, index=index, rollback=True)


def test_one_id_under_two_routings_is_never_merged_in_silence(cluster, index, old, new):
    for key in "abcdef":
        put(cluster, index, {"twice": {"title": key}}, routing=key)
    documents = len(hits(cluster, index))
    create(cluster, new, shards=1)
    with pytest.raises(ClusterError, match=r"twice|two routings"):
        reindex(cluster, index=index, to=new)
    assert reindex(cluster, index=index, to=f"{index}-3").documents == documents > 301


def test_a_block_that_the_user_set_stays(cluster, index, old, new):
    cluster.request("PUT", f"/{old}/_block/write")
    reindex(cluster, index=index, to=new)
    assert described(cluster, new)["settings"]["index.blocks.write"] == "true"


@pytest.mark.parametrize("harm", [[{"delete": {"_id": "5"}}], [{"index": {"_id": "stray"}}, {}]])
def test_a_copy_that_differs_is_repaired_before_the_swap(cluster, index, old, new, harm, caplog):
    reindex(before(cluster, BLOCK, lambda: write(cluster, new, *harm)), index=index, to=new)
    assert contents(cluster, index) == numbered(300)
    assert "has 300 documents" in caplog.text


def test_a_last_pass_that_overruns_lifts_the_block(cluster, index, old, new):
    slow = before(cluster, BLOCK, lambda: time.sleep(0.06), times=99)
    with pytest.raises(ClusterError, match="raise `max_block`"):
        reindex(slow, index=index, to=new, max_block=0.05)
    assert behind(cluster, index) == [old]
    put(cluster, index, {"open": {}})


def test_large_indices_are_copied_in_windows(cluster, index, old, new, monkeypatch):
    monkeypatch.setattr(mirror, "WINDOW", 40)
    assert reindex(cluster, index=index, to=new).copied == 300
    assert contents(cluster, index) == numbered(300)


def test_an_index_with_no_documents_can_be_moved(cluster, index, new):
    create(cluster, index)
    assert reindex(cluster, index=index, to=new).documents == 0
    assert behind(cluster, index) == [new]


def test_what_cannot_be_copied_safely_is_refused(cluster, index, old, new):
    create(cluster, f"{index}-bare", mappings={"_source": {"enabled": False}}, aliases={f"{index}-both": {}})
    create(
        cluster, f"{index}-part", mappings={"_source": {"excludes": ["body"]}}, aliases={f"{index}-both": {}}
    )
    create(cluster, f"{index}-full")
    put(cluster, f"{index}-full", {"theirs": {}})
    for name, to, words in [
        (f"{index}-bare", new, "keeps no _source"),
        (f"{index}-part", new, "only some fields"),
        (f"{index}-both", new, "several indices"),
        (f"{index}-1*", new, "is a pattern"),
        (f"{index}-absent", new, "no such index"),
        (index, f"{index}-full", "exists and has documents"),
        (index, f"{index}-bare", "behind the alias"),
        (index, f"{index}-both", "is an alias"),
        (index, "Capitals", "lowercase"),
        (index, index, "other than"),
    ]:
        with pytest.raises((ClusterError, InputError), match=words):
            reindex(cluster, index=name, to=to)
    assert cluster.request("HEAD", f"/{new}", missing_ok=True) is None
    assert contents(cluster, f"{index}-full") == {"theirs": {}}


@pytest.mark.parametrize("window", [7, 100_000])
def test_a_shrunk_index_repeats_sequence_numbers(cluster, index, new, window, monkeypatch):
    monkeypatch.setattr(mirror, "WINDOW", window)
    create(cluster, wide := f"{index}-wide", shards=4)
    put(cluster, wide, numbered(60))
    cluster.request("PUT", f"/{wide}/_block/write")
    settings = {"index.number_of_shards": 2, "index.number_of_replicas": 0, "index.blocks.write": None}
    cluster.request("POST", f"/{wide}/_shrink/{index}", body={"settings": settings})
    cluster.request("GET", f"/_cluster/health/{index}", params={"wait_for_status": "green"})

    def change():
        write(cluster, index, {"delete": {"_id": "2"}}, {"index": {"_id": "30"}}, {"title": "changed"})

    expected = numbered(60) | {"30": {"title": "changed"}}
    del expected["2"]
    done = reindex(before(cluster, BLOCK, change), index=index, to=new)
    assert (contents(cluster, index), done.copied) == (expected, 61)

    write(cluster, index, {"delete": {"_id": "3"}})
    del expected["3"]
    reindex(cluster, index=index, rollback=True)
    assert contents(cluster, index) == expected


def test_shards_of_very_different_sizes_are_each_copied_once(cluster, index, old, new, monkeypatch):
    monkeypatch.setattr(mirror, "WINDOW", 40)
    put(cluster, index, {f"big {number}": {"title": "chips"} for number in range(400)}, routing="a")
    assert reindex(cluster, index=index, to=new).copied == 700
    assert contents(cluster, index) == contents(cluster, old)
