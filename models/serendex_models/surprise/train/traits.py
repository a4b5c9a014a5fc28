"""What kind of word each word is: whether it names a thing, and whether it is an animal, a colour, a joke...

A pretrained encoder carries some 2,000 example words over to the whole vocabulary. The corpus then
corrects it, because words of one kind have the same neighbours: the encoder hardly knows "ghee", but titles
use it as they use "butter".
"""

import tomllib
from collections.abc import Callable, Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit, logit

from serendex_models.surprise.corpus import Corpus, Floats, Ints
from serendex_models.text import is_unspaced

Encode = Callable[[list[str]], Floats]
"""From words to a pretrained encoder's unit vectors."""

_COARSE_KINDS = "things", "fillers", "names"
# A word takes the kinds of the examples nearest to it. One at this cosine weighs as much as having no kind,
# and each further width multiplies its weight by e. A regression gave kinds to far too many plain words.
_NO_KIND_COSINE, _KIND_WIDTH = 0.55, 0.09
_BATCH_WORDS = 2_000
_CONTEXT_DIMENSIONS = 96
_SUREST = 0.98  # the highest probability that the encoder or the examples can give
# The corpus's view of a word takes over from the encoder's as its count passes this, up to this share.
_FAMILIAR_COUNT, _CORPUS_SHARE = 20, 0.6
_SHARPENING = 1.5  # a regression's predictions are less extreme than its targets
# Without an encoder, a corpus that holds this many example words learns from them, and hardly from spelling.
_FEWEST_EXAMPLES, _SPELLING_WEIGHT = 40, 0.01


class Traits(NamedTuple):
    """Per word."""

    thing: Floats  # the probability that it names a thing
    kinds: Floats  # its share of each of `kind_names()`. A word that is like no example has none
    vectors: Floats  # the encoder's; without one, they have no dimensions
    ending: Floats  # the share of its uses that end a text, as the names of things tend to


class _Prior(NamedTuple):
    """Per word: what is known of it before its use in the corpus is looked at."""

    thing: Floats  # the probability that it names a thing
    weight: Floats  # how much other words should learn from it
    corpus_share: Floats  # how far its use in the corpus may overrule this


def learn_traits(corpus: Corpus, words: Sequence[str], encode: Encode | None) -> Traits:
    from sklearn.linear_model import Ridge

    judged = _judge_with_encoder(words, encode) if encode else None
    counts = np.bincount(corpus.ids, minlength=len(words))
    beginning, ending = (
        (np.bincount(corpus.ids[places], minlength=len(words)) + 0.5) / (counts + 5)
        for places in (corpus.offsets[:-1], corpus.offsets[1:] - 1)
    )
    if judged:
        prior = _Prior(judged[0], np.ones(len(words)), np.full(len(words), _CORPUS_SHARE))
    else:
        prior = _judge_without_encoder(words, counts)
    log_odds = logit(prior.thing.clip(1 - _SUREST, _SUREST))
    familiarity = counts / (counts + _FAMILIAR_COUNT)
    usage = np.column_stack([_contexts(corpus, len(words)), np.log(beginning) / 10, np.log(ending) / 10])
    predicted = Ridge().fit(usage, log_odds, sample_weight=prior.weight * familiarity).predict(usage)
    share = familiarity * prior.corpus_share
    thing = expit((1 - share) * log_odds + share * _SHARPENING * predicted)
    kinds, vectors = judged[1:] if judged else (_listed_kinds(words), np.zeros((len(words), 0)))
    return Traits(thing, kinds, vectors, ending)


def kind_names() -> list[str]:
    """The columns of `Traits.kinds`."""
    return [kind for kind in _example_words() if kind != "things"]


@cache
def _example_words() -> dict[str, list[str]]:
    lists = tomllib.loads(files(__package__).joinpath("example_words.toml").read_text(encoding="utf-8"))
    lists |= lists.pop("kinds")
    return {kind: [word.strip() for word in words.split(",")] for kind, words in lists.items()}


def _judge_with_encoder(words: Sequence[str], encode: Encode) -> tuple[Floats, Floats, Floats]:
    """The `thing`, `kinds` and `vectors` of `Traits`."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import normalize
    from sklearn.utils.class_weight import compute_sample_weight

    examples = _example_words()
    vectors = encode([*(word for kind in examples.values() for word in kind), *words])
    kinds = np.repeat(list(examples), [len(kind) for kind in examples.values()])
    known, unknown = vectors[: len(kinds)], vectors[len(kinds) :]
    used = np.isin(kinds, _COARSE_KINDS)
    # Weights do the work of `C`, which scikit-learn 1.10 deprecates for a parameter that 1.9 lacks.
    weights = 10 * compute_sample_weight("balanced", kinds[used])
    fitted = LogisticRegression().fit(known[used], kinds[used], weights)
    thing = fitted.predict_proba(unknown)[:, list(fitted.classes_).index("things")]
    # Centred, because some encoders give all words a high cosine.
    centre, members = known.mean(axis=0), (kinds[:, None] == kind_names()).astype(np.float32)
    known = normalize(known - centre)
    nearness = np.vstack(
        [
            np.exp((normalize(batch - centre) @ known.T - _NO_KIND_COSINE) / _KIND_WIDTH) @ members
            for batch in np.array_split(unknown, 1 + len(unknown) // _BATCH_WORDS)
        ]
    )
    return thing, nearness / (nearness.sum(axis=1, keepdims=True) + 1), unknown


def _listed_kinds(words: Sequence[str]) -> Floats:
    """`Traits.kinds` from the example words alone."""
    lists = [set(_example_words()[kind]) for kind in kind_names()]
    found = np.array([[word in own or word.removesuffix("s") in own for own in lists] for word in words])
    shares: Floats = found / np.maximum(found.sum(axis=1, keepdims=True), 1)
    return shares


def _judge_without_encoder(words: Sequence[str], counts: Ints) -> _Prior:
    """From the example words that the corpus holds, and from spelling and frequency."""
    is_grammar = np.array([_is_very_short(word) for word in words]) | (
        counts > max(counts.sum() / 100, 3 * counts.mean())
    )
    thing = np.where(is_grammar, 1 - _SUREST, 0.5)
    kind_of = {word: kind for kind in _COARSE_KINDS for word in _example_words()[kind]}
    kinds = np.array([kind_of.get(word) or kind_of.get(word.removesuffix("s"), "") for word in words])
    is_example = kinds != ""
    thing = np.where(is_example, kinds == "things", thing)
    if is_example.sum() < _FEWEST_EXAMPLES:
        return _Prior(thing, np.ones(len(words)), np.where(is_example, 0, _CORPUS_SHARE))
    return _Prior(thing, np.where(is_example, 1, _SPELLING_WEIGHT), np.where(is_example, _CORPUS_SHARE, 1))


def _is_very_short(word: str) -> bool:
    """Mostly grammar, units and abbreviations. Letters without a vowel count too: "pcs" is no word."""
    if is_unspaced(word):
        return len(word) < 2
    return len(word) < 3 or (word.isascii() and set(word).isdisjoint("aeiouy"))


def _contexts(corpus: Corpus, words: int) -> Floats:
    """Unit vectors that are close for words with the same neighbours."""
    before, after = np.roll(corpus.ids, 1), np.roll(corpus.ids, -1)
    before[corpus.offsets[:-1]] = after[corpus.offsets[1:] - 1] = words
    places = np.tile(corpus.ids, 2), np.concatenate([before, after + words + 1])
    neighbours = sparse.coo_array((np.ones(len(places[0]), np.float32), places), shape=(words, 2 * words + 2))
    return _reduce(neighbours.tocsr().tocoo())


def _reduce(counts: sparse.coo_array) -> Floats:
    """The truncated SVD of positive pointwise mutual information, with the contexts' counts smoothed."""
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    rows, columns = counts.sum(axis=1), counts.sum(axis=0) ** 0.75
    information = np.log(counts.data * columns.sum() / rows[counts.row] / columns[counts.col]).clip(0)
    # A pair that was seen once is weak evidence.
    weighted = sparse.csr_array((information * counts.data / (counts.data + 1), counts.coords), counts.shape)
    size = min(_CONTEXT_DIMENSIONS, counts.shape[0] // 4)
    left, strengths, _ = randomized_svd(weighted, size, n_iter=3, random_state=0)
    vectors: Floats = normalize(left * np.sqrt(strengths))
    return vectors
