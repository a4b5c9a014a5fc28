"""The one index that a service may reach: whether it answers, and how its documents are laid out."""

import time
from collections.abc import Mapping, Set
from fnmatch import filter as pattern_matches
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from fastapi import HTTPException

from serendex.query.target import Target, field_names, resolve
from serendex.service.settings import Settings
from serendex_indexer.cluster import reading
from serendex_indexer.cluster.connection import connect, path
from serendex_indexer.cluster.retries import is_transient
from serendex_indexer.fields import installation, not_installed
from serendex_models.errors import ClusterError, InputError
from serendex_models.progress import log

_SEARCH_SECONDS = 5.0
_PROBE_SECONDS = 2.0
_MAPPING_SECONDS = 5.0
_AWAY = "the search cluster does not answer; try again shortly"


class Layout(NamedTuple):
    """What the words of the documents are read by. When it changes, all of them are read again."""

    fields: list[str]
    """The searched fields that are searched word by word."""
    facets: Mapping[str, str]
    """The keyword field of each facet."""
    numbered: bool
    """Whether the documents have sequence numbers."""
    identity: Any
    """The ids of the indices, and the alias's filters."""


class ServedIndex:
    """`check` runs in the background, so that a search need not wait to learn that the cluster is down.

    Attributes:
        problem: Why searches cannot be answered, in words that any caller may read; None if they can.
        filtered: Whether the name is an alias that hides documents. True until that is known.
    """

    def __init__(self, name: str, settings: Settings) -> None:
        self.name = name
        self.target: Target | None = None
        self.problem: str | None = _AWAY
        self.filtered = True
        self.layout: Layout | None = None
        cluster = connect(settings.cluster)
        self.cluster = cluster.with_timeout(_SEARCH_SECONDS)
        self._probing = cluster.with_timeout(_PROBE_SECONDS)
        self._settings = settings
        self._resolved_at = 0.0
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
    def away(self) -> bool:
        """Whether the cluster does not answer, as opposed to refusing."""
        return self.problem == _AWAY

    @property
    def facets(self) -> Mapping[str, str]:
        return self.layout.facets if self.layout else {}

    def filter(self, selection: Set[tuple[str, str]]) -> list[dict[str, Any]]:
        """The queries for the documents that have one of the given values in each facet."""
        return [
            {"terms": {field: values}}
            for facet, field in self.facets.items()
            if (values := sorted(value for name, value in selection if name == facet))
        ]

    def check(self) -> None:
        before = self.problem
        try:
            self._probe()
        except Exception as error:  # Such as a proxy's odd reply. The checks must go on.
            self.problem = self.describe(error)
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
        else:
            reading.count(self._probing, self.name, {"match_none": {}})
        self.problem = None

    def _resolve(self) -> None:
        # Asked for mappings, a starting node says that the index is missing. A search gets a 503.
        reading.count(self._probing, self.name, {"match_none": {}})
        fields = self._settings.fields
        if not fields and not installation(self._probing, self.name):
            raise _NoFieldsError(f"{self.name} has no surprise model to take the fields from; give `fields`")
        target = resolve(self.cluster, self.name, fields, self._settings.show)
        if not target.installed and target != self.target:
            log.warning("Searches will not be boosted: %s", not_installed(self.name))
        filters = self._filters()
        self.filtered = filters != []
        types = target.matcher.types
        by_word = [name for name, kind in types.items() if kind.endswith(("text", "search_as_you_type"))]
        self.target, self._resolved_at = target, time.monotonic()
        self.layout = Layout(
            [
                name
                for given in field_names(target.fields)
                for name in (pattern_matches(by_word, given) if types else [given])
            ],
            self._facet_fields(),
            reading.has_sequence_numbers(self._probing, self.name),
            (self._about("_settings", "index.uuid"), filters),
        )

    def _facet_fields(self) -> dict[str, str]:
        """A facet is a keyword field, or a text field with one inside it, as dynamic mapping makes."""
        if not (facets := self._settings.facets):
            return {}
        matcher = resolve(self.cluster, self.name, [f"{facet}*" for facet in facets], facets).matcher
        nested = {name for some in matcher.nested.values() for name in some}
        keywords = [name for name, kind in matcher.types.items() if "keyword" in kind and name not in nested]
        fields = {}
        for facet in facets:
            is_text = matcher.types.get(facet, "").endswith("text")
            found = pattern_matches(keywords, f"{facet}.*" if is_text else facet)
            if facet in matcher.types and not found:
                raise InputError(
                    f"{facet} cannot be one of `facets`; name a keyword field that is not nested"
                )
            fields[facet] = found[0] if found else facet
        return fields

    def _about(self, *parts: str) -> Any:
        """None where these credentials may not know."""
        try:
            return self._probing.request("GET", path(self.name, *parts))
        except ClusterError as error:
            if is_away(error):
                raise
            return None

    def _filters(self) -> list[Any] | None:
        """The served aliases that hide documents, or None if that cannot be known."""
        if (indices := self._about("_alias")) is None:
            return None
        return [
            alias
            for _, index in sorted(indices.items())
            for name, alias in index.get("aliases", {}).items()
            for served in self.name.split(",")
            if alias.keys() & {"filter", "search_routing"} and fnmatchcase(name, served)
        ]


class _NoFieldsError(InputError):
    """No field was named, and no installed model supplies one."""


def is_away(error: ClusterError) -> bool:
    """Whether the cluster is down, hanging or overloaded, and so may come back by itself."""
    return is_transient(error.status, error.kind)


def unavailable(problem: str | None = None) -> HTTPException:
    return HTTPException(503, problem or _AWAY, {"Retry-After": "1"})
