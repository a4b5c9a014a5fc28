"""Training rows, checked, merged and cut to a size that trains in minutes."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from random import Random
from typing import Any, TypeVar

from serendex_models.errors import InputError
from serendex_models.sampling import is_missing, sample_stream
from serendex_models.terms.words import clean, key

T = TypeVar("T")
U = TypeVar("U")
Pairs = Iterable[tuple[str | None, str | None]]

MAX_TERMS = 300_000
MAX_TERM_CHARACTERS = 200
_MAX_DESCRIPTIONS = 300_000
_MAX_DESCRIPTIONS_OF_A_TERM = 200


@dataclass(frozen=True)
class Glossary:
    """`terms` are in the order of their keys. `uses` counts a term's rows, repeated ones included."""

    terms: list[str]
    descriptions: list[list[str]]
    uses: list[int]

    def rows(self) -> list[tuple[int, str]]:
        return [(term, text) for term, texts in enumerate(self.descriptions) for text in texts]


def make_glossary(rows: Iterable[tuple[str, str]], *, alone: bool = True, seed: int = 0) -> Glossary:
    """From (term, text) rows. A term with no text is described by its own name.

    `alone` says that the model has no other source, so that the rows must be enough to learn from.
    """
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    texts: dict[str, list[str]] = defaultdict(list)
    random = Random(seed)
    for term, text in rows:
        if len(term) > MAX_TERM_CHARACTERS:
            raise InputError(
                f"the term {term[:40]!r}... is longer than {MAX_TERM_CHARACTERS} characters; "
                "check that the terms and the texts are not swapped, or leave that row out"
            )
        if spelling := " ".join(clean(term).split()):
            name = key(spelling)
            spellings[name][spelling] += 1
            if (text := clean(text).strip()) and text not in texts[name]:
                _offer(texts[name], text, spellings[name].total(), _MAX_DESCRIPTIONS_OF_A_TERM, random)
        if len(spellings) > MAX_TERMS:
            raise InputError(f"there are more than {MAX_TERMS:,} terms; keep the commonest and train again")
    if alone and (len(spellings) < 2 or not texts):
        raise InputError(
            f"learning needs two or more terms with descriptions, and found {len(texts)}; add more rows"
        )
    names = sorted(spellings)
    terms = [name if name in spellings[name] else spellings[name].most_common(1)[0][0] for name in names]
    described = [texts[name] or [term] for name, term in zip(names, terms, strict=True)]
    most = fair_share([len(some) for some in described], _MAX_DESCRIPTIONS, _MAX_DESCRIPTIONS_OF_A_TERM)
    kept = [random.sample(some, most) if len(some) > most else some for some in described]
    return Glossary(terms, kept, [spellings[name].total() for name in names])


def fair_share(sizes: Sequence[int], total: int, most: int) -> int:
    """The largest cap, from `most` down to one, that keeps the sum of `sizes` within `total`."""
    counts = Counter(sizes)
    while most > 1 and sum(min(size, most) * count for size, count in counts.items()) > total:
        most -= 1
    return most


def paired(labels: Iterable[T], texts: Iterable[U]) -> Iterator[tuple[T, U]]:
    missing: Any = object()
    for label, text in zip_longest(labels, texts, fillvalue=missing):
        if label is missing or text is missing:
            raise InputError("the texts and their terms differ in number; give one for each text")
        yield label, text


def checked_pairs(rows: Iterable[Any], name: str) -> Iterator[tuple[str, str]]:
    for row in rows.items() if isinstance(rows, dict) else rows:
        if isinstance(row, str) or len(row) != 2:
            raise InputError(f"each row of {name} must be a pair of a term and a text")
        term, text = ("" if is_missing(value) else str(value) for value in row)
        yield term, text


def sampled(items: Iterable[T], count: int, *, seed: int) -> list[T]:
    """A sample limited by count alone."""
    return sample_stream(items, count=count, characters=0, size=lambda _: 0, seed=seed)[0]


def _offer(kept: list[T], item: T, seen: int, size: int, random: Random) -> None:
    """One step of reservoir sampling. Each term has a reservoir, and all are filled from one stream."""
    if len(kept) < size:
        kept.append(item)
    elif (place := random.randrange(seen)) < size:
        kept[place] = item
