"""Scoring the out-of-date documents of an index where they lie, with the engine's update by query.

The job keeps no state: what is out of date is what is left to do. The engine writes a document only if
nobody has changed it since it was read.
"""

from typing import Any

from serendex_indexer import fields
from serendex_indexer.cluster.connection import Cluster, path
from serendex_indexer.cluster.indices import Index, batch_size, describe_again
from serendex_indexer.cluster.reading import count, refresh
from serendex_indexer.cluster.retries import Backoff, is_transient
from serendex_indexer.fields import Installation
from serendex_indexer.pipeline.pipelines import failures_are_curable, rescore_script
from serendex_indexer.reindex.summary import Rescored
from serendex_indexer.reindex.tasks import Outcome, Tasks
from serendex_models.errors import ClusterError
from serendex_models.progress import bar, log

PASSES = 3
"""A writer's partial update can beat the job to a document and leave it stale, so such a pass is repeated."""

_MOST_REFUSED = 100


def rescore(cluster: Cluster, index: Index, result: Rescored, *, rate: float | None) -> None:
    tasks, backoff = Tasks(cluster, index.uuid), Backoff()
    passes_made = contended = 0
    with tasks.stopped_on_failure():
        while passes_made < PASSES:
            try:
                outcome = _pass(tasks, describe_again(cluster, index), list(result.refused), rate)
                result.scored += outcome.written
                if outcome.written:
                    backoff = Backoff()
                if outcome.trouble:
                    raise outcome.trouble
            except ClusterError as error:
                if not is_transient(error.status, error.kind):
                    raise
                backoff.wait(error)
                continue
            if outcome.refused:
                _note_refused(index, result, outcome.refused)
            elif contended := outcome.conflicts:
                passes_made += 1
            else:
                break
    result.contended += contended


def _pass(tasks: Tasks, index: Index, refused: list[str], rate: float | None) -> Outcome:
    cluster = tasks.cluster
    if index.installed is None or index.installed.client_side:
        raise ClusterError(
            f"the pipeline was taken off {index.name} during the job; install it and run the job again"
        )
    tasks.stop()  # The task of a job that was killed, or one whose start got no answer.
    refresh(cluster, index.name)
    task = tasks.start(
        path(index.name, "_update_by_query"),
        _request(cluster, index.name, index.installed, refused),
        conflicts="proceed",
        pipeline="_none",  # The documents have been through the default pipeline. Ours is the final one.
        slices="auto" if index.shards > 1 or cluster.engine.serverless else 2,
        scroll_size=batch_size(cluster, index, rate and rate / max(index.shards, 2)),
        requests_per_second=rate,
    )
    with bar(f"Scoring {index.name}", unit="documents") as progress:

        def report(done: int, total: int) -> None:
            progress.total = total
            progress.update(max(done - progress.n, 0))

        return tasks.wait([task], report)[0]


def _request(cluster: Cluster, index: str, installed: Installation, refused: list[str]) -> dict[str, Any]:
    wanted = [_out_of_date(cluster, index, installed)]
    if failures_are_curable(cluster, index, installed):
        wanted.append(fields.failed(installed))
    query = {"bool": {"should": wanted, "must_not": [{"ids": {"values": refused}}] if refused else []}}
    script = rescore_script(cluster, installed)
    return {"query": query} | ({"script": script} if script else {})


def _out_of_date(cluster: Cluster, index: str, installed: Installation) -> dict[str, Any]:
    try:
        count(cluster, index, fields.edited(installed, {"ids": {"values": ["a trial"]}}))
    except ClusterError as error:
        if error.status != 400:
            raise
        log.warning(
            "This cluster forbids the query that finds documents edited after scoring (%s). "
            "They are left as they are; --model DIR finds them from here.",
            error,
        )
        return {"bool": {"must_not": [fields.scored(installed), fields.failed(installed)]}}
    return fields.out_of_date(installed)


def _note_refused(index: Index, result: Rescored, refused: dict[str, str]) -> None:
    result.refused.update(refused)
    if len(result.refused) > _MOST_REFUSED:
        name, why = next(iter(refused.items()))
        raise ClusterError(
            f"{index.name} refuses over {_MOST_REFUSED} of its own documents, such as {name}: {why}; "
            "they are unchanged, so mend that and run the job again"
        )
