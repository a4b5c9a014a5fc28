"""Other spellings of a compound, with or without its space: "mac book" and "macbook"."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from serendex_models.terms.reading.index import WordIndex
from serendex_models.terms.reading.near import is_spelt
from serendex_models.terms.reading.result import Alternative

_LEAST_SHARE = 0.1
"""Of the uses of both spellings. Below it the letters meet by chance, as in "car pet"."""


def compounds(words: Sequence[Alternative], index: WordIndex) -> Iterator[Alternative]:
    """The text of each of the `words` is its key."""
    for first, second in pairwise(words):
        if is_spelt(joined := first.text + second.text) and (form := index.usual_form(joined)):
            share = 1 - _spaced_share(first.text, second.text, index)
            if share > _LEAST_SHARE:
                yield Alternative(first.start, second.end, form, share)
    for word in words:
        for cut in range(1, len(word.text) - 1) if is_spelt(word.text) else ():
            first_half, second_half = word.text[:cut], word.text[cut:]
            if index.form(first_half) and index.usual_form(second_half):
                share = _spaced_share(first_half, second_half, index)
                if share > _LEAST_SHARE:
                    yield word._replace(text=f"{first_half} {second_half}", chance=share)


def _spaced_share(first: str, second: str, index: WordIndex) -> float:
    spaced = index.pairs(index.lemma(first), index.lemma(second))
    return spaced / max(spaced + int(index.counts[index.lemma(first + second)]), 1)
