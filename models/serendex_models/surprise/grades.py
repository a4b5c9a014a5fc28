"""An owner's grades, and how they overrule the score. `calibrated` in annotate.painless is the twin."""

from collections.abc import Iterable

import numpy as np

from serendex_models.errors import InputError
from serendex_models.sampling import is_missing
from serendex_models.surprise.corpus import Corpus, Floats, Ints
from serendex_models.surprise.fingerprints import fingerprints
from serendex_models.surprise.tables import Graded

HIGHEST_GRADE = 2
UNGRADED = -1

MAX_GRADES = 10_000
"""Each takes about 30 bytes of a pipeline."""

GRADED_FLOOR = 0.99
"""The lowest score of a text that was graded above 0. One that was graded 0 scores 0."""

_SPELLINGS = {f"{grade}{ending}": grade for grade in range(HIGHEST_GRADE + 1) for ending in ("", ".0")}


def check_grades(pairs: Iterable[tuple[object, object]]) -> dict[str, int]:
    """Each text's last grade. A pair with an empty text or grade is skipped."""
    grades: dict[str, int] = {}
    for text, grade in pairs:
        if is_missing(text) or is_missing(grade) or not (spelled := str(grade).strip()):
            continue
        if spelled not in _SPELLINGS:
            raise InputError(
                f"the grade {grade!r:.40} of {text!r:.60} is not understood; "
                "use 0 (ordinary), 1 (unusual) or 2 (surprising)"
            )
        grades[str(text)] = _SPELLINGS[spelled]
        if len(grades) > MAX_GRADES:
            raise InputError(f"`grades` holds over {MAX_GRADES:,} texts; keep the newest")
    return grades


def record_grades(corpus: Corpus, grades: Ints) -> Graded:
    """Of texts with the same scored words, the lowest grade counts."""
    order = np.argsort(grades, kind="stable")
    keys, firsts = np.unique(fingerprints(corpus).view(np.int64)[order], return_index=True)
    return Graded(keys, grades[order][firsts].astype(np.int8))


def grades_of(graded: Graded | None, corpus: Corpus) -> Ints:
    """Each text's grade, or UNGRADED."""
    if not graded:
        return np.full(len(corpus), UNGRADED)
    keys = fingerprints(corpus).view(np.int64)
    places = np.searchsorted(graded.keys, keys).clip(max=len(graded.keys) - 1)
    return np.where(graded.keys[places] == keys, graded.grades[places], UNGRADED)


def overruled(scores: Floats, grades: Ints) -> Floats:
    return np.select([grades == 0, grades > 0], [0, np.maximum(scores, GRADED_FLOOR)], scores)
