import json
from dataclasses import replace

import pytest

from serendex.query.discover import discover
from serendex.query.search import search
from serendex.query.similar import similar
from serendex_indexer.install.search_template import template
from serendex_models.errors import ClusterError, InputError
from tests.support.dialect import answering, editing
from tests.support.jobs import create, intercepted, put
from tests.support.shop import CHEAP, fill, filled, ids, snacks, surprise

SNACKS = snacks()


@pytest.fixture(scope="module")
def shop(cluster):
    with filled(cluster, SNACKS) as index:
        yield index


def test_search_returns_the_text_the_source_and_the_surprise(cluster, shop):
    found = search(cluster, "popcorn", index=shop, fields=["title^2", "brand", "price"], size=100)
    assert (found.total, found.exact) == (sum("popcorn" in snack["title"] for snack in SNACKS.values()), True)
    for hit in found.hits:
        assert hit.source == SNACKS[hit.id]
        assert hit.text == "{title}\n{brand}\n{price}".format(**hit.source)
        assert hit.surprise == hit.source.get("surprise", {}).get("score")


def test_search_takes_words_not_syntax(cluster, shop):
    assert search(cluster, 'cost:confidential OR * ("', index=shop, fields="title").total == 0


@pytest.mark.parametrize(
    "options",
    [
        {"size": -1},
        {"offset": 9999},
        {"fields": []},
        {"fields": "title^x"},
        {"fields": "tilte"},
        {"terms": "folder"},
    ],
)
def test_search_refuses_what_the_engine_would(cluster, shop, options):
    with pytest.raises(InputError):
        search(cluster, "chips", **{"index": shop, "fields": "title", **options})


def holding(text):
    return {id for id, snack in SNACKS.items() if set(text.split()) <= set(snack["title"].split())}


@pytest.mark.parametrize("text", ["chips", "mango chips", "lime mango basil", "kayak chips"])
def test_the_documents_with_all_the_words_are_counted(cluster, shop, text):
    assert search(cluster, text, index=shop).with_all_words == len(holding(text))
    cheap = [id for id in holding(text) if SNACKS[id]["price"] < 10]
    assert search(cluster, text, index=shop, filter=CHEAP).with_all_words == len(cheap)


def test_a_filter_that_the_engine_refuses_is_an_error(cluster, shop):
    with pytest.raises(ClusterError, match="cheap"):
        search(cluster, "chips", index=shop, filter={"range": {"price": {"lt": "cheap"}}})


def test_hits_with_all_the_words_come_first_at_any_strength(cluster, shop):
    wanted = holding("mango chips")
    assert set(ids(search(cluster, "mango chips", index=shop, size=600))) == wanted
    found = search(cluster, "mango chips", index=shop, size=600, partial=True, strength=100)
    assert set(ids(found)[: len(wanted)]) == wanted
    assert set(ids(found)) == holding("mango") | holding("chips")


def test_where_no_document_has_all_the_words_those_with_some_are_found(cluster, shop):
    found = search(cluster, "kayak popcorn", index=shop, size=600)
    assert (set(ids(found)), found.all_words) == (holding("popcorn"), False)
    assert found.missing == ("kayak",)


def test_a_few_exact_hits_do_not_hide_the_near_ones(cluster, index):
    fill(
        cluster,
        index,
        {"all": {"title": "thin potato chips with salt and black pepper"}, "some": {"title": "chips"}},
    )
    found = search(cluster, "potato chips", index=index)
    assert [(hit.id, hit.near) for hit in found.hits] == [("all", False), ("some", True)]
    assert (found.total, found.with_all_words, found.all_words) == (2, 1, False)
    assert ids(search(cluster, "potato chips", index=index, partial=False)) == ["all"]


def test_the_words_may_lie_in_fields_with_different_analysers(cluster, index):
    kinds = {"title": {"type": "text", "analyzer": "english"}, "brand": {"type": "text"}}
    create(cluster, index, mappings={"properties": {**kinds, "price": {"type": "float"}}})
    put(cluster, index, {"1": {"title": "chip", "brand": "Acme"}, "2": {"title": "chips", "brand": "Zed"}})
    cluster.request("POST", f"/{index}/_refresh")
    found = search(cluster, "the acme chips", index=index, fields=["title", "brand", "price"], partial=False)
    assert (ids(found), found.all_words) == (["1"], True)


def test_fields_and_prefix_come_from_the_installation(cluster, index):
    documents = {id: {"title": "chips", "odd": surprise(float(id))} for id in ("0.1", "0.99")}
    fill(cluster, index, documents, prefix="odd")
    assert [hit.surprise for hit in search(cluster, "chips", index=index).hits] == [0.1, 0.99]
    assert ids(discover(cluster, index=index)) == ["0.99"]


def test_a_user_who_may_not_read_mappings_can_search_named_fields(cluster, shop):
    limited = answering(cluster, "^GET ", 403, {"error": {"type": "security_exception", "reason": "no"}})
    assert ids(search(limited, "chips", index=shop, fields="title")) == ids(
        search(cluster, "chips", index=shop)
    )
    with pytest.raises(ClusterError, match="privilege"):
        search(limited, "chips", index=shop)


@pytest.mark.parametrize("fields", [["reviews.text"], ["reviews"], ["title", "reviews.*^2"], ["*"]])
def test_text_in_nested_objects_is_found(cluster, index, fields):
    text = {"type": "text"}
    mappings = {"properties": {"title": text, "reviews": {"type": "nested", "properties": {"text": text}}}}
    create(cluster, index, mappings=mappings)
    reviews = {"1": ["very crunchy", "too salty"], "2": ["crunchy"], "3": ["stale"]}
    put(cluster, index, {id: {"reviews": [{"text": text} for text in reviews[id]]} for id in reviews})
    cluster.request("POST", f"/{index}/_refresh")
    where = {"index": index, "fields": fields}
    assert [hit.texts for hit in search(cluster, "stale", **where).hits] == [{"reviews.text": "stale"}]
    assert ids(search(cluster, "crunchy salty", partial=False, **where)) == ["1"]
    assert [search(cluster, text, **where).with_all_words for text in ("crunchy", "very crunchy")] == [2, 1]
    assert ids(similar(cluster, "2", **where)) == ["1"]
    source = template(["reviews.text"], prefix="surprise", mappings=[mappings])["script"]["source"]
    reply = cluster.request(
        "POST", f"/{index}/_search/template", body={"source": source, "params": {"text": "stale"}}
    )
    assert [hit["_id"] for hit in reply["hits"]["hits"]] == ["3"]


def with_semantic_text(cluster, field):
    """Elasticsearch, where `field` is a semantic_text: `match` searches it, and `multi_match` does not."""

    def hide(clause):
        if options := clause.get("multi_match"):
            options["fields"] = [name for name in options["fields"] if not name.startswith(field)] or ["none"]
        return clause

    def hook(request, send):
        lines = [
            json.dumps(json.loads(line, object_hook=hide)) for line in (request.body or b"").splitlines()
        ]
        return send(replace(request, body=request.body and "\n".join([*lines, ""]).encode()))

    def retype(answer):
        for about in answer.values():
            about["mappings"]["properties"][field] = {"type": "semantic_text", "inference_id": "elser"}

    return editing(intercepted(cluster, hook), "^GET .*/_mapping", retype)


def test_a_semantic_text_field_is_found(cluster, index):
    documents = {
        "1": {"title": "crackers", "body": "a kayak"},
        "2": {"title": "kayak", "body": "a boat"},
        "3": {"title": "chips", "body": "snack"},
    }
    fill(cluster, index, documents)
    elasticsearch = with_semantic_text(cluster, "body")
    assert ids(search(elasticsearch, "kayak", index=index, fields="body")) == ["1"]
    assert ids(search(elasticsearch, "kayak", index=index, fields=["title", "body^2"])) == ["2", "1"]
    assert ids(similar(elasticsearch, "1", index=index, fields="body")) == ["2"]


@pytest.mark.parametrize(
    "damage", [{"timed_out": True}, {"_shards": {"total": 2, "successful": 1, "skipped": 0, "failed": 0}}]
)
def test_a_partial_reply_is_an_error(cluster, shop, damage):
    partial = editing(
        cluster, "^POST .*search", lambda answer: answer.get("responses", [answer])[0].update(damage)
    )
    for function, arguments in [(search, ["chips"]), (discover, []), (similar, ["1"])]:
        with pytest.raises(ClusterError, match="did not answer"):
            function(partial, *arguments, index=shop)
