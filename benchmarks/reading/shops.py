"""The catalogues that the reading is fitted and measured on, with their models, queries and indices."""

import csv
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from benchmarks.harness import Bench
from benchmarks.ranking.indices import indexed
from benchmarks.terms.mined import descriptions
from serendex_models.terms.suggester import Suggester
from serendex_models.terms.train.training import train_terms

_SMALL = 500
_FILES = {"hardware": "ranking/hardware.docs", "products": "surprise/products.corpus"}
_OWN_QUERIES = (Path(__file__).parents[1] / "terms" / "queries.csv", Path(__file__).with_name("keywords.csv"))


class Query(NamedTuple):
    text: str
    corrected: str | None = None
    judged: dict[str, float] | None = None


@dataclass
class Shop:
    name: str
    bench: Bench

    @cached_property
    def documents(self) -> list[dict[str, Any]]:
        return list(self.bench.rows(_FILES[self.name])) if self.name in _FILES else self.bench.foods

    @cached_property
    def model(self) -> Suggester:
        return self.trained("auto")

    @cached_property
    def index(self) -> str:
        rows = ({"id": row.get("id"), "title": row["title"]} for row in self.documents)
        return indexed(self.bench, rows, None)

    @cached_property
    def queries(self) -> list[Query]:
        """For fitting: the hardware shop's own, and model-labelled ones for the others."""
        if self.name == "hardware":
            return real_queries(self.bench, "train")
        rows = (row for file in _OWN_QUERIES for row in csv.DictReader(file.read_text("utf-8").splitlines()))
        return [Query(row["query"]) for row in rows if row["corpus"] == self.name]

    def descriptions_of(self, split: str) -> list[dict[str, Any]]:
        """They are model-labelled."""
        return descriptions(self.name, "tune" if split == "train" else split)

    def trained(self, encoder: str, *, small: bool = False) -> Suggester:
        """It is kept in the work folder. A `small` one has a few of the titles, and always a dictionary."""
        folder = self.bench.work / f"{self.name}-terms-{encoder}{'-small' * small}"
        if not folder.exists():
            rows = Random(0).sample(self.documents, _SMALL) if small else self.documents
            dictionary = "wordnet" if small else "auto"
            train_terms([row["title"] for row in rows], encoder=encoder, dictionary=dictionary).save(folder)
        return Suggester.load(folder)


def all_shops(bench: Bench) -> dict[str, Shop]:
    return {name: Shop(name, bench) for name in ("hardware", "products", "foods")}


def real_queries(bench: Bench, split: str) -> list[Query]:
    return [Query(**row) for row in bench.rows(f"ranking/hardware.{split}")]
