"""Builds what a text is read against: an index of the documents, and a table of the owner's own names."""

from collections.abc import Iterable, Sequence

import numpy as np

from serendex_models.terms.complete.table import Entry, entries_of_name, entry_of_synonym
from serendex_models.terms.reading.corpus import FIRST_WORD
from serendex_models.terms.reading.index import digest
from serendex_models.terms.reading.tokens import WORD, lower, phrase_key
from serendex_models.terms.sources.catalogue import Catalogue, Documents
from serendex_models.terms.sources.glossary import Glossary
from serendex_models.terms.sources.log import Query
from serendex_models.terms.sources.mining import MIN_DOCUMENTS
from serendex_models.terms.stored import Vocabulary

_WORDS_OF_A_SYNONYM = 4
"""A longer text in a glossary is a description."""


def table_entries(documents: Documents, glossary: Glossary | None, queries: Sequence[Query]) -> list[Entry]:
    entries: dict[str, Entry] = {}
    others: list[Entry] = []

    def add(name: str, weight: float, *, pinned: bool = False, inside: bool = True) -> None:
        whole, *endings = entries_of_name(name, weight, pinned=pinned)
        known = entries.get(whole.key)
        entries[whole.key] = whole._replace(weight=weight + (known.weight if known else 0))
        others.extend(endings if inside else ())

    # The log as a whole weighs at least as much as the documents.
    scale = max(len(documents.texts) / max(sum(query.searches for query in queries), 1), 1)
    for query in queries:
        add(query.text, query.searches * scale, inside=False)
    for name, tagged in (documents.keywords or {}).items():
        if len(tagged) >= MIN_DOCUMENTS:
            add(name, len(tagged))
    for name, count in documents.names.items():
        add(name, count)
    for term, texts in zip(glossary.terms, glossary.descriptions, strict=True) if glossary else ():
        add(term, 1, pinned=True)
        others += [
            entry_of_synonym(key, term)
            for key in map(phrase_key, texts)
            if key.count(" ") < _WORDS_OF_A_SYNONYM and key != phrase_key(term)
        ]
    return sorted([*entries.values(), *others])


def stored_vocabulary(
    catalogue: Catalogue, entries: list[Entry], pinned: list[str], valid_words: Iterable[str]
) -> Vocabulary:
    corpus, shown = catalogue.corpus, catalogue.lexicon.shown
    keys = [
        key if shown[number] or number < FIRST_WORD else digest(key) for number, key in enumerate(corpus.keys)
    ]
    order = sorted(range(len(keys)), key=keys.__getitem__)
    return Vocabulary(
        index_keys=[keys[number] for number in order],
        index_forms=[corpus.forms[number] if shown[number] else "" for number in order],
        tokens=np.argsort(order).astype(np.min_scalar_type(len(keys)))[corpus.tokens],
        appeal=np.sqrt(catalogue.lexicon.appeal[order]),
        entries=entries,
        pinned=pinned,
        valid_words=sorted(valid_words),
    )


def spelling_words(catalogue: Catalogue, entries: Iterable[Entry]) -> list[str]:
    """The documents' rightly spelt words, commonest first, and then those of the user's own names."""
    corpus, lexicon = catalogue.corpus, catalogue.lexicon
    order = np.argsort(-corpus.counts, kind="stable")
    own = [corpus.forms[number] for number in order[(lexicon.shown & ~lexicon.misspelt)[order]]]
    return own + [word for entry in entries for word in WORD.findall(lower(entry.text))]
