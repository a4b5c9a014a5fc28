"""An index with Serendex takes, indexes and finds the same values as one without."""

import json
import random
import re

import pytest
from opensearchpy import OpenSearch

from serendex_indexer import rewriting
from serendex_indexer.cluster.connection import connect
from serendex_indexer.cluster.indices import describe_all, mapped_fields
from serendex_indexer.fields import Installation, installation
from serendex_indexer.install import install
from serendex_indexer.reindex.job import reindex
from serendex_indexer.rewriting import find_altered, rewritten
from serendex_indexer.rows import ExactNumber, json_line
from serendex_indexer.status import status
from serendex_models.errors import InputError
from tests.support.corpus import surprise_model
from tests.support.dialect import answering
from tests.support.ingest import ODD, PLAIN, private_model
from tests.support.jobs import contents, hits
from tests.support.official import official_client
from tests.support.stored import restored_installation

PLANNED = Installation(model="any", fields=("title",), pipeline="planned", restores_everywhere=True)
SECONDS = {"type": "date", "format": "epoch_second"}
LEAVES = [
    SECONDS,
    {"type": "date"},
    {"type": "date", "format": "yyyy.MM||epoch_second"},
    {"type": "date_nanos", "format": "epoch_second"},
    {"type": "date_range", "format": "epoch_second"},
    {"type": "double", "fields": {"when": {**SECONDS, "ignore_malformed": True}}},
    {"type": "double", "fields": {"exact": {"type": "keyword"}}},
    {"type": "float", "copy_to": "everything"},
    {"type": "keyword"},
    {"type": "text"},
    {"type": "long"},
    {"type": "double"},
    {"type": "scaled_float", "scaling_factor": 100},
    None,  # Left to a dynamic template, which makes it a date.
]
UNUSUAL = [
    *("1.10", "2020.10", "12345678.50", "1700000000.120", "1e3", "1.7E9", "1.50e-7", "-0.0"),
    *("0.10000000000000001", "1700000000.1229999", "1700000000.123456789", "9007199254740993.0"),
    *("0.12345678901234567890123", "1e400"),
]


def usual_number(rng):
    """As Python, JavaScript and Go write them."""
    value = rng.choice(
        [
            round(rng.uniform(1e9, 2e9), rng.randint(0, 6)),
            float(rng.randint(10**12, 2 * 10**12)),
            rng.randint(0, 2 * 10**9),
            round(rng.uniform(-1e8, 1e8), 2),
            round(rng.uniform(1e-4, 2e-3), 7),
            round(rng.uniform(0, 100), 2),
        ]
    )
    return rng.choice([repr(value)] * 5 + [f'"{value}"', "null"])


def any_number(rng):
    return rng.choice(UNUSUAL) if rng.random() < 0.4 else usual_number(rng)


class Catalogue:
    """A random mapping, and random documents for it as JSON text."""

    def __init__(self, seed, number):
        self.rng, self.number, self.sent = random.Random(seed), number, set()
        leaves = self.rng.sample(LEAVES, len(LEAVES))
        self.fields = {
            f"{self.rng.choice(['', '', 'box.', 'box.inner.', 'parts.'])}{'f' if leaf else 'at'}{place}": leaf
            for place, leaf in enumerate(leaves)
        }
        self.settings = {"mapping.ignore_malformed": seed % 2 == 1, "number_of_shards": 1 + seed % 2}
        self.mappings = {
            "dynamic_templates": [{"dates": {"match": "at*", "mapping": SECONDS}}],
            "properties": {
                "title": {"type": "text"},
                "everything": {"type": "keyword"},
                "parts": {"type": "nested", "include_in_root": True},
            },
        }
        for name, leaf in self.fields.items():
            node = self.mappings
            for key in name.split(".") if leaf else ():
                node = node.setdefault("properties", {}).setdefault(key, {})
            node |= leaf or {}

    def documents(self, count):
        return [self._document() for _ in range(count)]

    def _document(self):
        tops = {name.partition(".")[0]: name for name in self.rng.sample(list(self.fields), 2)}
        members = [self._member(name.split("."), name) for name in tops.values()]
        return f'{{"title":"{self.rng.choice([ODD, PLAIN, "chips"])}",{",".join(members)}}}'

    def _member(self, keys, name):
        if len(keys) > 1 and (keys[0] == "parts" or self.rng.random() < 0.7):
            inner = f"{{{self._member(keys[1:], name)}}}"
            return f'"{keys[0]}":{self.rng.choice([inner, f"[{inner}]"])}'
        values = [self.number(self.rng) for _ in range(self.rng.choice([1, 1, 2]))]
        self.sent |= {(name, value.strip('"')) for value in values if value != "null"}
        if (self.fields[name] or {}).get("type") == "date_range":
            values = [f'{{"gte":{value}}}' for value in values]
        return f'"{".".join(keys)}":{values[0] if len(values) == 1 else "[" + ",".join(values) + "]"}'

    def create(self, site, suffix):
        return site.create(suffix, settings=self.settings, mappings=self.mappings)

    def indexed(self, site, index):
        """By id: the doc values, the ignored fields, and the sent values that find the document."""
        site.request("POST", f"/{index}/_refresh")
        mapped = mapped_fields(describe_all(site.cluster, index)[-1].mappings)
        mapped |= {
            f"{name}.{key}": sub
            for name, field in mapped.items()
            for key, sub in field.get("fields", {}).items()
        }
        columns = [
            name
            for name, field in mapped.items()
            if field.get("type") not in (None, "text", "nested", "date_range")
            and not name.startswith("surprise")
        ]
        queries = [
            {"match": {name: {"query": value, "lenient": True, "_name": f"{name}={value}"}}}
            for name, value in sorted(self.sent)
            if mapped.get(name, {}).get("type") in ("text", "keyword", "date_range")
        ]
        body = {"size": 1000, "_source": False, "docvalue_fields": columns}
        body["query"] = {"bool": {"must": {"match_all": {}}, "should": queries}}
        return {
            hit["_id"]: (
                hit.get("fields"),
                sorted(hit.get("_ignored", [])),
                sorted(hit.get("matched_queries", [])),
            )
            for hit in site.request("POST", f"/{index}/_search", body=body)["hits"]["hits"]
        }


def send(site, index, documents, first=0):
    """Whether each document was accepted."""
    lines = [f'{{"index":{{"_id":"{id}"}}}}\n{text}\n' for id, text in enumerate(documents, first)]
    reply = site.request("POST", f"/{index}/_bulk", params={"refresh": True}, body="".join(lines).encode())
    return ["error" not in item["index"] for item in reply["items"]]


def sources(site, index):
    reply = site.request("POST", f"/{index}/_search", body={"size": 1000}, exact_numbers=True)
    return {
        hit["_id"]: json_line({**hit["_source"], "surprise": None}, sort_keys=True)
        for hit in reply["hits"]["hits"]
    }


def damaged(before, after):
    """The ids that are indexed differently, unless a date that was ignored for its exponent is now read."""
    lost = before.keys() - after.keys()
    return lost | {
        id
        for id in before.keys() - lost
        if after[id] != before[id] and not set(after[id][1]) < set(before[id][1])
    }


def altered(cluster, index, **options):
    options = {"by_pipeline": True, "installed": PLANNED} | options
    return {found.id for found in find_altered(cluster, describe_all(cluster, index)[-1], **options)}


@pytest.mark.parametrize("seed", range(4))
def test_usual_values_survive_new_writes_and_every_job(site, seed):
    catalogue = Catalogue(seed, usual_number)
    plain, ours = catalogue.create(site, "-plain"), catalogue.create(site, "")
    old, new = catalogue.documents(100), catalogue.documents(100)
    assert send(site, ours, old) == send(site, plain, old)
    install(site.cluster, surprise_model(), index=ours)
    accepted = send(site, plain, new, 100)
    assert send(site, ours, new, 100) == accepted
    assert sum(accepted) > 40
    expected = catalogue.indexed(site, plain)
    assert catalogue.indexed(site, ours) == expected
    moving = [{"to": f"{ours}-new"}, {"rollback": True}]
    for job in [{}] if seed < 2 else moving:
        reindex(site.cluster, index=ours, **job)
        assert catalogue.indexed(site, ours) == expected, job
        assert job == {"rollback": True} or status(site.cluster, index=ours).current == len(expected)


@pytest.mark.parametrize("job", ["in place", "copy", "client-side"])
def test_no_job_alters_any_value(site, job):
    catalogue = Catalogue(5, any_number)
    ours, model = catalogue.create(site, ""), surprise_model()
    install(site.cluster, model, index=ours, client_side=job == "client-side")
    attached = describe_all(site.cluster, ours)[0].final_pipeline
    site.request("PUT", f"/{ours}/_settings", body={"index.final_pipeline": None})
    send(site, ours, catalogue.documents(100))
    site.request("PUT", f"/{ours}/_settings", body={"index.final_pipeline": attached})
    before = catalogue.indexed(site, ours)
    options = {"in place": {}, "copy": {"to": f"{ours}-new"}, "client-side": {"model": model}}[job]
    with pytest.raises(InputError, match="Nothing was changed"):
        reindex(site.cluster, index=ours, **options)
    assert catalogue.indexed(site, ours) == before

    for id in altered(site.cluster, ours, by_pipeline=job != "client-side", installed=None):
        site.request("DELETE", f"/{ours}/_doc/{id}")
        del before[id]
    reindex(site.cluster, index=ours, **options)
    assert not damaged(before, catalogue.indexed(site, ours))
    assert status(site.cluster, index=ours).current == len(before) > 10


@pytest.mark.parametrize("seed", range(4))
def test_the_check_finds_each_document_that_the_pipeline_alters(site, seed, monkeypatch):
    catalogue = Catalogue(seed, any_number)
    plain, ours = catalogue.create(site, "-plain"), catalogue.create(site, "")
    install(site.cluster, surprise_model(), index=ours)
    documents = catalogue.documents(200)
    send(site, plain, documents)
    send(site, ours, documents)
    expected, found = catalogue.indexed(site, plain), catalogue.indexed(site, ours)
    differing = damaged(expected, found)
    reported = altered(site.cluster, plain)
    assert differing
    assert differing <= reported < expected.keys()
    before, after = sources(site, plain), sources(site, ours)
    assert all(before[id] != after.get(id) for id in reported)

    monkeypatch.setattr(rewriting, "_READ_ALL", 0)
    assert altered(site.cluster, plain) == reported
    forbidding = answering(site.cluster, "script_score", 400, {"error": "expensive queries are not allowed"})
    assert altered(forbidding, plain) == reported


@pytest.mark.parametrize("restored", [True, False])
def test_the_prediction_is_what_the_engine_writes(site, restored):
    rng = random.Random(0)
    sent = [*UNUSUAL[:-1], *(repr(rng.uniform(-10, 10) * 10.0**power) for power in range(-9, 20))]
    sent += ["1e7", "9999999.0", "0.001", "0.000001", "1e16"]
    site.create(mappings={"dynamic": False, "properties": {"title": {"type": "text"}}})
    if restored:
        install(site.cluster, surprise_model(), index=site.name)
    other = site.pipeline("-other", {"set": {"field": "seen", "value": True}})
    site.bulk({"index": {"_id": "0"}}, f'{{"values":[{",".join(sent)}]}}', pipeline=other)
    assert json.loads(sources(site, site.name)["0"], parse_float=str)["values"] == [
        rewritten(text, restored=restored) for text in sent
    ]


@pytest.mark.parametrize("client", [str, official_client, OpenSearch])
def test_install_refuses_a_value_that_it_would_alter_and_names_the_cure(site, url, client):
    site.create(mappings={"properties": {"version": {"type": "keyword"}, "price": {"type": "double"}}})
    site.bulk({"index": {"_id": "a"}}, '{"title": "tea", "version": 1.1, "price": 1.10}')
    site.bulk({"index": {"_id": "b"}}, '{"title": "tea", "version": 1.10}')
    before, connection = site.about(), client(url)
    message = r'version in document b \(1\.10 would become 1\.1\).*as strings \("1\.10"\)'
    for dry_run in (True, False):
        with pytest.raises(InputError, match=message):
            install(connection, surprise_model(), index=site.name, dry_run=dry_run)
    assert site.about() == before
    assert not isinstance(
        connect(connection).request("GET", f"/{site.name}/_doc/a")["_source"]["price"], ExactNumber
    )
    site.bulk({"index": {"_id": "b"}}, '{"title": "tea", "version": "1.10"}')
    install(connection, surprise_model(), index=site.name)


@pytest.mark.parametrize("document", ['{"_version_type": "internal"}', '{"note": 0.12345678901234567890123}'])
def test_what_only_the_source_would_lose_is_found_too(site, document):
    site.create(mappings={"dynamic": False})
    site.bulk({"index": {"_id": "a"}}, document)
    assert altered(site.cluster, site.name) == {"a"}


def test_a_date_that_is_mapped_after_install_is_taken(site):
    site.create()
    install(site.cluster, surprise_model(), index=site.name)
    site.request("PUT", f"/{site.name}/_mapping", body={"properties": {"ts": SECONDS}})
    document = {"title": ODD, "ts": 1700000000.123}
    assert site.write(document)[0]["surprise"]["score"] > 0
    site.bulk(
        {"index": {}}, {"ts": 1700000000.123}, {"update": {"_id": "u"}}, {"doc": {}, "upsert": document}
    )
    assert len(site.ids({"term": {"ts": "1700000000.123"}})) == 3


def test_a_number_that_becomes_a_date_in_the_next_index_is_taken(site):
    def map_ts(field):
        body = site.request("GET", f"/_index_template/{site.name}")["index_templates"][0]["index_template"]
        body["template"]["mappings"]["properties"]["ts"] = field
        site.request("PUT", f"/_index_template/{site.name}", body=body)

    template = {"mappings": {"properties": {"ts": {"type": "double"}}}}
    site.request(
        "PUT",
        f"/_index_template/{site.name}",
        body={"index_patterns": [f"{site.name}-*"], "template": template},
    )
    site.create("-000001", aliases={site.name: {"is_write_index": True}})
    install(site.cluster, surprise_model(), index=site.name)
    map_ts(SECONDS)
    site.request("POST", f"/{site.name}/_rollover")
    assert site.write({"title": ODD, "ts": 1700000000.123})[0]["surprise"]["score"] > 0
    assert site.ids({"term": {"ts": "1700000000.123"}}) == ["0"]
    assert status(site.cluster, index=site.name).problems == []


def test_an_earlier_pipeline_that_takes_a_date_for_a_number_is_a_problem(cluster):
    with restored_installation(cluster, "format-2") as pinned:
        name = installation(cluster, "pinned").pipeline
        scorer = pinned["pipelines"][name]
        scorer["processors"][-1]["script"]["params"]["numeric"] = {"box": {"ts": True}}
        cluster.request("PUT", f"/_ingest/pipeline/{name}", body=scorer)
        for field, problems in [
            ({"type": "double"}, 0),
            ({"type": "double", "fields": {"when": SECONDS}}, 1),
        ]:
            cluster.request("PUT", "/pinned/_mapping", body={"properties": {"box.ts": field}})
            found = status(cluster, index="pinned").problems
            assert ["takes box.ts for a number" in problem for problem in found] == [True] * problems


@pytest.mark.parametrize("moment", ["before install", "after install", "after another model"])
def test_a_decimal_date_beside_a_big_integer_is_taken(site, moment):
    fields = {"ts": SECONDS, "serial": {"type": "unsigned_long"}, "title": {"type": "text"}}
    site.create(mappings={"dynamic": False, "properties": fields})
    big = {
        "a.b": [-(10**30), {"c": 10**18}],
        "note": f'"\\ é {{{{x}}}} [{10**20}]',
        "none": None,
        "empty": {},
    }
    document = {"title": ODD, "ts": 1700000000.123, "serial": 2**64 - 1, **big}
    action = {"index": {"_id": "0", "routing": "r", "version": 2**62, "version_type": "external"}}
    if moment == "before install":
        site.bulk(action, document)
    install(site.cluster, private_model(1), index=site.name)
    if moment == "after another model":  # As in an index that is restored, and names the stub.
        attached = installation(site.cluster, site.name).final_pipeline
        install(site.cluster, private_model(2), index=site.name)
        site.request("PUT", f"/{site.name}/_settings", body={"final_pipeline": attached})
    if moment == "before install":
        assert reindex(site.cluster, index=site.name).scored == 1
    else:
        site.bulk(action, document)
    assert contents(site.cluster, site.name) == {"0": document}
    assert [(hit["_routing"], hit["_version"]) for hit in hits(site.cluster, site.name)] == [("r", 2**62)]
    assert site.ids({"term": {"ts": "1700000000.123"}}) == site.ids({"term": {"serial": 2**64 - 1}}) == ["0"]


@pytest.mark.parametrize("read_all", [2000, 0], ids=["here", "in the cluster"])
def test_digits_that_no_field_indexes_do_not_block_install(site, read_all, monkeypatch):
    monkeypatch.setattr(rewriting, "_READ_ALL", read_all)
    fields = {name: {"type": name} for name in ("float", "double", "long", "geo_point")}
    site.create(mappings={"properties": fields | {"ts": SECONDS, "nanos": SECONDS | {"type": "date_nanos"}}})
    third, instant = "4.3333333333333333", "1700000000.123456789"
    harmless = f'"float":{third},"double":{third},"long":{third},"geo_point":[{third},0],"ts":{instant}'
    send(
        site,
        site.name,
        [f'{{"title":"tea",{harmless}}}', f'{{"nanos":{instant}}}', '{"long":9007199254740993.0}'],
    )
    assert altered(site.cluster, site.name) == {"1", "2"}
    site.bulk({"delete": {"_id": "1"}}, {"delete": {"_id": "2"}})
    install(site.cluster, surprise_model(), index=site.name)
    assert reindex(site.cluster, index=site.name).scored == 1
    assert site.ids({"term": {"float": third}}) == site.ids({"term": {"ts": "1700000000.123"}}) == ["0"]


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize(
    "member", ['"version":1.10', '"box":[{"code":[1e3]}]', '"box.code":2.50', '"size":1.10']
)
def test_status_reports_a_writer_who_starts_to_send_digits_as_numbers(
    site, run, url, member, large, monkeypatch
):
    if large:
        monkeypatch.setattr(rewriting, "_READ_ALL", 0)
        monkeypatch.setattr("serendex_indexer.status.READ_HERE", 2)
    exact = {"type": "float", "fields": {"exact": {"type": "keyword"}}}
    fields = {"version": {"type": "keyword"}, "box.code": {"type": "text"}, "size": exact}
    site.create(
        mappings={"dynamic": False, "properties": fields | {"price": {"type": "float"}, "ts": SECONDS}}
    )
    install(site.cluster, surprise_model(), index=site.name)
    send(
        site,
        site.name,
        ['{"version":"1.10","box":{"code":7},"price":1.10,"ts":1700000000.5,"other":1.5}'] * 3,
    )
    assert run("status", "--index", site.name, "--url", url).exit_code == 0

    send(site, site.name, [f"{{{member}}}"], 3)
    result = run("status", "--index", site.name, "--url", url)
    assert result.exit_code == 1
    assert re.search(r"Problem: a writer sends decimals to .* in document 3 .* as strings", result.stdout)
    site.write({}, {}, {}, {"version": "1.10"})
    assert status(site.cluster, index=site.name).problems == []


def test_the_users_scripts_run_before_and_after_ours(site):
    script = {"script": {"source": "ctx.runs = (ctx.runs ?: 0) + 1"}}
    settings = {
        "default_pipeline": site.pipeline("-default", script),
        "final_pipeline": site.pipeline("-final", script),
    }
    site.create(settings=settings, mappings={"properties": {"ts": SECONDS, "price": {"type": "double"}}})
    install(site.cluster, surprise_model(), index=site.name)
    dated, priced = {"title": ODD, "ts": 1700000000.123}, {"title": ODD, "price": [12345678.5, 0.0001]}
    assert [source["runs"] for source in site.write(dated, priced)] == [2, 2]
    scorer = installation(site.cluster, site.name).pipeline
    assert site.write(dated, pipeline=scorer)[0]["runs"] == 1
    later = site.pipeline("-later", script, {"pipeline": {"name": scorer}})
    assert site.write(priced, pipeline=later)[0]["runs"] == 2
    reply = site.request("POST", f"/_ingest/pipeline/{scorer}/_simulate", body={"docs": [{"_source": dated}]})
    assert reply["docs"][0]["doc"]["_source"]["surprise"]["score"] > 0


def test_queries_that_name_no_field_keep_their_hits(site):
    plain, ours = site.create("-plain"), site.create()
    install(site.cluster, surprise_model(), index=ours)
    titles = [ODD, PLAIN, "dog leash 1 m", "kettle chips 3 pack", "guitar strings"]
    queries = [{"query_string": {"query": text}} for text in ("chips", "3", "leash AND 1", "c*s", "NOT dog")]
    queries.append({"simple_query_string": {"query": "1 + leash"}})
    queries.append({"more_like_this": {"like": [{"_id": "1"}], "min_term_freq": 1, "min_doc_freq": 1}})
    found = []
    for index in (plain, ours):
        site.write(*({"title": title} for title in titles), index=index)
        replies = [site.request("POST", f"/{index}/_search", body={"query": query}) for query in queries]
        found.append([sorted(hit["_id"] for hit in reply["hits"]["hits"]) for reply in replies])
    assert all(found[0])
    # Elasticsearch's hits can differ: see "Queries that name no field" in docs/indexing.md.
    assert found[1] == found[0] if site.cluster.engine.opensearch else found[1][0] == found[0][0]
