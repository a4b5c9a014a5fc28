"""Run the speed benchmarks, and write their tables and chart into the docs.

python -m benchmarks.speed --data DIR [--only AREA]... [--url URL]
"""

import argparse
import json
import sys
import tempfile
from dataclasses import asdict
from importlib import import_module
from pathlib import Path

from benchmarks.harness import Bench, Row
from benchmarks.speed.publishing import publish
from serendex.demo.preparation import Demo
from serendex_models.cache import cache_folder

AREAS = ("start_up", "surprise", "terms", "dictionary", "ingest", "jobs", "search", "service")
RESULTS = Path(__file__).with_name("results.json")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the evaluation data's folder")
    parser.add_argument("--only", action="append", choices=AREAS, help="keep the other areas' last results")
    parser.add_argument("--url", help="a cluster to use in place of a local OpenSearch")
    arguments = parser.parse_args()
    if not (arguments.data / "surprise").is_dir():
        parser.error(
            f"{arguments.data} does not hold the evaluation data, which docs/benchmarks.md describes"
        )
    demo = Demo(cache_folder() / "demo")
    demo.train()
    results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    for area in arguments.only or AREAS:
        with tempfile.TemporaryDirectory() as scratch:
            bench = Bench(arguments.data, demo.folder, Path(scratch), arguments.url)
            with bench.cleanup:
                results[area] = []
                for row in import_module(f"benchmarks.speed.{area}").measure(bench):
                    print(row, file=sys.stderr)
                    results[area].append(asdict(row))
        RESULTS.write_text(json.dumps(results, indent=1) + "\n")
    publish([Row(**row) for area in AREAS for row in results.get(area, ())])


if __name__ == "__main__":
    main()
