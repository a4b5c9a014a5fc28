"""Bulk indexing through the pipeline, against the same index without Serendex, and `install` itself."""

import random
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from typing import Any

from benchmarks.harness import Bench, Row, command, race
from serendex_indexer.cluster.connection import path
from serendex_indexer.fields import PREFIX
from serendex_indexer.install import install, uninstall
from serendex_indexer.processor import Processor
from serendex_indexer.rows import json_line
from serendex_indexer.status import status
from serendex_models.surprise.model import SurpriseModel
from serendex_models.surprise.train.training import train_surprise

Document = dict[str, Any]

TITLES = 40_000
PRODUCTS = 10_000
EMBEDDED = 3_000
WRITERS = 2
WARM_UP, ROUNDS = 5, 9  # The engine compiles a script's busiest paths only after many documents.
REQUEST_BYTES = 500_000
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
TYPES = {
    "text": ("title", "description"),
    "keyword": ("category", "brand", "sku", "tags"),
    "float": ("price",),
    "integer": ("stock",),
    "boolean": ("available",),
    "date": ("updated",),
}
MAPPINGS = {"properties": {name: {"type": kind} for kind, names in TYPES.items() for name in names}}
WORK = "Bulk indexing through the pipeline"
IDLE = "Bulk indexing of filled-in fields through a script that does nothing"
PLAIN = "the same index without Serendex"
FILLED = "the same documents with the fields already filled in"


def measure(bench: Bench) -> Iterator[Row]:
    model = SurpriseModel.load(bench.work / "surprise")
    step = len(bench.foods) // TITLES
    titles = [{"title": row["title"], "category": row["category"]} for row in bench.foods[::step][:TITLES]]
    yield from _titles(bench, model, titles)
    yield from _field_sizes(bench, model, titles)
    yield from _products(bench, model, titles)
    yield from _long_documents(bench, model, titles)
    yield _japanese(bench)
    index = _create(bench)
    bench.cleanup.callback(uninstall, bench.cluster, index=index)
    seconds, _ = command("install", bench.work / "surprise", "--index", index, "--url", bench.url)
    yield Row("`install`, the whole command, tables already stored", seconds, "s")


def _titles(bench: Bench, model: SurpriseModel, titles: Sequence[Document]) -> Iterator[Row]:
    from serendex_models.terms.encoder import Encoder
    from serendex_models.terms.train.pretrained import export_encoder

    exported = export_encoder(MINILM)
    encoder = Encoder(exported.graph, exported.tokenizer)
    texts = [title["title"] for title in titles[:: len(titles) // EMBEDDED]]
    piped, filled, plain = _create(bench), _create(bench), _create(bench)
    start = time.perf_counter()
    _install(bench, model, piped)
    yield Row("`install` of a new model, from Python", time.perf_counter() - start, "s")
    _install(bench, model, filled, client_side=True)
    processor = Processor(model)
    *seconds, embedding = race(
        _writer(bench, piped, titles),
        _writer(bench, filled, processor(titles)),
        _idle_writer(bench, model, titles),
        _writer(bench, plain, titles),
        lambda: list(processor(titles)),
        lambda: encoder.encode_all(texts),
        rounds=ROUNDS,
        warm_up=WARM_UP,
    )
    ours, prefilled, floor, bare, processing = (1e6 * taken / len(titles) for taken in seconds)
    work, unit = f"{WORK}, titles", "µs a title"
    yield Row(work, ours, unit, PLAIN, bare, 0.5)
    yield Row(f"{IDLE}, titles", floor, unit, PLAIN, bare)
    yield Row("Bulk indexing with the fields already filled in, titles", prefilled, unit, PLAIN, bare)
    yield _disk(bench, "titles", piped, plain)
    # The baseline is spared sending and indexing its vectors.
    embedded = 1e6 * embedding / len(texts) + bare
    yield Row(work, ours, unit, "embedding each title with int8 MiniLM before indexing", embedded, 10)
    yield Row("`Processor` on bulk actions", processing, unit)
    # Once only: the engine would answer a repeat from its cache.
    [checking] = race(lambda: status(bench.cluster, index=piped), rounds=1, warm_up=0)
    yield Row(f"`status` on {status(bench.cluster, index=piped).documents:,} titles", checking, "s")


def _field_sizes(bench: Bench, model: SurpriseModel, titles: Sequence[Document]) -> Iterator[Row]:
    """What an index shrinks by without each field."""
    scored = list(Processor(model)(titles))

    def size_without(*names: str) -> float:
        index = _create(bench)
        _install(bench, model, index, client_side=True)
        documents = (
            {**one, PREFIX: {key: value for key, value in one[PREFIX].items() if key not in names}}
            for one in scored
        )
        _writer(bench, index, documents)()
        return _bytes_each(bench, index)

    whole = size_without()
    for names in (["topics"], ["score"], ["digest"], ["rank"], ["coverage", "model"]):
        work = "Size on disk of " + " and ".join(f"`{PREFIX}.{name}`" for name in names)
        yield Row(work, whole - size_without(*names), "bytes a document")


def products(titles: Sequence[Document]) -> list[Document]:
    """Documents of about 1 KB in ten fields. Only the title is scored."""
    rng = random.Random(0)
    return [
        {
            **title,
            "description": ". ".join(other["title"] for other in rng.sample(titles, 18)),
            "brand": title["title"].split()[0],
            "sku": f"{rng.getrandbits(48):012x}",
            "tags": title["title"].lower().split()[:4],
            "price": round(rng.uniform(0.5, 50), 2),
            "stock": rng.randrange(500),
            "available": rng.random() < 0.9,
            "updated": f"2024-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}T{rng.randrange(24):02}:00:00Z",
        }
        for title in titles[:: len(titles) // PRODUCTS]
    ]


def _products(bench: Bench, model: SurpriseModel, titles: Sequence[Document]) -> Iterator[Row]:
    documents, piped, plain = products(titles), _create(bench), _create(bench)
    _install(bench, model, piped)
    seconds = race(
        _writer(bench, piped, documents),
        _idle_writer(bench, model, documents),
        _writer(bench, plain, documents),
        rounds=ROUNDS,
        warm_up=WARM_UP,
    )
    ours, floor, bare = (1e6 * taken / len(documents) for taken in seconds)
    yield Row(f"{WORK}, 1 KB products with ten fields", ours, "µs a document", PLAIN, bare, 0.75)
    yield Row(f"{IDLE}, 1 KB products", floor, "µs a document", PLAIN, bare)
    yield _disk(bench, "1 KB products", piped, plain)


def _long_documents(bench: Bench, model: SurpriseModel, titles: Sequence[Document]) -> Iterator[Row]:
    words = " ".join(title["title"] for title in titles).split()
    for length, number, target in [(300, 2_000, 0.45), (100_000, 20, None)]:
        texts = [" ".join(words[start : start + length]) for start in range(0, 50 * number, 50)]
        yield _against_filled(bench, model, texts, f"{length:,} words a document", target)


def _japanese(bench: Bench) -> Row:
    articles = list(bench.rows("surprise/japanese.corpus"))[::5]
    texts = [article["text"] for article in articles]
    model = train_surprise(texts, groups=[article["group"] for article in articles])
    return _against_filled(bench, model, texts, "Japanese articles")


def _against_filled(
    bench: Bench, model: SurpriseModel, texts: Sequence[str], what: str, target: float | None = None
) -> Row:
    documents = [{"title": text} for text in texts]
    piped, filled = _create(bench), _create(bench)
    _install(bench, model, piped)
    _install(bench, model, filled, client_side=True)
    writers = _writer(bench, piped, documents), _writer(bench, filled, Processor(model)(documents))
    ours, theirs = (1e3 * seconds / len(texts) for seconds in race(*writers, rounds=ROUNDS, warm_up=WARM_UP))
    return Row(f"{WORK}, {what}", ours, "ms a document", FILLED, theirs, target)


def _disk(bench: Bench, what: str, piped: str, plain: str) -> Row:
    ours, bare = (_bytes_each(bench, index) for index in (piped, plain))
    return Row(f"Size on disk, {what}", ours, "bytes a document", PLAIN, bare)


def _bytes_each(bench: Bench, index: str) -> float:
    """Bytes a document, once the index is merged into one segment."""
    bench.cluster.request("POST", path(index, "_forcemerge"), params={"max_num_segments": 1})
    bench.cluster.request("POST", path(index, "_refresh"))
    [segment] = bench.cluster.request(
        "GET", path("_cat", "segments", index), params={"format": "json", "bytes": "b"}
    )
    return int(segment["size"]) / int(segment["docs.count"])


def _create(bench: Bench) -> str:
    index = bench.index("ingest")
    bench.cluster.request(
        "PUT", path(index), body={"settings": {"number_of_replicas": 0}, "mappings": MAPPINGS}
    )
    return index


def _install(bench: Bench, model: SurpriseModel, index: str, *, client_side: bool = False) -> None:
    install(bench.cluster, model, index=index, client_side=client_side)
    bench.cleanup.callback(uninstall, bench.cluster, index=index)


def _idle_writer(bench: Bench, model: SurpriseModel, documents: Sequence[Document]) -> Callable[[], None]:
    """What the fields cost, and any script: the engine parses, copies, checks and rewrites each document."""
    index = _create(bench)
    _install(bench, model, index, client_side=True)
    place = path("_ingest", "pipeline", index)
    bench.cluster.request("PUT", place, body={"processors": [{"script": {"source": "return;"}}]})
    bench.cluster.request("PUT", path(index, "_settings"), body={"index": {"final_pipeline": index}})
    bench.cleanup.callback(bench.cluster.request, "DELETE", place)
    bench.cleanup.callback(
        bench.cluster.request, "PUT", path(index, "_settings"), body={"index": {"final_pipeline": None}}
    )
    return _writer(bench, index, Processor(model)(documents))


def _writer(bench: Bench, index: str, documents: Iterable[Document]) -> Callable[[], None]:
    """Writes the documents under new ids, until they can be searched. Their JSON is made beforehand."""
    lines = [json_line(document) for document in documents]
    size = max(1, min(2_000, REQUEST_BYTES * len(lines) // sum(map(len, lines))))
    actions = [b'{"index":{"_id":"@round@-%d"}}\n%b' % numbered for numbered in enumerate(lines)]
    bodies = [b"".join(actions[start : start + size]) for start in range(0, len(lines), size)]
    rounds = count()

    def send(body: bytes) -> None:
        params = {"filter_path": "errors"}
        if bench.cluster.request("POST", path(index, "_bulk"), params=params, body=body)["errors"]:
            raise RuntimeError(f"a bulk request to {index} was not accepted whole")

    def write() -> None:
        name = b"%d" % next(rounds)
        with ThreadPoolExecutor(WRITERS) as pool:
            list(pool.map(send, (body.replace(b"@round@", name) for body in bodies)))
        bench.cluster.request("POST", path(index, "_refresh"))

    return write
