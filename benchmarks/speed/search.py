"""Boosted search on a million titles, beside the plain query and a `script_score` with the same formula."""

import random
from collections.abc import Iterator
from functools import partial
from itertools import cycle, islice
from statistics import mean
from typing import Any

import orjson
from more_itertools import divide

from benchmarks.harness import Bench, Row, race
from serendex.query.boost import boost
from serendex.query.search import search
from serendex_indexer.cluster.connection import Cluster, path
from serendex_indexer.cluster.reading import count
from serendex_indexer.fields import PREFIX, PROPERTIES
from serendex_indexer.multiplier import STRENGTH, Boost

TITLES = 1_000_000
QUERIES = 4_000
WARM_UP_PASSES = 5  # Until the engine has ended its merges, and compiled each path.
BROAD = 10_000
BATCH = 10_000
TOPICS = {"0": 0.4, "1": 0.1, "2": 0.1, "3": 0.1}  # All alike, so that `search` has the most candidates.


def measure(bench: Bench) -> Iterator[Row]:
    cluster, index, titles = bench.cluster, bench.index("search"), million_titles(bench)
    fill(cluster, index, titles)
    every = [{"query": {"match": {"title": words}}} for words in two_word_queries(titles)]
    warming, fresh = map(list, divide(2, every))
    for body in warming * WARM_UP_PASSES:
        time_forms(cluster, index, body)
    timed = [(body, time_forms(cluster, index, body)) for body in fresh]
    # The script costs by the match, so on a narrow query even the plain search is little faster than it.
    broad = [each for each in timed if count(cluster, index, each[0]["query"]) > BROAD]
    for which, some in {"any two words": timed, f"those with over {BROAD:,} matches": broad}.items():
        ms = {form: mean(taken[form] for _, taken in some) for form in some[0][1]}
        work = f"Boosted search on a million titles, {which}"
        yield Row(work, ms["boosted"], "ms", "`script_score` with the same formula", ms["script"], target=1.7)
        yield Row(work, ms["boosted"], "ms", "the plain query", ms["plain"], target=0.9)
        yield Row("The same with `exhaustive=True`", ms["exhaustive"], "ms", "the plain query", ms["plain"])
        yield Row(
            "The same through `search`, with surprises placed",
            ms["placed"],
            "ms",
            "the plain query",
            ms["plain"],
        )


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
            {"title": title, "surprise": {"score": draw.random(), "topics": TOPICS}}
            for title in titles[start : start + BATCH]
        )
        lines = b"".join(b'{"index":{}}\n' + orjson.dumps(document) + b"\n" for document in documents)
        reply = cluster.request("POST", path(index, "_bulk"), params={"filter_path": "errors"}, body=lines)
        assert not reply["errors"]
    cluster.request("POST", path(index, "_refresh"))


def two_word_queries(titles: list[str]) -> list[str]:
    """Neighbouring words of random titles. None comes twice, since the engine would cache its filter."""
    draw = random.Random(1)
    sampled = (
        [word for word in title.split() if word.isalpha()] for title in draw.sample(titles, 2 * QUERIES)
    )
    pairs = [" ".join(words[draw.randrange(len(words) - 1) :][:2]) for words in sampled if len(words) > 1]
    return list(dict.fromkeys(map(str.lower, pairs)))[:QUERIES]


def scripted(body: dict[str, Any]) -> dict[str, Any]:
    """The same multiplier on every match, without the check for all the words."""
    source = "_score * (1 + params.weight * Math.log(Math.max(1, doc['surprise.score'].value / params.low)))"
    default = Boost(STRENGTH, PREFIX)
    params = {"weight": default.lift_weight, "low": default.threshold}
    return {
        "query": {"script_score": {"query": body["query"], "script": {"source": source, "params": params}}}
    }


FORMS = {"plain": dict, "boosted": boost, "exhaustive": partial(boost, exhaustive=True), "script": scripted}


def time_forms(cluster: Cluster, index: str, body: dict[str, Any]) -> dict[str, float]:
    """Each form's milliseconds as the client sees them. The order is random, as the first is slowest."""
    send = partial(cluster.request, "POST", path(index, "_search"))
    calls = {form: partial(send, body=rewrite(body)) for form, rewrite in FORMS.items()}
    calls["placed"] = partial(search, cluster, body=body, index=index)
    order = random.sample(list(calls), len(calls))
    return {form: 1000 * race(calls[form], rounds=1, warm_up=0)[0] for form in order}
