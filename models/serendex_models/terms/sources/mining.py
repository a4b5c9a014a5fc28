"""Chooses the terms that the network predicts for a catalogue, and gives each its meanings."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from math import log, log1p

import numpy as np

from serendex_models.errors import InputError
from serendex_models.terms.plurals import singular
from serendex_models.terms.reading.corpus import BREAK, END
from serendex_models.terms.reading.tokens import phrase_key
from serendex_models.terms.runtime import Ints
from serendex_models.terms.sources.catalogue import Catalogue, Documents
from serendex_models.terms.sources.dictionary import Dictionary, Sense
from serendex_models.terms.sources.glossary import Glossary
from serendex_models.terms.sources.log import Query
from serendex_models.terms.sources.phrases import Phrase
from serendex_models.terms.words import key

MIN_DOCUMENTS = 5
"""Of a term, unless the dictionary lists it."""

_MINED_TERMS, _KEYWORDS, _QUERIES, _NAMES = 6_000, 30_000, 3_000, 1_000
_CONTEXT_WORDS = 10
# The rest were set by hand, and checked on the `tune` descriptions in benchmarks/terms.
_LEAST_COHESION, _LONGEST_UNLISTED, _SHORTEST_UNLISTED = 0.3, 3, 3
_LEAST_NOUN_SHARE = 0.3
_INSIDE_A_RUN, _LISTED = 0.15, 4
_SENSES_OF_A_TERM, _SENSE_MARGIN = 4, 2.5


@dataclass(frozen=True)
class Term:
    name: str
    documents: Ints
    searches: float = 0
    endings: float = 1
    """The share of its occurrences that end a run of content words."""
    noun_share: float = 1
    senses: list[tuple[Sense, float]] = field(default_factory=list)
    """Each with the logarithm of its category's share of the catalogue, against the commonest category's."""
    descriptions: list[str] = field(default_factory=list)
    """The user's own: from the glossary, or clicked after this query."""
    pinned: bool = False

    def meanings(self) -> list[tuple[str, float]]:
        """The texts that the network learns the term from, each with a prior."""
        defined = [(f"{self.name}: {sense.definition}", prior) for sense, prior in self.senses]
        return [*((text, 0.0) for text in self.descriptions), *defined] or [(self.name, 0.0)]


def choose_terms(
    catalogue: Catalogue,
    documents: Documents,
    dictionary: Dictionary,
    glossary: Glossary | None,
    queries: Sequence[Query],
) -> list[Term]:
    """In the order of their keys. They are the documents' keywords, or else mined, and the user's own."""
    found = _mined(catalogue, dictionary) if documents.keywords is None else _keywords(documents.keywords)
    terms = {_identity(term.name): term for term in found}

    def known(name: str) -> Term:
        return terms.get(_identity(name)) or Term(name, catalogue.holding(name))

    # Many names are those of single products, which a description seldom means.
    for name in documents.names if len(documents.names) <= _NAMES else ():
        terms[_identity(name)] = replace(known(name), name=name)
    for query in queries[:_QUERIES]:
        term = known(query.text)
        terms[_identity(query.text)] = replace(
            term, searches=term.searches + query.searches, descriptions=query.clicked
        )
    for name, texts in zip(glossary.terms, glossary.descriptions, strict=True) if glossary else ():
        term = known(name)
        terms[_identity(name)] = replace(term, name=name, descriptions=texts + term.descriptions, pinned=True)
    if len(terms) < 2:
        raise InputError(
            f"{catalogue.size:,} distinct texts are too few to mine: a term must be in {MIN_DOCUMENTS}; "
            "give more text, or name a column of terms"
        )
    return _with_senses(sorted(terms.values(), key=lambda term: key(term.name)), dictionary)


def contexts(catalogue: Catalogue, term: Term, count: int) -> list[str]:
    """The text around the term in some of its documents.

    Rare words are left out, so that a context cannot show a name or a number from few documents.
    """
    corpus, first = catalogue.corpus, phrase_key(term.name).partition(" ")[0]
    found = []
    for document in term.documents[:count].tolist():
        start, stop = corpus.documents.searchsorted([document, document + 1]).tolist()
        tokens = corpus.tokens[start:stop]
        place = int((tokens == corpus.numbers.get(first, END)).argmax())
        window = slice(max(place - _CONTEXT_WORDS, 0), place + _CONTEXT_WORDS + 1)
        shown = np.where(catalogue.lexicon.shown[tokens[window]], tokens[window], BREAK)
        found.append(corpus.written(shown, corpus.gaps[start:stop][window]))
    return list(dict.fromkeys(filter(None, found)))


def _identity(name: str) -> str:
    """What a singular and its plural share, and a compound written as one word or two."""
    return singular(phrase_key(name).replace(" ", ""))


def _keywords(tagged: dict[str, list[int]]) -> Iterator[Term]:
    common = sorted(
        (name for name in tagged if len(tagged[name]) >= MIN_DOCUMENTS), key=lambda name: -len(tagged[name])
    )
    return (Term(name, np.array(tagged[name])) for name in common[:_KEYWORDS])


def _mined(catalogue: Catalogue, dictionary: Dictionary) -> Iterator[Term]:
    """The things that the documents name most, each in its commonest spelling."""
    weights: dict[str, float] = {}
    commonest: dict[str, Phrase] = {}
    for phrase in sorted(catalogue.phrases, key=lambda phrase: -phrase.documents):
        listed = catalogue.lexicon.names_a_thing[phrase.words[-1]] and bool(dictionary.senses(phrase.key))
        if listed or _is_term(phrase, catalogue, dictionary):
            commonest.setdefault(identity := _identity(phrase.key), phrase)
            weight = phrase.documents * (phrase.endings + _INSIDE_A_RUN) * (_LISTED if listed else 1)
            weights[identity] = weights.get(identity, 0) + weight
    for identity in islice(sorted(weights, key=lambda identity: -weights[identity]), _MINED_TERMS):
        phrase = commonest[identity]
        share = dictionary.noun_share(catalogue.corpus.keys[phrase.words[-1]])
        yield Term(
            phrase.text,
            np.unique(catalogue.corpus.documents[phrase.places]),
            endings=phrase.endings,
            noun_share=0.5 if share is None else share,
        )


def _is_term(phrase: Phrase, catalogue: Catalogue, dictionary: Dictionary) -> bool:
    """For a word or phrase that the dictionary lacks."""
    lexicon, last = catalogue.lexicon, phrase.words[-1]
    if phrase.documents < MIN_DOCUMENTS or not lexicon.names_a_thing[last]:
        return False
    if len(phrase.words) == 1:
        return len(phrase.key) >= _SHORTEST_UNLISTED or not (phrase.key.isascii() and phrase.key.isalpha())
    return (
        phrase.cohesion >= _LEAST_COHESION
        and len(phrase.words) <= _LONGEST_UNLISTED
        and all(lexicon.content[word] for word in phrase.words[1:])
        and (dictionary.noun_share(catalogue.corpus.keys[last]) or 1) >= _LEAST_NOUN_SHARE
    )


def _with_senses(terms: list[Term], dictionary: Dictionary) -> list[Term]:
    """The senses that suit the catalogue. Its unambiguous terms say whether it is of foods or tools."""
    senses = [dictionary.senses(phrase_key(term.name)) for term in terms]
    categories: Counter[int] = Counter()
    for term, some in zip(terms, senses, strict=True):
        for sense in some:
            categories[sense.category] += log1p(len(term.documents)) / len(some) ** 2  # type: ignore[assignment]
    most = max(categories.values(), default=0)

    def best(some: list[Sense]) -> list[tuple[Sense, float]]:
        priors = {
            sense.definition: (sense, log((categories[sense.category] + 1) / (most + 1))) for sense in some
        }
        scored = [(prior - log(rank), sense, prior) for rank, (sense, prior) in enumerate(priors.values(), 1)]
        scored.sort(key=lambda one: -one[0])
        return [
            (sense, prior)
            for score, sense, prior in scored[:_SENSES_OF_A_TERM]
            if score > scored[0][0] - _SENSE_MARGIN
        ]

    return [replace(term, senses=best(some)) for term, some in zip(terms, senses, strict=True)]
