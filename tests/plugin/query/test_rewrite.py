"""`rewrite`, on a user's own bodies."""

import copy
import re

import pytest
from elasticsearch.dsl import Search
from hypothesis import given
from hypothesis import strategies as st

import serendex
from tests.support.glossary import terms_model
from tests.support.hardware import TITLES, hardware_model
from tests.support.shop import filled, ids, surprise

DOCUMENTS = {
    title: {
        "title": title,
        "brand": title.split()[0],
        "number": number,
        "surprise": surprise(
            1.0 if title in ("Fenwick 18-Volt Cordless Drill", "Everly 18-Tooth Saw Blade") else 0.1
        ),
    }
    for number, title in enumerate([*TITLES, "Acme hummus tub"])
}


@pytest.fixture(scope="module")
def shop(cluster):
    with filled(cluster, DOCUMENTS) as index:
        yield index


@pytest.fixture
def send(cluster, shop):
    return lambda body: cluster.request("POST", f"/{shop}/_search", body=body)


def rewrite(body, **options):
    return serendex.rewrite(body, hardware_model(), **options)


def titles(reply):
    return [hit["_id"] for hit in reply["hits"]["hits"]]


def every_word(text):
    return {"match": {"title": {"query": text, "operator": "and"}}}


@pytest.mark.parametrize(
    "query",
    [
        every_word("18v cordles drill"),
        {"match": {"title": {"query": "18v cordles drill", "minimum_should_match": "100%"}}},
        {"multi_match": {"query": "18v cordles drill", "fields": ["title^2", "brand"], "operator": "and"}},
        {"bool": {"must": every_word("18v cordles drill"), "should": {"match": {"brand": "Borg"}}}},
        {
            "function_score": {
                "query": {"dis_max": {"queries": [every_word("18v cordles drill")]}},
                "weight": 2,
            }
        },
    ],
)
def test_the_text_is_read_wherever_it_stands_and_keeps_its_operator(send, query):
    assert titles(send({"query": query})) == []
    assert sorted(titles(send(rewrite({"query": query})))) == [
        title for title in TITLES if "18-Volt" in title
    ]


def test_every_plain_hit_stays_and_no_score_falls(send):
    body = {"query": {"match": {"title": "5gal paint rollr"}}, "size": 500}
    plain, read = (
        {hit["_id"]: hit["_score"] for hit in send(each)["hits"]["hits"]} for each in (body, rewrite(body))
    )
    assert plain
    assert all(read[id] >= score for id, score in plain.items())


def test_filters_aggregations_sorts_and_names_are_left_alone(send):
    own = {"match": {"title": {"query": "18v drill", "operator": "and", "_name": "mine"}}}
    rest = {"filter": [{"match": {"title": "cordless"}}], "must_not": {"match": {"brand": "Acme"}}}
    body = {
        "query": {"bool": {"must": own, **rest}},
        "post_filter": {"match": {"title": "drill"}},
        "aggs": {"brands": {"terms": {"field": "brand"}}},
        "sort": [{"number": "desc"}],
        "highlight": {"fields": {"title": {}}},
    }
    before = copy.deepcopy(body)
    read = rewrite(body)
    assert body == before
    assert read | {"query": None} == body | {"query": None}
    assert read["query"]["bool"] | {"must": None} == {"must": None, **rest}
    reply = send(read)
    assert [title.split()[0] for title in titles(reply)] == ["Fenwick", "Everly", "Dunmore", "Corvus", "Borg"]
    assert len(reply["aggregations"]["brands"]["buckets"]) == 5
    assert "<em>Volt</em>" in reply["hits"]["hits"][0]["highlight"]["title"][0]


def test_only_the_named_text_is_read():
    brand = {"match": {"brand": "Corvus and Dunmore"}}
    read = rewrite({"query": {"bool": {"must": [brand, every_word("18v")]}}}, text="18v")
    assert read["query"]["bool"]["must"][0] == brand
    assert "18 volt" in str(read)


@pytest.mark.parametrize(
    "body",
    [
        {},
        {"query": {"match_phrase": {"title": "18v"}}},
        {"query": {"match": {"title": " "}}},
        {"query": {"term": {"a": 1}}},
    ],
)
def test_a_body_without_a_text_comes_back_as_it_was(body):
    assert rewrite(body) == body


def test_the_boost_lifts_only_hits_with_all_the_words_as_they_were_read(send):
    body = rewrite({"query": {"match": {"title": "18v drill"}}, "size": 30})
    plain, boosted = (
        {hit["_id"]: hit["_score"] for hit in send(each)["hits"]["hits"]}
        for each in (body, serendex.boost(body))
    )
    assert [id for id in plain if boosted[id] > plain[id] * 1.01] == ["Fenwick 18-Volt Cordless Drill"]


PIECES = [*"0125/.,-x\"' ٠½×#%İ拡", "18", "in", "v", "by", "gal", "five", "drill", "bolw", "wall", "paper"]


@given(st.text(max_size=20) | st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_gives_a_query_that_the_engine_accepts_and_no_correction_alters_a_number(send, text):
    assert not send(rewrite({"query": every_word(text)}))["_shards"]["failed"]
    reading = hardware_model().read(text)
    assert not any(
        re.search(r"\d", reading.text[one.start : one.end] + one.text) for one in reading.corrections
    )


def test_a_description_finds_its_terms(send):
    body = serendex.rewrite({"query": every_word("spread made from chickpeas")}, terms_model())
    assert titles(send(body)) == ["Acme hummus tub"]


def test_a_dsl_search_stays_one(send):
    search = Search().query("match", title={"query": "2x4", "operator": "and"}).filter("term", brand="Borg")
    assert titles(send(rewrite(search).to_dict()))[0] == "Borg 2 in. x 4 in. Pine Stud"
    assert titles(send(search.to_dict())) == []


def test_a_retriever_is_read_too():
    standard = {"standard": {"query": every_word("18v")}}
    assert "18 volt" in str(
        rewrite({"retriever": {"linear": {"retrievers": [{"retriever": standard, "weight": 2}]}}})
    )


def test_search_reads_the_text_of_a_body(cluster, shop):
    found = serendex.search(
        cluster, body={"query": every_word("4 foot ladder")}, index=shop, terms=hardware_model()
    )
    assert sorted(ids(found)) == [title for title in TITLES if "4 ft." in title]


@pytest.mark.parametrize(
    ("body", "terms", "message"),
    [
        ({"match": {"title": "18v"}}, None, "whole search body"),
        ({"query": {"match": "18v"}}, None, "malformed"),
        ({"query": every_word("18v")}, "folder", "Suggester.load"),
    ],
)
def test_what_cannot_be_rewritten_is_named(body, terms, message):
    with pytest.raises(serendex.InputError, match=message):
        serendex.rewrite(body, terms or hardware_model())
