"""The frozen sentence encoder, as stored in a model folder: a tokenizer and an int8 ONNX graph."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from tokenizers import Tokenizer

from serendex_models.progress import bar
from serendex_models.terms.runtime import Floats, Ints, on_all_cores, session

_TOKENS_PER_BATCH = 512


class Encoder:
    """Turns texts into unit vectors."""

    def __init__(self, graph: bytes, tokenizer: str) -> None:
        self._session = session(graph)
        self._tokenizer = Tokenizer.from_str(tokenizer)
        self.width = self.encode("width").shape[1]

    def encode(self, text: str) -> Floats:
        """One text, as a matrix of one row."""
        return self._run(np.array([self._tokenizer.encode(text).ids]))

    def encode_all(self, texts: Sequence[str]) -> Floats:
        """Many texts, on every core."""
        vectors = np.empty((len(texts), self.width), np.float32)
        with bar("Encoding", total=len(texts), unit="texts") as progress:
            batches = list(self._batches(texts))
            results = on_all_cores(self._run, (tokens for _, tokens in batches))
            for (rows, _), result in zip(batches, results, strict=True):
                vectors[rows] = result
                progress.update(len(rows))
        return vectors

    def whole_words(self) -> list[str]:
        """The words that the encoder reads in one piece, commonest first."""
        pieces = (self._tokenizer.id_to_token(i) or "" for i in range(self._tokenizer.get_vocab_size()))
        return [word for piece in pieces if (word := piece.lstrip("▁Ġ")).isalpha() and word.islower()]

    def _batches(self, texts: Sequence[str]) -> Iterator[tuple[list[int], Ints]]:
        """Texts of equal length go together, so the graph needs no padding and no mask."""
        by_length: dict[int, dict[int, list[int]]] = defaultdict(dict)
        for start in range(0, len(texts), 4096):
            encodings = self._tokenizer.encode_batch_fast(list(texts[start : start + 4096]))
            for row, encoding in enumerate(encodings, start):
                by_length[len(encoding)][row] = encoding.ids
        for length, tokens in by_length.items():
            rows, size = list(tokens), max(1, _TOKENS_PER_BATCH // length)
            for start in range(0, len(rows), size):
                batch = rows[start : start + size]
                yield batch, np.array([tokens[row] for row in batch])

    def _run(self, tokens: Ints) -> Floats:
        vectors: Floats = self._session.run(None, {"tokens": tokens})[0]
        return vectors
