"""Scoring by reindex jobs: in place, on the client's side, and on the way into a copy."""

import itertools
import json

import pytest

from serendex_indexer.install import install
from serendex_indexer.reindex import shards
from serendex_indexer.reindex.job import reindex
from serendex_indexer.reindex.state import lock
from serendex_models.errors import ClusterError, InputError
from tests.support.corpus import products, surprise_model
from tests.support.jobs import before, contents, create, dying_after, hits, intercepted, matches, put, write

DOCUMENTS = {str(number): {"title": title} for number, title in enumerate(products(200, seed=1)[0])} | {
    "bare": {}
}
CHANGED = "cappuccino potato chips"
WAYS = pytest.mark.parametrize("allow", [[], ["new-versions"]], ids=["same versions", "new versions"])


@pytest.fixture
def model():
    return surprise_model()


@pytest.fixture
def filled(cluster, index):
    create(cluster, index, shards=2)
    put(cluster, index, DOCUMENTS, routing="a")
    return index


def assert_scored(cluster, index, model):
    sources = [hit["_source"] for hit in hits(cluster, index)]
    expected = model.score([source.get("title", "") for source in sources])
    assert [source["surprise"]["score"] for source in sources] == pytest.approx(list(expected), abs=1e-3)


def retitle(cluster, index, id):
    """A bulk partial update, which skips every pipeline."""
    write(cluster, index, {"update": {"_id": id, "routing": "a"}}, {"doc": {"title": CHANGED}})


@WAYS
@pytest.mark.parametrize("client_side", [False, True])
def test_only_what_is_out_of_date_is_scored(cluster, filled, model, client_side, allow):
    install(cluster, model, index=filled, client_side=client_side)
    options = {"index": filled, "model": model if client_side else None, "allow": allow}

    assert reindex(cluster, **options).scored == 201
    assert_scored(cluster, filled, model)
    assert contents(cluster, filled) == DOCUMENTS
    versions = {hit["_id"]: hit["_version"] for hit in hits(cluster, filled)}
    assert reindex(cluster, **options).scored == 0
    assert {hit["_id"]: hit["_version"] for hit in hits(cluster, filled)} == versions

    retitle(cluster, filled, "5")
    assert reindex(cluster, **options).scored == 1
    assert_scored(cluster, filled, model)
    assert reindex(cluster, **options).scored == 0


@WAYS
@pytest.mark.parametrize(("client_side", "moment"), [(False, "_update_by_query"), (True, "_bulk")])
def test_a_writer_who_comes_between_read_and_write_wins(cluster, filled, model, client_side, moment, allow):
    cluster.request("PUT", f"/{filled}/_settings", body={"refresh_interval": -1})
    install(cluster, model, index=filled, client_side=client_side)

    def change():
        retitle(cluster, filled, "5")
        write(cluster, filled, {"delete": {"_id": "6", "routing": "a"}})

    done = reindex(
        before(cluster, moment, change), index=filled, model=model if client_side else None, allow=allow
    )

    found = contents(cluster, filled)
    assert (found["5"], "6" in found, done.contended) == ({"title": CHANGED}, False, 0)
    assert_scored(cluster, filled, model)


@WAYS
def test_the_users_own_pipelines_do_not_run_twice(cluster, index, model, allow):
    names = {kind: f"{index}-{kind}" for kind in ("default_pipeline", "final_pipeline")}
    for kind, name in names.items():
        cluster.request(
            "PUT",
            f"/_ingest/pipeline/{name}",
            body={"processors": [{"append": {"field": "trail", "value": kind}}]},
        )
    try:
        create(cluster, index, settings=names)
        put(cluster, index, DOCUMENTS)
        once = contents(cluster, index)
        install(cluster, model, index=index)
        for options in ({"allow": allow}, {"to": f"{index}-new"}, {"rollback": True}):
            reindex(cluster, index=index, **options)
            put(cluster, index, {"1": DOCUMENTS["1"]})
            assert contents(cluster, index) == once
            assert_scored(cluster, index, model)
    finally:
        for name in names.values():
            cluster.request("DELETE", f"/_ingest/pipeline/{name}", missing_ok=True)


def test_a_document_that_is_being_written_is_left_alone_and_counted(cluster, filled, model):
    install(cluster, model, index=filled)
    edits = itertools.count()

    def hook(request, send):
        if matches(request, "/_refresh"):
            edit = {"doc": {"title": f"chips {next(edits)}"}}
            write(cluster, filled, {"update": {"_id": "5", "routing": "a"}}, edit)
        assert not (matches(request, "_update_by_query") and b'"5"' in request.body)
        return send(request)

    done = reindex(intercepted(cluster, hook), index=filled)
    assert (done.scored, done.contended) == (200, 1)


def test_batches_follow_the_rate_and_one_that_is_refused_is_sent_again(cluster, filled, model):
    install(cluster, model, index=filled)
    sizes = []

    def hook(request, send):
        if matches(request, "_update_by_query"):
            sizes.append(int(request.params["scroll_size"]))
            if len(sizes) == 1:
                return 429, {"error": {"type": "rejected_execution_exception"}}
        return send(request)

    assert reindex(intercepted(cluster, hook), index=filled, rate=150).scored == 201
    assert max(sizes) == 150
    assert_scored(cluster, filled, model)


def test_a_copy_is_scored_on_the_way(cluster, filled, model):
    install(cluster, model, index=filled)
    reindex(cluster, index=filled, to=f"{filled}-new")
    assert_scored(cluster, filled, model)
    assert reindex(cluster, index=filled).scored == 0


def test_an_index_made_by_the_user_needs_its_own_installation(cluster, filled, model):
    install(cluster, model, index=filled)
    create(cluster, new := f"{filled}-new")
    with pytest.raises(ClusterError, match=f"install DIR --index {new}"):
        reindex(cluster, index=filled, to=new)
    install(cluster, model, index=new)
    reindex(cluster, index=filled, to=new)
    put(cluster, filled, {"later": {"title": CHANGED}})
    assert_scored(cluster, filled, model)


def test_a_killed_job_is_taken_over_and_a_throttle_reaches_the_engine(cluster, filled, model, monkeypatch):
    monkeypatch.setattr(lock, "_is_running", lambda pid: False)
    install(cluster, model, index=filled)

    def running():
        tasks = cluster.request(
            "GET", "/_tasks", params={"actions": "*byquery", "detailed": True, "group_by": "none"}
        )
        return [task for task in tasks["tasks"] if filled in task["description"]]

    with pytest.raises(ClusterError, match="killed"):
        reindex(dying_after(cluster, "GET /_tasks/"), index=filled, rate=2, allow=["new-versions"])
    assert running()
    assert reindex(cluster, index=filled).scored > 100
    assert not running()
    assert_scored(cluster, filled, model)


def test_a_task_that_the_cluster_lost_is_started_again(cluster, filled, model):
    install(cluster, model, index=filled)
    starts = []

    def hook(request, send):
        if matches(request, "_update_by_query"):
            starts.append(request)
            if len(starts) == 1:
                return 200, {"task": "gone:1"}
        return send(request)

    assert reindex(intercepted(cluster, hook), index=filled, allow=["new-versions"]).scored == 201


def test_where_expensive_queries_are_forbidden_edits_are_found_from_here(cluster, filled, model, caplog):
    install(cluster, model, index=filled)

    def hook(request, send):
        refusal = {"error": {"reason": "'search.allow_expensive_queries' is set to false"}}
        return (400, refusal) if b"script_score" in (request.body or b"") else send(request)

    assert reindex(intercepted(cluster, hook), index=filled).scored == 201
    retitle(cluster, filled, "5")
    assert reindex(intercepted(cluster, hook), index=filled).scored == 0
    assert "`model` finds them" in caplog.text
    assert reindex(intercepted(cluster, hook), index=filled, model=model).scored == 1
    assert_scored(cluster, filled, model)


@WAYS
def test_a_document_that_the_index_now_refuses_does_not_hold_up_the_rest(cluster, index, model, allow):
    create(cluster, index, mappings={"dynamic": False, "properties": {"title": {"type": "text"}}})
    put(cluster, index, {"odd": {"title": CHANGED, "price": "dear"}} | DOCUMENTS)
    cluster.request("PUT", f"/{index}/_mapping", body={"properties": {"price": {"type": "float"}}})
    install(cluster, model, index=index)

    done = reindex(cluster, index=index, rate=1e6, allow=allow)

    assert (done.scored, list(done.refused)) == (201, ["odd"])
    assert contents(cluster, index)["odd"] == {"title": CHANGED, "price": "dear"}


def test_every_index_of_a_data_stream_is_scored_and_none_is_moved(cluster, index, model):
    cluster.request("PUT", f"/_index_template/{index}", body={"index_patterns": [index], "data_stream": {}})
    try:
        for _ in range(2):
            write(cluster, index, {"create": {}}, {"@timestamp": "2020-01-01", "title": CHANGED})
            cluster.request("POST", f"/{index}/_rollover")
        install(cluster, model, index=index)
        assert reindex(cluster, index=index).scored == 2
        assert_scored(cluster, index, model)
        with pytest.raises(ClusterError, match="is a data stream"):
            reindex(cluster, index=index, to=f"{index}-new")
    finally:
        cluster.request("DELETE", f"/_data_stream/{index}", missing_ok=True)
        cluster.request("DELETE", f"/_index_template/{index}")


def test_what_cannot_be_scored_is_refused(cluster, filled, model):
    with pytest.raises(ClusterError, match="no surprise model is installed"):
        reindex(cluster, index=filled)
    install(cluster, model, index=filled, client_side=True)
    with pytest.raises(InputError, match="`model`"):
        reindex(cluster, index=filled)
    with pytest.raises(InputError, match=f"has model {model.id} installed"):
        reindex(cluster, index=filled, model=surprise_model("paper"))
    install(cluster, model, index=filled)
    cluster.request("PUT", f"/{filled}/_block/write")
    with pytest.raises(ClusterError, match="blocked"):
        reindex(cluster, index=filled)
    cluster.request("PUT", f"/{filled}/_settings", body={"final_pipeline": None, "blocks.write": None})
    with pytest.raises(ClusterError, match="does not run the model's pipeline"):
        reindex(cluster, index=filled)


def test_an_index_that_would_lose_fields_is_refused(cluster, index, model):
    create(
        cluster,
        index,
        mappings={"_source": {"excludes": ["body"]}, "properties": {"title": {"type": "text"}}},
    )
    install(cluster, model, index=index)
    with pytest.raises(ClusterError, match="would be lost"):
        reindex(cluster, index=index)


@pytest.mark.parametrize("block", ["write", "read_only", "read_only_allow_delete", "closed"])
def test_an_index_that_takes_no_writes_is_skipped_and_named(cluster, index, model, block, run, url):
    names = [f"{index}-{number}" for number in range(3)]
    for name in names:
        create(cluster, name)
        put(cluster, name, {"1": {"title": CHANGED}})
    install(cluster, model, index=f"{index}-*")
    if block == "closed":
        cluster.request("POST", f"/{names[0]}/_close")
    else:
        cluster.request("PUT", f"/{names[0]}/_settings", body={f"blocks.{block}": True})
    try:
        result = run("reindex", "--index", f"{index}-*", "--url", url, "--json")
    finally:
        if block != "closed":
            cluster.request("PUT", f"/{names[0]}/_settings", body={f"index.blocks.{block}": False})

    done = json.loads(result.stdout)
    assert (result.exit_code, done["scored"], list(done["skipped"])) == (0, 2, names[:1])
    assert f"Skipped {names[0]}" in result.stderr


def test_an_index_that_is_blocked_during_the_job_is_skipped(cluster, index, model):
    for name in (first := f"{index}-1", f"{index}-2"):
        create(cluster, name)
        put(cluster, name, {"1": {"title": CHANGED}})
    install(cluster, model, index=f"{index}-*")
    blocking = before(cluster, "_update_by_query", lambda: cluster.request("PUT", f"/{first}/_block/write"))
    done = reindex(blocking, index=f"{index}-*")
    assert (done.scored, list(done.skipped)) == (1, [first])


@pytest.mark.parametrize("client_side", [False, True])
def test_a_large_index_is_checked_in_parts(cluster, filled, model, client_side, monkeypatch):
    monkeypatch.setattr(shards, "SCAN_PART", 30)
    cluster.request("PUT", f"/{filled}/_settings", body={"max_result_window": 25})
    install(cluster, model, index=filled, client_side=client_side)
    options = {"index": filled, "model": model if client_side else None}
    assert reindex(cluster, **options).scored == 201
    for id in ("0", "29", "199"):
        retitle(cluster, filled, id)
    assert reindex(cluster, **options).scored == 3
