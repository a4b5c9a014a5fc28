"""The ways to read what was typed: literally, and with words respelt, joined or split."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import product
from math import prod
from typing import NamedTuple

from serendex_models.terms.complete.index import WordIndex, starting_with
from serendex_models.terms.complete.spelling import LIKELY_SLIP, Speller
from serendex_models.terms.complete.table import PrefixTable
from serendex_models.terms.complete.tokens import WORD, fold, gap_between
from serendex_models.terms.english import FUNCTION_WORDS, dictionary_forms
from serendex_models.text import is_unspaced

# Chances against that of typing the text rightly, set by hand beside those of slips in spelling.py.
_RESPACED, _RESPACED_NO_SUCH_WORD, _RESPACED_BY_CHANCE = 0.3, 0.9, 0.01
OTHER_NUMBER = 0.3
_NO_SUCH_WORD = 25
"""How much likelier a slip is where the result is no word."""
_NEGLIGIBLE = 0.01
_SHORTEST_DOUBTED = 3
_MOST_UNKNOWN_WORDS, _EDITS_OF_A_WORD, _MOST_READINGS = 3, 10, 10
_LONGEST_PIECE = 16
_CONJUNCTIONS = {"and": "&", "&": "and"}


class TypedWord(NamedTuple):
    gap: str
    """The separator before it."""
    form: str
    key: str


class Reading(NamedTuple):
    words: list[TypedWord]
    unfinished: bool
    """Whether the last word may go on."""
    chance: float = 1
    doubtful: bool = False
    """Whether it changes a word that is rightly spelt."""


class _Edit(NamedTuple):
    """Puts `keys` in place of the typed words from `start` up to `stop`."""

    weight: float
    chance: float
    start: int
    stop: int
    keys: tuple[str, ...]
    unfinished: bool = False


class Reader:
    def __init__(self, table: PrefixTable, index: WordIndex | None, speller: Speller) -> None:
        self._table, self._index, self._speller = table, index, speller
        named = (entry for entry in table.entries if entry.name)
        self._counts = Counter(word for entry in named for word in entry.key.split())
        self._forms: dict[str, str] = {}
        if index is not None:
            shown = [number for number, form in enumerate(index.forms) if form]
            self._counts.update({index.keys[number]: index.count(number) for number in shown})
            self._forms = {index.keys[number]: index.forms[number] for number in shown}

    def literal(self, lowered: str) -> Reading:
        """Each word is spelt as the documents spell it, so that a search for it finds them."""
        words: list[TypedWord] = []
        end = 0
        for found in WORD.finditer(lowered):
            gap = lowered[end : found.start()]
            gap, end = "" if not words else gap if gap in ("", "-") else " ", found.end()
            for piece in [found[0]] if lowered.isascii() else self._pieces(found[0]):
                key = fold(piece)
                words.append(TypedWord(gap, self._forms.get(key, piece), key))
                gap = ""
        return Reading(words, lowered[end:] in ("", "'", ".", "&"))

    def corrections(self, typed: Reading, support: float, *, thorough: bool = False) -> list[Reading]:
        """The other readings worth trying, given the weight that the literal one found.

        `thorough` adds the corrections that take a scan of the vocabulary.
        """
        places = range(len(typed.words))
        unknown = [] if support else [place for place in places if not self._is_word(typed, place)]
        if len(unknown) > _MOST_UNKNOWN_WORDS or (thorough and not unknown):
            return []
        choices: list[tuple[_Edit, ...]]
        if unknown:
            each = (sorted(self._edits(typed, place, 0, thorough), reverse=True) for place in unknown)
            # A rare word of the documents may also be right as it is.
            kept = (
                [None] if self._index and self._index.number(typed.words[at].key) else [] for at in unknown
            )
            options = (edits[:_EDITS_OF_A_WORD] + keep for edits, keep in zip(each, kept, strict=True))
            choices = list(dict.fromkeys(edits for some in product(*options) if (edits := _apart(some))))
        else:
            choices = [(edit,) for place in places for edit in self._edits(typed, place, support, False)]
        if len(choices) > _MOST_READINGS:
            choices.sort(key=lambda edits: -prod(edit.weight for edit in edits))
        return [self._edited(typed, edits) for edits in choices[:_MOST_READINGS]]

    def _listed(self, key: str) -> str | None:
        """The word as the model has it, which may be in the singular."""
        return next((form for form in dictionary_forms(key, noun=True) if form in self._counts), None)

    def _pieces(self, run: str) -> Iterator[str]:
        """Cuts kana and Han at the longest known words. What starts a word stays whole."""
        while (
            is_unspaced(run)
            and self._index
            and not starting_with(self._index.keys, fold(run[:_LONGEST_PIECE]))
        ):
            lengths = range(min(len(run), _LONGEST_PIECE), 1, -1)
            length = next((length for length in lengths if self._index.number(fold(run[:length]))), 1)
            yield run[:length]
            run = run[length:]
        if run:
            yield run

    def _is_word(self, typed: Reading, place: int) -> bool:
        """Whether it is a rightly spelt word of the model's, or the start of one."""
        key = typed.words[place].key
        if self._listed(key) and self._speller.knows(key):
            return True
        return typed.unfinished and place == len(typed.words) - 1 and bool(self._table.starting_with(key))

    def _edits(self, typed: Reading, place: int, support: float, thorough: bool) -> Iterator[_Edit]:
        """Those that could matter beside the typed word and what it found."""
        counts, key = self._counts, typed.words[place].key
        last = typed.unfinished and place == len(typed.words) - 1
        least = _NEGLIGIBLE * max(support, counts[key]) if support else 0
        if (len(key) >= _SHORTEST_DOUBTED or not support) and key not in FUNCTION_WORDS:
            for other, chance in self._respellings(
                key, last, thorough, starts_a_word=last and support > 0 and key not in counts
            ):
                if (weight := chance * counts[other]) > least:
                    yield _Edit(weight, chance, place, place + 1, (other,))
            for cut in range(1, len(key)):
                if (
                    key[:cut] in counts
                    and (edit := self._split(key, cut, place, last))
                    and edit.weight > least
                ):
                    yield edit
        if not support:
            yield from self._slips_at_spaces(typed, place)
        if key in _CONJUNCTIONS and (weight := _RESPACED * counts[_CONJUNCTIONS[key]]):
            yield _Edit(weight, _RESPACED, place, place + 1, (_CONJUNCTIONS[key],))
        # A pair is joined from its second word, and also from its first where that may be unknown.
        for start in (place - 1, place) if key not in counts else (place - 1,):
            if (
                0 <= start < len(typed.words) - 1
                and (edit := self._join(typed, start))
                and edit.weight > least
            ):
                yield edit

    def _respellings(
        self, key: str, unfinished: bool, thorough: bool, *, starts_a_word: bool
    ) -> list[tuple[str, float]]:
        speller = self._speller
        if starts_a_word or speller.knows(key):
            return [] if thorough else speller.neighbours(key)
        found = speller.neighbours(key)
        if key.endswith("s"):  # The documents may have only the singular.
            found = found + [(other, chance * OTHER_NUMBER) for other, chance in speller.neighbours(key[:-1])]
        if thorough:
            found = found + speller.distant(key) + (speller.continuations(key) if unfinished else [])
        return [(other, chance * _NO_SUCH_WORD) for other, chance in found]

    def _split(self, key: str, cut: int, place: int, unfinished: bool) -> _Edit | None:
        """A split must give a known phrase, as in "icecream": many words hold two others by chance."""
        halves = first, second = key[:cut], key[cut:]
        rows = (self._table.starting_with if unfinished else self._table.exactly)(f"{first} {second}")
        if rows and (len(second) > 1 or not self._speller.knows(key)):
            chance = _RESPACED if self._speller.knows(key) else _RESPACED_NO_SUCH_WORD
            return _Edit(chance * self._counts[first], chance, place, place + 1, halves, unfinished)
        if min(len(first), len(second)) > 1 and not self._speller.knows(key):
            return self._respaced(first, second, _RESPACED_BY_CHANCE, place, place + 1)
        return None

    def _slips_at_spaces(self, typed: Reading, place: int) -> Iterator[_Edit]:
        """A letter typed for a space, or swapped with one."""
        keys = [word.key for word in typed.words]
        key, edits = keys[place], []
        if not self._speller.knows(key):
            for cut in range(1, len(key) - 1):
                edits.append(self._respaced(key[:cut], key[cut + 1 :], _RESPACED_BY_CHANCE, place, place + 1))
        for start in range(max(place - 1, 0), min(place + 1, len(keys) - 1)):
            joined = keys[start] + keys[start + 1]
            for cut in (len(keys[start]) - 1, len(keys[start]) + 1):
                edits.append(self._respaced(joined[:cut], joined[cut:], LIKELY_SLIP, start, start + 2))
        return filter(None, edits)

    def _respaced(self, first: str, second: str, chance: float, start: int, stop: int) -> _Edit | None:
        if first not in self._counts or not (listed := self._listed(second)):
            return None
        return _Edit(
            chance * min(self._counts[first], self._counts[listed]), chance, start, stop, (first, listed)
        )

    def _join(self, typed: Reading, start: int) -> _Edit | None:
        """Joined, "head phones" is a known word. "pen d" only starts one, most likely by chance."""
        key = typed.words[start].key + typed.words[start + 1].key
        if key in self._counts and len(typed.words[start + 1].key) > 1:
            return _Edit(_RESPACED * self._counts[key], _RESPACED, start, start + 2, (key,))
        if typed.unfinished and start + 2 == len(typed.words) and (rows := self._table.starting_with(key)):
            weight = _RESPACED_BY_CHANCE * self._table.weight(rows)
            return _Edit(weight, _RESPACED_BY_CHANCE, start, start + 2, (key,), unfinished=True)
        return None

    def _edited(self, typed: Reading, edits: tuple[_Edit, ...]) -> Reading:
        words, unfinished, doubtful = list(typed.words), typed.unfinished, False
        for edit in reversed(edits):
            if edit.stop == len(typed.words):
                unfinished = edit.unfinished
            respelt = len(edit.keys) == edit.stop - edit.start
            doubtful |= respelt and all(
                self._speller.knows(word.key) for word in typed.words[edit.start : edit.stop]
            )
            gaps = (words[edit.start].gap, gap_between(edit.keys[0], edit.keys[-1]))
            words[edit.start : edit.stop] = (
                TypedWord(gap, self._forms.get(key, key), key)
                for gap, key in zip(gaps, edit.keys, strict=False)
            )
        return Reading(words, unfinished, prod(edit.chance for edit in edits), doubtful)


def _apart(edits: Iterable[_Edit | None]) -> tuple[_Edit, ...]:
    """Without those that overlap an earlier one, as when two halves of a word each propose to join them."""
    kept: list[_Edit] = []
    for edit in edits:
        if edit and not (kept and edit.start < kept[-1].stop):
            kept.append(edit)
    return tuple(kept)
