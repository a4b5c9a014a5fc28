"""Keeps one index equal to another that is being written to.

The target holds exactly the ledger's documents up to `copied`. A document that changes in the source is first
deleted from the target, then copied again; so a change that is missed shows as a wrong count, never as an
old version. Every method can be repeated after a failure.
"""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from serendex_indexer.cluster import bulk
from serendex_indexer.cluster.connection import Cluster
from serendex_indexer.cluster.indices import Index, describe_again
from serendex_indexer.cluster.reading import count, refresh, scroll
from serendex_indexer.cluster.retries import Backoff, interruption, is_transient
from serendex_indexer.reindex.copy.changes import DELETE_BATCH, Shard, document
from serendex_indexer.reindex.copy.ledger import Document, Ledger
from serendex_indexer.reindex.copy.mappings import carry_back, follow_source
from serendex_indexer.reindex.copy.windows import Window, next_windows
from serendex_indexer.reindex.safety.checks import require_values_kept
from serendex_indexer.reindex.shards import (
    SHARDS_AT_ONCE,
    batch_size,
    between,
    checkpoints,
    preference,
    routing,
)
from serendex_indexer.reindex.state.plan import Plan
from serendex_indexer.reindex.tasks import TaskResult, Tasks
from serendex_models.errors import ClusterError
from serendex_models.progress import bar

WINDOW = 100_000
"""Documents of a shard in one task: the most that a crash makes the job copy twice."""


class MismatchError(ClusterError):
    """The target is not what the ledger says."""


class Mirror:
    def __init__(
        self, cluster: Cluster, plan: Plan, source: Index, target: Index, ledger: Ledger, rate: float | None
    ) -> None:
        self.source, self.target = source, target
        self.written = 0
        self._plan, self._ledger, self._rate = plan, ledger, rate
        self.listed = [-1] * source.shards
        """For each shard, the sequence number up to which the ledger has its documents."""
        self._mappings: dict[str, Any] | None = None
        self._batch = batch_size(cluster, source, rate and rate / min(source.shards, SHARDS_AT_ONCE))

    def reconcile(self, cluster: Cluster) -> None:
        """Build the ledger afresh, and delete from the target the documents that it does not list."""
        copied = self._plan.copied
        self._ledger.clear()
        self.listed = [-1] * self.source.shards
        refresh(cluster, self.source.name)
        refresh(cluster, self.target.name)
        self._list(cluster, copied)
        with bar("Checking the earlier copy", unit="documents") as progress:
            for hits in scroll(cluster, self.target.name, {"_source": False}, page=self.target.largest_page):
                self._ledger.note_present(map(document, hits))
                progress.update(len(hits))
        for shard in range(self.source.shards):
            if (absent := self._ledger.first_absent(shard)) is not None:
                copied[shard] = self.listed[shard] = absent - 1
                self._ledger.remove_above(shard, absent - 1)
        for unlisted in self._ledger.take_unlisted(DELETE_BATCH):
            self._delete(cluster, unlisted)

    def catch_up(self, cluster: Cluster, *, at_rest: bool = False) -> None:
        """Bring over every write that was acknowledged before this call."""
        marks = checkpoints(cluster, self.source, at_rest=at_rest)
        self._follow_mappings(cluster)
        refresh(cluster, self.source.name)
        self._each_shard(cluster, self._drop_vanished)
        self._list(cluster, marks)
        # The replica that a task reads must be at least as fresh as the one that showed the deletes.
        refresh(cluster, self.source.name)
        self._copy(cluster, save=not at_rest)
        refresh(cluster, self.target.name)
        self._rate = None  # Later passes only keep pace with the writers.

    def verify(self, cluster: Cluster) -> int:
        """The number of documents, once the source is at rest and both agree with the ledger."""
        expected, found = count(cluster, self.source.name), count(cluster, self.target.name)
        if not expected == found == self._ledger.size():
            raise MismatchError(
                f"{self.source.name} has {expected:,} documents and {self.target.name} has {found:,}"
            )
        if checkpoints(cluster, self.source, at_rest=True) != self.listed:
            raise MismatchError(f"{self.source.name} took writes while it was blocked")
        return found

    def _follow_mappings(self, cluster: Cluster) -> None:
        """Fields that the source gains must be mapped as it mapped them, not as the target would guess."""
        self.source = describe_again(cluster, self.source)
        if self.source.mappings and self.source.mappings != self._mappings:
            if self._plan.twin:
                follow_source(cluster, self.source, describe_again(cluster, self.target))
            elif self._plan.rollback:
                carry_back(cluster, self.source, self.target)
            self._mappings = self.source.mappings
        self.target = describe_again(cluster, self.target)

    def _drop_vanished(self, shard: Shard) -> None:
        self._ledger.remove_above(shard.number, self.listed[shard.number])  # A listing may have failed.
        for entries in shard.vanished(self._ledger, self.listed[shard.number]):
            self._delete(shard.cluster, [(name, key) for _, name, key in entries])
            self._ledger.remove(shard.number, entries)

    def _delete(self, cluster: Cluster, documents: Sequence[Document]) -> None:
        actions = [bulk.action("delete", name, **routing(key)) for name, key in documents]
        for (name, _), verdict in zip(documents, bulk.send(cluster, self.target.name, actions), strict=True):
            if verdict.error:
                raise ClusterError(f"cannot delete {name} from {self.target.name}: {verdict.error}")

    def _list(self, cluster: Cluster, marks: Sequence[int]) -> None:
        def list_shard(shard: Shard) -> None:
            after, last = self.listed[shard.number], marks[shard.number]
            if last > after:
                for entries in shard.entries(between(after, last)):
                    self._ledger.add(shard.number, entries)
                    progress.update(len(entries))
                self.listed[shard.number] = last

        with bar("Listing", unit="documents") as progress:
            self._each_shard(cluster, list_shard)

    def _copy(self, cluster: Cluster, *, save: bool) -> None:
        copied, most_ids = self._plan.copied, self.source.largest_page
        total = sum(map(self._ledger.count, range(len(copied)), copied, self.listed))
        most, done, backoff = WINDOW, 0, Backoff()
        with bar("Copying", total=total, unit="documents") as progress:
            while windows := next_windows(self._ledger, copied, self.listed, most=most, most_ids=most_ids):
                errors = self._copy_windows(cluster, windows, progress, done)
                for window, error in zip(windows, errors, strict=True):
                    if error is None:
                        for shard, last in window.ends.items():
                            copied[shard] = last
                        done, backoff = done + window.size, Backoff()
                if save:
                    self._plan.save(cluster)
                # A 429 from the ingest stage ends a task, and its window starts over. A smaller window is
                # less likely to get one.
                error = next(filter(None, errors), None)
                if error:
                    tried = max(window.size // len(window.ends) for window in windows)
                    most = max(tried // 4, self._batch)
                    backoff.wait(error)
                else:
                    most = min(most * 2, WINDOW)

    def _copy_windows(
        self, cluster: Cluster, windows: list[Window], progress: Any, done: int
    ) -> list[ClusterError | None]:
        """For each window, why it must be copied again."""
        tasks, filled = Tasks(cluster, self.target.uuid), [window for window in windows if window.size]
        installed = self.source.installed
        # Without a pipeline on the source, a write made since the job's first check can hold any value.
        if installed is None or installed.client_side:
            for window in filled:
                require_values_kept(cluster, self.source, self.target, window.query)
        started = [
            tasks.start(
                "/_reindex",
                self._request(window),
                slices=min(len(window.ends), SHARDS_AT_ONCE),
                requests_per_second=self._rate and self._rate / len(filled),
            )
            for window in filled
        ]
        outcomes = iter(tasks.wait(started, lambda handled, _: progress.update(done + handled - progress.n)))
        return [self._failure(cluster, window, next(outcomes)) if window.size else None for window in windows]

    def _failure(self, cluster: Cluster, window: Window, outcome: TaskResult) -> ClusterError | None:
        """Why the window must be copied again. Raises where that would not help."""
        self.written += outcome.written
        for name, why in outcome.refused.items():
            raise ClusterError(
                f"{self.target.name} refuses the document {name}: {why}; nothing was swapped, "
                "so fix the document or the mapping and run the job again"
            )
        if outcome.error and not is_transient(outcome.error.status, outcome.error.kind):
            raise outcome.error
        if outcome.error or outcome.written == window.size:
            return outcome.error
        # Fewer than were listed is normal beside writers. Fewer than are still there means a stale replica.
        if outcome.written < count(
            cluster, self.source.name, window.query, preference=preference(self.source)
        ):
            return interruption(f"a replica of {self.source.name} lags behind its primary; try again")
        return None

    def _request(self, window: Window) -> dict[str, Any]:
        installed = self.target.installed
        # Naming a pipeline displaces the default one, which these documents have been through already.
        pipeline = (installed and installed.pipeline) or "_none"
        return {
            "source": {"index": self.source.name, "size": self._batch, "query": window.query},
            "dest": {"index": self.target.name, "pipeline": pipeline, "version_type": "external_gte"},
        }

    def _each_shard(self, cluster: Cluster, step: Callable[[Shard], None]) -> None:
        abandoned = threading.Event()

        def check() -> None:
            if abandoned.is_set():
                raise ClusterError("the pass was abandoned")

        stoppable = cluster.with_timeout(check)
        shards = [Shard(stoppable, self.source, number) for number in range(self.source.shards)]
        with ThreadPoolExecutor(SHARDS_AT_ONCE) as pool:
            try:
                list(pool.map(step, shards))
            finally:
                abandoned.set()
