"""What a job reports."""

from dataclasses import dataclass, field


@dataclass
class Rescored:
    """The result of `reindex` in place, or with `watch`.

    Attributes:
        scored: Documents that were written with a new score.
        failed: Documents that carry a scoring error.
        contended: Documents that writers changed during every pass, and that may still be stale.
        refused: The ids of documents that were left as they were, each with the reason.
        skipped: The indices that were left as they were, each with the reason.
        seconds: The time that the job took.
    """

    scored: int = 0
    failed: int = 0
    contended: int = 0
    refused: dict[str, str] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    seconds: float = 0.0


@dataclass
class Copied:
    """The result of `reindex` with `to` or `rollback`.

    Attributes:
        name: The name that was moved.
        index: The index that it now leads to.
        kept: The index as it was, now hidden and with writes blocked. None if `name` led to `index` already.
        documents: Documents in the index at the swap.
        copied: Documents written to it, counting again those that changed during the job.
        blocked_seconds: The longest time for which writes were blocked.
        seconds: The time that the job took.
    """

    name: str
    index: str
    kept: str | None = None
    documents: int = 0
    copied: int = 0
    blocked_seconds: float = 0.0
    seconds: float = 0.0
