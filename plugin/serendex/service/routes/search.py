"""/search, /discover and /similar. Callers give words, numbers and facet values, never a query."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from fastapi import APIRouter, HTTPException, Query

from serendex.query import results
from serendex.query.discover import discover as run_discover
from serendex.query.search import search as run_search
from serendex.query.similar import similar as run_similar
from serendex.query.target import Target
from serendex.service import schemas
from serendex.service.backend import Backend
from serendex.service.index import ServedIndex, is_away, unavailable
from serendex.service.schemas import Clash, Mark, Problem
from serendex_models.errors import ClusterError
from serendex_models.progress import log

if TYPE_CHECKING:
    from serendex_models.surprise.model import SurpriseModel

Reply = TypeVar("Reply", bound=schemas.HitsReply)

_TOPIC_WORDS = 3


def search_routes(backend: Backend, index: ServedIndex) -> APIRouter:
    router = APIRouter(responses={502: {"model": Problem, "description": "The cluster refused the search."}})
    cluster, source = index.cluster, backend.settings.show

    def listed(found: results.Results, target: Target, explain: bool) -> dict[str, Any]:
        model = backend.surprise.current if explain and backend.surprise else None
        hits = [hit_reply(hit, target, model) for hit in found.hits]
        return {"total": found.total, "exact": found.exact, "hits": hits}

    async def understanding(query: schemas.SearchQuery | schemas.DiscoverQuery) -> dict[str, Any]:
        """The `terms` and `filter` of a search."""
        selection = backend.selection(query.facet)
        terms = await backend.keystrokes(selection) if query.rescue and query.q else None
        return {"terms": terms and terms.model, "filter": index.filter(selection)}

    async def answer(work: Callable[[], Reply]) -> Reply:
        try:
            reply = await backend.searching.run(work)
        except ClusterError as error:
            raise _refusal(error, index) from None
        view = backend.view
        for clash in (hit.clash for hit in reply.hits if hit.clash):
            clash.sides = [[word for word in side if view and view.finds(word)] for side in clash.sides]
        return reply

    @router.get("/search")
    async def search(query: Annotated[schemas.SearchQuery, Query()]) -> schemas.SearchReply:
        """Matches for `q`, with a few surprises placed among the first ten."""
        target = index.available()
        options = query.model_dump(include={"strength", "size", "offset"}) | await understanding(query)

        def work() -> schemas.SearchReply:
            found = run_search(cluster, query.q, index=target, source=source, **options)
            if found.rescue:
                backend.metrics.rescued_searches.labels(found.rescue.kind).inc()
            hits = listed(found, target, query.explain)
            return schemas.SearchReply(
                **hits,
                all_words=None if index.by_meaning else found.all_words,
                rescue=found.rescue,
                with_all_words=found.with_all_words,
                missing=list(found.missing),
                did_you_mean=found.did_you_mean,
            )

        return await answer(work)

    @router.get("/discover", responses={409: {"model": Problem, "description": "No model is installed."}})
    async def discover(query: Annotated[schemas.DiscoverQuery, Query()]) -> schemas.DiscoverReply:
        """Surprising documents, spread across topics; with `q`, among those that hold all its words."""
        target = index.available(needs_model=True)
        options = query.model_dump(include={"seed", "size", "offset"}) | await understanding(query)

        def work() -> schemas.DiscoverReply:
            found = run_discover(cluster, index=target, text=query.q, source=source, **options)
            return schemas.DiscoverReply(**listed(found, target, query.explain), more=found.more)

        return await answer(work)

    @router.get("/similar", responses={404: {"model": Problem, "description": "No such id."}})
    async def similar(query: Annotated[schemas.SimilarQuery, Query()]) -> schemas.SimilarReply:
        """The documents most like one; a strength above 0 favours the surprising ones."""
        target = index.available()
        options = query.model_dump(include={"strength", "size", "offset", "within"})

        def work() -> schemas.SimilarReply:
            found = run_similar(cluster, query.id, index=target, source=source, **options)
            origin = hit_reply(found.origin, target, None)
            return schemas.SimilarReply(**listed(found, target, query.explain), origin=origin)

        return await answer(work)

    return router


def hit_reply(hit: results.Hit, target: Target, model: "SurpriseModel | None") -> schemas.HitReply:
    # An engine stores lone surrogates, which UTF-8 cannot carry.
    fields = json.loads(json.dumps(hit.source | hit.texts, ensure_ascii=False).encode(errors="replace"))
    clash = _clash(hit.texts, model, target.scored) if model and hit.surprise else None
    return schemas.HitReply(
        id=hit.id,
        index=hit.index,
        score=hit.score,
        surprise=hit.surprise,
        lifted=hit.lifted,
        near=hit.near,
        fields=fields,
        clash=clash,
    )


def _clash(texts: Mapping[str, str], model: "SurpriseModel", scored: Sequence[str]) -> Clash | None:
    """Explains the `scored` fields among `texts`, or all of them where none of those is returned."""
    read = {field: texts[field] for field in scored if field in texts} or texts
    explanation = model.explain("\n".join(read.values()))
    if not explanation.sides:
        return None
    marks, start = [], 0
    for field, text in read.items():
        marks += [
            Mark(field=field, start=word.start - start, end=word.end - start, side=word.side)
            for word in explanation.words
            if word.side is not None and start <= word.start < start + len(text)
        ]
        start += len(text) + 1
    sides = [side.topics[0].words[:_TOPIC_WORDS] if side.topics else side.words for side in explanation.sides]
    return Clash(marks=marks, names=[side.name for side in explanation.sides], sides=sides)


def _refusal(error: ClusterError, index: ServedIndex) -> HTTPException:
    """The engine's words can hold its address and the query, so neither caller nor log gets them."""
    if "maxClauseCount" in str(error):
        return HTTPException(422, "q has more words than the cluster allows; send fewer")
    if is_away(error) or error.kind == "index_not_found_exception":
        return unavailable(index.describe(error))
    log.warning("The cluster refused a search (%s %s)", error.status, error.kind)
    return HTTPException(502, "the search cluster refused the search; see the service's log")
