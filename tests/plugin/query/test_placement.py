"""Where `search` puts surprises, held against a real engine."""

import json
import random
from copy import deepcopy
from dataclasses import replace
from itertools import pairwise

import pytest
from elasticsearch.dsl import Search
from hypothesis import given, settings
from hypothesis import strategies as st

from serendex.query.boost import boost
from serendex.query.search import search
from serendex_models.errors import ClusterError, InputError
from tests.support import openapi
from tests.support.jobs import intercepted
from tests.support.shop import CHEAP, FLAVOURS, fill, filled, ids, surprise

SNACK, SAUCE = {"0": 0.7, "1": 0.3}, {"5": 0.9, "0": 0.1}
CHIPS = {"query": {"match": {"title": "potato chips"}}}


def document(title, score, topics=SNACK, price=5, brand="odd", **options):
    return {"title": title, "surprise": surprise(score, topics, **options), "price": price, "brand": brand}


def catalogue():
    """Many ties. The best finds tie with plain hits too, so that they come from the middle of the list."""
    draw = random.Random(0)
    titles = [" ".join([*draw.sample(FLAVOURS, number % 3), "potato chips"]) for number in range(90)]
    titles += [f"{flavour} crackers" for flavour in FLAVOURS * 5] + ["corn chips"] * 20
    plain = {
        str(number): document(title, 0.4, price=number % 20, brand=f"brand{number % 29}")
        for number, title in enumerate(titles)
    }
    odd = {
        "first": document("cappuccino potato chips", 0.999, price=15, brand="first"),
        "twin": document("potato chips, cappuccino", 0.998, price=15, brand="first"),
        "second": document("wasabi licorice potato chips", 0.997, brand="brand3"),
        "third": document("haggis potato chips", 0.996),
        "fourth": document("eel potato chips", 0.995, brand="fourth"),
        "mild": document("dill potato chips", 0.96, brand="mild"),
        "another kind": document("potato chips sauce", 1, SAUCE),
        "another model": document("cola potato chips", 1, model="older"),
        "one word": document("kayak chips", 1),
        "barely relevant": document("potato chips " + "and more " * 40, 1),
    }
    rows = [*plain.items(), *odd.items()]
    draw.shuffle(rows)
    return {id: {**row, "number": number} for number, (id, row) in enumerate(rows)}


DOCUMENTS = catalogue()
BEST = ["first", "second", "third"]


@pytest.fixture(scope="module")
def shop(cluster):
    with filled(cluster, DOCUMENTS, shards=2) as index:
        yield index


@pytest.fixture(scope="module")
def ask(cluster, shop):
    return lambda body: cluster.request("POST", f"/{shop}/_search", body=body)


def lifted(found):
    return [hit.id for hit in found.hits if hit.lifted]


def reply_ids(reply):
    return [hit["_id"] for hit in reply["hits"]["hits"]]


@pytest.mark.parametrize(
    "what", [{"text": "potato chips"}, {"text": "potato chips", "partial": True}, {"body": CHIPS}]
)
def test_the_best_hits_stay_and_the_best_surprises_of_their_kind_take_three_places(cluster, shop, what):
    plain, found = (search(cluster, **what, index=shop, strength=strength) for strength in (0, 0.2))
    assert {at: hit.id for at, hit in enumerate(found.hits) if hit.lifted} == dict(
        zip((3, 6, 9), BEST, strict=True)
    )
    assert [hit for hit in found.hits if not hit.lifted] == plain.hits[:7]
    assert found.total == plain.total


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_indexing_does_not_choose_the_surprises(cluster, index, seed):
    rows = [*DOCUMENTS.items(), *((f"tie{number}", document("potato chips", 0.3)) for number in range(1500))]
    random.Random(seed).shuffle(rows)
    fill(cluster, index, dict(rows), rank_features=bool(seed))
    assert lifted(search(cluster, "potato chips", index=index)) == BEST


@pytest.mark.parametrize("text", ["crackers", "corn chips", "cappuccino", "potato chips kayak"])
def test_a_page_with_no_good_surprise_stays_as_it_is(cluster, shop, text):
    assert search(cluster, text, index=shop) == search(cluster, text, index=shop, strength=0)


def test_a_higher_strength_lifts_more_but_never_to_the_top(cluster, shop):
    found = [search(cluster, body=CHIPS, index=shop, strength=each) for each in (0, 0.05, 0.2, 1, 1000)]
    assert [lifted(each) for each in found] == [[], BEST[:1], BEST, *[[*BEST, "fourth", "mild"]] * 2]
    assert len({each.hits[0].id for each in found}) == 1


def test_a_negative_strength_is_the_boosts(cluster, shop, ask):
    found = search(cluster, body=CHIPS, index=shop, strength=-1, size=200)
    assert ids(found) == reply_ids(ask(boost(CHIPS | {"size": 200}, strength=-1)))


EXTRAS = [
    {},
    {"post_filter": CHEAP},
    {"min_score": 0.3},
    {"collapse": {"field": "brand"}},
    {"sort": ["_score", "number"]},
    {
        "rescore": {
            "window_size": 200,
            "query": {"rescore_query": {"match_phrase": {"title": "potato chips"}}},
        }
    },
    {"query": {"bool": {"filter": CHEAP}}},
]


@pytest.mark.parametrize("extra", EXTRAS)
@settings(max_examples=4)
@given(st.lists(st.integers(1, 45), min_size=1, max_size=7, unique=True), st.sampled_from([0.2, 5]))
def test_pages_neither_repeat_nor_skip(cluster, shop, ask, extra, cuts, strength):
    options = {"body": CHIPS | extra, "index": shop, "strength": strength}
    whole = search(cluster, **options, size=200)
    edges = [0, *sorted(cuts), 70, 200]
    pages = [search(cluster, **options, offset=a, size=b - a) for a, b in pairwise(edges)]
    assert [hit for page in pages for hit in page.hits] == whole.hits
    assert lifted(whole)

    def listed(ids):
        return sorted(DOCUMENTS[id]["brand"] if "collapse" in extra else id for id in ids)

    assert listed(ids(whole)) == listed(reply_ids(ask(CHIPS | extra | {"size": 200})))


@pytest.mark.parametrize("size", [10, 13])
@pytest.mark.parametrize("frozen", [False, True])
def test_search_after_walks_the_same_list(cluster, shop, size, frozen):
    body = CHIPS | {"sort": ["_score", "number"]}
    whole = search(cluster, body=body, index=shop, size=200)
    if frozen:
        opened = cluster.request("POST", f"/{shop}/_search/point_in_time", params={"keep_alive": "10s"})
        body["pit"] = {"id": opened["pit_id"]}
    walked, cursor = [], {}
    while (page := search(cluster, body=body | cursor, index=shop, size=size)).hits:
        walked += page.hits
        cursor = {"search_after": page.reply["hits"]["hits"][-1]["sort"]}
    assert (walked, lifted(whole)) == (whole.hits, BEST)


@pytest.mark.skipif(not openapi.available(), reason="needs Elastic's API descriptions under SERENDEX_DATA")
def test_elasticsearchs_description_accepts_the_searches_for_a_knn_body(cluster, shop):
    knn = {"field": "embedding", "query_vector": [1.0, 0.0], "k": 50, "num_candidates": 100}
    sent = []

    def without_knn(request, send):
        lines = [json.loads(line) for line in request.body.splitlines()]
        sent.extend(deepcopy(lines[1::2]))
        text = "".join(json.dumps({key: line[key] for key in line.keys() - {"knn"}}) + "\n" for line in lines)
        return send(replace(request, body=text.encode()))

    found = search(intercepted(cluster, without_knn), body=CHIPS | {"knn": knn}, index=shop)
    assert lifted(found) == BEST
    for body in sent:
        assert body["knn"] == knn
        assert not openapi.violations("POST", "/products/_search", body=body)


def test_a_body_keeps_its_filter_aggregations_highlights_and_source_in_one_request(cluster, shop, ask):
    body = {
        "query": {
            "bool": {
                "must": {"match": {"title": {"query": "potato chips", "_name": "words"}}},
                "filter": CHEAP,
            }
        },
        "aggs": {"brands": {"terms": {"field": "brand"}, "aggs": {"best": {"top_hits": {"size": 1}}}}},
        "highlight": {"fields": {"title": {}}},
        "_source": ["price"],
        "fields": ["number"],
        "size": 12,
    }
    original, requests = deepcopy(body), []
    counted = intercepted(cluster, lambda request, send: requests.append(request) or send(request))
    found = search(counted, body=body, index=shop)
    assert (len(requests), body, len(found.hits)) == (1, original, 12)
    assert lifted(found) == ["second", "third", "fourth"]
    assert found.aggregations == ask(body)["aggregations"]
    plain = {hit["_id"]: hit for hit in ask(body | {"size": 200})["hits"]["hits"]}
    for hit, raw in zip(found.hits, found.reply["hits"]["hits"], strict=True):
        was = plain[hit.id]
        assert (hit.score, hit.source, hit.highlight) == (was["_score"], was["_source"], was["highlight"])
        assert hit.texts == {"title": DOCUMENTS[hit.id]["title"]}
        assert (raw["matched_queries"], raw["fields"]["number"]) == (["words"], was["fields"]["number"])


@pytest.mark.parametrize(
    "extra", [{}, {"from": 20}, {"sort": ["number"]}, {"sort": ["number"], "search_after": [50]}]
)
def test_a_shelf_has_the_surprises_and_leaves_the_list_alone(cluster, shop, ask, extra):
    found = search(cluster, body=CHIPS | extra, index=shop, shelf=True)
    assert (ids(found), lifted(found)) == (reply_ids(ask(CHIPS | extra)), [])
    assert [hit.id for hit in found.surprises] == BEST


def test_a_shelf_does_not_repeat_the_first_page(cluster, shop):
    assert search(cluster, "potato chips", index=shop, shelf=True, size=200).surprises == []


@pytest.mark.parametrize("sort", [["number"], [{"price": "desc"}, "_score"]])
def test_a_sort_by_a_field_is_obeyed(cluster, shop, ask, sort):
    body = CHIPS | {"sort": sort}
    assert ids(search(cluster, body=body, index=shop)) == reply_ids(ask(body))


def test_a_hit_that_scores_far_above_the_rest_is_not_displaced(cluster, shop, ask):
    pins = {"constant_score": {"filter": {"ids": {"values": list("012345")}}, "boost": 1000}}
    body = {"query": {"bool": {"must": CHIPS["query"], "should": pins}}}
    found = search(cluster, body=body, index=shop)
    assert (ids(found)[:6], lifted(found)) == (reply_ids(ask(body))[:6], BEST[:2])


def test_a_dsl_search_and_a_boosted_body_are_placed_as_the_plain_body_is(cluster, shop):
    expected = search(cluster, body=CHIPS, index=shop)
    for body in (Search().query(CHIPS["query"]), boost(CHIPS, strength=3)):
        assert search(cluster, body=body, index=shop) == expected


def test_an_index_without_the_fields_is_searched_plainly(cluster, index):
    fill(cluster, index, {str(number): {"title": "potato chips"} for number in range(12)}, prefix=None)
    assert ids(search(cluster, body=CHIPS, index=index)) == [str(number) for number in range(10)]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "either `text`"),
        ({"text": "chips", "body": CHIPS}, "either `text`"),
        ({"text": CHIPS}, "either `text`"),
        ({"body": CHIPS["query"]}, "whole search body"),
        ({"body": CHIPS, "filter": CHEAP}, "has its own query"),
        ({"body": CHIPS | {"from": 9999}}, "at most 10,000"),
        ({"body": CHIPS | {"size": "ten"}}, "whole numbers"),
        (
            {"body": CHIPS | {"sort": ["_score", "number"], "search_after": [1, 2], "size": 5}},
            "10 or more hits",
        ),
        ({"body": {"retriever": {"standard": CHIPS}}}, "use boost"),
        ({"body": CHIPS, "strength": float("nan")}, "strength must be a number"),
    ],
)
def test_a_mistake_names_its_cure(cluster, shop, options, words):
    with pytest.raises(InputError, match=words):
        search(cluster, index=shop, **options)


def test_a_body_that_the_engine_refuses_is_an_error(cluster, shop):
    with pytest.raises(ClusterError, match="cheap"):
        search(cluster, body={"query": {"range": {"price": {"lt": "cheap"}}}}, index=shop)
