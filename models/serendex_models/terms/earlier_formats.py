"""Migrates the contents of formats 1 and 2, and keeps the stems by which they name their word features."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from serendex_models.terms import words
from serendex_models.terms.english import FUNCTION_WORDS, dictionary_forms
from serendex_models.terms.plurals import singular
from serendex_models.terms.reading.corpus import read_corpus
from serendex_models.terms.reading.language import Forms
from serendex_models.terms.stored import Contents, Network, Vocabulary, checksums


def migrated(contents: Contents, version: int) -> Contents:
    if version == 1:
        vocabulary = _vocabulary_of_contexts(contents.network) if contents.settings["mined"] else None
        return replace(contents, vocabulary=vocabulary, trained=checksums(contents.network.descriptions))
    if version == 2 and contents.vocabulary:  # Its table also has the phrases that the index now composes.
        named = [entry for entry in contents.vocabulary.entries if entry.name]
        return replace(contents, vocabulary=replace(contents.vocabulary, entries=named))
    return contents


def stemmer(method: str, version: int) -> Callable[[str], str]:
    if version == 1:
        return _format_1_stem
    return words.stem if method == "default" else _format_2_singular if version == 2 else singular


def listed_as(version: int) -> Forms:
    """The confidences of format 1 depend on which words it counts as known."""
    return (lambda word: (word, _format_1_stem(word))) if version == 1 else dictionary_forms


def _vocabulary_of_contexts(network: Network) -> Vocabulary:
    """Format 1 has no index of its documents, but each context that it stores is a piece of one."""
    corpus = read_corpus([*network.descriptions, *network.terms])
    return Vocabulary(
        index_keys=corpus.keys,
        index_forms=corpus.forms,
        tokens=corpus.tokens,
        appeal=corpus.where(lambda key: key not in FUNCTION_WORDS).astype(np.float32),
        entries=[],
        pinned=[],
        valid_words=[],
    )


def _format_1_stem(word: str) -> str:
    if len(word) < 4 or word.endswith(("ss", "us", "is")):
        return word
    if word.endswith(("oes", "xes", "ches", "shes", "sses")):
        return word[:-2]
    word = word.removesuffix("s")
    return word[:-1] + "i" if word.endswith("y") else word[:-1] if word.endswith(("ie", "che")) else word


def _format_2_singular(word: str) -> str:
    stemmed, trunk = words.stem(word), word.rstrip("seiy")
    return stemmed if stemmed.rstrip("seiy") == trunk else trunk
