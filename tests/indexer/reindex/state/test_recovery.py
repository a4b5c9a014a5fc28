"""Jobs that die, stall, lose answers or meet each other."""

import pytest

from serendex_indexer.reindex.copy import mirror
from serendex_indexer.reindex.job import reindex
from serendex_indexer.reindex.state import lock, records
from serendex_indexer.reindex.state.recovery import has_unfinished_swap, recover
from serendex_models.errors import ClusterError
from tests.support.jobs import (
    before,
    behind,
    contents,
    create,
    described,
    dying_after,
    found_ids,
    intercepted,
    matches,
    put,
    write,
)
from tests.support.stored import restored_installation

DOCUMENTS = {str(number): {"title": f"chips {number}"} for number in range(120)}
BLOCK = "/_block/write"
SWAP = "POST /_aliases .*must_exist"


@pytest.fixture
def new(cluster, index):
    """The name to copy the concrete index `index` to."""
    create(cluster, index, shards=2)
    put(cluster, index, DOCUMENTS)
    return f"{index}-new"


@pytest.fixture
def holder_is_dead(monkeypatch):
    """The jobs that die here share this process, which would otherwise count as their being alive."""
    monkeypatch.setattr(lock, "_is_running", lambda pid: False)


def die(cluster, pattern, **options):
    with pytest.raises(ClusterError, match="killed"):
        reindex(dying_after(cluster, pattern), **options)


def change(cluster, index):
    put(cluster, index, {"1": {"title": "changed"}, "fresh": {"title": "fresh"}})
    write(cluster, index, {"delete": {"_id": "2"}})
    return contents(cluster, index)


@pytest.mark.parametrize(
    ("step", "said"),
    [
        ("PUT /serendex-jobs/_doc/plan", ""),
        ("PUT /[^/]*-new ", ""),
        ("POST /_reindex", ""),
        (BLOCK, "block is now lifted"),
        ("/_clone/", "block is now lifted"),
        ("PUT /serendex-jobs/_doc/plan[^ ]*back", "block is now lifted"),
        (SWAP, "It is complete"),
    ],
)
def test_a_job_killed_at_any_step_is_recovered_and_can_be_repeated(
    cluster, index, new, step, said, holder_is_dead, caplog
):
    die(cluster, step, index=index, to=new)
    recover(cluster)
    assert said in caplog.text
    expected = change(cluster, index)

    reindex(cluster, index=index, to=new)

    assert behind(cluster, index) == [new]
    assert contents(cluster, index) == expected
    assert found_ids(cluster, f"{index}*") == sorted(expected)
    assert not {"index.gc_deletes", "index.hidden"} & described(cluster, new)["settings"].keys()


def test_a_rollback_that_is_killed_can_be_repeated(cluster, index, new, holder_is_dead):
    kept = reindex(cluster, index=index, to=new).kept
    put(cluster, index, {"later": {"title": "later"}})
    die(cluster, BLOCK, index=index, rollback=True)
    recover(cluster)
    expected = change(cluster, index)

    reindex(cluster, index=index, rollback=True)

    assert behind(cluster, index) == [kept]
    assert contents(cluster, index) == expected


def test_a_copy_resumes_where_it_stopped(cluster, index, new, holder_is_dead, monkeypatch):
    monkeypatch.setattr(mirror, "WINDOW", 40)
    die(cluster, r'/_doc/plan.*"copied":\[39,39\]', index=index, to=new)
    expected = change(cluster, index)

    done = reindex(cluster, index=index, to=new)

    assert contents(cluster, index) == expected
    assert done.copied == 120 - 80 + 2


def test_only_the_window_of_a_task_that_was_turned_away_is_copied_again(cluster, index, new):
    refused = []

    def hook(request, send):
        status, answer = send(request)
        if matches(request, "GET /_tasks/") and answer["completed"] and not refused:
            refused.append(answer.pop("response")["created"])
            answer["error"] = {"type": "rejected_execution_exception", "reason": "the queue is full"}
        return status, answer

    assert reindex(intercepted(cluster, hook), index=index, to=new).copied == 120 + refused[0]
    assert contents(cluster, index) == DOCUMENTS


def test_the_task_of_a_dead_job_is_stopped(cluster, index, new, holder_is_dead):
    die(cluster, "POST /_reindex", index=index, to=new, rate=0.1)
    reindex(cluster, index=index, to=new)
    assert new not in str(cluster.request("GET", "/_tasks", params={"actions": "*reindex", "detailed": True}))


def test_a_cancelled_task_that_never_ends_holds_a_job_up_only_while_it_writes(cluster, index, new):
    writes_left = [3]

    def hook(request, send):
        status, answer = send(request)
        if matches(request, "GET /_tasks $"):
            uuid = cluster.request("GET", f"/{new}")[new]["settings"]["index"]["uuid"]
            stuck = {"node": "n", "id": 1, "action": "indices:data/write/reindex", "cancelled": True}
            answer["tasks"].append(stuck | {"headers": {"X-Opaque-Id": f"serendex-{uuid}"}})
            if writes_left[0]:
                writes_left[0] -= 1
                answer["tasks"].append(
                    {"node": "n", "id": 2, "action": "indices:data/write/bulk", "parent_task_id": "n:1"}
                )
        assert not (writes_left[0] and matches(request, "POST /_reindex"))
        return status, answer

    assert reindex(intercepted(cluster, hook), index=index, to=new).documents == 120


def test_the_next_job_lifts_the_block_and_says_so(cluster, url, index, new, holder_is_dead, run):
    die(cluster, BLOCK, index=index, to=new)
    assert has_unfinished_swap(cluster, index)
    result = run("reindex", "--index", index, "--url", url)
    assert f"leaving writes to {index} blocked. The block is now lifted" in result.stderr
    assert not has_unfinished_swap(cluster, index)
    put(cluster, index, {"open": {}})


@pytest.mark.parametrize("job", [{"to": "pinned-3"}, {"rollback": True}])
def test_the_records_of_format_1_still_lead_on_and_back(cluster, job, monkeypatch):
    """The release was killed during its write block, in a second move."""
    monkeypatch.setattr(lock, "LEASE", 0.5)
    with restored_installation(cluster, jobs=True):
        recover(cluster)
        put(cluster, "pinned", {"0": {"title": "written after the upgrade"}})
        expected = contents(cluster, "pinned")

        done = reindex(cluster, index="pinned", **job)

        assert behind(cluster, "pinned") == [job.get("to", "pinned-1")]
        assert contents(cluster, "pinned") == expected
        assert done.copied < len(expected), "what the release had copied is not copied again"
        assert "index.hidden" not in described(cluster, "pinned")["settings"]
        write(cluster, "pinned", {"update": {"_id": "0"}}, {"doc": {"title": "edited"}})
        assert reindex(cluster, index="pinned").scored == 1


def test_a_silent_job_on_another_machine_loses_its_lock(cluster, index, new, monkeypatch):
    monkeypatch.setattr(lock, "LEASE", 0.5)
    die(cluster, BLOCK, index=index, to=new)
    assert reindex(cluster, index=index, to=new).documents == 120


def test_a_second_job_is_refused_and_a_living_job_keeps_its_block(cluster, index, new):
    def second():
        with pytest.raises(ClusterError, match=f"another job is running on {index}"):
            reindex(cluster, index=index, to=f"{index}-rival")
        with pytest.raises(ClusterError, match="blocked"):
            cluster.request("PUT", f"/{index}/_doc/1", body={})

    reindex(before(cluster, SWAP, second), index=index, to=new, max_block=60)
    assert behind(cluster, index) == [new]


def test_a_job_that_was_taken_for_dead_cannot_swap(cluster, index, new, holder_is_dead):
    expected = []

    def meanwhile():
        recover(cluster)
        expected.append(change(cluster, index))

    with pytest.raises(ClusterError):
        reindex(before(cluster, SWAP, meanwhile), index=index, to=new)
    assert behind(cluster, index) == [index]
    assert [contents(cluster, index)] == expected


def test_a_job_that_has_lost_its_lock_stops_before_its_next_request(cluster, index, new, monkeypatch):
    def taken():
        monkeypatch.setattr(lock, "LEASE", 0)
        records.delete(cluster, "lock", index)

    with pytest.raises(ClusterError, match="another process took"):
        reindex(before(cluster, "_stats", taken), index=index, to=new)
    assert contents(cluster, new) == {}


def test_ctrl_c_lifts_the_block(cluster, index, new):
    def interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        reindex(before(cluster, SWAP, interrupt), index=index, to=new)
    put(cluster, index, {"open": {}})
    assert behind(cluster, f"{index}*") == [index, new], "the clone is gone"


@pytest.mark.parametrize("step", ["POST /_reindex", BLOCK, "/_clone/", SWAP])
def test_a_lost_answer_does_no_harm(cluster, index, new, step):
    lost = []

    def hook(request, send):
        answer = send(request)
        if matches(request, step) and not lost:
            lost.append(True)
            raise ClusterError("no answer", kind="connection")
        return answer

    done = reindex(intercepted(cluster, hook), index=index, to=new)

    assert lost
    assert behind(cluster, index) == [new]
    assert contents(cluster, index) == contents(cluster, done.kept) == DOCUMENTS
