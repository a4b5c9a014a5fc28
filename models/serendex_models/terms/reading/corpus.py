"""Documents as one array of word numbers, from which phrases are mined and completions are found."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from serendex_models.terms.reading.tokens import WORD, fold, lower
from serendex_models.terms.runtime import Flags, Ints
from serendex_models.text import is_unspaced, strip_markup

BREAK, END = 0, 1
"""The numbers of punctuation, and of the end of a line. No phrase crosses either."""
FIRST_WORD = 2
GAPS = (" ", "-", "")
"""The separators allowed between two words of a phrase."""

_LONGEST_WORD = 40
_ADDRESS = re.compile(r"\w@\w|://|www\.|^\W*(?:\d[-./()]{0,2}){7,}\W*$")
_TRUNCATED = re.compile(r"\w\.\.\.$")

Segment = Callable[[str], Iterable[str]]
"""Cuts a run of kana or Han into words."""


@dataclass(frozen=True)
class TokenisedTexts:
    keys: list[str]
    """Sorted, so that the words with one prefix have consecutive numbers."""
    forms: list[str]
    """Each word's commonest spelling."""
    tokens: Ints
    gaps: Ints
    """The separator before each token, as an index into GAPS."""
    documents: Ints
    """The document of each token."""

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {key: number for number, key in enumerate(self.keys) if key}

    @cached_property
    def counts(self) -> Ints:
        """How many documents have each word."""
        return count_documents(self.tokens, self.documents, len(self.keys))

    def where(self, test: Callable[[str], bool]) -> Flags:
        """Whether each word's key passes a test. Punctuation never does."""
        return np.array([bool(key) and test(key) for key in self.keys])

    def written(self, tokens: Ints, gaps: Ints) -> str:
        pieces = (
            GAPS[gap] + self.forms[token] if token >= FIRST_WORD else ","
            for token, gap in zip(tokens.tolist(), gaps.tolist(), strict=True)
        )
        return re.sub(",+[- ]?", ", ", "".join(pieces)).strip(", -")


def count_documents(items: Ints, documents: Ints, size: int) -> Ints:
    """In how many distinct documents each of `size` items occurs."""
    pairs = np.sort(documents.astype(np.int64) * size + items)
    return np.bincount(pairs[np.diff(pairs, prepend=-1) > 0] % size, minlength=size)


def read_corpus(texts: Iterable[str], segment: Segment | None = None) -> TokenisedTexts:
    """Each line of a text is a field of its own. Addresses and long numbers are dropped."""
    chunks = Chunks(segment)
    codes, ends = [END * len(GAPS)], []
    for text in texts:
        for line in lower(strip_markup(text)).splitlines():
            codes += chain.from_iterable(map(chunks.__getitem__, line.split()))
            codes.append(END * len(GAPS))
        ends.append(len(codes))
    spelt, gaps = np.divmod(np.array(codes), len(GAPS))
    keys, forms, tokens = sorted_words(spelt, list(chunks.spellings))
    documents = np.repeat(np.arange(len(ends)), np.diff(ends, prepend=0)) if ends else np.zeros(1, np.int64)
    return TokenisedTexts(keys, forms, tokens, gaps, documents)


def sorted_words(spelt: Ints, spellings: Sequence[str]) -> tuple[list[str], list[str], Ints]:
    """From numbers of spellings: the sorted keys of those used, their commonest forms, and the tokens."""
    counts = np.bincount(spelt, minlength=FIRST_WORD + len(spellings))[FIRST_WORD:]
    used = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    folded = [fold(spellings[number]) for number in used.tolist()]
    forms = {"": ""}
    for key, number in zip(folded, used.tolist(), strict=True):
        forms.setdefault(key, spellings[number])
    keys = ["", *sorted(forms)]
    numbers = {key: number for number, key in enumerate(keys)}
    renumbered = np.arange(FIRST_WORD + len(spellings))
    renumbered[used + FIRST_WORD] = [numbers[key] for key in folded]
    return keys, [forms[key] for key in keys], renumbered[spelt]


class Chunks(dict[str, tuple[int, ...]]):
    """The codes of the text between two spaces, worked out once. A code holds a spelling and its gap."""

    def __init__(self, segment: Segment | None) -> None:
        self._segment = segment
        self.spellings: dict[str, int] = {}

    def __missing__(self, chunk: str) -> tuple[int, ...]:
        self[chunk] = tuple(
            self._number(word) * len(GAPS) + GAPS.index(gap) for gap, word in self._words(chunk)
        )
        return self[chunk]

    def _number(self, word: str) -> int:
        if len(word) > _LONGEST_WORD or not fold(word):
            return BREAK
        return self.spellings.setdefault(word, FIRST_WORD + len(self.spellings))

    def _words(self, chunk: str) -> Iterator[tuple[str, str]]:
        """Each word with the gap before it. An empty word stands for punctuation."""
        end = 0
        for found in WORD.finditer(chunk):
            if not end and _TRUNCATED.search(chunk) and not is_unspaced(found[0]):
                break
            if not is_unspaced(found[0]) and _ADDRESS.search(chunk):
                continue
            gap = chunk[end : found.start()]
            if gap and not (end and gap == "-"):
                yield " ", ""
            if not end or gap not in GAPS:
                gap = " "
            words = self._segment(found[0]) if self._segment and is_unspaced(found[0]) else [found[0]]
            for word in words:
                yield gap, word
                gap = ""
            end = found.end()
        if end < len(chunk):
            yield " ", ""
