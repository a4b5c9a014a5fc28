"""Jobs at size, on the demo's food names and model. Each run starts its own engine, and checks what it wrote.

python -m benchmarks.reindex block    a million documents moved beside writers: the block, and memory
python -m benchmarks.reindex chaos    two nodes that answer 429, killed jobs and a crashed node
python -m benchmarks.reindex scale    time and memory of `load` and `reindex` at two sizes
"""

import argparse
import json
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks.harness import command
from serendex.demo.preparation import Demo
from serendex.files.rows import read_rows
from serendex_indexer.cluster.connection import Cluster, connect
from serendex_indexer.cluster.local import VERSION, LocalEngine, cache_folder
from serendex_indexer.cluster.reading import count
from serendex_indexer.install import install
from serendex_indexer.load import load
from serendex_indexer.rows import json_line
from serendex_models.surprise.model import SurpriseModel
from tests.support.chaos import Traffic, storm, two_nodes, wait_for_health
from tests.support.jobs import behind, create

MAPPINGS = {"properties": {"title": {"type": "text"}}}
SIZES = {"block": 1_000_000, "chaos": 100_000, "scale": 2_600_000}


def block(options: argparse.Namespace, model: SurpriseModel, titles: Sequence[str]) -> None:
    """The first move starts from a concrete index, and so clones it; the rollback starts from an alias."""
    with LocalEngine(options.engine, heap="2g") as engine:
        cluster = connect(engine.url)
        create(cluster, "shop", shards=2, mappings=MAPPINGS)
        traffic = Traffic(engine.url, "shop", titles, options.size, seed=options.seed)
        _fill(cluster, traffic, model)
        start = time.monotonic()
        with traffic:
            for job in (["--to", "shop-new"], ["--rollback"]):
                traffic.longest_block, traffic.search_failures = 0, []
                seconds, megabytes = command("reindex", "--url", engine.url, "--index", "shop", *job)
                time.sleep(1)  # The writers' last refused requests get through.
                _report(
                    job=job[0],
                    seconds=seconds,
                    megabytes=megabytes,
                    writers_blocked=traffic.longest_block,
                    failed_searches=traffic.search_failures,
                    index=behind(cluster, "shop"),
                )
        _report(writes_a_second=traffic.counts["acknowledged"] / (time.monotonic() - start))
        _check(traffic)


def chaos(options: argparse.Namespace, model: SurpriseModel, titles: Sequence[str]) -> None:
    """Even seeds crash the node that leads the cluster, odd seeds the other."""
    with two_nodes(options.engine, heap="1g") as nodes:
        cluster = connect(nodes[0].url)
        create(
            cluster,
            "shop-old",
            shards=3,
            settings={"number_of_replicas": 1},
            mappings=MAPPINGS,
            aliases={"shop": {}},
        )
        traffic = Traffic(nodes[0].url, "shop", titles, options.size, seed=options.seed)
        _fill(cluster, traffic, model)
        wait_for_health(cluster, "green")
        with traffic:
            for summary in storm(
                nodes, traffic, "shop", rate=options.size / 10, seed=options.seed, restart=options.seed % 2
            ):
                _report(**summary)
        _report(failed_searches=traffic.search_failures)
        _check(traffic)


def scale(options: argparse.Namespace, model: SurpriseModel, titles: Sequence[str]) -> None:
    with LocalEngine(options.engine, heap="2g") as engine, tempfile.TemporaryDirectory() as scratch:
        cluster, file = connect(engine.url), Path(scratch, "rows.jsonl")
        for size in (options.size, options.size // 10):  # The large one first: it leaves the engine warm.
            with file.open("wb") as rows:
                rows.writelines(json_line({"title": titles[number % len(titles)]}) for number in range(size))
            create(cluster, "shop", shards=2, mappings=MAPPINGS)
            seconds, megabytes = command("load", file, "--url", engine.url, "--index", "shop")
            _report(command="load", documents=size, seconds=seconds, megabytes=megabytes)
            install(cluster, model, index="shop")
            seconds, megabytes = command("reindex", "--url", engine.url, "--index", "shop")
            _report(command="reindex", documents=size, seconds=seconds, megabytes=megabytes)
            if (scored := count(cluster, "shop", {"term": {"surprise.model": model.id}})) != size:
                raise SystemExit(f"{scored} of {size} documents are scored")
            cluster.request("PUT", "/shop/_alias/store")
            seconds, megabytes = command("reindex", "--url", engine.url, "--index", "store", "--to", "copy")
            _report(command="reindex --to", documents=size, seconds=seconds, megabytes=megabytes)
            cluster.request("DELETE", "/shop,copy")


def _fill(cluster: Cluster, traffic: Traffic, model: SurpriseModel) -> None:
    load(cluster, traffic.rows(), index="shop", id_field="id")
    install(cluster, model, index="shop")


def _check(traffic: Traffic) -> None:
    faults = traffic.faults()
    _report(answers=traffic.counts, faults=len(faults))
    if faults:
        raise SystemExit(f"the index is not what was acknowledged: {faults[:5]}")


def _report(**figures: object) -> None:
    print(
        json.dumps(
            {name: round(value, 2) if isinstance(value, float) else value for name, value in figures.items()}
        ),
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("run", choices=SIZES)
    parser.add_argument("--size", type=int, help="documents")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--engine", default=VERSION, help="the version of OpenSearch")
    options = parser.parse_args()
    options.size = options.size or SIZES[options.run]
    demo = Demo(cache_folder() / "demo")
    demo.train()
    titles = [row["title"] for row in read_rows(demo.folder / "foods.jsonl.gz")]
    run = {"block": block, "chaos": chaos, "scale": scale}[options.run]
    run(options, SurpriseModel.load(demo.folder / "surprise"), titles)


if __name__ == "__main__":
    main()
