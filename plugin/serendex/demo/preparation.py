"""The demo's models and index. Each step is skipped when an earlier run finished it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from serendex.demo.foods import foods
from serendex_indexer.cluster.connection import Cluster, path
from serendex_indexer.fields import installation, scored
from serendex_indexer.install import install
from serendex_indexer.load import load
from serendex_models.errors import ClusterError
from serendex_models.folder import FORMAT, read_manifest
from serendex_models.progress import log
from serendex_models.surprise.model import SurpriseModel

INDEX = "serendex-demo"

_INDEX_BODY = {
    "settings": {"auto_expand_replicas": "0-1"},
    "mappings": {
        "properties": {
            "id": {"type": "keyword"},
            "title": {"type": "text", "analyzer": "english"},
            "category": {"type": "keyword"},
        }
    },
}


@dataclass
class Demo:
    folder: Path

    @property
    def surprise(self) -> Path:
        return self.folder / "surprise"

    @property
    def terms(self) -> Path:
        return self.folder / "terms"

    @property
    def trained(self) -> bool:
        return _is_current(self.surprise) and _is_current(self.terms)

    @cached_property
    def foods(self) -> list[dict[str, Any]]:
        return foods(self.folder)

    def train(self, *, encoder: str | None = "auto") -> None:
        if not _is_current(self.surprise):
            from serendex_models.surprise.train.training import train_surprise

            titles, categories = self._column("title"), self._column("category")
            log.info("Training the surprise model on %s food names", f"{len(titles):,}")
            train_surprise(titles, groups=categories, encoder=encoder).save(self.surprise)
        if not _is_current(self.terms):
            from serendex_models.terms.train.training import train_terms

            log.info("Training the term model on the same names, with no labels")
            train_terms(self._column("title"), encoder=encoder).save(self.terms)

    def fill(self, cluster: Cluster) -> None:
        """Install the pipeline, and send it the foods as any writer would."""
        if not cluster.request("HEAD", path(INDEX), missing_ok=True):
            cluster.request("PUT", path(INDEX), body=_INDEX_BODY)
        install(cluster, SurpriseModel.load(self.surprise), index=INDEX)
        installed = installation(cluster, INDEX)
        query = {"query": scored(installed)} if installed else {}
        if cluster.request("POST", path(INDEX, "_count"), body=query)["count"] < len(self.foods):
            log.info("Loading the foods into %s on %s, which scores each one", INDEX, cluster.engine)
            done = load(
                cluster, self.foods, index=INDEX, id_field="id", rejects=self.folder / "rejected.jsonl"
            )
            if done.rejected:
                raise ClusterError(
                    f"{done.rejected:,} foods were rejected; the reasons are in {done.rejects}"
                )

    def _column(self, name: str) -> list[str]:
        return [row[name] for row in self.foods]


def _is_current(model: Path) -> bool:
    """A model that an earlier release left is trained again, so that the demo shows this release."""
    return model.exists() and read_manifest(model).format == FORMAT
