"""A reading as a query: the clause for the typed text, with what the reading adds to it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from math import sqrt

from serendex_indexer.matching import Matcher, any_of
from serendex_indexer.multiplier import Clause
from serendex_models.terms.reading.result import Alternative, Reading
from serendex_models.terms.reading.tokens import WORD
from serendex_models.terms.reading.weights import table
from serendex_models.terms.suggestion import Suggestion

SURE = 0.5
"""A text that is this likely to be a description finds the documents of its terms."""
MOST_CLAUSES = 600
"""That a reading may add. The engines allow as few as 1,024 in all."""

_SEARCHED_TERMS, _LEAST_CONFIDENCE_SHARE = 5, 0.03
_ADMITS = 0.01  # The weight of a clause that is there to let documents in. The evidence ranks them.

Evidence = dict[str, list[Clause]]


def widened(
    reading: Reading,
    typed: Clause,
    match: Callable[[str], Clause],
    matcher: Matcher,
    *,
    weight: float = 1,
    clauses: int = MOST_CLAUSES,
) -> Clause:
    """Matches what `typed` does, and what `match` does for each variant of the text. No score falls."""
    budget = _Budget(matcher, clauses // 3)
    others = [matcher.all_words(one.term) for one in searched_terms(reading) if budget.allows(one.term)]
    others += [
        match(text) for text in reading.variants() if not reading.is_typed(text) and budget.allows(text)
    ]
    must = any_of([typed, *(_weighted([other], _ADMITS) for other in others)])
    signals = evidence(reading, matcher, clauses * 2 // 3)
    should = [
        _weighted(some, weight * table(mode(reading))[name])
        for name, some in signals.items()
        if table(mode(reading))[name]
    ]
    return {"bool": {"must": [must], "should": should}}


def evidence(reading: Reading, matcher: Matcher, clauses: int = MOST_CLAUSES) -> Evidence:
    """The clauses of each signal. `python -m benchmarks.reading fit` weighs them against the typed text."""
    budget, keywords = _Budget(matcher, clauses), 1 - reading.described

    def each(texts: Iterable[tuple[str, float]], query: Callable[[str], Clause]) -> list[Clause]:
        return [_weighted([query(text)], weight) for text, weight in texts if budget.allows(text)]

    def held(word: Alternative) -> Iterator[Clause]:
        """The same score however rare the word is: each word of a short query narrows what is wanted."""
        if budget.allows(*(same := spellings(reading, word))):
            yield _constant(any_of([matcher.phrase(text) for text in same]), keywords)
        for one in reading.corrections:
            if one.overlaps(word) and budget.allows(one.text):
                yield _constant(matcher.phrase(one.text), keywords * sqrt(one.chance))

    # In prose only a corrected word counts so, since it has no score as typed.
    counted = [
        word for word in reading.words if not reading.prose or any(map(word.overlaps, reading.likely()))
    ]
    pairs = map(" ".join, pairwise(reading.spelt(reading.likely())[0].split()))
    found = {
        "terms": each(_term_weights(reading), matcher.all_words),
        "words": [any_of(ways) for word in counted if (ways := list(held(word)))],
        "equivalents": each(((one.text, one.chance) for one in reading.equivalents), matcher.phrase),
        "pairs": each(((pair, keywords) for pair in pairs), matcher.phrase),
    }
    return {name: some for name, some in found.items() if some}


def mode(reading: Reading) -> str:
    """The table of weights."""
    return "search_description" if reading.described >= SURE else "search_keywords"


def spellings(reading: Reading, word: Alternative) -> list[str]:
    """The texts that count as one of its words."""
    return [word.text, *(one.text for one in (*reading.equivalents, *reading.forms) if one.overlaps(word))]


def searched_terms(reading: Reading) -> Sequence[Suggestion]:
    """The terms whose documents a description finds. Less likely ones only help to rank those."""
    terms = reading.terms[:_SEARCHED_TERMS] if reading.described >= SURE else ()
    return [one for one in terms if one.confidence >= _LEAST_CONFIDENCE_SHARE * terms[0].confidence]


def _term_weights(reading: Reading) -> Iterator[tuple[str, float]]:
    """The root lets two fair guesses outweigh a good one. A term's score is a sum over its words."""
    for one in reading.terms:
        yield one.term, reading.described**2 * sqrt(one.confidence) / len(one.term.split())


def _weighted(clauses: list[Clause], weight: float) -> Clause:
    return {"bool": {"should": clauses, "boost": round(weight, 4)}}


def _constant(clause: Clause, score: float) -> Clause:
    return {"constant_score": {"filter": clause, "boost": round(score, 4)}}


class _Budget:
    """Counts the engine's clauses, of which a text takes one for each word and field."""

    def __init__(self, matcher: Matcher, clauses: int) -> None:
        self._words = clauses // matcher.field_count

    def allows(self, *texts: str) -> bool:
        self._words -= sum(len(WORD.findall(text)) for text in texts)
        return self._words >= 0
