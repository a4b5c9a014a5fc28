"""The service's routes and its safe defaults, over real HTTP."""

import http.client
import logging
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from serendex.query.discover import discover
from serendex.query.search import search
from serendex.query.similar import similar
from serendex_models.terms.suggester import Suggester
from tests.support.corpus import surprise_model
from tests.support.serving import eventually, metric, served
from tests.support.shop import fill

ODD = "Cappuccino Espresso Potato Chips"
SALTY = {"q": "thin fried salty slices"}


@pytest.fixture(scope="module")
def web(whole):
    with served(**whole) as client:
        yield client


def test_suggestions_are_the_models_and_carry_no_training_text(whole):
    expected = Suggester.load(whole["terms"]).suggest(SALTY["q"], top=2, min_confidence=0)
    with served(terms=whole["terms"]) as web:
        reply = web.get("/suggest", params={**SALTY, "top": 2, "min_confidence": 0}).json()
        assert reply["suggestions"] == [
            {"term": each.term, "confidence": each.confidence, "kind": each.kind} for each in expected
        ]
        assert web.get("/suggest").json() == {"suggestions": []}


def test_suggestions_can_carry_their_hit_counts(web, whole, cluster):
    both = {"query": {"match": {"title": {"query": "potato chips", "operator": "and"}}}}
    count = cluster.request("POST", f"/{whole['index']}/_count", body=both)["count"]
    best = web.get("/suggest", params={**SALTY, "counts": True}).json()["suggestions"][0]
    assert (best["term"], best["hits"]) == ("potato chips", count)
    assert count == web.get("/search?q=potato+chips").json()["total"] > 1


@pytest.mark.parametrize(
    ("route", "function", "arguments", "options"),
    [
        ("/search?q=potato+chips", search, ["potato chips"], {"strength": 1, "size": 5, "offset": 2}),
        ("/discover?q=", discover, [], {"seed": 7, "size": 4}),
        ("/similar?id=600", similar, ["600"], {"strength": 0.5}),
    ],
)
def test_hits_are_the_functions_with_only_the_given_fields(
    web, whole, cluster, route, function, arguments, options
):
    expected = function(cluster, *arguments, index=whole["index"], fields="title", **options).hits
    hits = web.get(httpx.URL(route).copy_merge_params(options)).json()["hits"]
    assert [hit["lifted"] for hit in hits] == [hit.lifted for hit in expected] != []
    assert [(hit["id"], hit["surprise"], hit["fields"]) for hit in hits] == [
        (hit.id, hit.surprise, {"title": hit.text, "brand": hit.source["brand"]}) for hit in expected
    ]


@pytest.mark.parametrize(("text", "kind"), [(SALTY["q"], "terms"), ("potaot chips", "spelling")])
def test_a_search_that_finds_nothing_is_rescued_and_counted(web, text, kind):
    name = f'rescued_searches_total{{kind="{kind}"}}'
    before = metric(web, name)
    rescued, literal, wanted = (
        web.get("/search", params=params).json()
        for params in ({"q": text}, {"q": text, "rescue": False}, {"q": "potato chips"})
    )
    assert rescued["rescue"] == {"kind": kind, "terms": ["potato chips"]}
    assert rescued["total"] == wanted["total"]
    assert (literal["rescue"], literal["all_words"], wanted["rescue"]) == (None, False, None)
    assert metric(web, name) == before + 1


def test_callers_cannot_choose_the_index_the_fields_or_the_query(web):
    for name in ("index", "fields", "show", "_source", "source", "filter"):
        for route in ("/search?q=a", "/discover?q=a", "/similar?id=1", "/suggest?q=a", "/explain?q=a"):
            reply = web.get(f"{route}&{name}=cost")
            assert reply.status_code == 422
            assert reply.json()["detail"].startswith(f"query.{name}: no such parameter")
    assert web.post("/score?filter=cost", json={"texts": []}).status_code == 422
    for text in ("cost:confidential", "confidential", '{"match_all":{}}', "*"):
        assert web.get("/search", params={"q": text, "rescue": False}).json()["total"] == 0
    assert web.post("/search", json={"query": {"match_all": {}}}).status_code == 405
    assert web.get("/similar", params={"id": "../../_all/_search"}).status_code == 404


def test_a_hit_can_say_which_of_its_words_clash(web):
    clash = web.get("/search", params={"q": ODD, "explain": True}).json()["hits"][0]["clash"]
    marked = [
        [ODD[mark["start"] : mark["end"]].lower() for mark in clash["marks"] if mark["side"] == side]
        for side in (0, 1)
    ]
    assert marked == [side.words for side in surprise_model().explain(ODD).sides]
    assert clash["names"] == [side.name for side in surprise_model().explain(ODD).sides]
    assert len(clash["sides"]) == 2


def test_score_and_explain_are_the_models(web):
    model, texts = surprise_model(), [ODD, "", "potato chips"]
    assert web.post("/score", json={"texts": texts}).json() == {
        "model": model.id,
        "scores": model.score(texts),
    }
    assert web.get("/explain", params={"q": ODD}).json()["score"] == model.explain(ODD).score


@pytest.mark.parametrize(
    "route",
    [
        "/suggest?q=" + "a" * 1001,
        "/suggest?q=a&top=51",
        "/search?q=" + "a" * 1001,
        "/search?size=101",
        "/search?offset=1001",
        "/search?strength=nan",
        "/discover?size=101",
        "/similar",
        "/explain?q=" + "a" * 5001,
    ],
    ids=lambda route: route[:24],
)
def test_a_parameter_past_its_limit_gets_one_line(web, route):
    reply = web.get(route)
    assert reply.status_code == 422
    assert re.fullmatch(r"query\.\w+: .{10,70}", reply.json()["detail"])


def test_a_large_body_is_refused_before_it_is_sent(web):
    connection = http.client.HTTPConnection(web.base_url.host, web.base_url.port, timeout=30)
    connection.request("POST", "/score", headers={"content-length": str(10**10)})
    assert connection.getresponse().status == 413
    connection.close()


def test_other_bodies_past_a_limit_are_refused(web):
    headers = {"content-type": "application/json"}
    assert web.post("/score", content=(b" " * 2**16 for _ in range(17)), headers=headers).status_code == 413
    assert web.post("/score", content=b" " * 2**25, headers=headers).status_code == 413
    assert "Content-Type" in web.post("/score", data={"texts": "chips"}).json()["detail"]
    assert web.post("/score", json={"texts": [""] * 1001}).status_code == 422
    for body in (b"[" * 10**5, b"\xff", b'{"\\ud800": NaN}'):
        assert web.post("/score", content=body, headers=headers).status_code in (400, 422)


def test_a_query_with_too_many_words_for_the_cluster_is_the_callers_fault(whole):
    with served(**{**whole, "fields": ["title", "cost"]}) as web:
        assert web.get(
            "/search", params={"q": "".join(map(chr, range(0x4E00, 0x4E00 + 1000)))}
        ).status_code in (200, 422)


def test_only_known_hosts_and_named_origins_are_served(web, whole):
    site = {"origin": "https://shop.example"}
    assert "access-control-allow-origin" not in web.get("/suggest", headers=site).headers
    hosts = ["localhost:1", "[::1]:1", "search.example", "localhost.shop.example", ""]
    assert [web.get("/", headers={"host": host}).status_code for host in hosts] == [200, 200, 400, 400, 400]
    with served(terms=whole["terms"], origins=["https://shop.example"], hosts=["Search.example"]) as opened:
        reply = opened.get("/suggest", headers={**site, "host": "search.example:443"})
        assert (reply.status_code, reply.headers["access-control-allow-origin"]) == (200, site["origin"])
        assert (
            "access-control-allow-origin"
            not in opened.get("/", headers={"origin": "https://b.example"}).headers
        )


def test_metrics_count_routes_and_hold_no_text(web):
    names = ('requests_total{route="/search",status="200"}', "empty_suggestions_total")
    before = [metric(web, name) for name in names]
    for route in (
        "/search?q=private&rescue=false",
        "/private",
        "/suggest?q=zqxj",
        "/suggest?q=potato",
        "/suggest",
    ):
        web.get(route)
    assert [metric(web, name) for name in names] == [count + 1 for count in before]
    assert "private" not in web.get("/metrics").text


def test_a_crash_is_logged_without_what_was_typed(web, monkeypatch, caplog):
    for method in ("suggest", "complete"):
        monkeypatch.setattr(Suggester, method, lambda _, text, **options: {}[text])
    monkeypatch.setattr(logging.getLogger("serendex"), "handlers", [caplog.handler])
    reply = web.get("/suggest?q=private")
    assert reply.status_code == 500
    eventually(lambda: "KeyError" in caplog.text)
    assert "private" not in caplog.text + reply.text


def test_each_part_serves_alone(whole, cluster, index):
    with served(terms=whole["terms"], descriptions=True) as web:
        assert (
            "slices"
            in web.get("/suggest", params={**SALTY, "counts": True}).json()["suggestions"][0]["description"]
        )
        assert "--index NAME" in web.get("/search").json()["detail"]
    fill(
        cluster, index, {"1": {"title": "chips \ud83e..."}}, prefix=None
    )  # Half an emoji, as a cut can leave.
    with served(cluster=cluster, index=index, fields=["title"]) as web:
        assert web.get("/search?q=chips&explain=true").json()["hits"][0]["surprise"] is None
        assert [web.get(route).status_code for route in ("/discover", "/suggest", "/ready")] == [
            409,
            404,
            200,
        ]


def test_the_command_listens_on_loopback_tells_no_secret_and_stops_on_ctrl_c(whole, url):
    program = Path(sys.executable).with_name("serendex")
    words = [
        program,
        "serve",
        "--port",
        "0",
        "--terms",
        whole["terms"],
        "--index",
        whole["index"],
        "--url",
        url,
    ]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+", process.stdout.readline())[0]
            routes = ("/suggest?q=private", "/search?q=private", "/search?q=private&size=0", "/private")
            assert [httpx.get(address + route, trust_env=False).status_code for route in routes] == [
                200,
                200,
                422,
                404,
            ]
        finally:
            process.send_signal(signal.SIGINT)
        assert (process.stdout.read(), process.wait()) == ("", 0)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ([], "nothing to serve"),
        (["--terms", "absent"], "not a model folder"),
        (["--terms", "absent", "--field", "title"], "give --index too"),
        (["--terms", "absent", "--allow-origin", "shop.example"], "not an origin"),
        (["--terms", "absent", "--allow-host", "search.example:80"], "not a host name"),
        (["--index", "test-absent"], "no such index"),
        (["--index", "{index}", "--show", "colour"], "has no field colour"),
        (["--index", "{index}", "--port", "{taken}"], "choose another --port"),
    ],
)
def test_a_mistake_at_the_start_is_one_line(run, url, whole, options, words):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        given = [option.format(index=whole["index"], taken=taken.getsockname()[1]) for option in options]
        result = run("serve", "--url", url, "--port", 0, *given)
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert words in result.stderr


def test_schemathesis_finds_no_server_error_or_undescribed_reply(web, tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    program = Path(sys.executable).with_name("schemathesis")
    words = [
        program,
        "run",
        f"{web.base_url}/openapi.json",
        "--checks",
        checks,
        "--max-examples",
        "30",
        "--seed",
        "1",
    ]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert "Tested: 10" in done.stdout
