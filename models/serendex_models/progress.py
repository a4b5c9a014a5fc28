"""Progress on standard error. It is silent until the `serendex` logger is set to INFO, as the CLI does."""

import logging
import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

log = logging.getLogger("serendex")


def bar(
    description: str, items: Iterable[Any] | None = None, *, total: int | None = None, unit: str = ""
) -> Any:
    """A tqdm bar. Away from a terminal it redraws seldom, so that logs stay readable."""
    return tqdm(
        items,
        desc=description,
        total=total,
        unit=f" {unit}",
        disable=not log.isEnabledFor(logging.INFO),
        delay=0.5,
        mininterval=0.2 if sys.stderr.isatty() else 10,
        dynamic_ncols=True,
    )
