import argparse
from pathlib import Path

from benchmarks.terms import glossaries, mined, paper, weights
from benchmarks.terms.suites import SUITES, Suites, show
from serendex.files.rows import read_rows
from serendex_indexer.cluster.connection import connect

_PAPER = {"figure2": paper.figure_2, "table3": paper.table_3, "table4": paper.table_4}
_PARTS = ("accuracy", "typos", "silence", "ablation", "mined", "weights", *_PAPER)


def _catalogues(options: argparse.Namespace) -> dict[str, list[str]]:
    products = options.data / "surprise" / "products.corpus.jsonl.gz"
    files = {"products": products, "foods": options.foods, "software": options.software}
    return {name: [row["title"] for row in read_rows(file)] for name, file in files.items() if file}


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.terms", description="Accuracy of term suggestion"
    )
    parser.add_argument("parts", nargs="+", choices=_PARTS)
    parser.add_argument("--data", type=Path, required=True, help="the evaluation data")
    parser.add_argument("--models", type=Path, default=Path("build/terms"), help="empty it to train afresh")
    parser.add_argument("--suite", action="append", choices=SUITES)
    parser.add_argument("--encoder", default="auto")
    parser.add_argument("--foods", type=Path, help="the demo's foods.jsonl.gz")
    parser.add_argument("--software", type=Path, help="Debian's package summaries, in a column `title`")
    parser.add_argument("--url", help="for `mined`: a cluster, if not that of SERENDEX_URL")
    parser.add_argument("--split", default="test", choices=("tune", "test"), help="for `mined`")
    options = parser.parse_args()
    suites, study = Suites(options.data, options.models), None
    for part in options.parts:
        if part == "accuracy":
            glossaries.accuracy(suites, options.suite or SUITES, options.encoder)
        elif part == "typos":
            glossaries.typos(suites, options.encoder)
        elif part == "silence":
            glossaries.silence(suites, options.encoder)
        elif part == "ablation":
            glossaries.ablation(suites, options.suite or SUITES[:3])
        elif part == "mined":
            mined.mined(suites, _catalogues(options), connect(options.url), options.split, options.encoder)
        elif part == "weights":
            weights.fit_weights(_catalogues(options), options.encoder)
        else:
            study = study or paper.Study(suites, (options.suite or SUITES)[0])
            show(part, "N=1", "N=5", "N=10")
            _PAPER[part](study)


main()
