"""A read-only map from words to bytes, as strings that Painless can search without decoding them.

A script has no set-up hook, and a pipeline may not pass 1 MiB. So the map is cut by hash into parts, each:

    directory   where each bucket starts, and where the last one ends, as four digits of base 32 each
    buckets     " key:base64 key:.other", the entries whose hash falls in the bucket; "." redirects to a key

`lookUp` in lookup.painless reads it.
"""

import base64
import json
from collections.abc import Mapping, Sequence
from itertools import accumulate

import numpy as np

from serendex_indexer.pipeline.hashing import java_hashes

PART_BYTES = 260_000
"""The most that a part takes as JSON.

An engine parses every pipeline anew at each change of its metadata. Strings of over 512 KiB in memory go
straight to a small heap's old generation, and enough of that garbage makes the node refuse writes.
"""

_DIGITS = 4
_DIGIT_BITS = 5
# A digit's value is the low five bits of its character. JSON escapes none of these.
_ALPHABET = np.frombuffer(b"@ABCDEFGHIJKLMNOPQRSTUVWXYZ[|]^_", np.uint8)


def pack(entries: Mapping[str, bytes | str]) -> list[str]:
    """The parts. A string value names the key to use instead.

    Keys hold no space or colon, and nothing that JSON escapes but letters beyond ASCII.
    """
    hashes = [number & 0x7FFFFFFF for number in java_hashes(list(entries))]
    texts = [f" {key}:{_spelled(value)}" for key, value in entries.items()]
    count = (json_size("".join(texts)) + _DIGITS * len(texts)) // PART_BYTES + 1
    while max(map(json_size, parts := _parts(hashes, texts, count))) > PART_BYTES:
        count += 1
    return parts


def json_size(value: object) -> int:
    """Bytes in the longest usual spelling: indented, with all but ASCII escaped."""
    return len(json.dumps(value, indent=2))


def _spelled(value: bytes | str) -> str:
    return f".{value}" if isinstance(value, str) else base64.urlsafe_b64encode(value).decode().rstrip("=")


def _parts(hashes: Sequence[int], texts: Sequence[str], count: int) -> list[str]:
    size = (len(texts) // count) | 1
    parts: list[list[str]] = [[""] * size for _ in range(count)]
    for number, text in zip(hashes, texts, strict=True):
        parts[number % count][number // count % size] += text
    return [_directory(buckets) + "".join(buckets) for buckets in parts]


def _directory(buckets: Sequence[str]) -> str:
    lengths = (len(bucket.encode("utf-16-le")) // 2 for bucket in buckets)  # as Java counts
    starts = accumulate(lengths, initial=_DIGITS * (len(buckets) + 1))
    shifts = _DIGIT_BITS * np.arange(_DIGITS)[::-1]
    digits = (np.fromiter(starts, np.int64)[:, None] >> shifts) % len(_ALPHABET)
    return _ALPHABET[digits].tobytes().decode()
