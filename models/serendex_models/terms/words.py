"""Words, stems and keys. Stored models depend on them: a change here needs a new model format."""

import unicodedata
from functools import lru_cache

from Stemmer import Stemmer

from serendex_models.terms.plurals import singular
from serendex_models.text import is_unspaced, normalise

MAX_CHARACTERS = 2_000
"""Characters of a description or query that are read. The rest is ignored."""


def clean(text: str) -> str:
    """The part of a text that is read, without the lone surrogates that tokenizers and files refuse."""
    return text[:MAX_CHARACTERS].encode(errors="replace").decode()


def key(term: str) -> str:
    """What spellings of one term share. Symbols count, since C, C# and C++ are three terms."""
    return " ".join(unicodedata.normalize("NFKC", term).casefold().split())


def words(text: str) -> list[str]:
    """The words of a text. Kana and Han give overlapping pairs of characters, which need no analyser."""
    plain = normalise(text)
    if plain.isascii():
        return plain.split()
    found = []
    for word in plain.split():
        if is_unspaced(word):
            found += [word[start : start + 2] for start in range(max(1, len(word) - 1))]
        else:
            found.append(word)
    return found


@lru_cache(200_000)
def stem(word: str) -> str:
    """The Snowball stem. Snowball alone leaves the s of "cpus" and "tvs"."""
    stemmed: str = Stemmer("english", 0).stemWord(word)  # A new one each time, as threads cannot share it.
    return stemmed[:-1] if len(stemmed) > 2 and stemmed[-1] == "s" != stemmed[-2] else stemmed


def singulars(text: str) -> tuple[str, ...]:
    return tuple(map(singular, words(text)))
