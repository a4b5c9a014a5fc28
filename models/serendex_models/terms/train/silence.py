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

# The share of the sentences below to silence. On the `tune` descriptions of benchmarks/terms, this is
# the most that loses no right answer.
_SILENCED = 0.75
_SOFTNESS = 1

UNRELATED = """
what will the weather be like tomorrow
who won the election last year
how long does the train journey take
my landlord will not return the deposit
when does the museum open on sundays
the capital city of a small country
I feel a bit sad today
how do I apply for a visa
the meeting was moved to next week
why did the roman empire fall
tell me something funny
how many people live on the island
she never called me back
the rate of interest on a mortgage
a long river in south america
what happened in the final minutes
the right to a fair trial
is it rude to arrive early
where did I leave it
an argument between two neighbours
thanks very much, that is all
the distance between two cities
how old is the prime minister
a promise that was not kept
can you say that again more slowly
the history of the labour movement
what should I do with my life
taxes are due at the end of the month
he was born in a small village
a feeling of having been here before
nobody knows why it happened
the traffic was terrible this morning
""".strip().splitlines()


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
