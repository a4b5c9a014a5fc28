"""What a job reports."""

from dataclasses import dataclass, field


@dataclass
class Rescored:
    """A job in place."""

    scored: int = 0
    failed: int = 0
    """Documents that carry a scoring error."""
    contended: int = 0
    """Documents that writers changed during every pass, and that may still be stale."""
    refused: dict[str, str] = field(default_factory=dict)
    """The ids of documents that the index no longer accepts, with its reasons. They are left as they were."""
    seconds: float = 0.0


@dataclass
class Copied:
    """A copy and swap, or its rollback. `name` now leads to `index`."""

    name: str
    index: str
    kept: str | None = None
    """The index as it was, with writes blocked. None where `name` led to `index` already."""
    documents: int = 0
    copied: int = 0
    blocked_seconds: float = 0.0
    """The longest time for which writes were blocked."""
    seconds: float = 0.0
