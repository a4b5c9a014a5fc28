"""Scoring and training against gensim, and the surprise commands on small and large inputs."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import Bench, Row, busy_cores, command, race
from serendex_models.surprise.model import SurpriseModel
from serendex_models.surprise.train.groups import number_groups
from serendex_models.surprise.train.topics import FULL, pool
from serendex_models.surprise.train.training import train_surprise

TITLES = 20_000
TEXT = "cappuccino potato chips"


def measure(bench: Bench) -> Iterator[Row]:
    yield from _against_gensim(bench)
    yield from _other_texts(bench)
    yield from _ten_times(bench)


def _against_gensim(bench: Bench) -> Iterator[Row]:
    """gensim gets the same words and pools, and the topic count of either method."""
    from gensim.corpora import Dictionary
    from gensim.models import LdaModel

    file, out = bench.data / "surprise/products.corpus.jsonl.gz", bench.scratch / "products"
    training = "train", "surprise", file, "--text", "title", "--group", "group", "--out", out
    seconds, _ = command(*training)
    with busy_cores():
        busy, _ = command(*training)
    yield Row("`train surprise`, beside busy cores", busy, "s", "the same on idle cores", seconds, 0.5)
    model, rows = SurpriseModel.load(out), list(bench.rows("surprise/products.corpus"))
    titles = [row["title"] for row in rows]
    pools = pool(
        model.vocabulary.encode(titles)[0], number_groups(row["group"] for row in rows), model.topic_count
    )
    documents = [
        [model.tables.words[word] for word in ids] for ids in np.split(pools.ids, pools.offsets[1:-1])
    ]
    words = Dictionary(documents)
    bags, fitted = [words.doc2bow(document) for document in documents], []

    def fit(topics: int) -> None:
        fitted.append(LdaModel(bags, topics, words, passes=10, eval_every=None, random_state=0))

    counts = FULL.topics, model.topic_count
    for topics, theirs in zip(
        counts, race(*(partial(fit, n) for n in counts), rounds=1, warm_up=0), strict=True
    ):
        baseline = f"gensim's LDA fit alone (10 passes, same pools, {topics} topics)"
        yield Row(
            "`train surprise` on 82,000 products, the whole command", seconds, "s", baseline, theirs, target=1
        )
    some = titles[:: len(titles) // TITLES][:TITLES]

    def infer(lda: LdaModel) -> None:
        lda.inference([words.doc2bow(title.lower().split()) for title in some])

    ours, *others = race(partial(model.score, some), *(partial(infer, lda) for lda in fitted))
    each = 1e6 / len(some)
    for topics, theirs in zip(counts, others, strict=True):
        baseline = f"gensim topic inference ({topics} topics)"
        yield Row("`model.score`, a title", ours * each, "µs", baseline, theirs * each, target=15)


def _other_texts(bench: Bench) -> Iterator[Row]:
    foods = SurpriseModel.load(bench.work / "surprise")
    one, why = race(lambda: foods.score([TEXT]), lambda: foods.explain(TEXT), rounds=200)
    yield Row("`model.score` on one text alone", one * 1e3, "ms")
    yield Row("`model.explain`", why * 1e3, "ms")
    yield Row("`explain`, the whole command", command("explain", bench.work / "surprise", TEXT)[0], "s")
    for name, kind in (("nsf", "a 340-word abstract"), ("japanese", "a Japanese article")):
        texts = [row["text"] for row in bench.rows(f"surprise/{name}.corpus")][::3]
        model = train_surprise(texts, encoder=None)
        (seconds,) = race(partial(model.score, texts), rounds=3)
        yield Row(f"`model.score`, {kind}", seconds / len(texts) * 1e3, "ms")


def _ten_times(bench: Bench) -> Iterator[Row]:
    lines = "".join(json.dumps(row) + "\n" for row in bench.foods)
    for copies in (1, 10):
        file: Path = bench.scratch / f"foods-{copies}.jsonl"
        file.write_text(lines * copies)
        training = "--text", "title", "--group", "category", "--out", bench.scratch / "foods"
        for name, arguments in (
            ("score", ("score", bench.work / "surprise", file)),
            ("train surprise", ("train", "surprise", file, *training)),
        ):
            seconds, megabytes = command(*arguments)
            work = f"`{name}` on {copies * len(bench.foods):,} food names"
            yield Row(work, seconds, "s")
            yield Row(f"{work}, peak memory", megabytes, "MB")
        file.unlink()
