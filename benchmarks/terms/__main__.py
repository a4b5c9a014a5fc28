import argparse
from pathlib import Path

from benchmarks.terms import default, paper
from benchmarks.terms.suites import SUITES, Suites, show

_PAPER = {"figure2": paper.figure_2, "table3": paper.table_3, "table4": paper.table_4}
_PARTS = ("accuracy", "typos", "silence", "ablation", "mined", *_PAPER)


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.terms", description="Accuracy of term suggestion"
    )
    parser.add_argument("parts", nargs="+", choices=_PARTS)
    parser.add_argument("--data", type=Path, required=True, help="the evaluation data")
    parser.add_argument("--models", type=Path, default=Path("build/terms"), help="empty it to train afresh")
    parser.add_argument("--suite", action="append", choices=SUITES)
    parser.add_argument("--encoder", default="auto")
    parser.add_argument("--foods", type=Path, help="for `mined`: the demo's foods.jsonl.gz")
    parser.add_argument("--split", default="test", choices=("tune", "test"), help="for `mined`")
    options = parser.parse_args()
    if "mined" in options.parts and not options.foods:
        parser.error("mined needs --foods")
    suites, study = Suites(options.data, options.models), None
    for part in options.parts:
        if part == "accuracy":
            default.accuracy(suites, options.suite or SUITES, options.encoder)
        elif part == "typos":
            default.typos(suites, options.encoder)
        elif part == "silence":
            default.silence(suites, options.encoder)
        elif part == "ablation":
            default.ablation(suites, options.suite or SUITES[:3])
        elif part == "mined":
            default.mined(options.models, options.foods, options.split)
        else:
            study = study or paper.Study(suites, (options.suite or SUITES)[0])
            show(part, "N=1", "N=5", "N=10")
            _PAPER[part](study)


main()
