"""Java's `String.hashCode()`, the one hash that every Painless context has."""

from collections.abc import Sequence

import numpy as np


def java_hashes(texts: Sequence[str], *, plus: Sequence[int] | int = 0) -> list[int]:
    """`text.hashCode() + plus` for each text, wrapped to 32 signed bits as Java wraps it."""
    encoded = [text.encode("utf-16-le", "surrogatepass") for text in texts]
    powers = np.full(max(map(len, encoded), default=0) // 2 + 1, 31, np.uint32)
    powers[0] = 1
    falling = powers.cumprod(dtype=np.uint32)[::-1].copy()
    hashes = [np.frombuffer(units, "<u2").dot(falling[len(falling) - len(units) // 2 :]) for units in encoded]
    wrapped: list[int] = (np.array(hashes, np.int64) + plus).astype(np.int32).tolist()
    return wrapped
