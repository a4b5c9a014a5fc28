"""Completes and corrects what is being typed. It never runs a network."""

from collections.abc import Collection, Iterator
from functools import lru_cache
from math import inf, prod
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import OSA

from serendex_models.terms.complete.table import PrefixTable
from serendex_models.terms.english import FUNCTION_WORDS
from serendex_models.terms.plurals import singular
from serendex_models.terms.reading.choices import SIGNALS, Choice, Choices
from serendex_models.terms.reading.reader import Reader
from serendex_models.terms.reading.result import MOST_WORDS, Alternative, Reading
from serendex_models.terms.reading.tokens import fold, gap_between, join_keys, lower, phrase_key
from serendex_models.terms.runtime import Floats, highest

# These limit the work. Candidates are spare because plurals merge and some are blocked.
_SPARE, _MOST_NEXT, _LEAST_START, _LEAST_CHANCE = 7, 60, 0.02, 1e-5
_WITH_ALL, _WITH_EACH, _COUNT = (SIGNALS.index(name) for name in ("with_all", "with_each", "count"))
_SHORTEST_WHOLE_WORD = 4
_LIKELY, _SURE = 0.5, 0.95
_LEAST_GUESS = 0.002
"""The chance of a word that does not start with the typed letters."""
_LEAST_PRIOR = 0.05
"""Of a word that is offered by itself. Function words, fragments and misspellings have less."""
_GOES_ON = 0.02
"""The share of the best completion's chance that passes to the phrases that continue it."""


class Match(NamedTuple):
    chance: float
    text: str
    corrected: bool
    documents: float = 0
    """How many have all its words. One of the owner's names counts as any number."""

    @property
    def is_name(self) -> bool:
        return self.documents == inf


class Completer:
    """`uncomposed` words are offered only as part of a name in the table."""

    def __init__(self, reader: Reader, table: PrefixTable, uncomposed: Collection[str]) -> None:
        self._reader, self._index, self._table, self._uncomposed = reader, reader.index, table, uncomposed
        self._following = lru_cache(5_000)(self._find_following)

    def complete(self, text: str, top: int) -> list[Match]:
        """The likeliest first. Their chances add up to 1 at most."""
        lowered = " ".join(lower(text).split()) + " " * text[-1:].isspace()
        words = self._reader.words(lowered)
        if not 0 < len(words) <= MOST_WORDS:
            return []
        unfinished = lowered[words[-1].end :] in ("", "'", ".", "&")
        last = words[-1] if unfinished else Alternative(len(lowered), len(lowered), "")
        if lowered.endswith(" ."):  # As in ".net".
            unfinished, last = True, Alternative(len(lowered) - 1, len(lowered), ".")
        found: list[Match] = []
        for start in self._starts(lowered, words, last):
            if unfinished:
                found += self._last_words(start, lowered[last.start : last.end], top + _SPARE)
            else:
                found += self._next_words(start, top + _SPARE)
        return _merged(found)

    def _starts(self, lowered: str, words: list[Alternative], last: Alternative) -> Iterator[Match]:
        """The text before the last word, as typed and with each correction, spelt as in the documents."""
        finished = [word for word in words if word.end <= last.start]
        # A last word that is whole helps to tell what the others mean.
        is_whole = finished and len(last.text) >= _SHORTEST_WHOLE_WORD and self._index.lemma(last.text)
        found = self._reader.corrections(words if is_whole else finished)
        reading = Reading(
            lowered[: last.start],
            corrections=tuple(map(self._as_held, (one for one in found if one.end <= last.start))),
        )
        forms = [word._replace(text=form) for word in finished if (form := self._index.form(word.text))]
        doubtful = {one.end: one for one in reading.corrections}.values()
        options = {reading.written(forms): prod(map(reading.as_typed, doubtful))}
        likely = reading.likely()
        for one in reading.corrections:
            others = {other.end: other.chance for other in reversed(likely) if other.end != one.end}
            options.setdefault(reading.written([one, *likely, *forms]), one.chance * prod(others.values()))
        total = max(sum(options.values()), 1)
        for place, (text, chance) in enumerate(options.items()):
            if chance >= _LEAST_START or not place:
                yield Match(chance / total, text, corrected=place > 0)

    def _as_held(self, correction: Alternative) -> Alternative:
        """In the singular, where the documents lack the plural that it would give."""
        key = fold(correction.text)
        return correction._replace(
            text=self._index.form(key) or self._index.usual_form(key) or correction.text
        )

    def _last_words(self, start: Match, typed: str, most: int) -> list[Match]:
        before, key = self._reader.usual_keys(start.text), fold(typed)
        choices = self._reader.chooser.unfinished([*before, key], most)
        chances, documents = choices.chances(), self._documents(choices, before)
        as_typed = [not choice.is_correction for choice in choices.each]
        named = self._named(start, phrase_key(start.text + typed), documents[as_typed].sum(), most)
        left = start.chance - sum(match.chance for match in named)
        # A word that is likely right, though no document has it, is something that is not sold.
        unsold = 0 if self._index.lemma(key) else chances[0]
        composed = []
        for row, choice in enumerate(choices.each):
            least = _LEAST_CHANCE if choice.kind in ("kept", "completed") else _LEAST_GUESS
            one_typo = choice.is_correction and _is_one_typo(key, "".join(choice.keys))
            if chances[row] < least or (choice.is_correction and unsold > (_SURE if one_typo else _LIKELY)):
                continue
            match = self._written(start, choice, typed, documents[row])._replace(chance=left * chances[row])
            names = (
                self._named(match, phrase_key(match.text), match.documents, most)
                if choice.is_correction
                else []
            )
            named += names
            if self._is_offered(match, choice, related=choices.signals[row, _WITH_EACH] > 0):
                composed.append(match._replace(chance=match.chance - sum(one.chance for one in names)))
        best = max(composed, default=None)
        if best and best.documents and phrase_key(best.text).rpartition(" ")[2] not in FUNCTION_WORDS:
            composed.remove(best)
            composed += self._continued(
                best._replace(text=best.text + gap_between(best.text[-1], "")), _GOES_ON, most
            )
        return named + composed

    def _written(self, start: Match, choice: Choice, typed: str, documents: float) -> Match:
        """A word is spelt as the documents have it, and a value as it was typed."""
        reader, index, word = self._reader, self._index, choice.keys[-1]
        lead = start.text[: reader.words(start.text)[-1].start] if choice.kind == "joined" else start.text
        corrected = start.corrected or choice.is_correction
        if not index.number(word) and index.usual_form(word):  # They have only the other number.
            choice, corrected = choice._replace(keys=(*choice.keys[:-1], fold(index.usual_form(word)))), True
        elif choice.kind == "kept" and not index.form(word):
            return Match(
                0, lead + typed, corrected, documents or index.count(reader.usual_keys(lead + typed))
            )
        return Match(0, lead + reader.written(choice), corrected, documents)

    def _next_words(self, start: Match, most: int) -> list[Match]:
        keys = self._reader.keys(start.text)
        is_composed = keys[-1] not in self._uncomposed and not FUNCTION_WORDS.issuperset(keys)
        documents = self._index.count(self._reader.usual_keys(start.text)) if is_composed else 0
        named = self._named(start, join_keys(keys), documents, most, finished=True)
        left = start._replace(chance=start.chance - sum(match.chance for match in named), documents=documents)
        return named + (self._continued(left, 1 - _GOES_ON, most) if is_composed else [])

    def _continued(self, start: Match, share: float, most: int) -> list[Match]:
        """A text that ends with a whole word, and with a `share` of its chance the words that may follow."""
        before = self._reader.usual_keys(start.text)
        following = self._following(tuple(before))[:most] if start.documents else []
        found = [
            Match(start.chance * share * chance, start.text + form, start.corrected, count)
            for form, chance, count in following
        ]
        whole = start._replace(
            chance=start.chance - sum(one.chance for one in found), text=start.text.rstrip(" ,-")
        )
        return (
            [whole, *found]
            if start.documents or (start.corrected and all(map(self._index.lemma, before)))
            else found
        )

    def _find_following(self, keys: tuple[str, ...]) -> list[tuple[str, float, int]]:
        """The likeliest next words, each with its chance and its documents."""
        index = self._index
        lemmas, counts = index.followers(keys)
        priors = index.prior[lemmas]
        scores = counts * priors * (priors >= _LEAST_PRIOR) * ~np.isin(lemmas, list(map(index.lemma, keys)))
        total = float(scores.sum())
        return [
            (index.forms[lemmas[at]], score / total, int(counts[at]))
            for at, score in highest(scores, _MOST_NEXT)
        ]

    def _named(
        self, start: Match, key: str, documents: float, most: int, *, finished: bool = False
    ) -> list[Match]:
        """The owner's names that start with a key. They share its chance with its `documents`."""
        shares = self._table.shares(key, documents, most, finished=finished)
        return [Match(start.chance * share, entry.text, start.corrected, inf) for entry, share in shares]

    def _documents(self, choices: Choices, before: list[str]) -> Floats:
        """For each choice, the documents that have it with all the words before it."""
        alone = np.array([len(before) == (choice.kind == "joined") for choice in choices.each])
        composed = np.array([choice.keys[-1] not in self._uncomposed for choice in choices.each])
        known = alone | all(map(self._index.lemma, before))
        counts = np.expm1(np.where(alone, choices.signals[:, _COUNT], choices.signals[:, _WITH_ALL]))
        return np.asarray(counts.round() * composed * known)

    def _is_offered(self, match: Match, choice: Choice, *, related: bool) -> bool:
        """A later word must share a document with one that was typed, unless it was typed itself."""
        word = choice.keys[-1]
        if word in self._uncomposed:
            return False
        if " " not in match.text and choice.kind != "kept":
            is_meant = match.corrected and match.chance > _LIKELY
            return is_meant or bool(self._index.prior[self._index.lemma(word)] >= _LEAST_PRIOR)
        related |= choice.kind == "kept" and all(map(self._index.lemma, self._reader.keys(match.text)))
        return bool(match.documents or related) and match.text not in FUNCTION_WORDS


def _is_one_typo(typed: str, meant: str) -> bool:
    return min(OSA.distance(typed, meant), OSA.distance(singular(typed), singular(meant))) <= 1


def _merged(matches: list[Match]) -> list[Match]:
    """A phrase and its plural become one, spelt as the likelier, or as a completion of what was typed."""
    found: dict[str, Match] = {}
    for match in sorted(matches, key=lambda match: (match.corrected, -match.chance)):
        known = found.get(identity := _identity(match.text))
        found[identity] = known._replace(chance=known.chance + match.chance) if known else match
    return sorted((match for match in found.values() if match.chance > 0), key=lambda match: -match.chance)


@lru_cache(50_000)
def _identity(text: str) -> str:
    return " ".join(map(singular, phrase_key(text).split()))
