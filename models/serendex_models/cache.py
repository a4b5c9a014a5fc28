"""The folder for downloads and for the demo's files."""

import os
from pathlib import Path


def cache_folder() -> Path:
    """SERENDEX_CACHE, or the user's cache folder.

    For root it is outside the home folder, because the local engine then runs as another user.
    """
    if chosen := os.environ.get("SERENDEX_CACHE"):
        return Path(chosen).resolve()
    if is_root():
        return Path("/var/cache/serendex")
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "serendex"


def is_root() -> bool:
    return os.name == "posix" and os.geteuid() == 0
