"""Words, stems and keys. Stored models depend on them: a change here needs a new model format."""

import unicodedata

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


def singular(word: str) -> str:
    """A stem that an English noun shares with its plural. It need not be a word: cookies gives "cooki"."""
    if len(word) < 4 or word.endswith(("ss", "us", "is")):
        return word
    if word.endswith(("oes", "xes", "ches", "shes", "sses")):
        return word[:-2]
    word = word.removesuffix("s")
    return word[:-1] + "i" if word.endswith("y") else word[:-1] if word.endswith(("ie", "che")) else word


def stems(text: str) -> tuple[str, ...]:
    return tuple(map(singular, words(text)))
