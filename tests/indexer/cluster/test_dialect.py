"""Every feature once as Elasticsearch and once as its serverless form, so that their branches are taken.

tests/support/dialect.py checks what is sent.
"""

import pytest
from elasticsearch import helpers

import serendex
from serendex_indexer.cluster.sample import sample
from serendex_indexer.install import cleanup, install, uninstall
from serendex_indexer.load import load
from serendex_indexer.reindex.job import reindex
from serendex_indexer.status import status
from serendex_models.errors import ClusterError
from tests.support import openapi
from tests.support.corpus import products, surprise_model
from tests.support.dialect import ELASTICSEARCH, SERVERLESS, posing, without_monitor
from tests.support.jobs import behind, contents, create, hits
from tests.support.official import official_client

ROWS = [{"title": title} for title in products(60, seed=2)[0]]


@pytest.fixture(params=[ELASTICSEARCH, SERVERLESS], ids=["stack", "serverless"])
def elastic(request, cluster, monkeypatch):
    monkeypatch.setattr(cleanup, "BLIND_WAIT", 0)
    return posing(cluster, request.param)


@pytest.mark.parametrize("options", [{}, {"dense": True}, {"client_side": True}], ids=str)
def test_an_index_from_load_to_uninstall(elastic, index, options):
    model = surprise_model()
    load(elastic, ROWS, index=index)
    install(elastic, model, index=index, **options)

    assert (
        reindex(elastic, index=index, model=model if "client_side" in options else None, rate=5000).scored
        == 60
    )
    assert len(sample(elastic, index=index, fields=["title"], size=10)) == 10
    assert all(hit["_source"]["surprise"]["model"] == model.id for hit in hits(elastic, index))
    assert status(elastic, index=index).current == 60
    where = {"index": index, "fields": "title"}
    found = serendex.search(elastic, ROWS[0]["title"], **where).hits
    assert serendex.similar(elastic, found[0].id, **where).hits
    assert serendex.discover(elastic, seed=1, **where).hits
    uninstall(elastic, index=index)


def test_a_user_without_the_monitor_privilege(cluster, index, monkeypatch):
    monkeypatch.setattr(cleanup, "BLIND_WAIT", 0)
    modest = without_monitor(cluster)
    load(modest, ROWS, index=index)
    install(modest, surprise_model(), index=index)
    assert len(sample(modest, index=index, fields=["title"], size=10)) == 10
    assert serendex.search(modest, ROWS[0]["title"], index=index, fields=["title"]).hits
    uninstall(modest, index=index)
    assert str(modest.engine) == "Elasticsearch"


def test_a_data_stream_and_its_template(elastic, index):
    elastic.request("PUT", f"/_index_template/{index}", body={"index_patterns": [index], "data_stream": {}})
    try:
        load(elastic, [{**row, "@timestamp": "2020-01-01"} for row in ROWS], index=index)
        install(elastic, surprise_model(), index=index)
        assert reindex(elastic, index=index).scored == 60
        uninstall(elastic, index=index)
    finally:
        elastic.request("DELETE", f"/_data_stream/{index}", missing_ok=True)
        elastic.request("DELETE", f"/_index_template/{index}")


def test_a_copy_is_made_only_where_the_shards_can_be_seen(cluster, index):
    create(cluster, index, shards=2)
    load(cluster, ROWS, index=index)
    with pytest.raises(ClusterError, match="reindex in place"):
        reindex(posing(cluster, SERVERLESS), index=index, to=f"{index}-new")
    reindex(posing(cluster, ELASTICSEARCH), index=index, to=f"{index}-new")
    assert behind(cluster, index) == [f"{index}-new"]


def test_jobs_run_through_the_official_client(cluster, url, index):
    client = official_client(url)
    helpers.bulk(client, ROWS, index=index)
    load(client, ROWS, index=index)
    install(client, surprise_model(), index=index)

    assert reindex(client, index=index).scored == 120
    assert reindex(client, index=index, to=f"{index}-new").documents == len(contents(cluster, index)) == 120


@pytest.mark.skipif(
    not openapi.available(), reason="SERENDEX_DATA does not hold Elasticsearch's descriptions"
)
@pytest.mark.parametrize(
    ("method", "path", "params", "body"),
    [
        ("POST", "/a/_search", {}, {"query": {"bool": {"shuold": []}}}),
        ("POST", "/a/_search", {}, {"query": {"match_all": {}, "exists": {"field": "a"}}}),
        ("POST", "/a/_search", {}, {"query": {"rank_feature": {"boost": 1}}}),
        ("POST", "/a/_search", {}, {"size": "many"}),
        ("POST", "/a/_search", {"search_pipeline": "x"}, None),
        ("POST", "/a/_update_by_query", {"conflicts": "ignore"}, None),
        ("POST", "/a/_bulk", {}, [{"index": {"_routing": "x"}}, {}]),
        ("PUT", "/a/_mapping", {}, {"properties": {"v": {"type": "knn_vector", "dimension": 3}}}),
        ("PUT", "/a/_mapping", {}, {"properties": {"v": {"type": "dense_vector", "dimension": 3}}}),
        ("PUT", "/_ingest/pipeline/a", {}, {"processors": [{"script": {"source": "", "parms": {}}}]}),
        ("POST", "/a/_search/point_in_time", {}, None),
    ],
)
def test_the_check_notices_what_elasticsearch_would_refuse(method, path, params, body):
    faults = openapi.violations(method, path, params, body)
    assert any(openapi.STACK in fault for fault in faults)
