"""`--to` and `--rollback`: copy a live index, and have the copy take its place."""

import sqlite3
import time
from contextlib import closing, suppress

from serendex_indexer.cluster.connection import Cluster, path
from serendex_indexer.cluster.indices import Index, describe_again, describe_all
from serendex_indexer.cluster.reading import refresh
from serendex_indexer.cluster.retries import Backoff, is_transient, with_retries
from serendex_indexer.reindex.copy.ledger import Ledger
from serendex_indexer.reindex.copy.mappings import carry_back
from serendex_indexer.reindex.copy.mirror import Mirror, MismatchError
from serendex_indexer.reindex.copy.swap import clone_name, last_pass, swap
from serendex_indexer.reindex.copy.target import find_target, open_kept, open_target, prepare_for_copy
from serendex_indexer.reindex.options import JobOptions
from serendex_indexer.reindex.safety.checks import require_copyable, require_pipeline, require_values_kept
from serendex_indexer.reindex.safety.security import require_full_access
from serendex_indexer.reindex.shards import scan_parts
from serendex_indexer.reindex.state.block import Block, clone_tag, delete_spare_clone
from serendex_indexer.reindex.state.lock import locked
from serendex_indexer.reindex.state.plan import Plan
from serendex_indexer.reindex.state.recovery import recover_index
from serendex_indexer.reindex.state.watchdog import Watchdog
from serendex_indexer.reindex.summary import Copied
from serendex_indexer.reindex.tasks import Tasks
from serendex_models.errors import ClusterError, InputError, SerendexError
from serendex_models.progress import bar, log

_QUICK_PASS_SECONDS = 0.4  # With the swap itself, writes are then blocked for about half a second.
_MOST_PASSES = 12  # Passes that keep getting quicker converge long before this.
_MOST_BLOCKS = 5  # Writers pay for each attempt, so a job that cannot finish soon gives up.
_LONGEST_NAME = 255  # The engines' limit, in bytes.


class OverdueError(ClusterError):
    """The last pass took longer than writes may be blocked."""


def move(cluster: Cluster, name: str, to: str, options: JobOptions) -> Copied:
    if "*" in to or "," in to or to == name:
        raise InputError(f"{to} cannot be the new index; give `to` one name, other than that of `index`")
    source = _movable(cluster, name)
    if source.name == to:
        return Copied(name, to)
    require_copyable(cluster, source, options)
    with locked(cluster, source.name, to) as holding:
        source = _still_in_use(holding, name, source)
        _require_room_for_clone(holding, name, source, to)
        like_target = with_retries(lambda: find_target(holding, to)) or source
        with_retries(lambda: require_pipeline(holding, like_target))
        with_retries(lambda: _check_values(holding, source, like_target))
        plan, target = with_retries(lambda: open_target(holding, name, source, to))
        if not target.installed:
            log.warning("No model is installed on %s, so its documents are copied as they are.", name)
        watchdog = Watchdog(cluster, source.name, options.max_block)
        return _Move(holding, plan, options, watchdog).run(source, target)


def roll_back(cluster: Cluster, name: str, options: JobOptions) -> Copied:
    source = _movable(cluster, name)
    plan = Plan.find(cluster, source.uuid, to=None)
    if plan is None or plan.name not in source.aliases:
        raise ClusterError(f"there is nothing to roll back: {name} has no move with `to` left to undo")
    require_copyable(cluster, source, options)
    with locked(cluster, source.name, plan.target) as holding:
        source = _still_in_use(holding, name, source)
        latest = with_retries(lambda: Plan.find(holding, source.uuid, to=None)) or plan
        kept = with_retries(lambda: open_kept(holding, latest))
        kept = with_retries(lambda: carry_back(holding, source, kept))
        with_retries(lambda: _check_values(holding, source, kept, after=min(latest.copied)))
        watchdog = Watchdog(cluster, source.name, options.max_block)
        return _Move(holding, latest, options, watchdog).run(source, kept)


def _check_values(cluster: Cluster, source: Index, target: Index, *, after: int = -1) -> None:
    refresh(cluster, source.name)
    for part in bar(f"Checking {source.name}", scan_parts(cluster, source, after=after), unit="parts"):
        require_values_kept(cluster, source, target, part)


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
    return found[0]


def _still_in_use(cluster: Cluster, name: str, source: Index) -> Index:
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
                f"the old index would be kept as {clone}, which is too long a name; shorten `to`"
            )
        for found in with_retries(lambda: describe_all(cluster, clone, missing_ok=True)):
            if clone_tag(source.uuid) not in found.aliases:
                raise ClusterError(
                    f"the old index would be kept as {clone}, which exists; delete it, or change `to`"
                )
        log.info("%s becomes an alias. Searches running at that instant may get a 503, this once.", name)


def _with_deadline(cluster: Cluster, seconds: float) -> Cluster:
    """The cluster, with requests that raise OverdueError once `seconds` have passed."""
    deadline = time.monotonic() + seconds

    def time_left() -> float:
        if (left := deadline - time.monotonic()) <= 0:
            raise OverdueError(f"the last pass took more than {seconds:g} s")
        return left

    return cluster.with_timeout(time_left)


class _Move:
    """Copies and catches up, then tries the swap, until that succeeds."""

    def __init__(self, cluster: Cluster, plan: Plan, options: JobOptions, watchdog: Watchdog) -> None:
        self._cluster, self._plan, self._options, self._watchdog = cluster, plan, options, watchdog
        self._result = Copied(plan.name, plan.target)
        self._reconciled = self._was_blocked = False
        self._blocks = 0

    def run(self, source: Index, target: Index) -> Copied:
        tasks, rate = Tasks(self._cluster, target.uuid), self._options.rate
        with_retries(lambda: require_full_access(self._cluster, target))
        try:
            with self._watchdog, closing(Ledger()) as ledger, tasks.stopped_on_failure():
                mirror = with_retries(lambda: Mirror(self._cluster, self._plan, source, target, ledger, rate))
                self._retry_until_swapped(mirror, tasks)
        except sqlite3.OperationalError as error:
            raise SerendexError(
                f"cannot keep the list of ids ({error}); set TMPDIR (TMP on Windows) to a folder with room"
            ) from error
        self._result.copied = mirror.written
        return self._result

    def _retry_until_swapped(self, mirror: Mirror, tasks: Tasks) -> None:
        backoff = Backoff()
        while True:
            before = list(self._plan.copied)
            try:
                tasks.stop()
                prepare_for_copy(self._cluster, mirror.target)
                self._converge(mirror)
                self._try_swap(mirror)
                return
            except ClusterError as error:
                if not (
                    isinstance(error, OverdueError | MismatchError) or is_transient(error.status, error.kind)
                ):
                    raise
                if self._blocks == _MOST_BLOCKS:
                    raise self._final_error(error) from error
                if isinstance(error, OverdueError | MismatchError):
                    log.warning("Writes are open again, and the job goes on: %s.", error)
                if isinstance(error, MismatchError):
                    self._reconciled = False
                if self._plan.copied != before:
                    backoff = Backoff()
                backoff.wait(error)

    def _final_error(self, error: ClusterError) -> ClusterError:
        cure = "run the job again"
        if isinstance(error, OverdueError):
            cure = "raise `max_block`, or run the job again when there are fewer writes"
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
        self._watchdog.wait_until_ready()
        if clone := clone_name(self._plan.name, mirror.source, self._plan.target):
            delete_spare_clone(self._cluster, clone, mirror.source.uuid)
            # Cloning begins with a flush, which is then short.
            self._cluster.request("POST", path(mirror.source.name, "_flush"))
        previous = float("inf")
        for _ in range(_MOST_PASSES):
            start = time.monotonic()
            mirror.catch_up(self._cluster)
            taken = time.monotonic() - start
            if taken < _QUICK_PASS_SECONDS or taken > previous:
                return
            previous = taken

    def _try_swap(self, mirror: Mirror) -> None:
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
        self._watchdog.needed = True
        try:
            block.prepare(self._cluster, source)
            start, cluster = time.monotonic(), _with_deadline(self._cluster, self._options.max_block)
            self._result.documents = last_pass(cluster, plan, mirror, block)
            swap(cluster, source, block)
            end = time.monotonic()
        except ClusterError:
            # An error is no proof that the swap did not happen.
            if not self._resolve(block):
                raise
        except BaseException:
            self._resolve(block)
            raise
        else:
            with suppress(ClusterError):  # The watchdog or the next job completes it.
                self._resolve(block)
        finally:
            if start:
                self._result.blocked_seconds = max(
                    self._result.blocked_seconds, (end or time.monotonic()) - start
                )
        self._result.kept = block.clone or source.name

    def _resolve(self, block: Block) -> bool:
        try:
            swapped = with_retries(lambda: block.resolve(self._cluster))
        except ClusterError as error:
            raise ClusterError(
                f"writes to {block.name} may still be blocked ({error}); "
                "once the cluster answers, running the job again lifts the block"
            ) from error
        self._watchdog.needed = False
        return swapped
