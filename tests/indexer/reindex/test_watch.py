"""`watch` repairs what the pipeline misses, and reads only what changed."""

import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import pytest

from serendex_indexer.install import install
from serendex_indexer.reindex import watch
from serendex_indexer.reindex.job import reindex
from serendex_models.errors import ClusterError
from tests.support.chaos import job, summary
from tests.support.corpus import surprise_model
from tests.support.dialect import answering
from tests.support.jobs import create, eventually, found_ids, hits, intercepted, matches, numbered, put, write

ODD = "cappuccino potato chips"


@pytest.fixture(autouse=True)
def quick_rounds(monkeypatch):
    monkeypatch.setattr(watch, "PAUSE_SECONDS", 0.05)


@pytest.fixture
def shop(cluster, index):
    create(cluster, index, shards=2)
    put(cluster, index, numbered(40))
    install(cluster, surprise_model(), index=index)
    return index


@contextmanager
def watching(cluster, index, **options):
    """Yields a future of the job's result, which is there after the block."""
    stop = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(reindex, cluster, index=index, watch=True, stop=stop, **options)
        try:
            yield future
        finally:
            stop.set()
    future.result()


def wait_until_scored(cluster, index, model=None, *, but=()):
    model = model or surprise_model()

    def is_scored(source):
        found = source.get("surprise", {})
        expected = pytest.approx(model.score([source.get("title", "")])[0], abs=1e-3)
        return found.get("model") == model.id and found.get("score") == expected

    eventually(
        lambda: all(is_scored(hit["_source"]) for hit in hits(cluster, index) if hit["_id"] not in but)
    )


def retitle(cluster, index, id, **metadata):
    write(cluster, index, {"update": {"_id": id, **metadata}}, {"doc": {"title": ODD}})


@pytest.mark.parametrize("way", ["pipeline", "client side", "no scripted queries"])
def test_partial_updates_and_writes_without_the_text_are_scored(cluster, shop, way):
    options, watched = {}, cluster
    if way == "client side":
        install(cluster, surprise_model(), index=shop, client_side=True)
        options["model"] = surprise_model()
    elif way == "no scripted queries":
        watched = answering(cluster, "script_score", 400, {"error": "expensive queries are not allowed"})
    put(cluster, shop, {"routed": {"title": "chips"}}, routing="a")
    with watching(watched, shop, **options) as running:
        wait_until_scored(cluster, shop)
        retitle(cluster, shop, "5")
        retitle(cluster, shop, "routed", routing="a")
        write(cluster, shop, {"index": {}}, {"price": 1})
        wait_until_scored(cluster, shop)
    assert running.result().scored == 43 + (way == "client side")
    assert running.result().refused == {}


def test_it_reads_only_what_changed_and_nothing_while_idle(cluster, shop):
    requests = []

    def hook(request, send):
        requests.append(request)
        return send(request)

    def wait_until_idle():
        requests.clear()
        eventually(lambda: len(requests) > 12 and all(each.method == "GET" for each in requests[-12:]))

    with watching(intercepted(cluster, hook), shop):
        wait_until_scored(cluster, shop)
        wait_until_idle()
        requests.clear()
        retitle(cluster, shop, "5")
        wait_until_scored(cluster, shop)
        searches = [each for each in requests if matches(each, "POST .*/_(search|update_by_query) ")]
    assert searches
    for request in searches:  # Each of the searches, sent again, can match only the one document.
        query = json.loads(request.body)["query"]
        assert set(found_ids(cluster, shop, query, preference=request.params.get("preference"))) <= {"5"}, (
            query
        )


def test_it_follows_a_swap_a_new_index_and_a_new_model(cluster, shop):
    with watching(cluster, f"{shop}*"):
        wait_until_scored(cluster, shop)
        reindex(cluster, index=shop, to=f"{shop}-2")
        retitle(cluster, shop, "5")
        wait_until_scored(cluster, shop)

        create(cluster, f"{shop}-later")
        put(cluster, f"{shop}-later", {"1": {"title": ODD}})
        install(cluster, model := surprise_model("paper"), index=f"{shop}*")
        wait_until_scored(cluster, f"{shop}*", model)


def test_it_follows_a_data_stream_through_a_rollover(cluster, site):
    stream = site.name
    cluster.request("PUT", f"/_index_template/{stream}", body={"index_patterns": [stream], "data_stream": {}})
    write(cluster, stream, {"create": {}}, {"@timestamp": "2020-01-01", "title": "chips"})
    install(cluster, surprise_model(), index=stream)
    with watching(cluster, stream) as running:
        wait_until_scored(cluster, stream)
        newest = cluster.request("POST", f"/{stream}/_rollover")["new_index"]
        write(cluster, stream, {"create": {"_id": "1"}}, {"@timestamp": "2020-01-02", "title": "chips"})
        retitle(cluster, newest, "1")
        wait_until_scored(cluster, stream)
    assert running.result().scored == 2


def test_documents_that_cannot_be_scored_are_named_and_left(cluster, index, caplog):
    mappings = {"dynamic": False, "properties": {"title": {"type": "text"}, "version": {"type": "keyword"}}}
    create(cluster, index, mappings=mappings)
    cluster.request("POST", f"/{index}/_bulk", body=b'{"index":{"_id":"exact"}}\n{"version":1.10}\n')
    put(cluster, index, {"dear": {"price": "dear"}} | numbered(5))
    cluster.request("PUT", f"/{index}/_mapping", body={"properties": {"price": {"type": "float"}}})
    # `install` refuses an index with such a value, so it is kept from seeing the document.
    install(intercepted(cluster, without_document("exact")), surprise_model(), index=index)

    with watching(cluster, index) as running:
        wait_until_scored(cluster, index, but=("exact", "dear"))
        eventually(lambda: "'dear'" in caplog.text)

    assert sorted(running.result().refused) == ["dear", "exact"]
    assert "1.10 would become 1.1" in caplog.text
    assert found_ids(cluster, index, {"term": {"version": "1.10"}}) == ["exact"]


def without_document(id):
    def hook(request, send):
        if request.path.endswith("/_search") and request.body:
            body = json.loads(request.body)
            among = body.get("query", {"match_all": {}})
            body["query"] = {"bool": {"must": [among], "must_not": [{"ids": {"values": [id]}}]}}
            request = replace(request, body=json.dumps(body).encode())
        return send(request)

    return hook


def test_a_pipeline_that_stops_scoring_does_not_make_it_write_for_ever(cluster, shop):
    with watching(cluster, shop) as running:
        wait_until_scored(cluster, shop)
        cluster.request("PUT", f"/{shop}/_settings", body={"final_pipeline": None})
        retitle(cluster, shop, "5")
        eventually(lambda: cluster.request("GET", f"/{shop}/_doc/5")["_version"] == 4)
        retitle(cluster, shop, "6")
        eventually(lambda: cluster.request("GET", f"/{shop}/_doc/6")["_version"] == 4)
        retitle(cluster, shop, "7")
        eventually(lambda: cluster.request("GET", f"/{shop}/_doc/7")["_version"] == 4)
    assert cluster.request("GET", f"/{shop}/_doc/5")["_version"] == 4
    assert {"5", "6"} <= running.result().refused.keys()


def test_external_versions_stop_it_before_it_writes(cluster, shop):
    put(cluster, shop, {"1": {"title": ODD}}, version=1000, version_type="external")
    with pytest.raises(ClusterError, match="external versions"):
        reindex(cluster, index=shop, watch=True)
    assert {hit["_version"] for hit in hits(cluster, shop)} == {1, 1000}


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send a process a signal that it handles")
def test_the_command_ends_with_a_summary_when_it_is_terminated(cluster, url, shop):
    with job(url, shop, "--watch") as process:
        wait_until_scored(cluster, shop)
        process.terminate()
        assert summary(process)["scored"] > 0
