"""What grading the 200 highest of a set of titles gains: the AUC on the rest, before and after."""

from pathlib import Path

import click
import numpy as np
import torch

from benchmarks.surprise.catalogues import GRADED, Catalogue, catalogue_options
from benchmarks.surprise.objective import Sample, fit
from serendex.cli.output import print_table
from serendex_models.surprise.evaluate.metrics import auc
from serendex_models.surprise.train.weights import FittedWeights

REVIEWED = 200


def gain(catalogue: Catalogue, weights: FittedWeights, grades: dict[str, int]) -> list[str]:
    default = catalogue.model(weights)
    titles = list(grades)
    titles = [titles[at] for at in np.argsort(-np.array(default.score(titles)), kind="stable")]
    taught = catalogue.model(weights, {title: grades[title] for title in titles[:REVIEWED]})
    rest = titles[REVIEWED:]
    is_surprise = np.array([grades[title] > 0 for title in rest])
    scores = (np.array(model.score(rest)) for model in (default, taught))
    before, after = (auc(own[~is_surprise], own[is_surprise]) for own in scores)
    return [f"{is_surprise.sum()} of {len(rest)}", f"{before:.3f}", f"{after:.3f}", f"{after - before:+.3f}"]


@click.command(help=__doc__)
@catalogue_options
def main(data: Path, foods: Path, work: Path) -> None:
    torch.set_num_threads(1)
    catalogues = {name: Catalogue(name, data, foods, work) for name in (*GRADED, "headlines")}
    samples = [Sample.of(catalogue) for catalogue in catalogues.values()]
    rows = []
    for name in ("novelty", "hardware", "auctions", "foods"):
        catalogue = catalogues[name]
        grades = catalogue.judged or catalogue.grades("fit")
        rows.append([name, *gain(catalogue, fit(samples, without=name), grades)])
    print_table(["Catalogue", "Surprises in the rest", "Before", "After", "Gain"], rows)


if __name__ == "__main__":
    main()
