"""Other spellings of the sizes, quantities and codes in a text. None of them changes a value."""

import re
from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise, product

from serendex_models.terms.plurals import singular
from serendex_models.terms.reading.index import WordIndex
from serendex_models.terms.reading.result import Alternative
from serendex_models.terms.reading.tokens import WORD

_LENGTHS = ["in inch \" '' ” ′′", "ft foot feet ' ′", "mm millimeter millimetre", "cm centimeter centimetre"]
_OTHER_UNITS = """
    m meter metre, yd yard, lb lbs pound #, oz ounce, g gm gram, kg kilo kilogram, gal gallon, qt quart,
    l ltr liter litre, ml milliliter millilitre, v volt, w watt, amp ampere, hp horsepower, ga gauge,
    mb megabyte, gb gig gigabyte, tb terabyte, mp megapixel, pk pack, pc pcs piece, ct count, hr hour,
    % percent
"""
_UNITS = {
    singular(unit): spellings
    for spellings in map(str.split, [*_LENGTHS, *_OTHER_UNITS.split(",")])
    for unit in spellings
}
_NUMBER_WORDS = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905

_NUMBER = r"(?:\d{1,9}(?:[ -]\d{1,2}/\d{1,2}|[./,]\d{1,9})?|\.\d{1,9})"
_SIGN = r"\"|''|'|”|′′|′|%|#"
_LENGTH = "|".join(sorted([*" ".join(_LENGTHS).split(), "inches"], key=len, reverse=True))
_SIDE = re.compile(rf"({_NUMBER})(?:[ -]?({_LENGTH})\.?)?")
_VALUE = re.compile(
    rf"(?<![\w./])(?:(?P<size>{_SIDE.pattern}(?: ?(?:[x×*]|by) ?{_SIDE.pattern}){{1,2}})"
    rf"|(?P<number>{_NUMBER}|(?:{'|'.join(_NUMBER_WORDS)})(?=[ -]))(?:[ -]?(?P<unit>[^\W\d_]+|{_SIGN}))?"
    r"|(?P<letters>[a-z]{1,4})-?(?P<digits>\d+))(?![\w/])"
)
_SPACED_CODE = re.compile(r"(?<![\w.'-])[a-z]{1,4} \d\w*(?![\w./])")
_DENOMINATORS = (2, 4, 8, 16)
_SHORTEST_UNIT_IN_FULL, _MOST_SPELLINGS = 4, 3


class Values:
    """The documents decide which spellings exist, and which abbreviations beyond the standard units."""

    def __init__(self, index: WordIndex) -> None:
        self._index = index
        self._uses = lru_cache(20_000)(self._count_uses)

    def spellings(self, lowered: str) -> Iterator[Alternative]:
        """For each value, the commonest first."""
        for found in _VALUE.finditer(lowered):
            if found["size"]:
                others = self._sizes(_SIDE.findall(found["size"]))
            elif found["number"]:
                others = self._quantities(found["number"], found["unit"] or "")
            else:
                others = iter([found["letters"] + gap + found["digits"] for gap in ("", " ")])
            typed = WORD.findall(found[0])
            used = [
                text for text in dict.fromkeys(others) if self._uses(text) and WORD.findall(text) != typed
            ]
            for text in sorted(used, key=self._uses, reverse=True)[:_MOST_SPELLINGS]:
                yield self._alternative(found, text)
        for found in _SPACED_CODE.finditer(lowered):
            if self._uses(joined := found[0].replace(" ", "")):
                yield self._alternative(found, joined)

    def _alternative(self, typed: re.Match[str], text: str) -> Alternative:
        # An analyser drops the sign of 2", so the documents with a 2 say nothing of that spelling.
        own = 0 if re.search(_SIGN, typed[0]) else self._uses(typed[0])
        return Alternative(*typed.span(), text, self._uses(text) / (self._uses(text) + own))

    def _quantities(self, number: str, unit: str) -> Iterator[str]:
        for amount in _amounts(number):
            for name in self._unit_names(amount, unit):
                yield from (amount + name, f"{amount} {name}".strip())

    def _unit_names(self, amount: str, unit: str) -> list[str]:
        """A unit that is not standard has the names that follow the same number and start as it does."""
        if standard := _UNITS.get(singular(unit)):
            return [name for name in dict.fromkeys([unit, *standard]) if name.isalpha()]
        index = self._index
        following = (index.keys[lemma] for lemma in index.followers([amount])[0].tolist())
        return [unit] + [
            name
            for name in following
            for short, full in [sorted((name, unit), key=len)]
            if len(short) > 1 and len(full) >= _SHORTEST_UNIT_IN_FULL and full.startswith(short)
            if singular(name) not in _UNITS
        ]

    def _sizes(self, sides: list[tuple[str, str]]) -> Iterator[str]:
        """A side without a unit may have any, since "2x4" is in inches and "8x10" may be in feet."""
        numbers = [number for number, _ in sides]
        given = [unit and _UNITS[singular(unit)][0] for _, unit in sides]
        if len(set(filter(None, given))) <= 1:
            yield from ("x".join(numbers), " x ".join(numbers))
        for unit, gap in product((names.split()[0] for names in _LENGTHS), (" ", "")):
            units = [own or unit for own in given[:-1]] + [given[-1]]
            yield " x ".join((number + gap + own).strip() for number, own in zip(numbers, units, strict=True))

    def _count_uses(self, text: str) -> int:
        """At most this many documents have the text: all its words, and its rarest pair of them."""
        words = WORD.findall(text)
        pairs = (self._index.pairs(*pair) for pair in pairwise(map(self._index.lemma, words)))
        return min([self._index.count(words), *pairs])


def _amounts(number: str) -> Iterator[str]:
    """As typed, and then in digits, with or without a thousands mark, as a fraction or a decimal."""
    yield number
    if number in _NUMBER_WORDS:
        yield str(_NUMBER_WORDS.index(number) + 1)
    elif number.isdecimal():
        yield f"{int(number):,}" if number[0] != "0" else number
    elif "," in number:
        yield re.sub(r",(?=\d{3}$)", "", number)
    elif "/" not in number or int(number.partition("/")[2]):
        value = sum(map(Fraction, re.split("[ -]", number)), Fraction())
        if value.denominator in _DENOMINATORS:
            whole, part = divmod(value, 1)
            yield from (str(float(value)), f"{whole}-{part}" if whole else str(part))
