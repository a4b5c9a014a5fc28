"""Reading a stream of training data: missing values, and a uniform sample in bounded memory."""

import heapq
import random
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from serendex_models.errors import InputError

Item = TypeVar("Item")


def is_missing(value: object) -> bool:
    """Whether this is None, or a data frame's mark for an empty cell (NaN, NaT or NA)."""
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas.NA refuses to be true or false.
        return True


def as_texts(texts: Iterable[object], name: str = "texts") -> Iterator[str]:
    """The texts, with a missing one as empty. `name` is the parameter that an error names."""
    refuse_lone_string(texts, name)
    for text in texts:
        if isinstance(text, str):
            yield text
        elif not hasattr(text, "__len__") and is_missing(text):
            yield ""
        else:
            raise InputError(f"{name} must hold strings, not {type(text).__name__}; pass strings")


def refuse_lone_string(values: object, name: str) -> None:
    """A string is iterable too, and would silently be read as a list of letters."""
    if isinstance(values, str | bytes):
        raise InputError(f"{name} must be a list and is one string; put it in a list")


def sample_stream(
    items: Iterable[Item],
    *,
    count: int,
    characters: int,
    size: Callable[[Item], int],
    seed: int,
    preferred: Callable[[Item], bool] | None = None,
) -> tuple[list[Item], int]:
    """A random sample in random order, and how many items were read.

    The sample holds at most `count` items, whose `size` adds up to at most `characters`. `preferred` items
    are kept before all others. Each item draws a random priority, and the highest priorities are kept.
    """
    # Not the bare seed: rows that someone shuffled or generated with it would line up with their priorities.
    draw = random.Random(f"sample {seed}").random
    kept: list[tuple[float, int, Item]] = []
    held = read = 0
    lowest = 0.0
    for read, item in enumerate(items, 1):
        priority = draw() + (preferred is not None and preferred(item))
        if priority < lowest:
            continue
        heapq.heappush(kept, (priority, read, item))
        held += size(item)
        while len(kept) > count or held > characters:
            lowest, _, dropped = heapq.heappop(kept)
            held -= size(dropped)
    kept.sort(key=lambda entry: entry[0] % 1)
    return [item for _, _, item in kept], read
