"""Completes and corrects what was typed, from tables alone. It never runs a network."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from serendex_models.terms.blocking import Blocklist
from serendex_models.terms.complete.index import WordIndex
from serendex_models.terms.complete.readings import Reader, Reading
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
_FEW_DOCUMENTS = 2
_SHORTEST_WHOLE_WORD = 3
_WORDS_OF_A_QUERY = 3
"""So few words, with no function word, are a query if they find a document for each word after the first."""
_DOCUMENTS_OF_A_QUERY = 2
"""Otherwise, two words that this many documents hold are as likely a query as a description. Each further
word, and a function word, multiplies it by `_MORE_FOR_PROSE`."""
_MORE_FOR_PROSE = 4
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
    by_key: dict[str, Match] = field(default_factory=dict)
    query_chance: float = 0
    """The chance that the text is a query, not a description. At 1, the network need not be asked."""

    def add(self, identity: str, match: Match) -> None:
        """Matches of one identity become one suggestion, spelt as the heavier."""
        if known := self.by_key.get(identity):
            lighter, heavier = (known, match) if known.weight < match.weight else (match, known)
            if known.text.replace("-", " ") != match.text.replace("-", " "):
                match = heavier._replace(weight=heavier.weight + lighter.weight)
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
        if len(typed.words) > _MOST_WORDS:
            self._add(found, typed, top)
        else:
            self._add_in_either_number(found, typed, top)
            for reading in self._reader.corrections(typed, found.total):
                self._add_in_either_number(found, reading, top)
            for reading in () if found.total else self._reader.corrections(typed, 0, thorough=True):
                self._add_in_either_number(found, reading, top)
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
            readings += [
                other
                for one in readings
                if not self._support(one)
                for other in self._reader.other_numbers(one)
            ]
            weighed = [(self._support(one) * one.chance, _written(one), one) for one in readings]
            if found := [each for each in weighed if each[0]]:
                return found
        return []

    def _add_in_either_number(self, found: Candidates, reading: Reading, top: int) -> None:
        """People search for "baby monitors" where the titles say "baby monitor"."""
        before = found.total
        self._add(found, reading, top)
        if found.total - before < _FEW_DOCUMENTS * reading.chance:
            for other in self._reader.other_numbers(reading):
                self._add(found, other, top)

    def _add(self, found: Candidates, reading: Reading, top: int) -> None:
        key = join_keys([word.key for word in reading.words])
        whole_wins = self._add_entries(found, reading, key, top)
        over = not reading.unfinished or (whole_wins and len(key) > _SHORTEST_WHOLE_WORD)
        if self._index and len(reading.words) <= _MOST_WORDS and (len(reading.words) > 1 or over):
            self._add_composed(found, reading, self._index, top, over=over)

    def _add_entries(self, found: Candidates, reading: Reading, key: str, top: int) -> bool:
        """Returns whether the text as it stands outweighs all that it could go on to."""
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

    def _add_composed(
        self, found: Candidates, reading: Reading, index: WordIndex, top: int, *, over: bool
    ) -> None:
        """The typed words with the last one finished, or as they are and with a next word."""
        *before, last = reading.words
        typed = [index.number(word.key) or 0 for word in before]
        if not all(typed):
            return
        number = index.number(last.key)
        if reading.unfinished:
            candidates = index.starting_with(last.key)
        else:
            candidates = range(number, number + 1) if number else range(0)
        best, total = index.companions(typed, candidates, top) if before else ([], 0)
        if number and not (before or reading.unfinished or reading.chance == 1):
            total = index.weight(number)  # The table lacks generic words, which are still worth correcting.
            best = [(number, total)] if total else []
        keys = [word.key for word in before]
        start = "".join([word.gap + word.form for word in before]) + last.gap
        found.total += total * reading.chance
        for word, weight in best:
            match = Match(weight * reading.chance, start + index.forms[word], reading)
            found.add(_identity(join_keys([*keys, index.keys[word]])), match)
        # Next words are for a word that is plainly over, and a function word alone says too little.
        over |= len(best) == 1 and best[0][0] == number and len(last.key) >= _SHORTEST_WHOLE_WORD
        if number and over and reading.chance == 1 and (before or last.key not in FUNCTION_WORDS):
            best, total = index.followers([*typed, number], top)
            found.total += total * _NEXT_WORD
            for word, weight in best:
                text = start + last.form + gap_between(last.key, index.keys[word]) + index.forms[word]
                key = join_keys([*keys, last.key, index.keys[word]])
                found.add(_identity(key), Match(weight * _NEXT_WORD, text, reading))

    def _support(self, reading: Reading) -> float:
        """How many documents have all its words. One of the user's own names counts without any."""
        keys = [word.key for word in reading.words]
        weight = self._table.weight(self._table.exactly(join_keys(keys)))
        if self._index and all(numbers := [self._index.number(key) or 0 for key in keys]):
            return max(weight, self._index.lines_with(numbers))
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
        prose = len(keys) > _WORDS_OF_A_QUERY or not _PROSE_WORDS.isdisjoint(keys[:-1])
        if best.pinned:
            return 1
        if not (prose or best.reading.doubtful):
            mid_word = typed.unfinished and keys[-1] not in phrase_key(best.text).split()
            if mid_word or best.reading.chance != 1 or found.total >= len(keys) - 1:
                return 1
        needed = _DOCUMENTS_OF_A_QUERY * _MORE_FOR_PROSE ** (max(len(keys) - 2, 0) + prose)
        documents = found.total / best.reading.chance
        evidence = found.total if best.reading.doubtful else documents
        chance: float = max(evidence / (evidence + needed), _FINDS_DOCUMENTS * min(documents, 1))
        return 1 if chance >= _SURELY_A_QUERY else chance


def _identity(key: str) -> str:
    """What a phrase shares with its plural."""
    return " ".join(map(singular, key.split()))


def _written(reading: Reading) -> str:
    return "".join(word.gap + word.form for word in reading.words)
