"""An inverted index of documents in memory: which words they have, and which occur together."""

import hashlib
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from serendex_models.terms.plurals import singular
from serendex_models.terms.reading.corpus import BREAK, END, FIRST_WORD, count_documents
from serendex_models.terms.reading.near import NearWords
from serendex_models.terms.reading.tokens import fold
from serendex_models.terms.runtime import Floats, Ints

CONTEXT_WORDS = 8
"""The most words that are looked for in one line. Each takes a bit of a byte."""
WORD_SIGNALS = ("count", "variety", "starts_a_line", "ends_a_run", "query_prior")
CONTEXT_SIGNALS = (
    "with_all",
    "with_most",
    "with_each",
    "association",
    "follows",
    "never_follows",
    "precedes",
)

_LAST_CHARACTER = "\U0010ffff"
_MASK_BYTES, _MOST_MASKS = 16_000_000, 1_000
_LEAST_PRIOR = 0.01
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})
_BITS = (np.arange(1 << CONTEXT_WORDS)[:, None] >> np.arange(CONTEXT_WORDS)) & 1

Lemmas = tuple[int, ...]


def digest(key: str) -> str:
    """What a model stores in place of a rare word. It is recognised when typed, and never offered."""
    return "\0" + hashlib.blake2b(key.encode(), digest_size=5).hexdigest()


def starting_with(keys: list[str], prefix: str) -> range:
    """The places of the sorted keys that have a prefix."""
    first = bisect_left(keys, prefix)
    return range(first, bisect_left(keys, prefix + _LAST_CHARACTER, first))


class Context(NamedTuple):
    """The lemmas around a place in a text. 0 is no word, or one that no document has."""

    others: Lemmas = ()
    before: int = 0
    after: int = 0


class WordIndex:
    """`keys` are sorted, and `tokens` are indices into them. A word without a form is never offered.

    Words are counted by lemma, which joins a singular and its plural: people search for "baby monitors", and
    titles say "monitor". A lemma has the number of its commonest word.

    `prior` is the chance, up to a factor, that a query ends with a word, for each document that has it.
    """

    def __init__(self, keys: list[str], forms: list[str], tokens: Ints, prior: Floats) -> None:
        self.keys, self.forms, self.prior = keys, forms, prior
        self.word_counts: Ints = np.bincount(tokens, minlength=len(keys))
        self._numbers = {key: number for number, key in enumerate(keys) if key and self.word_counts[number]}
        self._by_singular: dict[str, int] = {}
        self.lemmas: Ints = np.arange(len(keys))
        self.shown = np.array([bool(form) for form in forms]) & (self.word_counts > 0)
        commonest = np.argsort(-self.word_counts, kind="stable")
        for number in commonest[self.shown[commonest]].tolist():
            self.lemmas[number] = self._by_singular.setdefault(singular(keys[number]), number)
        # Without umlauts on the keyboard, people type "tuer" for "Tür".
        self._spelt_out = {
            fold(form.translate(_UMLAUTS)): number
            for number, form in enumerate(forms)
            if not form.isascii() and self.shown[number] and form != form.translate(_UMLAUTS)
        }
        self._spelt_out_keys = sorted(self._spelt_out)

        tokens = self.lemmas.astype(np.min_scalar_type(len(keys)))[tokens]
        ends = np.bincount(tokens[np.roll(tokens, -1) < FIRST_WORD], minlength=len(keys))
        tokens = tokens[tokens != BREAK]  # People leave out the punctuation between two words.
        lines = np.cumsum(tokens == END, dtype=np.int32)
        self.size = int(lines[-1]) if len(lines) else 0
        # The occurrences, lemma by lemma.
        places = np.argsort(tokens, kind="stable")
        before, after = np.roll(tokens, 1), np.roll(tokens, -1)
        self._lines, self._before, self._after = lines[places], before[places], after[places]
        self._owners = tokens[places]
        self.counts: Ints = np.bincount(tokens, minlength=len(keys))
        self._starts = self.counts.cumsum() - self.counts
        variety = sum(count_documents(tokens, side, len(keys)) for side in (before, after))
        starts = np.bincount(tokens[before == END], minlength=len(keys))
        self.word_signals: Floats = np.column_stack(
            [
                np.log1p(self.counts),
                np.log1p(variety),
                starts / (self.counts + 1),
                ends / (self.counts + 1),
                np.log(prior + _LEAST_PRIOR),
            ]
        ).astype(np.float32)
        """Of shape (lemmas, len(WORD_SIGNALS)). Row 0 stands for a word that no document has."""
        self.word_signals[:FIRST_WORD] = 0
        self.counts[:FIRST_WORD] = self.word_counts[:FIRST_WORD] = 0
        self.words_of_a_line = int(self.counts.sum()) / max(self.size, 1)
        # Each place of a text, and the next keystroke, share most of their words.
        self._held = lru_cache(min(_MASK_BYTES // (self.size + 1), _MOST_MASKS))(self._find_held)
        self.lemma = lru_cache(20_000)(self._lemma)

    @cached_property
    def near(self) -> NearWords:
        """The words that a typed one may be corrected to."""
        return NearWords([self.keys[number] for number in np.flatnonzero(self.shown).tolist()])

    def number(self, key: str) -> int:
        """The word's own number, or 0 if no document has it."""
        return self._numbers.get(key) or self._spelt_out.get(key) or self._numbers.get(digest(key), 0)

    def starting_with(self, prefix: str) -> Ints:
        """The words with a prefix that may be offered."""
        found, spelt_out = starting_with(self.keys, prefix), starting_with(self._spelt_out_keys, prefix)
        numbers = self.shown[found.start : found.stop].nonzero()[0] + found.start
        others = [self._spelt_out[self._spelt_out_keys[place]] for place in spelt_out]
        return np.union1d(numbers, others) if others else numbers

    def form(self, key: str) -> str:
        """The documents' commonest spelling of a word, or "" if it is absent or too rare to show."""
        return self.forms[self.number(key)]

    def usual_form(self, key: str) -> str:
        """The same, of the commoner of its singular and its plural."""
        return self.forms[self.lemma(key)]

    def count(self, keys: Iterable[str]) -> int:
        """How many lines have all these words."""
        lemmas = sorted(set(map(self.lemma, keys)), key=self.counts.__getitem__)
        if not lemmas or not all(lemmas):
            return 0
        found, *others = (self._lines[self._occurrences(lemma)] for lemma in lemmas)
        for other in others:
            found = found[other.take(other.searchsorted(found), mode="clip") == found]
        return len(found)

    def rarity(self, lemmas: Sequence[int]) -> Floats:
        """The inverse document frequency of each."""
        return np.asarray(np.log1p((self.size + 1) / (self.counts[list(lemmas)] + 1)))

    def coverage(self, lemmas: Lemmas) -> float:
        """The largest share of these lemmas' rarity that one line has."""
        rarity = self.rarity(lemmas)
        patterns = np.flatnonzero(np.bincount(self._held(lemmas)))
        return float((_BITS[patterns, : len(lemmas)] @ rarity).max() / rarity.sum())

    def pairs(self, first: int, second: int) -> int:
        """How often one lemma directly follows another."""
        if not (first and second):
            return 0
        if self.counts[first] <= self.counts[second]:
            return int(np.count_nonzero(self._after[self._occurrences(first)] == second))
        return int(np.count_nonzero(self._before[self._occurrences(second)] == first))

    def followers(self, keys: Sequence[str]) -> tuple[Ints, Ints]:
        """The lemmas that follow the last of some words in a line with them all, and how often each does."""
        *others, last = map(self.lemma, keys)
        own = self._occurrences(last)
        if others := others[-CONTEXT_WORDS:]:
            context = tuple(sorted(set(others)))
            after = self._after[own][self._held(context).take(self._lines[own]) == (1 << len(context)) - 1]
        else:
            after = self._after[own]
        lemmas, counts = np.unique(after, return_counts=True)
        shown = self.shown[lemmas]
        return lemmas[shown].astype(np.int64), counts[shown]

    def context_signals(self, lemmas: Ints, context: Context) -> Floats:
        """How well each lemma suits a context, of shape (len(lemmas), len(CONTEXT_SIGNALS))."""
        others = context.others
        if not (others and len(lemmas)):
            return np.zeros((len(lemmas), len(CONTEXT_SIGNALS)), np.float32)
        places, patterns = self._shared_lines(lemmas, self._held(others))
        owners = self._owners.take(places)
        # For each lemma that has any, its lines with each subset of the other words. Row 0 is empty.
        is_new = np.ones(len(owners), bool)
        is_new[1:] = owners[1:] != owners[:-1]
        found, rows = owners[is_new], is_new.cumsum()
        count, subsets = len(found) + 1, 1 << len(others)
        table = np.bincount(rows * subsets + patterns, minlength=count * subsets).reshape(count, subsets)
        bits, rarity = _BITS[:subsets, : len(others)], self.rarity(others)
        # A line counts for less with each word that it lacks, and a rare word costs it more.
        sums = table @ np.column_stack([bits, np.exp((bits - 1) @ rarity), bits.all(1)])
        before, after = (
            np.bincount(rows[side.take(places) == lemma], minlength=count) if lemma else np.zeros(count)
            for side, lemma in ((self._before, context.before), (self._after, context.after))
        )
        own = found.searchsorted(lemmas) + 1
        own *= np.append(found, -1)[own - 1] == lemmas
        sums, sizes = sums[own], self.counts[lemmas]
        together = np.log1p(sums[:, :-2])
        chance = np.log1p(sizes[:, None] * (self.counts[list(others)] / (self.size + 1)))
        signals = {
            "with_all": np.log1p(sums[:, -1]),
            "with_most": np.log(sums[:, -2] + np.exp(-rarity.sum()) * (sizes + 1)),
            "with_each": together.sum(1) / len(others),
            "association": (together - chance).sum(1) / len(others),
            "follows": np.log1p(before[own]),
            "never_follows": (before[own] == 0) & bool(context.before),
            "precedes": np.log1p(after[own]),
        }
        return np.array([signals[name] for name in CONTEXT_SIGNALS], np.float32).T

    def _shared_lines(self, lemmas: Ints, held: NDArray[np.uint8]) -> tuple[Ints, NDArray[np.uint8]]:
        """The places, in order, of the lemmas' occurrences in the lines that have any bit; and those bits."""
        lemmas = np.unique(lemmas)
        sizes, starts = self.counts[lemmas], self._starts[lemmas]
        first, last = starts[0], starts[-1] + sizes[-1]
        if last - first <= 2 * sizes.sum():  # The words with one prefix lie together.
            patterns = held.take(self._lines[first:last])
            hits = (patterns != 0).nonzero()[0]
            return hits + first, patterns.take(hits)
        places = (starts + sizes - sizes.cumsum()).repeat(sizes)
        places += np.arange(len(places))
        patterns = held.take(self._lines.take(places))
        hits = (patterns != 0).nonzero()[0]
        return places.take(hits), patterns.take(hits)

    def _lemma(self, key: str) -> int:
        """Its number, or 0 if no document has the word in the singular or the plural."""
        return self._by_singular.get(singular(key)) or int(self.lemmas[self.number(key)])

    def _find_held(self, lemmas: Lemmas) -> NDArray[np.uint8]:
        """For each line, a bit for each of the lemmas that it has."""
        held = np.zeros(self.size + 1, np.uint8)
        for bit, lemma in enumerate(lemmas):
            held[self._lines[self._occurrences(lemma)]] |= 1 << bit
        return held

    def _occurrences(self, lemma: int) -> slice:
        return slice(self._starts[lemma], self._starts[lemma] + self.counts[lemma])
