"""The part of a terms model that needs no network: the reader and the completer over one set of documents."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from serendex_models.terms.complete.completer import Completer
from serendex_models.terms.complete.table import Entry, PrefixTable, entry_of_synonym
from serendex_models.terms.reading.corpus import END
from serendex_models.terms.reading.index import WordIndex, digest
from serendex_models.terms.reading.language import Language
from serendex_models.terms.reading.reader import Reader
from serendex_models.terms.reading.synonyms import Synonyms
from serendex_models.terms.reading.tokens import WORD, fold, lower, phrase_key
from serendex_models.terms.stored import Vocabulary

_EMPTY = Vocabulary(
    index_keys=["", ""],
    index_forms=["", ""],
    tokens=np.array([END]),
    appeal=np.zeros(2, np.float32),
    entries=[],
    pinned=[],
    valid_words=[],
)


@dataclass
class Lookup:
    index: WordIndex
    language: Language
    entries: Sequence[Entry]
    synonyms: Sequence[tuple[str, str]]
    uncomposed: frozenset[str]
    """The words of the index that only the owner's names have."""

    def __post_init__(self) -> None:
        own = [(entry.key, entry.text) for entry in self.entries if entry.is_synonym]
        given = Synonyms(self.synonyms).pairs
        self.reader = Reader(self.index, self.language, Synonyms([*own, *given]))
        table = PrefixTable([*self.entries, *(entry_of_synonym(*pair) for pair in given)])
        self.completer = Completer(self.reader, table, self.uncomposed)

    def over(self, index: WordIndex, *, composes: bool) -> "Lookup":
        """For other documents, without the names and synonyms that have a word which those lack."""
        has = cache(lambda key: bool(index.lemma(key)) or not key.isascii())  # Kana and Han are not yet cut.
        return replace(
            self,
            index=index,
            entries=[entry for entry in self.entries if all(map(has, entry.name.split()))],
            synonyms=[pair for pair in self.synonyms if all(map(has, phrase_key(pair[1]).split()))],
            uncomposed=frozenset(() if composes else index.keys),
        )

    def holds(self, text: str) -> bool:
        """Whether one line of the index has all the words of a text."""
        lowered, reader = lower(text), self.reader
        return bool(self.index.count(reader.keys(lowered)) or self.index.count(reader.usual_keys(lowered)))


def stored_index(vocabulary: Vocabulary | None, entries: Iterable[Entry]) -> tuple[WordIndex, frozenset[str]]:
    """The index of a model's documents, with a line for each word that only a name has; and those words."""
    vocabulary = vocabulary or _EMPTY
    known = {key: number for number, key in enumerate(vocabulary.index_keys)}
    words = {fold(word): word for entry in entries for word in WORD.findall(lower(entry.text))}
    added = {key: form for key, form in words.items() if key and key not in known}
    if added:
        vocabulary = _with_words(vocabulary, added, known)
    index = WordIndex(vocabulary.index_keys, vocabulary.index_forms, vocabulary.tokens, vocabulary.appeal)
    return index, frozenset(added)


def _with_words(vocabulary: Vocabulary, added: dict[str, str], known: dict[str, int]) -> Vocabulary:
    keys, forms, lines = list(vocabulary.index_keys), list(vocabulary.index_forms), []
    for key, form in added.items():
        if number := known.get(digest(key)):
            keys[number], forms[number] = key, form
        else:
            lines += [len(keys), END]
            keys.append(key)
            forms.append(form)
    order = sorted(range(len(keys)), key=keys.__getitem__)
    return replace(
        vocabulary,
        index_keys=[keys[number] for number in order],
        index_forms=[forms[number] for number in order],
        tokens=np.argsort(order)[np.concatenate([vocabulary.tokens, np.array(lines, np.int64)])],
        appeal=np.pad(vocabulary.appeal, (0, len(lines) // 2), constant_values=1)[order],
    )
