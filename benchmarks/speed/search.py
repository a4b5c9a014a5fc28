"""Boosted search on a million titles, beside the plain query and a `script_score` with the same formula."""

import random
from collections.abc import Callable, Iterator
from itertools import cycle, islice
from typing import Any

import orjson

from benchmarks.harness import Bench, Row, race
from serendex.query.boost import boost
from serendex_indexer.cluster.connection import Cluster, path
from serendex_indexer.fields import PREFIX, PROPERTIES
from serendex_indexer.multiplier import STRENGTH, THRESHOLD, Boost

TITLES = 1_000_000
QUERIES = 300
BROAD = 10_000
BATCH = 10_000


def measure(bench: Bench) -> Iterator[Row]:
    cluster, index, titles = bench.cluster, bench.index("search"), million_titles(bench)
    fill(cluster, index, titles)
    every = [{"query": {"match": {"title": words}}} for words in two_word_queries(titles)]
    # The script costs by the match, so on a narrow query even the plain search is little faster than it.
    broad = [
        body for body in every if cluster.request("POST", path(index, "_count"), body=body)["count"] > BROAD
    ]
    for which, plain in {"any two words": every, f"those with over {BROAD:,} matches": broad}.items():
        plain_ms, boosted_ms, scripted_ms = time_bodies(
            cluster, index, plain, [boost(body) for body in plain], [scripted(body) for body in plain]
        )
        work = f"Boosted search on a million titles, {which}"
        yield Row(work, boosted_ms, "ms", "`script_score` with the same formula", scripted_ms, target=1.7)
        yield Row(work, boosted_ms, "ms", "the plain query", plain_ms, target=0.9)


def million_titles(bench: Bench) -> list[str]:
    """Food names, product titles and headlines, made up to a million with halves of two food names."""
    foods = [row["title"] for row in bench.foods]
    others = [
        row["title"] for name in ("products", "headlines") for row in bench.rows(f"surprise/{name}.corpus")
    ]
    draw = random.Random(0)
    titles = foods + others
    for title in islice(cycle(foods), TITLES - len(titles)):
        first, second = title.split(), draw.choice(foods).split()
        titles.append(" ".join(first[: len(first) // 2] + second[len(second) // 2 :]))
    draw.shuffle(titles)
    return titles


def fill(cluster: Cluster, index: str, titles: list[str]) -> None:
    """Calibrated scores are uniform, and a search takes as long whichever document has which."""
    draw = random.Random(0)
    mappings = {"properties": {"title": {"type": "text"}, "surprise": {"properties": PROPERTIES}}}
    settings = {"number_of_shards": 1, "number_of_replicas": 0, "refresh_interval": -1}
    cluster.request("PUT", path(index), body={"settings": settings, "mappings": mappings})
    for start in range(0, len(titles), BATCH):
        documents = (
            {"title": title, "surprise": {"score": draw.random()}} for title in titles[start : start + BATCH]
        )
        lines = b"".join(b'{"index":{}}\n' + orjson.dumps(document) + b"\n" for document in documents)
        reply = cluster.request("POST", path(index, "_bulk"), params={"filter_path": "errors"}, body=lines)
        assert not reply["errors"]
    cluster.request("POST", path(index, "_refresh"))


def two_word_queries(titles: list[str]) -> list[str]:
    """Neighbouring words of random titles, so that common words are asked for as often as they occur."""
    draw = random.Random(1)
    sampled = (
        [word for word in title.split() if word.isalpha()] for title in draw.sample(titles, 2 * QUERIES)
    )
    pairs = [" ".join(words[draw.randrange(len(words) - 1) :][:2]) for words in sampled if len(words) > 1]
    return pairs[:QUERIES]


def scripted(body: dict[str, Any]) -> dict[str, Any]:
    """The same multiplier on every match, without the check for all the words."""
    source = "_score * (1 + params.weight * Math.log(Math.max(1, doc['surprise.score'].value / params.low)))"
    params = {"weight": Boost(STRENGTH, PREFIX).lift_weight, "low": THRESHOLD}
    return {
        "query": {"script_score": {"query": body["query"], "script": {"source": source, "params": params}}}
    }


def time_bodies(cluster: Cluster, index: str, *contenders: list[dict[str, Any]]) -> list[float]:
    """Mean milliseconds a search as the client sees it, after the JVM has compiled each path."""

    def searches(bodies: list[dict[str, Any]]) -> Callable[[], object]:
        return lambda: [cluster.request("POST", path(index, "_search"), body=body) for body in bodies]

    seconds = race(*map(searches, contenders), rounds=7, warm_up=6)
    return [1000 * taken / len(bodies) for taken, bodies in zip(seconds, contenders, strict=True)]
