"""The graded catalogues: their rows, their grades, and what training learns of each before any weight."""

import csv
import hashlib
import pickle
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import click
import numpy as np
from threadpoolctl import threadpool_limits

from serendex.files.rows import read_rows
from serendex_models.pretrained import ENGLISH
from serendex_models.surprise.corpus import Corpus
from serendex_models.surprise.model import SurpriseModel
from serendex_models.surprise.train import training
from serendex_models.surprise.train.dataset import TrainingData, prepare
from serendex_models.surprise.train.default_method import Statistics, clash_tables, learn_statistics
from serendex_models.surprise.train.examples import read_examples, sample_examples
from serendex_models.surprise.train.weights import FittedWeights

GRADES = Path(__file__).with_name("grades.csv")
"""Model-labelled, in shuffled lists that showed no score. The titles are named by `key`, not copied."""

# The shops within products.corpus, by how their groups begin.
SHOPS = {"auctions": "ebay", "india": "amazon_in", "toys": "amazon_us", "groceries": "instacart"}
GRADED = ["hardware", "foods", "novelty", *SHOPS]


def catalogue_options(command: Callable[..., None]) -> Callable[..., None]:
    existing = click.Path(exists=True, path_type=Path)
    click.option("--work", required=True, type=click.Path(path_type=Path), help="A folder for the cache.")(
        command
    )
    click.option("--foods", required=True, type=existing, help="The demo's rows.")(command)
    return click.option("--data", required=True, type=existing)(command)


def key(title: str) -> str:
    return hashlib.sha256(title.encode()).hexdigest()[:10]


@dataclass
class Catalogue:
    """`work` caches the slow part of training. Empty it after changing that part or the example words."""

    name: str
    data: Path
    foods: Path
    work: Path

    def read(self, file: str) -> list[dict[str, Any]]:
        return list(read_rows(self.data / f"{file}.jsonl.gz"))

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        if self.name == "foods":
            return [{"title": row["title"], "group": row["category"]} for row in read_rows(self.foods)]
        if self.name in SHOPS:
            return [
                row
                for row in self.read("surprise/products.corpus")
                if row["group"].startswith(SHOPS[self.name])
            ]
        return self.read(
            "ranking/hardware.docs" if self.name == "hardware" else f"surprise/{self.name}.corpus"
        )

    @cached_property
    def titles(self) -> list[str]:
        return [row["title"] for row in self.rows]

    @cached_property
    def judged(self) -> dict[str, int]:
        """The evaluation data's own grades, to which no weight is fitted."""
        rows = self.read(f"surprise/{self.name}.judged") if self.name in ("foods", "novelty") else []
        return {row["title"]: row["grade"] for row in rows}

    def grades(self, use: str) -> dict[str, int]:
        """The titles whose grades are for "fit", or only to "check" the highest titles."""
        with GRADES.open(encoding="utf-8", newline="") as file:
            rows = [row for row in csv.DictReader(file) if (row["catalogue"], row["use"]) == (self.name, use)]
        grades = {row["key"]: int(row["grade"]) for row in rows}
        return {title: grades[found] for title, found in self._keys.items() if found in grades}

    @cached_property
    def learnt(self) -> tuple[TrainingData, Statistics]:
        file = self.work / f"{self.name}.pickle"
        if not file.exists():
            # The novelties are too few to train on alone.
            rows = self.read("surprise/products.corpus") * (self.name == "novelty") + self.rows
            examples, _ = sample_examples(
                read_examples((row["title"] for row in rows), (row.get("group") for row in rows)),
                texts=training.MAX_TEXTS,
                characters=training.MAX_TOTAL_CHARACTERS,
                seed=0,
            )
            with threadpool_limits(1):
                data = prepare(examples, [], is_default=True)
                statistics = learn_statistics(data, training.open_encoder(ENGLISH), np.random.default_rng(0))
            self.work.mkdir(parents=True, exist_ok=True)
            file.write_bytes(pickle.dumps((data, statistics)))
        return pickle.loads(file.read_bytes())

    def encode(self, titles: list[str]) -> Corpus:
        return self.learnt[0].encode(titles)

    def model(self, weights: FittedWeights, grades: Mapping[str, int] | None = None) -> SurpriseModel:
        data, statistics = self.learnt
        with threadpool_limits(1):
            clash = clash_tables(
                data, statistics, weights, data.graded(grades or {}), np.random.default_rng(0)
            )
            tables = training.assemble(data, statistics.topics, clash)
        return SurpriseModel(tables, fields=["title"], summary={"coverage": data.coverage})

    @cached_property
    def _keys(self) -> dict[str, str]:
        return {title: key(title) for title in self.titles}
