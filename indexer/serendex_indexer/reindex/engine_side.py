"""Scoring in place with the installed pipeline, by the engine's update by query."""

from dataclasses import dataclass
from typing import Any

from serendex_indexer import fields
from serendex_indexer.cluster.connection import Cluster, path
from serendex_indexer.cluster.indices import Index, describe_again
from serendex_indexer.cluster.reading import Hit, count, refresh
from serendex_indexer.cluster.retries import Backoff, is_transient
from serendex_indexer.fields import Installation
from serendex_indexer.pipeline.pipelines import rescore_script
from serendex_indexer.reindex.shards import batch_size, preference, with_ids
from serendex_indexer.reindex.summary import Rescored
from serendex_indexer.reindex.tasks import TaskResult, Tasks
from serendex_models.errors import ClusterError
from serendex_models.progress import bar

# The documents have been through the default pipeline. Ours is the final one, and runs anyway.
_PARAMS = {"conflicts": "proceed", "pipeline": "_none"}
_MOST_REFUSED = 100  # Each batch that has one costs a new task, and so many suggest a fault in the mapping.
_FEWEST_SLICES = 2  # One slice is read while the other is written.


def stale_query(cluster: Cluster, index: Index, installed: Installation) -> dict[str, Any] | None:
    """A query for the out-of-date documents, or None if the cluster forbids its script."""
    try:
        count(cluster, index.name, fields.edited(installed, {"ids": {"values": ["a trial"]}}))
    except ClusterError as error:
        if error.status != 400:
            raise
        return None
    return fields.out_of_date(installed)


@dataclass(frozen=True)
class EngineScorer:
    """Adds what it does to `result`."""

    cluster: Cluster
    index: Index
    installed: Installation
    rate: float | None
    result: Rescored

    def score_stale(self, among: dict[str, Any]) -> int:
        """One pass over the documents of a query. Returns the number that a writer changed first."""
        tasks, backoff = Tasks(self.cluster, self.index.uuid), Backoff()
        refused: list[str] = []
        with tasks.stopped_on_failure():
            while True:
                scored = self.result.scored
                try:
                    outcome = self._record(self._run_task(tasks, among, refused))
                except ClusterError as error:
                    if not is_transient(error.status, error.kind):
                        raise
                    backoff = Backoff() if self.result.scored > scored else backoff
                    backoff.wait(error)
                    continue
                if not outcome.refused:
                    return outcome.conflicts
                refused += outcome.refused
                if len(refused) > _MOST_REFUSED:
                    name, why = next(iter(outcome.refused.items()))
                    raise ClusterError(
                        f"{self.index.name} refuses over {_MOST_REFUSED} of its own documents, such as "
                        f"{name}: {why}; they are unchanged, so fix that and run the job again"
                    )

    def score_hits(self, hits: list[Hit], shard: int) -> int:
        """Score these documents of one shard, unless they have changed. Returns the number written."""
        query = with_ids([hit["_id"] for hit in hits], -1, max(hit["_seq_no"] for hit in hits))
        outcome = Tasks(self.cluster, self.index.uuid).run_batch(
            path(self.index.name, "_update_by_query"),
            self._body(query),
            scroll_size=len(hits),
            preference=preference(self.index, shard),
            **_PARAMS,
        )
        return self._record(outcome).written

    def _record(self, outcome: TaskResult) -> TaskResult:
        self.result.scored += outcome.written
        self.result.refused.update(outcome.refused)
        if outcome.error:
            raise outcome.error
        return outcome

    def _run_task(self, tasks: Tasks, among: dict[str, Any], refused: list[str]) -> TaskResult:
        index = describe_again(self.cluster, self.index)
        if index.installed != self.installed:
            raise ClusterError(f"the installation on {index.name} changed during the job; run the job again")
        tasks.stop()  # The task of a job that was killed, or one whose start got no answer.
        refresh(self.cluster, index.name)
        slices = max(index.shards, _FEWEST_SLICES)
        task = tasks.start(
            path(index.name, "_update_by_query"),
            self._body({"bool": {"must": [among], "must_not": [{"ids": {"values": refused}}]}}),
            slices="auto" if index.shards > 1 or self.cluster.engine.serverless else slices,
            scroll_size=batch_size(self.cluster, index, self.rate and self.rate / slices),
            requests_per_second=self.rate,
            **_PARAMS,
        )
        with bar(f"Scoring {index.name}", unit="documents") as progress:

            def report(done: int, total: int) -> None:
                progress.total = total
                progress.update(max(done - progress.n, 0))

            return tasks.wait([task], report)[0]

    def _body(self, query: dict[str, Any]) -> dict[str, Any]:
        script = rescore_script(self.cluster, self.installed)
        return {"query": query} | ({"script": script} if script else {})
