"""Mends a query against the words that the model knows: one typo a word, and a half-typed last word."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache

from serendex_models.terms.english import FUNCTION_WORDS
from serendex_models.terms.words import singular, words

_WORD = re.compile(r"[^\W\d_]+")
_SHORTEST_MENDED, _LONGEST_MENDED = 3, 24
# Nearly any short string is one slip from some word, so a short mended word is no sign of sense.
_SHORTEST_TRUSTED = 5
_COMMON = 10_000
_MOST_WORDS = 150_000
_ALPHABET_SIZE = 32
_COMPLETIONS_WEIGHED = 2_000
# A swap or a lost letter is a likelier slip than any one of the many wrong or added letters.
_UNLIKELY_SLIP = 4


class Speller:
    """`known` lists every word that needs no mending, likeliest first."""

    def __init__(self, known: Sequence[str]) -> None:
        self._rank = {word: rank for rank, word in enumerate(known, 1)}
        self._sorted = sorted(known)
        letters = Counter(letter for word in known[:5_000] for letter in word if letter.isalpha())
        self._alphabet = [letter for letter, _ in letters.most_common(_ALPHABET_SIZE)]
        self._read = lru_cache(20_000)(self._read_word)

    def mend(self, text: str) -> tuple[str, float | None]:
        """The text with unknown words replaced, and the share of its telling words' letters that we know.

        The share is None for gibberish: text without one word that we know.
        """
        read: list[tuple[str, bool]] = []

        def replace(found: re.Match[str]) -> str:
            read.append(self._read(found[0], found.end() == len(text)))
            return read[-1][0]

        mended = _WORD.sub(replace, text)
        if not any(known for _, known in read):
            return text, 1 if any(word in self._rank for word in words(text)) else None
        telling = [pair for pair in read if pair[0].lower() not in FUNCTION_WORDS] or read
        return mended, sum(len(word) for word, known in telling if known) / sum(
            len(word) for word, _ in telling
        )

    def _read_word(self, typed: str, unfinished: bool) -> tuple[str, bool]:
        parts = words(typed)
        if any(part in self._rank or singular(part) in self._rank for part in parts):
            return typed, True
        if len(parts) != 1 or len(word := parts[0]) > _LONGEST_MENDED:
            return typed, False
        costs = dict(self._slips(word)) if len(word) >= _SHORTEST_MENDED else {}
        endings = dict(self._completions(word)) if unfinished else {}
        if best := min(endings or costs, key=(endings or costs).__getitem__, default=None):
            return best, bool(endings) or (
                len(best) >= _SHORTEST_TRUSTED and (len(word) >= _SHORTEST_TRUSTED or costs[best] < _COMMON)
            )
        return typed, False

    def _completions(self, start: str) -> Iterator[tuple[str, int]]:
        first = bisect_left(self._sorted, start)
        for word in self._sorted[first : first + _COMPLETIONS_WEIGHED]:
            if not word.startswith(start):
                return
            yield word, self._rank[word]

    def _slips(self, word: str) -> Iterator[tuple[str, int]]:
        cuts = [(word[:place], word[place:]) for place in range(len(word) + 1)]
        unlikely = [a + letter + b[1:] for a, b in cuts[:-1] for letter in self._alphabet]
        unlikely += [a + b[1:] for a, b in cuts[:-1]]
        likely = [a + letter + b for a, b in cuts for letter in self._alphabet]
        likely += [a + b[1] + b[0] + b[2:] for a, b in cuts[:-2]]
        for candidates, cost in ((unlikely, _UNLIKELY_SLIP), (likely, 1)):
            for candidate in filter(self._rank.__contains__, candidates):
                yield candidate, self._rank[candidate] * cost


def known_words(texts: Sequence[str], unlabelled: Sequence[str], general: Sequence[str] = ()) -> list[str]:
    """The words for a `Speller`: the user's by frequency, then the rest of a `general` vocabulary.

    A word seen once in unlabelled text is left out, since it is often a typo itself.
    """
    counts = Counter(word for text in texts for word in words(text))
    others = Counter(word for text in unlabelled for word in words(text))
    counts.update({word: count for word, count in others.items() if count > 1 or word in counts})
    own = [word for word, _ in counts.most_common(_MOST_WORDS)]
    return list(dict.fromkeys([*own, *(word for piece in general for word in words(piece))]))
