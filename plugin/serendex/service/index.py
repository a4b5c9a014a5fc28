"""The one index that a service may reach: whether it answers, and when its documents last changed."""

import time
from fnmatch import fnmatchcase
from typing import Any

from fastapi import HTTPException

from serendex.query.target import Target, resolve
from serendex.service.settings import Settings
from serendex_indexer.cluster import reading
from serendex_indexer.cluster.connection import connect, path
from serendex_indexer.cluster.retries import is_transient
from serendex_indexer.fields import installation, not_installed
from serendex_models.errors import ClusterError, InputError
from serendex_models.progress import log

MAX_TRACKED = 500_000
"""The most documents whose changes are tracked. That visits each of them, at most once a second."""

_SEARCH_SECONDS = 5.0
_PROBE_SECONDS = 2.0
_MAPPING_SECONDS = 10.0
_AWAY = "the search cluster does not answer; try again shortly"


class ServedIndex:
    """`check` runs in the background, so that a search need not wait to learn that the cluster is down.

    Attributes:
        problem: Why searches cannot be answered, in words that any caller may read; None if they can.
        filtered: Whether the name is an alias that hides documents. True until that is known.
        changed_at: When a change in the documents was last seen, or could not be ruled out.
    """

    def __init__(self, name: str, settings: Settings) -> None:
        self.name = name
        self.target: Target | None = None
        self.problem: str | None = _AWAY
        self.filtered = True
        self.changed_at = time.monotonic()
        cluster = connect(settings.cluster)
        self.cluster = cluster.with_timeout(_SEARCH_SECONDS)
        self._probing = cluster.with_timeout(_PROBE_SECONDS)
        self._settings = settings
        self._resolved_at = 0.0
        self._version: Any = None
        self._has_sequence_numbers = False
        try:
            self._probe()
        except ClusterError as error:
            if not is_away(error):  # A refusal is a mistake in the settings.
                raise
            log.warning("Searches will answer 503 for now: %s", error)

    @property
    def up(self) -> bool:
        return self.problem is None

    @property
    def by_meaning(self) -> bool:
        """Whether a searched field is semantic, so that any text finds documents and no count applies."""
        return bool(self.target and self.target.matcher.semantic)

    @property
    def tracked(self) -> bool:
        """Whether `changed_at` stands still for as long as the documents do."""
        return self._version is not None

    def check(self) -> None:
        before = self.problem
        try:
            self._probe()
        except Exception as error:  # Such as a proxy's odd reply. The checks must go on.
            self.problem = self.describe(error)
            if self.problem != _AWAY:
                self.changed_at = time.monotonic()
            if self.problem != before:
                log.warning("Searches will answer 503 for now: %s", error)
        if self.up and before:
            log.info("%s answers again", self.name)

    def available(self, *, needs_model: bool = False) -> Target:
        if self.problem or not self.target:
            raise unavailable(self.problem)
        if needs_model and not self.target.installed:
            raise HTTPException(409, str(not_installed(self.name)))
        return self.target

    def describe(self, error: Exception) -> str:
        """The engine's own words can hold its address and a query, so callers get these."""
        if isinstance(error, _NoFieldsError):
            return f"no surprise model is installed on {self.name}; install one, or serve it with --field"
        if isinstance(error, InputError):
            return f"the index {self.name} lacks a field that the service names; see the service's log"
        if not isinstance(error, ClusterError) or is_away(error):
            return _AWAY
        if error.kind == "index_not_found_exception":
            return f"the index {self.name} does not exist"
        return f"the search cluster refuses to search {self.name}; see the service's log"

    def _probe(self) -> None:
        if not self.up or time.monotonic() - self._resolved_at > _MAPPING_SECONDS:
            self._resolve()
        version = self._read_version()
        if version is None or version != self._version or not self.up:
            self.changed_at = time.monotonic()
        self._version, self.problem = version, None

    def _resolve(self) -> None:
        # Asked for mappings, a starting node says that the index is missing. A search gets a 503.
        reading.count(self._probing, self.name, {"match_none": {}})
        fields = self._settings.fields
        if not fields and not installation(self._probing, self.name):
            raise _NoFieldsError(f"{self.name} has no surprise model to take the fields from; give `fields`")
        target = resolve(self.cluster, self.name, fields, self._settings.show)
        if not target.installed and target != self.target:
            log.warning("Searches will not be boosted: %s", not_installed(self.name))
        self.filtered = self._is_filtered()
        self._has_sequence_numbers = reading.has_sequence_numbers(self._probing, self.name)
        if target != self.target:
            self._version = None
        self.target, self._resolved_at = target, time.monotonic()

    def _is_filtered(self) -> bool:
        try:
            indices = self._probing.request("GET", path(self.name, "_alias"))
        except ClusterError as error:
            if is_away(error):
                raise
            return True
        return any(
            alias.keys() & {"filter", "search_routing"} and fnmatchcase(name, served)
            for index in indices.values()
            for name, alias in index.get("aliases", {}).items()
            for served in self.name.split(",")
        )

    def _read_version(self) -> Any:
        """A value that changes with any write to a visible document, or None if that is too costly to know.

        The engine answers both requests from its cache until the index changes.
        """
        counted = reading.search(self._probing, self.name, {"size": 0, "track_total_hits": MAX_TRACKED})
        if counted["hits"]["total"]["relation"] != "eq" or not self._has_sequence_numbers:
            return None
        writes = {"writes": {"sum": {"field": "_seq_no"}}}
        body = {"size": 0, "aggs": {"indices": {"terms": {"field": "_index", "size": 1000}, "aggs": writes}}}
        try:
            return reading.search(self._probing, self.name, body).get("aggregations", {})
        except ClusterError:  # Searches work without it.
            return None


class _NoFieldsError(InputError):
    """No field was named, and no installed model supplies one."""


def is_away(error: ClusterError) -> bool:
    """Whether the cluster is down, hanging or overloaded, and so may come back by itself."""
    return is_transient(error.status, error.kind)


def unavailable(problem: str | None = None) -> HTTPException:
    return HTTPException(503, problem or _AWAY, {"Retry-After": "1"})
