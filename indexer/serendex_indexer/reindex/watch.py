"""`watch`: scoring the new writes that the pipeline could not score, such as bulk partial updates.

Each round asks for every shard's last sequence number, and reads only the documents above the one that it saw
before. It takes no lock, because a writer or another job that reaches a document first simply wins.
"""

import time
from contextlib import suppress
from threading import Event
from typing import Any

from serendex_indexer import fields
from serendex_indexer.cluster.connection import Cluster, path
from serendex_indexer.cluster.indices import Index, describe_again
from serendex_indexer.cluster.reading import Hit, refresh, scroll
from serendex_indexer.cluster.retries import RETRY_SECONDS, Backoff, interruption, is_transient
from serendex_indexer.fields import Installation
from serendex_indexer.reindex.engine_side import stale_query
from serendex_indexer.reindex.in_place import note_skipped, scorable_indices, scorer_for
from serendex_indexer.reindex.options import JobOptions
from serendex_indexer.reindex.safety.checks import (
    require_own_versions,
    require_scorable,
    require_sequence_numbers,
    why_unwritable,
    without_altered,
)
from serendex_indexer.reindex.shards import (
    SCAN_PART,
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

PAUSE_SECONDS = 1.0
"""Between rounds. It is the engines' default refresh interval."""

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
                self.stop.wait(PAUSE_SECONDS)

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
        self._versions_checked = False
        self._unscored: set[tuple[str, int]] = set()  # The id and version of each that a write left stale.

    def catch_up(self) -> None:
        marks = checkpoints(self._cluster, self.index)
        changed = [shard for shard, mark in enumerate(marks) if mark > self._seen[shard]]
        if not changed:
            return
        if len(self._unscored) > _MOST_UNSCORED:
            raise ClusterError(
                f"documents of {self.index.name} stay out of date when they are scored; "
                f"run `serendex install DIR --index {self.index.name}` again"
            )
        refresh(self._cluster, self.index.name)
        scored = self._result.scored
        for shard in changed:
            while self._seen[shard] < marks[shard] and not self._stop.is_set():
                self._repair_shard(shard, min(marks[shard], self._seen[shard] + SCAN_PART))
        if self._result.scored > scored:
            refresh(self._cluster, self.index.name)
            log.info("Scored %s in %s.", f"{self._result.scored - scored:,}", self.index.name)

    def _repair_shard(self, shard: int, last: int) -> None:
        body = {
            "query": both(between(self._seen[shard], last), self._stale),
            "_source": fields.source_fields(self.installed),
            "seq_no_primary_term": True,
            "version": True,
        }
        place = preference(self.index, shard)
        for hits in scroll(self._cluster, self.index.name, body, page=self._page, preference=place):
            start, rate = time.monotonic(), self._options.rate
            if stale := [hit for hit in hits if self._needs_scoring(hit)]:
                self._repair(stale, shard)
            if self._stop.wait(start + len(stale) / rate - time.monotonic() if rate else 0):
                return
        self._seen[shard] = last

    def _needs_scoring(self, hit: Hit) -> bool:
        source = hit.get("_source", {})
        found = source.get(self.installed.prefix)
        failed = isinstance(found, dict) and found.get("error") and found.get("model") == self.installed.model
        given_up = (hit["_id"], hit["_version"]) in self._unscored
        return not (failed or given_up or fields.is_current(source, self.installed))

    def _repair(self, hits: list[Hit], shard: int) -> None:
        index = describe_again(self._cluster, self.index)  # Its mapping may have gained fields.
        if why_unwritable(index) or index.installed != self.installed:
            raise interruption(f"{index.name} has changed, and is looked up again")
        if not self._versions_checked:
            require_own_versions(self._cluster, index, self._options)
            self._versions_checked = True
        named, by_pipeline = set(self._result.refused), self._options.model is None
        hits = without_altered(self._cluster, index, hits, self._result, by_pipeline=by_pipeline)
        if hits and self._scorer.score_hits(hits, shard) == len(hits):
            self._note_unscored(hits)
        self._report_refused(named)

    def _note_unscored(self, written: list[Hit]) -> None:
        """The job's own write is a new write too. If it left a document stale, that would never end."""
        docs = [{"_id": hit["_id"], **routing(hit.get("_routing"))} for hit in written]
        params = {"_source_includes": fields.source_fields(self.installed)}
        answer = self._cluster.request(
            "POST", path(self.index.name, "_mget"), params=params, body={"docs": docs}
        )
        after: list[dict[str, Any]] = answer["docs"]
        for hit, now in zip(written, after, strict=True):
            if now.get("_version") == hit["_version"] + 1 and self._needs_scoring(now):
                self._unscored.add((now["_id"], now["_version"]))
                self._result.scored -= 1
                self._result.refused[now["_id"]] = "the pipeline left it without a current score"

    def _report_refused(self, already_named: set[str]) -> None:
        refused = self._result.refused
        for name in sorted(refused.keys() - already_named):
            log.warning("Left document %r of %s as it is: %s", name, self.index.name, refused[name])
        for name in list(refused)[_MOST_NAMED:]:
            del refused[name]
