"""Awkward documents and writes, through the pipeline and through Processor alike."""

import copy
import json

import pytest
from elasticsearch import helpers

from serendex_indexer.fields import failed, installation, out_of_date
from serendex_indexer.install import install
from serendex_indexer.pipeline.pipelines import failures_are_curable
from serendex_indexer.processor import Processor
from serendex_indexer.reindex.job import reindex
from tests.support.corpus import surprise_model
from tests.support.ingest import ODD, PLAIN, assert_alike, private_model, without_nulls
from tests.support.official import official_client

# Each document, and the text that it should be scored as.
AWKWARD = [
    ({}, ""),
    ({"other": ODD}, ""),
    ({"item": None}, ""),
    ({"item": []}, ""),
    ({"item": {"name": None}}, ""),
    ({"item": {"name": ""}}, ""),
    ({"item": {"name": " \t\n"}}, ""),
    ({"item": {"name": 42}}, ""),
    ({"item": {"name": -1.5e30}}, ""),
    ({"item": {"name": True}}, ""),
    ({"item": {"name": [None, "cappuccino", 7, [False, "potato chips"], None]}}, "cappuccino potato chips"),
    ({"item": [{"name": "cappuccino"}, {"size": 1}, None, {"name": ["dog", None]}]}, "cappuccino dog"),
    ({"item.name": ODD}, ODD),
    ({"item.name": "dog leash", "item": {"name": "guitar"}}, "guitar dog leash"),
    ({"item": {"name": "cappuccino 🥔😀 chips👩‍👩‍👧"}}, "cappuccino chips"),
    ({"item": {"name": "\ud800cappuccino \udfff\ud800 chips \udc00"}}, "cappuccino chips"),
    (
        {"item": {"name": "{{{_id}}} cappuccino '); ctx.clear(); // chips\x00"}},
        "id cappuccino ctx clear chips",
    ),
    ({"item": {"name": f"{ODD} " * 32_000}}, f"{ODD} " * 1_000),
    ({"item": {"name": "x" * 1_000_000}}, "x"),
    ({"item": {"name": ["<", "&"] * 150_000}}, ""),
]
SENT = {"surprise": {"score": 1, "rank": -1, "junk": 1}, "surprise.rank": 0, "surprise.topics.3": 9}


@pytest.fixture(params=["pipeline", "client-side"])
def writer(request, site):
    """Installs, and gives a function that writes whole documents in that way and returns them as stored."""

    def installed(**options):
        client_side = request.param == "client-side"
        install(site.cluster, surprise_model(), index=site.name, client_side=client_side, **options)
        if not client_side:
            return site.write
        processor = Processor(surprise_model(), **options)
        return lambda *documents: site.write(*processor(documents))

    return installed


@pytest.fixture
def send(site, url):
    """Bulk actions through Processor and the official client's helper."""

    def through(*actions, **options):
        scored = Processor(surprise_model(), **options)(actions)
        helpers.bulk(official_client(url), scored, index=site.name, refresh=True)

    return through


def expected(text, **options):
    return Processor(surprise_model(), **options).annotate([{"title": text}])[0]


def stale(site):
    return site.ids(out_of_date(installation(site.cluster, site.name)))


def stored(site, id):
    return site.stored([{"_index": site.name, "_id": str(id)}])[0]


def test_awkward_documents_are_scored_and_otherwise_untouched(site, writer):
    fields = {
        "item": {"properties": {"name": {"type": "text"}, "size": {"type": "long"}}},
        "other": {"type": "text"},
    }
    site.create(mappings={"dynamic": "strict", "properties": fields})
    documents = [document for document, _ in AWKWARD]
    for (document, text), source in zip(AWKWARD, writer(fields=["item.name"])(*documents), strict=True):
        found = source.pop("surprise")
        assert source == document
        assert found["score"] == pytest.approx(expected(text)["score"], abs=1e-3), str(document)[:80]
        assert ("rank" in found) == (found["score"] > 0)
    assert stale(site) == []


def test_scores_from_a_writer_are_replaced(site, writer):
    site.create(mappings={"dynamic": "strict", "properties": {"title": {"type": "text"}}})
    sources = writer()({"title": ODD, **SENT}, {"title": ODD, "surprise": "mine"}, {"title": "", **SENT})
    assert [sorted(source) for source in sources] == [["surprise", "title"]] * 3
    for source in sources:
        assert_alike(source["surprise"], expected(source["title"]))


def test_another_prefix_and_the_dense_vector(site, writer):
    site.create(
        mappings={
            "dynamic": "strict",
            "properties": {"title": {"type": "text"}, "surprise": {"type": "long"}},
        }
    )
    odd, empty = writer(prefix="oh", dense=True)({"title": ODD, "surprise": 5}, {"title": ""})
    assert odd["surprise"] == 5
    assert len(odd["oh"]["vector"]) == surprise_model().topic_count
    assert_alike(odd["oh"], expected(ODD, dense=True))
    assert "vector" not in empty["oh"]


def test_a_requests_own_pipeline_does_not_skip_scoring(site):
    site.create()
    install(site.cluster, surprise_model(), index=site.name)
    assert_alike(site.write({"title": ODD}, pipeline="_none")[0]["surprise"], expected(ODD))


def test_documents_without_ids_are_scored(site):
    site.create()
    install(site.cluster, surprise_model(), index=site.name)
    indexed, created = site.stored(site.bulk({"index": {}}, {"title": ODD}, {"create": {}}, {"price": 1}))
    assert_alike(indexed["surprise"], expected(ODD))
    assert_alike(created["surprise"], expected(""))


def test_an_upsert_without_the_whole_text_keeps_the_score(site):
    site.create()
    install(site.cluster, surprise_model(), index=site.name, fields=["title", "body"])
    before = site.write({"title": "cappuccino espresso", "body": "potato chips"})[0]["surprise"]
    assert before["score"] > 0
    assert site.update(0, doc={"price": 3, **SENT}, doc_as_upsert=True)["surprise"] == before
    assert stale(site) == []
    assert site.update(0, doc={"title": "latte"}, doc_as_upsert=True)["surprise"] == before
    assert stale(site) == ["0"]


def test_an_upsert_that_leaves_nothing_to_judge_clears_the_rank(site):
    site.create()
    install(site.cluster, surprise_model(), index=site.name)
    site.write({"title": ODD})
    assert site.ids({"rank_feature": {"field": "surprise.rank"}}) == ["0"]
    assert site.update(0, doc={"title": None}, doc_as_upsert=True)["surprise"]["score"] == 0
    assert site.ids({"rank_feature": {"field": "surprise.rank"}}) == []


def test_partial_updates_are_found_and_repaired_once(site):
    site.create()
    install(site.cluster, surprise_model(), index=site.name)
    site.write(*[{"title": ODD}] * 5)
    site.update(0, doc={"title": PLAIN})
    site.update(1, script="ctx._source.remove('title')")
    site.update(2, doc={"price": 3})
    merged = site.update(3, doc={"title": PLAIN}, doc_as_upsert=True)["surprise"]
    assert merged["score"] == pytest.approx(expected(PLAIN)["score"], abs=1e-3)
    assert stale(site) == ["0", "1", "3"]  # 3 has the right score, but the old topics beside the new

    body = {"query": out_of_date(installation(site.cluster, site.name))}
    runs = [
        site.request("POST", f"/{site.name}/_update_by_query", params={"refresh": True}, body=body)
        for _ in "12"
    ]
    assert [run["updated"] for run in runs] == [3, 0]
    for id, text in [(0, PLAIN), (1, ""), (3, PLAIN)]:
        assert_alike(stored(site, id)["surprise"], expected(text))


@pytest.mark.parametrize("client_side", [True, False])
@pytest.mark.parametrize("upsert", [{}, {"doc_as_upsert": True}])
def test_processor_keeps_partial_updates_current(site, send, client_side, upsert):
    site.create()
    install(site.cluster, surprise_model(), index=site.name, client_side=client_side, dense=True)
    send(*({"_id": id, "_source": {"title": ODD}} for id in range(3)), dense=True)
    changes = [{"title": PLAIN}, {"title": "dog"}, {"price": 1, **SENT}]
    updates = [{"_op_type": "update", "_id": id, "doc": doc, **upsert} for id, doc in enumerate(changes)]
    send(*updates, dense=True)
    for id, text in enumerate([PLAIN, "dog", ODD]):
        assert_alike(without_nulls(stored(site, id)["surprise"]), expected(text, dense=True))
    assert stale(site) == []


def test_processor_takes_every_form_of_action_and_changes_none(site, send):
    site.create()
    install(site.cluster, surprise_model(), index=site.name, client_side=True)
    actions = [
        {"_id": 0, "title": ODD},
        {"_id": 1, "_op_type": "create", "_source": {"title": ODD}},
        {"_id": 2, "_source": json.dumps({"title": ODD})},
        {"_id": 3, "_op_type": "update", "script": "ctx._source.n = 1", "upsert": {"title": ODD}},
        {"_id": 4, "_op_type": "update", "_source": {"doc": {"title": ODD}, "doc_as_upsert": True}},
        {"_id": 5, "title": PLAIN},
        {"_id": 5, "_op_type": "delete"},
        json.dumps({"title": ODD}),
    ]
    given = copy.deepcopy(actions)
    send(*actions)
    assert actions == given
    hits = site.request("POST", f"/{site.name}/_search")["hits"]["hits"]
    assert len(hits) == 6
    for hit in hits:
        assert_alike(without_nulls(hit["_source"]["surprise"]), expected(ODD))


def test_processor_leaves_a_part_of_the_text_unscored():
    action = {"_op_type": "update", "_id": 1, "doc": {"title": ODD}}
    assert list(Processor(surprise_model(), fields=["title", "body"])([action])) == [action]


def test_processor_streams_and_bears_a_reused_dict():
    def endless():
        action = {}
        while True:
            for action["title"] in (ODD, PLAIN):
                yield action

    scored = Processor(surprise_model())(endless())
    assert [next(scored) for _ in range(2)] == [
        {"title": text, "surprise": expected(text)} for text in (ODD, PLAIN)
    ]


def test_processor_records_a_failure_on_its_document_alone(monkeypatch):
    model = copy.copy(surprise_model())
    annotate = type(model).annotate
    monkeypatch.setattr(
        type(model),
        "annotate",
        lambda self, texts, **o: 1 / 0 if "bad" in texts else annotate(self, texts, **o),
    )
    bad, good = Processor(model)([{"title": "bad"}, {"title": ODD}])
    assert bad == {
        "title": "bad",
        "surprise": {"model": model.id, "error": "ZeroDivisionError('division by zero')"},
    }
    assert good["surprise"] == expected(ODD)


def test_an_integer_that_breaks_scripts_is_still_indexed(site):
    site.create(mappings={"properties": {"serial": {"type": "keyword"}}})
    install(site.cluster, surprise_model(), index=site.name)
    [source] = site.write({"title": ODD, "serial": 10**30, "surprise": {"rank": -1}})
    found = source.pop("surprise")
    assert source == {"title": ODD, "serial": 10**30}
    installed = installation(site.cluster, site.name)
    # OpenSearch cannot copy such a document for a script. Elasticsearch can.
    assert site.ids(failed(installed)) == (["0"] if "error" in found else [])
    assert "error" in found or found["score"] > 0
    assert stale(site) == []
    assert not failures_are_curable(site.cluster, site.name, installed)


def test_an_error_in_the_script_is_recorded_and_leaves_no_scratch(site):
    site.create()
    install(site.cluster, surprise_model(), index=site.name)
    name = installation(site.cluster, site.name).pipeline
    processors = site.request("GET", f"/_ingest/pipeline/{name}")[name]["processors"]
    processors[-1]["script"]["params"]["similarity"] = ""
    site.request("PUT", f"/_ingest/pipeline/{name}", body={"description": "broken", "processors": processors})
    [source] = site.write({"title": ODD, **SENT})
    assert "IndexOutOfBounds" in source["surprise"].pop("error")
    assert source == {"title": ODD, "surprise": {"model": surprise_model().id}}


def test_a_lost_table_fails_no_write_and_is_curable(site):
    model = private_model(1)
    site.create()
    install(site.cluster, model, index=site.name)
    site.request("DELETE", f"/_ingest/pipeline/serendex-table-{model.id}-*")
    [source] = site.write({"title": ODD})
    assert sorted(source) == ["surprise", "title"]
    assert "serendex install" in source["surprise"]["error"]
    installed = installation(site.cluster, site.name)
    assert not failures_are_curable(site.cluster, site.name, installed)
    install(site.cluster, model, index=site.name)
    assert failures_are_curable(site.cluster, site.name, installed)


def test_rescoring_skips_the_users_final_pipeline_and_writers_cannot(site):
    final = site.pipeline("-final", {"append": {"field": "passes", "value": "x"}})
    site.create(settings={"final_pipeline": final})
    site.write({"title": ODD})
    install(site.cluster, surprise_model(), index=site.name)
    reindex(site.cluster, index=site.name)
    source = stored(site, 0)
    assert_alike(source.pop("surprise"), expected(ODD))
    assert source == {"title": ODD, "passes": ["x"]}
    assert site.write({"title": ODD, "_serendex_rescore": "guess"})[0]["passes"] == ["x"]
