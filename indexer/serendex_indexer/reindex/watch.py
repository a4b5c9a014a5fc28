"""`watch`: scoring the new writes that the pipeline could not score, such as bulk partial updates.

Each round asks for every shard's last sequence number, and reads only the documents above the one that it saw
before. The stale ones are scored once they are quiet. It takes no lock, because a writer or another job that
reaches a document first simply wins.
"""

import time
from contextlib import suppress
from threading import Event
from typing import Any

from more_itertools import chunked

from serendex_indexer import fields
from serendex_indexer.cluster.connection import Cluster, path
from serendex_indexer.cluster.indices import Index, describe_again
from serendex_indexer.cluster.reading import Hit, refresh, scroll
from serendex_indexer.cluster.retries import RETRY_SECONDS, Backoff, interruption, is_transient
from serendex_indexer.fields import Installation
from serendex_indexer.pipeline import versions
from serendex_indexer.reindex import quiet
from serendex_indexer.reindex.engine_side import stale_query
from serendex_indexer.reindex.in_place import note_skipped, scorable_indices
from serendex_indexer.reindex.options import JobOptions
from serendex_indexer.reindex.passes import scorer_for
from serendex_indexer.reindex.safety.checks import (
    require_scorable,
    require_sequence_numbers,
    why_unwritable,
    without_altered,
)
from serendex_indexer.reindex.safety.security import require_full_access
from serendex_indexer.reindex.shards import (
    batch_size,
    between,
    both,
    checkpoints,
    preference,
    routing,
)
from serendex_indexer.reindex.summary import Rescored
from serendex_models.errors import ClusterError
from serendex_models.progress import log

_MOST_WAITING = 20_000  # Documents. Reading pauses above this, so a backlog takes little memory.
_LOOKUP_ROUNDS = 5  # Looking up the indices behind the name fetches their mappings, so it is done less often.
_CHANGE_SECONDS = 15.0  # After a good round, a refusal may come from an install or swap that is under way.
_MOST_UNSCORED = 100  # So many documents that stay stale when written point to a broken installation.
_MOST_NAMED = 1000  # Keeps the summary of a job that runs for months small.


def follow_writes(cluster: Cluster, name: str, options: JobOptions, stop: Event) -> Rescored:
    if cluster.engine.serverless:
        raise ClusterError(
            f"{cluster.engine} hides the shard state that `watch` needs; run the job in place on a schedule"
        )
    watcher = _Watcher(cluster, name, options, stop)
    log.info("Watching %s. Ctrl-C stops.", name)
    with suppress(KeyboardInterrupt):
        watcher.run()
    return watcher.result


class _Watcher:
    """Follows the indices behind a name, through rollovers, swaps and changes of the model."""

    def __init__(self, cluster: Cluster, name: str, options: JobOptions, stop: Event) -> None:
        self.cluster, self.options, self.stop = cluster, options, stop
        self.result = Rescored()
        self._name = name
        self._followers: dict[str, _Follower] = {}
        self._writable: list[_Follower] = []
        self._look_up()

    def run(self) -> None:
        backoff, rounds, refusal_seconds = Backoff(), 0, 0.0
        while not self.stop.is_set():
            rounds += 1
            try:
                if rounds % _LOOKUP_ROUNDS == 0:
                    self._look_up()
                for follower in self._writable:
                    follower.catch_up()
            except ClusterError as error:
                transient = is_transient(error.status, error.kind)
                backoff.wait(error, give_up_after=RETRY_SECONDS if transient else refusal_seconds)
                rounds = -1  # The next round looks the indices up again.
            else:
                backoff, refusal_seconds = Backoff(), _CHANGE_SECONDS
                self.stop.wait(quiet.ROUND_SECONDS)

    def _look_up(self) -> None:
        indices, skipped = scorable_indices(self.cluster, self._name)
        for name, why in skipped.items():
            note_skipped(self.result, name, why)
        # An index that is blocked for a while keeps its place.
        followers = {name: known for name, known in self._followers.items() if name in skipped}
        for index, installed in indices:
            known = self._followers.get(index.name)
            unchanged = known and (known.index.uuid, known.installed) == (index.uuid, installed)
            followers[index.name] = known if known and unchanged else _Follower(self, index, installed)
            self.result.skipped.pop(index.name, None)
        self._followers = followers
        self._writable = [followers[index.name] for index, _ in indices]


class _Follower:
    """Follows one index with one installation, from its first document."""

    def __init__(self, watcher: _Watcher, index: Index, installed: Installation) -> None:
        self.index, self.installed = index, installed
        self._cluster, self._options = watcher.cluster, watcher.options
        self._stop, self._result = watcher.stop, watcher.result
        require_sequence_numbers(index, "`watch`")
        require_scorable(self._cluster, index, installed, self._options)
        self._scorer = scorer_for(self._cluster, index, installed, self._options, self._result)
        self._stale = stale_query(self._cluster, index, installed) or {"match_all": {}}
        self._page = batch_size(self._cluster, index, self._options.rate)
        self._seen = [-1] * index.shards
        self._queues = [quiet.QuietQueue() for _ in range(index.shards)]
        self._unscored: set[tuple[str, int]] = set()  # The id and `_seq_no` of each that a write left stale.

    def catch_up(self) -> None:
        marks = checkpoints(self._cluster, self.index)
        if len(self._unscored) > _MOST_UNSCORED:
            raise ClusterError(
                f"documents of {self.index.name} stay out of date when they are scored; "
                f"run `serendex install DIR --index {self.index.name}` again"
            )
        if any(mark > seen for mark, seen in zip(marks, self._seen, strict=True)):
            refresh(self._cluster, self.index.name)
        scored = self._result.scored
        # The shard that is furthest behind goes first, so that each gets its turn in a backlog.
        for shard in sorted(range(len(marks)), key=lambda shard: self._seen[shard] - marks[shard]):
            self._queues[shard].begin_round(marks[shard])
            self._read_writes(shard, marks[shard])
            self._repair_quiet(shard)
        if self._result.scored > scored:
            refresh(self._cluster, self.index.name)
            log.info("Scored %s in %s.", f"{self._result.scored - scored:,}", self.index.name)

    def _read_writes(self, shard: int, mark: int) -> None:
        while self._seen[shard] < mark and sum(map(len, self._queues)) < _MOST_WAITING:
            if self._stop.is_set():
                return
            last = min(mark, self._seen[shard] + _MOST_WAITING)
            body = {
                "query": both(between(self._seen[shard], last), self._stale),
                "_source": fields.source_fields(self.installed),
                "seq_no_primary_term": True,
                "version": True,
            }
            place = preference(self.index, shard)
            for hits in scroll(
                self._cluster, self.index.name, body, page=self._page, often_short=True, preference=place
            ):
                for hit in filter(self._needs_scoring, hits):
                    self._queues[shard].add(hit)
            self._seen[shard] = last

    def _repair_quiet(self, shard: int) -> None:
        queue, rate = self._queues[shard], self._options.rate
        for hits in chunked(queue.quiet(), self._page):
            start = time.monotonic()
            queue.remove(hits, written=self._repair(hits, shard))
            if self._stop.wait(start + len(hits) / rate - time.monotonic() if rate else 0):
                return

    def _needs_scoring(self, hit: Hit) -> bool:
        source = hit.get("_source", {})
        found = source.get(self.installed.prefix)
        failed = isinstance(found, dict) and found.get("error") and found.get("model") == self.installed.model
        given_up = (hit["_id"], hit["_seq_no"]) in self._unscored
        return not (failed or given_up or fields.is_current(source, self.installed))

    def _repair(self, hits: list[Hit], shard: int) -> int:
        """Returns the number of documents written."""
        index = describe_again(self._cluster, self.index)  # Its mapping may have gained fields.
        if why_unwritable(index) or index.installed != self.installed:
            raise interruption(f"{index.name} has changed, and is looked up again")
        require_full_access(self._cluster, index)  # A role can change in a job that runs for months.
        if self._options.keeps_versions:
            versions.store_if_missing(self._cluster, assume_stored=not self.installed.client_side)
        named = set(self._result.refused)
        hits = without_altered(self._cluster, index, hits, self._result, self._options)
        written = self._scorer.score_hits(hits, shard) if hits else 0
        if written and written == len(hits):
            self._note_unscored(hits)
        self._report_refused(named)
        return written

    def _note_unscored(self, written: list[Hit]) -> None:
        """The job's own write is a new write too. If it left a document stale, that would never end."""
        docs = [{"_id": hit["_id"], **routing(hit.get("_routing"))} for hit in written]
        params = {"_source_includes": fields.source_fields(self.installed)}
        answer = self._cluster.request(
            "POST", path(self.index.name, "_mget"), params=params, body={"docs": docs}
        )
        after: list[dict[str, Any]] = answer["docs"]
        step = 0 if self._options.keeps_versions else 1
        for hit, now in zip(written, after, strict=True):
            if now.get("_version") == hit["_version"] + step and self._needs_scoring(now):
                self._unscored.add((now["_id"], now["_seq_no"]))
                self._result.scored -= 1
                self._result.refused[now["_id"]] = "the pipeline left it without a current score"

    def _report_refused(self, already_named: set[str]) -> None:
        refused = self._result.refused
        for name in sorted(refused.keys() - already_named):
            log.warning("Left document %r of %s as it is: %s", name, self.index.name, refused[name])
        for name in list(refused)[_MOST_NAMED:]:
            del refused[name]
