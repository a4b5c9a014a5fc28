"""What the evaluations on descriptions and on documents share."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import numpy as np

from serendex_models.progress import bar, log
from serendex_models.terms.plurals import singular
from serendex_models.terms.reading.tokens import phrase_key
from serendex_models.terms.runtime import Ints
from serendex_models.terms.sources.glossary import sampled
from serendex_models.terms.suggester import Suggester
from serendex_models.terms.suggestion import Suggestion

OURS, ENGINE = "Serendex", "search_as_you_type"
TOPS = (1, 5, 10)
MAX_ROWS = 10_000

Row = TypeVar("Row")
Engine = Callable[[Sequence[str]], list[list[str]]]
"""The engine's own suggestions for each of some texts, best first."""


def held_out(
    suggester: Suggester, rows: Iterable[Row], text: Callable[[Row], str]
) -> tuple[list[Row], int, bool]:
    """A sample of the rows that the model was not trained on, how many it was, and whether those are used.

    They are used only where there are no others, since the figures are then too high.
    """
    trained: list[Row] = []
    count = 0

    def is_new(row: Row) -> bool:
        nonlocal count
        if not suggester.was_trained_on(text(row)):
            return True
        if (count := count + 1) <= MAX_ROWS:
            trained.append(row)
        return False

    if (new := sampled(filter(is_new, rows), MAX_ROWS, seed=0)) or not trained:
        return new, count, False
    log.warning("The model was trained on all these rows, so the figures are too high; give it other rows")
    return trained, count, True


def answer_key(text: str) -> str:
    """A suggestion is right in any letter case, singular or plural."""
    return " ".join(map(singular, phrase_key(text).split())) or text


def guesses(suggester: Suggester, texts: Sequence[str]) -> list[list[Suggestion]]:
    answers = suggester.suggest_all(texts, top=max(TOPS), min_confidence=0)
    return list(bar("Suggesting", answers, total=len(texts), unit="texts"))


def terms_of(answers: Iterable[Sequence[Suggestion]]) -> list[list[str]]:
    return [[one.term for one in found] for found in answers]


def ranks_among(answers: Iterable[Sequence[str]], wanted: Sequence[str]) -> Ints:
    """How many suggestions come before the right one, or the length of a full list if it is absent."""
    keyed = (
        (list(map(answer_key, found)), answer_key(term)) for found, term in zip(answers, wanted, strict=True)
    )
    return np.array([keys.index(term) if term in keys else max(TOPS) for keys, term in keyed])


def accuracy(ranks: Ints) -> dict[str, float]:
    return {f"top_{top}": round(float((ranks < top).mean()), 3) for top in TOPS}
