"""What a corpus says of each word: whether it may be shown, and how likely it is to be searched for."""

import re
from collections.abc import Container
from dataclasses import dataclass

import numpy as np

from serendex_models.terms.english import FUNCTION_WORDS, GENERIC_NOUNS
from serendex_models.terms.plurals import singular, singular_forms
from serendex_models.terms.reading.corpus import END, TokenisedTexts
from serendex_models.terms.reading.near import NearWords
from serendex_models.terms.runtime import Flags, Floats
from serendex_models.terms.sources.dictionary import Dictionary
from serendex_models.text import is_unspaced

MIN_DOCUMENTS_OF_A_WORD = 3
"""A rarer word may be a person's name or an order's number, and is never shown."""

_LONG_NUMBER = re.compile(r"\d{6}")
_VOWELS = str.maketrans("", "", "aeiou")
# How many times commoner a word must be for another to count as its misspelling, or as its abbreviation.
_MISSPELT_RATIO, _ABBREVIATED_RATIO = 20, 3
_WRONG_LETTER = 3  # A lost letter is this much likelier than a wrong or added one.
_SHORTEST_MISSPELT, _LONGEST_UNIT, _LONGEST_ACRONYM = 5, 4, 3

# What an occurrence counts for, rounded from a fit to benchmarks/terms/queries.csv. People search
# for things, whose names end a run of words, and for brands, which start a line.
_STARTS_A_LINE, _ELSEWHERE, _DAMPING = 1.5, 0.15, 0.7
_NOT_A_NOUN, _ABSTRACT, _NOT_A_NAME, _DAMAGED = 0.25, 0.5, 0.3, 0.001


@dataclass(frozen=True)
class Lexicon:
    """Each array has a value for each word of the corpus."""

    shown: Flags
    content: Flags
    """Shown, and neither a function word, a code nor a quantity."""
    damaged: Flags
    """A misspelling, an abbreviation or a fragment of a commoner word."""
    misspelt: Flags
    generic: Flags
    names_a_thing: Flags
    appeal: Floats
    """The chance, up to a factor, that a query ends with the word, for each document that has it."""


def make_lexicon(corpus: TokenisedTexts, dictionary: Dictionary, function_words: Container[str]) -> Lexicon:
    tokens, size = corpus.tokens, len(corpus.keys)
    occurrences = np.maximum(np.bincount(tokens, minlength=size), 1)

    def share(where: Flags) -> Floats:
        """Of each word's occurrences."""
        return np.asarray(np.bincount(tokens[where], minlength=size) / occurrences)

    shown = (corpus.counts >= MIN_DOCUMENTS_OF_A_WORD) & corpus.where(
        lambda key: not _LONG_NUMBER.search(key)
    )
    function = corpus.where(lambda key: key in FUNCTION_WORDS or key == "&")
    function |= np.array([form in function_words for form in corpus.forms])
    after_number = share(np.roll(corpus.where(lambda key: key.replace(".", "").isdigit())[tokens], 1))
    units = (after_number > 0.5) & corpus.where(lambda key: key.isascii() and len(key) <= _LONGEST_UNIT)
    content = shown & ~function & ~units & corpus.where(_is_name)

    nouns = np.array(
        [dictionary.noun_share(key) if ok else 1 for key, ok in zip(corpus.keys, content, strict=True)], float
    )
    # Only a word that the dictionary lacks can be damaged. Brands, which start lines, often look it.
    ends, starts = share(~np.roll(content[tokens], -1)), share(np.roll(tokens, 1) == END)
    counts = {corpus.keys[number]: int(corpus.counts[number]) for number in np.flatnonzero(content)}
    doubtful = [corpus.keys[number] for number in np.flatnonzero(content & np.isnan(nouns))]
    shortened = corpus.where(_shortened(doubtful, counts, bool(dictionary.noun_shares)).__contains__)
    unpronounceable = corpus.where(
        lambda key: len(key) > _LONGEST_ACRONYM and key[1:] == key[1:].translate(_VOWELS)
    )
    misspelt = (corpus.where(_misspelt(doubtful, counts).__contains__) & (starts < 0.5)) | (
        shortened & unpronounceable
    )
    damaged = misspelt | (shortened & (starts < 0.5))
    # Half is enough: WordNet's counts are from prose, where "dip" and "spread" are mostly verbs.
    nouns = np.minimum(2 * np.nan_to_num(nouns, nan=1), 1)
    generic = corpus.where(lambda key: not GENERIC_NOUNS.isdisjoint(singular_forms(key)))

    # A word that comes before a number, as "size" does, ends a run and is still no name of a thing.
    closes = share(np.roll((function | ~corpus.where(bool))[tokens], -1))
    position = _ELSEWHERE + (ends + closes) / 2 + _STARTS_A_LINE * starts
    appeal = (position * np.maximum(nouns, _NOT_A_NOUN)) ** _DAMPING
    appeal[content & ~corpus.where(dictionary.may_be_physical) & (starts < 0.5)] *= _ABSTRACT
    appeal[~content | generic] *= _NOT_A_NAME
    # A short one may be a word in its own right, as "mic" and "app" are.
    appeal[damaged] *= np.where(corpus.where(lambda key: len(key) > _LONGEST_ACRONYM), _DAMAGED, _NOT_A_NAME)[
        damaged
    ]
    appeal[function | (shortened & unpronounceable)] = 0
    things = content & ~damaged & ~generic & (nouns > 0)
    return Lexicon(
        shown,
        content,
        damaged,
        misspelt,
        generic,
        things,
        (appeal * shown).astype(np.float32),
    )


def _is_name(key: str) -> bool:
    """Codes and quantities are no names, though "mp3" is."""
    digits = sum(map(str.isdigit, key))
    return (len(key) > 1 or is_unspaced(key)) and not key[0].isdigit() and digits <= min(2, len(key) // 3)


def _misspelt(doubtful: list[str], counts: dict[str, int]) -> set[str]:
    """The words that are one typo from a much commoner one, other than their singular or plural."""
    near = NearWords(counts)
    return {
        key
        for key in doubtful
        if len(key) >= _SHORTEST_MISSPELT
        for other in near.within(key, 1)
        if counts[other] >= _MISSPELT_RATIO * counts[key] * (1 if len(other) > len(key) else _WRONG_LETTER)
        and singular(key) != singular(other)
    }


def _shortened(doubtful: list[str], counts: dict[str, int], has_dictionary: bool) -> set[str]:
    """The words that are a commoner one without its vowels, or, if a dictionary rules out "ham", its end."""
    in_full: dict[str, int] = {}
    for key in sorted(counts, key=counts.__getitem__):
        if key.isascii() and key.isalpha():
            if len(consonants := key[0] + key[1:].translate(_VOWELS)) >= _SHORTEST_MISSPELT or has_dictionary:
                in_full[consonants] = counts[key]
            if has_dictionary:
                in_full.update((key[:length], counts[key]) for length in range(2, len(key) - 2))
    return {key for key in doubtful if in_full.get(key, 0) >= _ABBREVIATED_RATIO * counts[key]}
