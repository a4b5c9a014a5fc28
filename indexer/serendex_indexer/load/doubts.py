"""Digits that parse as a number and may be something else: a list, a grade, a dialling code."""

import re
from collections import Counter
from dataclasses import dataclass, field

_PARTS = re.compile(r"[1-9]\d*(?:([, ])[1-9]\d*(?:\1[1-9]\d*)*|(?:\.[1-9]\d*){2,})", re.ASCII)
_SIGNED = {"dash": re.compile(r"\d+-"), "label": re.compile(r"\(\d+\)|\+\d+")}


@dataclass
class Doubts:
    """What the numbers of one field show by the way that they are written.

    205,310 may be two ids. 205,010, $205,310 and 205,310.5 cannot be, and speak for the whole field.
    """

    shapes: Counter[str] = field(default_factory=Counter)
    example: str = ""
    """The value with the most parts that could be a list."""
    signed: str = ""
    """A value whose sign could be text."""

    def add(self, text: str, count: int) -> None:
        self.shapes[shape := _shape(text)] += count
        if shape.endswith(("groups", "pair")) and (_parts(text) > _parts(self.example)):
            self.example = text
        elif shape in _SIGNED:
            self.signed = text

    @property
    def shows_numbers(self) -> bool:
        return bool(self.shapes["number"])

    @property
    def has_pairs(self) -> bool:
        """Whether some value has a comma that, in a number, could only be a decimal mark."""
        return bool(self.shapes["even pair"] or self.shapes["pair"])

    def are_labels(self) -> bool:
        """Whether signs are more likely text: grades such as 2-, or nothing but (2019) or +44."""
        shapes = self.shapes
        return not self.shows_numbers and bool(shapes["dash"] or 0 < shapes["label"] == shapes.total())

    def may_be_lists(self, file_mark: str | None) -> bool:
        """`file_mark` is the decimal mark that the rest of the file suggests."""
        shapes = self.shapes
        if self.shows_numbers or not self.example:
            return False
        if self.has_pairs and self.example.count(",") > 1:  # No decimal mark fits both.
            return True
        # A list's items are of like size, and an amount's first group has one digit as often as three.
        if self.has_pairs:
            return file_mark == "." if file_mark else shapes["even pair"] >= shapes["pair"]
        return not shapes["short groups"] or shapes["even groups"] > shapes["short groups"]


def _shape(text: str) -> str:
    if text.isdigit():
        return "digits"
    if not _PARTS.fullmatch(text):
        return next((shape for shape, pattern in _SIGNED.items() if pattern.fullmatch(text)), None) or (
            "digits" if re.fullmatch(r"-\d+|[1-9]\d{0,2}\.\d{3}", text) else "number"
        )
    first, *rest = map(len, re.split(r"\D", text))
    if rest[-1] != 3:
        return "even pair" if first == rest[-1] > 1 else "pair"
    return {1: "short groups", 3: "even groups"}.get(first, "groups")


def _parts(text: str) -> int:
    return len(re.findall(r"\d+", text))
