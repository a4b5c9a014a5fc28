"""Finding a model's words and phrases in texts."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import repeat

import numpy as np
from more_itertools import sliced

from serendex_models.surprise.corpus import Corpus, Ints
from serendex_models.surprise.phrases import JOINED, Phrases
from serendex_models.text import END, is_unspaced, split

UNKNOWN, _ENDED = -1, -2
SPLIT_BATCH = 2_000
"""Texts that are split into words in one call."""

_LONGEST_WORD = 40


class Vocabulary:
    """`words` holds single words and phrases. `forms` gives the number of each other spelling of a word.

    The words and phrases numbered in `ignored` are recognised and then left out.
    """

    def __init__(
        self, words: Sequence[str], forms: Mapping[str, int] | None = None, ignored: Ints | Sequence[int] = ()
    ) -> None:
        self.words = words
        spellings = {**(forms or {}), **{word: number for number, word in enumerate(words)}}
        self._numbers = {word.encode(): number for word, number in spellings.items()} | {END: _ENDED}
        self._unspaced = {
            word: word.encode()
            for word in words
            if not word.isascii() and is_unspaced(word) and " " not in word
        }
        self._prefixes = {word[:end] for word in self._unspaced for end in range(1, len(word))}
        self.phrases = Phrases(words)
        self.sizes = np.array([word.count(" ") + 1 for word in words], np.int32)
        # Indexed by a word's number, or by JOINED, which is the last place.
        self.is_scored = np.ones(len(words) + 1, bool)
        self.is_scored[[*ignored, JOINED]] = False

    def pieces(self, texts: Sequence[str]) -> list[bytes]:
        """All words, known or not, with END after each text."""
        runs = split(texts)
        return [word for run in runs for word in self._segment(run)] if self._unspaced else runs

    def number(self, pieces: Sequence[bytes]) -> Ints:
        """Each piece's place in the vocabulary, negative if it has none."""
        return np.fromiter(map(self._numbers.get, pieces, repeat(UNKNOWN)), np.int32, len(pieces))

    def encode(self, texts: Sequence[str]) -> tuple[Corpus, Ints]:
        """The known single words of each text, and how many words each has in all."""
        batches = [self.number(self.pieces(batch)) for batch in sliced(texts, SPLIT_BATCH)]
        ids = np.concatenate([np.empty(0, np.int32), *batches])
        everything = Corpus(ids, np.concatenate([[0], np.flatnonzero(ids == _ENDED) + 1]))
        return everything.keep(ids >= 0), everything.lengths - 1

    def with_phrases(self, known: Corpus) -> Corpus:
        """Encoded texts with their phrases joined, and without what is ignored."""
        ids = self.phrases.mark(known)
        return Corpus(ids, known.offsets).keep(self.is_scored[ids])

    def word_counts(self, corpus: Corpus) -> Ints:
        """Each text's length, with a phrase counting as all of its words."""
        return np.diff(np.concatenate([[0], np.cumsum(self.sizes.take(corpus.ids))])[corpus.offsets])

    def _segment(self, run: bytes) -> Iterator[bytes]:
        """Take the longest known word at each place of an unspaced run, or else one unknown character."""
        if run in self._numbers or run.isascii() or not is_unspaced(text := run.decode()):
            yield run
            return
        start = 0
        while start < len(text):
            longest, stop = None, start + 1
            for end in range(start + 1, len(text) + 1):
                piece = text[start:end]
                if piece in self._unspaced:
                    longest, stop = self._unspaced[piece], end
                if piece not in self._prefixes:
                    break
            yield longest or text[start].encode()
            start = stop


def is_wordlike(run: str) -> bool:
    """Numbers, model codes and lone letters name no subject, and sellers can add them at will."""
    return 1 < len(run) <= _LONGEST_WORD and not any(map(str.isnumeric, run))
