"""Measures completion and correction with no labels, by typing pieces of unseen documents."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from random import Random
from typing import Any, NamedTuple

import numpy as np

from serendex_models.errors import InputError
from serendex_models.extras import require
from serendex_models.terms.english import FUNCTION_WORDS
from serendex_models.terms.evaluate.common import (
    ENGINE,
    OURS,
    Engine,
    Row,
    RowCounts,
    accuracy,
    held_out,
    margin,
    ranks_among,
    shown,
    terms_of,
)
from serendex_models.terms.reading.corpus import read_corpus
from serendex_models.terms.reading.tokens import gap_between
from serendex_models.terms.segmentation import Segmenter
from serendex_models.terms.suggester import Suggester
from serendex_models.terms.train.examples import with_typo
from serendex_models.text import is_unspaced

KINDS = {
    "word": "The first three letters of a word",
    "phrase": "A word, and two letters of the next",
    "typo": "One typo in a word or a pair",
}
_DOCUMENTS, _MISSES_LISTED = 1_000, 10


class Typed(NamedTuple):
    kind: str
    typed: str
    query: str


@dataclass(frozen=True)
class TypingResults:
    model: str
    rows: RowCounts
    queries: dict[str, int]
    accuracy: dict[str, dict[str, dict[str, float]]]
    """By kind of typing, and then by method."""
    missed: list[tuple[str, str, str]]
    """What was typed, what was meant and what was suggested, for the first misses of each kind."""

    def summary(self) -> dict[str, Any]:
        return {
            "model": self.model,
            **self.rows.summary(),
            "queries": self.queries,
            "margins": {kind: margin(count) for kind, count in self.queries.items()},
            "accuracy": self.accuracy,
        }


def evaluate_typing(
    suggester: Suggester, rows: Iterable[Row], *, engine: Engine | None = None
) -> TypingResults:
    require("train", "evaluating a terms model")
    some, row_counts = held_out(suggester, rows, labelled=False, most=_DOCUMENTS)
    cases = sorted(_typed([row.text for row in some]), key=lambda case: list(KINDS).index(case.kind))
    if not cases:
        raise InputError("no row has words to type; check the column of text")
    counts, scores, missed = {}, {}, []
    for kind, group in groupby(cases, lambda case: case.kind):
        _, typed, queries = zip(*group, strict=True)
        answers = {OURS: terms_of(shown(suggester, typed))} | ({ENGINE: engine(typed)} if engine else {})
        ranks = {name: ranks_among(found, queries) for name, found in answers.items()}
        counts[kind], scores[kind] = len(typed), {name: accuracy(found) for name, found in ranks.items()}
        for row in np.flatnonzero(ranks[OURS] >= 5)[:_MISSES_LISTED]:
            missed.append((typed[row], queries[row], ", ".join(answers[OURS][row][:5])))
    return TypingResults(suggester.id, row_counts, counts, scores, missed)


def _typed(texts: list[str]) -> Iterator[Typed]:
    """From each text, the end of one run of plain words, which is where a thing is usually named."""
    segmenter, random = Segmenter(texts), Random(0)
    corpus = read_corpus(texts, segmenter)
    unwanted = FUNCTION_WORDS | segmenter.function_words()
    plain = [
        len(form) > 1 and form not in unwanted and not any(map(str.isdigit, form)) for form in corpus.forms
    ]
    for tokens in np.split(corpus.tokens, np.flatnonzero(np.diff(corpus.documents)) + 1):
        runs = [list(run) for wanted, run in groupby(tokens.tolist(), plain.__getitem__) if wanted]
        if not runs:
            continue
        *before, last = (corpus.forms[token] for token in random.choice(runs)[-2:])
        # A character of Han or kana says as much as a few letters.
        start, shorter = (last[:1], last[:1]) if is_unspaced(last) else (last[:3], last[:2])
        if start != last:
            yield Typed("word", start, last)
        lead = "".join(word + gap_between(word, last) for word in before)
        if lead and shorter != last:
            yield Typed("phrase", lead + shorter, lead + last)
        query = random.choice([last, lead + last])
        if not is_unspaced(last) and (misspelt := with_typo(query, random)) != query:
            yield Typed("typo", misspelt, query)
