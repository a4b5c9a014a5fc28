"""/suggest, /explain and /score, which need no cluster."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

from fastapi import APIRouter, HTTPException, Query

from serendex.service.parts import Parts
from serendex.service.schemas import Problem, Scores, Suggestion, Suggestions, Texts, Words
from serendex.service.settings import MAX_EXPLAINED, MAX_SUGGESTIONS
from serendex.service.watched import Watched
from serendex_models.errors import ClusterError

if TYPE_CHECKING:
    from serendex_models.surprise.model import SurpriseModel
    from serendex_models.terms.suggester import Suggester


def term_routes(parts: Parts, suggester: "Watched[Suggester]") -> APIRouter:
    router, index, describe = APIRouter(), parts.index, parts.settings.descriptions

    @router.get("/suggest", response_model_exclude_none=True)
    async def suggest(
        q: Words = "",
        top: Annotated[int, Query(ge=1, le=MAX_SUGGESTIONS)] = 5,
        min_confidence: Annotated[float | None, Query(ge=0, le=1)] = None,
        counts: Annotated[bool, Query(description="Add each term's hits, if the cluster is quick.")] = False,
    ) -> Suggestions:
        """Terms for what has been typed so far. Without `min_confidence` there are none when nothing fits."""
        found = await parts.suggesting.run(
            lambda: suggester.current.suggest(q, top=top, min_confidence=min_confidence)
        )
        hits: Sequence[int | None] = [None] * len(found)
        if counts and found and index and index.up:
            with suppress(
                ClusterError, HTTPException
            ):  # Down or busy: the terms go out without their counts.
                hits = await parts.counting.run(lambda: index.count([each.term for each in found]))
        return Suggestions(
            suggestions=[
                Suggestion(
                    term=term, confidence=confidence, description=text if describe else None, hits=count
                )
                for (term, confidence, text), count in zip(found, hits, strict=True)
            ]
        )

    return router


def surprise_routes(parts: Parts, surprise: "Watched[SurpriseModel]") -> APIRouter:
    from serendex_models.surprise.explanation import Explanation

    router = APIRouter()

    @router.get("/explain")
    async def explain(q: Annotated[str, Query(max_length=MAX_EXPLAINED)]) -> Explanation:
        """A text's score, each word's weight, and the words and topics that clash."""
        return await parts.scoring.run(lambda: surprise.current.explain(q))

    @router.post("/score", responses={413: {"model": Problem, "description": "The body is too large."}})
    async def score(body: Texts) -> Scores:
        """Each text's surprise, from 0 to 1."""
        model = surprise.current
        return Scores(model=model.id, scores=await parts.scoring.run(lambda: model.score(body.texts)))

    return router
