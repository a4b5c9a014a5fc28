import pytest

from serendex_indexer import status as status_module
from serendex_indexer.fields import installation
from serendex_indexer.install import install
from serendex_indexer.processor import Processor
from serendex_indexer.status import status
from serendex_models.errors import ClusterError
from tests.support.corpus import products, surprise_model
from tests.support.dialect import without_monitor, without_sequence_numbers
from tests.support.ingest import ODD, PLAIN, private_model


def fill(site, count, *, client_side=False, **body):
    site.create(**body)
    install(site.cluster, surprise_model(), index=site.name, client_side=client_side)
    documents = ({"title": title} for title in products(count, seed=5)[0])
    return site.write(*Processor(surprise_model())(documents)) if count else []


def edit(site, ids):
    site.bulk(*(line for id in ids for line in ({"update": {"_id": str(id)}}, {"doc": {"title": PLAIN}})))


@pytest.mark.parametrize("client_side", [False, True])
def test_counts_and_distribution(site, client_side):
    sources = fill(site, 200, client_side=client_side)
    found = status(site.cluster, index=site.name)
    assert (found.documents, found.current, found.drifted, found.problems) == (200, 200, False, [])
    bins = [min(9, int(source["surprise"]["score"] * 10)) for source in sources]
    assert found.histogram == [bins.count(step) for step in range(10)]

    edit(site, range(3))
    site.update(3, doc={"surprise": {"model": "older"}})
    site.update(4, doc={"surprise": {"error": "broken"}})
    site.update(5, doc={"price": 1})
    found = status(site.cluster, index=site.name)
    assert (found.current, found.stale, found.failed, found.estimated) == (195, 4, 1, False)
    assert found.errors == {"broken": 1}


def test_new_settings_make_every_document_stale(site):
    fill(site, 10)
    for model, options in [(surprise_model(), {"dense": True}), (private_model(1), {})]:
        install(site.cluster, model, index=site.name, **options)
        found = status(site.cluster, index=site.name)
        assert (found.installation.model, found.stale) == (model.id, 10)


@pytest.mark.parametrize("client_side", [False, True])
def test_a_large_index_is_estimated(site, monkeypatch, client_side):
    monkeypatch.setattr(status_module, "READ_IN_CLUSTER", 500)
    monkeypatch.setattr(status_module, "READ_HERE", 500)
    fill(site, 1500, client_side=client_side)
    edit(site, range(600))
    found = status(site.cluster, index=site.name)
    assert found.estimated
    assert found.stale == pytest.approx(600, abs=200)  # six standard deviations


def test_drift_shows_in_the_latest_writes_before_the_mean(site):
    fill(site, 4000)
    site.bulk(*[{"create": {}}, {"title": f"{ODD} zither quokka vuvuzela"}] * 800)
    found = status(site.cluster, index=site.name)
    assert found.drifted
    assert found.recent_coverage < 0.85 < 0.9 < found.coverage


def written(site, titles):
    site.bulk(*(line for title in titles for line in ({"create": {}}, {"title": title})))
    return status(site.cluster, index=site.name)


@pytest.mark.parametrize(("kind", "count"), [("high", 250), ("mixed", 2000), ("low", 2000)])
def test_drifting_scores_are_reported_and_ordinary_ones_are_not(site, kind, count):
    titles, groups = products(30_000, seed=6)
    scores = surprise_model().score(titles)
    high = [title for title, score in zip(titles, scores, strict=True) if score > 0.91]
    low = [title for title, score in zip(titles, scores, strict=True) if score < 0.89]
    fill(site, 0)
    by_group = [title for _, title in sorted(zip(groups[:2000], titles, strict=False))]
    healthy = written(site, [*by_group, *[high[0]] * 300])
    assert not healthy.drifted
    assert healthy.recent_high_share == pytest.approx(0.1, abs=0.05)
    mixed = [title for trio in zip(high, low, reversed(low), strict=False) for title in trio]
    found = written(site, {"high": high, "mixed": mixed, "low": low}[kind][:count])
    assert (found.drifted, found.scores_drifted, found.words_drifted, found.problems) == (
        True,
        True,
        False,
        [],
    )


def test_a_few_writes_and_texts_with_nothing_to_judge_are_no_drift(site):
    fill(site, 0)
    assert not written(site, [ODD, f"{ODD} dog", f"{ODD} guitar"]).drifted
    assert not written(
        site, [*products(100)[0], *(f"chips {'!' * length}" for length in range(1500))]
    ).drifted


def test_status_needs_no_cluster_privilege_and_no_sequence_numbers(site):
    fill(site, 30)
    found = status(without_monitor(without_sequence_numbers(site.cluster)), index=site.name)
    assert (found.current, found.problems) == (30, [])
    assert found.recent_coverage > 0.9


@pytest.mark.parametrize("archived", ["partial-", "restored-", "is_write_index"])
def test_the_write_index_decides_whatever_its_name(site, archived):
    by_alias = archived == "is_write_index"
    old = f"{site.name}-z" if by_alias else f"{archived}.ds-{site.name}-000001"
    new = f"{site.name}-a" if by_alias else f".ds-{site.name}-000002"
    try:
        for name, model in [(old, private_model(1)), (new, surprise_model())]:
            alias = {"is_write_index": name == new} if by_alias else {}
            site.request("PUT", f"/{name}", body={"aliases": {site.name: alias}})
            site.targets.append(name)
            install(site.cluster, model, index=name)
        site.write({"title": ODD}, index=new)
        found = status(site.cluster, index=site.name)
        assert found.installation == installation(site.cluster, site.name)
        assert (found.installation.model, found.current, found.recent_coverage) == (surprise_model().id, 1, 1)
    finally:
        site.request("DELETE", f"/{old},{new}")


def test_an_empty_index_and_one_without_a_model(site):
    site.create()
    with pytest.raises(ClusterError, match="serendex install"):
        status(site.cluster, index=site.name)
    install(site.cluster, surprise_model(), index=site.name)
    found = status(site.cluster, index=site.name)
    assert (found.documents, found.coverage, found.drifted) == (0, None, False)


def test_a_missing_pipeline_is_named(site):
    site.create()
    install(site.cluster, private_model(1), index=site.name)
    table = next(name for name in site.pipelines_of(private_model(1)) if "table" in name)
    site.request("DELETE", f"/_ingest/pipeline/{table}")
    assert [table in problem for problem in status(site.cluster, index=site.name).problems] == [True]


def test_text_left_out_of_the_source_is_not_called_stale(site):
    fill(site, 10, mappings={"_source": {"excludes": ["title"]}})
    found = status(site.cluster, index=site.name)
    assert found.current == 10
    assert "_source" in found.problems[0]


@pytest.mark.parametrize(
    "body", [{"settings": {"max_result_window": 5}}, {"mappings": {"_source": {"enabled": False}}}]
)
def test_indices_that_give_few_documents_or_none(site, body):
    site.create(**body)
    site.bulk({"create": {}}, {"title": PLAIN})
    install(site.cluster, surprise_model(), index=site.name)
    site.bulk({"create": {}}, {"title": ODD})
    found = status(site.cluster, index=site.name)
    assert (found.current, found.stale) == (1, 1)


def test_a_closed_index(site):
    fill(site, 1)
    site.request("POST", f"/{site.name}/_close")
    with pytest.raises(ClusterError, match="closed"):
        status(site.cluster, index=site.name)
