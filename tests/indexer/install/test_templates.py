"""Installing on what rolls: aliases, dated indices and data streams."""

import pytest

from serendex_indexer.install import install, uninstall
from serendex_indexer.status import status
from serendex_models.errors import InputError
from tests.support.ingest import ODD, private_model

FIELDS = {"title": {"type": "text"}, "seen": {"type": "boolean"}, "@timestamp": {"type": "date"}}
STRICT = {"dynamic": "strict", "properties": FIELDS}
DOCUMENT = {"title": ODD, "@timestamp": "2024-01-01"}


def put_template(site, kind="_index_template", pattern="-*", **body):
    """Stores it, and gives a function that reads it back."""
    place = f"/{kind}/{site.name}"
    site.request("PUT", place, body={"index_patterns": [site.name + pattern], **body})

    def read():
        reply = site.request("GET", place)
        found = reply["index_templates"][0]["index_template"] if "index_templates" in reply else reply
        return {key: value for key, value in found.items() if not key.startswith("modified_date")}

    return read


def marking(site):
    return {"final_pipeline": site.pipeline("-final", {"set": {"field": "seen", "value": True}})}


def roll_and_write(site, name=None):
    site.request("POST", f"/{name or site.name}/_rollover")
    return site.write(DOCUMENT, index=name, operation="create")[0]


def check_life_cycle(site, read_template):
    before = read_template()
    for model in (private_model(1), private_model(2)):
        install(site.cluster, model, index=site.name)
        source = roll_and_write(site)
        assert (source["surprise"]["model"], source["seen"]) == (model.id, True)
        assert install(site.cluster, model, index=site.name).changes == []
        found = status(site.cluster, index=site.name)
        assert (found.current, found.problems) == (1, [])
    assert site.pipelines_of(private_model(1)) == set()
    uninstall(site.cluster, index=site.name)
    assert read_template() == before
    assert site.pipelines_of(private_model(2)) == set()
    for about in site.about().values():
        assert about["settings"]["index"]["final_pipeline"] == f"{site.name}-final"
    assert roll_and_write(site) == {**DOCUMENT, "seen": True}


def test_a_data_stream_whose_settings_come_from_a_component(site):
    content = {"settings": marking(site), "mappings": STRICT}
    site.request("PUT", f"/_component_template/{site.name}", body={"template": content})
    read = put_template(site, pattern="*", data_stream={}, composed_of=[site.name], priority=500, version=3)
    site.request("PUT", f"/_data_stream/{site.name}")
    check_life_cycle(site, read)


@pytest.mark.parametrize("kind", ["_index_template", "_template"])
def test_a_rolling_alias(site, kind):
    content = {"settings": marking(site), "mappings": {**STRICT, "_meta": {"team": "a"}}}
    read = put_template(site, kind, **(content if kind == "_template" else {"template": content}))
    site.create("-000001", aliases={site.name: {"is_write_index": True}})
    check_life_cycle(site, read)


def test_a_pattern_reaches_tomorrows_index(site):
    put_template(site)
    site.create("-2024.01.01")
    site.targets.append(f"{site.name}-*")
    install(site.cluster, private_model(1), index=f"{site.name}-*")
    assert site.write(DOCUMENT, index=f"{site.name}-2024.01.02")[0]["surprise"]["score"] > 0


def test_a_template_that_serves_others_is_left_alone(site, warnings):
    read = put_template(site, pattern="*", data_stream={}, priority=500)
    before = read()
    for name in (site.name, f"{site.name}-other"):
        site.request("PUT", f"/_data_stream/{name}")
    install(site.cluster, private_model(1), index=site.name)
    assert read() == before
    assert f"also serves {site.name}-other" in warnings.text
    assert "surprise" in site.write(DOCUMENT, operation="create")[0]
    assert roll_and_write(site, f"{site.name}-other") == DOCUMENT
    assert roll_and_write(site) == DOCUMENT
    assert "does not have model" in status(site.cluster, index=site.name).problems[0]


def test_an_index_named_outright_leaves_its_template_alone(site):
    read = put_template(site)
    before = read()
    install(site.cluster, private_model(1), index=site.create("-1"))
    assert read() == before


def test_a_clash_in_the_template_is_refused(site):
    site.create("-000001", aliases={site.name: {}})
    put_template(site, template={"mappings": {"properties": {"surprise": {"type": "keyword"}}}})
    with pytest.raises(InputError, match=f"template {site.name} already has a field named surprise"):
        install(site.cluster, private_model(1), index=site.name)
    assert site.pipelines_of(private_model(1)) == set()


def test_each_index_of_an_alias_keeps_its_own_pipeline(site):
    marked = site.create("-a", settings=marking(site), aliases={site.name: {}})
    plain = site.create("-b", aliases={site.name: {}})
    archive = site.create("-c", aliases={site.name: {}})
    site.request("PUT", f"/{archive}/_settings", body={"index": {"blocks": {"read_only_allow_delete": True}}})
    before = {name: about["settings"] for name, about in site.about().items()}
    install(site.cluster, private_model(1), index=site.name)
    assert sorted(site.write({"title": ODD}, index=marked)[0]) == ["seen", "surprise", "title"]
    assert sorted(site.write({"title": ODD}, index=plain)[0]) == ["surprise", "title"]
    uninstall(site.cluster, index=site.name)
    assert all(site.about()[name]["settings"] == before[name] for name in (marked, plain))


@pytest.mark.parametrize("kind", ["_index_template", "_template"])
def test_a_template_without_room_for_the_fields_is_refused(site, kind):
    site.create("-000001", aliases={site.name: {}})
    content = {"settings": {"mapping.total_fields.limit": 10}, "mappings": STRICT}
    put_template(site, kind, **(content if kind == "_template" else {"template": content}))
    with pytest.raises(InputError, match=f"template {site.name} may have 10 fields.*to 11 or more"):
        install(site.cluster, private_model(1), index=site.name, dry_run=True)
