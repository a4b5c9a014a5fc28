"""What happens to an index around its installation: snapshots, races, rebuilds, aliases and limits."""

import itertools

import pytest

from serendex_indexer.cluster.indices import describe_all
from serendex_indexer.fields import installation
from serendex_indexer.install import install, uninstall
from serendex_indexer.processor import Processor
from serendex_indexer.reindex.job import reindex
from serendex_indexer.status import status
from serendex_models.errors import ClusterError, InputError
from tests.support.corpus import products, surprise_model
from tests.support.dialect import answering, editing
from tests.support.ingest import ODD, PLAIN, frozen, private_model
from tests.support.jobs import intercepted

DATED = {"properties": {"title": {"type": "text"}, "ts": {"type": "date", "format": "epoch_second"}}}
DOCUMENT = {"title": ODD, "ts": 1700000000.123}


def snapshot(site):
    """A function that brings the index back as a restore does: with the settings and mappings that it had."""
    [index] = describe_all(site.cluster, site.name)
    settings = {"final_pipeline": index.final_pipeline}
    return lambda: site.create("-restored", settings=settings, mappings=index.mappings)


@pytest.mark.parametrize("own_pipeline", [False, True])
@pytest.mark.parametrize("change", ["new model", "client-side", "uninstall"])
def test_an_index_from_an_earlier_snapshot_takes_writes(site, own_pipeline, change):
    own = site.pipeline("-final", {"set": {"field": "seen", "value": True}})
    site.create(settings={"final_pipeline": own} if own_pipeline else {}, mappings=DATED)
    install(site.cluster, private_model(1), index=site.name)
    restore = snapshot(site)
    if change == "uninstall":
        uninstall(
            answering(site.cluster, "^GET /_snapshot ", 200, {"daily": {"type": "fs"}}), index=site.name
        )
    else:
        install(site.cluster, private_model(2), index=site.name, client_side=change == "client-side")
    assert site.pipelines_of(private_model(1)) == set()

    restored = restore()
    assert site.write(DOCUMENT, index=restored) == [DOCUMENT | ({"seen": True} if own_pipeline else {})]
    assert "has been replaced" in status(site.cluster, index=restored).problems[0]
    install(site.cluster, private_model(1), index=restored)
    assert site.write(DOCUMENT, index=restored)[0]["surprise"]["model"] == private_model(1).id
    assert status(site.cluster, index=restored).problems == []


def test_an_earlier_model_comes_back_over_its_stub(site):
    site.create()
    for model in (private_model(1), private_model(2), private_model(1)):
        install(site.cluster, model, index=site.name)
        assert site.write(DOCUMENT)[0]["surprise"]["model"] == model.id


def test_racing_installs_refuse_no_write_and_end_whole_or_say_so(site):
    site.create(settings={"final_pipeline": site.pipeline("-final")}, mappings=DATED)

    def attempt(cluster, model):
        try:
            return install(cluster, model, index=site.name)
        except ClusterError as error:
            assert "run it again" in str(error)

    # The whole of the second install runs before each change of the first in turn.
    for moment in itertools.count():
        install(site.cluster, surprise_model(), index=site.name)
        changes = itertools.count()

        def hook(request, send, changes=changes, moment=moment):
            if request.method not in ("PUT", "DELETE"):
                return send(request)
            if next(changes) == moment:
                attempt(site.cluster, private_model(2))
            answer = send(request)
            site.write(DOCUMENT)
            return answer

        if attempt(intercepted(site.cluster, hook), private_model(1)):
            assert status(site.cluster, index=site.name).problems == []
            assert site.write(DOCUMENT)[0]["surprise"]["model"] == private_model(1).id
        if next(changes) <= moment:
            break
    assert moment >= 5


def copy(site, source, target):
    body = {"source": {"index": source}, "dest": {"index": target}}
    assert not site.request("POST", "/_reindex", params={"refresh": True}, body=body)["failures"]


def test_the_recipe_for_rebuilding_an_index(site):
    model = private_model(1)
    old = site.create("-1", mappings=DATED, aliases={site.name: {}})
    install(site.cluster, model, index=site.name)
    site.write(DOCUMENT, {"title": PLAIN})

    new = site.create("-2", mappings={**DATED, "dynamic": "strict"})
    install(site.cluster, model, index=new)
    copy(site, old, new)
    moves = [{"remove": {"index": old, "alias": site.name}}, {"add": {"index": new, "alias": site.name}}]
    site.request("POST", "/_aliases", body={"actions": moves})
    assert site.write(DOCUMENT)[0]["surprise"]["score"] > 0
    site.request("DELETE", f"/{old}")
    install(site.cluster, model, index=site.name)

    found = status(site.cluster, index=site.name)
    assert (found.current, found.stale, found.problems) == (2, 0, [])
    assert site.ids({"rank_feature": {"field": "surprise.rank"}})
    assert len([name for name in site.pipelines_of(model) if "table" not in name]) == 1
    uninstall(site.cluster, index=site.name)
    assert site.pipelines_of(model) == set()


@pytest.mark.parametrize("dynamic", [True, False])
def test_scores_that_were_copied_from_another_index_are_adopted(site, dynamic, warnings):
    old = site.create("-old")
    install(site.cluster, private_model(1), index=old)
    site.write(*({"title": title} for title in products(3)[0]), index=old)
    site.bulk({"update": {"_id": "2"}}, {"doc": {"surprise": {"error": "Out Of Luck"}}}, index=old)
    site.create(mappings={"dynamic": dynamic})
    copy(site, old, site.name)

    install(site.cluster, private_model(1), index=site.name)
    assert ("`rank_feature` queries do not work" in warnings.text) == dynamic
    assert installation(site.cluster, site.name).rank_features != dynamic
    assert install(frozen(site.cluster), private_model(1), index=site.name).changes == []
    if dynamic:
        found = status(site.cluster, index=site.name)
        assert (found.current, found.errors) == (2, {"Out Of Luck": 1})
    mappings = site.about()[site.name]["mappings"]["properties"]
    install(site.cluster, surprise_model(), index=site.name)
    site.bulk(*(line for title in products(50)[0] for line in ({"create": {}}, {"title": title})))
    assert site.about()[site.name]["mappings"]["properties"] == mappings
    assert reindex(site.cluster, index=site.name).scored == 3
    found = status(site.cluster, index=site.name)
    assert (found.current, found.problems) == (53, [])


def test_fields_that_only_look_like_ours_are_not_adopted(site):
    site.create()
    site.write({"title": ODD, "surprise": {"score": 0.5, "model": "T", "digest": "weekly"}})
    with pytest.raises(InputError, match="field named surprise"):
        install(frozen(site.cluster), surprise_model(), index=site.name)


def test_a_score_that_was_mapped_as_a_whole_number_is_refused(site):
    site.create()
    [document] = Processor(surprise_model())([{"title": "chips"}])
    site.write({**document, "surprise": {**document["surprise"], "score": 0}})
    with pytest.raises(InputError, match=r"mapped as long.*before you fill it"):
        install(frozen(site.cluster), surprise_model(), index=site.name)


@pytest.mark.parametrize("client_side", [False, True])
def test_a_filtered_alias_cannot_take_the_index_from_another(site, client_side):
    one, other = (f"{site.name}-{shop}" for shop in "ab")
    site.create(aliases={name: {"filter": {"term": {"shop": name}}} for name in (one, other)})
    site.targets += [one, other]
    for model in (private_model(2), private_model(1)):  # Its own model it may replace.
        install(site.cluster, model, index=one, client_side=client_side)
    refusal = f"through {one}.*name {site.name}$"
    for target in (other, f"{other}*"):
        with pytest.raises(InputError, match=refusal):
            install(frozen(site.cluster), private_model(2), index=target, client_side=client_side)
    with pytest.raises(InputError, match=refusal):
        uninstall(frozen(site.cluster), index=other)

    install(site.cluster, private_model(1), index=other, client_side=client_side)
    with pytest.raises(InputError, match=f"through {other}"):
        install(frozen(site.cluster), private_model(2), index=one, client_side=client_side)
    install(site.cluster, private_model(2), index=site.name)
    assert site.write(DOCUMENT)[0]["surprise"]["model"] == private_model(2).id


@pytest.mark.parametrize("dense", [False, True])
def test_a_dry_run_foresees_the_field_limit_exactly(site, dense):
    title = {"type": "text", "fields": {"exact": {"type": "keyword"}}}
    fields = {
        "title": title,
        "box": {"properties": {"size": {"type": "long"}}},
        "name": {"type": "alias", "path": "title"},
    }
    needed = 5 + 8 + dense
    site.create(settings={"mapping.total_fields.limit": needed - 1}, mappings={"properties": fields})
    with pytest.raises(InputError, match=f"raise index.mapping.total_fields.limit to {needed} or more"):
        install(frozen(site.cluster), surprise_model(), index=site.name, dense=dense, dry_run=True)
    site.request("PUT", f"/{site.name}/_settings", body={"mapping.total_fields.limit": needed})
    install(site.cluster, surprise_model(), index=site.name, dense=dense)
    with pytest.raises(ClusterError, match="Limit of total fields"):
        site.request("PUT", f"/{site.name}/_mapping", body={"properties": {"one_more": {"type": "long"}}})


@pytest.mark.parametrize("suffix", ["", "-*"])
def test_uninstall_names_the_closed_indices_that_it_skips(site, suffix, warnings):
    closed, _ = (site.create(part, aliases={site.name: {}}) for part in ("-1", "-2"))
    site.targets.append(target := site.name + suffix)
    install(site.cluster, private_model(1), index=target)
    site.request("POST", f"/{closed}/_close")
    assert uninstall(site.cluster, index=target).skipped == (closed,)
    assert f"left as they are: {closed}" in warnings.text
    site.request("POST", f"/{closed}/_open")
    assert site.write(DOCUMENT, index=closed)[0]["surprise"]["score"] > 0
    assert uninstall(site.cluster, index=target).skipped == ()
    assert site.pipelines_of(private_model(1)) == set()


def test_an_index_that_ilm_has_mounted_from_a_snapshot_is_skipped(site):
    mounted, live = (site.create(part, aliases={site.name: {}}) for part in ("-1", "-2"))

    def mount(answer):
        answer[mounted].get("settings", {})["index.store.type"] = "snapshot"

    elastic = editing(site.cluster, f"^GET /{site.name} ", mount)
    assert install(elastic, surprise_model(), index=site.name).skipped == (mounted,)
    assert [bool(installation(site.cluster, name)) for name in (mounted, live)] == [False, True]
    assert status(elastic, index=site.name).problems == []


@pytest.mark.parametrize("place", ["index", "template"])
def test_a_dry_run_foresees_that_derived_source_refuses_the_fields(site, place):
    if not site.cluster.engine.opensearch or site.cluster.engine.version < (3, 2):
        pytest.skip("this engine has no derived source")
    derived = {"derived_source.enabled": True}
    site.create("-1", settings=derived if place == "index" else {}, aliases={site.name: {}})
    if place == "template":
        body = {"index_patterns": [f"{site.name}-*"], "template": {"settings": derived}}
        site.request("PUT", f"/_index_template/{site.name}", body=body)
    for dry_run in (True, False):
        with pytest.raises(InputError, match=f"{place} .*derived_source.*reindex --to"):
            install(frozen(site.cluster), private_model(1), index=site.name, dry_run=dry_run)


def test_the_cure_for_derived_source_works(site):
    if not site.cluster.engine.opensearch or site.cluster.engine.version < (3, 2):
        pytest.skip("this engine has no derived source")
    site.create(
        settings={"derived_source.enabled": True}, mappings={"properties": {"title": {"type": "text"}}}
    )
    site.write({"title": ODD})
    install(site.cluster, private_model(1), index=(new := site.create("-2")))
    reindex(site.cluster, index=site.name, to=new)
    assert status(site.cluster, index=site.name).current == 1


def test_a_dry_run_asks_the_engine_whether_an_index_mode_takes_the_fields(site):
    """Elasticsearch's columnar modes refuse a field without doc values."""

    def hook(request, send):
        if request.path == "/_index_template/_simulate":
            refusal = {"error": {"type": "illegal_argument_exception", "reason": "needs doc values"}}
            return (400, refusal) if b'"doc_values":false' in request.body else (200, {})
        return send(request)

    site.create()
    columnar = editing(
        intercepted(site.cluster, hook),
        f"^GET /{site.name} ",
        lambda answer: answer[site.name]["settings"].update({"index.mode": "columnar"}),
    )
    with pytest.raises(InputError, match=r"cannot have the fields.*needs doc values"):
        install(frozen(columnar), private_model(1), index=site.name, dry_run=True)


@pytest.mark.parametrize("step", ["_mapping", "_settings"])
def test_an_install_that_is_refused_leaves_no_pipeline_behind(site, step):
    site.create()
    install(site.cluster, private_model(2), index=site.name)
    refusing = answering(site.cluster, f"^PUT .*/{step} ", 500, {"error": {"type": "unsupported_operation"}})
    with pytest.raises(ClusterError, match="unsupported_operation"):
        install(refusing, private_model(1), index=site.name)
    assert site.pipelines_of(private_model(1)) == set()
    assert site.write(DOCUMENT)[0]["surprise"]["model"] == private_model(2).id
