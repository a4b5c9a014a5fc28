"""Made-up surprises, length bias and keyword stuffing, by both methods, through the command line."""

import json
import random
import subprocess
import sys
import tempfile
from collections import defaultdict
from itertools import product
from pathlib import Path

import click
import numpy as np

from serendex.cli.output import print_table
from serendex.files.rows import read_rows
from serendex_models.surprise.evaluate.evaluation import compare, rank_correlation
from serendex_models.surprise.evaluate.metrics import auc
from serendex_models.surprise.model import SurpriseModel
from serendex_models.text import normalise

# Each suite's corpus, its column of text, and whether training is given the groups.
SUITES = {
    "products": ("products", "title", True),
    "products-no-groups": ("products", "title", False),
    "nsf": ("nsf", "text", True),
    "headlines": ("headlines", "title", True),
}
SAMPLE = 2_000


def serendex(*arguments: object) -> bytes:
    program = Path(sys.executable).with_name("serendex")
    return subprocess.run(
        [program, "--quiet", *map(str, arguments)], stdout=subprocess.PIPE, check=True
    ).stdout


def labelled_auc(model: Path, file: Path) -> float:
    rows = [json.loads(line) for line in serendex("score", model, file).splitlines()]
    return auc(*(np.array([row["surprise"]["score"] for row in rows if row["label"] == n]) for n in (0, 1)))


def length_bias_and_stuffing(model: SurpriseModel, rows: list[dict[str, str]], field: str) -> list[str]:
    """The correlation with word count, and the share of keyword-stuffed texts that reach the top 5%."""
    rng = random.Random(0)
    texts = [row[field] for row in rng.sample(rows, SAMPLE * 3)]
    correlation = rank_correlation(
        np.array(model.score(texts)), np.array([len(text.split()) for text in texts])
    )
    known, keywords = {*model.tables.words, *model.tables.forms}, defaultdict(list)
    for row in rng.sample(rows, SAMPLE * 3):
        for word in normalise(row[field]).split():
            if len(word) > 3 and word in known:
                keywords[row["group"]].append(word)
    groups = list(keywords.values())
    stuffed = [" ".join([text, *map(rng.choice, rng.sample(groups, 10))]) for text in texts[:SAMPLE]]
    return [f"{correlation:+.2f}", f"{np.mean(np.array(model.score(stuffed)) > 0.95):.1%}"]


def figure_3(model: SurpriseModel, file: Path, field: str) -> dict[str, float]:
    rows = list(read_rows(file))
    sides = [model.vocabulary.encode([row[field] for row in rows if row["label"] == n])[0] for n in (0, 1)]
    comparison = compare(model, "", "", *sides)
    return {name: auc(*scores) for name, scores in (comparison.variants | comparison.baselines).items()}


def japanese(data: Path, scratch: Path, method: str) -> float:
    """Train on nine tenths of the articles, and splice halves of the others across sites and within one."""
    rows, rng = list(read_rows(data / "japanese.corpus.jsonl.gz")), random.Random(0)
    rng.shuffle(rows)
    held, seen = rows[: len(rows) // 10], rows[len(rows) // 10 :]
    splices = []
    for row in held:
        for label in (0, 1):
            other = rng.choice([r for r in held if r is not row and (r["group"] != row["group"]) == label])
            first, second = row["text"], other["text"]
            splices.append(
                {"text": f"{first[: len(first) // 2]} {second[len(second) // 2 :]}", "label": label}
            )
    for name, part in (("seen", seen), ("splices", splices)):
        (scratch / f"{name}.jsonl").write_text("\n".join(map(json.dumps, part)))
    options = ["--text", "text", "--group", "group", "--method", method, "--out", scratch / "japanese"]
    serendex("train", "surprise", scratch / "seen.jsonl", *options)
    return labelled_auc(scratch / "japanese", scratch / "splices.jsonl")


@click.command(help=__doc__)
@click.option("--data", required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--method", "methods", multiple=True, default=["default", "paper"])
@click.option("--suite", "suites", type=click.Choice([*SUITES, "japanese"]), multiple=True)
def main(data: Path, methods: tuple[str, ...], suites: tuple[str, ...]) -> None:
    data /= "surprise"
    results, figures = [], {}
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch) / "model"
        for method, suite in product(methods, suites or [*SUITES, "japanese"]):
            if suite == "japanese":
                results.append([suite, method, f"{japanese(data, Path(scratch), method):.3f}", "", ""])
            else:
                name, field, grouped = SUITES[suite]
                corpus, test = (data / f"{name}.{part}.jsonl.gz" for part in ("corpus", "test"))
                options = ["--text", field, "--method", method, "--out", out, *["--group", "group"] * grouped]
                serendex("train", "surprise", corpus, *options)
                model = SurpriseModel.load(out)
                found = length_bias_and_stuffing(model, list(read_rows(corpus)), field)
                results.append([suite, method, f"{labelled_auc(out, test):.3f}", *found])
                if method == "paper":
                    figures[suite] = figure_3(model, test, field)
            click.echo(" ".join(results[-1]), err=True)
    print_table(["Suite", "Method", "AUC", "Length", "Stuffed in top 5%"], results)
    if figures:
        names = next(iter(figures.values()))
        print_table(
            ["Measure", *figures], [[n, *(f"{aucs[n]:.3f}" for aucs in figures.values())] for n in names]
        )


if __name__ == "__main__":
    main()
