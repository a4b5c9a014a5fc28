"""A pretrained encoder for single words. It runs in torch, since exporting it would take longer than that."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
import transformers
from more_itertools import map_reduce, sliced

from serendex_models.errors import InputError
from serendex_models.pretrained import fetch
from serendex_models.progress import bar
from serendex_models.surprise.corpus import Floats

_BATCH, _THREADS = 256, 2


class WordEncoder:
    """`name` is a model on Hugging Face, or a folder. One that cannot be used is refused at once."""

    def __init__(self, name: str) -> None:
        self._tokenizer = fetch(transformers.AutoTokenizer, name)
        # Over twice as fast where the processor has the instructions, and much slower where it does not.
        is_native = hasattr(torch.cpu, "get_capabilities") and torch.cpu.get_capabilities().get("avx512_bf16")
        self._model = fetch(transformers.AutoModel, name).to(torch.bfloat16 if is_native else torch.float32)
        try:
            self.encode(["word"])
        except (AttributeError, TypeError, ValueError) as error:
            raise InputError(f"{name} is not a text encoder; name one like all-MiniLM-L6-v2") from error

    def encode(self, words: list[str]) -> Floats:
        """Unit vectors: the mean of the encoder's last layer."""
        tokens = self._tokenizer(words, truncation=True)["input_ids"]
        # Words of equal length go together, so that no padding is needed.
        by_length = map_reduce(range(len(words)), lambda row: len(tokens[row]))
        batches = [batch for rows in by_length.values() for batch in sliced(rows, _BATCH)]
        threads = torch.get_num_threads()
        try:
            with ThreadPoolExecutor(_THREADS) as pool:
                vectors = pool.map(self._run, ([tokens[row] for row in rows] for rows in batches))
                found = list(bar("Encoding words", vectors, total=len(batches), unit="batches"))
        finally:
            torch.set_num_threads(threads)
        return np.vstack(found)[np.argsort(np.concatenate(batches))]

    def _run(self, tokens: Sequence[list[int]]) -> Floats:
        # Whole batches on threads of their own: torch's threads spin while they wait for a busy core.
        torch.set_num_threads(1)
        with torch.inference_mode():
            states = self._model(input_ids=torch.tensor(tokens)).last_hidden_state
        vectors: Floats = torch.nn.functional.normalize(states.float().mean(dim=1), dim=-1).numpy()
        return vectors
