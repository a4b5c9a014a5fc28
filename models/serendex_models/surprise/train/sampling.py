"""A fair sample of a stream of texts, in bounded memory."""

import heapq
import random
from collections.abc import Iterable
from typing import NamedTuple

from serendex_models.surprise.train.supervised import UNLABELLED, read_label
from serendex_models.text import MAX_CHARACTERS


class Example(NamedTuple):
    text: str
    group: str
    label: int


def example(text: str, group: object, label: object) -> Example:
    """From values as a user's rows hold them."""
    return Example(
        text[:MAX_CHARACTERS], _group_name(group), UNLABELLED if label is None else read_label(label)
    )


def _group_name(value: object) -> str:
    """A group as text, empty if it is missing. Of several, the first counts."""
    if isinstance(value, list | tuple):
        return _group_name(value[0]) if value else ""
    return "" if value is None or value != value else str(value).strip()


def draw(examples: Iterable[Example], *, texts: int, characters: int, seed: int) -> tuple[list[Example], int]:
    """At most so many texts and characters, in random order, and how many examples there were.

    Each example draws a ticket and the highest are kept. Labelled ones are scarce, so they draw higher.
    """
    # Not the bare seed: rows that someone shuffled or generated with it would line up with their tickets.
    ticket = random.Random(f"ticket {seed}").random
    kept: list[tuple[float, int, Example]] = []
    held = count = 0
    floor = 0.0
    for count, one in enumerate(examples, 1):
        number = ticket() + (one.label != UNLABELLED)
        if number < floor:
            continue
        heapq.heappush(kept, (number, count, one))
        held += len(one.text)
        while len(kept) > texts or held > characters:
            floor, _, dropped = heapq.heappop(kept)
            held -= len(dropped.text)
    kept.sort(key=lambda entry: entry[0] % 1)
    return [one for _, _, one in kept], count
