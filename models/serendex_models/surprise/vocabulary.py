"""Choose the words of a model, and find them in texts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import repeat

import numpy as np

from serendex_models.japanese import count_morphemes
from serendex_models.surprise.corpus import Corpus, Ints
from serendex_models.text import END, is_unspaced, split

MAX_WORDS = 32_000
_LONGEST_WORD = 40
_MIN_COUNT = 2
_ANALYSED_CHARACTERS = 4_000_000
# Below this share of the letters, a few foreign names do not make training ask for the analyser.
_UNSPACED_SHARE = 0.05
_BATCH = 2_000
UNKNOWN, _ENDED = -1, -2


class Vocabulary:
    def __init__(self, words: Sequence[str]) -> None:
        self.words = words
        self._numbers = {word.encode(): number for number, word in enumerate(words)} | {END: _ENDED}
        self._unspaced = {word: word.encode() for word in words if not word.isascii() and is_unspaced(word)}
        self._prefixes = {word[:end] for word in self._unspaced for end in range(1, len(word))}

    def pieces(self, texts: Sequence[str]) -> list[bytes]:
        """All words, known or not, with END after each text."""
        runs = split(texts)
        return [word for run in runs for word in self._segment(run)] if self._unspaced else runs

    def number(self, pieces: Sequence[bytes]) -> Ints:
        """Each piece's place in the vocabulary, negative if it has none."""
        return np.fromiter(map(self._numbers.get, pieces, repeat(UNKNOWN)), np.int32, len(pieces))

    def encode(self, texts: Sequence[str]) -> tuple[Corpus, Ints]:
        """The known words of each text, and how many words each has in all."""
        batches = [self.number(self.pieces(texts[at : at + _BATCH])) for at in range(0, len(texts), _BATCH)]
        ids = np.concatenate([np.empty(0, np.int32), *batches])
        everything = Corpus(ids, np.concatenate([[0], np.flatnonzero(ids == _ENDED) + 1]))
        return everything.keep(ids >= 0), everything.lengths - 1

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


def choose_words(texts: Sequence[str]) -> list[str]:
    """The commonest words, commonest first."""
    runs: Counter[bytes] = Counter()
    for at in range(0, len(texts), _BATCH):
        runs.update(split(texts[at : at + _BATCH]))
    del runs[END]
    counts: Counter[str] = Counter()
    unspaced: Counter[str] = Counter()
    for run, n in runs.items():
        word = run.decode()
        if is_unspaced(word):
            unspaced[word] = n
        elif is_wordlike(word):
            counts[word] = n
    if _letters(unspaced) > _UNSPACED_SHARE * _letters(counts):
        counts.update(count_morphemes(_thinned(unspaced)))
    return [word for word, n in counts.most_common(MAX_WORDS) if n >= _MIN_COUNT]


def is_wordlike(run: str) -> bool:
    """Numbers, model codes and lone letters name no subject, and sellers can add them at will."""
    return 1 < len(run) <= _LONGEST_WORD and not any(map(str.isnumeric, run))


def _letters(counts: Counter[str]) -> int:
    return sum(len(word) * n for word, n in counts.items())


def _thinned(runs: Counter[str]) -> list[str]:
    """An even selection of the runs, short enough to analyse in seconds."""
    return list(runs.elements())[:: 1 + _letters(runs) // _ANALYSED_CHARACTERS]
