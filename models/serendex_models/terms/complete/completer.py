"""Completes and corrects what was typed, from tables alone. It never runs a network."""

from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

import numpy as np

from serendex_models.terms.blocking import Blocklist
from serendex_models.terms.complete.index import (
    Companion,
    Companions,
    TypedVariants,
    WordIndex,
    starting_with,
)
from serendex_models.terms.complete.readings import OTHER_NUMBER, Reader, Reading, TypedWord
from serendex_models.terms.complete.spelling import Speller
from serendex_models.terms.complete.table import PrefixTable
from serendex_models.terms.complete.tokens import gap_between, join_keys, lower, phrase_key
from serendex_models.terms.english import FUNCTION_WORDS
from serendex_models.terms.runtime import Flags
from serendex_models.terms.words import singular

_MOST_WORDS = 8
"""A longer text is looked up whole, and is neither corrected nor completed word by word."""
_SPARE, _SPARE_IF_BLOCKING = 4, 40
"""Candidates fetched beyond those asked for, since plurals merge and some are blocked."""
# The rest are set by hand, from reading the lists for ordinary typing.
_TYPED_IN_FULL = 3
_NEXT_WORD = 0.3
_SHORTEST_WHOLE_WORD = 3
_DOCUMENTS_OF_A_QUERY, _DOCUMENTS_OF_PROSE = 3, 5
"""A text that this many documents hold is a query, not a description. Prose has function words."""
_WORDS_OF_A_QUERY = 3
"""So is a text this short that finds any, while it is mid-word or misspelt."""
_PROSE_WORDS = FUNCTION_WORDS - {"and", "of", "t", "s", "i"}
_FINDS_DOCUMENTS = 0.2
"""The least chance of a query that finds a document, so that predictions never crowd it out."""
_SURELY_A_QUERY = 0.9
_START_OF_A_TERM, _DOUBTFUL_TERM = 0.95, 0.2
"""For a glossary, the chance that a term is meant by a word that starts it, or that is a slip away."""


class Match(NamedTuple):
    weight: float
    text: str
    reading: Reading
    """Its chance is 1 for a completion of the text as typed."""
    pinned: bool = False
    """A glossary's own term."""


@dataclass
class Candidates:
    """What the readings of a text find. Weights are in documents, and `total` includes those left off."""

    total: float = 0
    documents: int = 0
    """The most that any one reading finds, other than a doubtful one."""
    by_key: dict[str, Match] = field(default_factory=dict)
    query_chance: float = 0
    """The chance that the text is a query, not a description. At 1, the network need not be asked."""

    def add(self, identity: str, match: Match) -> None:
        """Matches of one identity become one suggestion, spelt as typed or else as the heavier."""
        if known := self.by_key.get(identity):
            lighter, heavier = (known, match) if known.weight < match.weight else (match, known)
            if known.text.replace("-", " ") != match.text.replace("-", " "):
                spelt = known if known.reading.chance == 1 != match.reading.chance else heavier
                match = spelt._replace(weight=heavier.weight + lighter.weight)
            else:
                # The same documents, found twice. A composed completion has the hyphens that were typed.
                match = heavier._replace(text=match.text if match.reading.chance == 1 else known.text)
        self.by_key[identity] = match

    def ranked(self) -> list[Match]:
        return sorted(self.by_key.values(), key=lambda match: -match.weight)


class Completer:
    """Without an `index`, only the table's entries are offered."""

    def __init__(self, table: PrefixTable, index: WordIndex | None, speller: Speller) -> None:
        self._table, self._index, self._speller = table, index, speller
        self._reader = Reader(table, index, speller)
        self._allowed: Flags | None = None

    def block(self, blocklist: Blocklist) -> None:
        """Keeps blocked entries from crowding out others. The caller still has to drop blocked matches."""
        entries = self._table.entries
        allowed = (
            [not blocklist.blocks(entry.text, pinned=entry.pinned) for entry in entries]
            if blocklist
            else None
        )
        self._allowed = None if allowed is None else np.array(allowed)

    def complete(self, text: str, top: int) -> Candidates:
        top += _SPARE if self._allowed is None else _SPARE_IF_BLOCKING
        typed, found = self._reader.literal(lower(text)), Candidates()
        if not typed.words:
            return found
        self._add(found, typed, top)
        if len(typed.words) <= _MOST_WORDS:
            for reading in self._reader.corrections(typed, found.total):
                self._add(found, reading, top)
            for reading in () if found.total else self._reader.corrections(typed, 0, thorough=True):
                self._add(found, reading, top)
        if found.by_key:
            found.query_chance = self._query_chance(typed, found)
        return found

    def readings(self, text: str) -> list[tuple[float, str, Reading]]:
        """The readings of a finished query that find documents or a term, with their weights and texts."""
        typed = self._reader.literal(lower(text))._replace(unfinished=False)
        if not 0 < len(typed.words) <= _MOST_WORDS:
            return []
        support = self._support(typed)
        for thorough in (False, True):
            readings = [typed, *self._reader.corrections(typed, support, thorough=thorough)]
            weighed = [(self._support(one) * one.chance, _written(one.words), one) for one in readings]
            if found := [each for each in weighed if each[0]]:
                return found
        return []

    def _add(self, found: Candidates, reading: Reading, top: int) -> None:
        key = join_keys([word.key for word in reading.words])
        whole_wins = self._add_entries(found, reading, key, top)
        if self._index is None or len(reading.words) > _MOST_WORDS:
            return
        *before, last = reading.words
        typed = tuple([self._index.variants(word.key) for word in before])
        if not all(typed):
            return
        only_word = self._add_last_words(found, reading, self._index, typed, top)
        # Next words are for a word that is plainly over, and a function word alone says too little.
        over = not reading.unfinished or (len(last.key) > _SHORTEST_WHOLE_WORD and (whole_wins or only_word))
        if (
            over
            and reading.chance == 1
            and (before or last.key not in FUNCTION_WORDS)
            and (variants := self._index.variants(last.key))
        ):
            followers = self._index.followers((*typed, variants), top)
            self._add_companions(found, reading, self._index, followers, _NEXT_WORD)

    def _add_entries(self, found: Candidates, reading: Reading, key: str, top: int) -> bool:
        """Returns whether the text as typed outweighs all of its completions."""
        table = self._table
        longer = table.starting_with(key if reading.unfinished else key + gap_between(key[-1], key[-1]))
        whole = table.exactly(key)
        if longer.start < whole.stop:
            longer = range(whole.stop, longer.stop)
        rest = table.weight(longer)
        found.total += rest * reading.chance
        weighed = [(entry.weight, entry) for entry in table.best(longer, top, self._allowed)]
        for entry in table.best(whole, top, self._allowed) if whole else ():
            weight = entry.weight * _TYPED_IN_FULL + (rest if entry.first_when_typed else 0)
            found.total += weight * reading.chance
            weighed.append((weight, entry))
        for weight, entry in weighed:
            match = Match(weight * reading.chance, entry.text, reading, entry.pinned)
            found.add(_identity(entry.name or entry.key) if self._index else entry.text, match)
        return bool(whole) and table.weight(whole) * _TYPED_IN_FULL > rest

    def _add_last_words(
        self, found: Candidates, reading: Reading, index: WordIndex, typed: TypedVariants, top: int
    ) -> bool:
        """Finishes the last word, or keeps it in either number. Returns whether it can only be kept."""
        key, finishing = reading.words[-1].key, range(0)
        only_word = False
        if reading.unfinished:
            finishing = starting_with(index.keys, key)
            if typed:  # The table has the ways to finish a first word.
                companions = index.companions(typed, finishing, top)
                self._add_companions(found, reading, index, companions, 1)
                only_word = [index.keys[one.word] for one in companions.best] == [key]
            if not (key.endswith("s") and self._speller.knows(key)):
                return only_word
        for word in index.variants(key):
            if word in finishing:
                continue
            same = index.keys[word] == key
            if typed:
                companions = index.companions(typed, range(word, word + 1), 1)
            # The table lacks generic words, which are still worth correcting.
            elif (not same or (reading.chance != 1 and not self._table.exactly(key))) and (
                weight := index.weight(word)
            ):
                companions = Companions([Companion(word, weight, [])], weight, index.count(word))
            else:
                continue
            kept = reading if same else reading._replace(chance=reading.chance * OTHER_NUMBER)
            self._add_companions(found, kept, index, companions, 1)
        return only_word

    def _add_companions(
        self, found: Candidates, reading: Reading, index: WordIndex, companions: Companions, share: float
    ) -> None:
        found.total += companions.weight * share * reading.chance
        found.documents = max(found.documents, 0 if reading.doubtful else companions.occurrences)
        for typed, group in groupby(companions.best, lambda companion: companion.typed):
            # A rare word is shown as it was typed, since the index has no form for it.
            before = [
                TypedWord(given.gap, index.forms[number], index.keys[number])
                if index.forms[number]
                else given
                for given, number in zip(reading.words, typed, strict=False)
            ]
            as_typed = before == reading.words[: len(typed)]
            source = reading if as_typed else reading._replace(chance=reading.chance * OTHER_NUMBER)
            start, keys = _written(before), [each.key for each in before]
            is_next = len(typed) == len(reading.words)
            for word, weight, _ in group:
                key = index.keys[word]
                gap = gap_between(keys[-1], key) if is_next else reading.words[len(typed)].gap
                match = Match(weight * share * reading.chance, start + gap + index.forms[word], source)
                found.add(_identity(join_keys([*keys, key])), match)

    def _support(self, reading: Reading) -> float:
        """How many documents have all its words. One of the user's own names counts without any."""
        keys = [word.key for word in reading.words]
        weight = self._table.weight(self._table.exactly(join_keys(keys)))
        if self._index and all(typed := tuple(map(self._index.variants, keys))):
            return max(weight, self._index.lines_with(typed))
        return weight

    def _query_chance(self, typed: Reading, found: Candidates) -> float:
        best = max(found.by_key.values(), key=lambda match: match.weight)
        keys = [word.key for word in typed.words]
        if self._index is None:
            if best.reading.doubtful:
                return _DOUBTFUL_TERM
            whole = not typed.unfinished or (
                len(keys[-1]) >= _SHORTEST_WHOLE_WORD and self._speller.knows(keys[-1])
            )
            return _START_OF_A_TERM if whole and not self._table.exactly(join_keys(keys)) else 1
        prose = not _PROSE_WORDS.isdisjoint(keys[:-1])
        if best.pinned or found.documents >= (_DOCUMENTS_OF_PROSE if prose else _DOCUMENTS_OF_A_QUERY):
            return 1
        if not (prose or best.reading.doubtful or len(keys) > _WORDS_OF_A_QUERY):
            mid_word = typed.unfinished and keys[-1] not in phrase_key(best.text).split()
            if len(keys) == 1 or mid_word or best.reading.chance != 1:
                return 1
        chance = found.total / (found.total + _DOCUMENTS_OF_PROSE * (len(keys) - 1 + prose) + 1)
        return (
            1
            if chance >= _SURELY_A_QUERY
            else max(chance, _FINDS_DOCUMENTS * min(found.total / best.reading.chance, 1))
        )


@lru_cache(50_000)
def _identity(key: str) -> str:
    """What a phrase shares with its plural."""
    return " ".join(map(singular, key.split()))


def _written(words: list[TypedWord]) -> str:
    return "".join([word.gap + word.form for word in words])
