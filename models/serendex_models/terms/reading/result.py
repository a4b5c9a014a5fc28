"""A reading of a text: what was typed, and what else it may mean."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import islice
from math import prod
from typing import NamedTuple, Self

from serendex_models.terms.english import FUNCTION_WORDS
from serendex_models.terms.reading.tokens import WORD, lower
from serendex_models.terms.suggestion import Suggestion
from serendex_models.terms.words import clean

MOST_WORDS = 32
"""The words of a text that get alternatives. Later ones stay as they are."""

_SEARCHED_WORD = re.compile(rf"\d+(?:,\d{{3}})+\w*|(?:\d+-)?\d+/\d+\w*|{WORD.pattern}")
_MOST_VARIANTS = 4
"""Of each kind, which bounds the size of a query."""


class Alternative(NamedTuple):
    """Stands for the characters of a reading's text from `start` up to `end`."""

    start: int
    end: int
    text: str
    chance: float = 1
    """For another spelling of the same thing, its share of the uses of that one and the typed one."""

    def overlaps(self, other: "Alternative") -> bool:
        return self.start < other.end and other.start < self.end


@dataclass(frozen=True)
class Reading:
    """What a terms model makes of a finished text. It adds to what was typed, and drops nothing.

    Attributes:
        text: What was typed, in lower case and with plain signs.
        words: Its words other than function words. A fraction is one word.
        equivalents: Other ways to write the same thing: a size, a code, a compound, a synonym.
        forms: Words as most documents have them, where that differs by an accent, an apostrophe or a plural.
        corrections: What a word may be a misspelling of, likeliest first.
        terms: What the text describes, if it may be a description.
        described: The chance that it is one.
        prose: Whether it is a sentence that finds long texts by its own words.
        typed: The text as it was given.
    """

    text: str
    words: tuple[Alternative, ...] = ()
    equivalents: tuple[Alternative, ...] = ()
    forms: tuple[Alternative, ...] = ()
    corrections: tuple[Alternative, ...] = ()
    terms: tuple[Suggestion, ...] = ()
    described: float = 0
    prose: bool = False
    typed: str = ""

    @classmethod
    def of(cls, text: str) -> Self:
        """The reading that adds nothing."""
        lowered = " ".join(lower(clean(text)).split())
        found = (
            word
            for word in _SEARCHED_WORD.finditer(lowered)
            if word[0] not in FUNCTION_WORDS and word[0] != "&"
        )
        words = tuple(Alternative(*word.span(), word[0]) for word in islice(found, MOST_WORDS))
        return cls(lowered, words, typed=text)

    def likely(self) -> list[Alternative]:
        """The corrections that are likelier than the word as typed."""
        return [one for one in self.corrections if one.chance > self.as_typed(one)]

    def corrected(self) -> Suggestion | None:
        """The text with its likeliest corrections, if it has any."""
        chosen = _apart(self.likely())
        chance = prod(one.chance for one in chosen)
        return Suggestion.of_kind("correction", self.written(chosen), chance) if chosen else None

    def spelt(self, corrections: Iterable[Alternative] = ()) -> list[str]:
        """The text with some corrections, in each of the documents' spellings. The usual one is first."""
        corrections = list(corrections)
        usual = _apart(one for one in (*self.equivalents, *self.forms) if one.chance > 0.5)
        others = [[one] for one in (*self.equivalents, *self.forms) if one not in usual]
        texts = [self.written([*corrections, *first, *usual]) for first in [[], *others][:_MOST_VARIANTS]]
        return list(dict.fromkeys([*texts, self.written(corrections)]))

    def variants(self) -> list[str]:
        """Every text that should find documents: the spellings, without and with each likely correction."""
        likely = self.likely()
        others = [self.spelt([one, *likely])[0] for one in likely[:_MOST_VARIANTS]]
        return list(dict.fromkeys([*self.spelt(), *(self.spelt(likely) if likely else ()), *others]))

    def is_typed(self, text: str) -> bool:
        """Whether one of its spellings is the typed text, letter case and spacing aside."""
        return text.split() == clean(self.typed).lower().split()

    def written(self, alternatives: Iterable[Alternative]) -> str:
        """The text with these in place. Of two that overlap, the earlier in the list is taken."""
        text = self.text
        for one in sorted(_apart(alternatives), reverse=True):
            text = text[: one.start] + one.text + text[one.end :]
        return text

    def as_typed(self, correction: Alternative) -> float:
        """The chance that the word which it corrects is right."""
        return max(1 - _chance_at(correction, self.corrections), 0)

    def keeping(self, is_kept: Callable[[str], bool]) -> Self:
        """Without the corrections and terms whose text fails a test.

        A word is no less likely to be misspelt for that, so its other corrections take their chance.
        """
        kept = [one for one in self.corrections if is_kept(one.text)]
        corrections = (
            one._replace(chance=one.chance * _chance_at(one, self.corrections) / _chance_at(one, kept))
            for one in kept
        )
        terms = tuple(one for one in self.terms if is_kept(one.term))
        return replace(
            self, corrections=tuple(corrections), terms=terms, described=self.described * bool(terms)
        )


def _chance_at(one: Alternative, others: Iterable[Alternative]) -> float:
    """The sum over the alternatives for the same word."""
    return sum(other.chance for other in others if other.end == one.end)


def _apart(alternatives: Iterable[Alternative]) -> list[Alternative]:
    kept: list[Alternative] = []
    for one in alternatives:
        if not any(map(one.overlaps, kept)):
            kept.append(one)
    return kept
