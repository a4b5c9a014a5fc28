"""Finds the words that a typed one may be a misspelling of, and says how each differs from it."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import OSA, Levenshtein

from serendex_models.text import is_unspaced

TYPO_SIGNALS = (
    "swapped_letters",
    "lost_letter",
    "added_letter",
    "doubling",
    "wrong_vowel",
    "next_key",
    "wrong_letter",
    "first_letter",
    "last_letter",
    "share_changed",
    "sounds_changed",
    "same_sound",
)

_SHORTEST, _LONGEST = 2, 24
_LETTERS_FOR_EDITS = (3, 5, 8)
"""The lengths from which a word may have one typo, two and three. They only limit the search."""
_VOWELS = "aeiouy"
_KEYS = {
    key: (row, column + row / 2)
    for row, keys in enumerate(("qwertyuiop", "asdfghjkl", "zxcvbnm"))
    for column, key in enumerate(keys)
}
# Spellings of one sound. Vowels after the first letter and doubled letters are then dropped.
_SOUNDS = [
    (re.compile(spelling), sound)
    for spelling, sound in {
        "ph": "f",
        "t?[cs]h|[cst]i(?=[ao])": "S",
        "z|c(?=[eiy])": "s",
        "[cq]": "k",
        "x": "ks",
        r"\bwr": "r",
        r"\Bgh": "",
        r"d?g(?=[eiy])": "j",
        r"\b[aeiouy]": "A",
        r"\B[aeiouyhw]": "",
        r"(\w)\1+": r"\1",
    }.items()
]


def is_spelt(key: str) -> bool:
    """Whether a typo can be told from another word. In a number, a code or Han, it cannot."""
    return _SHORTEST <= len(key) <= _LONGEST and not any(map(str.isdigit, key)) and not is_unspaced(key)


class NearWords:
    def __init__(self, keys: Iterable[str]) -> None:
        self._keys = list(filter(is_spelt, keys))
        self._words = np.array(self._keys, object)
        self._lengths = np.fromiter(map(len, self._keys), np.int8, len(self._keys))
        self._letters = _letter_sets(self._keys)
        self._joined = "\n".join(["", *self._keys, ""])
        self.like = lru_cache(20_000)(self._like)

    def within(self, key: str, edits: int) -> list[str]:
        """The other words that at most this many edits give. Most are ruled out by their letters alone."""
        if not is_spelt(key):
            return []
        own = _letter_sets([key])[0]
        differing = np.maximum(np.bitwise_count(self._letters & ~own), np.bitwise_count(own & ~self._letters))
        some = self._words[(differing <= edits) & (np.abs(self._lengths - len(key)) <= edits)].tolist()
        found = process.extract(key, some, scorer=OSA.distance, score_cutoff=edits, limit=None)
        return [word for word, distance, _ in found if distance]

    def starting_like(self, key: str) -> dict[str, str]:
        """The longer words whose start is one edit from an unfinished word, each with that start."""
        if not is_spelt(key) or len(key) <= _LETTERS_FOR_EDITS[0]:
            return {}
        lacking = np.bitwise_count(_letter_sets([key])[0] & ~self._letters)
        some = self._words[(lacking <= 1) & (self._lengths > len(key))].tolist()
        return {
            some[place]: start
            for length in (len(key) - 1, len(key) + 1, len(key))
            for start, _, place in process.extract(
                key, [word[:length] for word in some], scorer=OSA.distance, score_cutoff=1, limit=None
            )
        }

    def containing(self, key: str) -> list[str]:
        """The words that hold it after their start: a compound, or a word with its article."""
        found, joined = [], self._joined
        for place in re.finditer(re.escape(key), joined):
            if joined[place.start() - 1] != "\n":
                found.append(
                    joined[joined.rfind("\n", 0, place.start()) + 1 : joined.find("\n", place.end())]
                )
        return found

    def _like(self, key: str) -> list[str]:
        """The words that are spelt much like it or sound like it, nearest first."""
        edits = sum(len(key) >= length for length in _LETTERS_FOR_EDITS)
        alike = self._by_sound.get(_sound(key), ()) if edits > 1 and is_spelt(key) else ()
        return [word for word in dict.fromkeys([*self.within(key, edits), *alike]) if word != key]

    @cached_property
    def _by_sound(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for key, sound in zip(self._keys, _sound.__wrapped__(self._joined).split("\n")[1:], strict=False):
            found[sound].append(key)
        return found


@lru_cache(50_000)
def typo_signals(typed: str, meant: str) -> tuple[float, ...]:
    """The values of TYPO_SIGNALS: how many edits of each kind lie between two words, and how they sound."""
    counts = dict.fromkeys(TYPO_SIGNALS, 0.0)
    counts["first_letter"], counts["last_letter"] = typed[0] != meant[0], typed[-1] != meant[-1]
    counts["sounds_changed"] = OSA.distance(_sound(typed), _sound(meant))
    counts["same_sound"] = not counts["sounds_changed"]
    distance = OSA.distance(typed, meant)
    counts["share_changed"] = distance / len(meant)
    for place in range(len(typed) - 1) if distance < Levenshtein.distance(typed, meant) else ():
        swapped = typed[:place] + typed[place + 1] + typed[place] + typed[place + 2 :]
        if OSA.distance(swapped, meant) < distance:
            typed, counts["swapped_letters"] = swapped, 1
            break
    for edit in Levenshtein.editops(typed, meant):
        if edit.tag == "replace":
            counts[_substitution(typed[edit.src_pos], meant[edit.dest_pos])] += 1
            continue
        word, place = (typed, edit.src_pos) if edit.tag == "delete" else (meant, edit.dest_pos)
        doubled = word[place] in (word[place - 1 : place], word[place + 1 : place + 2])
        counts["doubling" if doubled else "added_letter" if edit.tag == "delete" else "lost_letter"] += 1
    return tuple(counts.values())


def _substitution(typed: str, meant: str) -> str:
    if typed in _VOWELS and meant in _VOWELS:
        return "wrong_vowel"
    adjacent = (
        typed in _KEYS and meant in _KEYS and np.abs(np.subtract(_KEYS[typed], _KEYS[meant])).max() <= 1
    )
    return "next_key" if adjacent else "wrong_letter"


@lru_cache(50_000)
def _sound(word: str) -> str:
    for spelling, sound in _SOUNDS:
        word = spelling.sub(sound, word)
    return word


def _letter_sets(keys: list[str]) -> NDArray[np.uint32]:
    """A bit for each letter that a word has. Alphabets of over 32 letters share bits."""
    codes = np.array(keys, f"U{_LONGEST}").view(np.uint32).reshape(len(keys), _LONGEST)
    return np.asarray(np.bitwise_or.reduce((codes > 0).astype(np.uint32) << (codes & 31), axis=1))
