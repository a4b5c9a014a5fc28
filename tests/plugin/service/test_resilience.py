"""The service while its cluster is away, its models change, and it is asked too much."""

import logging
import shutil
import socket
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack

import httpx
import pytest

from serendex_indexer.cluster.connection import Cluster
from serendex_models.errors import ClusterError
from tests.support.glossary import terms_model
from tests.support.serving import Relay, eventually, served, stocked

SUGGEST = "/suggest?q=thin+fried+salty+slices&counts=true"


@pytest.fixture
def whole(cluster, tmp_path):
    with stocked(cluster, tmp_path) as settings:
        yield settings


@pytest.fixture
def relay(whole):
    relay = Relay(whole["cluster"].transport)
    whole["cluster"] = Cluster(relay)
    return relay


def best(web):
    return next(iter(web.get(SUGGEST).raise_for_status().json()["suggestions"]), {})


def test_suggestions_outlive_the_cluster_and_searches_do_not_wait_for_it(whole, relay):
    with served(**whole) as web:
        assert "hits" in best(web)
        relay.down = True
        # Both before and after the background check has noticed.
        for _ in range(2):
            refused = web.get("/search?q=chips")
            assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
            assert "secret-host" not in refused.text
            assert best(web).keys() == {"term", "confidence"}
            eventually(lambda: web.get("/health").json()["cluster"] == "down")
        relay.requests.clear()
        assert [web.get(route).status_code for route in ("/search?q=a", "/similar?id=1", "/ready")] == [
            503,
            503,
            200,
        ]
        assert not any(request.path.endswith("search") for request in relay.requests)
        assert "serendex_cluster_up 0.0" in web.get("/metrics").text
        relay.down = False
        eventually(lambda: web.get("/search?q=chips").status_code == 200)
        assert all(request.path.startswith(f"/{whole['index']}/") for request in relay.requests)


def test_it_starts_without_the_cluster_only_if_it_has_something_else_to_serve(whole, relay):
    index_alone = {"cluster": whole["cluster"], "index": whole["index"]}
    with served(**index_alone) as web:
        relay.down = True
        eventually(lambda: web.get("/ready").status_code == 503)
        assert web.get("/health").status_code == 200
    with pytest.raises(ClusterError), served(**index_alone):
        pass
    with served(**whole) as web:
        assert (best(web)["term"], web.get("/search").status_code) == ("potato chips", 503)
        relay.down = False
        eventually(lambda: web.get("/search").status_code == 200)


def test_a_retrained_model_is_picked_up_with_no_dropped_request(whole):
    stop = threading.Event()

    def keep_asking(web):
        answered = 0
        while not stop.is_set():
            answered += web.get(SUGGEST).raise_for_status().is_success
        return answered

    with served(**whole) as web, ThreadPoolExecutor() as pool:
        callers = [pool.submit(keep_asking, web) for _ in range(3)]
        try:
            terms_model().save(whole["terms"])
            eventually(lambda: web.get("/health").json()["models"]["terms"] == terms_model().id)
        finally:
            stop.set()
        assert all(caller.result() for caller in callers)
        assert best(web).get("term") != "potato chips"


@pytest.mark.parametrize("kind", ["terms", "surprise"])
def test_a_damaged_model_is_refused_while_the_old_one_serves(whole, tmp_path, kind, monkeypatch, caplog):
    monkeypatch.setattr(logging.getLogger("serendex"), "handlers", [caplog.handler])
    spare = shutil.copytree(whole[kind], tmp_path / "spare")
    with served(**whole) as web:
        before = best(web), web.get("/explain?q=coffee+chips").json()
        max(whole[kind].iterdir(), key=lambda file: file.stat().st_size).write_bytes(b"cut short")
        eventually(lambda: web.get("/health").json()["status"] == "degraded")
        assert (best(web), web.get("/explain?q=coffee+chips").json()) == before
        assert "serendex_model_refused 1.0" in web.get("/metrics").text
        eventually(lambda: "damaged" in caplog.text)
        shutil.copytree(spare, whole[kind], dirs_exist_ok=True)
        eventually(lambda: web.get("/health").json()["status"] == "ok")


def test_a_term_is_blocked_without_a_restart(whole, tmp_path):
    blocked = tmp_path / "blocked.txt"
    blocked.write_text("")
    with served(terms=whole["terms"], blocked=blocked) as web:
        assert best(web)["term"] == "potato chips"
        blocked.write_text("Potato Chips\n")
        eventually(lambda: best(web).get("term") != "potato chips")


def test_searches_past_the_queue_are_shed_and_suggestions_go_on(whole, relay):
    relay.gate = threading.Event()
    with served(**whole) as web, ThreadPoolExecutor(160) as pool:
        with httpx.Client(base_url=web.base_url, limits=httpx.Limits(), timeout=60, trust_env=False) as crowd:
            searches = [pool.submit(crowd.get, "/search?q=chips") for _ in range(160)]
            try:
                assert "overloaded" in next(as_completed(searches)).result().json()["detail"]
                assert web.get("/suggest?q=potato").json()["suggestions"]
            finally:
                relay.gate.set()
            statuses = [search.result().status_code for search in searches]
        assert set(statuses) == {200, 503}
        assert web.get("/search?q=chips").status_code == 200


def test_only_a_few_bodies_are_held_at_once(whole):
    with served(surprise=whole["surprise"]) as web:
        with ExitStack() as unfinished:
            for _ in range(20):
                upload = unfinished.enter_context(
                    socket.create_connection((web.base_url.host, web.base_url.port))
                )
                upload.sendall(b"POST /score HTTP/1.1\r\nhost: localhost\r\ncontent-length: 99\r\n\r\n{")
            eventually(lambda: web.post("/score", json={"texts": []}).status_code == 503)
        eventually(lambda: web.post("/score", json={"texts": []}).status_code == 200)
