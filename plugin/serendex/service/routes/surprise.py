"""/explain and /score."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Annotated

from fastapi import APIRouter, Query

from serendex.service.backend import Backend
from serendex.service.index import unavailable
from serendex.service.schemas import ExplainQuery, Parameters, Problem, Scores, Texts
from serendex.service.watched import Watched
from serendex_models.surprise.explanation import Explanation
from serendex_models.text import MAX_CHARACTERS, locate, normalise

if TYPE_CHECKING:
    from serendex_models.surprise.model import SurpriseModel


def surprise_routes(backend: Backend, surprise: "Watched[SurpriseModel]") -> APIRouter:
    router = APIRouter()

    @router.get("/explain")
    async def explain(query: Annotated[ExplainQuery, Query()]) -> Explanation:
        """A text's score, each word's weight, and the two things that clash, if any do."""
        [text], blanked = await _without_hidden_words(backend, [query.q])
        found = await backend.scoring.run(lambda: surprise.current.explain(text))
        found = replace(found, text=query.q, unknown=list(dict.fromkeys([*found.unknown, *blanked])))
        if not backend.index:
            return found
        finds = view.finds if (view := backend.view) else lambda _: False
        sides = [
            replace(
                side, topics=[replace(each, words=list(filter(finds, each.words))) for each in side.topics]
            )
            for side in found.sides
        ]
        return replace(found, sides=sides)

    @router.post("/score", responses={413: {"model": Problem, "description": "The body is too large."}})
    async def score(body: Texts, _: Annotated[Parameters, Query()]) -> Scores:
        """Each text's surprise, from 0 to 1."""
        model = surprise.current
        texts, _blanked = await _without_hidden_words(backend, body.texts)
        return Scores(model=model.id, scores=await backend.scoring.run(lambda: model.score(texts)))

    return router


async def _without_hidden_words(backend: Backend, texts: list[str]) -> tuple[list[str], list[str]]:
    """Behind a filtered alias: the texts with spaces for each word that finds no document, and those words.

    Otherwise a caller could test a guess, since the model treats the words it knows differently.
    """
    if not (backend.index and backend.index.filtered):
        return texts, []
    if not (view := backend.view):
        raise unavailable(backend.index.problem or (backend.live.warning if backend.live else None))
    finds = cache(view.finds)

    def work() -> tuple[list[str], list[str]]:
        kept, hidden = [], []
        for text in texts:
            spans = [span for span in locate(text, normalise(text).split()) if not finds(text[slice(*span)])]
            kept.append(_blank(text, spans))
            hidden += [normalise(text[start:end]).strip() for start, end in spans]
        return kept, hidden

    return await backend.scoring.run(work)


def _blank(text: str, spans: Sequence[tuple[int, int]]) -> str:
    letters = list(text[:MAX_CHARACTERS])
    for start, end in spans:
        letters[start:end] = " " * (end - start)
    return "".join(letters)
