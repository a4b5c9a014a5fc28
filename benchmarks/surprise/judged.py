"""Real surprises: the judged suites, new documents against old ones, and agreement between seeds."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
import numpy as np
from sklearn.metrics import ndcg_score

from serendex.cli.output import print_table
from serendex.files.rows import read_rows
from serendex_models.surprise.evaluate.metrics import auc
from serendex_models.surprise.model import SurpriseModel
from serendex_models.surprise.train.training import train_surprise

Rows = Sequence[dict[str, Any]]

TOP = 1_000
SHOWN = 50
UNSEEN_SHARE = 0.1
SETTINGS: dict[str, dict[str, str]] = {
    "default": {},
    "offline": {"encoder": "none"},
    "paper": {"method": "paper"},
}


def train(rows: Rows, **options: Any) -> SurpriseModel:
    groups = (row.get("category") or row.get("group") for row in rows)
    return train_surprise(texts_of(rows), groups=groups, **options)


def texts_of(rows: Rows) -> list[str]:
    return [row["title"] for row in rows]


def accuracy(model: SurpriseModel, rows: Rows) -> list[str]:
    """The AUC of any grade above 0, and the mean nDCG@10 within a query where there are queries."""
    scores = np.array(model.score(texts_of(rows)))
    grades = np.array([row.get("grade", row.get("label")) for row in rows])
    queries = np.array([row.get("query", "") for row in rows])
    gains = [
        ndcg_score([grades[queries == query]], [scores[queries == query]], k=10)
        for query in set(queries[grades > 0]) - {""}
    ]
    return [f"{auc(scores[grades == 0], scores[grades > 0]):.3f}", f"{np.mean(gains):.3f}" if gains else ""]


def highest(model: SurpriseModel, texts: list[str], count: int) -> list[str]:
    return [texts[at] for at in np.argsort(-np.array(model.score(texts)), kind="stable")[:count]]


def consistency(rows: Rows) -> list[str]:
    """The shares of old and of new texts over 0.9, and the share of the highest on which two seeds agree."""
    shuffled = random.Random(0).sample(rows, len(rows))
    cut = int(UNSEEN_SHARE * len(rows))
    new, old = texts_of(shuffled[:cut]), texts_of(shuffled[cut:])
    first, second = (train(shuffled[cut:], seed=seed) for seed in (0, 1))
    distinct = list(dict.fromkeys(old))
    shared = set(highest(first, distinct, TOP)) & set(highest(second, distinct, TOP))
    shares = (np.mean(np.array(first.score(texts)) > 0.9) for texts in (old, new))
    return [*(f"{share:.1%}" for share in shares), f"{len(shared) / TOP:.2f}"]


@click.command(help=__doc__)
@click.option("--data", required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--foods", required=True, type=click.Path(exists=True, path_type=Path), help="The demo's rows.")
@click.option("--only", type=click.Choice(["accuracy", "consistency"]))
@click.option(
    "--setting", "settings", type=click.Choice(list(SETTINGS)), multiple=True, default=list(SETTINGS)
)
@click.option("--suite", "names", type=click.Choice(["foods", "novelty", "headlines"]), multiple=True)
def main(
    data: Path, foods: Path, only: str | None, settings: tuple[str, ...], names: tuple[str, ...]
) -> None:
    def read(*files: str) -> Rows:
        return [row for file in files for row in read_rows(data / "surprise" / f"{file}.jsonl.gz")]

    suites = {
        "foods": (list(read_rows(foods)), read("foods.judged")),
        "novelty": (read("products.corpus", "novelty.corpus"), read("novelty.judged")),
        "headlines": (read("headlines.corpus"), read("headlines.test")),
    }
    suites = {name: suites[name] for name in names or suites}
    if only != "consistency":
        results = []
        for name, (corpus, judged) in suites.items():
            for setting in settings:
                model = train(corpus, **SETTINGS[setting])
                results.append([name, setting, *accuracy(model, judged)])
                if name == "foods" and setting == "default":
                    click.echo("\n".join(highest(model, texts_of(corpus), SHOWN)) + "\n")
        print_table(["Suite", "Setting", "AUC", "nDCG@10"], results)
    if only != "accuracy":
        print_table(
            ["Corpus", "Old over 0.9", "New over 0.9", "Two seeds agree"],
            [[name, *consistency(corpus)] for name, (corpus, _) in suites.items()],
        )


if __name__ == "__main__":
    main()
