"""A fair sample of a stream of texts, in bounded memory."""

import heapq
import random
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from serendex_models.text import MAX_CHARACTERS


class Example(NamedTuple):
    text: str
    group: Hashable
    label: int


def draw(examples: Iterable[Example], *, texts: int, characters: int, seed: int) -> tuple[list[Example], int]:
    """At most so many texts and characters, in random order, and how many examples there were.

    Each example draws a ticket and the highest are kept. Labelled ones are scarce, so their tickets are higher.
    """
    ticket = random.Random(seed).random
    kept: list[tuple[float, int, Example]] = []
    held = count = 0
    floor = 0.0
    for count, example in enumerate(examples, 1):
        number = ticket() + (example.label >= 0)
        if number < floor:
            continue
        if len(example.text) > MAX_CHARACTERS:
            example = example._replace(text=example.text[:MAX_CHARACTERS])
        heapq.heappush(kept, (number, count, example))
        held += len(example.text)
        while len(kept) > texts or held > characters:
            floor, _, dropped = heapq.heappop(kept)
            held -= len(dropped.text)
    kept.sort(key=lambda entry: entry[0] % 1)
    return [example for _, _, example in kept], count
