"""The frozen sentence encoder, as stored in a model folder: a tokenizer and an int8 ONNX graph."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter

import numpy as np
from more_itertools import map_reduce, sliced
from tokenizers import Tokenizer

from serendex_models.progress import bar
from serendex_models.terms.runtime import Floats, on_all_cores, session

PADDING = -1
"""Fills the end of a batch's shorter texts."""
TAKES_BATCHES = "takes_batches"
"""In the metadata of a graph that accepts padding, and in which a text does not depend on its batch."""

_TOKENS_PER_BATCH = 512
# One run reads all the weights from memory, which takes as long as the arithmetic for this many tokens.
_TOKENS_OF_A_RUN = 20
_TEXTS_AT_ONCE = 4096
_REMEMBERED = 2048

Tokens = tuple[int, ...]


class Encoder:
    """Turns texts into unit vectors."""

    def __init__(self, graph: bytes, tokenizer: str) -> None:
        self._session = session(graph)
        self._tokenizer = Tokenizer.from_str(tokenizer)
        self._takes_batches = TAKES_BATCHES in self._session.get_modelmeta().custom_metadata_map
        self._recent: dict[Tokens, Floats] = {}
        self._lock = threading.Lock()
        self.width = self.encode(["width"]).shape[1]

    def encode(self, texts: Sequence[str]) -> Floats:
        """A few queries, on this thread. Recent ones are remembered, as many keystrokes repeat the last."""
        tokens = [tuple(self._tokenizer.encode(text).ids) for text in texts]
        found = {each: vector for each in tokens if (vector := self._recent.get(each)) is not None}
        for batch in self._batches(set(tokens) - found.keys()):
            found.update(zip(batch, self._run(batch), strict=True))
        with self._lock:
            self._recent.update(found)
            while len(self._recent) > _REMEMBERED:
                del self._recent[next(iter(self._recent))]
        return np.array([found[each] for each in tokens])

    def encode_all(self, texts: Sequence[str]) -> Floats:
        """Many texts, on every core."""
        encodings = (
            encoding
            for some in sliced(texts, _TEXTS_AT_ONCE)
            for encoding in self._tokenizer.encode_batch_fast(list(some))
        )
        rows = map_reduce(enumerate(encodings), lambda each: tuple(each[1].ids), itemgetter(0))
        batches, found = list(self._batches(rows)), np.empty((len(texts), self.width), np.float32)
        with bar("Encoding", total=len(rows), unit="texts") as progress:
            for batch, vectors in zip(batches, on_all_cores(self._run, batches), strict=True):
                for tokens, vector in zip(batch, vectors, strict=True):
                    found[rows[tokens]] = vector
                progress.update(len(batch))
        return found

    def whole_words(self) -> list[str]:
        """The words that the encoder reads in one piece, commonest first."""
        pieces = (self._tokenizer.id_to_token(i) or "" for i in range(self._tokenizer.get_vocab_size()))
        return [word for piece in pieces if (word := piece.lstrip("▁Ġ")).isalpha() and word.islower()]

    def _batches(self, texts: Iterable[Tokens]) -> Iterator[list[Tokens]]:
        """Longest first. A text joins a batch until the padding would cost more than another run."""
        batch: list[Tokens] = []
        padding = 0
        for tokens in sorted(texts, key=lambda tokens: (-len(tokens), tokens)):
            if batch:
                padding += len(batch[0]) - len(tokens)
                is_full = padding > _TOKENS_OF_A_RUN or len(batch[0]) * len(batch) >= _TOKENS_PER_BATCH
                if is_full or not self._takes_batches:
                    yield batch
                    batch, padding = [], 0
            batch.append(tokens)
        if batch:
            yield batch

    def _run(self, batch: list[Tokens]) -> Floats:
        padded = np.array([tokens + (PADDING,) * (len(batch[0]) - len(tokens)) for tokens in batch], np.int64)
        vectors: Floats = self._session.run(None, {"tokens": padded})[0]
        return vectors
