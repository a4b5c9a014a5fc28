"""Which texts a model was trained on, as a Bloom filter of their sets of words.

A model fits its training texts better than new ones, so it has to tell them apart to score both alike.
`wasTrainedOn` in annotate.painless reads the same filter.
"""

import numpy as np
from numpy.typing import NDArray

from serendex_models.surprise.corpus import Corpus, Ints

BLOCK_BYTES = 64
"""All bits of one text lie in one block, so that the ingest script reads only that."""

PROBES = 4
MIXERS = 0x2545F4914F6CDD1D, 0x1CE4E5B9BF58476D
"""Arbitrary odd multipliers that spread a word's number over 64 bits."""

_BITS_PER_TEXT = 12  # with four probes, about 1% of new texts pass for training texts
_PROBE_BITS = 9  # enough to name a bit of a block


def fingerprints(corpus: Corpus) -> NDArray[np.uint64]:
    """A hash of each text that does not depend on the order of its words."""
    mixed = (corpus.ids.astype(np.uint64) + np.uint64(1)) * np.uint64(MIXERS[0])
    mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(MIXERS[1])
    totals = np.concatenate([np.zeros(1, np.uint64), np.cumsum(mixed ^ mixed >> np.uint64(32))])
    return np.diff(totals[corpus.offsets])


def build_filter(corpus: Corpus) -> Ints:
    """A filter that holds these texts, as bytes of shape (blocks, BLOCK_BYTES)."""
    hashes = np.unique(fingerprints(corpus))
    blocks = 1 + len(hashes) * _BITS_PER_TEXT // (8 * BLOCK_BYTES)
    bits = np.zeros(blocks * 8 * BLOCK_BYTES, bool)
    bits[_positions(hashes, blocks)] = True
    return np.packbits(bits, bitorder="little").reshape(blocks, BLOCK_BYTES)


def is_in_filter(blocks: Ints, corpus: Corpus) -> NDArray[np.bool_]:
    """Whether the filter holds each text. A filter of no blocks holds none."""
    if not len(blocks):
        return np.zeros(len(corpus), bool)
    positions = _positions(fingerprints(corpus), len(blocks))
    return np.asarray((blocks.take(positions >> 3) >> (positions & 7) & 1).all(axis=0))


def _positions(hashes: NDArray[np.uint64], blocks: int) -> Ints:
    """Bit numbers of shape (PROBES, texts). The low bits of a hash choose them, and the rest the block."""
    block = (hashes >> np.uint64(PROBES * _PROBE_BITS)).astype(np.int64) % blocks
    within = hashes.view(np.int64) >> _PROBE_BITS * np.arange(PROBES)[:, None] & (1 << _PROBE_BITS) - 1
    positions: Ints = block << _PROBE_BITS | within
    return positions
