"""What the evaluations on descriptions and on documents share."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from serendex_models.progress import bar
from serendex_models.terms.plurals import singular
from serendex_models.terms.reading.tokens import phrase_key
from serendex_models.terms.runtime import Ints
from serendex_models.terms.sources.glossary import sampled
from serendex_models.terms.suggester import Suggester
from serendex_models.terms.suggestion import Suggestion
from serendex_models.terms.words import clean

OURS, ENGINE = "Serendex", "search_as_you_type"
TOPS = (1, 5, 10)
MAX_ROWS = 10_000
_FEW_ROWS = 100

Engine = Callable[[Sequence[str]], list[list[str]]]
"""The engine's own suggestions for each of some texts, best first."""


class Row(NamedTuple):
    term: str
    text: str
    forms: Sequence[str] = ()
    """Other texts by which training may have known the row, such as those of its other columns."""


@dataclass
class RowCounts:
    """Each row that is read is empty, trained on or new."""

    empty: int = 0
    trained: int = 0
    new: int = 0
    measured: int = 0
    """A sample of the new rows or, where there are none, of those trained on."""

    @property
    def read(self) -> int:
        return self.empty + self.trained + self.new

    def summary(self) -> dict[str, Any]:
        return {
            "rows": self.measured,
            "rows_read": self.read,
            "new_rows": self.new,
            "training_rows": self.trained,
            "empty_rows": self.empty,
            "measured_on_training_rows": not self.new,
        }

    def warnings(self) -> list[str]:
        found = []
        if not self.new:
            found.append(
                "The model was trained on all these rows, so the figures are too high; give it others."
            )
        if self.measured < _FEW_ROWS:
            found.append(
                f"Too few rows to judge by: on {self.measured}, "
                f"a figure may be off by about {margin(self.measured):.2f}."
            )
        return found


def held_out(
    suggester: Suggester, rows: Iterable[Row], *, labelled: bool, most: int = MAX_ROWS
) -> tuple[list[Row], RowCounts]:
    """A sample of the rows that the model was not trained on or, if there are none, of the others."""
    trained: list[Row] = []
    counts = RowCounts()

    def is_new(row: Row) -> bool:
        if not row.text.strip() or (labelled and not row.term.strip()):
            counts.empty += 1
        elif any(suggester.was_trained_on(text) for text in (row.text, *row.forms) if text.strip()):
            counts.trained += 1
            if len(trained) < MAX_ROWS:
                trained.append(row)
        else:
            counts.new += 1
            return True
        return False

    some = sampled(filter(is_new, rows), most, seed=0) or sampled(trained, most, seed=0)
    counts.measured = len(some)
    return [Row(row.term.strip(), clean(row.text)) for row in some], counts


def margin(rows: int) -> float:
    """Half the width of Wilson's 95% interval for a share of so many rows, where it is widest."""
    return round(float(0.98 / np.sqrt(rows + 1.96**2)), 3)


def answer_key(text: str) -> str:
    """A suggestion is right in any letter case, singular or plural."""
    return " ".join(map(singular, phrase_key(text).split())) or text


def guesses(suggester: Suggester, texts: Sequence[str]) -> list[list[Suggestion]]:
    """With the threshold off, as the baselines have none."""
    return shown(suggester, texts, min_confidence=0)


def shown(
    suggester: Suggester, texts: Sequence[str], *, min_confidence: float | None = None
) -> list[list[Suggestion]]:
    """What users get."""
    answers = suggester.suggest_all(texts, top=max(TOPS), min_confidence=min_confidence)
    return list(bar("Suggesting", answers, total=len(texts), unit="texts"))


def terms_of(answers: Iterable[Sequence[Suggestion]]) -> list[list[str]]:
    return [[one.term for one in found] for found in answers]


def ranks_among(answers: Iterable[Sequence[str]], wanted: Sequence[str]) -> Ints:
    """How many suggestions come before the right one, or the length of a full list if it is absent."""
    keyed = (
        (list(map(answer_key, found)), answer_key(term)) for found, term in zip(answers, wanted, strict=True)
    )
    return np.array([keys.index(term) if term in keys else max(TOPS) for keys, term in keyed])


def accuracy(ranks: Ints) -> dict[str, float]:
    return {f"top_{top}": round(float((ranks < top).mean()), 3) for top in TOPS}
