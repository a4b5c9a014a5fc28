"""Put a surprise model on an index, and take it off again."""

from serendex_indexer.install.commands import Outcome, install, uninstall

__all__ = ["Outcome", "install", "uninstall"]
