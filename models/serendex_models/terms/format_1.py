"""What a model of format 1 needs in order to answer: its own stems, and completions made on loading."""

from collections.abc import Sequence

import numpy as np

from serendex_models.terms.complete.corpus import read_corpus
from serendex_models.terms.complete.index import WordIndex
from serendex_models.terms.complete.table import Entry
from serendex_models.terms.complete.tokens import phrase_key
from serendex_models.terms.english import FUNCTION_WORDS
from serendex_models.terms.runtime import Floats

# Every word has about as many stored contexts as any other, so they say little of what is popular.
_WORD_BESIDE_A_TERM = 0.1


def stem(word: str) -> str:
    """Format 1 names its word features by these stems, and not by Snowball's."""
    if len(word) < 4 or word.endswith(("ss", "us", "is")):
        return word
    if word.endswith(("oes", "xes", "ches", "shes", "sses")):
        return word[:-2]
    word = word.removesuffix("s")
    return word[:-1] + "i" if word.endswith("y") else word[:-1] if word.endswith(("ie", "che")) else word


def listed_as(word: str) -> tuple[str, str]:
    """The forms that count as known, which its confidences depend on."""
    return word, stem(word)


def mined_completions(
    terms: Sequence[str], popularity: Floats, contexts: Sequence[str]
) -> tuple[list[Entry], WordIndex]:
    """The model has no index of its documents, but each context that it stores is a piece of one."""
    corpus = read_corpus(contexts)
    appeal = corpus.where(lambda key: key not in FUNCTION_WORDS).astype(np.float32)
    words = zip(
        corpus.keys, corpus.forms, (corpus.counts * appeal * _WORD_BESIDE_A_TERM).tolist(), strict=True
    )
    entries = {key: Entry(key, form, weight) for key, form, weight in words if weight}
    for term, weight in zip(terms, popularity.tolist(), strict=True):
        entries[phrase_key(term)] = Entry(phrase_key(term), term, weight)
    return list(entries.values()), WordIndex(corpus.keys, corpus.forms, corpus.tokens, appeal)
