"""Words as people type them, and the keys under which their spellings meet.

Unlike the words that the network reads, these keep their signs, so that C, C# and C++ stay distinct.
Stored models depend on the keys: a change here needs a new model format.
"""

import re
import unicodedata
from functools import lru_cache
from itertools import chain, pairwise

from serendex_models.text import ACCENTS, REPLACED, UNSPACED, is_unspaced

_UNSPACED = "".join(f"{chr(low)}-{chr(high)}" for low, high in UNSPACED)
# `\w` lacks combining marks, which spell the vowels of Indic scripts and Thai, and the zero-width joiners.
_MARKS = "".join(mark for mark in map(chr, range(0x300, 0x2000)) if unicodedata.category(mark)[0] == "M")
_LETTERS = rf"[^\W_{_UNSPACED}]+(?:[{_MARKS}\u200c\u200d]+[^\W_{_UNSPACED}]*)*"
# Full stops and apostrophes stay inside a word, as they do in the engines' standard analyser.
WORD = re.compile(
    rf"(?:(?<![^\s(])\.(?=[a-z]))?{_LETTERS}(?:['.&]{_LETTERS})*(?:(?:\+\+?|#)(?![\w+#]))?"
    rf"|(?:(?!・)[{_UNSPACED}])+|(?<!\S)&(?!\S)"
)

_PLAIN_SIGNS = str.maketrans(
    {
        **dict.fromkeys("’‘ʼ´`", "'"),
        **dict.fromkeys("‐‑", "-"),
        **dict.fromkeys("™℠®©\u200b", " "),
        "\xad": "",
    }
)
_COMPOUND_VOWELS = {"ᅪ": "ᅩᅡ", "ᅫ": "ᅩᅢ", "ᅬ": "ᅩᅵ", "ᅯ": "ᅮᅥ", "ᅰ": "ᅮᅦ", "ᅱ": "ᅮᅵ", "ᅴ": "ᅳᅵ"}


def _korean_keystrokes() -> dict[int, str]:
    """Each compound or final letter as the keys that type it.

    While a syllable is being composed, the next one's first consonant shows as its final one.
    """
    keys = {ord(vowel): parts for vowel, parts in _COMPOUND_VOWELS.items()}
    for code in (*range(0x11A8, 0x11C3), 0x111A, 0x1121):  # Modern finals, and two clusters typed alone.
        names = unicodedata.name(chr(code)).split()[-1].split("-")
        keys[code] = "".join(unicodedata.lookup(f"HANGUL CHOSEONG {name}") for name in names)
    return keys


_FOLDED = {
    **dict.fromkeys(chain(*(range(low, high + 1) for low, high in ACCENTS), (0x200C, 0x200D)), ""),
    **{ord(letter): plain for letter, plain in REPLACED.items()},
    **{hiragana: chr(hiragana + 0x60) for hiragana in range(0x3041, 0x3097)},  # To katakana.
    **_korean_keystrokes(),
}


def lower(text: str) -> str:
    """The text as `WORD` reads it, and as completions are shown."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text.translate(_PLAIN_SIGNS))
    return text.lower()


def fold(word: str) -> str:
    """The key of a lower-case word: without accents or apostrophes, and with Korean as keystrokes."""
    return (word if word.isascii() else _fold_letters(word)).replace("'", "")


def phrase_key(text: str) -> str:
    """The key of a whole text. Hyphens and punctuation count as spaces."""
    return join_keys([fold(word) for word in WORD.findall(lower(text))])


def join_keys(keys: list[str]) -> str:
    """Kana and Han take no spaces, so a key does not depend on how they were cut into words."""
    spaced = " ".join(keys)
    if spaced.isascii():
        return spaced
    return keys[0] + "".join(gap_between(*pair) + pair[1] for pair in pairwise(keys))


def gap_between(first: str, second: str) -> str:
    return "" if is_unspaced(first) or is_unspaced(second) else " "


@lru_cache(50_000)
def _fold_letters(word: str) -> str:
    return unicodedata.normalize("NFKD", word.casefold()).translate(_FOLDED)
