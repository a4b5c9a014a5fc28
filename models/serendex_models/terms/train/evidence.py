"""The output layer for a glossary: the kinds of evidence for a term, and their weighted sum.

It has a unit for each description that is kept, and a term's score is that of its best unit. Everything else
is linear, so at query time the sum is one dense product and one sparse one.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array
from sklearn.preprocessing import normalize

from serendex_models.terms.runtime import Floats
from serendex_models.terms.sources.glossary import fair_share
from serendex_models.terms.train.examples import Examples, Links
from serendex_models.terms.train.inputs import Inputs

_UNITS, _UNITS_OF_A_TERM = 250_000, 24
_WORD_WEIGHTS = 4_000_000
# Each is the count at which a mean is trusted half as much as that of very many texts.
_FEW_CONTEXTS, _FEW_COMPANIONS = 2.0, 50.0
_LIFT = 5


class Weights(NamedTuple):
    """What each kind of evidence counts for. Learning starts from these values."""

    nearest: float = 6.0
    """Likeness of codes, to the term's nearest description."""
    centre: float = 9.0
    """The same, to the mean of its descriptions and name."""
    name: float = 1.5
    contexts: float = 1.5
    """The same, to the mean of the texts that name it."""
    words: float = 3.0
    """Word features shared with its descriptions and name."""
    echo: float = 0.0
    """How much of its name the query has already."""
    company: float = 0.15
    """How much likelier the query's words are in the texts that name it than in any text."""
    uses: float = 0.5
    """The logarithm of its number of rows."""
    mentions: float = 0.1
    """The logarithm of the number of texts that name it."""


PRIORS = 2
"""How many of the weights, at the end, do not depend on the query."""


@dataclass(frozen=True)
class OutputLayer:
    units: Links
    dense: Floats
    """Units by the code's width."""
    sparse: csr_array
    """Word features by terms."""
    bias: Floats
    """For each term. It does not count towards whether any term fits."""
    unit_bias: Floats | None = None


class Evidence:
    """What is known of each term, leaving out the texts that are `held`."""

    def __init__(self, examples: Examples, codes: Floats, inputs: Inputs, held: Links) -> None:
        described, count = examples.described.without(held.texts), examples.term_count
        mentioned = examples.mentioned.without(held.texts)
        names = Links(np.arange(count), np.arange(count))
        encoded = mentioned.where(np.flatnonzero(mentioned.texts < examples.clean_count))
        named, own, around = (_matrix(links, count, len(codes)) for links in (names, described, encoded))
        contexts = around.sum(1)[:, None]
        self.units = _units(described, names, own.sum(1))
        self._starts = np.searchsorted(self.units.terms, np.arange(count))
        self._nearest = codes[self.units.texts]
        self._dense = [
            normalize((own + named) @ codes),
            codes[:count],
            normalize(around @ codes) * np.sqrt(contexts / (contexts + _FEW_CONTEXTS)),
        ]
        even, name_words = even_weights(inputs.rarity), inputs.presence[:count]
        echo = normalize(name_words, "l1") @ even
        mentions = _matrix(mentioned, count, len(examples.corpus))
        company = company_weights(mentions, inputs.presence, name_words) @ even
        shared = strongest(normalize((own + named) @ inputs.sparse))
        self._sparse = [table.T.tocsr() for table in (shared, echo, company)]
        uses = np.maximum(examples.uses - np.bincount(held.terms, minlength=count), 1)
        self._biases = np.array([np.log(uses), np.log1p(examples.mention_counts)], np.float32)

    def each(self, codes: Floats, features: csr_array) -> list[Floats]:
        """For each field of `Weights`, a matrix of queries by terms."""
        return [
            np.maximum.reduceat(codes @ self._nearest.T, self._starts, axis=1),
            *(codes @ table.T for table in self._dense),
            *((features @ table).toarray() for table in self._sparse),
            *(np.broadcast_to(bias, (len(codes), len(bias))) for bias in self._biases),
        ]

    def summed(self, weights: Weights) -> OutputLayer:
        nearest, *rest = map(np.float32, weights)
        dense = sum(weight * table for weight, table in zip(rest[:3], self._dense, strict=True))
        sparse = sum(weight * table for weight, table in zip(rest[3:6], self._sparse, strict=True))
        units = np.asarray(dense)[self.units.terms]
        units += nearest * self._nearest
        return OutputLayer(self.units, units, strongest(sparse), np.array(rest[6:]) @ self._biases)


def _matrix(links: Links, terms: int, texts: int) -> csr_array:
    places = links.terms.astype(np.int32), links.texts.astype(np.int32)
    return csr_array((np.ones(len(links.terms), np.float32), places), (terms, texts))


def even_weights(rarity: Floats) -> csr_array:
    """For evidence that counts all whole words alike: it undoes the rarity in the query's values."""
    return diags_array(2 * np.median(rarity) / np.maximum(rarity, 1))


def company_weights(mentions: csr_array, presence: csr_array, name_words: csr_array) -> csr_array:
    """Terms by words: a naive Bayes weight for each word that is seen with a term and is not in its name."""
    together = mentions @ presence
    together = (together - together * name_words).tocoo()
    usual = presence.sum(0)[together.col] / presence.shape[0]
    lift = together.data / (mentions.sum(1)[together.row] + _FEW_COMPANIONS) / usual
    return strongest(csr_array((np.log1p(_LIFT * lift, dtype=np.float32), together.coords), together.shape))


def _units(described: Links, names: Links, sizes: Floats) -> Links:
    """The first few descriptions of each term, or its name where all of them are held out."""
    most = fair_share(sizes.astype(int).tolist(), _UNITS, _UNITS_OF_A_TERM)
    kept = np.arange(len(described.terms)) - np.searchsorted(described.terms, described.terms) < most
    terms = np.concatenate([described.terms[kept], names.terms[sizes == 0]])
    texts = np.concatenate([described.texts[kept], names.texts[sizes == 0]])
    order = np.argsort(terms, kind="stable")
    return Links(terms[order], texts[order])


def strongest(matrix: csr_array) -> csr_array:
    """Drops the weakest weights of a large table. They are the commonest features, so also the slowest."""
    if matrix.nnz > _WORD_WEIGHTS:
        sizes = np.abs(matrix.data)
        matrix.data[sizes < np.partition(sizes, -_WORD_WEIGHTS)[-_WORD_WEIGHTS]] = 0
        matrix.eliminate_zeros()
    return matrix
