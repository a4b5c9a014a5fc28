"""Scoring in place with the installed pipeline, by the engine's update by query."""

import threading
from typing import Any

from serendex_indexer import fields
from serendex_indexer.cluster.connection import Cluster, path
from serendex_indexer.cluster.indices import Index
from serendex_indexer.cluster.reading import Hit, count, refresh
from serendex_indexer.fields import Installation
from serendex_indexer.pipeline import versions
from serendex_indexer.pipeline.pipelines import rescore_marks
from serendex_indexer.reindex.options import JobOptions
from serendex_indexer.reindex.shards import SHARDS_AT_ONCE, batch_size, preference, unchanged
from serendex_indexer.reindex.summary import Rescored
from serendex_indexer.reindex.tasks import TaskResult, Tasks
from serendex_models.errors import ClusterError
from serendex_models.progress import bar

# The documents have been through the default pipeline. Ours is the final one, and runs anyway.
_PARAMS = {"conflicts": "proceed", "pipeline": "_none"}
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


class EngineScorer:
    """Adds what it does to `result`. Up to `workers` threads may call `score_hits` at once."""

    def __init__(
        self, cluster: Cluster, index: Index, installed: Installation, options: JobOptions, result: Rescored
    ) -> None:
        self.workers = min(max(index.shards, _FEWEST_SLICES), SHARDS_AT_ONCE)
        self._cluster, self._index, self._options, self._result = cluster, index, options, result
        self._tasks = Tasks(cluster, index.uuid)
        self._installed = installed
        self._recording = threading.Lock()

    def score_hits(self, hits: list[Hit], shard: int | None) -> int:
        """Score these documents of one shard, unless they have changed. Returns the number written."""
        marks = rescore_marks(self._cluster, self._installed)
        body, params = _body(unchanged(hits), marks), dict(_PARAMS)
        if self._options.keeps_versions:
            by_routing: dict[str, dict[str, int]] = {}
            for hit in hits:
                by_routing.setdefault(hit.get("_routing", ""), {})[hit["_id"]] = hit["_version"]
            given = {"versions": by_routing, "field": versions.FIELD, "marks": marks}
            body["script"] = {"source": fields.painless("version"), "params": given}
            params["pipeline"] = versions.NAME
        outcome = self._tasks.run_batch(
            path(self._index.name, "_update_by_query"),
            body,
            scroll_size=len(hits),
            preference=preference(self._index, shard),
            **params,
        )
        return self._record(outcome).written

    def score_query(self, among: dict[str, Any]) -> TaskResult:
        """Score the documents of a query in one sliced task, which raises their versions."""
        cluster, index, rate = self._cluster, self._index, self._options.rate
        self._tasks.stop()  # An earlier start may have got no answer.
        refresh(cluster, index.name)
        slices = max(index.shards, _FEWEST_SLICES)
        with self._tasks.stopped_on_failure(), bar(f"Scoring {index.name}", unit="documents") as progress:
            task = self._tasks.start(
                path(index.name, "_update_by_query"),
                _body(among, rescore_marks(cluster, self._installed)),
                slices="auto" if index.shards > 1 or cluster.engine.serverless else slices,
                scroll_size=batch_size(cluster, index, rate and rate / slices),
                requests_per_second=rate,
                **_PARAMS,
            )

            def report(done: int, total: int) -> None:
                progress.total = total
                progress.update(max(done - progress.n, 0))

            return self._record(self._tasks.wait([task], report)[0])

    def _record(self, outcome: TaskResult) -> TaskResult:
        with self._recording:
            self._result.scored += outcome.written
            self._result.refused.update(outcome.refused)
        if outcome.error:
            raise outcome.error
        return outcome


def _body(query: dict[str, Any], marks: dict[str, str]) -> dict[str, Any]:
    script = {"source": "ctx._source.putAll(params.marks)", "params": {"marks": marks}}
    return {"query": query} | ({"script": script} if marks else {})
