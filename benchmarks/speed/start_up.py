"""How soon the command line answers, and how fast it reads files."""

import csv
import statistics
from collections import deque
from collections.abc import Iterator

from benchmarks.harness import Bench, Row, command, race
from serendex.files.rows import read_rows


def measure(bench: Bench) -> Iterator[Row]:
    yield Row("`serendex --help`", statistics.median(command("--help")[0] for _ in range(7)), "s")
    table = bench.scratch / "foods.csv"
    with table.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(bench.foods[0]))
        writer.writeheader()
        writer.writerows(bench.foods)
    for name, source in {"CSV": table, "gzipped JSON Lines": bench.work / "foods.jsonl.gz"}.items():
        (seconds,) = race(lambda source=source: deque(read_rows(source, ["title"]), 0), rounds=3)
        yield Row(f"Reading the foods from {name}", seconds, "s")
