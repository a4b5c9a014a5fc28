"""No job alters a value. The property test over random mappings is in test_rewriting.py."""

import pytest

from serendex_indexer.install import install
from serendex_indexer.reindex.job import reindex
from serendex_models.errors import InputError
from tests.support.corpus import surprise_model
from tests.support.jobs import before, behind, create, found_ids

MAPPINGS = {
    "properties": {
        "title": {"type": "text"},
        "version": {"type": "keyword"},
        "ts": {"type": "date", "format": "epoch_second", "ignore_malformed": True},
    }
}
DATED = {"range": {"ts": {"gte": 1_700_000_000}}}
VERSIONED = {"term": {"version": "1.10"}}


def send(cluster, index, id, field):
    """As text, since Python would change the number too."""
    lines = f'{{"index":{{"_id":"{id}"}}}}\n{{"title":"chips",{field}}}\n'
    assert not cluster.request("POST", f"/{index}/_bulk", body=lines.encode())["errors"]


def test_a_date_with_a_fraction_survives_every_job(cluster, index):
    create(cluster, index, mappings=MAPPINGS)
    send(cluster, index, "early", '"ts":1700000000.123')
    install(cluster, surprise_model(), index=index)
    with pytest.raises(InputError, match=r"1700000000\.123 would become"):
        reindex(cluster, index=index, model=surprise_model(), allow=["new-versions"])
    assert reindex(cluster, index=index).scored == 1
    reindex(cluster, index=index, to=f"{index}-2")
    send(cluster, index, "late", '"ts":1700000001.5')
    reindex(cluster, index=index, rollback=True)
    assert found_ids(cluster, index, DATED) == ["early", "late"]


def test_a_client_side_copy_keeps_the_bytes_and_a_job_in_place_refuses(cluster, index):
    create(cluster, index, mappings=MAPPINGS)
    install(cluster, surprise_model(), index=index, client_side=True)
    send(cluster, index, "1", '"version":1.10')
    with pytest.raises(InputError, match=r"1\.10 would become 1\.1"):
        reindex(cluster, index=index, model=surprise_model())
    for options in ({"to": f"{index}-2"}, {"rollback": True}):
        reindex(cluster, index=index, **options)
        assert found_ids(cluster, index, VERSIONED) == ["1"]


def test_a_value_written_during_a_client_side_job_is_left_and_named(cluster, index):
    create(cluster, index, mappings=MAPPINGS)
    install(cluster, surprise_model(), index=index, client_side=True)
    for id in "12":
        send(cluster, index, id, '"version":"new"')
    writing = before(
        cluster, "PUT /serendex-jobs/_doc/lock", lambda: send(cluster, index, "1", '"version":1.10')
    )
    done = reindex(writing, index=index, model=surprise_model())
    assert (done.scored, list(done.refused)) == (1, ["1"])
    assert found_ids(cluster, index, VERSIONED) == ["1"]


def test_a_value_written_during_a_copy_into_a_pipeline_stops_the_swap(cluster, index):
    for name in (f"{index}-1", f"{index}-2"):
        create(cluster, name, mappings=MAPPINGS)
    cluster.request("PUT", f"/{index}-1/_alias/{index}")
    install(cluster, surprise_model(), index=f"{index}-2")
    writing = before(cluster, "/_block/write", lambda: send(cluster, index, "1", '"version":1.10'))
    with pytest.raises(InputError, match=r"1\.10 would become 1\.1"):
        reindex(writing, index=index, to=f"{index}-2")
    assert behind(cluster, index) == [f"{index}-1"]
    send(cluster, index, "2", '"version":1.10')
    assert found_ids(cluster, index, VERSIONED) == ["1", "2"]


def test_a_rollback_into_a_pipeline_refuses_to_alter_a_later_write(cluster, index):
    create(cluster, index, mappings=MAPPINGS)
    install(cluster, surprise_model(), index=index)
    reindex(cluster, index=index, to=f"{index}-2")
    install(cluster, surprise_model(), index=index, client_side=True)
    send(cluster, index, "1", '"version":1.10')
    with pytest.raises(InputError, match=r"1\.10 would become 1\.1"):
        reindex(cluster, index=index, rollback=True)
    assert found_ids(cluster, index, VERSIONED) == ["1"]
