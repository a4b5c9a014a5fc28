"""Suggestions follow the documents that the served index shows, and can be narrowed to a facet's value."""

import itertools
import threading

import pytest

from serendex.service import follower
from serendex_indexer.cluster.connection import Cluster
from serendex_models.terms.train.training import train_terms
from tests.support.corpus import products
from tests.support.serving import Relay, eventually, served
from tests.support.shop import fill, filled

TITLES = products(300, seed=1)[0]
GOODS = {
    "a": {"title": "Quiet Dishwasher", "brand": "Appliances", "cost": "confidential"},
    "b": {"title": "Steel Dishwasher", "brand": "Appliances"},
    "c": {"title": "Dishwasher Tablets", "brand": "Cleaning"},
    "d": {"title": "Dishcloth", "brand": "Cleaning"},
    "e": {"title": "PlayStation 4 Console", "brand": "Games: used"},
    "f": {"title": "Quizmaster Prototype", "brand": "Secret"},
    "g": {"title": "Quilt, ask sales@shop.example or https://shop.example/wholesale", "brand": "Beds"},
}


@pytest.fixture(scope="module")
def terms(tmp_path_factory):
    folder = tmp_path_factory.mktemp("live") / "terms"
    train_terms([*TITLES, *(f"Quizmaster {title}" for title in TITLES[:20])], encoder=None).save(folder)
    return folder


@pytest.fixture
def shop(cluster, index, terms):
    documents = {str(id): {"title": title} for id, title in enumerate(TITLES)} | GOODS
    fill(cluster, index, documents, shards=2)
    return {"terms": terms, "cluster": cluster, "index": index, "facets": ["brand"], "show": ["brand"]}


def ask(web, text, **options):
    return web.get("/suggest", params={"q": text, **options}).raise_for_status().json()


def suggested(web, text, **options):
    return [each["term"] for each in ask(web, text, **options)["suggestions"]]


def put(cluster, index, id, title):
    cluster.request("PUT", f"/{index}/_doc/{id}?refresh", body={"title": title})


def test_a_new_document_is_suggested_and_corrected_to_until_it_is_changed_or_deleted(shop, cluster, index):
    with served(**shop) as web:
        assert "airpods" not in suggested(web, "airp")
        put(cluster, index, "new", "AirPods MX532")
        eventually(lambda: suggested(web, "airp")[:1] == ["airpods"], seconds=10)
        assert ask(web, "airpods mx5")["suggestions"][0]["term"] == "airpods mx532"
        assert ask(web, "airpdos")["suggestions"][0]["kind"] == "correction"
        assert web.get("/search?q=airpdos").json()["rescue"] == {"kind": "spelling", "terms": ["airpods"]}
        put(cluster, index, "new", "Airship")
        eventually(lambda: suggested(web, "air") == ["airship"], seconds=10)
        cluster.request("DELETE", f"/{index}/_doc/new?refresh")
        eventually(lambda: "airship" not in suggested(web, "air"), seconds=10)


def test_addresses_are_not_suggested(shop):
    with served(**shop) as web:
        assert "quilt" in suggested(web, "quil")
        offered = " ".join(term for text in ("sal", "sho", "wholes", "htt") for term in suggested(web, text))
        assert not any(part in offered for part in ("sales", "example", "wholesale", "https"))


def test_an_edge_ngram_field_behind_a_filtered_alias_reveals_no_hidden_word(cluster, index, terms, whole):
    grams = {"type": "edge_ngram", "min_gram": 2, "max_gram": 5}
    analysis = {
        "filter": {"grams": grams},
        "analyzer": {"starts": {"tokenizer": "lowercase", "filter": "grams"}},
    }
    body = {
        "settings": {"analysis": analysis},
        "mappings": {"properties": {"title": {"type": "text", "analyzer": "starts"}}},
        "aliases": {f"{index}-public": {"filter": {"ids": {"values": ["shown"]}}}},
    }
    cluster.request("PUT", f"/{index}", body=body)
    put(cluster, index, "shown", "Quizmania Espresslike")
    put(cluster, index, "hidden", "Quizmaster Espresso")
    models = {"terms": terms, "surprise": whole["surprise"]}
    with served(**models, cluster=cluster, index=f"{index}-public", fields=["title"]) as web:
        assert suggested(web, "qui")[0] == "quizmania"
        for route in ("/suggest?q=qui", "/suggest?q=quizmastr&min_confidence=0", "/search?q=quizmastr"):
            assert "quizmaster" not in web.get(route).raise_for_status().text.lower()
        assert "espresso" in web.get("/explain?q=espresso").json()["unknown"]


def test_a_slow_cluster_and_steady_writes_never_empty_the_list(shop, cluster, index):
    relay, numbers = Relay(cluster.transport), itertools.count()
    with served(**{**shop, "cluster": Cluster(relay)}) as web:
        relay.delay = 0.6

        def has_followed():
            put(cluster, index, f"new{next(numbers)}", "Zeppelin")
            assert "dishwasher" in suggested(web, "dishw", counts=True)
            assert web.get("/health").json()["status"] == "ok"
            return "zeppelin" in suggested(web, "zepp")

        eventually(has_followed)


def test_until_the_first_read_ends_nothing_is_offered_and_health_says_so(shop, cluster, monkeypatch):
    gate, changes = threading.Event(), follower.Follower.changes
    monkeypatch.setattr(follower.Follower, "changes", lambda *given: gate.wait(30) and changes(*given))
    with served(**shop) as web:
        health = web.get("/health").json()
        assert (health["status"], "being read" in health["warning"]) == ("degraded", True)
        assert (suggested(web, "quiz"), web.get("/ready").status_code) == ([], 503)
        assert web.get("/search?q=dishwasher").json()["with_all_words"] == 3
        gate.set()
        eventually(lambda: web.get("/health").json()["status"] == "ok")
        assert "quizmaster" in suggested(web, "quiz")


def test_an_alias_is_followed_to_a_new_filter_and_to_another_index(shop, cluster, index):
    alias = f"{index}-public"
    cluster.request("PUT", f"/{index}/_alias/{alias}")
    with served(**{**shop, "index": alias}) as web, filled(cluster, {"1": {"title": "Quince"}}) as other:
        assert "quizmaster" in suggested(web, "quiz")
        public = {"filter": {"bool": {"must_not": {"term": {"brand": "Secret"}}}}}
        cluster.request("PUT", f"/{index}/_alias/{alias}", body=public)
        eventually(lambda: "quizmaster" not in suggested(web, "quiz"), seconds=10)
        swap = [{"remove": {"index": index, "alias": alias}}, {"add": {"index": other, "alias": alias}}]
        cluster.request("POST", "/_aliases", body={"actions": swap})
        eventually(lambda: suggested(web, "qui") == ["quince"], seconds=10)


def test_a_filter_that_shows_as_many_documents_with_the_same_numbers_is_noticed(cluster, index, terms):
    """The first document of each shard has the sequence number 0."""
    fill(cluster, index, {str(id): {"title": f"item{id}x"} for id in range(20)}, shards=2)
    body = {"query": {"term": {"_seq_no": 0}}}
    first, second = (
        hit["_id"] for hit in cluster.request("POST", f"/{index}/_search", body=body)["hits"]["hits"]
    )

    def show(id):
        cluster.request("PUT", f"/{index}/_alias/{index}-one", body={"filter": {"ids": {"values": [id]}}})

    show(first)
    with served(terms=terms, cluster=cluster, index=f"{index}-one") as web:
        assert suggested(web, "ite") == [f"item{first}x"]
        show(second)
        eventually(lambda: suggested(web, "ite") == [f"item{second}x"])


def test_past_the_cap_the_newest_documents_are_kept(cluster, index, terms, monkeypatch):
    monkeypatch.setattr(follower, "MAX_TOKENS", 300)
    titles = ["Zeppelin", *TITLES, "Airship"]
    fill(cluster, index, {str(id): {"title": title} for id, title in enumerate(titles)})
    with served(terms=terms, cluster=cluster, index=index) as web:
        assert (suggested(web, "airs"), suggested(web, "zepp")) == (["airship"], [])
        assert "more words than are kept" in web.get("/health").json()["warning"]


def test_synonyms_hold_in_the_box_and_on_enter_and_are_reloaded(shop, tmp_path):
    file = tmp_path / "synonyms.txt"
    file.write_text("ps4 => playstation 4\nps5 => playstation 5 pro\n", encoding="utf-8")
    with served(**shop, synonyms=file) as web:
        assert suggested(web, "ps4")[0] == "playstation 4"
        assert "playstation 5 pro" not in suggested(web, "ps5")
        assert [hit["id"] for hit in web.get("/search?q=ps4").json()["hits"]] == ["e"]
        file.write_text("duvet, quilt\n", encoding="utf-8")
        eventually(lambda: "quilt" in suggested(web, "duvet"))


def test_completions_counts_and_searches_keep_to_a_facets_values(shop):
    with served(**shop) as web:
        [appliance, *others] = ask(web, "dish", facet="brand:Appliances", counts=True)["suggestions"]
        assert (appliance["term"], appliance["hits"], others) == ("dishwasher", 2, [])
        assert "dishcloth" in suggested(web, "dish", facet="brand:Cleaning")
        assert suggested(web, "plays", facet="brand:Games: used")[0] == "playstation"
        assert suggested(web, "dish", facet="brand:Absent") == []
        either = {"q": "dishwasher", "facet": ["brand:Cleaning", "brand:Beds"]}
        assert [hit["id"] for hit in web.get("/search", params=either).json()["hits"]] == ["c"]
        assert "quilt" in suggested(web, "qui", facet=either["facet"])
        for route in ("/suggest", "/search", "/discover"):
            for facet in ("cost:confidential", "brand"):
                reply = web.get(route, params={"q": "dish", "facet": facet})
                assert (reply.status_code, reply.json()["detail"].endswith("are: brand")) == (422, True)


def test_discoveries_keep_to_a_facets_value(whole):
    with served(**whole, facets=["brand"]) as web:
        every, some = (
            {hit["fields"]["brand"] for hit in web.get("/discover", params=params).json()["hits"]}
            for params in ({}, {"facet": "brand:snacks"})
        )
    assert some == {"snacks"} < every


def test_the_list_can_have_the_best_documents_and_the_term_within_a_facet(shop):
    with served(**shop) as web:
        assert ask(web, "dishw").keys() == {"suggestions"}
        reply = ask(web, "dishw", documents=2, scopes=1)
        assert reply["scopes"] == [{"term": "dishwasher", "facet": "brand", "value": "Appliances", "hits": 2}]
        assert [sorted(hit["fields"]) for hit in reply["documents"]] == [["brand", "title"]] * 2
        narrowed = ask(web, "dishw", documents=2, scopes=1, facet="brand:Cleaning")
        assert ([hit["id"] for hit in narrowed["documents"]], narrowed["scopes"]) == (["c"], [])
        assert narrowed["documents"][0]["title"] == "Dishwasher Tablets"


def test_a_facet_may_be_a_dynamically_mapped_field_but_not_plain_text(shop, run, url):
    with served(**{**shop, "facets": ["cost"]}) as web:
        assert suggested(web, "qui", facet="cost:confidential")[0] == "quiet"
    result = run("serve", "--url", url, "--port", 0, "--index", shop["index"], "--facet", "title")
    assert "title cannot be one of --facet; name a keyword field" in result.stderr
