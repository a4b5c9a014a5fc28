"""Exports a pretrained sentence encoder. The export and the vectors are cached, for the next training."""

import hashlib
import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from serendex_models.cache import cache_folder
from serendex_models.errors import InputError, SerendexError
from serendex_models.progress import log
from serendex_models.terms.encoder import PADDING, Encoder
from serendex_models.terms.runtime import Floats
from serendex_models.terms.train.export import encoder_graph

_MAX_TOKENS = 128
_EXAMPLE = "An example of a text: what it says, in 12 words or so, does not matter."
# Both were chosen by cross-validation on the glossaries' training rows.
_MIDDLE_DEPTH, _MIDDLE_WEIGHT = 2 / 3, 0.7
_CACHE_FILE, _DAYS_KEPT = "encodings-3.sqlite", 30
_SECONDS_TO_WAIT = 120


@dataclass(frozen=True)
class ExportedEncoder:
    name: str
    graph: bytes
    tokenizer: str

    @cached_property
    def running(self) -> Encoder:
        return Encoder(self.graph, self.tokenizer)

    def encode_all(self, texts: Sequence[str]) -> Floats:
        """Encodes only the texts that no recent training has. The cache holds digests, not texts."""
        identity = hashlib.sha256(self.graph).digest() + hashlib.sha256(self.tokenizer.encode()).digest()
        keys = {text: hashlib.blake2b(text.encode(), key=identity, digest_size=16).digest() for text in texts}
        with _cache() as cache:
            found = {text: vector for text, key in keys.items() if (vector := _fetch(cache, key))}
        log.info("Encoding %s texts, and reusing %s", f"{len(keys) - len(found):,}", f"{len(found):,}")
        if new := [text for text in keys if text not in found]:
            found.update(zip(new, map(bytes, self.running.encode_all(new).astype(np.float16)), strict=True))
            with _cache() as cache:
                _store(cache, ((keys[text], found[text]) for text in new))
        joined = b"".join(found[text] for text in texts)
        return np.frombuffer(joined, np.float16).reshape(len(texts), -1).astype(np.float32)


class Pooled(torch.nn.Module):
    """The mean of the last layer. With `wording`, a middle layer's too, which remembers more of the words."""

    def __init__(self, transformer: torch.nn.Module, *, wording: bool) -> None:
        super().__init__()
        self.transformer, self.wording = transformer, wording

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        present = tokens != PADDING
        layers = self.transformer(
            input_ids=tokens * present, attention_mask=present.long(), output_hidden_states=True
        ).hidden_states
        last, middle = (
            torch.nn.functional.normalize((layer * present[..., None]).sum(1), dim=-1)
            for layer in (layers[-1], layers[int((len(layers) - 1) * _MIDDLE_DEPTH)])
        )
        return torch.cat([last, _MIDDLE_WEIGHT * middle], dim=-1) if self.wording else last


def export_encoder(name: str, *, wording: bool = False) -> ExportedEncoder:
    """`name` is a model on Hugging Face, or a folder that holds one. Only the former is cached."""
    if Path(name).exists():
        return _export(name, wording)
    keys = [f"{part} {wording} {name}".encode() for part in ("graph", "tokenizer")]
    with _cache() as cache:
        graph, tokenizer = (_fetch(cache, key) for key in keys)
    if graph and tokenizer:
        return ExportedEncoder(name, graph, tokenizer.decode())
    exported = _export(name, wording)
    with _cache() as cache:
        _store(cache, zip(keys, (exported.graph, exported.tokenizer.encode()), strict=True))
    return exported


def _export(name: str, wording: bool) -> ExportedEncoder:
    import transformers  # It takes seconds to import.

    from serendex_models.pretrained import MULTILINGUAL, fetch

    log.info("Preparing the encoder %s", name)
    tokenizer = fetch(transformers.AutoTokenizer, name).backend_tokenizer
    tokenizer.no_padding()
    tokenizer.enable_truncation(_MAX_TOKENS)
    transformer = fetch(transformers.AutoModel, name, attn_implementation="eager").float()
    example = torch.tensor([tokenizer.encode(_EXAMPLE).ids] * 2)
    try:
        return ExportedEncoder(
            name, encoder_graph(Pooled(transformer, wording=wording), example), tokenizer.to_str()
        )
    except torch.onnx.OnnxExporterError as error:
        raise InputError(f"{name} cannot be exported as an encoder; name one like {MULTILINGUAL}") from error


@contextmanager
def _cache() -> Iterator[sqlite3.Connection]:
    """One transaction. The days are in a table of their own, so that touching a row does not rewrite it."""
    file = cache_folder() / _CACHE_FILE
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch(0o600)  # A vector says something of its text.
        with closing(sqlite3.connect(file, timeout=_SECONDS_TO_WAIT)) as cache, cache:
            cache.execute("BEGIN IMMEDIATE")
            cache.execute("CREATE TABLE IF NOT EXISTS item (key BLOB PRIMARY KEY, value BLOB)")
            cache.execute("CREATE TABLE IF NOT EXISTS used (key BLOB PRIMARY KEY, day INTEGER) WITHOUT ROWID")
            cache.execute("CREATE TABLE IF NOT EXISTS crc (key BLOB PRIMARY KEY, sum INTEGER) WITHOUT ROWID")
            yield cache
    except (OSError, sqlite3.Error) as error:
        raise SerendexError(
            f"cannot use the cache {file} ({error}); delete it, or set SERENDEX_CACHE to a writable folder"
        ) from error


def _fetch(cache: sqlite3.Connection, key: bytes) -> bytes | None:
    cache.execute("REPLACE INTO used VALUES (?, ?)", (key, _today()))
    query = "SELECT CAST(value AS BLOB), sum FROM item LEFT JOIN crc USING (key) WHERE key = ?"
    row = cache.execute(query, (key,)).fetchone()
    if row and row[1] not in (
        None,
        zlib.crc32(row[0] or b""),
    ):  # SQLite checks its structure, not the values.
        raise sqlite3.DatabaseError("an entry fails its checksum")
    return row[0] if row else None


def _store(cache: sqlite3.Connection, items: Iterable[tuple[bytes, bytes]]) -> None:
    """Also drops what has long been unused."""
    oldest = (_today() - _DAYS_KEPT,)
    for table in ("item", "crc"):
        cache.execute(f"DELETE FROM {table} WHERE key IN (SELECT key FROM used WHERE day < ?)", oldest)
    cache.execute("DELETE FROM used WHERE day < ?", oldest)
    for key, value in items:
        cache.execute("REPLACE INTO item VALUES (?, ?)", (key, value))
        cache.execute("REPLACE INTO crc VALUES (?, ?)", (key, zlib.crc32(value)))


def _today() -> int:
    return int(time.time()) // 86_400
