"""One suggestion, and which of a ranked list are worth returning."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Self

from serendex_models.errors import InputError

Kind = Literal["completion", "correction", "prediction"]

_NEGLIGIBLE = {"completion": 1e-4, "correction": 5e-3, "prediction": 1e-3}
"""By default, a suggestion must have this share of the first one's confidence."""


class _Fields(NamedTuple):
    term: str
    confidence: float
    description: str


class Suggestion(_Fields):
    """A named tuple of `term`, `confidence` and `description`, with the further attribute `kind`.

    Attributes:
        term: The text to search for.
        confidence: The chance that this is the one meant.
        description: What the model knows of the term that is most like the text, or else "".
        kind: "completion" finishes the text, "correction" respells it, and "prediction" is what it describes.
    """

    kind: Kind = "prediction"

    @classmethod
    def of_kind(cls, kind: Kind, term: str, confidence: float, description: str = "") -> Self:
        made = cls(term, confidence, description)
        made.kind = kind
        return made


def check_limits(top: int, min_confidence: float | None) -> None:
    if top < 1 or not 0 <= (min_confidence or 0) <= 1:
        raise InputError("`top` must be 1 or more, and `min_confidence` between 0 and 1")


def shortlist(ranked: Sequence[Suggestion], top: int, min_confidence: float | None) -> list[Suggestion]:
    if min_confidence is None:
        return [one for one in ranked if one.confidence >= _NEGLIGIBLE[one.kind] * ranked[0].confidence][:top]
    return [one for one in ranked[:top] if one.confidence >= min_confidence]


def with_confidence(one: Suggestion, confidence: float) -> Suggestion:
    return Suggestion.of_kind(one.kind, one.term, confidence, one.description)
