"""BM25 with one document for each term: what a search engine offers without Serendex."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import CountVectorizer

from serendex_models.terms.runtime import Floats
from serendex_models.terms.words import stems

_K1, _B = 1.2, 0.75


class BM25:
    """A term's document is its name and its descriptions. The constants are Lucene's."""

    def __init__(self, terms: Sequence[str], rows: Iterable[tuple[int, str]]) -> None:
        documents = [[term] for term in terms]
        for term, text in rows:
            documents[term].append(text)
        self._counter = CountVectorizer(
            analyzer=lambda texts: [stem for text in texts for stem in stems(text)]
        )
        counts = csr_array(self._counter.fit_transform(documents)).tocoo()
        lengths, spread = counts.sum(1), np.bincount(counts.col)
        rarity = np.log1p((len(terms) - spread + 0.5) / (spread + 0.5))
        damping = _K1 * (1 - _B + _B * lengths / lengths.mean())
        weights = rarity[counts.col] * counts.data / (counts.data + damping[counts.row])
        self._weights = csr_array((weights.astype(np.float32), (counts.col, counts.row)), counts.shape[::-1])

    def scores(self, texts: Sequence[str]) -> Floats:
        """Texts by terms. A term that shares no word is not a hit, and scores minus infinity."""
        scores = (self._counter.transform([text] for text in texts) @ self._weights).toarray()
        return np.where(scores > 0, scores, -np.inf)
