"""Jobs that score the documents an index already holds: in place, or into a new index that takes over."""

from serendex_indexer.reindex.job import reindex
from serendex_indexer.reindex.summary import Copied, Rescored

__all__ = ["Copied", "Rescored", "reindex"]
