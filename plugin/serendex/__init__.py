"""Surprise-boosted search and term suggestion for Elasticsearch and OpenSearch.

Each name is imported on first use, so that a program which only boosts queries never loads a model's runtime.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from serendex.query.boost import boost as boost
    from serendex.query.discover import discover as discover
    from serendex.query.search import search as search
    from serendex.query.similar import similar as similar
    from serendex_indexer.cluster.connection import connect as connect
    from serendex_indexer.install import install as install
    from serendex_indexer.install import uninstall as uninstall
    from serendex_indexer.load import load as load
    from serendex_indexer.processor import Processor as Processor
    from serendex_indexer.reindex.job import reindex as reindex
    from serendex_indexer.status import status as status
    from serendex_models.errors import SerendexError as SerendexError
    from serendex_models.surprise.model import SurpriseModel as SurpriseModel
    from serendex_models.surprise.train.training import train_surprise as train_surprise
    from serendex_models.terms.design import Design as Design
    from serendex_models.terms.suggester import Suggester as Suggester
    from serendex_models.terms.train.training import train_terms as train_terms

_HOMES = {
    "Design": "serendex_models.terms.design",
    "Processor": "serendex_indexer.processor",
    "SerendexError": "serendex_models.errors",
    "Suggester": "serendex_models.terms.suggester",
    "SurpriseModel": "serendex_models.surprise.model",
    "boost": "serendex.query.boost",
    "connect": "serendex_indexer.cluster.connection",
    "discover": "serendex.query.discover",
    "install": "serendex_indexer.install",
    "load": "serendex_indexer.load",
    "reindex": "serendex_indexer.reindex.job",
    "search": "serendex.query.search",
    "similar": "serendex.query.similar",
    "status": "serendex_indexer.status",
    "train_surprise": "serendex_models.surprise.train.training",
    "train_terms": "serendex_models.terms.train.training",
    "uninstall": "serendex_indexer.install",
}

if not TYPE_CHECKING:  # A type checker that saw these would accept any misspelt name.
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'serendex' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)

    def __dir__() -> list[str]:
        return __all__
