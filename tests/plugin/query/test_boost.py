"""The bodies that `boost` builds. Elasticsearch's knn and retrievers cannot be run here, only described."""

from copy import deepcopy

import pytest
from elasticsearch.dsl import Q, Search

from serendex.query.boost import boost
from serendex_indexer.multiplier import Boost
from serendex_models.errors import InputError
from tests.support import openapi

MATCH = {"match": {"title": "chips"}}
KNN = {"field": "embedding", "query_vector": [1.0, 0.0], "k": 20, "num_candidates": 50}
STANDARD = {"standard": {"query": MATCH}}
ALL_WORDS = {"match": {"title": {"query": "chips", "operator": "and"}}}
BOOST = Boost(0.2, "surprise")
WRAPPED = BOOST.around(MATCH, ALL_WORDS)
RERANKER = {"text_similarity_reranker": {"retriever": STANDARD, "field": "title", "inference_text": "chips"}}


def rescore(window=100):
    return BOOST.rescore(ALL_WORDS, window=window)


def gentle_rescore(window=100):
    return BOOST.gentle.rescore(window=window)


OWN = {"window_size": 30, "query": {"rescore_query": MATCH}}
LEARNED = {"window_size": 40, "learning_to_rank": {"model_id": "ranker"}}
FORMS = {
    "text": ({"query": MATCH}, {"rescore": rescore()}),
    "deep page": ({"query": MATCH, "from": 500, "size": 200}, {"rescore": rescore()}),
    "own rescore": ({"query": MATCH, "rescore": OWN}, {"rescore": [OWN, rescore(30)]}),
    "learned ranker": ({"query": MATCH, "rescore": LEARNED}, {"rescore": [LEARNED, rescore(40)]}),
    "collapse": ({"query": MATCH, "collapse": {"field": "brand"}}, {"query": WRAPPED}),
    "first page of search_after": ({"query": MATCH, "sort": ["_score"]}, {"query": WRAPPED}),
    "in stock first": ({"query": MATCH, "sort": [{"stock": "desc"}, "_score"]}, {"query": WRAPPED}),
    "no query": ({}, {"query": BOOST.gentle.around({"match_all": {}})}),
    "no hits wanted": ({"query": MATCH, "size": 0}, {}),
    "pinned": (
        {"query": {"pinned": {"ids": ["1"], "organic": MATCH}}},
        {"query": {"pinned": {"ids": ["1"], "organic": WRAPPED}}},
    ),
    "pinned and filtered": (
        {"query": {"bool": {"must": [{"pinned": {"ids": ["1"], "organic": MATCH}}]}}},
        {"query": {"bool": {"must": [{"pinned": {"ids": ["1"], "organic": WRAPPED}}]}}},
    ),
    "pinned beside knn": (
        {"knn": KNN, "query": {"pinned": {"ids": ["1"], "organic": MATCH}}},
        {"query": {"pinned": {"ids": ["1"], "organic": WRAPPED}}},
    ),
    "by price": ({"query": MATCH, "sort": [{"price": "asc"}]}, {}),
    "least relevant first": ({"query": MATCH, "sort": {"_score": {"order": "asc"}}}, {}),
    "retriever by price": ({"retriever": {"standard": {"query": MATCH, "sort": ["price"]}}}, {}),
    "knn by price": ({"knn": KNN, "sort": ["price", "id"]}, {}),
    "knn": ({"knn": KNN}, {"rescore": gentle_rescore()}),
    "collapsed knn": ({"knn": KNN, "collapse": {"field": "brand"}}, {}),
    "collapsed knn retriever": ({"retriever": {"knn": KNN}, "collapse": {"field": "brand"}}, {}),
    "collapsed knn and text": (
        {"knn": KNN, "query": MATCH, "collapse": {"field": "brand"}},
        {"query": WRAPPED},
    ),
    "knn and text": ({"knn": [{**KNN, "k": 300}], "query": MATCH}, {"rescore": rescore(300)}),
    "standard retriever": ({"retriever": STANDARD}, {"retriever": {"standard": {"query": WRAPPED}}}),
    "rrf": (
        {"retriever": {"rrf": {"retrievers": [STANDARD, {"knn": KNN}]}}},
        {"retriever": {"rrf": {"retrievers": [{"standard": {"query": WRAPPED}}, {"knn": KNN}]}}},
    ),
}
# Retrievers that Elasticsearch 8.17 does not have yet.
NEWER_FORMS = {
    "linear": (
        {
            "retriever": {
                "linear": {"retrievers": [{"retriever": STANDARD, "weight": 2, "normalizer": "minmax"}]}
            }
        },
        {
            "retriever": {
                "linear": {
                    "retrievers": [
                        {"retriever": {"standard": {"query": WRAPPED}}, "weight": 2, "normalizer": "minmax"}
                    ]
                }
            }
        },
    ),
    "pins over knn": (
        {"retriever": {"pinned": {"ids": ["1"], "retriever": {"knn": KNN}}}},
        {
            "retriever": {
                "pinned": {
                    "ids": ["1"],
                    "retriever": {"rescorer": {"retriever": {"knn": KNN}, "rescore": gentle_rescore(20)}},
                }
            }
        },
    ),
    "reranker": (
        {"retriever": RERANKER},
        {"retriever": {"rescorer": {"retriever": RERANKER, "rescore": rescore(10)}}},
    ),
    "rescorer": (
        {"retriever": {"rescorer": {"retriever": STANDARD, "rescore": OWN}}},
        {"retriever": {"rescorer": {"retriever": STANDARD, "rescore": [OWN, rescore(30)]}}},
    ),
}


@pytest.mark.parametrize("name", FORMS | NEWER_FORMS)
def test_each_body_gets_the_cheapest_valid_form_and_is_itself_untouched(name):
    body, changes = (FORMS | NEWER_FORMS)[name]
    original = deepcopy(body)
    assert boost(body) == original | changes
    assert body == original


OPTIONS = [{}, {"strength": 1, "exhaustive": True}, {"strength": -1}, {"form": "log"}]


@pytest.mark.parametrize("name", FORMS | NEWER_FORMS)
def test_a_second_boost_replaces_the_first(name):
    body, _ = (FORMS | NEWER_FORMS)[name]
    for options in OPTIONS:
        assert boost(boost(body, **options), **options) == boost(body, **options)
        assert boost(boost(body), **options) == boost(body, **options)


@pytest.mark.parametrize("options", OPTIONS)
def test_a_dsl_search_boosted_twice_is_boosted_once(options):
    once = boost(Search().query(MATCH), **options)
    assert boost(once, **options).to_dict() == once.to_dict()


def test_fields_named_like_the_boosts_own_clauses_are_left_alone():
    query = {"bool": {"must": [MATCH], "filter": [{"term": {"rescorer": 5}}, {"term": {"rescore": "yes"}}]}}
    assert boost({"query": query}) == {"query": query, "rescore": rescore()}


def test_a_lone_knn_retriever_becomes_a_rescored_knn_search():
    expected = {"knn": KNN, "min_score": 0.5, "rescore": gentle_rescore()}
    body = {"retriever": {"knn": {**KNN, "min_score": 0.5}}}
    assert boost(body) == expected
    assert boost(Search().extra(**body)).to_dict() == expected


def test_a_dict_may_hold_dsl_queries():
    assert boost({"query": Q(MATCH)}) == boost({"query": MATCH})


def test_a_hybrid_query_stays_outermost():
    assert boost({"query": {"hybrid": {"queries": [MATCH]}}}) == {"query": {"hybrid": {"queries": [WRAPPED]}}}


def test_an_additive_form_adds_a_rank_feature_under_the_prefix():
    feature = {"rank_feature": {"field": "odd.rank", "boost": 2, "saturation": {"pivot": 0.5}}}
    boosted = boost({"query": MATCH}, form="saturation", strength=2, prefix="odd")
    assert boosted == {"query": {"bool": {"must": [MATCH], "should": [feature]}}}


def test_a_stronger_boost_looks_further_down():
    windows = [
        boost({"query": MATCH}, strength=strength)["rescore"]["window_size"] for strength in (0.01, -1, 9)
    ]
    assert windows == [100, 500, 1000]


@pytest.mark.parametrize(
    "options", [{}, {"exhaustive": True}, {"strength": -1, "exhaustive": True}, {"form": "log"}]
)
def test_a_dsl_search_gives_a_new_search_that_can_be_built_on(options):
    search = Search(index="products").query("match", title="chips").params(routing="a")[10:20]
    before = search.to_dict()
    boosted = boost(search, **options)
    assert boosted.to_dict() == boost(before, **options)
    assert (boosted._index, boosted._params, search.to_dict()) == (["products"], {"routing": "a"}, before)
    assert boosted.filter("term", brand="acme").to_dict()["query"]["bool"]["filter"] == [
        {"term": {"brand": "acme"}}
    ]


TOP_HITS = {"brands": {"terms": {"field": "brand"}, "aggs": {"best": {"top_hits": {}}}}}


@pytest.mark.parametrize(
    ("body", "options", "words"),
    [
        ({"knn": KNN, "sort": ["_score", "id"]}, {}, "knn query inside"),
        ({"query": MATCH, "knn": KNN, "rank": {"rrf": {}}}, {}, "rrf retriever"),
        ({"query": MATCH, "aggs": TOP_HITS}, {"exhaustive": True}, '"best" reads scores'),
        ({"aggs": {"top": {"max": {"script": "_score"}}}}, {}, '"top" reads scores'),
        (MATCH, {}, "whole search body"),
        ({"query": "chips"}, {}, "must be an object"),
        ("chips", {}, "not str"),
        ({}, {"strength": float("nan")}, "strength must be a number"),
        ({}, {"form": "square"}, "choose multiply, saturation"),
        ({}, {"form": "log", "strength": -1}, "needs the multiply form"),
    ],
)
def test_where_boosting_makes_no_sense_it_says_so(body, options, words):
    with pytest.raises(InputError, match=words):
        boost(body, **options)


@pytest.mark.skipif(not openapi.available(), reason="needs Elastic's API descriptions under SERENDEX_DATA")
@pytest.mark.parametrize("options", [{}, {"strength": -1}, {"form": "sigmoid"}, {"form": "linear"}])
@pytest.mark.parametrize("name", FORMS | NEWER_FORMS)
def test_elasticsearchs_description_accepts_each_form(name, options):
    faults = openapi.violations(
        "POST", "/products/_search", body=boost((FORMS | NEWER_FORMS)[name][0], **options)
    )
    assert not [fault for fault in faults if name in FORMS or openapi.STACK not in fault]
