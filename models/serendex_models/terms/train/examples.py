"""Every text that the default model learns from, and what each is to each term."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from random import Random

import numpy as np

from serendex_models.progress import bar
from serendex_models.terms.runtime import Ints
from serendex_models.terms.sources.glossary import Glossary
from serendex_models.terms.sources.mentions import Mentions
from serendex_models.terms.train.noise import typed

# Each unlabelled text that is encoded costs time. Bytes follow that cost better than characters do.
_ENCODED_BYTES = 1_500_000
_TYPED_COPIES, _TYPED_COPIES_OF_A_TEXT = 10_000, 2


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


def make_examples(glossary: Glossary, unlabelled: Sequence[str], *, seed: int) -> Examples:
    random, first, rows = Random(seed), len(glossary.terms), glossary.rows()
    numbers: dict[str, int] = {}
    places = [numbers.setdefault(text, first + len(numbers)) for _, text in rows]
    described = Links(np.array([term for term, _ in rows]), np.array(places))
    others = [text for text in dict.fromkeys(unlabelled) if text not in numbers]
    random.shuffle(others)

    mentions = Mentions(glossary.terms)
    named = {
        text: mentions.within(text) for text in bar("Finding mentions", [*numbers, *others], unit="texts")
    }
    others = _rarest_first(others, named)
    corpus = [*glossary.terms, *numbers, *others]
    # A mined description is a copy of a document, whose mentions must not count twice.
    found = [
        [term for term in named[text] if not glossary.mined and text not in glossary.descriptions[term]]
        for text in numbers
    ] + [named[text] for text in others]
    mentioned = Links(
        np.fromiter(chain.from_iterable(found), np.int64),
        np.repeat(np.arange(first, len(corpus)), [len(terms) for terms in found]),
    )

    encoded = int(np.searchsorted(np.cumsum([len(text.encode()) for text in others]), _ENCODED_BYTES))
    copied = list(numbers.values()) * _TYPED_COPIES_OF_A_TEXT
    copied = random.sample(copied, min(len(copied), _TYPED_COPIES))
    texts = corpus[: first + len(numbers) + encoded] + [typed(corpus[source], random) for source in copied]
    return Examples(texts, described, np.array(glossary.uses), np.array(copied), corpus, mentioned)


def _rarest_first(texts: list[str], named: dict[str, list[int]]) -> list[str]:
    """Every term's first mention, then every term's second, and so on; last, the texts that name no term."""
    seen: dict[int, int] = {}

    def turn(text: str) -> int:
        for term in named[text]:
            seen[term] = seen.get(term, 0) + 1
        return min((seen[term] for term in named[text]), default=len(texts) + 1)

    return sorted(texts, key=turn)
