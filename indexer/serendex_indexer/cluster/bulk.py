"""Bulk requests that retry temporary refusals, and end with a verdict on every action."""

from collections.abc import Sequence
from threading import Event
from typing import Any, NamedTuple

from serendex_indexer.cluster.connection import Cluster, path, reason
from serendex_indexer.cluster.retries import RETRY_SECONDS, Backoff, is_transient
from serendex_indexer.rows import json_line
from serendex_models.errors import ClusterError

_BLOCKED = 403
_BLOCK_RETRY_SECONDS = 30.0  # Longer than the write block of `reindex --to`.
_TOO_LARGE = 413
_VERDICTS = "items.*.status,items.*.error,items.*.failure_store"
# Elasticsearch answers such a document with success, and keeps its reason for refusing it in that store.
_IN_FAILURE_STORE = (
    "the data stream refused it and put it in its failure store; search {}::failures for the cause"
)


class Action(NamedTuple):
    """The lines of one action. It always has a document id, which makes it safe to send twice."""

    document: str
    lines: bytes


class Verdict(NamedTuple):
    """How an action ended. `error` is set unless it was applied."""

    status: int
    error: str | None = None
    repeated: bool = False
    """An earlier try got no clear answer, and may have been applied."""


def action(verb: str, identifier: str, source: Any = None, **metadata: Any) -> Action:
    """`source` is a document, or the JSON line of one."""
    header = json_line({verb: {"_id": identifier, **metadata}})
    if source is None:
        return Action(identifier, header)
    return Action(identifier, header + (source if isinstance(source, bytes) else json_line(source)))


def send(
    cluster: Cluster, index: str, actions: Sequence[Action], *, stop: Event | None = None, **params: Any
) -> list[Verdict]:
    """A verdict for each action. Raises ClusterError if a temporary refusal persists."""
    verdicts: dict[int, Verdict] = {}
    waiting = list(range(len(actions)))
    backoff, repeated = Backoff(stop), False
    while waiting:
        try:
            items = _post(cluster, index, [actions[place] for place in waiting], params)
        except ClusterError as error:
            if not is_transient(error.status, error.kind):
                raise
            repeated |= error.status != 429
            backoff.wait(error)
            continue
        if not verdicts and all(len(item) == 1 for item in items):  # Only statuses: nothing was refused.
            shared = {
                status: Verdict(status, None, repeated) for status in {item["status"] for item in items}
            }
            return [shared[item["status"]] for item in items]
        again: dict[str, list[int]] = {}
        for place, item in zip(waiting, items, strict=True):
            status, failure = item["status"], item.get("error")
            if item.get("failure_store") == "used":
                failure = {"reason": _IN_FAILURE_STORE.format(index)}
            if failure and failure.get("type") == "security_exception":  # It is no fault of the document.
                raise ClusterError(
                    f"a privilege is missing to write to {index} (403): {reason(failure)}", status=status
                )
            verdicts[place] = Verdict(status, failure and reason(failure), repeated)
            # Later actions on the same document are sent again too, so that the last one still wins.
            if (failure and _is_temporary(status, failure)) or actions[place].document in again:
                again.setdefault(actions[place].document, []).append(place)
        unsettled = sorted(place for places in again.values() for place in places)
        if len(unsettled) < len(waiting):
            backoff = Backoff(stop)
        if waiting := unsettled:
            repeated |= any(verdicts[place].status >= 500 for place in waiting)
            first = verdicts[waiting[0]]
            refusal = ClusterError(f"{index} takes no writes ({first.status}): {first.error}")
            backoff.wait(
                refusal, give_up_after=_BLOCK_RETRY_SECONDS if first.status == _BLOCKED else RETRY_SECONDS
            )
    return [verdicts[place] for place in range(len(actions))]


def _is_temporary(status: int, error: dict[str, Any]) -> bool:
    if "already exists as alias" in reason(error):  # A node that has just started takes an alias for missing.
        return True
    # `reindex --to` blocks writes for a moment, and may then swap the index away under a request.
    kind = error.get("type")
    return is_transient(status, kind) or kind in ("cluster_block_exception", "index_not_found_exception")


def _post(cluster: Cluster, index: str, actions: Sequence[Action], params: dict[str, Any]) -> list[Any]:
    body = b"".join([each.lines for each in actions])
    try:
        answer = cluster.request(
            "POST", path(index, "_bulk"), params={**params, "filter_path": _VERDICTS}, body=body
        )
    except ClusterError as error:
        if error.status != _TOO_LARGE:
            raise
        if len(actions) == 1:
            words = f"at {len(body):,} bytes it is larger than the cluster takes in one request"
            return [{"status": _TOO_LARGE, "error": {"reason": words}}]
        half = len(actions) // 2
        return _post(cluster, index, actions[:half], params) + _post(cluster, index, actions[half:], params)
    return [result for item in answer["items"] for result in item.values()]
