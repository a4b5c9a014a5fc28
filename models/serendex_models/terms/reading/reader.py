"""Reads a text against the words of the documents."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from heapq import nlargest
from itertools import islice

from serendex_models.terms.english import FUNCTION_WORDS
from serendex_models.terms.reading.choices import Choice, Choices, Chooser
from serendex_models.terms.reading.compounds import compounds
from serendex_models.terms.reading.index import WordIndex, starting_with
from serendex_models.terms.reading.intent import searches_prose
from serendex_models.terms.reading.language import Language
from serendex_models.terms.reading.result import MOST_WORDS, Alternative, Reading
from serendex_models.terms.reading.synonyms import Synonyms
from serendex_models.terms.reading.tokens import WORD, fold, gap_between
from serendex_models.terms.reading.values import Values
from serendex_models.text import is_unspaced

_LEAST_CHANCE, _MOST_CORRECTIONS = 0.001, 3
_LONGEST_PIECE = 16


class Reader:
    def __init__(self, index: WordIndex, language: Language, synonyms: Synonyms) -> None:
        self.index, self.language, self._synonyms = index, language, synonyms
        self.chooser = Chooser(index, language)
        self._values = Values(index)
        self.usual_keys = lru_cache(20_000)(self._usual_keys)
        self._likely = lru_cache(20_000)(self._find_likely)

    def read(self, text: str) -> Reading:
        """The alternatives of a finished text."""
        lowered = (reading := Reading.of(text)).text
        words = self.words(lowered)[:MOST_WORDS]
        synonyms = self._synonyms_of(words)
        return replace(
            reading,
            equivalents=(*synonyms, *self._respellings(lowered, words)),
            prose=searches_prose([fold(word.text) for word in reading.words], self.index),
            forms=tuple(self._usual_forms(lowered, words)),
            # A word that has a synonym is meant as it is.
            corrections=tuple(one for one in self.corrections(words) if not any(map(one.overlaps, synonyms))),
        )

    def words(self, lowered: str) -> list[Alternative]:
        """Each has its key as its text."""
        found = []
        for run in WORD.finditer(lowered):
            start = run.start()
            for piece in self._pieces(run[0]):
                found.append(Alternative(start, start := start + len(piece), fold(piece)))
        return [word for word in found if word.text]

    def keys(self, lowered: str) -> list[str]:
        return [word.text for word in self.words(lowered)]

    def corrections(self, words: Sequence[Alternative]) -> list[Alternative]:
        """What these finished words may be misspellings of, likeliest first."""
        found = []
        for chance, place, choice in self._likely(tuple(word.text for word in words)):
            first = words[place - 1 if choice.kind == "joined" else place]
            found.append(Alternative(first.start, words[place].end, self.written(choice), chance))
        return found

    def steps(self, typed: Sequence[str]) -> Iterator[tuple[int, Choices]]:
        """The choices at each place, from the rarest word on. Each takes the earlier ones as corrected."""
        keys, index = list(typed), self.index
        for place in sorted(range(len(keys)), key=lambda place: index.counts[index.lemma(keys[place])]):
            choices = self.chooser.finished(keys, place, typed[place - 1] if place else "")
            yield place, choices
            _, best = max(zip(choices.chances(), choices.each, strict=True))
            if best.kind == "respelt":
                keys[place] = best.keys[0]

    def written(self, choice: Choice) -> str:
        """As the documents spell its words."""
        first, *second = (self.index.form(key) or key for key in choice.keys)
        return first + "".join(gap_between(first, word) + word for word in second)

    def _usual_keys(self, lowered: str) -> list[str]:
        """The words of a text, with each value and compound as most documents have it."""
        usual = (one for one in self._respellings(lowered, self.words(lowered)) if one.chance > 0.5)
        return self.keys(Reading(lowered).written(usual))

    def _synonyms_of(self, words: Sequence[Alternative]) -> list[Alternative]:
        """One is the usual wording if the documents lack what was typed."""
        keys = [word.text for word in words]
        return [
            Alternative(
                words[first].start,
                words[last].end,
                meant,
                0.5 if self.index.count(keys[first : last + 1]) else 1,
            )
            for first, last, meant in self._synonyms.within(keys)
        ]

    def _respellings(self, lowered: str, words: Sequence[Alternative]) -> list[Alternative]:
        return [*islice(self._values.spellings(lowered), MOST_WORDS), *compounds(words, self.index)]

    def _find_likely(self, keys: tuple[str, ...]) -> list[tuple[float, int, Choice]]:
        found = [
            (chance, place, choice)
            for place, choices in self.steps(keys)
            for chance, choice in nlargest(
                _MOST_CORRECTIONS, zip(choices.chances()[1:], choices.each[1:], strict=True)
            )
            if chance >= _LEAST_CHANCE
        ]
        return sorted(found, reverse=True)

    def _usual_forms(self, lowered: str, words: Sequence[Alternative]) -> Iterator[Alternative]:
        """For an analyser that keeps accents, apostrophes and plurals apart."""
        for word in words:
            typed = lowered[word.start : word.end]
            usual = (word.text not in FUNCTION_WORDS and self.index.usual_form(word.text)) or typed
            if usual != typed:
                yield word._replace(text=usual)
            if usual.endswith("'s"):  # An apostrophe that a document has as an entity splits its word.
                yield word._replace(text=usual.removesuffix("'s"), chance=0)

    def _pieces(self, run: str) -> Iterator[str]:
        """Cuts kana and Han at the longest known words. What starts a word stays whole."""
        while is_unspaced(run) and not starting_with(self.index.keys, fold(run[:_LONGEST_PIECE])):
            lengths = range(min(len(run), _LONGEST_PIECE), 1, -1)
            length = next((length for length in lengths if self.index.number(fold(run[:length]))), 1)
            yield run[:length]
            run = run[length:]
        if run:
            yield run
