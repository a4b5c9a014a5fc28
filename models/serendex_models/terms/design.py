"""The choices of network that a user can make."""

from dataclasses import dataclass

from serendex_models.errors import InputError

METHODS = ("default", "paper", "paper-dbn")
_MAX_LAYERS, _MAX_WIDTH = 16, 8_192


@dataclass(frozen=True, kw_only=True)
class Design:
    """`paper` is the paper's SdA on binary noun features, and `paper-dbn` its deep belief network."""

    method: str = "default"
    layers: tuple[int, ...] = ()
    """The widths of the hidden layers. Empty leaves them to the method."""
    l1: float = 0.0
    l2: float = 0.0
    dropout: float = 0.0
    pretrain: bool = True
    search: bool = False
    """Choose the paper's other settings by five-fold cross-validation."""

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InputError(f"there is no method {self.method!r}; choose one of {', '.join(METHODS)}")
        if len(self.layers) > _MAX_LAYERS or not all(2 <= width <= _MAX_WIDTH for width in self.layers):
            raise InputError(f"give at most {_MAX_LAYERS} layers, each of 2 to {_MAX_WIDTH:,} units")
        if not all(0 <= value < 1 for value in (self.l1, self.l2, self.dropout)):
            raise InputError("l1, l2 and dropout must each be at least 0 and below 1")
        if self.search and self.method == "default":
            raise InputError("the grid search is for the paper's methods; name one, or leave the search out")
