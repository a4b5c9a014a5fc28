"""One suggestion beside its baselines, a keystroke, and training."""

import json
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from benchmarks.harness import Bench, Row, busy_cores, command, race
from serendex_indexer.cluster.connection import path
from serendex_indexer.load import load
from serendex_models.cache import cache_folder
from serendex_models.terms.sources.dictionary import WORDNET_FILE, wordnet
from serendex_models.terms.suggester import Suggester


def measure(bench: Bench) -> Iterator[Row]:
    texts = [row["text"] for row in bench.rows("terms/clinc150.test")]
    default, words_only = bench.scratch / "terms-default", bench.scratch / "terms-none"
    yield from _training(bench, default)
    yield Row(
        "The same, `--encoder none`",
        train_on_glossary(bench, "clinc150", words_only, "--encoder", "none")[0],
        "s",
    )
    yield _beside_sentence_transformers(bench, Suggester.load(default), texts)
    yield _beside_match(bench, Suggester.load(words_only), texts)
    yield Row("`suggest`, one text, the whole command", command("suggest", default, texts[0])[0], "s")
    seconds, _ = command("suggest", default, "--file", bench.data / "terms/clinc150.test.jsonl.gz")
    yield Row("`suggest --file`, 4,500 rows", seconds, "s")
    yield from catalogue(bench)


def _training(bench: Bench, out: Path) -> Iterator[Row]:
    """With a busy process on each core, a fair share of the machine gives half the speed."""
    train_on_glossary(bench, "clinc150", out)  # This one may have to download the encoder.
    idle, _ = train_on_glossary(bench, "clinc150", out)
    with busy_cores():
        busy, _ = train_on_glossary(bench, "clinc150", out)
    yield Row("`train terms` on 150 terms, beside busy cores", busy, "s", "the same on idle cores", idle, 0.5)
    yield Row("`train terms` on 150 terms, 1,500 rows", idle, "s")


def catalogue(bench: Bench) -> Iterator[Row]:
    """Training is timed with an empty cache of encodings, and again once a hundredth of the foods are new."""
    cache, model, earlier = (
        bench.scratch / "cache",
        bench.scratch / "terms-mined",
        bench.scratch / "earlier.jsonl",
    )
    cache.mkdir()
    wordnet()
    shutil.copy(cache_folder() / WORDNET_FILE, cache)
    earlier.write_text(
        "".join(json.dumps(row) + "\n" for place, row in enumerate(bench.foods) if place % 100)
    )
    with patch.dict(os.environ, SERENDEX_CACHE=str(cache)):
        for work, file in {
            "`train terms` on the foods": earlier,
            "The same again, with 1% new": bench.work / "foods.jsonl.gz",
        }.items():
            yield Row(work, command("train", "terms", file, "--text", "title", "--out", model)[0], "s")
    command(
        "train", "terms", bench.data / "surprise/products.corpus.jsonl.gz", "--text", "title", "--out", model
    )
    shop = Suggester.load(model)
    typed, described = (
        time_each(
            [row[column] for row in bench.rows(f"terms/shop.{name}")], shop.suggest, rounds=1, warm_up=0
        )[0]
        for name, column in (("typed", "typed"), ("described", "text"))
    )
    yield Row("A keystroke", typed, "ms", "a description, through the encoder", described, 20)


def train_on_glossary(bench: Bench, suite: str, out: Path, *options: str) -> tuple[float, float]:
    rows = bench.data / f"terms/{suite}.train.jsonl.gz"
    with TemporaryDirectory(dir=bench.scratch) as empty, patch.dict(os.environ, SERENDEX_CACHE=empty):
        return command("train", "terms", rows, "--term", "term", "--text", "text", "--out", out, *options)


def _beside_sentence_transformers(bench: Bench, model: Suggester, texts: Sequence[str]) -> Row:
    from sentence_transformers import SentenceTransformer
    from sklearn.linear_model import LogisticRegression

    rows = list(bench.rows("terms/clinc150.train"))
    encoder = SentenceTransformer(model.settings["encoder"], device="cpu")
    head = LogisticRegression(C=20).fit(
        encoder.encode([row["text"] for row in rows]), [row["term"] for row in rows]
    )

    def baseline(text: str) -> object:
        return head.classes_[head.predict_proba(encoder.encode([text]))[0].argsort()[-5:]]

    ours, theirs = time_each(texts[::5], model.suggest, baseline)
    return Row(
        "One suggestion, default model", ours, "ms", "sentence-transformers and a regression", theirs, 3
    )


def _beside_match(bench: Bench, model: Suggester, texts: Sequence[str]) -> Row:
    documents = [[term] for term in model.terms]
    for term, text in model.descriptions():
        documents[term].append(text)
    index = bench.index("terms")
    bench.cluster.request("PUT", path(index), body={"settings": {"number_of_replicas": 0}})
    load(bench.cluster, ({"term": some[0], "text": " ".join(some)} for some in documents), index=index)
    bench.cluster.request("POST", path(index, "_refresh"))

    def baseline(text: str) -> object:
        body = {"query": {"match": {"text": text}}, "size": 5, "_source": ["term"]}
        return bench.cluster.request("POST", path(index, "_search"), body=body)

    # The engine needs thousands of queries before its compiler has done its best.
    ours, theirs = time_each(texts, model.suggest, baseline, warm_up=20)
    return Row("One suggestion, `--encoder none`", ours, "ms", "a `match` query to a local engine", theirs, 5)


def time_each(
    texts: Sequence[str], *contenders: Callable[[str], object], rounds: int = 3, warm_up: int = 1
) -> list[float]:
    """Each contender's milliseconds for a text. Each pass has texts of its own, as a model remembers some."""
    passes = warm_up + rounds
    size = len(texts) // passes

    def next_pass(ask: Callable[[str], object]) -> Callable[[], object]:
        parts = (texts[start::passes][:size] for start in range(passes))
        return lambda: [ask(text) for text in next(parts)]

    seconds = race(*map(next_pass, contenders), rounds=rounds, warm_up=warm_up)
    return [1000 * taken / size for taken in seconds]
