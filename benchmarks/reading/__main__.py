"""`fit` writes the reading's weights, from training rows alone. `report` prints its accuracy."""

import argparse
import json
import tempfile
from pathlib import Path

from benchmarks.harness import Bench
from benchmarks.reading import fit_intent, fit_search, fit_words, report
from benchmarks.reading.shops import all_shops
from serendex_models.terms.reading import weights


def _fit(bench: Bench) -> None:
    """Each step uses the weights of the steps before it, so each loads its models afresh."""
    for step in (fit_words.fit, fit_intent.fit, fit_search.fit):
        tables = json.loads(weights.FILE.read_text("utf-8")) | step(list(all_shops(bench).values()))
        weights.FILE.write_text(json.dumps(tables, indent=2) + "\n", "utf-8")
        weights.table.cache_clear()
        weights.weights.cache_clear()


def _report(bench: Bench, split: str) -> None:
    shops = all_shops(bench)
    tables = [report.relevance(shops["hardware"], split), report.spelling(shops["hardware"], split)]
    tables += [report.titles(shops["hardware"]), report.prose(bench)] if split == "test" else []
    for table in (*tables, *(report.descriptions(shop, split) for shop in shops.values())):
        print(*table, sep="\n", end="\n\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.reading", description=__doc__)
    parser.add_argument("task", choices=("fit", "report"))
    parser.add_argument("--data", type=Path, required=True, help="the evaluation data")
    parser.add_argument(
        "--work", type=Path, required=True, help="has the demo's foods.jsonl.gz; keeps the models"
    )
    parser.add_argument("--url", help="a cluster to use in place of a local engine")
    parser.add_argument("--split", choices=("train", "test"), default="test", help="for `report`")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options.data, options.work, Path(scratch), options.url)
        with bench.cleanup:
            _fit(bench) if options.task == "fit" else _report(bench, options.split)


if __name__ == "__main__":
    main()
