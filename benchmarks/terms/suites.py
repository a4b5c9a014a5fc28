"""The evaluation data, and the models trained on it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from serendex.files.rows import read_rows
from serendex_models.terms.suggester import Suggester
from serendex_models.terms.train.training import train_terms

SUITES = ("computing_en", "banking77", "clinc150", "computing_ja", "dictionary")
# Published results on the two sets of intents do not use their unlabelled text.
_WITH_UNLABELLED = ("computing_en", "computing_ja")


@dataclass(frozen=True)
class Suites:
    data: Path
    models: Path
    """Keeps each model for the next part that needs it."""

    def rows(self, name: str) -> list[dict[str, Any]]:
        return list(read_rows(self.data / "terms" / f"{name}.jsonl.gz"))

    def pairs(self, name: str) -> list[tuple[str, str]]:
        return [(row["term"], row["text"]) for row in self.rows(name)]

    def texts(self, name: str) -> list[str]:
        return [row["text"] for row in self.rows(name)]

    def unlabelled(self, suite: str) -> list[str]:
        return self.texts(f"{suite}.unlabelled") if suite in _WITH_UNLABELLED else []

    def model(self, suite: str, variant: str = "auto", **options: Any) -> Suggester:
        """`variant` names the model that `options` give."""
        terms, texts = zip(*self.pairs(f"{suite}.train"), strict=True)
        return self._kept(
            suite, variant, texts, terms=terms, **{"unlabelled": self.unlabelled(suite), **options}
        )

    def mined(self, corpus: str, titles: list[str], encoder: str) -> Suggester:
        return self._kept(corpus, encoder, titles, encoder=encoder)

    def _kept(self, name: str, variant: str, texts: Sequence[str], **options: Any) -> Suggester:
        path = self.models / f"{name}-{Path(variant).name}"
        if not path.exists():
            start = time.perf_counter()
            train_terms(texts, **options).save(path)
            print(f"trained {path.name} in {time.perf_counter() - start:.0f} s")
        return Suggester.load(path)


def show(*cells: object) -> None:
    """One row of a Markdown table."""
    print(
        "|",
        " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells),
        "|",
        flush=True,
    )
