"""Fetches a pinned archive from the Python package index, for the data in it. Nothing is installed."""

import subprocess
import sys
from pathlib import Path

from serendex_models.errors import SerendexError


def download(requirement: str, sha256: str, folder: Path) -> Path:
    """The archive of `requirement`, in an empty `folder`. pip checks the checksum before it opens the file.

    pip is used because it knows the user's mirror, proxy and certificates.
    """
    pinned = folder / "requirement.txt"
    pinned.write_text(f"{requirement} --hash=sha256:{sha256}\n")
    options = ["--no-deps", "--requirement", str(pinned), "--dest", str(folder)]
    done = subprocess.run(
        [sys.executable, "-m", "pip", "download", *options], capture_output=True, text=True, check=False
    )
    if done.returncode:
        errors = [line for line in done.stderr.splitlines() if "error" in line.lower()]
        cause = (errors or done.stderr.splitlines() or ["no reason given"])[-1].strip()
        raise SerendexError(f"pip cannot download {requirement} ({cause}); check the network and pip's index")
    (archive,) = set(folder.iterdir()) - {pinned}
    return archive
