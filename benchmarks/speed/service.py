"""Each HTTP route's time on the demo's foods, and fifty people typing at once."""

import http.client
import json
import random
import statistics
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from urllib.parse import urlencode

from benchmarks import typists
from benchmarks.harness import Bench, Row, command
from serendex_indexer.cluster.connection import path
from serendex_indexer.install import install, uninstall
from serendex_indexer.load import load
from serendex_models.surprise.model import SurpriseModel

CALLS = 200
CROWD_SECONDS = 6

Call = tuple[str, bytes | None]


def routes(bench: Bench) -> Iterator[Row]:
    index, surprise = bench.index("foods"), bench.work / "surprise"
    bench.cluster.request("PUT", path(index))
    install(bench.cluster, SurpriseModel.load(surprise), index=index)
    bench.cleanup.callback(uninstall, bench.cluster, index=index)
    load(bench.cluster, ({**row, "id": at} for at, row in enumerate(bench.foods)), index=index, id_field="id")
    options = ["--terms", bench.work / "terms", "--surprise", surprise, "--index", index, "--url", bench.url]
    with typists.running(*options) as service:
        for name, calls in _calls(bench).items():
            yield Row(f"HTTP {name}", _median_ms(service.port, calls), "ms")
        yield Row("`serve` with both models and an index, memory", service.megabytes, "MB")


def typing(bench: Bench) -> Iterator[Row]:
    texts = [row["text"] for row in bench.rows("terms/computing_en.train")]
    glossary, rows = bench.scratch / "glossary", bench.data / "terms/computing_en.train.jsonl.gz"
    command("train", "terms", rows, "--term", "term", "--text", "text", "--out", glossary)
    for name, model in {"the foods' terms": bench.work / "terms", "a glossary's terms": glossary}.items():
        with typists.running("--terms", model) as service:
            outcomes = list(typists.crowds(service, texts, seconds=CROWD_SECONDS))
            fifty, last = outcomes[0], outcomes[-1]
            yield Row(f"Fifty people typing five keys a second, {name}, p50", fifty.p50, "ms")
            yield Row("The same, p99", fifty.p99, "ms")
            yield Row(
                f"The same service saturates (p99 over {typists.PATIENCE_MS} ms) at", last.people, "people"
            )
            yield Row("Its memory after that", service.megabytes, "MB")


def _calls(bench: Bench) -> dict[str, list[Call]]:
    titles = [row["title"] for row in random.Random(0).sample(bench.foods, 1000)]
    words = [" ".join(title.split()[-2:]) for title in titles[:CALLS]]
    passages = [" ".join(titles[start:])[:1000] for start in range(CALLS)]

    def gets(route: str, name: str, values: Sequence[object], **fixed: object) -> list[Call]:
        return [(f"{route}?{urlencode({name: value, **fixed})}", None) for value in values]

    def scores(*batches: list[str]) -> list[Call]:
        return [("/score", json.dumps({"texts": texts}).encode()) for texts in batches]

    numbers = range(1, CALLS + 1)
    return {
        "`/suggest`": gets("/suggest", "q", words),
        "`/suggest` with counts": gets("/suggest", "q", words, counts=True),
        "`/suggest`, 1,000 characters": gets("/suggest", "q", passages[:30]),
        "`/search`": gets("/search", "q", words),
        "`/search`, explained": gets("/search", "q", words, explain=True),
        "`/search`, 100 hits": gets("/search", "q", words, size=100),
        "`/discover`": gets("/discover", "seed", numbers[:60]),
        "`/similar`": gets("/similar", "id", numbers),
        "`/explain`": gets("/explain", "q", titles[:CALLS]),
        "`/explain`, 1,000 characters": gets("/explain", "q", passages),
        "`/score`, one title": scores(*([title] for title in titles[:CALLS])),
        "`/score`, 1,000 titles": scores(*[titles] * 20),
        "`/health`": [("/health", None)] * CALLS,
        "`/metrics`": [("/metrics", None)] * CALLS,
    }


def _median_ms(port: int, calls: list[Call]) -> float:
    """The first half warms up the engine and is not counted."""
    times = []
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        for target, body in calls:
            start = time.perf_counter()
            connection.request("POST" if body else "GET", target, body, {"content-type": "application/json"})
            reply = connection.getresponse()
            content = reply.read()
            times.append(time.perf_counter() - start)
            assert reply.status == 200, content
    return 1000 * statistics.median(times[len(times) // 2 :])
