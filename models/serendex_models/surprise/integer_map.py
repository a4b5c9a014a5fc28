"""A read-only map between integers, for looking up whole arrays of keys."""

import numpy as np

from serendex_models.surprise.corpus import Ints

_SLOTS_PER_KEY = 4
_VALUE_BITS = 24
_SHARED = -1
_SCRAMBLE = 0x9E3779B97F4A7C15  # Knuth's multiplicative hash


class IntegerMap:
    """Keys are distinct and below 2**39, and values from 1 to 2**24 - 1. A missing key gives 0.

    Most keys are settled by one read of a hash table, which is several times faster than a binary search.
    Those that would share a slot are in a smaller map, which hashes them another way.
    """

    def __init__(self, keys: Ints, values: Ints, depth: int = 1) -> None:
        keys = keys.astype(np.int64)
        self._scramble = np.uint64(pow(_SCRAMBLE, depth, 2**64))
        bits = (_SLOTS_PER_KEY * len(keys) + 1).bit_length()
        self._shift = np.uint64(64 - bits)
        self._slots = np.zeros(1 << bits, np.int64)
        slots = self._slot(keys)
        is_shared = np.bincount(slots)[slots] > 1
        self._slots[slots] = np.where(is_shared, _SHARED, keys << _VALUE_BITS | values)
        self._overflow = (
            IntegerMap(keys[is_shared], values[is_shared], depth + 1) if is_shared.any() else None
        )

    def get(self, keys: Ints) -> Ints:
        """The value of each key, in an array of the same shape."""
        flat = keys.astype(np.int64, copy=False).ravel()
        entries = self._entries(flat)
        values: Ints = (entries & (1 << _VALUE_BITS) - 1) * (entries >> _VALUE_BITS == flat)
        return values.reshape(keys.shape)

    def _entries(self, keys: Ints) -> Ints:
        """The entry that each key would be, which may be another key's."""
        entries = self._slots.take(self._slot(keys))
        if self._overflow and len(shared := (entries == _SHARED).nonzero()[0]):
            entries[shared] = self._overflow._entries(keys.take(shared))
        return entries

    def _slot(self, keys: Ints) -> Ints:
        return (keys.view(np.uint64) * self._scramble >> self._shift).view(np.int64)
