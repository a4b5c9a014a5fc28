"""An inverted index of the training documents, which finds the words that occur with those typed."""

import hashlib
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from serendex_models.terms.complete.corpus import END, FIRST_WORD
from serendex_models.terms.runtime import Flags, Floats, Ints, highest
from serendex_models.terms.words import singular

_LAST_CHARACTER = "\U0010ffff"

# A word elsewhere in the line counts this much of one that follows the typed words. Both are for a title:
# in a longer line, two words meet by chance more often, and count for less in proportion.
_APART, _TITLE_WORDS = 0.25, 20
_REPEATED = 0.1
_MASK_BYTES, _MOST_MASKS = 16_000_000, 1_000

Variants = tuple[int, ...]
"""The numbers of a typed word, in the singular and the plural."""
TypedVariants = tuple[Variants, ...]


def digest(key: str) -> str:
    """What a model stores in place of a rare word. It is recognised when typed, and never offered."""
    return "\0" + hashlib.blake2b(key.encode(), digest_size=5).hexdigest()


def starting_with(keys: list[str], prefix: str) -> range:
    """The places of the sorted keys that have a prefix."""
    first = bisect_left(keys, prefix)
    return range(first, bisect_left(keys, prefix + _LAST_CHARACTER, first))


class Companion(NamedTuple):
    word: int
    weight: float
    typed: list[int]
    """The typed words as some document has them with this one: each as typed, or in its other number."""


class Companions(NamedTuple):
    best: Sequence[Companion] = ()
    weight: float = 0
    """Of all, including those left off."""
    occurrences: int = 0


class WordIndex:
    """`keys` are sorted, and `tokens` are indices into them. `appeal` weighs each after other words.

    A typed word is given as its `variants`, since people search for "baby monitors" and titles say "monitor".
    """

    def __init__(self, keys: list[str], forms: list[str], tokens: Ints, appeal: Floats) -> None:
        self.keys, self.forms, self._appeal = keys, forms, appeal
        self._numbers = {key: number for number, key in enumerate(keys) if key}
        self._by_singular: dict[str, list[int]] = defaultdict(list)
        for number, form in enumerate(forms):
            if form:
                self._by_singular[singular(keys[number])].append(number)
        lines = np.cumsum(tokens == END, dtype=np.int32)
        lengths = np.bincount(lines)
        self._line_count = len(lengths)
        self._apart = (_APART * np.minimum(1, _TITLE_WORDS / np.maximum(lengths, 1))).astype(np.float32)
        # The occurrences, word by word. Those of the words with one prefix are thus a single slice.
        places = np.argsort(tokens, kind="stable")
        self._words, self._lines = tokens[places], lines[places]
        self._before, self._after = np.roll(tokens, 1)[places], np.roll(tokens, -1)[places]
        self._starts: list[int] = np.searchsorted(self._words, np.arange(len(keys) + 1)).tolist()
        self.variants = lru_cache(20_000)(self._variants)
        # A keystroke's readings share most of their words, and so does the next keystroke.
        self._holding = lru_cache(min(_MASK_BYTES // self._line_count, _MOST_MASKS))(self._find_holding)

    def number(self, key: str) -> int | None:
        return self._numbers.get(key) or self._numbers.get(digest(key))

    def _variants(self, key: str) -> Variants:
        """The word itself, if the documents have it, and then its singular or plural."""
        own, ending = self.number(key), _plural_ending(key)
        same = self._by_singular.get(singular(key), ())
        others = [number for number in same if _plural_ending(self.keys[number]) != ending]
        return (own, *others) if own else tuple(others)

    def count(self, number: int) -> int:
        return self._starts[number + 1] - self._starts[number]

    def weight(self, number: int) -> float:
        """As a query by itself."""
        return self.count(number) * float(self._appeal[number]) ** 2

    def lines_with(self, typed: TypedVariants) -> int:
        holds = self._holding(typed)
        return 0 if holds is None else int(np.count_nonzero(holds))

    def companions(self, typed: TypedVariants, candidates: range, top: int) -> Companions:
        """The `top` candidates that share most lines with all the typed words."""
        if not candidates or (holds := self._holding(typed)) is None:
            return Companions()
        start = self._starts[candidates.start]
        hits = holds.take(self._lines[start : self._starts[candidates.stop]]).nonzero()[0] + start
        lines, before = self._lines.take(hits), self._before.take(hits)
        weights = self._apart.take(lines)
        for number in typed[-1]:
            weights[before == number] = 1
        return self._best(self._words.take(hits), lines, weights, candidates, typed, top)

    def followers(self, typed: TypedVariants, top: int) -> Companions:
        """The same for the words that directly follow the last typed word, in its first variant."""
        typed = (*typed[:-1], typed[-1][:1])
        if (holds := self._holding(typed)) is None:
            return Companions()
        words, lines = (column[self._occurrences(typed[-1][0])] for column in (self._after, self._lines))
        kept = holds.take(lines) & (words >= FIRST_WORD)
        return self._best(words[kept], lines[kept], None, range(len(self.keys)), typed, top)

    def _best(
        self,
        words: NDArray[Any],
        lines: NDArray[Any],
        weights: Floats | None,
        candidates: range,
        typed: TypedVariants,
        top: int,
    ) -> Companions:
        if not len(words):
            return Companions()
        first = candidates.start
        sums = np.bincount(words - first, weights, len(candidates)) * self._appeal[first : candidates.stop]
        # Every line holds a word that was typed before. It may be typed again, as in "new york new", but
        # it is offered last, and never unasked as the next word.
        for number in chain.from_iterable(typed if len(candidates) > 1 else ()):
            if number in candidates:
                sums[number - first] = 0 if weights is None else min(sums[number - first], _REPEATED)
        own = [variants[0] for variants in typed]
        exact = None
        if any(len(variants) > 1 for variants in typed):
            holds = self._holding(tuple((number,) for number in own))
            exact = set() if holds is None else set(words[holds.take(lines)].tolist())
        best = []
        for place, weight in highest(sums, top):
            word = first + place
            spelt = (
                own if exact is None or word in exact else self._as_in(lines[(words == word).argmax()], typed)
            )
            best.append(Companion(word, weight, spelt))
        return Companions(best, float(sums.sum()), len(words))

    def _as_in(self, line: int, typed: TypedVariants) -> list[int]:
        def is_in_line(number: int) -> bool:
            lines = self._lines[self._occurrences(number)]
            return bool(lines.take(lines.searchsorted(line), mode="clip") == line)

        return [next(filter(is_in_line, variants)) for variants in typed]

    def _find_holding(self, typed: TypedVariants) -> Flags | None:
        """Whether each line holds a variant of every word, or None if none does."""
        earlier = None
        if len(typed) > 1 and (earlier := self._holding(typed[:-1])) is None:
            return None
        holds, found = np.zeros(self._line_count, bool), 0
        for number in typed[-1]:
            lines = self._lines[self._occurrences(number)]
            lines = lines if earlier is None else lines[earlier.take(lines)]
            holds.put(lines, True)
            found += len(lines)
        return holds if found else None

    def _occurrences(self, number: int) -> slice:
        return slice(self._starts[number], self._starts[number + 1])


def _plural_ending(key: str) -> bool:
    return key.endswith("s") and not key.endswith("ss")
