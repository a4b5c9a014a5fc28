"""Print the tables of docs/ranking.md."""

import argparse
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.harness import Bench
from benchmarks.ranking import boost, placement, similar

REPORTS = {
    "placement": placement.report,
    "placement-train": partial(placement.report, split="train"),
    "boost": boost.report,
    "window": boost.window_report,
    "similar": similar.report,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the evaluation data")
    parser.add_argument("--work", type=Path, required=True, help="the demo's foods.jsonl.gz and models")
    parser.add_argument("--url", help="a cluster to use in place of a local engine")
    parser.add_argument("--only", choices=REPORTS, help="one table")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options.data, options.work, Path(scratch), options.url)
        with bench.cleanup:
            for name in [options.only] if options.only else REPORTS:
                print(*REPORTS[name](bench), sep="\n", end="\n\n")


if __name__ == "__main__":
    main()
