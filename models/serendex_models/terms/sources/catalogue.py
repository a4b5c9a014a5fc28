"""The user's documents, sampled and counted, with the names and keywords that come with them."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from serendex_models.progress import bar
from serendex_models.sampling import is_missing, sample_stream
from serendex_models.terms.reading.corpus import TokenisedTexts, read_corpus
from serendex_models.terms.reading.tokens import WORD, fold, lower, phrase_key
from serendex_models.terms.runtime import Ints
from serendex_models.terms.segmentation import Segmenter
from serendex_models.terms.sources.dictionary import Dictionary
from serendex_models.terms.sources.glossary import MAX_TERM_CHARACTERS, MAX_TERMS, paired
from serendex_models.terms.sources.lexicon import Lexicon, make_lexicon
from serendex_models.terms.sources.log import is_contact
from serendex_models.terms.sources.phrases import Phrase, find_phrases
from serendex_models.terms.words import clean
from serendex_models.text import is_unspaced

_DOCUMENTS, _CHARACTERS = 300_000, 20_000_000

Values = Iterable[Iterable[str] | str | None]
"""For each document, a value, several or none."""


@dataclass(frozen=True)
class Documents:
    texts: list[str]
    """Distinct, and in the order of their checksums, which a small change to the catalogue leaves alone."""
    keywords: dict[str, list[int]] | None
    """The texts that have each keyword."""
    names: Counter[str]
    """Of all the documents, and not only of the sample."""


def read_documents(texts: Iterable[str], keywords: Values | None, names: Values, *, seed: int) -> Documents:
    spellings: dict[str, str] = {}
    name_counts: Counter[str] = Counter()

    def values(given: Any) -> Iterator[str]:
        for value in given if isinstance(given, Iterable) and not isinstance(given, str) else [given]:
            text = "" if is_missing(value) else " ".join(clean(str(value)).split())
            if len(text) <= MAX_TERM_CHARACTERS and not is_contact(text) and (key := phrase_key(text)):
                yield (
                    spellings.setdefault(key, text)
                    if len(spellings) < MAX_TERMS
                    else spellings.get(key, text)
                )

    def rows() -> Iterator[tuple[Any, str]]:
        # In step, so that a caller who reads all of these from one stream need not hold it.
        tagged = ((None, text) for text in texts) if keywords is None else paired(keywords, texts)
        for row, given in zip_longest(tagged, names):
            if given is not None:
                name_counts.update(
                    name for name in values(given) if len(name_counts) < MAX_TERMS or name in name_counts
                )
            if row and row[1].strip():
                yield row[0], clean(row[1])

    some, _ = sample_stream(
        bar("Reading documents", rows(), unit="texts"),
        count=_DOCUMENTS,
        characters=_CHARACTERS,
        size=lambda row: len(row[1]),
        seed=seed,
    )
    distinct = sorted({text.lower() for _, text in some}, key=lambda text: (zlib.crc32(text.encode()), text))
    if keywords is None:
        return Documents(distinct, None, name_counts)
    numbers, tagged = {text: number for number, text in enumerate(distinct)}, defaultdict(set)
    for given, text in some:
        for keyword in values(given):
            tagged[keyword].add(numbers[text.lower()])
    return Documents(distinct, {keyword: sorted(found) for keyword, found in tagged.items()}, name_counts)


class Catalogue:
    """Documents as words and phrases."""

    def __init__(self, texts: list[str], dictionary: Dictionary) -> None:
        self.size = len(texts)
        self._segmenter = Segmenter(texts)
        self.corpus: TokenisedTexts = read_corpus(texts, self._segmenter)
        self.lexicon: Lexicon = make_lexicon(self.corpus, dictionary, self._segmenter.function_words())
        self.phrases: list[Phrase] = list(find_phrases(self.corpus, self.lexicon))

    @cached_property
    def postings(self) -> csr_array:
        """Words by documents, with 1 where a document has the word."""
        corpus = self.corpus
        ones = np.ones(len(corpus.tokens), np.float32)
        matrix = csr_array((ones, (corpus.tokens, corpus.documents)), (len(corpus.keys), max(self.size, 1)))
        matrix.data[:] = 1
        return matrix

    def holding(self, text: str) -> Ints:
        """The documents that have all the words of a text."""
        runs = WORD.findall(lower(text))
        words = [word for run in runs for word in (self._segmenter(run) if is_unspaced(run) else [run])]
        numbers = [self.corpus.numbers.get(fold(word), 0) for word in words]
        if not numbers or not all(numbers):
            return np.array([], np.int64)
        starts = self.postings.indptr
        found, *others = sorted(
            (self.postings.indices[starts[at] : starts[at + 1]] for at in numbers), key=len
        )
        for other in others:
            found = found[other.take(other.searchsorted(found), mode="clip") == found]
        return np.asarray(found)
