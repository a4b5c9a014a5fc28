"""Keeps one index equal to another that is being written to.

The target holds exactly the ledger's documents up to `copied`. A document that changes in the source is first
deleted from the target, then copied again; so a change that is missed shows as a wrong count, never as an
old version. Every method can be repeated after a failure.
"""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any, NamedTuple

from serendex_indexer.cluster import bulk
from serendex_indexer.cluster.connection import Cluster
from serendex_indexer.cluster.indices import Index, batch_size, checkpoints, describe_again
from serendex_indexer.cluster.reading import count, refresh, scroll
from serendex_indexer.cluster.retries import Backoff, interruption, is_transient
from serendex_indexer.reindex.copy.changes import Shard, between, document, groups
from serendex_indexer.reindex.copy.ledger import Document, Ledger
from serendex_indexer.reindex.copy.target import follow
from serendex_indexer.reindex.state.guard import guarded
from serendex_indexer.reindex.state.plan import Plan
from serendex_indexer.reindex.tasks import Outcome, Tasks
from serendex_models.errors import ClusterError
from serendex_models.progress import bar

WINDOW = 100_000
"""Documents of a shard in one task: the most that a crash makes the job copy twice."""

_SHARDS_AT_ONCE = 8
_DELETES = 2000


class MismatchError(ClusterError):
    """The target is not what the ledger says."""


class _Window(NamedTuple):
    """The documents of one task: those of a shard whose sequence numbers follow `after`, up to `last`."""

    shard: int
    after: int
    size: int
    last: int


class Mirror:
    def __init__(
        self, cluster: Cluster, plan: Plan, source: Index, target: Index, ledger: Ledger, rate: float | None
    ) -> None:
        self.source, self.target = source, target
        self.written = 0
        self._plan, self._ledger, self._rate = plan, ledger, rate
        self._listed = [-1] * source.shards
        self._mappings: dict[str, Any] | None = None
        self._batch = batch_size(cluster, source, rate and rate / min(source.shards, _SHARDS_AT_ONCE))

    def reconcile(self, cluster: Cluster) -> None:
        """Build the ledger afresh, and delete from the target whatever that cannot vouch for."""
        copied = self._plan.copied
        self._ledger.clear()
        self._listed = [-1] * self.source.shards
        refresh(cluster, self.source.name)
        refresh(cluster, self.target.name)
        self._list(cluster, copied)
        with bar("Checking the earlier copy", unit="documents") as progress:
            for hits in scroll(cluster, self.target.name, {"_source": False}, page=self.target.largest_page):
                self._ledger.note_present(map(document, hits))
                progress.update(len(hits))
        for shard in range(self.source.shards):
            if (absent := self._ledger.first_absent(shard)) is not None:
                copied[shard] = self._listed[shard] = absent - 1
                self._ledger.remove_above(shard, absent - 1)
        for strays in self._ledger.take_strays(_DELETES):
            self._delete(cluster, strays)

    def catch_up(self, cluster: Cluster, *, at_rest: bool = False) -> None:
        """Bring over every write that was acknowledged before this call."""
        marks = checkpoints(cluster, self.source, at_rest=at_rest)
        self._follow_mappings(cluster)
        refresh(cluster, self.source.name)
        self._each_shard(cluster, self._drop_vanished)
        self._list(cluster, marks)
        # A copy that showed a delete to the ledger must not be ahead of the copy that the task will read.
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
        if checkpoints(cluster, self.source, at_rest=True) != self._listed:
            raise MismatchError(f"{self.source.name} took writes while it was blocked")
        return found

    def _follow_mappings(self, cluster: Cluster) -> None:
        """Fields that the source gains must be mapped as it mapped them, not as the target would guess."""
        self.source = describe_again(cluster, self.source)
        if self._plan.twin and self.source.mappings and self.source.mappings != self._mappings:
            follow(cluster, self.source, describe_again(cluster, self.target))
            self._mappings = self.source.mappings
        self.target = describe_again(cluster, self.target)

    def _drop_vanished(self, shard: Shard) -> None:
        self._ledger.remove_above(shard.number, self._listed[shard.number])  # a listing that broke off
        for seq_nos in groups(shard.vanished(self._ledger, self._listed[shard.number]), _DELETES):
            self._delete(shard.cluster, self._ledger.documents(shard.number, seq_nos))
            self._ledger.remove(shard.number, seq_nos)

    def _delete(self, cluster: Cluster, documents: Sequence[Document]) -> None:
        actions = [
            bulk.action("delete", name, **({"routing": key} if key else {})) for name, key in documents
        ]
        for (name, _), verdict in zip(documents, bulk.send(cluster, self.target.name, actions), strict=True):
            if verdict.error:
                raise ClusterError(f"cannot delete {name} from {self.target.name}: {verdict.error}")

    def _list(self, cluster: Cluster, marks: Sequence[int]) -> None:
        def list_shard(shard: Shard) -> None:
            after, last = self._listed[shard.number], marks[shard.number]
            if last > after:
                for entries in shard.written(after, last):
                    self._ledger.add(shard.number, entries)
                    progress.update(len(entries))
                self._listed[shard.number] = last

        with bar("Listing", unit="documents") as progress:
            self._each_shard(cluster, list_shard)

    def _copy(self, cluster: Cluster, *, save: bool) -> None:
        total = sum(self._ledger.following(shard, mark)[0] for shard, mark in enumerate(self._plan.copied))
        most, done, backoff = WINDOW, 0, Backoff()
        with bar("Copying", total=total, unit="documents") as progress:
            while windows := self._next_windows(most):
                trouble = None
                for window, outcome in zip(windows, self._run(cluster, windows, progress, done), strict=True):
                    if failure := self._failure(cluster, window, outcome):
                        trouble = failure
                    else:
                        self._plan.copied[window.shard] = window.last
                        done, backoff = done + window.size, Backoff()
                if save:
                    self._plan.save(cluster)
                # A 429 from the ingest stage ends a task, and its window starts over. Small ones get by.
                most = max(most // 4, self._batch) if trouble else min(most * 2, WINDOW)
                if trouble:
                    backoff.wait(trouble)

    def _next_windows(self, most: int) -> list[_Window]:
        windows = (
            _Window(shard, mark, *self._ledger.following(shard, mark, most))
            for shard, mark in enumerate(self._plan.copied)
        )
        return list(islice((window for window in windows if window.size), _SHARDS_AT_ONCE))

    def _run(self, cluster: Cluster, windows: list[_Window], progress: Any, done: int) -> list[Outcome]:
        tasks = Tasks(cluster, self.target.uuid)
        rate = self._rate and self._rate / len(windows)
        started = [
            tasks.start("/_reindex", self._request(each), requests_per_second=rate) for each in windows
        ]
        outcomes = tasks.wait(started, lambda handled, _: progress.update(done + handled - progress.n))
        self.written += sum(outcome.written for outcome in outcomes)
        return outcomes

    def _failure(self, cluster: Cluster, window: _Window, outcome: Outcome) -> ClusterError | None:
        """Why the window must be copied again. Raises where that would not help."""
        for name, why in outcome.refused.items():
            raise ClusterError(
                f"{self.target.name} refuses the document {name}: {why}; nothing was swapped, "
                "so mend the document or the mapping and run the job again"
            )
        if outcome.trouble and not is_transient(outcome.trouble.status, outcome.trouble.kind):
            raise outcome.trouble
        if outcome.trouble or outcome.written == window.size:
            return outcome.trouble
        # Fewer than were listed is normal beside writers; fewer than remain is a replica that lags.
        if outcome.written < Shard(cluster, self.source, window.shard).count(window.after, window.last):
            return interruption(f"a replica of {self.source.name} lags behind its primary; try again")
        return None

    def _request(self, window: _Window) -> dict[str, Any]:
        source = {
            "index": self.source.name,
            "size": self._batch,
            "query": between(window.after, window.last),
        }
        if self.source.shards > 1:  # With as many slices as shards, each slice is one shard.
            source["slice"] = {"id": window.shard, "max": self.source.shards}
        installed = self.target.installed
        # Naming a pipeline displaces the default one, which these documents have been through already.
        pipeline = (installed and installed.pipeline) or "_none"
        return {
            "source": source,
            "dest": {"index": self.target.name, "pipeline": pipeline, "version_type": "external_gte"},
        }

    def _each_shard(self, cluster: Cluster, step: Callable[[Shard], None]) -> None:
        given_up = threading.Event()

        def check() -> None:
            if given_up.is_set():
                raise ClusterError("the pass was given up")

        shards = [Shard(guarded(cluster, check), self.source, number) for number in range(self.source.shards)]
        with ThreadPoolExecutor(_SHARDS_AT_ONCE) as pool:
            try:
                list(pool.map(step, shards))
            finally:
                given_up.set()
