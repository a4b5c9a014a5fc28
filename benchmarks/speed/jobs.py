"""`load` against the official bulk helper, and `reindex` in place against a bare update by query."""

import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial

from elasticsearch import helpers

from benchmarks.harness import Bench, Row, command
from serendex_indexer.cluster.connection import path
from serendex_indexer.cluster.reading import refresh
from serendex_indexer.install import install, uninstall
from serendex_indexer.load import load
from serendex_indexer.reindex.job import reindex
from serendex_indexer.reindex.tasks import Tasks
from serendex_indexer.rows import json_line
from serendex_models.surprise.model import SurpriseModel
from tests.support.official import official_client

TITLES = 130_000
ROUNDS = 3
MAPPINGS = {"properties": {"title": {"type": "text"}, "category": {"type": "keyword"}}}
UNIT = "µs a title"


def measure(bench: Bench) -> Iterator[Row]:
    model = SurpriseModel.load(bench.work / "surprise")
    rows = bench.foods[:: len(bench.foods) // TITLES][:TITLES]
    # The first round warms the engine up.
    rounds = [_round(bench, model, rows) for _ in range(1 + ROUNDS)][1:]
    cost = {name: 1e6 * statistics.median(each[name] for each in rounds) / len(rows) for name in rounds[0]}
    work = "`reindex` in place"
    yield Row(work, cost["reindex"], UNIT, "`_update_by_query` with no pipeline", cost["bare"], 0.55)
    yield Row(work, cost["reindex"], UNIT, "the same with `--allow new-versions`", cost["new versions"], 0.8)
    yield Row(
        work,
        cost["reindex"],
        UNIT,
        "the same with our slices and batches, on scored documents",
        cost["tuned"],
    )
    yield Row("`reindex` with nothing out of date", cost["again"], UNIT)
    yield Row("`reindex --to`", cost["copy"], UNIT)
    yield Row("`load` from Python", cost["load"], UNIT, "`helpers.bulk`", cost["helper"])
    for count in (10, len(bench.foods)):
        file = bench.scratch / "foods.jsonl"
        file.write_bytes(b"".join(map(json_line, bench.foods[:count])))
        seconds, _ = command("load", file, "--index", _create(bench), "--url", bench.url)
        yield Row(f"`load` of {count:,} rows, the whole command", seconds, "s")


def _round(bench: Bench, model: SurpriseModel, rows: list[dict[str, object]]) -> dict[str, float]:
    cluster, ours, theirs = bench.cluster, _create(bench), _create(bench)
    name, copy = f"{ours}-alias", bench.index("copy")
    cluster.request("PUT", path(ours, "_alias", name))

    def helper() -> None:
        helpers.bulk(official_client(bench.url), rows, index=theirs)
        refresh(cluster, theirs)

    def update(index: str, **params: object) -> None:
        tasks = Tasks(cluster, index)
        task = tasks.start(path(index, "_update_by_query"), {}, refresh=True, **params)
        if tasks.wait([task], lambda *_: None)[0].written != len(rows):
            raise RuntimeError(f"the update of {index} did not reach every document")

    taken = {"load": _seconds(partial(load, cluster, rows, index=ours)), "helper": _seconds(helper)}
    install(cluster, model, index=ours)
    taken["reindex"] = _seconds(partial(reindex, cluster, index=ours))
    taken["bare"] = _seconds(partial(update, theirs))
    load(cluster, rows, index=(other := _create(bench)))
    install(cluster, model, index=other)
    taken["new versions"] = _seconds(partial(reindex, cluster, index=other, allow=["new-versions"]))
    uninstall(cluster, index=other)
    taken["again"] = _seconds(partial(reindex, cluster, index=ours))
    taken["copy"] = _seconds(partial(reindex, cluster, index=name, to=copy))
    uninstall(cluster, index=copy)
    taken["tuned"] = _seconds(partial(update, copy, slices=2, scroll_size=4000))
    for index in (ours, theirs, other, copy):  # Their merges would run on into the next round.
        cluster.request("DELETE", path(index))
    return taken


def _create(bench: Bench) -> str:
    index = bench.index("jobs")
    bench.cluster.request(
        "PUT", path(index), body={"settings": {"number_of_replicas": 0}, "mappings": MAPPINGS}
    )
    return index


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
