"""Retiring the pipelines that nothing uses any more, without failing a write.

An index refuses every write while its final pipeline is missing, and a snapshot, or an install that runs at
the same moment, can bring back an index that names an old one. So the tables of a replaced model are
deleted, but its scorer becomes a small stub and its wrapper stays.
"""

import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import Any

from serendex_indexer.cluster.connection import Cluster, path
from serendex_indexer.install.change import Change, carry_out
from serendex_indexer.pipeline import versions
from serendex_indexer.pipeline.inventory import Inventory, strings_under
from serendex_indexer.pipeline.pipelines import is_ours, is_table, is_wrapper, stub
from serendex_models.errors import ClusterError
from serendex_models.progress import log

WRITE_WAIT = 120
"""Seconds to wait for the writes in flight: twice the time that the engines let a write wait for a shard."""
BLIND_WAIT = 10
"""Seconds to wait instead where tasks cannot be listed."""

_WRITES = [f"indices:data/write/{action}" for action in ("bulk", "index", "update")]


def retire(
    cluster: Cluster,
    old: Collection[str],
    *,
    needed: Collection[str],
    switched: Sequence[object],
    leave_stubs: bool,
    dry_run: bool,
) -> list[str]:
    """Retire the `old` pipelines and their tables, except the `needed` and those in use. Returns the changes.

    `switched` are the indices and templates whose final pipeline has been changed, or would be.
    """
    ignored = [str(place) for place in switched] if dry_run else []

    def plan() -> list[Change]:
        return _retirements(cluster, old, needed, ignored, leave_stubs)

    try:
        if not (set(old).difference(needed) and plan()):
            return []
        if not dry_run and not _wait_for_writes(cluster):
            log.warning("Earlier writes are still running, so the old pipelines stay. Run this again.")
            return []
        return carry_out(cluster, plan(), dry_run)
    except ClusterError as error:
        if error.status != 403:
            raise
        log.warning("The old pipelines stay, since others might use them: %s", error)
        return []


def discard(cluster: Cluster, new: Collection[str], earlier: Inventory) -> None:
    """Remove the pipelines that a refused install has stored and nothing names."""
    with suppress(ClusterError):  # The refusal is the error to report.
        retire(cluster, new, needed=earlier.calls, switched=(), leave_stubs=False, dry_run=False)
        if versions.NAME in new:
            remove_version_pipeline(cluster, (), dry_run=False)


def remove_version_pipeline(cluster: Cluster, old: Collection[str], dry_run: bool) -> list[str]:
    """It goes with the last scorer. No index names it, and a job that misses it stores it again."""
    try:
        inventory = Inventory.fetch(cluster)
        scorers = (
            name for name in inventory.calls if is_ours(name) and not (is_table(name) or is_wrapper(name))
        )
        if versions.NAME not in inventory.calls or any(
            inventory.works(one) and one not in old for one in scorers
        ):
            return []
        removal = Change(
            f"remove pipeline {versions.NAME}", "DELETE", path("_ingest", "pipeline", versions.NAME)
        )
        return carry_out(cluster, [removal], dry_run)
    except ClusterError as error:
        if error.status is None:
            raise
        return []  # A client-side installation must be removable where the pipeline API is forbidden.


def may_have_snapshots(cluster: Cluster) -> bool:
    """Whether the cluster has a snapshot repository, or will not say."""
    if cluster.engine.serverless:
        return False
    try:
        return bool(cluster.request("GET", "/_snapshot"))
    except ClusterError as error:
        if error.status is None:
            raise
        return True


def _retirements(
    cluster: Cluster,
    old: Collection[str],
    needed: Collection[str],
    ignored: Collection[str],
    leave_stubs: bool,
) -> list[Change]:
    inventory = Inventory.fetch(cluster)
    candidates = [name for name in inventory.reached(old) if is_ours(name) and name in inventory.calls]
    others = inventory.calls.keys() - candidates
    kept = set(inventory.reached([*others, *needed, *_attached(cluster, ignored)]))
    changes = []
    # Tables go before the pipelines that call them, so that the next run can find what a killed one left.
    for name in sorted(set(candidates) - kept, key=lambda name: (len(inventory.reached([name])), name)):
        place = path("_ingest", "pipeline", name)
        if is_table(name) or not leave_stubs:
            changes.append(Change(f"remove pipeline {name}", "DELETE", place))
        elif not is_wrapper(name) and name not in inventory.stubs:
            description = f"reduce pipeline {name} to a stub, for indices restored from snapshots"
            changes.append(Change(description, "PUT", place, stub(opensearch=cluster.engine.opensearch)))
    return changes


def _wait_for_writes(cluster: Cluster) -> bool:
    """Wait for the writes that have begun, which may have chosen the old pipeline. False if some go on."""
    running = _writes(cluster)
    if running is None:
        time.sleep(BLIND_WAIT)
    deadline = time.monotonic() + WRITE_WAIT
    while running and time.monotonic() < deadline:
        time.sleep(0.1)
        running &= _writes(cluster) or set()
    return not running


def _writes(cluster: Cluster) -> set[str] | None:
    """The running write tasks, or None where this cluster or user may not list tasks."""
    if cluster.engine.serverless:
        return None
    try:
        reply = cluster.request("GET", "/_tasks", params={"actions": _WRITES})
    except ClusterError as error:
        if error.status != 403:
            raise
        return None
    return {task for node in reply.get("nodes", {}).values() for task in node["tasks"]}


def _attached(cluster: Cluster, ignored: Collection[str]) -> Iterator[str]:
    """The pipelines that an index or a template names, closed and hidden indices included."""
    holders = {f"index {name}": about for name, about in _every_index(cluster).items()}
    for kind in ("index", "component"):
        reply = cluster.request("GET", f"/_{kind}_template", missing_ok=True) or {}
        label = "template" if kind == "index" else "component"
        for entry in reply.get(f"{kind}_templates", []):
            holders[f"{label} {entry['name']}"] = entry[f"{kind}_template"].get("template", {})
    if not cluster.engine.serverless:
        legacy = cluster.request("GET", "/_template")
        holders |= {f"legacy template {name}": body for name, body in legacy.items()}
    for holder, about in holders.items():
        yield from strings_under(about.get("settings"), "default_pipeline")
        if holder not in ignored:
            yield from strings_under(about.get("settings"), "final_pipeline")


def _every_index(cluster: Cluster) -> dict[str, Any]:
    """The pipeline settings of all indices. Raises a 403 unless it is certain that none is left out.

    The engines narrow `_all` to the indices that a user may see, and say nothing. They do not narrow the
    cluster state.
    """
    if not cluster.engine.serverless:
        try:
            wanted = {"filter_path": "metadata.indices.*.settings.index.*_pipeline"}
            state = cluster.request("GET", "/_cluster/state/metadata", params=wanted)
            return dict(state.get("metadata", {}).get("indices", {}))
        except ClusterError as error:
            if error.status != 403 or cluster.engine.opensearch:
                raise
    if not _sees_every_index(cluster):
        raise ClusterError("this user may not see every index, or the cluster state", status=403)
    return dict(
        cluster.request("GET", "/_all/_settings/index.*_pipeline", params={"expand_wildcards": "all"})
    )


def _sees_every_index(cluster: Cluster) -> bool:
    body = {"index": [{"names": ["*"], "privileges": ["view_index_metadata"]}]}
    try:
        return bool(
            cluster.request("POST", "/_security/user/_has_privileges", body=body)["has_all_requested"]
        )
    except ClusterError as error:
        if error.status is None:
            raise
        return False
