"""Passes over the out-of-date documents of one index, until writers have left none to do."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from functools import partial
from typing import Any, TypeVar

from more_itertools import chunked, interleave_longest

from serendex_indexer import fields
from serendex_indexer.cluster.connection import Cluster
from serendex_indexer.cluster.indices import Index, describe_again
from serendex_indexer.cluster.reading import Hit, refresh, scroll
from serendex_indexer.cluster.retries import Backoff, is_transient
from serendex_indexer.fields import Installation
from serendex_indexer.pipeline import versions
from serendex_indexer.reindex import quiet
from serendex_indexer.reindex.client_side import ClientScorer
from serendex_indexer.reindex.engine_side import EngineScorer
from serendex_indexer.reindex.options import JobOptions
from serendex_indexer.reindex.safety.checks import without_altered
from serendex_indexer.reindex.shards import (
    SHARDS_AT_ONCE,
    Marks,
    batch_size,
    between,
    both,
    last_writes,
    preference,
    scan_parts,
)
from serendex_indexer.reindex.summary import Rescored
from serendex_indexer.reindex.tasks import TaskResult
from serendex_models.errors import ClusterError
from serendex_models.progress import bar

T = TypeVar("T")
Query = dict[str, Any]

_PASSES = 3
"""A writer's partial update can reach a document first and leave it stale, so such a pass is repeated."""
_MOST_REFUSED = 100  # So many suggest a fault in the mapping.


def scorer_for(
    cluster: Cluster, index: Index, installed: Installation, options: JobOptions, result: Rescored
) -> EngineScorer | ClientScorer:
    """A write that keeps the version runs the index's pipeline, so there `model` only finds the documents."""
    scorer = ClientScorer if installed.client_side or options.sends_partial_updates else EngineScorer
    return scorer(cluster, index, installed, options, result)


class Passes:
    """Adds what it does to `result`."""

    def __init__(
        self, cluster: Cluster, index: Index, installed: Installation, options: JobOptions, result: Rescored
    ) -> None:
        self._cluster, self._index, self._installed = cluster, index, installed
        self._options, self._result = options, result
        self._scorer = scorer_for(cluster, index, installed, options, result)
        self._refused_before = set(result.refused)

    def run(self, among: Query, marks: Marks) -> int:
        """Score the documents of a query. Returns the number that writers changed during every pass.

        `marks` are from before the job's checks, so later writes show that the index has writers.
        """
        if isinstance(self._scorer, EngineScorer) and not self._options.keeps_versions:
            return self._run_tasks(self._scorer, among)
        is_busy = self._with_retries(self._last_writes) != marks
        for _ in range(_PASSES):
            if is_busy:  # A document that is still at or below the marks afterwards is not being written.
                time.sleep(quiet.ROUNDS * quiet.ROUND_SECONDS)
            scored = self._result.scored
            self._with_retries(partial(self._score_batches, among, marks))
            earlier, marks = marks, self._with_retries(self._last_writes)
            if sum(max(marks[shard] - earlier[shard], 0) for shard in marks) == self._result.scored - scored:
                return 0  # Every write was the job's own.
            left, among = self._with_retries(partial(self._left, among, marks))
            if not left:
                break
            is_busy = True
        return left

    def _run_tasks(self, scorer: EngineScorer, among: Query) -> int:
        def run_task() -> TaskResult:
            self._require_same_installation()
            return scorer.score_query(self._without_refused(among))

        passes = 0
        while True:
            outcome = self._with_retries(run_task)
            self._limit_refusals()
            if not outcome.refused:  # A task ends with the first batch in which a document is refused.
                passes += 1
                if not outcome.conflicts or passes == _PASSES:
                    return outcome.conflicts

    def _score_batches(self, among: Query, marks: Marks) -> None:
        rate, workers = self._options.rate, self._scorer.workers
        if self._options.keeps_versions:
            versions.store_if_missing(self._cluster, assume_stored=not self._installed.client_side)
        refresh(self._cluster, self._index.name)
        running: set[Future[int]] = set()
        with (
            bar(f"Scoring {self._index.name}", unit="documents") as progress,
            ThreadPoolExecutor(workers) as pool,
        ):
            due = time.monotonic()
            for shard, hits in self._batches(among, marks):
                if len(running) == workers:
                    done, running = wait(running, return_when=FIRST_COMPLETED)
                    progress.update(sum(future.result() for future in done))
                    self._limit_refusals()
                if rate:
                    time.sleep(max(due - time.monotonic(), 0))
                    due = time.monotonic() + len(hits) / rate
                running.add(pool.submit(self._score_hits, hits, shard))
            progress.update(sum(future.result() for future in running))
        self._limit_refusals()

    def _score_hits(self, hits: list[Hit], shard: int | None) -> int:
        if self._options.model:  # Without a pipeline, a write made since the job's check can hold any value.
            index = describe_again(self._cluster, self._index)
            hits = without_altered(self._cluster, index, hits, self._result, self._options)
        return self._scorer.score_hits(hits, shard) if hits else 0

    def _left(self, among: Query, marks: Marks) -> tuple[int, Query]:
        """How many documents still need a score, and a query for them. Those that failed have been tried."""
        among = {"bool": {"must": [among], "must_not": [fields.failed(self._installed)]}}
        left, ids, page = 0, list[str](), self._index.largest_page
        for _, hits in self._batches(among, marks):
            left, ids = left + len(hits), (ids + [hit["_id"] for hit in hits])[:page]
        return left, among if left > page else both({"ids": {"values": ids}}, among)

    def _batches(self, among: Query, marks: Marks) -> Iterator[tuple[int | None, list[Hit]]]:
        """The documents up to the marks that need a score, from several shards in turn."""
        cluster, index, installed = self._cluster, self._index, self._installed
        page, among = batch_size(cluster, index, self._options.rate), self._without_refused(among)
        judged_here = self._options.model is not None
        wanted = {
            "_source": judged_here and fields.source_fields(installed),
            "version": True,
            "seq_no_primary_term": index.has_sequence_numbers,
        }

        def read(shard: int | None, part: Query) -> Iterator[tuple[int | None, list[Hit]]]:
            query = (
                both(both(between(-1, marks[shard]), part), among) if index.has_sequence_numbers else among
            )
            body, place = wanted | {"query": query}, preference(index, shard)
            for hits in scroll(cluster, index.name, body, page=page, often_short=True, preference=place):
                if judged_here:
                    hits = [hit for hit in hits if not fields.is_current(hit.get("_source", {}), installed)]
                if hits:
                    yield shard, hits

        for part in scan_parts(cluster, index):
            self._require_same_installation()
            for shards in chunked(marks, SHARDS_AT_ONCE):
                yield from interleave_longest(*(read(shard, part) for shard in shards))

    def _last_writes(self) -> Marks:
        return last_writes(self._cluster, self._index)

    def _refused(self) -> list[str]:
        return [name for name in list(self._result.refused) if name not in self._refused_before]

    def _without_refused(self, among: Query) -> Query:
        return {"bool": {"must": [among], "must_not": [{"ids": {"values": self._refused()}}]}}

    def _limit_refusals(self) -> None:
        if len(refused := self._refused()) > _MOST_REFUSED:
            raise ClusterError(
                f"{self._index.name} refuses over {_MOST_REFUSED} of its own documents, such as "
                f"{refused[0]}: {self._result.refused[refused[0]]}; they are unchanged, so fix that and run "
                "the job again"
            )

    def _require_same_installation(self) -> None:
        if describe_again(self._cluster, self._index).installed != self._installed:
            raise ClusterError(
                f"the installation on {self._index.name} changed during the job; run the job again"
            )

    def _with_retries(self, step: Callable[[], T]) -> T:
        """Unlike `with_retries`, this goes on for as long as each try scores something."""
        backoff = Backoff()
        while True:
            scored = self._result.scored
            try:
                return step()
            except ClusterError as error:
                if not is_transient(error.status, error.kind):
                    raise
                backoff = Backoff() if self._result.scored > scored else backoff
                backoff.wait(error)
