"""`--to` and `--rollback`: copy a live index, and have the copy take its place."""

import sqlite3
import time
from contextlib import closing, suppress

from serendex_indexer.cluster.connection import Cluster, path
from serendex_indexer.cluster.indices import Index, describe_again, describe_all
from serendex_indexer.cluster.retries import Backoff, is_transient, with_retries
from serendex_indexer.reindex.copy.ledger import Ledger
from serendex_indexer.reindex.copy.mirror import Mirror, MismatchError
from serendex_indexer.reindex.copy.swap import clone_name, last_pass, swap
from serendex_indexer.reindex.copy.target import make_inert, open_kept, open_target
from serendex_indexer.reindex.state.block import Block
from serendex_indexer.reindex.state.guard import OverdueError, hurried
from serendex_indexer.reindex.state.lock import locked
from serendex_indexer.reindex.state.plan import Plan
from serendex_indexer.reindex.state.recovery import recover_index
from serendex_indexer.reindex.summary import Copied
from serendex_indexer.reindex.tasks import Tasks
from serendex_models.errors import ClusterError, InputError, SerendexError
from serendex_models.progress import log

_QUICK_PASS = 0.4  # seconds
_MOST_PASSES = 12
_MOST_BLOCKS = 5
_LONGEST_NAME = 255
_OTHER_BLOCKS = ("read_only", "read_only_allow_delete", "read", "metadata")


def move(cluster: Cluster, name: str, to: str, *, rate: float | None, max_block: float) -> Copied:
    if "*" in to or "," in to or to == name:
        raise InputError(f"{to} cannot be the new index; give --to one name, other than that of --index")
    source = _movable(cluster, name)
    if source.name == to:
        return Copied(name, to)
    with locked(cluster, source.name, to) as holding:
        source = _still_behind(holding, name, source)
        _require_room_for_clone(holding, name, source, to)
        if not source.installed:
            log.warning("No model is installed on %s, so its documents are copied as they are.", name)
        plan, target = with_retries(lambda: open_target(holding, name, source, to))
        return _Move(holding, plan, max_block).run(source, target, rate)


def roll_back(cluster: Cluster, name: str, *, rate: float | None, max_block: float) -> Copied:
    source = _movable(cluster, name)
    plan = Plan.find(cluster, source.uuid, to=None)
    if plan is None or plan.name not in source.aliases:
        raise ClusterError(f"there is nothing to roll back: {name} has no `reindex --to` left to undo")
    with locked(cluster, source.name, plan.target) as holding:
        source = _still_behind(holding, name, source)
        latest = with_retries(lambda: Plan.find(holding, source.uuid, to=None)) or plan
        kept = with_retries(lambda: open_kept(holding, latest))
        return _Move(holding, latest, max_block).run(source, kept, rate)


def _movable(cluster: Cluster, name: str) -> Index:
    if cluster.engine.serverless:
        raise ClusterError(f"{cluster.engine} hides the shard state that a safe copy needs; reindex in place")
    found = describe_all(cluster, name)
    if any(index.data_stream for index in found):
        raise ClusterError(
            f"{name} is a data stream, whose indices no alias can replace; reindex it in place"
        )
    if len(found) != 1 or name not in (found[0].name, *found[0].aliases):
        raise ClusterError(
            f"{name} is a pattern or leads to several indices; name one of them, or reindex in place"
        )
    found[0].require_whole_source()
    for block in _OTHER_BLOCKS:
        if found[0].settings.get(f"index.blocks.{block}") == "true":
            raise ClusterError(
                f"{name} has index.blocks.{block} set, which forbids the swap; lift that first"
            )
    return found[0]


def _still_behind(cluster: Cluster, name: str, source: Index) -> Index:
    """The job that held the lock before may have left a block, or swapped the index."""
    recover_index(cluster, source.name)
    now = with_retries(lambda: _movable(cluster, name))
    if now.uuid != source.uuid:
        raise ClusterError(
            f"another job has just moved {name} to {now.name}; run this one again if you still want it"
        )
    return now


def _require_room_for_clone(cluster: Cluster, name: str, source: Index, to: str) -> None:
    if clone := clone_name(name, source, to):
        if len(clone.encode()) > _LONGEST_NAME:
            raise InputError(
                f"the old index would be kept as {clone}, which is too long a name; shorten --to"
            )
        if with_retries(lambda: describe_all(cluster, clone, missing_ok=True)):
            raise ClusterError(
                f"the old index would be kept as {clone}, which exists; delete it, or change --to"
            )
        log.info("%s becomes an alias. Searches running at that instant may get a 503, this once.", name)


class _Move:
    def __init__(self, cluster: Cluster, plan: Plan, max_block: float) -> None:
        self._cluster, self._plan, self._max_block = cluster, plan, max_block
        self._result = Copied(plan.name, plan.target)
        self._reconciled = self._was_blocked = False
        self._blocks = 0

    def run(self, source: Index, target: Index, rate: float | None) -> Copied:
        tasks = Tasks(self._cluster, target.uuid)
        try:
            with closing(Ledger()) as ledger, tasks.stopped_on_failure():
                mirror = with_retries(lambda: Mirror(self._cluster, self._plan, source, target, ledger, rate))
                self._persist(mirror, tasks)
        except sqlite3.OperationalError as error:
            raise SerendexError(
                f"cannot keep the list of ids ({error}); set TMPDIR to a folder with room"
            ) from error
        self._result.copied = mirror.written
        return self._result

    def _persist(self, mirror: Mirror, tasks: Tasks) -> None:
        backoff = Backoff()
        while True:
            before = list(self._plan.copied)
            try:
                tasks.stop()
                make_inert(self._cluster, mirror.target)
                self._converge(mirror)
                self._finish(mirror)
                return
            except ClusterError as error:
                if not (
                    isinstance(error, OverdueError | MismatchError) or is_transient(error.status, error.kind)
                ):
                    raise
                if self._blocks == _MOST_BLOCKS:
                    raise self._given_up(error) from error
                if isinstance(error, OverdueError | MismatchError):
                    log.warning("Writes are open again, and the job goes on: %s.", error)
                if isinstance(error, MismatchError):
                    self._reconciled = False
                if self._plan.copied != before:
                    backoff = Backoff()
                backoff.wait(error)

    def _given_up(self, error: ClusterError) -> ClusterError:
        cure = "run the job again"
        if isinstance(error, OverdueError):
            cure = "raise --max-block, or run the job again when there are fewer writes"
        elif isinstance(error, MismatchError):
            cure = f"check that nothing else writes to {self._plan.target}, and that no id has two routings"
        return ClusterError(
            f"nothing was swapped in {_MOST_BLOCKS} tries, and writes are open: {error}; {cure}"
        )

    def _converge(self, mirror: Mirror) -> None:
        """Catch up until a pass is quick, or no quicker than the one before: the last will be alike."""
        if not self._reconciled:
            mirror.reconcile(self._cluster)
            self._reconciled = True
        mirror.catch_up(self._cluster)
        if self._plan.name == mirror.source.name:  # A clone begins with a flush, which is then short.
            self._cluster.request("POST", path(mirror.source.name, "_flush"))
        previous = float("inf")
        for _ in range(_MOST_PASSES):
            start = time.monotonic()
            mirror.catch_up(self._cluster)
            taken = time.monotonic() - start
            if taken < _QUICK_PASS or taken > previous:
                return
            previous = taken

    def _finish(self, mirror: Mirror) -> None:
        plan, source = self._plan, describe_again(self._cluster, mirror.source)
        if not self._blocks:  # Later, a block could be our own, from a request that was held up.
            self._was_blocked = source.write_blocked
        self._blocks += 1
        block = Block(
            name=plan.name,
            source=source.name,
            source_uuid=source.uuid,
            target=plan.target,
            plan=plan.key,
            was_blocked=self._was_blocked,
            clone=clone_name(plan.name, source, plan.target),
        )
        start = end = None
        try:
            block.announce(self._cluster)
            start, cluster = time.monotonic(), hurried(self._cluster, self._max_block)
            self._result.documents = last_pass(cluster, plan, mirror, block)
            swap(cluster, source, block)
            end = time.monotonic()
        except ClusterError:
            # An error is no proof that the swap did not happen.
            if not self._settle(block):
                raise
        except BaseException:
            self._settle(block)
            raise
        else:
            with suppress(ClusterError):  # Only records are left to tidy, and the next command would do it.
                self._settle(block)
        finally:
            if start:
                self._result.blocked_seconds = max(
                    self._result.blocked_seconds, (end or time.monotonic()) - start
                )
        self._result.kept = block.clone or source.name

    def _settle(self, block: Block) -> bool:
        try:
            return with_retries(lambda: block.settle(self._cluster))
        except ClusterError as error:
            raise ClusterError(
                f"writes to {block.name} may still be blocked ({error}); "
                f"`serendex status --index {block.name}` lifts the block once the cluster answers"
            ) from error
