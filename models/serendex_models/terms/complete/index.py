"""An inverted index of the training documents, which finds the words that occur with those typed."""

import hashlib
from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from serendex_models.terms.complete.corpus import END, FIRST_WORD
from serendex_models.terms.runtime import Flags, Floats, Ints, highest

LAST_CHARACTER = "\U0010ffff"

# A word elsewhere in the line counts this much of one that follows the typed words. Both are for a title:
# in a longer line, two words meet by chance more often, and count for less in proportion.
_APART, _TITLE_WORDS = 0.25, 20


def digest(key: str) -> str:
    """What a model stores in place of a rare word. It is recognised when typed, and never offered."""
    return "\0" + hashlib.blake2b(key.encode(), digest_size=5).hexdigest()


class WordIndex:
    """`keys` are sorted, and `tokens` are indices into them. `appeal` weighs each after other words."""

    def __init__(self, keys: list[str], forms: list[str], tokens: Ints, appeal: Floats) -> None:
        self.keys, self.forms, self._appeal = keys, forms, appeal
        self._numbers = {key: number for number, key in enumerate(keys) if key}
        lines = np.cumsum(tokens == END, dtype=np.int32)
        lengths = np.bincount(lines)
        self._line_count = len(lengths)
        self._apart = (_APART * np.minimum(1, _TITLE_WORDS / np.maximum(lengths, 1))).astype(np.float32)
        # The occurrences, word by word. Those of the words with one prefix are thus a single slice.
        places = np.argsort(tokens, kind="stable")
        self._words, self._lines = tokens[places], lines[places]
        self._before, self._after = np.roll(tokens, 1)[places], np.roll(tokens, -1)[places]
        self._starts: list[int] = np.searchsorted(self._words, np.arange(len(keys) + 1)).tolist()

    def number(self, key: str) -> int | None:
        return self._numbers.get(key) or self._numbers.get(digest(key))

    def count(self, number: int) -> int:
        return self._starts[number + 1] - self._starts[number]

    def weight(self, number: int) -> float:
        """As a query by itself."""
        return self.count(number) * float(self._appeal[number]) ** 2

    def starting_with(self, prefix: str) -> range:
        first = bisect_left(self.keys, prefix)
        return range(first, bisect_left(self.keys, prefix + LAST_CHARACTER, first))

    def lines_with(self, typed: Sequence[int]) -> int:
        holds = self._holding(typed)
        return 0 if holds is None else int(np.count_nonzero(holds))

    def companions(
        self, typed: Sequence[int], candidates: range, top: int
    ) -> tuple[list[tuple[int, float]], float]:
        """The `top` candidates that share most lines with all the typed words, and the weight of all."""
        if not candidates or (holds := self._holding(typed)) is None:
            return [], 0
        start = self._starts[candidates.start]
        hits = holds.take(self._lines[start : self._starts[candidates.stop]]).nonzero()[0]
        if not len(hits):
            return [], 0
        hits += start
        weights = self._apart.take(self._lines.take(hits))
        weights[self._before.take(hits) == typed[-1]] = 1
        return self._best(self._words.take(hits), weights, candidates, typed, top)

    def followers(self, typed: Sequence[int], top: int) -> tuple[list[tuple[int, float]], float]:
        """The same for the words that directly follow the last typed word."""
        if (holds := self._holding(typed)) is None:
            return [], 0
        occurrences = self._occurrences(typed[-1])
        words = self._after[occurrences][holds.take(self._lines[occurrences])]
        return self._best(words[words >= FIRST_WORD], None, range(len(self.keys)), typed, top)

    def _best(
        self, words: Ints, weights: Floats | None, candidates: range, typed: Sequence[int], top: int
    ) -> tuple[list[tuple[int, float]], float]:
        first = candidates.start
        sums = np.bincount(words - first, weights, len(candidates)) * self._appeal[first : candidates.stop]
        for number in typed:
            if number in candidates:
                sums[number - first] = 0
        return [(first + place, weight) for place, weight in highest(sums, top)], float(sums.sum())

    def _holding(self, typed: Sequence[int]) -> Flags | None:
        """Whether each line holds all these words, or None if none does."""
        holds = None
        for number in sorted(typed, key=self.count):
            lines = self._lines[self._occurrences(number)]
            if holds is not None and not len(lines := lines[holds.take(lines)]):
                return None
            holds = np.zeros(self._line_count, bool)
            holds.put(lines, True)
        return holds

    def _occurrences(self, number: int) -> slice:
        return slice(self._starts[number], self._starts[number + 1])
