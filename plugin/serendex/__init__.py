"""Surprise-boosted search and term suggestion for Elasticsearch and OpenSearch.

Each name is imported on first use, so that a program which only boosts queries never loads a model's runtime.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from serendex.query.boost import boost as boost
    from serendex.query.discover import Discoveries as Discoveries
    from serendex.query.discover import discover as discover
    from serendex.query.results import Hit as Hit
    from serendex.query.results import Results as Results
    from serendex.query.rewrite import rewrite as rewrite
    from serendex.query.search import Matches as Matches
    from serendex.query.search import search as search
    from serendex.query.similar import Neighbours as Neighbours
    from serendex.query.similar import NoSuchDocumentError as NoSuchDocumentError
    from serendex.query.similar import similar as similar
    from serendex.query.understanding import Rescue as Rescue
    from serendex_indexer.cluster.connection import Cluster as Cluster
    from serendex_indexer.cluster.connection import connect as connect
    from serendex_indexer.fields import Installation as Installation
    from serendex_indexer.install import Outcome as Outcome
    from serendex_indexer.install import install as install
    from serendex_indexer.install import uninstall as uninstall
    from serendex_indexer.load import Loaded as Loaded
    from serendex_indexer.load import load as load
    from serendex_indexer.processor import Processor as Processor
    from serendex_indexer.reindex.job import reindex as reindex
    from serendex_indexer.reindex.summary import Copied as Copied
    from serendex_indexer.reindex.summary import Rescored as Rescored
    from serendex_indexer.status import Status as Status
    from serendex_indexer.status import status as status
    from serendex_models.errors import ClusterError as ClusterError
    from serendex_models.errors import InputError as InputError
    from serendex_models.errors import MissingExtraError as MissingExtraError
    from serendex_models.errors import ModelError as ModelError
    from serendex_models.errors import SerendexError as SerendexError
    from serendex_models.surprise.explanation import Explanation as Explanation
    from serendex_models.surprise.model import SurpriseModel as SurpriseModel
    from serendex_models.surprise.train.training import train_surprise as train_surprise
    from serendex_models.terms.design import Design as Design
    from serendex_models.terms.reading.result import Reading as Reading
    from serendex_models.terms.suggester import Suggester as Suggester
    from serendex_models.terms.suggestion import Suggestion as Suggestion
    from serendex_models.terms.train.training import train_terms as train_terms

    __version__: str

_EXPORTS = {
    "serendex.query.boost": ["boost"],
    "serendex.query.discover": ["Discoveries", "discover"],
    "serendex.query.results": ["Hit", "Results"],
    "serendex.query.rewrite": ["rewrite"],
    "serendex.query.understanding": ["Rescue"],
    "serendex.query.search": ["Matches", "search"],
    "serendex.query.similar": ["Neighbours", "NoSuchDocumentError", "similar"],
    "serendex_indexer.cluster.connection": ["Cluster", "connect"],
    "serendex_indexer.fields": ["Installation"],
    "serendex_indexer.install": ["Outcome", "install", "uninstall"],
    "serendex_indexer.load": ["Loaded", "load"],
    "serendex_indexer.processor": ["Processor"],
    "serendex_indexer.reindex.job": ["reindex"],
    "serendex_indexer.reindex.summary": ["Copied", "Rescored"],
    "serendex_indexer.status": ["Status", "status"],
    "serendex_models.errors": [
        "ClusterError",
        "InputError",
        "MissingExtraError",
        "ModelError",
        "SerendexError",
    ],
    "serendex_models.surprise.explanation": ["Explanation"],
    "serendex_models.surprise.model": ["SurpriseModel"],
    "serendex_models.surprise.train.training": ["train_surprise"],
    "serendex_models.terms.design": ["Design"],
    "serendex_models.terms.reading.result": ["Reading"],
    "serendex_models.terms.suggester": ["Suggester"],
    "serendex_models.terms.suggestion": ["Suggestion"],
    "serendex_models.terms.train.training": ["train_terms"],
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}

if not TYPE_CHECKING:  # A type checker that saw these would accept any misspelt name.
    __all__ = sorted(_MODULE_OF)

    def __getattr__(name: str) -> Any:
        if name == "__version__":
            return import_module("importlib.metadata").version("serendex")
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'serendex' has no attribute {name!r}")
        return getattr(import_module(_MODULE_OF[name]), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
