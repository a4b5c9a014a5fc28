"""From raw text to words. The ingest script repeats these steps, so each uses only what Painless has.

Stored models depend on them: a change here needs a new model format.
"""

import re
import sys
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from html.entities import name2codepoint
from typing import Literal

MAX_CHARACTERS = 20_000
"""Code points of a text that are read, markup included. The rest is ignored."""

MAX_DECOMPOSED = 3 * MAX_CHARACTERS
"""Code points kept after NFKD, which can turn one character into eighteen."""

PIECE = 256
"""Code points normalised in one go, because that takes quadratic time on a stack of combining marks."""

LONGEST_UNSPACED = 8
"""Characters in the longest word of an unspaced script."""

UNSPACED = ((0x3005, 0x3007), (0x3040, 0x30FF), (0x3400, 0x4DBF), (0x4E00, 0x9FFF))
"""Kana and Han, as inclusive ranges of code points."""

ACCENTS = (
    (0x0300, 0x036F),  # Latin, Greek and Cyrillic
    (0x0591, 0x05BD),  # Hebrew points, either side of the hyphen at 05BE
    (0x05BF, 0x05C7),
    (0x0640, 0x0640),  # Arabic's stretching stroke and vowel marks
    (0x064B, 0x065F),
    (0xFE00, 0xFE0F),  # variation selectors
    (0xE0100, 0xE01EF),
)
"""Marks that writers use or omit at will. Others, such as kana voicing and Indic vowels, spell the word."""

REPLACED = {
    **dict.fromkeys("™℠\u200b", " "),  # NFKD would glue "TM" to a name; U+200B is a space, if a thin one
    **dict(zip("øØłŁđĐ", "oolldd", strict=True)),  # accents that NFKD does not take apart
    **dict(zip("æÆœŒ", ("ae", "ae", "oe", "oe"), strict=True)),
}

INLINE_TAGS = ("a", "b", "em", "font", "i", "mark", "small", "span", "strong", "u", "wbr")
"""Tags that can occur inside a word. Every other tag separates words."""

HIDDEN_TAGS = ("script", "style")
"""Tags whose content is not text."""

ENTITIES = {name: chr(code) for name, code in name2codepoint.items()}
"""Named entities. Any other name stands for a space."""

END = b"\xff"
"""Ends each text of a batch that is folded and split in one go. UTF-8 never holds this byte."""

_TAG = re.compile(r"<(?=[A-Za-z/!])(/?)([A-Za-z0-9]*+)[^<>]*+>")
_ENTITY = re.compile(r"&(?:#([0-9]{1,7})|#[xX]([0-9A-Fa-f]{1,6})|([A-Za-z][A-Za-z0-9]{1,7}));")
_UNIT = re.compile(f"{_TAG.pattern}|{_ENTITY.pattern}|.", re.DOTALL)
_REPLACED = re.compile(f"[{''.join(REPLACED)}]")
_UNSPACED_RUN = re.compile("([" + "".join(f"{chr(low)}-{chr(high)}" for low, high in UNSPACED) + "]+)")
_PIECE = re.compile(rf".{{1,{PIECE}}}(?= |\Z)|.{{{PIECE}}}", re.DOTALL)
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f]+")
_ASCII_FOLD = bytes(
    code if code > 127 else ord(chr(code).lower() if chr(code).isalnum() else " ") for code in range(256)
)


def normalise(text: str) -> str:
    """The text's words, in lower case, without markup or accents, and with only spaces between them."""
    return _prepare(text).translate(_ASCII_FOLD).decode()


def split(texts: Sequence[str]) -> list[bytes]:
    """The runs of word characters of all the texts as UTF-8, with END after each text."""
    # Most texts need no preparing. Latin-1 carries the bytes of the others through the join unchanged.
    prepared = [
        text
        if text.isascii() and "<" not in text and ";" not in text and len(text) <= MAX_CHARACTERS
        else _prepare(text).decode("latin-1")
        for text in texts
    ]
    joined = f" {END.decode('latin-1')} ".join([*prepared, ""])
    return joined.encode("latin-1").translate(_ASCII_FOLD).split()


def strip_markup(text: str) -> str:
    """The text without HTML tags, scripts and styles, and with its entities decoded."""
    if "<" in text:
        text = "".join(_outside_tags(text))
    return _ENTITY.sub(_entity, text) if "&" in text else text


def is_unspaced(word: str) -> bool:
    """Whether a normalised word is in a script that is written without spaces."""
    return _UNSPACED_RUN.match(word) is not None


def locate(text: str, words: Sequence[str]) -> list[tuple[int, int]]:
    """The position of each word in the raw text. `words` are all of its normalised words, in order."""
    letters, spans = [], []
    for unit in _UNIT.finditer(text[:MAX_CHARACTERS]):
        letters.append(folded := _decomposed(unit[0]))
        spans += [unit.span()] * len(folded)
    haystack, position, found = "".join(letters), 0, []
    for word in words:
        needle = _in_form("NFD", word)
        start = haystack.find(needle, position)
        if start < 0:
            found.append((0, 0))
            continue
        position = start + len(needle)
        found.append((spans[start][0], spans[position - 1][1]))
    return found


@lru_cache(maxsize=4096)
def _decomposed(unit: str) -> str:
    return unicodedata.normalize("NFD", normalise(unit).replace(" ", ""))


def _prepare(text: str) -> bytes:
    """Every step but the folding of ASCII, which is faster done on many texts at once."""
    text = text[:MAX_CHARACTERS]
    if "<" in text or "&" in text:
        text = strip_markup(text)
    if not text.isascii():
        text = _REPLACED.sub(lambda found: REPLACED[found[0]], text)
        text = _in_form("NFKD", text)[:MAX_DECOMPOSED]
        text = _BEYOND_ASCII.sub(lambda found: found[0].translate(_FOLD), text)
        if not text.isascii():
            text = " ".join(_UNSPACED_RUN.split(_in_form("NFC", text.lower())))
    return text.encode()


def _in_form(form: Literal["NFC", "NFD", "NFKD"], text: str) -> str:
    """A piece ends before a space where it can, and then the result is that of the whole."""
    if len(text) <= PIECE:
        return unicodedata.normalize(form, text)
    return "".join(unicodedata.normalize(form, piece) for piece in _PIECE.findall(text))


def _outside_tags(text: str) -> Iterator[str]:
    position, hidden = 0, ""
    for tag in _TAG.finditer(text):
        closing, name = tag[1], tag[2].lower()
        if not hidden:
            yield text[position : tag.start()] + ("" if name in INLINE_TAGS else " ")
            hidden = name if name in HIDDEN_TAGS and not closing else ""
        elif closing and name == hidden:
            hidden = ""
        position = tag.end()
    # An unclosed <style> is more often a word in brackets than a style sheet, so the tail is always kept.
    yield text[position:]


def _entity(found: re.Match[str]) -> str:
    decimal, hexadecimal, name = found.groups()
    if name:
        return ENTITIES.get(name, " ")
    code = int(decimal) if decimal else int(hexadecimal, 16)
    return chr(code) if code <= sys.maxunicode and not 0xD800 <= code <= 0xDFFF else " "


class _Fold(dict[int, str]):
    """What each code point becomes, worked out when it is first met."""

    def __missing__(self, code: int) -> str:
        category = unicodedata.category(chr(code))
        if category == "Cf" or any(low <= code <= high for low, high in ACCENTS):
            folded = ""
        elif category[0] in "LMN":
            # The round trip makes one spelling of ß and SS, ς and σ, ı and I.
            folded = "".join(letter.lower() for letter in chr(code).lower().upper())
        else:
            return " "  # not kept, so that a run through all unassigned code points cannot fill memory
        self[code] = folded
        return folded


_FOLD = _Fold()
