"""OpenSearch's usual plugins, and restricted users. Each test imitates them in front of the real node."""

import json
from dataclasses import replace

import pytest

from serendex_indexer.cluster.reading import scroll
from serendex_indexer.install import install
from serendex_indexer.reindex.job import reindex
from serendex_models.errors import ClusterError
from tests.support.corpus import surprise_model
from tests.support.dialect import answering, restricted, seeing_only, with_field, without_clearing_scrolls
from tests.support.ingest import ODD, private_model
from tests.support.jobs import (
    before,
    behind,
    contents,
    create,
    described,
    intercepted,
    is_untouched,
    matches,
    put,
)

DOCUMENTS = {str(number): {"title": f"chips {number}", "cost": number} for number in range(20)}


@pytest.fixture
def shop(cluster, index):
    create(cluster, index, shards=2)
    put(cluster, index, DOCUMENTS)
    install(cluster, surprise_model(), index=index)
    return index


@pytest.mark.parametrize("opensearch", [True, False], ids=["OpenSearch", "Elasticsearch"])
def test_a_user_who_sees_only_a_part_is_refused_every_job(cluster, shop, opensearch):
    user, model = restricted(cluster, shop, opensearch=opensearch), surprise_model()
    for options in ({}, {"to": f"{shop}-2"}, {"watch": True}, {"model": model}, {"allow": ["new-versions"]}):
        with pytest.raises(ClusterError, match=f"hides a part of {shop} .*read the whole index"):
            reindex(user, index=shop, **options)
    assert is_untouched(cluster, shop)

    kept = reindex(cluster, index=shop, to=f"{shop}-2").kept
    for limited in (f"{shop}-2", kept):
        with pytest.raises(ClusterError, match=f"hides a part of {limited} "):
            reindex(restricted(cluster, limited, opensearch=opensearch), index=shop, rollback=True)
    assert (behind(cluster, shop), contents(cluster, shop)) == ([f"{shop}-2"], DOCUMENTS)


def test_a_probe_that_is_forbidden_proves_nothing(cluster, shop):
    refusal = {
        "error": {"type": "security_exception", "reason": "no permissions for [indices:data/write/update]"}
    }
    with pytest.raises(ClusterError, match=r"privilege is missing.*write/update"):
        reindex(answering(cluster, "/_update/", 403, refusal), index=shop)
    assert is_untouched(cluster, shop)


def test_a_scroll_that_cannot_be_cleared_is_told_to_expire(cluster, shop):
    sent = []

    def hook(request, send):
        sent.append(request)
        return send(request)

    cluster.request("POST", f"/{shop}/_refresh")
    user = without_clearing_scrolls(intercepted(cluster, hook))
    assert sum(map(len, scroll(user, shop, {}, page=10))) == 20
    assert json.loads(sent[-1].body)["scroll"] == "1ms"
    assert reindex(user, index=shop).scored == reindex(user, index=shop, to=f"{shop}-2").documents == 20


@pytest.mark.parametrize("skips", [False, True])
def test_a_semantic_field_is_not_embedded_again_unasked(cluster, shop, skips):
    field = {"type": "semantic", "model_id": "m", "skip_existing_embedding": skips}
    neural = with_field(cluster, "about", {"properties": {"meaning": field}})
    for options in [{"to": f"{shop}-2"}] + ([] if skips else [{}, {"watch": True}]):
        with pytest.raises(ClusterError, match=r"semantic field about\.meaning.*new-embeddings"):
            reindex(neural, index=shop, **options)
    assert is_untouched(cluster, shop)
    assert reindex(neural, index=shop, allow=[] if skips else ["new-embeddings"]).scored == 20


def test_a_vector_field_is_never_sent_to_an_index_that_has_it(cluster, shop):
    """The k-NN plugin of 2.19 answers that with 500. Plain floats stand in for the vector."""

    def hook(request, send):
        if request.path == "/_cat/plugins":
            return 200, [{"component": "opensearch-knn"}]
        if matches(request, "^PUT .*/_mapping ") and b'"vector"' in request.body:
            (about,) = cluster.request("GET", request.path).values()
            if "vector" in about["mappings"]["properties"]["surprise"]["properties"]:
                return 500, {"error": {"type": "null_pointer_exception"}}
        if b"knn_vector" in (request.body or b""):
            body = json.loads(
                request.body, object_hook=lambda node: {"type": "float"} if "dimension" in node else node
            )
            request = replace(request, body=json.dumps(body).encode())
        return send(request)

    def add_field(name):
        return lambda: cluster.request(
            "PUT", f"/{shop}/_mapping", body={"properties": {name: {"type": "ip"}}}
        )

    knn = intercepted(cluster, hook)
    install(knn, surprise_model(), index=shop, dense=True)
    reindex(before(knn, "/_block/write", add_field("surprise.early")), index=shop, to=f"{shop}-2")
    reindex(before(knn, "/_block/write", add_field("surprise.late")), index=shop, rollback=True)
    assert {"vector", "early", "late"} <= described(cluster, shop)["mappings"]["properties"]["surprise"][
        "properties"
    ].keys()


@pytest.mark.parametrize(("opensearch", "monitor"), [(True, True), (True, False), (False, False)])
def test_a_user_who_cannot_see_the_old_index_leaves_its_pipeline(site, opensearch, monitor):
    cluster, new = site.cluster, f"{site.name}-2"
    site.create()
    install(cluster, private_model(1), index=site.name)
    reindex(cluster, index=site.name, to=new)

    install(
        seeing_only(cluster, new, opensearch=opensearch, monitor=monitor), private_model(2), index=site.name
    )

    reindex(cluster, index=site.name, rollback=True)
    assert site.write({"title": ODD})[0]["surprise"]["model"] == private_model(1).id
