import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from serendex_indexer.cluster.connection import Cluster, Engine
from serendex_indexer.fields import FORMAT, PROPERTIES, installation
from serendex_indexer.install import install, uninstall
from serendex_indexer.install.mapping import refuse_clash, vector_field
from serendex_indexer.install.search_template import template_id
from serendex_indexer.status import status
from serendex_models.errors import ClusterError, InputError
from tests.support.corpus import surprise_model
from tests.support.ingest import ODD, PLAIN, frozen, private_model

TITLE = {"properties": {"title": {"type": "text"}}}


class Killed(BaseException):
    pass


class Watched:
    """A transport that shows each request to `see` first, which may raise or answer in the engine's place."""

    def __init__(self, cluster, see):
        self.inner, self.see, self.name = cluster.transport, see, cluster.transport.name

    def send(self, request):
        return self.see(request) or self.inner.send(request)


def changing(request):
    return request.method in ("PUT", "DELETE") and request.path != "/_search/scroll"


def dying(cluster, after):
    changes = itertools.count()

    def see(request):
        if changing(request) and next(changes) == after:
            raise Killed

    return Cluster(Watched(cluster, see))


def scored_by(site, **options):
    return site.write({"title": ODD}, **options)[0].get("surprise", {}).get("model")


def final_pipeline(site):
    return site.about()[site.name]["settings"]["index"].get("final_pipeline")


def test_the_indexs_pipelines_run_first_and_come_back(site):
    model = private_model(1)
    default = site.pipeline("-default", {"set": {"field": "title", "value": "{{{name}}}"}})
    final = site.pipeline(
        "-final",
        {"fail": {"if": "ctx.name == 'bad'", "message": "refused"}},
        {"drop": {"if": "ctx.name == 'spam'"}},
        {"set": {"field": "title", "value": "{{{title}}} potato chips"}},
    )
    site.create(
        settings={"default_pipeline": default, "final_pipeline": final}, mappings={"_meta": {"team": "a"}}
    )
    before = site.about()[site.name]
    install(site.cluster, model, index=site.name)

    [source] = site.write({"name": "cappuccino espresso"})
    assert source["title"] == ODD
    assert source["surprise"]["score"] == pytest.approx(model.score([ODD])[0], abs=1e-3)
    assert site.bulk({"index": {"_id": "s"}}, {"name": "spam"})[0]["result"] == "noop"
    with pytest.raises(ClusterError, match="refused"):
        site.request("PUT", f"/{site.name}/_doc/b", body={"name": "bad"})
    assert site.about()[site.name]["mappings"]["_meta"]["team"] == "a"
    assert site.request("GET", f"/_scripts/{template_id(site.name)}")["found"]

    uninstall(site.cluster, index=site.name)
    after = site.about()[site.name]
    assert after["settings"] == before["settings"]
    assert after["mappings"]["_meta"] == {"team": "a"}
    assert site.request("GET", f"/_ingest/pipeline/serendex-*{model.id}*", missing_ok=True) is None
    assert site.request("GET", f"/_scripts/{template_id(site.name)}", missing_ok=True) is None
    assert site.write({"name": "latte"}) == [{"name": "latte", "title": "latte potato chips"}]


@pytest.mark.parametrize("settings", [{}, {"final_pipeline": "_none"}])
def test_install_uninstall_and_install_again(site, settings):
    site.create(settings=settings)
    before = site.about()[site.name]["settings"]
    for _ in range(2):
        install(site.cluster, surprise_model(), index=site.name)
        assert scored_by(site) == surprise_model().id
        uninstall(site.cluster, index=site.name)
        assert site.about()[site.name]["settings"] == before
        assert installation(site.cluster, site.name) is None
    with pytest.raises(ClusterError, match="no surprise model is installed"):
        uninstall(site.cluster, index=site.name)


def test_dry_runs_list_what_real_runs_do_and_repeats_do_nothing(site):
    site.create(settings={"final_pipeline": site.pipeline("-final")})
    site.write({"title": ODD}, {"title": PLAIN})
    for model in (private_model(1), private_model(2)):
        planned = install(frozen(site.cluster), model, index=site.name, dry_run=True)
        assert planned.tried == 2
        assert planned == install(site.cluster, model, index=site.name)
        assert install(frozen(site.cluster), model, index=site.name).changes == []
    planned = uninstall(frozen(site.cluster), index=site.name, dry_run=True)
    assert planned == uninstall(site.cluster, index=site.name)


@pytest.mark.parametrize(
    "mappings",
    [
        {"properties": {"surprise": {"type": "boolean"}}},
        {"properties": {"surprise": {"properties": {"score": {"type": "float"}}}}},
        {"properties": {"surprise": {"type": "object", "enabled": False}}},
        {"dynamic": False},
    ],
)
def test_a_clash_is_refused_before_any_change(site, mappings):
    site.create("-a", aliases={site.name: {}})
    theirs = site.create("-b", mappings=mappings, aliases={site.name: {}})
    site.write({"title": ODD, "surprise": None if "properties" in mappings else 1}, index=theirs)
    with pytest.raises(InputError, match=r"field named surprise.*`prefix`"):
        install(frozen(site.cluster), surprise_model(), index=site.name)
    install(site.cluster, surprise_model(), index=site.name, prefix="oh")
    assert "oh" in site.write({"title": ODD}, index=theirs)[0]


@pytest.mark.parametrize("field", ["title", "name.keyword", "price", "everything"])
def test_a_field_without_text_is_refused_with_the_ones_there_are(site, field):
    name = {"type": "text", "copy_to": "everything", "fields": {"keyword": {"type": "keyword"}}}
    site.create(mappings={"properties": {"name": name, "everything": {"type": "text"}}})
    site.write({"name": ODD, "price": 2})
    with pytest.raises(InputError, match=r"its text fields: name\).*`fields`"):
        install(frozen(site.cluster), surprise_model(), index=site.name, fields=[field])


@pytest.mark.parametrize(
    "options",
    [{"prefix": "a.b"}, {"prefix": "_id"}, {"prefix": "title"}, {"fields": ["a..b"]}, {"fields": "title"}],
)
def test_unusable_names_are_refused(site, options):
    with pytest.raises(InputError):
        install(frozen(site.cluster), surprise_model(), index=site.name, **options)


def test_a_field_name_stays_data(site):
    name = 'it\'s "{{odd}}" \\'
    site.create()
    install(site.cluster, surprise_model(), index=site.name, fields=[name])
    assert site.write({name: ODD})[0]["surprise"]["score"] > 0


@pytest.mark.parametrize("pattern", ["", "*"])
def test_no_such_index(site, pattern):
    with pytest.raises(ClusterError, match="no such index"):
        install(frozen(site.cluster), surprise_model(), index=site.name + pattern)


def test_a_pipeline_that_disagrees_with_python_is_not_installed(site, monkeypatch):
    site.create()
    monkeypatch.setattr(
        type(surprise_model()), "annotate", lambda _, texts, **__: [{"score": 2} for _ in texts]
    )
    with pytest.raises(ClusterError, match="failed its trial"):
        install(frozen(site.cluster), surprise_model(), index=site.name)


def test_where_scripts_are_forbidden_client_side_works(site):
    def see(request):
        if request.path.startswith(("/_ingest", "/_scripts")) or b'"script"' in (request.body or b""):
            return 400, {
                "error": {"type": "illegal_argument_exception", "reason": "cannot execute [inline] scripts"}
            }

    site.create()
    strict = Cluster(Watched(site.cluster, see))
    with pytest.raises(ClusterError, match=r"cannot execute.*`client_side`"):
        install(strict, surprise_model(), index=site.name)
    install(strict, surprise_model(), index=site.name, client_side=True)
    assert scored_by(site) is None
    assert status(strict, index=site.name).stale == 1
    uninstall(strict, index=site.name)
    assert installation(site.cluster, site.name) is None


def test_going_client_side_detaches_the_pipeline(site, warnings):
    final = site.pipeline("-final")
    site.create(settings={"final_pipeline": final})
    install(site.cluster, private_model(1), index=site.name)
    install(site.cluster, private_model(1), index=site.name, client_side=True)
    assert "`client_side` changes from False to True" in warnings.text
    assert final_pipeline(site) == final
    assert site.pipelines_of(private_model(1)) == set()


def test_killed_at_any_step_the_index_works_and_a_second_run_finishes(site):
    old, new = private_model(1), private_model(2)
    final = site.pipeline("-final", {"set": {"field": "seen", "value": True}})
    site.create(settings={"final_pipeline": final}, mappings={"dynamic": "strict", "properties": {
        "title": {"type": "text"}, "seen": {"type": "boolean"}}})  # fmt: skip
    steps = [
        (lambda cluster: install(cluster, old, index=site.name), old),
        (lambda cluster: install(cluster, new, index=site.name), new),
        (lambda cluster: uninstall(cluster, index=site.name), None),
    ]
    for command, model in steps:
        # Each run dies one change further on, so every state between the two ends is written to.
        for deaths in itertools.count():
            try:
                command(dying(site.cluster, after=1))
                break
            except Killed:
                [source] = site.write({"title": ODD})
                assert source["seen"]
                assert "error" not in source.get("surprise", {})
                assert deaths < 20
        assert deaths >= 4
        assert scored_by(site) == (model and model.id)
        assert [bool(site.pipelines_of(one)) for one in (old, new)] == [model is old, model is new]
    assert final_pipeline(site) == final


def test_a_new_model_replaces_the_old_under_load(site):
    models = [private_model(1), private_model(2)]
    site.create(mappings=TITLE)
    install(site.cluster, models[0], index=site.name)
    stop, outcomes = threading.Event(), []

    def write():
        body = f'{{"create":{{}}}}\n{{"title":"{ODD}"}}\n'.encode() * 500
        while not stop.is_set():
            outcomes.append(site.request("POST", f"/{site.name}/_bulk", body=body)["errors"])

    writers = [threading.Thread(target=write) for _ in range(2)]
    for writer in writers:
        writer.start()
    try:
        for model in (models[1], models[0], models[1]):
            install(site.cluster, model, index=site.name)
            written = len(outcomes)
            while len(outcomes) < written + 3 and all(writer.is_alive() for writer in writers):
                time.sleep(0.01)
    finally:
        stop.set()
        for writer in writers:
            writer.join()
    assert not any(outcomes)
    site.request("POST", f"/{site.name}/_refresh")
    assert site.ids({"bool": {"must_not": {"exists": {"field": "surprise.score"}}}}) == []
    assert all(site.ids({"term": {"surprise.model": model.id}}) for model in models)
    assert site.pipelines_of(models[0]) == set()


def test_the_old_pipeline_outlives_a_write_that_chose_it(site):
    dawdle = """
        void spin() { for (int i = 0; i < 500000; i++) { System.currentTimeMillis(); } }
        long start = System.currentTimeMillis();
        while (System.currentTimeMillis() < start + 2000) { spin(); }"""
    site.create(settings={"default_pipeline": site.pipeline("-slow", {"script": {"source": dawdle}})})
    install(site.cluster, private_model(1), index=site.name)
    with ThreadPoolExecutor() as pool:
        writes = []

        def see(request):
            if changing(request) and request.path.endswith("/_settings"):
                writes.append(pool.submit(site.write, {"title": ODD}))
                time.sleep(0.3)

        install(Cluster(Watched(site.cluster, see)), private_model(2), index=site.name)
        assert writes[0].result()[0]["surprise"]["score"] > 0
    assert site.pipelines_of(private_model(1)) == set()


def test_pipelines_that_others_use_are_kept(site):
    model = private_model(1)
    first, second = site.create("-a"), site.create("-b")
    for index in (first, second):
        install(site.cluster, model, index=index)
    copied, called = (installation(site.cluster, index).pipeline for index in (first, second))
    copy = site.create("-copy", settings={"final_pipeline": copied, "hidden": True})
    site.request("POST", f"/{copy}/_close")
    theirs = site.pipeline(
        "-theirs", {"fail": {"message": "x", "on_failure": [{"pipeline": {"name": called}}]}}
    )
    before = site.pipelines_of(model)
    for index in (first, second):
        uninstall(site.cluster, index=index)
    assert site.pipelines_of(model) == before

    site.request("DELETE", f"/{copy}")
    uninstall(site.cluster, index=first)
    assert site.pipelines_of(model) == before - {copied}
    assert scored_by(site, index=second, pipeline=theirs) == model.id


def test_who_may_not_see_all_users_of_a_pipeline_removes_none(site, monkeypatch):
    def see(request):
        if request.path in ("/_tasks", "/_index_template"):
            return 403, {"error": {"type": "security_exception", "reason": "no"}}

    monkeypatch.setattr("serendex_indexer.install.cleanup.BLIND_WAIT", 0)
    site.create()
    for model in (private_model(1), private_model(2)):
        install(Cluster(Watched(site.cluster, see)), model, index=site.name)
    assert scored_by(site) == private_model(2).id
    assert site.pipelines_of(private_model(1))


def test_a_pipeline_removed_in_mid_install_is_stored_again(site):
    def see(request):
        if changing(request) and request.path.endswith("/_settings"):
            site.request("DELETE", f"/_ingest/pipeline/serendex-*{private_model(1).id}*")

    site.create()
    install(Cluster(Watched(site.cluster, see)), private_model(1), index=site.name)
    assert site.write({"title": ODD})[0]["surprise"]["score"] > 0


@pytest.mark.parametrize(
    ("opensearch", "expected"),
    [
        (False, {"type": "dense_vector", "dims": 40, "index": True, "similarity": "cosine"}),
        (True, {"type": "knn_vector", "dimension": 40}),
    ],
)
def test_the_vector_is_mapped_for_knn_and_keeps_its_size(cluster, opensearch, expected):
    with_knn = Cluster(Watched(cluster, lambda _: (200, [{"component": "opensearch-knn"}])))
    with_knn.engine = Engine(opensearch, (9,))
    assert vector_field(with_knn, 40) == expected
    mappings = {"properties": {"surprise": {"properties": {**PROPERTIES, "vector": expected}}}}
    refuse_clash("index a", mappings, "surprise", {"vector": expected})
    with pytest.raises(InputError, match="holds 40 topics, this model has 30"):
        refuse_clash("index a", mappings, "surprise", {"vector": vector_field(with_knn, 30)})


def test_uninstall_tidies_up_after_a_deleted_index(site):
    site.create()
    install(site.cluster, private_model(1), index=site.name)
    site.request("DELETE", f"/{site.name}")
    uninstall(site.cluster, index=site.name)
    assert site.pipelines_of(private_model(1)) == set()
    with pytest.raises(ClusterError, match="no such index"):
        uninstall(site.cluster, index=site.name)


def test_a_final_pipeline_set_later_is_respected(site):
    site.create()
    install(site.cluster, surprise_model(), index=site.name)
    later = site.pipeline("-later")
    site.request("PUT", f"/{site.name}/_settings", body={"index": {"final_pipeline": later}})
    assert "does not run the model's pipeline" in status(site.cluster, index=site.name).problems[0]
    uninstall(site.cluster, index=site.name)
    assert final_pipeline(site) == later


def test_the_users_pipeline_survives_a_wiped_record(site):
    final = site.pipeline("-final")
    site.create(settings={"final_pipeline": final})
    install(site.cluster, surprise_model(), index=site.name)
    site.request("PUT", f"/{site.name}/_mapping", body={"_meta": {"version": 2}})
    uninstall(site.cluster, index=site.name)
    assert final_pipeline(site) == final


def test_a_newer_format_is_refused(site):
    site.create(mappings={"_meta": {"serendex": {"format": FORMAT + 1}}})
    with pytest.raises(ClusterError, match="upgrade Serendex"):
        install(frozen(site.cluster), surprise_model(), index=site.name)
