"""A model's tables and constants, in the form that the ingest script reads."""

from itertools import chain
from typing import Any

import numpy as np

from serendex_indexer.fields import Installation
from serendex_indexer.pipeline.lookup import pack
from serendex_indexer.pipeline.pipelines import ScoringPipeline
from serendex_models import text
from serendex_models.surprise import tables
from serendex_models.surprise.corpus import Ints
from serendex_models.surprise.grades import GRADED_FLOOR
from serendex_models.surprise.model import DIGITS, TOPIC_DIGITS, SurpriseModel
from serendex_models.surprise.scoring import DIVERGENCE_RAMP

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

# The flags of a row. The bits above them hold the number of words in a phrase.
_BEGINS_PHRASE, _CONTINUES_PHRASE, _IGNORED = 1, 2, 4
_FLAG_BITS = 3


def compile_scorer(model: SurpriseModel, installed: Installation, *, target: str) -> ScoringPipeline:
    parts = pack(_entries(model))
    return ScoringPipeline.build(installed, target=target, parts=parts, constants=_constants(model.tables))


def _entries(model: SurpriseModel) -> dict[str, bytes | str]:
    """The lookup table. No word of a text holds "_" or "#", so the kinds of key cannot collide.

    chips       a word's row
    chip        another spelling, which redirects to the word
    12_345      a phrase's row, under the numbers of its words
    #7          a block of the filter of training texts
    ##-89       the grade of the text with this fingerprint
    """
    stored = model.tables
    numbers = {word: number for number, word in enumerate(stored.words)}
    phrases = {word: [numbers[part] for part in word.split()] for word in stored.words if " " in word}
    keys = ["_".join(map(str, phrases[word])) if word in phrases else word for word in stored.words]
    # An empty row marks the beginning of a longer word or phrase, so that a search can stop early.
    beginnings = [key[:end] for key in keys if text.is_unspaced(key) for end in range(1, len(key))]
    beginnings += ["_".join(map(str, own[:end])) for own in phrases.values() for end in range(2, len(own))]
    flags = (model.vocabulary.sizes << _FLAG_BITS).astype(np.uint8)
    flags[[own[0] for own in phrases.values()]] |= _BEGINS_PHRASE
    flags[[number for own in phrases.values() for number in own[1:]]] |= _CONTINUES_PHRASE
    flags[stored.ignored] |= _IGNORED
    graded = zip(stored.graded.keys, stored.graded.grades, strict=True) if stored.graded else ()
    return {
        **dict.fromkeys(beginnings, b""),
        **dict(zip(keys, _rows(model, flags), strict=True)),
        **{form: keys[number] for form, number in stored.forms.items()},
        **{f"#{number}": block.tobytes() for number, block in enumerate(_filter_blocks(stored))},
        **{f"##{key}": bytes([grade]) for key, grade in graded},
    }


def _filter_blocks(stored: tables.Tables) -> Ints:
    """The filter is left out where new texts score as training texts do."""
    is_needed = (stored.calibration.new_shift, stored.calibration.new_scale) != (0, 1)
    return stored.trained_on if is_needed else stored.trained_on[:0]


def _rows(model: SurpriseModel, flags: Ints) -> list[bytes]:
    """Each word's row, big-endian. The script depends on these offsets.

    0    the word's number (2 bytes), its flags, and how many topic counts it has
    4    its importance, and that divided by the sum of its unnormalised representation (floats)
    12   its alpha (4 bytes)
    16   for the default method: bias, gain, anchor, playfulness, vector, leads and follows (signed bytes)
    then each topic count (3 bytes) behind its topic (1 byte)
    then each word of a lower number that it occurs with (2 bytes), in order, with their level (1 byte)
    """
    topics, clash, paper = model.tables.topics, model.tables.clash, model.scorer.paper
    count = len(flags)
    columns = [np.arange(count).astype(">u2"), flags, np.diff(topics.offsets).astype(np.uint8)]
    columns += [paper.importance.astype(">f4"), (paper.importance / paper.totals).astype(">f4")]
    columns.append(topics.alphas.astype(">i4"))
    levels: Ints = np.zeros(0, np.int64)
    higher = lower = levels
    if clash:
        traits = clash.biases, clash.gains, clash.anchors, clash.playfulness
        columns += [part.astype(np.int8) for part in (*traits, clash.vectors, clash.leads, clash.follows)]
        (higher, lower), levels = np.divmod(clash.pair_keys, count), clash.pair_levels
    heads = np.hstack([part.reshape(count, -1).view(np.uint8) for part in columns])
    counts = (topics.topics.astype(np.int64) << 24 | topics.counts).astype(">u4").tobytes()
    pairs = np.column_stack([lower >> 8, lower & 255, levels]).astype(np.uint8).tobytes()
    count_ends = (4 * topics.offsets).tolist()
    pair_ends = (3 * np.searchsorted(higher, np.arange(count + 1))).tolist()
    return [
        head.tobytes()
        + counts[count_ends[word] : count_ends[word + 1]]
        + pairs[pair_ends[word] : pair_ends[word + 1]]
        for word, head in enumerate(heads)
    ]


def _constants(stored: tables.Tables) -> dict[str, Any]:
    topics, clash, svm = stored.topics, stored.clash, stored.svm
    constants = {
        "rules": TEXT_RULES,
        "segment": any(map(text.is_unspaced, stored.words)),
        "window": stored.window,
        "topicsAt": 20 + clash.vectors.shape[1] + 2 * clash.leads.shape[1] if clash else 16,
        "prior": topics.prior.tolist(),
        "beta": topics.beta,
        "similarity": "".join(chr(_ZERO + value) for value in topics.similarity.T.ravel().tolist()),
        "similarityZero": _ZERO,
        "similarityOne": tables.SIMILARITY_ONE,
        "calibration": {
            name: np.asarray(values).tolist() for name, values in vars(stored.calibration).items()
        },
        "filterBlocks": len(_filter_blocks(stored)),
        "strongest": topics.strongest,
        "topicPrecision": 10**TOPIC_DIGITS,
        "precision": 10**DIGITS,
    }
    if stored.graded:
        constants["gradedFloor"] = GRADED_FLOOR
    if svm:
        constants["svm"] = {"weights": svm.weights.tolist(), "intercept": svm.intercept}
    if clash:
        constants["clash"] = {
            "dimensions": clash.vectors.shape[1],
            "linkDimensions": clash.leads.shape[1],
            "vectorOne": tables.VECTOR_ONE,
            "levels": tables.LEVELS,
            "biasOne": tables.BIAS_ONE,
            "pairOne": tables.PAIR_ONE,
            "reach": clash.reach,
            "titleWords": clash.title_words,
            "dilution": clash.dilution,
            "oddWeights": clash.odd_weights.tolist(),
            "divergenceFrom": clash.divergence_from,
            "divergenceRamp": DIVERGENCE_RAMP,
            "thingGain": clash.thing_gain,
            "blend": clash.blend.tolist(),
        }
    return constants
