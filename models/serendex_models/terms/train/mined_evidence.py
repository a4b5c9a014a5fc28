"""The output layer for terms mined from documents: the kinds of evidence, and their weighted sum.

Documents say what goes with a term, and a dictionary what it is. There are no descriptions to hold out, so
the weights are fixed. `python -m benchmarks.terms weights` fits them to three catalogues.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array, vstack
from sklearn.preprocessing import normalize

from serendex_models.terms.features import WordFeatures
from serendex_models.terms.runtime import Floats
from serendex_models.terms.sources.catalogue import Catalogue
from serendex_models.terms.sources.mining import Term
from serendex_models.terms.train.evidence import OutputLayer, company_weights, even_weights, strongest
from serendex_models.terms.train.examples import Examples
from serendex_models.terms.train.inputs import Inputs, sparse_matrix
from serendex_models.terms.words import singulars

_NEIGHBOURS = 20
_COMPARED = 2_000
_LEAST_LIKENESS = 0.5
_DOCUMENTS_OF_A_TERM = 1_000
_ROWS_AT_ONCE = 1_000
_PRIORS_OF_FIT = 3
"""How many of the priors, at the start, say how well a text fits and not how popular the term is."""


class MinedWeights(NamedTuple):
    meaning: float = 12.6
    """Likeness of codes, to one of the term's meanings."""
    name: float = 6.6
    companions: float = 3.4
    """The same, to the terms that share its documents."""
    words: float = 5.6
    """Words shared with its meanings."""
    company: float = 0.6
    """How much likelier the query's words are in its documents than in any."""
    echo: float = -10.8
    """How much of its name the query has already."""
    synonym: float = -7.1
    """How near its name is to one of the query's words, which it would only repeat."""
    category: float = 0.4
    """How common the meaning's category is in the catalogue."""
    vague_meaning: float = -5.7
    """How near the meaning is to many others. Such a point is near most queries too."""
    vague_name: float = -3.7
    general: float = -0.4
    """The logarithm of the number of definitions that use its name, as they use "device" and "food"."""
    popularity: float = 0.4
    """The logarithm of its documents and searches."""
    endings: float = 1.6
    noun: float = 1.2
    phrase: float = -0.2
    """Whether it is a phrase with no meaning but its name."""
    pinned: float = 2
    """Whether it is in the user's glossary. Set by hand."""


# Fitted without a dictionary, so its weights for definitions are the ones above.
WITHOUT_ENCODER = MinedWeights(
    meaning=1.8,
    name=1.8,
    companions=2,
    company=1.5,
    echo=-3.1,
    synonym=-0.3,
    vague_meaning=-1.5,
    vague_name=-1.5,
    popularity=-0.2,
    endings=2.4,
    phrase=0.4,
    pinned=0.5,
)


class MinedEvidence:
    """There is a unit for each meaning of each term."""

    def __init__(
        self,
        terms: Sequence[Term],
        catalogue: Catalogue,
        examples: Examples,
        codes: Floats,
        inputs: Inputs,
        features: WordFeatures,
    ) -> None:
        self.units = units = examples.described
        count, width = len(terms), len(features.weights)
        names, meanings = codes[:count], codes[units.texts]
        documents = _term_documents(terms, catalogue.postings.shape[1])
        self.dense = [meanings, names[units.terms], _companions(documents, names)[units.terms]]
        """For the first fields of the weights, units by the code's width."""

        named = inputs.presence[:count]
        own = csr_array(
            (np.ones(len(units.terms), np.float32), (units.terms, units.texts)), (count, examples.clean_count)
        )
        defined = (own @ inputs.presence[: examples.clean_count]).minimum(1)
        shown = [
            form if ok else ""
            for form, ok in zip(catalogue.corpus.forms, catalogue.lexicon.shown, strict=True)
        ]
        present = (catalogue.postings.T @ sparse_matrix(shown, features.presence, width)).tocsr().minimum(1)
        even = even_weights(inputs.rarity)
        tables = (
            normalize((defined - defined * named) @ diags_array(inputs.rarity)),
            company_weights(documents, present, named) @ even,
            normalize(named, "l1") @ even,
            _synonyms(names, named) @ even,
        )
        self.sparse = [table.T.tocsr() for table in tables]
        """For the next fields, word features by terms."""

        compared = meanings[:: len(meanings) // _COMPARED + 1]
        uses = Counter(
            word for term in terms for sense, _ in term.senses for word in set(singulars(sense.definition))
        )
        by_term = [
            _crowding(names, compared),
            [np.log1p(min((uses[word] for word in singulars(term.name)), default=0)) for term in terms],
            [np.log1p(len(term.documents) + term.searches) for term in terms],
            [term.endings for term in terms],
            [term.noun_share for term in terms],
            [" " in term.name and not (term.senses or term.descriptions) for term in terms],
            [term.pinned for term in terms],
        ]
        categories = [prior for term in terms for _, prior in term.meanings()]
        self.priors = np.vstack(
            [categories, _crowding(meanings, compared), np.array(by_term)[:, units.terms]]
        )
        """For the last fields, a value for each unit."""

    def summed(self, weights: MinedWeights) -> OutputLayer:
        values = iter(map(np.float32, weights))
        dense = sum(table * next(values) for table in self.dense)
        sparse = sum(table * next(values) for table in self.sparse)
        priors = (np.array(list(values))[:, None] * self.priors).astype(np.float32)
        first_units = np.flatnonzero(np.diff(self.units.terms, prepend=-1))
        bias, unit_bias = priors[_PRIORS_OF_FIT:, first_units].sum(0), priors[:_PRIORS_OF_FIT].sum(0)
        return OutputLayer(self.units, np.asarray(dense), strongest(sparse), bias, unit_bias)


def _term_documents(terms: Sequence[Term], count: int) -> csr_array:
    """Terms by documents, with a sample of the documents of a common term."""
    some = [term.documents[:_DOCUMENTS_OF_A_TERM] for term in terms]
    starts = np.cumsum([0, *map(len, some)])
    return csr_array((np.ones(starts[-1], np.float32), np.concatenate(some), starts), (len(terms), count))


def _companions(documents: csr_array, names: Floats) -> Floats:
    """The mean of the terms that share a term's documents, weighted by pointwise mutual information.

    It does as well as encoding the documents themselves, which would take most of the training time.
    """
    together, sizes = (documents @ documents.T).tocoo(), documents.sum(1)
    information = np.log(together.data * documents.shape[1] / sizes[together.row] / sizes[together.col])
    weights = information.clip(0) * np.sqrt(together.data) * (together.row != together.col)
    return np.asarray(
        normalize(csr_array((weights.astype(np.float32), together.coords), together.shape) @ names)
    )


def _synonyms(names: Floats, named: csr_array) -> csr_array:
    """Terms by words: how near each term is to the other terms that are a single word."""
    single = np.flatnonzero(np.diff(named.indptr) == 1)
    parts = []
    for start in range(0, len(names), _ROWS_AT_ONCE):
        likeness = names[start : start + _ROWS_AT_ONCE] @ names[single].T
        parts.append(csr_array((likeness - _LEAST_LIKENESS).clip(0) / (1 - _LEAST_LIKENESS)))
    near = (vstack(parts) @ named[single]).minimum(1)
    return csr_array(near - near * named)


def _crowding(points: Floats, others: Floats) -> Floats:
    """Each point's mean likeness to its nearest few among the others."""
    count = min(_NEIGHBOURS, len(others))
    parts = np.array_split(points, len(points) // _ROWS_AT_ONCE + 1)
    return np.concatenate([np.partition(part @ others.T, -count)[:, -count:].mean(1) for part in parts])
