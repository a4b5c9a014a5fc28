"""The service while its cluster is away, its models change, and it is asked too much."""

import logging
import shutil
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest

from serendex.service import server
from serendex_indexer.cluster.connection import Cluster
from serendex_indexer.cluster.local import free_port
from serendex_models.terms.suggester import Suggester
from tests.support.corpus import surprise_model
from tests.support.glossary import terms_model
from tests.support.programs import serving
from tests.support.serving import Relay, eventually, forwarding, metric, served, stocked
from tests.support.shop import fill, filled, snacks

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


def connected(web):
    return socket.create_connection((web.base_url.host, web.base_url.port), timeout=30)


def best(web):
    return next(iter(web.get(SUGGEST).raise_for_status().json()["suggestions"]), {})


def test_suggestions_outlive_the_cluster_and_searches_do_not_wait_for_it(whole, relay):
    with served(**whole) as web:
        eventually(lambda: "hits" in best(web))
        relay.down = True
        # Both before and after the background check has noticed.
        for _ in range(2):
            refused = web.get("/search?q=chips")
            assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
            assert "secret-host" not in refused.text
            assert best(web)["term"] == "potato chips"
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
        assert {request.path.split("/")[1] for request in relay.requests} <= {whole["index"], "_search"}


@pytest.mark.parametrize("with_models", [False, True])
def test_the_command_starts_while_the_cluster_is_down_and_finds_the_fields_later(whole, url, with_models):
    port, models = free_port(), ["--terms", whole["terms"]] if with_models else []
    command = [Path(sys.executable).with_name("serendex"), "serve", "--index", whole["index"], *models]
    with serving(*command, "--url", f"http://127.0.0.1:{port}", stderr=subprocess.DEVNULL) as (web, _):
        assert web.get("/search?q=chips").status_code == 503
        assert web.get("/ready").status_code == (200 if with_models else 503)
        assert web.get("/about").json()["fields"] == []
        with forwarding(port, url):
            eventually(lambda: web.get("/search?q=chips").status_code == 200)
            assert web.get("/about").json()["fields"] == ["title"]


def test_a_missing_index_is_named_and_served_once_it_is_back(cluster, index):
    fill(cluster, index, snacks(5))
    with served(cluster=cluster, index=index) as web:
        cluster.request("DELETE", f"/{index}")
        for _ in range(2):  # Both before and after the background check has noticed.
            assert web.get("/search?q=chips").json() == {"detail": f"the index {index} does not exist"}
            eventually(lambda: web.get("/ready").status_code == 503)
        fill(cluster, index, snacks(5), prefix=None)
        eventually(lambda: "no surprise model is installed" in web.get("/search?q=chips").text)
        cluster.request("DELETE", f"/{index}")
        fill(cluster, index, snacks(5))
        eventually(lambda: web.get("/search?q=chips").status_code == 200)


def test_it_says_when_the_surprise_model_is_not_the_installed_one(whole, cluster, monkeypatch, caplog):
    monkeypatch.setattr(logging.getLogger("serendex"), "handlers", [caplog.handler])
    with served(**whole) as web:
        assert ("warning" in web.get("/health").json(), metric(web, "model_mismatch")) == (False, 0)
    with filled(cluster, snacks(5)) as other, served(**{**whole, "index": other}) as web:
        assert surprise_model().id in web.get("/health").json()["warning"]
        assert metric(web, "model_mismatch") == 1
    assert f"is not the one installed on {other} (given)" in caplog.text


@pytest.mark.parametrize("sent", [b"", b"GET /hea", b"GET /health HTTP/1.1\r\nhost: localhost\r\n\r\nGET /"])
def test_a_connection_that_sends_no_whole_request_is_closed(whole, monkeypatch, sent):
    monkeypatch.setattr(server, "HEAD_SECONDS", 0.5)
    with served(terms=whole["terms"]) as web, connected(web) as connection:
        connection.sendall(sent)
        assert connection.makefile("rb").read().count(b"200 OK") == sent.count(b"\r\n\r\n")


def test_silent_connections_make_way_for_a_request(whole, monkeypatch):
    monkeypatch.setattr(server, "HEAD_SECONDS", 600)
    monkeypatch.setattr(server, "MAX_CONNECTIONS", 50)
    with served(terms=whole["terms"]) as web, ExitStack() as stack:
        silent = [stack.enter_context(connected(web)) for _ in range(100)]
        assert best(web)["term"] == "potato chips"
        assert silent[0].recv(1) == b""


def test_a_head_past_the_limit_is_refused(whole):
    with served(terms=whole["terms"]) as web:
        statuses = [
            web.get("/health", headers={"cookie": "a" * size}).status_code
            for size in (60_000, 60_000, 66_000)
        ]
    assert statuses == [200, 200, 400]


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
        eventually(lambda: metric(web, "words_in_memory"))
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


def held_predictions(monkeypatch):
    """Predictions wait until the gate is set. The list collects the texts of each batch."""
    gate, batches, suggest_all = threading.Event(), [], Suggester.suggest_all

    def held(model, texts, **options):
        gate.wait(30)
        batches.append(texts)
        return suggest_all(model, texts, **options)

    monkeypatch.setattr(Suggester, "suggest_all", held)
    return gate, batches


def test_descriptions_that_wait_go_together_and_each_gets_its_own_answer(whole, monkeypatch):
    texts = ["thin fried salty slices", "fried and salty", "slices of something", "salty thin and crisp"]
    asked = [{"q": text, "top": top, "min_confidence": 0} for text in texts for top in (1, 2, 3)]
    with served(terms=whole["terms"]) as web:
        alone = [web.get("/suggest", params=params).json() for params in asked]
    gate, batches = held_predictions(monkeypatch)
    with served(terms=whole["terms"]) as web, ThreadPoolExecutor(len(asked)) as pool:
        replies = [pool.submit(web.get, "/suggest", params=params) for params in asked]
        time.sleep(1)  # For them to arrive.
        gate.set()
        assert [reply.result().json() for reply in replies] == alone
    assert max(map(len, batches)) > 1


def test_while_the_network_is_busy_a_keystroke_gets_the_terms_of_an_earlier_one(whole, monkeypatch):
    with served(terms=whole["terms"]) as web, ThreadPoolExecutor(6) as pool:
        earlier = web.get("/suggest?q=thin+fried+salty+sli").json()
        gate, _ = held_predictions(monkeypatch)
        try:
            others = [pool.submit(web.get, f"/suggest?q=unwanted+email+{number}") for number in range(6)]
            time.sleep(1)  # For them to arrive.
            assert web.get("/suggest?q=thin+fried+salty+slices").json() == earlier
            assert web.get("/suggest?q=pota").json()["suggestions"][0]["term"] == "potato chips"
            assert not any(other.done() for other in others)
        finally:
            gate.set()
        assert all(other.result().is_success for other in others)
        assert web.get("/suggest?q=thin+fried+salty+slices").is_success
        assert metric(web, "lagging_suggestions_total") == 1


def test_only_a_few_bodies_are_held_at_once(whole):
    with served(surprise=whole["surprise"]) as web:
        with ExitStack() as unfinished:
            for _ in range(20):
                upload = unfinished.enter_context(connected(web))
                upload.sendall(b"POST /score HTTP/1.1\r\nhost: localhost\r\ncontent-length: 99\r\n\r\n{")
            eventually(lambda: web.post("/score", json={"texts": []}).status_code == 503)
        eventually(lambda: web.post("/score", json={"texts": []}).status_code == 200)
