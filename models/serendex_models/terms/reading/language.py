"""The words of the language: evidence that a typed word is real, and the spelling of descriptions."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache

import numpy as np

from serendex_models.terms.english import FUNCTION_WORDS, dictionary_forms
from serendex_models.terms.reading.index import starting_with
from serendex_models.terms.reading.near import TYPO_SIGNALS, NearWords, typo_signals
from serendex_models.terms.reading.tokens import WORD, fold, lower
from serendex_models.terms.reading.weights import weights
from serendex_models.terms.words import words
from serendex_models.text import is_unspaced

# Nearly any short string is one typo from some word, so a short corrected word is no sign of sense.
_SHORTEST_TRUSTED = 5
_MOST_WORDS = 150_000
_COMPLETIONS_WEIGHED = 2_000

Forms = Callable[[str], Iterable[str]]
"""The forms under which a word may be listed."""


class Language:
    """`known` lists the words that a description is corrected towards, likeliest first.

    `valid` words, those of a dictionary, are only left alone.
    """

    def __init__(
        self, known: Sequence[str], valid: Iterable[str] = (), listed_as: Forms = dictionary_forms
    ) -> None:
        self._listed_as = listed_as
        self._forms: dict[str, str] = {}
        for word in known:
            self._forms.setdefault(fold(word), word)
        self._rank = {key: rank for rank, key in enumerate(self._forms, 1)}
        self.valid = frozenset(valid)
        self._sorted = sorted(self._rank)
        self.knows = lru_cache(20_000)(self._knows)
        self._read = lru_cache(20_000)(self._read_word)

    def in_dictionary(self, key: str) -> bool:
        return key in FUNCTION_WORDS or not self.valid.isdisjoint(dictionary_forms(key))

    def commonness(self, key: str) -> float:
        """From 0 for a word that is not listed, or is the last, to 1 for the first."""
        rank = min(self._rank.get(form, len(self._rank)) for form in dictionary_forms(key))
        return 1 - math.log1p(rank) / math.log1p(len(self._rank) + 1)

    def may_go_on(self, key: str) -> bool:
        """Whether a longer word that starts with it is likelier than the word itself."""
        return self._completed(key) not in (key, "")

    def strangeness(self, key: str) -> float:
        """How unlike the known words its runs of three letters are, from 0 to about 1."""
        counts = [self._trigrams[trigram] for trigram in _trigrams(key)]
        return 1 - math.log1p(min(counts, default=0)) / math.log1p(len(self._rank) / 100 + 1)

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

    @cached_property
    def _near(self) -> NearWords:
        return NearWords(self._sorted)

    @cached_property
    def _trigrams(self) -> Counter[str]:
        return Counter(_trigrams("  ".join(self._sorted)))

    def _knows(self, key: str) -> bool:
        return any(form in self._rank or form in self.valid for form in self._listed_as(key))

    def _completed(self, key: str) -> str:
        places = starting_with(self._sorted, key)[:_COMPLETIONS_WEIGHED]
        return min(self._sorted[places.start : places.stop], key=self._rank.__getitem__, default="")

    def _read_word(self, typed: str, unfinished: bool) -> tuple[str, bool]:
        key, parts = fold(typed), words(typed)
        if self.knows(key) or any(self.knows(fold(part)) for part in parts):
            return typed, True
        if len(parts) != 1 or is_unspaced(key) or not key[:1].isalpha():
            return typed, False
        if unfinished and (completed := self._completed(key)):
            return self._forms[completed], True
        if not (near := self._near.within(key, 1)):
            return typed, False
        typos = np.array([typo_signals(key, word) for word in near]) @ weights("finished", TYPO_SIGNALS)
        best = near[int((typos - np.log([self._rank[word] for word in near])).argmax())]
        return self._forms[best], len(best) >= _SHORTEST_TRUSTED


def known_words(texts: Sequence[str], unlabelled: Sequence[str], general: Sequence[str] = ()) -> list[str]:
    """The words for a `Language`: the user's by frequency, then the rest of a `general` vocabulary.

    A word seen once in unlabelled text is left out, since it is often a typo itself.
    """
    counts = Counter(word for text in texts for word in words(text))
    others = Counter(word for text in unlabelled for word in words(text))
    counts.update({word: count for word, count in others.items() if count > 1 or word in counts})
    own = [word for word, _ in counts.most_common(_MOST_WORDS)]
    return list(dict.fromkeys([*own, *(word for piece in general for word in words(piece))]))


def _trigrams(text: str) -> Iterable[str]:
    framed = f" {text} "
    return map("".join, zip(framed, framed[1:], framed[2:], strict=False))
