"""Rows into an index, with field types that fit them."""

from serendex_indexer.load.loading import load
from serendex_indexer.load.sending import Loaded

__all__ = ["Loaded", "load"]
