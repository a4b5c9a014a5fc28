"""Removing the pipelines that nothing uses any more, without failing a write that is still on its way."""

import time
from collections.abc import Collection, Iterator
from typing import Any

from serendex_indexer.cluster.connection import Cluster, path
from serendex_indexer.install.change import Change
from serendex_indexer.pipeline.pipelines import is_ours
from serendex_models.errors import ClusterError

_WRITES = [f"indices:data/write/{action}" for action in ("bulk", "index", "update")]
PATIENCE = 120
BLIND_WAIT = 10


def list_pipelines(cluster: Cluster) -> dict[str, list[str]]:
    """Every pipeline, with those that it calls. The filter keeps megabytes of tables out of the answer."""
    params = {"filter_path": "*.description,**.pipeline.name"}
    reply = cluster.request("GET", "/_ingest/pipeline", params=params, missing_ok=True) or {}
    return {name: list(_values(body, "name")) for name, body in reply.items()}


def removals(
    cluster: Cluster, retired: Collection[str], *, needed: Collection[str], ignoring: Collection[str]
) -> list[Change]:
    """Deletions of the `retired` pipelines and their tables, but for the `needed` and those in use.

    `ignoring` names the indices and templates whose final pipeline a dry run would have changed.
    """
    calls = list_pipelines(cluster)
    candidates = [name for name in reached(calls, retired) if is_ours(name)]
    if not candidates:
        return []
    kept = set(reached(calls, [*(calls.keys() - candidates), *needed, *_attached(cluster, ignoring)]))
    # Tables go before the pipelines that name them, so that a run killed here leaves a trail for the next.
    doomed = sorted(
        (name for name in candidates if name not in kept), key=lambda name: len(reached(calls, [name]))
    )
    return [Change(f"remove pipeline {name}", "DELETE", path("_ingest", "pipeline", name)) for name in doomed]


def wait_for_writes(cluster: Cluster) -> bool:
    """Wait for the writes that have begun, which may have chosen the old pipeline. False if some go on."""
    running = _writes(cluster)
    if running is None:
        time.sleep(BLIND_WAIT)
    deadline = time.monotonic() + PATIENCE
    while running and time.monotonic() < deadline:
        time.sleep(0.1)
        running &= _writes(cluster) or set()
    return not running


def _writes(cluster: Cluster) -> set[str] | None:
    """None where this cluster or user may not list tasks."""
    if cluster.engine.serverless:
        return None
    try:
        reply = cluster.request("GET", "/_tasks", params={"actions": _WRITES})
    except ClusterError as error:
        if error.status != 403:
            raise
        return None
    return {task for node in reply.get("nodes", {}).values() for task in node["tasks"]}


def reached(calls: dict[str, list[str]], roots: Collection[str]) -> list[str]:
    """The pipelines among the roots that exist, and all that they call."""
    found = [name for name in dict.fromkeys(roots) if name in calls]
    for name in found:
        found.extend(
            [called for called in dict.fromkeys(calls[name]) if called in calls and called not in found]
        )
    return found


def _attached(cluster: Cluster, ignoring: Collection[str]) -> Iterator[str]:
    """The pipelines that an index or a template names, closed and hidden indices included."""
    settings = cluster.request("GET", "/_all/_settings/index.*_pipeline", params={"expand_wildcards": "all"})
    holders = {f"index {name}": about for name, about in settings.items()}
    for kind in ("index", "component"):
        reply = cluster.request("GET", f"/_{kind}_template", missing_ok=True) or {}
        label = "template" if kind == "index" else "component"
        for entry in reply.get(f"{kind}_templates", []):
            holders[f"{label} {entry['name']}"] = entry[f"{kind}_template"].get("template", {})
    if not cluster.engine.serverless:
        legacy = cluster.request("GET", "/_template")
        holders |= {f"legacy template {name}": body for name, body in legacy.items()}
    for holder, about in holders.items():
        yield from _values(about.get("settings"), "default_pipeline")
        if holder not in ignoring:
            yield from _values(about.get("settings"), "final_pipeline")


def _values(tree: Any, key: str) -> Iterator[str]:
    """Every string under this key, at any depth."""
    if isinstance(tree, dict) and isinstance(tree.get(key), str):
        yield tree[key]
    if isinstance(tree, dict | list):
        for branch in tree.values() if isinstance(tree, dict) else tree:
            yield from _values(branch, key)
