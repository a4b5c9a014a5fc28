import datetime
import decimal
import hashlib
import json
from dataclasses import replace

import pytest

from serendex_indexer.cluster import bulk
from serendex_indexer.load import encoding, load
from serendex_models.errors import ClusterError, InputError
from tests.support.dialect import editing
from tests.support.jobs import contents, create, hits, intercepted, matches

ROWS = [{"id": f"{number:03}", "title": f"chips {number}"} for number in range(100)]


@pytest.fixture(autouse=True)
def small_batches(monkeypatch, tmp_path):
    monkeypatch.setattr(encoding, "_BATCH_ROWS", 10)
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
def test_rows_refused_for_now_are_sent_again_and_the_last_of_an_id_still_wins(cluster, index, refusal):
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
    monkeypatch.setattr(bulk, "_BLOCK_RETRY_SECONDS", 0.1)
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


def test_a_source_that_breaks_off_loads_nothing(cluster, index):
    def rows():
        yield from ROWS
        raise InputError("cut short")

    with pytest.raises(InputError, match=r"^cut short$"):
        load(cluster, rows(), index=index)
    assert cluster.request("HEAD", f"/{index}", missing_ok=True) is None


def test_rows_that_can_be_read_only_once_are_all_loaded(cluster, index):
    class Once:
        rows = ({"number": number, "price": decimal.Decimal("1.10")} for number in range(25))

        def __iter__(self):
            return self.rows

    assert load(cluster, Once(), index=index).types == {"number": "long", "price": "double"}
    assert len(contents(cluster, index)) == 25


@pytest.mark.parametrize("rows", ["chips", {"title": "chips"}, ["chips"]])
def test_rows_that_are_not_dicts_are_refused(cluster, index, rows):
    with pytest.raises(InputError, match="list of dicts"):
        load(cluster, rows, index=index)


def test_repeated_rows_are_all_kept_and_loading_again_adds_only_new_ones(cluster, index):
    rows = [{"title": f"chips {number % 7}", "size": 1} for number in range(95)]
    assert load(cluster, rows, index=index).replaced == 0
    edited = [{"size": 1, "note": None, **row} for row in [rows[3], *reversed(rows)]]
    assert load(cluster, edited, index=index).replaced == 95
    assert len(contents(cluster, index)) == 96


def test_the_id_of_a_row_stays_the_same_in_every_release(cluster, index):
    load(cluster, [{"title": "crème", "price": 1.5}] * 2, index=index)
    content = hashlib.blake2b('{"price":1.5,"title":"crème"}\n'.encode(), digest_size=12).hexdigest()
    assert sorted(contents(cluster, index)) == [content, f"{content}-2"]


def test_an_id_may_be_nested_and_routing_is_kept(cluster, index):
    create(cluster, index, shards=2, mappings={"_routing": {"required": True}})
    load(cluster, [{"meta": {"sku": "a"}, "_id": "b", "_routing": "r"}], index=index, id_field="meta.sku")
    (hit,) = hits(cluster, index)
    assert (hit["_id"], hit["_routing"], hit["_source"]) == ("a", "r", {"meta": {"sku": "a"}})


def test_a_data_stream_gets_the_same_rows_once(cluster, stream):
    rows = [{"@timestamp": "2020-01-01", "title": "chips"}] * 3
    load(cluster, rows[:2], index=stream)
    done = load(cluster, rows, index=stream)
    assert (done.loaded, done.replaced, done.rejected, len(hits(cluster, stream))) == (3, 2, 0, 3)


def test_a_row_in_the_failure_store_is_rejected(cluster, stream):
    def with_failure_store(request, send):
        status, answer = send(request)
        for item in answer["items"] if matches(request, "_bulk") else ():
            if "error" in item["create"]:
                asked = "failure_store" in request.params["filter_path"]
                item["create"] = {"status": 201, **({"failure_store": "used"} if asked else {})}
        return status, answer

    rows = [{"@timestamp": "2020-01-01"}, {"title": "no timestamp"}]
    done = load(intercepted(cluster, with_failure_store), rows, index=stream)
    assert (done.loaded, done.rejected, len(hits(cluster, stream))) == (1, 1, 1)
    assert "failure store" in done.first_reason


def test_values_suit_the_write_index_among_ilm_names(cluster, stream):
    load(cluster, [{"@timestamp": "2020-01-01", "price": 1.5}], index=stream)

    def add_archived(answer):
        ((name, about),) = answer.items()
        old = {"properties": {"price": {"type": "long"}}}
        answer.update({f"{prefix}-{name}": {**about, "mappings": old} for prefix in ("partial", "restored")})

    archived = editing(cluster, f"^GET /{stream} ", add_archived)
    done = load(archived, [{"@timestamp": "2020-01-02", "price": 2.5, "new": 1}], index=stream)
    assert (done.loaded, done.types) == (1, {"new": "long"})
