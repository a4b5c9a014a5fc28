"""The autoencoder's input: the encoder's vector, joined with word features that an SVD makes dense."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from sklearn.utils.extmath import randomized_svd

from serendex_models.progress import bar
from serendex_models.terms.features import WordFeatures
from serendex_models.terms.runtime import Floats, Ints
from serendex_models.terms.train.examples import Examples
from serendex_models.terms.train.pretrained import ExportedEncoder

_TABLE_ROWS, _SVD_TEXTS = 30_000, 20_000
_WIDTH_WITH_ENCODER, _WIDTH_ALONE = 128, 384
_WEIGHT_FOR_WORDING, _WEIGHT_FOR_MEANING = 0.5, 0.2
# With few texts, their mean is mostly the texts themselves, and taking it away would take their meaning.
_TEXTS_FOR_A_MEAN = 20


@dataclass(frozen=True)
class Inputs:
    """`dense` is the sentence vectors and `sparse @ table` side by side, less `mean`.

    The table has a row for each of the commonest features. The others reach the output layer directly.
    """

    dense: Floats
    sparse: csr_array
    presence: csr_array
    """The whole words of each text of the corpus, which is larger than what is encoded."""
    rarity: Floats
    table: Floats
    mean: Floats


def sparse_matrix(
    texts: Sequence[str], vector: Callable[[str], tuple[Ints, Floats]], width: int
) -> csr_array:
    rows = [vector(text) for text in bar("Reading words", texts, unit="texts")]
    starts = np.cumsum([0, *(len(numbers) for numbers, _ in rows)], dtype=np.int32)
    numbers = np.concatenate([numbers for numbers, _ in rows], dtype=np.int32)
    return csr_array((np.concatenate([values for _, values in rows]), numbers, starts), (len(rows), width))


def make_inputs(
    examples: Examples, features: WordFeatures, encoder: ExportedEncoder | None, *, wording: bool, seed: int
) -> Inputs:
    texts, clean_count, joined = examples.texts, examples.clean_count, encoder is not None
    sparse = sparse_matrix(texts, features.vector, len(features.weights))
    presence = sparse_matrix(examples.corpus, features.presence, len(features.weights))
    sentences = encoder.encode_all(texts) if encoder else np.empty((len(texts), 0), np.float32)
    common = sparse[:, :_TABLE_ROWS]
    sample = common[np.random.default_rng(seed).permutation(clean_count)[:_SVD_TEXTS]]
    width = min(_WIDTH_WITH_ENCODER if joined else _WIDTH_ALONE, *sample.shape)
    _, _, axes = randomized_svd(sample, width, n_iter=2, random_state=seed)
    length = np.linalg.norm(sample @ axes.T, axis=1).mean()
    weight = 1 if not joined else _WEIGHT_FOR_WORDING if wording else _WEIGHT_FOR_MEANING
    table = np.ascontiguousarray(axes.T) * np.float32(weight / length)
    dense = np.hstack([sentences, common @ table])
    mean = (dense[:clean_count].sum(0, np.float64) / (clean_count + _TEXTS_FOR_A_MEAN)).astype(np.float32)
    mean *= wording or not joined
    dense -= mean
    return Inputs(dense, sparse, presence, features.weights, table, mean)
