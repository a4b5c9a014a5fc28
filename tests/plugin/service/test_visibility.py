"""Behind a filtered alias, no route reveals a word that only hidden documents hold."""

import re

import pytest

from serendex_indexer.cluster.connection import Cluster
from serendex_models.terms.suggester import Suggester
from tests.support.corpus import surprise_model
from tests.support.serving import Relay, eventually, metric, served, stocked

ODD = "Cappuccino Espresso Potato Chips"
SALTY = "thin fried salty slices"


@pytest.fixture
def whole(cluster, tmp_path):
    with stocked(cluster, tmp_path) as settings:
        yield settings


@pytest.fixture
def relay(cluster):
    return Relay(cluster.transport)


@pytest.fixture
def hiding(whole, cluster, relay):
    """Sets an alias to hide the documents with any of some words, and gives the settings that serve it."""

    def hide(words):
        alias = f"{whole['index']}-public"
        hidden = {"filter": {"bool": {"must_not": {"match": {"title": words}}}}}
        cluster.request("PUT", f"/{whole['index']}/_alias/{alias}", body=hidden)
        return {**whole, "index": alias, "cluster": Cluster(relay)}

    return hide


def suggested(web, text, **options):
    reply = web.get("/suggest", params={"q": text, **options}).raise_for_status()
    return [each["term"] for each in reply.json()["suggestions"]]


def go_away(web, relay):
    relay.down = True
    eventually(lambda: web.get("/health").json()["cluster"] == "down")


def test_only_terms_that_find_visible_documents_are_suggested(hiding, relay):
    settings = hiding("spam")
    texts = ("spa", "unwanted email sent in bulk")
    assert all(Suggester.load(settings["terms"]).suggest(text)[0].term == "spam" for text in texts)
    with served(**settings) as web:
        eventually(lambda: "potato chips" in suggested(web, SALTY))
        for term in suggested(web, SALTY, min_confidence=0, top=20):
            assert web.get("/search", params={"q": term, "rescue": False}).json()["all_words"]
        assert not any("spam" in suggested(web, text, min_confidence=0) for text in texts)
        assert "spam" not in web.get("/search", params={"q": texts[1]}).raise_for_status().text.lower()
        go_away(web, relay)
        assert not any("spam" in suggested(web, text, min_confidence=0) for text in texts)


def test_a_hidden_term_gives_its_place_to_the_next(hiding):
    settings = hiding("spam")
    text = "unwanted email in a bag"
    first, *others = [
        each.term for each in Suggester.load(settings["terms"]).suggest(text, top=3, min_confidence=0)
    ]
    assert first == "spam"
    assert "potato chips" in others
    with served(**settings) as web:
        eventually(lambda: suggested(web, text, top=1, min_confidence=0) == ["potato chips"])


def test_nothing_is_revealed_before_the_cluster_has_first_answered(hiding, relay):
    relay.down = True
    with served(**hiding("spam")) as web:
        assert suggested(web, "spa") == suggested(web, SALTY) == []
        assert web.get("/explain", params={"q": ODD}).status_code == 503
        assert web.post("/score", json={"texts": [ODD]}).status_code == 503
        relay.down = False
        eventually(lambda: "potato chips" in suggested(web, SALTY))


def test_a_term_goes_when_its_last_document_is_hidden_and_stays_away_in_an_outage(
    hiding, whole, cluster, relay
):
    with served(**hiding("secret")) as web:
        eventually(lambda: "spam" in suggested(web, "spa"))
        cluster.request(
            "POST", f"/{whole['index']}/_update/602?refresh", body={"doc": {"title": "secret spam"}}
        )
        eventually(lambda: "spam" not in suggested(web, "spa"), seconds=20)
        go_away(web, relay)
        assert "spam" not in suggested(web, "spa")


def test_a_keystroke_needs_no_request_while_the_index_is_unchanged(whole, relay):
    with served(**{**whole, "cluster": Cluster(relay)}) as web:
        eventually(lambda: metric(web, "words_in_memory"))
        relay.requests.clear()
        assert suggested(web, "potato c", top=1) == ["potato chips"]
        assert not any(b"potato" in (request.body or b"") for request in relay.requests)


def test_words_of_a_keyword_field_are_not_taken_to_find_it(whole):
    with served(**{**whole, "fields": ["title.whole"], "show": [], "index": _with_keyword(whole)}) as web:
        eventually(lambda: metric(web, "words_in_memory"))
        assert "potato chips" not in suggested(web, SALTY)


def _with_keyword(whole):
    title = {"type": "text", "fields": {"whole": {"type": "keyword"}}}
    whole["cluster"].request("PUT", f"/{whole['index']}/_mapping", body={"properties": {"title": title}})
    whole["cluster"].request("POST", f"/{whole['index']}/_update_by_query?refresh")
    return whole["index"]


def test_topics_hold_no_hidden_word(hiding, relay):
    topics = [topic.words for side in surprise_model().explain(ODD).sides for topic in side.topics]
    secret = next(word for words in topics for word in words[:3] if word not in ODD.lower())
    routes = [
        f"/explain?q={ODD}",
        f"/search?q={ODD}&explain=true",
        "/discover?explain=true",
        "/similar?id=600&explain=true",
    ]
    with served(**hiding(secret)) as web:
        eventually(lambda: web.get(routes[0]).json()["sides"][0]["topics"][0]["words"])
        assert not any(
            re.search(rf"\b{secret}\b", web.get(route).raise_for_status().text) for route in routes
        )
        go_away(web, relay)
        assert not re.search(rf"\b{secret}\b", web.get(routes[0]).text)


def test_a_guess_at_a_hidden_word_is_answered_like_any_unknown_word(hiding):
    texts = ["espresso potato chips", "zqxjvwkq potato chips"]
    assert len(set(surprise_model().score(texts))) == 2
    with served(**hiding("espresso")) as web:
        guess, unknown = (web.get("/explain", params={"q": text}).raise_for_status().text for text in texts)
        assert guess.replace("espresso", "zqxjvwkq") == unknown
        scores = web.post("/score", json={"texts": [*texts, "guitar potato chips"]}).json()["scores"]
    assert scores[0] == scores[1]
    assert scores[2:] == surprise_model().score(["guitar potato chips"])


def test_a_description_that_no_visible_document_holds_is_withheld(hiding):
    with served(**hiding("spam"), descriptions=True) as web:
        eventually(lambda: suggested(web, SALTY))
        assert "slices" not in web.get("/suggest", params={"q": SALTY}).text
