"""A read-only map between integers, for looking up whole arrays of keys."""

import numpy as np

from serendex_models.surprise.corpus import Ints

_SLOTS_PER_KEY = 4
_VALUE_BITS = 24
_SHARED = -1
_SCRAMBLE = 2_654_435_761  # Knuth's multiplicative hash


class IntegerMap:
    """Keys are below 2**39, and values from 1 to 2**24 - 1. A missing key gives 0.

    Most keys are settled by one read of a hash table, which is several times faster than a binary search.
    Only keys whose slot is shared by several are searched for.
    """

    def __init__(self, keys: Ints, values: Ints) -> None:
        entries = keys.astype(np.int64) << _VALUE_BITS | values
        self._sorted = np.append(np.sort(entries), np.iinfo(np.int64).max)
        self._bits = (_SLOTS_PER_KEY * len(keys)).bit_length()
        self._slots = np.zeros(1 << self._bits, np.int64)
        slots = self._slot(keys.astype(np.int64))
        self._slots[slots] = entries
        self._slots[np.bincount(slots, minlength=len(self._slots)) > 1] = _SHARED

    def get(self, keys: Ints) -> Ints:
        """The value of each key, in an array of the same shape."""
        flat = keys.astype(np.int64, copy=False).ravel()
        entries = self._slots.take(self._slot(flat))
        shared = np.flatnonzero(entries == _SHARED)
        entries[shared] = self._sorted[np.searchsorted(self._sorted, flat[shared] << _VALUE_BITS)]
        values: Ints = (entries & (1 << _VALUE_BITS) - 1) * (entries >> _VALUE_BITS == flat)
        return values.reshape(keys.shape)

    def _slot(self, keys: Ints) -> Ints:
        slots: Ints = (keys * _SCRAMBLE & 0xFFFFFFFF) >> 32 - self._bits
        return slots
