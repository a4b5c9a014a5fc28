"""Each HTTP route's time on the demo's foods, a keystroke beside the engine's own, and crowds that type."""

import http.client
import json
import random
import re
import socket
import statistics
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from urllib.parse import urlencode, urlsplit

from more_itertools import divide

from benchmarks import typists
from benchmarks.harness import Bench, Row, command
from serendex_indexer.cluster.connection import path
from serendex_indexer.install import install, uninstall
from serendex_indexer.load import load
from serendex_models.surprise.model import SurpriseModel

CALLS = 200
CROWD_SECONDS = 6
WARM_UP_PASSES = 4  # The engine's compiler needs thousands of queries.

Call = tuple[str, bytes | None]


def measure(bench: Bench) -> Iterator[Row]:
    yield from routes(bench)
    yield from typing(bench)


def routes(bench: Bench) -> Iterator[Row]:
    index, surprise = bench.index("foods"), bench.work / "surprise"
    bench.cluster.request("PUT", path(index))
    install(bench.cluster, SurpriseModel.load(surprise), index=index)
    bench.cleanup.callback(uninstall, bench.cluster, index=index)
    load(bench.cluster, ({**row, "id": at} for at, row in enumerate(bench.foods)), index=index, id_field="id")
    options = ["--terms", bench.work / "terms", "--surprise", surprise, "--index", index, "--url", bench.url]
    with typists.running(*options) as service:
        wait_for_words(service)
        for name, calls in _calls(bench).items():
            yield Row(f"HTTP {name}", _median_ms(service.port, calls), "ms")
        yield Row("`serve` with both models and an index, memory", service.megabytes, "MB")


def typing(bench: Bench) -> Iterator[Row]:
    """A shop's titles, a model mined from them, and a service that completes from their index."""
    index, terms = bench.index("shop"), bench.scratch / "shop-terms"
    titles = bench.data / "surprise/products.corpus.jsonl.gz"
    command("train", "terms", titles, "--text", "title", "--out", terms)
    fill_shop(bench, index)
    with typists.running(
        "--terms", terms, "--index", index, "--field", "title", "--url", bench.url
    ) as service:
        wait_for_words(service)
        yield from keystrokes(bench, service, index)
        for name, texts in typed_texts(bench).items():
            yield from crowds(service, name, texts)
        yield Row("The service's memory after that", service.megabytes, "MB")


def fill_shop(bench: Bench, index: str) -> None:
    mappings = {
        "properties": {"title": {"type": "text", "copy_to": "typed"}, "typed": {"type": "search_as_you_type"}}
    }
    bench.cluster.request("PUT", path(index), body={"mappings": mappings})
    load(
        bench.cluster,
        ({"title": row["title"]} for row in bench.rows("surprise/products.corpus")),
        index=index,
    )
    bench.cluster.request("POST", path(index, "_forcemerge"), params={"max_num_segments": 1})
    bench.cluster.request("POST", path(index, "_refresh"))


def wait_for_words(service: typists.Service) -> None:
    for _ in range(120):
        if service.metric("words_in_memory"):
            return
        time.sleep(1)
    raise SystemExit("the service did not read the index's words")


def keystrokes(bench: Bench, service: typists.Service, index: str) -> Iterator[Row]:
    """Half of the queries warm both sides up. The others are typed once, a key at a time, to each in turn."""
    queries = sorted(
        {row["typed" if row["kind"] == "typo" else "query"] for row in bench.rows("terms/shop.typed")}
    )
    random.Random(0).shuffle(queries)
    warming, timed = (
        [text[:end] for text in half for end in range(1, len(text) + 1)] for half in divide(2, queries)
    )
    engine = urlsplit(bench.url)

    def ours(text: str) -> bytes:
        return _request(f"/suggest?{urlencode({'q': text})}")

    def theirs(text: str) -> bytes:
        query = {"query": text, "type": "bool_prefix", "fields": ["typed", "typed._2gram", "typed._3gram"]}
        body = {"query": {"multi_match": query}, "size": 5, "track_total_hits": False}
        return _request(path(index, "_search"), json.dumps(body).encode())

    with (
        socket.create_connection(("127.0.0.1", service.port)) as our_socket,
        socket.create_connection((engine.hostname, engine.port)) as their_socket,
    ):
        times = [
            (_exchange_ms(our_socket, ours(text)), _exchange_ms(their_socket, theirs(text)))
            for text in [*warming * WARM_UP_PASSES, *timed]
        ][-len(timed) :]
    for name, average in (("mean", statistics.mean), ("median", statistics.median)):
        our_ms, their_ms = map(average, zip(*times, strict=True))
        yield Row(
            f"A keystroke over HTTP, {name}", our_ms, "ms", "the engine's `search_as_you_type`", their_ms, 2
        )


def _request(target: str, body: bytes = b"") -> bytes:
    head = f"{'POST' if body else 'GET'} {target} HTTP/1.1\r\nhost: localhost\r\n"
    return f"{head}content-type: application/json\r\ncontent-length: {len(body)}\r\n\r\n".encode() + body


def _exchange_ms(connection: socket.socket, request: bytes) -> float:
    """Bare HTTP, because a client library would take as long as the reply does."""
    start = time.perf_counter()
    connection.sendall(request)
    head, _, body = connection.recv(1 << 16).partition(b"\r\n\r\n")
    assert head.startswith(b"HTTP/1.1 200"), head + body
    left = int(re.search(rb"content-length: (\d+)", head, re.IGNORECASE)[1]) - len(body)
    if left:
        connection.recv(left, socket.MSG_WAITALL)
    return 1000 * (time.perf_counter() - start)


def typed_texts(bench: Bench) -> dict[str, list[str]]:
    """Many different texts, since a few would all be answered from the service's cache."""
    draw = random.Random(0)
    titles = (re.findall(r"\w+", row["title"].lower()) for row in bench.rows("surprise/products.corpus"))
    starts = ((words, draw.randrange(len(words))) for words in titles if words)
    return {
        "product queries": [" ".join(words[at : at + draw.randint(1, 3)]) for words, at in starts],
        "descriptions": [row["text"] for row in bench.rows("terms/dictionary.train")],
    }


def crowds(service: typists.Service, name: str, texts: Sequence[str]) -> Iterator[Row]:
    outcomes = list(typists.crowds(service, texts, seconds=CROWD_SECONDS))
    yield Row(f"Fifty people typing {name}, five keys a second, p99", outcomes[0].p99, "ms")
    if served := [outcome for outcome in outcomes if not outcome.saturated]:
        yield Row(
            f"The most people served with p99 under {typists.MAX_P99_MS} ms", served[-1].people, "people"
        )
        yield Row("Their keystrokes that got an earlier one's terms", 100 * served[-1].lagging, "%")


def _calls(bench: Bench) -> dict[str, list[Call]]:
    titles = [row["title"] for row in random.Random(0).sample(bench.foods, 1000)]
    # The service caches its suggestions, so each row of those needs texts of its own.
    words, others = ([" ".join(title.split()[-2:]) for title in titles[at : at + CALLS]] for at in (0, CALLS))
    passages = [" ".join(titles[start:])[:1000] for start in range(CALLS)]

    def gets(route: str, name: str, values: Sequence[object], **fixed: object) -> list[Call]:
        return [(f"{route}?{urlencode({name: value, **fixed})}", None) for value in values]

    def scores(*batches: list[str]) -> list[Call]:
        return [("/score", json.dumps({"texts": texts}).encode()) for texts in batches]

    numbers = range(1, CALLS + 1)
    return {
        "`/suggest`": gets("/suggest", "q", words),
        "`/suggest` with counts": gets("/suggest", "q", others, counts=True),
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
