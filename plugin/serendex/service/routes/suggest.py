"""/suggest, which runs at every keystroke."""

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import parse_qsl

import orjson
from fastapi import APIRouter, HTTPException, Query, Response
from pydantic import ValidationError
from starlette.types import ASGIApp, Receive, Scope, Send

from serendex.query.results import (
    Hit,
    filtered,
    read_hit,
    read_total,
    search_all,
    with_hit_fields,
    with_source,
)
from serendex.query.target import Target
from serendex.service.backend import Backend
from serendex.service.index import ServedIndex
from serendex.service.live import View
from serendex.service.routes.search import hit_reply
from serendex.service.schemas import Suggestions, SuggestQuery
from serendex_models.errors import ClusterError

if TYPE_CHECKING:
    from serendex_models.terms.reading.store import Selection

_PATH = "/suggest"
_WAIT_SECONDS = 0.5  # For the cluster. A later count is kept for the next caller.
_KEPT_COUNTS = 50_000

Reply = dict[str, Any]


class SuggestRoute:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._asking: set[asyncio.Task[Reply]] = set()  # The event loop holds its tasks only weakly.
        self.router = APIRouter()
        self.router.add_api_route(_PATH, self.suggest, response_model=Suggestions)

    def ahead_of(self, app: ASGIApp) -> ASGIApp:
        """`app`, but a valid request for this route skips FastAPI, which costs more than a completion."""

        async def dispatch(scope: Scope, receive: Receive, send: Send) -> None:
            if scope.get("path") != _PATH or scope["method"] != "GET":
                return await app(scope, receive, send)
            try:
                given = parse_qsl(scope["query_string"].decode("latin-1"), keep_blank_values=True)
                facets = [value for name, value in given if name == "facet"]
                query = SuggestQuery.model_validate(dict(given) | {"facet": facets})
                self._backend.selection(query.facet)
            except (ValidationError, HTTPException):
                return await app(scope, receive, send)
            scope["route"] = self.router.routes[0]
            await (await self.suggest(query))(scope, receive, send)

        return dispatch

    async def suggest(self, query: Annotated[SuggestQuery, Query()]) -> Response:
        """Terms for what has been typed so far. With an index, only those that its documents hold."""
        backend, index, view = self._backend, self._backend.index, self._backend.view
        selection = backend.selection(query.facet)
        terms = await backend.keystrokes(selection)
        found = await terms.suggest(query.q, query.top, query.min_confidence) if terms else []
        replies: list[Reply] = [
            {"term": each.term, "confidence": each.confidence, "kind": each.kind} for each in found
        ]
        for reply, each in zip(replies, found, strict=True) if backend.settings.descriptions else ():
            # A mined term's description is a document's text, which an alias may hide.
            if each.description and (
                not (index and index.filtered) or (view and view.finds(each.description))
            ):
                reply["description"] = each.description
        extras: Reply = {}
        if replies and index and view:
            extras = await self._from_cluster([each.term for each in found], query, selection, index, view)
            if query.counts:
                counts = (view.hits.get((each.term, selection)) for each in found)
                replies = [
                    reply | {"hits": hits} if hits else reply
                    for reply, hits in zip(replies, counts, strict=True)
                ]
        if not replies and query.q.strip():
            backend.metrics.empty_suggestions.inc()
        return Response(orjson.dumps({"suggestions": replies, **extras}), media_type="application/json")

    async def _from_cluster(
        self, terms: list[str], query: SuggestQuery, selection: "Selection", index: ServedIndex, view: View
    ) -> Reply:
        """The first term's documents and scopes, or none if the cluster is slow. The view gets the counts."""
        counted = query.counts and not index.by_meaning
        unknown = [term for term in terms if counted and (term, selection) not in view.hits]
        if not (index.up and (unknown or query.documents or query.scopes)):
            return {}

        def work() -> Reply:
            target, within = index.available(), index.filter(selection)
            counts = [
                {
                    "query": filtered(target.matcher.all_words(term), within),
                    "size": 0,
                    "track_total_hits": True,
                }
                for term in unknown
            ]
            first = (
                [self._about(terms[0], query, selection, index)] if query.documents or query.scopes else []
            )
            answers = search_all(index.cluster, index.name, [*counts, *first])
            if len(view.hits) > _KEPT_COUNTS:
                view.hits.clear()
            for term, answer in zip(unknown, answers, strict=False):
                view.hits[term, selection] = read_total(answer)[0]
            extras: Reply = {}
            if query.documents:
                hits = (read_hit(hit, target) for hit in answers[-1]["hits"]["hits"])
                extras["documents"] = [_document(hit, target) for hit in hits]
            if query.scopes:
                extras["scopes"] = _scopes(terms[0], answers[-1])[: query.scopes]
            return extras

        async def ask() -> Reply:
            with suppress(ClusterError, HTTPException):
                return await self._backend.counting.run(work)
            return {}

        self._asking.add(task := asyncio.create_task(ask()))
        task.add_done_callback(self._asking.discard)
        await asyncio.wait([task], timeout=_WAIT_SECONDS)
        return task.result() if task.done() else {}

    def _about(self, term: str, query: SuggestQuery, selection: "Selection", index: ServedIndex) -> Reply:
        """The search for a term's best documents, and its commonest values in the facets not yet chosen."""
        target, chosen = index.available(), {facet for facet, _ in selection}
        match = target.matcher.all_words_first if index.by_meaning else target.matcher.all_words
        body = {
            "query": filtered(match(term), index.filter(selection)),
            "size": query.documents,
            "aggs": {
                facet: {"terms": {"field": field, "size": query.scopes}}
                for facet, field in index.facets.items()
                if query.scopes and facet not in chosen
            },
        }
        return with_hit_fields(target, with_source(body, self._backend.settings.show))


def _document(hit: Hit, target: Target) -> Reply:
    reply = hit_reply(hit, target, None)
    return reply.model_dump() | {"title": next((reply.fields[name] for name in hit.texts), hit.id)}


def _scopes(term: str, answer: Reply) -> list[Reply]:
    scopes = [
        {"term": term, "facet": facet, "value": bucket["key"], "hits": bucket["doc_count"]}
        for facet, found in answer.get("aggregations", {}).items()
        for bucket in found["buckets"]
    ]
    return sorted(scopes, key=lambda scope: -scope["hits"])
