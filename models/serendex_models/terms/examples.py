"""Every text that the default model learns from, and what each is to each term."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from serendex_models.progress import bar
from serendex_models.terms.glossary import Glossary, fair_share
from serendex_models.terms.mentions import Mentions
from serendex_models.terms.noise import typed
from serendex_models.terms.runtime import Ints

_CONTEXTS_OF_A_TERM = 48
_UNLABELLED = 12_000
_TYPED_COPIES, _TYPED_COPIES_OF_A_TEXT = 20_000, 2


@dataclass(frozen=True)
class Links:
    """Pairs of a term and a text, in the order of the terms."""

    terms: Ints
    texts: Ints

    def without(self, texts: Ints) -> "Links":
        keep = ~np.isin(self.texts, texts)
        return Links(self.terms[keep], self.texts[keep])


@dataclass(frozen=True)
class Examples:
    """`texts` holds the terms' names, in order, then descriptions, unlabelled texts and typed copies."""

    texts: list[str]
    described: Links
    mentioned: Links
    mention_counts: Ints
    uses: Ints
    copied: Ints
    """The text that each of the last `len(copied)` texts is a typed copy of."""

    @property
    def term_count(self) -> int:
        return len(self.uses)

    @property
    def clean_count(self) -> int:
        return len(self.texts) - len(self.copied)


def make_examples(glossary: Glossary, unlabelled: Sequence[str], *, seed: int) -> Examples:
    random, first = Random(seed), len(glossary.terms)
    numbers: dict[str, int] = {}

    def link(pairs: Sequence[tuple[int, str]]) -> Links:
        texts = [numbers.setdefault(text, first + len(numbers)) for _, text in pairs]
        return Links(np.array([term for term, _ in pairs], np.int64), np.array(texts, np.int64))

    described = link(glossary.rows())
    descriptions = list(numbers)
    others = [text for text in dict.fromkeys(unlabelled) if text not in numbers]
    random.shuffle(others)
    contexts = _contexts(glossary, [*descriptions, *others])
    # Descriptions are encoded anyway. Each unlabelled text costs a pass through the encoder.
    costly = [[text for text in some if text not in numbers] for some in contexts]
    most = fair_share([len(some) for some in costly], _UNLABELLED, _CONTEXTS_OF_A_TERM)
    chosen = dict.fromkeys([*(text for some in costly for text in some[:most]), *others[:_UNLABELLED]])
    for text in list(chosen)[:_UNLABELLED]:
        numbers[text] = first + len(numbers)
    mentioned = link([(term, text) for term, some in enumerate(contexts) for text in some if text in numbers])

    copied = list(range(first, first + len(descriptions))) * _TYPED_COPIES_OF_A_TEXT
    copied = random.sample(copied, min(len(copied), _TYPED_COPIES))
    texts = [*glossary.terms, *numbers]
    texts += [typed(texts[source], random) for source in copied]
    counts = np.array([len(some) for some in contexts])
    return Examples(texts, described, mentioned, counts, np.array(glossary.uses), np.array(copied))


def _contexts(glossary: Glossary, texts: Sequence[str]) -> list[list[str]]:
    """For each term, the texts that name it, other than its own descriptions."""
    mentions = Mentions(glossary.terms)
    found: dict[int, list[str]] = defaultdict(list)
    for text in bar("Finding mentions", texts, unit="texts"):
        for term in mentions.within(text):
            if text not in glossary.descriptions[term]:
                found[term].append(text)
    return [found[term] for term in range(len(glossary.terms))]
