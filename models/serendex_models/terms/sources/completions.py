"""Builds what completion reads: a table of whole suggestions, and an index of the documents."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from serendex_models.terms.complete.corpus import FIRST_WORD
from serendex_models.terms.complete.index import digest
from serendex_models.terms.complete.table import Entry, PrefixTable, entries_of_name
from serendex_models.terms.complete.tokens import WORD, lower, phrase_key
from serendex_models.terms.sources.catalogue import Catalogue, Documents
from serendex_models.terms.sources.glossary import Glossary
from serendex_models.terms.sources.log import Query
from serendex_models.terms.sources.mining import MIN_DOCUMENTS
from serendex_models.terms.stored import Contents

# A phrase is offered for the start of its first word with this share of its documents.
# Set by hand, and checked on benchmarks/terms/queries.csv.
_EARLY_PHRASE, _INSIDE_A_RUN, _MOST_PASSED, _INSEPARABLE = 0.01, 0.2, 0.9, 4
# Set by hand. What people have searched for outweighs what the documents say, and the glossary both.
_LOG_AGAINST_DOCUMENTS, _PIN_AGAINST_OTHERS = 1, 2
_LETTERS_OF_A_PIN, _WORDS_OF_A_SYNONYM = 3, 4


def add_completions(
    contents: Contents,
    catalogue: Catalogue,
    documents: Documents,
    glossary: Glossary | None,
    queries: Sequence[Query],
) -> None:
    entries = {entry.key: entry for entry in _phrase_entries(catalogue)}
    others: list[Entry] = []

    def add(name: str, weight: float, *, pinned: bool = False, inside: bool = True) -> None:
        whole, *endings = entries_of_name(name, weight, pinned=pinned)
        known = entries.get(whole.key)
        entries[whole.key] = whole._replace(weight=weight + (known.weight if known else 0))
        others.extend(endings if inside else ())

    scale = _LOG_AGAINST_DOCUMENTS * max(catalogue.size / max(sum(query.searches for query in queries), 1), 1)
    for query in queries:
        add(query.text, query.searches * scale, inside=False)
    for name, tagged in (documents.keywords or {}).items():
        if len(tagged) >= MIN_DOCUMENTS:
            add(name, len(tagged))
    for name, count in documents.names.items():
        add(name, count)
    if glossary:
        table = PrefixTable(entries.values())

        def pin(key: str) -> float:
            """A weight that puts it first from its third letter."""
            return _PIN_AGAINST_OTHERS * table.weight(table.starting_with(key[:_LETTERS_OF_A_PIN])) + 1

        for term, texts in zip(glossary.terms, glossary.descriptions, strict=True):
            add(term, pin(phrase_key(term)), pinned=True)
            for key in map(phrase_key, texts):
                if key.count(" ") < _WORDS_OF_A_SYNONYM and key != phrase_key(term):
                    weight = _PIN_AGAINST_OTHERS * table.weight(table.starting_with(key)) + 1
                    others.append(
                        Entry(key, term, weight, pinned=True, name=phrase_key(term), first_when_typed=True)
                    )
    contents.strings["entries"] = sorted(map(tuple, [*entries.values(), *others]))
    contents.strings["pinned"] = glossary.terms if glossary else []
    names = (entry.text for entry in entries.values() if entry.name)
    contents.strings["words"] = list(
        dict.fromkeys(_spelling_words(catalogue, names) + contents.strings["words"])
    )
    _add_index(contents, catalogue)


def _phrase_entries(catalogue: Catalogue) -> Iterator[Entry]:
    """A word that seldom comes alone passes its weight to its phrase, as "gluten" does to "gluten free"."""
    lexicon = catalogue.lexicon
    counts, appeal = catalogue.corpus.counts.tolist(), lexicon.appeal.tolist()
    weights = (lexicon.popularity * lexicon.appeal * ~lexicon.generic).tolist()
    passed = [0.0] * len(weights)
    for phrase in reversed(catalogue.phrases):  # Single words come last.
        first = phrase.words[0]
        if len(phrase.words) == 1:
            weight = weights[first] * (1 - _MOST_PASSED * passed[first])
        else:
            share = (phrase.documents / counts[first]) ** _INSEPARABLE
            passed[first] = max(passed[first], share)
            early = (
                _EARLY_PHRASE
                * phrase.documents
                * appeal[phrase.words[-1]]
                * max(phrase.endings, _INSIDE_A_RUN)
            )
            weight = early + share * weights[first]
        if weight:
            yield Entry(phrase.key, phrase.text, float(f"{weight:.3g}"))


def _add_index(contents: Contents, catalogue: Catalogue) -> None:
    corpus, shown = catalogue.corpus, catalogue.lexicon.shown
    keys = [
        key if shown[number] or number < FIRST_WORD else digest(key) for number, key in enumerate(corpus.keys)
    ]
    order = sorted(range(len(keys)), key=keys.__getitem__)
    contents.strings["index_keys"] = [keys[number] for number in order]
    contents.strings["index_forms"] = [corpus.forms[number] if shown[number] else "" for number in order]
    contents.arrays["tokens"] = np.argsort(order).astype(np.min_scalar_type(len(keys)))[corpus.tokens]
    # After other words, what goes with them says more than what is searched for alone.
    contents.arrays["appeal"] = np.sqrt(catalogue.lexicon.appeal[order])


def _spelling_words(catalogue: Catalogue, names: Iterable[str]) -> list[str]:
    """The documents' rightly spelt words, commonest first, and then those of the user's own names."""
    corpus, lexicon = catalogue.corpus, catalogue.lexicon
    order = np.argsort(-corpus.counts, kind="stable")
    own = [corpus.forms[number] for number in order[(lexicon.shown & ~lexicon.misspelt)[order]]]
    return own + [word for name in names for word in WORD.findall(lower(name))]
