"""What `boost` promises, held against a real engine."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from serendex.query.boost import boost
from serendex.query.results import filtered
from serendex_indexer.install.search_template import template, template_id
from serendex_indexer.matching import Matcher
from serendex_models.errors import ClusterError
from tests.support.jobs import create, put
from tests.support.shop import FLAVOURS, fill, filled, snacks, surprise

SNACKS = snacks(900)
ALL = len(SNACKS)
CHIPS = {"match": {"title": "chips salt"}}
CHEAP = {"range": {"price": {"lt": 10}}}
BRANDS = {"brands": {"terms": {"field": "brand", "size": 50}, "aggs": {"price": {"sum": {"field": "price"}}}}}
OWN_RESCORE = {"window_size": 30, "query": {"rescore_query": {"match_phrase": {"title": "salt chips"}}}}

queries = st.one_of(
    st.sampled_from(FLAVOURS).map(lambda word: {"query": {"match": {"title": f"{word} chips"}}}),
    st.sampled_from(
        [
            {},
            {"query": {"bool": {"filter": CHEAP}}},
            {"query": {"bool": {"must": CHIPS, "filter": CHEAP}}},
            {"query": {"bool": {"should": CHIPS, "filter": CHEAP}}},
            {"query": {"term": {"brand": "brand3"}}},
        ]
    ),
)
extras = st.sampled_from(
    [
        {},
        {"post_filter": CHEAP},
        {"min_score": 0.9},
        {"min_score": 0.9, "sort": ["_score", "number"]},
        {"sort": [{"_score": "desc"}, {"number": "asc"}]},
        {"rescore": OWN_RESCORE},
    ]
)
bodies = st.builds(lambda query, extra: query | extra, queries, extras)
boosts = st.one_of(
    st.fixed_dictionaries({"strength": st.sampled_from([-2, -0.2, 0.2, 1, 50]), "exhaustive": st.booleans()}),
    st.fixed_dictionaries({"form": st.sampled_from(["saturation", "log", "sigmoid", "linear"])}),
)


@pytest.fixture(scope="module")
def shop(cluster):
    with filled(cluster, SNACKS, shards=2) as index:
        yield index


@pytest.fixture(scope="module")
def ask(cluster, shop):
    def ask(body, index=shop):
        reply = cluster.request("POST", f"/{index}/_search", body={"_source": False, **body})
        assert reply["_shards"]["failed"] == 0, reply["_shards"]
        return reply

    return ask


def ids(reply):
    return [hit["_id"] for hit in reply["hits"]["hits"]]


def scores(reply):
    return {hit["_id"]: hit["_score"] for hit in reply["hits"]["hits"]}


def surprise_of(id):
    return SNACKS[id].get("surprise", {}).get("score")


def multiplier(id, strength):
    score = surprise_of(id)
    if not score and (score is None or strength > 0):
        return 1
    if strength < 0:
        return 1 - strength * (1 - score)
    lift, gain = max(0, math.log(score / 0.9) / math.log(1 / 0.9)), 1.5 * strength
    return max(1, min(lift + gain, 1 + gain * lift))


def mean_surprise(reply):
    return sum(surprise_of(id) or 0 for id in ids(reply)) / len(ids(reply))


@settings(max_examples=60)
@given(bodies, boosts)
def test_matches_and_aggregations_never_change(ask, body, options):
    body = {**body, "size": ALL, "aggs": BRANDS}
    plain, boosted = ask(body), ask(boost(body, **options))
    assert sorted(ids(boosted)) == sorted(ids(plain))
    assert boosted["hits"]["total"] == plain["hits"]["total"]
    assert boosted["aggregations"] == plain["aggregations"]


@settings(max_examples=25)
@given(bodies, boosts, st.sampled_from([45, 100, 130]))
def test_pages_neither_repeat_nor_skip(ask, body, options, size):
    whole = ids(ask(boost({**body, "size": ALL}, **options)))
    pages = [
        ids(ask(boost({**body, "from": start, "size": size}, **options))) for start in range(0, ALL, size)
    ]
    assert [id for page in pages for id in page] == whole


@settings(max_examples=15)
@given(bodies)
def test_strength_zero_is_the_original_order(ask, body):
    assert ask(boost(body, strength=0))["hits"] == ask(body)["hits"]


@pytest.mark.parametrize("strength", [0.2, 0.5, 3, -0.5])
@pytest.mark.parametrize("exhaustive", [False, True])
def test_scores_follow_the_formula(ask, strength, exhaustive):
    body = {"query": {"match": {"title": "popcorn"}}, "size": ALL}
    expected = {id: score * multiplier(id, strength) for id, score in scores(ask(body)).items()}
    assert any(surprise_of(id) is None for id in expected)
    assert scores(ask(boost(body, strength=strength, exhaustive=exhaustive))) == pytest.approx(
        expected, rel=1e-4
    )


@pytest.mark.parametrize("form", ["multiply", "saturation", "log", "sigmoid", "linear"])
def test_each_form_lifts_surprising_documents(ask, form):
    body = {"query": {"match": {"title": "chips"}}, "size": 20}
    assert mean_surprise(ask(boost(body, form=form, strength=1))) > mean_surprise(ask(body)) + 0.15


def test_the_default_leaves_most_of_a_broad_querys_page_and_more_strength_takes_more(ask):
    body = {"query": {"match": {"title": "chips"}}}
    plain = set(ids(ask(body)))
    default, more = (len(set(ids(ask(boost(body, strength=each)))) - plain) for each in (0.2, 0.5))
    assert 0 < default <= 3 < more


@pytest.mark.parametrize("body", [{}, {"query": {"bool": {"filter": [CHEAP]}}}, {"query": CHEAP}])
def test_where_all_hits_tie_the_most_surprising_of_all_come_first(ask, body):
    among = [surprise_of(id) or 0 for id, snack in SNACKS.items() if not body or snack["price"] < 10]
    assert [surprise_of(id) for id in ids(ask(boost(body, strength=1)))] == sorted(among, reverse=True)[:10]


@pytest.mark.parametrize("sort", [["_score", "number"], [{"_score": {"order": "desc"}}, "number"]])
def test_search_after_walks_every_hit_once(ask, sort):
    body = {"query": CHIPS, "sort": sort, "size": 70}
    walked, cursor = [], {}
    while hits := ask(boost(body | cursor))["hits"]["hits"]:
        walked += [hit["_id"] for hit in hits]
        cursor = {"search_after": hits[-1]["sort"]}
    assert walked == ids(ask(boost({**body, "size": ALL}))) != ids(ask({**body, "size": ALL}))


def test_collapse_keeps_its_groups_and_picks_their_best_boosted_hit(ask):
    body = {"query": CHIPS, "size": ALL}
    best = {}
    for id, score in scores(ask(boost(body, exhaustive=True))).items():
        best.setdefault(SNACKS[id]["brand"], score)
    collapsed = scores(ask(boost({**body, "collapse": {"field": "brand"}})))
    assert {SNACKS[id]["brand"]: score for id, score in collapsed.items()} == best


@pytest.mark.parametrize("options", [{}, {"exhaustive": True}, {"form": "log"}])
def test_highlights_are_kept(ask, options):
    body = {"query": CHIPS, "highlight": {"fields": {"title": {}}}, "size": ALL}
    plain, boosted = (
        {hit["_id"]: hit["highlight"] for hit in ask(sent)["hits"]["hits"]}
        for sent in (body, boost(body, **options))
    )
    assert boosted == plain


def test_the_users_own_rescore_runs_first(ask):
    body = {"query": {"match": {"title": "chips"}}, "rescore": OWN_RESCORE}
    plain = scores(ask({**body, "size": ALL}))
    for id, score in scores(ask(boost(body))).items():
        assert score == pytest.approx(plain[id] * multiplier(id, 0.2), rel=1e-4)


@pytest.mark.parametrize("score", [0.5, 0.99])
@pytest.mark.parametrize("window", [{}, {"window_size": 10}, {"window_size": 25}])
def test_equal_surprises_leave_a_page_that_the_users_rescore_lowered(cluster, index, ask, score, window):
    fill(cluster, index, {id: {**snack, "surprise": surprise(score)} for id, snack in SNACKS.items()})
    recency = {"function_score": {"gauss": {"number": {"origin": 2000, "scale": 1000}}}}
    body = {
        "query": {"match": {"title": "chips"}},
        "rescore": {**window, "query": {"rescore_query": recency, "score_mode": "multiply"}},
    }
    assert ids(ask(boost(body), index)) == ids(ask(body, index))


WORDS = "mango chips"


@pytest.mark.parametrize("exhaustive", [False, True])
@pytest.mark.parametrize(
    "query",
    [
        {"match": {"title": WORDS}},
        {"match": {"title": {"query": WORDS, "minimum_should_match": 1, "fuzziness": 1}}},
        {"match_bool_prefix": {"title": "mango chi"}},
        {"multi_match": {"query": WORDS, "fields": ["title^2", "cost"]}},
        {"query_string": {"query": WORDS, "default_field": "title"}},
        {"simple_query_string": {"query": WORDS, "fields": ["title"]}},
        {"bool": {"must": {"match": {"title": WORDS}}, "should": {"match": {"title": "salt"}}}},
        {"bool": {"should": [{"match": {"title": WORDS}}, {"match_phrase": {"title": WORDS}}]}},
        {"function_score": {"query": {"dis_max": {"queries": [{"match": {"title": WORDS}}]}}, "weight": 2}},
    ],
)
def test_only_surprising_hits_with_all_the_words_move(ask, query, exhaustive):
    body = {"query": query, "size": ALL}
    plain, boosted = scores(ask(body)), scores(ask(boost(body, strength=1, exhaustive=exhaustive)))
    surprising = {id for id in plain if (surprise_of(id) or 0) > 0.9}
    lifted = {id for id in surprising if set(WORDS.split()) <= set(SNACKS[id]["title"].split())}
    assert lifted and lifted != surprising
    assert {id for id in plain if boosted[id] != plain[id]} == lifted
    assert [id for id in boosted if id not in lifted] == [id for id in plain if id not in lifted]


def test_a_query_with_no_words_to_check_is_lifted_gently(ask):
    body = {"query": {"bool": {"should": [{"term": {"title": word}} for word in WORDS.split()]}}, "size": ALL}
    plain, boosted = scores(ask(body)), scores(ask(boost(body)))
    assert 1.1 < max(boosted[id] / plain[id] for id in plain) < 1.2001


def test_names_and_inner_hits_of_the_users_queries_are_kept(cluster, index, ask):
    create(cluster, index, mappings={"properties": {"parts": {"type": "nested"}}})
    both, one = ({"parts": [{"text": text}], "surprise": {"score": 0.99}} for text in (WORDS, "chips"))
    put(cluster, index, {"both": both, "one": one})
    cluster.request("POST", f"/{index}/_refresh")
    match = {"match": {"parts.text": {"query": WORDS, "_name": "words"}}}
    body = {"query": {"nested": {"path": "parts", "query": match, "inner_hits": {}}}}
    plain, boosted = (ask(sent, index)["hits"]["hits"] for sent in (body, boost(body)))
    assert [hit.pop("_score") / was.pop("_score") for hit, was in zip(boosted, plain, strict=True)] == [
        pytest.approx(1.2, abs=0.01),
        1,
    ]
    assert boosted == plain


def test_words_spread_over_fields_count_as_all_the_words(ask):
    body = {"query": {"multi_match": {"query": "confidential chips", "fields": ["title", "cost"]}}}
    assert mean_surprise(ask(boost(body, strength=1))) > mean_surprise(ask(body)) + 0.15


@settings(max_examples=25)
@given(bodies, boosts)
def test_boosting_twice_ranks_as_boosting_once(ask, body, options):
    once = boost(body, **options)
    assert scores(ask(boost(once, **options))) == scores(ask(once))


def test_collapse_never_meets_a_rescore(ask):
    """The node refuses the two together, as Elasticsearch does before 8.15. It has no top-level knn."""
    knn = {"field": "embedding", "query_vector": [1.0, 0.0], "k": 20, "num_candidates": 50}
    body = {"query": {"match": {"title": "chips"}}, "collapse": {"field": "brand"}}
    boosted = boost({**body, "knn": knn}, strength=1)
    assert boosted.pop("knn") == knn
    assert mean_surprise(ask(boosted)) > mean_surprise(ask(body))
    with pytest.raises(ClusterError, match="collapse"):
        ask({**body, "rescore": OWN_RESCORE})


def test_top_hits_and_samplers_are_not_boosted(ask):
    best = {"best": {"top_hits": {"size": 5, "_source": False}}}
    body = {"query": CHIPS, "aggs": best | {"sample": {"sampler": {"shard_size": 20}, "aggs": BRANDS}}}
    plain, boosted = ask(body)["aggregations"], ask(boost(body, strength=5))["aggregations"]
    assert list(scores(boosted["best"]).items()) == list(scores(plain["best"]).items())
    assert boosted["sample"] == plain["sample"]


def test_a_scroll_takes_the_exhaustive_form(cluster, shop, ask):
    body = boost({"query": CHIPS}, exhaustive=True)
    reply = cluster.request("POST", f"/{shop}/_search", params={"scroll": "10s"}, body=body)
    cluster.request("DELETE", "/_search/scroll", body={"scroll_id": [reply["_scroll_id"]]})
    assert ids(reply) == ids(ask(body))


@pytest.mark.parametrize("options", [{}, {"exhaustive": True}, {"strength": -1}, {"form": "saturation"}])
def test_an_index_without_the_fields_still_appears(cluster, shop, index, ask, options):
    fill(cluster, index, {"old": {"title": "salt chips"}}, prefix=None)
    body = {"query": CHIPS, "size": ALL}
    assert scores(ask(boost(body, **options), f"{shop},{index}"))["old"] == scores(ask(body, index))["old"]


@pytest.mark.parametrize(
    "params",
    [
        {"text": "chips salt"},
        {"text": "mango lime basil popcorn", "size": 30},
        {"text": "chips", "strength": 0, "from": 95, "size": 20},
        {"text": "chips", "strength": 0.1, "filter": CHEAP},
        {"text": "chips", "strength": 0.5, "window_size": 250, "size": 300},
        {"text": "salt chips", "strength": 2, "window_size": 1000, "size": 300},
        {"text": 'chips"}}, \\ {{size}} \n <b>'},
        {"filter": CHEAP, "size": 3},
        {"text": "", "strength": 2},
    ],
)
def test_the_stored_template_ranks_as_boost_does(cluster, shop, ask, params):
    name = template_id(shop)
    cluster.request("PUT", f"/_scripts/{name}", body=template(["title"], prefix="surprise"))
    try:
        reply = cluster.request("POST", f"/{shop}/_search/template", body={"id": name, "params": params})
    finally:
        cluster.request("DELETE", f"/_scripts/{name}")
    text = params.get("text")
    query = Matcher(("title",)).all_words_first(text) if text else {"match_all": {}}
    body = {
        "query": filtered(query, params.get("filter")),
        "from": params.get("from", 0),
        "size": params.get("size", 10),
    }
    expected = ask(boost(body, strength=params.get("strength", 0.2)))
    assert ids(expected) and ids(reply) == ids(expected)
    if text:
        assert scores(reply) == pytest.approx(scores(expected), rel=1e-4)
