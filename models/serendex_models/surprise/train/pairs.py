"""How often two words occur in one text."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from serendex_models.surprise.corpus import Corpus, Floats, Ints
from serendex_models.surprise.tables import PAIR_ONE, quantise

MAX_PAIRS = 150_000
"""Each takes four bytes of a pipeline. Ten times as many gave the same accuracy."""

_PASSAGE_WORDS = 16  # a longer text is cut into passages, and words occur together if they share one
_MAX_WORDS = 3_000_000
_SMOOTHING = 0.5  # added to every count before its logarithm is taken


def count_pairs(corpus: Corpus, words: Sequence[str]) -> tuple[sparse.coo_array, Ints]:
    """For each pair, the passages that hold both, below the diagonal; and for each word, those that hold it.

    A phrase also counts for the words and shorter phrases in it, so that "sea salt" speaks for "salt".
    """
    kept = corpus.offsets[corpus.offsets <= _MAX_WORDS]
    places = np.arange(kept[-1])
    starts = np.flatnonzero((places - corpus.offsets[corpus.owners[places]]) % _PASSAGE_WORDS == 0)
    passages = Corpus(corpus.ids[places], np.append(starts, len(places)))
    holds = (passages.matrix(len(words)) @ _parts(words).matrix(len(words))).sign()
    together = holds.T @ holds
    return sparse.tril(together, k=-1, format="coo"), together.diagonal().astype(np.int64)


def pair_table(together: sparse.coo_array, gains: Floats) -> tuple[Ints, Ints]:
    """`pair_keys` and `pair_levels`, for the pairs that matter most to a score.

    Each count is lowered by one, since a training text is no evidence that its own words go together.
    """
    repeated = together.data > 1
    higher, lower = together.row[repeated].astype(np.int64), together.col[repeated]
    keys, levels = higher * len(gains) + lower, np.log1p((together.data[repeated] - 1) / _SMOOTHING)
    kept = np.lexsort((keys, -levels * gains[higher] * gains[lower]))[:MAX_PAIRS]
    kept = kept[np.argsort(keys[kept])]
    return keys[kept].astype(np.int32), quantise(levels[kept], PAIR_ONE)


def _parts(words: Sequence[str]) -> Corpus:
    """For each word or phrase: itself, and every word and phrase that it holds."""
    numbers = {word: number for number, word in enumerate(words)}
    parts = []
    for pieces in map(str.split, words):
        runs = (" ".join(pieces[start:stop]) for stop in range(len(pieces) + 1) for start in range(stop))
        parts.append([numbers[run] for run in runs if run in numbers])
    return Corpus.of_lengths(np.concatenate(parts), np.array([len(own) for own in parts]))
