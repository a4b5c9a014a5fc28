"""Tokenised documents that are added and dropped a block at a time, and the word index of those held."""

from collections.abc import Iterable, Mapping, Sequence, Set
from itertools import chain, compress
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from serendex_models.terms.english import FUNCTION_WORDS
from serendex_models.terms.reading.corpus import BREAK, END, FIRST_WORD, GAPS, Chunks, Segment, sorted_words
from serendex_models.terms.reading.index import WordIndex
from serendex_models.terms.reading.tokens import lower
from serendex_models.terms.runtime import Floats
from serendex_models.text import MAX_CHARACTERS, strip_markup

_MOST_CHUNKS = 200_000
_DEFAULT_PRIOR = 0.5

Key = TypeVar("Key")
Labels = frozenset[tuple[str, str]]
"""A document's values in the fields that it can be filtered by, each with its field."""
Selection = frozenset[tuple[str, str]]
"""The same for a filter. A document must have one of the given values in each field that is named."""


class Block(NamedTuple):
    """Some documents. Each is one line, so that its fields' words count as occurring together."""

    tokens: NDArray[np.uint32]
    """Numbers of spellings."""
    labels: Sequence[Labels]


class Documents(NamedTuple):
    """What a store held at one moment. Later changes to the store leave it as it is."""

    blocks: Sequence[Block]
    spellings: Sequence[str]

    def word_index(self, trained: WordIndex | None = None, selection: Selection = frozenset()) -> WordIndex:
        """Every word may be offered. Its prior is that of the `trained` index, or else a middling one."""
        spelt = np.concatenate([np.array([END], np.uint32), *(block.tokens for block in self.blocks)])
        if selection:
            labels = list(chain.from_iterable(block.labels for block in self.blocks))
            fields = {field for field, _ in selection}
            passes = {each: {field for field, _ in each & selection} == fields for each in set(labels)}
            lengths = np.diff(np.flatnonzero(spelt == END), prepend=-1)
            spelt = spelt[np.repeat([True, *map(passes.__getitem__, labels)], lengths)]
        keys, forms, tokens = sorted_words(spelt, self.spellings)
        return WordIndex(keys, forms, tokens, _priors(keys, trained))


class Store:
    """One thread fills it. Addresses and long numbers are dropped, as in training."""

    def __init__(self, segment: Segment) -> None:
        self._chunks = Chunks(segment)
        self._labels: dict[Labels, Labels] = {}

    def block(self, documents: Iterable[tuple[Iterable[str], Set[tuple[str, str]]]]) -> Block:
        """From each document's texts and labels. It is valid until a call of `keep` leaves it out."""
        codes: list[int] = []
        labels = []
        for texts, own in documents:
            for text in texts:
                for line in lower(strip_markup(text[:MAX_CHARACTERS])).splitlines():
                    codes += chain.from_iterable(map(self._chunks.__getitem__, line.split()))
                    codes.append(BREAK * len(GAPS))
            if codes and codes[-1] == BREAK * len(GAPS):
                codes.pop()
            codes.append(END * len(GAPS))
            labels.append(self._labels.setdefault(frozenset(own), frozenset(own)))
        if len(self._chunks) > _MOST_CHUNKS:
            self._chunks.clear()
        return Block(np.array(codes, np.uint32) // len(GAPS), labels)

    def keep(self, blocks: Mapping[Key, Block]) -> tuple[dict[Key, Block], Documents]:
        """These blocks, to be used from now on, and their documents. What only others had is forgotten."""
        self._labels.clear()
        spellings = list(self._chunks.spellings)
        used = np.zeros(FIRST_WORD + len(spellings), bool)
        used[:FIRST_WORD] = True
        for block in blocks.values():
            used[block.tokens] = True
        if used.mean() < 0.5:
            numbers = (used.cumsum() - 1).astype(np.uint32)
            blocks = {key: block._replace(tokens=numbers[block.tokens]) for key, block in blocks.items()}
            spellings = list(compress(spellings, used[FIRST_WORD:]))
            self._chunks.clear()
            self._chunks.spellings = {word: number for number, word in enumerate(spellings, FIRST_WORD)}
        return dict(blocks), Documents(list(blocks.values()), spellings)


def _priors(keys: Sequence[str], trained: WordIndex | None) -> Floats:
    priors = np.array([bool(key) and key not in FUNCTION_WORDS for key in keys], np.float32)
    if not (trained and trained.shown.any()):
        return priors * _DEFAULT_PRIOR
    numbers = np.array(list(map(trained.number, keys)))
    return np.where(trained.shown[numbers], trained.prior[numbers], priors * _DEFAULT_PRIOR)
