"""The one index that a service may reach, and whether it answers."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from fastapi import HTTPException

from serendex.query.results import ask
from serendex.query.search import match
from serendex.query.target import Target, resolve
from serendex.service.settings import Settings
from serendex_indexer.cluster.connection import Cluster, connect
from serendex_indexer.cluster.request import Request, Transport
from serendex_indexer.fields import not_installed
from serendex_models.errors import ClusterError
from serendex_models.progress import log

_SEARCH_SECONDS = 5.0
_PROBE_SECONDS = 2.0
_COUNT_SECONDS = 0.3  # Counts are a nicety, and must not hold up the suggestions.
_MAPPING_SECONDS = 10.0


class _Impatient:
    """A transport that waits briefly. The service only reads, so a lost connection is safe to try again."""

    def __init__(self, transport: Transport, seconds: float) -> None:
        self.name = transport.name
        self._transport = transport
        self._seconds = seconds

    def send(self, request: Request) -> tuple[int, Any]:
        request = replace(request, timeout=self._seconds)
        try:
            return self._transport.send(request)
        except ClusterError as error:
            if error.kind != "connection":
                raise
            return self._transport.send(request)


class ServedIndex:
    """`check` runs in the background, so that a search need not wait to learn that the cluster is down."""

    def __init__(self, name: str, settings: Settings) -> None:
        self.name = name
        self.target: Target | None = None
        self.up = False
        self._settings = settings
        self._resolved_at = 0.0
        transport = connect(settings.cluster).transport
        self.cluster, self._probing, self._counting = (
            Cluster(_Impatient(transport, seconds))
            for seconds in (_SEARCH_SECONDS, _PROBE_SECONDS, _COUNT_SECONDS)
        )
        try:
            self._probe()
        except ClusterError as error:
            # An absent cluster may come back, and the models are of use meanwhile. A refusal is a mistake.
            away = error.kind in ("connection", "timeout") or (error.status or 0) >= 500
            if not (away and (settings.terms or settings.surprise)):
                raise
            log.warning("Searches will answer 503 for now: %s", error)

    def check(self) -> None:
        was_up = self.up
        try:
            self._probe()
        except Exception as error:  # Such as a proxy's odd reply. The checks must go on.
            self.up = False
            if was_up:
                log.warning("Searches will answer 503 for now: %s", error)
        if self.up and not was_up:
            log.info("%s answers again", self.name)

    def available(self, *, needs_model: bool = False) -> Target:
        if not (self.up and self.target):
            raise unavailable()
        if needs_model and not self.target.installed:
            raise HTTPException(409, str(not_installed(self.name)))
        return self.target

    def count(self, terms: Sequence[str]) -> list[int]:
        """For each term, how many documents hold all its words."""
        each = [match(term, self.available().fields, every_word=True) for term in terms]
        body = {
            "size": 0,
            "query": {"bool": {"should": each}},
            "aggs": {"terms": {"filters": {"filters": each}}},
        }
        return [
            bucket["doc_count"]
            for bucket in ask(self._counting, self.name, body)["aggregations"]["terms"]["buckets"]
        ]

    def _probe(self) -> None:
        if not self.up or time.monotonic() - self._resolved_at > _MAPPING_SECONDS:
            target = resolve(self.cluster, self.name, self._settings.fields, self._settings.show)
            if not target.installed and target != self.target:
                log.warning("Searches will not be boosted: %s", not_installed(self.name))
            self.target, self._resolved_at = target, time.monotonic()
        ask(self._probing, self.name, {"size": 0, "query": {"match_none": {}}})
        self.up = True


def unavailable() -> HTTPException:
    return HTTPException(503, "the search cluster does not answer; try again shortly", {"Retry-After": "1"})
