"""Sets the score below which a model says nothing, where it has no descriptions to hold out.

Documents and clicked titles are unlike what people type, so their own scores would set it wrongly. What an
unrelated sentence scores does not depend on the kind of source, and follows the encoder and the catalogue.
"""

from collections.abc import Collection

import numpy as np

from serendex_models.terms.predictor import LEAST_KNOWN, Predictor
from serendex_models.terms.reading.language import Language
from serendex_models.terms.runtime import Floats
from serendex_models.terms.stored import Contents
from serendex_models.terms.style import UNRELATED

# The share of the unrelated sentences to silence. On the `tune` descriptions of benchmarks/terms, this is
# the most that loses no right answer.
_SILENCED = 0.75
_SOFTNESS = 1


def calibrate_on_unrelated(contents: Contents, pinned: Collection[str] = ()) -> None:
    """Replaces the model's floors.

    `pinned` terms get their own: they score lower than mined terms, which are many and have documents.
    """
    predictor, language = Predictor(contents), Language(contents.network.words)
    scores = np.array([scores for scores, _ in predictor.score(UNRELATED)])
    # A sentence whose words are unknown scores at random, and is silenced for that already.
    unknown = [not predictor.encoder and (language.correct(text)[1] or 0) < LEAST_KNOWN for text in UNRELATED]

    def floor(among: Floats) -> float:
        best = among.max(1)
        best[unknown] = best.min()
        return round(float(np.quantile(best, _SILENCED)), 2)

    contents.settings["calibration"].update(floors=(floor(scores),) * 2, softness=_SOFTNESS)
    if any(is_pinned := [term in pinned for term in contents.network.terms]):
        contents.settings["pinned_floor"] = floor(scores[:, is_pinned])
