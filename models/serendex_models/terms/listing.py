"""Completions, corrections and predictions, ranked together in one list."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from serendex_models.terms.complete.completer import Match
from serendex_models.terms.ranking import CLOSE_SECOND, Description, Ranking
from serendex_models.terms.suggestion import Kind, Suggestion, with_confidence

_LEAST_DESCRIBED = 0.04
_LEAST_RIGHT = 0.05
"""A less likely completion has its document by chance."""


def allowed(matches: Sequence[Match], is_blocked: Callable[[Match], bool], top: int) -> list[Match]:
    """The first `top` that are not blocked. After a blocked one, a correction must be a close second."""
    found: list[Match] = []
    least_correction = 0.0
    for match in matches:
        if len(found) == top:
            break
        if is_blocked(match):
            least_correction = max(least_correction, match.chance * CLOSE_SECOND)
        elif not match.corrected or match.chance >= least_correction:
            found.append(match)
    return found


class Typed(NamedTuple):
    """A text, as far as it can be read without the network."""

    text: str
    matches: Sequence[Match]
    description: Description | None = None
    """None if the network need not be asked."""
    unnamed: float = 1
    """The chance that it is not the start of a glossary's term, or of keywords."""


def listed(
    typed: Typed, ranking: Ranking, descriptions: Mapping[str, str], *, guess: bool
) -> list[Suggestion]:
    """The predictions get the chance that the text is a description, and the matches the rest."""
    matches, described = typed.matches, typed.unnamed * ranking.described
    share = 1 - described * ranking.fit
    found: dict[str, Suggestion] = {}
    for match in matches:
        kind: Kind = "correction" if match.corrected else "completion"
        confidence, description = min(float(share * match.chance), 1), descriptions.get(match.text, "")
        if confidence and (match.documents or share > 0.5):
            found.setdefault(
                match.text.lower(), Suggestion.of_kind(kind, match.text, confidence, description)
            )
    # A guess never outranks a text that is being typed as some document has it.
    right = next(
        (
            match
            for match in matches
            if match.documents and not match.corrected and match.chance >= _LEAST_RIGHT
        ),
        None,
    )
    scale = described
    if right and ranking.predictions:
        scale = min(scale, CLOSE_SECOND * share * right.chance / ranking.predictions[0].confidence)
    for one in ranking.predictions if described >= _LEAST_DESCRIBED or guess else ():
        same = found.get(one.term.lower())
        confidence = float(one.confidence * scale) + (same.confidence if same else 0)
        found[one.term.lower()] = with_confidence(same or one, confidence)
    return sorted(found.values(), key=lambda one: -one.confidence)
