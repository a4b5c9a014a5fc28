"""A hit's explanation, cut down to what a page needs in order to mark its clashing words."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from serendex.service.schemas import Clash, Mark

if TYPE_CHECKING:
    from serendex_models.surprise.model import SurpriseModel

_TOPIC_WORDS = 3


def clash_in(texts: Mapping[str, str], model: "SurpriseModel", scored: Sequence[str]) -> Clash | None:
    """Explains the `scored` fields among `texts`, or all of them where none of those is returned."""
    read = {field: texts[field] for field in scored if field in texts} or texts
    explanation = model.explain("\n".join(read.values()))
    if not explanation.sides:
        return None
    marks, start = [], 0
    for field, text in read.items():
        marks += [
            Mark(field=field, start=word.start - start, end=word.end - start, side=word.side)
            for word in explanation.words
            if word.side is not None and word.word in explanation.sides[word.side].words
            if start <= word.start < start + len(text)
        ]
        start += len(text) + 1
    sides = [side.topics[0].words[:_TOPIC_WORDS] if side.topics else side.words for side in explanation.sides]
    return Clash(marks=marks, sides=sides)
