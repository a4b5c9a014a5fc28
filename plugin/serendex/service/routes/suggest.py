"""/suggest, which runs at every keystroke."""

from typing import TYPE_CHECKING, Annotated
from urllib.parse import parse_qsl

import orjson
from fastapi import APIRouter, Query, Response
from pydantic import ValidationError
from starlette.types import ASGIApp, Receive, Scope, Send

from serendex.service.backend import Backend
from serendex.service.keystrokes import Keystrokes
from serendex.service.schemas import Suggestions, SuggestQuery
from serendex.service.visibility import Visibility
from serendex.service.watched import Watched

if TYPE_CHECKING:
    from serendex_models.terms.suggestion import Suggestion

_PATH = "/suggest"
_SPARE = 3  # Where some terms find no document, this many times as many are tried.


class SuggestRoute:
    def __init__(self, backend: Backend, terms: Watched[Keystrokes]) -> None:
        self._backend = backend
        self._terms = terms
        self.router = APIRouter()
        self.router.add_api_route(_PATH, self.suggest, response_model=Suggestions)

    def ahead_of(self, app: ASGIApp) -> ASGIApp:
        """`app`, but a valid request for this route skips FastAPI, which costs more than a completion."""

        async def dispatch(scope: Scope, receive: Receive, send: Send) -> None:
            if scope.get("path") != _PATH or scope["method"] != "GET":
                return await app(scope, receive, send)
            try:
                given = parse_qsl(scope["query_string"].decode("latin-1"), keep_blank_values=True)
                query = SuggestQuery.model_validate(dict(given))
            except ValidationError:
                return await app(scope, receive, send)
            scope["route"] = self.router.routes[0]
            await (await self.suggest(query))(scope, receive, send)

        return dispatch

    async def suggest(self, query: Annotated[SuggestQuery, Query()]) -> Response:
        """Terms for what has been typed so far. With an index, only those that find documents in it."""
        index, visibility = self._backend.index, self._backend.visibility
        found = await self._candidates(query, query.top)
        if visibility and not all(visibility.finds(each.term) for each in found):
            found = await self._visible(found, query, visibility)
        replies = [{"term": each.term, "confidence": each.confidence} for each in found]
        if self._backend.settings.descriptions:
            for reply, text in zip(replies, await self._descriptions(found), strict=True):
                reply |= {"description": text} if text else {}
        if query.counts and index and visibility and not index.by_meaning:
            await visibility.ask([each.term for each in found if visibility.hits(each.term) is None])
            counts = (visibility.hits(each.term) for each in found)
            replies = [
                reply | {"hits": hits} if hits else reply
                for reply, hits in zip(replies, counts, strict=True)
                if hits != 0
            ]
        if not replies and query.q.strip():
            self._backend.metrics.empty_suggestions.inc()
        return Response(orjson.dumps({"suggestions": replies}), media_type="application/json")

    async def _candidates(self, query: SuggestQuery, top: int) -> list["Suggestion"]:
        return await self._terms.current.suggest(query.q, top, query.min_confidence)

    async def _visible(
        self, found: list["Suggestion"], query: SuggestQuery, visibility: Visibility
    ) -> list["Suggestion"]:
        finds = await visibility.among(each.term for each in found)
        if len(found) == query.top and False in finds.values():
            found = await self._candidates(query, _SPARE * query.top)
            finds = await visibility.among(each.term for each in found)
        return [each for each in found if finds[each.term]][: query.top]

    async def _descriptions(self, found: list["Suggestion"]) -> list[str]:
        """A mined term's description is a document's text, which an alias may hide."""
        texts = [each.description for each in found]
        index, visibility = self._backend.index, self._backend.visibility
        if not (index and visibility and index.filtered):
            return texts
        finds = await visibility.among(filter(None, texts))
        return [text if finds.get(text) else "" for text in texts]
