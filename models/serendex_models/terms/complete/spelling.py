"""Finds the known words that a typed one may be a misspelling of."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import chain

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from serendex_models.terms.complete.index import starting_with
from serendex_models.terms.complete.tokens import WORD, fold, lower
from serendex_models.terms.english import FUNCTION_WORDS, dictionary_forms
from serendex_models.terms.words import words
from serendex_models.text import is_unspaced

# The chance of a slip, against that of typing the word rightly. Set by hand: a swap, or a lost or doubled
# letter, is likelier than any one of the many wrong or added letters.
LIKELY_SLIP, _UNLIKELY_SLIP, _TWO_SLIPS = 0.02, 0.004, 0.0002
_SHORTEST, _SHORTEST_WITH_TWO_SLIPS, _LONGEST = 3, 6, 24
# Nearly any short string is one slip from some word, so a short corrected word is no sign of sense,
# unless it is among the commonest.
_SHORTEST_TRUSTED, _COMMON_RANK = 5, 10_000
_MOST_WORDS = 150_000
_COMPLETIONS_WEIGHED = 2_000


class Speller:
    """`known` lists the words to correct towards, likeliest first. `valid` words are only left alone.

    `listed_as` gives the forms under which either may hold a word.
    """

    def __init__(
        self,
        known: Sequence[str],
        valid: Iterable[str] = (),
        listed_as: Callable[[str], Iterable[str]] = dictionary_forms,
    ) -> None:
        self._listed_as = listed_as
        self._forms: dict[str, str] = {}
        for word in known:
            self._forms.setdefault(fold(word), word)
        self._rank = {key: rank for rank, key in enumerate(self._forms, 1)}
        self._valid = frozenset(valid)
        self._sorted = sorted(self._rank)
        # Two words that are one slip apart are equal once a letter at most is deleted from each.
        spelt = [key for key in self._sorted if _is_spelt(key)]
        hashes = np.fromiter(map(hash, chain.from_iterable(map(_deletions, spelt))), np.int64)
        order = hashes.argsort()
        self._hashes = hashes[order]
        self._owners = np.repeat(np.array(spelt, object), [len(key) + 1 for key in spelt])[order]
        self.knows = lru_cache(20_000)(self._knows)
        self.neighbours = lru_cache(20_000)(self._neighbours)
        self._starts = lru_cache(200)(self._find_starts)
        self._read = lru_cache(20_000)(self._read_word)

    def _knows(self, key: str) -> bool:
        return any(form in self._rank or form in self._valid for form in self._listed_as(key))

    def correct(self, text: str) -> tuple[str, float | None]:
        """A description with unknown words replaced, and the known share of its content words' letters.

        An unknown last word is completed. The share is None for gibberish: text without one known word.
        """
        lowered = lower(text)
        typed = [(found[0], found.end() == len(lowered)) for found in WORD.finditer(lowered)]
        read = [self._read(word, unfinished) for word, unfinished in typed]
        if not any(known for _, known in read):
            return text, None
        content = [pair for pair in read if pair[0] not in FUNCTION_WORDS and pair[0].isalpha()] or read
        share = sum(len(word) for word, known in content if known) / sum(len(word) for word, _ in content)
        if all(word == new for (word, _), (new, _) in zip(typed, read, strict=True)):
            return text, share
        replacements = iter(read)
        return WORD.sub(lambda _: next(replacements)[0], lowered), share

    def distant(self, key: str) -> list[tuple[str, float]]:
        """The words two slips away with the same first letter. This takes a scan, unlike `neighbours`."""
        if len(key) < _SHORTEST_WITH_TWO_SLIPS or not _is_spelt(key):
            return []
        found = process.extract(key, self._starting(key[0]), scorer=OSA.distance, score_cutoff=2, limit=None)
        return [(word, _TWO_SLIPS) for word, distance, _ in found if distance == 2]

    def continuations(self, key: str) -> list[tuple[str, float]]:
        """The longer words whose start is one slip from an unfinished word. This also takes a scan."""
        if len(key) < _SHORTEST_TRUSTED or not _is_spelt(key):
            return []
        found = {
            word: _TWO_SLIPS
            for length in range(len(key) - 1, len(key) + 2)
            for start, _, _ in process.extract(
                key, self._starts(key[0], length), scorer=OSA.distance, score_cutoff=1, limit=None
            )
            for word in self._starting(start)
            if len(word) > len(key)
        }
        return list(found.items())

    def _find_starts(self, letter: str, length: int) -> list[str]:
        """The different beginnings of this length, of the words with this first letter."""
        return list(dict.fromkeys(word[:length] for word in self._starting(letter) if len(word) >= length))

    def _neighbours(self, key: str) -> list[tuple[str, float]]:
        """The words one slip away, each with the chance of that slip."""
        if not _is_spelt(key):
            return []
        hashes = list(map(hash, _deletions(key)))
        bounds = self._hashes.searchsorted(hashes + [value + 1 for value in hashes]).tolist()
        spans = zip(bounds, bounds[len(hashes) :], strict=False)
        near = {word for first, last in spans if first < last for word in self._owners[first:last]}
        return [(word, _slip_chance(key, word)) for word in sorted(near) if OSA.distance(key, word) == 1]

    def _read_word(self, typed: str, unfinished: bool) -> tuple[str, bool]:
        key, parts = fold(typed), words(typed)
        if self.knows(key) or any(self.knows(fold(part)) for part in parts):
            return typed, True
        if len(parts) != 1 or is_unspaced(key) or not key[:1].isalpha():
            return typed, False
        if unfinished and (endings := self._starting(key)[:_COMPLETIONS_WEIGHED]):
            return self._forms[min(endings, key=self._rank.__getitem__)], True
        costs = {word: self._rank[word] * LIKELY_SLIP / chance for word, chance in self.neighbours(key)}
        if not costs:
            return typed, False
        best = min(costs, key=costs.__getitem__)
        trusted = len(key) >= _SHORTEST_TRUSTED or costs[best] < _COMMON_RANK
        return self._forms[best], trusted and len(best) >= _SHORTEST_TRUSTED

    def _starting(self, prefix: str) -> list[str]:
        places = starting_with(self._sorted, prefix)
        return self._sorted[places.start : places.stop]


def known_words(texts: Sequence[str], unlabelled: Sequence[str], general: Sequence[str] = ()) -> list[str]:
    """The words for a `Speller`: the user's by frequency, then the rest of a `general` vocabulary.

    A word seen once in unlabelled text is left out, since it is often a typo itself.
    """
    counts = Counter(word for text in texts for word in words(text))
    others = Counter(word for text in unlabelled for word in words(text))
    counts.update({word: count for word, count in others.items() if count > 1 or word in counts})
    own = [word for word, _ in counts.most_common(_MOST_WORDS)]
    return list(dict.fromkeys([*own, *(word for piece in general for word in words(piece))]))


def _is_spelt(key: str) -> bool:
    """Whether a slip can be told from another word. In a number or in Han, it cannot."""
    return _SHORTEST - 1 <= len(key) <= _LONGEST and not key.isdigit() and not is_unspaced(key)


def _deletions(key: str) -> list[str]:
    return [key[:place] + key[place + 1 :] for place in range(len(key) + 1)]


def _slip_chance(typed: str, meant: str) -> float:
    """For two words that are one slip apart."""
    if len(typed) == len(meant):
        likely = sorted(typed) == sorted(meant)
    else:
        likely = len(typed) < len(meant) or any(
            typed[place] == typed[place - 1] and typed[:place] + typed[place + 1 :] == meant
            for place in range(1, len(typed))
        )
    return LIKELY_SLIP if likely else _UNLIKELY_SLIP
