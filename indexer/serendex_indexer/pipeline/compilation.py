"""A model's tables and constants, in the form that the ingest script reads."""

from itertools import chain
from typing import Any

import numpy as np

from serendex_indexer.fields import Installation
from serendex_indexer.pipeline.lookup import pack
from serendex_indexer.pipeline.pipelines import ScoringPipeline
from serendex_models import text
from serendex_models.surprise import tables
from serendex_models.surprise.model import DIGITS, STRONGEST_TOPICS, SurpriseModel

# The similarities travel as a character each, which the script reads in place. These ones are all letters.
_ZERO = 0x4E00

TEXT_RULES = {
    "maxCharacters": text.MAX_CHARACTERS,
    "maxDecomposed": text.MAX_DECOMPOSED,
    "piece": text.PIECE,
    "unspaced": list(chain(*text.UNSPACED)),
    "accents": list(chain(*text.ACCENTS)),
    "replaced": text.REPLACED,
    "inlineTags": text.INLINE_TAGS,
    "hiddenTags": text.HIDDEN_TAGS,
    "entities": text.ENTITIES,
}


def compile_scorer(model: SurpriseModel, installed: Installation, *, target: str) -> ScoringPipeline:
    words = model.tables.words
    # An empty row marks the beginning of a longer word, so that the search for the longest can stop early.
    beginnings = {word[:end]: b"" for word in words if text.is_unspaced(word) for end in range(1, len(word))}
    parts = pack(beginnings | dict(zip(words, _rows(model), strict=True)))
    return ScoringPipeline.build(installed, target=target, parts=parts, constants=_constants(model.tables))


def _rows(model: SurpriseModel) -> list[bytes]:
    """Per word: the default method's vector, leads, follows and bias, a signed byte each; then, in four bytes
    each, the importance (a float), alpha, and every count with its topic in the top byte.
    """
    topics, clash = model.tables.topics, model.tables.clash
    importance = model.scorer.paper.importance.astype(">f4")
    small = [clash.vectors, clash.leads, clash.follows, clash.biases] if clash else []
    columns = [part.astype(np.int8) for part in small] + [importance, topics.alphas.astype(">i4")]
    heads = np.hstack([part.reshape(len(importance), -1).view(np.uint8) for part in columns])
    counts = (topics.topics.astype(np.int64) << 24 | topics.counts).astype(">u4").tobytes()
    ends = (4 * topics.offsets).tolist()
    return [head.tobytes() + counts[ends[word] : ends[word + 1]] for word, head in enumerate(heads)]


def _constants(stored: tables.Tables) -> dict[str, Any]:
    topics, clash, taste = stored.topics, stored.clash, stored.taste
    constants = {
        "rules": TEXT_RULES,
        "segment": any(map(text.is_unspaced, stored.words)),
        "window": stored.window,
        "topicsAt": clash.vectors.shape[1] + 2 * clash.leads.shape[1] + 1 if clash else 0,
        "prior": topics.prior.tolist(),
        "beta": topics.beta,
        "similarity": "".join(chr(_ZERO + value) for value in topics.similarity.T.ravel().tolist()),
        "similarityZero": _ZERO,
        "similarityOne": tables.SIMILARITY_ONE,
        "calibration": {name: values.tolist() for name, values in vars(stored.calibration).items()},
        "strongest": STRONGEST_TOPICS,
        "precision": 10**DIGITS,
    }
    if taste:
        constants["taste"] = {"weights": taste.weights.tolist(), "intercept": taste.intercept}
    if clash:
        constants["clash"] = {
            "dimensions": clash.vectors.shape[1],
            "linkDimensions": clash.leads.shape[1],
            "vectorOne": tables.VECTOR_ONE,
            "linkOne": tables.LEVELS,
            "biasOne": tables.BIAS_ONE,
            "oddWeights": clash.odd_weights.tolist(),
            "blend": clash.blend.tolist(),
        }
    return constants
