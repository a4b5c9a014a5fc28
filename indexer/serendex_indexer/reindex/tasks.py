"""The engine's background tasks: starting them, following them, and stopping those left behind."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from serendex_indexer.cluster.connection import Cluster, path, reason
from serendex_indexer.cluster.reading import may_clear_scroll, require_spare_scrolls
from serendex_indexer.cluster.retries import interruption, is_transient, with_retries
from serendex_models.errors import ClusterError

_JOBS = "*reindex,*byquery"
_HANDLED = ("created", "updated", "version_conflicts")
_BULK = "indices:data/write/bulk"
# Seconds between polls grow with the time waited, so that polling adds at most 2% to a task.
_FIRST_POLL = 0.01
_POLL_SHARE = 0.02
_SLOWEST_POLL = 0.5
_REPORT_SECONDS = 0.5  # Progress needs a list of the slices, which costs more than a poll.
_STOP_POLL = 0.05
_STOP_SECONDS = 20.0  # A cancelled task ends with its batch, which takes seconds at most.
_UNCLEARED_KEEP_ALIVE = "30s"  # Long enough to write one batch.
# A task's own error comes without a status, so these words mark it as transient.
_TRANSIENT_CAUSES = (
    "rejected_execution",
    "circuit_breaking",
    "search_phase_execution",
    "SERVICE_UNAVAILABLE",
)
_INDEX_WIDE_CAUSES = ("cluster_block_exception", "security_exception")


@dataclass
class TaskResult:
    """A finished task. It stops at the first batch with a document that is refused."""

    written: int
    conflicts: int
    refused: dict[str, str]
    """Why the index refuses these ids."""
    error: ClusterError | None
    """What else cut the task short."""


@dataclass(frozen=True)
class Tasks:
    """The tasks that write to one index. They carry its `uuid`, by which a later job finds them."""

    cluster: Cluster
    uuid: str

    @property
    def _tag(self) -> str:
        return f"serendex-{self.uuid}"

    def start(self, target: str, body: dict[str, Any], **params: Any) -> str:
        params |= {"wait_for_completion": False, "scroll": self._keep_alive()}
        answer = self.cluster.request(
            "POST", target, params=params, body=body, headers={"x-opaque-id": self._tag}
        )
        return str(answer["task"])

    def run_batch(self, target: str, body: dict[str, Any], **params: Any) -> TaskResult:
        """Run one batch in the foreground, since the engine keeps a background task's result for ever."""
        params["scroll"] = self._keep_alive()
        answer = self.cluster.request("POST", target, params=params, body=body, failures_ok=True)
        return _result({"response": answer, "task": {}})

    def wait(self, started: Sequence[str], report: Callable[[int, int], None]) -> list[TaskResult]:
        """Follow tasks to their end. `report` is told the documents handled so far, and their total."""
        ended: dict[str, Any] = {}
        start, reported = time.monotonic(), 0.0
        while True:
            waited = time.monotonic() - start
            time.sleep(min(_FIRST_POLL + waited * _POLL_SHARE, _SLOWEST_POLL))
            answers = {task: ended.get(task) or self._poll(task) for task in started}
            ended = {task: answer for task, answer in answers.items() if _has_ended(answer)}
            if len(ended) == len(started) or waited - reported >= _REPORT_SECONDS:
                reported = waited
                statuses = [status for each in answers.items() for status in self._statuses(*each)]
                handled = sum(status[count] for status in statuses for count in _HANDLED)
                report(handled, sum(status["total"] for status in statuses))
            if len(ended) == len(started):
                return [_result(ended[task]) for task in started]

    def stop(self) -> None:
        """Cancel those that are running, and return once none of them can write any more.

        They need not have ended: one that is cancelled while it waits out a 429 stays listed for ever.
        """
        if self.cluster.engine.serverless:  # It can neither list nor cancel tasks.
            return
        deadline = time.monotonic() + _STOP_SECONDS
        while True:
            listed = self._list(actions=f"{_JOBS},{_BULK}")
            ours = {f"{task['node']}:{task['id']}": task for task in listed if self._is_ours(task)}
            running = [name for name, task in ours.items() if not task.get("cancelled")]
            if not running and not any(
                task["action"] == _BULK and task.get("parent_task_id") in ours for task in listed
            ):
                return
            if time.monotonic() > deadline:
                raise interruption("an earlier task of this job has not stopped yet; try again in a minute")
            for name in running:
                with suppress(ClusterError):  # It may have ended meanwhile; the next list tells.
                    self.cluster.request("POST", path("_tasks", name, "_cancel"))
            time.sleep(_STOP_POLL)

    @contextmanager
    def stopped_on_failure(self) -> Iterator[None]:
        """Ctrl-C ends the work in the cluster too."""
        try:
            yield
        except BaseException:
            with suppress(ClusterError):
                self.stop()
            raise

    def _keep_alive(self) -> str | None:
        """A task scrolls with its user's privileges, so it cannot clear its scroll if the user cannot."""
        if self._clears_scrolls:
            return None
        require_spare_scrolls(self.cluster)
        return _UNCLEARED_KEEP_ALIVE

    @cached_property
    def _clears_scrolls(self) -> bool:
        return not self.cluster.engine.opensearch or may_clear_scroll(self.cluster)

    def _is_ours(self, task: dict[str, Any]) -> bool:
        return task["action"] != _BULK and bool(task.get("headers", {}).get("X-Opaque-Id") == self._tag)

    def _poll(self, task: str) -> Any:
        answer = with_retries(lambda: self.cluster.request("GET", path("_tasks", task), missing_ok=True))
        if answer is None:
            raise interruption("the cluster lost the job's task, as when a node restarts; run the job again")
        return answer

    def _statuses(self, task: str, answer: Any) -> list[dict[str, Any]]:
        """A sliced task counts a slice only when that has ended."""
        own = answer["task"].get("status")
        statuses = [own] if own else []
        if own and None in own.get("slices", ()) and not self.cluster.engine.serverless:
            with suppress(ClusterError):  # It only feeds the progress bar.
                statuses += [
                    each["status"]
                    for each in self._list(actions=_JOBS, parent_task_id=task, detailed=True)
                    if "status" in each
                ]
        return statuses

    def _list(self, **params: Any) -> list[dict[str, Any]]:
        answer = self.cluster.request("GET", "/_tasks", params={"group_by": "none", **params})
        if answer.get("node_failures"):
            raise interruption("a node did not list its tasks; check the cluster's health and try again")
        return list(answer.get("tasks", []))


def _has_ended(answer: Any) -> bool:
    return bool(answer["completed"] or answer["task"].get("cancelled"))


def _result(answer: Any) -> TaskResult:
    response = answer.get("response") or answer["task"].get("status") or {}
    written = response.get("created", 0) + response.get("updated", 0)
    result = TaskResult(written, response.get("version_conflicts", 0), {}, None)
    for failure in response.get("failures", []):
        cause = failure.get("cause") or failure.get("reason") or {}
        if "id" not in failure and "script_exception" in str(cause):
            result.error = _error(cause)
        elif "id" not in failure or is_transient(failure.get("status"), cause.get("type")):
            result.error = interruption(f"the job's task was cut short: {reason(cause)}")
        elif cause.get("type") in _INDEX_WIDE_CAUSES or "pipeline with id" in reason(cause):
            result.error = _error(cause)
        else:
            result.refused[failure["id"]] = reason(cause)
    if "error" in answer:
        result.error = _error(answer["error"])
    elif response.get("canceled") or answer["task"].get("cancelled"):
        result.error = ClusterError("the job's task was cancelled; run the job again to carry on")
    elif response.get("timed_out"):
        result.error = interruption("a search of the job's task timed out; run the job again")
    return result


def _error(cause: dict[str, Any]) -> ClusterError:
    message = f"the job's task failed: {reason(cause)}; fix that and run the job again"
    said = str(cause)
    if "script_exception" not in said and (
        is_transient(None, cause.get("type")) or any(words in said for words in _TRANSIENT_CAUSES)
    ):
        return interruption(message)
    return ClusterError(message, kind=cause.get("type"))
