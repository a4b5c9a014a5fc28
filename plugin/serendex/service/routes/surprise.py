"""/explain and /score."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from fastapi import APIRouter, HTTPException, Query

from serendex.service.backend import Backend
from serendex.service.index import unavailable
from serendex.service.schemas import ExplainQuery, Parameters, Problem, Scores, Texts
from serendex.service.watched import Watched
from serendex_models.surprise.explanation import Explanation
from serendex_models.text import MAX_CHARACTERS, locate, normalise

if TYPE_CHECKING:
    from serendex_models.surprise.model import SurpriseModel

_MAX_CHECKED_WORDS = 5000
_CHECK_SECONDS = 5.0


def surprise_routes(backend: Backend, surprise: "Watched[SurpriseModel]") -> APIRouter:
    router = APIRouter()

    @router.get("/explain")
    async def explain(query: Annotated[ExplainQuery, Query()]) -> Explanation:
        """A text's score, each word's weight, and the two things that clash, if any do."""
        [text], blanked = await _without_hidden_words(backend, [query.q])
        found = await backend.scoring.run(lambda: surprise.current.explain(text))
        found = replace(found, text=query.q, unknown=list(dict.fromkeys([*found.unknown, *blanked])))
        if not backend.visibility:
            return found
        finds = await backend.visibility.among(
            word for side in found.sides for topic in side.topics for word in topic.words
        )
        sides = [
            replace(
                side,
                topics=[replace(each, words=list(filter(finds.get, each.words))) for each in side.topics],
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
    if not (backend.index and backend.visibility and backend.index.filtered):
        return texts, []
    spans = await backend.scoring.run(lambda: [locate(text, normalise(text).split()) for text in texts])
    words = dict.fromkeys(
        text[start:end] for text, some in zip(texts, spans, strict=True) for start, end in some
    )
    if len(words) > _MAX_CHECKED_WORDS:
        raise HTTPException(422, f"the texts have over {_MAX_CHECKED_WORDS:,} different words; send fewer")
    finds = await backend.visibility.among(words, seconds=_CHECK_SECONDS)
    if None in finds.values():
        raise unavailable(backend.index.problem)
    kept = [
        _blank(text, [(start, end) for start, end in some if not finds[text[start:end]]])
        for text, some in zip(texts, spans, strict=True)
    ]
    return kept, [normalise(word).strip() for word in words if not finds[word]]


def _blank(text: str, spans: Sequence[tuple[int, int]]) -> str:
    letters = list(text[:MAX_CHARACTERS])
    for start, end in spans:
        letters[start:end] = " " * (end - start)
    return "".join(letters)
