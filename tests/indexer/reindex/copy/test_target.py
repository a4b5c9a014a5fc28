"""The new index equals the old one whatever templates match its name, and patterns find only one of them."""

import pytest

from serendex_indexer.reindex.job import reindex
from serendex_models.errors import ClusterError
from tests.support.dialect import answering
from tests.support.jobs import (
    before,
    behind,
    contents,
    create,
    described,
    found_ids,
    intercepted,
    numbered,
    put,
    write,
)

ANALYSER = {"analysis": {"analyzer": {"default": {"type": "keyword"}}}}
TEMPLATES = {
    "source": {"mappings": {"_source": {"excludes": ["title"]}}},
    "analyser": {"settings": ANALYSER},
    "field": {"mappings": {"dynamic": "strict", "properties": {"title": {"type": "text", "index": False}}}},
    "setting": {"settings": {"max_result_window": 5, "default_pipeline": "absent"}},
}


@pytest.fixture
def template(cluster, index):
    def add(patterns, content, *, legacy=False):
        body = {"index_patterns": patterns, **(content if legacy else {"template": content})}
        cluster.request("PUT", f"/{'_template' if legacy else '_index_template'}/{index}", body=body)

    yield add
    for kind in ("_template", "_index_template"):
        cluster.request("DELETE", f"/{kind}/{index}", missing_ok=True)


@pytest.mark.parametrize(("content", "legacy"), [*((name, False) for name in TEMPLATES), ("analyser", True)])
def test_a_template_that_matches_the_new_name_changes_nothing(
    cluster, index, old, new, template, content, legacy
):
    template([f"{index}*"], TEMPLATES[content], legacy=legacy)
    was = described(cluster, index)

    reindex(cluster, index=index, to=new)

    assert described(cluster, index)["mappings"] == was["mappings"]
    assert contents(cluster, index) == numbered(300)
    assert len(found_ids(cluster, index, {"match": {"title": "chips"}})) == 300
    put(cluster, index, {"later": {"title": "chips", "price": 1}})


def test_a_user_who_may_not_read_templates_is_safe_from_them_too(cluster, index, old, new, template):
    template([new], TEMPLATES["source"])
    refusal = {"error": {"type": "security_exception", "reason": "no permissions"}}
    reindex(answering(cluster, "^GET /_(index_)?template", 403, refusal), index=index, to=new)
    assert contents(cluster, index) == numbered(300)


def test_a_templates_alias_never_reaches_the_copy(cluster, index, old, new, template):
    template([f"{index}-*"], {"aliases": {index: {}, f"{index}-all": {}}})

    def hook(request, send):
        assert len(behind(cluster, index)) == 1, "an alias of two indices refuses writes"
        return send(request)

    reindex(intercepted(cluster, hook), index=index, to=new)
    assert described(cluster, new)["aliases"] == {index: {}}


@pytest.mark.parametrize("content", ["source", "analyser"])
def test_a_template_that_cannot_be_avoided_stops_the_job_before_it_copies(
    cluster, index, old, new, template, content
):
    template([new, "serendex-swap-*"], TEMPLATES[content])
    with pytest.raises(ClusterError, match=f"template {index} would make {new} differ .*(_source|analysis)"):
        reindex(cluster, index=index, to=new)
    assert cluster.request("GET", f"/{new}*,serendex-swap-*", params={"expand_wildcards": "all"}) == {}

    create(cluster, new, mappings={"_source": {"excludes": []}})
    if content == "analyser":
        assert reindex(cluster, index=index, to=new).documents == 300, "the cure in the message works"


@pytest.mark.parametrize(("concrete", "pattern"), [(True, "{}*"), (False, "{}*"), (False, "{}-*")])
def test_a_pattern_finds_each_document_once_at_every_step(cluster, index, new, concrete, pattern):
    create(cluster, index if concrete else f"{index}-1", aliases={} if concrete else {index: {}})
    put(cluster, index, numbered(20))
    pattern, expected = pattern.format(index), sorted(numbered(20))

    def hook(request, send):
        answer = send(request)
        if not request.is_read and "serendex-jobs" not in request.path and "_clone" not in request.path:
            assert found_ids(cluster, pattern) == expected, request
        return answer

    for options in ({"to": new}, {"rollback": True}, {"to": f"{index}-3"}):
        reindex(intercepted(cluster, hook), index=index, **options)
        write(cluster, index, {"delete": {"_id": expected.pop()}})
        assert found_ids(cluster, pattern) == expected
        about = described(cluster, index)
        assert (about["aliases"], about["settings"].get("index.hidden")) == ({index: {}}, None)


def test_a_job_that_fails_leaves_the_old_index_visible_and_the_copy_hidden(cluster, index, old, new):
    was = described(cluster, old)

    def interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        reindex(before(cluster, "/_block/write", interrupt), index=index, to=new)
    assert described(cluster, old) == was
    assert found_ids(cluster, f"{index}-*") == sorted(numbered(300))


@pytest.mark.parametrize("made_by_user", [False, True])
@pytest.mark.parametrize("concrete", [False, True])
def test_a_hidden_index_stays_hidden_from_patterns_at_every_step(cluster, index, new, concrete, made_by_user):
    aliases = {} if concrete else {index: {"is_hidden": True}}
    create(cluster, index if concrete else f"{index}-1", settings={"hidden": True}, aliases=aliases)
    put(cluster, index, numbered(5))
    if made_by_user:
        create(cluster, new)

    def hook(request, send):
        answer = send(request)
        if request.method == "PUT" or request.path == "/_aliases":
            assert found_ids(cluster, f"{index}*") == [], request
        return answer

    for options in ({"to": new}, {"rollback": True}):
        reindex(intercepted(cluster, hook), index=index, **options)
        put(cluster, index, numbered(6))
        assert (found_ids(cluster, f"{index}*"), contents(cluster, index)) == ([], numbered(6))
