"""The highest texts of a catalogue."""

from collections.abc import Iterable, Sequence

import numpy as np
from more_itertools import constrained_batches

from serendex_models.surprise.fingerprints import fingerprints
from serendex_models.surprise.model import SurpriseModel

_BATCH_CHARACTERS = 1_000_000


def highest(
    model: SurpriseModel, texts: Iterable[str], count: int, *, without: Sequence[str] = ()
) -> list[str]:
    """Up to `count` texts that score above 0, highest first.

    Texts with the same scored words, such as one product in five sizes, count as one. Those that have the
    words of a text in `without` are left out.
    """
    left_out = fingerprints(model.scored_words(model.vocabulary.encode(without)[0]))
    kept: list[str] = []
    for batch in constrained_batches(texts, _BATCH_CHARACTERS, strict=False):
        kept += batch
        known = model.vocabulary.encode(kept)[0]
        scores, hashes = model.score_words(known), fingerprints(model.scored_words(known))
        order = np.argsort(-scores, kind="stable")
        order = order[(scores[order] > 0) & ~np.isin(hashes[order], left_out)]
        firsts = np.sort(np.unique(hashes[order], return_index=True)[1])
        kept = [kept[at] for at in order[firsts[:count]]]
    return kept
