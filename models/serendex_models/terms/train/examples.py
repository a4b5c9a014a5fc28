"""Every text that the default model learns from, with copies as people might type them: its noise."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from random import Random

import numpy as np

from serendex_models.progress import bar
from serendex_models.terms.runtime import Ints
from serendex_models.terms.sources.glossary import Glossary
from serendex_models.terms.sources.mentions import Mentions

# Each unlabelled text that is encoded costs time. Bytes follow that cost better than characters do.
_ENCODED_BYTES = 1_500_000
_TYPED_COPIES_OF_A_TEXT = 2
_LONGEST_QUERY = 80
"""Characters. People seldom type more, and short copies are cheap to encode."""


@dataclass(frozen=True)
class Links:
    """Pairs of a term and a text."""

    terms: Ints
    texts: Ints

    def where(self, keep: Ints) -> "Links":
        return Links(self.terms[keep], self.texts[keep])

    def without(self, texts: Ints) -> "Links":
        return self.where(np.flatnonzero(~np.isin(self.texts, texts)))


@dataclass(frozen=True)
class Examples:
    """`texts` holds the terms' names, in order, then descriptions, unlabelled texts and typed copies."""

    texts: list[str]
    described: Links
    """In the order of the terms."""
    uses: Ints
    copied: Ints
    """The text that each of the last `len(copied)` texts is a typed copy of."""
    corpus: list[str]
    """`texts` without the typed copies, then the unlabelled texts that there is no time to encode."""
    mentioned: Links
    """The texts of `corpus` that name each term, other than its own descriptions."""

    @property
    def term_count(self) -> int:
        return len(self.uses)

    @property
    def clean_count(self) -> int:
        return len(self.texts) - len(self.copied)

    @property
    def mention_counts(self) -> Ints:
        return np.bincount(self.mentioned.terms, minlength=self.term_count)


def make_examples(glossary: Glossary, unlabelled: Sequence[str], *, copies: int, seed: int) -> Examples:
    """`copies` is the most typed copies to make."""
    first, rows = len(glossary.terms), glossary.rows()
    numbers: dict[str, int] = {}
    places = [numbers.setdefault(text, first + len(numbers)) for _, text in rows]
    described = Links(np.array([term for term, _ in rows]), np.array(places))
    others = [text for text in dict.fromkeys(unlabelled) if text not in numbers]
    others.sort(key=lambda text: zlib.crc32(text.encode(), seed))

    mentions = Mentions(glossary.terms)
    named = {
        text: mentions.within(text) for text in bar("Finding mentions", [*numbers, *others], unit="texts")
    }
    others = _rarest_first(others, named)
    corpus = [*glossary.terms, *numbers, *others]
    found = [
        [term for term in named[text] if text not in glossary.descriptions[term]] for text in numbers
    ] + [named[text] for text in others]
    mentioned = Links(
        np.fromiter(chain.from_iterable(found), np.int64),
        np.repeat(np.arange(first, len(corpus)), [len(terms) for terms in found]),
    )

    encoded = int(np.searchsorted(np.cumsum([len(text.encode()) for text in others]), _ENCODED_BYTES))
    # Each copy follows from its own text, so that training on a changed source can reuse its vector.
    seeds = [f"{seed} {turn} {text}" for text in numbers for turn in range(_TYPED_COPIES_OF_A_TEXT)]
    chosen = sorted(range(len(seeds)), key=lambda place: zlib.crc32(seeds[place].encode()))[:copies]
    copied = [first + place // _TYPED_COPIES_OF_A_TEXT for place in chosen]
    typed_copies = [
        typed(corpus[source], Random(seeds[place])) for source, place in zip(copied, chosen, strict=True)
    ]
    texts = corpus[: first + len(numbers) + encoded] + typed_copies
    return Examples(texts, described, np.array(glossary.uses), np.array(copied), corpus, mentioned)


def _rarest_first(texts: list[str], named: dict[str, list[int]]) -> list[str]:
    """Every term's first mention, then every term's second, and so on; last, the texts that name no term."""
    seen: dict[int, int] = {}

    def turn(text: str) -> int:
        for term in named[text]:
            seen[term] = seen.get(term, 0) + 1
        return min((seen[term] for term in named[text]), default=len(texts) + 1)

    return sorted(texts, key=turn)


def typed(text: str, random: Random) -> str:
    """The text as someone might have typed it so far: words left out, a slip, and the end cut off."""
    pieces = text.split()
    if len(pieces) > 3 and random.random() < 0.5:
        # Short words go first, which turns a sentence into a list of keywords.
        pieces = [piece for piece in pieces if random.random() < (0.8 if len(piece) > 3 else 0.3)] or pieces
    text = " ".join(pieces)
    if len(text) > _LONGEST_QUERY or random.random() < 0.5:
        longest = min(len(text), _LONGEST_QUERY)
        text = text[: random.randint((longest + 1) // 2, longest)]
    return with_typo(text, random) if random.random() < 0.3 else text


def with_typo(text: str, random: Random) -> str:
    """The text with two letters swapped, or one lost, doubled or replaced, inside a word of four or more."""
    places = [place for place in range(1, len(text) - 2) if text[place - 1 : place + 3].isalpha()]
    if not places:
        return text
    place = random.choice(places)
    first, second = text[place], text[place + 1]
    slip = random.choice(
        (second + first, second, first + first + second, text[random.choice(places)] + second)
    )
    return text[:place] + slip + text[place + 2 :]
