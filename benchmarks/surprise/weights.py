"""Fit the default's weights to graded titles. Report each catalogue with and without its own grades."""

import json
from importlib.resources import files
from pathlib import Path

import click
import numpy as np
import torch

from benchmarks.surprise.catalogues import GRADED, Catalogue, catalogue_options
from benchmarks.surprise.objective import Sample, fit
from serendex.cli.output import print_table
from serendex_models.surprise.evaluate.metrics import auc
from serendex_models.surprise.highest import highest
from serendex_models.surprise.train.weights import FittedWeights

TOP = 50


def figures(catalogue: Catalogue, weights: FittedWeights, ungraded: list[str]) -> list[str]:
    """The surprises among the highest titles, and the AUC on the evaluation data's grades."""
    model = catalogue.model(weights)
    grades = catalogue.grades("fit") | catalogue.grades("check") | catalogue.judged
    top = highest(model, catalogue.titles, TOP)
    ungraded += [f"{catalogue.name}\t{title}" for title in top if title not in grades]
    scores, judged = np.array(model.score(catalogue.judged)), np.array(list(catalogue.judged.values()))
    area = f"{auc(scores[judged == 0], scores[judged > 0]):.3f}" if len(judged) else ""
    return [str(sum(grades.get(title, 0) > 0 for title in top)), area]


@click.command(help=__doc__)
@catalogue_options
@click.option("--write", is_flag=True, help="Replace the package's weights.json.")
@click.option("--report/--no-report", default=True)
def main(data: Path, foods: Path, work: Path, write: bool, report: bool) -> None:
    torch.set_num_threads(1)
    catalogues = [Catalogue(name, data, foods, work) for name in GRADED]
    samples = [Sample.of(one) for one in (*catalogues, Catalogue("headlines", data, foods, work))]
    weights = fit(samples)
    if write:
        file = Path(str(files("serendex_models.surprise.train") / "weights.json"))
        file.write_text(json.dumps(weights._asdict(), indent=2) + "\n", encoding="utf-8")
    if not report:
        return
    rows, ungraded = [], []
    for catalogue in catalogues:
        grades = catalogue.grades("fit").values()
        without = figures(catalogue, fit(samples, without=catalogue.name), ungraded)
        counts = len(catalogue.titles), len(grades), sum(map(bool, grades))
        rows.append([catalogue.name, *counts, *without, *figures(catalogue, weights, ungraded)])
    header = ["Catalogue", "Titles", "Graded", "Above 0"]
    print_table([*header, f"Of {TOP}, left out", "AUC, left out", f"Of {TOP}, shipped", "AUC, shipped"], rows)
    if ungraded:
        click.echo(
            "\nThese have no grade, and were counted as ordinary:\n" + "\n".join(sorted(set(ungraded)))
        )


if __name__ == "__main__":
    main()
