"""The paper's features (its section 2.3): a binary vector of the nouns that are typical of some term."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import Self

import numpy as np

from serendex_models.terms.english import FUNCTION_WORDS
from serendex_models.terms.runtime import Floats, Ints
from serendex_models.terms.segmentation import has_japanese, japanese_pieces
from serendex_models.terms.words import singular, words

_TOP_OF_A_TERM, _MOST_TERMS = 30, 20
_CLAUSE_END = re.compile(r"[.,;:!?()\[\]\"…]")


class NounFeatures:
    def __init__(self, names: Sequence[str], stem: Callable[[str], str] = singular) -> None:
        self._stem = stem
        self.numbers = {name: number for number, name in enumerate(names)}

    @classmethod
    def fit(cls, rows: Iterable[tuple[int, str]]) -> Self:
        """Each term's 30 commonest nouns, less those found under more than 20 terms."""
        by_term: dict[int, Counter[str]] = defaultdict(Counter)
        for term, text in rows:
            by_term[term].update(nouns(text))
        spread = Counter(noun for counts in by_term.values() for noun in counts)
        top = {noun for counts in by_term.values() for noun, _ in counts.most_common(_TOP_OF_A_TERM)}
        return cls(sorted(noun for noun in top if spread[noun] <= _MOST_TERMS))

    def vector(self, text: str) -> tuple[Ints, Floats]:
        numbers = sorted({self.numbers[noun] for noun in nouns(text, self._stem) if noun in self.numbers})
        return np.array(numbers, np.int64), np.ones(len(numbers), np.float32)


def nouns(text: str, stem: Callable[[str], str] = singular) -> Iterator[str]:
    """Japanese nouns come from morphological analysis, and adjacent ones are joined.

    English has no analyser here. Its nouns are the words that are not function words, adverbs in -ly or
    participles in -ed. Adjacent ones are joined in pairs and also kept apart, as spaces already part them.
    """
    if has_japanese(text):
        yield from (piece.casefold() for piece, is_noun in japanese_pieces(text) if is_noun)
        return
    for clause in _CLAUSE_END.split(text):
        for is_noun, run in groupby(words(clause), _may_be_noun):
            if is_noun:
                found = [stem(word) for word in run]
                yield from found
                yield from map(" ".join, pairwise(found))


def _may_be_noun(word: str) -> bool:
    inflected = len(word) > 5 and word.endswith(("ly", "ed"))
    return not (inflected or word in FUNCTION_WORDS or word.isdigit())
