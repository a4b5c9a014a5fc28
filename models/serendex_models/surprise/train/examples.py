"""The user's rows as training examples: a text, with its group and its label where it has them."""

from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import NamedTuple

from serendex_models.errors import InputError
from serendex_models.sampling import as_texts, is_missing, refuse_lone_string, sample_stream
from serendex_models.text import MAX_CHARACTERS

UNLABELLED = -1.0
_SPELLINGS = {
    "true": 1.0,
    "yes": 1.0,
    "false": 0.0,
    "no": 0.0,
    "": UNLABELLED,
    "none": UNLABELLED,
    "nan": UNLABELLED,
}


class Example(NamedTuple):
    text: str
    group: str  # empty for none
    label: float  # 0 for an ordinary text, more for a surprising one, or UNLABELLED


def read_examples(
    texts: Iterable[object], groups: Iterable[object] | None = None, labels: Iterable[object] | None = None
) -> Iterator[Example]:
    """The rows that have a text. The three iterables are read in step."""
    refuse_lone_string(groups, "groups")
    refuse_lone_string(labels, "labels")
    ended = object()
    group_stream = repeat(None) if groups is None else iter(groups)
    label_stream = repeat(None) if labels is None else iter(labels)
    mismatch = InputError("texts, groups and labels differ in length; give one of each for every text")
    for text in as_texts(texts):
        group, label = next(group_stream, ended), next(label_stream, ended)
        if group is ended or label is ended:
            raise mismatch
        if text:
            yield Example(text[:MAX_CHARACTERS], _group_name(group), _label(label))
    for given, stream in ((groups, group_stream), (labels, label_stream)):
        if given is not None and next(stream, ended) is not ended:
            raise mismatch


def sample_examples(
    examples: Iterable[Example], *, texts: int, characters: int, seed: int
) -> tuple[list[Example], int]:
    """A sample in random order, and how many examples there were. Labelled ones are scarce, and go first."""
    return sample_stream(
        examples,
        count=texts,
        characters=characters,
        size=lambda example: len(example.text),
        seed=seed,
        preferred=lambda example: example.label != UNLABELLED,
    )


def _group_name(value: object) -> str:
    """Of several groups, the first counts."""
    if isinstance(value, list | tuple):
        return _group_name(value[0]) if value else ""
    return "" if is_missing(value) else str(value).strip()


def _label(value: object) -> float:
    if is_missing(value):
        return UNLABELLED
    spelled = str(value).strip().lower()
    if spelled in _SPELLINGS:
        return _SPELLINGS[spelled]
    if spelled.replace(".", "", 1).isdecimal():
        return float(spelled)
    raise InputError(
        f"the label {value!r:.40} is not understood; use 1 and 0, true and false, yes and no, "
        "or grades from 0 upwards"
    )
