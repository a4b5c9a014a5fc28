"""The exceptions that Serendex raises. Each message is one line that names the cause and the cure."""


class SerendexError(Exception):
    """Base of every error that Serendex raises on purpose."""


class InputError(SerendexError, ValueError):
    """A file, text, option or search body cannot be used as given."""


class ModelError(SerendexError):
    """A model folder is missing, damaged, of another kind or of a newer format."""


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
