"""`watch` repairs what the pipeline misses, and reads only what changed."""

import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import pytest

from serendex_indexer.cluster import reading
from serendex_indexer.install import install
from serendex_indexer.reindex import watch
from serendex_indexer.reindex.job import reindex
from serendex_models.errors import ClusterError
from tests.support.chaos import job, summary
from tests.support.corpus import surprise_model
from tests.support.dialect import answering, restricted, without_clearing_scrolls
from tests.support.jobs import create, eventually, found_ids, hits, intercepted, matches, numbered, put, write

ODD = "cappuccino potato chips"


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


def writes(cluster, index):
    stats = cluster.request("GET", f"/{index}/_stats/indexing")
    return stats["_all"]["primaries"]["indexing"]["index_total"]


def test_a_pipeline_that_stops_scoring_does_not_make_it_write_for_ever(cluster, shop, caplog):
    with watching(cluster, shop) as running:
        wait_until_scored(cluster, shop)
        cluster.request("PUT", f"/{shop}/_settings", body={"final_pipeline": None})
        for id in "567":
            retitle(cluster, shop, id)
            eventually(lambda id=id: f"'{id}'" in caplog.text)
    assert writes(cluster, shop) == 2 * (40 + 3)
    assert running.result().refused.keys() == {"5", "6", "7"}


@pytest.mark.parametrize("client_side", [False, True])
def test_it_keeps_external_versions(cluster, index, client_side):
    create(cluster, index, shards=2)
    put(cluster, index, numbered(30), version=1, version_type="external")
    install(cluster, model := surprise_model(), index=index, client_side=client_side)
    with watching(cluster, index, model=model if client_side else None):
        for version in (2, 3):
            wait_until_scored(cluster, index)
            put(cluster, index, numbered(30), version=version, version_type="external")


def test_a_document_is_left_alone_while_it_is_being_written(cluster, shop):
    """The writer is driven by the job's own rounds. It edits 5 in each, 6 in every third, and 7 once."""
    rounds, written = [], []

    def hook(request, send):
        if matches(request, "/_stats/") and 0 < len(rounds) <= 30:
            for id in ["5", *["6"] * (len(rounds) % 3 == 1), *["7"] * (len(rounds) == 2)]:
                write(cluster, shop, {"update": {"_id": id}}, {"doc": {"title": f"{ODD} {len(rounds)}"}})
        if matches(request, "/_stats/") and rounds:
            rounds.append(None)
        if matches(request, "_update_by_query") and rounds:
            ids = json.loads(request.body)["script"]["params"]["versions"][""]
            written.extend((id, len(rounds) > 31) for id in ids)
        return send(request)

    with watching(intercepted(cluster, hook), shop) as running:
        wait_until_scored(cluster, shop)
        rounds.append(None)
        eventually(lambda: len(rounds) > 31)
        wait_until_scored(cluster, shop)
    assert running.result().refused == {}
    assert {("5", True), ("6", True), ("7", False)} <= set(written)
    assert [id for id, after_the_writer in written if not after_the_writer] in (["7"], ["6", "7"])


def test_a_backlog_is_held_a_part_at_a_time(cluster, shop, monkeypatch):
    monkeypatch.setattr(watch, "_MOST_WAITING", 3)
    with watching(cluster, shop) as running:
        wait_until_scored(cluster, shop)
    assert running.result().scored == 40


def test_a_user_who_may_not_clear_scrolls_does_not_use_them_up(cluster, shop, monkeypatch):
    def open_scrolls():
        nodes = cluster.request("GET", "/_nodes/stats/indices/search")["nodes"].values()
        return sum(node["indices"]["search"]["scroll_current"] for node in nodes)

    if not cluster.engine.opensearch:
        pytest.skip("Elasticsearch lets every user clear a scroll")
    cluster.request("DELETE", "/_search/scroll/_all", missing_ok=True)
    monkeypatch.setattr(reading, "_MOST_OPEN_SCROLLS", 6)
    asked = []

    def hook(request, send):
        asked.extend([request] * request.path.startswith("/_nodes/"))
        assert request.params.get("scroll", "30s") == "30s", "reading a few documents needs no scroll"
        return send(request)

    with watching(intercepted(without_clearing_scrolls(cluster), hook), shop):
        wait_until_scored(cluster, shop)
        retitle(cluster, shop, "5")
        wait_until_scored(cluster, shop)
        retitle(cluster, shop, "6")
        eventually(lambda: len(asked) > 6)
        assert open_scrolls() == 6
        cluster.request("DELETE", "/_search/scroll/_all")  # As when they expire.
        wait_until_scored(cluster, shop)


def test_it_stops_when_its_user_loses_sight_of_a_field(cluster, shop, monkeypatch):
    monkeypatch.setattr(watch, "_CHANGE_SECONDS", 0)
    limited = threading.Event()
    user = restricted(cluster, shop, active=limited.is_set)
    with pytest.raises(ClusterError, match="hides a part"), watching(user, shop) as running:
        wait_until_scored(cluster, shop)
        limited.set()
        write(cluster, shop, {"update": {"_id": "5"}}, {"doc": {"title": ODD, "cost": 3}})
        eventually(running.done)
    assert cluster.request("GET", f"/{shop}/_doc/5")["_source"]["cost"] == 3


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send a process a signal that it handles")
def test_the_command_ends_with_a_summary_when_it_is_terminated(cluster, url, shop):
    with job(url, shop, "--watch") as process:
        wait_until_scored(cluster, shop)
        process.terminate()
        assert summary(process)["scored"] > 0
