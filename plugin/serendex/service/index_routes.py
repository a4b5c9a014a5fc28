"""/search, /discover and /similar. Callers give words and numbers, never an index, a field or a query."""

import json
from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Query

from serendex.query import results
from serendex.query.discover import discover as run_discover
from serendex.query.search import match
from serendex.query.search import search as run_search
from serendex.query.similar import similar as run_similar
from serendex.query.target import Target
from serendex.service.clashes import clash_in
from serendex.service.index import ServedIndex
from serendex.service.parts import Parts
from serendex.service.schemas import Explain, Hit, Hits, Neighbours, Offset, Problem, Size, Strength, Words
from serendex_indexer.multiplier import STRENGTH

_LONGEST_ID = 512  # The engines' own limit.
_NOT_INSTALLED: dict[int | str, dict[str, Any]] = {
    409: {"model": Problem, "description": "No model is installed."}
}


def index_routes(parts: Parts, index: ServedIndex) -> APIRouter:
    router = APIRouter(responses={502: {"model": Problem, "description": "The cluster refused the search."}})

    def call(function: Callable[..., Any], target: Target, *arguments: Any, **options: Any) -> Any:
        where = {"index": index.name, "fields": target.fields, "prefix": target.prefix}
        return function(index.cluster, *arguments, **where, source=parts.settings.show, **options)

    def shown(hit: results.Hit, target: Target, explain: bool) -> Hit:
        model = parts.surprise.current if explain and parts.surprise and hit.surprise else None
        return Hit(
            id=hit.id,
            score=hit.score,
            surprise=hit.surprise,
            # An engine stores lone surrogates, which UTF-8 cannot carry.
            fields=json.loads(
                json.dumps(hit.source | hit.texts, ensure_ascii=False).encode(errors="replace")
            ),
            clash=clash_in(hit.texts, model, target.scored) if model else None,
        )

    def listed(found: results.Results, target: Target, explain: bool) -> Hits:
        return Hits(
            total=found.total, exact=found.exact, hits=[shown(hit, target, explain) for hit in found.hits]
        )

    @router.get("/search")
    async def search(
        q: Words = "",
        strength: Strength = STRENGTH,
        size: Size = 10,
        offset: Offset = 0,
        explain: Explain = False,
    ) -> Hits:
        """Matches for `q`, with the surprising ones lifted."""
        target = index.available()
        options = {"strength": strength, "size": size, "offset": offset}
        return await parts.searching.run(
            lambda: listed(call(run_search, target, q, **options), target, explain)
        )

    @router.get("/discover", responses=_NOT_INSTALLED)
    async def discover(
        q: Words = "",
        seed: Annotated[int | None, Query(description="Each seed gives another selection.")] = None,
        size: Size = 10,
        explain: Explain = False,
    ) -> Hits:
        """Surprising documents, spread across topics; with `q`, among those that hold all its words."""
        target = index.available(needs_model=True)
        among = match(q, target.fields, every_word=True) if q.strip() else None
        options = {"filter": among, "seed": seed, "size": size}
        return await parts.searching.run(
            lambda: listed(call(run_discover, target, **options), target, explain)
        )

    @router.get(
        "/similar", responses={404: {"model": Problem, "description": "No such id."}, **_NOT_INSTALLED}
    )
    async def similar(
        id: Annotated[str, Query(min_length=1, max_length=_LONGEST_ID)],
        strength: Strength = 0,
        size: Size = 10,
        offset: Offset = 0,
        explain: Explain = False,
    ) -> Neighbours:
        """The documents nearest in topics to one; a strength above 0 favours the surprising ones."""
        target = index.available(needs_model=True)

        def work() -> Neighbours:
            found = call(run_similar, target, id, strength=strength, size=size, offset=offset)
            return Neighbours(
                origin=shown(found.origin, target, False), **dict(listed(found, target, explain))
            )

        return await parts.searching.run(work)

    return router
