"""A job keeps each `_version`, or the engine would refuse an external writer's next write."""

import pytest

from serendex_indexer.cluster.connection import Engine
from serendex_indexer.install import install, uninstall
from serendex_indexer.pipeline import versions as keeper
from serendex_indexer.reindex.job import reindex
from serendex_indexer.status import status
from serendex_models.errors import ClusterError
from tests.support.corpus import surprise_model
from tests.support.dialect import answering, editing, posing, with_field
from tests.support.jobs import before, contents, create, hits, numbered, put, write
from tests.support.stored import restored_installation

KEEPER = f"/_ingest/pipeline/{keeper.NAME}"
FORBIDDEN = (403, {"error": {"type": "security_exception", "reason": "no permissions"}})


def versions(cluster, index):
    return {(hit["_id"], hit.get("_routing")): hit["_version"] for hit in hits(cluster, index)}


@pytest.fixture(params=["pipeline", "pipeline and model", "client side"])
def score(request, cluster, index):
    """Installs on `index`, and returns the job."""

    def installed():
        install(cluster, surprise_model(), index=index, client_side=request.param == "client side")
        model = None if request.param == "pipeline" else surprise_model()
        return lambda client=cluster, **options: reindex(client, index=index, model=model, **options)

    return installed


def test_the_writers_next_version_is_accepted(cluster, index, score):
    create(cluster, index, shards=3)
    put(cluster, index, numbered(300), version=1, version_type="external")
    for number, version in enumerate([0, 7, 2**31, 2**63 - 2]):  # Some of these share an id and not a shard.
        put(
            cluster,
            index,
            {"twice": {"title": "tea"}},
            routing=f"r{number}",
            version=version,
            version_type="external",
        )
    was = versions(cluster, index)
    assert len(was) > 301

    assert score()().scored == len(was)

    assert versions(cluster, index) == was
    assert status(cluster, index=index).current == len(was)
    assert not any(key.startswith("_") for hit in hits(cluster, index) for key in hit["_source"])
    put(cluster, index, numbered(300), version=2, version_type="external")


def test_the_faster_way_raises_them(cluster, index, score):
    create(cluster, index)
    put(cluster, index, numbered(30))
    assert score()(allow=["new-versions"]).scored == 30
    assert set(versions(cluster, index).values()) == {2}


def test_a_writer_wins_even_with_the_same_version_or_a_lower_one(cluster, index, score):
    create(cluster, index, settings={"gc_deletes": "-1", "refresh_interval": -1})
    put(cluster, index, numbered(4), version=50, version_type="external")

    def change():
        put(cluster, index, {"1": {"title": "corrected"}}, version=50, version_type="external_gte")
        write(cluster, index, {"delete": {"_id": "2"}}, {"delete": {"_id": "3"}})
        put(cluster, index, {"3": {"title": "again"}}, version=1, version_type="external")

    score()(before(cluster, "_update_by_query|_bulk", change))

    assert contents(cluster, index) == numbered(1) | {"1": {"title": "corrected"}, "3": {"title": "again"}}
    assert versions(cluster, index) == {("0", None): 50, ("1", None): 50, ("3", None): 1}
    assert status(cluster, index=index).current == 3


@pytest.mark.parametrize("folder", ["format-1", "format-2"])
def test_an_earlier_installation_gets_the_pipeline_from_the_job(cluster, folder):
    cluster.request("DELETE", KEEPER, missing_ok=True)
    with restored_installation(cluster, folder):
        write(cluster, "pinned", {"update": {"_id": "0"}}, {"doc": {"title": "edited"}})
        was = versions(cluster, "pinned")
        with pytest.raises(ClusterError, match=r"cannot be stored.* new-versions"):
            reindex(answering(cluster, "^PUT /_ingest/", *FORBIDDEN), index="pinned")
        assert reindex(cluster, index="pinned").scored == 1
        assert versions(cluster, "pinned") == was


def test_the_pipeline_comes_with_install_and_goes_with_the_last_scorer(site):
    def only_these(answer):
        for name in [name for name in answer if name != keeper.NAME and name not in scorers]:
            del answer[name]

    site.request("DELETE", KEEPER, missing_ok=True)
    first, second = site.create("-1"), site.create("-2")
    put(site.cluster, first, numbered(3))
    changes = [
        one for name in (first, second) for one in install(site.cluster, surprise_model(), index=name).changes
    ]
    scorers = {change.removeprefix("store pipeline ") for change in changes}
    assert reindex(answering(site.cluster, "^(GET|PUT) /_ingest/", *FORBIDDEN), index=first).scored == 3
    alone = editing(site.cluster, "^GET /_ingest/pipeline $", only_these)  # Other tests have scorers too.
    removals = [
        f"remove pipeline {keeper.NAME}" in uninstall(alone, index=name).changes for name in (first, second)
    ]
    assert removals == [False, True]


@pytest.mark.parametrize("harm", ["final pipeline", "vectors"])
def test_a_client_side_job_does_not_send_again_what_that_would_harm(site, harm):
    final = site.pipeline("-final", {"append": {"field": "runs", "value": "x"}})
    site.create(settings={"final_pipeline": final} if harm == "final pipeline" else {})
    put(site.cluster, site.name, numbered(3))
    was, cluster = contents(site.cluster, site.name), site.cluster
    install(cluster, model := surprise_model(), index=site.name, client_side=True)
    if harm == "vectors":
        cluster = with_field(posing(cluster, Engine(False, (9, 2, 0))), "embedding", {"type": "dense_vector"})
    with pytest.raises(ClusterError, match=f"{harm}.*new-versions"):
        reindex(cluster, index=site.name, model=model)
    assert reindex(cluster, index=site.name, model=model, allow=["new-versions"]).scored == 3
    assert contents(site.cluster, site.name) == was
