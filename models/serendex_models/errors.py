"""The exceptions that Serendex raises. Each message is one line that names the cause and the cure."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager


class SerendexError(Exception):
    """Base of every error that Serendex raises on purpose."""


class InputError(SerendexError, ValueError):
    """A file, text, option or search body cannot be used as given."""


class ModelError(SerendexError):
    """A model folder is missing, damaged, of another kind or of a newer format."""


class SaveError(SerendexError, OSError):
    """A file or folder could not be written."""


class MissingExtraError(SerendexError, ImportError):
    """An optional dependency is not installed."""


class ClusterError(SerendexError):
    """The cluster could not be reached, refused a request, or is in a state that forbids the job.

    `status` is the HTTP status and `kind` the engine's error type, where the engine answered.
    """

    def __init__(self, message: str, *, status: int | None = None, kind: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.kind = kind


@contextmanager
def saving(target: object) -> Iterator[None]:
    """Names `target` if writing it fails. The system's own error names no file, or a temporary one."""
    try:
        yield
    except OSError as error:
        if isinstance(error, SaveError) or error.errno == errno.EPIPE:  # `| head` is no failure.
            raise
        cure = "make room there" if error.errno in (errno.ENOSPC, errno.EFBIG) else "make that place writable"
        failure = SaveError(f"cannot write {target} ({error.strerror or error}); {cure}, or choose another")
        failure.errno = error.errno
        raise failure from error
