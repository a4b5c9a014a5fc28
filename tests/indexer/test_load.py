import datetime
import json
from dataclasses import replace

import pytest

from serendex_indexer import load as loading
from serendex_indexer.cluster import bulk
from serendex_indexer.load import load
from serendex_models.errors import ClusterError, InputError
from tests.support.jobs import contents, create, hits, intercepted, matches

ROWS = [{"id": f"{number:03}", "title": f"chips {number}"} for number in range(100)]


@pytest.fixture(autouse=True)
def small_batches(monkeypatch, tmp_path):
    monkeypatch.setattr(loading, "_BATCH_ROWS", 10)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def stream(cluster, index):
    cluster.request("PUT", f"/_index_template/{index}", body={"index_patterns": [index], "data_stream": {}})
    yield index
    cluster.request("DELETE", f"/_data_stream/{index}", missing_ok=True)
    cluster.request("DELETE", f"/_index_template/{index}")


def losing_answers(cluster):
    """Each bulk request is applied, and gets no answer the first time."""
    seen = set()

    def hook(request, send):
        answer = send(request)
        if matches(request, "_bulk") and request.body not in seen:
            seen.add(request.body)
            raise ClusterError("no answer", kind="timeout")
        return answer

    return intercepted(cluster, hook)


def test_rows_are_searchable_under_their_ids_in_a_new_index(cluster, index, tmp_path):
    done = load(cluster, ROWS, index=index, id_field="id")
    assert cluster.request("GET", f"/{index}/_count")["count"] == done.loaded == 100
    assert contents(cluster, index)["007"] == ROWS[7]
    assert (done.rejected, done.rejects, list(tmp_path.iterdir())) == (0, None, [])


def test_unusual_values_arrive(cluster, index):
    create(cluster, index, mappings={"dynamic": False})
    rows = [
        {"_id": 1.0, "big": 2**70},
        {"_id": "a/b é", "day": datetime.date(2020, 1, 2), "gap": float("nan")},
        {"_id": 3, "text": "lone \ud800"},
    ]
    assert load(cluster, rows, index=index, id_field="_id").loaded == 3
    found = contents(cluster, index)
    assert (found["1"], found["a/b é"]) == ({"big": 2**70}, {"day": "2020-01-02", "gap": None})


def test_no_row_is_duplicated_when_answers_are_lost(cluster, index):
    done = load(losing_answers(cluster), ROWS, index=index)
    assert (done.loaded, done.replaced, len(hits(cluster, index))) == (100, 0, 100)


@pytest.mark.parametrize("id_field", [None, "id"])
def test_a_data_stream_is_created_and_gets_each_row_once(cluster, stream, id_field):
    rows = [{**row, "@timestamp": "2020-01-01"} for row in ROWS]
    done = load(losing_answers(cluster), rows, index=stream, id_field=id_field)
    assert (done.loaded, done.rejected, len(hits(cluster, stream))) == (100, 0, 100)


@pytest.mark.parametrize(
    "refusal",
    [
        {"status": 429, "error": {"type": "rejected_execution_exception"}},
        {"status": 400, "error": {"reason": "Invalid index name [shop], already exists as alias"}},
    ],
)
def test_rows_that_are_pushed_back_go_again_and_the_last_of_an_id_still_wins(cluster, index, refusal):
    pushed = set()

    def hook(request, send):
        """The first row of each batch is turned away once."""
        if not matches(request, "_bulk") or (lines := request.body.splitlines(True))[1] in pushed:
            return send(request)
        pushed.add(lines[1])
        status, answer = send(replace(request, body=b"".join(lines[2:])))
        return status, {"items": [{"index": refusal}, *answer["items"]]}

    rows = [{"id": number % 3, "number": number} for number in range(60)]
    done = load(intercepted(cluster, hook), rows, index=index, id_field="id")

    assert len(pushed) == 6
    assert sorted(source["number"] for source in contents(cluster, index).values()) == [57, 58, 59]
    assert (done.loaded, done.rejected) == (60, 0)


def test_a_passing_write_block_is_waited_out_and_a_lasting_one_is_an_error(cluster, index, monkeypatch):
    create(cluster, index, settings={"blocks.write": True})

    def hook(request, send):
        answer = send(request)
        if matches(request, "_bulk"):
            cluster.request("PUT", f"/{index}/_settings", body={"blocks.write": False})
        return answer

    assert load(intercepted(cluster, hook), ROWS, index=index).loaded == 100
    cluster.request("PUT", f"/{index}/_block/write")
    monkeypatch.setattr(bulk, "_BLOCK_PATIENCE", 0.1)
    with pytest.raises(ClusterError, match=r"takes no writes.*blocked"):
        load(cluster, ROWS, index=index)


def test_a_request_that_is_too_large_is_split(cluster, index):
    def hook(request, send):
        return (413, "") if len(request.body or b"") > 300 else send(request)

    done = load(intercepted(cluster, hook), [*ROWS, {"title": "x" * 400}], index=index)
    assert (done.loaded, done.rejected) == (100, 1)
    assert "larger than the cluster takes" in done.rejects.read_text()


def test_rejected_rows_are_written_with_their_reasons(cluster, index):
    create(cluster, index, mappings={"properties": {"price": {"type": "float"}}})
    rows = [
        {"id": "a", "price": 1},
        {"id": "b", "price": "dear"},
        {"id": " "},
        {"id": "x" * 513},
        {"id": "c", "tags": {1}},
    ]

    done = load(cluster, rows, index=index, id_field="id")

    entries = [json.loads(line) for line in done.rejects.read_text().splitlines()]
    assert (done.loaded, done.rejected, list(contents(cluster, index))) == (1, 4, ["a"])
    assert [entry["row"] for entry in entries] == [2, 3, 4, 5]
    assert entries[0]["document"] == rows[1]
    for entry, words in zip(entries, ["price", "id is empty", "512 bytes", "set"], strict=True):
        assert words in entry["reason"]


def test_a_source_that_breaks_off_says_how_far_it_came(cluster, index):
    def rows(count):
        yield from ROWS[:count]
        raise InputError("cut short")

    with pytest.raises(InputError, match=r"^cut short$"):
        load(cluster, rows(0), index=index)
    assert cluster.request("HEAD", f"/{index}", missing_ok=True) is None
    with pytest.raises(InputError, match="with 25 rows indexed"):
        load(cluster, rows(25), index=index)
    assert len(hits(cluster, index)) == 25
