"""A model that follows its folder: a retrained one is swapped in whole, and a damaged one is refused."""

import ctypes
import gc
import platform
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from serendex_models.errors import SerendexError
from serendex_models.folder import Location
from serendex_models.progress import log

Model = TypeVar("Model")


class Watched(Generic[Model]):
    """Requests read `current` once and keep that model to their end, so a swap drops none of them."""

    def __init__(self, folder: Location, load: Callable[[Path], Model], *also: Location | None) -> None:
        """`also` are files outside the folder that `load` reads."""
        self._folder = Path(folder)
        self._also = [Path(file) for file in also if file]
        self._load = load
        self._seen = self._fingerprint()
        self.current = load(self._folder)
        self.refused = False
        self._untrimmed = True

    def check(self) -> None:
        """Load the folder if it changed. A copy still in progress is refused, then taken once it is whole."""
        if self._untrimmed:  # A turn after the swap, when the last request has let go of the old model.
            self._untrimmed = False
            _settle_memory()
        fingerprint = self._fingerprint()
        if fingerprint == self._seen:
            return
        self._seen = fingerprint
        try:
            self.current = self._load(self._folder)
        except Exception as error:  # Whatever is wrong with the new model, the old one must serve on.
            self.refused = True
            cause = (
                error if isinstance(error, SerendexError) else f"{self._folder} cannot be loaded: {error!r}"
            )
            log.warning("Still serving the previous model: %s", cause)
        else:
            self.refused = False
            log.info("Now serving the new model in %s", self._folder)
            self._untrimmed = True

    def _fingerprint(self) -> set[tuple[str, int, int, int]]:
        try:
            files = [(file.name, file.stat()) for file in (*self._folder.iterdir(), *self._also)]
        except OSError:
            return set()
        return {(name, found.st_ino, found.st_size, found.st_ctime_ns) for name, found in files}


def _settle_memory() -> None:
    # Each full collection would walk all the model's objects, and hold up every keystroke meanwhile.
    gc.unfreeze()
    gc.collect()
    gc.freeze()
    # glibc keeps freed memory, and the service would double in size over a few swaps.
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
